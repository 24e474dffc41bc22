"""Inline every call, whatever its hints, for a target that has no calls."""

from __future__ import annotations

from nirkit.ir.core.shader import Shader
from nirkit.passes.context import Context
from nirkit.passes.control.inline import inline
from nirkit.passes.registry import shader_pass


@shader_pass("legalize-calls", "Inline every call, whatever its hints.")
def legalize_calls(shader: Shader, context: Context) -> bool:
    outer = context.options
    context.options = outer | {"inline_all"}
    try:
        return inline(shader, context)
    finally:
        context.options = outer
