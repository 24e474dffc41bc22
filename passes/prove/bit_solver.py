"""Prove a rule bit for bit, with Bitwuzla's bit vectors and IEEE floats.

Two adders or multipliers are slow to compare as circuits, yet most rules only rearrange what goes
into them. So the first attempt knows nothing of float arithmetic but a few laws, such as x * 1 = x.
What holds with those holds for the real operations; the tests prove the laws themselves.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import bitwuzla
from bitwuzla import Kind, Option, Result, RoundingMode

from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.ops.domain import FRACTION_BITS, Term
from nirkit.passes.prove.claim import Claim, Inputs, Subject, TranscendentalError

_ROUNDINGS = {
    "floor": RoundingMode.RTN,
    "ceil": RoundingMode.RTP,
    "trunc": RoundingMode.RTZ,
    "even": RoundingMode.RNE,
}
_POLLS_PER_EFFORT = 50_000


def solve_bits(subject: Subject, effort: int) -> bool | Inputs:
    """True if proved, False if the effort ran out, or else a counterexample."""
    if subject.has_floats() and _solve(subject, LawsDomain(), effort) is True:
        return True
    return _solve(subject, BitDomain(), effort)


def _solve(subject: Subject, domain: BitDomain, effort: int) -> bool | Inputs:
    inputs = [[domain.variable(v.bit_size) for _ in range(v.width or 1)] for v in subject.variables]
    claim = Claim(subject, domain, inputs)
    premises = [domain.is_set(premise.term) for premise in claim.premises()]
    goals = [domain.is_set((~agreement).term) for agreement in claim.agreements()]
    options = bitwuzla.Options()
    options.set(Option.PRODUCE_MODELS, True)
    for goal in goals:
        solver = bitwuzla.Bitwuzla(domain.terms, options)
        solver.configure_terminator(_after_polls(effort * _POLLS_PER_EFFORT))
        solver.assert_formula(*premises, *domain.definitions, goal)
        result = solver.check_sat()
        if result == Result.SAT:
            return [[int(solver.get_value(t).value(2), 2) for t in lanes] for lanes in inputs]
        if result != Result.UNSAT:
            return False
    return True


def _after_polls(limit: int) -> Callable[[], bool]:
    """A limit on work rather than time, so that a verdict does not depend on the machine."""
    polls = itertools.count()
    return lambda: next(polls) > limit


def _plain(kind: Any) -> Callable[..., Term]:
    """A primitive that is one solver operation. Its last argument, the width, is not needed."""
    return lambda self, *arguments: self.make(kind, *arguments[:-1])


def _test(kind: Any) -> Callable[..., Term]:
    return lambda self, *arguments: self.bit(self.make(kind, *arguments[:-1]))


class BitDomain:
    """The primitives of `Domain` as Bitwuzla terms."""

    def __init__(self) -> None:
        self.terms = bitwuzla.TermManager()
        self.definitions: list[Term] = []
        self._nearest = self.terms.mk_rm_value(RoundingMode.RNE)
        self._toward_zero = self.terms.mk_rm_value(RoundingMode.RTZ)
        self._bits_of: dict[Term, Term] = {}

    def make(self, kind: Any, *arguments: Term, indices: Sequence[int] = ()) -> Term:
        return self.terms.mk_term(kind, list(arguments), list(indices))

    def variable(self, bits: int) -> Term:
        return self.terms.mk_const(self.terms.mk_bv_sort(bits))

    def bit(self, formula: Term) -> Term:
        return self.make(Kind.ITE, formula, self.integer(1, 1), self.integer(0, 1))

    def is_set(self, bit: Term) -> Term:
        return self.make(Kind.EQUAL, bit, self.integer(1, 1))

    def integer(self, value: int, bits: int) -> Term:
        return self.terms.mk_bv_value(self.terms.mk_bv_sort(bits), str(value), 10)

    add = _plain(Kind.BV_ADD)
    sub = _plain(Kind.BV_SUB)
    mul = _plain(Kind.BV_MUL)
    udiv = _plain(Kind.BV_UDIV)
    urem = _plain(Kind.BV_UREM)
    and_ = _plain(Kind.BV_AND)
    or_ = _plain(Kind.BV_OR)
    xor = _plain(Kind.BV_XOR)
    not_ = _plain(Kind.BV_NOT)
    shl = _plain(Kind.BV_SHL)
    ushr = _plain(Kind.BV_SHR)
    ishr = _plain(Kind.BV_ASHR)
    eq = _test(Kind.EQUAL)
    ult = _test(Kind.BV_ULT)
    ilt = _test(Kind.BV_SLT)
    fneg = _plain(Kind.FP_NEG)
    fabs = _plain(Kind.FP_ABS)
    feq = _test(Kind.FP_EQUAL)
    flt = _test(Kind.FP_LT)
    fle = _test(Kind.FP_LEQ)
    is_negative = _test(Kind.FP_IS_NEG)

    def resize(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        if to_bits < bits:
            return self.make(Kind.BV_EXTRACT, a, indices=[to_bits - 1, 0])
        kind = Kind.BV_SIGN_EXTEND if signed else Kind.BV_ZERO_EXTEND
        return self.make(kind, a, indices=[to_bits - bits])

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        return self.make(Kind.ITE, self.is_set(condition), a, b)

    def real(self, value: float, bits: int) -> Term:
        return self.float_from_bits(self.integer(float_to_bits(value, bits), bits), bits)

    def fadd(self, a: Term, b: Term, bits: int) -> Term:
        return self.make(Kind.FP_ADD, self._nearest, *_ordered(a, b))

    def fmul(self, a: Term, b: Term, bits: int) -> Term:
        return self.make(Kind.FP_MUL, self._nearest, *_ordered(a, b))

    def fdiv(self, a: Term, b: Term, bits: int) -> Term:
        return self.make(Kind.FP_DIV, self._nearest, a, b)

    def ffma(self, a: Term, b: Term, c: Term, bits: int) -> Term:
        return self.make(Kind.FP_FMA, self._nearest, *_ordered(a, b), c)

    def fsqrt(self, a: Term, bits: int) -> Term:
        return self.make(Kind.FP_SQRT, self._nearest, a)

    def fround(self, a: Term, mode: str, bits: int) -> Term:
        return self.make(Kind.FP_RTI, self.terms.mk_rm_value(_ROUNDINGS[mode]), a)

    def fresize(self, a: Term, bits: int, to_bits: int, toward_zero: bool) -> Term:
        mode = self._toward_zero if toward_zero else self._nearest
        return self.make(Kind.FP_TO_FP_FROM_FP, mode, a, indices=_format(to_bits))

    def from_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        kind = Kind.FP_TO_FP_FROM_SBV if signed else Kind.FP_TO_FP_FROM_UBV
        return self.make(kind, self._nearest, a, indices=_format(to_bits))

    def to_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        kind = Kind.FP_TO_SBV if signed else Kind.FP_TO_UBV
        return self.make(kind, self._toward_zero, a, indices=[to_bits])

    def float_from_bits(self, a: Term, bits: int) -> Term:
        return self.make(Kind.FP_TO_FP_FROM_BV, a, indices=_format(bits))

    def float_to_bits(self, a: Term, bits: int) -> Term:
        """SMT-LIB has no such function: take the word that reads back as `a`, and one for NaN."""
        if a not in self._bits_of:
            word = self._bits_of[a] = self.variable(bits)
            self.definitions.append(self.make(Kind.EQUAL, self.float_from_bits(word, bits), a))
        nan = self.integer(float_to_bits(math.nan, bits), bits)
        return self.make(Kind.ITE, self.make(Kind.FP_IS_NAN, a), nan, self._bits_of[a])

    def transcendental(self, name: str, arguments: Sequence[Term], bits: int) -> Term:
        raise TranscendentalError


class LawsDomain(BitDomain):
    """Arithmetic as unknown functions, of which each use obeys `laws`."""

    def __init__(self) -> None:
        super().__init__()
        self._functions: dict[tuple[str, int], Term] = {}

    def fadd(self, a: Term, b: Term, bits: int) -> Term:
        return self._lawful("fadd", [a, b], bits)

    def fmul(self, a: Term, b: Term, bits: int) -> Term:
        return self._lawful("fmul", [a, b], bits)

    def fdiv(self, a: Term, b: Term, bits: int) -> Term:
        return self._lawful("fdiv", [a, b], bits)

    def ffma(self, a: Term, b: Term, c: Term, bits: int) -> Term:
        return self._lawful("ffma", [a, b, c], bits)

    def _lawful(self, name: str, arguments: list[Term], bits: int) -> Term:
        def unknown(name: str, *terms: Term) -> Term:
            if (name, bits) not in self._functions:
                sort = self.terms.mk_fun_sort([term.sort() for term in terms], terms[0].sort())
                self._functions[name, bits] = self.terms.mk_const(sort)
            return self.make(Kind.APPLY, self._functions[name, bits], *terms)

        self.definitions += laws(self, unknown, name, arguments, bits)
        return unknown(name, *arguments)


def laws(
    domain: BitDomain, call: Callable[..., Term], name: str, arguments: list[Term], bits: int
) -> list[Term]:
    """Formulas that are true of IEEE arithmetic, which `call(name, *terms)` stands for."""
    a, b, *addend = arguments
    make, result = domain.make, call(name, *arguments)
    minus_a, minus_b, minus_result = (make(Kind.FP_NEG, term) for term in (a, b, result))
    found = [] if name == "fdiv" else [make(Kind.EQUAL, result, call(name, b, a, *addend))]
    if name == "fadd":
        opposite = call(name, minus_a, minus_b)
        same = [make(kind, opposite, minus_result) for kind in (Kind.EQUAL, Kind.FP_EQUAL)]
        return [*found, make(Kind.OR, *same)]
    for factor, product in ((1.0, a), (-1.0, minus_a)):
        simple = call("fadd", product, *addend) if addend else product
        is_factor = make(Kind.EQUAL, b, domain.real(factor, bits))
        found.append(make(Kind.IMPLIES, is_factor, make(Kind.EQUAL, result, simple)))
    if not addend:
        found.append(make(Kind.EQUAL, call(name, minus_a, b), minus_result))
        found.append(make(Kind.EQUAL, call(name, a, minus_b), minus_result))
    if name == "fmul":
        size_a, size_b, size = (make(Kind.FP_ABS, term) for term in (a, b, result))
        shrinks = make(Kind.FP_LEQ, size_a, domain.real(1.0, bits))
        finite = make(Kind.FP_LT, size_b, domain.real(math.inf, bits))
        smaller = make(Kind.FP_LEQ, size, size_b)
        found.append(make(Kind.IMPLIES, make(Kind.AND, shrinks, finite), smaller))
    return found


def _ordered(a: Term, b: Term) -> tuple[Term, Term]:
    return (a, b) if a.id() <= b.id() else (b, a)


def _format(bits: int) -> list[int]:
    return [bits - 1 - FRACTION_BITS[bits], FRACTION_BITS[bits] + 1]
