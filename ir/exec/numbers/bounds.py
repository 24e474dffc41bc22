"""Opcode meanings with a running error bound: how far may legal rewrites move each result?

An inexact float step adds a few units in the last place of its operands, not of its result, which
also covers distribution. But terms that cancel exactly add nothing, so a small term that follows
them must survive. A comparison or rounding that the error could tip is undecided, and integer
arithmetic on anything uncertain is undefined. The bound errs on the large side: that loses a
comparison, where too small a bound would raise a false alarm.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final

import numpy as np

from nirkit.ir.exec.numbers.arrays import ARRAYS, Array, c_function
from nirkit.ir.exec.numbers.word import NEGLIGIBLE, SAME_NUMBER, UNDEFINED, Word

# The relative error of one step, and the absolute error of one that underflows.
_STEP: Final = {16: 2.0**-9, 32: 2.0**-21, 64: 2.0**-50}
_UNDERFLOW: Final = {16: 2.0**-22, 32: 2.0**-140, 64: 1e-190}
# Vulkan allows the inverse trigonometric functions thousands of units in the last place.
_COARSE: Final = {"asin": 1e-3, "acos": 1e-3, "atan": 1e-3, "atan2": 1e-3}
_SMALL_NEAR_ZERO: Final = ("sin", "cos", "tan", "sinh", "tanh", "asinh", "acosh", "atanh")


def _size(a: Word) -> Array:
    return np.abs(a.data, dtype=np.float64)


def _distance(a: Word) -> Array:
    """The error without what only stands for a zero's sign."""
    error = a.bound()
    return np.where(error < NEGLIGIBLE, 0.0, error)


def _is_tidy(a: Word, bits: int) -> Array:
    """So few digits that sums and products are exact in any order, as in a loop's counter."""
    size = _size(a)
    scaled = size if bits == 16 else size * 64
    tidy: Array = (size <= (32 if bits == 16 else 1024)) & (scaled == np.floor(scaled))
    return tidy & (a.bound() < NEGLIGIBLE)


def _undecided(where: Array, a: Word, b: Word) -> Array:
    return np.where(a.bound() + b.bound() < UNDEFINED, where, UNDEFINED)


def _on_integers(name: str) -> Any:
    """A primitive whose result is certain if its operands are, and otherwise undefined."""
    plain = getattr(ARRAYS, name)

    def primitive(*arguments: Any) -> Word:
        data = plain(*[a.data if isinstance(a, Word) else a for a in arguments])
        errors = [a.error for a in arguments if isinstance(a, Word) and a.error is not None]
        if not errors:
            return Word(data)
        return Word(data, np.where(sum(errors) > 0, UNDEFINED, 0.0))

    return staticmethod(primitive)


def _keeping_error(name: str) -> Any:
    plain = getattr(ARRAYS, name)
    return staticmethod(lambda a, bits: Word(plain(a.data, bits), a.error))


class BoundedDomain:
    """The primitives of `Domain` on words, for an exact or for an inexact instruction."""

    add = _on_integers("add")
    sub = _on_integers("sub")
    mul = _on_integers("mul")
    udiv = _on_integers("udiv")
    urem = _on_integers("urem")
    xor = _on_integers("xor")
    shl = _on_integers("shl")
    ushr = _on_integers("ushr")
    ishr = _on_integers("ishr")
    eq = _on_integers("eq")
    ult = _on_integers("ult")
    ilt = _on_integers("ilt")
    resize = _on_integers("resize")
    _wide_and = _on_integers("and_")
    _wide_or = _on_integers("or_")
    _wide_not = _on_integers("not_")
    _from_integer = _on_integers("from_integer")
    fneg = _keeping_error("fneg")
    fabs = _keeping_error("fabs")
    float_from_bits = _keeping_error("float_from_bits")
    float_to_bits = _keeping_error("float_to_bits")

    def __init__(self, exact: bool) -> None:
        self.exact = exact

    def integer(self, value: int, bits: int) -> Word:
        return Word.constant(value, bits)

    def real(self, value: float, bits: int) -> Word:
        return Word(ARRAYS.real(value, bits))

    def not_(self, a: Word, bits: int) -> Word:
        result: Word = Word(~a.data, a.error) if bits == 1 else self._wide_not(a, bits)
        return result

    def and_(self, a: Word, b: Word, bits: int) -> Word:
        if bits > 1 or (a.error is None and b.error is None):
            wide: Word = self._wide_and(a, b, bits)
            return wide
        surely_false = (~a.data & (a.bound() == 0)) | (~b.data & (b.bound() == 0))
        return Word(a.data & b.data, _undecided((a.bound() + b.bound() > 0) & ~surely_false, a, b))

    def or_(self, a: Word, b: Word, bits: int) -> Word:
        if bits > 1:
            wide: Word = self._wide_or(a, b, bits)
            return wide
        return self.not_(self.and_(self.not_(a, 1), self.not_(b, 1), 1), 1)

    def select(self, condition: Word, a: Word, b: Word) -> Word:
        data = np.where(condition.data, a.data, b.data)
        if condition.error is None and a.error is None and b.error is None:
            return Word(data)
        error = np.where(condition.data, a.bound(), b.bound())
        if condition.error is not None and condition.error.any():
            either: Array | float = UNDEFINED
            if data.dtype.kind == "f":
                gap = np.abs(a.data.astype(np.float64) - b.data)
                either = gap + a.bound() + b.bound() + SAME_NUMBER
            either = np.where(condition.error < UNDEFINED, either, UNDEFINED)
            error = np.where(condition.error > 0, either, error)
        return Word(data, error)

    def _step(self, data: Array, inherited: Array, rounding: Array, *operands: Word) -> Word:
        """Exact code rounds in one known way, unless its operands were already off."""
        if self.exact:
            moved = sum(operand.bound() for operand in operands)
            error = np.where(moved < NEGLIGIBLE, moved, inherited + rounding)
        else:
            error = inherited + rounding
        return Word(data, error)

    def _certain(self, *operands: Word) -> bool:
        return self.exact and all(operand.error is None for operand in operands)

    def _adds_exactly(self, a: Word, b: Word, bits: int) -> Array:
        return np.asarray(_is_tidy(a, bits) & _is_tidy(b, bits))

    def _multiplies_exactly(self, a: Word, b: Word, product: Array, bits: int) -> Array:
        return np.asarray(_is_tidy(a, bits) & _is_tidy(b, bits) & _is_tidy(Word(product), bits))

    def fadd(self, a: Word, b: Word, bits: int) -> Word:
        data = a.data + b.data
        if self._certain(a, b):
            return Word(data)
        whole = (data == 0) | self._adds_exactly(a, b, bits)
        rounding = np.where(whole, 0.0, (_size(a) + _size(b)) * _STEP[bits])
        return self._step(data, (a.bound() + b.bound()) * (1 + _STEP[bits]), rounding, a, b)

    def fmul(self, a: Word, b: Word, bits: int) -> Word:
        data = a.data * b.data
        if self._certain(a, b):
            return Word(data)
        size_a, size_b = _size(a), _size(b)
        size = size_a * size_b
        whole = (size == 0) | self._multiplies_exactly(a, b, data, bits)
        rounding = np.where(whole, 0.0, size * _STEP[bits] + _UNDERFLOW[bits])
        inherited = size_a * b.bound() + (size_b + b.bound()) * a.bound()
        return self._step(data, inherited, rounding, a, b)

    def ffma(self, a: Word, b: Word, c: Word, bits: int) -> Word:
        unfused = self.fadd(self.fmul(a, b, bits), c, bits)
        return Word(ARRAYS.ffma(a.data, b.data, c.data, bits), unfused.error)

    def fdiv(self, a: Word, b: Word, bits: int) -> Word:
        data = a.data / b.data
        if self._certain(a, b):
            return Word(data)
        size, divisor = _size(a) / _size(b), _size(b) - b.bound()
        inherited = np.where(divisor > 0, (a.bound() + size * b.bound()) / divisor, UNDEFINED)
        rounding = np.where(size == 0, 0.0, size * 2 * _STEP[bits] + _UNDERFLOW[bits])
        # The sign of a zero divisor is the sign of an infinity.
        return self._step(data, inherited, rounding, a, b).undefined_where(
            (divisor <= 0) & (b.bound() > 0)
        )

    def fsqrt(self, a: Word, bits: int) -> Word:
        data = np.sqrt(a.data)
        if self._certain(a):
            return Word(data)
        root = np.sqrt(_size(a))
        inherited = root - np.sqrt(_size(a) - _distance(a))
        return self._step(data, inherited, root * 2 * _STEP[bits], a)

    def fround(self, a: Word, mode: str, bits: int) -> Word:
        data = ARRAYS.fround(a.data, mode, bits)
        if a.error is None:
            return Word(data)
        low, high = (ARRAYS.fround(a.data + s * _distance(a), mode, 64) for s in (-1, 1))
        return Word(data, high - low + np.where((a.error > 0) & (data == 0), SAME_NUMBER, 0.0))

    def _compared(self, data: Array, a: Word, b: Word) -> Word:
        if a.error is None and b.error is None:
            return Word(data)
        slack = a.bound() + b.bound()
        close = (slack > NEGLIGIBLE) & (np.abs(a.data.astype(np.float64) - b.data) <= slack)
        return Word(data, _undecided(close & (a is not b), a, b))

    def feq(self, a: Word, b: Word, bits: int) -> Word:
        return self._compared(a.data == b.data, a, b)

    def flt(self, a: Word, b: Word, bits: int) -> Word:
        return self._compared(a.data < b.data, a, b)

    def fle(self, a: Word, b: Word, bits: int) -> Word:
        return self._compared(a.data <= b.data, a, b)

    def is_negative(self, a: Word, bits: int) -> Word:
        if a.error is None:
            return Word(np.signbit(a.data))
        return Word(np.signbit(a.data), _undecided(_size(a) < a.error, a, a))

    def fresize(self, a: Word, bits: int, to_bits: int, toward_zero: bool) -> Word:
        data = ARRAYS.fresize(a.data, bits, to_bits, toward_zero)
        if to_bits > bits or self._certain(a):
            return Word(data, a.error)
        rounding = _size(a) * _STEP[to_bits] + _UNDERFLOW[to_bits]
        return self._step(data, a.bound(), np.where(_is_tidy(a, to_bits), 0.0, rounding), a)

    def from_integer(self, a: Word, bits: int, to_bits: int, signed: bool) -> Word:
        result: Word = self._from_integer(a, bits, to_bits, signed)
        if self.exact:
            return result
        rounds = _size(result) >= 1 / _STEP[to_bits]
        return Word(result.data, result.bound() + rounds * _size(result) * _STEP[to_bits])

    def to_integer(self, a: Word, bits: int, to_bits: int, signed: bool) -> Word:
        moves = ~(self.fround(a, "trunc", bits).bound() < NEGLIGIBLE)
        return Word(ARRAYS.to_integer(a.data, bits, to_bits, signed)).undefined_where(moves)

    def transcendental(self, name: str, arguments: Sequence[Word], bits: int) -> Word:
        data = ARRAYS.transcendental(name, [argument.data for argument in arguments], bits)
        if self._certain(*arguments):
            return Word(data)
        step = 2 * _STEP[bits]
        points = [argument.data.astype(np.float64) for argument in arguments]
        slacks = [_distance(argument) + _size(argument) * step for argument in arguments]
        inherited = _spread(name, points, slacks)
        floor = _COARSE.get(name, step if name in _SMALL_NEAR_ZERO else _UNDERFLOW[bits])
        result = self._step(data, inherited, _size(Word(data)) * step + floor, *arguments)
        open_case = _is_open_case(name, points, slacks)
        if self.exact:
            open_case = open_case & (sum(argument.bound() for argument in arguments) > 0)
        return result.undefined_where(open_case)


class _ChainedDomain(BoundedDomain):
    """For a sum of products, which may be regrouped even where its own order is exact."""

    def _multiplies_exactly(self, a: Word, b: Word, product: Array, bits: int) -> Array:
        return np.zeros(1, bool)


class _KeptDomain(BoundedDomain):
    """For what must stay as the author wrote it: a named matrix product, or an `fma()`."""

    def _adds_exactly(self, a: Word, b: Word, bits: int) -> Array:
        return np.asarray((a.data == 0) | (b.data == 0) | super()._adds_exactly(a, b, bits))

    def _multiplies_exactly(self, a: Word, b: Word, product: Array, bits: int) -> Array:
        by_one = (_size(a) == 1) | (_size(b) == 1)
        return np.asarray(by_one | super()._multiplies_exactly(a, b, product, bits))

    def ffma(self, a: Word, b: Word, c: Word, bits: int) -> Word:
        """On certain operands, the only freedom is to round once or twice."""
        loose = super().ffma(a, b, c, bits)
        moved = a.bound() + b.bound() + c.bound()
        gap = np.abs(loose.data.astype(np.float64) - (a.data * b.data + c.data))
        return Word(loose.data, np.where(moved < NEGLIGIBLE, gap + moved, loose.bound()))


def _spread(name: str, points: list[Array], slacks: list[Array]) -> Array:
    """How far the function moves when each argument moves by its slack."""
    if name in ("sin", "cos"):
        return slacks[0]
    function = c_function(name)
    centre = function(*points)
    total = np.zeros(1)
    for index, slack in enumerate(slacks):
        low, high = (
            np.abs(function(*points[:index], moved, *points[index + 1 :]) - centre)
            for moved in (points[index] - slack, points[index] + slack)
        )
        total = total + np.maximum(low, high) * len(slacks)
    return total


def _is_open_case(name: str, points: list[Array], slacks: list[Array]) -> Array:
    """Near a pole or a cut, or where GLSL leaves the result undefined."""
    result: Array = np.zeros(1, bool)
    if name == "pow":
        result = (points[0] < 0) | ((points[0] == 0) & (points[1] <= slacks[1]))
    elif name == "atan2":
        result = (np.abs(points[0]) <= slacks[0]) & (points[1] <= slacks[1])
    elif name == "tan":
        result = np.abs(np.cos(points[0])) <= 2 * slacks[0]
    return result


EXACT: Final = BoundedDomain(exact=True)
INEXACT: Final = BoundedDomain(exact=False)
CHAINED: Final = _ChainedDomain(exact=False)
KEPT: Final = _KeptDomain(exact=False)
