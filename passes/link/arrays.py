"""Unroll the loops whose counters index varyings, so that those can be taken apart."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Loop, enclosing_loop
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Const
from nirkit.ir.core.shader import Function
from nirkit.passes.analysis.loops import count_trips, counted_values, function_loops
from nirkit.passes.control.loop_unroll import unroll_if_possible
from nirkit.passes.link.accesses import Side, Varying, VaryingAccess
from nirkit.passes.link.boundary import Boundary
from nirkit.passes.link.stage import LinkedStage

_MOST_TRIPS: Final = 32  # as many locations as a device has
_MOST_INSTRUCTIONS: Final = 1024  # in the copies of one loop


def unroll_over_varyings(boundary: Boundary) -> bool:
    """Only where that leaves no dynamic index at either end. A nest takes a call for each level."""
    ends = [_End(boundary.producer, boundary.outputs), _End(boundary.consumer, boundary.inputs)]
    stuck = ends[0].stuck | ends[1].stuck
    return any([end.unroll(stuck) for end in ends])


class _End:
    """`stuck` are the cells of the varyings that stay rigid whatever is unrolled."""

    def __init__(self, stage: LinkedStage, side: Side) -> None:
        self.stuck: set[int] = set()
        self._stage = stage
        self._loops: dict[Varying, set[Loop]] = {}
        self._counted: dict[Loop, set[Instr]] = {}
        self._function = stage.shader.entry_points[0].function
        if not all([varying.is_direct for varying in side.varyings]):
            self._counted = _short_loops(self._function)
        for varying in side.varyings:
            indices = [i for each in varying.reads + varying.stores for i in _dynamic_indices(each)]
            loops = [self._loop_that_counts(index) for index in indices]
            self._loops[varying] = {loop for loop in loops if loop is not None}
            if varying.pinned or any([loop is None for loop in loops]):
                self.stuck.update(varying.cells)

    def unroll(self, stuck: set[int]) -> bool:
        freed = [varying for varying in self._loops if stuck.isdisjoint(varying.cells)]
        wanted = {loop for varying in freed for loop in self._loops[varying]}
        return bool(wanted) and unroll_if_possible(self._function, wanted, self._stage.context)

    def _loop_that_counts(self, index: Instr) -> Loop | None:
        loop = enclosing_loop(index.block)
        while loop is not None:
            if loop in self._counted and index in self._counted[loop]:
                return loop
            loop = enclosing_loop(loop.before)
        return None


def _dynamic_indices(access: VaryingAccess) -> list[Instr]:
    steps = [step for step in access.instr.deref().path() if step is not access.vertex]
    indices = [step.srcs[1].value for step in steps if len(step.srcs) > 1]
    return [index for index in indices if not isinstance(index, Const)]


def _short_loops(function: Function) -> dict[Loop, set[Instr]]:
    """Those that are cheap to unroll, each with the values that this makes constant."""
    controls = FloatControls(function.shader)
    found: dict[Loop, set[Instr]] = {}
    for loop in function_loops(function):
        if not any([hint.startswith(("DontUnroll", "PartialCount")) for hint in loop.hints]):
            size = 1 + sum([len(body.instructions()) for body in loop.bodies])
            most = min(_MOST_TRIPS, _MOST_INSTRUCTIONS // size)
            if count_trips(loop, most, controls) is not None:
                found[loop] = counted_values(loop, controls)
    return found
