"""Move work that only one arm of a branch needs into that arm, so that the others skip it.

Nothing moves into a loop, or past the room that there is in registers. Derivatives, implicit-LOD
samples and subgroup operations stay. So does all that a divergent arm with one of those needs:
they read neighbouring invocations, which may not enter the arm. After a discard or a return, that
holds for a uniform arm too.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Case, Choice, successors
from nirkit.ir.core.graph import Body, Phi, Src
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.effects import is_convergent, may_end_invocation
from nirkit.passes.analysis.cones import affordable_cone, number_instructions
from nirkit.passes.analysis.pressure import Pressure, function_pressure
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_BRANCH_TIME: Final = 4  # what filling an empty arm must save, since it adds a jump
_MAX_DEPTH: Final = 16  # each level reads all that is inside it, so this keeps the pass linear


@function_pass("sink", "Move work into the one branch that needs it.", CONTROL_FLOW)
def sink(function: Function, context: Context) -> bool:
    if not any([isinstance(block.next, Choice) for block in function.blocks()]):
        return False
    pressure = function_pressure(function)
    number_instructions(function)
    return _sink_within(function.body, pressure, _first_exit(function), 0)


def _first_exit(function: Function) -> int:
    """The index of the first block in which an invocation may end."""
    for block in function.blocks():
        if block.jump is not None and block.jump.target is None:
            return block.index
        if any([may_end_invocation(instr) for instr in block.instructions()]):
            return block.index
    return function.body.last.index


def _sink_within(body: Body, pressure: Pressure, first_exit: int, depth: int) -> bool:
    """Last first, so that work whose users have gone into a later branch is seen as theirs."""
    progress = False
    construct = body.last.prev
    while construct is not None and depth < _MAX_DEPTH:
        for arm in construct.bodies:
            if isinstance(construct, Choice) and _sink_into(arm, construct, pressure, first_exit):
                progress = True
            if _sink_within(arm, pressure, first_exit, depth + 1):
                progress = True
        construct = construct.before.prev
    return progress


def _sink_into(arm: Body, choice: Choice, pressure: Pressure, first_exit: int) -> bool:
    if "Flatten" in choice.hints:
        return False
    may_part = isinstance(arm, Case) or pressure.divergence.is_divergent_branch(choice)
    may_part = may_part or first_exit <= choice.before.index
    uses: list[Src] = []
    for block in arm.blocks():
        for instr in block.instructions():
            if may_part and is_convergent(instr):
                return False
            if not isinstance(instr, Phi):
                uses += instr.srcs
        if isinstance(block.next, Choice):
            uses += block.next.branch.srcs
        for successor in successors(block):
            incoming = [phi.incoming(block) for phi in successor.phis()]
            uses += [src for src in incoming if src is not None]
    top = arm.first.index
    uses = [use for use in uses if use.value.block.index < top]
    cone = affordable_cone(uses, choice.before, pressure)
    if cone.time < (_BRANCH_TIME if arm.is_empty() else 1):
        return False
    cone.move_to(arm, choice.before)
    return True
