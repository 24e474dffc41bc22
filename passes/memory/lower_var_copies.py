"""Replace `copy_deref` by loads and stores, unless what it copies is huge or has no fixed size."""

from __future__ import annotations

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.passes.context import Context
from nirkit.passes.memory._aggregates import is_small_copy, lower_copy
from nirkit.passes.registry import function_pass


@function_pass("lower-var-copies", "Turn copies into loads and stores", preserves=CONTROL_FLOW)
def lower_var_copies(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info is COPY_DEREF and is_small_copy(instr):
            lower_copy(instr)
            progress = True
    return progress
