"""Store OpenGL's loose `bool` uniforms as `int`, which `glUniform1i` sets just the same.

glslang leaves them as booleans, which SPIR-V has only lately come to allow outside a shader's own
memory: older validators and drivers refuse them.
"""

from __future__ import annotations

from nirkit.ir.core.instructions import Alu, Deref, Intrinsic
from nirkit.ir.core.modes import UNIFORM
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import (
    Array,
    Constant,
    Member,
    Numeric,
    Operand,
    Struct,
    Type,
    array,
    numeric,
)
from nirkit.ir.edit.builder import Builder, before
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_DEREF


def store_booleans_as_integers(shader: Shader) -> None:
    """For a shader that has just been imported, and shares nothing with another."""
    widener = _Widener()
    uniforms = [variable for variable in shader.variables if variable.mode == UNIFORM]
    if all([widener.stored(variable.type) is variable.type for variable in uniforms]):
        return
    for variable in uniforms:
        variable.type = widener.stored(variable.type)
        if variable.initializer is not None:
            variable.initializer = widener.constant(variable.initializer)
    for function in shader.functions:
        for parameter in function.parameters:
            if parameter.mode == UNIFORM and parameter.type is not None:
                parameter.type = widener.stored(parameter.type)
        for instr in function.instructions():
            if isinstance(instr, Deref) and instr.mode == UNIFORM:
                instr.type = widener.stored(instr.type)
            elif isinstance(instr, Intrinsic) and instr.info in (LOAD_DEREF, COPY_DEREF):
                widener.mend(instr)


class _Widener:
    def __init__(self) -> None:
        self._types: dict[Type, Type] = {}
        self._copies_left = MAX_INSTRUCTIONS // 8

    def stored(self, type: Type) -> Type:
        """The type itself, if it holds no boolean."""
        if type not in self._types:
            self._types[type] = self._built(type)
        return self._types[type]

    def constant(self, value: Operand) -> Operand:
        if not isinstance(value, Constant):
            return value
        parts = [self.constant(part) for part in value.parts]
        return Constant(self.stored(value.type), value.values, parts)

    def mend(self, read: Intrinsic) -> None:
        source = read.deref(len(read.srcs) - 1)
        if source.mode != UNIFORM:
            return
        if read.info is COPY_DEREF:
            self._copy(before(read), read.deref(), source)
            read.remove()
        elif read.bit_size == 1:
            read.replace_with(_is_set(before(read), source))

    def _built(self, type: Type) -> Type:
        if isinstance(type, Numeric) and type.base == "bool":
            return numeric("int", 32, type.components)
        if isinstance(type, Array):
            return array(self.stored(type.element), type.length, type.stride, type.length_symbol)
        if not isinstance(type, Struct):
            return type
        new = Struct(type.name)
        for member in type.members:
            new.add(Member(member.name, self.stored(member.type)))
            new.members[-1].qualify_like(member)
        is_same = all([new.child(index) is type.child(index) for index in range(type.length)])
        return type if is_same else new

    def _copy(self, builder: Builder, target: Deref, source: Deref) -> None:
        self._copies_left -= 1
        if target.type is source.type:
            builder.copy(target, source)
        elif target.type.components:
            builder.store(target, _is_set(builder, source))
        elif self._copies_left < 0 or not target.type.length:
            raise NirError(f"a uniform {target.type.name} is too large to be copied whole")
        else:
            step = builder.deref_struct if isinstance(target.type, Struct) else builder.deref_array
            for index in range(target.type.length):
                self._copy(builder, step(target, index), step(source, index))


def _is_set(builder: Builder, source: Deref) -> Alu:
    return builder.alu("ine", builder.load(source), builder.integer(0))
