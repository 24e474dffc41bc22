"""Let each entry point list only the variables that it uses. The others stay declared."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("unlist-unused", "Take unused variables off the entry points' lists.", CONTROL_FLOW)
def unlist_unused(shader: Shader, context: Context) -> bool:
    progress = any([entry.interface for entry in shader.entry_points])
    for entry in shader.entry_points:
        entry.interface = []  # the writer adds those that are in use by then
    return progress
