"""Control flow: branches where a gang's lanes agree, and masks where they may not.

The interpreter's walker gives each instruction to the machine; this one replaces only its way
through constructs. Code under an empty mask is skipped, unless it is short and straight. So a
scalar phi is only ever set, and a real jump only ever taken, for lanes that are active.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Final, cast

from nirkit.backend.llvm.code import FALSE, TRUE, BasicBlock, Term
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.machine import LlvmMachine
from nirkit.backend.llvm.machine.pointer import Pointer
from nirkit.backend.llvm.masking import Masking, may_end
from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.graph import Block, Body, Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import Alu, Call, Const, Deref, Undef
from nirkit.ir.core.shader import Function
from nirkit.ir.errors import NirError
from nirkit.ir.exec.steering import SteeredMachine, Value
from nirkit.ir.exec.walker import Plan, Walker
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.machine import Vector

# An arm of up to this many lanes of arithmetic costs less than a test of its mask.
_SHORT_ARM: Final = 12


class NotUniform(Exception):
    """Something that divergence analysis calls uniform has come out as a vector."""


class _Exits:
    """Where the jumps of a loop go. In a masked loop, they gather lanes in variables."""

    def __init__(self) -> None:
        self.blocks: dict[str, BasicBlock] = {}
        self.waiting: dict[str, Term] = {}


class Writer(Walker):
    def __init__(self, machine: LlvmMachine, function: Function, masking: Masking) -> None:
        super().__init__(cast(SteeredMachine, machine), {})
        self._m = machine
        self._code = machine.code
        self._plan = Plan(function)
        self._masking = masking
        self._values: dict[Instr, Value] = {}
        self._phis: dict[Instr, list[Term]] = {}
        self._carried: dict[Src, Value] = {}  # variables, for uses outside the value's body
        self._exits: dict[Any, _Exits] = {}
        self._blended: set[Block] = set()  # they set their successor's phis under the mask
        self._handlers |= {Phi: self._phi, Jump: self._jump, Call: self._call}
        self._body(function.body)

    # Values.

    def _value(self, src: Src) -> Value:
        if src not in self._carried:
            return self._values[src.value]
        return _mapped(self._carried[src], self._fetched)

    def _fetched(self, carried: Bits) -> Bits:
        term = carried.term
        return carried if term.fixed else self._m.bits_of(self._code.get(term))

    def _vector(self, src: Src) -> Vector:
        value = self._value(src)
        if isinstance(value, list):
            return value
        if src.value.bit_size != 64:
            raise unsupported("arithmetic on a pointer")
        return [self._m.address(value)]

    def _carry(self, instr: Instr, value: Value) -> None:
        """Put a value in variables for each use that LLVM's blocks would not lead it to."""
        made: dict[bool, Value] = {}

        def held(lane: Bits, is_late: bool) -> Bits:
            if lane.term.fixed:
                return lane
            variable = self._m.new_variable(lane.constant(0).term, is_late or lane.term.lanes > 0)
            self._m.blend(variable, lane.term, self._m.mask if is_late else self._m.bits_of(TRUE))
            return self._m.bits_of(variable)

        for use, is_late in self._masking.distant_uses(instr):
            if is_late not in made:
                made[is_late] = _mapped(value, lambda lane: held(lane, is_late))  # noqa: B023
            self._carried[use] = made[is_late]

    def _declare_phis(self, *blocks: Block) -> None:
        code = self._code
        for phi in (phi for block in blocks for phi in block.phis()):
            varies = self._masking.varies(phi)
            self._phis[phi] = [
                code.variable(f"i{phi.bit_size}", varies) for _ in range(phi.components)
            ]
            for variable in self._phis[phi]:
                code.clear(variable)

    def _phi(self, phi: Phi) -> Vector:
        return [self._m.bits_of(self._code.get(variable)) for variable in self._phis[phi]]

    def _leave(self, block: Block) -> None:
        for phi, _ in self._plan.copies.get(block, ()):
            source = phi.incoming(block)
            assert source is not None
            for variable, lane in zip(self._phis[phi], self._vector(source), strict=True):
                if lane.term.lanes and not variable.lanes:
                    raise NotUniform
                if variable.lanes and block in self._blended:
                    self._m.blend(variable, lane.term, self._m.mask)
                else:
                    self._code.set(variable, lane.term)

    def _call(self, call: Call) -> None:
        raise unsupported(f"a call of {call.callee.name}, which cannot be inlined,")

    # Control flow.

    def _body(self, body: Body, result: Term | None = None) -> None:
        """`result` is a variable for the lanes that reach the end, and starts as none."""
        m, block = self._m, body.first
        with ExitStack() as guards:
            while True:
                self._block(block)
                construct = block.next
                if construct is None:
                    break
                if any(map(may_end, self._plan.instructions[block])):
                    guards.enter_context(self._unless_empty())
                if isinstance(construct, If):
                    self._if(construct)
                elif isinstance(construct, Loop):
                    self._loop(construct)
                else:
                    raise unsupported("a switch that is not lowered")
                block = construct.after
                if not block.reachable:
                    return
                if construct in self._masking.leaky:
                    guards.enter_context(self._unless_empty())
            if result is not None and block.jump is None:
                self._code.set(result, (m.bits_of(self._code.get(result)) | m.mask).term)

    @contextmanager
    def _unless_empty(self) -> Iterator[None]:
        m = self._m
        with self._code.when(m.anyone_in(m.mask)):
            m.mask = m.occupied(m.mask)
            yield

    def _block(self, block: Block) -> None:
        instructions = self._plan.instructions[block]
        if self._exits:
            self._m.spend(len(instructions) + 1)
        for instr in instructions:
            self._m.line = instr.line
            try:
                value = self._handlers[type(instr)](instr)
            except NirError as error:
                error.line = error.line or instr.line
                raise
            if value is not None:
                self._values[instr] = value
                self._carry(instr, value)
        if block.jump is None and not isinstance(block.next, Loop):
            self._leave(block)

    def _jump(self, jump: Jump) -> None:
        m, code = self._m, self._code
        if jump.kind == "unreachable":
            m.undefined_if(m.bits_of(TRUE), "reaches `unreachable`")
        if jump.target is None:
            return
        exits = self._exits[jump.target]
        if jump.target not in self._masking.masked:
            self._leave(jump.block)
            code.leave_for(exits.blocks[jump.kind])
            return
        self._blended.add(jump.block)
        self._leave(jump.block)
        waiting = exits.waiting[jump.kind]
        code.set(waiting, (m.bits_of(code.get(waiting)) | m.mask).term)

    def _if(self, construct: If) -> None:
        m, code, before = self._m, self._code, self._m.mask
        condition = self._vector(construct.condition)[0]
        condition = condition if condition.bits == 1 else ~condition.equals(0)
        self._declare_phis(construct.after)
        through = code.holding(FALSE, True) if construct in self._masking.leaky else None
        if not condition.term.lanes:
            available, after = code.function.available, code.block("endif")
            arms = code.block("then"), code.block("else")
            code.branch(condition.term, *arms)
            for arm, body in zip(arms, construct.bodies, strict=True):
                code.start(arm, dict(available))
                m.mask = before
                self._body(body, through)
                code.jump(after)
            code.start(after, available)
        elif not self._masking.may_part(construct):
            raise NotUniform
        else:
            self._blended.add(construct.else_body.last)
            for lanes, body in zip((condition, ~condition), construct.bodies, strict=True):
                m.mask = before & lanes
                with ExitStack() as guard:
                    if not _is_short(body):
                        guard.enter_context(self._unless_empty())
                    self._body(body, through)
        m.mask = before if through is None else m.bits_of(code.get(through))

    def _loop(self, loop: Loop) -> None:
        m, before = self._m, self._m.mask
        self._declare_phis(*[body.first for body in loop.bodies], loop.after)
        self._leave(loop.before)
        self._exits[loop] = exits = _Exits()
        if loop in self._masking.masked:
            self._masked_loop(loop, exits)
        else:
            self._plain_loop(loop, exits)
        del self._exits[loop]
        is_leaky = loop in self._masking.leaky
        m.mask = m.bits_of(self._code.get(exits.waiting["break"])) if is_leaky else before

    def _plain_loop(self, loop: Loop, exits: _Exits) -> None:
        m, code, mask, available = self._m, self._code, self._m.mask, self._code.function.available
        head = code.block("loop")
        exits.blocks = {kind: code.block(kind) for kind in ("break", "continue")}
        code.jump(head)
        code.start(head, dict(available))
        self._body(loop.body)
        code.jump(exits.blocks["continue"])
        code.start(exits.blocks["continue"], dict(available))
        m.mask = mask
        self._end_iteration(loop, None)
        m.mask = mask
        self._check_steps(loop)
        code.jump(head)
        code.start(exits.blocks["break"], available)

    def _masked_loop(self, loop: Loop, exits: _Exits) -> None:
        m, code = self._m, self._code
        going = code.holding(m.mask.term, varying=True)
        exits.waiting = {"break": code.holding(FALSE, varying=True), "continue": going}
        if loop in self._masking.continued:
            self._blended.add(loop.body.last)
        with code.looping() as go_on_if:
            m.mask = m.occupied(m.bits_of(code.get(going)))
            code.clear(going)
            self._body(loop.body, going)
            if loop.continue_body is not None:
                m.mask = m.bits_of(code.get(going))
                code.clear(going)
                with self._unless_empty():
                    self._end_iteration(loop, going)
            m.mask = m.bits_of(code.get(going))
            go_on_if(m.anyone_in(m.mask))
            self._check_steps(loop)

    def _end_iteration(self, loop: Loop, result: Term | None) -> None:
        if loop.continue_body is not None and loop.continue_body.first.reachable:
            self._body(loop.continue_body, result)

    def _check_steps(self, loop: Loop) -> None:
        self._m.line = next((instr.line for instr in loop.body.instructions() if instr.line), 0)
        self._m.check_steps()


def _mapped(value: Value, change: Any) -> Value:
    return value.mapped(change) if isinstance(value, Pointer) else [change(lane) for lane in value]


def _is_short(body: Body) -> bool:
    work = [i for i in body.first.instructions() if not isinstance(i, (Const, Undef, Jump, Deref))]
    is_plain = all(isinstance(instr, Alu) and not instr.op.approximate for instr in work)
    return body.first is body.last and is_plain and sum(i.components for i in work) <= _SHORT_ARM
