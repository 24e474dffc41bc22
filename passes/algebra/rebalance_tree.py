"""Turn long chains of one associative operation into balanced trees, for shorter dependencies.

The operands keep their order. Floats are only associative up to rounding, so their sums and
products are balanced only where `regrouping` allows it. Chains stay within a block, so that no work
moves into a loop.
"""

from __future__ import annotations

from nirkit.ir.core.flags import NO_WRAP, RELAXED, STRICT
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, whole
from nirkit.passes.analysis.ranges import Ranges
from nirkit.passes.analysis.regrouping import (
    divides,
    has_moderate_constants,
    may_regroup,
    may_reorder_sum,
)
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("rebalance-tree", "Balance chains of one associative operation.", CONTROL_FLOW)
def rebalance_tree(function: Function, context: Context) -> bool:
    controls = FloatControls(function.shader)
    floats_may_move = context.reassociate and not context.exact
    ranges = Ranges()
    progress = False
    for instr in function.instructions():
        if not (isinstance(instr, Alu) and instr.op.associative) or _is_link(instr):
            continue
        if instr.op.result_type == "float" and not (
            floats_may_move and controls.allows_inexact(instr.bit_size) and _is_free(instr)
        ):
            continue
        if _rebalance(instr, ranges):
            progress = True
    return progress


def _is_free(instr: Alu) -> bool:
    if instr.op.name in ("fadd", "fmul"):
        return may_regroup(instr.bit_size, instr.flags)
    return instr.op.result_type != "float" or not instr.flags.bits & STRICT


def _may_balance(root: Alu, leaves: list[Lanes], ranges: Ranges) -> bool:
    terms = [(leaf, False) for leaf in leaves]
    if root.op.name == "fadd":
        return may_reorder_sum(terms, ranges)
    if root.op.name == "fmul":
        divisors = [term for term in terms if divides(term)]
        return len(divisors) < 2 and has_moderate_constants(terms)
    return True


def _is_link(instr: Alu) -> bool:
    """Whether it belongs to the chain of its one user."""
    use = instr.first_use
    if use is None or use.next_use is not None or not use.is_whole():
        return False
    user = use.user
    if not (isinstance(user, Alu) and user.op is instr.op and user.block is instr.block):
        return False
    return _is_free(instr) and _is_free(user) and not (instr.flags.bits ^ user.flags.bits) & RELAXED


def _rebalance(root: Alu, ranges: Ranges) -> bool:
    links = [root]
    leaves: list[Lanes] = []
    height = 0
    pending: list[tuple[Lanes, int]] = [(root.srcs[1], 1), (root.srcs[0], 1)]
    while pending:
        operand, depth = pending.pop()
        inner = operand.value
        if isinstance(inner, Alu) and _is_link(inner):
            links.append(inner)
            pending += [(inner.srcs[1], depth + 1), (inner.srcs[0], depth + 1)]
        else:
            leaves.append(operand)
            height = max(height, depth)
    if height <= (len(leaves) - 1).bit_length() or not _may_balance(root, leaves, ranges):
        return False
    builder = before(root)
    for link in links:
        builder.flags = builder.flags.merged(link.flags).without_bits(NO_WRAP)
    while len(leaves) > 1:
        pairs = [leaves[start : start + 2] for start in range(0, len(leaves), 2)]
        leaves = [whole(builder.apply(root.op, p)) if len(p) == 2 else p[0] for p in pairs]
    leaves[0].value.name = root.name
    root.replace_uses(leaves[0].value)
    for link in links:
        link.remove()
    return True
