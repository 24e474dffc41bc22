"""Prove a rule that divides by a constant, with Z3's whole numbers in place of bit vectors.

A divider and a multiplier are hopeless to compare as circuits, but with constant operands both are
linear. Whatever is not linear is a free variable, so a counterexample must be replayed.
"""

from __future__ import annotations

from typing import Any, NoReturn

import z3

from nirkit.ir.ops.domain import Term
from nirkit.ir.ops.scalar import SCALARS
from nirkit.passes.prove.claim import Claim, Inputs, Subject, UnsupportedError

_RESOURCES_PER_EFFORT = 500_000


def solve_integers(subject: Subject, effort: int) -> bool | Inputs:
    """True if proved, False if the effort ran out, or else what may be a counterexample."""
    answers = (_solve(subject, fixed, effort) for fixed in subject.cases())
    return next((answer for answer in answers if answer is not True), True)


def _solve(subject: Subject, fixed: dict[int, int], effort: int) -> bool | Inputs:
    domain = IntegerDomain(z3.Context())
    inputs = [[domain.variable(v.bit_size) for _ in range(v.width or 1)] for v in subject.variables]
    for number, value in fixed.items():
        inputs[number] = [domain.integer(value, 0)]
    claim = Claim(subject, domain, inputs)
    premises = [premise.term == 1 for premise in claim.premises()]
    for agreement in list(claim.agreements()):
        solver = z3.Solver(ctx=domain.context)
        solver.set("rlimit", effort * _RESOURCES_PER_EFFORT)
        solver.add(*premises, *domain.definitions, agreement.term == 0)
        result = solver.check()
        if result == z3.sat:
            model = solver.model()
            return [[model.eval(term, True).as_long() for term in lanes] for lanes in inputs]
        if result != z3.unsat:
            return False
    return True


def _known(term: Term) -> int | None:
    return int(term.as_long()) if z3.is_int_value(term) else None


class IntegerDomain:
    """The integer primitives of `Domain`. Each term lies in 0 up to 2**bits."""

    def __init__(self, context: Any) -> None:
        self.context = context
        self.definitions: list[Term] = []
        self._most: dict[int, tuple[Term, int]] = {}  # by id: a term, and a bound on it
        self._made: dict[tuple[Any, ...], Any] = {}

    def __getattr__(self, name: str) -> NoReturn:
        raise UnsupportedError  # floats

    def _bounded(self, term: Term, most: int) -> Term:
        self._most[term.get_id()] = term, most
        return term

    def _bound(self, term: Term, bits: int) -> int:
        known = _known(term)
        return self._most.get(term.get_id(), (term, 2**bits - 1))[1] if known is None else known

    def _fresh(self, most: int) -> Term:
        term = z3.FreshInt(ctx=self.context)
        self.definitions += [term >= 0, term <= most]
        return self._bounded(term, most)

    def variable(self, bits: int) -> Term:
        return self._fresh(2**bits - 1)

    def integer(self, value: int, bits: int) -> Term:
        return z3.IntVal(value, self.context)

    def _divided(self, a: Term, divisor: int, most: int) -> tuple[Term, Term]:
        """The quotient and the remainder of a term that lies in 0 to `most`."""
        if (known := _known(a := z3.simplify(a))) is not None:
            return self.integer(known // divisor, 0), self.integer(known % divisor, 0)
        if most < divisor:
            return self.integer(0, 0), self._bounded(a, most)
        key = ("divided", a.get_id(), divisor)
        if key not in self._made:
            quotient, remainder = self._fresh(most // divisor), self._fresh(divisor - 1)
            self.definitions.append(a == quotient * divisor + remainder)
            self._made[key] = quotient, remainder, a
        return self._made[key][0], self._made[key][1]

    def _unknown(self, name: str, a: Term, b: Term, bits: int) -> Term:
        x, y = _known(a), _known(b)
        if x is not None and y is not None:
            return self.integer(
                getattr(SCALARS, name)(x, y or name in ("udiv", "urem"), bits), bits
            )
        key = (name, a.get_id(), b.get_id(), bits)
        return self._made.setdefault(key, (self.variable(bits), a, b))[0]

    def add(self, a: Term, b: Term, bits: int) -> Term:
        return self._divided(a + b, 2**bits, self._bound(a, bits) + self._bound(b, bits))[1]

    def sub(self, a: Term, b: Term, bits: int) -> Term:
        return z3.simplify(z3.If(a >= b, a - b, a - b + 2**bits))

    def mul(self, a: Term, b: Term, bits: int) -> Term:
        for x, factor in ((a, _known(b)), (b, _known(a))):
            if factor == 2**bits - 1:
                return self.sub(self.integer(0, bits), x, bits)
            if factor is not None:
                return self._divided(x * factor, 2**bits, self._bound(x, bits) * factor)[1]
        return self._unknown("mul", a, b, bits)

    def udiv(self, a: Term, b: Term, bits: int) -> Term:
        if divisor := _known(b):
            return self._divided(a, divisor, self._bound(a, bits))[0]
        return self._unknown("udiv", a, b, bits)

    def urem(self, a: Term, b: Term, bits: int) -> Term:
        if divisor := _known(b):
            return self._divided(a, divisor, self._bound(a, bits))[1]
        return self._unknown("urem", a, b, bits)

    def and_(self, a: Term, b: Term, bits: int) -> Term:
        if bits == 1:
            return self._bit(z3.And(a == 1, b == 1))
        for x, mask in ((a, _known(b)), (b, _known(a))):
            if mask is not None and mask & (mask + 1) == 0:
                return self._divided(x, mask + 1, self._bound(x, bits))[1]
            if mask is not None:  # the sign, spread over a word, often masks a constant
                spread = self.select(self._bit(x == 0), x, self._unknown("and_", a, b, bits))
                return self.select(self._bit(x == 2**bits - 1), self.integer(mask, bits), spread)
        return self._unknown("and_", a, b, bits)

    def or_(self, a: Term, b: Term, bits: int) -> Term:
        return self._bit(z3.Or(a == 1, b == 1)) if bits == 1 else self._unknown("or_", a, b, bits)

    def xor(self, a: Term, b: Term, bits: int) -> Term:
        if bits == 1:
            return self._bit(a != b)
        result, sign = self._unknown("xor", a, b, bits), 2 ** (bits - 1)
        self.definitions.append((result >= sign) == z3.Xor(a >= sign, b >= sign))
        return result

    def not_(self, a: Term, bits: int) -> Term:
        return z3.simplify(2**bits - 1 - a)

    def shl(self, a: Term, count: Term, bits: int) -> Term:
        if (known := _known(count)) is None:
            return self._unknown("shl", a, count, bits)
        return self.mul(a, self.integer(2**known, bits), bits)

    def ushr(self, a: Term, count: Term, bits: int) -> Term:
        if (known := _known(count)) is None:
            return self._unknown("ushr", a, count, bits)
        return self.udiv(a, self.integer(2**known, bits), bits)

    def ishr(self, a: Term, count: Term, bits: int) -> Term:
        if (known := _known(count)) is None:
            return self._unknown("ishr", a, count, bits)
        shifted, signs = self.ushr(a, count, bits), 2**bits - 2 ** (bits - known)
        return z3.simplify(z3.If(a >= 2 ** (bits - 1), shifted + signs, shifted))

    def _bit(self, formula: Term) -> Term:
        return z3.simplify(z3.If(formula, self.integer(1, 1), self.integer(0, 1)))

    def eq(self, a: Term, b: Term, bits: int) -> Term:
        return self._bit(a == b)

    def ult(self, a: Term, b: Term, bits: int) -> Term:
        return self._bit(a < b)

    def ilt(self, a: Term, b: Term, bits: int) -> Term:
        x, y = (z3.If(side >= 2 ** (bits - 1), side - 2**bits, side) for side in (a, b))
        return self._bit(x < y)

    def resize(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        if to_bits < bits:
            return self._divided(a, 2**to_bits, self._bound(a, bits))[1]
        if signed:
            return z3.simplify(z3.If(a >= 2 ** (bits - 1), a + (2**to_bits - 2**bits), a))
        return self._bounded(a, self._bound(a, bits))

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        return z3.simplify(z3.If(condition == 1, a, b))
