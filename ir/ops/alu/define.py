"""How the files in this folder add an opcode to the table.

A signature reads `float, int32 -> float`. A type takes a bit size (`uint32`) unless it is unsized,
and a lane count (`floatx3`, `uint8x4`) unless it is per-lane. A meaning gets one lane for a
per-lane or one-lane source, and a list for a wider one; its result follows the same rule.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, Final, TypeVar

from nirkit.ir.core.opcode import Opcode

Meaning = TypeVar("Meaning", bound=Callable[..., Any])

DEFINED: Final[dict[str, Opcode]] = {}

FLOAT_SIZES: Final = (16, 32, 64)
INTEGER_SIZES: Final = (8, 16, 32, 64)
ALL_SIZES: Final = (1, *INTEGER_SIZES)
_DEFAULT_SIZES: Final = {
    "float": FLOAT_SIZES,
    "int": INTEGER_SIZES,
    "uint": INTEGER_SIZES,
    "bool": ALL_SIZES,
    "any": ALL_SIZES,
}


@cache
def _operand(text: str) -> tuple[str, int, int]:
    sized, _, lanes = text.partition("x")
    kind = sized.rstrip("0123456789")
    return kind, int(sized[len(kind) :] or 0), int(lanes or 0)


@cache
def _signature(text: str) -> tuple[Any, ...]:
    """The arguments of `Opcode` from `source_types` to `bit_sizes`."""
    operands = [_operand(operand) for operand in text.replace(" ->", ",").split(", ")]
    unsized = [kind for kind, bits, _ in operands if bits == 0]
    sizes = _DEFAULT_SIZES[unsized[0]] if unsized else ()
    return (*zip(*operands[:-1], strict=True), *operands[-1], sizes)


def define(
    name: str,
    signature: str,
    meaning: Callable[..., Any],
    doc: str = "",
    bit_sizes: tuple[int, ...] = (),
    **properties: Any,
) -> None:
    """Add an opcode. `doc` defaults to the meaning's docstring."""
    types, bits, sizes, result_type, result_bits, result_size, usual_sizes = _signature(signature)
    DEFINED[name] = Opcode(
        name,
        len(DEFINED),
        types,
        bits,
        sizes,
        result_type,
        result_bits,
        result_size,
        bit_sizes or usual_sizes,
        meaning,
        doc or meaning.__doc__ or "",
        **properties,
    )


def opcode(
    signature: str, bit_sizes: tuple[int, ...] = (), **properties: Any
) -> Callable[[Meaning], Meaning]:
    """Add the decorated function as the opcode of its name."""

    def add(meaning: Meaning) -> Meaning:
        define(meaning.__name__, signature, meaning, "", bit_sizes, **properties)
        return meaning

    return add
