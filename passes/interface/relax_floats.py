"""Let the driver compute all 32-bit float arithmetic, and float samples, in 16 bits."""

from __future__ import annotations

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("relax-floats", "Mark float operations as RelaxedPrecision.", CONTROL_FLOW)
def relax_floats(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if instr.bit_size == 32 and not instr.flags.bits & RELAXED and _gives_float(instr):
            instr.flags, progress = instr.flags.with_bits(RELAXED), True
    return progress


def _gives_float(instr: Instr) -> bool:
    if isinstance(instr, Alu):
        return instr.op.result_type == "float" or instr.flags.author_type == "float"
    return isinstance(instr, Tex) and instr.dest_type == "float32"
