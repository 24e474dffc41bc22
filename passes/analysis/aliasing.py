"""Which accesses may touch the same memory.

No two accesses are ever compared. An access stamps a few clocks with the time, and a place reads a
few clocks to learn when anything that may overlap it was last touched. So the cost of either does
not depend on how many variables, elements or earlier accesses there are.

Within a region (a variable, one buffer of an array of buffers, or what a pointer points at) a
clock stands for a pattern of paths. `a[2]` stamps the patterns `a[2]` and `a[any]`, and reads
`a[2]` and `a[dynamic]`; `a[%i]` stamps `a[dynamic]` and `a[any]`, and reads `a[any]`.
Regions that may overlap meet in groups, whose clocks can tell when another region was last there.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import COHERENT, RESTRICT
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Deref, Intrinsic, Tex
from nirkit.ir.core.op_info import LOADS
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.core.types import Array, Struct, without_arrays
from nirkit.ir.ops.effects import may_end_invocation, read_modes
from nirkit.ir.ops.indices import ACQUIRE, EXECUTION_SCOPE, MEM_SEMANTICS, NO_SCOPE, RELEASE
from nirkit.ir.ops.intrinsics import BARRIER
from nirkit.passes.analysis.places import DYNAMIC, Place, Places
from nirkit.passes.analysis.variable_usage import Usage, local_usage

ALL_LANES: Final = -1
# Not a mode: in `touch_modes`, it stands for whatever is declared coherent.
COHERENT_MEMORY: Final = modes.ALL_MODES + 1
# Not a mode either: the locals whose address never escapes, which no mode reaches.
PRIVATE_LOCALS: Final = COHERENT_MEMORY << 1
EVERYTHING: Final = (PRIVATE_LOCALS << 1) - 1

_VISIBLE: Final = modes.WRITABLE & ~modes.TEMPORARY
_MODE_CLOCKS: Final = EVERYTHING.bit_length()
_ANY: Final = -3
_MAX_PATTERNS: Final = 16  # past four levels of arrays, indices are not told apart

# A pattern's clocks: any part of it, all of it, then one for each lane.
_WHOLE: Final = 1
_LANES: Final = 2
# A group's clocks: the latest access, its region, and the latest by any other region.
_REGION: Final = 1
_EARLIER: Final = 2


class _Clocks:
    """The positions in `Timeline.times` that concern one place."""

    def __init__(self, region: int) -> None:
        self.region = region
        self.groups_stamped: list[int] = []
        self.groups_read: list[int] = []
        self.outer_stamped: list[int] = []
        self.outer_read: list[int] = []
        self.patterns_stamped: list[int] = []
        self.patterns_read: list[int] = []


class Timeline:
    """When each place of one function may last have been touched. Time 0 means never."""

    def __init__(self, function: Function, usage: dict[Variable, Usage] | None = None) -> None:
        self.function = function
        self.now = 0
        self.times = [0] * _MODE_CLOCKS
        self._usage = usage
        self._clocks: dict[Place, _Clocks] = {}
        self._patterns: dict[int, dict[int, int]] = {}
        self._groups: dict[object, int] = {}
        self._undo: list[int] = []
        self._checkpoints = 0

    def touch(self, place: Place, mask: int = ALL_LANES) -> None:
        self.now += 1
        now = self.now
        if place.is_lane:
            mask = 1 << place.index if 0 <= place.index < 16 else ALL_LANES
            place = _vector(place)
        clocks = self._clocks_of(place)
        for group in clocks.groups_stamped:
            if self.times[group + _REGION] != clocks.region:
                self._set(group + _EARLIER, self.times[group])
                self._set(group + _REGION, clocks.region)
            self._set(group, now)
        for clock in clocks.outer_stamped:
            self._set(clock, now)
        lanes = place.type.components
        whole = ~mask & (1 << lanes) - 1 == 0
        for pattern in clocks.patterns_stamped:
            self._set(pattern, now)
            if whole:
                self._set(pattern + _WHOLE, now)
            else:
                for lane in range(lanes):
                    if mask >> lane & 1:
                        self._set(pattern + _LANES + lane, now)

    def touch_modes(self, touched: int) -> None:
        self.now += 1
        if touched & modes.BUFFER_MEMORY:
            touched |= modes.BUFFER_MEMORY
        for clock in range(_MODE_CLOCKS):
            if touched >> clock & 1:
                self._set(clock, self.now)

    def touch_observed(self, instr: Instr, places: Places) -> None:
        """Touch what an instruction may read or publish, or leave as it is by ending the run."""
        for src in instr.srcs:
            if isinstance(src.value, Deref) and src.value.mode & modes.WRITABLE:
                self.touch(places.of(src.value))
        read = implicitly_ordered_modes(instr, self.function.shader)
        if not (isinstance(instr, Intrinsic) and instr.info.traits & LOADS):
            read |= read_modes(instr)
        if may_end_invocation(instr):
            read |= _VISIBLE
        elif isinstance(instr, Tex):
            read |= modes.IMAGE  # a texel buffer may be a view of a storage buffer
        if read:
            self.touch_modes(read)

    def last_touch(self, place: Place, lane: int = ALL_LANES) -> int:
        if place.is_lane:
            vector = _vector(place)
            lane = place.index if 0 <= place.index < vector.type.components else ALL_LANES
            place = vector
        clocks = self._clocks_of(place)
        times = self.times
        latest = 0
        for group in clocks.groups_read:
            own = times[group + _REGION] == clocks.region
            latest = max(latest, times[group + _EARLIER] if own else times[group])
        for clock in clocks.outer_read:
            latest = max(latest, times[clock])
        for pattern in clocks.patterns_read:
            if lane == ALL_LANES:
                latest = max(latest, times[pattern])
            else:
                latest = max(latest, max(times[pattern + _WHOLE], times[pattern + _LANES + lane]))
        return latest

    def checkpoint(self) -> int:
        self._checkpoints += 1
        return len(self._undo)

    def rewind(self, checkpoint: int) -> None:
        """Take back the touches since the latest checkpoint. Time itself goes on."""
        self._checkpoints -= 1
        undo = self._undo
        while len(undo) > checkpoint:
            time = undo.pop()
            self.times[undo.pop()] = time

    def _set(self, clock: int, time: int) -> None:
        if self._checkpoints:
            self._undo.append(clock)
            self._undo.append(self.times[clock])
        self.times[clock] = time

    def _clocks_of(self, place: Place) -> _Clocks:
        clocks = self._clocks.get(place)
        if clocks is None:
            parent = place.parent
            if parent is None or _is_buffer_array(parent):
                clocks = self._region_clocks(place)
            else:
                clocks = self._inner_clocks(place, parent)
            if place.access & COHERENT:
                clocks.outer_read.append(COHERENT_MEMORY.bit_length() - 1)
            self._clocks[place] = clocks
        return clocks

    def _inner_clocks(self, place: Place, parent: Place) -> _Clocks:
        outer = self._clocks_of(parent)
        clocks = _Clocks(outer.region)
        clocks.groups_stamped = outer.groups_stamped
        clocks.groups_read = outer.groups_read
        clocks.outer_stamped = outer.outer_stamped + outer.patterns_stamped
        clocks.outer_read = outer.outer_read + [each + _WHOLE for each in outer.patterns_read]
        index = place.index
        if isinstance(parent.type, Struct):
            stamped, read = [index], [index]
        elif len(outer.patterns_stamped) >= _MAX_PATTERNS:
            stamped, read = [_ANY], [_ANY]
        elif index >= 0:
            stamped, read = [index, _ANY], [index, DYNAMIC]
        else:
            stamped, read = [DYNAMIC, _ANY], [_ANY]
        clocks.patterns_stamped = self._extend(outer.patterns_stamped, stamped, place)
        clocks.patterns_read = self._extend(outer.patterns_read, read, place)
        return clocks

    def _extend(self, patterns: list[int], steps: list[int], place: Place) -> list[int]:
        found: list[int] = []
        for pattern in patterns:
            known = self._patterns.setdefault(pattern, {})
            for step in steps:
                if step not in known:
                    known[step] = self._allocate(_LANES + place.type.components)
                found.append(known[step])
        return found

    def _region_clocks(self, place: Place) -> _Clocks:
        region = self._allocate(_LANES + place.type.components)
        clocks = _Clocks(region)
        clocks.patterns_stamped = clocks.patterns_read = [region]
        variable = place.root.variable
        reached_by = place.mode
        if variable is None:
            reached_by = space_of(place.mode)
        elif variable.mode == modes.FUNCTION_TEMP and not self._escapes(variable):
            reached_by = PRIVATE_LOCALS
        clocks.outer_read = [clock for clock in range(_MODE_CLOCKS) if reached_by >> clock & 1]
        if reached_by == PRIVATE_LOCALS:
            return clocks
        self._join(clocks, space_of(place.mode), variable is not None)
        if variable is not None and may_overlap_others(variable, self.function.shader):
            self._join(clocks, (space_of(place.mode), "overlapping"), False)
        elif _is_buffer_array(place.root):
            constant = all(step.index >= 0 for step in place.steps())
            self._join(clocks, variable, constant and not _is_buffer_array(place))
        return clocks

    def _join(self, clocks: _Clocks, family: object, distinct: bool) -> None:
        """The regions of a family may overlap, but for two that are both `distinct`."""
        everyone = self._groups.get(family)
        if everyone is None:
            everyone = self._groups[family] = self._allocate(6)
        indistinct = everyone + 3
        clocks.groups_stamped.append(everyone)
        clocks.groups_read.append(indistinct if distinct else everyone)
        if not distinct:
            clocks.groups_stamped.append(indistinct)

    def _allocate(self, count: int) -> int:
        start = len(self.times)
        self.times.extend([0] * count)
        return start

    def _escapes(self, local: Variable) -> bool:
        if self._usage is None:
            self._usage = local_usage(self.function)
        usage = self._usage.get(local)
        return usage is None or usage.escapes


def space_of(mode: int) -> int:
    """The modes of the memory that a pointer of this mode may point into."""
    if mode & modes.TEMPORARY:
        mode |= modes.TEMPORARY
    return mode | modes.BUFFER_MEMORY if mode & modes.BUFFER_MEMORY else mode


def may_overlap_others(variable: Variable, shader: Shader) -> bool:
    """Whether it is a buffer binding or a shared block that is not `restrict`."""
    if not variable.mode & (modes.SSBO | modes.IMAGE | modes.SHARED) or variable.access & RESTRICT:
        return False
    block = without_arrays(variable.type)
    if variable.mode == modes.SHARED:
        if variable.has_decoration("Aliased") or "shared_memory_explicit_layout" in shader.info:
            return True
        return isinstance(block, Struct) and any(d.name == "Block" for d in block.decorations)
    if not isinstance(block, Struct) or block.inferred:
        return True
    return not all(member.access & RESTRICT for member in block.members)


def implicitly_ordered_modes(instr: Instr, shader: Shader) -> int:
    """What it orders as a barrier would, without being a barrier for those modes."""
    if not isinstance(instr, Intrinsic) or not instr.indices:
        return 0
    if instr.info is not BARRIER:
        return _VISIBLE if instr[MEM_SEMANTICS] & (ACQUIRE | RELEASE) else 0  # of an atomic
    if not _is_control_barrier(instr):
        return 0
    # Shaders count on a bare `barrier()` to order coherent memory, and any outputs they share.
    for entry in shader.entry_points:
        if entry.stage in ("tess_ctrl", "task", "mesh"):
            return COHERENT_MEMORY | modes.SHADER_OUT | modes.TASK_PAYLOAD
    return COHERENT_MEMORY


def handed_over_modes(barrier: Intrinsic) -> int:
    """What other invocations may overwrite once it is passed, so that no read may sink below it."""
    return _VISIBLE if _is_control_barrier(barrier) else space_of(read_modes(barrier))


def _is_control_barrier(barrier: Intrinsic) -> bool:
    return barrier[EXECUTION_SCOPE] != NO_SCOPE


def _vector(lane: Place) -> Place:
    assert lane.parent is not None
    return lane.parent


def _is_buffer_array(place: Place) -> bool:
    """Whether its elements are bound one by one, so that two may be the same buffer."""
    if place.mode != modes.SSBO or not isinstance(place.type, Array):
        return False
    parent = place.parent
    if parent is not None:
        return _is_buffer_array(parent)
    return place.variable is not None and isinstance(without_arrays(place.type), Struct)
