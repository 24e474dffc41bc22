"""The table of `copy-prop-vars`: what each place is known to hold.

Nothing is ever searched for and deleted. An entry has a time, and holds for as long as nothing
that may overlap its place has been written since.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import Access
from nirkit.ir.core.graph import IDENTITY, Instr
from nirkit.ir.core.instructions import DEREF_WILDCARD, Deref
from nirkit.ir.core.shader import Function
from nirkit.passes.analysis.aliasing import Timeline
from nirkit.passes.analysis.places import DYNAMIC, WILDCARD, Place, Places, allows_any_index

_MAX_COPY_CHAIN: Final = 8


class Values:
    """Lane `i` of a place is lane `lanes[i]` of `values[i]`, unless that is None."""

    def __init__(self, values: list[Instr | None], lanes: list[int], time: int) -> None:
        self.values = values
        self.lanes = lanes
        self.time = time


class Copy:
    def __init__(self, source: Deref, access: Access, time: int) -> None:
        self.source = source
        self.access = access
        self.time = time


class Origin:
    """Where a place was copied from: `place`, which is reached by taking `steps` from `base`."""

    def __init__(self, place: Place, base: Deref, steps: list[Place], copy: Copy) -> None:
        self.place = place
        self.base = base
        self.steps = steps
        self.copy = copy


class KnownContents:
    def __init__(self, function: Function) -> None:
        self.places = Places(function.shader)
        self.writes = Timeline(function)
        self.values: dict[Place, Values | None] = {}
        self.copies: dict[Place, Copy | None] = {}
        self._copied_roots: set[Place] = set()
        self._handed_over: dict[int, int] = {}  # when, for each set of modes
        self._undo: list[tuple[Place, Values | None, Copy | None]] = []

    def checkpoint(self) -> int:
        return len(self._undo)

    def rewind(self, checkpoint: int) -> None:
        """Drop what was learnt since, on leaving the code that it dominates."""
        while len(self._undo) > checkpoint:
            place, values, copy = self._undo.pop()
            self.values[place] = values
            if place in self.copies:
                self.copies[place] = copy

    def values_of(self, place: Place) -> Values | None:
        """None unless some lane is known."""
        vector = _holder(place)
        known = self.values.get(vector)
        if known is None:
            return None
        if vector is not place:
            lane = place.index
            if lane >= len(known.values) or known.values[lane] is None:
                return None
            if self.writes.last_touch(place) > known.time:
                return None
            return Values([known.values[lane]], [known.lanes[lane]], known.time)
        if self.writes.last_touch(place) <= known.time:
            return known
        if len(known.values) == 1:
            return None
        values = list(known.values)
        survives = False
        for lane in range(len(values)):
            if values[lane] is not None and self.writes.last_touch(place, lane) <= known.time:
                survives = True
            else:
                values[lane] = None
        return Values(values, known.lanes, known.time) if survives else None

    def learn(self, place: Place, value: Instr, mask: int) -> None:
        """These lanes of `place` now hold those of `value`."""
        vector = _holder(place)
        count = vector.type.components
        values: list[Instr | None]
        if vector is place and ~mask & (1 << count) - 1 == 0:
            values, lanes = [value] * count, list(IDENTITY[count])
        elif vector is not place and place.index >= count:
            return
        else:
            known = self.values_of(vector)
            values = [None] * count if known is None else list(known.values)
            lanes = [0] * count if known is None else list(known.lanes)
            first = 0 if vector is place else place.index
            for lane in range(value.components):
                if mask >> lane & 1:
                    values[first + lane], lanes[first + lane] = value, lane
        self._save(vector)
        self.values[vector] = Values(values, lanes, self.writes.now)

    def learn_copy(self, place: Place, source: Deref, access: Access) -> None:
        """The latest write copied `source` to `place`."""
        self._save(place)
        self._copied_roots.add(place.root)
        self.copies[place] = Copy(source, access, self.writes.now)

    def hand_over(self, modes: int) -> None:
        """Earlier copies from these modes no longer stand for them. Known values still do."""
        self._handed_over[modes] = self.writes.now

    def origin_of(self, place: Place) -> Origin | None:
        """The oldest place that is known to hold the same, or the first with known values."""
        found: Origin | None = None
        for _ in range(_MAX_COPY_CHAIN):
            origin = self.copied_from(place)
            if origin is None:
                break
            found, place = origin, origin.place
            if self.values_of(place) is not None:
                break
        return found

    def holds_copy(self, place: Place, source: Place) -> bool:
        origin = self.copied_from(place)
        return origin is not None and origin.place is source

    def copied_from(self, place: Place) -> Origin | None:
        if place.root not in self._copied_roots:
            return None
        written = self.writes.last_touch(place)
        for outer in place.covering():
            copy = self.copies.get(outer)
            if copy is not None and written <= copy.time:
                origin = self._part_of_source(copy, outer, place)
                # Strictly earlier: the copy itself may have overwritten its source.
                intact = self.writes.last_touch(origin.place) < copy.time
                for modes, time in self._handed_over.items():
                    intact = intact and (time < copy.time or not modes & origin.place.mode)
                if intact and copy.access.is_plain(origin.place.access) and _is_legal(origin):
                    return origin
        return None

    def _part_of_source(self, copy: Copy, outer: Place, place: Place) -> Origin:
        """The part of a copy's source that went to `place`, which is within its target `outer`."""
        wanted, covered = place.steps(), outer.steps()
        fillers = [wanted[i] for i, step in enumerate(covered) if step.index == WILDCARD]
        base = copy.source
        steps: list[Place] = []
        if fillers:
            path = base.path()
            first = [step.kind for step in path].index(DEREF_WILDCARD)
            for step in self.places.of(base).steps()[first - len(path) :]:
                steps.append(fillers.pop(0) if step.index == WILDCARD else step)
            base = path[first - 1]
        steps += wanted[len(covered) :]
        source = self.places.of(base)
        for step in steps:
            source = source.step_like(step)
        return Origin(source, base, steps, copy)

    def _save(self, place: Place) -> None:
        self._undo.append((place, self.values.get(place), self.copies.get(place)))


def _is_legal(origin: Origin) -> bool:
    """Whether the source may be indexed by what only its copy was."""
    place = origin.place
    for _ in origin.steps:
        array = place.parent
        assert array is not None
        if place.index == DYNAMIC and not allows_any_index(place.mode, array.type, place.root.type):
            return False
        place = array
    return True


def _holder(place: Place) -> Place:
    """A lane at a constant index is known as part of its vector; a dynamic one stands alone."""
    parent = place.parent
    return parent if parent is not None and place.is_lane and place.index >= 0 else place
