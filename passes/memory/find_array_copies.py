"""Read an input's or a buffer's array where it is, not from a local that was filled from it.

An aggregate arrives as a load and a store for each leaf, and DXC and Slang copy whole patches so,
from an array for each member into one array of structs. If every store to `local[k].m` stores
`source[k]`, which never changes, then `local[%i].m` is `source[%i]` or else undefined.

An array that may change becomes a copy instead, for `copy-prop-vars` to follow.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import DEREF_ARRAY, Deref, Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Variable
from nirkit.ir.edit.builder import before
from nirkit.ir.ops.effects import is_pure
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.passes.analysis.places import allows_any_index
from nirkit.passes.analysis.variable_usage import Usage, local_usage
from nirkit.passes.context import Context
from nirkit.passes.memory._aggregates import part_of
from nirkit.passes.memory._element_copies import form_copies
from nirkit.passes.registry import function_pass

# A path in which -1 stands for the index of an array.
_Pattern = tuple[int, ...]


@function_pass("find-array-copies", "Read copied arrays at their source", preserves=CONTROL_FLOW)
def find_array_copies(function: Function, context: Context) -> bool:
    progress = False
    indexed = [usage for usage in local_usage(function).values() if usage.plain and usage.indirect]
    for usage in indexed:
        if usage.variable.initializer is None and not usage.copies_in and not usage.copies_out:
            progress = _forward(usage) or progress
    return form_copies(function, indexed) or progress


def _forward(usage: Usage) -> bool:
    sources: dict[_Pattern, tuple[Variable, _Pattern] | None] = {}
    for store in usage.stores:
        pattern, source = _pattern_of(store.deref()), _source_of(store)
        sources[pattern] = source if sources.get(pattern, source) == source else None
    progress = False
    for load in usage.loads:
        found = sources.get(_pattern_of(load.deref()))
        if found is not None:
            _redirect(load, found[0], found[1])
    for store in usage.stores:
        if sources[_pattern_of(store.deref())] is not None:
            store.remove()
            progress = True
    return progress


def _pattern_of(deref: Deref) -> _Pattern:
    """A lane has the pattern of its vector."""
    steps = [step for step in deref.path()[1:] if not step.is_lane()]
    return tuple([-1 if step.kind == DEREF_ARRAY else step.index for step in steps])


def _source_of(store: Intrinsic) -> tuple[Variable, _Pattern] | None:
    """The pattern that gives the stored load's path when the store's own indices are put in."""
    load, target = store.srcs[1].value, store.deref()
    if not isinstance(load, Intrinsic) or load.info is not LOAD_DEREF or not is_pure(load):
        return None
    path = load.deref().path()
    variable = path[0].variable
    if variable is None or not variable.mode & modes.READ_ONLY or load.deref().is_lane():
        return None
    if target.is_lane() or store.write_mask != (1 << load.components) - 1:
        return None
    pattern = [step.constant_index() for step in path[1:]]
    if -1 in pattern or load.deref().type is not target.type:
        return None
    wanted = [step for step in target.path() if step.kind == DEREF_ARRAY]
    for position in range(len(pattern) - 1, -1, -1):
        if wanted and path[position + 1].kind == DEREF_ARRAY:
            element, array = wanted.pop(), path[position].type
            local_array = element.parent
            assert local_array is not None
            if element.constant_index() != pattern[position]:
                return None
            if not 0 < local_array.type.length <= array.length:
                return None
            if not allows_any_index(variable.mode, array, variable.type):
                return None
            pattern[position] = -1
    return None if wanted else (variable, tuple(pattern))


def _redirect(load: Intrinsic, variable: Variable, pattern: _Pattern) -> None:
    indices = [step for step in load.deref().path() if step.kind == DEREF_ARRAY]
    builder = before(load)
    deref = builder.deref_var(variable)
    for index in pattern:
        if index < 0:
            deref = builder.follow(deref, [indices.pop(0)])
        else:
            deref = part_of(builder, deref, index)
    load.srcs[0].set(builder.follow(deref, indices))
