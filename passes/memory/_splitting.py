"""Replace a temporary by one for each member or element that is used, level by level."""

from __future__ import annotations

from nirkit.ir.core.access import READONLY
from nirkit.ir.core.debug import Home
from nirkit.ir.core.instructions import DEREF_VAR, Deref, Intrinsic
from nirkit.ir.core.modes import TEMPORARY
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Struct, Type
from nirkit.ir.edit.builder import before
from nirkit.passes.analysis.variable_usage import shader_usage
from nirkit.passes.memory._aggregates import (
    can_split,
    can_take_apart,
    constant_part,
    has_few_members,
    is_small,
    split_copy,
)


def split_variables(shader: Shader, kind: type[Type]) -> bool:
    """Split the temporaries whose type is a `kind`, and then such parts of them."""
    lists = [shader.variables] + [function.locals for function in shader.functions]
    if not any(v.mode & TEMPORARY and isinstance(v.type, kind) for each in lists for v in each):
        return False
    parts: dict[Variable, list[Variable]] = {}
    pending = [usage for usage in shader_usage(shader, TEMPORARY).values() if usage.plain]
    roots = {usage.variable: [d for d in usage.derefs if d.kind == DEREF_VAR] for usage in pending}
    variables = [usage.variable for usage in reversed(pending)]
    while variables:
        variable = variables.pop()
        if isinstance(variable.type, kind) and _can_split(variable, roots[variable]):
            parts[variable] = _split(variable, roots)
            variables += parts[variable]
    if not parts:
        return False
    shader.variables = _replaced(shader.variables, parts)
    for function in shader.functions:
        function.locals = _replaced(function.locals, parts)
    for entry in shader.entry_points:
        entry.interface = _replaced(entry.interface, parts)
    return True


def _can_split(variable: Variable, roots: list[Deref]) -> bool:
    if variable.initializer is not None and not can_take_apart(variable.initializer):
        return False
    type = variable.type
    for root in roots:
        for use in root.uses():
            user = use.user
            if isinstance(user, Deref):
                if not 0 <= user.constant_index() < type.length:
                    return False
            elif not isinstance(user, Intrinsic) or not can_split(user):
                return False
            elif not (has_few_members(type) if isinstance(type, Struct) else is_small(type)):
                return False
    return True


def _split(variable: Variable, roots: dict[Variable, list[Deref]]) -> list[Variable]:
    for root in roots[variable]:
        for use in root.uses():
            if isinstance(use.user, Intrinsic) and not use.user.removed:
                split_copy(use.user)
    parts: dict[int, Variable] = {}
    for root in roots[variable]:
        for use in root.uses():
            step = use.user
            assert isinstance(step, Deref)
            index = step.constant_index()
            if index not in parts:
                parts[index] = _part(variable, index)
                roots[parts[index]] = []
            replacement = before(step).deref_var(parts[index])
            roots[parts[index]].append(replacement)
            step.replace_with(replacement)
        root.remove()
    return [parts[index] for index in sorted(parts)]


def _part(variable: Variable, index: int) -> Variable:
    part = variable.copy()
    type, suffix = variable.type, str(index)
    part.type = type.child(index)
    homes = [home for home in variable.homes if home.type is type]
    part.homes = tuple([Home(home.variable, part.type, (*home.path, index)) for home in homes])
    part.initializer = constant_part(variable.initializer, index)
    if isinstance(type, Struct):
        member = type.members[index]
        suffix = member.name or suffix
        part.access |= member.access & ~READONLY  # which holds in a buffer, not in a copy of it
        part.invariant = part.invariant or member.invariant
        part.precise = part.precise or member.precise
        part.precision = member.precision or part.precision
    part.name = f"{variable.name}_{suffix}" if variable.name else ""
    return part


def _replaced(variables: list[Variable], parts: dict[Variable, list[Variable]]) -> list[Variable]:
    found: list[Variable] = []
    for variable in variables:
        found += _replaced(parts[variable], parts) if variable in parts else [variable]
    return found
