"""What the search needs to know of a way to make a shader smaller."""

from __future__ import annotations

from collections.abc import Callable

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.shader import Shader

Edit = Callable[[], object]


class ReductionStep:
    """`edits` lists the changes that could be made to a shader, in the same order for any clone.

    Those of a `combinable` step may be made together, in that order; those of another exclude each
    other, and the likeliest comes first. An edit may break dominance or leave the shader invalid:
    the search repairs the first, and drops the second.
    """

    def __init__(
        self, name: str, edits: Callable[[Shader], list[Edit]], combinable: bool = True
    ) -> None:
        self.name = name
        self.edits = edits
        self.combinable = combinable


def all_instructions(shader: Shader) -> list[Instr]:
    return [instr for function in shader.functions for instr in function.instructions()]
