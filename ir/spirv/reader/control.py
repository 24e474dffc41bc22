"""Build ifs, switches and loops from a function's tree.

A jump can leave only its innermost loop or switch. An exit from further out sets a flag, and is
passed on after each in between. Phis and flags are locals until the whole function has been built.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import Loop
from nirkit.ir.core.graph import Construct, Instr
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import BOOL
from nirkit.ir.edit.builder import Builder, at_end
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.decorations import mark_result
from nirkit.ir.spirv.reader.dispatch import begin_instruction, read_instruction
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.opaque import read_opaque
from nirkit.ir.spirv.reader.structure import (
    BasicBlock,
    BranchTarget,
    Exit,
    Node,
    Repetition,
    Selection,
    SwitchNode,
)
from nirkit.ir.spirv.reader.values import malformed


class _Open:
    """A loop or switch being built, the targets that it serves, and those that pass through it."""

    def __init__(
        self, construct: Construct, targets: list[BranchTarget], outer: _Open | None
    ) -> None:
        self.construct = construct
        self.outer = outer
        self.loop: _Open | None = None if outer is None else outer.loop  # the innermost
        if isinstance(construct, Loop):
            self.loop = self
        self.targets = targets
        self.passing: list[BranchTarget] = []


class ControlBuilder:
    def __init__(self, frame: Frame, phis: dict[int, Variable], result_bits: int) -> None:
        self.frame = frame
        self._result_bits = result_bits  # the flags of each return of a value
        self._returned: Instr | None = None  # by the latest block
        self.phis = phis
        self.flags: dict[BranchTarget, Variable] = {}
        self.needs_repair = False  # whether some path was added that can never be taken
        self._open: _Open | None = None
        self._depth = -1

    def build(self, nodes: list[Node]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise NirError(f"control flow is nested deeper than the limit of {MAX_NESTING} levels")
        for node in nodes:
            if self.frame.block.jump is not None:
                break
            if isinstance(node, BasicBlock):
                self._code(node)
            elif isinstance(node, Exit):
                self._exit(node.target, True)
            elif isinstance(node, Selection):
                self._selection(node)
            elif isinstance(node, Repetition):
                self._repetition(node)
            else:
                assert isinstance(node, SwitchNode)
                self._switch(node)
        self._depth -= 1

    def _code(self, code: BasicBlock) -> None:
        frame = self.frame
        frame.epoch += 1
        frame.located = frame.scoped
        for inst in code.instructions:
            begin_instruction(frame, inst)
            if inst[0] == op.OpPhi:
                frame.values[inst[2]] = aggregates.load(frame, frame.deref_var(self.phis[inst[2]]))
            else:
                read_instruction(frame, inst)
            if frame.module.spreads:
                mark_result(frame, inst)
        inst = frame.module.current = code.terminator
        frame.flags = frame.located
        for phi, id in code.outgoing:
            variable, value = self.phis[phi], frame.value(id)
            if value.type is not variable.type:
                raise malformed(f"%{id} does not have the type of the phi %{phi}")
            aggregates.store(frame, frame.deref_var(variable), value)
        if inst[0] == op.OpReturnValue:
            value = frame.value(inst[1])
            if frame.function.result is not value.type:
                raise malformed(f"%{inst[1]} is not what the function returns")
            if frame.result is not None:
                aggregates.store(frame, frame.result, value)
            else:
                self._returned = frame.mov(frame.lanes_of(value))
        elif inst[0] == op.OpUnreachable:
            frame.jump("unreachable")
        elif inst[0] in (op.OpKill, op.OpTerminateInvocation):
            frame.intrinsic("terminate", [])
            frame.jump("halt")
        elif inst[0] in vocabulary.OPAQUE_TERMINATORS:
            read_opaque(frame, inst)
            frame.jump("halt")

    def _exit(self, target: BranchTarget, raise_flag: bool) -> None:
        frame = self.frame
        if target.jump == "return":
            self._return()
            return
        inner = self._open
        assert inner is not None
        for reachable in (inner, inner.loop):
            if reachable is not None and target in reachable.targets:
                frame.jump(target.jump, reachable.construct)
                return
        if target not in self.flags:
            self.flags[target] = frame.function.add_local("", BOOL)
        if target not in inner.passing:
            inner.passing.append(target)
            _set(at_end(inner.construct.before), self.flags[target], False)
        if raise_flag:
            _set(frame, self.flags[target], True)
        frame.jump("break", inner.construct)
        self.needs_repair = True

    def _return(self) -> None:
        jump = self.frame.jump("return")
        if self._returned is not None:
            jump.add_src(self._returned)
            jump.flags = jump.flags.with_bits(self._result_bits)
            self._returned = None

    def _begin(self, targets: list[BranchTarget]) -> Loop:
        loop = self.frame.begin_loop()
        self._open = _Open(loop, targets, self._open)
        return loop

    def _end(self) -> None:
        frame, inner = self.frame, self._open
        assert inner is not None
        self._open = inner.outer
        frame.leave(inner.construct)
        for target in inner.passing:
            test = frame.begin_if(frame.load(frame.deref_var(self.flags[target])))
            self._exit(target, False)
            frame.leave(test)

    def _begin_region(self, end: BranchTarget) -> None:
        """A loop of one trip, if `end` is reached from anywhere but the last place."""
        if end.exits:
            self._begin([end])
            self._depth += 1

    def _end_region(self, end: BranchTarget) -> None:
        if end.exits:
            if self.frame.block.jump is None:
                self.frame.jump("break")
            self._depth -= 1
            self._end()

    def _region(self, nodes: list[Node], end: BranchTarget) -> None:
        self._begin_region(end)
        self.build(nodes)
        self._end_region(end)

    def _selection(self, node: Selection) -> None:
        frame, header = self.frame, node.header
        frame.module.current = header.terminator
        is_choice = header.terminator[0] == op.OpBranchConditional
        condition = frame.ssa(header.terminator[1]) if is_choice else frame.boolean(True)
        self._begin_region(node.end)
        construct = frame.begin_if(condition)
        construct.branch.flags = frame.located
        if header.merge and header.merge[0] == op.OpSelectionMerge:
            construct.hints = vocabulary.hints_of("SelectionControl", header.merge[2:])
        if is_choice:
            construct.set_weights(header.terminator[4:])
        self.build(node.arms[0])
        frame.enter(construct.else_body)
        self.build(node.arms[1])
        frame.leave(construct)
        self._end_region(node.end)
        self.needs_repair = self.needs_repair or not is_choice

    def _repetition(self, node: Repetition) -> None:
        loop = self._begin([node.end, node.next])
        loop.hints = vocabulary.hints_of("LoopControl", node.header.merge[3:])
        self.build(node.body)
        if node.continuing:
            if node.next.exits:
                self.frame.enter(loop.add_continue_body())
            self._region(node.continuing, node.back)
        self._end()

    def _switch(self, node: SwitchNode) -> None:
        frame = self.frame
        frame.module.current = node.header.terminator
        selector = frame.ssa(node.header.terminator[1])
        switch = frame.begin_switch(selector)
        switch.branch.flags = frame.located
        switch.hints = vocabulary.hints_of("SelectionControl", node.header.merge[2:])
        self._open = _Open(switch, [node.end], self._open)
        mask = (1 << selector.bit_size) - 1  # a small signed literal is sign-extended
        for chain in node.chains:
            for case in chain:
                frame.enter(
                    switch.add_case([each & mask for each in case.literals], case.is_default)
                )
                if case.falls_to is not None:
                    self._region(case.body, case.falls_to.start)
                else:
                    self.build(case.body)
                    if frame.block.jump is None:
                        frame.jump("break", switch)
        self._end()


def _set(builder: Builder, flag: Variable, value: bool) -> None:
    builder.store(builder.deref_var(flag), builder.boolean(value))
