"""Record in the header that the late rules have begun. The main rules would undo their work."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, LATE_RULES_DONE, Shader
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("end-main-rules", "Keep the main rules off this shader from now on.", CONTROL_FLOW)
def end_main_rules(shader: Shader, context: Context) -> bool:
    if shader.late_rules_done:
        return False
    shader.info[LATE_RULES_DONE] = "true"
    return True
