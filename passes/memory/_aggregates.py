"""Taking structs, arrays and matrices apart: their copies and their initialisers."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import VOLATILE, Access
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import DEREF_WILDCARD, Deref, Intrinsic, LoadSymbol
from nirkit.ir.core.modes import BUFFER_MEMORY
from nirkit.ir.core.types import Array, Constant, Matrix, Operand, Struct, Symbol, Type
from nirkit.ir.edit.accesses import inner_access, part_access
from nirkit.ir.edit.builder import Builder, before, lane
from nirkit.ir.ops.effects import is_plain

# Nothing is taken apart into more scalars and vectors than this.
MAX_LEAVES: Final = 256


def is_small(type: Type) -> bool:
    """Whether all of it can be moved by few enough loads and stores."""
    return count_leaves(type, MAX_LEAVES) <= MAX_LEAVES


def count_leaves(type: Type, limit: int) -> int:
    """Any number past `limit` if there are more, or if they cannot be counted or loaded."""
    if type.components:
        return 1
    if not type.length or (isinstance(type, Struct) and type.inferred):
        return limit + 1
    if isinstance(type, (Array, Matrix)):
        return type.length * count_leaves(type.child(0), limit // type.length)
    total = 0
    for index in range(type.length):
        total += count_leaves(type.child(index), limit - total)
        if total > limit:
            break
    return total


def part_of(builder: Builder, whole: Deref, index: int) -> Deref:
    if isinstance(whole.type, Struct):
        return builder.deref_struct(whole, index)
    return builder.deref_array(whole, index)


def is_small_copy(copy: Intrinsic) -> bool:
    """Whether `lower_copy` can take it. What is not plain stays one access."""
    if not is_plain(copy) or inner_access(copy.deref().type) & VOLATILE:
        return False
    count = count_leaves(copy.deref().type, MAX_LEAVES)
    for step in copy.deref().path():
        parent = step.parent
        if step.kind == DEREF_WILDCARD and parent is not None:
            count *= parent.type.length or MAX_LEAVES + 1
    return count <= MAX_LEAVES


def has_wildcard(deref: Deref) -> bool:
    return _first_wildcard(deref.path()) >= 0


def can_split(copy: Intrinsic) -> bool:
    target, source = copy.deref(0), copy.deref(1)
    type = target.type
    if not is_plain(copy) or has_wildcard(target) or not 0 < type.length <= MAX_LEAVES:
        return False
    # Two buffers may overlap at an offset, and then the order of the parts would matter.
    in_buffers = target.mode & BUFFER_MEMORY and source.mode & BUFFER_MEMORY
    return not in_buffers and not (isinstance(type, Struct) and type.inferred)


def split_copy(copy: Intrinsic) -> list[Intrinsic]:
    """Replace it by a copy for each of its parts."""
    builder = before(copy)
    pairs = _split_pair(builder, copy.deref(0), copy.deref(1))
    parts = [
        builder.copy(target, source, _writing(copy, target), _reading(copy, source))
        for target, source in pairs
    ]
    copy.erase()
    return parts


def copy_element(builder: Builder, copy: Intrinsic, index: Instr) -> Intrinsic:
    """The part of a copy at this index of its first wildcard, or else of its array."""
    target, source = copy.deref(0), copy.deref(1)
    if has_wildcard(target):
        target = _with_element(builder, target.path(), index)
        source = _with_element(builder, source.path(), index)
    else:
        target, source = builder.deref_array(target, index), builder.deref_array(source, index)
    return builder.copy(target, source, _writing(copy, target), _reading(copy, source))


def split_struct_copy(copy: Intrinsic) -> list[Intrinsic]:
    """Split it until no part is a struct; return the parts.

    One with too many parts stays whole, or else each run of a pass would split it further.
    """
    if not has_few_members(copy.deref().type):
        return [copy]
    done: list[Intrinsic] = []
    pending = [copy]
    while pending:
        copy = pending.pop()
        if isinstance(copy.deref().type, Struct) and can_split(copy):
            pending += reversed(split_copy(copy))
        else:
            done.append(copy)
    return done


def has_few_members(type: Type) -> bool:
    """Those of nested structs count too."""
    pending, count = [type], 0
    while pending and count <= MAX_LEAVES:
        part = pending.pop()
        if isinstance(part, Struct):
            count += len(part.members)
            pending += [member.type for member in part.members]
    return count <= MAX_LEAVES


def lower_copy(copy: Intrinsic) -> None:
    """Replace it by loads and stores."""
    builder = before(copy)
    leaves: list[tuple[Deref, Instr]] = []
    pending = [(copy.deref(0), copy.deref(1))]
    while pending:
        target, source = pending.pop()
        if target.type.components and not has_wildcard(target):
            load = builder.load(source, _reading(copy, source))
            leaves.append((target, load))
        else:
            pending += reversed(_split_pair(builder, target, source))
    # All the loads come first, since the two sides may overlap.
    for target, value in leaves:
        builder.store(target, value, access=_writing(copy, target))
    copy.erase()


def _writing(copy: Intrinsic, part: Deref) -> Access:
    return part_access(copy.access, copy.deref(0), part)


def _reading(copy: Intrinsic, part: Deref) -> Access:
    return part_access(copy.source_access, copy.deref(1), part)


def _split_pair(builder: Builder, target: Deref, source: Deref) -> list[tuple[Deref, Deref]]:
    target_path, source_path = target.path(), source.path()
    wildcard = _first_wildcard(target_path)
    if wildcard < 0:
        parts = range(target.type.length)
        return [(part_of(builder, target, i), part_of(builder, source, i)) for i in parts]
    return [
        (_with_element(builder, target_path, i), _with_element(builder, source_path, i))
        for i in range(target_path[wildcard - 1].type.length)
    ]


def _first_wildcard(path: list[Deref]) -> int:
    for position, step in enumerate(path):
        if step.kind == DEREF_WILDCARD:
            return position
    return -1


def _with_element(builder: Builder, path: list[Deref], element: int | Instr) -> Deref:
    wildcard = _first_wildcard(path)
    return builder.follow(builder.deref_array(path[wildcard - 1], element), path[wildcard + 1 :])


def constant_part(whole: Operand | None, index: int) -> Operand | None:
    """A member, element, column or lane of an initialiser; None if it cannot be told."""
    if isinstance(whole, Symbol):
        composite = whole.op == "OpSpecConstantComposite" and index < len(whole.operands)
        return whole.operands[index] if composite else None
    if not isinstance(whole, Constant) or (whole.type.length and index >= whole.type.length):
        return None
    if whole.parts:
        return whole.parts[index] if index < len(whole.parts) else None
    return Constant(whole.type.child(index), whole.values[index : index + 1])


def can_take_apart(whole: Operand | None) -> bool:
    """Whether `constant_part` and `load_constant` can reach all of an initialiser."""
    pending: list[Operand | None] = [whole]
    seen: set[Operand | None] = {whole}
    while pending:
        value = pending.pop()
        if isinstance(value, Constant):
            parts = value.parts
        elif isinstance(value, Symbol) and value.type.components:
            continue
        elif isinstance(value, Symbol) and value.op == "OpSpecConstantComposite":
            parts = value.operands
        else:
            return False
        for part in parts:
            if part not in seen:
                seen.add(part)
                pending.append(part)
    return True


def load_constant(builder: Builder, value: Operand | None, type: Type) -> Instr:
    """A scalar or vector part of an initialiser as a value; undefined if there is no such part."""
    if isinstance(value, Symbol):
        instr = LoadSymbol(value)
        builder.insert(instr)
        return instr
    if not isinstance(value, Constant):
        return builder.undef(type.bit_size, type.components)
    if value.parts:
        lanes = [load_constant(builder, part, type.child(0)) for part in value.parts]
        return builder.vec([lane(each, 0) for each in lanes])
    return builder.const(type.bit_size, value.values or (0,) * type.components)
