"""Simplify arithmetic by the main rules, and remove what the target's options say it lacks."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.model import LOWER, MAIN
from nirkit.passes.rules.rewrite import apply_rules


@function_pass("algebraic", "Simplify arithmetic by rewrite rules.", CONTROL_FLOW)
def algebraic(function: Function, context: Context) -> bool:
    if function.shader.late_rules_done:
        return False  # the main rules would undo them
    return apply_rules(function, context, (MAIN, LOWER))
