"""Copies and initialisers as loads and stores. A long array is moved by a loop."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import PLAIN
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import DEREF_WILDCARD, Deref, Intrinsic
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.core.types import Array, Constant, Operand, Struct, Type, array
from nirkit.ir.edit.builder import Builder, before
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.passes.analysis.aliasing import may_overlap_others
from nirkit.passes.lowering._access import is_plain, remove_unused
from nirkit.passes.memory._aggregates import (
    constant_part,
    copy_element,
    count_leaves,
    load_constant,
    lower_copy,
    part_of,
    split_copy,
)

_MOST_MOVES: Final = MAX_INSTRUCTIONS // 8  # each takes several instructions
_MOST_IN_A_ROW: Final = 64  # an array with more scalars and vectors gets a loop
_INTERFACE: Final = modes.SHADER_IN | modes.SHADER_OUT  # a target may be unable to index these


class CopyBudget:
    """Refuses to take apart more than a shader could hold, before any of it is done."""

    def __init__(self) -> None:
        self._left = _MOST_MOVES

    def spend(self, type: Type, loops: bool, what: str, line: int) -> None:
        self._left -= _moves(type, {}) if loops else count_leaves(type, self._left)
        if self._left < 0:
            message = f"{what} takes the shader past the limit of {_MOST_MOVES:,} elements to move"
            raise NirError(message, line=line)


def expand_copies(function: Function, wanted_modes: int) -> bool:
    """Turn copies to or from these modes into loads and stores. This may add loops."""
    pending: list[Intrinsic] = []
    budget = CopyBudget()
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
            is_wanted = (instr.deref(0).mode | instr.deref(1).mode) & wanted_modes
            if is_wanted and is_plain(_moved_type(instr), whole=True):
                budget.spend(_moved_type(instr), _may_loop(instr), "this copy", instr.line)
                pending.append(instr)
    progress = bool(pending)
    while pending:  # from the last, so that each new loop splits a short block
        copy = pending.pop()
        target, source = copy.deref(0), copy.deref(1)
        pending += _expand(function, copy)
        remove_unused(target)
        remove_unused(source)
    return progress


def is_null(value: Operand | None) -> bool:
    return isinstance(value, Constant) and not value.parts and not any(value.values)


def store_constant(builder: Builder, target: Deref, value: Operand | None) -> None:
    """A long array that `is_null` gets a loop."""
    type = target.type
    if type.components:
        builder.store(target, load_constant(builder, value, type))
    elif is_null(value) and _is_long_array(type):
        body, index = _repeat(builder, type.length)
        store_constant(body, body.deref_array(target, index), constant_part(value, 0))
    else:
        for part in range(type.length):
            store_constant(builder, part_of(builder, target, part), constant_part(value, part))


def _expand(function: Function, copy: Intrinsic) -> list[Intrinsic]:
    """Replace it, and return the smaller copies that are left to expand."""
    target, source, type = copy.deref(0), copy.deref(1), _moved_type(copy)
    if _may_overlap(target, source, function.shader):
        # Everything is read before anything is written. Elsewhere that would only spill.
        if _may_loop(copy) and _is_long(type):
            return _through_temporary(function, copy, type)
    elif _may_loop(copy) and _is_long_array(type):
        body, index = _repeat(before(copy), type.length)
        function.invalidate()
        element = copy_element(body, copy, index)
        copy.remove()
        return [element]
    elif not type.components:
        return split_copy(copy)
    lower_copy(copy)
    return []


def _may_overlap(target: Deref, source: Deref, shader: Shader) -> bool:
    """Whether they may share some bytes but not all, as two bindings of one buffer can."""
    if not (target.mode & modes.BUFFER_MEMORY and source.mode & modes.BUFFER_MEMORY):
        return False
    written, read = target.root().variable, source.root().variable
    if written is None or read is None:
        return True
    if written is read:
        return isinstance(written.type, Array)
    return may_overlap_others(written, shader) and may_overlap_others(read, shader)


def _through_temporary(function: Function, copy: Intrinsic, type: Type) -> list[Intrinsic]:
    builder = before(copy)
    between = builder.deref_var(function.add_local("", type))
    for step in copy.deref().path():
        if step.kind == DEREF_WILDCARD:
            between = builder.deref_wildcard(between)
    halves = [
        builder.copy(between, copy.deref(1), PLAIN, copy.source_access),
        builder.copy(copy.deref(0), between, copy.access, PLAIN),
    ]
    copy.remove()
    return halves


def _repeat(builder: Builder, count: int) -> tuple[Builder, Instr]:
    """A loop of one or more trips: where its work goes, and its counter. `builder` passes it."""
    zero, cursor = builder.integer(0), builder.cursor
    loop = builder.begin_loop()
    loop.hints.append("DontUnroll")
    index = Phi(32, 1)
    loop.body.first.insert(index)
    one = builder.integer(1)
    following = builder.alu("iadd", index, one)
    test = builder.begin_if(builder.alu("ieq", following, builder.integer(count)))
    builder.jump("break")
    index.add_incoming(loop.before, zero)
    index.add_incoming(test.after, following)
    builder.block, builder.cursor = loop.after, cursor
    return before(one), index


def _moved_type(copy: Intrinsic) -> Type:
    """All that it moves: each wildcard adds a level of array."""
    type = copy.deref().type
    for step in reversed(copy.deref().path()):
        parent = step.parent
        if step.kind == DEREF_WILDCARD and parent is not None:
            type = array(type, parent.type.length)
    return type


def _may_loop(copy: Intrinsic) -> bool:
    return not (copy.deref(0).mode | copy.deref(1).mode) & _INTERFACE


def _is_long(type: Type) -> bool:
    return count_leaves(type, _MOST_IN_A_ROW) > _MOST_IN_A_ROW


def _is_long_array(type: Type) -> bool:
    return isinstance(type, Array) and type.length > 1 and _is_long(type)


def _moves(type: Type, known: dict[Type, int]) -> int:
    """As `count_leaves`, but the elements of a long array count once."""
    if type not in known:
        if not _is_long(type) or not type.length:
            known[type] = count_leaves(type, _MOST_MOVES)
        elif isinstance(type, Struct):
            known[type] = sum([_moves(member.type, known) for member in type.members])
        else:
            known[type] = _moves(type.child(0), known)
    return known[type]
