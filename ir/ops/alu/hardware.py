"""Opcodes that drivers form late, each for an instruction that some hardware has."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial

from nirkit.ir.ops.alu.bitwise import extract_i8, extract_u8, ifind_msb, ufind_msb
from nirkit.ir.ops.alu.define import define, opcode
from nirkit.ir.ops.alu.floating import fmax
from nirkit.ir.ops.domain import Bits, Float, select

_TWO_FLOATS = "float32, float32 -> float32"
_THREE_FLOATS = "float32, float32, float32 -> float32"
_TWO_WORDS = "int32, int32 -> int32"
_THREE_WORDS = "int32, int32, int32 -> int32"


@opcode(_TWO_FLOATS, commutative=True)
def fmulz(a: Float, b: Float) -> Float:
    """a * b, but 0.0 if either is a zero, even where the other is infinite or NaN."""
    return select(a.equals(0.0) | b.equals(0.0), a.constant(0.0), a * b)


@opcode(_THREE_FLOATS, commutative=True)
def ffmaz(a: Float, b: Float, c: Float) -> Float:
    """`ffma` with the product of `fmulz`."""
    return select(a.equals(0.0) | b.equals(0.0), c + 0.0, a.fma(b, c))


@opcode("float, float, float -> float", commutative=True)
def fmad(a: Float, b: Float, c: Float) -> Float:
    """a * b + c, rounded twice."""
    return a * b + c


@opcode(_THREE_FLOATS, commutative=True)
def fmadz(a: Float, b: Float, c: Float) -> Float:
    """`fmad` with the product of `fmulz`."""
    return fmulz(a, b) + c


@opcode("float -> float")
def fclamp_pos(a: Float) -> Float:
    """The larger of `a` and 0.0."""
    return fmax(a, a.constant(0.0))


def _sum(lanes: Sequence[Float]) -> Float:
    """The sum of the lanes: x + y, plus the sum of any others."""
    first = lanes[0] + lanes[1]
    return first if len(lanes) == 2 else first + (lanes[2] if len(lanes) == 3 else _sum(lanes[2:]))


for _size in (2, 3, 4):
    define(f"fsum{_size}", f"floatx{_size} -> floatx1", _sum)


@opcode(_THREE_FLOATS)
def fcsel_gt(a: Float, b: Float, c: Float) -> Float:
    """`b` if a > 0, otherwise `c`."""
    return select(a > 0.0, b, c)


@opcode(_THREE_FLOATS)
def fcsel_ge(a: Float, b: Float, c: Float) -> Float:
    """`b` if a >= 0, otherwise `c`."""
    return select(a >= 0.0, b, c)


def _of_turns(name: str, a: Float) -> Float:
    return (a * math.tau).transcendental(name)


for _name in ("sin", "cos"):
    _doc = f"`f{_name}` of an angle in whole turns."
    define(f"f{_name}_amd", "float -> float", partial(_of_turns, _name), _doc, approximate=True)


@opcode("float32x3 -> float32x4")
def cube_amd(direction: Sequence[Float]) -> list[Float]:
    """A cube map's t and s before scaling, twice the major axis, and the face."""
    x, y, z = direction
    along_z = (abs(z) >= abs(x)) & (abs(z) >= abs(y))
    along_y = abs(y) >= abs(x)

    def by_axis(for_x: Float, for_y: Float, for_z: Float) -> Float:
        return select(along_z, for_z, select(along_y, for_y, for_x))

    major = by_axis(x, y, z)
    forward = major >= 0.0
    t = by_axis(-y, select(forward, z, -z), -y)
    s = by_axis(select(forward, -z, z), x, select(forward, x, -x))
    face = by_axis(x.constant(0.0), x.constant(2.0), x.constant(4.0))
    return [t, s, major * 2.0, select(forward, face, face + 1.0)]


@opcode("int, int, int -> int", commutative=True)
def iadd3(a: Bits, b: Bits, c: Bits) -> Bits:
    """a + b + c."""
    return a + b + c


@opcode("int, int, int -> int", commutative=True)
def imad(a: Bits, b: Bits, c: Bits) -> Bits:
    """a * b + c."""
    return a * b + c


@opcode("int, int -> int", commutative=True)
def amul(a: Bits, b: Bits) -> Bits:
    """a * b, for an address."""
    return a * b


@opcode(_TWO_WORDS, commutative=True)
def umul24(a: Bits, b: Bits) -> Bits:
    """The product of the low 24 bits of each, zero-extended."""
    return (a & 0xFFFFFF) * (b & 0xFFFFFF)


@opcode(_TWO_WORDS, commutative=True)
def imul24(a: Bits, b: Bits) -> Bits:
    """The product of the low 24 bits of each, sign-extended."""
    return (a << 8).signed_shift(8) * (b << 8).signed_shift(8)


@opcode(_THREE_WORDS, commutative=True)
def umad24(a: Bits, b: Bits, c: Bits) -> Bits:
    """`umul24`, plus `c`."""
    return umul24(a, b) + c


@opcode(_TWO_WORDS)
def umul_32x16(a: Bits, b: Bits) -> Bits:
    """`a` times the low 16 bits of `b`, zero-extended."""
    return a * (b & 0xFFFF)


@opcode(_TWO_WORDS)
def imul_32x16(a: Bits, b: Bits) -> Bits:
    """`a` times the low 16 bits of `b`, sign-extended."""
    return a * (b << 16).signed_shift(16)


@opcode("int, int -> uint", commutative=True)
def uabs_isub(a: Bits, b: Bits) -> Bits:
    """The distance between two signed numbers."""
    return select(a.signed_less(b), b - a, a - b)


@opcode("uint, uint -> uint", commutative=True)
def uabs_usub(a: Bits, b: Bits) -> Bits:
    """The distance between two unsigned numbers."""
    return select(a < b, b - a, a - b)


@opcode("uint, uint32 -> bool1")
def bitz(a: Bits, position: Bits) -> Bits:
    """Whether that bit is clear. The position wraps at the bit size."""
    return (a >> position & 1).equals(0)


@opcode("uint, uint32 -> bool1")
def bitnz(a: Bits, position: Bits) -> Bits:
    """Whether that bit is set. The position wraps at the bit size."""
    return ~bitz(a, position)


@opcode("uint32, uint32, uint32 -> uint32")
def shfr(high: Bits, low: Bits, count: Bits) -> Bits:
    """The low word of both together, shifted right. The count wraps at 32."""
    return low >> count | (high << 1) << ~count


@opcode("int, int, int -> int")
def icsel_eqz(a: Bits, b: Bits, c: Bits) -> Bits:
    """`b` if `a` is 0, otherwise `c`."""
    return select(a.equals(0), b, c)


@opcode(_THREE_WORDS)
def i32csel_gt(a: Bits, b: Bits, c: Bits) -> Bits:
    """`b` if a > 0, otherwise `c`."""
    return select(a.signed_less(1), c, b)


@opcode(_THREE_WORDS)
def i32csel_ge(a: Bits, b: Bits, c: Bits) -> Bits:
    """`b` if a >= 0, otherwise `c`."""
    return select(a.signed_less(0), c, b)


def _from_the_top(position: Bits) -> Bits:
    return select(position.signed_less(0), position, position.constant(31) - position)


@opcode("uint32 -> int32")
def ufind_msb_rev(a: Bits) -> Bits:
    """`ufind_msb`, counted from the top; -1 for 0."""
    return _from_the_top(ufind_msb(a))


@opcode("int32 -> int32")
def ifind_msb_rev(a: Bits) -> Bits:
    """`ifind_msb`, counted from the top; -1 for 0 and -1."""
    return _from_the_top(ifind_msb(a))


def _dot_of_bytes(signed_a: bool, signed_b: bool, a: Bits, b: Bits, total: Bits) -> Bits:
    for byte in range(4):
        left = (extract_i8 if signed_a else extract_u8)(a, a.constant(byte))
        total += left * (extract_i8 if signed_b else extract_u8)(b, b.constant(byte))
    return total


for _name, _signed_a, _signed_b, _doc in (
    ("udot_4x8_uadd", False, False, "unsigned bytes"),
    ("sdot_4x8_iadd", True, True, "signed bytes"),
    ("sudot_4x8_iadd", True, False, "signed bytes with unsigned ones"),
):
    _doc = f"The dot product of four {_doc}, plus the third source."
    define(_name, _THREE_WORDS, partial(_dot_of_bytes, _signed_a, _signed_b), _doc)
