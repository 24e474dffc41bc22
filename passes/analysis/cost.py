"""The cost model: how large and how slow code is, and how much larger a module may become.

Inlining and unrolling both copy code, and both ask here first. A driver inlines every call and
obeys every `Unroll` hint itself, so a copy that we leave out costs no speed, while one too many
costs bytes and compile time.

Sizes count the instructions that will be left once locals have become values, so they are about
the same before and after optimisation. Times are those of a GPU that computes lane by lane. The
model's third measure, register pressure, is in `pressure.py`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Body, Construct, Instr, Phi
from nirkit.ir.core.instructions import Alu, Call, Deref, Intrinsic, Opaque, Tex
from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.passes.analysis.cache import SIZE, cached
from nirkit.passes.analysis.lanes import is_move

# Unrolling may add as much as the module had, and this much more, so that a small one has room.
_UNROLLING_SLACK: Final = 192
# Further room, only for the loops that stand between a local array and registers.
_ARRAY_RESERVE: Final = 1024
# Inlining everything may leave this many times what inlining only the small functions
# would, and the slack.
_INLINING_FACTOR: Final = 8
_INLINING_SLACK: Final = 200
# Failing that, a function with several callers is still inlined if it is no larger than this.
_SMALL_FUNCTION: Final = 24
# What a call costs, and each pointer that it passes.
_CALL_SIZE: Final = 3
_ARGUMENT_SIZE: Final = 2
# Instructions that cost nothing still take time to copy, so this many of them count as one.
_FREE_PER_UNIT: Final = 16

# In the time of one addition.
_TRANSCENDENTAL_TIME: Final = 4
_ACCESS_TIME: Final = 1
_TEXTURE_TIME: Final = 16
# Hardware applies these to an operand or a result for nothing.
_MODIFIERS: Final = ("fneg", "fabs", "fsat")


def instruction_time(instr: Instr) -> int:
    if isinstance(instr, Alu):
        op = instr.op
        if is_move(instr) or op.name in _MODIFIERS:
            return 0
        lanes = max([instr.components] + [len(src.swizzle) for src in instr.srcs])
        return lanes * (_TRANSCENDENTAL_TIME if op.approximate else 2 if op.compound else 1)
    if isinstance(instr, Intrinsic):
        return _ACCESS_TIME
    return _TEXTURE_TIME if isinstance(instr, Tex) else 0


def instruction_size(instr: Instr) -> int:
    if isinstance(instr, Alu):
        return 0 if is_move(instr) else 1
    if isinstance(instr, Intrinsic):
        if instr.info.derefs == 0:
            return 0 if instr.info is LOAD_PARAM else 1
        return 0 if _will_be_value(instr.deref()) else 2  # the address, and the access
    return 1 if isinstance(instr, (Phi, Tex, Call, Opaque)) else 0


def construct_size(construct: Construct) -> int:
    """Of its labels and branches alone."""
    return 2 + 2 * len(construct.bodies)


def body_size(body: Body) -> int:
    size = count = 0
    for block in body.blocks():
        instr = block.first
        while instr is not None:
            size += instruction_size(instr)
            count += 1
            instr = instr.next
        if block.next is not None:
            size += construct_size(block.next)
    return max(size, count // _FREE_PER_UNIT)


def function_size(function: Function) -> int:
    return cached(SIZE, function, _measure)


def _measure(function: Function) -> int:
    return 1 + body_size(function.body)


def _will_be_value(deref: Deref) -> bool:
    """Whether it points into a temporary, with no dynamic index."""
    if not deref.mode & modes.TEMPORARY:
        return False
    step: Deref | None = deref
    while step is not None and len(step.srcs) < 2:
        step = step.parent
    return step is None


class UnrollingBudget:
    """What unrolling may still add to one module. It lasts for a whole compilation."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        size = sum([function_size(function) for function in shader.functions])
        self._left = min(size, MAX_INSTRUCTIONS // _FREE_PER_UNIT) + _UNROLLING_SLACK

    def room(self, frees_array: bool) -> int:
        return max(0, self._left + (_ARRAY_RESERVE if frees_array else 0))

    def spend(self, growth: int) -> None:
        self._left -= max(0, growth)


def affordable_callees(
    calls: dict[Function, list[Call]],
    wanted: set[Function],
    required: set[Function],
    callbacks: set[Function],
) -> set[Function]:
    """Which of the `wanted` functions to inline. `calls` lists callees before their callers.

    It is all of them, or else only those that add next to nothing. Filling the budget to the brim
    would gain no speed, and the next `-O` would find a larger module and fill a larger budget.
    The `callbacks` stay in the module even when their calls are inlined.
    """
    sites = _count_sites(calls, callbacks)
    if all([sites[function] == 1 for function in wanted]):
        return wanted
    sizes: dict[Function, int] = {}
    cheap = set(required)
    for function in calls:
        size = sizes[function] = _inlined_size(function, calls, cheap, sizes)
        if function in wanted and (sites[function] == 1 or size <= _SMALL_FUNCTION):
            cheap.add(function)
    modest = sum(
        [sizes[function] for function in calls if function not in cheap or function in callbacks]
    )
    limit = min(_INLINING_FACTOR * modest + _INLINING_SLACK, MAX_INSTRUCTIONS // _FREE_PER_UNIT)
    for function in calls:
        sizes[function] = min(_inlined_size(function, calls, wanted, sizes), limit + 1)
    whole = sum(
        [sizes[function] for function in calls if function not in wanted or function in callbacks]
    )
    return wanted if whole <= limit else cheap


def shrinking_callees(
    calls: dict[Function, list[Call]],
    wanted: set[Function],
    required: set[Function],
    callbacks: set[Function],
) -> set[Function]:
    """As `affordable_callees`, for `-Os`: those that are smaller as copies than as calls."""
    sites = _count_sites(calls, callbacks)
    sizes: dict[Function, int] = {}
    chosen = set(required)
    for function, inner in calls.items():
        count = sites[function]
        sizes[function] = min(_inlined_size(function, calls, chosen, sizes), MAX_INSTRUCTIONS)
        copy = sizes[function] + sum(
            [_call_size(c.callee) for c in inner if c.callee not in chosen]
        )
        if function in wanted and (count - 1) * copy <= (count + 1) * _call_size(function):
            chosen.add(function)
    return chosen


def _call_size(callee: Function) -> int:
    """With the variables that carry its arguments. The callee's own header is about as large."""
    return _CALL_SIZE + sum([_ARGUMENT_SIZE for each in callee.parameters if each.mode])


def _count_sites(
    calls: dict[Function, list[Call]], callbacks: set[Function]
) -> dict[Function, int]:
    sites = {function: int(function in callbacks) for function in calls}
    for each in calls.values():
        for call in each:
            sites[call.callee] += 1
    return sites


def _inlined_size(
    function: Function,
    calls: dict[Function, list[Call]],
    inlined: set[Function],
    sizes: dict[Function, int],
) -> int:
    size = function_size(function)
    for call in calls[function]:
        if call.callee in inlined:
            size += max(0, sizes[call.callee] - 2)  # the call goes, and so does the callee's header
    return size
