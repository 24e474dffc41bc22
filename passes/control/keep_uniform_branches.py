"""Mark `DontFlatten` on a uniform if that guards a divergent one with much work in it.

A driver may merge `if (setting) { if (x > y) { ... } }` into one test. Every invocation then
computes the inner condition, where the whole subgroup could have jumped past it.
"""

from __future__ import annotations

import itertools
from typing import Final

from nirkit.ir.core.constructs import If
from nirkit.ir.core.shader import Function
from nirkit.ir.ops.effects import is_convergent
from nirkit.passes.analysis.cache import EVERYTHING
from nirkit.passes.analysis.cost import instruction_time
from nirkit.passes.analysis.divergence import function_divergence
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_LEAST_TIME: Final = 32  # of the inner if: no driver would gain by flattening that much


@function_pass(
    "keep-uniform-branches", "Mark DontFlatten on a uniform if around a divergent one.", EVERYTHING
)
def keep_uniform_branches(function: Function, context: Context) -> bool:
    nests: list[tuple[If, If]] = []
    for block in function.blocks():
        outer, inner = block.parent.owner, block.next
        if isinstance(outer, If) and isinstance(inner, If) and not outer.hints:
            nests.append((outer, inner))
    if not nests:
        return False
    is_divergent = function_divergence(function).is_divergent_branch
    nests = [nest for nest in nests if is_divergent(nest[1]) and not is_divergent(nest[0])]
    if not nests:
        return False
    # Running totals, so that a deep nest is not read once for each level.
    code = [block.instructions() for block in function.blocks()]
    time = list(itertools.accumulate([sum(map(instruction_time, each)) for each in code]))
    convergent = list(itertools.accumulate([sum(map(is_convergent, each)) for each in code]))
    progress = False
    for outer, inner in nests:
        # Cross-compilers write the hint as [branch], which HLSL may refuse around a derivative.
        if not outer.hints and not _within(outer, convergent):
            if _within(inner, time) >= _LEAST_TIME:
                outer.hints.append("DontFlatten")
                progress = True
    return progress


def _within(construct: If, totals: list[int]) -> int:
    return totals[construct.after.index - 1] - totals[construct.before.index]
