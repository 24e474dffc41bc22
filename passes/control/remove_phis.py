"""Replace each phi that can only have one value by that value.

Sources that are undefined, unreachable or the phi itself do not count. Control flow is reducible,
so every redundant cycle holds such a phi, and revisiting the users unravels it (Braun et al.,
"Simple and Efficient Construction of Static Single Assignment Form").
"""

from __future__ import annotations

from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Const, Undef
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import at_start
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("remove-phis", "Remove phis that can only have one value.", CONTROL_FLOW)
def remove_phis(function: Function, context: Context) -> bool:
    if function.body.first is function.body.last:
        return False
    pending = [phi for block in function.blocks() for phi in block.phis()]
    if not pending:
        return False
    require_dominance(function)
    pending.reverse()
    progress = False
    while pending:
        phi = pending.pop()
        value = None if phi.removed else _only_value(phi)
        if value is not None:
            pending += [use.user for use in phi.uses() if isinstance(use.user, Phi)]
            phi.replace_with(value)
            progress = True
    return progress


def _only_value(phi: Phi) -> Instr | None:
    """A constant that is not available at the phi is made there."""
    only: Instr | None = None
    for src in phi.srcs:
        value = src.value
        if value is phi or value is only or isinstance(value, Undef) or not src.block.reachable:
            continue
        if only is None:
            only = value
        elif not (isinstance(only, Const) and isinstance(value, Const)):
            return None
        elif only.values != value.values:
            return None
    block = phi.block
    if only is None:
        return at_start(block).undef(phi.bit_size, phi.components)
    if only.block is not block and dominates(only.block, block):
        return only
    return at_start(block).const(only.bit_size, only.values) if isinstance(only, Const) else None
