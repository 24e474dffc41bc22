"""Merge stores that together write all of a vector, in one block, into one store.

A lane that none of them wrote is never written, since another invocation may own it.
"""

from __future__ import annotations

from nirkit.ir.core.access import COHERENT, PLAIN, Access
from nirkit.ir.core.graph import Block, Instr, Lanes
from nirkit.ir.core.instructions import Call, Intrinsic, Opaque, Tex
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.ir.ops.effects import written_modes
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.passes.analysis.aliasing import Timeline
from nirkit.passes.analysis.places import Place, Places, without_trivial_casts
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("combine-stores", "Merge stores to the lanes of a vector", preserves=CONTROL_FLOW)
def combine_stores(function: Function, context: Context) -> bool:
    combiner = _Combiner(function)
    for block in function.blocks():
        if _has_partial_store(block):
            combiner.visit_block(block)
    return combiner.progress


def _has_partial_store(block: Block) -> bool:
    instr = block.first
    while instr is not None:
        if isinstance(instr, Intrinsic) and instr.info is STORE_DEREF:
            deref = instr.deref()
            if deref.is_lane() or instr.write_mask != (1 << deref.type.components) - 1:
                return True
        instr = instr.next
    return False


class _Run:
    """Stores to one vector, with nothing between them that may touch it."""

    def __init__(self) -> None:
        self.stores: list[Intrinsic] = []
        self.lanes: dict[int, Lanes] = {}
        self.time = 0


class _Combiner:
    def __init__(self, function: Function) -> None:
        self.places = Places(function.shader)
        self.accesses = Timeline(function)
        self.runs: dict[Place, _Run] = {}
        self.progress = False

    def visit_block(self, block: Block) -> None:
        self.runs = {}
        for instr in block.instructions():
            if isinstance(instr, Intrinsic) and instr.info is STORE_DEREF:
                self._visit_store(instr)
            elif self.runs and isinstance(instr, (Intrinsic, Call, Opaque, Tex)):
                self._visit_other(instr)

    def _visit_other(self, instr: Instr) -> None:
        self.accesses.touch_observed(instr, self.places)
        written = written_modes(instr)
        if written:
            self.accesses.touch_modes(written)

    def _visit_store(self, store: Intrinsic) -> None:
        place = self.places.of(store.deref())
        vector = place.parent if place.is_lane and place.parent is not None else place
        first = place.index if place.is_lane else 0
        count = vector.type.components
        # Others may be watching the lanes of coherent memory change one by one.
        if not place.is_plain(store.access) or place.access & COHERENT or not 0 <= first < count:
            self.accesses.touch(place)
            return
        run = self.runs.get(vector)
        if run is None or self.accesses.last_touch(vector) > run.time:
            run = self.runs[vector] = _Run()
        self.accesses.touch(vector)
        run.time = self.accesses.now
        value = store.srcs[1].value
        for lane in range(value.components):
            if store.write_mask >> lane & 1:
                run.lanes[first + lane] = Lanes(value, (lane,))
        run.stores.append(store)
        if len(run.lanes) == count and len(run.stores) > 1:
            target = without_trivial_casts(store.deref()).parent if place.is_lane else store.deref()
            assert target is not None
            builder = before(store)
            whole = builder.vec([run.lanes[lane] for lane in range(count)])
            combined = builder.store(target, whole, access=_merged(run.stores))
            for each in run.stores:
                each.remove()
            run.stores = [combined]
            self.progress = True


def _merged(stores: list[Intrinsic]) -> Access:
    """The vector is aligned as its first lane is, or as a masked store says."""
    merged, start = stores[0].access, PLAIN
    for store in stores:
        merged, deref = merged.merged(store.access), without_trivial_casts(store.deref())
        if not deref.is_lane() or deref.constant_index() == 0:
            start = store.access
    return merged.aligned(start.align_mul, start.align_offset)
