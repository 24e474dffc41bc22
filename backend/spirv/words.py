"""From names and operands to SPIR-V's words."""

from __future__ import annotations

from nirkit.ir.core.types import Operand, Text, Type, Word, numeric
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.binary import MAX_WORD_COUNT


def write(section: list[int], opcode: int, operands: list[int]) -> None:
    if len(operands) >= MAX_WORD_COUNT:
        raise NirError(f"an instruction needs more than SPIR-V's {MAX_WORD_COUNT:,} words")
    section.append(len(operands) + 1 << 16 | opcode)
    section.extend(operands)


def number_of(kind: str, name: str) -> int:
    found = grammar.enumeration(kind).values.get(name)
    if found is None:
        raise NirError(f"SPIR-V has no {kind} named '{name}'")
    return found


def opcode_of(name: str) -> int:
    found = grammar.instruction_named(name)
    if found is None:
        raise NirError(f"SPIR-V has no instruction named '{name}'")
    return found.opcode


def scalar_words(type: Type, bits: int) -> list[int]:
    """A literal number: low word first, and sign-extended if it is a small signed integer."""
    size = type.bit_size
    if size < 32 and bits >> size - 1 and type is numeric("int", size):
        bits |= 0xFFFFFFFF >> size << size
    return [bits & 0xFFFFFFFF, bits >> 32] if size == 64 else [bits]


def has_ids(operands: list[Operand]) -> bool:
    return any(not isinstance(operand, (Word, Text)) for operand in operands)
