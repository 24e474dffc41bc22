"""The back end's steps, in order. It does no algebra: `nir-lower -target vec4` has done that."""

from __future__ import annotations

from nirkit.backend.vec4.assembly.interface import Interface, interface_of
from nirkit.backend.vec4.assembly.writer import write_assembly
from nirkit.backend.vec4.machine import DEFAULT_REGISTERS, MAX_REGISTERS
from nirkit.backend.vec4.registers.allocation import allocate
from nirkit.backend.vec4.registers.coalescing import coalesce
from nirkit.backend.vec4.scheduler import schedule
from nirkit.backend.vec4.selection.selector import select
from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError


def compile_shader(shader: Shader, registers: int = DEFAULT_REGISTERS) -> str:
    """The assembly of a lowered shader, which is left as it was."""
    if not 1 <= registers <= MAX_REGISTERS:
        raise NirError(f"the vec4 machine has 1 to {MAX_REGISTERS} registers, not {registers}")
    interface = Interface(interface_of(shader))
    program = select(shader.entry_points[0].function, interface)
    schedule(program)
    coalesce(program)
    allocate(program, registers)
    return write_assembly(program, interface.shader, registers)
