"""May these floats be regrouped? Every pass and rule that would do so asks here.

This is the float contract of docs/optimizing.md. A rewrite may change rounding, but it never

- lets a large term absorb a small one that the author's order kept;
- merges constants into one that overflows or underflows, or multiplies two run-time divisors;
- widens the range of a 16-bit or relaxed intermediate;
- regroups a matrix product that the author named, or takes apart the author's `fma()`.
"""

from __future__ import annotations

import math
from typing import Final

from nirkit.ir.core.flags import KEPT, RELAXED, STRICT, Flags
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import Function
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.domain import FRACTION_BITS
from nirkit.passes.analysis.operands import constant_lanes, resolve
from nirkit.passes.analysis.ranges import Ranges
from nirkit.passes.context import Context

_AUTHORS_FMA: Final = OPCODES["ffma_weak"]
_QUOTIENTS: Final = (OPCODES["frcp"], OPCODES["frsq"], OPCODES["fdiv"])
_SMALLEST_NORMAL: Final = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}
# A constant factor beyond this, or its reciprocal, is taken to keep something else in range.
_MODERATE: Final = 2.0**16
# `(x + BIG) - BIG` is how shaders round. This is the least that counts as big.
_BIG: Final = 256.0
_LARGEST_EPSILON: Final = 0.01
_SURE_EPSILON: Final = 1.5e-4  # a lane so small is one, however large the lanes beside it are

# An operand of a sum or a product, and whether it is subtracted or divides.
Term = tuple[Lanes, bool]


def may_regroup_floats(function: Function, context: Context) -> bool:
    """Whether the options and the execution modes allow it at all."""
    return not context.exact and FloatControls(function.shader).allows_inexact(16 | 32 | 64)


def is_narrow(bit_size: int, flags: Flags) -> bool:
    """Whether a float may have only the range of a half, which a new intermediate could leave."""
    return bit_size == 16 or flags.bits & RELAXED != 0


def may_regroup(bit_size: int, flags: Flags) -> bool:
    """Whether float arithmetic with these flags may be part of any regrouping.

    For the sums of products in a matrix product, that is all there is to ask.
    """
    return not flags.bits & (STRICT | KEPT) and not is_narrow(bit_size, flags)


def is_authors_fma(op: Opcode) -> bool:
    """glslang does not mark a `precise` fma(), so every one leaves as it came."""
    return op is _AUTHORS_FMA


def may_reorder_sum(terms: list[Term], ranges: Ranges) -> bool:
    """Only terms of one sign may be added in any order: others may be there to cancel."""
    rising, falling = True, True
    for operand, subtracted in terms:
        known = ranges.of(operand)
        positive, negative = known.low >= 0.0, known.high <= 0.0
        rising = rising and (negative if subtracted else positive)
        falling = falling and (positive if subtracted else negative)
    return rising or falling


def is_bias(operand: Lanes) -> bool:
    """Whether it is a constant too large to be an epsilon, which a sum of products might absorb."""
    sizes = [abs(value) for value in constant_floats(operand) or [] if value]
    return bool(sizes) and max(sizes) > _LARGEST_EPSILON and min(sizes) > _SURE_EPSILON


def is_epsilon(operand: Lanes) -> bool:
    """Whether it is a constant that is neither zero nor a bias."""
    return any(constant_floats(operand) or []) and not is_bias(operand)


def has_moderate_constants(factors: list[Term]) -> bool:
    """Whether the constants of a product may be moved past its run-time factors."""
    for operand, _ in factors:
        for value in constant_floats(operand) or []:
            if value and not 1 / _MODERATE <= abs(value) <= _MODERATE:
                return False
    return True


def divides(factor: Term) -> bool:
    """Whether it is, or holds, a run-time divisor. The product of two may overflow or vanish."""
    operand, inverted = factor
    if constant_lanes(operand) is not None:
        return False
    value = resolve(operand).value
    return inverted or (isinstance(value, Alu) and value.op in _QUOTIENTS)


def constant_floats(operand: Lanes) -> list[float] | None:
    values = constant_lanes(operand)
    if values is None:
        return None
    return [bits_to_float(bits, operand.value.bit_size) for bits in values]


def fits(value: float, bit_size: int, may_be_zero: bool) -> bool:
    """Whether a merged constant has neither overflowed nor underflowed, to a denormal or to 0."""
    if value == 0.0:
        return may_be_zero
    return _SMALLEST_NORMAL[bit_size] <= abs(_rounded(value, bit_size)) < math.inf


def merged_addends(a: float, b: float, bit_size: int) -> float | None:
    """The constant that may stand for both in `(x + a) + b`, if there is one."""
    total = _rounded(a + b, bit_size)
    if not fits(total, bit_size, True) or abs(a) >= _BIG * max(abs(total), 1.0):
        return None
    # Where x cancels the larger, the smaller is all that is left, so it must survive.
    lost = abs(math.fsum([a, b, -total]))
    return total if lost <= math.ldexp(min(abs(a), abs(b)), 1 - FRACTION_BITS[bit_size]) else None


def merged_factors(a: float, b: float, b_divides: bool, bit_size: int) -> float | None:
    """The constant that may stand for both in `(x * a) * b` or `(x * a) / b`, if there is one."""
    if b_divides and b == 0.0:
        return None
    product = _rounded(a / b if b_divides else a * b, bit_size)
    return product if fits(product, bit_size, a == 0.0 or b == 0.0) else None


def _rounded(value: float, bit_size: int) -> float:
    return bits_to_float(float_to_bits(value, bit_size), bit_size)
