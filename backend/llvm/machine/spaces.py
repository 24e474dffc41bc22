"""The spaces that are memory: buffers, a workgroup's, each lane's own, and constant tables."""

from __future__ import annotations

import math
from collections.abc import Callable

from nirkit.backend.llvm import interface
from nirkit.backend.llvm.addresses import SplitAddress
from nirkit.backend.llvm.code import TRUE, Term
from nirkit.backend.llvm.interface import Buffer
from nirkit.backend.llvm.machine.buffers import Buffers
from nirkit.backend.llvm.machine.gang import Gang, unsupported
from nirkit.backend.llvm.machine.pointer import Pointer, known_value
from nirkit.ir.core import modes
from nirkit.ir.ops.domain import Bits, select


def check(
    m: Gang,
    bad: Bits,
    writing: bool,
    describe: Callable[[int, int], str],
    *details: Bits,
    how: str = "out of range",
) -> Bits:
    """Fail where an access is `bad`, unless that is allowed. Gives the lanes that must skip it."""
    if m.options.robust or bad.term.known == (0,):
        return bad
    start = f"{'writes' if writing else 'reads'} {how}: "
    lanes = m.writers()
    # Where all lanes agree, one scalar test comes first.
    with m.code.when(TRUE if bad.term.lanes else bad.term, rare=True):
        lanes = lanes & bad if bad.term.lanes else lanes
        m.fail_if(lanes, interface.OUT_OF_RANGE, lambda *both: start + describe(*both), *details)
    may_go_on = m.stage == "fragment" or (not bad.term.lanes and m.anyone_in(m.mask).known != (1,))
    return bad if may_go_on else bad.constant(0)


def check_indices(m: Gang, pointer: Pointer, writing: bool) -> Bits:
    skipped = m.number(0, 1)
    for problem in pointer.problems:

        def describe(value: int, buffer: int, words: tuple[str, ...] = problem.words) -> str:
            return str(value - (value >> 31 << 32)).join(words)

        skipped |= check(m, problem.lanes, writing, describe, problem.value)
    return skipped


def stored(value: Bits) -> Bits:
    """Memory holds a boolean in 32 bits."""
    return value.resize(32) if value.bits == 1 else value


def loaded(value: Bits, bits: int) -> Bits:
    return ~value.equals(0) if bits == 1 else value.resize(bits)


class Memory:
    """`size` units from `start`. A unit is a byte, or with `cell` a scalar of so many bytes."""

    is_shared = True  # by invocations, so helpers do not write to it

    def __init__(self, machine: Buffers, start: Bits, size: int, cell: int = 0) -> None:
        self.m = machine
        self._start = start
        self._size = size
        self._cell = cell

    def _bounds(self, pointer: Pointer) -> tuple[Bits, Bits | None]:
        """Its address, and its size unless the pointer's type keeps accesses within that."""
        return self._start, self.m.number(self._size) if pointer.is_loose else None

    def _describe(self, pointer: Pointer, number: int) -> tuple[str, int]:
        return pointer.name, self._size

    def _place(self, start: Bits, offset: Bits, bits: int) -> SplitAddress:
        return SplitAddress(start, offset * (self._cell or 1))

    def _is_unchanging(self, pointer: Pointer) -> bool:
        return False

    def _stored_bits(self, bits: int) -> int:
        if self._cell and bits > self._cell * 8:
            raise unsupported(f"a {bits}-bit access to a variable of smaller numbers")
        return self._cell * 8 or (32 if bits == 1 else bits)

    def places(
        self, pointer: Pointer, lanes: list[int], bits: int, writing: bool
    ) -> list[tuple[SplitAddress, Bits]]:
        """Check the access. For each lane of the vector: where it is, and who must skip it."""
        m, stride = self.m, pointer.shape.stride
        skipped = check_indices(m, pointer, writing)
        start, size = m.only_where(~skipped, lambda: self._bounds(pointer))
        width = 1 if self._cell else bits // 8

        def describe(offset: int, number: int) -> str:
            name, size = self._describe(pointer, number)
            offsets = [offset + lane * stride for lane in lanes]
            offset = next((at for at in offsets if at + width > size), offsets[0])
            return f"{width} bytes at offset {offset} of {name}, which has {size}"

        def past_the_end(lane: int) -> Bits:
            assert size is not None
            reach = lane * stride + width - 1
            return ~(pointer.offset < select(size < reach, size & 0, size - reach))

        details, outside = (pointer.offset, pointer.number), [skipped.constant(0)] * len(lanes)
        if size is not None:
            if check(m, past_the_end(lanes[-1]), writing, describe, *details).term.known != (0,):
                outside = [past_the_end(lane) for lane in lanes]
        if math.gcd(pointer.start, pointer.step) % width or (stride % width and lanes != [0]):
            odd = ~((pointer.offset | stride * (lanes != [0])) & (width - 1)).equals(0)
            skipped |= check(m, odd, writing, describe, *details, how="at a misaligned offset")
        if size is not None and self._is_unchanging(pointer) and pointer.offset.term.fixed:
            # It will be read before any check has run.
            outside = [past_the_end(lane) for lane in lanes]
        offsets = [pointer.offset + lane * stride for lane in lanes]
        return [
            (self._place(start, offset, bits), skipped | beyond)
            for offset, beyond in zip(offsets, outside, strict=True)
        ]

    def load(self, pointer: Pointer, lanes: int, bits: int) -> list[Bits]:
        size = self._stored_bits(bits)
        places = self.places(pointer, list(range(lanes)), size, writing=False)
        return [loaded(self._read(pointer, *each, size), bits) for each in places]

    def _read(self, pointer: Pointer, place: SplitAddress, skipped: Bits, bits: int) -> Bits:
        m = self.m
        if place.varies:
            return m.addresses.load(place, bits, (m.mask & ~skipped).term)
        # An index may vary and yet not move the pointer, and then only active lanes were checked.
        varies = any(problem.lanes.term.lanes for problem in pointer.problems)
        is_good: Term = m.code.any((m.mask & ~skipped).term) if varies else (~skipped).term
        value = m.addresses.load(place, bits, is_good, self._is_unchanging(pointer))
        return select(skipped, value & 0, value) if skipped.term.lanes else value

    def store(self, pointer: Pointer, lanes: dict[int, Bits]) -> None:
        m, size = self.m, self._stored_bits(next(iter(lanes.values())).bits)
        places = self.places(pointer, list(lanes), size, writing=True)
        mask = m.writers() if self.is_shared else m.mask
        for value, (place, skipped) in zip(lanes.values(), places, strict=True):
            # A boolean in a variable may be read at another size, so it is all ones there.
            wide = value.resize(size, signed=True) if self._cell else stored(value)
            m.addresses.store(place, wide, (mask & ~skipped).term)
            self.mark(pointer, place, size, mask & ~skipped)

    def mark(self, pointer: Pointer, place: SplitAddress, bits: int, mask: Bits) -> None:
        """Note that it was written."""


class Private(Memory):
    """Each lane's own. The lanes' copies of a scalar lie side by side."""

    is_shared = False

    def _place(self, start: Bits, offset: Bits, bits: int) -> SplitAddress:
        row = offset * ((self._cell or 1) * self.m.code.lanes)
        return SplitAddress(start, row + self.m.invocation() * (bits // 8))


class Heap(Memory):
    """The buffers and images that the caller gives."""

    def __init__(self, machine: Buffers) -> None:
        super().__init__(machine, machine.number(0, 64), 0)
        self._record = self._start  # of the latest access

    def _bounds(self, pointer: Pointer) -> tuple[Bits, Bits]:
        self._record = record = self.m.record_of(pointer.number, pointer.pointee)
        return self.m.field(record, Buffer.data), self.m.size_of(record)

    def _describe(self, pointer: Pointer, number: int) -> tuple[str, int]:
        memory = self.m.resources.heap.buffer(number)
        return memory.name, memory.size

    def _is_unchanging(self, pointer: Pointer) -> bool:
        number = known_value(pointer.number)
        return number is not None and self.m.resources.binding(number).mode & modes.READ_ONLY != 0

    def mark(self, pointer: Pointer, place: SplitAddress, bits: int, mask: Bits) -> None:
        m = self.m
        if m.options.marks and known_value(pointer.number) not in m.options.unmarked:
            widths = m.number(int.from_bytes(bytes([bits]) * (bits // 8)), bits)
            marks = SplitAddress(m.field(self._record, Buffer.marks), place.offset)
            m.addresses.store(marks, widths, mask.term)
