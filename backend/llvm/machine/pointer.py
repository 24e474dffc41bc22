"""What a deref yields: a place, for each lane, in some space."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from nirkit.ir.core.layout import Shape
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING
from nirkit.ir.ops.domain import Bits, select


class Space(Protocol):
    """Scalars by offset. `lanes` are those of a vector, a pointer's stride apart."""

    def load(self, pointer: Pointer, lanes: int, bits: int) -> list[Bits]: ...
    def store(self, pointer: Pointer, lanes: dict[int, Bits]) -> None: ...


@dataclass(frozen=True)
class Problem:
    """A bad index, which is only an error once the pointer is used."""

    lanes: Bits
    value: Bits
    words: tuple[str, ...]  # the value goes between them, if there are two


@dataclass(frozen=True)
class Pointer:
    space: Space
    shape: Shape
    offset: Bits
    name: str
    number: Bits  # of its buffer or texture
    pointee: int = 0  # which of `Program.pointees` its buffer was cast to, from 1
    problems: tuple[Problem, ...] = ()
    # The offset is `start`, and some multiple of `step`.
    start: int = 0
    step: int = 0
    is_loose: bool = False  # its type does not keep it within its variable
    wildcards: tuple[Shape, ...] = ()  # the arrays that `[*]` ran through

    def moved(self, distance: int, shape: Shape) -> Pointer:
        offset, start = self.offset + distance, self.start + distance
        return replace(self, offset=offset, shape=shape, start=start)

    def stepped(self, index: Bits, stride: int, shape: Shape) -> Pointer:
        known = known_value(index)
        if known is not None:
            return self.moved(known * stride, shape)
        offset, step = self.offset + index * stride, math.gcd(self.step, stride)
        return replace(self, offset=offset, shape=shape, step=step)

    def unless(self, bad: Bits, value: Bits, *words: str) -> Pointer:
        if bad.term.known == (0,):
            return self
        return replace(self, problems=(*self.problems, Problem(bad, value, words)))

    def element(self, index: Bits, in_buffer: bool) -> Pointer:
        shape, index = self.shape, narrowed(index)
        assert shape.element is not None
        # Whether a runtime array of data has the element is for its buffer to say.
        is_open = in_buffer and shape.unbounded and 1 < shape.stride < BUFFER_SPACING
        bad = ~(index < (BUFFER_SPACING // 2 // shape.stride if is_open else shape.length))
        pointer = self.unless(bad, index, "index ", f" of {shape.type.name} in {self.name}")
        if shape.stride < BUFFER_SPACING:
            return pointer.stepped(index, shape.stride, shape.element)
        step = select(bad, index & 0, index) * (shape.stride // BUFFER_SPACING)
        return replace(pointer, number=self.number + step, shape=shape.element)

    def mapped(self, change: Callable[[Bits], Bits]) -> Pointer:
        """With each of its values changed, always in the same order."""
        problems = tuple(Problem(change(p.lanes), change(p.value), p.words) for p in self.problems)
        offset, number = change(self.offset), change(self.number)
        return replace(self, offset=offset, number=number, problems=problems)


def narrowed(number: Bits) -> Bits:
    """A signed number in 32 bits. One that does not fit becomes one that is out of any range."""
    low = number.resize(32, signed=number.bits > 1)
    if number.bits <= 32:
        return low
    return select(low.resize(64, signed=True).equals(number), low, low.constant(1 << 31))


def known_value(number: Bits) -> int | None:
    term = number.term
    return None if term.known is None or term.lanes else int(term.known[0])
