"""Turn `precise` on variables into the exact bit: SPIR-V says it of instructions only."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Struct, without_arrays
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("legalize-precise", "Mark what `precise` variables are given.", CONTROL_FLOW)
def legalize_precise(shader: Shader, context: Context) -> bool:
    if not _declares_precise(shader):
        return False
    from nirkit.passes.memory.propagate_invariant import propagate_invariant

    return propagate_invariant(shader, context)


def _declares_precise(shader: Shader) -> bool:
    variables = shader.variables + [
        each for function in shader.functions for each in function.locals
    ]
    for variable in variables:
        inner = without_arrays(variable.type)
        if variable.precise or (
            isinstance(inner, Struct) and any(each.precise for each in inner.members)
        ):
            return True
    return False
