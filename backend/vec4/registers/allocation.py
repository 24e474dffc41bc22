"""Give each virtual register lanes of a real one, spilling those that do not fit.

Swizzles are free, so any lanes will do, and four scalars can share a register. Wide values choose
first, which packs best. If something is then left over, values choose by how much a register is
worth to them (Chow and Hennessy, "The Priority-Based Coloring Approach to Register Allocation").
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.vec4.machine import LANES, Program
from nirkit.backend.vec4.registers.coalescing import rename_lanes
from nirkit.backend.vec4.registers.liveness import Liveness, LiveSpan
from nirkit.backend.vec4.registers.spilling import spill
from nirkit.ir.errors import NirError

_ITERATIONS: Final = 8  # what a loop is taken to run
_DEEPEST: Final = 4


class _Value:
    """A virtual register."""

    def __init__(self, number: int) -> None:
        self.number = number
        self.nodes: list[int] = []
        self.spans: list[LiveSpan] = []
        self.accesses = 0


def allocate(program: Program, registers: int) -> None:
    first_temporary = program.registers  # spilling adds those from here on, which cannot spill
    slots = 0
    while True:
        values = _values(program)
        values.sort(key=_packing_order)
        nodes, failed = _assign(values, registers, all_or_none=True)
        if failed:
            temporaries = [value for value in values if value.number >= first_temporary]
            others = [value for value in values if value.number < first_temporary]
            nodes, failed = _assign(temporaries + sorted(others, key=_worth_order), registers)
        if not failed:
            rename_lanes(program, nodes)
            return
        if max(failed) >= first_temporary:
            raise NirError(f"one instruction of this shader needs more than {registers} registers")
        spill(program, {number: slots + at for at, number in enumerate(failed)})
        slots += len(failed)


def _values(program: Program) -> list[_Value]:
    values: dict[int, _Value] = {}
    spans = Liveness(program).spans()
    for node in sorted(spans):
        number = node // LANES
        if number not in values:
            values[number] = _Value(number)
        values[number].nodes.append(node)
        values[number].spans.append(spans[node])
    for instruction, depth in zip(program.code, program.loop_depths(), strict=True):
        for number in [instruction.target, *[each.register for each in instruction.operands]]:
            if number >= 0:
                values[number].accesses += _ITERATIONS ** min(depth, _DEEPEST)
    return list(values.values())


def _packing_order(value: _Value) -> tuple[int, int]:
    return -len(value.nodes), min([span.bounds[0] for span in value.spans])


def _worth_order(value: _Value) -> float:
    return -value.accesses / sum([span.length() for span in value.spans])


def _assign(
    values: list[_Value], registers: int, all_or_none: bool = False
) -> tuple[dict[int, int], list[int]]:
    """The real node of each virtual one, and the virtual registers that found no place.

    With `all_or_none`, it stops at the first of those.
    """
    taken = [[LiveSpan() for _ in range(LANES)] for _ in range(registers)]
    nodes: dict[int, int] = {}
    failed: list[int] = []
    for value in values:
        for register, occupied in enumerate(taken):
            lanes: list[int] = []
            if _fit(value.spans, occupied, lanes):
                for node, span, lane in zip(value.nodes, value.spans, lanes, strict=True):
                    occupied[lane].absorb(span)
                    nodes[node] = register * LANES + lane
                break
        else:
            failed.append(value.number)
            if all_or_none:
                break
    return nodes, failed


def _fit(spans: list[LiveSpan], occupied: list[LiveSpan], lanes: list[int]) -> bool:
    """Extend `lanes` to one free lane for each span."""
    if len(lanes) == len(spans):
        return True
    for lane in range(LANES):
        if lane not in lanes and not occupied[lane].overlaps(spans[len(lanes)]):
            lanes.append(lane)
            if _fit(spans, occupied, lanes):
                return True
            lanes.pop()
    return False
