"""Join lowered loads, or stores, of neighbouring bytes in one block into accesses of up to 4 lanes.

A load moves up to its partner and a store moves down to its partner, if nothing in between may
touch its bytes. The argument picks the memory, as in `load-store-vectorize=ubo+shared`. With
`robust`, offsets that may wrap are not joined, since one may be in range when the other is not.
With `aligned`, a result must be aligned to its whole size and not only to a lane.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import Access
from nirkit.ir.core.flags import AUTHOR_TYPE, RELAXED
from nirkit.ir.core.graph import Block, Instr, Lanes
from nirkit.ir.core.instructions import Const, Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Shader
from nirkit.ir.edit.builder import Builder, after, before, lane, whole
from nirkit.ir.ops.effects import may_end_invocation
from nirkit.ir.ops.indices import BASE, OFFSET_SHIFT, RANGE, RANGE_BASE
from nirkit.passes.analysis.addresses import (
    BYTE_ACCESSES,
    Addresses,
    Span,
    changed_modes,
    observed_modes,
)
from nirkit.passes.arguments import argument_words
from nirkit.passes.context import Context
from nirkit.passes.lowering._words import regroup, scalars
from nirkit.passes.registry import function_pass

_MEMORY: Final = {
    "push_const": modes.PUSH_CONST,
    "ubo": modes.UBO,
    "ssbo": modes.SSBO,
    "global": modes.GLOBAL | modes.CONSTANT,
    "shared": modes.SHARED,
    "scratch": modes.FUNCTION_TEMP,
}
_MOST_LANES: Final = 4
_WINDOW: Final = 64  # how many accesses back a partner is sought, so that the time is linear
_BUFFER_ALIGNMENT: Final = 4


@function_pass("load-store-vectorize", "Join neighbouring lowered loads and stores.", CONTROL_FLOW)
def load_store_vectorize(function: Function, context: Context) -> bool:
    words = argument_words(context, ["robust", "aligned", *_MEMORY])
    wanted = sum([_MEMORY.get(word, 0) for word in words]) or modes.ALL_MODES
    joiner = _Joiner(function.shader, wanted, "robust" in words, "aligned" in words)
    for block in function.blocks():
        joiner.visit(block)
    return joiner.progress


class _Event:
    """An access with its span, or else the memory that an instruction changes and observes."""

    def __init__(self, span: Span | None, changed: int = 0, observed: int = 0) -> None:
        self.span = span
        self.changed = changed
        self.observed = observed

    def blocks(self, moving: Span) -> bool:
        span = self.span
        if span is None:
            modes_met = self.changed | self.observed if moving.is_store else self.changed
            return modes_met & moving.region.space != 0
        conflicts = span.is_store or moving.is_store
        return conflicts and span.may_overlap(moving, moving.start, moving.end)


class _Joiner:
    def __init__(self, shader: Shader, wanted: int, robust: bool, aligned: bool) -> None:
        self.progress = False
        self._shader = shader
        self._wanted = wanted
        self._aligned = aligned
        self._addresses = Addresses(robust)
        self._events: list[_Event] = []

    def visit(self, block: Block) -> None:
        self._events = []
        for instr in block.instructions():
            span = self._addresses.span(instr)
            if may_end_invocation(instr):  # a load that is moved above it might fault
                self._events = []
            elif span is None:
                changed = changed_modes(instr, self._shader)
                observed = observed_modes(instr, self._shader)
                if changed | observed:
                    self._events.append(_Event(None, changed, observed))
            else:
                self._events.append(_Event(span))
                info = span.instr.info
                if info in BYTE_ACCESSES and (info.reads | info.writes) & self._wanted:
                    self._join_latest(span)
            del self._events[:-_WINDOW]

    def _join_latest(self, span: Span) -> None:
        events = self._events
        own = len(events) - 1
        for position in range(own - 1, -1, -1):
            partner = events[position].span
            bits = 0 if partner is None else self._joined_bits(partner, span)
            if partner is None or not bits:
                continue
            moving = partner if span.is_store else span
            if any([event.blocks(moving) for event in events[position + 1 : own]]):
                continue
            if span.is_store:
                span = _join_stores(partner, span, bits)
                del events[position]
                own -= 1
            else:
                span = _join_loads(partner, span, bits)
                del events[own]
                own = position
            events[own] = _Event(span)
            self.progress = True

    def _joined_bits(self, a: Span, b: Span) -> int:
        """The size of a lane of the two together; 0 if they cannot be one access."""
        one, other = a.instr, b.instr
        if a.region is not b.region or one.info is not other.info:
            return 0
        if (
            a.start > b.end
            or b.start > a.end
            or one.access.aligned(0) is not other.access.aligned(0)
        ):
            return 0
        low = a if a.start <= b.start else b
        size, alignment = max(a.end, b.end) - low.start, _alignment(low, a if low is b else b)
        if self._aligned and alignment < size:
            return 0
        if any([(each.start - low.start) % each.stride for each in (a, b)]):
            return 0
        for stride in (max(a.stride, b.stride), min(a.stride, b.stride), 4):
            if size % stride == 0 and size <= stride * _MOST_LANES and stride <= alignment:
                if not a.is_store or _fills_whole_lanes([a, b], low.start, stride):
                    return 8 * stride
        return 0


def _alignment(low: Span, high: Span) -> int:
    """The most that is known to divide the address of `low`."""
    known = max(low.stride, low.instr.access.alignment)
    distance = (high.start - low.start) | max(high.stride, high.instr.access.alignment)
    offset = low.start | low.region.alignment | 16
    # A buffer starts at some multiple of 4, but shared and scratch memory start at 0.
    is_buffer = not low.region.space & (modes.SHARED | modes.TEMPORARY)
    offset |= _BUFFER_ALIGNMENT * is_buffer
    return max(known, distance & -distance, offset & -offset)


def _written_bytes(stores: list[Span], start: int) -> int:
    mask = 0
    for store in stores:
        for _, at in store.lanes():
            mask |= (1 << store.stride) - 1 << at - start
    return mask


def _fills_whole_lanes(stores: list[Span], start: int, stride: int) -> bool:
    written, full = _written_bytes(stores, start), (1 << stride) - 1
    return all([written >> at & full in (0, full) for at in range(0, written.bit_length(), stride)])


def _joined(builder: Builder, anchor: Span, other: Span, data: list[Instr], bits: int) -> Span:
    """One access in the place of `anchor`, whose operands are the ones that are at hand there."""
    low, high = (anchor, other) if anchor.start <= other.start else (other, anchor)
    model = anchor.instr
    offset = model.srcs[-1].value
    step = ((low.start - anchor.start) >> model[OFFSET_SHIFT]) + model[BASE] - low.instr[BASE]
    if step and isinstance(offset, Const):
        offset = builder.integer(offset.values[0] + step, offset.bit_size)
    elif step:
        offset = builder.alu("iadd", offset, builder.integer(step, offset.bit_size))
    sources = [*data, *[src.value for src in model.srcs[len(data) : -1]], offset]
    lanes = 0 if data else (max(low.end, high.end) - low.start) * 8 // bits
    indices = _with_joined_range(low.instr, high.instr)
    joined = builder.intrinsic(model.info.name, sources, bits if lanes else 0, lanes, indices)
    joined.access = _better_aligned(low.instr.access, high.instr.access, low.start - high.start)
    joined.flags = model.flags.merged(other.instr.flags).without_bits(RELAXED | AUTHOR_TYPE)
    return Span(joined, low.region, low.start)


def _better_aligned(low: Access, high: Access, distance: int) -> Access:
    return low if low.align_mul >= high.align_mul else high.moved(distance)


def _with_joined_range(low: Intrinsic, high: Intrinsic) -> dict[str, str]:
    """A range counts from `range_base` if there is one, and otherwise from the base."""
    if min(low[RANGE], high[RANGE]) <= 0:
        return {k: text for k, text in low.indices.items() if k not in (RANGE.key, RANGE_BASE.key)}
    origin = RANGE_BASE if RANGE_BASE.key in low.indices else BASE
    start = min(low[origin], high[origin]) if origin is RANGE_BASE else low[BASE]
    end = max([each[origin] + each[RANGE] for each in (low, high)])
    indices = low.indices | RANGE(min(end - start, 0xFFFFFFFF))
    return indices | RANGE_BASE(start) if origin is RANGE_BASE else indices


def _without_flags(builder: Builder) -> Builder:
    builder.flags = builder.flags.without_bits(RELAXED | AUTHOR_TYPE)
    return builder


def _join_loads(first: Span, second: Span, bits: int) -> Span:
    joined = _joined(_without_flags(before(first.instr)), first, second, [], bits)
    builder, lanes = after(joined.instr), scalars(whole(joined.instr))
    values: list[Instr] = []
    for part in (first, second):
        unit = min(part.stride, joined.stride)
        pieces = regroup(builder, lanes, 8 * unit)
        own = pieces[(part.start - joined.start) // unit : (part.end - joined.start) // unit]
        values.append(builder.vec(regroup(builder, own, part.value.bit_size)))
    first.instr.replace_with(values[0])
    second.instr.replace_with(values[1])
    return joined


def _join_stores(first: Span, second: Span, bits: int) -> Span:
    builder = _without_flags(before(second.instr))
    start, end = min(first.start, second.start), max(first.end, second.end)
    unit = min(first.stride, second.stride, bits // 8)
    pieces: dict[int, Lanes] = {}
    for part in (first, second):
        data = part.instr.srcs[0].value  # afresh, since it may be a load that was joined since
        for index, at in part.lanes():
            for step, piece in enumerate(regroup(builder, [lane(data, index)], 8 * unit)):
                pieces[at + step * unit] = piece
    filler = next(iter(pieces.values()))
    row = [pieces.get(at, filler) for at in range(start, end, unit)]
    joined = _joined(builder, second, first, [builder.vec(regroup(builder, row, bits))], bits)
    starts = enumerate(range(start, end, bits // 8))
    joined.mask = joined.instr.write_mask = sum(
        [1 << index for index, at in starts if at in pieces]
    )
    first.instr.erase()
    second.instr.erase()
    return joined
