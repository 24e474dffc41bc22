"""Split a vector phi into one for each lane, where a source is easily had by lanes.

A phi that only texture results and their like feed stays whole, since splitting it would only add
moves. `lower-phis-to-scalar=all` splits that too.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, LoadSymbol
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, lane, whole
from nirkit.ir.ops.effects import can_remove, read_modes
from nirkit.passes.analysis.lanes import is_move, is_per_lane
from nirkit.passes.arguments import argument_words
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.values._phis import split_phi

_READ_BY_LANES: Final = modes.READ_ONLY | modes.SSBO | modes.GLOBAL | modes.SHARED


@function_pass("lower-phis-to-scalar", "Split vector phis into scalar ones.", CONTROL_FLOW)
def lower_phis_to_scalar(function: Function, context: Context) -> bool:
    splits_all = "all" in argument_words(context, ["all"])
    phis = [phi for block in function.blocks() for phi in block.phis() if phi.components > 1]
    pending = [phi for phi in phis if any([splits_all or _has_lanes(s.value) for s in phi.srcs])]
    chosen = set(pending)
    while pending:
        for use in pending.pop().uses():
            user = use.user
            if isinstance(user, Phi) and user not in chosen:
                chosen.add(user)
                pending.append(user)
    for phi in phis:
        if phi in chosen:
            split_phi(phi, _lanes, _vector)
    return bool(chosen)


def _has_lanes(value: Instr) -> bool:
    if isinstance(value, Alu):
        return is_move(value) or is_per_lane(value)
    if isinstance(value, Intrinsic):
        return can_remove(value) and read_modes(value) & _READ_BY_LANES != 0
    return isinstance(value, (Const, LoadSymbol))


def _lanes(builder: Builder, value: Instr) -> list[Instr]:
    return [builder.mov(lane(value, index)) for index in range(value.components)]


def _vector(builder: Builder, parts: list[Instr]) -> Instr:
    return builder.vec([whole(part) for part in parts])
