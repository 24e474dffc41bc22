"""Unroll loops whose trip count is known, completely.

A loop marked `Unroll` has a large budget and one marked `DontUnroll` none. Others are unrolled
where that lets a local array become SSA values, unless they sample, or where the result is a
little arithmetic. Drivers unroll too, knowing their own costs; a target that has no driver after it
sets `prefer_unroll`, and gets every short loop unrolled.

The copies go into the loop's own body, which then never repeats: any further `break` still has its
target, until the loop is dissolved.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr, Loop, enclosing_loop
from nirkit.ir.core.instructions import Alu, Call, Const, Deref, Intrinsic, Opaque, Tex
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import after, at_end, at_start
from nirkit.ir.edit.clone import Cloner
from nirkit.ir.edit.control import (
    delete_body,
    extract,
    loops_within,
    remove_construct,
    splice,
)
from nirkit.ir.edit.ssa import local_for
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.intrinsics import LOAD_PARAM, LOADS, STORES
from nirkit.passes.analysis.loops import Trips, count_trips, induction_variables
from nirkit.passes.context import Context
from nirkit.passes.control._reshape import Reshaping, can_dissolve, dissolve, straighten
from nirkit.passes.registry import function_pass

# The most operations that the copies of one loop may hold.
_HINTED_BUDGET: Final = 32768
_ARRAY_BUDGET: Final = 1024
_SMALL_BUDGET: Final = 48
_MAX_HINTED_TRIPS: Final = 1024
_MAX_TRIPS: Final = 32
_MAX_LEVELS: Final = 4  # of loops in one that is unrolled; this keeps a deep nest linear


@function_pass("loop-unroll", "Unroll loops with a known trip count, within a budget.")
def loop_unroll(function: Function, context: Context) -> bool:
    loops = loops_within(function.body)
    if not loops:
        return False
    edits = Reshaping(function)
    room = MAX_INSTRUCTIONS // 2 - len(function.instructions())
    generous = "prefer_unroll" in context.options
    controls = FloatControls(function.shader)
    chosen: list[tuple[Loop, Trips]] = []
    levels: dict[Loop, int] = {}  # of loops within each
    for loop in loops:
        within = levels.get(loop, 0)
        if within < _MAX_LEVELS and "DontUnroll" not in loop.hints:
            instructions = [instr for body in loop.bodies for instr in body.instructions()]
            limit = _trip_limit(loop, instructions, generous, controls)
            trips = count_trips(loop, min(limit, room // (len(instructions) + 1)), controls)
            if trips is not None and can_dissolve(loop, edits):
                chosen.append((loop, trips))
                room -= trips.count * len(instructions)
                within = _MAX_LEVELS  # the loops around it wait until its copies are folded
        outer = enclosing_loop(loop.before)
        if outer is not None:
            levels[outer] = max(levels.get(outer, 0), within + 1)
    for loop, trips in chosen:
        if straighten(loop, edits):
            _unroll(loop, trips, edits)
            context.count("loops unrolled")
    return edits.finish()


def _trip_limit(
    loop: Loop, instructions: list[Instr], generous: bool, controls: FloatControls
) -> int:
    size = 1
    accesses_memory = False
    costly = False  # it samples, calls, or does anything else but compute, load and store
    for instr in instructions:
        if isinstance(instr, (Alu, Intrinsic, Tex, Call, Opaque)):
            size += 1
            costly = costly or not isinstance(instr, (Alu, Intrinsic))
            if isinstance(instr, Intrinsic):
                costly = costly or not instr.info.traits & (LOADS | STORES)
                accesses_memory = accesses_memory or not _is_temporary_access(instr)
    if "Unroll" in loop.hints:
        return min(_MAX_HINTED_TRIPS, _HINTED_BUDGET // size)
    if generous or (not costly and _indexes_local_array(loop, controls)):
        budget = _ARRAY_BUDGET
    else:
        budget = 0 if costly or accesses_memory else _SMALL_BUDGET
    return max(1, min(_MAX_TRIPS, budget // size))


def _is_temporary_access(instr: Intrinsic) -> bool:
    return all([instr.deref(i).mode & modes.TEMPORARY for i in range(instr.info.derefs)])


def _indexes_local_array(loop: Loop, controls: FloatControls) -> bool:
    """Whether the index of a temporary follows from the induction variables alone."""
    pending: list[Instr] = list(induction_variables(loop, controls))
    known = set(pending)
    while pending:
        for use in pending.pop().uses():
            user = use.user
            if isinstance(user, Deref) and user.mode & modes.TEMPORARY:
                return True
            if isinstance(user, Alu) and user not in known:
                if all([src.value in known or isinstance(src.value, Const) for src in user.srcs]):
                    known.add(user)
                    pending.append(user)
    return False


def _unroll(loop: Loop, trips: Trips, edits: Reshaping) -> None:
    _pass_results_through_variables(loop, edits)
    pattern = extract(loop.body.first, loop.body.last)
    for outcomes in trips.outcomes:
        cloner = Cloner()
        copy = cloner.clone_body(pattern)
        twins = [(cloner.blocks.get(test.before), arm) for test, arm in outcomes]
        decided = [(block.next, arm) for block, arm in twins if block is not None]
        for twin, arm in reversed(decided):  # an arm that jumps takes the later ones with it
            assert twin is not None
            remove_construct(twin, twin.bodies[arm])
        splice(copy, loop.body.last, None)
        if loop.body.last.jump is not None:
            break
    delete_body(pattern)
    if loop.body.last.jump is None:
        at_end(loop.body.last).jump("break")
    dissolve(loop, edits)


def _pass_results_through_variables(loop: Loop, edits: Reshaping) -> None:
    """What follows the loop must see the value that the last copy to run has made."""
    inside = set(loop.body.blocks())
    for instr in reversed(loop.body.instructions()):
        outside = [use for use in instr.uses() if use.block not in inside]
        if not outside:
            continue
        builder = at_start(loop.after)
        is_parameter = isinstance(instr, Intrinsic) and instr.info is LOAD_PARAM
        if is_parameter or isinstance(instr, (Deref, Const)):
            result = instr.blank_copy()
            for src in instr.srcs:
                result.add_src(src.value)
            builder.flags = instr.flags
            builder.insert(result)
        else:
            variable = edits.add_variable(local_for(edits.function, instr))
            result = builder.load(builder.deref_var(variable))
            builder = after(instr)
            builder.store(builder.deref_var(variable), instr)
        for use in outside:
            use.set(result)
