"""Tidy chains of derefs, so that the other memory passes can read them.

Casts that change nothing go, as inlining leaves many; constant indices move inline; and a deref
that nothing uses is removed.
"""

from __future__ import annotations

from nirkit.ir.core.instructions import DEREF_ARRAY, DEREF_CAST, DEREF_PTR_AS_ARRAY, Const, Deref
from nirkit.ir.core.modes import TEMPORARY
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("deref", "Drop trivial casts and fold constant indices", preserves=CONTROL_FLOW)
def simplify_derefs(function: Function, context: Context) -> bool:
    derefs: list[Deref] = []
    for block in function.blocks():
        instr = block.first
        while instr is not None:
            if isinstance(instr, Deref):
                derefs.append(instr)
            instr = instr.next
    progress = False
    for deref in derefs:
        progress = _simplify(deref) or progress
    for deref in reversed(derefs):
        if deref.first_use is None:
            deref.remove()
            progress = True
    return progress


def _simplify(deref: Deref) -> bool:
    parent = deref.parent
    if parent is None:
        return False
    if deref.kind == DEREF_CAST:
        # A dump may say function_temp of a parameter that turns out to point at a global.
        same_memory = parent.mode == deref.mode or (parent.mode | deref.mode) & ~TEMPORARY == 0
        if parent.type is not deref.type or not same_memory or deref.indices:
            return False
        for use in deref.uses():
            if isinstance(use.user, Deref) and use.user.kind == DEREF_PTR_AS_ARRAY:
                return False  # which takes its stride from the cast
        deref.replace_uses(parent)
        return True
    changed = deref.mode != parent.mode
    deref.mode = parent.mode
    if deref.kind == DEREF_ARRAY and len(deref.srcs) > 1:
        index = deref.srcs[1].value
        # One that is out of range may be in code that never runs, where only a value is legal.
        if isinstance(index, Const) and index.values[0] < (parent.type.length or 1 << 31):
            deref.index = index.values[0]
            deref.remove_src(deref.srcs[1])
            return True
    return changed
