"""Remove moves, by making their two sides the same lanes of one register.

Two lanes merge if they are never live together. Their registers merge with them, so a move stays if
that would make more than four lanes. Moves in loops choose first.
"""

from __future__ import annotations

from nirkit.backend.vec4.machine import LANES, Instruction, Program
from nirkit.backend.vec4.operations import ELSE, ENDIF, MOV
from nirkit.backend.vec4.registers.liveness import Liveness, LiveSpan


class _Register:
    def __init__(self, number: int) -> None:
        self.number = number
        self.lanes: list[_Lane] = []


class _Lane:
    def __init__(self, register: _Register, span: LiveSpan) -> None:
        self.register = register
        self.span = span
        self.merged_into: _Lane | None = None

    def root(self) -> _Lane:
        found = self
        while found.merged_into is not None:
            found = found.merged_into
        if found is not self:
            self.merged_into = found
        return found


def coalesce(program: Program) -> None:
    registers = [_Register(number) for number in range(program.registers)]
    spans = Liveness(program).spans()
    lanes: dict[int, _Lane] = {}
    for node in sorted(spans):
        lane = lanes[node] = _Lane(registers[node // LANES], spans[node])
        lane.register.lanes.append(lane)
    depths = program.loop_depths()
    moves = [(-depths[at], at) for at, each in enumerate(program.code) if _is_copy(each)]
    for _, position in sorted(moves):
        move = program.code[position]
        targets = [lanes[node].root() for node in move.nodes_written()]
        _try_merging(targets, [lanes[node].root() for node in move.nodes_read()])
    nodes: dict[int, int] = {}
    for node, lane in lanes.items():
        register = lane.root().register
        nodes[node] = register.number * LANES + register.lanes.index(lane.root())
    rename_lanes(program, nodes)


def rename_lanes(program: Program, nodes: dict[int, int]) -> None:
    """Also drops the lanes of moves that this leaves with nothing to do."""
    kept: list[Instruction] = []
    for instruction in program.code:
        instruction.rename(nodes)
        if _is_copy(instruction):
            written, read = instruction.nodes_written(), instruction.nodes_read()
            moving = [at for at in range(len(written)) if written[at] != read[at]]
            if not moving:
                continue
            instruction.keep_lanes(tuple(moving))
        elif instruction.operation is ENDIF and kept[-1].operation is ELSE:
            kept.pop()
        kept.append(instruction)
    program.code = kept


def _is_copy(instruction: Instruction) -> bool:
    return instruction.operation is MOV and instruction.operands[0].register >= 0


def _try_merging(targets: list[_Lane], sources: list[_Lane]) -> None:
    pairs = [(a, b) for a, b in zip(targets, sources, strict=True) if a is not b]
    involved = {lane for pair in pairs for lane in pair}
    if len(involved) < 2 * len(pairs) or any([a.span.overlaps(b.span) for a, b in pairs]):
        return
    kept, other = targets[0].register, sources[0].register
    if kept is not other:
        if len(kept.lanes) + len(other.lanes) - len(pairs) > LANES:
            return
        for lane in other.lanes:
            lane.register = kept
        kept.lanes += other.lanes
    for target, source in pairs:
        if len(target.span.bounds) < len(source.span.bounds):
            target.span, source.span = source.span, target.span
        target.span.absorb(source.span)
        source.merged_into = target
        kept.lanes.remove(source)
