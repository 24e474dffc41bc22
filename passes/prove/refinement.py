"""Prove that one shader refines another: it computes the same, and is undefined only where that is.

Both run on the symbolic machine, into one table of terms. Three attempts each know more than the
last: sharing alone, which keeps every bit; arithmetic over the reals; and then a solver as well.
"""

from __future__ import annotations

import importlib.util
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from nirkit.ir.core import modes
from nirkit.ir.core.shader import EntryPoint, Shader
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.symbolic.accesses import SymbolicMachine
from nirkit.ir.exec.symbolic.domain import RealDomain, TermDomain, Value
from nirkit.ir.exec.symbolic.liberties import NARROWED, ROUNDED_BITS
from nirkit.ir.exec.symbolic.logic import FALSE, Budget, Condition, OutOfBudget
from nirkit.ir.exec.symbolic.loops import LoopWalker
from nirkit.ir.exec.symbolic.memory import Write
from nirkit.ir.exec.symbolic.terms import REAL_OPS, Node, Terms
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from nirkit.passes.prove.interface import Mismatch, entry_pairs

if TYPE_CHECKING:
    from nirkit.ir.exec.symbolic.sweeping import Sweeper
    from nirkit.passes.prove.term_solver import TermSolver

WORK: Final = 1_000_000  # for each attempt, at an effort of 1
BOUND: Final = 2  # the iterations of a bounded check

_SHARING, _REALS, _SOLVER = range(3)
_NEW_LIBERTY: Final = {
    NARROWED: "a test, an address or a value in a loop has less precision",
    ROUNDED_BITS: "an integer may be rounded",
}


class Proof(NamedTuple):
    """`obstacle` is empty if it is proved. At `hints`, the solver saw a difference."""

    obstacle: str = ""
    over_reals: bool = False
    bound: int = 0  # if it is not proved, it holds while no loop has more iterations than this
    hints: tuple[int | float, ...] = ()


def prove_refinement(before: Shader, after: Shader, effort: int = 1) -> Proof:
    """Neither shader is changed."""
    before, after = _with_invariance_marked(before), _with_invariance_marked(after)
    attempt, has_solver = None, importlib.util.find_spec("z3") is not None
    try:
        pairs = entry_pairs(before, after)
        for strength in (_SHARING, _REALS, _SOLVER)[: 2 + has_solver]:
            attempt = _Attempt(before, after, strength, effort)
            obstacle = attempt.obstacle(pairs)
            if not obstacle:
                return Proof(over_reals=strength > _SHARING and attempt.has_used_reals())
            if attempt.is_exhausted or (attempt.is_hopeless and strength > _SHARING):
                break
    except Mismatch as mismatch:
        return Proof(str(mismatch))
    assert attempt is not None
    if not has_solver and not attempt.is_hopeless:
        obstacle += "; pip install 'nirkit[prove]' adds a solver"
    is_bounded = attempt.is_worth_bounding and not _Attempt(
        before, after, _REALS, effort, BOUND
    ).obstacle(pairs)
    return Proof(obstacle, bound=BOUND * is_bounded, hints=attempt.hints())


def _with_invariance_marked(shader: Shader) -> Shader:
    shader = clone_shader(shader)
    run_pass(shader, "propagate-invariant", Context())
    return shader


class _Attempt:
    def __init__(
        self, before: Shader, after: Shader, strength: int, effort: int, bound: int = 0
    ) -> None:
        self._shaders, self._bound = (before, after), bound
        self._terms = terms = Terms(Budget(WORK * effort))
        self._logic = terms.logic
        self._sweeper: Sweeper | None = None
        self._solver: TermSolver | None = None
        self._inexact = TermDomain(terms, demands=0) if strength == _SHARING else RealDomain(terms)
        self._assumed = self._excused = FALSE
        self._walkers: list[LoopWalker] = []
        self.is_exhausted = False
        self.is_hopeless = False  # knowing more would not help
        if strength > _SHARING:
            from nirkit.ir.exec.symbolic.sweeping import Sweeper

            terms.merger = self._sweeper = Sweeper(terms)
        if self._sweeper and strength == _SOLVER:
            from nirkit.passes.prove.term_solver import TermSolver

            self._sweeper.solver = self._solver = TermSolver(terms, effort)

    @property
    def is_worth_bounding(self) -> bool:
        return not self.is_exhausted and any(walker.used_induction for walker in self._walkers)

    def has_used_reals(self) -> bool:
        assert isinstance(self._inexact, RealDomain)
        return self._inexact.is_used

    def hints(self) -> tuple[int | float, ...]:
        return self._solver.hints if self._solver else ()

    def obstacle(self, pairs: Sequence[tuple[EntryPoint, EntryPoint]]) -> str:
        """Why this attempt fails; empty if it succeeds."""
        try:
            for pair in pairs:
                self._prove(pair)
        except Mismatch as mismatch:
            return str(mismatch)
        except NirError as error:
            self.is_hopeless = True
            return error.message.replace("cannot run", "there is no model of")
        except (OutOfBudget, RecursionError):
            self.is_hopeless = self.is_exhausted = True
            return "the budget ran out"
        return ""

    def _prove(self, entries: tuple[EntryPoint, EntryPoint]) -> None:
        logic, recurrences = self._logic, dict[Node, Node]()
        machine = None
        for shader, entry in zip(self._shaders, entries, strict=True):
            machine = SymbolicMachine(shader, entry.stage, self._inexact, first=machine)
            self._walkers.append(LoopWalker(machine, recurrences, self._bound))
            self._walkers[-1].run(entry.function, [])
        first, second = (walker.symbolic for walker in self._walkers[-2:])
        a, b = first.state, second.state
        cut_off = logic.or_(*(walker.cut_off for walker in self._walkers[-2:]))
        self._assumed = logic.not_(logic.or_(a.unreachable, cut_off))
        if self._assumed == FALSE:
            raise Mismatch("the first shader never ends")
        self._excused = logic.or_(a.misbehaves, a.unsure)
        self._require_never(
            logic.without(b.unreachable, a.misbehaves), "it may reach `unreachable`"
        )
        self._require_never(
            logic.without(b.misbehaves, self._excused),
            "it may do something undefined, or declares a resource in another way",
        )
        self._require_never(
            logic.without(b.unsure, self._excused), "it may branch on an undefined value"
        )
        self._require_never(logic.xor(a.discarded, b.discarded), "the discards may differ")
        if len(a.memory.events) != len(b.memory.events):
            raise Mismatch("the barriers, atomics or other effects differ")
        for x, y in zip(a.memory.events, b.memory.events, strict=True):
            if x.name != y.name:
                raise Mismatch(f"{x.name[0]} has no counterpart")
            self._require_never(
                logic.xor(x.guard, y.guard), f"{x.name[0]} may be reached otherwise"
            )
            for ours, theirs in zip(x.operands, y.operands, strict=True):
                self._require_same(ours, theirs, x.guard, f"an operand of {x.name[0]}")
            self._compare_writes(x.writes, y.writes)
            self._compare_outputs(x.outputs, y.outputs, x.guard)
        self._compare_writes(
            a.memory.writes[modes.BUFFER_MEMORY], b.memory.writes[modes.BUFFER_MEMORY]
        )
        self._compare_outputs(first.outputs(), second.outputs(), logic.not_(a.discarded))
        if any(first.declared.get(key, how) != how for key, how in second.declared.items()):
            raise Mismatch("an output is declared in another way")
        for key, where in b.unaliased.items():
            newly = logic.without(where, a.unaliased.get(key, FALSE))
            self._require_never(newly, "a pointer is newly restrict")
        if new := b.liberties & ~a.liberties:
            raise Mismatch(_NEW_LIBERTY[first.liberties.kind_of(new)])
        if any(is_so and not first.relaxed.get(n, True) for n, is_so in second.relaxed.items()):
            raise Mismatch("some arithmetic has less precision")

    def _require_never(self, condition: Condition, otherwise: str) -> None:
        condition = self._logic.and_(self._assumed, condition)
        if condition != FALSE and not (self._solver and self._solver.is_impossible(condition)):
            raise Mismatch(otherwise)

    def _require_same(self, a: Value, b: Value, where: Condition, what: str) -> None:
        logic = self._logic
        where = logic.and_(self._assumed, where)
        if where == FALSE or self._inexact.is_undefined(a):
            return
        x, y = (self._terms.given(side.node, where) for side in (a, b))
        if x is not y:
            # One arm that rounds must not excuse another that holds an integer or a moved value.
            real = a.rounded
            for guard, leaf in self._terms.arms(x):
                real = logic.or_(real, guard) if leaf.op in REAL_OPS else real
            self._require_equal(x, y, logic.without(where, real), False, what)
            self._require_equal(x, y, logic.and_(where, real), True, what)
        newly_rounded = logic.without(b.rounded, logic.or_(a.rounded, a.undefined))
        self._require_never(logic.and_(where, newly_rounded), f"{what} may be rounded")
        liberties, allowed = self._walkers[-1].symbolic.liberties, a.relaxed
        if allowed & liberties.narrowing(x, constants=True) and x is not y:
            allowed |= liberties.narrowing(y, constants=True)
        if b.relaxed & ~allowed:
            raise Mismatch(f"{what} has less precision")
        newly_narrow = logic.without(b.narrow, logic.or_(a.narrow, a.undefined))
        self._require_never(logic.and_(where, newly_narrow), f"{what} may have less precision")
        is_new = logic.without(b.undefined, logic.or_(a.undefined, self._excused))
        self._require_never(logic.and_(where, is_new), f"{what} may be undefined")

    def _require_equal(self, x: Node, y: Node, where: Condition, as_reals: bool, what: str) -> None:
        if where == FALSE:
            return
        x, y, sweeper = self._terms.given(x, where), self._terms.given(y, where), self._sweeper
        if x is y:
            return
        if not as_reals and any(leaf.op in REAL_OPS for _, leaf in self._terms.arms(y)):
            raise Mismatch(f"{what} may not keep its bits")
        if not (sweeper and sweeper.equal(x, y, where, as_reals)):
            if sweeper and sweeper.is_faithful and not self.is_worth_bounding:
                self.is_hopeless = not sweeper.look_alike(x, y, where)
            raise Mismatch(f"{what} may differ")

    def _compare_outputs(
        self, ours: Mapping[Any, Value], theirs: Mapping[Any, Value], where: Condition
    ) -> None:
        for key in {**ours, **theirs}:
            _, family, position = key
            what = f"the output {family} {position // 4}.{'xyzw'[position % 4]}"
            missing = self._inexact.undefined((ours.get(key) or theirs[key]).node.bits)
            # Writing a built-in, such as the depth, at all changes what the pipeline does.
            if key not in ours and family != "location":
                if theirs[key] != missing or all(family != each[1] for each in ours):
                    raise Mismatch(f"{what} is new")
            self._require_same(ours.get(key, missing), theirs.get(key, missing), where, what)

    def _compare_writes(self, ours: Sequence[Write], theirs: Sequence[Write]) -> None:
        """They may come in another order, as long as those that change places cannot overlap."""
        waiting = list(theirs)
        for write in ours:
            self._terms.budget.spend(len(waiting))
            near = (w for w in waiting if not w.address.is_apart_from(write.address))
            twin = next(near, None)
            if twin is None or twin.address != write.address:
                if not self._inexact.is_undefined(write.value):
                    raise Mismatch("a store to memory has no counterpart")
                continue
            waiting.remove(twin)
            self._require_never(self._logic.xor(write.guard, twin.guard), "a store may be skipped")
            self._require_same(write.value, twin.value, write.guard, "a stored value")
        if waiting:
            raise Mismatch("a store to memory is new")
