"""Split each per-lane vector operation into one for each lane. The pieces keep its flags.

Operations on whole vectors, such as dot products, are the lowering rules' business.
"""

from __future__ import annotations

from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, lane
from nirkit.passes.analysis.lanes import is_per_lane
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("alu-to-scalar", "Split vector arithmetic into scalar arithmetic.", CONTROL_FLOW)
def alu_to_scalar(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu) and instr.components > 1 and is_per_lane(instr):
            scalarize(instr)
            progress = True
    return progress


def scalarize(alu: Alu) -> None:
    builder = before(alu)
    builder.flags = alu.flags
    pieces = [
        lane(builder.apply(alu.op, [lane(src, index) for src in alu.srcs]), 0)
        for index in range(alu.components)
    ]
    alu.replace_with(builder.vec(pieces))
