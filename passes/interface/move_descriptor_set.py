"""Move the resources of one descriptor set to another, with the bindings that they have."""

from __future__ import annotations

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import DESC_SET
from nirkit.ir.ops.intrinsics import RESOURCE_INDEX
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("move-descriptor-set", "With =FROM:TO: renumber a descriptor set.", CONTROL_FLOW)
def move_descriptor_set(shader: Shader, context: Context) -> bool:
    old, _, new = context.argument.partition(":")
    if not old.isdecimal() or not new.isdecimal():
        raise NirError("move-descriptor-set needs two sets, as in move-descriptor-set=0:2")
    progress = False
    for variable in shader.variables:
        if variable.descriptor_set == int(old):
            variable.descriptor_set, progress = int(new), True
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and instr.info is RESOURCE_INDEX:
                if instr[DESC_SET] == int(old):
                    instr.indices, progress = instr.indices | DESC_SET(int(new)), True
    return progress
