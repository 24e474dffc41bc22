"""Inputs and outputs by slot: the same places as the derefs that they replace."""

from __future__ import annotations

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.exec.concrete.derefs import Derefs
from nirkit.ir.exec.concrete.invocations import as_vector
from nirkit.ir.exec.interface.ports import VERTEX_SPACING
from nirkit.ir.exec.interface.slots import OF_VERTEX, Key, slot_key
from nirkit.ir.exec.lowered import moved_value, port_key, spaced_lanes, variable_at
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.pointer import Pointer
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.machine import Vector


class Slots(Derefs):
    def initialize_outputs(self) -> None:
        for variable in self.shader.variables:
            if variable.mode == modes.SHADER_OUT and variable.initializer is not None:
                target = self.variable(variable)
                cells = self.initial_cells(variable, target.shape)
                self.copy(target, Pointer(cells, target.shape, target.offset, target.name))

    def port(self, mode: int, slot: IoSlot, component: Bits, base: str, op: Intrinsic) -> Pointer:
        return self._port(mode, slot, None, component, base, op)

    def vertex_port(
        self, mode: int, slot: IoSlot, vertex: Bits, component: Bits, base: str, op: Intrinsic
    ) -> Pointer:
        pointer = self._port(mode, slot, vertex.term.integers(), component, base, op)
        return pointer.unless_uncertain(vertex.term)

    def _port(
        self,
        mode: int,
        slot: IoSlot,
        vertex: Array | None,
        component: Bits,
        base: str,
        op: Intrinsic,
    ) -> Pointer:
        family, position = port_key(slot, mode, self.stage)
        cells = self.ports.of_family(family, base, mode == modes.SHADER_IN, vertex is not None)
        first = position if vertex is None else position + vertex * VERTEX_SPACING
        shape = spaced_lanes(2 if moved_value(op).bit_size == 64 else 1)
        pointer = Pointer(cells, shape, first + component.term.integers(), slot.location)
        return pointer.unless_uncertain(component.term)

    def variable_slot(self, mode: int, location: int, slot: Bits, component: int) -> Pointer:
        """Each scalar or vector within a variable takes one slot."""
        variable = variable_at(self.shader, self.resources, mode, location, component)
        start = self.variable(variable)
        slots = np.array([(at, part.stride) for _, at, part in start.shape.values()])
        numbers = slot.term.integers() + location - variable.driver_location
        bad = (numbers < 0) | (numbers >= len(slots))
        offsets, strides = slots[np.where(bad, 0, numbers)].T
        stride = int(strides.max())
        lane = component - max(variable.component, 0)
        pointer = start.moved(offsets + lane * stride, spaced_lanes(stride))
        if bad.any():
            pointer.invalidate(bad, f"a slot of {start.name}")
        return pointer.unless_uncertain(slot.term)

    def system_value(self, slot: str, base: str, op: Intrinsic) -> Vector:
        cells = self.ports.of_family(slot_key(slot, modes.SYSTEM, self.stage)[0], base, True)
        lanes = range(op.components)
        return as_vector([cells.load(self.batch, np.array([lane]), op.bit_size) for lane in lanes])

    def barycentric(self, place: str, mode: str, at: Bits | Vector | None, bits: int) -> Vector:
        return as_vector([Word.constant(0, bits)] * 3)

    def interpolate(self, input: Pointer, weights: Vector, op: Intrinsic) -> Vector:
        """An input is the same everywhere in a pixel, so the weights make no difference."""
        return self.load(input, op)

    def emit_vertex(self, stream: int) -> None:
        """Each vertex becomes a set of outputs of its own, with its stream unless that is 0."""
        batch, outputs = self.batch, self.ports.outputs
        current = {key: word for key, word in outputs.items() if OF_VERTEX not in key[0]}
        label = {("Stream", stream): Word.constant(1, 1)} if stream else {}
        self._record(self.emitted, current | label)
        self.emitted = self.emitted + batch.mask
        for key, word in current.items():
            outputs[key] = batch.merged(batch.undefined(word.bits), word)

    def end_primitive(self, stream: int) -> None:
        self._record(self.emitted - 1, {("EndPrimitive", stream): Word.constant(1, 1)})

    def _record(self, vertex: Array, values: dict[Key, Word]) -> None:
        batch, outputs = self.batch, self.ports.outputs
        for number, mask in batch.cases(vertex):
            for (family, position), word in values.items():
                key = (f"{family}{OF_VERTEX}{number}", position)
                outputs[key] = word.where(mask, outputs.get(key) or batch.undefined(word.bits))
