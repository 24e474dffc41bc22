"""Remove instructions that nothing observable depends on.

Marks from the roots rather than counting uses, so a dead cycle of phis goes too.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import Choice
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.effects import can_remove
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("dce", "Remove instructions whose results are not needed.", CONTROL_FLOW)
def dce(function: Function, context: Context) -> bool:
    candidates: list[Instr] = []
    pending: list[Instr] = []
    for block in function.blocks():
        instr = block.first
        while instr is not None:
            if can_remove(instr):
                instr.mark = 0
                candidates.append(instr)
            else:
                instr.mark = 1
                pending.append(instr)
            instr = instr.next
        if isinstance(block.next, Choice):
            pending.append(block.next.branch)
    while pending:
        for src in pending.pop().srcs:
            if src.value.mark == 0:
                src.value.mark = 1
                pending.append(src.value)
    progress = False
    for candidate in candidates:
        if candidate.mark == 0:
            candidate.remove()
            progress = True
    return progress
