"""Turn loads and stores into SSA values.

Structured control flow needs no dominance frontiers (Brandis and Mössenböck, "Single-Pass
Generation of Static Single-Assignment Form for Structured Languages"): one walk carries each slot's
current value, and an undo log says what an arm of an if changed.
"""

from __future__ import annotations

from nirkit.ir.core.constructs import If, Loop, Switch
from nirkit.ir.core.flags import AUTHOR_TYPES, NO_FLAGS, RELAXED, Flags
from nirkit.ir.core.graph import IDENTITY, Block, Body, Construct, Instr, Phi
from nirkit.ir.core.instructions import Deref, Intrinsic, Undef, place_records
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Numeric, Type
from nirkit.ir.edit.builder import at_start, before, lane
from nirkit.ir.edit.records import prepend_records
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.ops.intrinsics import LOAD_DEREF


class Slot:
    """A scalar or vector in memory that is about to become SSA values. Its phis get `flags`."""

    def __init__(self, bit_size: int, components: int, flags: Flags = NO_FLAGS) -> None:
        self.bit_size = bit_size
        self.components = components
        self.flags = flags
        self.value: Instr | None = None
        self.overwritten_in: Block | None = None
        # No read sees a value that has passed through a body of less depth than `floor`.
        self.floor = MAX_NESTING
        self.covered_in: Body | None = None  # the outermost open body that has overwritten it


def declared_slot(type: Type, relaxed: bool) -> Slot:
    """For what the author declared with this type, which its phis remember."""
    bits = RELAXED if relaxed else 0
    if isinstance(type, Numeric):
        bits |= AUTHOR_TYPES.get(type.base, 0)
    return Slot(type.bit_size, type.components, NO_FLAGS.with_bits(bits))


def build_ssa(function: Function, accesses: dict[Intrinsic, Slot]) -> None:
    """Replace these loads and stores, which must be all that touch their slots.

    An access may be to one lane of its slot. The derefs are left for `dce`.
    """
    if accesses:
        _Renamer(function, accesses).run()


class _Edge:
    """The values that slots have as control leaves `block`; None if control never gets there."""

    def __init__(self, block: Block, values: list[Instr | None] | None) -> None:
        self.block = block
        self.values = values


class _JumpEdges:
    """Those of the jumps that name one loop or switch."""

    def __init__(self, slots: list[Slot]) -> None:
        self.slots = slots
        self.breaks: list[_Edge] = []
        self.continues: list[_Edge] = []

    def edge(self, block: Block, reachable: bool) -> _Edge:
        return _Edge(block, [slot.value for slot in self.slots] if reachable else None)


class _Renamer:
    def __init__(self, function: Function, accesses: dict[Intrinsic, Slot]) -> None:
        self.function = function
        self.accesses = accesses
        self.written: dict[Construct, dict[Slot, None]] = {}
        self.log: list[tuple[Slot, Instr | None]] = []
        self.jumps: dict[Construct, _JumpEdges] = {}
        self.phis: dict[Phi, Slot] = {}
        self.undefs: dict[int, Undef] = {}
        self.open: dict[Body | None, int] = {}  # the bodies being walked, with their depths

    def run(self) -> None:
        body = self.function.body
        places: dict[Slot, Deref] = {}
        if self.function.shader.debug is not None:
            places = {slot: access.deref() for access, slot in self.accesses.items()}
        if body.first is not body.last:
            self._survey(body, {})
        self._rename_body(body, True, 0)
        self._prune_phis()
        if places:
            self._record_phis(places)

    def _record_phis(self, places: dict[Slot, Deref]) -> None:
        """Stores leave their own debug records. These give the value again where paths meet."""
        for phi, slot in self.phis.items():
            place: Deref | None = places[slot]
            if place is not None and place.is_lane():
                place = place.parent
            if place is not None and not phi.removed:
                records = [each for each in place_records(place) if each.type is not None]
                lanes = IDENTITY[phi.components]
                prepend_records(phi.block, [each.showing(phi, lanes) for each in records])

    def _survey(self, body: Body, written: dict[Slot, None]) -> None:
        """Find what each loop and switch writes, and where slots can need a phi at all."""
        self.open[body] = len(self.open)
        block = body.first
        while True:
            instr = block.first
            while instr is not None:
                if isinstance(instr, Intrinsic) and instr in self.accesses:
                    slot = self.accesses[instr]
                    if instr.info is not LOAD_DEREF:
                        written[slot] = None
                    if instr.write_mask == (1 << slot.components) - 1:
                        slot.overwritten_in = block
                        if slot.covered_in not in self.open:
                            slot.covered_in = body
                    elif slot.overwritten_in is not block:
                        slot.floor = min(slot.floor, self.open.get(slot.covered_in, 0))
                instr = instr.next
            construct = block.next
            if construct is None:
                del self.open[body]
                return
            inner = written
            if not isinstance(construct, If):
                inner = self.written[construct] = {}
            for nested in construct.bodies:
                self._survey(nested, inner)
            if inner is not written:
                written.update(inner)
            block = construct.after

    def _rename_body(self, body: Body, reachable: bool, depth: int) -> bool:
        """Returns whether control can fall off the body's end."""
        block = body.first
        while True:
            instr = block.first
            while instr is not None:
                following = instr.next
                if isinstance(instr, Intrinsic):
                    slot = self.accesses.get(instr)
                    if slot is not None:
                        self._rename_access(instr, slot)
                instr = following
            construct = block.next
            if isinstance(construct, If):
                reachable = self._rename_if(construct, reachable, depth)
            elif isinstance(construct, Loop):
                reachable = self._rename_loop(construct, reachable, depth)
            elif isinstance(construct, Switch):
                reachable = self._rename_switch(construct, reachable, depth)
            else:
                break
            block = construct.after
        jump = block.jump
        if jump is not None and jump.target is not None:
            jumps = self.jumps[jump.target]
            edges = jumps.breaks if jump.kind == "break" else jumps.continues
            edges.append(jumps.edge(block, reachable))
        return reachable and jump is None

    def _rename_if(self, construct: If, reachable: bool, depth: int) -> bool:
        start = len(self.log)
        changes: list[dict[Slot, Instr | None]] = []
        falls_through: list[bool] = []
        changed: dict[Slot, None] = {}
        for arm in construct.bodies:
            falls_through.append(self._rename_body(arm, reachable, depth + 1))
            values: dict[Slot, Instr | None] = {}
            while len(self.log) > start:
                slot, earlier = self.log.pop()
                if slot not in values and slot.floor <= depth:
                    values[slot] = slot.value
                    changed[slot] = None
                slot.value = earlier
            changes.append(values)
        slots = list(changed)
        edges: list[_Edge] = []
        for arm, values, live in zip(construct.bodies, changes, falls_through, strict=True):
            if arm.last.jump is None:
                arriving = [values.get(slot, slot.value) for slot in slots] if live else None
                edges.append(_Edge(arm.last, arriving))
        return self._join(construct.after, slots, edges)

    def _open_jumps(self, construct: Construct, depth: int) -> _JumpEdges:
        slots = [slot for slot in self.written[construct] if slot.floor <= depth]
        edges = self.jumps[construct] = _JumpEdges(slots)
        return edges

    def _rename_switch(self, switch: Switch, reachable: bool, depth: int) -> bool:
        edges = self._open_jumps(switch, depth)
        entry = edges.edge(switch.before, reachable)
        falling: list[_Edge] = []
        for case in switch.cases:
            self._join(case.first, edges.slots, [entry, *falling])
            reaches_end = self._rename_body(case, reachable, depth + 1)
            falling = [edges.edge(case.last, reaches_end)] if case.last.jump is None else []
        return self._join(switch.after, edges.slots, edges.breaks + falling)

    def _rename_loop(self, loop: Loop, reachable: bool, depth: int) -> bool:
        edges = self._open_jumps(loop, depth)
        carried: list[Phi] = []
        for slot in edges.slots:
            phi = self._new_phi(loop.body.first, slot)
            phi.add_incoming(loop.before, self._defined(slot, slot.value))
            carried.append(phi)
            self._assign(slot, phi)
        for body in loop.bodies:
            if body is not loop.body:
                reachable = self._join(body.first, edges.slots, edges.continues)
                edges.continues = []
            reachable = self._rename_body(body, reachable, depth + 1)
            if body.last.jump is None:
                edges.continues.append(edges.edge(body.last, reachable))
        for edge in edges.continues:
            for position, phi in enumerate(carried):
                value = phi if edge.values is None else edge.values[position]
                phi.add_incoming(edge.block, self._defined(edges.slots[position], value))
        return self._join(loop.after, edges.slots, edges.breaks)

    def _join(self, block: Block, slots: list[Slot], edges: list[_Edge]) -> bool:
        """Give each slot its value where the edges meet; returns whether control gets there."""
        arriving = [edge.values for edge in edges if edge.values is not None]
        for position, slot in enumerate(slots):
            value = arriving[0][position] if arriving else None
            if any(values[position] is not value for values in arriving):
                phi = self._new_phi(block, slot)
                for edge in edges:
                    incoming = None if edge.values is None else edge.values[position]
                    phi.add_incoming(edge.block, self._defined(slot, incoming))
                value = phi
            if value is not slot.value:
                self._assign(slot, value)
        return bool(arriving)

    def _rename_access(self, access: Intrinsic, slot: Slot) -> None:
        deref = access.deref()
        by_lane = deref.type.components < slot.components
        if access.info is LOAD_DEREF:
            value = self._defined(slot, slot.value)
            access.replace_with(_read_lane(access, value) if by_lane else value)
            return
        value = access.srcs[1].value
        if by_lane:
            value = _write_lane(access, self._defined(slot, slot.value))
        elif access.write_mask != (1 << slot.components) - 1:
            old, mask = self._defined(slot, slot.value), access.write_mask
            lanes = [lane(value if mask >> i & 1 else old, i) for i in range(slot.components)]
            value = before(access).vec(lanes)
        self._assign(slot, value)
        access.remove()

    def _assign(self, slot: Slot, value: Instr | None) -> None:
        if slot.floor < MAX_NESTING:
            self.log.append((slot, slot.value))
        slot.value = value

    def _defined(self, slot: Slot, value: Instr | None) -> Instr:
        if value is not None:
            return value
        shape = slot.components << 8 | slot.bit_size
        if shape not in self.undefs:
            entry = at_start(self.function.body.first)
            self.undefs[shape] = entry.undef(slot.bit_size, slot.components)
        return self.undefs[shape]

    def _new_phi(self, block: Block, slot: Slot) -> Phi:
        phi = Phi(slot.bit_size, slot.components)
        phi.flags = slot.flags
        block.insert(phi, block.first)
        self.phis[phi] = slot
        return phi

    def _prune_phis(self) -> None:
        """Remove the new phis that feed nothing but each other."""
        unneeded: set[Instr] = set(self.phis)
        pending: list[Instr] = [
            phi for phi in self.phis if any(use.user not in unneeded for use in phi.uses())
        ]
        while pending:
            needed = pending.pop()
            if needed in unneeded:
                unneeded.remove(needed)
                pending += [src.value for src in needed.srcs]
        for phi in self.phis:
            if phi in unneeded:
                phi.remove()
        for undef in self.undefs.values():
            if undef.first_use is None:
                undef.remove()


def _read_lane(load: Intrinsic, vector: Instr) -> Instr:
    builder, deref = before(load), load.deref()
    index = deref.constant_index()
    if index >= vector.components:
        return builder.undef(vector.bit_size, 1)
    if index >= 0:
        return builder.mov(lane(vector, index))
    chosen, position = lane(vector, 0), deref.srcs[1].value
    for candidate in range(1, vector.components):
        matches = builder.alu("ieq", position, builder.integer(candidate, position.bit_size))
        chosen = lane(builder.alu("bcsel", matches, lane(vector, candidate), chosen), 0)
    return chosen.value


def _write_lane(store: Intrinsic, vector: Instr) -> Instr:
    builder, deref, value = before(store), store.deref(), store.srcs[1].value
    index, lanes = deref.constant_index(), IDENTITY[vector.components]
    if index >= 0:
        return builder.vec([lane(value, 0) if i == index else lane(vector, i) for i in lanes])
    position = deref.srcs[1].value
    matches = builder.alu("ieq", position, builder.const(position.bit_size, lanes))
    return builder.alu("bcsel", matches, value, vector)
