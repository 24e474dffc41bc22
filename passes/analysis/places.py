"""One `Place` for all the derefs that are sure to mean the same memory.

Places form a tree under each variable or pointer. Whether two different places may overlap is the
business of `aliasing`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import COHERENT, VOLATILE, Access
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_WILDCARD,
    Const,
    Deref,
    Intrinsic,
)
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Array, Numeric, Struct, Type, without_arrays
from nirkit.ir.edit.accesses import inner_access
from nirkit.ir.ops.effects import CHANGING_BUILTINS
from nirkit.ir.ops.indices import BINDING, DESC_SET, PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_DESCRIPTOR, LOAD_PARAM, RESOURCE_INDEX

WILDCARD: Final = -1
DYNAMIC: Final = -2


class Place:
    """`index` is a member, an element or a lane, or `WILDCARD`, or `DYNAMIC` with a `selector`.

    A root has no parent. It is a `variable`, or else whatever `selector` points at.
    """

    def __init__(self, parent: Place | None, type: Type, mode: int, access: int) -> None:
        self.parent = parent
        self.root: Place = self if parent is None else parent.root
        self.type = type
        self.mode = mode
        self.access = access
        self.variable: Variable | None = None
        self.index = 0
        self.selector: Instr | None = None
        self.children: dict[object, Place] = {}
        self.is_lane: bool = parent is not None and isinstance(parent.type, Numeric)

    def child(self, index: int, selector: Instr | None = None) -> Place:
        key: object = index if selector is None else selector
        found = self.children.get(key)
        if found is None:
            type = self.type
            access = self.access
            if isinstance(type, Struct):
                access |= type.members[index].access
            found = self.children[key] = Place(self, type.child(index), self.mode, access)
            found.index = index
            found.selector = selector
        return found

    def step_like(self, step: Place) -> Place:
        return self.child(step.index, step.selector)

    def is_plain(self, access: Access) -> bool:
        """Whether this access to all of it is plain, which a volatile member rules out."""
        inner = 0 if self.type.components else inner_access(self.type) & VOLATILE
        return access.is_plain(self.access | inner)

    def steps(self) -> list[Place]:
        """The places from just below the root down to this one."""
        found: list[Place] = []
        place = self
        while place.parent is not None:
            found.append(place)
            place = place.parent
        found.reverse()
        return found

    def covering(self) -> list[Place]:
        """The known places that are sure to contain this one, innermost first: itself, the
        places that it is part of, and those that have wildcards where it has indices."""
        found = [self.root]
        start = 0
        for step in self.steps():
            end = len(found)
            key: object = step.index if step.selector is None else step.selector
            for position in range(start, end):
                children = found[position].children
                if step.index != WILDCARD and WILDCARD in children:
                    found.append(children[WILDCARD])
                if key in children:
                    found.append(children[key])
            start = end
        found.reverse()
        return found


class Places:
    """Nothing is cached by deref, so a pass may replace indices as it goes."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self._roots: dict[object, Place] = {}
        self._bindings: dict[int, list[Variable]] | None = None

    def of(self, deref: Deref) -> Place:
        deref = without_trivial_casts(deref)
        variable = deref.variable
        if variable is not None:
            return self.of_variable(variable)
        parent = deref.parent
        if parent is None or deref.kind == DEREF_CAST or deref.kind == DEREF_PTR_AS_ARRAY:
            return self._of_pointer(deref)
        outer = self.of(parent)
        if len(deref.srcs) > 1:
            return _element(outer, deref.srcs[1].value)
        return outer.child(WILDCARD if deref.kind == DEREF_WILDCARD else deref.index)

    def of_variable(self, variable: Variable) -> Place:
        place = self._roots.get(variable)
        if place is None:
            access = variable.access
            if variable.mode == modes.OTHER or variable.builtin in CHANGING_BUILTINS:
                access |= VOLATILE
            place = self._roots[variable] = Place(None, variable.type, variable.mode, access)
            place.variable = variable
        return place

    def _of_pointer(self, deref: Deref) -> Place:
        pointer = deref.srcs[0].value
        identity: object = pointer if deref.kind == DEREF_CAST else deref
        access = VOLATILE if deref.mode == modes.OTHER else 0
        resource = _resource_index(pointer)
        if resource is not None:
            index = resource.srcs[0].value
            descriptor_set, binding = resource[DESC_SET], resource[BINDING]
            declared = self._declared_at(descriptor_set, binding, deref.mode)
            if len(declared) == 1:
                place = self.of_variable(declared[0])
                if isinstance(place.type, Array):
                    place = _element(place, index)
                if place.type is deref.type:
                    return place
            for variable in declared:
                access |= variable.access
            element: object = index.values[0] if isinstance(index, Const) else index
            identity = (descriptor_set, binding, element)
        elif isinstance(pointer, Intrinsic) and pointer.info is LOAD_PARAM:
            identity = pointer[PARAM_IDX]
        elif isinstance(pointer, Deref):
            access |= pointer.qualifiers() & (VOLATILE | COHERENT)
        key = (identity, deref.type, deref.mode)
        found = self._roots.get(key)
        if found is None:
            found = self._roots[key] = Place(None, deref.type, deref.mode, access)
            found.selector = pointer
        return found

    def _declared_at(self, descriptor_set: int, binding: int, mode: int) -> list[Variable]:
        """Mesa does not print a variable's set, so there may be several."""
        if self._bindings is None:
            self._bindings = {}
            for variable in self.shader.variables:
                self._bindings.setdefault(variable.binding, []).append(variable)
        return [
            variable
            for variable in self._bindings.get(binding, [])
            if variable.mode == mode and variable.descriptor_set in (-1, descriptor_set)
        ]


def allows_any_index(mode: int, array: Type, variable_type: Type) -> bool:
    """Vulkan wants a uniform index into push constants, and into an array of descriptors."""
    if mode == modes.PUSH_CONST:
        return not isinstance(array, Array)
    while isinstance(variable_type, Array) and variable_type is not array:
        variable_type = variable_type.element
    outermost = isinstance(variable_type, Array)
    is_block = isinstance(without_arrays(array), Struct)
    return not (mode & (modes.UBO | modes.SSBO) and outermost and is_block)


def is_trivial_cast(deref: Deref) -> bool:
    """Whether it casts a deref to the type and mode that it has already."""
    if deref.kind != DEREF_CAST:
        return False
    parent = deref.parent
    return parent is not None and parent.type is deref.type and parent.mode == deref.mode


def without_trivial_casts(deref: Deref) -> Deref:
    while is_trivial_cast(deref):
        parent = deref.parent
        assert parent is not None
        deref = parent
    return deref


def _element(outer: Place, index: Instr) -> Place:
    if isinstance(index, Const):
        return outer.child(index.values[0])
    return outer.child(DYNAMIC, index)


def _resource_index(pointer: Instr) -> Intrinsic | None:
    """What names the buffer behind `load_vulkan_descriptor`, as in Mesa's dumps."""
    if isinstance(pointer, Intrinsic) and pointer.info is LOAD_DESCRIPTOR:
        resource = pointer.srcs[0].value
        if isinstance(resource, Intrinsic) and resource.info is RESOURCE_INDEX:
            return resource
    return None
