"""Split vector arithmetic into scalar arithmetic. The pieces keep its flags.

A dot product is summed from x to w, and a pack or an unpack becomes its form for scalars. As in
Mesa, the normalised packs have no such form: they wait for their own lowering options.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, lane
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.analysis.lanes import is_move, is_per_lane
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.rewrite import apply_lowering_rules

# Each reduction of two vectors: the operation on each lane, and the one that joins them.
REDUCTIONS: Final = {
    OPCODES[f"{stem}{lanes}"]: (each, join)
    for stem, each, join in (
        ("fdot", "fmul", "fadd"),
        ("ball_iequal", "ieq", "iand"),
        ("ball_fequal", "feq", "iand"),
        ("bany_inequal", "ine", "ior"),
        ("bany_fnequal", "fneu", "ior"),
        ("b32all_iequal", "ieq32", "iand"),
        ("b32all_fequal", "feq32", "iand"),
        ("b32any_inequal", "ine32", "ior"),
        ("b32any_fnequal", "fneu32", "ior"),
    )
    for lanes in (2, 3, 4, 5, 8, 16)
}
_EXPANSIONS: Final = frozenset(
    ("lower_to_scalar", "lower_pack_uvec_to_uint", "lower_fdph", "lower_geometry")
)


@function_pass("alu-to-scalar", "Split vector arithmetic into scalar arithmetic.", CONTROL_FLOW)
def alu_to_scalar(function: Function, context: Context) -> bool:
    progress = False
    if any([isinstance(i, Alu) and _needs_formula(i) for i in function.instructions()]):
        progress = apply_lowering_rules(function, context, _EXPANSIONS, _needs_formula)
    for instr in function.instructions():
        if isinstance(instr, Alu) and instr.op in REDUCTIONS:
            reduce_by_lanes(instr)
            progress = True
        elif isinstance(instr, Alu) and instr.components > 1 and is_per_lane(instr):
            scalarize(instr)
            progress = True
    return progress


def _needs_formula(alu: Alu) -> bool:
    """An exact compound operation has no one expansion, so only an option may choose it."""
    if not alu.op.result_size or is_move(alu) or alu.op in REDUCTIONS:
        return False
    return not (alu.exact and alu.op.compound)


def scalarize(alu: Alu) -> None:
    builder = before(alu)
    builder.flags = alu.flags
    pieces = [
        lane(builder.apply(alu.op, [lane(src, index) for src in alu.srcs]), 0)
        for index in range(alu.components)
    ]
    alu.replace_with(builder.vec(pieces))


def reduce_by_lanes(alu: Alu) -> None:
    (each, join), builder = REDUCTIONS[alu.op], before(alu)
    a, b = alu.srcs
    total: Instr = builder.alu(each, lane(a, 0), lane(b, 0))
    for index in range(1, len(a.swizzle)):
        total = builder.alu(join, total, builder.alu(each, lane(a, index), lane(b, index)))
    alu.replace_with(total)
