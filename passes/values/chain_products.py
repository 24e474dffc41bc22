"""Feed a running sum into the sum of products that is added to it, so that every add fuses.

`acc + (a*x + b*y)` takes a multiply, a fused multiply-add and an add; `(acc + a*x) + b*y` takes two
fused ones. The new add goes where the products start, and only if `acc` is ready by then, so no
value lives longer than it did.

By the float contract only a running sum of products is chained. Any other term, such as the epsilon
in `dot(a, b) + 1e-6`, could be absorbed by products that cancel. A long sum may start from a bias.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Loop
from nirkit.ir.core.graph import Instr, Lanes, Phi, Src
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.opcode import DOT
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, lane, whole
from nirkit.ir.edit.records import forget_chain
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis import regrouping
from nirkit.passes.analysis.operands import same_lanes
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_FADD: Final = OPCODES["fadd"]
_FMUL: Final = OPCODES["fmul"]
_LONG_SUM: Final = 3  # sums of products; so many after a first term make that a bias
_MOST_STEPS: Final = 64  # from a loop's phi back to it


@function_pass("chain-products", "Let running sums of products fuse every add.", CONTROL_FLOW)
def chain_products(function: Function, context: Context) -> bool:
    if not context.reassociate or not regrouping.may_regroup_floats(function, context):
        return False
    chainer = _Chainer()
    for number, instr in enumerate(function.instructions()):
        instr.mark = number
        if isinstance(instr, Alu) and (instr.op is _FADD or instr.op.family == DOT):
            if regrouping.may_regroup(instr.bit_size, instr.flags):
                chainer.visit(instr)
    return chainer.progress


class _Sum:
    """A value that is a sum of products.

    `head` is the add of two products, or the dot product, that it starts with, if nothing else
    reads the steps from there. `groups` counts such starts. A `biased` sum has a first term too.
    """

    def __init__(self, head: Alu | None, groups: int, biased: bool) -> None:
        self.head = head
        self.groups = groups
        self.biased = biased


class _Chainer:
    def __init__(self) -> None:
        self.sums: dict[Instr, _Sum] = {}
        self.progress = False

    def visit(self, alu: Alu) -> None:
        if alu.op is not _FADD:
            self.sums[alu] = _Sum(alu, 1, False)
            return
        first, second = alu.srcs
        if first.value.mark > second.value.mark:
            first, second = second, first
        if _is_product(first) and _is_product(second):
            is_head = first.value.has_one_use() and second.value.has_one_use()
            self.sums[alu] = _Sum(alu if is_head else None, 1, False)
        elif _is_product(first) or _is_product(second):
            rest, product = (second, first) if _is_product(first) else (first, second)
            known = self._running(rest, alu)
            if known is not None:
                self.sums[alu] = _Sum(self._head(rest), known.groups, known.biased)
                self._share_scale(alu, rest, product)
        else:
            self._add_sums(alu, first, second)

    def _add_sums(self, add: Alu, first: Src, second: Src) -> None:
        added = self.sums.get(second.value)
        if added is None or added.biased:
            return
        known = self._running(first, add)
        if known is None:
            total = _Sum(None, added.groups, True)
            may_chain = regrouping.is_bias(first)
        else:
            total = _Sum(None, known.groups + added.groups, known.biased)
            may_chain = True
        self.sums[add] = total
        if total.biased and total.groups + _further_sums(add) < _LONG_SUM:
            may_chain = False
        head = self._head(second)
        if may_chain and head is not None and first.value.mark < head.mark:
            self._chain(add, first, second.value, head, total)

    def _share_scale(self, add: Alu, rest: Src, product: Src) -> None:
        """`(acc + A * s) + B * s` is `acc + (A + B) * s`, where `B` can then be chained to `A`."""
        earlier = rest.value
        if not isinstance(earlier, Alu) or earlier.op is not _FADD or not _is_link(rest):
            return
        for accumulator, scaled in (earlier.srcs, earlier.srcs[::-1]):
            found = self._scaled_sum(scaled), self._scaled_sum(product)
            if found[0] is None or found[1] is None or self._running(accumulator, earlier) is None:
                continue
            (a, scale), (b, other_scale) = found[0], found[1]
            head = self._head(b)
            if head is None or a.value.mark >= head.mark or not same_lanes(scale, other_scale):
                continue
            joined = before(product.value).apply(_FADD, [a, b])
            forget_chain(product.value, add)
            b.set(joined, whole(joined).swizzle)
            rest.set(accumulator.value, accumulator.swizzle)
            unused = scaled.value
            earlier.remove()
            unused.remove()
            self.sums[add] = _Sum(None, self.sums[add].groups, self.sums[add].biased)
            self._chain(joined, joined.srcs[0], joined.srcs[1].value, head, _Sum(None, 2, False))
            return

    def _scaled_sum(self, src: Src) -> tuple[Src, Src] | None:
        """The sum of products and the scale, if `src` is their product and its only reader."""
        value = src.value
        if (
            _is_product(src)
            and _is_link(src)
            and regrouping.may_regroup(value.bit_size, value.flags)
        ):
            for total, scale in (value.srcs, value.srcs[::-1]):
                if total.value in self.sums and not self.sums[total.value].biased:
                    return total, scale
        return None

    def _running(self, src: Src, add: Alu) -> _Sum | None:
        if isinstance(src.value, Phi) and _accumulates(src.value, add):
            return _Sum(None, 1, False)
        return self.sums.get(src.value)

    def _head(self, src: Src) -> Alu | None:
        known = self.sums.get(src.value)
        return known.head if known is not None and _is_link(src) else None

    def _chain(self, add: Alu, accumulator: Src, result: Instr, head: Alu, total: _Sum) -> None:
        forget_chain(head, add)
        builder = before(head)
        builder.flags = head.flags.merged(add.flags)
        if head.op is _FADD:
            head.srcs[0].set(builder.apply(_FADD, [accumulator, head.srcs[0]]), whole(head).swizzle)
        else:
            products = builder.apply(_FMUL, list(head.srcs))
            chained: Lanes = accumulator
            for index in range(products.components):
                chained = whole(builder.apply(_FADD, [chained, lane(products, index)]))
            chained.value.mark = head.mark
            head.replace_with(chained.value)
            result = chained.value if result is head else result
        add.replace_with(result)
        self.sums[result] = total
        self.progress = True


def _is_product(src: Src) -> bool:
    return isinstance(src.value, Alu) and src.value.op is _FMUL


def _is_link(src: Src) -> bool:
    """Whether it is the only use of its value, lane for lane, and in the same block."""
    return src.value.has_one_use() and src.is_whole() and src.value.block is src.user.block


def _next_add(value: Instr) -> Alu | None:
    """The add that is its only user."""
    user = value.first_use.user if value.first_use is not None and value.has_one_use() else None
    return user if isinstance(user, Alu) and user.op is _FADD else None


def _further_sums(add: Alu) -> int:
    """How many more sums are added to it, one after another. It stops counting at a long sum."""
    count = 0
    following = _next_add(add)
    while following is not None and count < _LONG_SUM:
        values = [src.value for src in following.srcs]
        if not all([isinstance(v, Alu) and (v.op is _FADD or v.op.family == DOT) for v in values]):
            break
        count, following = count + 1, _next_add(following)
    return count


def _accumulates(phi: Phi, add: Alu) -> bool:
    """Whether it is a loop's variable that comes back as `add`, or as a sum that follows."""
    owner = phi.block.parent.owner
    if not isinstance(owner, Loop) or phi.block is not owner.body.first:
        return False
    if _starts_from_epsilon(phi):
        return False
    step: Alu | None = add
    for _ in range(_MOST_STEPS):
        if step is None:
            break
        if any([use.user is phi for use in step.uses()]):
            return True
        step = _next_add(step)
    return False


def _starts_from_epsilon(phi: Phi) -> bool:
    """As a total weight often does, so that dividing by it is safe. Outer loops count too."""
    pending, seen = [phi], {phi}
    while pending and len(seen) < _MOST_STEPS:
        for src in pending.pop().srcs:
            value = src.value
            if not isinstance(value, Phi):
                if regrouping.is_epsilon(src):
                    return True
            elif value not in seen:
                seen.add(value)
                pending.append(value)
    return False
