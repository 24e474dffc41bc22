"""Induction variables and trip counts.

No shape of loop is matched. Instead the values that decide its exits are run, iteration by
iteration, with the opcode table's own meanings. So any step and comparison works, on integers or
floats, tested at the top or the bottom, and wrap-around and rounding come out as they would on the
device. What the device may compute otherwise, such as a sine or a sum that is rounded towards zero,
is unknown; so is a specialisation constant, like any other value from outside.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from nirkit.ir.core.constructs import Choice, If, Loop, Switch
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Block, Body, Instr, Jump, Phi, Src
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.shader import LOOPS, Function
from nirkit.ir.edit.control import constructs, loops_within
from nirkit.ir.ops.effects import may_end_invocation
from nirkit.passes.analysis.cache import cached
from nirkit.passes.analysis.partial_folding import fold_known, may_ignore_operand

_MAX_DEPTH: Final = 12  # of an expression that is run
_MAX_TESTS: Final = 8  # further ones are taken to depend on data


class _Test:
    """A choice directly in the loop, with what each of its bodies may do to the iteration."""

    def __init__(self, construct: Choice) -> None:
        self.construct = construct
        is_if = isinstance(construct, If)
        self.breaks = [is_if and _ends_in(arm, "break") for arm in construct.bodies]
        self.continues = [_may_continue(arm) for arm in construct.bodies]


class Trips:
    """How a loop runs, if nothing that depends on data leaves it sooner.

    Its back edge is taken `count` times. `outcomes` has, for each of the `count + 1` times that the
    body is entered, the arm that an if is known to take.
    """

    def __init__(self, outcomes: list[list[tuple[If, int]]]) -> None:
        self.outcomes = outcomes
        self.count = len(outcomes) - 1


def function_loops(function: Function) -> list[Loop]:
    """At any depth, each after those inside it."""
    return cached(LOOPS, function, _find_loops)


def _find_loops(function: Function) -> list[Loop]:
    return loops_within(function.body)


def induction_variables(loop: Loop, controls: FloatControls) -> list[Phi]:
    """The phis at the top of the loop whose value in each iteration follows from constants."""
    run = _Run(loop, controls)
    run.advance()
    run.advance()
    return list(run.state)


def counted_values(loop: Loop, controls: FloatControls, others: Sequence[Loop] = ()) -> set[Instr]:
    """What unrolling it and the `others` makes constant: counters, and arithmetic on them alone."""
    counters = [phi for each in (loop, *others) for phi in induction_variables(each, controls)]
    known: set[Instr] = set(counters)
    pending: list[Instr] = list(counters)
    while pending:
        for use in pending.pop().uses():
            user = use.user
            if isinstance(user, Alu) and user not in known:
                if all([src.value in known or isinstance(src.value, Const) for src in user.srcs]):
                    known.add(user)
                    pending.append(user)
    return known


def may_be_counted(loop: Loop) -> bool:
    """A quick test that spares running the loop: whether constants could ever decide an exit."""
    if any([_ends_in(body, "break") for body in loop.bodies]):
        return True
    reach = _Reach(loop)
    for body in loop.bodies:
        for test in _tests(body)[:_MAX_TESTS]:
            if any(test.breaks) and reach.may_be_known(test.construct.branch.srcs[0].value, 0):
                return True
    return False


def count_trips(loop: Loop, at_most: int, controls: FloatControls) -> Trips | None:
    """None if the loop is not known to end after `at_most` repeats."""
    tests = [_tests(body) for body in loop.bodies]
    run = _Run(loop, controls)
    outcomes: list[list[tuple[If, int]]] = []
    while len(outcomes) <= at_most:
        known: list[tuple[If, int]] = []
        outcomes.append(known)
        for body, body_tests in zip(loop.bodies, tests, strict=True):
            if _surely_leaves(body, body_tests, run, known):
                return Trips(outcomes)
        if not run.read_state:
            break
        run.advance()
    return None


def _starting_values(loop: Loop) -> dict[Phi, tuple[int, ...]]:
    found: dict[Phi, tuple[int, ...]] = {}
    for phi in loop.body.first.phis():
        src = phi.incoming(loop.before)
        if src is not None and isinstance(src.value, Const):
            found[phi] = src.value.values
    return found


class _Reach:
    """What `_Run` could come to know in some iteration, found without computing anything."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.answers: dict[Instr, bool] = {phi: True for phi in _starting_values(loop)}

    def may_be_known(self, instr: Instr, depth: int) -> bool:
        if isinstance(instr, Const):
            return True
        if instr not in self.answers and depth < _MAX_DEPTH:
            self.answers[instr] = False
            if isinstance(instr, Alu) or (
                isinstance(instr, Phi) and instr.block is not self.loop.body.first
            ):
                sources = [self.may_be_known(src.value, depth + 1) for src in instr.srcs]
                needs_all = isinstance(instr, Alu) and not may_ignore_operand(instr)
                self.answers[instr] = all(sources) if needs_all else any(sources)
        return self.answers.get(instr, False)


def sure_blocks(loop: Loop, controls: FloatControls) -> list[Block]:
    """The blocks at the top of the body that run, to their end, whenever the loop is entered."""
    run, block = _Run(loop, controls), loop.body.first
    found: list[Block] = []
    while not any([may_end_invocation(instr) for instr in block.instructions()]):
        found.append(block)
        construct = block.next
        if not isinstance(construct, If):
            break
        condition = run.value(construct.condition.value, 0)
        arms = construct.bodies if condition is None else [construct.bodies[int(not condition[0])]]
        if not all([_always_completes(arm) for arm in arms]):
            break
        block = construct.after
    return found


def _always_completes(arm: Body) -> bool:
    if arm.first is not arm.last:
        return False  # not worth a search
    return not any([isinstance(i, Jump) or may_end_invocation(i) for i in arm.first.instructions()])


def _tests(body: Body) -> list[_Test]:
    tests = [_Test(construct) for construct in constructs(body) if isinstance(construct, Choice)]
    return [test for test in tests if any(test.breaks) or any(test.continues)]


def _surely_leaves(body: Body, tests: list[_Test], run: _Run, known: list[tuple[If, int]]) -> bool:
    for test in tests[:_MAX_TESTS]:
        construct = test.construct
        if not isinstance(construct, If):
            return False  # some case continues
        condition = run.value(construct.condition.value, 0)
        if condition is None:
            if any(test.continues):
                return False
            continue
        arm = 0 if condition[0] else 1
        known.append((construct, arm))
        if test.continues[arm] or test.breaks[arm]:
            return not test.continues[arm]
    return len(tests) <= _MAX_TESTS and _ends_in(body, "break")


def _ends_in(body: Body, kind: str) -> bool:
    jump = body.last.jump
    return jump is not None and jump.kind == kind


def _may_continue(body: Body) -> bool:
    for construct in constructs(body):
        if isinstance(construct, Choice) and any([_may_continue(arm) for arm in construct.bodies]):
            return True
    return _ends_in(body, "continue")


class _Run:
    """The known values of one iteration. None stands for unknown."""

    def __init__(self, loop: Loop, controls: FloatControls) -> None:
        self.loop = loop
        self.controls = controls
        self.state = _starting_values(loop)
        self.values: dict[Instr, tuple[int, ...] | None] = {}
        self.read_state = False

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
        known = [self.value(src.value, depth) for src in alu.srcs]
        return fold_known(alu, known, True, self.controls)

    def _merge(self, phi: Phi, depth: int) -> tuple[int, ...] | None:
        construct = phi.block.prev
        if isinstance(construct, If):
            condition = self.value(construct.condition.value, depth)
            if condition is not None:
                src = phi.incoming(construct.bodies[0 if condition[0] else 1].last)
                return None if src is None else self.value(src.value, depth)
        elif isinstance(construct, Switch):
            selector = self.value(construct.selector.value, depth)
            case = None if selector is None else construct.case_for(selector[0])
            if case is not None and case.first is case.last:
                src = phi.incoming(case.last)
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
