"""Declarations that Vulkan forbids, which HLSL's front ends leave for the optimiser to remove."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.resources import is_resource
from nirkit.ir.core.shader import EntryPoint, Shader, Variable
from nirkit.ir.core.types import (
    FLOAT,
    Array,
    OpaqueType,
    Struct,
    Word,
    numeric,
    without_arrays,
)
from nirkit.ir.errors import NirError
from nirkit.passes.analysis.variable_usage import drop_variables, shader_usage

_VEC4: Final = numeric("float", 32, 4)
_BUILTIN_TYPES: Final = {
    "Position": _VEC4,
    "FragCoord": _VEC4,
    "PointSize": FLOAT,
    "FragDepth": FLOAT,
}
_WITHOUT_VERTEX_ARRAYS: Final = ("FragCoord", "FragDepth")
_VARYINGS: Final = modes.SHADER_IN | modes.SHADER_OUT


def forbidden(shader: Shader) -> dict[Variable, str]:
    """Each with what is wrong, as the rest of a sentence about it."""
    found = {each: problem for each in shader.variables if (problem := _problem(each))}
    for entry in shader.entry_points:
        found |= _clashes(entry)
    return found


def remove_forbidden(shader: Shader) -> None:
    """One that is in use is an error. Unused varyings go too, as one may overlap another."""
    doubtful = forbidden(shader)
    if not doubtful:
        return
    usages = shader_usage(shader, modes.ALL_MODES & ~modes.TEMPORARY)
    kinds = {variable.mode for variable in doubtful if variable.mode & _VARYINGS}
    candidates = [each for each in shader.variables if each in doubtful or each.mode in kinds]
    drop_variables(shader, {each for each in candidates if each not in usages})
    for variable, problem in forbidden(shader).items():
        raise NirError(f"the module cannot be made legal for Vulkan: '{variable.name}' {problem}")


def _problem(variable: Variable) -> str:
    inner = without_arrays(variable.type)
    if variable.mode == modes.UNIFORM and not variable.storage_class:
        if not is_resource(inner) and not isinstance(inner, OpaqueType):
            return "is a uniform that is neither a resource nor in a buffer"
    if variable.mode & (modes.UBO | modes.SSBO) and isinstance(inner, Struct):
        if any([member.offset < 0 for member in inner.members]):
            return "is a buffer with no layout"
    wanted = _BUILTIN_TYPES.get(variable.builtin)
    is_array = isinstance(variable.type, Array) and variable.builtin in _WITHOUT_VERTEX_ARRAYS
    if wanted is not None and (inner is not wanted or is_array):
        return f"is the built-in {variable.builtin}, so it must be a {wanted.name}"
    return ""


def _clashes(entry: EntryPoint) -> dict[Variable, str]:
    found: dict[Variable, str] = {}
    owners: dict[tuple[object, ...], Variable] = {}
    for variable in entry.interface:
        if variable.mode & _VARYINGS and variable.location >= 0 and not variable.builtin:
            indices = [each.operands[0] for each in variable.decorations if each.name == "Index"]
            index = sum([each.value for each in indices if isinstance(each, Word)])
            place = (variable.location, max(variable.component, 0), index)
            key = (variable.mode, variable.has_decoration("Patch"), place)
            owner = owners.setdefault(key, variable)
            if owner is not variable:
                found[variable] = f"has the same location as '{owner.name}'"
    return found
