"""The record that describes one ALU opcode. The entries are in `ir/ops/alu`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

# The families of opcodes that differ only in their sizes.
NO_FAMILY: Final = 0
GATHER: Final = 1  # vec2, vec3...
DOT: Final = 2
MATRIX_TIMES_VECTOR: Final = 3
PRODUCT_COLUMN: Final = 4  # the same, as one column of a product of two matrices
VECTOR_TIMES_MATRIX: Final = 5
DETERMINANT: Final = 6
INVERSE_COLUMN: Final = 7


class Undefined:
    """When running an opcode is undefined behaviour on a target, whatever its meaning gives there.

    `holds` takes one lane of each source, as `Bits`, and gives a 1-bit result.
    """

    def __init__(self, when: str, holds: Callable[..., Any]) -> None:
        self.when = when
        self.holds = holds


class Opcode:
    """An ALU operation. There is one object for each, so compare opcodes with `is`.

    A type is "float", "int", "uint", "bool" or "any" (bits that are only moved). A bit size of 0
    means unsized: all unsized sources and an unsized result share one of `bit_sizes`. A size of 0
    means per-lane: as many lanes as the result has.
    """

    def __init__(
        self,
        name: str,
        number: int,
        source_types: tuple[str, ...],
        source_bits: tuple[int, ...],
        source_sizes: tuple[int, ...],
        result_type: str,
        result_bits: int,
        result_size: int,
        bit_sizes: tuple[int, ...],
        meaning: Callable[..., Any] | None,
        doc: str,
        commutative: bool = False,
        associative: bool = False,
        approximate: bool = False,
        compound: bool = False,
        family: int = NO_FAMILY,
        column: int = 0,
        undefined: Undefined | None = None,
    ) -> None:
        self.name = name
        # The position in the table. Unknown opcodes are numbered past its end.
        self.number = number
        self.source_types = source_types
        self.source_bits = source_bits
        self.source_sizes = source_sizes
        self.result_type = result_type
        self.result_bits = result_bits
        self.result_size = result_size
        # What the unsized size may be; empty when nothing is unsized.
        self.bit_sizes = bit_sizes
        # Run it through `domain.apply`.
        self.meaning = meaning
        self.doc = doc
        # The first two sources may be swapped.
        self.commutative = commutative
        # For floats, only up to rounding.
        self.associative = associative
        # Hardware may round differently from the meaning, so exact code is never folded.
        self.approximate = approximate
        # Ours, not Mesa's: a SPIR-V instruction kept whole so that it can leave as it came.
        self.compound = compound
        self.family = family
        self.column = column  # which one an `INVERSE_COLUMN` gives
        self.undefined = undefined
        # Of a comparison with a 1-bit result, the one that gives 0 or ~0 in 32 bits.
        self.wide: Opcode | None = None
        self.known: bool = meaning is not None
        self.is_move: bool = family == GATHER or name == "mov"

    def is_matrix_product(self) -> bool:
        return self.family in (MATRIX_TIMES_VECTOR, PRODUCT_COLUMN, VECTOR_TIMES_MATRIX)

    def __repr__(self) -> str:
        return f"<opcode {self.name}>"
