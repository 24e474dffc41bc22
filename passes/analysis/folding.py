"""The value of an operation on constants, where the hardware is bound to compute the same."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from nirkit.ir.core.float_controls import THROUGH_HALF, FloatControls
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.ops.domain import FRACTION_BITS
from nirkit.ir.ops.scalar import evaluate
from nirkit.passes.analysis.operands import constant_lanes
from nirkit.passes.analysis.regrouping import is_authors_fma

# Their results are the same in every rounding mode, as are those of the comparisons.
NEVER_ROUNDED: Final = frozenset(
    (
        *("fneg", "fabs", "fmin", "fmax", "fsat", "fsign", "ffloor", "fceil", "ftrunc"),
        *("fround_even", "b2f16", "b2f32", "b2f64", "f2i32", "f2u32", "f2f64"),
    )
)


def fold(
    op: Opcode, bit_size: int, operands: Sequence[Lanes], exact: bool, controls: FloatControls
) -> tuple[int, ...] | None:
    """`bit_size` is that of the unsized operands. None if it must be left to run."""
    sources: list[tuple[int, ...]] = []
    for operand in operands:
        values = constant_lanes(operand)
        if values is None:
            return None
        sources.append(values)
    if not op.known or (exact and op.approximate) or is_authors_fma(op):
        return None
    if controls.nonstandard and _depends_on_mode(op, bit_size, sources, controls.nonstandard):
        return None
    return evaluate(op, bit_size, sources)


def _depends_on_mode(op: Opcode, bit_size: int, sources: list[tuple[int, ...]], sizes: int) -> bool:
    if sizes & 16 and op.name in THROUGH_HALF:
        return True
    affected = op.result_type == "float" and (op.result_bits or bit_size) & sizes != 0
    for kind, bits, values in zip(op.source_types, op.source_bits, sources, strict=True):
        size = bits or bit_size
        if kind == "float" and size & sizes:
            affected = True
            magnitude = (1 << size - 1) - 1
            if any([0 < value & magnitude < 1 << FRACTION_BITS[size] for value in values]):
                return True  # a denormal, which may be flushed
    return affected and op.result_type != "bool" and op.name not in NEVER_ROUNDED
