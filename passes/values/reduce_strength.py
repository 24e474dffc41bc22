"""Replace integer multiplies by a stride with additions.

In a loop, `(row + k) * stride` becomes a variable of its own that grows by `step * stride`. In
unrolled code, `(row + 1) * stride` is `row * stride + stride`. Integers wrap, so both keep every
bit. A multiply takes several times as long as an add on most GPUs, unless it is uniform or by a
constant, and those are left alone.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Loop, enclosing_loop
from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Instr, Lanes, Phi
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, LoadSymbol
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import at_end, before, whole
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.ir.ops.speculation import can_speculate
from nirkit.passes.analysis.divergence import Divergence, function_divergence
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_IADD: Final = OPCODES["iadd"]
_IMUL: Final = OPCODES["imul"]
_MAX_NEW_COUNTERS: Final = 4  # in one loop; each takes a register


@function_pass("reduce-strength", "Turn multiplies by a stride into additions.", CONTROL_FLOW)
def reduce_strength(function: Function, context: Context) -> bool:
    products = [i for i in function.instructions() if isinstance(i, Alu) and _is_candidate(i)]
    if not products:
        return False
    require_dominance(function)
    reducer = _Reducer(function_divergence(function))
    progress = False
    for product in products:
        if reducer.reduce(product):
            progress = True
    return progress


def _is_candidate(alu: Alu) -> bool:
    if alu.op is not _IMUL or alu.components != 1 or alu.flags.bits & RELAXED:
        return False
    return not any([isinstance(src.value, (Const, LoadSymbol)) for src in alu.srcs])


class _Reducer:
    def __init__(self, divergence: Divergence) -> None:
        self.divergence = divergence
        # By row and stride: the latest product, and the constant that it adds to the row.
        self.latest: dict[tuple[Instr, int, Instr, int], tuple[Instr, int]] = {}
        self.counters: dict[Loop, int] = {}

    def reduce(self, product: Alu) -> bool:
        if not self.divergence.is_divergent(product):
            return False
        for index, stride in (product.srcs, product.srcs[::-1]):
            row, offset = _split_constant(index)
            key = (row.value, row.swizzle[0], stride.value, stride.swizzle[0])
            is_uniform = not self.divergence.is_divergent_use(stride)
            result = _from_neighbour(product, self.latest.get(key), offset, stride, is_uniform)
            if result is None:
                result = self._as_counter(product, index, stride)
            self.latest[key] = (product if result is None else result, offset)
            if result is not None:
                product.replace_with(result)
                return True
        return False

    def _as_counter(self, product: Alu, index: Lanes, stride: Lanes) -> Instr | None:
        loop = enclosing_loop(product.block)
        if loop is None or product.block.parent is not loop.body or not _is_before(stride, loop):
            return None
        if self.counters.get(loop, 0) == _MAX_NEW_COUNTERS:
            return None
        counter, row = index.value, None
        if isinstance(counter, Alu) and counter.op is _IADD and counter.components == 1:
            a, b = counter.srcs
            counter, row = (b.value, a) if _is_before(a, loop) else (a.value, b)
            if not _is_before(row, loop):
                return None
        if not isinstance(counter, Phi) or counter.block is not loop.body.first:
            return None
        start, step = counter.incoming(loop.before), _step(counter, loop)
        if start is None or step is None:
            return None
        self.counters[loop] = self.counters.get(loop, 0) + 1
        for operand in (stride, step, row or start):
            _move_out(operand.value, loop)
        builder = at_end(loop.before)
        builder.flags = before(product).flags
        first = start if row is None else whole(builder.alu("iadd", start, row))
        scaled = Phi(product.bit_size, 1)
        scaled.flags = builder.flags
        scaled.add_incoming(loop.before, builder.alu("imul", first, stride))
        growth = builder.alu("imul", step, stride)
        for src in counter.srcs:
            if src is not start:
                back = at_end(src.block)
                back.flags = builder.flags
                scaled.add_incoming(src.block, back.alu("iadd", scaled, growth))
        loop.body.first.insert(scaled, loop.body.first.first)
        return scaled


def _from_neighbour(
    product: Alu, known: tuple[Instr, int] | None, offset: int, stride: Lanes, is_uniform: bool
) -> Instr | None:
    if known is None or known[0].removed or not dominates(known[0].block, product.block):
        return None
    builder, rows = before(product), offset - known[1]
    if rows == 1:
        return builder.alu("iadd", known[0], stride)
    if not is_uniform:
        return None
    distance = builder.alu("imul", stride, builder.integer(rows, product.bit_size))
    return builder.alu("iadd", known[0], distance)


def _split_constant(index: Lanes) -> tuple[Lanes, int]:
    """`x` and `c` of `x + c`."""
    value = index.value
    if isinstance(value, Alu) and value.op is _IADD and value.components == 1:
        for row, offset in (value.srcs, value.srcs[::-1]):
            if isinstance(offset.value, Const):
                return row, offset.value.values[offset.swizzle[0]]
    return index, 0


def _step(counter: Phi, loop: Loop) -> Lanes | None:
    """What every iteration adds to it, if that never changes."""
    values = [src.value for src in counter.srcs if src.pred is not loop.before]
    following = values[0] if values and values.count(values[0]) == len(values) else None
    if counter.components == 1 and isinstance(following, Alu) and following.op is _IADD:
        for own, step in (following.srcs, following.srcs[::-1]):
            if own.value is counter and _is_before(step, loop):
                return step
    return None


def _is_before(operand: Lanes, loop: Loop) -> bool:
    """Whether it is known before the loop starts."""
    value = operand.value
    return value.block.index <= loop.before.index or _is_fixed(value)


def _is_fixed(value: Instr) -> bool:
    """A constant, or a load that may move because its address is one: a push constant, say."""
    if isinstance(value, Intrinsic) and value.info is LOAD_DEREF:
        return can_speculate(value)
    return isinstance(value, (Const, LoadSymbol))


def _move_out(value: Instr, loop: Loop) -> None:
    """Recursion is bounded by the depth of a type."""
    if value.block.index > loop.before.index:
        for src in value.srcs:
            _move_out(src.value, loop)
        value.detach()
        loop.before.insert(value)
