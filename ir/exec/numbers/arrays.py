"""Opcode meanings on numpy arrays, one element for each invocation.

An array of length 1 stands for a value that all invocations share, so uniform arithmetic is cheap.
Callers silence numpy's floating-point warnings.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Final, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nirkit.ir.ops.scalar import SCALARS

Array: TypeAlias = NDArray[Any]

UNSIGNED: Final[dict[int, Any]] = {
    1: np.bool_,
    8: np.uint8,
    16: np.uint16,
    32: np.uint32,
    64: np.uint64,
}
SIGNED: Final[dict[int, Any]] = {8: np.int8, 16: np.int16, 32: np.int32, 64: np.int64}
FLOAT: Final[dict[int, Any]] = {16: np.float16, 32: np.float32, 64: np.float64}

_TO_WHOLE: Final[dict[str, np.ufunc]] = {
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "even": np.rint,
}
_NUMPY_NAMES: Final = {"pow": "power"} | {
    f"a{name}": f"arc{name}" for name in "sin cos tan tan2 sinh cosh tanh".split()
}
_FMA_OF_DOUBLES: Final = np.frompyfunc(lambda a, b, c: SCALARS.ffma(a, b, c, 64), 3, 1)


def c_function(name: str) -> np.ufunc:
    """numpy's version of a function of C's maths library."""
    function: np.ufunc = getattr(np, _NUMPY_NAMES.get(name, name))
    return function


def _ufunc(function: np.ufunc) -> Any:
    """A primitive that is one numpy call; the arrays carry the width."""
    return staticmethod(lambda *arguments: function(*arguments[:-1]))


class ArrayDomain:
    """The primitives of `Domain` on arrays: unsigned integers, floats, and booleans for 1 bit."""

    add = _ufunc(np.add)
    sub = _ufunc(np.subtract)
    mul = _ufunc(np.multiply)
    udiv = _ufunc(np.floor_divide)
    urem = _ufunc(np.remainder)
    and_ = _ufunc(np.bitwise_and)
    or_ = _ufunc(np.bitwise_or)
    xor = _ufunc(np.bitwise_xor)
    not_ = _ufunc(np.invert)
    shl = _ufunc(np.left_shift)
    ushr = _ufunc(np.right_shift)
    eq = feq = _ufunc(np.equal)
    ult = flt = _ufunc(np.less)
    fle = _ufunc(np.less_equal)
    fadd = _ufunc(np.add)
    fmul = _ufunc(np.multiply)
    fdiv = _ufunc(np.divide)
    fsqrt = _ufunc(np.sqrt)
    fneg = _ufunc(np.negative)
    fabs = _ufunc(np.absolute)
    is_negative = _ufunc(np.signbit)

    def integer(self, value: int, bits: int) -> Array:
        return np.array([value], UNSIGNED[bits])

    def ishr(self, a: Array, count: Array, bits: int) -> Array:
        shifted: Array = a.view(SIGNED[bits]) >> count.view(SIGNED[bits])
        return shifted.view(a.dtype)

    def ilt(self, a: Array, b: Array, bits: int) -> Array:
        return np.asarray(a.view(SIGNED[bits]) < b.view(SIGNED[bits]))

    def resize(self, a: Array, bits: int, to_bits: int, signed: bool) -> Array:
        if to_bits == 1:
            a = a & 1
        elif signed:
            a = -a.astype(np.int8) if bits == 1 else a.view(SIGNED[bits])
        return a.astype(UNSIGNED[to_bits])

    def select(self, condition: Array, a: Array, b: Array) -> Array:
        return np.where(condition, a, b)

    def real(self, value: float, bits: int) -> Array:
        return np.array([value], FLOAT[bits])

    def ffma(self, a: Array, b: Array, c: Array, bits: int) -> Array:
        if bits == 64:
            return np.asarray(_FMA_OF_DOUBLES(a, b, c), np.float64)
        # The product is exact as a double. Rounding the sum to odd makes the second rounding safe.
        product, addend = a.astype(np.float64) * b, c.astype(np.float64)
        total = product + addend
        part = total - product
        lost = (product - (total - part)) + (addend - part)
        inexact = np.abs(lost) > 0
        too_large = inexact & ((lost < 0) != (total < 0))
        odd: Array = (total.view(np.int64) - too_large) | inexact
        return odd.view(np.float64).astype(a.dtype)

    def fround(self, a: Array, mode: str, bits: int) -> Array:
        return np.asarray(_TO_WHOLE[mode](a))

    def fresize(self, a: Array, bits: int, to_bits: int, toward_zero: bool) -> Array:
        # A pack would turn the payload of a NaN into an integer, which folding could not match.
        result = np.where(np.isnan(a), np.nan, a).astype(FLOAT[to_bits])
        if toward_zero:
            result = (result.view(UNSIGNED[to_bits]) - (abs(result) > abs(a))).view(result.dtype)
        return result

    def from_integer(self, a: Array, bits: int, to_bits: int, signed: bool) -> Array:
        return (a.view(SIGNED[bits]) if signed else a).astype(FLOAT[to_bits])

    def to_integer(self, a: Array, bits: int, to_bits: int, signed: bool) -> Array:
        return a.astype((SIGNED if signed else UNSIGNED)[to_bits]).astype(UNSIGNED[to_bits])

    def float_from_bits(self, a: Array, bits: int) -> Array:
        floats: Array = a.view(FLOAT[bits])
        return floats

    def float_to_bits(self, a: Array, bits: int) -> Array:
        raw: Array = a.view(UNSIGNED[bits])
        return raw

    def transcendental(self, name: str, arguments: Sequence[Array], bits: int) -> Array:
        doubles = [argument.astype(np.float64) for argument in arguments]
        return np.asarray(c_function(name)(*doubles), FLOAT[bits])


ARRAYS: Final = ArrayDomain()
