"""The inputs and outputs of one batch of invocations, by key."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.shader import Variable
from nirkit.ir.exec.batch import Batch
from nirkit.ir.exec.interface.given import scatter
from nirkit.ir.exec.interface.grid import TEAM_STAGES, Grid
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.exec.interface.slots import LOCATION, OF_VERTEX, Key, variable_key
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.cells import Cells, TeamCells

# What these built-in scalars are when nothing is seeded; the others are 0.
_PLAIN_BUILTINS: Final = {("FragCoord", 2): 0.5, ("FragCoord", 3): 1.0, ("FrontFacing", 0): 1}
_INPUT_MODES: Final = modes.SHADER_IN | modes.SYSTEM
# In lowered I/O of several vertices, an offset is the vertex times this, plus the position.
VERTEX_SPACING: Final = 1 << 20


def _input_modes(stage: str) -> int:
    return _INPUT_MODES | modes.TASK_PAYLOAD if stage == "mesh" else _INPUT_MODES


def given_inputs(resources: Resources, grid: Grid) -> dict[Key, Word]:
    """The values that the user gave for input variables, for the whole run."""
    found = {}
    for variable, value in resources.given.items():
        if variable.mode & _input_modes(grid.stage):
            shape = resources.scalars.of(variable)
            for offsets, word in scatter(value, shape, display_name(variable), count=grid.count):
                found[variable_key(variable, shape, int(offsets[0]), grid.stage)[0]] = word
    return found


class Ports:
    def __init__(
        self,
        resources: Resources,
        grid: Grid,
        given: dict[Key, Word],
        batch: Batch,
        positions: Array,
    ) -> None:
        self._resources = resources
        self._grid = grid
        self._batch = batch
        self._positions = positions
        self._given = given
        self.inputs: dict[Key, Word] = {}
        self.outputs: dict[Key, Word] = {}
        self.types: dict[Key, str] = {}  # the base type of each lowered output

    def read(self, key: Key, name: str, base: str, bits: int) -> Word:
        if key not in self.inputs:
            base = self._resources.inputs.types.setdefault((key, bits), base)
            self.inputs[key] = self._make(key, name, base, 1 if base == "bool" else bits)
        return self.inputs[key]

    def _make(self, key: Key, name: str, base: str, bits: int) -> Word:
        inputs, ids = self._resources.inputs, self._batch.ids
        if key in self._given:
            return self._given[key].take(ids)
        if inputs.feed is not None and (fed := inputs.feed(key, bits)) is not None:
            return fed.take(ids)
        family, position = key
        numbers = self._grid.builtin(family, position, self._positions)
        if numbers is None and inputs.seed is None:
            if self._grid.stage == "fragment" and base == "float" and family == LOCATION:
                numbers = self._grid.picture_coordinate(self._positions, position % 4)
            elif family != LOCATION and name.startswith(("gl_", family)):
                numbers = np.array([_PLAIN_BUILTINS.get(key, 0)])
        if numbers is not None:
            return Word.of(numbers.astype(float if base == "float" else int), bits)
        if self._grid.stage in TEAM_STAGES:
            ids = ids // self._grid.group_size  # a team has one patch or one payload
        return inputs.made_up(f"{family} {position}", name, ids, base, bits)

    def of_variable(self, variable: Variable) -> Cells:
        shape, name = self._resources.scalars.of(variable), display_name(variable)

        @cache
        def locate(offset: int) -> tuple[Key, Shape]:
            return variable_key(variable, shape, offset, self._grid.stage)

        def read(offset: int, bits: int) -> Word:
            key, scalar = locate(offset)
            return self.read(key, name, scalar.base, bits)

        if variable.mode & _input_modes(self._grid.stage):
            return Cells(read)
        return self._output_cells(lambda offset: locate(offset)[0])

    def _output_cells(self, key_of: Callable[[int], Key]) -> Cells:
        if self._grid.stage in TEAM_STAGES:
            return TeamCells(self.outputs, key_of, self._grid.group_size)
        return Cells(words=self.outputs, key_of=key_of)

    def payload_bytes(self) -> Cells:
        """The task payload, once it is lowered to offsets."""
        return self.of_family("payload", "uint", self._grid.stage == "mesh")

    def of_family(self, family: str, base: str, is_input: bool, by_vertex: bool = False) -> Cells:
        """The space that lowered I/O reaches, in which an offset is a key's position."""

        def key_of(offset: int) -> Key:
            vertex, position = divmod(offset, VERTEX_SPACING)
            key = (f"{family}{OF_VERTEX}{vertex}", position) if by_vertex else (family, offset)
            if not is_input:
                self.types[key] = base
            return key

        def read(offset: int, bits: int) -> Word:
            key = key_of(offset)
            name = f"{LOCATION}{key[1] // 4}" if family == LOCATION else family
            return self.read(key, name, base, bits)

        return Cells(read) if is_input else self._output_cells(key_of)
