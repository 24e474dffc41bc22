"""Remove control flow that decides nothing.

That is: an if or switch on a constant or undefined value; an arm or case that is only
`unreachable`; code that cannot be reached; a case that does nothing of its own; a switch with one
case, and a loop that never repeats; a jump to where control would go anyway; and a construct with
no effect and no used value. Shaders are taken to terminate, but a loop stays if it has no `break`
or may be waiting for another invocation.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import If, Loop, Switch
from nirkit.ir.core.graph import Block, Body, Phi
from nirkit.ir.core.instructions import Const, Undef
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.control import clear_from, loops_within, remove_construct
from nirkit.passes.context import Context
from nirkit.passes.control._cases import always_enter, merge_cases
from nirkit.passes.control._idle import idle_constructs
from nirkit.passes.control._reshape import (
    Reshaping,
    can_dissolve,
    dissolve,
    dissolve_switch,
    nest_early_breaks,
    straighten,
)
from nirkit.passes.registry import function_pass

# How control may leave a body.
_FALLS: Final = 1
_BREAKS: Final = 2
_CONTINUES: Final = 4
_BREAKS_SWITCH: Final = 8  # at its very end
_BREAKS_SWITCH_EARLY: Final = 16
_JUMPS: Final = {"break": _BREAKS, "continue": _CONTINUES}


@function_pass("dead-cf", "Remove constant branches, unreachable code and idle constructs.")
def dead_cf(function: Function, context: Context) -> bool:
    body = function.body
    if body.first is body.last:
        return _drop_trailing(body, "return", True)
    sweep = _Sweep(function)
    sweep.simplify(body)
    while sweep.edits.finish():
        sweep.progress = True
        sweep.simplify(body)
    progress = _drop_trailing(body, "return", True) or sweep.progress
    for loop in loops_within(body):
        has_phis = isinstance(loop.bodies[-1].first.first, Phi)
        if _drop_trailing(loop.body, "continue", not has_phis):
            progress = True
    for construct in idle_constructs(function):
        remove_construct(construct)
        progress = True
    return progress


class _Sweep:
    def __init__(self, function: Function) -> None:
        self.edits = Reshaping(function)
        self.progress = False

    def simplify(self, body: Body) -> int:
        """Returns how control may leave the body."""
        leaves = 0
        block = body.first
        while block.next is not None:
            construct = block.next
            if isinstance(construct, If):
                taken = _only_arm(construct)
                if taken is not None:
                    previous = block.prev
                    remove_construct(construct, taken)
                    block = body.first if previous is None else previous.after
                    self.progress = True
                    continue
                ways = self.simplify(construct.then_body) | self.simplify(construct.else_body)
                if ways & _BREAKS_SWITCH:
                    ways ^= _BREAKS_SWITCH
                    ways |= _BREAKS_SWITCH_EARLY
            elif isinstance(construct, Switch):
                ways = self._simplify_switch(construct)
                if len(construct.cases) == 1:
                    resumed = dissolve_switch(construct, self.edits)
                    if resumed is not None:
                        block = resumed
                        leaves |= ways & ~_FALLS
                        self.progress = True
                        continue
            else:
                assert isinstance(construct, Loop)
                ways = self._simplify_loop(construct)
                if ways == _BREAKS:
                    resumed = self._dissolve(construct)
                    if resumed is not None:
                        block = resumed
                        continue
                ways = _FALLS if ways & _BREAKS else 0
            block = construct.after
            leaves |= ways & ~_FALLS
            if not ways & _FALLS:
                self._clear(block)
                return leaves
        jump = block.jump
        if jump is not None and isinstance(jump.target, Switch):
            return leaves | _BREAKS_SWITCH
        return leaves | (_FALLS if jump is None else _JUMPS.get(jump.kind, 0))

    def _simplify_switch(self, switch: Switch) -> int:
        selector = switch.selector.value
        if isinstance(selector, (Const, Undef)) and len(switch.cases) > 1:
            bits = selector.values[0] if isinstance(selector, Const) else 0
            always_enter(switch, switch.case_for(bits), self.edits)
            self.progress = True
        ways = 0
        for case in switch.cases:
            own = self.simplify(case)
            if own & _BREAKS_SWITCH_EARLY and len(switch.cases) > 1:
                nest_early_breaks(switch, case, self.edits)
            ways |= own if case.following is None else own & ~_FALLS
        if merge_cases(switch):
            self.progress = True
        leaves = ways & (_FALLS | _BREAKS_SWITCH | _BREAKS_SWITCH_EARLY)
        return ways & (_BREAKS | _CONTINUES) | (_FALLS if leaves else 0)

    def _simplify_loop(self, loop: Loop) -> int:
        """Returns `_CONTINUES` if it may repeat, and `_BREAKS` unless it must."""
        ways = self.simplify(loop.body)
        continue_body = loop.continue_body
        if continue_body is not None:
            if ways & (_FALLS | _CONTINUES):
                ways = ways & _BREAKS | self.simplify(continue_body)
            else:
                self._clear(continue_body.first)
        return ways & _BREAKS | _CONTINUES if ways & (_FALLS | _CONTINUES) else _BREAKS

    def _dissolve(self, loop: Loop) -> Block | None:
        if not can_dissolve(loop, self.edits) or not straighten(loop, self.edits):
            return None
        return dissolve(loop, self.edits)

    def _clear(self, block: Block) -> None:
        """Undefs stay: the phis that the block leads to need a value from it."""
        instr = block.first
        while isinstance(instr, Undef):
            instr = instr.next
        if instr is not None or block.next is not None:
            clear_from(block)
            self.progress = True


def _only_arm(construct: If) -> Body | None:
    condition = construct.condition.value
    if isinstance(condition, Const):
        return construct.then_body if condition.values[0] else construct.else_body
    if isinstance(condition, Undef):
        # The arm that jumps, if any, so that a loop keeps its way out.
        return construct.else_body if construct.then_body.last.jump is None else construct.then_body
    if _is_unreachable(construct.then_body):
        return construct.else_body
    return construct.then_body if _is_unreachable(construct.else_body) else None


def _is_unreachable(body: Body) -> bool:
    jump = body.first.jump
    return jump is not None and jump.prev is None and jump.kind == "unreachable"


def _drop_trailing(body: Body, kind: str, within_ifs: bool) -> bool:
    last = body.last
    jump = last.jump
    progress = False
    if jump is not None and jump.kind == kind and not jump.srcs:
        jump.remove()
        progress = True
    if within_ifs and last.first is None and isinstance(last.prev, If):
        for arm in last.prev.bodies:
            if _drop_trailing(arm, kind, True):
                progress = True
    return progress
