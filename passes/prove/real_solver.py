"""Prove a rule that loses rounding as an identity over the reals, with Z3.

A float is a real and a formula that says where it is defined; an undefined one compares like NaN.
The replacement must be defined and equal wherever the pattern is defined.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NamedTuple

import z3

from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.ops.domain import Term
from nirkit.passes.prove.claim import (
    Claim,
    Inputs,
    Subject,
    TranscendentalError,
    UnsupportedError,
)

_RESOURCES_PER_EFFORT = 500_000


def solve_reals(subject: Subject, effort: int) -> bool | Inputs:
    """True if proved, False if the effort ran out, or else a counterexample, rounded to floats."""
    domain = RealDomain()
    inputs = [[domain.variable(v.bit_size) for _ in range(v.width or 1)] for v in subject.variables]
    claim = Claim(subject, domain, inputs)
    premises = [premise.term == 1 for premise in claim.premises(unrounded=True)]
    premises += [value.term.defined for value in claim.matched_floats()]
    for agreement in list(claim.agreements()):
        solver = z3.Solver(ctx=domain.context)
        solver.set("rlimit", effort * _RESOURCES_PER_EFFORT)
        solver.add(z3.simplify(z3.And(*premises, *domain.definitions, agreement.term == 0)))
        result = solver.check()
        if result == z3.sat:
            return [[domain.bits_in(solver.model(), term) for term in lanes] for lanes in inputs]
        if result != z3.unsat:
            return False
    return True


class Real(NamedTuple):
    value: Term
    defined: Term


_INFINITY = Real(None, None)  # it can only be compared with


def _plain(function: Callable[..., Term]) -> Callable[..., Term]:
    """A primitive on bit vectors. Its last argument, the width, is not needed."""
    return lambda self, *arguments: function(*arguments[:-1])


def _test(function: Callable[..., Term]) -> Callable[..., Term]:
    return lambda self, *arguments: self.bit(function(*arguments[:-1]))


def _arithmetic(function: Callable[..., Term]) -> Callable[..., Term]:
    return lambda self, *arguments: _lifted(function, *arguments[:-1])


def _comparison(function: Callable[..., Term]) -> Callable[..., Term]:
    def compare(self: RealDomain, a: Real, b: Real, bits: int) -> Term:
        defined = [side.defined for side in (a, b) if side is not _INFINITY]
        if len(defined) < 2:
            a, b = (self.real(float(side is _INFINITY), bits) for side in (a, b))
        return self.bit(z3.And(*defined, function(a.value, b.value)))

    return compare


def _lifted(function: Callable[..., Term], *operands: Real) -> Real:
    if any(operand is _INFINITY for operand in operands):
        raise UnsupportedError
    defined = z3.And(*[operand.defined for operand in operands])
    return Real(function(*[operand.value for operand in operands]), defined)


class RealDomain:
    """The primitives of `Domain`, with nothing rounded."""

    def __init__(self) -> None:
        self.context = z3.Context()
        self.definitions: list[Term] = []
        self._true = z3.BoolVal(True, self.context)
        self._reals: dict[Term, Real] = {}
        self._variables: set[Term] = set()
        self._roots: dict[Term, Term] = {}

    def variable(self, bits: int) -> Term:
        term = z3.FreshConst(z3.BitVecSort(bits, self.context))
        self._variables.add(term)
        return term

    def bits_in(self, model: Term, variable: Term) -> int:
        if variable not in self._reals:
            return int(model.eval(variable, model_completion=True).as_long())
        value = model.eval(self._reals[variable].value, model_completion=True)
        ratio = (value.approx() if z3.is_algebraic_value(value) else value).as_fraction()
        return float_to_bits(float(max(-1e300, min(ratio, 1e300))), variable.size())

    def bit(self, formula: Term) -> Term:
        return z3.If(formula, self.integer(1, 1), self.integer(0, 1))

    def integer(self, value: int, bits: int) -> Term:
        return z3.BitVecVal(value, bits, self.context)

    add = _plain(operator.add)
    sub = _plain(operator.sub)
    mul = _plain(operator.mul)
    udiv = _plain(z3.UDiv)
    urem = _plain(z3.URem)
    and_ = _plain(operator.and_)
    or_ = _plain(operator.or_)
    xor = _plain(operator.xor)
    not_ = _plain(operator.invert)
    shl = _plain(operator.lshift)
    ushr = _plain(z3.LShR)
    ishr = _plain(operator.rshift)
    eq = _test(operator.eq)
    ult = _test(z3.ULT)
    ilt = _test(operator.lt)
    fadd = _arithmetic(operator.add)
    fmul = _arithmetic(operator.mul)
    ffma = _arithmetic(lambda a, b, c: a * b + c)
    fneg = _arithmetic(operator.neg)
    fabs = _arithmetic(z3.Abs)
    feq = _comparison(operator.eq)
    flt = _comparison(operator.lt)
    fle = _comparison(operator.le)

    def resize(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        if to_bits < bits:
            return z3.Extract(to_bits - 1, 0, a)
        return (z3.SignExt if signed else z3.ZeroExt)(to_bits - bits, a)

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if a is _INFINITY or b is _INFINITY:
            raise UnsupportedError
        if isinstance(a, Real):
            return Real(*[z3.If(condition == 1, x, y) for x, y in zip(a, b, strict=True)])
        return z3.If(condition == 1, a, b)

    def real(self, value: float, bits: int) -> Real:
        rounded = bits_to_float(float_to_bits(value, bits), bits)
        if rounded == math.inf:
            return _INFINITY
        if not math.isfinite(rounded):
            raise UnsupportedError
        return Real(z3.RealVal(str(Fraction(rounded)), self.context), self._true)

    def fdiv(self, a: Real, b: Real, bits: int) -> Real:
        quotient = _lifted(operator.truediv, a, b)
        return Real(quotient.value, z3.And(quotient.defined, b.value != 0))

    def fsqrt(self, a: Real, bits: int) -> Real:
        square = _lifted(z3.simplify, a).value
        if square not in self._roots:
            root = self._roots[square] = z3.FreshReal(ctx=self.context)
            self.definitions += [root >= 0, z3.Or(square < 0, root * root == square)]
        return Real(self._roots[square], z3.And(a.defined, square >= 0))

    def fround(self, a: Real, mode: str, bits: int) -> Real:
        def whole(x: Term) -> Term:
            down, up = z3.ToReal(z3.ToInt(x)), -z3.ToReal(z3.ToInt(-x))
            if mode == "even":
                tie_goes_down = z3.And(x - down == 0.5, z3.ToInt(x) % 2 == 0)
                return z3.If(z3.Or(x - down < 0.5, tie_goes_down), down, up)
            return {"floor": down, "ceil": up, "trunc": z3.If(x < 0, up, down)}[mode]

        return _lifted(whole, a)

    def is_negative(self, a: Real, bits: int) -> Term:
        return self.flt(a, self.real(0.0, bits), bits)

    def fresize(self, a: Real, bits: int, to_bits: int, toward_zero: bool) -> Real:
        return a

    def from_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Real:
        return Real(z3.ToReal(z3.BV2Int(a, signed)), self._true)

    def to_integer(self, a: Real, bits: int, to_bits: int, signed: bool) -> Term:
        raise UnsupportedError

    def float_from_bits(self, a: Term, bits: int) -> Real:
        if z3.is_bv_value(a):
            return self.real(bits_to_float(a.as_long(), bits), bits)
        if a not in self._variables:
            raise UnsupportedError
        if a not in self._reals:
            self._reals[a] = Real(z3.FreshReal(ctx=self.context), self._true)
        return self._reals[a]

    def float_to_bits(self, a: Real, bits: int) -> Term:
        raise UnsupportedError

    def transcendental(self, name: str, arguments: Sequence[Real], bits: int) -> Real:
        raise TranscendentalError
