"""Remove the inputs and resources that nothing uses, and the outputs that nothing writes.

The members of a block stay, since they give it its layout. Run it last: a use in dead code counts.
With `=inputs` or `=resources`, it removes only those.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Shader, Variable
from nirkit.ir.core.varyings import declarations_of
from nirkit.ir.errors import NirError
from nirkit.passes.analysis.variable_usage import drop_variables, shader_usage
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass

_INPUTS: Final = modes.SYSTEM | modes.SHADER_IN
_RESOURCES: Final = modes.READ_ONLY & ~_INPUTS | modes.IMAGE | modes.SSBO
_KINDS: Final = {
    "": _INPUTS | _RESOURCES | modes.SHADER_OUT,
    "inputs": _INPUTS,
    "resources": _RESOURCES,
}


@shader_pass("prune-interface", "Remove unused inputs, outputs and resources", CONTROL_FLOW)
def prune_interface(shader: Shader, context: Context) -> bool:
    if context.argument not in _KINDS:
        raise NirError("prune-interface takes =inputs or =resources")
    pruned = _KINDS[context.argument] & ~lowered_modes(shader)
    usages = shader_usage(shader, pruned)
    unused: set[Variable] = set()
    for variable in shader.variables:
        if not variable.mode & pruned or _matters_unused(variable):
            continue
        usage = usages.get(variable)
        if usage is None:
            unused.add(variable)
        elif not usage.written and not usage.loads and not usage.copies_out:
            usage.remove_unused_derefs()
            unused.add(variable)
    drop_variables(shader, unused)
    return bool(unused)


def lowered_modes(shader: Shader) -> int:
    """The modes whose variables may be reached by number, with no deref to show it."""
    found = 0
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Tex) and "texture_deref" not in instr.roles:
                found |= modes.UNIFORM
            elif isinstance(instr, Intrinsic) and not instr.info.derefs:
                found |= instr.info.reads | instr.info.writes
                if instr.info.name in ("vulkan_resource_index", "get_ssbo_size"):
                    found |= modes.UBO | modes.SSBO | modes.UNIFORM
    return found


def _matters_unused(variable: Variable) -> bool:
    if variable.mode == modes.SHADER_OUT:
        # Built-ins are for fixed-function stages, and an offset is a place in transform feedback.
        parts = declarations_of(variable)
        return variable.initializer is not None or any(p.builtin or p.offset >= 0 for p in parts)
    return asks_for_sample_shading(variable)


def asks_for_sample_shading(variable: Variable) -> bool:
    """Whether an input makes a fragment shader run for each sample, even if nothing reads it."""
    return any(
        part.builtin in ("SampleId", "SamplePosition") or part.has_decoration("Sample")
        for part in declarations_of(variable)
    )
