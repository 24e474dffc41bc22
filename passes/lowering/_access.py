"""What the passes that turn derefs into offsets share."""

from __future__ import annotations

from nirkit.ir.builder import Builder, before
from nirkit.ir.flags import RELAXED
from nirkit.ir.graph import Instr
from nirkit.ir.instructions import (
    DEREF_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Const,
    Deref,
    Intrinsic,
)
from nirkit.ir.intrinsics import COPY_DEREF
from nirkit.ir.numbers import bits_to_signed
from nirkit.ir.shader import Function
from nirkit.ir.types import Array, Matrix, Numeric, Struct, Type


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
    if isinstance(type, Array):
        return type.length > 0 and is_plain(type.element, whole)
    if isinstance(type, Struct):
        plain_members = all([is_plain(member.type, whole) for member in type.members])
        return plain_members and not (whole and type.inferred)
    return isinstance(type, (Numeric, Matrix))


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
    while derefs:
        deref = derefs.pop()
        if not deref.removed and deref.first_use is None:
            parent = deref.parent
            deref.remove()
            if parent is not None:
                derefs.append(parent)


def expand_copies(function: Function, wanted_modes: int) -> bool:
    """Turn copies to or from these modes into loads and stores."""
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
            target, source = instr.deref(0), instr.deref(1)
            if (target.mode | source.mode) & wanted_modes and _can_expand(target):
                to, origin = target.path(), source.path()
                _copy(before(instr), to[0], to[1:], origin[0], origin[1:], instr.access)
                remove_access(instr)
                progress = True
    return progress


def has_direct_path(deref: Deref) -> bool:
    return all([step.kind in (DEREF_VAR, DEREF_STRUCT, DEREF_ARRAY) for step in deref.path()])


def _can_expand(target: Deref) -> bool:
    path = target.path()
    arrays = [path[at - 1] for at in range(1, len(path)) if path[at].kind == DEREF_WILDCARD]
    return is_plain(target.type, whole=True) and all([array.type.length > 0 for array in arrays])


def _copy(
    builder: Builder, to: Deref, to_rest: list[Deref], origin: Deref, rest: list[Deref], access: int
) -> None:
    to, to_rest = _up_to_wildcard(builder, to, to_rest)
    origin, rest = _up_to_wildcard(builder, origin, rest)
    if not to_rest and to.type.components:
        builder.store(to, builder.load(origin, access), -1, access)
        return
    for index in range(to.type.length):
        to_part, origin_part = part(builder, to, index), part(builder, origin, index)
        _copy(builder, to_part, to_rest[1:], origin_part, rest[1:], access)


def _up_to_wildcard(builder: Builder, base: Deref, steps: list[Deref]) -> tuple[Deref, list[Deref]]:
    end = 0
    while end < len(steps) and steps[end].kind != DEREF_WILDCARD:
        end += 1
    return builder.follow(base, steps[:end]), steps[end:]


def part(builder: Builder, whole: Deref, index: int) -> Deref:
    if isinstance(whole.type, Struct):
        return builder.deref_struct(whole, index)
    return builder.deref_array(whole, index)
