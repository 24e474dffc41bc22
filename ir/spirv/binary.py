"""SPIR-V's physical layout: words, instructions and literal strings.

An instruction is the list of its words, with the word count taken out of the first.
"""

from __future__ import annotations

import sys
from array import array
from typing import Final

from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INPUT_BYTES, MAX_INSTRUCTIONS

MAGIC: Final = 0x07230203
HEADER_WORDS: Final = 5
MAX_WORD_COUNT: Final = 0xFFFF
_NEWEST_VERSION: Final = 0x10600


def read_words(data: bytes) -> list[int]:
    """The words of a module in either byte order, its header checked."""
    if len(data) > MAX_INPUT_BYTES:
        raise NirError(f"the module is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB")
    if MAGIC not in (int.from_bytes(data[:4], "little"), int.from_bytes(data[:4], "big")):
        raise NirError("not a SPIR-V module: it does not start with the magic number")
    if len(data) % 4 or len(data) < 4 * HEADER_WORDS:
        raise NirError(f"the SPIR-V module is truncated: it has {len(data)} bytes")
    packed = array("I", data)
    if packed[0] != MAGIC:
        packed.byteswap()
    version = packed[1]
    if version & 0xFF or not 0x10000 <= version <= _NEWEST_VERSION:
        raise NirError(f"SPIR-V version {version >> 16}.{version >> 8 & 0xFF} is not supported")
    if len(packed) > MAX_INSTRUCTIONS:
        _check_count(packed)
    return packed.tolist()


def split_instructions(words: list[int]) -> list[list[int]]:
    instructions: list[list[int]] = []
    start, total = HEADER_WORDS, len(words)
    while start < total:
        end = start + (words[start] >> 16)
        if end == start:
            raise NirError(f"malformed SPIR-V: the instruction at word {start} has no length")
        if end > total:
            raise NirError(f"the SPIR-V module is truncated in the instruction at word {start}")
        instruction = words[start:end]
        instruction[0] &= 0xFFFF
        instructions.append(instruction)
        start = end
    return instructions


def to_bytes(words: list[int]) -> bytes:
    packed = array("I", words)
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tobytes()


def decode_string(words: list[int]) -> str:
    """The string that starts these words."""
    return to_bytes(words).partition(b"\0")[0].decode(errors="replace")


def string_end(words: list[int], start: int) -> int:
    """The position after the string at `start`."""
    while words[start] >> 24:
        start += 1
    return start + 1


def encode_string(text: str) -> list[int]:
    data = text.encode(errors="replace").replace(b"\0", b"?")
    packed = array("I", data + bytes(4 - len(data) % 4))
    if sys.byteorder == "big":
        packed.byteswap()
    return packed.tolist()


def _check_count(packed: array[int]) -> None:
    """Refuse too many instructions before anything is built for them."""
    start, total = HEADER_WORDS, len(packed)
    for _ in range(MAX_INSTRUCTIONS):
        if start >= total or packed[start] >> 16 == 0:
            return
        start += packed[start] >> 16
    if start < total:
        raise NirError(f"the module has more than the limit of {MAX_INSTRUCTIONS:,} instructions")
