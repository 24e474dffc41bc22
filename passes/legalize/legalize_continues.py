"""Remove the continue bodies of a function, if SPIR-V's continue construct cannot hold one."""

from __future__ import annotations

from nirkit.ir.core.shader import Function
from nirkit.passes.analysis.spirv_exits import (
    has_awkward_continue,
)
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("legalize-continues", "Remove continue bodies that have several ways out.")
def legalize_continues(function: Function, context: Context) -> bool:
    if not has_awkward_continue(function):
        return False
    from nirkit.passes.control.lower_continue_constructs import lower_continue_constructs

    return lower_continue_constructs(function, context)
