"""Integer arithmetic. Results wrap, and division or remainder by 0 gives 0."""

from __future__ import annotations

from nirkit.ir.core.opcode import Undefined
from nirkit.ir.ops.alu.define import opcode
from nirkit.ir.ops.domain import Bits, select

SIGNED = "int, int -> int"
UNSIGNED = "uint, uint -> uint"


@opcode(SIGNED, commutative=True, associative=True)
def iadd(a: Bits, b: Bits) -> Bits:
    """a + b."""
    return a + b


@opcode(SIGNED)
def isub(a: Bits, b: Bits) -> Bits:
    """a - b."""
    return a - b


@opcode(SIGNED, commutative=True, associative=True)
def imul(a: Bits, b: Bits) -> Bits:
    """The low half of a * b."""
    return a * b


@opcode("int -> int")
def ineg(a: Bits) -> Bits:
    """-a."""
    return -a


@opcode("int -> int")
def iabs(a: Bits) -> Bits:
    """The magnitude. The most negative number stays as it is."""
    return select(a.signed_less(0), -a, a)


@opcode("int -> int")
def isign(a: Bits) -> Bits:
    """1, 0 or -1."""
    return a.signed_shift(a.bits - 1) | (~a.equals(0)).resize(a.bits)


@opcode(SIGNED, commutative=True, associative=True)
def imin(a: Bits, b: Bits) -> Bits:
    """The smaller, signed."""
    return select(a.signed_less(b), a, b)


@opcode(SIGNED, commutative=True, associative=True)
def imax(a: Bits, b: Bits) -> Bits:
    """The larger, signed."""
    return select(a.signed_less(b), b, a)


@opcode(UNSIGNED, commutative=True, associative=True)
def umin(a: Bits, b: Bits) -> Bits:
    """The smaller, unsigned."""
    return select(a < b, a, b)


@opcode(UNSIGNED, commutative=True, associative=True)
def umax(a: Bits, b: Bits) -> Bits:
    """The larger, unsigned."""
    return select(a < b, b, a)


_BY_ZERO = Undefined("`b` is 0", lambda a, b: b.equals(0))
_BY_ZERO_OR_OVERFLOW = Undefined(
    "`b` is 0, or is -1 and `a` is the most negative number",
    lambda a, b: b.equals(0) | (b.equals(-1) & a.equals(1 << (a.bits - 1))),
)


@opcode(UNSIGNED, undefined=_BY_ZERO)
def udiv(a: Bits, b: Bits) -> Bits:
    """a / b, unsigned; 0 when `b` is 0."""
    by_zero = b.equals(0)
    return select(by_zero, b, a // select(by_zero, b.constant(1), b))


@opcode(UNSIGNED, undefined=_BY_ZERO)
def umod(a: Bits, b: Bits) -> Bits:
    """a % b, unsigned; 0 when `b` is 0."""
    return a % select(b.equals(0), b.constant(1), b)


@opcode(SIGNED, undefined=_BY_ZERO_OR_OVERFLOW)
def idiv(a: Bits, b: Bits) -> Bits:
    """a / b, rounded toward zero; 0 when `b` is 0."""
    quotient = udiv(iabs(a), iabs(b))
    return select((a ^ b).signed_less(0), -quotient, quotient)


@opcode(SIGNED, undefined=_BY_ZERO_OR_OVERFLOW)
def irem(a: Bits, b: Bits) -> Bits:
    """The remainder with the sign of `a`; 0 when `b` is 0."""
    remainder = umod(iabs(a), iabs(b))
    return select(a.signed_less(0), -remainder, remainder)


@opcode(SIGNED, undefined=_BY_ZERO_OR_OVERFLOW)
def imod(a: Bits, b: Bits) -> Bits:
    """The remainder with the sign of `b`; 0 when `b` is 0."""
    remainder = irem(a, b)
    return select((a ^ b).signed_less(0) & ~remainder.equals(0), remainder + b, remainder)


@opcode("uint32, uint32 -> uint64", commutative=True)
def umul_2x32_64(a: Bits, b: Bits) -> Bits:
    """The whole unsigned product."""
    return a.resize(64) * b.resize(64)


@opcode("int32, int32 -> int64", commutative=True)
def imul_2x32_64(a: Bits, b: Bits) -> Bits:
    """The whole signed product."""
    return a.resize(64, signed=True) * b.resize(64, signed=True)


@opcode(UNSIGNED, commutative=True)
def umul_high(a: Bits, b: Bits) -> Bits:
    """The high half of the unsigned product."""
    if a.bits < 64:
        return ((a.resize(2 * a.bits) * b.resize(2 * a.bits)) >> a.bits).resize(a.bits)
    low = 0xFFFFFFFF
    middle = (a >> 32) * (b & low) + (((a & low) * (b & low)) >> 32)
    other_middle = (a & low) * (b >> 32) + (middle & low)
    return (a >> 32) * (b >> 32) + (middle >> 32) + (other_middle >> 32)


@opcode(SIGNED, commutative=True)
def imul_high(a: Bits, b: Bits) -> Bits:
    """The high half of the signed product."""
    top = a.bits - 1
    return umul_high(a, b) - (a.signed_shift(top) & b) - (b.signed_shift(top) & a)


@opcode(UNSIGNED, commutative=True)
def uadd_carry(a: Bits, b: Bits) -> Bits:
    """1 if a + b wraps, otherwise 0."""
    return (a + b < a).resize(a.bits)


@opcode(UNSIGNED)
def usub_borrow(a: Bits, b: Bits) -> Bits:
    """1 if a - b wraps, otherwise 0."""
    return (a < b).resize(a.bits)


@opcode(UNSIGNED, commutative=True)
def uadd_sat(a: Bits, b: Bits) -> Bits:
    """a + b, stopping at the largest unsigned number."""
    total = a + b
    return select(total < a, a.constant(-1), total)


@opcode(UNSIGNED)
def usub_sat(a: Bits, b: Bits) -> Bits:
    """a - b, stopping at 0."""
    return select(a < b, a.constant(0), a - b)


def _limit_with_sign_of(a: Bits) -> Bits:
    return a.signed_shift(a.bits - 1) ^ ((1 << (a.bits - 1)) - 1)


@opcode(SIGNED, commutative=True)
def iadd_sat(a: Bits, b: Bits) -> Bits:
    """a + b, stopping at the ends of the signed range."""
    total = a + b
    return select(((total ^ a) & (total ^ b)).signed_less(0), _limit_with_sign_of(a), total)


@opcode(SIGNED)
def isub_sat(a: Bits, b: Bits) -> Bits:
    """a - b, stopping at the ends of the signed range."""
    difference = a - b
    overflow = ((a ^ b) & (a ^ difference)).signed_less(0)
    return select(overflow, _limit_with_sign_of(a), difference)


@opcode(SIGNED, commutative=True)
def ihadd(a: Bits, b: Bits) -> Bits:
    """The signed mean, rounded down, without overflow."""
    return (a & b) + (a ^ b).signed_shift(1)


@opcode(UNSIGNED, commutative=True)
def uhadd(a: Bits, b: Bits) -> Bits:
    """The unsigned mean, rounded down, without overflow."""
    return (a & b) + ((a ^ b) >> 1)


@opcode(SIGNED, commutative=True)
def irhadd(a: Bits, b: Bits) -> Bits:
    """The signed mean, rounded up, without overflow."""
    return (a | b) - (a ^ b).signed_shift(1)


@opcode(UNSIGNED, commutative=True)
def urhadd(a: Bits, b: Bits) -> Bits:
    """The unsigned mean, rounded up, without overflow."""
    return (a | b) - ((a ^ b) >> 1)
