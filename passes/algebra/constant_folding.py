"""Compute operations whose operands are all constant, and move constant indices into their derefs.

Exact code keeps an operation that hardware only approximates: another shader may get the same
operands at run time, and must get the same result.
"""

from __future__ import annotations

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.instructions import DEREF_ARRAY, Alu, Const, Deref
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.passes.analysis.changes import BY_FOLDING, unseen_instructions
from nirkit.passes.analysis.folding import fold
from nirkit.passes.analysis.lanes import origin
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("constant-folding", "Compute operations on constants.", CONTROL_FLOW)
def constant_folding(function: Function, context: Context) -> bool:
    controls = FloatControls(function.shader)
    progress = False
    for instr in unseen_instructions(function, context, BY_FOLDING):
        if isinstance(instr, Alu):
            if _fold_operation(instr, context.exact, controls):
                progress = True
        elif isinstance(instr, Deref) and _fold_index(instr):
            progress = True
    return progress


def _fold_operation(instr: Alu, exact: bool, controls: FloatControls) -> bool:
    for src in instr.srcs:
        value, _ = origin(src.value, src.swizzle[0])
        if not isinstance(value, Const):
            return False
    values = fold(instr.op, instr.operand_bit_size(), instr.srcs, exact or instr.exact, controls)
    if values is None:
        return False
    folded = before(instr).const(instr.bit_size, values)
    folded.name = instr.name
    instr.replace_with(folded)
    return True


def _fold_index(deref: Deref) -> bool:
    """A negative index stays a value, since an inline one has no sign."""
    if deref.kind != DEREF_ARRAY or len(deref.srcs) < 2:
        return False
    index = deref.constant_index()
    if not 0 <= index < 1 << min(deref.srcs[1].value.bit_size, 32) - 1:
        return False
    deref.index = index
    deref.remove_src(deref.srcs[1])
    return True
