"""The code generators by name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nirkit.tools.cli.command import UsageError, suggestion

if TYPE_CHECKING:
    from nirkit.ir.shader import Shader

SUFFIXES = {"spirv": ".spv", "vec4": ".vec4"}


def check_target(target: str) -> None:
    if target not in SUFFIXES:
        hint = suggestion(target, SUFFIXES) or f"; there are {' and '.join(SUFFIXES)}"
        raise UsageError(f"there is no code generator named '{target}'{hint}")


def generate(shader: Shader, target: str, registers: int) -> bytes | str:
    if target == "vec4":
        from nirkit.backend.vec4 import compile_shader

        return compile_shader(shader, registers)
    from nirkit.backend.spirv.emitter import emit_spirv

    return emit_spirv(shader)
