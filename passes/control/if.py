"""Simplify ifs.

- An inverted condition swaps the arms.
- When one arm jumps, the other's code moves after the if. Not when it discards: a driver may keep
  discarded pixels running as helpers, and those skip the other arm only while it is an arm.
- A phi of true and false is the condition.
- An if that the one before it has decided is merged into that (`_threading`).
- A condition is a constant wherever a branch has tested it (`_conditions`).

The same invocations run each instruction together afterwards as before.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import If
from nirkit.ir.core.graph import Body, Instr, Phi
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import at_end, at_start
from nirkit.ir.edit.control import prepend_body, resolve_phis
from nirkit.ir.edit.ssa import repair_ssa
from nirkit.passes.context import Context
from nirkit.passes.control._conditions import use_known_conditions
from nirkit.passes.control._threading import thread
from nirkit.passes.registry import function_pass


@function_pass("if", "Simplify ifs: known and inverted conditions, flags, arms that jump.")
def simplify_ifs(function: Function, context: Context) -> bool:
    if function.body.first is function.body.last:
        return False
    sweep = _Sweep()
    sweep.simplify(function.body)
    for block in function.blocks():  # only now, since threading wants the constants
        if isinstance(block.prev, If):
            sweep.replace_truth_phis(block.prev)
    if sweep.threaded:
        function.invalidate()
        repair_ssa(function)
    return use_known_conditions(function.body) or sweep.progress or sweep.threaded


class _Sweep:
    def __init__(self) -> None:
        self.progress = False
        self.threaded = False

    def simplify(self, body: Body) -> None:
        construct = body.first.next
        while construct is not None:
            if isinstance(construct, If):
                self._uninvert(construct)
                self._hoist_arm(construct)
            for inner in construct.bodies:
                self.simplify(inner)
            previous = construct.before.prev
            if (
                isinstance(previous, If)
                and isinstance(construct, If)
                and thread(previous, construct)
            ):
                self.threaded = True
                construct = previous
            construct = construct.after.next

    def _uninvert(self, construct: If) -> None:
        condition = construct.condition.value
        while (
            isinstance(condition, Alu) and condition.op.name == "inot" and condition.bit_size == 1
        ):
            condition = at_end(construct.before).mov(condition.srcs[0])
            construct.condition.set(condition)
            construct.bodies.reverse()
            construct.set_weights(construct.weights[::-1])
            self.progress = True

    def _hoist_arm(self, construct: If) -> None:
        jumping, other = construct.then_body, construct.else_body
        if jumping.last.jump is None:
            jumping, other = other, jumping
        jump = jumping.last.jump
        if jump is not None and jump.kind != "halt" and not other.is_empty():
            after = construct.after
            resolve_phis(after, other.last)
            prepend_body(other, after)
            self.progress = True

    def replace_truth_phis(self, construct: If) -> None:
        condition = construct.condition.value
        for phi in construct.after.phis():
            if phi.bit_size == 1 and phi.components == 1 and condition.bit_size == 1:
                if_true, if_false = (
                    _truth(phi, construct.then_body),
                    _truth(phi, construct.else_body),
                )
                if if_true == 1 and if_false == 0:
                    phi.replace_with(condition)
                    self.progress = True
                elif if_true == 0 and if_false == 1:
                    phi.replace_with(at_start(construct.after).alu("inot", condition))
                    self.progress = True


def _truth(phi: Phi, arm: Body) -> int:
    """The constant that the phi takes from an arm, or -1."""
    src = phi.incoming(arm.last)
    value: Instr | None = None if src is None else src.value
    return value.values[0] if isinstance(value, Const) else -1
