"""The last step: a lowered shader through its target's code generator."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Final

from nirkit.ir.errors import InternalError, NirError
from nirkit.tools.driver.files import read_bytes
from nirkit.tools.driver.plugins import load_installed_plugins
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader
    from nirkit.passes.context import Context

NATIVE_TARGETS: Final = ("llvm", "object")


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
    return {"spirv": ".spv", "llvm": ".ll", "object": ".o"}.get(target, f".{target}")


def generate(
    shader: Shader, target: str, registers: int, watched: Context | None = None
) -> bytes | str:
    if target == "vec4":
        from nirkit.backend.vec4 import compile_shader

        return compile_shader(shader, registers)
    return emit(shader, target, watched)


def native_files(shader: Shader, target: str, path: str) -> dict[str, bytes | str]:
    """By path. The function is named after the file, so that several shaders link together."""
    from nirkit.backend.llvm.standalone import write_object, write_text
    from nirkit.backend.target import find_target
    from nirkit.passes.context import Context

    find_target(target).legalize(shader, Context())
    stem = os.path.splitext(path)[0]
    if target == "llvm":
        return {path: write_text(shader, os.path.basename(stem))}
    code, header = write_object(shader, os.path.basename(stem))
    if path.endswith(".h") or os.path.exists(path) and not os.path.isfile(path):
        raise UsageError("-target object writes FILE.o and FILE.h, so give it -o FILE.o")
    if os.path.isfile(f"{stem}.h") and b"Written by nirkit" not in read_bytes(f"{stem}.h")[:200]:
        raise NirError("this header would be replaced, and nirkit did not write it", f"{stem}.h")
    return {f"{stem}.h": header, path: code}


def emit(shader: Shader, target: str, watched: Context | None = None) -> bytes | str:
    """The observers of `watched` see the legalising passes, which take none of its settings."""
    from nirkit.backend.target import find_target
    from nirkit.passes.context import Context

    context = Context()
    if watched is not None:
        context.steps, context.announcers = watched.steps, watched.announcers
        context.observers, context.rule_observers = watched.observers, watched.rule_observers
    found = find_target(target)
    found.legalize(shader, context)
    code: object = found.write(shader)
    if not isinstance(code, bytes | str):
        kind = type(code).__name__
        raise InternalError(f"the target {target} emitted {kind}, and must emit str or bytes")
    return code
