"""Order each block so that few lanes are live at once.

A list scheduler that works from the bottom. Among the instructions that are ready it takes the one
that leaves the fewest lanes live, and on a tie the one that became ready last, which finishes one
expression before it starts another. A block keeps its order unless the new one has a lower peak.
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.vec4.machine import Instruction, Program
from nirkit.backend.vec4.operations import ALU, CONTROL
from nirkit.backend.vec4.registers.liveness import Liveness

_WINDOW: Final = 24  # how many ready instructions are compared, so that the time is linear


def schedule(program: Program) -> None:
    liveness = Liveness(program)
    for block in liveness.blocks:
        start, end, live = block.start, block.end, liveness.live_after(block)
        if end > start and program.code[end - 1].operation.kind == CONTROL:
            end -= 1
            live.update(program.code[end].nodes_read())
        if end - start > 2:
            old = program.code[start:end]
            new = _reordered(old, set(live))
            if _peak(new, set(live)) < _peak(old, set(live)):
                program.code[start:end] = new


def _reordered(code: list[Instruction], live: set[int]) -> list[Instruction]:
    earlier = _dependences(code)
    waiting = [0] * len(code)
    for found in earlier:
        for position in found:
            waiting[position] += 1
    reads = [set(instruction.nodes_read()) for instruction in code]
    writes = [set(instruction.nodes_written()) for instruction in code]
    ready = [position for position in range(len(code)) if not waiting[position]]
    order: list[Instruction] = []
    while ready:
        best, least = 0, 1 << 30
        for at in range(max(0, len(ready) - _WINDOW), len(ready)):
            position = ready[at]
            growth = len(reads[position] - live) - len(writes[position] & live)
            if growth <= least:
                best, least = at, growth
        position = ready.pop(best)
        order.append(code[position])
        live -= writes[position]
        live |= reads[position]
        for needed in earlier[position]:
            waiting[needed] -= 1
            if not waiting[needed]:
                ready.append(needed)
    order.reverse()
    return order


def _dependences(code: list[Instruction]) -> list[list[int]]:
    """For each instruction, those that must come before it."""
    writer: dict[int, int] = {}
    readers: dict[int, list[int]] = {}
    last_ordered = last_exit = -1
    found: list[list[int]] = []
    for position, instruction in enumerate(code):
        needed: set[int] = set()
        for node in instruction.nodes_read():
            needed.add(writer.get(node, -1))
            readers.setdefault(node, []).append(position)
        for node in instruction.nodes_written():
            needed.add(writer.get(node, -1))
            needed.update(readers.pop(node, []))
            writer[node] = position
        if instruction.is_ordered:
            needed.add(last_ordered)
            last_ordered = position
        if instruction.operation.kind != ALU:  # a discard may be what keeps an access in range
            needed.add(last_exit)
        if instruction.operation.ends:
            last_exit = position
        found.append(sorted(needed - {-1, position}))
    return found


def _peak(code: list[Instruction], live: set[int]) -> int:
    peak = len(live)
    for instruction in reversed(code):
        live.difference_update(instruction.nodes_written())
        live.update(instruction.nodes_read())
        peak = max(peak, len(live))
    return peak
