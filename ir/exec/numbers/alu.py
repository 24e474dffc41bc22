"""Run one opcode or instruction on words, plainly or with error bounds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

import numpy as np

from nirkit.ir.core import flags
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.opcode import DOT, INVERSE_COLUMN, Opcode
from nirkit.ir.exec.batch import Settings
from nirkit.ir.exec.numbers.arrays import ARRAYS
from nirkit.ir.exec.numbers.bounds import CHAINED, EXACT, INEXACT, KEPT, BoundedDomain
from nirkit.ir.exec.numbers.word import SAME_NUMBER, UNDEFINED, Word
from nirkit.ir.ops.alu.table import FIELDS, SHIFTS
from nirkit.ir.ops.domain import Bits, apply

# From here on, another order of the same inexact steps could overflow.
_HUGE: Final = {16: 2.0**14, 32: 2.0**100, 64: 2.0**900}
# From here on, a run-time factor that is gathered with others could overflow.
_FAR: Final = {32: 2.0**31, 64: 2.0**250}
_PRODUCTS: Final = ("fmul", "ffma", "flrp")
_LARGEST_HALF: Final = 65504.0
_SMALLEST_HALF: Final = 2.0**-14
# The error of a 32-bit result in which a hidden term was larger than any half.
_HIDDEN_OVERFLOW: Final = _LARGEST_HALF * 2.0**-21


def compute_instruction(
    alu: Alu, sources: Sequence[Sequence[Word]], settings: Settings
) -> list[Word]:
    """With `settings.tracking`, the bounds are those that the float contract gives it."""
    op = alu.op
    is_relaxed = settings.half_range and alu.flags.bits & flags.RELAXED and alu.bit_size == 32
    is_relaxed = is_relaxed and op.result_type == "float"
    if not settings.tracking:
        words = compute(op, sources)
        return [_overflowed(word) for word in words] if is_relaxed else words
    domain = _domain(alu, settings)
    words = _compute_in(domain, op, sources)
    if settings.lowering and op.undefined is not None:
        # The opcode's meaning gives a result there, but a target need not follow.
        for lane, operands in enumerate(zip(*sources, strict=True)):
            holds = op.undefined.holds(*[Bits(ARRAYS, word.data, word.bits) for word in operands])
            words[lane] = words[lane].undefined_where(holds.term)
    is_product = op.name in _PRODUCTS or op.family == DOT or op.is_matrix_product()
    if is_product and not domain.exact and alu.bit_size in _FAR:
        words = _allow_gathering(alu, sources, words)
    return _within_half_range(op, sources, words) if is_relaxed else words


def _domain(alu: Alu, settings: Settings) -> BoundedDomain:
    op = alu.op
    if settings.lowering and (op.approximate or op.name == "ffma"):
        return CHAINED if op.is_matrix_product() else INEXACT
    if alu.exact or settings.all_exact:
        return EXACT
    if alu.flags.bits & flags.KEPT or op.name == "ffma_weak":
        return KEPT
    return CHAINED if op.is_matrix_product() or _is_matrix_term(alu) else INEXACT


def _is_matrix_term(alu: Alu) -> bool:
    """Whether it is a vector product that is added to another, as the columns of `M * v` are."""
    if alu.op.name != "fmul" or alu.components == 1 or alu.first_use is None:
        return False
    total = alu.first_use.user
    if not isinstance(total, Alu) or total.op.name != "fadd":
        return False
    terms = [src.value for src in total.srcs]
    return all(isinstance(term, Alu) and term.op.name in ("fmul", "fadd") for term in terms)


def _allow_gathering(alu: Alu, sources: Sequence[Sequence[Word]], words: list[Word]) -> list[Word]:
    """`(v * s) * t` may become `v * (s * t)`, which need not be in range for extreme factors."""
    if sum(not isinstance(src.value, Const) for src in alu.srcs) < 2:
        return words
    far = _FAR[alu.bit_size]
    results = []
    for index, word in enumerate(words):
        for factor in _read_for(alu.op, sources, index):
            word = word.undefined_where(np.abs(factor.floats()) >= far)
        size = np.abs(word.floats(), dtype=np.float64)
        vanishing = (size > 0) & (size < far**-2)
        if vanishing.any():
            word = Word(word.data, word.bound() + np.where(vanishing, size, 0.0))
        results.append(word)
    return results


def _overflowed(word: Word) -> Word:
    value = word.floats()
    return Word.of(np.where(np.abs(value) > _LARGEST_HALF, value * np.inf, value), word.bits)


def _within_half_range(
    op: Opcode, sources: Sequence[Sequence[Word]], words: list[Word]
) -> list[Word]:
    """Undefined where the author's own relaxed arithmetic comes near the ends of that range."""
    results = []
    for index, word in enumerate(words):
        # The cofactors of an inverse show neither in its result nor in its error.
        outside = (word.bound() >= _HIDDEN_OVERFLOW) | (op.family == INVERSE_COLUMN)
        for value in [*_read_for(op, sources, index), *(words if op.result_size else [word])]:
            size = np.abs(value.floats())
            outside = outside | (size >= _HUGE[16]) | ((size > 0) & (size < _SMALLEST_HALF))
        results.append(word.undefined_where(outside))
    return results


def _read_for(op: Opcode, sources: Sequence[Sequence[Word]], lane: int) -> list[Word]:
    """The floats that this lane of the result is computed from."""
    floats = [s for s, kind in zip(sources, op.source_types, strict=True) if kind == "float"]
    return [word for s in floats for word in (s if op.result_size else s[lane : lane + 1])]


def compute(op: Opcode, sources: Sequence[Sequence[Word]]) -> list[Word]:
    """The result's lanes, from each source's swizzled lanes."""
    lanes = [[Bits(ARRAYS, word.data, word.bits) for word in source] for source in sources]
    return [Word(lane.as_bits().term) for lane in apply(op, lanes)]


def compute_with_bounds(op: Opcode, sources: Sequence[Sequence[Word]], exact: bool) -> list[Word]:
    """As `compute`, and how far each lane may move. Inexact NaN or infinity is undefined."""
    return _compute_in(EXACT if exact else INEXACT, op, sources)


def _compute_in(domain: BoundedDomain, op: Opcode, sources: Sequence[Sequence[Word]]) -> list[Word]:
    exact = domain.exact
    lanes = [[Bits(domain, word, word.bits) for word in source] for source in sources]
    results: list[Word] = [lane.as_bits().term for lane in apply(op, lanes)]
    for index, word in enumerate(results):
        is_float = op.result_type == "float"
        if not exact:
            read = _read_for(op, sources, index)
            for operand in [*read, word] if is_float else read:
                word = word.undefined_where(~(np.abs(operand.floats()) < _HUGE[operand.bits]))
        if is_float and "float" in op.source_types:
            value = word.floats()
            open_bits = np.isnan(value) if exact else value == 0
            if open_bits.any():
                word = Word(word.data, word.bound() + open_bits * SAME_NUMBER)
        results[index] = _settled(word)
    return results


def spoil_out_of_range(op: Opcode, operands: Sequence[Word], result: Word, tracking: bool) -> Word:
    """One lane of an `.inrange` operation or a bit field: undefined where it is out of range.

    Without `tracking` there is no way to say so, and the lane gets wrong bits instead.
    """
    a, b = operands[-2:]
    if op in FIELDS:
        broken = a.data.astype(np.uint64) + b.data > result.bits
    else:
        broken = b.data >= a.bits if op in SHIFTS else (a.integers() < 0) | (b.integers() < 0)
    if tracking:
        return result.undefined_where(broken)
    return Word(np.where(broken, ~result.data, result.data))


def _settled(word: Word) -> Word:
    """Drop an error of all zeros; a bound that came out as NaN, from 0 * inf say, is no bound."""
    if word.error is None:
        return word
    return Word(word.data, np.fmin(word.error, UNDEFINED) if word.error.any() else None)
