"""Logic, shifts and bit fields. Shift counts wrap at the bit size."""

from __future__ import annotations

from nirkit.ir.ops.alu.define import ALL_SIZES, INTEGER_SIZES, opcode
from nirkit.ir.ops.domain import Bits, select

BINARY = "uint, uint -> uint"
WIDER_THAN_A_BYTE = INTEGER_SIZES[1:]


@opcode("int -> int", ALL_SIZES)
def inot(a: Bits) -> Bits:
    """Every bit flipped; logical not on booleans."""
    return ~a


@opcode(BINARY, ALL_SIZES, commutative=True, associative=True)
def iand(a: Bits, b: Bits) -> Bits:
    """a & b."""
    return a & b


@opcode(BINARY, ALL_SIZES, commutative=True, associative=True)
def ior(a: Bits, b: Bits) -> Bits:
    """a | b."""
    return a | b


@opcode(BINARY, ALL_SIZES, commutative=True, associative=True)
def ixor(a: Bits, b: Bits) -> Bits:
    """a ^ b."""
    return a ^ b


@opcode("int, uint32 -> int")
def ishl(a: Bits, count: Bits) -> Bits:
    """Shift left. The count wraps at the bit size."""
    return a << count


@opcode("int, uint32 -> int")
def ishr(a: Bits, count: Bits) -> Bits:
    """Shift right, copying the sign. The count wraps at the bit size."""
    return a.signed_shift(count)


@opcode("uint, uint32 -> uint")
def ushr(a: Bits, count: Bits) -> Bits:
    """Shift right, filling with zeros. The count wraps at the bit size."""
    return a >> count


@opcode("uint, uint32 -> uint")
def urol(a: Bits, count: Bits) -> Bits:
    """Rotate left."""
    return (a << count) | (a >> -count)


@opcode("uint, uint32 -> uint")
def uror(a: Bits, count: Bits) -> Bits:
    """Rotate right."""
    return (a >> count) | (a << -count)


def _alternating(run: int, bits: int) -> int:
    """Runs of `run` ones and zeros, ones lowest: 0x55.., 0x33.., 0x0f.. and so on."""
    return ((1 << bits) - 1) // ((1 << run) + 1)


def _doublings(bits: int) -> list[int]:
    return [1 << step for step in range(bits.bit_length() - 1)]


@opcode("uint -> uint32")
def bit_count(a: Bits) -> Bits:
    """How many bits are set."""
    for run in _doublings(a.bits):
        mask = _alternating(run, a.bits)
        a = (a & mask) + ((a >> run) & mask)
    return a.resize(32)


@opcode("uint -> uint")
def bitfield_reverse(a: Bits) -> Bits:
    """The bits in the opposite order."""
    for run in _doublings(a.bits):
        mask = _alternating(run, a.bits)
        a = ((a & mask) << run) | ((a >> run) & mask)
    return a


@opcode("uint -> int32")
def ufind_msb(a: Bits) -> Bits:
    """The position of the highest set bit; -1 for 0."""
    for run in _doublings(a.bits):
        a = a | (a >> run)
    return bit_count(a) - 1


@opcode("int -> int32")
def ifind_msb(a: Bits) -> Bits:
    """The position of the highest bit that differs from the sign; -1 for 0 and -1."""
    return ufind_msb(a ^ a.signed_shift(a.bits - 1))


@opcode("int -> int32")
def find_lsb(a: Bits) -> Bits:
    """The position of the lowest set bit; -1 for 0."""
    return ufind_msb(a & -a)


@opcode("uint32 -> uint32")
def uclz(a: Bits) -> Bits:
    """How many zeros lead; 32 for 0."""
    return a.constant(31) - ufind_msb(a)


def _field_fits(offset: Bits, count: Bits, bits: int) -> Bits:
    return (offset < bits) & (count - 1 < bits) & (offset + count < bits + 1)


@opcode("uint, int32, int32 -> uint")
def ubitfield_extract(base: Bits, offset: Bits, count: Bits) -> Bits:
    """`count` bits from `offset`, zero-extended; 0 if the field is empty or does not fit."""
    field = (base << -(offset + count)) >> -count
    return select(_field_fits(offset, count, base.bits), field, base.constant(0))


@opcode("int, int32, int32 -> int")
def ibitfield_extract(base: Bits, offset: Bits, count: Bits) -> Bits:
    """`count` bits from `offset`, sign-extended; 0 if the field is empty or does not fit."""
    field = (base << -(offset + count)).signed_shift(-count)
    return select(_field_fits(offset, count, base.bits), field, base.constant(0))


@opcode("uint, uint, uint -> uint")
def bitfield_select(mask: Bits, a: Bits, b: Bits) -> Bits:
    """The bits of `a` where the mask is set, and of `b` elsewhere."""
    return (mask & a) | (~mask & b)


@opcode("uint, uint, int32, int32 -> uint")
def bitfield_insert(base: Bits, insert: Bits, offset: Bits, count: Bits) -> Bits:
    """`base` with `count` bits at `offset` replaced; 0 if a field is given that does not fit."""
    merged = bitfield_select((base.constant(-1) >> -count) << offset, insert << offset, base)
    otherwise = select(count.equals(0), base, base.constant(0))
    return select(_field_fits(offset, count, base.bits), merged, otherwise)


@opcode("int32, int32 -> uint32")
def bfm(count: Bits, offset: Bits) -> Bits:
    """A mask of `count` ones at `offset`; both wrap at 32."""
    return ((count.constant(1) << count) - 1) << offset


@opcode("uint32, uint32, uint32 -> uint32")
def bfi(mask: Bits, insert: Bits, base: Bits) -> Bits:
    """`base` with the masked bits taken from `insert`, moved up to the mask's lowest bit."""
    return bitfield_select(mask, insert << find_lsb(mask), base)


@opcode("uint32, uint32, uint32 -> uint32")
def ubfe(base: Bits, offset: Bits, count: Bits) -> Bits:
    """As `ubitfield_extract`, but offset and count wrap at 32 and the field ends at the top."""
    return (base >> offset) & bfm(count, count.constant(0))


@opcode("int32, uint32, uint32 -> int32")
def ibfe(base: Bits, offset: Bits, count: Bits) -> Bits:
    """As `ibitfield_extract`, but offset and count wrap at 32 and the field ends at the top."""
    return ibitfield_extract(base.signed_shift(offset), offset.constant(0), count & 31)


@opcode(BINARY)
def extract_u8(word: Bits, index: Bits) -> Bits:
    """Byte `index` of `word`, zero-extended. Byte 0 is the lowest."""
    return (word >> index * 8) & 0xFF


@opcode("int, int -> int")
def extract_i8(word: Bits, index: Bits) -> Bits:
    """Byte `index` of `word`, sign-extended."""
    return (word >> index * 8).resize(8).resize(word.bits, signed=True)


@opcode(BINARY, WIDER_THAN_A_BYTE)
def extract_u16(word: Bits, index: Bits) -> Bits:
    """The 16 bits at `index` * 16, zero-extended."""
    return (word >> index * 16) & 0xFFFF


@opcode("int, int -> int", WIDER_THAN_A_BYTE)
def extract_i16(word: Bits, index: Bits) -> Bits:
    """The 16 bits at `index` * 16, sign-extended."""
    return (word >> index * 16).resize(16).resize(word.bits, signed=True)


@opcode(BINARY)
def insert_u8(value: Bits, index: Bits) -> Bits:
    """The low byte of `value` as byte `index`, with zeros around it."""
    return (value & 0xFF) << index * 8


@opcode(BINARY, WIDER_THAN_A_BYTE)
def insert_u16(value: Bits, index: Bits) -> Bits:
    """The low 16 bits of `value` at `index` * 16, with zeros around them."""
    return (value & 0xFFFF) << index * 16
