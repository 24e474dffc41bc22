"""Storage that each invocation has for itself: temporaries, inputs and outputs.

A variable is a dictionary of words by scalar offset. So a store to a constant place copies nothing,
and a huge array costs only what is touched.
"""

from __future__ import annotations

from collections.abc import Callable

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


def _resized_boolean(word: Word, bits: int) -> Word:
    """A `bool` is read at whatever size the shader's booleans have by now."""
    if word.bits == bits:
        return word
    if 1 not in (word.bits, bits):
        raise Unsupported(f"a {bits}-bit access to a {word.bits}-bit variable")
    truth = word.data != 0
    return Word(truth if bits == 1 else ARRAYS.resize(truth, 1, bits, True), word.error)
