"""Inputs and outputs. The caller has an array for each scalar; a gang keeps outputs to its end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Final

import numpy as np

from nirkit.backend.llvm.addresses import SplitAddress
from nirkit.backend.llvm.code import FALSE, TRUE, Term, constant
from nirkit.backend.llvm.interface import DISCARDED, Buffer, Port
from nirkit.backend.llvm.machine.derefs import Derefs
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.pointer import Pointer, known_value, narrowed
from nirkit.backend.llvm.machine.spaces import check_indices
from nirkit.ir.core import modes
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import Variable
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.slots import LOCATION, Key, slot_key, variable_key
from nirkit.ir.exec.lowered import moved_value, port_key, spaced_lanes, variable_at
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.machine import Vector

_MOST_INDEXED_SCALARS: Final = 1024
_SLOTS_IF_UNSTATED: Final = 32


class _Scalars:
    """A space of ports. `locate` gives the key, name and base type of each of `offsets`."""

    def __init__(
        self,
        machine: Ports,
        is_input: bool,
        offsets: range,
        locate: Callable[[int], tuple[Key, str, str]],
    ) -> None:
        self._m = machine
        self._is_input = is_input
        self._offsets = offsets
        self._locate = locate

    def _candidates(self, pointer: Pointer, lane: int) -> list[tuple[int, Bits]]:
        """Each offset that this lane of the vector may have, and where it has it."""
        offset = pointer.offset + lane * pointer.shape.stride
        known = known_value(offset)
        if known is None and len(self._offsets) > _MOST_INDEXED_SCALARS:
            raise unsupported(f"a run-time index into {pointer.name}, which is huge,")
        if known is not None:
            return [(known, offset.equals(known))] if known in self._offsets else []
        first, step = pointer.start + lane * pointer.shape.stride, pointer.step
        reached = self._offsets if pointer.is_loose else range(first, self._offsets.stop, step or 1)
        return [(at, offset.equals(at)) for at in reached]

    def load(self, pointer: Pointer, lanes: int, bits: int) -> list[Bits]:
        m, skipped = self._m, check_indices(self._m, pointer, writing=False)
        read, values = m.input if self._is_input else m.output, []
        for lane in range(lanes):
            value = m.undefined(bits)
            for at, there in self._candidates(pointer, lane):
                value = select(there & ~skipped, read(*self._locate(at), bits), value)
            values.append(value)
        return values

    def store(self, pointer: Pointer, lanes: dict[int, Bits]) -> None:
        m, skipped = self._m, check_indices(self._m, pointer, writing=True)
        for lane, value in lanes.items():
            for at, there in self._candidates(pointer, lane):
                m.set_output(Port(*self._locate(at), value.bits, False), value, there & ~skipped)


class Ports(Derefs):
    @cached_property
    def _outputs(self) -> dict[Key, tuple[Port, Term, Term]]:
        """Each one's port, the variable with its value, and one that says if it was written."""
        return {}

    def _allocate(self, variable: Variable) -> Pointer:
        if not variable.mode & (modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM):
            return super()._allocate(variable)
        shape, name = self.resources.scalars.of(variable), display_name(variable)

        def locate(offset: int) -> tuple[Key, str, str]:
            key, scalar = variable_key(variable, shape, offset, self.stage)
            return key, name, scalar.base

        space = _Scalars(self, variable.mode != modes.SHADER_OUT, range(shape.size), locate)
        return self.start_of(space, shape, name)

    def initialize_outputs(self) -> None:
        for variable in self.shader.variables:
            if variable.mode == modes.SHADER_OUT and variable.initializer is not None:
                self.copy(self.variable(variable), self.table(variable))

    def port(self, mode: int, slot: IoSlot, component: Bits, base: str, op: Intrinsic) -> Pointer:
        family, first = port_key(slot, mode, self.stage)

        def locate(position: int) -> tuple[Key, str, str]:
            if mode == modes.SHADER_OUT:
                self.program.output_types[family, position] = base
            name = f"{LOCATION}{position // 4}" if family == LOCATION else family
            return (family, position), name, base

        offset = narrowed(component) + first
        start = known_value(offset)
        offsets = range(first, first + 4 * (slot.slots or _SLOTS_IF_UNSTATED))
        offsets = offsets if start is None else range(start, start + 2 * moved_value(op).components)
        space = _Scalars(self, mode == modes.SHADER_IN, offsets, locate)
        shape = spaced_lanes(2 if moved_value(op).bit_size == 64 else 1)
        return replace(self.start_of(space, shape, slot.location), offset=offset, is_loose=True)

    def vertex_port(self, *place: object) -> Pointer:
        raise unsupported("the inputs or outputs of another vertex")

    def emit_vertex(self, stream: int) -> None:
        raise unsupported("the making of primitives")

    end_primitive = emit_vertex

    def variable_slot(self, mode: int, location: int, slot: Bits, component: int) -> Pointer:
        variable = variable_at(self.shader, self.resources, mode, location, component)
        start, number = (
            self.variable(variable),
            narrowed(slot) + (location - variable.driver_location),
        )
        slots = [(at, part.stride) for _, at, part in start.shape.values()]
        offset, known = self.number(0), known_value(number)
        slots_in_reach = slots if known is None else slots[known : known + 1] or slots[:1]
        for index, (at, _) in enumerate(slots):
            offset = select(number.equals(index), self.number(at), offset)
        stride = max(stride for _, stride in slots_in_reach)
        pointer = start.stepped(offset, 1, spaced_lanes(stride))
        pointer = pointer.moved((component - max(variable.component, 0)) * stride, pointer.shape)
        pointer = replace(pointer, is_loose=True)
        return pointer.unless(~(number < len(slots)), number, f"a slot of {start.name}")

    def system_value(self, slot: str, base: str, op: Intrinsic) -> Vector:
        family = slot_key(slot, modes.SYSTEM, self.stage)[0]
        return [self.input((family, at), family, base, op.bit_size) for at in range(op.components)]

    def barycentric(self, place: str, mode: str, at: Bits | Vector | None, bits: int) -> Vector:
        return [self.number(0, bits)] * 3

    def interpolate(self, input: Pointer, weights: Vector, op: Intrinsic) -> Vector:
        return self.load(input, op)

    def input(self, key: Key, name: str, base: str, bits: int) -> Bits:
        value = None if key in self.options.given else self._builtin(*key)
        if value is not None and base == "float":
            return value.as_float().resize(bits).as_bits()
        if value is not None:
            return value.resize(bits, signed=value.bits == 1)
        port = Port(key, name, base, 1 if base == "bool" else bits, True)
        # Whichever declaration is read first decides what the caller must give.
        known = (p for p in self.program.slots if isinstance(p, Port) and p.is_input)
        port = next((each for each in known if each.key == key), port)
        rows = [self.addresses.load(at, port.stored_bits, mask) for at, mask in self._rows(port)]
        value = rows[0]
        if len(rows) == 2:
            lanes = self.code.lanes
            order = [n // 4 * 2 + n % 2 + (n & 2) * lanes // 2 for n in range(lanes)]
            value = self.bits_of(self.code.shuffle(rows[0].term, rows[1].term, order))
        return _resized(~value.equals(0) if port.bits == 1 else value, bits)

    def _builtin(self, name: str, lane: int) -> Bits | None:
        dispatch = self.dispatch
        if name.removesuffix("KHR") == "SubgroupId":
            return dispatch.gang if self.stage == "compute" else self.number(0)
        if "Subgroup" in name:  # a gang is one subgroup, so these are the same in every gang
            numbers = dispatch.grid.builtin(name, lane, np.arange(self.code.lanes))
            return None if numbers is None else self.bits_of(constant(numbers.tolist(), 64))
        lanes = dispatch.builtins.get(name, [])
        return lanes[lane] if lane < len(lanes) else None

    def _rows(self, port: Port) -> list[tuple[SplitAddress, Term]]:
        """Where the gang's part of a port's array is, and which of those elements exist."""
        dispatch, record, size = self.dispatch, self.slot(port), port.stored_bits // 8
        dispatch.requirements.append(
            ~(self.size_of(record).resize(64) < dispatch.port_length() * size)
        )
        data, first = self.field(record, Buffer.data), dispatch.row_start + dispatch.lane
        if self.stage != "fragment":
            return [(SplitAddress(data, first * size), dispatch.live.term)]
        mask = self.bits_of(self._row_of(dispatch.live.term, 0)) & (
            dispatch.lane < self.code.lanes // 2
        )
        return [
            (SplitAddress(data, at * size), mask.term) for at in (first, first + dispatch.pitch())
        ]

    def _row_of(self, quads: Term, row: int) -> Term:
        """The upper or lower pixels, twice over."""
        quads = self.code.spread(quads)
        order = [n // 2 * 4 + n % 2 + 2 * row for n in range(self.code.lanes // 2)]
        return self.code.shuffle(quads, quads, order * 2)

    def output(self, key: Key, name: str, base: str, bits: int) -> Bits:
        return _resized(
            self.bits_of(self.code.get(self._output(Port(key, name, base, bits, False))[1])), bits
        )

    def _output(self, port: Port) -> tuple[Port, Term, Term]:
        if port.key not in self._outputs:
            value = self.new_variable(self.undefined(port.bits).term, varying=True)
            self._outputs[port.key] = port, value, self.new_variable(FALSE)
        return self._outputs[port.key]

    def set_output(self, port: Port, value: Bits, where: Bits) -> None:
        (port, variable, written), mask = self._output(port), self.mask & where
        self.blend(variable, _resized(value, port.bits).term, mask)
        if self.options.marks:
            self.blend(written, TRUE, self.bits_of(self.anyone_in(mask)))

    def finish(self) -> Bits | None:
        for port, variable, written in self._outputs.values():
            self._send(port, variable)
            if self.options.marks:
                with self.code.when(self.code.get(written)):
                    marks = self.field(self.slot(port), Buffer.marks)
                    self.addresses.write(marks, self.number(1, 8))
        if self.discarded is not None:
            self._send(DISCARDED, self.discarded)
        return super().finish()

    def _send(self, port: Port, variable: Term) -> None:
        value = self.bits_of(self.code.get(variable)).resize(port.stored_bits)
        for row, (place, mask) in enumerate(self._rows(port)):
            part = (
                self.bits_of(self._row_of(value.term, row)) if self.stage == "fragment" else value
            )
            self.addresses.store(place, part, mask)


def _resized(value: Bits, bits: int) -> Bits:
    """A `bool` is read at whatever size the shader's booleans have by now."""
    if value.bits != bits and 1 not in (value.bits, bits):
        raise unsupported(f"a {bits}-bit access to a {value.bits}-bit variable")
    return ~value.equals(0) if bits == 1 < value.bits else value.resize(bits, signed=True)
