"""What a deref yields: a place, for each invocation, in some space."""

from __future__ import annotations

from typing import Final, Protocol

import numpy as np

from nirkit.ir.core.layout import Shape
from nirkit.ir.exec.batch import Batch
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word

# A buffer's address is its number times this, plus the offset in it.
BUFFER_SPACING: Final = 1 << 32


class Space(Protocol):
    """Scalars by offset, for the active invocations of a batch."""

    def load(self, batch: Batch, offset: Array, bits: int) -> Word: ...
    def store(self, batch: Batch, offset: Array, word: Word) -> None: ...


class Pointer:
    """A bad index is only an error once the pointer is used, so `invalid` remembers it."""

    def __init__(self, space: Space, shape: Shape, offset: Array, name: str) -> None:
        self.space = space
        self.shape = shape
        self.offset = offset
        self.name = name
        self.invalid: Array | None = None
        self.problem = ""
        self.wildcards: tuple[Shape, ...] = ()  # the arrays that `[*]` ran through

    def moved(self, distance: Array | int, shape: Shape) -> Pointer:
        twin = Pointer(self.space, shape, self.offset + distance, self.name)
        twin.invalid, twin.problem, twin.wildcards = self.invalid, self.problem, self.wildcards
        return twin

    def member(self, index: int) -> Pointer:
        return self.moved(*self.shape.members[index])

    def element(self, index: Word, mask: Array) -> Pointer:
        shape = self.shape
        assert shape.element is not None
        # Whether a runtime array of data has the element is for its buffer to say.
        in_buffer = shape.unbounded and 1 < shape.stride < BUFFER_SPACING
        length = BUFFER_SPACING // 2 // shape.stride if in_buffer else shape.length
        numbers = index.integers()
        bad = (numbers < 0) | (numbers >= length)
        if index.error is not None:
            bad = bad | (index.error > 0)
        if not bad.any():
            return self.moved(numbers * shape.stride, shape.element)
        pointer = self.moved(np.where(bad, 0, numbers) * shape.stride, shape.element)
        example = np.broadcast_to(numbers, mask.shape)[np.argmax(bad & mask)]
        pointer.invalidate(bad, f"index {example} of {shape.type.name} in {self.name}")
        return pointer

    def every_element(self) -> Pointer:
        assert self.shape.element is not None
        pointer = self.moved(0, self.shape.element)
        pointer.wildcards += (self.shape,)
        return pointer

    def invalidate(self, which: Array, problem: str) -> None:
        self.invalid = which if self.invalid is None else self.invalid | which
        self.problem = problem

    def unless_uncertain(self, word: Word) -> Pointer:
        """Make it invalid where `word`, which it was computed from, could be something else."""
        if word.error is not None:
            self.invalidate(word.error > 0, "an uncertain address")
        return self

    def unless_invalid(self, batch: Batch, word: Word) -> Word:
        """`word`, which was read through this pointer, or an undefined value."""
        if self.invalid is None:
            return word
        batch.bad_access(self.invalid, self.problem, writing=False)
        return batch.undefined(word.bits).where(self.invalid, word)

    def where(self, mask: Array, other: Pointer) -> Pointer:
        """This pointer for the invocations in `mask`, and its deref's earlier one elsewhere."""
        twin = self.moved(0, self.shape)
        twin.offset = np.where(mask, self.offset, other.offset)
        if self.invalid is not None or other.invalid is not None:
            mine, theirs = (False if p.invalid is None else p.invalid for p in (self, other))
            twin.invalid, twin.problem = np.where(mask, mine, theirs), self.problem or other.problem
        return twin

    def load(self, batch: Batch, lanes: int, bits: int) -> list[Word]:
        offsets = [self.offset + lane * self.shape.stride for lane in range(lanes)]
        return [self.unless_invalid(batch, self.space.load(batch, at, bits)) for at in offsets]

    def store(self, batch: Batch, words: list[Word], write_mask: int = -1) -> None:
        skipped = None
        if self.invalid is not None:
            batch.bad_access(self.invalid, self.problem, writing=True)
            skipped = batch.mask & self.invalid
            batch.activate(batch.mask & ~skipped)
        for lane, word in enumerate(words):
            if write_mask >> lane & 1:
                self.space.store(batch, self.offset + lane * self.shape.stride, word)
        if skipped is not None:
            batch.activate(batch.mask | skipped)
