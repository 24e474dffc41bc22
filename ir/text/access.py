"""An `Access` as text: `non-private|visible|scope:WORKGROUP|align:16+4`."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.access import ACCESS_WORDS, COHERENT, VOLATILE, Access, access_of
from nirkit.ir.spirv.access_operands import IMAGE_OPERANDS, MEMORY_OPERANDS, bits_of
from nirkit.ir.text.read.scanner import TokenError

ACCESS_TEXT: Final = re.compile(r"[\w|:+-]+")
_ALIGNMENT: Final = re.compile(r"align:([0-9]{1,10})(?:\+([0-9]{1,10}))?")
_MASK: Final = re.compile(r"0|[1-9][0-9]{0,9}|0x[0-9a-fA-F]{1,8}")


def access_words(bits: int) -> list[str]:
    return [word for word, bit in ACCESS_WORDS.items() if bits & bit] if bits else []


def access_text(access: Access) -> str:
    words = access_words(access.bits)
    if access.scope:
        words.append("scope:" + access.scope)
    if access.align_mul:
        words.append(
            f"align:{access.align_mul}" + f"+{access.align_offset}" * (access.align_offset > 0)
        )
    if access.unknown:
        words.append(access.unknown)
    return "|".join(words) or "none"


def read_access(text: str) -> Access:
    bits = align_mul = align_offset = 0
    scope = ""
    unknown: dict[str, None] = {}
    for word in text.replace("|", " ").split():
        if word in ACCESS_WORDS:
            bits |= ACCESS_WORDS[word]
        elif word.startswith("scope:"):
            scope = word.removeprefix("scope:")
        elif word.startswith("align:"):
            match = _ALIGNMENT.fullmatch(word)
            if match is None or int(match[1]).bit_count() != 1:
                raise TokenError("expected a power of two, as in align:16 or align:16+4", word)
            align_mul, align_offset = int(match[1]), int(match[2] or "0")
        elif word != "none":
            unknown[word] = None
    return access_of(bits, align_mul, align_offset, scope, "|".join(unknown))


def with_spirv_operands(access: Access, named: dict[str, str]) -> Access:
    """Version 1 kept SPIR-V's masks as indices. Any that `named` holds move into the access."""
    if "image_operands" in named:
        access = access.with_bits(bits_of(_mask(named["image_operands"]), IMAGE_OPERANDS))
    if "memory_operands" in named:
        # There, `coherent` and `volatile` only stood in for what the mask says exactly.
        bits = access.bits & ~(COHERENT | VOLATILE)
        bits |= bits_of(_mask(named["memory_operands"]), MEMORY_OPERANDS)
        access = access_of(bits, 0, 0, named.get("memory_scope", ""), access.unknown)
    return access


def drop_spirv_operands(named: dict[str, str]) -> None:
    """Remove the indices that `with_spirv_operands` reads."""
    named.pop("image_operands", "")
    if named.pop("memory_operands", ""):
        named.pop("memory_scope", "")


def _mask(text: str) -> int:
    if not _MASK.fullmatch(text):
        raise TokenError("expected a mask of operands, as a number", text)
    return int(text, 0)
