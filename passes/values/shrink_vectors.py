"""Remove the lanes of vector arithmetic and phis that nothing needs.

Need flows backwards from the effects, lane by lane, so a lane that only feeds itself round a loop
goes too. What is left with no lane at all is for `dce`.
"""

from __future__ import annotations

from nirkit.ir.core.graph import IDENTITY, LANE_COUNTS, Instr, Lanes, Phi
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import after, at_end
from nirkit.ir.edit.records import keep_watched_lanes
from nirkit.ir.ops.alu.table import vec_opcode
from nirkit.passes.analysis.lanes import MOV, is_move, is_per_lane
from nirkit.passes.analysis.needed_lanes import mark_needed_lanes
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("shrink-vectors", "Remove lanes that nothing needs.", CONTROL_FLOW)
def shrink_vectors(function: Function, context: Context) -> bool:
    instructions = function.instructions()
    mark_needed_lanes(function, instructions)
    progress = False
    for instr in instructions:
        needed = instr.mark
        if instr.watches is not None and isinstance(instr, (Alu, Phi)):
            # A lane that nothing needs may come to hold anything.
            keep_watched_lanes(instr, _lanes_in(needed, instr), False)
        if needed == 0 or instr.components < 2 or needed == (1 << instr.components) - 1:
            continue
        kept = _lanes_in(needed, instr)
        if isinstance(instr, Alu) and is_move(instr) and not _only_alu_reads(instr):
            progress = _release_unneeded(instr, kept) or progress
        elif len(kept) in LANE_COUNTS and _keep_lanes(instr, kept):
            _renumber_uses(instr, kept)
            progress = True
    return progress


def _lanes_in(mask: int, value: Instr) -> tuple[int, ...]:
    return tuple([lane for lane in range(value.components) if mask >> lane & 1])


def _only_alu_reads(value: Instr) -> bool:
    return all(isinstance(use.user, Alu) for use in value.uses())


def _release_unneeded(move: Alu, kept: tuple[int, ...]) -> bool:
    """A vector that must keep its width can still stop reading values for lanes that are unused."""
    if move.op is MOV:
        return False
    wanted = move.srcs[kept[0]]
    progress = False
    for lane, src in enumerate(move.srcs):
        if lane not in kept and src.value.mark >> src.swizzle[0] & 1 == 0:
            src.set(wanted.value, wanted.swizzle)
            progress = True
    return progress


def _keep_lanes(instr: Instr, kept: tuple[int, ...]) -> bool:
    if isinstance(instr, Phi):
        for src in instr.srcs:
            narrow = at_end(src.block).apply(MOV, [Lanes(src.value, kept)])
            src.set(narrow, IDENTITY[len(kept)])
    elif not isinstance(instr, Alu):
        return False
    elif instr.op is MOV or is_per_lane(instr):
        for src, size in zip(instr.srcs, instr.op.source_sizes, strict=True):
            if size == 0:
                src.swizzle = src.select(kept)
    elif is_move(instr):
        for lane, src in enumerate(list(instr.srcs)):
            if lane not in kept:
                instr.remove_src(src)
        instr.op = vec_opcode(len(kept))
    else:
        return False
    return True


def _renumber_uses(value: Instr, kept: tuple[int, ...]) -> None:
    moved = tuple([kept.index(lane) if lane in kept else 0 for lane in range(value.components)])
    value.components = len(kept)
    value.note_change()
    keep_watched_lanes(value, kept, True)
    value.mark = (1 << len(kept)) - 1
    widened: Instr | None = None
    for use in value.uses():
        if isinstance(use.user, Alu):
            use.swizzle = tuple([moved[lane] for lane in use.swizzle])
        else:
            if widened is None:
                widened = after(value).apply(MOV, [Lanes(value, moved)])
                widened.mark = -1
            use.set(widened)
