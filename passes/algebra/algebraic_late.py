"""Apply the `late` rules, whose results the main rules would undo or fail to see through."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.model import LATE, LOWER
from nirkit.passes.rules.rewrite import apply_rules


@function_pass("algebraic-late", "Apply the rules that must follow all others.", CONTROL_FLOW)
def algebraic_late(function: Function, context: Context) -> bool:
    return apply_rules(function, context, (LATE, LOWER))
