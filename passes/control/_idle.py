"""Find the constructs that have no effect and give no value that is used.

Marks from the effects, as in Cytron et al.'s aggressive dead code elimination: a condition is live
only if its construct is, so a chain of ifs that feed only each other goes at once.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import Choice, Loop
from nirkit.ir.core.graph import Block, Body, Construct, Instr, Jump, Phi
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.control import constructs
from nirkit.ir.ops.effects import can_remove, read_modes

# A loop that reads these may be waiting for another invocation.
_SHARED_MEMORY: Final = modes.BUFFER_MEMORY | modes.SHARED | modes.TASK_PAYLOAD


def idle_constructs(function: Function) -> list[Construct]:
    """The outermost ones, the last first."""
    marker = _Marker()
    marker.find_roots(function.body, None)
    marker.propagate()
    idle: list[Construct] = []
    marker.collect(function.body, idle)
    idle.reverse()
    return idle


class _Marker:
    def __init__(self) -> None:
        self.pending: list[Instr] = []
        self.live: set[Construct] = set()
        self.jumps: dict[Construct, list[Jump]] = {}  # by their targets
        self.waiting: set[Loop] = set()

    def find_roots(self, body: Body, loop: Loop | None) -> None:
        self._find_roots_in(body.first, loop)
        for construct in constructs(body):
            jumps = self.jumps[construct] = []
            if isinstance(construct, Loop):
                for inner in construct.bodies:
                    self.find_roots(inner, construct)
                if not any([jump.kind == "break" for jump in jumps]):
                    self.waiting.add(construct)
            else:
                for inner in construct.bodies:
                    self.find_roots(inner, loop)
            self._find_roots_in(construct.after, loop)

    def _find_roots_in(self, block: Block, loop: Loop | None) -> None:
        instr = block.first
        while instr is not None:
            instr.mark = 0
            if isinstance(instr, Jump) and instr.target is not None:
                self.jumps[instr.target].append(instr)
            elif not can_remove(instr):
                self.pending.append(instr)
            elif loop is not None and read_modes(instr) & _SHARED_MEMORY:
                self.waiting.add(loop)
            instr = instr.next

    def propagate(self) -> None:
        for loop in self.waiting:
            self._need(loop)
        pending = self.pending
        while pending:
            instr = pending.pop()
            if instr.mark:
                continue
            instr.mark = 1
            self._need(instr.block.parent.owner)
            if isinstance(instr, Phi):
                self._need(instr.block.prev)
            for src in instr.srcs:
                if not src.value.mark:
                    pending.append(src.value)

    def _need(self, construct: Construct | None) -> None:
        while construct is not None and construct not in self.live:
            self.live.add(construct)
            if isinstance(construct, Choice):
                self.pending.append(construct.branch.srcs[0].value)
            self.pending += self.jumps[construct]
            construct = construct.before.parent.owner

    def collect(self, body: Body, idle: list[Construct]) -> None:
        for construct in constructs(body):
            if construct in self.live:
                for inner in construct.bodies:
                    self.collect(inner, idle)
            else:
                idle.append(construct)
