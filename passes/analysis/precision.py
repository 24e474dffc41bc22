"""Whether a pass may regroup float arithmetic at all. Each instruction's flags come on top."""

from __future__ import annotations

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.shader import Function
from nirkit.passes.context import Context


def may_regroup_floats(function: Function, context: Context) -> bool:
    return not context.exact and FloatControls(function.shader).allows_inexact(16 | 32 | 64)
