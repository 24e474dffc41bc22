"""Make each function end only at the end of its body, where one return gives any result."""

from __future__ import annotations

from nirkit.ir.core.shader import Function
from nirkit.passes.context import Context
from nirkit.passes.control._reshape import remove_returns
from nirkit.passes.registry import function_pass


@function_pass("lower-returns", "Replace returns by ifs, breaks and a flag.")
def lower_returns(function: Function, context: Context) -> bool:
    return remove_returns(function)
