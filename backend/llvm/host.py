"""The caller's side of a launch: a run's resources and ports as `Buffer`s."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from nirkit.backend.llvm.interface import DISCARDED, Buffer, Find, Launch, Port, Program
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.ir.exec.batch import Batch, Settings
from nirkit.ir.exec.interface.grid import Grid
from nirkit.ir.exec.interface.ports import Ports
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.exec.interface.slots import Key
from nirkit.ir.exec.numbers.arrays import UNSIGNED, Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.run import Result


class Host:
    """`arrays` are the caller's own, by resource number. It keeps alive all that it points to."""

    def __init__(
        self,
        program: Program,
        resources: Resources,
        grid: Grid,
        given: dict[Key, Word],
        arrays: Mapping[int, Array],
        settings: Settings,
    ) -> None:
        self._program, self._resources, self._grid = program, resources, grid
        self._given, self._arrays, self._settings = given, arrays, settings
        self._kept: list[Array] = []
        self._outputs: dict[Port, tuple[Array, Array]] = {}
        self._found: dict[int, Buffer] = {}
        self._finding = threading.Lock()  # or two threads might each make the buffer
        self.error: BaseException | None = None  # from a call of `find`
        buffers = [
            self._port(slot) if isinstance(slot, Port) else self._resource(slot)
            for slot in program.slots
        ]
        self._table = (Buffer * len(buffers))(*buffers)
        self._callback = Find(self._find)
        launch = grid.launch
        sizes = {"compute": launch.groups, "fragment": (*launch.size, 1)}
        self.size = sizes.get(grid.stage, (launch.vertices, 1, 1))
        self.launch = Launch(
            ctypes.addressof(self._table),
            self._resource(program.push_constants) if program.push_constants else Buffer(),
            self.size,
            min(settings.step_limit, 2**63),
            ctypes.cast(self._callback, ctypes.c_void_p),
        )

    def _buffer(self, data: Array, size: int, marks: Array) -> Buffer:
        self._kept += data, marks
        return Buffer(data=data.ctypes.data, size=size, marks=marks.ctypes.data)

    def _find(self, context: int, number: int, pointee: int) -> int | None:
        try:
            with self._finding, np.errstate(all="ignore"):
                if number not in self._found:
                    if pointee:
                        self._resources.suggest_type(number, self._program.pointees[pointee - 1])
                    self._found[number] = self._resource(number)
            return ctypes.addressof(self._found[number])
        except BaseException as error:  # none can pass through the shader's frames
            self.error = error
            return None

    def _resource(self, number: int) -> Buffer:
        resources, own = self._resources, self._arrays.get(number)
        is_texture = resources.binding(number).image is not None
        texture = resources.texture(number) if is_texture and own is None else None
        if own is not None:
            buffer = self._buffer(own, own.nbytes, np.zeros(own.nbytes, np.uint8))
        elif texture and len(texture.levels) > 1:
            words = texture.words
            buffer = self._buffer(words, words.nbytes, np.zeros(words.nbytes, np.uint8))
            buffer.level_start[: len(texture.starts)] = texture.starts.tolist()
        else:
            memory = resources.heap.buffer(number)
            _, name, value = resources.identity(number)
            if memory.untyped and value is None and resources.inputs.seed is not None:
                raise unsupported(f"made-up contents for {name}, which nothing declares,")
            buffer = self._buffer(memory.data, memory.size, memory.widths)
        if is_texture:
            levels = texture.levels if texture else [self._arrays[number]]
            buffer.layers, buffer.depth, buffer.height, buffer.width = levels[0].shape[:4]
            buffer.levels = len(levels)
        return buffer

    @cached_property
    def _inputs(self) -> Ports:
        grid = self._grid
        positions = np.arange(grid.positions)
        if grid.stage == "fragment":
            quads = positions.reshape(-1, -(-grid.launch.size[0] // 2), 2, 2)
            positions = quads.transpose(0, 2, 1, 3).ravel()
        batch = Batch(grid.ids(positions)[0], np.ones(len(positions), bool), self._settings)
        return Ports(self._resources, grid, self._given, batch, positions)

    def _port(self, port: Port) -> Buffer:
        data, marks = np.zeros(self._grid.positions, UNSIGNED[port.bits]), np.zeros(1, np.uint8)
        if port.is_input:
            data[:] = self._inputs.read(port.key, port.name, port.base, port.bits).data
        else:
            self._outputs[port] = data, marks
        return self._buffer(data, data.nbytes, marks)

    def collect(self, result: Result) -> None:
        result.output_types = self._program.output_types
        for port, (data, marks) in self._outputs.items():
            if self._grid.stage == "fragment":
                width, height = self._grid.launch.size
                data = data.reshape(-1, width + width % 2)[:height, :width].ravel()
            if port == DISCARDED:
                result.discarded = data
            elif marks[0]:
                result.outputs[port.key] = Word(data)
