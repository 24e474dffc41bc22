"""Remove stores and copies that are overwritten, in the same block, before anything may read them.

A backward walk notes when each lane of each place is next written, and when it may next be read.
A write to memory that others can see is also read by whatever may publish it or end the invocation.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Block
from nirkit.ir.core.instructions import Call, Intrinsic, Opaque, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.intrinsics import COPY_DEREF, STORE_DEREF
from nirkit.passes.analysis.addresses import LOWERED_ACCESSES
from nirkit.passes.analysis.aliasing import ALL_LANES, Timeline
from nirkit.passes.analysis.places import Place, Places
from nirkit.passes.context import Context
from nirkit.passes.memory._lowered_contents import remove_overwritten
from nirkit.passes.registry import function_pass


@function_pass("dead-write-vars", "Remove writes that are overwritten", preserves=CONTROL_FLOW)
def dead_write_vars(function: Function, context: Context) -> bool:
    sweep = _Sweep(function)
    for block in function.blocks():
        by_deref, by_offset = _count_writes(block)
        if by_deref > 1:
            sweep.visit_block(block)
        if by_offset > 1 and remove_overwritten(block, function.shader):
            sweep.progress = True
    return sweep.progress


def _count_writes(block: Block) -> tuple[int, int]:
    by_deref = by_offset = 0
    instr = block.first
    while instr is not None:
        if isinstance(instr, Intrinsic) and not instr.components:
            if instr.info is STORE_DEREF or instr.info is COPY_DEREF:
                by_deref += 1
            elif instr.info in LOWERED_ACCESSES:
                by_offset += 1
        instr = instr.next
    return by_deref, by_offset


class _Sweep:
    """Time runs backwards through the block."""

    def __init__(self, function: Function) -> None:
        self.places = Places(function.shader)
        self.reads = Timeline(function)
        self.overwritten: dict[Place, int] = {}
        self.progress = False

    def visit_block(self, block: Block) -> None:
        self.overwritten = {}
        instr = block.last
        while instr is not None:
            earlier = instr.prev
            if isinstance(instr, Intrinsic) and instr.info in (STORE_DEREF, COPY_DEREF):
                self._visit_write(instr)
            elif self.overwritten and isinstance(instr, (Intrinsic, Call, Opaque, Tex)):
                self.reads.touch_observed(instr, self.places)
            instr = earlier

    def _visit_write(self, write: Intrinsic) -> None:
        target = self.places.of(write.deref())
        source = self.places.of(write.deref(1)) if write.info is COPY_DEREF else None
        if not target.is_plain(write.access):
            self.reads.touch(target)
        else:
            parts = _written_parts(write, target)
            removable = source is None or source.is_plain(write.source_access)
            if removable and all(self._is_overwritten(part) for part in parts):
                write.remove()
                self.progress = True
                return
            for part in parts:
                self.overwritten[part] = self.reads.now
        if source is not None:
            self.reads.touch(source)

    def _is_overwritten(self, place: Place) -> bool:
        for outer in place.covering():
            time = self.overwritten.get(outer)
            if time is not None and self.reads.last_touch(place) <= time:
                return True
        # A dynamic lane is covered by all the lanes together.
        vector = place.parent
        if vector is None or not place.is_lane or place.index >= 0:
            return False
        lanes = range(vector.type.components)
        return all(self._is_overwritten(vector.child(lane)) for lane in lanes)


def _written_parts(write: Intrinsic, target: Place) -> list[Place]:
    """A vector counts as its lanes, so that several writes together can cover another."""
    lanes = target.type.components
    if lanes < 2:
        return [target]
    mask = write.write_mask if write.info is STORE_DEREF else ALL_LANES
    return [target.child(lane) for lane in range(lanes) if mask >> lane & 1]
