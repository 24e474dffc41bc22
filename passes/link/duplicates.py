"""Where two outputs always hold the same value, let the next stage read only one of them."""

from __future__ import annotations

from nirkit.ir.core.graph import Lanes
from nirkit.passes.link.boundary import Boundary, Site, ValueKey, value_key
from nirkit.passes.link.edits import read_like, replace_lanes


def merge_duplicates(boundary: Boundary) -> bool:
    twins = _find_twins(boundary)
    for read in boundary.inputs.reads():
        lanes: dict[int, Lanes] = {}
        for lane in read.lanes() if read.is_direct else []:
            if read.cell(lane) in twins:
                twin = twins[read.cell(lane)]
                slot = boundary.inputs.slot_at[twin]
                value = read_like(read, slot.variable, slot.path)
                lanes[lane] = Lanes(value, (slot.cells.index(twin),))
        if lanes:
            replace_lanes(read.instr, lanes)
    return bool(twins)


def _find_twins(boundary: Boundary) -> dict[int, int]:
    """For each cell that can go, the one to read instead. Cells that stay anyway are preferred."""
    first: dict[tuple[str, tuple[Site, ...], tuple[ValueKey, ...]], int] = {}
    twins: dict[int, int] = {}
    cells = sorted([cell for cell in boundary.read if cell in boundary.writes])
    for cell in sorted(cells, key=boundary.is_loose):
        if boundary.inputs.of(boundary.inputs.slot_at[cell]).escapes:
            continue
        values = tuple([value_key(write.value) for write in boundary.writes[cell]])
        twin = first.setdefault((boundary.kind(cell), boundary.sites(cell), values), cell)
        if twin != cell and boundary.is_loose(cell):
            twins[cell] = twin
    return twins
