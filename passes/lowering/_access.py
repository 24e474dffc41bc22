"""What the passes that turn derefs into offsets share."""

from __future__ import annotations

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    Const,
    Deref,
    Intrinsic,
)
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Array, Matrix, Numeric, Struct, Type
from nirkit.ir.edit.builder import Builder


class Offset:
    """A constant plus any dynamic part. Back ends fold the constant into the access."""

    def __init__(self, constant: int = 0, dynamic: Instr | None = None) -> None:
        self.constant = constant
        self.dynamic = dynamic

    def plus(self, amount: int) -> Offset:
        return Offset(self.constant + amount, self.dynamic)

    def indexed(self, builder: Builder, step: Deref, stride: int) -> Offset:
        """The offset of the element that an array deref names."""
        if len(step.srcs) < 2:
            return self.plus(step.index * stride)
        index = step.srcs[1].value
        if isinstance(index, Const):
            return self.plus(bits_to_signed(index.values[0], index.bit_size) * stride)
        if index.bit_size != 32:
            index = _full_precision(builder.alu("i2i32", index))
        if stride != 1:
            index = _full_precision(builder.alu("imul", index, builder.integer(stride)))
        if self.dynamic is not None:
            index = _full_precision(builder.alu("iadd", self.dynamic, index))
        return Offset(self.constant, index)

    def value(self, builder: Builder) -> Instr:
        if self.dynamic is None:
            return builder.integer(self.constant)
        if self.constant == 0:
            return self.dynamic
        return _full_precision(builder.alu("iadd", self.dynamic, builder.integer(self.constant)))


def follow(builder: Builder, start: int, shape: Shape, steps: list[Deref]) -> tuple[Offset, Shape]:
    """Where these steps lead from something of this shape at `start`, and the shape there."""
    offset = Offset(start)
    for step in steps:
        if shape.element is None:
            distance, shape = shape.members[step.index]
            offset = offset.plus(distance)
        else:
            offset, shape = offset.indexed(builder, step, shape.stride), shape.element
    return offset, shape


def _full_precision(instr: Instr) -> Instr:
    """An access may be of relaxed precision, but never its address."""
    instr.flags = instr.flags.without_bits(RELAXED)
    return instr


def accesses(function: Function, wanted_modes: int) -> list[Intrinsic]:
    """The intrinsics whose first source is a deref in one of these modes."""
    return [
        instr
        for instr in function.instructions()
        if isinstance(instr, Intrinsic) and instr.info.derefs and instr.deref().mode & wanted_modes
    ]


def is_plain(type: Type, whole: bool = False) -> bool:
    """Whether it holds a known count of numbers; with `whole`, none that a dump did not show."""
    pending, seen = [type], {type}
    while pending:
        inner = pending.pop()
        if isinstance(inner, Array) and inner.length > 0:
            parts = [inner.element]
        elif isinstance(inner, Struct) and not (whole and inner.inferred):
            parts = [member.type for member in inner.members]
        elif isinstance(inner, (Numeric, Matrix)):
            continue
        else:
            return False
        pending += set(parts) - seen
        seen.update(parts)
    return True


def stored_form(builder: Builder, value: Instr) -> Instr:
    """Memory holds a boolean in 32 bits."""
    return builder.alu("b2b32", value) if value.bit_size == 1 else value


def loaded_form(builder: Builder, value: Instr, bit_size: int) -> Instr:
    return builder.alu("ine", value, builder.integer(0)) if bit_size == 1 else value


def stored_bits(bit_size: int) -> int:
    return 32 if bit_size == 1 else bit_size


def remove_access(access: Intrinsic) -> None:
    """Remove it, with the derefs that only it used."""
    derefs = [access.deref(position) for position in range(access.info.derefs)]
    access.remove()
    for deref in derefs:
        remove_unused(deref)


def remove_unused(deref: Deref | None) -> None:
    while deref is not None and not deref.removed and deref.first_use is None:
        parent = deref.parent
        deref.remove()
        deref = parent


def has_direct_path(deref: Deref) -> bool:
    return all([step.kind in (DEREF_VAR, DEREF_STRUCT, DEREF_ARRAY) for step in deref.path()])
