"""Show what `analysis/divergence.py` finds: the function then prints with Mesa's `con` and `div`.

The marks are a cached analysis, so they go when a later pass changes the function.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import Choice, Loop
from nirkit.ir.core.graph import Construct
from nirkit.ir.core.shader import UNIFORM_MARKS, Function
from nirkit.passes.analysis.cache import cached
from nirkit.passes.analysis.divergence import Divergence, function_divergence
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("divergence-analysis", "Print `con` or `div` before each value, block and loop.")
def divergence_analysis(function: Function, context: Context) -> bool:
    cached(UNIFORM_MARKS, function, _uniform_parts)
    return False


def _uniform_parts(function: Function) -> set[object]:
    """A block is uniform if all the invocations that run the function's top level run it too."""
    divergence = function_divergence(function)
    found: set[object] = set()
    for block in function.blocks():
        owner = block.parent.owner
        if owner is None or (owner in found and owner.before in found):
            found.add(block)
        found.update([i for i in block.instructions() if not divergence.is_divergent(i)])
        if block.next is not None and not _parts_invocations(block.next, divergence):
            found.add(block.next)
    return found


def _parts_invocations(construct: Construct, divergence: Divergence) -> bool:
    if isinstance(construct, Choice) and divergence.is_divergent_branch(construct):
        return True
    if isinstance(construct, Loop) and divergence.has_divergent_continue(construct):
        return True
    return divergence.has_divergent_exit(construct)
