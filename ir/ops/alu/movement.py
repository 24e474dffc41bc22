"""Opcodes that move or choose bits without reading them."""

from __future__ import annotations

from nirkit.ir.core.opcode import GATHER
from nirkit.ir.ops.alu.define import define, opcode
from nirkit.ir.ops.domain import Bits, Float, Lane, select

VECTOR_SIZES = (2, 3, 4, 5, 8, 16)


@opcode("any -> any")
def mov(a: Lane) -> Lane:
    """A copy, usually for its swizzle."""
    return a


def _gather(*lanes: Lane) -> tuple[Lane, ...]:
    """A vector with one lane from each source."""
    return lanes


for _size in VECTOR_SIZES:
    define(f"vec{_size}", ", ".join(["anyx1"] * _size) + f" -> anyx{_size}", _gather, family=GATHER)


@opcode("bool1, any, any -> any")
def bcsel(condition: Bits, a: Lane, b: Lane) -> Lane:
    """`a` where the condition is true, otherwise `b`."""
    if isinstance(a, Bits) and isinstance(b, Bits):
        return select(condition, a, b)
    if isinstance(a, Float) and isinstance(b, Float):
        return select(condition, a, b)
    # Through bits, since a float term need not keep the payload of a NaN.
    return select(condition, a.as_bits(), b.as_bits())


@opcode("bool32, any, any -> any")
def b32csel(condition: Bits, a: Lane, b: Lane) -> Lane:
    """`a` where the 32-bit condition is not 0, otherwise `b`."""
    return bcsel(~condition.equals(0), a, b)


@opcode("float, float, float -> float")
def fcsel(condition: Float, a: Float, b: Float) -> Float:
    """`a` where the condition is not 0.0, otherwise `b`."""
    return select(condition.equals(0.0), b, a)
