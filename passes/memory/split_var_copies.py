"""Replace a copy of a struct by a copy of each member. Arrays and matrices stay whole."""

from __future__ import annotations

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.passes.context import Context
from nirkit.passes.memory._aggregates import split_struct_copy
from nirkit.passes.registry import function_pass


@function_pass("split-var-copies", "Copy structs member by member", preserves=CONTROL_FLOW)
def split_var_copies(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
            split_struct_copy(instr)
            progress = progress or instr.removed
    return progress
