"""Give `tex` a level where there are no derivatives. There NIR samples the first level, and SPIR-V
has no implicit one.

A function that samples for entry points of both kinds is inlined first, so that each has its own.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.instructions import Tex, callees
from nirkit.ir.core.shader import EntryPoint, Function, Shader
from nirkit.ir.edit.builder import before
from nirkit.ir.errors import NirError
from nirkit.passes.context import Context

_DERIVATIVE_GROUPS: Final = [
    f"DerivativeGroup{shape}{vendor}" for shape in ("Quads", "Linear") for vendor in ("KHR", "NV")
]


def give_levels(shader: Shader, context: Context) -> bool:
    if all([_has_derivatives(entry) for entry in shader.entry_points]):
        return False
    shared = _shared_samplers(shader)
    if shared:
        from nirkit.passes.control.inline import inline_into_entries

        inline_into_entries(shader, context, set(shared))
        for function in _shared_samplers(shader):
            message = f"'{function.name}' samples for stages with and without derivatives"
            raise NirError(f"{message}; give each entry point a function of its own")
    keeping = _reached(shader, True)
    samples = [tex for each in shader.functions if each not in keeping for tex in _implicit(each)]
    for tex in samples:
        tex.op = "txl"
        tex.add_role("lod", before(tex).real(0.0))
    return bool(shared or samples)


def _has_derivatives(entry: EntryPoint) -> bool:
    return entry.stage == "fragment" or any(mode.name in _DERIVATIVE_GROUPS for mode in entry.modes)


def _implicit(function: Function) -> list[Tex]:
    return [each for each in function.instructions() if isinstance(each, Tex) and each.op == "tex"]


def _shared_samplers(shader: Shader) -> list[Function]:
    keeping = _reached(shader, True)
    both = keeping & _reached(shader, False) if keeping else keeping
    return [function for function in shader.functions if function in both and _implicit(function)]


def _reached(shader: Shader, with_derivatives: bool) -> set[Function]:
    """The functions that the entry points of this kind run."""
    pending = [e.function for e in shader.entry_points if _has_derivatives(e) == with_derivatives]
    found: set[Function] = set()
    while pending:
        function = pending.pop()
        if function not in found:
            found.add(function)
            for instr in function.instructions():
                pending += callees(instr)
    return found
