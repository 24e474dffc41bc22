"""An instruction's indices as Python values, by the names under which they print."""

from __future__ import annotations

from typing import Any

from nirkit.ir.core.access import ACCESS_WORDS, access_of
from nirkit.ir.core.index import BitsIndex, Index
from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.op_info import HAS_ACCESS, OpInfo
from nirkit.ir.errors import NirError
from nirkit.ir.ops.texture import texture_op
from nirkit.ir.suggest import suggestion

_IN_ACCESS = ("access", "align_mul", "align_offset")


def get_index(instr: Intrinsic | Tex, name: str) -> Any:
    """An index that is not set has its default. A set of words, as in `ACQ|REL`, is a frozenset."""
    if _is_in_access(instr, name):
        access = instr.access
        return _words(ACCESS_WORDS, access.bits) if name == "access" else getattr(access, name)
    index = _index(instr, name)
    value = index.read(instr.indices.get(index.key, index.absent))
    return _words(index.bits, value) if isinstance(index, BitsIndex) else value


def set_index(instr: Intrinsic | Tex, name: str, value: Any) -> None:
    """`value` is of the kind that `get_index` gives."""
    if _is_in_access(instr, name):
        old = instr.access
        bits = _bits(ACCESS_WORDS, value) if name == "access" else old.bits
        align_mul = value if name == "align_mul" else old.align_mul
        align_offset = value if name == "align_offset" else old.align_offset
        instr.access = access_of(bits, align_mul, align_offset, old.scope, old.unknown)
        return
    index = _index(instr, name)
    text = index.spell(_bits(index.bits, value) if isinstance(index, BitsIndex) else value)
    if problem := index.problem(text):
        raise NirError(problem)
    instr.indices = instr.indices | {index.key: text}


def _info(instr: Intrinsic | Tex) -> OpInfo:
    return instr.info if isinstance(instr, Intrinsic) else texture_op(instr.op)


def _is_in_access(instr: Intrinsic | Tex, name: str) -> bool:
    """An access through a deref keeps its alignment there; a lowered one has indices for it."""
    has_access = isinstance(instr, Tex) or instr.info.traits & HAS_ACCESS != 0
    return has_access and name in _IN_ACCESS and name not in _info(instr).indices


def _index(instr: Intrinsic | Tex, name: str) -> Index[Any]:
    info = _info(instr)
    index = info.index(name)
    if index is None:
        raise NirError(f"{info.name} has no index '{name}'{suggestion(name, info.indices)}")
    return index


def _words(bits_by_word: dict[str, int], bits: int) -> frozenset[str]:
    return frozenset(word for word, bit in bits_by_word.items() if bits & bit)


def _bits(bits_by_word: dict[str, int], words: Any) -> int:
    bits = 0
    for word in [words] if isinstance(words, str) else words:
        if word not in bits_by_word:
            raise NirError(f"'{word}' is none of {', '.join(bits_by_word)}")
        bits |= bits_by_word[word]
    return bits
