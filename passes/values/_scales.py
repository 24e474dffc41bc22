"""Move a scale across a sum of products, to the side where it takes fewer multiplies."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr, Lanes, Src
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.core.opcode import DOT
from nirkit.ir.edit.builder import before, whole
from nirkit.ir.edit.records import forget_chain
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis import regrouping
from nirkit.passes.analysis.operands import is_repeated

_FADD: Final = OPCODES["fadd"]
_FMUL: Final = OPCODES["fmul"]
_FDIV: Final = OPCODES["fdiv"]
_MOST_TERMS: Final = 64


def move_scale(alu: Alu) -> bool:
    if alu.op is _FMUL:
        return _fold_into_weights(alu)
    return alu.op.family == DOT and _pull_out_of_dot(alu)


def _is_part(value: Instr, root: Alu) -> bool:
    """Whether it is arithmetic for `root` alone, which may be regrouped."""
    if not isinstance(value, Alu) or not value.has_one_use() or value.block is not root.block:
        return False
    return regrouping.may_regroup(value.bit_size, value.flags.merged(root.flags))


def _scale_of(src: Src) -> Src | None:
    """The `s` of `v * s` or `v / s`, if it is the same in all the lanes that are read."""
    value = src.value
    if isinstance(value, Alu) and (value.op is _FMUL or value.op is _FDIV):
        for scale in value.srcs[::-1] if value.op is _FMUL else value.srcs[1:]:
            if is_repeated(scale.select(src.swizzle)):
                return scale
    return None


def _pull_out_of_dot(dot: Alu) -> bool:
    """`dot(v * s, w)` is `dot(v, w) * s`."""
    for src, other in (dot.srcs, dot.srcs[::-1]):
        scale, scaled = _scale_of(src), src.value
        if scale is None or not isinstance(scaled, Alu) or not _is_part(scaled, dot):
            continue
        factor = Lanes(scale.value, scale.select(src.swizzle)[:1])
        if not regrouping.has_moderate_constants([(factor, False)]):
            continue
        # Without their divisors, two vectors might be too large or too small to multiply.
        if _is_divided(src) and _is_divided(other):
            continue
        vector = scaled.srcs[1 if scale is scaled.srcs[0] else 0]
        builder = before(dot)
        builder.flags = dot.flags.merged(scaled.flags)
        bare = builder.apply(dot.op, [Lanes(vector.value, vector.select(src.swizzle)), other])
        dot.replace_with(builder.apply(scaled.op, [whole(bare), factor]))
        scaled.remove()
        return True
    return False


def _is_divided(src: Src) -> bool:
    scale = _scale_of(src)
    return regrouping.divides((src, False)) or (
        scale is not None and regrouping.divides((scale, False))
    )


def _fold_into_weights(product: Alu) -> bool:
    """`(a * 3.0 + b * 5.0) * 0.1` is `a * 0.3 + b * 0.5`."""
    total, scale = product.srcs
    if isinstance(total.value, Const):
        total, scale = scale, total
    if not isinstance(scale.value, Const) or not _is_part(total.value, product):
        return False
    factors = regrouping.constant_floats(scale) or []
    weights = _positive_weights(total.value, product)
    if not weights or min(factors) != max(factors):
        return False
    if not regrouping.has_moderate_constants([(each, False) for each in (scale, *weights)]):
        return False
    size = product.bit_size
    for weight in weights:
        values = regrouping.constant_floats(weight) or []
        bits = tuple([float_to_bits(value * factors[0], size) for value in values])
        merged = before(weight.user).const(size, bits)
        forget_chain(weight.user, product)
        weight.set(merged, whole(merged).swizzle)
    product.replace_with(before(product).mov(total))
    return True


def _positive_weights(total: Instr, root: Alu) -> list[Src]:
    """The constant factor of each term; none unless all have one. Mixed signs may be to cancel."""
    weights: list[Src] = []
    pending = [total]
    if not isinstance(total, Alu) or total.op is _FMUL:
        return []
    while pending:
        term = pending.pop()
        if not isinstance(term, Alu) or not _is_part(term, root) or len(weights) > _MOST_TERMS:
            return []
        if term.op is _FADD:
            pending += [src.value for src in term.srcs]
            continue
        constants = [src for src in term.srcs if isinstance(src.value, Const)]
        if not constants or not (term.op is _FMUL or term.op.family == DOT):
            return []
        if min(regrouping.constant_floats(constants[0]) or []) < 0.0:
            return []
        weights.append(constants[0])
    return weights
