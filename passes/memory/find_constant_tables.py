"""Turn a temporary array that is only ever filled with constants into an initialised table.

This is how glslang and Slang index a constant array: they fill a fresh local at each use. Where the
stores stand does not matter, since a read before them is undefined. Equal tables become one,
such as the copies that inlining makes of a callee's.
"""

from __future__ import annotations

from nirkit.ir.core.instructions import Const
from nirkit.ir.core.modes import FUNCTION_TEMP, TEMPORARY
from nirkit.ir.core.shader import CONTROL_FLOW, Shader, Variable
from nirkit.ir.core.types import Constant, Numeric, Operand, Type
from nirkit.passes.analysis.variable_usage import Usage, drop_variables, shader_usage
from nirkit.passes.context import Context
from nirkit.passes.memory._aggregates import count_leaves
from nirkit.passes.registry import shader_pass

_Contents = dict[tuple[int, ...], tuple[int, ...]]  # the lanes at each path


@shader_pass("find-constant-tables", "Turn arrays filled with constants into tables", CONTROL_FLOW)
def find_constant_tables(shader: Shader, context: Context) -> bool:
    tables: dict[object, Variable] = {}
    merged: set[Variable] = set()
    keys: dict[Operand, int] = {}
    numbers: dict[object, int] = {}
    progress = False
    for variable, usage in shader_usage(shader, TEMPORARY).items():
        contents = _constant_contents(usage)
        if contents is not None:
            for store in usage.stores:
                store.remove()
            usage.remove_unused_derefs()
            variable.initializer, progress = _build(variable.type, (), contents), True
        elif not usage.indirect or usage.written or usage.volatile:
            continue
        if variable.initializer is None:
            continue
        owner = usage.functions[0] if variable.mode == FUNCTION_TEMP else None
        key = (
            owner,
            variable.type,
            variable.precision,
            _number(variable.initializer, keys, numbers),
        )
        table = tables.setdefault(key, variable)
        if table is not variable:
            merged.add(variable)
            for deref in usage.derefs:
                if deref.variable is not None:
                    deref.variable = table
    if merged:
        drop_variables(shader, merged)
    return progress or bool(merged)


def _number(value: Operand, known: dict[Operand, int], numbers: dict[object, int]) -> int:
    """The same number for equal constants. A part that is shared is read once."""
    if value not in known:
        key: object = value
        if isinstance(value, Constant):
            key = (value.values, tuple([_number(part, known, numbers) for part in value.parts]))
        known[value] = numbers.setdefault(key, len(numbers))
    return known[value]


def _constant_contents(usage: Usage) -> _Contents | None:
    if not usage.plain or not usage.stores or usage.copies_in:
        return None
    if not (usage.indirect or usage.copies_out) or usage.variable.initializer is not None:
        return None
    contents: _Contents = {}
    for store in usage.stores:
        value, deref = store.srcs[1].value, store.deref()
        if not isinstance(value, Const) or store.write_mask != (1 << value.components) - 1:
            return None
        path = tuple([step.constant_index() for step in deref.path()[1:]])
        if -1 in path or deref.is_lane() or not isinstance(deref.type, Numeric):
            return None
        if contents.setdefault(path, value.values) != value.values:
            return None
    # An initialiser writes all of it, which must not be much more than the stores did.
    limit = len(contents) * 5 // 4
    return contents if count_leaves(usage.variable.type, limit) <= limit else None


def _build(type: Type, path: tuple[int, ...], contents: _Contents) -> Operand:
    if type.components:
        return Constant(type, contents.get(path, ()))
    parts = [_build(type.child(index), (*path, index), contents) for index in range(type.length)]
    return Constant(type, parts=parts)
