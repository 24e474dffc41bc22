"""Control flow: all invocations step together, and a mask says which of them take part.

An instruction computes its result for every invocation, active or not. That is harmless, except for
a value of a loop that is read after it: those who left early must keep what they had.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

import numpy as np

from nirkit.ir.core.flags import IN_RANGE
from nirkit.ir.core.graph import Block, Body, Case, Construct, If, Instr, Jump, Loop, Phi, Switch
from nirkit.ir.core.instructions import (
    Alu,
    Call,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    Tex,
    Undef,
)
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Text
from nirkit.ir.errors import NirError
from nirkit.ir.exec.errors import Fault, Unsupported
from nirkit.ir.exec.execution.intrinsics import run_intrinsic
from nirkit.ir.exec.execution.sampling import run_tex
from nirkit.ir.exec.execution.state import Frame, State, Value
from nirkit.ir.exec.numbers.alu import compute, compute_with_bounds, spoil_out_of_range
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.pointer import Pointer
from nirkit.ir.ops.alu.table import RANGED

# Invocations that are left over get this many more chances after others were stopped in a loop.
_REPRIEVES: Final = 3
# By 0 these give 0 in the IR, but a target need not follow.
_DIVISIONS: Final = ("idiv", "udiv", "irem", "imod", "umod")


class Plan:
    """What is worked out once for a function."""

    def __init__(self, function: Function) -> None:
        self.instructions: dict[Block, list[Instr]] = {}
        # What leaving a block assigns to the phis of its successors.
        self.copies: dict[Block, list[tuple[Phi, Instr]]] = {}
        self.outlive_loop: set[Instr] = set()
        blocks = function.blocks()
        order = {block: index for index, block in enumerate(blocks)}
        loops: dict[Body, Loop | None] = {}
        for block in blocks:
            owner = block.parent.owner
            loop = owner if owner is None or isinstance(owner, Loop) else loops[owner.before.parent]
            loops[block.parent] = loop
            self.instructions[block] = block.instructions()
            for instr in self.instructions[block]:
                if isinstance(instr, Phi):
                    for src in instr.srcs:
                        self.copies.setdefault(src.block, []).append((instr, src.value))
                if loop and any(order[use.block] >= order[loop.after] for use in instr.uses()):
                    self.outlive_loop.add(instr)


class Machine:
    """Runs one batch."""

    def __init__(self, state: State, plans: dict[Function, Plan]) -> None:
        self.state = state
        self.batch = state.batch
        self._plans = plans
        self._limit = self.batch.settings.step_limit
        self._reprieves = _REPRIEVES
        self._nobody = np.zeros(self.batch.count, bool)
        # Who has taken a jump of each kind to each construct, and waits for the others.
        self._jumped: dict[tuple[str, Construct | None], Array] = {}
        self._result: Value | None = None  # of those who have returned from the current function
        self._arrivals: dict[Instr, Value] = {}  # for the phis of blocks not entered yet
        self._handlers: dict[type, Callable[[Any], Value | None]] = {
            Alu: self._alu,
            Const: lambda const: [Word.constant(v, const.bit_size) for v in const.values],
            Undef: lambda undef: [self.batch.undefined(undef.bit_size)] * undef.components,
            LoadSymbol: self._symbol,
            Deref: state.deref,
            Intrinsic: lambda instr: run_intrinsic(state, instr),
            Tex: lambda instr: run_tex(state, instr),
            Call: self._call,
            Opaque: _opaque,
            Phi: lambda phi: self._arrivals.pop(phi),
            Jump: lambda jump: None,
        }

    def run(self, function: Function, arguments: list[Value]) -> Value | None:
        if not function.defined:
            raise Unsupported(f"a call of {function.name}, which has no body")
        if function not in self._plans:
            self._plans[function] = Plan(function)
        state, batch = self.state, self.batch
        caller = state.frame, self._jumped, self._result
        state.frame, self._jumped, self._result = Frame(arguments), {}, None
        if function.result is not None and function.returns_value:
            self._result = [batch.undefined(function.result.bit_size)] * function.result.components
        self._body(function.body, self._plans[function])
        self._rejoin("return", None)
        result = self._result
        state.frame, self._jumped, self._result = caller
        return result

    def _body(self, body: Body, plan: Plan) -> None:
        block = body.first
        while self.batch.active:
            self._block(block, plan)
            construct = block.next
            if construct is None or not self.batch.active:
                return
            if isinstance(construct, If):
                self._if(construct, plan)
            elif isinstance(construct, Switch):
                self._switch(construct, plan)
            else:
                assert isinstance(construct, Loop)
                self._loop(construct, plan)
            block = construct.after

    def _block(self, block: Block, plan: Plan) -> None:
        batch, values, instructions = self.batch, self.state.frame.values, plan.instructions[block]
        self.state.steps += len(instructions) + 1
        for instr in instructions:
            try:
                value = self._handlers[type(instr)](instr)
            except NirError as error:
                error.line = error.line or instr.line
                raise
            if not batch.active:
                return
            if value is not None:
                kept = values.get(instr) if instr in plan.outlive_loop else None
                values[instr] = self._merged(value, kept)
        for phi, source in plan.copies.get(block, ()):
            self._arrivals[phi] = self._merged(values[source], self._arrivals.get(phi))
        if block.jump is not None:
            self._jump(block.jump)

    def _merged(self, new: Value, old: Value | None) -> Value:
        batch = self.batch
        if old is None or batch.active == batch.count:
            return new
        if isinstance(new, Pointer):
            assert isinstance(old, Pointer)
            return new.where(batch.mask, old)
        assert isinstance(old, list)
        return [word.where(batch.mask, kept) for word, kept in zip(new, old, strict=True)]

    def _jump(self, jump: Jump) -> None:
        batch = self.batch
        if jump.srcs:
            value = self.state.words(jump, 0)
            self._result = self._merged(value, self._result)
        if jump.target is not None or jump.kind == "return":
            key = jump.kind, jump.target
            self._jumped[key] = self._jumped.get(key, self._nobody) | batch.mask
        elif jump.kind == "unreachable":
            self._give_up("reaches `unreachable`", jump.line)
        batch.activate(self._nobody)

    def _rejoin(self, kind: str, target: Construct | None) -> None:
        self.batch.activate(self.batch.mask | self._jumped.pop((kind, target), self._nobody))

    def _give_up(self, what: str, line: int) -> None:
        batch = self.batch
        if not batch.tracking:
            raise Fault(f"invocation {batch.ids[np.argmax(batch.mask)]} {what}", line=line)
        batch.drop(batch.mask)

    def _if(self, construct: If, plan: Plan) -> None:
        batch, condition = self.batch, self.state.words(construct.branch, 0)[0]
        batch.drop_uncertain(condition)
        taken: Array = batch.mask & (condition.data != 0)
        others = batch.mask & ~taken
        batch.activate(taken)
        self._body(construct.then_body, plan)
        after_then = batch.mask
        batch.activate(others)
        self._body(construct.else_body, plan)
        batch.activate(after_then | batch.mask)

    def _switch(self, switch: Switch, plan: Plan) -> None:
        """Those who fall into a case run it together with those who enter it directly."""
        batch, selector = self.batch, self.state.words(switch.branch, 0)[0]
        batch.drop_uncertain(selector)
        entering: dict[Case, Array] = {}
        for bits in np.unique(np.broadcast_to(selector.data, batch.count)[batch.mask]):
            case, chosen = switch.case_for(int(bits)), batch.mask & (selector.data == bits)
            entering[case] = entering.get(case, self._nobody) | chosen
        batch.activate(self._nobody)
        for case in switch.cases:
            if case in entering:
                batch.activate(batch.mask | entering[case])
            self._body(case, plan)
        self._rejoin("break", switch)

    def _loop(self, loop: Loop, plan: Plan) -> None:
        batch = self.batch
        while batch.active:
            self._body(loop.body, plan)
            self._rejoin("continue", loop)
            if loop.continue_body is not None:
                self._body(loop.continue_body, plan)
            if batch.active and self.state.steps > self._limit:
                lines = (instr.line for instr in loop.body.instructions() if instr.line)
                self._out_of_steps("is still in this loop", next(lines, 0))
        self._rejoin("break", loop)

    def _out_of_steps(self, what: str, line: int) -> None:
        limit = self.batch.settings.step_limit
        self._give_up(f"{what} at the limit of {limit:,} steps", line)
        if self._reprieves:
            self._reprieves -= 1
            self._limit = self.state.steps + limit // 2

    def _call(self, call: Call) -> Value | None:
        if self.state.steps > self._limit:
            self._out_of_steps("is still making calls", call.line)
        try:
            return self.run(call.callee, [self.state.frame.values[src.value] for src in call.srcs])
        except RecursionError:
            raise Unsupported("calls that nest so deeply") from None

    def _symbol(self, load: LoadSymbol) -> Value:
        lanes = self.state.resources.symbols.lanes(load.symbol)
        return [Word.constant(lane, load.bit_size) for lane in lanes]

    def _alu(self, alu: Alu) -> Value:
        op, settings = alu.op, self.batch.settings
        if not op.known:
            raise Unsupported(f"the unknown opcode {op.name}")
        sources = []
        for position, src in enumerate(alu.srcs):
            words = self.state.words(alu, position)
            sources.append([words[lane] for lane in src.swizzle])
        if op.result_type == op.source_types[0] == "any":
            return [word for source in sources for word in source]
        words = self._compute(alu, sources)
        if settings.junk and alu.flags.bits & IN_RANGE and op in RANGED:
            lanes = zip(sources[0], sources[1], words, strict=True)
            return [spoil_out_of_range(op, a, b, word, settings.tracking) for a, b, word in lanes]
        return words

    def _compute(self, alu: Alu, sources: list[list[Word]]) -> list[Word]:
        op, settings = alu.op, self.batch.settings
        if not settings.tracking:
            return compute(op, sources)
        may_be_lowered = settings.lowering and (op.approximate or op.name == "ffma")
        exact = (alu.exact or settings.all_exact) and not may_be_lowered
        words = compute_with_bounds(op, sources, exact)
        if settings.lowering and op.name in _DIVISIONS:
            return [
                w.undefined_where(by.data == 0) for w, by in zip(words, sources[1], strict=True)
            ]
        return words


def _opaque(instr: Opaque) -> None:
    """Debug output and debug information do nothing; there is no model for the rest."""
    first = instr.operands[0] if instr.operands else None
    if not isinstance(first, Text) or instr.op != "OpExtInst":
        raise Unsupported(instr.op)
    if not first.value.startswith("NonSemantic.") or instr.first_use is not None:
        raise Unsupported(f"an instruction of {first.value}")
