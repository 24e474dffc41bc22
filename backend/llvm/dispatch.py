"""The entry point: its loops over units and their gangs, and the memory that it works in.

A gang is the invocations that run in the lanes of one vector. A unit is a workgroup, a pair of
rows of pixels, or a batch of vertices.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Final

from nirkit.backend.llvm import interface
from nirkit.backend.llvm.addresses import DirectAccess
from nirkit.backend.llvm.code import TRUE, Term, constant
from nirkit.backend.llvm.domain import LlvmDomain
from nirkit.backend.llvm.interface import VERTICES_PER_UNIT, Launch
from nirkit.ir.core.layout import aligned
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.grid import Grid
from nirkit.ir.limits import MAX_INPUT_BYTES
from nirkit.ir.ops.domain import Bits, select

PARAMETERS: Final = "i8* %launch, i64 %first, i64 %end, i8* %failure"
CACHE_LINE: Final = 64


class Area:
    """A part of the workspace. It grows while the shader is written, and is placed afterwards."""

    def __init__(self, domain: LlvmDomain, name: str) -> None:
        self.size = 0
        self.start = domain.bits_of(Term(f"%{name}", "i64", 0, True))
        # For an area that each gang has for itself, the distance between two of them.
        self.stride = domain.bits_of(Term(f"%{name}.size", "i64", 0, True))

    def reserve(self, size: int, alignment: int = CACHE_LINE) -> int:
        offset = aligned(self.size, alignment)
        self.size = offset + size
        return offset


class Dispatch:
    def __init__(self, domain: LlvmDomain, grid: Grid, has_barriers: bool) -> None:
        self.domain = domain
        self.code = code = domain.code
        self.addresses = DirectAccess(domain)
        self.grid = grid
        self.gangs = -(-grid.group_size // code.lanes)  # of a workgroup
        # Gangs take turns, each as far as its next barrier.
        self.takes_turns = has_barriers and self.gangs > 1
        self.launch, self.failure = (
            domain.bits_of(code.cast("ptrtoint", Term(name, "i8*", 0, True), "i64"))
            for name in ("%launch", "%failure")
        )
        self.size = [self.field(self.launch + 4 * axis, Launch.size, 32) for axis in range(3)]
        self.of_launch, self.of_unit, self.of_gang = (
            Area(domain, name) for name in ("of.launch", "of.unit", "of.gang")
        )
        self.requirements: list[Bits] = []  # of a launch
        self._status = code.variable("i32", False)
        self._exit = code.block("exit")
        # These describe the gang that is being written.
        self.lane = domain.bits_of(constant(range(code.lanes), 32))
        self.live = domain.bits_of(TRUE)  # the lanes that have an invocation
        self.padding = ~self.live  # pixels that only complete a quad
        self.id = self.gang = domain.number(0)
        self.row_start = self.id  # in a port's array
        self.private = self.of_gang.start
        self.builtins: dict[str, list[Bits]] = {}

    def field(self, record: Bits, field: Any, bits: int = 0) -> Bits:
        """Of one of the structures that the caller gives."""
        return self.addresses.read(record + field.offset, bits or field.size * 8, unchanging=True)

    def pitch(self) -> Bits:
        """A port's array has whole quads, row by row."""
        return (self.size[0] + 1) & ~1

    def port_length(self) -> Bits:
        x, y, z = (side.resize(64) for side in self.size)
        if self.grid.stage == "compute":
            return x * y * z * self.grid.group_size
        return self.pitch().resize(64) * ((y + 1) & ~1) if self.grid.stage == "fragment" else x

    def leave(self, status: int) -> None:
        self.code.set(self._status, constant([status], 32))
        self.code.leave_for(self._exit)

    def write(self, write_gang: Callable[[], Bits | None]) -> None:
        """If gangs take turns, `write_gang` gives whether the gang is waiting at a barrier."""
        code, domain = self.code, self.domain
        setup, start, clearing = code.block("setup"), code.block("units"), code.block("clear")
        code.jump(setup)
        code.start(start)
        first, end = (Term(name, "i64", 0, True) for name in ("%first", "%end"))
        with code.counting(first, end) as counted:
            unit, cleared = domain.bits_of(counted), code.block("cleared")
            code.jump(clearing)
            code.start(cleared)
            place = self._place_of(unit)
            with code.looping() as go_on_if:
                waiting = code.holding(constant([0], 1))
                with code.counting(constant([0], 32), self._gang_count(unit).term) as gang:
                    self._enter(unit, place, domain.bits_of(gang))
                    waits = write_gang()
                    if waits is not None:
                        code.set(waiting, (waits | domain.bits_of(code.get(waiting))).term)
                go_on_if(code.get(waiting))
        self.leave(interface.OK)
        code.jump(self._exit)

        # Only now is it known how much memory the shader needs, and what of the launch.
        code.start(clearing)
        if self.of_unit.size:
            self.addresses.fill_with_zeros(self.of_unit.start, self.of_unit.size)
        code.jump(cleared)
        code.start(setup)
        self._set_up(domain.bits_of(end))
        code.jump(start)
        code.start(self._exit)
        code.line(code.call("free", "void", 0, Term("%workspace", "i8*")))
        code.line(f"ret {code.get(self._status).typed}")

    def _set_up(self, end: Bits) -> None:
        code, lines, total = self.code, [], 0
        for area in (self.of_launch, self.of_unit, self.of_gang):
            size = aligned(area.size, CACHE_LINE)
            lines.append(f"{area.start.term.text} = add i64 %workspace.aligned, {total}")
            lines.append(f"{area.stride.term.text} = add i64 0, {size}")
            total += size * (self.gangs if area is self.of_gang and self.takes_turns else 1)
        if total > MAX_INPUT_BYTES:
            limit = f"the limit of {MAX_INPUT_BYTES >> 20} MiB"
            raise NirError(f"the shader's variables take {total:,} bytes, past {limit}")
        sizes = constant([total + CACHE_LINE], 64), constant([1], 64)
        code.function.entry.lines[:0] = [
            f"%workspace = {code.call('calloc', 'i8*', 0, *sizes)}",
            "%workspace.start = ptrtoint i8* %workspace to i64",
            f"%workspace.past = add i64 %workspace.start, {CACHE_LINE - 1}",
            f"%workspace.aligned = and i64 %workspace.past, {-CACHE_LINE}",
            *lines,
        ]
        with code.when(code.effect("i1", 0, "icmp eq i8* %workspace, null"), rare=True):
            self.leave(interface.OUT_OF_MEMORY)
        is_good = ~(self._unit_count() < end)
        for requirement in self.requirements:
            is_good &= requirement
        with code.when((~is_good).term, rare=True):
            self.leave(interface.BAD_LAUNCH)

    def _unit_count(self) -> Bits:
        x, y, z = (side.resize(64) for side in self.size)
        if self.grid.stage == "compute":
            return x * y * z
        if self.grid.stage == "fragment":
            return (y + 1) >> 1
        return (x + (VERTICES_PER_UNIT - 1)) // x.constant(VERTICES_PER_UNIT)

    def _gang_count(self, unit: Bits) -> Bits:
        if self.grid.stage == "compute":
            return self.domain.number(self.gangs)
        if self.grid.stage == "fragment":
            count = self.pitch() * 2
        else:
            left = self.size[0] - unit.resize(32) * VERTICES_PER_UNIT
            count = select(left < VERTICES_PER_UNIT, left, left.constant(VERTICES_PER_UNIT))
        return (count + (self.code.lanes - 1)) // count.constant(self.code.lanes)

    def _place_of(self, unit: Bits) -> list[Bits]:
        if self.grid.stage != "compute":
            return []
        x, y = (side.resize(64) for side in self.size[:2])
        row = unit // x
        return [part.resize(32) for part in (unit % x, row % y, row // y)]

    def _enter(self, unit: Bits, place: list[Bits], gang: Bits) -> None:
        is_alone = self.grid.stage == "compute" and self.gangs == 1
        self.gang = gang = gang.constant(0) if is_alone else gang
        if self.takes_turns:
            self.private = self.of_gang.start + self.of_gang.stride * gang.resize(64)
        zero = self.domain.number(0)
        self.builtins = {"BaseVertex": [zero], "BaseInstance": [zero]}
        if self.grid.stage == "compute":
            self._enter_workgroup(unit.resize(32), place, gang * self.code.lanes)
        elif self.grid.stage == "fragment":
            self._enter_rows(unit.resize(32) * 2, gang * (self.code.lanes // 2))
        else:
            self.row_start = unit.resize(32) * VERTICES_PER_UNIT + gang * self.code.lanes
            self.id = self.row_start + self.lane
            self.live = self.id < self.size[0]
        self.builtins |= {"VertexIndex": [self.id], "HelperInvocation": [self.padding]}

    def _enter_workgroup(self, unit: Bits, group: list[Bits], first: Bits) -> None:
        sides, lanes, number = self.grid.local_size, self.code.lanes, self.domain.number
        index, local = first + self.lane, []
        for axis, side in enumerate(sides):
            step = math.prod(sides[:axis])
            parts = [part // number(step) % number(side) for part in (first, self.lane)]
            # Where gangs and rows do not cut each other, the gang's part and the lane's add up.
            nests = all(n % lanes == 0 or lanes % n == 0 for n in (step, step * side))
            whole = index // number(step) % number(side)
            local.append(number(0) if side == 1 else parts[0] + parts[1] if nests else whole)
        if sides[1] * sides[2] == 1:
            local[0] = index
        if self.grid.group_size % lanes:
            self.live = index < self.grid.group_size
        self.row_start = unit * self.grid.group_size + first
        self.id = self.row_start + self.lane
        self.builtins |= {
            "LocalInvocationIndex": [index],
            "LocalInvocationId": local,
            "WorkgroupId": group,
            "WorkgroupSize": [number(side) for side in sides],
            "NumWorkgroups": self.size,
            "GlobalInvocationId": [g * n + i for g, n, i in zip(group, sides, local, strict=True)],
        }

    def _enter_rows(self, top: Bits, left: Bits) -> None:
        width, height = self.size[:2]
        x = left + (((self.lane >> 2) << 1) + (self.lane & 1))
        y = top + ((self.lane >> 1) & 1)
        self.live = x < self.pitch()
        self.padding = ~((x < width) & (y < height))
        self.id, self.row_start = y * width + x, top * self.pitch() + left
        centre = [(side.to_float(32, signed=True) + 0.5).as_bits() for side in (x, y)]
        self.builtins["FragCoord"] = centre
