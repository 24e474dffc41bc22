"""The work that exists only for the sake of some uses, and so could move to where they are."""

from __future__ import annotations

import heapq
from typing import Final

from nirkit.ir.core.graph import Block, Body, Instr, Phi, Src
from nirkit.ir.core.instructions import Const, Intrinsic, LoadSymbol, Undef
from nirkit.ir.core.shader import Function
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.effects import is_convergent, is_pure
from nirkit.passes.analysis.cost import instruction_time
from nirkit.passes.analysis.pressure import Pressure

_LEAST_ROOM: Final = 2  # the estimate of pressure is no finer than this


def affordable_cone(
    uses: list[Src], end: Block, pressure: Pressure, most: int = MAX_INSTRUCTIONS
) -> Cone:
    """What may move to just after `end`, given the room in the blocks that it passes."""
    cone = Cone(uses, end.parent, pressure, max(_LEAST_ROOM, pressure.room(end, end)), most)
    if cone.registers > _LEAST_ROOM:
        room = pressure.room(cone.members[-1].block, end)
        if cone.registers > room:
            return Cone(uses, end.parent, pressure, max(_LEAST_ROOM, room), most)
    return cone


def number_instructions(function: Function) -> None:
    """`Cone` needs each `mark` to follow program order."""
    for number, instr in enumerate(function.instructions()):
        instr.mark = number


class Cone:
    """The movable instructions directly in `body` that feed nothing but `uses`, last first.

    Moving them later frees their results and keeps their operands alive instead. The cone ends
    where that would take more than `room` further registers, or at `most` instructions.
    """

    def __init__(
        self, uses: list[Src], body: Body, pressure: Pressure, room: int, most: int
    ) -> None:
        self.members: list[Instr] = []
        self.time = 0
        self.registers = 0
        self._body = body
        self._pressure = pressure
        self._inside: set[Src] = set()
        self._seen: set[Instr] = set()
        self._candidates: list[tuple[int, int, Instr]] = []
        self._reach(uses)
        self._grow(room, most)

    def _reach(self, uses: list[Src]) -> int:
        """Give the registers of the values that these are the first uses to need."""
        registers = 0
        for use in uses:
            self._inside.add(use)
            value = use.value
            if value not in self._seen:
                self._seen.add(value)
                registers += self._pressure.registers(value)
                if value.block.parent is self._body and self._is_movable(value):
                    heapq.heappush(self._candidates, (-value.mark, len(self._seen), value))
        return registers

    def _is_movable(self, instr: Instr) -> bool:
        """Uniform loads stay together. They take no registers, and a driver fetches them at once
        and early, whereas an arm would have to wait for its own.
        """
        if isinstance(instr, (Phi, Const, Undef, LoadSymbol)):
            return False
        if isinstance(instr, Intrinsic) and not self._pressure.divergence.is_divergent(instr):
            return False
        return is_pure(instr) and not is_convergent(instr)

    def _grow(self, room: int, most: int) -> None:
        found: list[Instr] = []
        count = time = registers = 0
        while self._candidates and len(found) < most:
            instr = heapq.heappop(self._candidates)[2]
            if not self._is_read_only_inside(instr):
                continue
            found.append(instr)
            time += instruction_time(instr)
            registers += self._reach(instr.srcs) - self._pressure.registers(instr)
            if registers <= room:
                count, self.time, self.registers = len(found), time, registers
        self.members = found[:count]

    def _is_read_only_inside(self, value: Instr) -> bool:
        use = value.first_use
        while use is not None and use in self._inside:
            use = use.next_use
        return use is None

    def move_to(self, arm: Body, end: Block) -> None:
        if self.registers > 0:
            self._pressure.spend(self.members[-1].block, end, self.registers)
        for instr in self.members:
            instr.detach()
            arm.first.insert(instr, arm.first.after_phis())
