"""Make vector code of scalar code, starting from where its results are gathered into a vector.

This is bottom-up superword packing (Larsen and Amarasinghe), with `vecN` as the seed. It never
adds a lane, and packs only where fewer instructions remain. Drivers split vectors again, so it
gains bytes and no speed. Unless size is the goal, it therefore packs only operations that are near
each other: the first lanes must wait for the last, and their operands take registers meanwhile.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.ir.edit.records import follow_lanes
from nirkit.passes.analysis.lanes import (
    MOV,
    Scalar,
    from_one_value,
    gather,
    is_move,
    is_per_lane,
    origin,
)
from nirkit.passes.analysis.regrouping import is_authors_fma
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MAX_SPREAD: Final = 16  # lanes that may be computed between the first of a pack and its last


@function_pass("vectorize", "Pack like scalar operations into vector ones.", CONTROL_FLOW)
def vectorize(function: Function, context: Context) -> bool:
    if "lower_to_scalar" in context.options:
        return False
    takes_exact = "prefer_vectors" in context.options
    seeds: list[Alu] = []
    defined = 0
    for instr in function.instructions():
        instr.mark = defined  # how many lanes have been computed before it
        if isinstance(instr, Alu) and is_move(instr):
            if _is_seed(instr):
                seeds.append(instr)
        else:
            defined += instr.components if isinstance(instr, (Alu, Intrinsic, Tex)) else 0
    progress = False
    while seeds:
        seed = seeds.pop()
        for pack in _packs(seed, takes_exact):
            if (context.for_size or _is_close(pack)) and _pack(pack, seeds):
                progress = True
    return progress


def _is_seed(alu: Alu) -> bool:
    return alu.op is not MOV and is_move(alu) and alu.components <= 4


def _packs(seed: Alu, takes_exact: bool) -> list[list[Alu]]:
    """Groups of like scalar operations that only `seed` reads.

    A driver might treat an exact vector unlike its scalars, so only a target can allow those.
    """
    groups: dict[tuple[int, int, int], list[Alu]] = {}
    for src in seed.srcs:
        value = src.value
        if isinstance(value, Alu) and value.components == 1 and is_per_lane(value):
            is_fixed = not takes_exact and (value.exact or is_authors_fma(value.op))
            if value.has_one_use() and value.block is seed.block and not is_fixed:
                key = (value.op.number, value.operand_bit_size(), value.flags.bits)
                groups.setdefault(key, []).append(value)
    return [group for group in groups.values() if len(group) > 1]


def _is_close(pack: list[Alu]) -> bool:
    marks = [alu.mark for alu in pack]
    return max(marks) - min(marks) <= _MAX_SPREAD


def _pack(pack: list[Alu], seeds: list[Alu]) -> bool:
    operands = _aligned_operands(pack)
    if sum(1 for scalars in operands if _needs_gathering(scalars)) >= len(pack):
        return False
    builder = before(max(pack, key=lambda alu: alu.mark))
    builder.flags = pack[0].flags
    sources = [gather(builder, scalars) for scalars in operands]
    packed = builder.apply(pack[0].op, sources)
    for lane, scalar in enumerate(pack):
        scalar.uses()[0].set(packed, (lane,))
        follow_lanes(scalar, Lanes(packed, (lane,)))
        scalar.remove()
    for source in sources:
        if isinstance(source.value, Alu) and _is_seed(source.value):
            seeds.append(source.value)
    return True


def _aligned_operands(pack: list[Alu]) -> list[list[Scalar]]:
    """For each source, its lanes. Operands that commute are put like with like."""
    rows = [[origin(src.value, src.swizzle[0]) for src in alu.srcs] for alu in pack]
    if pack[0].op.commutative:
        left, right = rows[0][0][0], rows[0][1][0]
        for row in rows[1:]:
            a, b = row[0][0], row[1][0]
            if _likeness(b, left) + _likeness(a, right) > _likeness(a, left) + _likeness(b, right):
                row[0], row[1] = row[1], row[0]
    return [[row[position] for row in rows] for position in range(len(rows[0]))]


def _likeness(a: Instr, b: Instr) -> int:
    if a is b or (isinstance(a, Const) and isinstance(b, Const)):
        return 2
    return int(isinstance(a, Alu) and isinstance(b, Alu) and a.op is b.op)


def _needs_gathering(scalars: list[Scalar]) -> bool:
    first = scalars[0][0]
    return not from_one_value(scalars) and any(_likeness(v, first) == 0 for v, _ in scalars)
