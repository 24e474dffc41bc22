"""The last step: a lowered shader through its target's code generator."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from nirkit.ir.errors import NirError
from nirkit.tools.cli.command import UsageError
from nirkit.tools.cli.plugins import load_installed_plugins

if TYPE_CHECKING:
    from nirkit.ir.shader import Shader


def check_target(target: str | None, options: Sequence[str] = ()) -> set[str]:
    """All the options that these set. Raises UsageError for a name that does not exist."""
    from nirkit.backend.lowering import options_for
    from nirkit.backend.targets import TARGETS

    if target and target not in TARGETS:
        load_installed_plugins()
    try:
        return options_for(target, list(options))
    except NirError as error:
        raise UsageError(error.message) from None


def output_suffix(target: str) -> str:
    return ".spv" if target == "spirv" else f".{target}"


def generate(shader: Shader, target: str, registers: int) -> bytes | str:
    from nirkit.backend.targets import find_target

    if target == "vec4":
        from nirkit.backend.vec4 import compile_shader

        return compile_shader(shader, registers)
    return find_target(target).emit(shader)
