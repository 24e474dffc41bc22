"""The primitives that opcode meanings are written in, and the driver that runs a meaning.

A `Domain` implements the primitives on its own terms: Python numbers, numpy arrays or solver
terms. `Bits` and `Float` pair a term with its domain and width and give it operators, so that a
meaning reads like arithmetic. A meaning never branches on a value; it uses `select`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, Protocol, TypeAlias, TypeVar

from nirkit.ir.core.opcode import Opcode

Term: TypeAlias = Any

# The explicit fraction bits of each float size.
FRACTION_BITS: Final = {16: 10, 32: 23, 64: 52}


class Domain(Protocol):
    """Bit vectors of 1, 8, 16, 32 or 64 bits, and IEEE floats of 16, 32 or 64.

    `bits` is the width of the operands. A comparison gives a 1-bit vector. Integers wrap. Floats
    round once, to nearest even, and keep denormals; the sign and payload of a NaN are open.
    """

    def integer(self, value: int, bits: int) -> Term:
        """A constant, with 0 <= value < 2**bits."""

    def add(self, a: Term, b: Term, bits: int) -> Term: ...
    def sub(self, a: Term, b: Term, bits: int) -> Term: ...
    def mul(self, a: Term, b: Term, bits: int) -> Term: ...
    def udiv(self, a: Term, b: Term, bits: int) -> Term:
        """`b` is never 0."""

    def urem(self, a: Term, b: Term, bits: int) -> Term:
        """`b` is never 0."""

    def and_(self, a: Term, b: Term, bits: int) -> Term: ...
    def or_(self, a: Term, b: Term, bits: int) -> Term: ...
    def xor(self, a: Term, b: Term, bits: int) -> Term: ...
    def not_(self, a: Term, bits: int) -> Term: ...
    def shl(self, a: Term, count: Term, bits: int) -> Term:
        """In all three shifts, `count` is as wide as `a`, and less than `bits`."""

    def ushr(self, a: Term, count: Term, bits: int) -> Term: ...
    def ishr(self, a: Term, count: Term, bits: int) -> Term: ...
    def eq(self, a: Term, b: Term, bits: int) -> Term: ...
    def ult(self, a: Term, b: Term, bits: int) -> Term: ...
    def ilt(self, a: Term, b: Term, bits: int) -> Term: ...
    def resize(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        """Truncate or extend. The two widths differ."""

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        """`a` where the 1-bit condition is set. Both are bit vectors, or both floats."""

    def real(self, value: float, bits: int) -> Term:
        """A float constant, rounded to `bits`; it may be -0.0 or infinite."""

    def fadd(self, a: Term, b: Term, bits: int) -> Term: ...
    def fmul(self, a: Term, b: Term, bits: int) -> Term: ...
    def fdiv(self, a: Term, b: Term, bits: int) -> Term: ...
    def ffma(self, a: Term, b: Term, c: Term, bits: int) -> Term: ...
    def fsqrt(self, a: Term, bits: int) -> Term: ...
    def fneg(self, a: Term, bits: int) -> Term: ...
    def fabs(self, a: Term, bits: int) -> Term: ...
    def fround(self, a: Term, mode: str, bits: int) -> Term:
        """To a whole number, keeping the sign. `mode` is "floor", "ceil", "trunc" or "even"."""

    def feq(self, a: Term, b: Term, bits: int) -> Term:
        """All three float comparisons are false on NaN."""

    def flt(self, a: Term, b: Term, bits: int) -> Term: ...
    def fle(self, a: Term, b: Term, bits: int) -> Term: ...
    def is_negative(self, a: Term, bits: int) -> Term:
        """The sign bit, so true for -0.0. No meaning depends on it for a NaN."""

    def fresize(self, a: Term, bits: int, to_bits: int, toward_zero: bool) -> Term:
        """Convert to another float size. The two widths differ."""

    def from_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term: ...
    def to_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        """Round toward zero. The result always fits: meanings deal with NaN and overflow."""

    def float_from_bits(self, a: Term, bits: int) -> Term: ...
    def float_to_bits(self, a: Term, bits: int) -> Term: ...
    def transcendental(self, name: str, arguments: Sequence[Term], bits: int) -> Term:
        """C's sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh, acosh, atanh, exp,
        exp2, log, log2 or pow, in double precision and then rounded."""


class Bits:
    """A bit vector. `//`, `%`, `>>` and `<` are unsigned; a Python int operand is a constant."""

    __slots__ = ("bits", "domain", "term")

    def __init__(self, domain: Domain, term: Term, bits: int) -> None:
        self.domain = domain
        self.term = term
        self.bits = bits

    def constant(self, value: int) -> Bits:
        """`value` at this width."""
        return self._with(self._term_of(value))

    def _with(self, term: Term) -> Bits:
        return Bits(self.domain, term, self.bits)

    def _term_of(self, other: Bits | int) -> Term:
        if isinstance(other, Bits):
            return other.term
        return self.domain.integer(other & ((1 << self.bits) - 1), self.bits)

    def __add__(self, other: Bits | int) -> Bits:
        return self._with(self.domain.add(self.term, self._term_of(other), self.bits))

    def __sub__(self, other: Bits | int) -> Bits:
        return self._with(self.domain.sub(self.term, self._term_of(other), self.bits))

    def __neg__(self) -> Bits:
        return self.constant(0) - self

    def __mul__(self, other: Bits | int) -> Bits:
        return self._with(self.domain.mul(self.term, self._term_of(other), self.bits))

    def __floordiv__(self, other: Bits) -> Bits:
        return self._with(self.domain.udiv(self.term, other.term, self.bits))

    def __mod__(self, other: Bits) -> Bits:
        return self._with(self.domain.urem(self.term, other.term, self.bits))

    def __and__(self, other: Bits | int) -> Bits:
        return self._with(self.domain.and_(self.term, self._term_of(other), self.bits))

    def __or__(self, other: Bits | int) -> Bits:
        return self._with(self.domain.or_(self.term, self._term_of(other), self.bits))

    def __xor__(self, other: Bits | int) -> Bits:
        return self._with(self.domain.xor(self.term, self._term_of(other), self.bits))

    def __invert__(self) -> Bits:
        return self._with(self.domain.not_(self.term, self.bits))

    def _count(self, count: Bits | int) -> Term:
        """Shift counts wrap at the bit size."""
        if isinstance(count, Bits):
            return (count.resize(self.bits) & (self.bits - 1)).term
        return self._term_of(count & (self.bits - 1))

    def __lshift__(self, count: Bits | int) -> Bits:
        return self._with(self.domain.shl(self.term, self._count(count), self.bits))

    def __rshift__(self, count: Bits | int) -> Bits:
        return self._with(self.domain.ushr(self.term, self._count(count), self.bits))

    def signed_shift(self, count: Bits | int) -> Bits:
        return self._with(self.domain.ishr(self.term, self._count(count), self.bits))

    def equals(self, other: Bits | int) -> Bits:
        return Bits(self.domain, self.domain.eq(self.term, self._term_of(other), self.bits), 1)

    def __lt__(self, other: Bits | int) -> Bits:
        return Bits(self.domain, self.domain.ult(self.term, self._term_of(other), self.bits), 1)

    def signed_less(self, other: Bits | int) -> Bits:
        return Bits(self.domain, self.domain.ilt(self.term, self._term_of(other), self.bits), 1)

    def resize(self, bits: int, signed: bool = False) -> Bits:
        if bits == self.bits:
            return self
        return Bits(self.domain, self.domain.resize(self.term, self.bits, bits, signed), bits)

    def to_float(self, bits: int, signed: bool) -> Float:
        term = self.domain.from_integer(self.term, self.bits, bits, signed)
        return Float(self.domain, term, bits)

    def as_bits(self) -> Bits:
        return self

    def as_float(self) -> Float:
        return Float(self.domain, self.domain.float_from_bits(self.term, self.bits), self.bits)


class Float:
    """An IEEE float. A Python number operand is a constant."""

    __slots__ = ("bits", "domain", "term")

    def __init__(self, domain: Domain, term: Term, bits: int) -> None:
        self.domain = domain
        self.term = term
        self.bits = bits

    def constant(self, value: float) -> Float:
        """`value` at this width."""
        return self._with(self._term_of(value))

    def _with(self, term: Term) -> Float:
        return Float(self.domain, term, self.bits)

    def _term_of(self, other: Float | float) -> Term:
        return other.term if isinstance(other, Float) else self.domain.real(other, self.bits)

    def __add__(self, other: Float | float) -> Float:
        return self._with(self.domain.fadd(self.term, self._term_of(other), self.bits))

    def __sub__(self, other: Float | float) -> Float:
        return self + -other

    def __rsub__(self, other: float) -> Float:
        return self.constant(other) - self

    def __mul__(self, other: Float | float) -> Float:
        return self._with(self.domain.fmul(self.term, self._term_of(other), self.bits))

    def __truediv__(self, other: Float | float) -> Float:
        return self._with(self.domain.fdiv(self.term, self._term_of(other), self.bits))

    def __neg__(self) -> Float:
        return self._with(self.domain.fneg(self.term, self.bits))

    def __abs__(self) -> Float:
        return self._with(self.domain.fabs(self.term, self.bits))

    def fma(self, factor: Float, addend: Float) -> Float:
        return self._with(self.domain.ffma(self.term, factor.term, addend.term, self.bits))

    def sqrt(self) -> Float:
        return self._with(self.domain.fsqrt(self.term, self.bits))

    def round(self, mode: str) -> Float:
        return self._with(self.domain.fround(self.term, mode, self.bits))

    def transcendental(self, name: str, *others: Float) -> Float:
        terms = [self.term, *(other.term for other in others)]
        return self._with(self.domain.transcendental(name, terms, self.bits))

    def equals(self, other: Float | float) -> Bits:
        return Bits(self.domain, self.domain.feq(self.term, self._term_of(other), self.bits), 1)

    def __lt__(self, other: Float | float) -> Bits:
        return Bits(self.domain, self.domain.flt(self.term, self._term_of(other), self.bits), 1)

    def __gt__(self, other: Float | float) -> Bits:
        return Bits(self.domain, self.domain.flt(self._term_of(other), self.term, self.bits), 1)

    def __ge__(self, other: Float | float) -> Bits:
        return Bits(self.domain, self.domain.fle(self._term_of(other), self.term, self.bits), 1)

    def is_nan(self) -> Bits:
        return ~self.equals(self)

    def is_negative(self) -> Bits:
        return Bits(self.domain, self.domain.is_negative(self.term, self.bits), 1)

    def resize(self, bits: int, toward_zero: bool = False) -> Float:
        if bits == self.bits:
            return self
        term = self.domain.fresize(self.term, self.bits, bits, toward_zero)
        return Float(self.domain, term, bits)

    def to_integer(self, bits: int, signed: bool) -> Bits:
        return Bits(self.domain, self.domain.to_integer(self.term, self.bits, bits, signed), bits)

    def as_bits(self) -> Bits:
        return Bits(self.domain, self.domain.float_to_bits(self.term, self.bits), self.bits)

    def as_float(self) -> Float:
        return self


Lane: TypeAlias = Bits | Float
SomeLane = TypeVar("SomeLane", Bits, Float)


def select(condition: Bits, a: SomeLane, b: SomeLane) -> SomeLane:
    """`a` where the 1-bit condition is set, otherwise `b`."""
    return type(a)(a.domain, a.domain.select(condition.term, a.term, b.term), a.bits)


def apply(op: Opcode, sources: Sequence[Sequence[Lane]]) -> list[Lane]:
    """Run the meaning of `op` on already swizzled lanes, and give the result's lanes.

    A lane is reinterpreted only where the opcode wants the other kind, so a chain of float
    operations never passes through bits.
    """
    meaning = op.meaning
    if meaning is None:
        raise ValueError(f"{op.name} has no known meaning")
    typed: list[Sequence[Lane]] = []
    for kind, lanes in zip(op.source_types, sources, strict=True):
        if kind == "float":
            typed.append([lane.as_float() for lane in lanes])
        else:
            typed.append(lanes if kind == "any" else [lane.as_bits() for lane in lanes])
    if op.result_size == 0:
        return list(map(meaning, *typed))
    result = meaning(*[lanes[0] if len(lanes) == 1 else lanes for lanes in typed])
    return [result] if op.result_size == 1 else list(result)
