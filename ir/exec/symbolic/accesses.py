"""The symbolic machine's variables, the paths into them, and plain loads and stores."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Iterator
from dataclasses import replace
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.layout import BYTES, SCALARS, Layout, Shape, repeated
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.op_info import HAS_WRITE_MASK
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import UINT, Array, Numeric, Struct, same_shape, without_arrays
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.slots import slot_key, variable_key
from nirkit.ir.exec.symbolic.domain import TermDomain, Value
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.machine import Invocation
from nirkit.ir.exec.symbolic.places import (
    Address,
    ComputedLabel,
    Pointer,
    Private,
    Resource,
    RunTimeIndex,
    described,
    qualifiers_at,
    resource_of,
    sharing,
)
from nirkit.ir.exec.symbolic.terms import CALL, CONST, Node
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.effects import CHANGING_BUILTINS
from nirkit.ir.ops.indices import XFB, XFB2
from nirkit.ir.ops.machine import Vector
from nirkit.ir.ops.speculation import ALWAYS_PRESENT

OUTPUT: Final = "output"  # starts the key of an output's cell

_INPUTS: Final = modes.SHADER_IN | modes.SYSTEM
_PRIVATE: Final = _INPUTS | modes.SHADER_OUT | modes.TEMPORARY
_UNMODELLED: Final = (
    modes.TASK_PAYLOAD | modes.SHADER_CALL_DATA | modes.RAY_HIT_ATTRIB | modes.OTHER
)
# Stands for a length that a specialisation constant gives. It keeps the elements apart.
_ANY_LENGTH: Final = 1 << 32
_MOST_CELLS: Final = 1024  # that one access may reach
_WORD: Final = Shape(UINT, 1, 1)


class SymbolicMachine(Invocation):
    def __init__(
        self, shader: Shader, stage: str, inexact: TermDomain, first: Invocation | None
    ) -> None:
        super().__init__(shader, stage, inexact, first)
        self._bytes = Layout(BYTES, lambda _: _ANY_LENGTH)
        self._scalars = Layout(SCALARS, lambda _: _ANY_LENGTH)
        self._globals: dict[Variable, Pointer] = {}
        self.initial: dict[Hashable, Value] = {}  # of each cell that has been written
        self.declared: dict[Hashable, Hashable] = {}  # the qualifiers of each output's cell
        for variable in shader.variables:
            if variable.mode == modes.SHADER_OUT and variable.initializer is not None:
                self.copy(self.variable(variable), self.variable(variable))

    def outputs(self) -> dict[Hashable, Value]:
        return {key: v for key, v in self.state.cells.items() if key in self.declared}

    def variable(self, variable: Variable) -> Pointer:
        known = self.locals if variable.mode == modes.FUNCTION_TEMP else self._globals
        if variable not in known:
            is_restrict = variable.has_decoration("RestrictPointer")
            known[variable] = replace(
                self._allocate(variable),
                is_relaxed=variable.relaxed,
                restricted_by=f"variable {variable.name}" if is_restrict else "",
            )
        return known[variable]

    def _allocate(self, variable: Variable) -> Pointer:
        if variable.mode & _UNMODELLED:
            raise Unsupported(f"{modes.MODE_NAMES[variable.mode]} variables")
        if variable.mode & _PRIVATE:
            shape = self._scalars.of(variable)
            return Pointer(Private(variable, shape), shape)
        earlier = self.shader.variables[: self.shader.variables.index(variable)]
        twins = sum((v.name, v.type.name) == (variable.name, variable.type.name) for v in earlier)
        element, type, selecting = without_arrays(variable.type), variable.type, 0
        is_block = isinstance(element, Struct) and variable.mode & (modes.UBO | modes.SSBO)
        is_handle = variable.mode & (modes.UNIFORM | modes.IMAGE) and not element.length
        while isinstance(type, Array) and not type.stride and (is_block or is_handle):
            type, selecting = type.element, selecting + (not isinstance(element, Numeric))
        return Pointer(resource_of(variable, twins), self._bytes.of(variable), selecting=selecting)

    def member(self, pointer: Pointer, index: int) -> Pointer:
        block, member = pointer.shape.type, pointer.moved(*pointer.shape.members[index])
        assert isinstance(block, Struct)
        return replace(member, is_relaxed=True) if block.members[index].relaxed else member

    def element(self, pointer: Pointer, index: Bits) -> Pointer:
        shape, node = pointer.shape, self.decided(index)
        assert shape.element is not None
        is_fixed = shape.type.length > 0
        if is_fixed:
            outside = (~(index.resize(max(index.bits, 32), True) < shape.length)).term.node.data
        else:
            length = shape.type.length_symbol if isinstance(shape.type, Array) else None
            outside = self._fact("beyond", pointer, described(length), self._index(node))
        pointer = replace(pointer, invalid=self.logic.or_(pointer.invalid, outside))
        if pointer.selecting and isinstance(space := pointer.space, Resource):
            space = space._replace(selectors=(*space.selectors, self._index(node)))
            return replace(
                pointer, space=space, shape=shape.element, selecting=pointer.selecting - 1
            )
        return self._stepped(pointer, node, shape.stride, shape.type.length).moved(0, shape.element)

    def _index(self, node: Node) -> Node:
        """The same term for a constant, whatever its size."""
        return self.values.resized(node, 64, True) if node.op == CONST else node

    def _stepped(self, pointer: Pointer, index: Node, stride: int, length: int) -> Pointer:
        """A `length` of -1 allows a negative index too."""
        if index.op == CONST:
            return pointer.moved(bits_to_signed(index.data, index.bits) * stride, pointer.shape)
        return replace(pointer, steps=(*pointer.steps, RunTimeIndex(index, stride, length)))

    def _fact(self, what: str, pointer: Pointer, detail: Hashable, *nodes: Node) -> Condition:
        """Something about a place that only the host knows."""
        is_private = isinstance(pointer.space, Private)
        name, values = (None, []) if is_private else pointer.as_arguments()
        return self.terms.atom(CALL, (*(v.node for v in values), *nodes), (what, name, detail))

    def every_element(self, pointer: Pointer) -> Pointer:
        if pointer.selecting or pointer.shape.element is None:
            raise Unsupported("a wildcard in an array of buffers")
        wildcards = (*pointer.wildcards, pointer.shape)
        return replace(pointer, shape=pointer.shape.element, wildcards=wildcards)

    def neighbour(self, pointer: Pointer, index: Bits, stride: int) -> Pointer:
        if isinstance(pointer.space, Private):
            raise Unsupported("arithmetic on a pointer to a private variable")
        node, stride = self.decided(index), stride or pointer.shape.size
        outside = self._fact("beyond", pointer, stride, self._index(node))
        pointer = replace(pointer, invalid=self.logic.or_(pointer.invalid, outside))
        return self._stepped(pointer, node, stride, -1)

    def cast(self, source: Vector | Pointer, cast: Deref) -> Pointer:
        if not isinstance(source, Pointer):
            if cast.mode not in (modes.GLOBAL, modes.UBO, modes.SSBO):
                raise Unsupported(f"a cast of a number to a {modes.MODE_NAMES[cast.mode]} pointer")
            block = without_arrays(cast.type)
            label = ComputedLabel(sharing(block.members if isinstance(block, Struct) else []))
            resource = Resource(cast.mode, label, tuple(map(self.decided, source)))
            return Pointer(resource, self._bytes.shape(cast.type))
        if source.shape.type is cast.type:
            return source
        if isinstance(source.space, Resource) and not source.selecting:
            return source.moved(0, self._bytes.shape(cast.type))
        if not same_shape(source.shape.type, cast.type):
            raise Unsupported("a cast of a private variable to another type")
        return source

    def address(self, pointer: Pointer) -> Bits:
        name, values = pointer.as_arguments()
        mode, label, offset, strides = name
        if mode == modes.GLOBAL and isinstance(label, ComputedLabel) and not offset and not strides:
            return self.lane(values[0])
        nodes = tuple(value.node for value in values)
        return self.lane(Value(self.terms.make(CALL, nodes, 64, ("address", name))))

    def region(self, mode: int) -> Pointer:
        if mode not in (modes.PUSH_CONST, modes.SHARED):
            raise Unsupported(f"{modes.MODE_NAMES[mode]} memory by offset")
        return Pointer(Resource(mode, "by offset"), _WORD)

    def buffer(self, mode: int, descriptor: Bits) -> Pointer:
        return Pointer(Resource(mode, "by offset", (self.decided(descriptor),)), _WORD)

    def at_offset(self, start: Pointer, offset: Bits, op: Intrinsic) -> Pointer:
        node = self.decided(offset)
        if node.op == "add" and node.args[1].op == CONST:
            start, node = self._stepped(start, node.args[1], 1, -1), node.args[0]
        outside = FALSE if node.op == CONST else self._fact("beyond", start, None, node)
        size = (op if op.components else op.srcs[op.info.data].value).bit_size // 8 or 4
        shape = repeated(UINT, _WORD, 1, size)
        return replace(self._stepped(start, node, 1, -1), shape=shape, invalid=outside)

    def port(self, mode: int, slot: IoSlot, component: Bits, base: str, op: Intrinsic) -> Pointer:
        """Only outputs come here. Each slot is a variable with four scalars."""
        node = self.decided(component)
        bits = (op if op.components else op.srcs[op.info.data].value).bit_size
        if node.op != CONST or bits != 32 or slot.high_half:
            raise Unsupported("a lowered output that is indexed, or not of 32 bits")
        family, first = slot_key(slot.location, mode, self.stage)
        feedback = [text for text in op.indices.items() if text[0].startswith((XFB.key, XFB2.key))]
        qualifiers = (base, slot.invariant, *feedback)
        resource = Resource(mode, ("second " * slot.dual_source + family, qualifiers))
        return Pointer(resource, repeated(UINT, _WORD, 4, 1), first + node.data)

    def touch(self, pointer: Pointer) -> None:
        """Using a pointer is undefined if an index is out of range, or nothing is bound."""
        space = pointer.space
        self.misbehave_if(pointer.invalid)
        if isinstance(space, Resource) and (not space.mode & ALWAYS_PRESENT or space.selectors):
            self.misbehave_if(self._fact("unbound", Pointer(space, _WORD), None))

    def load(self, pointer: Pointer, op: Intrinsic, lanes: int = 0) -> Vector:
        return list(map(self.lane, self.read(pointer, lanes or op.components, op.bit_size)))

    def read(self, pointer: Pointer, lanes: int, bits: int) -> list[Value]:
        values = self._contents(pointer, lanes, bits)
        if pointer.restricted_by:
            self.promise_unaliased(pointer.restricted_by, values)
        return self._as_declared(pointer, values)

    def promise_unaliased(self, declaration: str, addresses: list[Value]) -> None:
        logic, promised = self.logic, self.state.unaliased
        for address in addresses:
            for guard, leaf in self.terms.arms(address.node):
                key, here = (declaration, leaf), logic.and_(self.state.mask, guard)
                promised[key] = logic.or_(promised.get(key, FALSE), here)

    def _as_declared(self, pointer: Pointer, values: list[Value]) -> list[Value]:
        return [self.liberties.narrowed(v, True) for v in values] if pointer.is_relaxed else values

    def _contents(self, pointer: Pointer, lanes: int, bits: int) -> list[Value]:
        self.touch(pointer)
        space, mask = pointer.space, self.state.mask
        offsets = [pointer.offset + lane * pointer.shape.stride for lane in range(lanes)]
        if isinstance(space, Resource) and space.mode != modes.SHADER_OUT:
            load = self.state.memory.load
            return [load(Address(space, at, pointer.steps, bits), mask) for at in offsets]
        places, values = list(self._places(pointer)), []
        for offset in offsets:
            arms = [
                (guard, self.values.given(self._cell(space, offset + distance, bits)[1], where))
                for guard, distance in places
                if (where := self.logic.and_(mask, guard)) != FALSE
            ]
            covered = FALSE
            for guard, _ in arms:
                covered = self.logic.or_(covered, guard)
            arms.append((self.logic.not_(covered), self.values.undefined(bits)))
            values.append(self.values.given(self.values.choice(arms), mask))
        return values

    def _places(self, pointer: Pointer) -> Iterator[tuple[Condition, int]]:
        """Each distance that the run-time indices may add, and where they do."""
        if pointer.invalid == TRUE:
            return
        self.spend(size := math.prod(step.length for step in pointer.steps))
        if not 0 < size <= _MOST_CELLS:
            raise Unsupported("an index into so large a private array")
        for indices in itertools.product(*(range(step.length) for step in pointer.steps)):
            guard, distance = TRUE, 0
            for step, index in zip(pointer.steps, indices, strict=True):
                is_it = self.lane(Value(step.element)).equals(index).term.node.data
                guard, distance = self.logic.and_(guard, is_it), distance + index * step.stride
            yield guard, distance

    def _cell(self, space: Private | Resource, offset: int, bits: int) -> tuple[Hashable, Value]:
        """Its key, and what it holds."""
        key: Hashable = (space, offset)
        if isinstance(space, Resource):
            assert isinstance(space.label, tuple)
            key = (OUTPUT, space.label[0], offset)
            self._declare(key, space.label[1])
        elif not 0 <= offset < space.shape.size:
            raise Unsupported("an access outside a private variable")
        elif space.variable.mode == modes.SHADER_OUT:
            key = (OUTPUT, *variable_key(space.variable, space.shape, offset, self.stage)[0])
            self._declare(key, qualifiers_at(space.variable, space.shape, offset))
        value = self.state.cells.get(key) or self._first_value(space, offset, bits)
        if value.node.bits != bits:
            raise Unsupported("a private variable that is read at another size than it was written")
        return key, value

    def _declare(self, key: Hashable, qualifiers: Hashable) -> None:
        if self.declared.setdefault(key, qualifiers) != qualifiers:
            raise Unsupported("an output that is declared in two ways")

    def _first_value(self, space: Private | Resource, offset: int, bits: int) -> Value:
        if isinstance(space, Resource):
            return self.values.undefined(bits)
        variable, shape = space.variable, space.shape
        if variable.mode & _INPUTS:
            key = variable_key(variable, shape, offset, self.stage)[0]
            changes = variable.builtin in CHANGING_BUILTINS
            args = (self.terms.truth(self.state.discarded),) * changes
            name = ("input", key, variable.builtin, qualifiers_at(variable, shape, offset))
            return Value(self.terms.make(CALL, args, bits, name))
        if variable.initializer is None:
            return self.values.undefined(bits)
        path = []
        while (found := shape.part_at(offset)) is not None:
            path.append(found[0])
            offset, shape = offset - found[1], found[2]
        return self.scalar_of(variable.initializer, path or [0])

    def store(self, pointer: Pointer, value: Vector, op: Intrinsic) -> None:
        mask = op.write_mask if op.info.traits & HAS_WRITE_MASK else -1
        self._write(pointer, [lane.term for lane in value], mask)

    def _write(self, pointer: Pointer, values: list[Value], write_mask: int = -1) -> None:
        self.touch(pointer)
        space, state = pointer.space, self.state
        for lane, value in enumerate(self._as_declared(pointer, values)):
            if not write_mask >> lane & 1:
                continue
            offset, bits = pointer.offset + lane * pointer.shape.stride, value.node.bits
            if isinstance(space, Resource) and space.mode != modes.SHADER_OUT:
                if space.mode & modes.READ_ONLY:
                    raise Unsupported("a store to memory that is read-only")
                guard = self.logic.without(state.mask, state.discarded)
                state.memory.store(Address(space, offset, pointer.steps, bits), value, guard)
                continue
            for guard, distance in self._places(pointer):
                key, old = self._cell(space, offset + distance, bits)
                if key not in state.cells:
                    self.initial[key] = old
                state.cells[key] = self.values.either(
                    self.logic.and_(state.mask, guard), value, old
                )

    def copy(self, target: Pointer, source: Pointer) -> None:
        if target.selecting or source.selecting or source.shape.is_open():
            raise Unsupported("a copy of an array of resources, or of a runtime array")
        loaded = []
        for indices in itertools.product(*(range(array.length) for array in source.wildcards)):
            to, at = (
                sum(index * array.stride for index, array in zip(indices, p.wildcards, strict=True))
                for p in (target, source)
            )
            ends = target.moved(to, target.shape), source.moved(at, source.shape)
            for place, part in zip(*map(self._vectors_in, ends), strict=True):
                self.spend(1)
                type = part.shape.type
                loaded.append((place, self.read(part, type.components, type.bit_size)))
        if not loaded:
            raise Unsupported("a copy of a handle")
        for pointer, values in loaded:
            self._write(pointer, values)

    def _vectors_in(self, pointer: Pointer) -> Iterator[Pointer]:
        if pointer.shape.type.components:
            yield pointer
            return
        for index, (_, offset, shape) in enumerate(pointer.shape.parts()):
            is_member = isinstance(pointer.shape.type, Struct)
            yield from self._vectors_in(
                self.member(pointer, index) if is_member else pointer.moved(offset, shape)
            )
