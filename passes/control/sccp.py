"""Propagate constants through branches and phis.

This is Wegman and Zadeck's "Constant Propagation with Conditional Branches". A block is taken not
to run until a branch is seen to lead there, and a phi ignores what comes from such blocks. So a
chain of branches that each decide the next is settled in one run, and so is a flag that a loop
could change but never does. Only values are replaced: `dead-cf` removes the decided branches.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Choice, If, Switch, successors
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Block, Branch, Instr, Phi, Src
from nirkit.ir.core.instructions import Alu, Const, Undef
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import at_start
from nirkit.passes.analysis.partial_folding import fold_known, may_ignore_operand
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

# What is known of a value, kept in its `mark`. It only ever moves down this list.
_NOT_SEEN: Final = 0
_NO_VALUE_YET: Final = 1  # a phi that has only met undefined values
_CONSTANT: Final = 2
_VARYING: Final = 3


@function_pass("sccp", "Propagate constants through branches and phis.", CONTROL_FLOW)
def sccp(function: Function, context: Context) -> bool:
    blocks = function.blocks()
    if not any([_has_constant_phi_source(block) for block in blocks]):
        return False
    propagation = _Propagation(function, context.exact)
    propagation.run(blocks)
    progress = False
    for instr, values in propagation.constants.items():
        if instr.mark == _CONSTANT and not isinstance(instr, Const):
            # At the top, so that it keeps no loop alive for the sake of a later use.
            constant = at_start(function.body.first).const(instr.bit_size, values)
            constant.name = instr.name
            instr.replace_with(constant)
            progress = True
    return progress


def _has_constant_phi_source(block: Block) -> bool:
    """Where no phi has one, `constant-folding` has found all that there is to find."""
    phi = block.first
    while isinstance(phi, Phi):
        for src in phi.srcs:
            if isinstance(src.value, Const):
                return True
        phi = phi.next
    return False


class _Propagation:
    def __init__(self, function: Function, exact: bool) -> None:
        self.exact = exact
        self.controls = FloatControls(function.shader)
        self.constants: dict[Instr, tuple[int, ...]] = {}
        self.entered_from: dict[Block, set[Block]] = {function.body.first: set()}
        self.passed_over: set[Block] = set()  # blocks that nothing led to when their turn came
        self.late_blocks: list[Block] = []  # those of them that a back edge has since opened
        self.changed: list[Instr] = []

    def run(self, blocks: list[Block]) -> None:
        """Blocks go in program order, so only a back edge makes anything be looked at twice."""
        for block in blocks:
            instr = block.first
            while instr is not None:
                instr.mark = _NOT_SEEN
                instr = instr.next
            if isinstance(block.next, Choice):
                block.next.branch.mark = _NOT_SEEN
        for block in blocks:
            if block not in self.entered_from:
                self.passed_over.add(block)
                continue
            self._visit(block)
            while self.changed or self.late_blocks:
                if self.changed:
                    self._revisit_users(self.changed.pop())
                else:
                    self._visit(self.late_blocks.pop())

    def _visit(self, block: Block) -> None:
        instr = block.first
        while instr is not None:
            if isinstance(instr, Alu):
                self._compute(instr)
            elif isinstance(instr, Const):
                self._learn(instr, instr.values)
            elif isinstance(instr, Phi):
                self._start_phi(instr)
            else:
                instr.mark = _VARYING
            instr = instr.next
        if isinstance(block.next, Choice):
            self._follow(block.next)
        else:
            for successor in successors(block):
                self._enter(successor, block)

    def _revisit_users(self, value: Instr) -> None:
        use = value.first_use
        while use is not None:
            user = use.user
            if user.mark not in (_NOT_SEEN, _VARYING):
                if isinstance(user, Alu):
                    self._compute(user)
                elif isinstance(user, Phi) and use.block in self.entered_from[user.block]:
                    self._meet(user, use)
                elif isinstance(user, Branch) and isinstance(user.block.next, Choice):
                    self._follow(user.block.next)
            use = use.next_use

    def _follow(self, choice: Choice) -> None:
        values = self._value_of(choice.branch.srcs[0].value)
        choice.branch.mark = _VARYING if values is None else _CONSTANT
        bodies = choice.bodies
        if values is not None and isinstance(choice, If):
            bodies = [choice.then_body if values[0] else choice.else_body]
        elif values is not None and isinstance(choice, Switch):
            bodies = [choice.case_for(values[0])]
        for body in bodies:
            self._enter(body.first, choice.before)

    def _enter(self, block: Block, pred: Block) -> None:
        preds = self.entered_from.get(block)
        if preds is None:
            self.entered_from[block] = {pred}
            if block in self.passed_over:
                self.late_blocks.append(block)
        elif pred not in preds:
            preds.add(pred)
            for phi in block.phis():
                src = phi.incoming(pred)
                if src is not None and phi.mark != _NOT_SEEN:
                    self._meet(phi, src)

    def _start_phi(self, phi: Phi) -> None:
        phi.mark = _NO_VALUE_YET
        preds = self.entered_from[phi.block]
        for src in phi.srcs:
            if src.block in preds:
                self._meet(phi, src)

    def _meet(self, phi: Phi, src: Src) -> None:
        if not isinstance(src.value, Undef) and src.value.mark != _NO_VALUE_YET:
            self._learn(phi, self._value_of(src.value))

    def _compute(self, alu: Alu) -> None:
        for src in alu.srcs:
            if src.value.mark != _CONSTANT and not may_ignore_operand(alu):
                self._learn(alu, None)  # the usual case, in which nothing need be gathered
                return
        known = [self._value_of(src.value) for src in alu.srcs]
        self._learn(alu, fold_known(alu, known, self.exact or alu.exact, self.controls))

    def _value_of(self, value: Instr) -> tuple[int, ...] | None:
        return self.constants[value] if value.mark == _CONSTANT else None

    def _learn(self, instr: Instr, values: tuple[int, ...] | None) -> None:
        """The instruction gives these values on some run; None if they are unknown."""
        earlier = instr.mark
        if earlier == _VARYING or (earlier == _CONSTANT and self.constants[instr] == values):
            return
        if values is None or earlier == _CONSTANT:
            instr.mark = _VARYING
        else:
            instr.mark = _CONSTANT
            self.constants[instr] = values
        if earlier != _NOT_SEEN:
            self.changed.append(instr)
