"""Opcode meanings on Python numbers, for constant folding.

Integers are unsigned ints; floats are Python floats that the narrower size holds exactly. A sum,
product, quotient or root may be rounded to double first, since a double has more than twice the
digits of a single. A fused multiply-add or a wide integer may not, so those use exact ratios.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Sequence
from typing import Any, Final

from nirkit.ir.core.opcode import Opcode
from nirkit.ir.ops.domain import FRACTION_BITS, Bits, apply

_FLOATS: Final = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}
_QUIET_NAN: Final = {16: 0x7E00, 32: 0x7FC00000, 64: 0x7FF8000000000000}
_MAX_EXPONENT: Final = {16: 15, 32: 127, 64: 1023}
_TO_WHOLE: Final[dict[str, Callable[[float], int]]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "trunc": math.trunc,
    "even": round,
}


def evaluate(op: Opcode, bit_size: int, sources: Sequence[Sequence[int]]) -> tuple[int, ...]:
    """The raw bits of each result lane, from the raw bits of each source's swizzled lanes.

    `bit_size` is the size of the unsized operands. A 1-bit true is 1.
    """
    lanes = [
        [Bits(SCALARS, lane, bits or bit_size) for lane in source]
        for bits, source in zip(op.source_bits, sources, strict=True)
    ]
    return tuple([lane.as_bits().term for lane in apply(op, lanes)])


def may_be_undefined(op: Opcode, bit_size: int, lanes: Sequence[int | None]) -> bool:
    """Whether running it could be undefined, given one lane of each source; None is not known."""
    if op.undefined is None:
        return False
    domain: Any = _PartlyKnown()
    widths = [bits or bit_size for bits in op.source_bits]
    sources = [Bits(domain, lane, bits) for lane, bits in zip(lanes, widths, strict=True)]
    return bool(op.undefined.holds(*sources).term != 0)


class _PartlyKnown:
    """The scalar domain with one more term, None, for a value that may be anything."""

    def and_(self, a: int | None, b: int | None, bits: int) -> int | None:
        if a is None or b is None:
            return 0 if 0 in (a, b) else None
        return a & b

    def __getattr__(self, name: str) -> Any:
        primitive = getattr(SCALARS, name)
        return lambda *arguments: None if None in arguments else primitive(*arguments)


def _rounded(value: float, bits: int) -> float:
    if bits == 64:
        return value
    layout = _FLOATS[bits]
    try:
        result: float = layout.unpack(layout.pack(value))[0]
    except OverflowError:
        return math.copysign(math.inf, value)
    return result


def _rounded_ratio(top: int, bottom: int, bits: int, toward_zero: bool = False) -> float:
    """`top / bottom` rounded once, where `bottom` is a power of two."""
    fraction, highest = FRACTION_BITS[bits], _MAX_EXPONENT[bits]
    sign, digits = (-1.0 if top < 0 else 1.0), abs(top)
    scale = 1 - bottom.bit_length()
    dropped = max(digits.bit_length() - 1 - fraction, 1 - highest - fraction - scale)
    if dropped > 0:
        digits, rest = divmod(digits, 1 << dropped)
        scale += dropped
        if not toward_zero and rest + (digits & 1) > 1 << (dropped - 1):
            digits += 1
    if digits.bit_length() - 1 + scale > highest:
        return sign * (math.ldexp(2.0 - 2.0**-fraction, highest) if toward_zero else math.inf)
    return sign * math.ldexp(digits, scale)


def _signed(value: int, bits: int) -> int:
    return value - (value >> (bits - 1) << bits)


def _pole_or_overflow(name: str, arguments: Sequence[float], overflow: bool) -> float:
    """What C returns where Python's `math` raises."""
    x = arguments[0]
    if name == "pow" and (overflow or x == 0):
        return math.copysign(math.inf, x) if arguments[1] % 2 == 1 else math.inf
    if overflow:
        return math.copysign(math.inf, x) if name == "sinh" else math.inf
    if name in ("log", "log2") and x == 0:
        return -math.inf
    return x * math.inf if name == "atanh" and abs(x) == 1 else math.nan


class ScalarDomain:
    """The primitives of `domain.Domain` on Python numbers."""

    def integer(self, value: int, bits: int) -> int:
        return value

    def add(self, a: int, b: int, bits: int) -> int:
        return (a + b) & ((1 << bits) - 1)

    def sub(self, a: int, b: int, bits: int) -> int:
        return (a - b) & ((1 << bits) - 1)

    def mul(self, a: int, b: int, bits: int) -> int:
        return (a * b) & ((1 << bits) - 1)

    def udiv(self, a: int, b: int, bits: int) -> int:
        return a // b

    def urem(self, a: int, b: int, bits: int) -> int:
        return a % b

    def and_(self, a: int, b: int, bits: int) -> int:
        return a & b

    def or_(self, a: int, b: int, bits: int) -> int:
        return a | b

    def xor(self, a: int, b: int, bits: int) -> int:
        return a ^ b

    def not_(self, a: int, bits: int) -> int:
        return a ^ ((1 << bits) - 1)

    def shl(self, a: int, count: int, bits: int) -> int:
        return (a << count) & ((1 << bits) - 1)

    def ushr(self, a: int, count: int, bits: int) -> int:
        return a >> count

    def ishr(self, a: int, count: int, bits: int) -> int:
        return (_signed(a, bits) >> count) & ((1 << bits) - 1)

    def eq(self, a: int, b: int, bits: int) -> int:
        return int(a == b)

    def ult(self, a: int, b: int, bits: int) -> int:
        return int(a < b)

    def ilt(self, a: int, b: int, bits: int) -> int:
        return int(_signed(a, bits) < _signed(b, bits))

    def resize(self, a: int, bits: int, to_bits: int, signed: bool) -> int:
        return (_signed(a, bits) if signed else a) & ((1 << to_bits) - 1)

    def select(self, condition: int, a: object, b: object) -> object:
        return a if condition else b

    def real(self, value: float, bits: int) -> float:
        return _rounded(float(value), bits)

    def fadd(self, a: float, b: float, bits: int) -> float:
        return _rounded(a + b, bits)

    def fmul(self, a: float, b: float, bits: int) -> float:
        return _rounded(a * b, bits)

    def fdiv(self, a: float, b: float, bits: int) -> float:
        return _rounded(a / b, bits) if b else a * math.copysign(math.inf, b)

    def ffma(self, a: float, b: float, c: float, bits: int) -> float:
        if a == 0 or b == 0 or not (math.isfinite(a) and math.isfinite(b)):
            return a * b + c
        if not math.isfinite(c):
            return c
        a_top, a_bottom = a.as_integer_ratio()
        b_top, b_bottom = b.as_integer_ratio()
        c_top, c_bottom = c.as_integer_ratio()
        top = a_top * b_top * c_bottom + c_top * a_bottom * b_bottom
        return _rounded_ratio(top, a_bottom * b_bottom * c_bottom, bits)

    def fsqrt(self, a: float, bits: int) -> float:
        return math.nan if a < 0 else _rounded(math.sqrt(a), bits)

    def fneg(self, a: float, bits: int) -> float:
        return -a

    def fabs(self, a: float, bits: int) -> float:
        return abs(a)

    def fround(self, a: float, mode: str, bits: int) -> float:
        return math.copysign(_TO_WHOLE[mode](a), a) if math.isfinite(a) else a

    def feq(self, a: float, b: float, bits: int) -> int:
        return int(a == b)

    def flt(self, a: float, b: float, bits: int) -> int:
        return int(a < b)

    def fle(self, a: float, b: float, bits: int) -> int:
        return int(a <= b)

    def is_negative(self, a: float, bits: int) -> int:
        return int(math.copysign(1.0, a) < 0)

    def fresize(self, a: float, bits: int, to_bits: int, toward_zero: bool) -> float:
        if toward_zero and a and math.isfinite(a):
            top, bottom = a.as_integer_ratio()
            return _rounded_ratio(top, bottom, to_bits, toward_zero)
        return _rounded(a, to_bits)

    def from_integer(self, a: int, bits: int, to_bits: int, signed: bool) -> float:
        return _rounded_ratio(_signed(a, bits) if signed else a, 1, to_bits)

    def to_integer(self, a: float, bits: int, to_bits: int, signed: bool) -> int:
        return int(a) & ((1 << to_bits) - 1)

    def float_from_bits(self, a: int, bits: int) -> float:
        result: float = _FLOATS[bits].unpack(a.to_bytes(bits // 8, "little"))[0]
        return result

    def float_to_bits(self, a: float, bits: int) -> int:
        if math.isnan(a):
            return _QUIET_NAN[bits]
        return int.from_bytes(_FLOATS[bits].pack(a), "little")

    def transcendental(self, name: str, arguments: Sequence[float], bits: int) -> float:
        try:
            return _rounded(getattr(math, name)(*arguments), bits)
        except (ValueError, OverflowError) as error:
            return _pole_or_overflow(name, arguments, isinstance(error, OverflowError))


SCALARS: Final = ScalarDomain()
