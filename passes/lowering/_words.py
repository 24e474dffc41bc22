"""Read the same bits as lanes of another size. The lowest bits are in the first lane."""

from __future__ import annotations

from nirkit.ir.core.graph import Lanes
from nirkit.ir.edit.builder import Builder, lane, whole


def scalars(value: Lanes) -> list[Lanes]:
    return [lane(value, index) for index in range(len(value.swizzle))]


def regroup(builder: Builder, parts: list[Lanes], bits: int) -> list[Lanes]:
    """`parts` are scalars of any sizes, each at a multiple of its own size."""
    least = min([bits, *[part.value.bit_size for part in parts]])
    found = [piece for part in parts for piece in _pieces(builder, part, least)]
    while least < bits:
        found = [join(builder, found[at], found[at + 1]) for at in range(0, len(found), 2)]
        least *= 2
    return found


def _pieces(builder: Builder, part: Lanes, bits: int) -> list[Lanes]:
    if part.value.bit_size == bits:
        return [part]
    return [piece for half in halves(builder, part) for piece in _pieces(builder, half, bits)]


def halves(builder: Builder, value: Lanes) -> list[Lanes]:
    """The low and the high half of each lane."""
    bits = value.value.bit_size
    if bits == 16:
        high = builder.alu("ushr", value, builder.integer(8))
        return [whole(builder.alu("u2u8", value)), whole(builder.alu("u2u8", high))]
    return [whole(builder.alu(f"unpack_{bits}_2x{bits // 2}_split_{half}", value)) for half in "xy"]


def join(builder: Builder, low: Lanes, high: Lanes) -> Lanes:
    bits = low.value.bit_size
    if bits == 8:
        shifted = builder.alu("ishl", builder.alu("u2u16", high), builder.integer(8))
        return whole(builder.alu("ior", builder.alu("u2u16", low), shifted))
    return whole(builder.alu(f"pack_{2 * bits}_2x{bits}_split", low, high))
