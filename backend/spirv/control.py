"""A function's ifs, switches and loops as structured SPIR-V blocks.

An arm or a case that gives no code gets no block, `if (c) break` is one conditional branch, and a
loop's first test stays in its header, and its last block is its continue construct. Code that
cannot be reached is left out.
"""

from __future__ import annotations

from nirkit.backend.spirv.debug_code import DebugCode
from nirkit.backend.spirv.instructions import Instructions
from nirkit.backend.spirv.words import (
    scalar_words,
    write,
)
from nirkit.ir.core.flags import Location
from nirkit.ir.core.graph import (
    Block,
    Body,
    Case,
    Construct,
    If,
    Instr,
    Jump,
    Loop,
    Phi,
    Src,
    Switch,
)
from nirkit.ir.core.instructions import Const, Deref, Intrinsic, LoadSymbol, Opaque, Undef
from nirkit.ir.core.types import Type
from nirkit.ir.errors import NirError
from nirkit.ir.ops.effects import may_end_invocation
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import kind_of, vector_of
from nirkit.passes.analysis.spirv_exits import closing_test, is_terminator, terminates_if


class _Target:
    """A block that is branched to, with the values that each edge brings for its phis."""

    def __init__(self, label: int, phis: list[Phi]) -> None:
        self.label = label
        self.phis = phis
        self.labels: list[int] = []
        self.values: list[list[int]] = []
        self.results: list[int] = []  # the ID of each OpPhi; 0 where there is none
        self.words: list[int] = []
        self.follows_exit = False  # its one edge is the other side of a break
        self.continue_operand = 0  # in a loop's header, where in `words` the continue target is


class BodyWriter:
    def __init__(self, instructions: Instructions, debug: DebugCode | None) -> None:
        self.debug = debug
        self.instructions = instructions
        self.code = instructions.code
        self.module = self.code.module
        self.blocks: list[_Target] = []
        self.is_live = False
        self.breaks: dict[Construct, _Target] = {}
        self.continues: dict[Construct, _Target] = {}
        self.loop_merge: list[int] = []  # while the current block is a loop's header
        self.location: Location | None = None

    def write(self, section: list[int]) -> None:
        self._open(self._target())
        self._body(self.code.function.body)
        if self.is_live:
            self._return(None)
        for block in self.blocks:
            write(section, op.OpLabel, [block.label])
            if block is self.blocks[0]:
                section += self.code.declarations
            for index, id in enumerate(block.results):
                if id:
                    words = [self.module.type(self._type(block.phis[index])), id]
                    for label, values in zip(block.labels, block.values, strict=True):
                        words += [values[index], label]
                    write(section, op.OpPhi, words)
            if self.debug is None:
                section += block.words
            else:
                self.debug.weave(block.label, block.words, section, block is self.blocks[0])

    def _target(self, block: Block | None = None) -> _Target:
        return _Target(self.module.new_id(), [] if block is None else block.phis())

    def _type(self, phi: Phi) -> Type:
        return vector_of(self.code.inference.flexible_kind(phi), phi.components)

    def _open(self, target: _Target) -> None:
        self.blocks.append(target)
        self.code.words = target.words
        self.is_live = True
        self.location = None
        if self.debug is not None:
            self.debug.open(target.label)

    def _join(self, target: _Target) -> list[int]:
        """Open a block whose edges are all known; returns the value of each of its phis."""
        self._open(target)
        if not target.labels:
            return [self.module.undefined(self._type(phi)) for phi in target.phis]
        found: list[int] = []
        for index in range(len(target.phis)):
            first = target.values[0][index]
            agree = all(values[index] == first for values in target.values)
            target.results.append(0 if agree else self.module.new_id())
            found.append(target.results[index] or first)
        return found

    def _enter(self, target: _Target) -> None:
        """As `_join`, and the phis take those values. With no edge, the block is unreachable."""
        values = self._join(target)
        if not target.labels:
            self._end(op.OpUnreachable, [])
            return
        for index, phi in enumerate(target.phis):
            if target.results[index]:
                self.code.finish(phi, values[index], self._type(phi))
            else:
                self.code.define(phi, values[index], self._type(phi))

    def _edge(self, target: _Target, pred: Block) -> int:
        """Note that the current block, as `pred`, is about to branch to `target`."""
        values: list[int] = []
        for phi in target.phis:
            src = phi.incoming(pred)
            assert src is not None
            values.append(self.code.get(src, kind_of(self._type(phi))))
        if self.debug is not None:
            self.debug.edge(target.label, pred)
        return self._edge_with(target, values)

    def _edge_with(self, target: _Target, values: list[int]) -> int:
        target.labels.append(self.blocks[-1].label)
        target.values.append(values)
        return target.label

    def _end(self, opcode: int, operands: list[int]) -> None:
        if opcode not in (op.OpBranch, op.OpBranchConditional):
            self._leave_header()
        if self.loop_merge:
            self.blocks[-1].continue_operand = len(self.code.words) + 2
            self.code.effect(op.OpLoopMerge, self.loop_merge)
            self.loop_merge = []
        self.code.effect(opcode, operands)
        self.is_live = False

    def _leave_header(self) -> None:
        """A loop's header can end in nothing but a branch without a merge of its own."""
        if self.loop_merge:
            rest = self._target()
            self._end(op.OpBranch, [rest.label])
            self._open(rest)

    def _body(self, body: Body, stop: If | Block | None = None) -> None:
        block = body.first
        while self.is_live and block is not stop:
            self._block(block)
            construct = block.next
            if construct is None or construct is stop or not self.is_live:
                return
            if isinstance(construct, If):
                self._if(construct)
            elif isinstance(construct, Switch):
                self._switch(construct)
            else:
                assert isinstance(construct, Loop)
                self._loop(construct)
            block = construct.after

    def _is_silent(self, instr: Instr) -> bool:
        """Whether it gives no code where it stands."""
        if isinstance(instr, Deref):
            return not _is_address(instr)
        return isinstance(instr, (Const, Undef, LoadSymbol, Phi)) or instr in self.code.moved

    def _block(self, block: Block) -> None:
        instr, debug = block.first, self.debug if self.is_live else None
        if debug is not None:
            debug.begin_block(block)
        while instr is not None and self.is_live:
            if not self._is_silent(instr):
                self._locate(instr)
                if isinstance(instr, Jump):
                    self._jump(instr)
                elif isinstance(instr, Deref):
                    self.instructions.pointers.define_address(instr)
                elif not instr.components and isinstance(instr, (Intrinsic, Opaque)):
                    self._effect(instr)
                else:
                    self.instructions.emit(instr)
            if debug is not None and self.is_live:
                debug.passed(instr)
            instr = instr.next
        if debug is not None:
            debug.end_block(block)

    def _locate(self, instr: Instr) -> None:
        new, old = instr.flags.location, self.location
        if new is None or new is old:
            return
        if self.debug is not None:
            self.debug.locate(new)
        elif old is None or (new.line, new.column, new.file) != (old.line, old.column, old.file):
            self.code.effect(op.OpLine, [self.module.string(new.file), new.line, new.column])
        self.location = new

    def _effect(self, instr: Instr) -> None:
        is_demotion = isinstance(instr, Intrinsic) and instr.info.name == "demote_if"
        if is_demotion or terminates_if(instr):
            condition, taken, merge = (
                self.code.condition(instr.srcs[0]),
                self._target(),
                self._target(),
            )
            self._branch(condition, taken, merge, merge, None)
            self._open(taken)
            if is_demotion:
                self.instructions.emit(instr)
                self._end(op.OpBranch, [merge.label])
            else:
                self._terminate()
            self._open(merge)
        elif not is_terminator(instr):
            self.instructions.emit(instr)
        elif isinstance(instr, Opaque):
            self._leave_header()
            self.instructions.emit(instr)
            self.is_live = False
        else:
            self._terminate()

    def _terminate(self) -> None:
        environment = self.module.environment
        is_new = (
            environment.version >= 0x10600
            or "SPV_KHR_terminate_invocation" in environment.extensions
        )
        self._end(op.OpTerminateInvocation if is_new else op.OpKill, [])

    def _jump(self, jump: Jump) -> None:
        target = self._jump_target(jump)
        if target is not None:
            self._end(op.OpBranch, [self._edge(target, jump.block)])
        elif jump.kind == "unreachable":
            self._end(op.OpUnreachable, [])
        else:
            self._return(jump.srcs[0] if jump.srcs else None)

    def _return(self, value: Src | None) -> None:
        if self.code.function.result is None:
            self._end(op.OpReturn, [])
        else:
            self._end(op.OpReturnValue, [self.instructions.calls.result(value)])

    def _jump_target(self, jump: Jump | None) -> _Target | None:
        if jump is None or jump.target is None:
            return None
        return (self.breaks if jump.kind == "break" else self.continues)[jump.target]

    def _branch(
        self, condition: int, yes: _Target, no: _Target, merge: _Target, construct: If | None
    ) -> None:
        self._leave_header()
        hints, weights = ([], []) if construct is None else (construct.hints, construct.weights)
        control = vocabulary.control_words("SelectionControl", hints)
        self.code.effect(op.OpSelectionMerge, [merge.label, *control])
        self._end(op.OpBranchConditional, [condition, yes.label, no.label, *weights])

    def _gives_no_code(self, body: Body) -> bool:
        """But for any jump at its end."""
        instr = body.first.first
        while instr is not None and not isinstance(instr, Phi) and self._is_silent(instr):
            instr = instr.next
        return body.first is body.last and (instr is None or isinstance(instr, Jump))

    def _if(self, construct: If) -> None:
        code = self.code
        condition = code.condition(construct.condition)
        self._locate(construct.branch)
        if self._conditional_jump(construct, condition):
            return
        self._leave_header()
        merge = self._target(construct.after)
        arms: list[_Target] = []
        for body in construct.bodies:
            if merge not in arms and body.last.jump is None and self._gives_no_code(body):
                self._edge(merge, body.last)
                arms.append(merge)
            else:
                arms.append(self._target(body.first))
                self._edge(arms[-1], construct.before)
        self._branch(condition, arms[0], arms[1], merge, construct)
        for index, body in enumerate(construct.bodies):
            if arms[index] is not merge:
                scope = code.open_scope()
                self._enter(arms[index])
                self._body(body)
                if self.is_live:
                    self._end(op.OpBranch, [self._edge(merge, body.last)])
                code.close_scope(scope)
        self._enter(merge)

    def _conditional_jump(self, construct: If, condition: int) -> bool:
        """Write an if with an arm that only breaks or continues; the other arm needs no merge."""
        if construct.hints:
            return False
        for index, body in enumerate(construct.bodies):
            target, other = self._jump_target(body.last.jump), construct.bodies[1 - index]
            if target is None or not self._gives_no_code(body):
                continue
            rest = self._target(other.first)
            rest.follows_exit = True
            labels = [self._edge(target, body.last), self._edge(rest, construct.before)]
            self._end(op.OpBranchConditional, [condition, labels[index], labels[1 - index]])
            self._enter(rest)
            self._body(other)
            for phi in construct.after.phis() if self.is_live else []:
                type = self._type(phi)
                self.code.define(phi, self.code.get(phi.srcs[0], kind_of(type)), type)
            return True
        return False

    def _switch(self, switch: Switch) -> None:
        code = self.code
        kind = code.integer_kind(code.lanes(switch.selector))
        selector = code.get(switch.selector, kind)
        self._locate(switch.branch)
        self._leave_header()
        merge = self.breaks[switch] = self._target(switch.after)
        starts = self._case_targets(switch, merge)
        operands = [selector, 0]
        for case in switch.cases:
            if case.is_default:
                operands[1] = starts[case].label
            for literal in case.literals:
                operands += [*scalar_words(kind, literal), starts[case].label]
        control = vocabulary.control_words("SelectionControl", switch.hints)
        code.effect(op.OpSelectionMerge, [merge.label, *control])
        self._end(op.OpSwitch, operands)
        for case in switch.cases:
            if starts[case] is not merge:
                scope = code.open_scope()
                self._enter(starts[case])
                self._body(case)
                if self.is_live:
                    following = merge if case.following is None else starts[case.following]
                    self._end(op.OpBranch, [self._edge(following, case.last)])
                code.close_scope(scope)
        self._enter(merge)

    def _case_targets(self, switch: Switch, merge: _Target) -> dict[Case, _Target]:
        """A case that only leaves starts at the merge. The phis there can tell apart only one."""
        starts: dict[Case, _Target] = {}
        for chain in switch.chains():
            case, jump = chain[0], chain[0].last.jump
            leaves = len(chain) == 1 and (jump is None or jump.target is switch)
            if self.module.features.may_reach_webgl and case.literals:
                leaves = False  # SPIRV-Cross would print a `case` among the ifs of GLSL ES 1.00
            if leaves and self._gives_no_code(case) and not (merge.labels and merge.phis):
                self._edge(merge, case.last)
                starts[case] = merge
                continue
            for case in chain:
                starts[case] = self._target(case.first)
                self._edge(starts[case], switch.before)
        return starts

    def _loop(self, loop: Loop) -> None:
        code, continuing = self.code, loop.continue_body
        header, merge = self._target(loop.body.first), self._target(loop.after)
        next = self._target(loop.bodies[-1].first)
        self._end(op.OpBranch, [self._edge(header, loop.before)])
        self._open(header)
        for phi in header.phis:
            header.results.append(self.module.new_id())
            code.finish(phi, header.results[-1], self._type(phi))
        control = vocabulary.control_words("LoopControl", loop.hints)
        self.loop_merge = [merge.label, next.label, *control]
        self.breaks[loop], self.continues[loop] = merge, next
        scope = code.open_scope()
        last = loop.body.last
        self._body(loop.body, last)
        if self.is_live and not next.labels and continuing is None and _may_continue(last):
            self._begin_continue_construct(header, next.label)
            self._block(last)
            self._end(op.OpBranch, [self._edge(header, last)])
        else:
            self._block(last)
            if self.is_live:
                self._end(op.OpBranch, [self._edge(next, last)])
            code.close_scope(scope)
            self._go_round(continuing, next, header, merge)
        code.close_scope(scope)
        self._enter(merge)

    def _begin_continue_construct(self, header: _Target, label: int) -> None:
        """Here, where nothing else branches to it. A block that has just begun will do."""
        current = self.blocks[-1]
        if current.follows_exit and not current.words:
            header.words[header.continue_operand] = current.label
        else:
            self._end(op.OpBranch, [label])
            self._open(_Target(label, []))

    def _go_round(self, body: Body | None, next: _Target, header: _Target, merge: _Target) -> None:
        if body is not None and next.labels:
            self._enter(next)
            self._continue(body, header, merge)
            return
        values = self._join(next)
        if body is not None:
            values = [self.module.undefined(self._type(phi)) for phi in header.phis]
        self._end(op.OpBranch, [self._edge_with(header, values)])

    def _continue(self, body: Body, header: _Target, merge: _Target) -> None:
        test = closing_test(body)
        self._body(body, test)
        if not self.is_live:
            raise NirError("a continue body that never ends cannot be written as SPIR-V")
        labels = [self._edge(header, body.last)]
        if test is None:
            self._end(op.OpBranch, labels)
            return
        breaking = 0 if test.then_body.first.jump is not None else 1
        labels.insert(breaking, self._edge(merge, test.bodies[breaking].last))
        self._end(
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


def _is_address(deref: Deref) -> bool:
    """Whether it points into a buffer, and something takes it for a number."""
    if deref.bit_size != 64:
        return False
    for use in deref.uses():
        user = use.user
        if isinstance(user, Intrinsic) and user.srcs.index(use) >= user.info.derefs:
            return True
        if not isinstance(user, (Deref, Intrinsic, Opaque)):
            return True
    return False
