"""Where byte offsets point: the same places as the derefs that they replace."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property
from typing import Final

from nirkit.backend.llvm.interface import MAX_BUFFER_BYTES
from nirkit.backend.llvm.machine.derefs import Derefs
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.pointer import Pointer, known_value, narrowed
from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import UINT
from nirkit.ir.exec.interface.resources import ELEMENTS
from nirkit.ir.exec.lowered import moved_value, shared_size, spaced_lanes, stated_size
from nirkit.ir.ops.domain import Bits

_SCRATCH_SIZE_IF_UNSTATED: Final = 1 << 12
_ANY_SIZE: Final = Shape(UINT, MAX_BUFFER_BYTES, 1)


class Offsets(Derefs):
    _has_descriptors = False

    def region(self, mode: int) -> Pointer:
        if mode == modes.TASK_PAYLOAD:
            raise unsupported("a task payload")
        if mode in (modes.PUSH_CONST, modes.CONSTANT):
            name = "the push constants" if mode == modes.PUSH_CONST else "constant data"
            return self.start_of(self.heap, _ANY_SIZE, name, self.resources.descriptor(mode, 0, 0))
        return self._shared if mode == modes.SHARED else self._scratch

    @cached_property
    def _shared(self) -> Pointer:
        size = shared_size(self.shader)
        return self.start_of(self.workgroup_memory(size), Shape(UINT, size, 1), "shared memory")

    @cached_property
    def _scratch(self) -> Pointer:
        size = stated_size(self.shader, "scratch_size", _SCRATCH_SIZE_IF_UNSTATED)
        return self.start_of(self.private_memory(size), Shape(UINT, size, 1), "scratch memory")

    def storage_of(self, owner: Intrinsic, size: int) -> Pointer:
        if owner not in self.variables:
            memory = self.private_memory(size)
            self.variables[owner] = self.start_of(memory, Shape(UINT, size, 1), "a register")
        return self.variables[owner]

    def buffer(self, mode: int, descriptor: Bits) -> Pointer:
        if mode == modes.GLOBAL:
            return self.at_address(descriptor, _ANY_SIZE, "global memory")
        index = known_value(descriptor)
        if index is not None and not self.resources.is_descriptor(index):
            descriptor = self.descriptor(mode, 0, index)
        elif index is None and not self._has_descriptors:
            raise unsupported("a buffer that a run-time index or a driver's handle names")
        pointer = self.start_of(self.heap, _ANY_SIZE, "the buffer")
        return replace(pointer, number=descriptor.resize(32))

    def at_offset(self, start: Pointer, offset: Bits, op: Intrinsic) -> Pointer:
        distance, value = narrowed(offset), moved_value(op)
        step = value.bit_size // 8 or 4
        bad = ~(distance < max(start.shape.size - value.components * step + 1, 0))
        pointer = start.stepped(distance, 1, spaced_lanes(step))
        return pointer.unless(bad, distance, "offset ", f" of {start.name}")

    def descriptor(self, mode: int, descriptor_set: int, binding: int) -> Bits:
        return self.number(self.resources.descriptor(mode, descriptor_set, binding))

    def descriptor_element(self, descriptor: Bits, index: Bits, bits: int) -> Bits:
        self._has_descriptors = True
        first, within = descriptor.resize(32), ELEMENTS - 1
        element = (first + index.resize(32, signed=True)) & within
        return ((first & ~within) | element).resize(bits)
