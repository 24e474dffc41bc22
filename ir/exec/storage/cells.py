"""Storage that each invocation has for itself: temporaries, inputs and outputs.

A variable is a dictionary of words by scalar offset. So a store to a constant place copies nothing,
and a huge array costs only what is touched.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nirkit.ir.exec.batch import Batch
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.numbers.arrays import ARRAYS, Array
from nirkit.ir.exec.numbers.word import Word


class Cells:
    """A space over `words`, under the key that `key_of` gives each offset.

    `initial(offset, bits)` is what a cell holds before any store, or None if that is undefined.
    """

    def __init__(
        self,
        initial: Callable[[int, int], Word | None] = lambda offset, bits: None,
        words: dict[tuple[str, int], Word] | None = None,
        key_of: Callable[[int], tuple[str, int]] = lambda offset: ("", offset),
    ) -> None:
        self._initial = initial
        self._words = {} if words is None else words
        self._key_of = key_of

    def _read(self, batch: Batch, offset: int, bits: int) -> Word:
        word = self._words.get(self._key_of(offset)) or self._initial(offset, bits)
        return batch.undefined(bits) if word is None else _resized_boolean(word, bits)

    def load(self, batch: Batch, offset: Array, bits: int) -> Word:
        result = None
        for place, mask in batch.cases(offset):
            word = self._read(batch, place, bits)
            result = word if result is None else word.where(mask, result)
        return result or batch.undefined(bits)

    def store(self, batch: Batch, offset: Array, word: Word) -> None:
        for place, mask in batch.cases(offset):
            everyone = mask is batch.mask and batch.active == batch.count
            merged = word if everyone else word.where(mask, self._read(batch, place, word.bits))
            self._words[self._key_of(place)] = merged


class TeamCells(Cells):
    """Outputs that each `team` invocations in a row share: a store reaches all their copies."""

    def __init__(
        self,
        words: dict[tuple[str, int], Word],
        key_of: Callable[[int], tuple[str, int]],
        team: int,
    ) -> None:
        super().__init__(words=words, key_of=key_of)
        self._team = team

    def store(self, batch: Batch, offset: Array, word: Word) -> None:
        """Where several write different values at once the last wins, but any of them might."""
        batch.interacted = True
        for place, mask in batch.cases(offset):
            candidates = np.where(mask, np.arange(batch.count), -1).reshape(-1, self._team)
            writers = np.repeat(candidates.max(axis=1), self._team)
            stored = word.take(writers)
            if batch.tracking:
                rivals = (mask & (word.data != stored.data)).reshape(-1, self._team)
                stored = stored.undefined_where(np.repeat(rivals.any(axis=1), self._team))
            earlier = self._read(batch, place, word.bits)
            self._words[self._key_of(place)] = stored.where(writers >= 0, earlier)


def _resized_boolean(word: Word, bits: int) -> Word:
    """A `bool` is read at whatever size the shader's booleans have by now."""
    if word.bits == bits:
        return word
    if 1 not in (word.bits, bits):
        raise Unsupported(f"a {bits}-bit access to a {word.bits}-bit variable")
    truth = word.data != 0
    return Word(truth if bits == 1 else ARRAYS.resize(truth, 1, bits, True), word.error)
