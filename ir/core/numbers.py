"""Between Python's numbers and the raw bits that the IR holds."""

from __future__ import annotations

import math
import struct
from typing import Final

_FLOAT_FORMATS: Final = {16: "<e", 32: "<f", 64: "<d"}


def bits_to_float(bits: int, bit_size: int) -> float:
    value: float = struct.unpack(_FLOAT_FORMATS[bit_size], bits.to_bytes(bit_size // 8, "little"))[
        0
    ]
    return value


def float_to_bits(value: float, bit_size: int) -> int:
    """Rounds to the nearest even, and to infinity past the largest number."""
    try:
        packed = struct.pack(_FLOAT_FORMATS[bit_size], value)
    except OverflowError:
        packed = struct.pack(_FLOAT_FORMATS[bit_size], math.copysign(math.inf, value))
    return int.from_bytes(packed, "little")


def bits_to_signed(bits: int, bit_size: int) -> int:
    return bits - (1 << bit_size) if bits >> (bit_size - 1) else bits
