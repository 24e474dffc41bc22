"""Which matrices hold the transpose of what the shader's author wrote.

A built-in's partner is its name plus `Transpose`. A user's matrix keeps its name when it is
flipped, and the header key `transposed` lists it, as `variable.member.member` without array
indices.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Declaration, Matrix, Struct, without_arrays

HEADER_KEY: Final = "transposed"
SUFFIX: Final = "Transpose"
BUILTIN_MATRICES: Final = [
    f"gl_{name}Matrix{form}"
    for name in ("ModelView", "Projection", "ModelViewProjection", "Texture")
    for form in ("", "Inverse")
]


def builtin_source(name: str) -> str:
    """The built-in that the variable `name` is the transpose of; empty if it is no such partner."""
    source = name.removesuffix(SUFFIX)
    return source if source != name and source in BUILTIN_MATRICES else ""


def recorded_paths(shader: Shader) -> list[str]:
    return [path.strip() for path in shader.info.get(HEADER_KEY, "").split(",") if path.strip()]


def matrix_paths(variable: Variable) -> list[tuple[str, list[Declaration]]]:
    """Each matrix, or array of them, in a variable: its path, and the declarations along it."""
    found: list[tuple[str, list[Declaration]]] = []
    _collect(variable.name or without_arrays(variable.type).name, [variable], found)
    return found


def transposed_declarations(shader: Shader) -> set[Declaration]:
    """The variables and members for which the host supplies the transpose."""
    paths = set(recorded_paths(shader))
    if not paths:
        return set()
    found = [pair for variable in shader.variables for pair in matrix_paths(variable)]
    return {chain[-1] for path, chain in found if path in paths}


def _collect(
    path: str, chain: list[Declaration], found: list[tuple[str, list[Declaration]]]
) -> None:
    type = without_arrays(chain[-1].type)
    if isinstance(type, Matrix):
        found.append((path, chain))
    elif isinstance(type, Struct):
        for index, member in enumerate(type.members):
            _collect(f"{path}.{member.name or index}", [*chain, member], found)
