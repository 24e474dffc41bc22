"""Storage that invocations share: buffers, workgroup memory and storage images, as bytes.

All of it lies in one address space, in which each buffer has a number. A descriptor is that number,
so derefs, descriptor casts, lowered offsets and device addresses all come to the same thing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

import numpy as np

from nirkit.ir.core.layout import Shape
from nirkit.ir.exec.batch import Batch
from nirkit.ir.exec.numbers.arrays import UNSIGNED, Array
from nirkit.ir.exec.numbers.word import UNDEFINED, Word
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING

_NOBODY: Final = -1
_SEVERAL: Final = -2


class Memory:
    """One buffer. `widths` has, for each byte, the bit size of its last store; 0 if none."""

    def __init__(self, name: str, mode: int, shape: Shape | None, initial: Array) -> None:
        self.name = name
        self.mode = mode
        self.shape = shape
        self.size = len(initial)
        self.initial = np.concatenate([initial, np.zeros(8 - self.size % 8, np.uint8)])
        self.data = self.initial.copy()
        self.widths = np.zeros(len(self.data), np.uint8)
        self.untyped = False  # nothing declares it, so `shape` is a guess
        # While tracking, the invocations and offsets of each access, to explain a difference by.
        self.loads: list[tuple[Array, Array]] = []
        self.stores: list[tuple[Array, Array]] = []
        self.errors: Array | None = None  # for each byte, the error of the value that it is in
        self._accesses: _Accesses | None = None

    def start_undefined(self, batch: Batch) -> None:
        self.data.view(np.uint64)[:] = batch.undefined(64).data
        if batch.tracking:
            self.errors = np.full(len(self.data), UNDEFINED)

    def read_by(self, invocation: int) -> Array:
        """The sorted offsets at which it loaded something."""
        offsets = [places[who == invocation] for who, places in self.loads]
        return np.unique(np.concatenate([np.zeros(0, int), *offsets]))

    def last_writer(self, offset: int) -> int | None:
        for who, places in reversed(self.stores):
            covers = (places <= offset) & (offset < places + self.widths[offset] // 8)
            if covers.any():
                return int(who[covers][-1])
        return None

    def synchronize(self) -> None:
        self._accesses = None

    def _race_check(self) -> _Accesses:
        self._accesses = self._accesses or _Accesses(len(self.data))
        return self._accesses

    def _misses(self, batch: Batch, offset: Array, mask: Array, size: int, writing: bool) -> Array:
        bad: Array = (offset + size > self.size) | (offset % size != 0)
        if bad.any():
            example = np.broadcast_to(offset, mask.shape)[np.argmax(bad & mask)]
            what = f"{size} bytes at offset {example} of {self.name}, which has {self.size}"
            how = "out of range" if example + size > self.size else "at a misaligned offset"
            batch.bad_access(bad & mask, what, writing, how)
        return bad

    def load(self, batch: Batch, offset: Array, mask: Array, bits: int, writable: bool) -> Word:
        size = bits // 8 or 4
        bad = self._misses(batch, offset, mask, size, writing=False)
        offset = np.where(bad, 0, offset)
        data = self.data.view(UNSIGNED[size * 8])[offset // size]
        word = Word(data != 0 if bits == 1 else data)
        if self.errors is not None:
            error = self.errors[offset[:, None] + np.arange(size)].max(axis=1)
            if error.any():
                whole = self.widths[offset] == size * 8
                word.error = np.where(whole | (error == 0), error, UNDEFINED)
        if batch.tracking:
            invocations, places = _each(offset, mask & ~bad)
            self.loads.append((invocations, places))
            if writable:
                self._race_check().read(batch, invocations, places)
        return batch.undefined(bits).where(bad, word) if bad.any() else word

    def store(self, batch: Batch, offset: Array, mask: Array, word: Word) -> None:
        size = word.bits // 8 or 4
        mask = mask & ~batch.helpers
        mask = mask & ~self._misses(batch, offset, mask, size, writing=True)
        if batch.tracking:
            batch.interacted = True
            self._race_check().write(batch, *_each(offset, mask))
            mask = mask & batch.mask
        invocations, places = _each(offset, mask)
        if batch.tracking:
            self.stores.append((invocations, places))
        word = word.take(invocations)
        self.data.view(UNSIGNED[size * 8])[places // size] = word.data
        touched = places[:, None] + np.arange(size)
        self.widths[touched] = size * 8
        if word.error is not None and self.errors is None:
            self.errors = np.zeros(len(self.data))
        if self.errors is not None:
            self.errors[touched] = word.bound()[:, None]


def _each(offset: Array, mask: Array) -> tuple[Array, Array]:
    """The invocations in `mask`, and the offset of each."""
    invocations = np.flatnonzero(mask)
    return invocations, np.broadcast_to(offset, mask.shape)[invocations]


class _Accesses:
    """Who has read and written each 32-bit word since the last barrier.

    A legal rewrite may change the outcome of a race, so whoever completes one is dropped.
    """

    def __init__(self, size: int) -> None:
        self._writer = np.full(size // 4, _NOBODY, np.int32)
        self._reader = np.full(size // 4, _NOBODY, np.int32)

    def read(self, batch: Batch, who: Array, places: Array) -> None:
        words = places // 4
        calm = _is_only(self._writer[words], who)
        _drop_racers(batch, who[~calm])
        who, words = who[calm], words[calm]
        shared = ~_is_only(self._reader[words], who)
        self._reader[words] = who
        self._reader[words[shared | (self._reader[words] != who)]] = _SEVERAL

    def write(self, batch: Batch, who: Array, places: Array) -> None:
        words = places // 4
        calm = _is_only(self._writer[words], who) & _is_only(self._reader[words], who)
        # Of several at once the first stays, as it is the likeliest to have been in range.
        self._writer[words[calm][::-1]] = who[calm][::-1]
        _drop_racers(batch, who[~calm | (self._writer[words] != who)])


def _is_only(earlier: Array, who: Array) -> Array:
    result: Array = (earlier == _NOBODY) | (earlier == who)
    return result


def _drop_racers(batch: Batch, who: Array) -> None:
    if len(who):
        batch.raced = True
        batch.drop(np.isin(np.arange(batch.count), who))


class Heap:
    """The space of all buffers. `create` makes a buffer when its number is first used."""

    def __init__(self, create: Callable[[int], Memory], writable_modes: int) -> None:
        self._create = create
        self._writable_modes = writable_modes
        self.buffers: dict[int, Memory] = {}

    def buffer(self, number: int) -> Memory:
        if number not in self.buffers:
            self.buffers[number] = self._create(number)
        return self.buffers[number]

    def load(self, batch: Batch, offset: Array, bits: int) -> Word:
        result = None
        for number, mask in batch.cases(offset // BUFFER_SPACING):
            memory = self.buffer(number)
            writable = memory.mode & self._writable_modes != 0
            word = memory.load(batch, offset % BUFFER_SPACING, mask, bits, writable)
            result = word if result is None else word.where(mask, result)
        return result or batch.undefined(bits)

    def store(self, batch: Batch, offset: Array, word: Word) -> None:
        for number, mask in batch.cases(offset // BUFFER_SPACING):
            self.buffer(number).store(batch, offset % BUFFER_SPACING, mask, word)

    def sizes(self, batch: Batch, offset: Array) -> Array:
        """How many bytes each invocation's buffer has from `offset` on."""
        total = np.zeros(1, np.int64)
        for number, mask in batch.cases(offset // BUFFER_SPACING):
            size = self.buffer(number).size
            total = np.array([size]) if mask is batch.mask else np.where(mask, size, total)
        return np.asarray(np.maximum(total - offset % BUFFER_SPACING, 0))

    def synchronize(self, modes: int) -> None:
        for memory in self.buffers.values():
            if memory.mode & modes:
                memory.synchronize()
