"""The lanes that some effect depends on. Need flows backwards, lane by lane."""

from __future__ import annotations

from nirkit.ir.core.constructs import Choice
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.op_info import HAS_WRITE_MASK
from nirkit.ir.core.shader import Function
from nirkit.ir.ops.effects import can_remove
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.passes.analysis.lanes import MOV, is_move, is_per_lane


def mark_needed_lanes(function: Function, instructions: list[Instr]) -> None:
    """Leave in the `mark` of each of the function's `instructions` a mask of its needed lanes."""
    pending: list[Instr] = []
    for instr in instructions:
        instr.mark = 0
        if not can_remove(instr):
            pending.append(instr)
    for block in function.blocks():
        if isinstance(block.next, Choice):
            pending.append(block.next.branch)
    while pending:
        instr = pending.pop()
        is_scalar_alu = instr.components == 1 and isinstance(instr, Alu)
        for position, src in enumerate(instr.srcs):
            value, needed = src.value, 0
            if value.components == 1 and (value.mark or is_scalar_alu):  # most need no masks
                if not value.mark:
                    value.mark = 1
                    pending.append(value)
                continue
            through = _positions_needed(instr, position)
            for index, lane in enumerate(src.swizzle):
                needed |= (through >> index & 1) << lane
            if needed & ~value.mark:
                value.mark |= needed
                pending.append(value)


def _positions_needed(instr: Instr, source: int) -> int:
    """A mask over the entries of a source's swizzle."""
    if isinstance(instr, Alu):
        if instr.op is MOV or is_per_lane(instr):
            return instr.mark if instr.op.source_sizes[source] == 0 else -1
        return instr.mark >> source & 1 if is_move(instr) else -1
    if isinstance(instr, Phi):
        return instr.mark
    if isinstance(instr, Intrinsic) and instr.info.traits & HAS_WRITE_MASK:
        return instr.write_mask if source == int(instr.info is STORE_DEREF) else -1
    return -1
