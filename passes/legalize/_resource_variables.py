"""Make the temporaries that hold resources hold pointers to them, which can become SSA values.

An array that is only ever assigned whole holds one pointer, so it may have no length, and may be
indexed dynamically.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import Deref, Intrinsic, Opaque, SourceOperand
from nirkit.ir.core.resources import holds_resource, is_resource, resource_mode
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Array, Member, Struct, Type, array, pointer, without_arrays
from nirkit.ir.edit.builder import Builder, before
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import COPY_DEREF, STORE_DEREF


def keep_pointers_instead(shader: Shader) -> None:
    """The functions that take or return such temporaries must have been inlined."""
    known: dict[Type, bool] = {}
    derefs = [
        instr
        for function in shader.functions
        for instr in function.instructions()
        if isinstance(instr, Deref)
        and instr.mode & modes.TEMPORARY
        and holds_resource(instr.type, known)
    ]
    uses = [use for deref in derefs for use in deref.uses() if not isinstance(use.user, Deref)]
    retyper = _Retyper(known, [use for use in uses if _is_target(use)])
    old_types = {deref: deref.type for deref in derefs}
    for variable in shader.variables + [each for f in shader.functions for each in f.locals]:
        if variable.mode & modes.TEMPORARY and holds_resource(variable.type, known):
            variable.type, variable.initializer = retyper.new_type(variable.type), None
    for deref in derefs:
        deref.type = retyper.new_type(deref.type)
    for use in uses:
        if not _is_target(use):
            retyper.read_through_pointer(use, old_types)
    for use in uses:
        if _is_target(use):
            retyper.write_pointers(use.user)
    for deref in reversed(derefs):
        if deref.first_use is None:
            deref.remove()


def _is_target(use: Src) -> bool:
    user = use.user
    is_write = isinstance(user, Intrinsic) and user.info in (COPY_DEREF, STORE_DEREF)
    return is_write and bool(user.srcs) and use is user.srcs[0]


def _name_of(deref: Deref) -> str:
    variable = deref.root().variable
    return "" if variable is None else variable.name


class _Retyper:
    def __init__(self, known: dict[Type, bool], targets: list[Src]) -> None:
        self._known = known
        self._types: dict[Type, Type] = {}
        self._instructions_left = MAX_INSTRUCTIONS
        self._assigned_in_part: set[Type] = set()
        for target in targets:
            assert isinstance(target.value, Deref)
            self._assigned_in_part.update([step.type for step in target.value.path()[:-1]])

    def new_type(self, old: Type) -> Type:
        if old not in self._types:
            self._types[old] = self._built(old) if holds_resource(old, self._known) else old
        return self._types[old]

    def read_through_pointer(self, use: Src, old_types: dict[Deref, Type]) -> None:
        """A copy of a struct, with the pointers in it, stays as it is."""
        assert isinstance(use.value, Deref)
        path = use.value.path()
        for position, step in enumerate(path):
            type = old_types[step]
            if self._is_one_pointer(type):
                builder = before(use.user)
                cast = builder.deref_cast(builder.load(step), resource_mode(type), type)
                cast.name = _name_of(step)
                use.set(builder.follow(cast, path[position + 1 :]))
                return

    def write_pointers(self, write: Instr) -> None:
        assert isinstance(write, Intrinsic)
        if write.info is STORE_DEREF:
            name = _name_of(write.deref())
            raise NirError(f"'{name}' is set to a resource that no descriptor holds")
        if not write.deref(1).mode & modes.TEMPORARY:
            self._point_at(before(write), write.deref(0), write.deref(1))
            write.remove()

    def _is_one_pointer(self, type: Type) -> bool:
        while isinstance(type, Array) and type not in self._assigned_in_part:
            type = type.element
        return is_resource(type)

    def _built(self, old: Type) -> Type:
        if self._is_one_pointer(old):
            return pointer(old, "UniformConstant")
        if isinstance(old, Array):
            return array(self.new_type(old.element), old.length, 0, old.length_symbol)
        assert isinstance(old, Struct)
        new = Struct(old.name)
        for member in old.members:
            new.add(Member(member.name, self.new_type(member.type)))
            new.members[-1].qualify_like(member)
        return new

    def _point_at(self, builder: Builder, target: Deref, source: Deref) -> None:
        type = source.type
        self._instructions_left -= 4
        if not holds_resource(type, self._known):
            builder.copy(target, source)
        elif target.type.components and is_resource(without_arrays(type)):
            address = Opaque("OpCopyObject", [SourceOperand(target.type)], target.type)
            address.pure = True
            address.add_src(source)
            builder.insert(address)
            builder.store(target, address)
        elif not type.length or self._instructions_left < 0:
            name = _name_of(source) or _name_of(target)
            raise NirError(f"'{name}' has too many resources to be copied one by one")
        else:
            step = builder.deref_struct if isinstance(type, Struct) else builder.deref_array
            for index in range(type.length):
                self._point_at(builder, step(target, index), step(source, index))
