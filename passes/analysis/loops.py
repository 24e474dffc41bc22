"""Induction variables and trip counts.

No shape of loop is matched. Instead the values that decide its exits are run, iteration by
iteration, with the opcode table's own meanings. So any step and comparison works, on integers or
floats, tested at the top or the bottom, and wrap-around and rounding come out as they would on the
device. A specialisation constant is unknown, like any other value from outside.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.control import constructs
from nirkit.ir.graph import Body, If, Instr, Loop, Phi, Src
from nirkit.ir.instructions import Alu, Const
from nirkit.ir.opcodes.scalar import evaluate

_MAX_DEPTH: Final = 12  # of an expression that is run
_MAX_EXITS: Final = 8  # further ones are taken to depend on data


class Exit:
    """An if that every iteration reaches, unless it has left the loop, with an arm that breaks."""

    def __init__(self, test: If, arm: int) -> None:
        self.test = test
        self.arm = arm


class Trips:
    """How a loop runs, if nothing that depends on data leaves it sooner.

    Its back edge is taken `count` times. `outcomes` has, for each of the `count + 1` times that the
    body is entered, the arm that an if is known to take.
    """

    def __init__(self, outcomes: list[list[tuple[If, int]]]) -> None:
        self.outcomes = outcomes
        self.count = len(outcomes) - 1


def loop_exits(loop: Loop) -> list[Exit]:
    exits: list[Exit] = []
    for body in loop.bodies:
        for construct in constructs(body):
            if isinstance(construct, If):
                if _continues(construct.then_body) or _continues(construct.else_body):
                    break
                for arm in (0, 1):
                    jump = construct.bodies[arm].last.jump
                    if jump is not None and jump.kind == "break":
                        exits.append(Exit(construct, arm))
                        break
    return exits


def induction_variables(loop: Loop) -> list[Phi]:
    """The phis at the top of the loop whose value in each iteration follows from constants."""
    run = _Run(loop)
    run.advance()
    run.advance()
    return [phi for phi in loop.body.first.phis() if run.state.get(phi) is not None]


def count_trips(loop: Loop, at_most: int) -> Trips | None:
    """None if the loop is not known to end after `at_most` repeats."""
    exits = loop_exits(loop)[:_MAX_EXITS]
    run = _Run(loop)
    outcomes: list[list[tuple[If, int]]] = []
    while len(outcomes) <= at_most:
        known: list[tuple[If, int]] = []
        outcomes.append(known)
        varies = False
        for each in exits:
            condition = run.value(each.test.condition.value, 0)
            if condition is not None:
                arm = 0 if condition[0] else 1
                known.append((each.test, arm))
                if arm == each.arm:
                    return Trips(outcomes)
            varies = varies or run.read_state
        if not varies:
            break
        run.advance()
    return None


def _continues(body: Body) -> bool:
    jump = body.last.jump
    if jump is not None and jump.kind == "continue":
        return True
    for construct in constructs(body):
        if isinstance(construct, If):
            if _continues(construct.then_body) or _continues(construct.else_body):
                return True
    return False


class _Run:
    """The known values of one iteration. None stands for unknown."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.state: dict[Phi, tuple[int, ...]] = {}
        self.values: dict[Instr, tuple[int, ...] | None] = {}
        self.read_state = False
        for phi in loop.body.first.phis():
            src = phi.incoming(loop.before)
            if src is not None and isinstance(src.value, Const):
                self.state[phi] = src.value.values

    def advance(self) -> None:
        following: dict[Phi, tuple[int, ...]] = {}
        for phi in self.state:
            value = self._agreed([src for src in phi.srcs if src.pred is not self.loop.before], 0)
            if value is not None:
                following[phi] = value
        self.state = following
        self.values = {}
        self.read_state = False

    def value(self, instr: Instr, depth: int) -> tuple[int, ...] | None:
        if isinstance(instr, Const):
            return instr.values
        if isinstance(instr, Phi) and instr in self.state:
            self.read_state = True
            return self.state[instr]
        if instr not in self.values and depth < _MAX_DEPTH:
            self.values[instr] = None
            if isinstance(instr, Alu):
                self.values[instr] = self._compute(instr, depth + 1)
            elif isinstance(instr, Phi):
                self.values[instr] = self._merge(instr, depth + 1)
        return self.values.get(instr)

    def _compute(self, alu: Alu, depth: int) -> tuple[int, ...] | None:
        op = alu.op
        if not op.known or op.approximate:
            return None
        is_logic = alu.bit_size == 1 and alu.components == 1 and op.name in ("iand", "ior")
        operands: list[list[int]] = []
        for src in alu.srcs:
            value = self.value(src.value, depth)
            if value is not None:
                operands.append([value[lane] for lane in src.swizzle])
                if is_logic and operands[-1][0] == int(op.name == "ior"):
                    return (operands[-1][0],)
            elif not is_logic:
                return None
        if len(operands) < len(alu.srcs):
            return None
        return evaluate(op, alu.operand_bit_size(), operands)

    def _merge(self, phi: Phi, depth: int) -> tuple[int, ...] | None:
        construct = phi.block.prev
        if isinstance(construct, If):
            condition = self.value(construct.condition.value, depth)
            if condition is not None:
                src = phi.incoming(construct.bodies[0 if condition[0] else 1].last)
                return None if src is None else self.value(src.value, depth)
        elif phi.block.parent is not self.loop.continue_body or construct is not None:
            return None
        return self._agreed(phi.srcs, depth)

    def _agreed(self, srcs: list[Src], depth: int) -> tuple[int, ...] | None:
        agreed: tuple[int, ...] | None = None
        for src in srcs:
            value = self.value(src.value, depth)
            if value is None or (agreed is not None and value != agreed):
                return None
            agreed = value
        return agreed
