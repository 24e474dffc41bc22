"""Declare the varyings anew: only the cells that are read, in as few locations as hold them.

Each location becomes one vector, since not every cross-compiler knows the Component decoration.
"""

from __future__ import annotations

from typing import Final, TypeAlias

from nirkit.ir.core.graph import Instr, Lanes, Phi
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import numeric
from nirkit.ir.core.varyings import Slot, cells_per_lane, location_of
from nirkit.ir.edit.builder import Builder
from nirkit.ir.edit.records import keep_watched_lanes
from nirkit.passes.analysis.variable_usage import drop_variables
from nirkit.passes.link.accesses import Side, Varying, VaryingAccess
from nirkit.passes.link.boundary import Boundary
from nirkit.passes.link.edits import declare_like, point_at, read_like, replace_lanes

_LONGEST_NAME: Final = 64

# For each old cell, the new variable and the lane of it.
Places: TypeAlias = dict[int, tuple[Variable, int]]


def pack(boundary: Boundary) -> None:
    """The stores to unread cells must be gone. It leaves dead derefs for `dce`."""
    _hide_unsent_lanes(boundary.inputs)
    staying = _staying(boundary)
    taken = {location_of(cell) for varying in staying for cell in varying.cells}
    outputs: Places = {}
    inputs: Places = {}
    location = 0
    for cells in _fill_locations(boundary):
        while location in taken:
            location += 1
        taken.add(location)
        _declare(boundary.producer.shader, boundary.outputs, cells, location, outputs)
        _declare(boundary.consumer.shader, boundary.inputs, cells, location, inputs)
    for store in boundary.outputs.stores():
        if store.varying not in boundary.rigid:
            _move_store(store, outputs)
    for read in boundary.inputs.reads():
        if read.varying not in boundary.rigid:
            _move_read(read, inputs)
    for stage, side in (
        (boundary.producer, boundary.outputs),
        (boundary.consumer, boundary.inputs),
    ):
        drop_variables(stage.shader, {v.variable for v in side.varyings if v not in staying})


def _hide_unsent_lanes(inputs: Side) -> None:
    """A lane that nothing needs no longer arrives, so a debugger must not show what it feeds."""
    pending: list[Instr] = [read.instr for read in inputs.reads()]
    seen = set(pending)
    while pending:
        value = pending.pop()
        needed = tuple([lane for lane in range(value.components) if value.mark >> lane & 1])
        if value.watches is not None:
            keep_watched_lanes(value, needed, False)
        for use in value.uses():
            if isinstance(use.user, (Alu, Phi)) and use.user not in seen:
                seen.add(use.user)
                pending.append(use.user)


def _staying(boundary: Boundary) -> set[Varying]:
    """A rigid input needs its output to be declared, even if nothing writes that."""
    inputs = boundary.rigid.intersection(boundary.inputs.varyings)
    declared = {cell for each in inputs for cell in each.cells}
    return {
        each
        for each in boundary.rigid
        if each.stores or each.reads or each.pinned or not declared.isdisjoint(each.cells)
    }


def _fill_locations(boundary: Boundary) -> list[list[int]]:
    """The old cells of each new location, in the order in which they were."""
    vectors: dict[str, dict[Slot, list[int]]] = {}
    for cell in sorted(boundary.read):
        if boundary.is_loose(cell):
            slot = boundary.inputs.slot_at[cell]
            vectors.setdefault(boundary.kind(cell), {}).setdefault(slot, []).append(cell)
    filled: list[list[int]] = []
    for alike in vectors.values():
        room = 4 // cells_per_lane(next(iter(alike)).type)
        filled += _fill(list(alike.values()), room)
    return sorted([sorted(cells) for cells in filled])


def _fill(vectors: list[list[int]], room: int) -> list[list[int]]:
    """Widest first, each in the first location with room. One is split only to save a location."""
    count = -(-sum([len(vector) for vector in vectors]) // room)
    locations: list[list[int]] = [[] for _ in range(count)]
    pieces = [vector[at : at + room] for vector in vectors for at in range(0, len(vector), room)]
    left_over: list[int] = []
    for piece in sorted(pieces, key=lambda piece: -len(piece)):
        fitting = [cells for cells in locations if len(cells) + len(piece) <= room]
        (fitting[0] if fitting else left_over).extend(piece)
    for cell in left_over:
        [cells for cells in locations if len(cells) < room][0].append(cell)
    return locations


def _declare(shader: Shader, side: Side, cells: list[int], location: int, places: Places) -> None:
    slots = [side.slot_at[cell] for cell in cells]
    bases = {slot.numeric.base for slot in slots}
    # An integer must not travel as a float, which hardware may flush or canonicalise.
    type = numeric(bases.pop() if len(bases) == 1 else "uint", slots[0].type.bit_size, len(cells))
    name = "_".join(dict.fromkeys([slot.name for slot in slots if slot.name]))[:_LONGEST_NAME]
    variable = declare_like(shader, slots[0], name, type, location)
    for lane, cell in enumerate(cells):
        places[cell] = (variable, lane)


def _move_store(store: VaryingAccess, places: Places) -> None:
    old = store.instr
    parts: dict[Variable, dict[int, int]] = {}
    for lane in store.lanes():
        variable, new_lane = places[store.cell(lane)]
        parts.setdefault(variable, {})[new_lane] = lane
    builder = Builder(old.block, old)
    for variable, lanes in parts.items():
        target = point_at(builder, variable, store.vertex)
        filler = next(iter(lanes.values()))
        swizzle = tuple([lanes.get(lane, filler) for lane in range(target.type.components)])
        value = builder.mov(Lanes(old.srcs[1].value, swizzle))
        builder.store(target, value, sum([1 << lane for lane in lanes])).flags = old.flags
    old.remove()


def _move_read(read: VaryingAccess, places: Places) -> None:
    old = read.instr
    variables = dict.fromkeys([places[read.cell(lane)][0] for lane in read.lanes()])
    loads = {variable: read_like(read, variable) for variable in variables}
    lanes: dict[int, Lanes] = {}
    for lane in read.lanes():
        variable, new_lane = places[read.cell(lane)]
        lanes[lane] = Lanes(loads[variable], (new_lane,))
    if lanes:
        filler = next(iter(lanes.values()))
    else:
        filler = Lanes(Builder(old.block, old).undef(old.bit_size, 1), (0,))
    replace_lanes(old, {lane: lanes.get(lane, filler) for lane in range(old.components)})
    old.remove()
