"""Remove the stores to cells that the next stage does not read."""

from __future__ import annotations

from nirkit.passes.link.boundary import Boundary


def remove_unread(boundary: Boundary) -> bool:
    """What the producer reads back, and what transform feedback captures, stays."""
    needed = boundary.read | boundary.outputs.needed_cells()
    progress = False
    for store in boundary.outputs.stores():
        kept = [lane for lane in store.lanes() if not needed.isdisjoint(store.cells[lane])]
        if len(kept) < len(store.lanes()):
            store.instr.write_mask = sum([1 << lane for lane in kept])
            if not kept:
                store.instr.remove()
            progress = True
    return progress
