"""Float arithmetic. Every step rounds to nearest even and keeps denormals."""

from __future__ import annotations

import math
from collections.abc import Sequence

from nirkit.ir.core.opcode import DOT
from nirkit.ir.ops.alu.define import define, opcode
from nirkit.ir.ops.alu.integer import imax, imin
from nirkit.ir.ops.domain import FRACTION_BITS, Bits, Float, select

UNARY = "float -> float"
BINARY = "float, float -> float"
TERNARY = "float, float, float -> float"


@opcode(BINARY, commutative=True, associative=True)
def fadd(a: Float, b: Float) -> Float:
    """a + b."""
    return a + b


@opcode(BINARY)
def fsub(a: Float, b: Float) -> Float:
    """a - b."""
    return a - b


@opcode(BINARY, commutative=True, associative=True)
def fmul(a: Float, b: Float) -> Float:
    """a * b."""
    return a * b


@opcode(BINARY, approximate=True)
def fdiv(a: Float, b: Float) -> Float:
    """a / b."""
    return a / b


@opcode(TERNARY, commutative=True)
def ffma(a: Float, b: Float, c: Float) -> Float:
    """a * b + c, rounded once."""
    return a.fma(b, c)


define(
    "ffma_weak",
    TERNARY,
    ffma,
    "a * b + c, which hardware may round once or twice: GLSL's `fma`.",
    commutative=True,
    approximate=True,
)


@opcode(UNARY)
def fneg(a: Float) -> Float:
    """`a` with the other sign."""
    return -a


@opcode(UNARY)
def fabs(a: Float) -> Float:
    """`a` without its sign."""
    return abs(a)


@opcode(BINARY, commutative=True, associative=True)
def fmin(a: Float, b: Float) -> Float:
    """The smaller. A number wins over NaN, and -0.0 is below +0.0."""
    return select((a < b) | b.is_nan() | (a.equals(b) & a.is_negative()), a, b)


@opcode(BINARY, commutative=True, associative=True)
def fmax(a: Float, b: Float) -> Float:
    """The larger. A number wins over NaN, and +0.0 is above -0.0."""
    return select((a > b) | b.is_nan() | (a.equals(b) & b.is_negative()), a, b)


@opcode(UNARY)
def fsat(a: Float) -> Float:
    """`a` clamped to 0..1. NaN and -0.0 give +0.0."""
    return select(a > 0.0, select(a < 1.0, a, a.constant(1.0)), a.constant(0.0))


@opcode(UNARY)
def fsat_signed(a: Float) -> Float:
    """`a` clamped to -1..1. NaN gives -1."""
    return select(a > -1.0, select(a < 1.0, a, a.constant(1.0)), a.constant(-1.0))


@opcode(UNARY)
def fsign(a: Float) -> Float:
    """1.0 or -1.0. A zero stays as it is, and NaN gives 0.0."""
    zero = select(a.is_nan(), a.constant(0.0), a)
    return select(a > 0.0, a.constant(1.0), select(a < 0.0, a.constant(-1.0), zero))


@opcode(UNARY)
def ffloor(a: Float) -> Float:
    """Round down to a whole number."""
    return a.round("floor")


@opcode(UNARY)
def fceil(a: Float) -> Float:
    """Round up to a whole number."""
    return a.round("ceil")


@opcode(UNARY)
def ftrunc(a: Float) -> Float:
    """Round toward zero to a whole number."""
    return a.round("trunc")


@opcode(UNARY)
def fround_even(a: Float) -> Float:
    """Round to the nearest whole number, ties to even."""
    return a.round("even")


@opcode(UNARY)
def ffract(a: Float) -> Float:
    """a - floor(a), which rounds to 1.0 for a tiny negative `a`."""
    return a - ffloor(a)


@opcode(BINARY, approximate=True)
def fmod(a: Float, b: Float) -> Float:
    """a - b * floor(a / b): the remainder with the sign of `b`."""
    return a - b * ffloor(a / b)


@opcode(BINARY, approximate=True)
def frem(a: Float, b: Float) -> Float:
    """a - b * trunc(a / b): the remainder with the sign of `a`."""
    return a - b * ftrunc(a / b)


@opcode(TERNARY, approximate=True)
def flrp(a: Float, b: Float, t: Float) -> Float:
    """a * (1 - t) + b * t: GLSL's `mix`."""
    return a * (1.0 - t) + b * t


@opcode(UNARY, approximate=True)
def frcp(a: Float) -> Float:
    """1 / a."""
    return a.constant(1.0) / a


@opcode(UNARY, approximate=True)
def fsqrt(a: Float) -> Float:
    """The square root."""
    return a.sqrt()


@opcode(UNARY, approximate=True)
def frsq(a: Float) -> Float:
    """1 / sqrt(a)."""
    return frcp(a.sqrt())


def define_transcendental(name: str, doc: str, signature: str = UNARY, **properties: bool) -> None:
    """Add the opcode `f` + `name` for the C function `name`."""

    def meaning(a: Float, *others: Float) -> Float:
        return a.transcendental(name, *others)

    define("f" + name, signature, meaning, doc, (), approximate=True, **properties)


define_transcendental("sin", "The sine of an angle in radians.")
define_transcendental("cos", "The cosine of an angle in radians.")
define_transcendental("exp2", "2 to the power `a`.")
define_transcendental("log2", "The logarithm to base 2.")
define_transcendental("pow", "`a` to the power `b`. Hardware leaves it open for a < 0.", BINARY)


def dot(a: Sequence[Float], b: Sequence[Float]) -> Float:
    """The dot product, summed from x to w without fusing."""
    total = a[0] * b[0]
    for left, right in zip(a[1:], b[1:], strict=True):
        total = total + left * right
    return total


for _size in (2, 3, 4, 5, 8, 16):
    _signature = f"floatx{_size}, floatx{_size} -> floatx1"
    define(f"fdot{_size}", _signature, dot, commutative=True, approximate=True, family=DOT)


@opcode("floatx3, floatx4 -> floatx1", approximate=True)
def fdph(a: Sequence[Float], b: Sequence[Float]) -> Float:
    """The dot product of (a, 1.0) and `b`."""
    return dot(a, b[:3]) + b[3]


@opcode("float, int32 -> float")
def ldexp(a: Float, exponent: Bits) -> Float:
    """a * 2**exponent, rounded once."""
    value = a.resize(64)
    # No double holds the whole factor. Going down, a step stops 53 bits short of the denormals,
    # so that only the last product rounds.
    for _ in range(2):
        step = select(exponent.signed_less(-1022), exponent.constant(-969), exponent.constant(0))
        step = select(exponent.signed_less(1024), step, exponent.constant(1023))
        value, exponent = value * _power_of_two(step), exponent - step
    exponent = imin(imax(exponent, exponent.constant(-1022)), exponent.constant(1023))
    return (value * _power_of_two(exponent)).resize(a.bits)


def _power_of_two(exponent: Bits) -> Float:
    return ((exponent + 1023).resize(64) << 52).as_float()


def _frexp(a: Float) -> tuple[Float, Bits]:
    fraction = FRACTION_BITS[a.bits]
    field = (1 << (a.bits - 1 - fraction)) - 1
    half = field // 2 - 1
    denormal = abs(a) < 2.0**-half
    word = select(denormal, a * 2.0**fraction, a).as_bits()
    significand = ((word & ~(field << fraction)) | (half << fraction)).as_float()
    exponent = ((word >> fraction) & field).resize(32) - half
    exponent = select(denormal, exponent - fraction, exponent)
    ordinary = (abs(a) > 0.0) & (abs(a) < math.inf)
    return select(ordinary, significand, a), select(ordinary, exponent, exponent.constant(0))


@opcode(UNARY)
def frexp_sig(a: Float) -> Float:
    """The significand, of magnitude 0.5 up to 1. Zero, infinity and NaN stay as they are."""
    return _frexp(a)[0]


@opcode("float -> int32")
def frexp_exp(a: Float) -> Bits:
    """The exponent that goes with `frexp_sig`; 0 for zero, infinity and NaN."""
    return _frexp(a)[1]
