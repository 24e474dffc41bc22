"""Turn the scalars and vectors in local variables into SSA values.

Each one that has a constant path goes, unless a dynamic index may reach it or the variable's
address escapes. Copies are taken apart on the way, except into a table that is only ever copied to
and is read at dynamic indices: `copy-prop-vars` can make those reads go to the original.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Variable
from nirkit.ir.core.types import OpaqueType, Struct, Type
from nirkit.ir.edit.builder import at_start
from nirkit.ir.edit.renaming import Slot, build_ssa, declared_slot
from nirkit.passes.analysis.aliasing import Timeline
from nirkit.passes.analysis.places import Place, Places
from nirkit.passes.analysis.variable_usage import Usage, local_usage
from nirkit.passes.context import Context
from nirkit.passes.memory._aggregates import (
    can_split,
    can_take_apart,
    constant_part,
    is_small_copy,
    load_constant,
    lower_copy,
    part_of,
    split_struct_copy,
)
from nirkit.passes.registry import function_pass

_SHORT_RECORD: Final = 8  # members


@function_pass("lower-vars-to-ssa", "Turn locals into SSA values", preserves=CONTROL_FLOW)
def lower_vars_to_ssa(function: Function, context: Context) -> bool:
    usages = local_usage(function)
    if not usages:
        return False
    progress = _lower_copies(usages)
    if progress:
        function.analyses &= CONTROL_FLOW
        usages = local_usage(function)
    promotion = _Promotion(function, usages)
    for usage in usages.values():
        initializer = usage.variable.initializer
        if usage.plain and (initializer is None or can_take_apart(initializer)):
            promotion.add(usage)
    if not promotion.accesses:
        return progress
    build_ssa(function, promotion.accesses)
    gone: set[Variable] = set()
    for usage in usages.values():
        usage.remove_unused_derefs()
        if not usage.escapes and all(deref.removed for deref in usage.derefs):
            gone.add(usage.variable)
    function.locals = [variable for variable in function.locals if variable not in gone]
    return True


def _lower_copies(usages: dict[Variable, Usage]) -> bool:
    copies: dict[Intrinsic, None] = {}
    for usage in usages.values():
        if usage.plain:
            for copy in usage.copies_in + usage.copies_out:
                copies[copy] = None
    if not copies:
        return False
    tables = _copied_tables(usages)
    progress = False
    for copy in copies:
        target, source = _usage_at(copy.deref(0), usages), _usage_at(copy.deref(1), usages)
        helps_target = target is not None and not target.indirect and target not in tables
        helps_source = source is not None and not source.indirect and source not in tables
        if source is not None and not source.written and not helps_target:
            helps_source = False  # a constant table is more compact as it is
        if (helps_target or helps_source or _is_short_record(copy)) and is_small_copy(copy):
            lower_copy(copy)
        else:
            for part in split_struct_copy(copy):
                if part.deref().type.components and is_small_copy(part):
                    lower_copy(part)
        progress = progress or copy.removed
    return progress


def _is_short_record(copy: Intrinsic) -> bool:
    """Such a struct is loaded whole before it is stored, so that the loads wait together."""
    type = copy.deref().type
    if not isinstance(type, Struct) or not can_split(copy) or type.length > _SHORT_RECORD:
        return False
    return all([member.type.components > 0 for member in type.members])


def _copied_tables(usages: dict[Variable, Usage]) -> set[Usage]:
    """The locals that only copies write, and whose contents end up being indexed dynamically."""
    pending = [usage for usage in usages.values() if usage.indirect and _is_only_copied_to(usage)]
    tables = set(pending)
    while pending:
        for copy in pending.pop().copies_in:
            source = _usage_at(copy.deref(1), usages)
            if source is not None and source not in tables and _is_only_copied_to(source):
                tables.add(source)
                pending.append(source)
    return tables


def _is_only_copied_to(usage: Usage) -> bool:
    return len(usage.copies_in) == 1 and not usage.stores


def _usage_at(deref: Deref, usages: dict[Variable, Usage]) -> Usage | None:
    variable = deref.root().variable if deref.mode == FUNCTION_TEMP else None
    usage = usages.get(variable) if variable is not None else None
    return usage if usage is not None and usage.plain else None


class _Promotion:
    def __init__(self, function: Function, usages: dict[Variable, Usage]) -> None:
        self.function = function
        self.places = Places(function.shader)
        self.pinned = Timeline(function, usages)  # touched: what has to stay in memory
        self.accesses: dict[Intrinsic, Slot] = {}

    def add(self, usage: Usage) -> None:
        variable = usage.variable
        accesses = usage.loads + usage.stores
        if variable.type.components and not usage.copies_in and not usage.copies_out:
            if not isinstance(variable.type, OpaqueType):
                slot = self._new_slot(usage, [])
                for access in accesses:
                    self.accesses[access] = slot
            return
        for copy in usage.copies_in:
            self.pinned.touch(self.places.of(copy.deref(0)))
        for copy in usage.copies_out:
            self.pinned.touch(self.places.of(copy.deref(1)))
        leaves: dict[Place, list[Intrinsic]] = {}
        for access in accesses:
            place = self.places.of(access.deref())
            if place.is_lane and place.parent is not None:
                place = place.parent
            leaves.setdefault(place, []).append(access)
        if usage.indirect:
            for place in leaves:
                if any(step.index < 0 for step in place.steps()):
                    self.pinned.touch(place)
        any_pinned = usage.indirect or len(usage.copies_in) + len(usage.copies_out) > 0
        for place, users in leaves.items():
            if isinstance(place.type, OpaqueType):
                continue
            if not any_pinned or not self.pinned.last_touch(place):
                slot = self._new_slot(usage, [step.index for step in place.steps()])
                for access in users:
                    self.accesses[access] = slot

    def _new_slot(self, usage: Usage, path: list[int]) -> Slot:
        variable = usage.variable
        type, relaxed = variable.type, variable.relaxed
        for index in path:
            relaxed = relaxed or (isinstance(type, Struct) and type.members[index].relaxed)
            type = type.child(index)
        slot = declared_slot(type, relaxed)
        if variable.initializer is not None:
            self.accesses[self._store_initial_value(usage, path, type)] = slot
        return slot

    def _store_initial_value(self, usage: Usage, path: list[int], type: Type) -> Intrinsic:
        builder = at_start(self.function.body.first)
        deref = builder.deref_var(usage.variable)
        usage.derefs.append(deref)
        value = usage.variable.initializer
        for index in path:
            deref, value = part_of(builder, deref, index), constant_part(value, index)
            usage.derefs.append(deref)
        return builder.store(deref, load_constant(builder, value, type))
