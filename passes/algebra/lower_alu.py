"""Remove the operations that the target's options say it lacks, and change nothing else."""

from __future__ import annotations

from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.matrix_algebra import expand_inversion, is_inversion
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.model import LOWER
from nirkit.passes.rules.rewrite import apply_rules


@function_pass("lower-alu", "Apply the `lower` rules that the options turn on.", CONTROL_FLOW)
def lower_alu(function: Function, context: Context) -> bool:
    expanded = "lower_geometry" in context.options and _expand_inversions(function)
    return apply_rules(function, context, (LOWER,)) or expanded


def _expand_inversions(function: Function) -> bool:
    """They are too long for rules, and import has the same expansion."""
    found = [i for i in function.instructions() if isinstance(i, Alu) and is_inversion(i)]
    for alu in found:
        expand_inversion(alu)
    return bool(found)
