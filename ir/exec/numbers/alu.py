"""Run one opcode on words, plainly or with error bounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

import numpy as np

from nirkit.ir.core.opcode import Opcode
from nirkit.ir.exec.numbers.arrays import ARRAYS
from nirkit.ir.exec.numbers.bounds import EXACT, INEXACT
from nirkit.ir.exec.numbers.word import SAME_NUMBER, UNDEFINED, Word
from nirkit.ir.ops.alu.table import SHIFTS
from nirkit.ir.ops.domain import Bits, apply

# From here on, another order of the same inexact steps could overflow.
_HUGE: Final = {16: 2.0**14, 32: 2.0**100, 64: 2.0**900}


def compute(op: Opcode, sources: Sequence[Sequence[Word]]) -> list[Word]:
    """The result's lanes, from each source's swizzled lanes."""
    lanes = [[Bits(ARRAYS, word.data, word.bits) for word in source] for source in sources]
    return [Word(lane.as_bits().term) for lane in apply(op, lanes)]


def compute_with_bounds(op: Opcode, sources: Sequence[Sequence[Word]], exact: bool) -> list[Word]:
    """As `compute`, and how far each lane may move. Inexact NaN or infinity is undefined."""
    domain = EXACT if exact else INEXACT
    lanes = [[Bits(domain, word, word.bits) for word in source] for source in sources]
    results: list[Word] = [lane.as_bits().term for lane in apply(op, lanes)]
    floats = [s for s, kind in zip(sources, op.source_types, strict=True) if kind == "float"]
    for index, word in enumerate(results):
        is_float = op.result_type == "float"
        if not exact:
            read = [w for s in floats for w in (s if op.result_size else s[index : index + 1])]
            for operand in [*read, word] if is_float else read:
                word = word.undefined_where(~(np.abs(operand.floats()) < _HUGE[operand.bits]))
        if is_float and floats:
            value = word.floats()
            open_bits = np.isnan(value) if exact else value == 0
            if open_bits.any():
                word = Word(word.data, word.bound() + open_bits * SAME_NUMBER)
        results[index] = _settled(word)
    return results


def spoil_out_of_range(op: Opcode, a: Word, b: Word, result: Word, tracking: bool) -> Word:
    """One lane of an `.inrange` operation: undefined where that promise is broken.

    Without `tracking` there is no way to say so, and the lane gets wrong bits instead.
    """
    broken = b.data >= a.bits if op in SHIFTS else (a.integers() < 0) | (b.integers() < 0)
    if tracking:
        return result.undefined_where(broken)
    return Word(np.where(broken, ~result.data, result.data))


def _settled(word: Word) -> Word:
    """Drop an error of all zeros; a bound that came out as NaN, from 0 * inf say, is no bound."""
    if word.error is None:
        return word
    return Word(word.data, np.fmin(word.error, UNDEFINED) if word.error.any() else None)
