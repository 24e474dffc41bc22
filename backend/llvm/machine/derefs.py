"""Variables, the paths into them, and loads, stores and copies through any pointer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Final

from nirkit.backend.llvm.interface import MAX_BUFFER_BYTES
from nirkit.backend.llvm.machine.buffers import Buffers
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.pointer import Pointer, Space, known_value, narrowed
from nirkit.backend.llvm.machine.spaces import Heap, Memory, Private, check_indices
from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.layout import Shape, repeated
from nirkit.ir.core.op_info import HAS_WRITE_MASK
from nirkit.ir.core.shader import Variable
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.resources import BUFFER_MODES, is_handle
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.effects import is_plain
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_DEREF
from nirkit.ir.ops.machine import Vector

_LONGEST_UNROLLED_COPY: Final = 4
_MOST_INITIALIZED_SCALARS: Final = 1 << 20


class Derefs(Buffers):
    @cached_property
    def heap(self) -> Heap:
        return Heap(self)

    @cached_property
    def variables(self) -> dict[Variable | Intrinsic, Pointer]:
        return {}

    def start_of(self, space: Space, shape: Shape, name: str, number: int = 0) -> Pointer:
        return Pointer(space, shape, self.number(0), name, self.number(number))

    def variable(self, variable: Variable) -> Pointer:
        if variable not in self.variables:
            self.variables[variable] = self._allocate(variable)
        return self.variables[variable]

    def _allocate(self, variable: Variable) -> Pointer:
        resources, name = self.resources, display_name(variable)
        if variable.mode & (BUFFER_MODES | modes.IMAGE):
            number, shape = resources.variable(variable)
            if MAX_BUFFER_BYTES < shape.size and shape.stride < BUFFER_SPACING:
                raise unsupported(f"{name}, which has 2 GiB or more,")
            return self.start_of(self.heap, shape, name, number)
        if variable.mode == modes.SHARED:
            shape = resources.bytes.of(variable)
            return self.start_of(self.workgroup_memory(shape.size), shape, name)
        if not variable.mode & modes.TEMPORARY or is_handle(variable.type):
            raise unsupported(f"{modes.MODE_NAMES[variable.mode]} variables such as {name}")
        shape = resources.scalars.of(variable)
        if variable.initializer is None:
            return self.start_of(self.private_memory(shape.size, _cell(shape)), shape, name)
        table = self.table(variable)
        if variable not in self._written:
            return table
        pointer = self.start_of(self.private_memory(shape.size, _cell(shape)), shape, name)
        self.initialize(pointer, table)
        return pointer

    def initialize(self, target: Pointer, source: Pointer) -> None:
        mask, self.mask = self.mask, self.dispatch.live
        self.at_start(lambda: self.copy(target, source))
        self.mask = mask

    def table(self, variable: Variable) -> Pointer:
        """A variable's initialiser, as constant memory."""
        shape, name = self.resources.scalars.of(variable), display_name(variable)
        assert variable.initializer is not None
        if shape.size > _MOST_INITIALIZED_SCALARS:
            raise unsupported(f"{name}, which is huge and has an initialiser,")
        cell, scalar_at = _cell(shape), self.resources.symbols.scalar_at
        values = [
            scalar_at(variable.initializer, shape, at) * (-1 if part.type.bit_size == 1 else 1)
            for _, start, part in shape.values()
            for at in part.lane_offsets(start)
        ]
        start = self.addresses.constants(self.code.name("nirkit.table."), values, cell * 8)
        return self.start_of(Memory(self, start, shape.size, cell), shape, name)

    @cached_property
    def _written(self) -> set[Variable | None]:
        """The variables that anything but a load or the source of a copy refers to."""
        return {
            src.value.root().variable
            for function in self.shader.functions
            for instr in function.instructions()
            if isinstance(instr, Intrinsic) and instr.info is not LOAD_DEREF
            for src in instr.srcs[: 1 if instr.info is COPY_DEREF else None]
            if isinstance(src.value, Deref)
        }

    def workgroup_memory(self, size: int) -> Memory:
        area = self.dispatch.of_unit
        return Memory(self, area.start + area.reserve(size), size)

    def private_memory(self, size: int, cell: int = 0) -> Private:
        """It starts as zeros, as undefined values do in the interpreter."""
        dispatch, total = self.dispatch, size * (cell or 1) * self.code.lanes

        def clear() -> Bits:
            start = dispatch.private + dispatch.of_gang.reserve(total)
            self.addresses.fill_with_zeros(start, total)
            return start

        return Private(self, self.at_start(clear), size, cell)

    def member(self, pointer: Pointer, index: int) -> Pointer:
        return pointer.moved(*pointer.shape.members[index])

    def element(self, pointer: Pointer, index: Bits) -> Pointer:
        return pointer.element(index, pointer.space is self.heap)

    def every_element(self, pointer: Pointer) -> Pointer:
        assert pointer.shape.element is not None
        wildcards = (*pointer.wildcards, pointer.shape)
        return replace(pointer, shape=pointer.shape.element, wildcards=wildcards)

    def neighbour(self, pointer: Pointer, index: Bits, stride: int) -> Pointer:
        distance = index.resize(64, signed=True) * (stride or pointer.shape.size)
        offset = narrowed(pointer.offset.resize(64) + distance)
        return replace(pointer, offset=offset, step=1, is_loose=True)

    def cast(self, source: Vector | Pointer, cast: Deref) -> Pointer:
        resources = self.resources
        if isinstance(source, Pointer):
            if source.shape.type is cast.type:
                return source
            in_bytes = cast.mode & (BUFFER_MODES | modes.GLOBAL | modes.SHARED)
            shape = (resources.bytes if in_bytes else resources.scalars).shape(cast.type)
            return replace(source, shape=shape, is_loose=True)
        shape = resources.bytes.shape(cast.type)
        pointer = self.start_of(self.heap, shape, cast.type.name)
        if cast.mode == modes.GLOBAL:
            pointer = self.at_address(source[0], shape, cast.type.name)
        elif cast.mode & BUFFER_MODES:
            pointer = replace(pointer, number=source[0].resize(32))
        else:
            raise unsupported(f"a cast of a number to a {modes.MODE_NAMES[cast.mode]} pointer")
        known = known_value(pointer.number)
        if known is not None:
            resources.suggest_type(known, shape)
            return pointer
        self.program.pointees.append(shape)
        return replace(pointer, pointee=len(self.program.pointees))

    def at_address(self, address: Bits, shape: Shape, name: str) -> Pointer:
        address = address.resize(64)
        number, offset = (address >> 32).resize(32), address.resize(32)
        return Pointer(self.heap, shape, offset, name, number, step=1)

    def address(self, pointer: Pointer) -> Bits:
        if pointer.space is not self.heap:
            raise unsupported("arithmetic on a pointer")
        address = (pointer.number.resize(64) << 32) + pointer.offset.resize(64)
        for problem in pointer.problems:
            address = select(problem.lanes, self.undefined(64), address)
        return address

    def buffer_size(self, start: Pointer, bits: int) -> Bits:
        skipped = check_indices(self, start, writing=False)
        size = self.size_of(self.record_of(start.number, start.pointee))
        return select(skipped | (size < start.offset), size & 0, size - start.offset).resize(bits)

    def array_length(self, array: Pointer, bits: int) -> Bits:
        return (self.buffer_size(array, 32) // self.number(array.shape.stride)).resize(bits)

    def load(self, pointer: Pointer, op: Intrinsic, lanes: int = 0) -> Vector:
        if not is_plain(op):
            self.code.line("fence acq_rel")  # so that LLVM reads it each time
        return pointer.space.load(pointer, lanes or op.components, op.bit_size)

    def store(self, pointer: Pointer, value: Vector, op: Intrinsic) -> None:
        mask = op.write_mask if op.info.traits & HAS_WRITE_MASK else -1
        lanes = {lane: each for lane, each in enumerate(value) if mask >> lane & 1}
        if lanes:
            pointer.space.store(pointer, lanes)

    def copy(self, target: Pointer, source: Pointer) -> None:
        target, source = _without_wildcards(target), _without_wildcards(source)
        if target.space is source.space and not source.shape.type.components:
            # The two may overlap, so everything is read before anything is written.
            shape = _in_scalars(source.shape)
            between = self.start_of(self.private_memory(shape.size, _cell(shape)), shape, "")
            self._copy_parts(between, source)
            source = between
        self._copy_parts(target, source)

    def _copy_parts(self, target: Pointer, source: Pointer) -> None:
        shape, other = source.shape, target.shape
        if shape.type.components:
            lanes = source.space.load(source, shape.type.components, shape.type.bit_size)
            target.space.store(target, dict(enumerate(lanes)))
            return
        for into, part in zip(other.members, shape.members, strict=False):
            self._copy_parts(target.moved(*into), source.moved(*part))
        if shape.element is not None:

            def copy_element(index: Bits) -> None:
                assert shape.element is not None and other.element is not None
                self._copy_parts(
                    target.stepped(index, other.stride, other.element),
                    source.stepped(index, shape.stride, shape.element),
                )

            is_memory = isinstance(source.space, Memory) and isinstance(target.space, Memory)
            self._repeat(min(shape.length, other.length), is_memory, copy_element)

    def _repeat(self, count: int, may_loop: bool, write: Callable[[Bits], None]) -> None:
        if may_loop and count > _LONGEST_UNROLLED_COPY:
            with self.code.counting(self.number(0).term, self.number(count).term) as index:
                write(self.bits_of(index))
            return
        for each in range(count):
            write(self.number(each))


def _cell(shape: Shape) -> int:
    """How many bytes the widest scalar within needs, and at least 4."""
    if shape.type.components:
        return 8 if shape.type.bit_size == 64 else 4
    parts = [shape.element] if shape.element else [member for _, member in shape.members]
    return max(map(_cell, parts), default=8)


def _without_wildcards(pointer: Pointer) -> Pointer:
    """As a pointer to arrays of what the wildcards pick."""
    shape = pointer.shape
    for array in reversed(pointer.wildcards):
        shape = repeated(array.type, shape, array.length, array.stride)
    return replace(pointer, shape=shape, wildcards=())


def _in_scalars(shape: Shape) -> Shape:
    """The same parts, side by side. It goes by the shape, which wildcards set apart from a type."""
    if shape.element is not None:
        element = _in_scalars(shape.element)
        return repeated(shape.type, element, shape.length, element.size)
    packed = Shape(shape.type, 0 if shape.members else 1, 1)
    for _, member in shape.members:
        packed.members.append((packed.size, _in_scalars(member)))
        packed.size += packed.members[-1][1].size
    return packed
