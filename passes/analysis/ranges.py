"""What is known of a float value in all its lanes: an interval, and whether it may be NaN.

The interval says nothing about NaN, so "at least 0" is never mistaken for "a number". A lower bound
of 0 promises a clear sign bit: where -0.0 is possible the bound is the negative number nearest to
it.

The bounds hold on hardware, not only in the opcode table: they leave room for an approximation, for
a sum that is fused or regrouped, and for relaxed precision. Shaders write `max(x, 0.0)` before a
root just because such things can carry `x` past the bound that it seems to have.
"""

from __future__ import annotations

import math
from typing import Final

from nirkit.ir.core.flags import PRESERVE_NAN, RELAXED
from nirkit.ir.core.graph import Instr, Lanes, Phi
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.core.opcode import DOT
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.analysis.operands import constant_lanes, resolve, same_lanes

_MINUS_ZERO: Final = -5e-324
_ABOUT_ONE: Final = 1.01
_INF: Final = math.inf
_HALF_DIGITS: Final = 11

# Unless one of these preserves NaN, SPIR-V lets it give either NaN or the other operand.
CLAMPS: Final = frozenset(("fmin", "fmax", "fsat", "fclamp"))


class Range:
    def __init__(self, low: float, high: float, may_be_nan: bool, integral: bool) -> None:
        self.low = low
        self.high = high
        self.may_be_nan = may_be_nan
        self.integral = integral  # infinities count as whole numbers

    def is_bounded(self) -> bool:
        return self.low > -_INF and self.high < _INF

    def may_be_zero(self) -> bool:
        return self.low <= 0.0 <= self.high


UNKNOWN: Final = Range(-_INF, _INF, True, False)
_NONNEGATIVE: Final = Range(0.0, _INF, True, False)
_ZERO: Final = Range(0.0, 0.0, False, True)
_ONE: Final = Range(1.0, 1.0, False, True)
_ZERO_OR_ONE: Final = Range(0.0, 1.0, False, True)

# Results that are known whatever the operands are.
_FIXED: Final[dict[str, Range]] = {
    **dict.fromkeys(("b2f16", "b2f32", "b2f64", "fstep", "slt", "sge", "seq", "sne"), _ZERO_OR_ONE),
    **dict.fromkeys(("fexp2", "fexp", "flength2", "flength3", "flength4"), _NONNEGATIVE),
    **dict.fromkeys(("fdistance2", "fdistance3", "fdistance4"), _NONNEGATIVE),
    **dict.fromkeys(("fsin", "fcos"), Range(-_ABOUT_ONE, _ABOUT_ONE, True, False)),
    **dict.fromkeys(("i2f32", "i2f64"), Range(-(2.0**63), 2.0**63, False, True)),
    **dict.fromkeys(("u2f32", "u2f64"), Range(0.0, 2.0**64, False, True)),
    "fsign": Range(-1.0, 1.0, True, True),
    "ffract": Range(0.0, 1.0, True, False),
    "fsmoothstep": Range(0.0, _ABOUT_ONE, True, False),
}
_ROUNDINGS: Final = frozenset(("ffloor", "fceil", "ftrunc", "fround_even", "fround"))
_APPROXIMATE: Final = frozenset(("fdiv", "frcp", "fsqrt", "frsq", "fpow"))
_DERIVED: Final = _ROUNDINGS | CLAMPS | _APPROXIMATE | {"fneg", "fabs", "fadd", "fsub", "fmul"}


def constant_range(values: tuple[int, ...], bit_size: int) -> Range:
    low, high, may_be_nan, integral = _INF, -_INF, False, True
    for bits in values:
        value = bits_to_float(bits, bit_size)
        if math.isnan(value):
            return UNKNOWN
        low = min(low, _MINUS_ZERO if value == 0.0 and bits != 0 else value)
        high = max(high, value)
        integral = integral and (math.isinf(value) or value.is_integer())
    return Range(low, high, may_be_nan, integral)


class Ranges:
    """Answers on demand, and remembers. A rewrite that keeps values keeps it true.

    `clamps_drop_nan` assumes that all the `CLAMPS` prefer a number. That is safe for removing
    another of them: where the first lets NaN through, so would the second.
    """

    def __init__(self, clamps_drop_nan: bool = False) -> None:
        self._clamps_drop_nan = clamps_drop_nan
        self._known: dict[Instr, Range] = {}
        self._begun: set[Instr] = set()  # a phi on an edge that never runs may close a cycle

    def of(self, operand: Lanes) -> Range:
        """The range of some lanes of a 16, 32 or 64-bit value."""
        pending = [resolve(operand).value]
        while pending:
            instr = pending[-1]
            if instr not in self._known:
                if self._is_hopeless(instr):
                    self._known[instr] = UNKNOWN
                elif missing := self._needed_first(instr):
                    pending += missing
                    continue
                else:
                    self._known[instr] = self._compute(instr)
            pending.pop()
        return self._lookup(operand)

    def _needed_first(self, instr: Instr) -> list[Instr]:
        """Of a sum or a product only one operand at a time, since that may settle it."""
        self._begun.add(instr)
        values = [resolve(src).value for src in _inputs(instr)]
        missing = [each for each in values if each not in self._known and each not in self._begun]
        return missing[-1:] if _is_sum_or_product(instr) else missing

    def _is_hopeless(self, instr: Instr) -> bool:
        """Whether it adds or multiplies by something of which nothing is known. Most code does."""
        if not _is_sum_or_product(instr):
            return False
        for src in instr.srcs:
            if self._known.get(resolve(src).value) is UNKNOWN and self._lookup(src) is UNKNOWN:
                return not same_lanes(instr.srcs[0], instr.srcs[1])
        return False

    def _lookup(self, operand: Lanes) -> Range:
        source = resolve(operand)
        values = constant_lanes(source)
        if values is not None:
            return constant_range(values, source.value.bit_size)
        return self._known.get(source.value, UNKNOWN)

    def _compute(self, instr: Instr) -> Range:
        ranges = [self._lookup(src) for src in _inputs(instr)]
        if isinstance(instr, Alu) and not is_move(instr) and instr.op.name != "bcsel":
            if ranges:
                known = _derive(instr, ranges)
                drops_nan = self._clamps_drop_nan or instr.flags.bits & PRESERVE_NAN != 0
                if drops_nan or not any([source.may_be_nan for source in ranges]):
                    return known
                return Range(known.low, known.high, True, known.integral)
            if instr.op.family == DOT and same_lanes(instr.srcs[0], instr.srcs[1]):
                return _NONNEGATIVE
            return _FIXED.get(instr.op.name, UNKNOWN)
        joined = ranges[0] if ranges else UNKNOWN
        for other in ranges:
            joined = _join(joined, other)
        return joined


def _is_sum_or_product(instr: Instr) -> bool:
    return isinstance(instr, Alu) and instr.op.name in ("fmul", "fadd", "fsub")


def _inputs(instr: Instr) -> list[Lanes]:
    """The sources that the range follows from. A loop's phis have none."""
    if isinstance(instr, Alu):
        if instr.op.name == "bcsel":
            return [instr.srcs[1], instr.srcs[2]]
        if instr.op.name in _DERIVED or is_move(instr):
            return list(instr.srcs)
    elif isinstance(instr, Phi) and instr.block.prev is not None:
        return list(instr.srcs)
    return []


def _derive(instr: Alu, ranges: list[Range]) -> Range:
    name = instr.op.name
    a, b = ranges[0], ranges[-1]
    if _is_sum_or_product(instr):
        a, b = _widened(a), _widened(b)
    if name == "fmul":
        if same_lanes(instr.srcs[0], instr.srcs[1]):
            a = _abs(a)
            return _rounded(a.low * a.low, a.high * a.high, a.may_be_nan, a.integral, instr)
        return _product(a, b, instr)
    if name == "fadd":
        return _sum(a, b, instr)
    if name == "fsub":
        return _sum(a, _negated(b), instr)
    if name == "fneg":
        return _negated(a)
    if name == "fabs":
        return _abs(a)
    if name == "fmin":
        return _smaller(a, b)
    if name == "fmax":
        return _larger(a, b)
    if name == "fsat":
        return _smaller(_larger(a, _ZERO), _ONE)
    if name == "fclamp":
        return _smaller(_larger(a, ranges[1]), b)
    if name in _ROUNDINGS:
        low = float(math.floor(a.low)) if math.isfinite(a.low) else a.low
        high = float(math.ceil(a.high)) if math.isfinite(a.high) else a.high
        return Range(low, high, a.may_be_nan, True)
    # What is left is approximate, so only its sign is certain.
    return _NONNEGATIVE if a.low >= 0.0 and (name != "fdiv" or b.low >= 0.0) else UNKNOWN


def _join(a: Range, b: Range) -> Range:
    may_be_nan = a.may_be_nan or b.may_be_nan
    return Range(min(a.low, b.low), max(a.high, b.high), may_be_nan, a.integral and b.integral)


def _negated(a: Range) -> Range:
    return Range(-a.high or _MINUS_ZERO, -a.low, a.may_be_nan, a.integral)


def _abs(a: Range) -> Range:
    return Range(max(0.0, a.low, -a.high), max(a.high, -a.low), a.may_be_nan, a.integral)


def _smaller(a: Range, b: Range) -> Range:
    """Where one is NaN the result is the other, so only a number bounds it."""
    high = max(a.high, b.high)
    if not a.may_be_nan:
        high = min(high, a.high)
    if not b.may_be_nan:
        high = min(high, b.high)
    return Range(min(a.low, b.low), high, a.may_be_nan and b.may_be_nan, a.integral and b.integral)


def _larger(a: Range, b: Range) -> Range:
    low = min(a.low, b.low)
    if not a.may_be_nan:
        low = max(low, a.low)
    if not b.may_be_nan:
        low = max(low, b.low)
    return Range(low, max(a.high, b.high), a.may_be_nan and b.may_be_nan, a.integral and b.integral)


def _sum(a: Range, b: Range, instr: Alu) -> Range:
    cancels = (a.high == _INF and b.low == -_INF) or (a.low == -_INF and b.high == _INF)
    may_be_nan = a.may_be_nan or b.may_be_nan or cancels
    return _rounded(a.low + b.low, a.high + b.high, may_be_nan, a.integral and b.integral, instr)


def _product(a: Range, b: Range, instr: Alu) -> Range:
    corners = [x * y if x and y else 0.0 for x in (a.low, a.high) for y in (b.low, b.high)]
    low = min(corners)
    if (a.low < 0.0 and b.high >= 0.0) or (b.low < 0.0 and a.high >= 0.0):
        low = min(low, _MINUS_ZERO)
    invalid = (a.may_be_zero() and not b.is_bounded()) or (b.may_be_zero() and not a.is_bounded())
    may_be_nan = a.may_be_nan or b.may_be_nan or invalid
    return _rounded(low, max(corners), may_be_nan, a.integral and b.integral, instr)


def _rounded(low: float, high: float, may_be_nan: bool, integral: bool, instr: Alu) -> Range:
    """Bounds on a result that may be rounded in any way, or not at all."""
    if math.isnan(low) or math.isnan(high):
        return UNKNOWN
    wide = _widened(Range(low, high, may_be_nan, integral))
    size = 16 if instr.flags.bits & RELAXED else instr.bit_size
    # It may overflow or underflow.
    low = min(wide.low, bits_to_float(float_to_bits(wide.low, size), size))
    high = max(wide.high, bits_to_float(float_to_bits(wide.high, size), size))
    return Range(low, high, may_be_nan, integral)


def _widened(a: Range) -> Range:
    """Outward to as many digits as a half has, so that no rounding can cross the bounds."""
    return Range(_cut_down(a.low), -_cut_down(-a.high), a.may_be_nan, a.integral)


def _cut_down(bound: float) -> float:
    if not 1e-300 < abs(bound) < 1e300:
        return bound
    fraction, exponent = math.frexp(bound)
    return math.ldexp(math.floor(math.ldexp(fraction, _HALF_DIGITS)), exponent - _HALF_DIGITS)
