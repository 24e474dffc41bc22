"""What `cse`, `copy-prop-vars` and `dead-write-vars` do for loads and stores that take offsets.

Each remembers a bounded number of lanes, so the time is linear.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import COHERENT
from nirkit.ir.core.constructs import If
from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Block, Body, Construct, Instr
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.edit.builder import before
from nirkit.passes.analysis.addresses import (
    Addresses,
    Region,
    Span,
    changed_modes,
    observed_modes,
)
from nirkit.passes.analysis.lanes import Scalar, gather, origin, same_scalar

_MOST_LANES: Final = 128
_MAX_DEPTH: Final = 8  # each loop reads all that is inside it

# For a lane's region, first byte and bit size: the last access to it, and which lane of that it is.
_Lanes = dict[tuple[Region, int, int], tuple[Span, int]]


def forward_lowered(function: Function, from_stores: bool) -> bool:
    """Reuse loaded values. `from_stores` adds stored ones, and drops stores that change nothing."""
    forwarder = _Forwarder(function.shader, from_stores)
    forwarder.visit(function.body, {}, 0)
    return forwarder.progress


def _remember(known: _Lanes, span: Span) -> None:
    for lane, at in span.lanes():
        known.setdefault((span.region, at, span.value.bit_size), (span, lane))
    while len(known) > _MOST_LANES:
        del known[next(iter(known))]


def _forget_overlaps(known: _Lanes, span: Span) -> None:
    for key, (other, _) in list(known.items()):
        if span.may_overlap(other, key[1], key[1] + other.stride):
            del known[key]


def _forget_modes(known: _Lanes, changed: int) -> None:
    for key in list(known) if changed else []:
        if key[0].space & changed:
            del known[key]


class _Forwarder:
    def __init__(self, shader: Shader, from_stores: bool) -> None:
        self.progress = False
        self._shader = shader
        self._from_stores = from_stores
        self._addresses = Addresses()

    def visit(self, body: Body, known: _Lanes, depth: int) -> None:
        block = body.first
        while True:
            for instr in block.instructions():
                self._visit_instr(instr, known)
            construct = block.next
            if construct is None:
                return
            self._visit_construct(construct, known, depth)
            block = construct.after

    def _visit_construct(self, construct: Construct, known: _Lanes, depth: int) -> None:
        if isinstance(construct, If):
            arms = [dict(known), dict(known)]
            for body, arm in zip(construct.bodies, arms, strict=True):
                self.visit(body, arm, depth)
            for key, fact in list(known.items()):
                if any([arm.get(key) is not fact for arm in arms]):
                    del known[key]
            return
        if depth >= _MAX_DEPTH:
            known.clear()
        for body in construct.bodies:
            for instr in body.instructions() if known else []:
                self._forget_writes(instr, self._addresses.span(instr), known)
        for body in construct.bodies:
            self.visit(body, dict(known), depth + 1)

    def _forget_writes(self, instr: Instr, span: Span | None, known: _Lanes) -> None:
        if span is None:
            _forget_modes(known, changed_modes(instr, self._shader))
        elif span.is_store:
            _forget_overlaps(known, span)

    def _visit_instr(self, instr: Instr, known: _Lanes) -> None:
        span = self._addresses.span(instr)
        # Another invocation may write coherent memory at any time.
        if span is None or span.instr.access.bits & COHERENT:
            self._forget_writes(instr, span, known)
            return
        held = _held(span, known)
        if not span.is_store and held:
            builder = before(instr)
            instr.replace_with(builder.mov(gather(builder, held)))
            self.progress = True
        elif held and self._from_stores and _stores_the_same(span, held):
            instr.erase()
            self.progress = True
        else:
            self._forget_writes(instr, span, known)
            # A load of relaxed precision may have been rounded.
            if self._from_stores if span.is_store else not instr.flags.bits & RELAXED:
                _remember(known, span)


def _held(span: Span, known: _Lanes) -> list[Scalar]:
    """What memory holds in its lanes; empty unless all are known."""
    found: list[Scalar] = []
    for _, at in span.lanes():
        fact = known.get((span.region, at, span.value.bit_size))
        if fact is None:
            return []
        found.append(origin(fact[0].value, fact[1]))
    return found


def _stores_the_same(store: Span, held: list[Scalar]) -> bool:
    # An output's store also says where transform feedback copies it.
    if store.region.space == modes.SHADER_OUT:
        return False
    pairs = zip(store.lanes(), held, strict=True)
    return all([same_scalar(origin(store.value, lane), old) for (lane, _), old in pairs])


def remove_overwritten(block: Block, shader: Shader) -> bool:
    """Drop the lanes of stores that the block writes again before anything may read them."""
    addresses, progress = Addresses(), False
    rewritten: _Lanes = {}
    for instr in reversed(block.instructions()):
        span = addresses.span(instr)
        if span is None:
            _forget_modes(rewritten, observed_modes(instr, shader))
        elif not span.is_store:
            _forget_overlaps(rewritten, span)
        elif not span.instr.access.bits & COHERENT:
            for lane, at in span.lanes():
                later = rewritten.get((span.region, at, span.value.bit_size))
                if later is not None and _says_as_much(later[0], span):
                    span.instr.write_mask &= ~(1 << lane)
                    progress = True
            if span.instr.write_mask:
                _remember(rewritten, span)
            else:
                instr.erase()
    return progress


def _says_as_much(later: Span, earlier: Span) -> bool:
    """An output's indices may ask for transform feedback, which the later store must keep up."""
    return later.region.space != modes.SHADER_OUT or later.instr.indices == earlier.instr.indices
