"""Matrices, arrays and structs as values: their parts, and loading and storing them.

Nothing here takes time in proportion to an array's length. A big aggregate moves by `copy_deref`,
through a temporary if its memory may have changed since it was loaded.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import COHERENT, PLAIN, VOLATILE, Access
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.resources import is_resource
from nirkit.ir.core.types import (
    Array,
    Constant,
    Matrix,
    Numeric,
    OpaqueType,
    Struct,
    Symbol,
    Type,
    Word,
)
from nirkit.ir.edit.accesses import part_access
from nirkit.ir.edit.builder import Builder, before, lane, whole
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.frame import FOR_GOOD, Frame, computed, holds_handle
from nirkit.ir.spirv.reader.values import (
    Computed,
    Handle,
    Literal,
    Loaded,
    Parts,
    Value,
    malformed,
)

_FEW: Final = 16  # scalars and vectors that are moved one by one
_UNDEFINED_LANE: Final = 0xFFFFFFFF


def load(frame: Frame, deref: Deref, access: Access = PLAIN, lasting: bool = False) -> Value:
    """With `lasting`, nothing else writes this memory while the value is in use."""
    type = deref.type
    if holds_handle(deref):
        return Handle(type, deref)
    if is_resource(type) and deref.mode & modes.TEMPORARY:
        return Handle(type, deref) if lasting else _held_resource(frame, frame, deref)
    if type.components:
        return _load_leaf(frame, deref, access)
    epoch = FOR_GOOD if lasting or deref.mode & modes.READ_ONLY else frame.epoch
    loaded = Loaded(type, deref, access, frame.anchor(), epoch)
    if not access.is_plain(_whole_access(frame, deref)):
        _snapshot(frame, loaded)
    return loaded


def store(frame: Frame, target: Deref, value: Value, access: Access = PLAIN) -> None:
    type = target.type
    if isinstance(value, Handle):
        if value.sampler is not None or not target.mode & modes.TEMPORARY:
            raise NirError(f"a {type.name} cannot be stored there")
        frame.copy(target, value.deref)
    elif type.components:
        stored = frame.mov(computed(type, frame.lanes_of(value)).lanes)
        frame.products.store(target, stored)
        frame.store(target, stored, -1, _qualified(access, target))
    elif isinstance(value, Parts):
        _store_parts(frame, target, value, access)
    elif (
        isinstance(value, Literal)
        and value.operand is None
        and access.is_plain(_whole_access(frame, target))
    ):
        return
    elif isinstance(value, Loaded) and _is_current(frame, value) and not isinstance(type, Matrix):
        _copy(frame, frame, target, value.deref, access, value.access)
    elif _leaves(type, _FEW) <= _FEW:
        for index in range(type.length):
            _store_part(frame, target, value, index, access)
    elif isinstance(value, Loaded):
        _snapshot(frame, value)
        _copy(frame, frame, target, value.deref, access, value.access)
    else:
        _copy(frame, frame, target, _table(frame, value), access, PLAIN)
    frame.epoch += 1


def spill(frame: Frame, value: Value) -> Deref:
    """A temporary of its own that holds the value."""
    temporary = frame.temporary(value.type)
    store(frame, temporary, value)
    return temporary


def step(builder: Builder, parent: Deref, index: int) -> Deref:
    if isinstance(parent.type, Struct):
        return builder.deref_struct(parent, index)
    return builder.deref_array(parent, index)


def part(frame: Frame, value: Value, index: int) -> Value:
    type = _part_type(value.type, index)
    if isinstance(value.type, Numeric):
        return Computed(type, lane(frame.lanes_of(value), index))
    if isinstance(value, Parts):
        found = value.parts.get(index)
        if found is None:
            assert value.base is not None
            return part(frame, value.base, index)
        return found
    if isinstance(value, Loaded):
        return _loaded_part(frame, value, type, index)
    if isinstance(value, Handle):
        return Handle(type, frame.deref_array(value.deref, index))
    assert isinstance(value, Literal)
    operand = value.operand
    if isinstance(operand, Constant):
        return Literal(type, operand.parts[index] if operand.parts else Constant(type))
    if not isinstance(operand, Symbol):
        return Literal(type, None)
    if operand.op == "OpSpecConstantComposite":
        return Literal(type, operand.operands[index])
    extract = [Word(op.OpCompositeExtract), operand, Word(index)]
    return Literal(type, frame.module.add_symbol("", type, "OpSpecConstantOp", extract))


def enters_opaque_type(type: Type, path: list[int]) -> bool:
    """As the path to a lane of a cooperative matrix in an array does."""
    for index in path:
        if isinstance(type, OpaqueType):
            return True
        type = type.child(index if isinstance(type, Struct) else 0)
    return False


def read_extract(frame: Frame, inst: list[int]) -> None:
    value = frame.value(inst[3])
    for position in range(4, len(inst)):
        value = part(frame, value, inst[position])
    _define(frame, inst, value)


def read_insert(frame: Frame, inst: list[int]) -> None:
    _define(frame, inst, _inserted(frame, frame.value(inst[4]), inst[5:], frame.value(inst[3])))


def read_construct(frame: Frame, inst: list[int]) -> None:
    type, ids = frame.module.type(inst[1]), inst[3:]
    if inst[0] == op.OpCompositeConstructReplicateEXT:
        _check_weight(type.length)
        ids = ids * type.length
    if isinstance(type, Numeric):
        scalars: list[Lanes] = []
        for id in ids:
            source = frame.lanes(id)
            for index in source.swizzle:
                scalars.append(Lanes(source.value, (index,)))
        _define_gathered(frame, inst, scalars)
        return
    parts = {index: frame.value(id) for index, id in enumerate(ids)}
    if len(ids) != type.length and not (isinstance(type, Array) and type.length_symbol):
        raise malformed(f"a {type.name} has {type.length} parts, not {len(ids)}")
    frame.values[inst[2]] = Parts(type, parts)


def read_shuffle(frame: Frame, inst: list[int]) -> None:
    first, second = frame.lanes(inst[3]), frame.lanes(inst[4])
    count = len(first.swizzle)
    scalars: list[Lanes] = []
    for index in inst[5:]:
        if index == _UNDEFINED_LANE:
            index = 0
        scalars.append(lane(first, index) if index < count else lane(second, index - count))
    _define_gathered(frame, inst, scalars)


def read_copy(frame: Frame, inst: list[int]) -> None:
    """OpCopyObject, and OpCopyLogical: a part takes its type from where it is used."""
    value = frame.value(inst[3])
    if isinstance(value, Parts) and isinstance(value.type, Matrix):
        frame.products.copy([frame.lanes_of(column) for column in value.parts.values()])
    _define(frame, inst, value)


def select(frame: Frame, condition: Lanes, a: Value, b: Value) -> Value:
    type = a.type
    if type.components and not isinstance(a, Handle):
        chosen = frame.alu("bcsel", condition, frame.lanes_of(a), frame.lanes_of(b))
        return computed(type, whole(chosen))
    if isinstance(a, Handle) or _leaves(type, _FEW) > _FEW:
        result = frame.temporary(type)
        construct = frame.begin_if(frame.mov(condition))
        store(frame, result, a)
        frame.enter(construct.else_body)
        store(frame, result, b)
        frame.leave(construct)
        return load(frame, result, PLAIN, True)
    parts: dict[int, Value] = {}
    for index in range(type.length):
        parts[index] = select(frame, condition, part(frame, a, index), part(frame, b, index))
    return Parts(type, parts)


def _define(frame: Frame, inst: list[int], value: Value) -> None:
    type = frame.module.type(inst[1])
    if value.type is not type:
        if type.components or value.type.components or type.length != value.type.length:
            raise malformed(f"the result is a {value.type.name}, not a {type.name}")
        if isinstance(value, Parts):
            value = Parts(type, value.parts, value.base)
        else:
            value = Parts(type, {}, value)
    frame.values[inst[2]] = value


def _define_gathered(frame: Frame, inst: list[int], scalars: list[Lanes]) -> None:
    first = scalars[0].value
    for scalar in scalars:
        if scalar.value is not first:
            frame.define(inst, frame.vec(scalars))
            return
    frame.define_lanes(inst, Lanes(first, tuple([scalar.swizzle[0] for scalar in scalars])))


def _part_type(type: Type, index: int) -> Type:
    if index >= type.length and not (isinstance(type, Array) and type.length_symbol):
        raise malformed(f"a {type.name} has no part {index}")
    return type.child(index)


def _inserted(frame: Frame, into: Value, path: list[int], value: Value) -> Value:
    if not path:
        return value
    type, index = into.type, path[0]
    _part_type(type, index)
    if len(path) > 1:
        value = _inserted(frame, part(frame, into, index), path[1:], value)
    if isinstance(type, Numeric):
        old = frame.lanes_of(into)
        scalars = [lane(old, each) for each in range(type.components)]
        scalars[index] = frame.lanes_of(value)
        return computed(type, whole(frame.vec(scalars)))
    if isinstance(into, Parts):
        return Parts(type, into.parts | {index: value}, into.base)
    return Parts(type, {index: value}, into)


def _qualified(access: Access, deref: Deref) -> Access:
    """A temporary may have the type of a buffer, but its members' qualifiers do not hold there."""
    return access if deref.mode & modes.TEMPORARY else access.with_bits(deref.qualifiers())


def _load_leaf(builder: Builder, deref: Deref, access: Access) -> Value:
    instr = builder.load(deref, _qualified(access, deref))
    return Computed(deref.type, whole(instr))


def _held_resource(frame: Frame, builder: Builder, deref: Deref) -> Handle:
    """What a temporary of unlegalised HLSL holds just now. It may be assigned again before use."""
    variable = deref.root().variable
    local = frame.function.add_local("" if variable is None else variable.name, deref.type)
    held = builder.deref_var(local)
    builder.copy(held, deref)
    return Handle(deref.type, held)


def _loaded_part(frame: Frame, loaded: Loaded, type: Type, index: int) -> Value:
    found = loaded.parts.get(index)
    if found is None:
        builder = before(loaded.anchor)
        deref = step(builder, loaded.deref, index)
        access = part_access(loaded.access, loaded.deref, deref)
        if holds_handle(deref):
            found = Handle(type, deref)
        elif is_resource(type) and deref.mode & modes.TEMPORARY:
            found = _held_resource(frame, builder, deref)
        elif type.components:
            found = _load_leaf(builder, deref, access)
        else:
            found = Loaded(type, deref, access, loaded.anchor, loaded.epoch)
        loaded.parts[index] = found
    return found


def _is_current(frame: Frame, loaded: Loaded) -> bool:
    return loaded.epoch in (FOR_GOOD, frame.epoch)


def _snapshot(frame: Frame, loaded: Loaded) -> None:
    """Move it to a temporary, at the place where it was loaded."""
    builder = before(loaded.anchor)
    temporary = builder.deref_var(frame.function.add_local("", loaded.type))
    _copy(frame, builder, temporary, loaded.deref, PLAIN, loaded.access)
    loaded.deref, loaded.access, loaded.epoch = temporary, PLAIN, FOR_GOOD


def _copy(
    frame: Frame, builder: Builder, target: Deref, source: Deref, writing: Access, reading: Access
) -> None:
    writing = writing.with_bits(_whole_access(frame, target))
    builder.copy(target, source, writing, reading.with_bits(_whole_access(frame, source)))


def _whole_access(frame: Frame, deref: Deref) -> int:
    """Whether it, or any member within it, is declared coherent or volatile."""
    if deref.mode & modes.TEMPORARY:
        return 0
    inner = frame.module.inner_access.get(deref.type, 0)
    return (deref.qualifiers() | inner) & (COHERENT | VOLATILE)


def _store_part(frame: Frame, target: Deref, value: Value, index: int, access: Access) -> None:
    deref = step(frame, target, index)
    store(frame, deref, part(frame, value, index), part_access(access, target, deref))


def _store_parts(frame: Frame, target: Deref, value: Parts, access: Access) -> None:
    _check_weight(value.weight)
    base, length = value.base, target.type.length
    if base is not None and (not value.parts or not 0 < length <= _FEW + len(value.parts)):
        if value.parts and not target.mode & modes.TEMPORARY:
            # Others must not see the parts that are about to be replaced.
            _copy(frame, frame, target, spill(frame, value), access, PLAIN)
            return
        store(frame, target, base, access)
        indices = sorted(value.parts)
    else:
        indices = list(range(length or len(value.parts)))
    for index in indices:
        _store_part(frame, target, value, index, access)


def _table(frame: Frame, value: Value) -> Deref:
    """A temporary that is never written, with a constant as its initialiser."""
    if not isinstance(value, Literal):
        frame.lanes_of(value)  # says what is wrong
    assert isinstance(value, Literal)
    found = frame.tables.get(value)
    if found is None:
        variable = frame.function.add_local("", value.type)
        variable.initializer = value.operand
        found = frame.tables[value] = frame.at_prologue().deref_var(variable)
    return found


def _leaves(type: Type, limit: int) -> int:
    """How many scalars and vectors it has, or any number past `limit`."""
    if isinstance(type, Struct):
        total = 0
        for member in type.members:
            total += _leaves(member.type, limit - total)
            if total > limit:
                break
        return max(total, 1)
    if isinstance(type, (Array, Matrix)) and 0 < type.length <= limit:
        return type.length * _leaves(type.child(0), limit)
    return 1 if type.components else limit + 1


def _check_weight(weight: int) -> None:
    if weight > MAX_INSTRUCTIONS // 4:
        raise NirError(
            f"an aggregate takes more than the limit of {MAX_INSTRUCTIONS:,} instructions"
        )
