"""One gang of invocations: their values, which of them are active, and how they fail."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from nirkit.backend.llvm import interface
from nirkit.backend.llvm.code import FALSE, TRUE, BasicBlock, Term, constant
from nirkit.backend.llvm.dispatch import Dispatch
from nirkit.backend.llvm.interface import Failure, Launch, Options, Program
from nirkit.backend.llvm.turns import Turns
from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Symbol
from nirkit.ir.errors import NirError
from nirkit.ir.exec.batch import DEFAULT_STEP_LIMIT
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.ops.domain import Bits, apply, select
from nirkit.ir.ops.indices import NO_SCOPE
from nirkit.ir.ops.machine import Vector

T = TypeVar("T")


def unsupported(what: str) -> NirError:
    error = Unsupported(what)
    error.message += " as native code"
    return error


class Gang:
    """`mask` says which lanes are active. It is a scalar where they all agree."""

    def __init__(
        self,
        shader: Shader,
        resources: Resources,
        dispatch: Dispatch,
        options: Options,
        program: Program,
    ) -> None:
        self.shader = shader
        self.resources = resources
        self.dispatch = dispatch
        self.options = options
        self.program = program
        self.stage = program.stage
        self.domain, self.code, self.addresses = dispatch.domain, dispatch.code, dispatch.addresses
        self.number, self.bits_of = self.domain.number, self.domain.bits_of
        self.subgroup_size = self.code.lanes
        self.line = 0  # of the instruction that is being written
        self.mask = dispatch.live
        self._occupied = {self.mask.term}  # masks that are known to have an active lane
        self.turns = Turns(dispatch) if dispatch.takes_turns else None
        # Variables get their first values here, as the need for them shows.
        self._prologue: BasicBlock | None = self.code.function.blocks[-1]
        self._body = self.code.block("body")
        self.code.start(self._body)
        self._steps = self.new_variable(constant([0], 64))
        self._demoted = self.new_variable(FALSE, varying=True) if self.stage == "fragment" else None
        self.discarded: Term | None = None

    def at_start(self, write: Callable[[], T]) -> T:
        """Write something where the gang begins."""
        function, available = self.code.function, self.code.function.available
        if self._prologue is None:  # that is where we are
            return write()
        self.code.start(self._prologue)
        self._prologue = None
        place = len(function.blocks) - 1
        result = write()
        self._prologue, *added = function.blocks[-1], *function.blocks[place + 1 :]
        function.blocks[place - 1 :] = [*added, function.blocks[place - 1]]
        function.available = available
        return result

    def new_variable(self, value: Term, varying: bool = False) -> Term:
        return self.at_start(lambda: self.code.holding(value, varying))

    def finish(self) -> Bits | None:
        """Whether the gang is waiting at a barrier, if it can be."""
        self.at_start(lambda: self.code.jump(self._body))
        return self.turns.finish() if self.turns else None

    # Values.

    def compute(self, op: Opcode, sources: Sequence[Vector], alu: Alu | None = None) -> Vector:
        return [lane.as_bits() for lane in apply(op, sources)]

    def undefined(self, bits: int) -> Bits:
        return self.number(0, bits)

    def symbol(self, symbol: Symbol) -> Vector:
        lanes = self.resources.symbols.lanes(symbol)
        return [self.number(lane, symbol.type.bit_size) for lane in lanes]

    def unsupported(self, what: str) -> Exception:
        return unsupported(what)

    def seeded(self, op: Alu | Intrinsic, sources: list[Vector]) -> Vector:
        name = op.op.name if isinstance(op, Alu) else f"@{op.info.name}"
        raise unsupported(f"{name}, which has no known meaning,")

    def record(self, label: str, values: list[Vector], types: list[str]) -> None:
        raise unsupported(f"the effect {label}")

    def argument(self, index: int) -> Any:
        raise unsupported("an entry point with parameters")

    # Masks.

    def anyone_in(self, mask: Bits) -> Term:
        return TRUE if mask.term in self._occupied else self.code.any(mask.term)

    def occupied(self, mask: Bits) -> Bits:
        """The same mask, for use only where it has been seen to have an active lane."""
        if not mask.term.lanes:
            return self.bits_of(TRUE)
        twin = replace(mask.term)
        self._occupied.add(twin)
        return self.bits_of(twin)

    def blend(self, variable: Term, value: Term, mask: Bits) -> None:
        """Set the variable in the lanes of `mask`."""
        if mask.term.known != (1,):
            value = self.domain.select(mask.term, value, self.code.get(variable))
        self.code.set(variable, value)

    def only_where(self, condition: Bits, action: Callable[[], T]) -> T:
        outer, self.mask = self.mask, self.mask & condition
        result = action()
        self.mask = outer
        return result

    def writers(self) -> Bits:
        """The active lanes that are no helpers."""
        return self.mask & ~self.is_helper()

    def terminate(self, condition: Bits) -> None:
        self.demote(condition)
        self.mask &= ~condition

    def demote(self, condition: Bits) -> None:
        if self._demoted is None:
            raise unsupported("a discard outside a fragment shader")
        self.blend(self._demoted, TRUE, self.mask & condition)
        self.discarded = self._demoted

    def is_helper(self) -> Bits:
        if self._demoted is None:
            return self.dispatch.padding
        return self.dispatch.padding | self.bits_of(self.code.get(self._demoted))

    # Other invocations.

    def invocation(self) -> Bits:
        return self.dispatch.lane

    def is_active(self, invocation: Bits) -> Bits:
        return self.value_in(invocation, [self.mask])[0] & (invocation < self.code.lanes)

    def subgroup_invocation(self) -> Bits:
        return self.dispatch.lane

    def peer(self, member: Bits) -> Bits:
        return member

    def value_in(self, invocation: Bits, value: Vector) -> Vector:
        index = (invocation & (self.code.lanes - 1)).term
        return [self.bits_of(self._permuted(lane.term, index)) for lane in value]

    def _permuted(self, term: Term, index: Term) -> Term:
        code = self.code
        if not (term.lanes and index.lanes):
            return code.lane(term, index)
        if index.known is not None:
            return code.shuffle(term, term, index.known)
        result = term
        for lane in (constant([lane], 32) for lane in range(code.lanes)):
            chosen = code.lane(term, code.lane(index, lane))
            text = f"insertelement {result.typed}, {chosen.typed}, {lane.typed}"
            result = code.pure(term.scalar, term.lanes, text, result, chosen)
        return result

    def barrier(self, execution_scope: str, memory: int) -> None:
        if memory & modes.BUFFER_MEMORY:
            self.code.line("fence acq_rel")
        if self.turns and execution_scope not in (NO_SCOPE, "SUBGROUP"):
            self.turns.barrier()

    # Failures.

    def fail_if(
        self,
        lanes: Bits,
        status: int,
        describe: Callable[[int, int], str],
        value: Bits | None = None,
        buffer: Bits | None = None,
    ) -> None:
        """End the run if any lane is set. `describe` gets the first one's two details."""
        code, test = self.code, self.anyone_in(lanes)
        checked = f"checked {test.text}"
        if test.known == (0,) or checked in code.function.available:
            return
        self.program.sites.append(describe)
        details = [
            self.number(self.line),
            self.dispatch.id,
            self.number(len(self.program.sites) - 1),
        ]
        details += [self.number(0) if detail is None else detail for detail in (value, buffer)]
        with code.when(test, rare=True):
            terms = [self.dispatch.failure.term, code.lane_bits(lanes.term)]
            code.outlined("fail", None, terms + [each.term for each in details], self._record)
            self.dispatch.leave(status)
        code.function.available[checked] = test

    def _record(self, failure: Term, lanes: Term, *details: Term) -> list[Term]:
        first = self.code.end_lane(lanes)
        for (name, *_), detail in zip(Failure._fields_, details, strict=True):
            address = self.bits_of(failure) + getattr(Failure, name).offset
            self.addresses.write(address, self.bits_of(self.code.lane(detail, first)))
        return []

    def undefined_if(self, condition: Bits, what: str) -> None:
        self.fail_if(self.mask & condition, interface.UNDEFINED, lambda *_: what)

    def spend(self, steps: int) -> None:
        self.code.set(self._steps, (self.bits_of(self.code.get(self._steps)) + steps).term)

    def check_steps(self) -> None:
        limit = self.dispatch.field(self.dispatch.launch, Launch.step_limit)
        limit = select(limit.equals(0), limit.constant(DEFAULT_STEP_LIMIT), limit)
        with self.code.when((limit < self.bits_of(self.code.get(self._steps))).term, rare=True):
            self.fail_if(self.mask, interface.OUT_OF_STEPS, lambda *_: "is still in this loop")
