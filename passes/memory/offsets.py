"""Fold the constant part of a lowered access's offset into its `base`.

The hardware adds the base without wrapping, so a constant leaves a sum only if that cannot wrap:
it is marked `.nuw`, or its operands are known to be small. `offsets=max=4095` limits the base, and
words such as `shared+scratch` pick the memory.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.flags import NO_UNSIGNED_WRAP
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic
from nirkit.ir.core.op_info import OFFSET
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, before
from nirkit.ir.ops.indices import BASE, RANGE, RANGE_BASE
from nirkit.ir.ops.intrinsics import INTRINSICS, unread_part
from nirkit.ir.ops.memory import BY_OFFSET
from nirkit.passes.analysis.addresses import never_wraps
from nirkit.passes.analysis.lanes import origin
from nirkit.passes.arguments import argument_number, argument_words
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MEMORY: Final = {
    "uniform": modes.UNIFORM,
    "push_const": modes.PUSH_CONST,
    "ubo": modes.UBO,
    "ssbo": modes.SSBO,
    "shared": modes.SHARED,
    "scratch": modes.FUNCTION_TEMP,
}
_ACCESSES: Final = frozenset([INTRINSICS[name] for name in [*BY_OFFSET.values(), "load_uniform"]])
_MAX_BASE: Final = 0xFFFF
_DEPTH: Final = 4
_UNKNOWN_RANGE: Final = 0xFFFFFFFF


@function_pass("offsets", "Fold constant offsets into the bases of accesses.", CONTROL_FLOW)
def offsets(function: Function, context: Context) -> bool:
    words = argument_words(context, ["max", *_MEMORY])
    limit = argument_number(context, words, "max", _MAX_BASE)
    wanted = sum([_MEMORY.get(word, 0) for word in words]) or sum(_MEMORY.values())
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info in _ACCESSES and not unread_part(instr):
            if (instr.info.reads | instr.info.writes) & wanted and _fold(instr, limit):
                progress = True
    return progress


def _fold(access: Intrinsic, limit: int) -> bool:
    src, builder = access.srcs[access.info.position(OFFSET)], before(access)
    rest, moved = _without_constants(builder, src, limit - access[BASE], _DEPTH)
    if not moved:
        return False
    src.set(builder.integer(0, src.value.bit_size) if rest is None else builder.mov(rest))
    indices = access.indices | BASE(access[BASE] + moved)
    if RANGE_BASE.key not in indices and moved <= access[RANGE] < _UNKNOWN_RANGE:
        indices |= RANGE(access[RANGE] - moved)  # it counts from the base
    access.indices = indices
    return True


def _without_constants(
    builder: Builder, term: Lanes, room: int, depth: int
) -> tuple[Lanes | None, int]:
    """What is left of a scalar, if anything is, and the constants up to `room` that it has lost."""
    value, lane = origin(term.value, term.swizzle[0])
    if isinstance(value, Const) and 0 < value.values[lane] <= room:
        return None, value.values[lane]
    if not (isinstance(value, Alu) and depth and value.op.name == "iadd"):
        return term, 0
    if not never_wraps(value, lane):
        return term, 0
    parts: list[Lanes] = []
    total = 0
    for src in value.srcs:
        operand = Lanes(src.value, (src.swizzle[lane],))
        rest, moved = _without_constants(builder, operand, room - total, depth - 1)
        total += moved
        if rest is not None:
            parts.append(rest)
    if not total:
        return term, 0
    if len(parts) < 2:
        return (parts[0] if parts else None), total
    smaller: Instr = builder.alu("iadd", parts[0], parts[1])
    smaller.flags = smaller.flags.with_bits(NO_UNSIGNED_WRAP)
    return Lanes(smaller, (0,)), total
