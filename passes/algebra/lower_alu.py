"""Remove the operations that the target's options say it lacks, and change nothing else."""

from __future__ import annotations

from nirkit.ir.shader import CONTROL_FLOW, Function
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.model import LOWER
from nirkit.passes.rules.rewrite import apply_rules


@function_pass("lower-alu", "Apply the `lower` rules that the options turn on.", CONTROL_FLOW)
def lower_alu(function: Function, context: Context) -> bool:
    return apply_rules(function, context, (LOWER,))
