"""A function's ifs, switches and loops as structured SPIR-V blocks.

An arm or a case that gives no code gets no block, `if (c) break` is one conditional branch, and a
loop's first test stays in its header, and its last block is its continue construct. Code that
cannot be reached is left out.
"""

from __future__ import annotations

from nirkit.backend.spirv.blocks import Blocks, OutputBlock
from nirkit.backend.spirv.debug_code import DebugCode
from nirkit.backend.spirv.instructions import Instructions
from nirkit.backend.spirv.straight_line import StraightLine
from nirkit.backend.spirv.words import (
    scalar_words,
)
from nirkit.ir.core.constructs import Case, If, Loop, Switch
from nirkit.ir.core.graph import Block, Body, Instr, Jump
from nirkit.ir.core.instructions import Deref, Opaque
from nirkit.ir.errors import NirError
from nirkit.ir.ops.effects import may_end_invocation
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import kind_of
from nirkit.passes.analysis.spirv_exits import closing_test


class BodyWriter:
    def __init__(self, instructions: Instructions, debug: DebugCode | None) -> None:
        self.code = instructions.code
        self.module = self.code.module
        self.blocks = Blocks(self.code, debug)
        self.straight = StraightLine(instructions, self.blocks)

    def write(self, section: list[int]) -> None:
        self.blocks.open(self.blocks.new())
        self._body(self.code.function.body)
        if self.blocks.is_live:
            self.straight.leave_function(None)
        self.blocks.write(section)

    def _body(self, body: Body, stop: If | Block | None = None) -> None:
        block = body.first
        while self.blocks.is_live and block is not stop:
            self.straight.write(block)
            construct = block.next
            if construct is None or construct is stop or not self.blocks.is_live:
                return
            if isinstance(construct, If):
                self._if(construct)
            elif isinstance(construct, Switch):
                self._switch(construct)
            else:
                assert isinstance(construct, Loop)
                self._loop(construct)
            block = construct.after

    def _if(self, construct: If) -> None:
        code = self.code
        condition = code.condition(construct.condition)
        self.blocks.locate(construct.branch)
        if self._conditional_jump(construct, condition):
            return
        self.blocks.leave_header()
        merge = self.blocks.new(construct.after)
        arms: list[OutputBlock] = []
        for body in construct.bodies:
            if merge not in arms and body.last.jump is None and self.straight.gives_no_code(body):
                self.blocks.edge(merge, body.last)
                arms.append(merge)
            else:
                arms.append(self.blocks.new(body.first))
                self.blocks.edge(arms[-1], construct.before)
        self.blocks.branch(condition, arms[0], arms[1], merge, construct)
        for index, body in enumerate(construct.bodies):
            if arms[index] is not merge:
                scope = code.open_scope()
                self.blocks.enter(arms[index])
                self._body(body)
                if self.blocks.is_live:
                    self.blocks.end(op.OpBranch, [self.blocks.edge(merge, body.last)])
                code.close_scope(scope)
        self.blocks.enter(merge)

    def _conditional_jump(self, construct: If, condition: int) -> bool:
        """Write an if with an arm that only breaks or continues; the other arm needs no merge."""
        if construct.hints:
            return False
        for index, body in enumerate(construct.bodies):
            target, other = self.blocks.jump_target(body.last.jump), construct.bodies[1 - index]
            if target is None or not self.straight.gives_no_code(body):
                continue
            rest = self.blocks.new(other.first)
            rest.follows_exit = True
            labels = [self.blocks.edge(target, body.last), self.blocks.edge(rest, construct.before)]
            self.blocks.end(op.OpBranchConditional, [condition, labels[index], labels[1 - index]])
            self.blocks.enter(rest)
            self._body(other)
            for phi in construct.after.phis() if self.blocks.is_live else []:
                type = self.blocks.type_of(phi)
                self.code.define(phi, self.code.get(phi.srcs[0], kind_of(type)), type)
            return True
        return False

    def _switch(self, switch: Switch) -> None:
        code = self.code
        kind = code.integer_kind(code.lanes(switch.selector))
        selector = code.get(switch.selector, kind)
        self.blocks.locate(switch.branch)
        self.blocks.leave_header()
        merge = self.blocks.breaks[switch] = self.blocks.new(switch.after)
        starts = self._case_targets(switch, merge)
        operands = [selector, 0]
        for case in switch.cases:
            if case.is_default:
                operands[1] = starts[case].label
            for literal in case.literals:
                operands += [*scalar_words(kind, literal), starts[case].label]
        control = vocabulary.control_words("SelectionControl", switch.hints)
        code.effect(op.OpSelectionMerge, [merge.label, *control])
        self.blocks.end(op.OpSwitch, operands)
        for case in switch.cases:
            if starts[case] is not merge:
                scope = code.open_scope()
                self.blocks.enter(starts[case])
                self._body(case)
                if self.blocks.is_live:
                    following = merge if case.following is None else starts[case.following]
                    self.blocks.end(op.OpBranch, [self.blocks.edge(following, case.last)])
                code.close_scope(scope)
        self.blocks.enter(merge)

    def _case_targets(self, switch: Switch, merge: OutputBlock) -> dict[Case, OutputBlock]:
        """A case that only leaves starts at the merge. The phis there can tell apart only one."""
        starts: dict[Case, OutputBlock] = {}
        for chain in switch.chains():
            case, jump = chain[0], chain[0].last.jump
            leaves = len(chain) == 1 and (jump is None or jump.target is switch)
            if self.module.features.may_reach_webgl and case.literals:
                leaves = False  # SPIRV-Cross would print a `case` among the ifs of GLSL ES 1.00
            if leaves and self.straight.gives_no_code(case) and not (merge.labels and merge.phis):
                self.blocks.edge(merge, case.last)
                starts[case] = merge
                continue
            for case in chain:
                starts[case] = self.blocks.new(case.first)
                self.blocks.edge(starts[case], switch.before)
        return starts

    def _loop(self, loop: Loop) -> None:
        code, continuing = self.code, loop.continue_body
        header, merge = self.blocks.new(loop.body.first), self.blocks.new(loop.after)
        next = self.blocks.new(loop.bodies[-1].first)
        self.blocks.end(op.OpBranch, [self.blocks.edge(header, loop.before)])
        self.blocks.open(header)
        for phi in header.phis:
            header.results.append(self.module.new_id())
            code.finish(phi, header.results[-1], self.blocks.type_of(phi))
        control = vocabulary.control_words("LoopControl", loop.hints)
        self.blocks.loop_merge = [merge.label, next.label, *control]
        self.blocks.breaks[loop], self.blocks.continues[loop] = merge, next
        scope = code.open_scope()
        last = loop.body.last
        self._body(loop.body, last)
        if self.blocks.is_live and not next.labels and continuing is None and _may_continue(last):
            self._begin_continue_construct(header, next.label)
            self.straight.write(last)
            self.blocks.end(op.OpBranch, [self.blocks.edge(header, last)])
        else:
            self.straight.write(last)
            if self.blocks.is_live:
                self.blocks.end(op.OpBranch, [self.blocks.edge(next, last)])
            code.close_scope(scope)
            self._go_round(continuing, next, header, merge)
        code.close_scope(scope)
        self.blocks.enter(merge)

    def _begin_continue_construct(self, header: OutputBlock, label: int) -> None:
        """Here, where nothing else branches to it. A block that has just begun will do."""
        current = self.blocks.opened[-1]
        if current.follows_exit and not current.words:
            header.words[header.continue_operand] = current.label
        else:
            self.blocks.end(op.OpBranch, [label])
            self.blocks.open(OutputBlock(label, []))

    def _go_round(
        self, body: Body | None, next: OutputBlock, header: OutputBlock, merge: OutputBlock
    ) -> None:
        if body is not None and next.labels:
            self.blocks.enter(next)
            self._continue(body, header, merge)
            return
        values = self.blocks.join(next)
        if body is not None:
            values = [self.module.undefined(self.blocks.type_of(phi)) for phi in header.phis]
        self.blocks.end(op.OpBranch, [self.blocks.edge_with(header, values)])

    def _continue(self, body: Body, header: OutputBlock, merge: OutputBlock) -> None:
        test = closing_test(body)
        self._body(body, test)
        if not self.blocks.is_live:
            raise NirError("a continue body that never ends cannot be written as SPIR-V")
        labels = [self.blocks.edge(header, body.last)]
        if test is None:
            self.blocks.end(op.OpBranch, labels)
            return
        breaking = 0 if test.then_body.first.jump is not None else 1
        labels.insert(breaking, self.blocks.edge(merge, test.bodies[breaking].last))
        self.blocks.end(
            op.OpBranchConditional, [self.code.condition(test.condition), *labels, *test.weights]
        )


def _may_continue(block: Block) -> bool:
    """Whether a body's last block can be the continue construct, as front ends make it."""
    for instr in block.instructions():
        if isinstance(instr, (Jump, Opaque)) or may_end_invocation(instr):
            return False
        # There, spirv-cross would read `a[i]` after it has stepped `i`.
        if any(_is_indexed(src.value) for src in instr.srcs):
            return False
    return True


def _is_indexed(value: Instr) -> bool:
    return isinstance(value, Deref) and any(step.constant_index() < 0 for step in value.path())
