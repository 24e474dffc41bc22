"""Ask Z3 about the few terms in which two shaders differ.

A question holds only the newest terms under it, and what lies deeper is a free variable within its
range. So is a product of two variables. That loses proofs but never gains one, and stays linear.
"""

from __future__ import annotations

import heapq
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import reduce
from typing import Any, Final

import z3

from nirkit.ir.exec.symbolic import terms as ops
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.terms import BOOL, CALL, CHOICE, CONST, OPAQUE, UNDEF, Node, Terms
from nirkit.ir.ops.domain import Term
from nirkit.passes.prove.integer_solver import IntegerDomain
from nirkit.passes.prove.real_solver import RealDomain

_QUESTIONS: Final = 150  # at an effort of 1, while the shaders run
_RESOURCES: Final = 150_000  # for each
_DEPTH: Final = 24  # terms
_LAST_DEPTH: Final = 120  # for a question that the proof fails without
_MOST_ATOMS: Final = 400
_LEAVES: Final = (CALL, OPAQUE, UNDEF)


class TermSolver:
    def __init__(self, terms: Terms, effort: int) -> None:
        self._terms = terms
        self._effort = effort
        self._questions = _QUESTIONS * effort
        self._vectors = RealDomain()
        self.hints: tuple[int | float, ...] = ()

    def equal(self, a: Node, b: Node, context: Condition, is_needed: bool) -> bool:
        def differ(question: _Question) -> Term:
            if a.bits == 1:
                return question.condition(a.data) != question.condition(b.data)
            if not (a.is_real or b.is_real):
                return question.integer(a) != question.integer(b)
            # The reals have one zero and no NaN, so they say too little of arms that keep bits.
            return z3.If(
                question.condition(self._keeping_bits(a, b)),
                question.integer(a) != question.integer(b),
                question.real(a) != question.real(b),
            )

        return a.bits == b.bits and self._never([a, b], context, differ, is_needed)

    def _keeping_bits(self, a: Node, b: Node) -> Condition:
        """Where one side is no arithmetic, unless it is a number that the other works out to."""
        logic, found = self._terms.logic, FALSE
        if CHOICE not in (a.op, b.op):
            return FALSE if a.op in ops.REAL_OPS or b.op in ops.REAL_OPS else TRUE
        for ours, x in self._terms.arms(a):
            for theirs, y in self._terms.arms(b):
                plain = [leaf for leaf in (x, y) if leaf.op not in ops.REAL_OPS]
                if len(plain) == 2 or (plain and not _is_plain_number(plain[0])):
                    found = logic.or_(found, logic.and_(ours, theirs))
        return found

    def holds_just_where(self, atom: Node, condition: Condition) -> bool:
        roots = [atom, self._terms.truth(condition)]
        return self._never(roots, TRUE, lambda q: q.atom(atom) != q.condition(condition), False)

    def is_impossible(self, condition: Condition) -> bool:
        return self._never([], condition, lambda question: question.condition(TRUE), True)

    def _never(
        self,
        roots: Sequence[Node],
        context: Condition,
        formula: Callable[[_Question], Term],
        is_needed: bool,
    ) -> bool:
        self._questions -= 1
        if self._questions < 0 and not is_needed:
            return False
        roots = [*roots, self._terms.truth(context)]
        opened = self._newest_under(roots, _LAST_DEPTH if is_needed else _DEPTH)
        if opened is None:
            return False
        divides = any(node.op in ("udiv", "urem") for node in opened)
        domain = IntegerDomain(self._vectors.context) if divides else self._vectors
        question = _Question(self._terms, domain, opened)
        goals = [formula(question), question.condition(context)]
        solver = z3.SimpleSolver(ctx=domain.context)
        solver.set("rlimit", _RESOURCES * self._effort * (10 if is_needed else 1))
        solver.add(*goals, *question.facts, *(domain.definitions if divides else ()))
        self._terms.budget.spend(1000)
        result = solver.check()
        if result == z3.sat and is_needed:
            self.hints = question.values_in(solver.model())
        return bool(result == z3.unsat)

    def _newest_under(self, roots: Sequence[Node], depth: int) -> set[Node] | None:
        """None if the conditions are too large to be worth asking about."""
        logic, nodes = self._terms.logic, self._terms.nodes
        pending, opened, seen = sorted(-root.id for root in roots), set[Node](), set[Condition]()
        while pending and depth:
            node = nodes[-heapq.heappop(pending)]
            if node in opened or node.op in _LEAVES:
                continue
            opened.add(node)
            depth -= node.op not in (CONST, BOOL)
            under = list(node.args)
            conditions = list(node.data) if node.op == CHOICE else [node.data] * (node.op == BOOL)
            while conditions:
                if (condition := conditions.pop()) > TRUE and condition not in seen:
                    seen.add(condition)
                    under.append(logic.atoms[logic.top[condition]])
                    conditions += [logic.low[condition], logic.high[condition]]
            if len(seen) > _MOST_ATOMS:
                return None
            for each in under:
                heapq.heappush(pending, -each.id)
        return opened


def _is_plain_number(leaf: Node) -> bool:
    """A constant with only the top bit set is -0, or may well be an integer."""
    return leaf.op == CONST and leaf.data != 1 << leaf.bits - 1


class _Question:
    """A term that is read both as a real and as an integer is two unrelated variables."""

    def __init__(self, terms: Terms, domain: Any, opened: set[Node]) -> None:
        self._logic, self._domain, self._opened = terms.logic, domain, opened
        self._context = domain.context
        self._made: dict[tuple[str, Any], Term] = {}
        self._inputs: list[Term] = []
        self.facts: list[Term] = []

    def _once(self, view: str, key: Any, make: Callable[[Any], Term]) -> Term:
        if (view, key) not in self._made:
            self._made[view, key] = make(key)
        return self._made[view, key]

    def condition(self, condition: Condition) -> Term:
        return self._once("condition", condition, self._condition)

    def _condition(self, condition: Condition) -> Term:
        logic = self._logic
        if condition <= TRUE:
            return z3.BoolVal(condition == TRUE, self._context)
        atom = self._once("atom", logic.atoms[logic.top[condition]], self._opened_atom)
        high, low = logic.high[condition], logic.low[condition]
        return z3.If(atom, self.condition(high), self.condition(low))

    def _opened_atom(self, atom: Node) -> Term:
        return self.atom(atom) if atom in self._opened else z3.FreshBool(ctx=self._context)

    def atom(self, atom: Node) -> Term:
        if atom.op == ops.POSITIVE:
            return self.real(atom.args[0]) > 0
        return self._primitive(atom) == 1

    def _chosen(self, node: Node, view: Callable[[Node], Term]) -> Term:
        result = view(node.args[0])
        for guard, leaf in zip(node.data[1:], node.args[1:], strict=True):
            result = z3.If(self.condition(guard), view(leaf), result)
        return result

    def integer(self, node: Node) -> Term:
        return self._once("integer", node, self._integer)

    def _integer(self, node: Node) -> Term:
        if node.op == CONST:
            return self._domain.integer(node.data, node.bits)
        if node not in self._opened or node.op in ops.REAL_OPS:
            self._inputs.append(self._domain.variable(node.bits))
            return self._inputs[-1]
        return self._chosen(node, self.integer) if node.op == CHOICE else self._primitive(node)

    def _primitive(self, node: Node) -> Term:
        args, bits = [self.integer(arg) for arg in node.args], node.args[0].bits
        if node.op == "resize":
            return self._domain.resize(args[0], bits, node.bits, node.data)
        return getattr(self._domain, node.op)(*args, bits)

    def real(self, node: Node) -> Term:
        return self._once("real", node, self._real)

    def _number(self, value: float) -> Term:
        return z3.RealVal(str(Fraction(value)), self._context)

    def _real(self, node: Node) -> Term:
        if node.number is not None:
            return self._number(node.number)
        is_open = node in self._opened
        if is_open and node.op == CHOICE:
            return self._chosen(node, self.real)
        args = [self.real(arg) for arg in node.args] if is_open and node.is_real else []
        if args and node.op == ops.SUM:
            return args[0] + args[1]
        if args and node.op == ops.PRODUCT and any(a.number is not None for a in node.args):
            return args[0] * args[1]
        if args and node.op in (ops.MINIMUM, ops.MAXIMUM):
            is_minimum = node.op == ops.MINIMUM
            return reduce(lambda a, b: z3.If(a < b if is_minimum else b < a, a, b), args)
        if args and node.op == ops.ABSOLUTE:
            return z3.Abs(args[0])
        variable = z3.FreshReal(ctx=self._context)
        self._inputs.append(variable)
        if math.isfinite(node.low):
            self.facts.append(variable >= self._number(node.low))
        if math.isfinite(node.high):
            self.facts.append(variable <= self._number(node.high))
        if args:
            self.facts += _signs(node.op, variable, args)
        return variable

    def values_in(self, model: Term) -> tuple[int | float, ...]:
        values = [model.eval(variable, model_completion=True) for variable in self._inputs]
        return tuple(
            float(max(-1e30, min(value.as_fraction(), 1e30)))
            if z3.is_real(value)
            else value.as_long()
            for value in values
        )


def _signs(op: str, result: Term, args: list[Term]) -> list[Term]:
    """What linear arithmetic can say of an operation that is not linear."""
    a, b = args[0], args[-1]
    if op == ops.FLOOR:
        return [result <= a, a < result + 1, (result >= 0) == (a >= 0)]
    if op == ops.ROOT:
        return [z3.Implies(a >= 0, (result == 0) == (a == 0))]
    if op == ops.INVERSE:
        return [(result > 0) == (a > 0), (result < 0) == (a < 0)]
    agree = z3.Or(z3.And(a > 0, b > 0), z3.And(a < 0, b < 0))
    return [(result == 0) == z3.Or(a == 0, b == 0), (result > 0) == agree]
