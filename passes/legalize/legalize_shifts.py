"""Mask each shift count that may reach the width, where the IR wraps and SPIR-V is undefined."""

from __future__ import annotations

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import IDENTITY, Instr
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.ir.ops.alu.table import SHIFTS
from nirkit.passes.analysis.operands import constant_lanes
from nirkit.passes.analysis.spirv_support import has_count_in_range
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("legalize-shifts", "Mask the shift counts that may be too large.", CONTROL_FLOW)
def legalize_shifts(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu) and instr.op in SHIFTS and not has_count_in_range(instr):
            instr.srcs[1].set(_masked_count(instr), IDENTITY[instr.components])
            progress = True
    return progress


def _masked_count(shift: Alu) -> Instr:
    builder, count, mask = before(shift), shift.srcs[1], shift.bit_size - 1
    builder.flags = builder.flags.without_bits(RELAXED)
    constants = constant_lanes(count)
    if constants is not None:
        return builder.const(32, tuple([each & mask for each in constants]))
    return builder.alu("iand", count, builder.integer(mask))
