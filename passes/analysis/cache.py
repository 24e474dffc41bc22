"""Analyses that are computed once, and kept on the function until a pass outdates them.

Each analysis has a bit in `Function.analyses`. When a pass reports progress, the pass manager
clears every bit that the pass has not declared that it preserves. So a pass may ask freely before
it edits; one that edits and then needs a fresh answer calls `function.invalidate()` first. All
callers share one result, so none may change it.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Final, TypeVar, cast

from nirkit.ir.core.shader import CONTROL_FLOW, Function

# These look at instructions, so any change outdates them. Those that follow from the control flow
# alone make up `CONTROL_FLOW`.
USAGE: Final = CONTROL_FLOW + 1
SIZE: Final = USAGE << 1
DIVERGENCE: Final = SIZE << 1
PRESSURE: Final = DIVERGENCE << 1
EVERYTHING: Final = (PRESSURE << 1) - 1

_Result = TypeVar("_Result")


def cached(bit: int, function: Function, compute: Callable[[Function], _Result]) -> _Result:
    if not function.analyses & bit:
        function.analysis_results[bit] = compute(function)
        function.analyses |= bit
    return cast(_Result, function.analysis_results[bit])
