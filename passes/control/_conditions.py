"""Use what a branch tells: its condition is true in one arm, and false in the other.

The same holds for the rest of the body when the other arm jumps, and for the operands of a true
`iand`, a false `ior` and an `inot`.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import If
from nirkit.ir.core.graph import Block, Body, Instr, Phi, Src
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.edit.control import constructs, insert_before_use


def use_known_conditions(body: Body) -> bool:
    facts = _Facts()
    facts.apply(body)
    return facts.progress


class _Facts:
    def __init__(self) -> None:
        self.known: dict[Instr, bool] = {}
        self.progress = False

    def apply(self, body: Body) -> None:
        size = len(self.known)
        self._apply_to_block(body.first)
        for construct in constructs(body):
            if isinstance(construct, If):
                self._apply_to_if(construct)
            else:
                for inner in construct.bodies:
                    self.apply(inner)
            self._apply_to_block(construct.after)
        self._forget_down_to(size)

    def _apply_to_if(self, construct: If) -> None:
        self._replace(construct.condition)
        condition = construct.condition.value
        size = len(self.known)
        for arm in construct.bodies:
            self._learn(condition, arm is construct.then_body)
            self.apply(arm)
            if self.known:
                for phi in construct.after.phis():
                    src = phi.incoming(arm.last)
                    if src is not None:
                        self._replace(src)
            self._forget_down_to(size)
        then_jumps = construct.then_body.last.jump is not None
        if then_jumps or construct.else_body.last.jump is not None:
            self._learn(condition, not then_jumps)

    def _apply_to_block(self, block: Block) -> None:
        instr = block.first if self.known else None
        while instr is not None:
            if not isinstance(instr, Phi):
                for src in instr.srcs:
                    self._replace(src)
            instr = instr.next

    def _replace(self, src: Src) -> None:
        if src.value.bit_size == 1 and src.value in self.known:
            constant = Const(1, (int(self.known[src.value]),))
            insert_before_use(constant, src)
            src.set(constant)
            self.progress = True

    def _learn(self, condition: Instr, truth: bool) -> None:
        pending = [(condition, truth)]
        budget = 16  # or each of a thousand ifs could walk a chain of a thousand operands
        while pending and budget:
            budget -= 1
            value, truth = pending.pop()
            if value.bit_size != 1 or value.components != 1 or isinstance(value, Const):
                continue
            if not value.has_one_use() and value not in self.known:
                self.known[value] = truth
            if isinstance(value, Alu):
                if value.op.name == "inot":
                    pending.append((value.srcs[0].value, not truth))
                elif value.op.name == ("iand" if truth else "ior"):
                    pending += [(src.value, truth) for src in value.srcs]

    def _forget_down_to(self, size: int) -> None:
        while len(self.known) > size:
            self.known.popitem()
