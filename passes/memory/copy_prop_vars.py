"""Replace loads by the values that memory is known to hold, and drop stores that change nothing.

One forward walk knows, for each place, an SSA value for each lane or the place that it was copied
from. Both arms of an if start from what was known before it, and what a loop writes is forgotten
on the way in. No phi is made, and no store ever writes more lanes than it did.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from nirkit.ir.core.access import COHERENT, PLAIN, Access
from nirkit.ir.core.constructs import If, Loop, Switch
from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Body, Instr, Lanes
from nirkit.ir.core.instructions import Call, Deref, Intrinsic, Opaque
from nirkit.ir.core.op_info import STORES
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.core.types import Struct
from nirkit.ir.edit.accesses import part_access
from nirkit.ir.edit.builder import Builder, after, before
from nirkit.ir.ops.effects import written_modes
from nirkit.ir.ops.intrinsics import BARRIER, COPY_DEREF, LOAD_DEREF, STORE_DEREF
from nirkit.passes.analysis import lanes
from nirkit.passes.analysis.addresses import LOWERED_ACCESSES
from nirkit.passes.analysis.aliasing import (
    ALL_LANES,
    COHERENT_MEMORY,
    EVERYTHING,
    PRIVATE_LOCALS,
    handed_over_modes,
    implicitly_ordered_modes,
)
from nirkit.passes.analysis.places import WILDCARD, Place
from nirkit.passes.context import Context
from nirkit.passes.memory._known_contents import KnownContents, Origin, Values
from nirkit.passes.memory._lowered_contents import forward_lowered
from nirkit.passes.registry import function_pass

if TYPE_CHECKING:
    from nirkit.passes.memory._trace import Trace

# Each level of loops looks through all the writes inside it, so deeper ones just forget all.
_MAX_LOOP_DEPTH: Final = 16
# The writes of the arm that goes first are undone and redone, so a long one had better go last.
_MANY_WRITES: Final = 64


@function_pass("copy-prop-vars", "Forward stores and copies to loads", preserves=CONTROL_FLOW)
def copy_prop_vars(function: Function, context: Context) -> bool:
    propagation = _Propagation(function)
    has_derefs = propagation.survey(function.body)
    progress = propagation.lowered_accesses > 1 and forward_lowered(function, True)
    if not has_derefs:
        return progress
    if "copy-prop-vars" in context.traced:
        from nirkit.passes.memory import _trace  # brings in the printer

        propagation.trace = _trace.Trace(function, propagation.known, context.write)
    propagation.visit_body(function.body)
    return propagation.progress or progress


class _Propagation:
    def __init__(self, function: Function) -> None:
        self.shader = function.shader
        self.known = KnownContents(function)
        self.places = self.known.places
        self.writes = self.known.writes
        self.trace: Trace | None = None
        self.progress = False
        self.lowered_accesses = 0
        self.writers: list[Instr] = []  # in program order
        self.spans: dict[Body, tuple[int, int]] = {}  # of `writers`
        self.loop_times: list[int] = []

    def survey(self, body: Body) -> bool:
        """List what writes memory; say whether there is any load, store or copy."""
        start = len(self.writers)
        found = False
        block = body.first
        while True:
            instr = block.first
            while instr is not None:
                if isinstance(instr, Intrinsic):
                    info = instr.info
                    found = found or info is LOAD_DEREF or info is STORE_DEREF or info is COPY_DEREF
                    if not info.derefs and info in LOWERED_ACCESSES:
                        self.lowered_accesses += 1
                    if info.writes or info.traits & STORES or info is BARRIER:
                        self.writers.append(instr)
                elif isinstance(instr, (Call, Opaque)):
                    self.writers.append(instr)
                instr = instr.next
            if block.next is None:
                break
            for nested in block.next.bodies:
                found = self.survey(nested) or found
            block = block.next.after
        self.spans[body] = (start, len(self.writers))
        return found

    def visit_body(self, body: Body) -> None:
        checkpoint = self.known.checkpoint()
        block = body.first
        while True:
            instr = block.first
            while instr is not None:
                following = instr.next
                if isinstance(instr, (Intrinsic, Call, Opaque)):
                    if self.trace is None:
                        self._visit(instr)
                    else:
                        self.trace.instruction(instr)
                        self.trace.outcome(self._visit(instr))
                instr = following
            construct = block.next
            if isinstance(construct, If):
                self._visit_if(construct)
            elif isinstance(construct, Loop):
                self._visit_loop(construct)
            elif isinstance(construct, Switch):
                self._visit_switch(construct)
            else:
                break
            if self.trace is not None:
                self.trace.point("end")
            block = construct.after
        self.known.rewind(checkpoint)

    def _visit_if(self, construct: If) -> None:
        first, second = construct.then_body, construct.else_body
        if second.is_empty():
            self._visit_nested(first, "if")
            return
        labels = ("if", "else")
        if self._count_writers(first) > max(_MANY_WRITES, self._count_writers(second)):
            first, second, labels = second, first, ("else", "if")
        checkpoint = self.writes.checkpoint()
        self._visit_nested(first, labels[0])
        self.writes.rewind(checkpoint)
        self._visit_nested(second, labels[1])
        self._forget_writes_in(first)

    def _visit_switch(self, switch: Switch) -> None:
        """A case sees the writes of those that fall into it, and of no other.

        The chain with most writes comes last and is not undone, so that a deep nest stays linear.
        """
        chains = switch.chains()
        sizes = [sum([self._count_writers(case) for case in chain]) for chain in chains]
        if max(sizes) > _MANY_WRITES:
            chains.append(chains.pop(sizes.index(max(sizes))))
        for chain in chains[:-1]:
            checkpoint = self.writes.checkpoint()
            for case in chain:
                self._visit_nested(case, "case")
            self.writes.rewind(checkpoint)
        for case in chains[-1]:
            self._visit_nested(case, "case")
        for chain in chains[:-1]:
            for case in chain:
                self._forget_writes_in(case)

    def _visit_loop(self, loop: Loop) -> None:
        if len(self.loop_times) < _MAX_LOOP_DEPTH:
            for body in loop.bodies:
                self._forget_writes_in(body)
            # The loop may be waiting for another invocation to write.
            self.writes.touch_modes(COHERENT_MEMORY)
        else:
            self.writes.touch_modes(EVERYTHING)
        self.loop_times.append(self.writes.now)
        for body in loop.bodies:
            self._visit_nested(body, "loop" if body is loop.body else "continue")
        self.loop_times.pop()

    def _visit_nested(self, body: Body, label: str) -> None:
        if self.trace is not None:
            self.trace.point(label)
        self.visit_body(body)

    def _count_writers(self, body: Body) -> int:
        start, end = self.spans[body]
        return end - start

    def _forget_writes_in(self, body: Body) -> None:
        start, end = self.spans[body]
        for position in range(start, end):
            if not self.writers[position].removed:
                self._forget_written_by(self.writers[position])

    def _forget_written_by(self, instr: Instr) -> None:
        written = implicitly_ordered_modes(instr, self.shader)
        if isinstance(instr, Intrinsic) and instr.info.traits & STORES:
            mask = instr.write_mask if instr.info is STORE_DEREF else ALL_LANES
            self.writes.touch(self.places.of(instr.deref()), mask)
        else:
            written |= written_modes(instr)
        if isinstance(instr, Call):
            written |= PRIVATE_LOCALS  # as Mesa does; it also keeps values from living across calls
        if written:
            self.writes.touch_modes(written)
        if isinstance(instr, Intrinsic) and instr.info is BARRIER:
            self.known.hand_over(handed_over_modes(instr))

    def _visit(self, instr: Instr) -> str:
        """Says what it changed, if anything."""
        change = ""
        if isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF:
            change = self._visit_load(instr)
        elif isinstance(instr, Intrinsic) and instr.info is STORE_DEREF:
            change = self._visit_store(instr)
        elif isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
            change = self._visit_copy(instr)
        else:
            self._forget_written_by(instr)
        if change:
            self.progress = True
        return change

    def _visit_load(self, load: Intrinsic) -> str:
        place = self.places.of(load.deref(0))
        if not place.is_plain(load.access):
            return ""
        if _is_past_vector(place):
            load.replace_with(before(load).undef(load.bit_size, 1))
            return "past the vector's end: undefined"
        known, is_rounded = self.known.values_of(place), _is_rounded(load)
        change = ""
        if known is None:
            origin = self.known.origin_of(place)
            if origin is not None:
                load.access = _read_from(load, 0, origin)
                known = self.known.values_of(origin.place)
                if known is None and not _is_rounded(load):
                    self.known.learn(origin.place, load, ALL_LANES)
                change = "reads the source of a copy"
        if known is not None and None not in known.values:
            value = _gather(before(load), known, load)
            load.replace_with(value)
            self.known.learn(place, value, ALL_LANES)
            return "replaced by known values"
        if is_rounded:
            return change
        if known is None:
            self.known.learn(place, load, ALL_LANES)
            return change
        return self._complete_lanes(load, place, known) or change

    def _complete_lanes(self, load: Intrinsic, place: Place, known: Values) -> str:
        """Some lanes are known, and the load supplies the others."""
        uses = load.uses()
        for use in uses:
            for lane in use.swizzle:
                if known.values[lane] is not None:
                    builder = after(load)
                    builder.flags, builder.line = load.flags, load.line
                    value = _gather(builder, known, load)
                    for each in uses:
                        each.set(value)
                    self.known.learn(place, value, ALL_LANES)
                    return "known lanes forwarded"
        unknown = [1 << lane for lane, each in enumerate(known.values) if each is None]
        self.known.learn(place, load, sum(unknown))
        return ""

    def _visit_store(self, store: Intrinsic) -> str:
        place = self.places.of(store.deref(0))
        value, mask = store.srcs[1].value, store.write_mask
        if not place.is_plain(store.access):
            self.writes.touch(place, mask)
            return ""
        if _is_past_vector(place):
            store.erase()
            return "past the vector's end: removed"
        known = self.known.values_of(place)
        if known is not None and _holds(known, value, mask):
            store.erase()
            return "already there: removed"
        self.writes.touch(place, mask)
        self.known.learn(place, value, mask)
        return ""

    def _visit_copy(self, copy: Intrinsic) -> str:
        target, source = self.places.of(copy.deref(0)), self.places.of(copy.deref(1))
        is_coherent = (copy.access.bits | copy.source_access.bits) & COHERENT != 0
        if (
            is_coherent
            or not target.is_plain(copy.access)
            or not source.is_plain(copy.source_access)
        ):
            self.writes.touch(target)
            return ""
        if _is_past_vector(target) or _is_past_vector(source):
            copy.erase()
            return "past the vector's end: removed"
        change = ""
        known = self.known.values_of(source)
        origin = self.known.origin_of(source) if known is None else None
        if target is source or self.known.holds_copy(target, source):
            copy.erase()
            return "already there: removed"
        if origin is not None:
            source = origin.place
            if target is source or self.known.holds_copy(target, source):
                copy.erase()
                return "already there: removed"
            copy.source_access = _read_from(copy, 1, origin)
            known = self.known.values_of(source)
            change = "reads the source of a copy"
        if known is not None and None not in known.values:
            return self._store_instead(copy, known)
        self.writes.touch(target)
        self.known.learn_copy(target, copy.deref(1), copy.source_access)
        return change

    def _store_instead(self, copy: Intrinsic, known: Values) -> str:
        value = _gather(before(copy), known, copy)
        # Edited in place, since `writers` lists it.
        copy.info, copy.source_access = STORE_DEREF, PLAIN
        copy.write_mask = (1 << value.components) - 1
        copy.srcs[1].set(value, tuple(range(value.components)))
        return self._visit_store(copy) or "stores known values"


def _is_past_vector(place: Place) -> bool:
    parent = place.parent
    return place.is_lane and parent is not None and place.index >= parent.type.components


def _read_from(reader: Intrinsic, position: int, origin: Origin) -> Access:
    """Make that source point at the origin. Returns how it is to be read there."""
    deref = _build_deref(reader, origin)
    reader.srcs[position].set(deref)
    return part_access(origin.copy.access, origin.copy.source, deref)


def _is_rounded(load: Intrinsic) -> bool:
    """Whether it may give less precision than its memory holds, and so cannot stand for that."""
    if not load.flags.bits & RELAXED:
        return False
    declarations = [step.member or step.variable for step in load.deref().path()]
    return not any(each is not None and each.relaxed for each in declarations)


def _build_deref(user: Instr, origin: Origin) -> Deref:
    builder, deref = before(user), origin.base
    for step in origin.steps:
        if isinstance(deref.type, Struct):
            deref = builder.deref_struct(deref, step.index)
        elif step.index == WILDCARD:
            deref = builder.deref_wildcard(deref)
        elif step.selector is not None:
            deref = builder.deref_array(deref, step.selector)
        else:
            deref = builder.deref_array(deref, step.index)
    return deref


def _gather(builder: Builder, known: Values, fallback: Instr) -> Instr:
    """The known lanes as one value; the same lanes of `fallback` stand for the others."""
    first = known.values[0]
    if first is not None and known.values.count(first) == first.components == len(known.values):
        if known.lanes == list(range(first.components)):
            return first
    scalars: list[Lanes] = []
    for lane, value in enumerate(known.values):
        scalar = (fallback, lane) if value is None else lanes.origin(value, known.lanes[lane])
        scalars.append(Lanes(scalar[0], (scalar[1],)))
    return builder.vec(scalars)


def _holds(known: Values, value: Instr, mask: int) -> bool:
    for lane, held in enumerate(known.values):
        if mask >> lane & 1:
            if held is None or not lanes.same_scalar(
                lanes.origin(held, known.lanes[lane]), lanes.origin(value, lane)
            ):
                return False
    return True
