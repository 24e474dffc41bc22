"""Where two stages meet: the outputs of one and the inputs of the next, cell by cell."""

from __future__ import annotations

from typing import TypeAlias

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Const
from nirkit.ir.core.types import Word
from nirkit.ir.core.varyings import Slot, location_of
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.passes.analysis.lanes import Scalar, origin
from nirkit.passes.link.accesses import NOTES, Side, Varying, VaryingAccess, is_fixed_function
from nirkit.passes.link.stage import LinkedStage

# Equal for scalars that are sure to be equal: a constant's bits, or a lane of an instruction.
ValueKey: TypeAlias = tuple[Instr | None, int]
# Where a cell is written: the run of instructions, and the index of the vertex.
Site: TypeAlias = tuple[int, ValueKey]


def value_key(scalar: Scalar) -> ValueKey:
    value, lane = scalar
    return (None, value.values[lane]) if isinstance(value, Const) else scalar


class LaneWrite:
    """One lane of a store."""

    def __init__(self, store: VaryingAccess, lane: int) -> None:
        self.store = store
        self.value = origin(store.instr.srcs[1].value, lane)
        vertex = store.vertex
        index: ValueKey = (None, 0 if vertex is None else vertex.index)
        if vertex is not None and len(vertex.srcs) > 1:
            index = value_key(origin(vertex.srcs[1].value, 0))
        self.site: Site = (store.run, index)


class Boundary:
    """True until either shader changes.

    `read` are the cells that the consumer needs. `writes` has, for a cell that only direct stores
    reach, all of them in program order. A `rigid` varying keeps its declaration and its location,
    while the others may be taken apart.
    """

    def __init__(self, producer: LinkedStage, consumer: LinkedStage) -> None:
        self.producer = producer
        self.consumer = consumer
        self.outputs = Side(producer.shader, modes.SHADER_OUT)
        self.inputs = Side(consumer.shader, modes.SHADER_IN)
        self._keep_sample_shading()
        self.read = self.inputs.needed_cells()
        self.writes = self._find_writes()
        self._kinds: dict[tuple[Slot, Slot], str] = {}
        self._resampled: set[int] | None = None
        self.rigid = self._find_rigid()

    def is_interpolated(self, cell: int) -> bool:
        return self.consumer.kind == "fragment" and self.inputs.slot_at[cell].is_interpolated

    def is_loose(self, cell: int) -> bool:
        """Whether the cell goes once nothing reads it, and may be given another place."""
        if cell not in self.inputs.slot_at or cell not in self.outputs.slot_at:
            return False
        return self.inputs.of(self.inputs.slot_at[cell]) not in self.rigid

    def is_resampled(self, cell: int) -> bool:
        """Whether `interpolateAt*` reads something in its location."""
        if self._resampled is None:
            reads = [read for read in self.inputs.reads() if read.instr.info is not LOAD_DEREF]
            self._resampled = {location_of(each) for read in reads for each in read.varying.cells}
        return location_of(cell) in self._resampled

    def kind(self, cell: int) -> str:
        """Cells of one kind travel alike, so they can share a location or stand for each other."""
        output, input = pair = self.outputs.slot_at[cell], self.inputs.slot_at[cell]
        if pair not in self._kinds:
            type = input.numeric
            only_bits = not (self.is_interpolated(cell) or output.relaxed or input.relaxed)
            base = "bits" if only_bits and type.bit_size == 32 else type.base
            ends = [_qualifiers(output, self.outputs), _qualifiers(input, self.inputs)]
            # lavapipe gives a whole location the offset or the sample at which a part is read.
            apart = location_of(cell) if self.is_resampled(cell) else -1
            self._kinds[pair] = f"{base}{type.bit_size} {ends} {apart}"
        return self._kinds[pair]

    def sites(self, cell: int) -> tuple[Site, ...]:
        return tuple([write.site for write in self.writes[cell]])

    def _keep_sample_shading(self) -> None:
        """A `sample` input makes the shader run for each sample, so the last one must stay."""
        if self.consumer.kind != "fragment":
            return
        sampled = [slot for slot in self.inputs.slot_at.values() if slot.has_decoration("Sample")]
        needed = self.inputs.needed_cells() if sampled else set()
        if sampled and not any([cell in needed for slot in sampled for cell in slot.cells]):
            self.inputs.of(sampled[0]).pinned = True

    def _find_writes(self) -> dict[int, list[LaneWrite]]:
        writes: dict[int, list[LaneWrite]] = {}
        unknown: set[int] = set()
        for varying in self.outputs.varyings:
            # OpenGL may clamp a built-in colour, or put the back face's in its place.
            if varying.escapes or is_fixed_function(varying.variable):
                unknown.update(varying.cells)
        for store in self.outputs.stores():
            if not store.is_direct:
                unknown.update(store.reached())
                continue
            for lane in store.lanes():
                writes.setdefault(store.cell(lane), []).append(LaneWrite(store, lane))
        return {cell: found for cell, found in writes.items() if cell not in unknown}

    def _find_rigid(self) -> set[Varying]:
        """Both ends must declare a location alike, so rigidity spreads to all that shares one."""
        read_inputs = [each for each in self.inputs.varyings if each.reads or each.pinned]
        sharing: dict[int, list[Varying]] = {}
        for varying in self.outputs.varyings + read_inputs:
            for place in {cell // 4 for cell in varying.cells}:
                sharing.setdefault(place, []).append(varying)
        pending = [each for each in self.outputs.varyings if each.reads]
        for varying in self.outputs.varyings + read_inputs:
            if varying.pinned or not varying.is_direct:
                pending.append(varying)
        # Taking apart a location whose cells are of several kinds would need more locations.
        kinds: dict[int, str] = {}
        for cell in sorted(self.read):
            if cell not in self.outputs.slot_at:
                pending += sharing[cell // 4]
            elif kinds.setdefault(cell // 4, self.kind(cell)) != self.kind(cell):
                pending += sharing[cell // 4]
        rigid: set[Varying] = set()
        while pending:
            varying = pending.pop()
            if varying not in rigid:
                rigid.add(varying)
                for cell in varying.cells:
                    pending += sharing.pop(cell // 4, [])
        return rigid


def _qualifiers(slot: Slot, side: Side) -> str:
    decorations = [
        f"{each.name}{[word.value for word in each.operands if isinstance(word, Word)]}"
        for each in slot.decorations
        if each.name not in NOTES
    ]
    vertices = slot.variable.type.length if side.of(slot).arrayed else -1
    flags = [slot.relaxed, slot.invariant, slot.precise]
    return f"{slot.interpolation or 'smooth'} {flags} {vertices} {sorted(decorations)}"
