"""Prove two terms equal as polynomials, multiplying out only as far down as they differ.

Each side starts as one variable. The newest variable that only one side has is replaced by its
definition, and equal monomials cancel, so what the sides share is never opened. Integers wrap.

A real coefficient has a radius. A shader's own constant has none; combining two adds the rounding
that a compiler would make in folding them. So `x * 0.1 * 3.0` equals `x * 0.3`, but `x * 0.3` does
not equal the product with the next float.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Final, TypeAlias

from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Budget, Condition, OutOfBudget
from nirkit.ir.exec.symbolic.terms import (
    BOOL,
    CHOICE,
    CONST,
    OPAQUE,
    PRODUCT,
    ROOT,
    SUM,
    Node,
    Terms,
)
from nirkit.ir.ops.domain import FRACTION_BITS
from nirkit.ir.ops.scalar import SCALARS

Monomial: TypeAlias = tuple[int, ...]  # its variables' ids, in order
Polynomial: TypeAlias = dict[Monomial, Any]
Ball: TypeAlias = tuple[float, float]
# Whether two terms agree in the samples in which a condition holds.
LookAlike: TypeAlias = Callable[[Node, Node, Condition], bool]

_MOST_ROUNDINGS: Final = 32


class _Integers:
    sum_op, product_op, one, zero = "add", "mul", 1, 0

    def __init__(self, bits: int) -> None:
        self._modulus = 1 << bits

    def of(self, node: Node) -> Any:
        return node.data if node.op == CONST else None

    def add(self, a: int, b: int) -> int:
        return (a + b) % self._modulus

    def multiply(self, a: int, b: int) -> int:
        return a * b % self._modulus

    def same(self, a: int, b: int) -> bool:
        return a == b


class _Balls:
    sum_op, product_op, one, zero = SUM, PRODUCT, (1.0, 0.0), (0.0, 0.0)

    def __init__(self, bits: int) -> None:
        self._bits = bits
        self._rounding = 2.0 ** (1 - FRACTION_BITS[bits])

    def of(self, node: Node) -> Any:
        return None if node.number is None else (node.number, node.radius)

    def _rounded(self, value: float, radius: float) -> Ball:
        is_exact = SCALARS.real(value, min(self._bits, 32)) == value
        return value, radius if is_exact else radius + abs(value) * self._rounding

    def add(self, a: Ball, b: Ball) -> Ball:
        return self._rounded(a[0] + b[0], a[1] + b[1])

    def multiply(self, a: Ball, b: Ball) -> Ball:
        if a == self.one or b == self.one:
            return b if a == self.one else a
        value = a[0] * b[0]
        if a[0] and b[0] and not 1e-300 < abs(value) < 1e300:
            return math.nan, 0.0  # it is past double precision, and matches nothing
        radius = abs(a[0]) * b[1] + abs(b[0]) * a[1] + a[1] * b[1]
        return (value, radius) if -1.0 in (a[0], b[0]) else self._rounded(value, radius)

    def same(self, a: Ball, b: Ball) -> bool:
        # Where large constants cancel, the radius is far more than a rounding of what is left.
        most = _MOST_ROUNDINGS * self._rounding * max(abs(a[0]), abs(b[0]))
        return abs(a[0] - b[0]) <= min(a[1] + b[1], most)


def are_equal(
    terms: Terms,
    a: Node,
    b: Node,
    context: Condition,
    look_alike: LookAlike,
    work: int,
    is_rounded: bool = False,
) -> bool:
    """Where `context` holds. False only means that `work` was not enough to show it.

    Two constants that are near each other are equal only if `a` `is_rounded`. Otherwise they may
    be integers, or exact floats, that only happen to have the bits of a folded constant.
    """
    budget = Budget(work)
    try:
        return _Expansion(terms, look_alike, budget, is_rounded).equal(a, b, context)
    except OutOfBudget as error:
        if error.args[0] is not budget:
            raise
        return False
    finally:
        terms.budget.spend((work - budget.left) // 2)


class _Expansion:
    def __init__(
        self, terms: Terms, look_alike: LookAlike, budget: Budget, is_rounded: bool
    ) -> None:
        self._is_rounded = is_rounded
        self._terms = terms
        self._logic = terms.logic
        self._look_alike = look_alike
        self._budget = budget
        self._known: dict[tuple[Node, Node, Condition], bool] = {}

    def _arms(self, choice: Node, context: Condition) -> list[tuple[Condition, Node]]:
        self._budget.spend(4 * len(choice.args))
        arms = [(self._logic.and_(context, g), leaf) for g, leaf in self._terms.arms(choice)]
        return [arm for arm in arms if arm[0] != FALSE]

    def equal(self, a: Node, b: Node, context: Condition) -> bool:
        if a is b or a.bits != b.bits or (a.op == b.op == CONST and not self._is_rounded):
            return a is b
        if a.op == BOOL:
            return self._logic.and_(context, self._logic.xor(a.data, b.data)) == FALSE
        if (a, b, context) not in self._known:
            self._known[a, b, context] = self._decide(a, b, context)
        return self._known[a, b, context]

    def _decide(self, a: Node, b: Node, context: Condition) -> bool:
        if CHOICE in (a.op, b.op):
            a, b = (a, b) if a.op == CHOICE else (b, a)
            return all(self.equal(leaf, b, where) for where, leaf in self._arms(a, context))
        if not self._look_alike(a, b, context):
            return False
        ring: Any = _Balls(a.bits) if a.is_real or b.is_real else _Integers(a.bits)
        return self._cancel(_of(a, ring), _of(b, ring), ring, context)

    def _cancel(self, left: Polynomial, right: Polynomial, ring: Any, context: Condition) -> bool:
        nodes = self._terms.nodes
        while True:
            self._budget.spend(len(left) + len(right))
            left, right = _unmatched(left, right, ring), _unmatched(right, left, ring)
            if not left and not right:
                return True
            ours, theirs = ({id for monomial in side for id in monomial} for side in (left, right))
            opened = (ring.sum_op, ring.product_op, CHOICE)
            pick = max((id for id in ours ^ theirs if nodes[id].op in opened), default=None)
            if pick is None and context != TRUE and (twins := self._twins(ours, theirs, context)):
                right = self._replaced(right, twins[1], _of(nodes[twins[0]], ring), ring)
                left = self._replaced(left, twins[1], _of(nodes[twins[0]], ring), ring)
                continue
            if pick is None:
                pick = max((id for id in ours & theirs if nodes[id].op in opened), default=None)
            if pick is None:
                squared = _squared_root([*left, *right], nodes) if ring.sum_op == SUM else None
                if squared is None:
                    return False
                square = _of(nodes[squared].args[0], ring)
                left, right = (self._replaced(p, squared, square, ring, 2) for p in (left, right))
            elif nodes[pick].op == CHOICE:
                return self._split(left, right, nodes[pick], ring, context)
            else:
                a, b = (_of(arg, ring) for arg in nodes[pick].args)
                is_sum = nodes[pick].op == ring.sum_op
                definition = _added(a, b, ring) if is_sum else self._product(a, b, ring)
                left, right = (self._replaced(p, pick, definition, ring) for p in (left, right))

    def _split(
        self, left: Polynomial, right: Polynomial, choice: Node, ring: Any, context: Condition
    ) -> bool:
        for where, leaf in self._arms(choice, context):
            a, b = (
                self._replaced(side, choice.id, _of(leaf, ring), ring) for side in (left, right)
            )
            if not self._cancel(a, b, ring, where):
                return False
        return True

    def _twins(self, ours: set[int], theirs: set[int], context: Condition) -> tuple[int, ...]:
        """Two uses of one function whose arguments are equal in this context, the older first."""
        nodes = self._terms.nodes
        for a in (nodes[id] for id in sorted(ours - theirs)):
            for b in (nodes[id] for id in sorted(theirs - ours)):
                self._budget.spend(1)
                if a.op == OPAQUE or not a.args or (a.op, a.data) != (b.op, b.data):
                    continue
                orders = [b.args, b.args[::-1]] if a.is_real else [b.args]
                if len(a.args) == len(b.args) and any(
                    all(self.equal(x, y, context) for x, y in zip(a.args, args, strict=True))
                    for args in orders
                ):
                    return tuple(sorted((a.id, b.id)))
        return ()

    def _product(self, a: Polynomial, b: Polynomial, ring: Any) -> Polynomial:
        self._budget.spend(len(a) * len(b))
        result: Polynomial = {}
        for first, x in a.items():
            for second, y in b.items():
                _accumulate(result, tuple(sorted(first + second)), ring.multiply(x, y), ring)
        return result

    def _replaced(
        self, polynomial: Polynomial, id: int, value: Polynomial, ring: Any, power: int = 1
    ) -> Polynomial:
        """With `value` in place of each `power` factors `id`."""
        result = {m: factor for m, factor in polynomial.items() if id not in m}
        for monomial, factor in polynomial.items():
            if id in monomial:
                count, at = monomial.count(id) // power, monomial.index(id)
                part = {monomial[:at] + monomial[at + count * power :]: factor}
                for _ in range(count):
                    part = self._product(part, value, ring)
                for each, coefficient in part.items():
                    _accumulate(result, each, coefficient, ring)
        return result


def _of(node: Node, ring: Any) -> Polynomial:
    constant = ring.of(node)
    return {(node.id,): ring.one} if constant is None else {(): constant}


def _accumulate(polynomial: Polynomial, monomial: Monomial, factor: Any, ring: Any) -> None:
    known = polynomial.get(monomial)
    polynomial[monomial] = factor if known is None else ring.add(known, factor)


def _added(a: Polynomial, b: Polynomial, ring: Any) -> Polynomial:
    result = dict(a)
    for monomial, factor in b.items():
        _accumulate(result, monomial, factor, ring)
    return result


def _unmatched(side: Polynomial, other: Polynomial, ring: Any) -> Polynomial:
    return {
        m: factor for m, factor in side.items() if not ring.same(factor, other.get(m, ring.zero))
    }


def _squared_root(monomials: list[Monomial], nodes: list[Node]) -> int | None:
    """One whose square is certainly its argument."""
    repeated = (a for each in monomials for a, b in zip(each, each[1:], strict=False) if a == b)
    return next(
        (id for id in repeated if nodes[id].op == ROOT and nodes[id].args[0].low >= 0), None
    )
