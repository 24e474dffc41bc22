"""Inline every call that is not marked `DontInline`, however large the module becomes."""

from __future__ import annotations

from nirkit.ir.core.shader import Shader
from nirkit.passes.context import Context
from nirkit.passes.control.inline import inline_only
from nirkit.passes.registry import shader_pass


@shader_pass("inline-exhaustively", "Inline calls with no budget.")
def inline_exhaustively(shader: Shader, context: Context) -> bool:
    chosen = {function for function in shader.functions if "DontInline" not in function.hints}
    return inline_only(shader, context, chosen)
