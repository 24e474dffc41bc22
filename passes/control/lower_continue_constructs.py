"""Move each loop's continue body to the end of its body.

The loop's `continue` jumps are made to fall there, so there is still one copy of it, which the
invocations of an iteration reach together.
"""

from __future__ import annotations

from nirkit.ir.core.shader import Function
from nirkit.ir.edit.control import loops_within
from nirkit.passes.context import Context
from nirkit.passes.control._reshape import Reshaping, straighten, too_deep
from nirkit.passes.registry import function_pass


@function_pass("lower-continue-constructs", "Make each loop's continue body part of its body.")
def lower_continue_constructs(function: Function, context: Context) -> bool:
    edits = Reshaping(function)
    for loop in loops_within(function.body):
        if loop.continue_body is not None and not straighten(loop, edits):
            raise too_deep(function, "removing a continue body")
    return edits.finish()
