"""Remove the functions that no entry point reaches."""

from __future__ import annotations

from nirkit.ir.core.shader import Shader
from nirkit.passes.context import Context
from nirkit.passes.control.inline import inline_only
from nirkit.passes.registry import shader_pass


@shader_pass("remove-dead-functions", "Remove the functions that nothing calls.")
def remove_dead_functions(shader: Shader, context: Context) -> bool:
    return inline_only(shader, context, set())
