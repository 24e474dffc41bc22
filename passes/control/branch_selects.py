"""Turn a select into an if, where its condition is uniform and one side is costly.

A select computes both of its values. When a whole subgroup agrees on the condition, as it does on
a setting in a uniform buffer, a branch costs next to nothing and skips one of them.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import before
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis.cones import affordable_cone, number_instructions
from nirkit.passes.analysis.divergence import function_divergence
from nirkit.passes.analysis.operands import is_repeated
from nirkit.passes.analysis.pressure import function_pressure
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_BCSEL: Final = OPCODES["bcsel"]
_LEAST_TIME: Final = 12  # that the two sides must take together
_MOST_SEARCHED: Final = 48  # instructions for each side, so that a chain of selects is linear


@function_pass("branch-selects", "Turn a uniform select with a costly side into an if.")
def branch_selects(function: Function, context: Context) -> bool:
    """It leaves the arms all but empty, for `sink` to fill."""
    selects = [i for i in function.instructions() if isinstance(i, Alu) and _is_candidate(i)]
    if not selects:
        return False
    divergence = function_divergence(function)
    selects = [each for each in selects if not divergence.is_divergent_use(each.srcs[0])]
    if not selects:
        return False
    pressure = function_pressure(function)
    number_instructions(function)
    chosen: list[Alu] = []
    for select in selects:
        cones = [
            affordable_cone([src], select.block, pressure, _MOST_SEARCHED)
            for src in select.srcs[1:]
        ]
        if cones[0].time + cones[1].time >= _LEAST_TIME:
            chosen.append(select)
    for select in chosen:
        _branch(select)
    return bool(chosen)


def _is_candidate(alu: Alu) -> bool:
    if alu.op is not _BCSEL or alu.exact or not is_repeated(alu.srcs[0].swizzle):
        return False
    return any([src.value.has_one_use() and bool(src.value.srcs) for src in alu.srcs[1:]])


def _branch(select: Alu) -> None:
    builder = before(select)
    condition = select.srcs[0]
    construct = builder.begin_if(builder.mov(Lanes(condition.value, condition.swizzle[:1])))
    if_true = builder.mov(select.srcs[1])
    builder.enter(construct.else_body)
    phi = builder.if_phi(construct, if_true, builder.mov(select.srcs[2]))
    phi.flags = select.flags
    select.replace_with(phi)
