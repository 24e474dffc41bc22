"""Variables, the paths into them, and loads, stores and atomics through any pointer."""

from __future__ import annotations

import itertools
import math
from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.op_info import HAS_WRITE_MASK
from nirkit.ir.core.shader import Variable
from nirkit.ir.exec.concrete.invocations import ORIGIN, Invocations, as_lane, as_vector, words_of
from nirkit.ir.exec.errors import Fault, Unsupported
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.resources import BUFFER_MODES
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.cells import Cells
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING, Pointer
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import NO_SCOPE
from nirkit.ir.ops.machine import Update, Vector
from nirkit.ir.ops.scalar import SCALARS

_PORT_MODES: Final = modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM | modes.TASK_PAYLOAD
_BYTES_PER_STEP: Final = 4  # of a copy


class Derefs(Invocations):
    def variable(self, variable: Variable) -> Pointer:
        known = self._locals if variable.mode == modes.FUNCTION_TEMP else self._globals
        if variable not in known:
            known[variable] = self._allocate(variable)
        return known[variable]

    def _allocate(self, variable: Variable) -> Pointer:
        resources, name = self.resources, display_name(variable)
        if variable.mode & (BUFFER_MODES | modes.IMAGE):
            number, shape = resources.variable(variable)
            return Pointer(resources.heap, shape, ORIGIN + number * BUFFER_SPACING, name)
        if variable.mode == modes.SHARED:
            shape = resources.bytes.of(variable)
            label = f"{name} #{len(self._globals)}"
            start = self.workgroup_memory(label, shape.size, variable.initializer is not None)
            return Pointer(resources.heap, shape, start, name)
        shape = resources.scalars.of(variable)
        if variable.mode & _PORT_MODES:
            return Pointer(self.ports.of_variable(variable), shape, ORIGIN, name)
        if not variable.mode & modes.TEMPORARY:
            raise Unsupported(f"{modes.MODE_NAMES[variable.mode]} variables")
        return Pointer(self.initial_cells(variable, shape), shape, ORIGIN, name)

    def initial_cells(self, variable: Variable, shape: Shape) -> Cells:
        initializer, symbols = variable.initializer, self.resources.symbols
        if initializer is None:
            return Cells()
        return Cells(
            lambda at, bits: Word.constant(symbols.scalar_at(initializer, shape, at), bits)
        )

    def workgroup_memory(self, label: str, size: int, zeroed: bool = False) -> Array:
        """For each invocation, the address of its workgroup's `size` bytes."""
        if label not in self._workgroup_memory:
            padded = size + -size % 8
            group = np.arange(self.batch.count) // self.grid.group_size
            number = self.resources.workgroup_memory(label, padded * (int(group[-1]) + 1))
            if not zeroed:
                self.resources.heap.buffer(number).start_undefined(self.batch)
            self._workgroup_memory[label] = number * BUFFER_SPACING + group * padded
        return self._workgroup_memory[label]

    def member(self, pointer: Pointer, index: int) -> Pointer:
        return pointer.member(index)

    def element(self, pointer: Pointer, index: Bits) -> Pointer:
        return pointer.element(index.term, self.batch.mask)

    def every_element(self, pointer: Pointer) -> Pointer:
        return pointer.every_element()

    def neighbour(self, pointer: Pointer, index: Bits, stride: int) -> Pointer:
        distance = index.term.integers() * (stride or pointer.shape.size)
        return pointer.moved(distance, pointer.shape).unless_uncertain(index.term)

    def cast(self, source: Vector | Pointer, cast: Deref) -> Pointer:
        resources = self.resources
        if isinstance(source, Pointer):
            if source.shape.type is cast.type:
                return source
            in_bytes = source.space is resources.heap
            return source.moved(
                0, (resources.bytes if in_bytes else resources.scalars).shape(cast.type)
            )
        if cast.mode == modes.GLOBAL:
            address = source[0].term.integers()
        elif cast.mode & BUFFER_MODES:
            address = source[0].term.integers() * BUFFER_SPACING
        else:
            raise Unsupported(f"a cast of a number to a {modes.MODE_NAMES[cast.mode]} pointer")
        shape = resources.bytes.shape(cast.type)
        for number, _ in self.batch.cases(address // BUFFER_SPACING):
            resources.suggest_type(number, shape)
        return Pointer(resources.heap, shape, address, cast.type.name).unless_uncertain(
            source[0].term
        )

    def address(self, pointer: Pointer) -> Bits:
        if pointer.space is not self.resources.heap:
            raise Unsupported("arithmetic on a pointer")
        address = Word.of(pointer.offset, 64)
        if pointer.invalid is not None:
            address = self.batch.undefined(64).where(pointer.invalid, address)
        return as_lane(address)

    def array_length(self, array: Pointer, bits: int) -> Bits:
        length = self.resources.heap.sizes(self.batch, array.offset) // array.shape.stride
        return as_lane(array.unless_invalid(self.batch, Word.of(length, bits)))

    def load(self, pointer: Pointer, op: Intrinsic, lanes: int = 0) -> Vector:
        return as_vector(pointer.load(self.batch, lanes or op.components, op.bit_size))

    def store(self, pointer: Pointer, value: Vector, op: Intrinsic) -> None:
        mask = op.write_mask if op.info.traits & HAS_WRITE_MASK else -1
        pointer.store(self.batch, words_of(value), mask)

    def copy(self, target: Pointer, source: Pointer) -> None:
        """Read everything before writing anything, since the two may overlap."""
        batch = self.batch
        size = source.shape.size * math.prod(array.length for array in source.wildcards)
        _limit_copy(size // _BYTES_PER_STEP, batch.settings.step_limit)
        loaded: list[tuple[Pointer, list[Word]]] = []
        for indices in itertools.product(*(range(array.length) for array in source.wildcards)):
            starts = [
                sum(index * array.stride for index, array in zip(indices, p.wildcards, strict=True))
                for p in (target, source)
            ]
            parts = zip(
                target.shape.values("", starts[0]), source.shape.values("", starts[1]), strict=False
            )
            for (_, to, to_shape), (_, at, shape) in parts:
                self.steps += 1
                _limit_copy(len(loaded), batch.settings.step_limit)  # elements may overlap
                words = source.moved(at, shape).load(
                    batch, shape.type.components, shape.type.bit_size
                )
                loaded.append((target.moved(to, to_shape), words))
        for pointer, words in loaded:
            pointer.store(batch, words)

    def atomic(self, pointer: Pointer, update: Update, operands: Vector, op: Intrinsic) -> Bits:
        """They take effect in the order of the invocations."""
        batch, bits, words = self.batch, op.bit_size, words_of(operands)
        if pointer.space is not self.resources.heap:
            raise Unsupported("an atomic operation on memory that invocations do not share")
        if batch.tracking:
            # Only one invocation for each address, or the order would decide the results.
            addresses = np.where(batch.mask, pointer.offset, -1)
            first = np.isin(np.arange(batch.count), np.unique(addresses, return_index=True)[1])
            batch.raced |= bool((batch.mask & ~first).any())
            batch.drop(~first)
        loaded = pointer.load(batch, 1, bits)[0]
        old, new = (np.broadcast_to(loaded.data, batch.count).copy() for _ in range(2))
        writers = batch.mask & ~batch.helpers
        if pointer.invalid is not None:
            writers &= ~pointer.invalid
        who = np.flatnonzero(writers)
        places = np.broadcast_to(pointer.offset, batch.count)[who].tolist()
        columns = [np.broadcast_to(word.data, batch.count)[who].tolist() for word in words]
        latest: dict[int, int] = {}
        for invocation, place, *values in zip(who, places, *columns, strict=True):
            old[invocation] = latest.get(place, old[invocation])
            scalars = [Bits(SCALARS, value, bits) for value in (int(old[invocation]), *values)]
            latest[place] = update(*scalars).term
        new[who] = [latest[place] for place in places]
        uncertain = sum(word.bound() for word in words) + loaded.bound() > 0
        pointer.store(batch, [Word(new).undefined_where(uncertain)])
        return as_lane(Word(old, loaded.error).undefined_where(batch.helpers & batch.tracking))

    def barrier(self, execution_scope: str, modes: int) -> None:
        """Invocations are in step anyway, so a barrier only ends races."""
        if execution_scope != NO_SCOPE:
            self.resources.heap.synchronize(modes)


def _limit_copy(steps: int, limit: int) -> None:
    if steps > limit:
        raise Fault(f"this copy is past the limit of {limit:,} steps")
