"""Where byte offsets point: the same places as the derefs that they replace."""

from __future__ import annotations

from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import UINT
from nirkit.ir.exec.concrete.derefs import Derefs
from nirkit.ir.exec.concrete.invocations import ORIGIN, as_lane
from nirkit.ir.exec.concrete.usage import first_use_as
from nirkit.ir.exec.interface.resources import ELEMENTS
from nirkit.ir.exec.lowered import moved_value, shared_size, spaced_lanes, stated_size
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.cells import Cells
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING, Pointer, Space
from nirkit.ir.ops.domain import Bits

_ANY_SIZE: Final = BUFFER_SPACING // 2  # the buffer itself says how much of that it has


def _start(space: Space, address: Array, name: str, size: int = _ANY_SIZE) -> Pointer:
    return Pointer(space, Shape(UINT, size, 1), address, name)


class Offsets(Derefs):
    def region(self, mode: int) -> Pointer:
        heap = self.resources.heap
        if mode == modes.TASK_PAYLOAD:
            return _start(self.ports.payload_bytes(), ORIGIN, "the task payload")
        if mode in (modes.PUSH_CONST, modes.CONSTANT):
            address = ORIGIN + self.resources.descriptor(mode, 0, 0) * BUFFER_SPACING
            return _start(
                heap, address, "the push constants" if mode == modes.PUSH_CONST else "constant data"
            )
        if mode == modes.SHARED:
            size = shared_size(self.shader)
            return _start(heap, self.workgroup_memory("shared", size), "shared memory", size)
        size = stated_size(self.shader, "scratch_size", _ANY_SIZE)
        return _start(self._scratch, ORIGIN, "scratch memory", size)

    def storage_of(self, owner: Intrinsic, size: int) -> Pointer:
        if owner not in self._locals:
            self._locals[owner] = _start(Cells(), ORIGIN, "a register", size)
        return self._locals[owner]

    def buffer(self, mode: int, descriptor: Bits) -> Pointer:
        resources, which = self.resources, descriptor.term
        numbers = np.where(which.bound() > 0, 0, which.data.astype(np.int64))
        if mode == modes.GLOBAL:
            return _start(resources.heap, numbers, "global memory").unless_uncertain(which)
        for index, mask in self.batch.cases(numbers):
            if not resources.is_descriptor(index):
                number = np.array([resources.descriptor(mode, 0, index % 2**64)])
                numbers = number if len(numbers) == 1 else np.where(mask, number, numbers)
        pointer = _start(resources.heap, numbers * BUFFER_SPACING, "the buffer")
        return pointer.unless_uncertain(which)

    def at_offset(self, start: Pointer, offset: Bits, op: Intrinsic) -> Pointer:
        distance, value = offset.term.integers(), moved_value(op)
        step = value.bit_size // 8 or 4
        bad = (distance < 0) | (distance > start.shape.size - value.components * step)
        bad = bad | (offset.term.bound() > 0)
        pointer = start.moved(np.where(bad, 0, distance), spaced_lanes(step))
        if bad.any():
            example = np.broadcast_to(distance, self.batch.count)[np.argmax(bad & self.batch.mask)]
            pointer.invalidate(bad, f"offset {example} of {start.name}")
        if op.components and start.space is self.resources.heap:
            self._settle_types(pointer, op)
        return pointer

    def _settle_types(self, pointer: Pointer, load: Intrinsic) -> None:
        """How a value is first used decides how a buffer that nothing declares is seeded there."""
        for number, mask in self.batch.cases(pointer.offset // BUFFER_SPACING):
            if self.resources.heap.buffer(number).untyped:
                starts = np.broadcast_to(pointer.offset % BUFFER_SPACING, mask.shape)[mask]
                offsets = starts[:, None] + np.arange(load.components) * pointer.shape.stride
                self.resources.settle_types(number, offsets.ravel(), first_use_as(load) != "float")

    def buffer_size(self, start: Pointer, bits: int) -> Bits:
        size = Word.of(self.resources.heap.sizes(self.batch, start.offset), bits)
        return as_lane(start.unless_invalid(self.batch, size))

    def descriptor(self, mode: int, descriptor_set: int, binding: int) -> Bits:
        return as_lane(Word.constant(self.resources.descriptor(mode, descriptor_set, binding), 32))

    def descriptor_element(self, descriptor: Bits, index: Bits, bits: int) -> Bits:
        first, element = descriptor.term, index.term
        within = (first.integers() + element.integers()) % ELEMENTS
        number = Word.of(first.integers() // ELEMENTS * ELEMENTS + within, bits)
        return as_lane(number.undefined_where(first.bound() + element.bound() > 0))
