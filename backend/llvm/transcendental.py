"""Transcendental functions of 32-bit floats as polynomials, which run in all lanes at once.

The coefficients are least-squares fits at Chebyshev points. Each function gives its result and, if
there are arguments that it cannot handle, where those are.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Final

from nirkit.ir.ops.domain import Bits, Float, select

# (sin(x) / x - 1) / x² in x², up to a little past π/2.
_SINE: Final = (-0.166666667, 0.00833333267, -0.000198410639, 2.75347803e-06, -2.40419586e-08)
# (2^x - 1) / x, from -1/2 to 1/2.
_EXP2: Final = (0.693147188, 0.240226509, 0.055503571, 0.00961805667, 0.00133908674, 0.000154614475)
# log2(1 + x) / x, where 1 + x is from √½ to √2.
_LOG2: Final = (
    *(1.44269504, -0.721347352, 0.480898213, -0.360696629, 0.288568896),
    *(-0.239619044, 0.204575293, -0.191024982, 0.186312093, -0.11020159),
)
# (atan(x) / x - 1) / x² in x², up to 1.
_ARCTANGENT: Final = (
    *(-0.33333332, 0.19999766, -0.142791108, 0.110379933, -0.0867316773),
    *(0.0628435498, -0.0362701103, 0.0137502476, -0.0024470226),
)
_PI_PARTS: Final = (3.1415927410125732, -8.742277657347586e-08, -3.4302490200117637e-15)
_LARGEST_ANGLE: Final = 2.0**17
# Adding this rounds a float to a whole number, and leaves that in the low bits of the sum.
_ROUNDER: Final = 1.5 * 2.0**23
_BITS_OF_ROOT_HALF: Final = 0x3F3504F3


def _polynomial(x: Float, coefficients: tuple[float, ...]) -> Float:
    total = x.constant(coefficients[-1])
    for coefficient in coefficients[-2::-1]:
        total = total.fma(x, x.constant(coefficient))
    return total


def _shifted_sine(x: Float, shift: float) -> Float:
    """sin(x + shift * π), for a shift of 0 or 1/2."""
    rounded = x.fma(x.constant(1 / math.pi), x.constant(shift)) + _ROUNDER
    half_turns = rounded - _ROUNDER - shift
    for part in _PI_PARTS:
        x = half_turns.fma(x.constant(-part), x)
    square = x * x
    sine = x * square.fma(_polynomial(square, _SINE), x.constant(1.0))
    sine = select(abs(sine) > 1.0, sine.round("trunc"), sine)
    return (sine.as_bits() ^ (rounded.as_bits() << 31)).as_float()


def _sin(x: Float) -> tuple[Float, Bits]:
    return _shifted_sine(x, 0.0), abs(x) > _LARGEST_ANGLE


def _cos(x: Float) -> tuple[Float, Bits]:
    return _shifted_sine(x, 0.5), abs(x) > _LARGEST_ANGLE


def _tan(x: Float) -> tuple[Float, Bits]:
    return _shifted_sine(x, 0.0) / _shifted_sine(x, 0.5), abs(x) > _LARGEST_ANGLE


def _exp2(x: Float) -> Float:
    x = select(x > 130.0, x.constant(130.0), select(x < -152.0, x.constant(-152.0), x))
    rounded = x + _ROUNDER
    fraction = x - (rounded - _ROUNDER)
    power = fraction.fma(_polynomial(fraction, _EXP2), x.constant(1.0))
    # In two steps, since the whole scale may be too small or too large to be a float.
    exponent = rounded.as_bits() - x.constant(_ROUNDER).as_bits()
    half = exponent.signed_shift(1)
    first, second = (((part + 127) << 23).as_float() for part in (half, exponent - half))
    # A product that underflows takes the processor very long, and 0 is a common result.
    return power * first * select(x < -151.0, x.constant(0.0), second)


def _log2(x: Float) -> Float:
    is_tiny = x < 2.0**-126
    distance = select(is_tiny, x * 2.0**24, x).as_bits() - _BITS_OF_ROOT_HALF
    exponent = distance.signed_shift(23).to_float(32, signed=True)
    near_zero = ((distance & 0x7FFFFF) + _BITS_OF_ROOT_HALF).as_float() - 1.0
    exponent = select(is_tiny, exponent - 24.0, exponent)
    result = near_zero.fma(_polynomial(near_zero, _LOG2), exponent)
    # Of the rest, +inf and NaN give themselves.
    edge = select(x.equals(0.0), x.constant(-math.inf), select(x < 0.0, x.constant(math.nan), x))
    return select((x > 0.0) & (x < math.inf), result, edge)


def _pow(x: Float, y: Float) -> Float:
    logarithm = _log2(abs(x))
    is_one = y.equals(0.0) | logarithm.equals(0.0)
    size = _exp2(select(is_one, x.constant(0.0), y * logarithm))
    is_whole, half = y.round("floor").equals(y), y * 0.5
    is_odd = is_whole & ~half.round("floor").equals(half)
    signed = select(is_odd & x.is_negative(), -size, size)
    return select((x < 0.0) & (x > -math.inf) & ~is_whole, x.constant(math.nan), signed)


def _atan2(y: Float, x: Float) -> Float:
    is_steep = abs(y) > abs(x)
    ratio = select(is_steep, abs(x), abs(y)) / select(is_steep, abs(y), abs(x))
    # Two zeros and two infinities have no quotient.
    ratio = select(abs(x).equals(abs(y)), select(x.equals(0.0), abs(x), x.constant(1.0)), ratio)
    square = ratio * ratio
    angle = (ratio * square).fma(_polynomial(square, _ARCTANGENT), ratio)
    angle = select(is_steep, math.pi / 2 - angle, angle)
    angle = select(x.is_negative(), math.pi - angle, angle)
    return select(y.is_negative(), -angle, angle)


def _other_side(x: Float) -> Float:
    """Of a right triangle whose longest side is 1."""
    return ((1.0 - x) * (x + 1.0)).sqrt()


APPROXIMATIONS: Final[dict[str, Callable[..., tuple[Float, Bits | None]]]] = {
    "sin": _sin,
    "cos": _cos,
    "tan": _tan,
    "exp2": lambda x: (_exp2(x), None),
    "exp": lambda x: (_exp2(x * math.log2(math.e)), None),
    "log2": lambda x: (_log2(x), None),
    "log": lambda x: (_log2(x) * math.log(2), None),
    "pow": lambda x, y: (_pow(x, y), None),
    "atan2": lambda y, x: (_atan2(y, x), None),
    "atan": lambda x: (_atan2(x, x.constant(1.0)), None),
    "asin": lambda x: (_atan2(x, _other_side(x)), None),
    "acos": lambda x: (_atan2(_other_side(x), x), None),
}
