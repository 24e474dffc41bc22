"""Unroll loops whose trip count is known, completely.

A loop marked `Unroll` is unrolled if the cost model has room for it, and otherwise keeps its hint
for the driver. `DontUnroll` forbids it, and `PartialCount` limits the copies. Other loops are
unrolled where that lets a local array become SSA values, unless they sample, or where the result is
a little arithmetic. Drivers unroll too, knowing their own costs; a target that has no driver after
it sets `prefer_unroll`, and gets every short or marked loop unrolled, whatever the module's size.

The copies go into the loop's own body, which then never repeats: any further `break` still has its
target, until the loop is dissolved.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import Choice, Loop, enclosing_loop
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Call, Const, Deref, Intrinsic, Opaque, Tex
from nirkit.ir.core.op_info import LOADS, STORES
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
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.passes.analysis.cost import UnrollingBudget, construct_size, instruction_size
from nirkit.passes.analysis.loops import (
    Trips,
    count_trips,
    counted_values,
    function_loops,
    may_be_counted,
)
from nirkit.passes.context import Context
from nirkit.passes.control._reshape import Reshaping, can_dissolve, dissolve, straighten
from nirkit.passes.registry import function_pass

# The most that the copies of one loop may hold, in the cost model's units.
_HINTED_SIZE: Final = 512
_ARRAY_SIZE: Final = 1024
_NEST_SIZE: Final = 128  # for a marked loop whose every copy would keep a loop of its own
_SMALL_SIZE: Final = 32
_DRIVERLESS_HINTED_SIZE: Final = 32768
_MAX_HINTED_TRIPS: Final = 1024
_MAX_TRIPS: Final = 32
_MAX_LEVELS: Final = 4  # of loops in one that is unrolled; this keeps a deep nest linear


@function_pass("loop-unroll", "Unroll loops with a known trip count, within a budget.")
def loop_unroll(function: Function, context: Context) -> bool:
    loops = function_loops(function)
    if not loops:
        return False
    edits = Reshaping(function)
    planner = _Planner(function, context, edits)
    chosen: list[tuple[Loop, Trips]] = []
    levels: dict[Loop, int] = {}  # of loops within each
    for loop in loops:
        within = levels.get(loop, 0)
        trips = planner.plan(loop) if within < _MAX_LEVELS else None
        if trips is not None:
            chosen.append((loop, trips))
            within = _MAX_LEVELS  # the loops around it wait until its copies are folded
        outer = enclosing_loop(loop.before)
        if outer is not None:
            levels[outer] = max(levels.get(outer, 0), within + 1)
    return _unroll_all(chosen, edits, context)


def unroll_if_possible(function: Function, wanted: set[Loop], context: Context) -> bool:
    """Unroll the innermost of these that can be counted, whatever their hints and their cost."""
    edits = Reshaping(function)
    controls = FloatControls(function.shader)
    room = MAX_INSTRUCTIONS // 2 - len(function.instructions())
    waiting: set[Loop | None] = set()
    chosen: list[tuple[Loop, Trips]] = []
    for loop in function_loops(function):
        if loop not in waiting and loop in wanted and may_be_counted(loop):
            size = 1 + sum([len(body.instructions()) for body in loop.bodies])
            trips = count_trips(loop, min(_MAX_HINTED_TRIPS, max(0, room) // size), controls)
            if trips is not None and can_dissolve(loop, edits):
                chosen.append((loop, trips))
                waiting.add(loop)
                room -= trips.count * size
        if loop in waiting:
            waiting.add(enclosing_loop(loop.before))
    return _unroll_all(chosen, edits, context)


def _unroll_all(chosen: list[tuple[Loop, Trips]], edits: Reshaping, context: Context) -> bool:
    for loop, trips in chosen:
        if straighten(loop, edits):
            _unroll(loop, trips, edits)
            context.count("loops unrolled")
    return edits.finish()


class _Planner:
    """Says which loops are worth their copies, and pays for those."""

    def __init__(self, function: Function, context: Context, edits: Reshaping) -> None:
        self.function = function
        self.context = context
        self.edits = edits
        self.controls = FloatControls(function.shader)
        self.driverless = not context.has_driver
        self.instructions_left = -1  # before the limit on a module; counted when first needed
        self.promised = 0  # of the budget, to inner loops that the next run will unroll

    def plan(self, loop: Loop) -> Trips | None:
        if "DontUnroll" in loop.hints or not may_be_counted(loop):
            return None
        trip = _Trip(loop, counted_values(loop, self.controls))
        budget = self._budget()
        later = self._size_of_nest(loop, trip) if trip.indexes_in_nest else 0
        trip.indexes_array = trip.indexes_array or later > 0
        allowed = self._size_limit(loop, trip)
        if self.context.for_size and not self.driverless:
            allowed = min(allowed, trip.rolled_size)
        elif not self.driverless:
            room = budget.room(trip.indexes_array) - self.promised
            allowed = min(allowed, trip.rolled_size + max(0, room))
        most = min(_trip_limit(loop), max(1, allowed // (later or trip.size)))
        if self.instructions_left < 0:
            self.instructions_left = max(
                0, MAX_INSTRUCTIONS // 2 - len(self.function.instructions())
            )
        most = min(most, self.instructions_left // trip.instructions)
        trips = count_trips(loop, most, self.controls)
        if trips is None or not can_dissolve(loop, self.edits):
            return None
        budget.spend(trips.count * trip.size - trip.rolled_size)
        self.promised += trips.count * max(0, later - trip.size)
        self.instructions_left -= trips.count * trip.instructions
        return trips

    def _size_of_nest(self, loop: Loop, trip: _Trip) -> int:
        """Of one copy with its inner loops unrolled, if it takes that to free an array; or 0.

        The outer loop goes first. Each inner one then indexes the array by its own counter.
        """
        if trip.indexes_array and trip.steers_loop:
            # In a triangle, as in a sort, the inner loop runs half as often as this one on average.
            trips = count_trips(loop, _MAX_TRIPS, self.controls)
            longest = min(trip.longest_in_nest, trips.count + 1) if trips else trip.longest_in_nest
            return trip.size * max(1, longest // 2)
        inner = loops_within(loop.body)
        if trip.costly or trip.indexes_array or len(inner) > _MAX_LEVELS:
            return 0
        counted = counted_values(loop, self.controls, inner)
        whole = _Trip(loop, counted)
        size = whole.size
        for each in inner if whole.indexes_array else []:
            trips, copy = count_trips(each, _MAX_TRIPS, self.controls), _Trip(each, counted)
            if trips is None or copy.holds_loop or "DontUnroll" in each.hints:
                return 0
            size += trips.count * copy.size
        return size if whole.indexes_array else 0

    def _budget(self) -> UnrollingBudget:
        budget = self.context.unrolling
        if budget is None or budget.shader is not self.function.shader:
            budget = self.context.unrolling = UnrollingBudget(self.function.shader)
        return budget

    def _size_limit(self, loop: Loop, trip: _Trip) -> int:
        if "Unroll" in loop.hints:
            if self.driverless:
                return _DRIVERLESS_HINTED_SIZE
            if trip.indexes_array:
                return _ARRAY_SIZE
            return _NEST_SIZE if trip.holds_loop and not trip.steers_loop else _HINTED_SIZE
        if self.driverless or (trip.indexes_array and not trip.costly):
            return _ARRAY_SIZE
        return 0 if trip.costly or trip.accesses_memory else _SMALL_SIZE


class _Trip:
    """What one copy of a loop's body will be like, once its counters are constants."""

    def __init__(self, loop: Loop, counted: set[Instr]) -> None:
        self.size = 0
        self.rolled_size = construct_size(loop)  # of the loop as it is
        self.instructions = 1
        self.indexes_array = False  # a counter picks an element of a temporary
        self.indexes_in_nest = False  # in an inner loop, something picks one at run time
        self.longest_in_nest = 0  # of the arrays where that is not by this loop's counter
        self.holds_loop = False
        self.steers_loop = False  # a counter starts or bounds an inner loop, which may then go too
        self.accesses_memory = False
        self.costly = False  # it samples, calls, or does anything else but compute, load and store
        for body in loop.bodies:
            for block in body.blocks():
                is_nested = enclosing_loop(block) is not loop
                self.holds_loop = self.holds_loop or is_nested
                for instr in block.instructions():
                    self._add(instr, counted, block is loop.body.first)
                    if is_nested and _picks_element(instr):
                        self._add_nested_pick(instr, counted)
                    if is_nested and (isinstance(instr, Phi) or instr.bit_size == 1):
                        self.steers_loop |= any([src.value in counted for src in instr.srcs])
                construct = block.next
                if construct is not None:
                    self.rolled_size += construct_size(construct)
                    if not isinstance(construct, Choice) or not _is_known(
                        construct.branch.srcs[0].value, counted
                    ):
                        self.size += construct_size(construct)
        self.size = max(1, self.size)

    def _add_nested_pick(self, pick: Instr, counted: set[Instr]) -> None:
        self.indexes_in_nest = True
        array = pick.srcs[0].value
        if isinstance(array, Deref) and pick.srcs[1].value not in counted:
            self.longest_in_nest = max(self.longest_in_nest, array.type.length)

    def _add(self, instr: Instr, counted: set[Instr], at_top: bool) -> None:
        size = instruction_size(instr)
        self.instructions += 1
        self.rolled_size += size
        if instr in counted or (at_top and isinstance(instr, Phi)):
            return
        if isinstance(instr, Deref):
            if _picks_element(instr):
                self.indexes_array = self.indexes_array or instr.srcs[1].value in counted
        elif isinstance(instr, Intrinsic) and instr.info.traits & (LOADS | STORES):
            derefs = [instr.deref(position) for position in range(instr.info.derefs)]
            if not all([deref.mode & modes.TEMPORARY for deref in derefs]):
                self.accesses_memory = True
            elif all([_has_known_path(deref, counted) for deref in derefs]):
                return
        elif isinstance(instr, (Intrinsic, Tex, Call, Opaque)):
            self.costly = True
        self.size += size


def _picks_element(instr: Instr) -> bool:
    return isinstance(instr, Deref) and instr.mode & modes.TEMPORARY != 0 and len(instr.srcs) > 1


def _is_known(value: Instr, counted: set[Instr]) -> bool:
    return value in counted or isinstance(value, Const)


def _has_known_path(deref: Deref, counted: set[Instr]) -> bool:
    steps = [step for step in deref.path() if len(step.srcs) > 1]
    return all([_is_known(step.srcs[1].value, counted) for step in steps])


def _trip_limit(loop: Loop) -> int:
    for hint in loop.hints:
        name, _, operand = hint.partition("=")
        if name == "PartialCount" and operand.isdecimal():
            return min(int(operand), _MAX_HINTED_TRIPS)
    return _MAX_HINTED_TRIPS if "Unroll" in loop.hints else _MAX_TRIPS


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
