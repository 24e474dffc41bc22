"""Numbers as text. Whatever is printed here reads back to the same bits."""

from __future__ import annotations

import math
import re
from typing import Final

from nirkit.ir.core.numbers import bits_to_float, bits_to_signed, float_to_bits

_HEX: Final = re.compile(r"0[xX][0-9a-fA-F]+")
_INTEGER: Final = re.compile(r"[-+]?[0-9]{1,40}")
_REAL: Final = re.compile(r"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|inf|nan)")


def read_lane(text: str, bit_size: int, base: str = "") -> int:
    """The bits of a literal. Raises ValueError, with a message for the user.

    Hexadecimal always gives the bits. `base` is the type's, where there is one: then `1` is a
    float if the type is.
    """
    if _HEX.fullmatch(text):
        value = int(text, 16)
    elif text in ("true", "false") and base != "float":
        return (1 << bit_size) - 1 if text == "true" else 0
    elif base != "float" and _INTEGER.fullmatch(text):
        value = int(text)
    elif not _REAL.fullmatch(text):
        raise ValueError(f"expected a number, found '{text}'")
    elif base not in ("", "float"):
        raise ValueError(f"expected an integer, found '{text}'")
    elif bit_size < 16:
        raise ValueError(f"a float has 16, 32 or 64 bits, not {bit_size}")
    else:
        return float_to_bits(float(text), bit_size)
    if not -(1 << (bit_size - 1)) <= value < 1 << bit_size:
        raise ValueError(f"{text} does not fit in {bit_size} bits")
    return value & (1 << bit_size) - 1


def typed_lane(bits: int, bit_size: int, base: str) -> str:
    if base == "bool":
        return "true" if bits else "false"
    if base == "float":
        is_nan = math.isnan(bits_to_float(bits, bit_size))
        return _padded(bits, bit_size) if is_nan else _decimal(bits, bit_size)
    return str(bits_to_signed(bits, bit_size) if base == "int" else bits)


def constant_texts(values: tuple[int, ...], bit_size: int) -> tuple[str, str]:
    """What follows `load_const`, and the echo at each use.

    Values have no type. Whether to show them as floats is judged by the bits alone, so that the
    line does not change when its users do.
    """
    if bit_size == 1:
        words = "(" + ", ".join(["true" if value else "false" for value in values]) + ")"
        return words, words
    exact = ", ".join([_padded(value, bit_size) for value in values])
    if any(values) and all([value == 0 or _looks_real(value, bit_size) for value in values]):
        shown = echo = ", ".join([_decimal(value, bit_size) for value in values])
    else:
        echo = ", ".join([hex(value) for value in values])
        if max(values) <= 9:
            return f"({exact})", f"({echo})"
        shown = ", ".join([str(bits_to_signed(value, bit_size)) for value in values])
    return f"({exact} = {shown})" if len(values) == 1 else f"({exact}) = ({shown})", f"({echo})"


def _padded(bits: int, bit_size: int) -> str:
    return "0x" + hex(bits)[2:].zfill(bit_size // 4)


def _looks_real(bits: int, bit_size: int) -> bool:
    if bit_size < 16:
        return False
    size = abs(bits_to_float(bits, bit_size))
    return size == 0 or size >= (1e-3 if bit_size == 16 else 1e-30)


def _decimal(bits: int, bit_size: int) -> str:
    """Mesa's six decimals where they are exact, and otherwise the fewest digits that are."""
    value = bits_to_float(bits, bit_size)
    text = format(value, "f" if abs(value) < 1e12 else ".1e")
    digits = 1
    while float_to_bits(float(text), bit_size) != bits:
        text = repr(float(format(value, f".{digits}g")))
        digits += 1
    return text
