"""The cost model's estimate of register pressure: how many 32-bit registers an invocation needs.

A GPU hides latency by running many invocations at once, and they share one register file. So a
pass that makes values live longer asks here how much room there is. A value counts from its
definition to its last use in program order, and through the whole of any loop that it enters.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Loop, successors
from nirkit.ir.core.graph import Block, Construct, Instr, Phi
from nirkit.ir.core.instructions import Alu, Const, Deref, LoadSymbol, Undef
from nirkit.ir.core.shader import Function
from nirkit.passes.analysis.cache import PRESSURE, cached
from nirkit.passes.analysis.divergence import function_divergence

# Up to about here, desktop GPUs run as many invocations as they can hold.
_COMFORTABLE: Final = 28


def function_pressure(function: Function) -> Pressure:
    return cached(PRESSURE, function, Pressure)


def lane_registers(value: Instr) -> int:
    """What it takes if it differs between invocations. Constants and addresses are operands."""
    if value.bit_size == 1 or isinstance(value, (Const, Deref, Undef, LoadSymbol)):
        return 0
    return (value.components * max(value.bit_size, 16) + 31) // 32


class Pressure:
    def __init__(self, function: Function) -> None:
        self.divergence = function_divergence(function)
        self._blocks = function.blocks()
        self._peaks = [0] * len(self._blocks)
        self._measure()
        self.peak: int = max(self._peaks)

    def registers(self, value: Instr) -> int:
        """A uniform value is held once for all invocations, unless float arithmetic makes it."""
        is_float = isinstance(value, Alu) and value.op.result_type == "float"
        return lane_registers(value) if is_float or self.divergence.is_divergent(value) else 0

    def room(self, first: Block, last: Block) -> int:
        """How many more registers may be live in these blocks at no cost to the shader.

        Its highest peak decides how many invocations fit, so there is room up to that.
        """
        return max(self.peak, _COMFORTABLE) - max(self._peaks[first.index : last.index + 1])

    def spend(self, first: Block, last: Block, registers: int) -> None:
        """Note that more are now live there. The caller must report progress."""
        for index in range(first.index, last.index + 1):
            self._peaks[index] += registers

    def _measure(self) -> None:
        """Backwards, so that a value comes alive at its last use."""
        born: dict[Instr, int] = {}
        entering = self._values_entering_loops()
        live = 0
        for block in reversed(self._blocks):
            needed = entering.get(block.parent.owner, []) if _ends_loop(block) else []
            for value in needed + _read_at_end(block):
                if value not in born:
                    born[value] = self.registers(value)
                    live += born[value]
            peak = live
            instr = block.last
            while instr is not None:
                live -= born.get(instr, 0)
                born[instr] = 0
                if not isinstance(instr, Phi):
                    for src in instr.srcs:
                        if src.value not in born:
                            born[src.value] = self.registers(src.value)
                            live += born[src.value]
                peak = max(peak, live)
                instr = instr.prev
            self._peaks[block.index] = peak

    def _values_entering_loops(self) -> dict[Construct | None, list[Instr]]:
        """For each loop, what it reads from before it and from within any loop around it."""
        entering: dict[Construct | None, list[Instr]] = {}
        around: list[Loop] = []
        for block in self._blocks:
            if around and around[-1].after is block:
                around.pop()
            if around:
                read = [src.value for i in block.instructions() for src in i.srcs if not src.pred]
                for value in read + _read_at_end(block):
                    for loop in around:
                        if value.block.index <= loop.before.index:
                            entering.setdefault(loop, []).append(value)
                            break
            if isinstance(block.next, Loop):
                around.append(block.next)
        return entering


def _ends_loop(block: Block) -> bool:
    owner = block.parent.owner
    return isinstance(owner, Loop) and block is owner.bodies[-1].last


def _read_at_end(block: Block) -> list[Instr]:
    """By the phis of its successors."""
    read: list[Instr] = []
    for successor in successors(block):
        for phi in successor.phis():
            src = phi.incoming(block)
            if src is not None:
                read.append(src.value)
    return read
