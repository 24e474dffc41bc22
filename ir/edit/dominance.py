"""Predecessors, reachability and dominance, cached on the blocks.

Structured control flow is reducible and program order is topological but for back edges, so one
pass of Cooper, Harvey and Kennedy's "A Simple, Fast Dominance Algorithm" is enough.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import successors
from nirkit.ir.core.graph import Block
from nirkit.ir.core.shader import CFG, DOMINANCE, Function


def require_cfg(function: Function) -> None:
    """Make `index`, `preds` and `reachable` of each block true."""
    if function.analyses & CFG:
        return
    blocks = function.blocks()
    for index, block in enumerate(blocks):
        block.index = index
        block.preds = []
        block.reachable = index == 0
    for block in blocks:
        for successor in successors(block):
            successor.preds.append(block)
            if block.reachable:
                successor.reachable = True
    function.analyses |= CFG


def require_dominance(function: Function) -> None:
    """Make `idom` and `dominates` true, and all that `require_cfg` does."""
    require_cfg(function)
    if function.analyses & DOMINANCE:
        return
    blocks = function.blocks()
    for block in blocks:
        idom: Block | None = None
        for pred in reversed(block.preds):  # backwards, so that many breaks share one climb
            if pred.reachable and pred.index < block.index:
                idom = pred if idom is None else common_dominator(idom, pred)
        block.idom = idom
    sizes = [1] * len(blocks)
    for block in reversed(blocks):
        if block.idom is not None:
            sizes[block.idom.index] += sizes[block.index]
    for block in blocks:
        parent = block.idom
        if parent is None:
            block.dom_enter = 0 if block.reachable else -1
        else:
            block.dom_enter = parent.dom_leave
            parent.dom_leave += sizes[block.index]
        block.dom_leave = block.dom_enter + 1
    function.analyses |= DOMINANCE


def dominates(a: Block, b: Block) -> bool:
    """A block dominates itself. One that cannot be reached is dominated by all that precede it."""
    if not b.reachable:
        return a.index <= b.index
    return a.dom_enter <= b.dom_enter < a.dom_leave


def common_dominator(a: Block, b: Block) -> Block:
    """The nearest block that dominates two reachable ones."""
    while a is not b:
        if a.index < b.index:
            a, b = b, a
        assert a.idom is not None
        a = a.idom
    return a
