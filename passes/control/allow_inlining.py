"""Take the `DontInline` hint off every function."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("allow-inlining", "Remove DontInline hints.", CONTROL_FLOW)
def allow_inlining(function: Function, context: Context) -> bool:
    progress = "DontInline" in function.hints
    function.hints = [hint for hint in function.hints if hint != "DontInline"]
    return progress
