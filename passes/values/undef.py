"""Use the freedom that an undefined value gives, where that is safe for sloppy shaders too.

Arithmetic on an undefined value stays: real shaders multiply one by zero and expect zero.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu, Intrinsic, Undef
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.ir.ops.effects import is_plain
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.passes.analysis.lanes import origin
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("undef", "Drop stores and selects of undefined values.", CONTROL_FLOW)
def undef(function: Function, context: Context) -> bool:
    instructions = function.instructions()
    if not any(isinstance(instr, Undef) for instr in instructions):
        return False
    progress = False
    for instr in instructions:
        if isinstance(instr, Intrinsic) and instr.info is STORE_DEREF:
            if _is_undefined(instr.srcs[1], instr.write_mask) and is_plain(instr):
                instr.remove()
                progress = True
        elif isinstance(instr, Alu) and instr.op.name in ("bcsel", "b32csel"):
            for arm in (1, 2):
                if _is_undefined(instr.srcs[arm], -1):
                    instr.replace_with(before(instr).mov(instr.srcs[3 - arm]))
                    progress = True
                    break
    return progress


def _is_undefined(source: Lanes, mask: int) -> bool:
    for position, lane in enumerate(source.swizzle):
        if mask >> position & 1 and not isinstance(origin(source.value, lane)[0], Undef):
            return False
    return True
