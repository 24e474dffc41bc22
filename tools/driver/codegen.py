"""The last step: a lowered shader through its target's code generator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nirkit.ir.errors import InternalError, NirError
from nirkit.tools.driver.plugins import load_installed_plugins
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader


def check_target(target: str | None, options: Sequence[str] = ()) -> set[str]:
    """All the options that these set. Raises UsageError for a name that does not exist."""
    from nirkit.backend.lowering import options_for
    from nirkit.backend.options import OPTIONS
    from nirkit.backend.target import TARGETS

    if (target and target not in TARGETS) or set(options) - OPTIONS.keys():
        load_installed_plugins()
    try:
        return options_for(target, list(options))
    except NirError as error:
        raise UsageError(error.message) from None


def output_suffix(target: str) -> str:
    return ".spv" if target == "spirv" else f".{target}"


def generate(shader: Shader, target: str, registers: int) -> bytes | str:
    if target == "vec4":
        from nirkit.backend.vec4 import compile_shader

        return compile_shader(shader, registers)
    return emit(shader, target)


def emit(shader: Shader, target: str) -> bytes | str:
    from nirkit.backend.target import find_target

    code: object = find_target(target).emit(shader)
    if not isinstance(code, bytes | str):
        kind = type(code).__name__
        raise InternalError(f"the target {target} emitted {kind}, and must emit str or bytes")
    return code
