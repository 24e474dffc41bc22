"""What the instructions of one batch work on: its values, variables, ports and resources."""

from __future__ import annotations

from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Deref,
)
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.exec.batch import Batch
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.grid import Grid
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.ports import Ports
from nirkit.ir.exec.interface.resources import BUFFER_MODES, Resources
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.cells import Cells
from nirkit.ir.exec.storage.layout import BUFFER_SPACING, Shape
from nirkit.ir.exec.storage.pointer import Pointer

Value = list[Word] | Pointer

ORIGIN: Final = np.zeros(1, np.int64)
_PORT_MODES: Final = modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM


class Frame:
    """One call of a function."""

    def __init__(self, arguments: list[Value]) -> None:
        self.arguments = arguments
        self.values: dict[Instr, Value] = {}
        self.locals: dict[Variable, Pointer] = {}


class State:
    def __init__(
        self, shader: Shader, resources: Resources, grid: Grid, batch: Batch, ports: Ports
    ) -> None:
        self.shader = shader
        self.resources = resources
        self.grid = grid
        self.batch = batch
        self.ports = ports
        self.frame = Frame([])
        self.steps = 0
        self.scratch = Cells()
        self.emitted = np.zeros(batch.count, np.int64)  # vertices, by a geometry shader
        self._globals: dict[Variable, Pointer] = {}
        self._workgroup_memory: dict[str, Array] = {}

    def words(self, instr: Instr, position: int) -> list[Word]:
        """The lanes of a source; those of a deref are its address."""
        value = self.frame.values[instr.srcs[position].value]
        if isinstance(value, list):
            return value
        if value.space is not self.resources.heap or instr.srcs[position].value.bit_size != 64:
            raise Unsupported("arithmetic on a pointer")
        address = Word.of(value.offset, 64)
        if value.invalid is None:
            return [address]
        return [self.batch.undefined(64).where(value.invalid, address)]

    def pointer(self, instr: Instr, position: int = 0) -> Pointer:
        value = self.frame.values[instr.srcs[position].value]
        if not isinstance(value, Pointer):
            raise Unsupported("an access through something that is not a deref")
        return value

    def deref(self, deref: Deref) -> Pointer:
        if deref.kind == DEREF_VAR:
            assert deref.variable is not None
            return self.variable(deref.variable)
        if deref.kind == DEREF_CAST:
            return self._cast(deref)
        parent = self.pointer(deref)
        if deref.kind == DEREF_STRUCT:
            return parent.member(deref.index)
        if deref.kind == DEREF_WILDCARD:
            return parent.every_element()
        dynamic = len(deref.srcs) > 1
        index = self.words(deref, 1)[0] if dynamic else Word(np.array([deref.index], np.uint64))
        if deref.kind == DEREF_ARRAY:
            return parent.element(index, self.batch.mask)
        stride = int(deref.root().indices.get("ptr_stride", "0"), 0) or parent.shape.size
        return parent.moved(index.integers() * stride, parent.shape).unless_uncertain(index)

    def variable(self, variable: Variable) -> Pointer:
        known = self.frame.locals if variable.mode == modes.FUNCTION_TEMP else self._globals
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

    def _cast(self, cast: Deref) -> Pointer:
        resources, source = self.resources, self.frame.values[cast.srcs[0].value]
        if isinstance(source, Pointer):
            if source.shape.type is cast.type:
                return source
            in_bytes = source.space is resources.heap
            return source.moved(
                0, (resources.bytes if in_bytes else resources.scalars).shape(cast.type)
            )
        if cast.mode == modes.GLOBAL:
            address = source[0].integers()
        elif cast.mode & BUFFER_MODES:
            address = source[0].integers() * BUFFER_SPACING
        else:
            raise Unsupported(f"a cast of a number to a {modes.MODE_NAMES[cast.mode]} pointer")
        shape = resources.bytes.shape(cast.type)
        for number, _ in self.batch.cases(address // BUFFER_SPACING):
            resources.suggest_type(number, shape)
        return Pointer(resources.heap, shape, address, cast.type.name).unless_uncertain(source[0])
