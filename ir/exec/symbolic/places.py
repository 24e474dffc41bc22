"""What a deref yields, and the names by which two shaders agree on their inputs and resources."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from nirkit.ir.core import modes
from nirkit.ir.core.access import COHERENT, RESTRICT
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import (
    Constant,
    Declaration,
    Decoration,
    Image,
    Operand,
    Struct,
    Symbol,
    Text,
    Type,
    Word,
    without_arrays,
)
from nirkit.ir.core.varyings import declarations_of
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.symbolic.domain import Value
from nirkit.ir.exec.symbolic.logic import FALSE, Condition
from nirkit.ir.exec.symbolic.terms import Node


@dataclass(eq=False)
class Private:
    """One variable that no other invocation writes, as cells that each hold a scalar."""

    variable: Variable
    shape: Shape


class Resource(NamedTuple):
    """Bytes, or a texture, that the invocation does not own. `selectors` pick one of an array."""

    mode: int
    label: Hashable
    selectors: tuple[Node, ...] = ()
    is_alone: bool = False  # nothing with another label overlaps it


@dataclass(frozen=True)
class ComputedLabel:
    """Of a resource that is reached by casting a number to a pointer."""

    sharing: Hashable


class RunTimeIndex(NamedTuple):
    """A run-time index. `length` is 0 if it is not known, and -1 if the index may be negative."""

    element: Node
    stride: int
    length: int


@dataclass(frozen=True)
class Pointer:
    space: Private | Resource
    shape: Shape
    offset: int = 0
    steps: tuple[RunTimeIndex, ...] = ()
    selecting: int = 0  # how many of the next indices pick a descriptor
    invalid: Condition = FALSE
    wildcards: tuple[Shape, ...] = ()
    is_relaxed: bool = False  # some declaration on the way to it says so
    restricted_by: str = ""  # the declaration by which the addresses that it holds are `restrict`

    def moved(self, distance: int, shape: Shape) -> Pointer:
        return replace(self, offset=self.offset + distance, shape=shape)

    def as_arguments(self) -> tuple[tuple[Hashable, ...], list[Value]]:
        """Its constant part and its run-time part, for an uninterpreted function of it."""
        if not isinstance(self.space, Resource):
            raise Unsupported("a volatile, atomic or unknown access to a private variable")
        name = (*self.space[:2], self.offset, tuple(step.stride for step in self.steps))
        nodes = [*self.space.selectors, *(step.element for step in self.steps)]
        return name, [Value(node) for node in nodes]


class Address(NamedTuple):
    resource: Resource
    offset: int
    steps: tuple[RunTimeIndex, ...]
    bits: int

    @property
    def size(self) -> int:
        return self.bits // 8 or 4

    def is_apart_from(self, other: Address) -> bool:
        """Whether the two certainly share no byte, as long as their indices are in range."""
        ours, theirs = self.resource, other.resource
        if ours[:2] != theirs[:2]:
            is_shared = ours.mode == theirs.mode == modes.SHARED
            return (all if is_shared else any)([ours.is_alone, theirs.is_alone])
        if ours != theirs:
            return False
        distance = other.offset - self.offset
        differing = [
            s for s in self.steps + other.steps if self.steps.count(s) != other.steps.count(s)
        ]
        if period := math.gcd(*(step.stride for step in differing)):
            if self.size <= distance % period <= period - other.size:
                return True
            return self._end() <= other._start() or other._end() <= self._start()
        return not -other.size < distance < self.size

    def _start(self) -> float:
        return -math.inf if any(step.length < 0 for step in self.steps) else self.offset

    def _end(self) -> float:
        spans = [(s.length - 1) * s.stride if s.length > 0 else math.inf for s in self.steps]
        return self.offset + self.size + sum(spans)


def resource_of(variable: Variable, twins_before: int) -> Resource:
    """By binding where that is whole, and otherwise by name."""
    element = without_arrays(variable.type)
    label: tuple[Hashable, ...] = (variable.descriptor_set, variable.binding)
    if variable.mode != modes.PUSH_CONST and min(variable.descriptor_set, variable.binding) < 0:
        label += (variable.name, variable.location, variable.type.name, twins_before)
    if isinstance(element, Image):
        label += (element.name, element.depth, element.format)
    label += (described(variable.decorations), described(variable.initializer), variable.relaxed)
    label += (sharing(declarations_of(variable)),)
    is_block = isinstance(element, Struct) and bool(element.decorations)
    is_alone = variable.access & RESTRICT != 0 or (variable.mode == modes.SHARED and not is_block)
    return Resource(variable.mode, label, (), is_alone)


def sharing(parts: Sequence[Declaration]) -> Hashable:
    """Which parts are coherent or restrict. That changes a result only through other accesses."""
    return frozenset(
        (part.offset, bits) for part in parts if (bits := part.access & (COHERENT | RESTRICT))
    )


def qualifiers_at(variable: Variable, shape: Shape, offset: int) -> Hashable:
    """All that the declarations on the way to a scalar of an input or output say of it."""
    path: list[Declaration] = [variable]
    while (found := shape.part_at(offset)) is not None:
        if isinstance(shape.type, Struct):
            path.append(shape.type.members[found[0]])
        offset, shape = offset - found[1], found[2]
    return (
        shape.type.name,
        any(each.invariant for each in path),
        any(each.relaxed for each in path),
        "".join(each.interpolation for each in path).replace("smooth", ""),
        described([decoration for each in path for decoration in each.decorations]),
        tuple(each.offset for each in path if each.offset >= 0),  # in transform feedback
        # Each element of these clips or culls, whether it is written or not.
        tuple(each.type.name for each in path if each.builtin in ("ClipDistance", "CullDistance")),
    )


def described(item: Operand | Decoration | list[Decoration] | None) -> Hashable:
    """The same for two operands, of different shaders, only if they mean the same."""
    if isinstance(item, list):
        return frozenset(map(described, item))
    if isinstance(item, Decoration):
        return (item.name, *map(described, item.operands))
    if isinstance(item, (Word, Text)):
        return item.value
    if isinstance(item, Constant):
        return (item.type.name, item.values, *map(described, item.parts))
    if isinstance(item, Symbol):
        name = item.spec_id if item.spec_id >= 0 or item.op else item.name
        return (item.type.name, item.op, name, item.default, *map(described, item.operands))
    return item.name if isinstance(item, (Type, Declaration)) else None
