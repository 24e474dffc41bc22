"""Where each lane of each register is live.

Instruction `i` reads at time `2 * i` and writes at `2 * i + 1`, so a result may take the lanes of
an operand that dies there.
"""

from __future__ import annotations

from bisect import bisect_right
from typing import Final

from nirkit.backend.vec4 import operations as ops
from nirkit.backend.vec4.machine import Program

_NEAR: Final = 96  # blocks


class LiveSpan:
    """A set of times, as the sorted starts and ends of half-open intervals."""

    def __init__(self) -> None:
        self.bounds: list[int] = []

    def overlaps(self, other: LiveSpan) -> bool:
        few, many = self.bounds, other.bounds
        if len(few) > len(many):
            few, many = many, few
        for at in range(0, len(few), 2):
            place = bisect_right(many, few[at])
            if place & 1 or (place < len(many) and many[place] < few[at + 1]):
                return True
        return False

    def absorb(self, other: LiveSpan) -> None:
        """The two must not overlap."""
        for at in range(0, len(other.bounds), 2):
            place = bisect_right(self.bounds, other.bounds[at])
            self.bounds[place:place] = other.bounds[at : at + 2]

    def length(self) -> int:
        return sum(self.bounds[1::2]) - sum(self.bounds[::2])


class LiveBlock:
    """The instructions from `start` to before `end`. Only the last may be a control one."""

    def __init__(self, start: int) -> None:
        self.start = start
        self.end = start
        self.predecessors: list[LiveBlock] = []
        self.written: set[int] = set()
        self.live_in: set[int] = set()
        self.live_out: set[int] = set()


class Liveness:
    """Exact for a lane that stays within a few blocks. Any other is live from first to last.

    Following every lane through every block would take quadratic time.
    """

    def __init__(self, program: Program) -> None:
        self._code = program.code
        self.blocks = _blocks(program)
        self._far = _far_reaching(program, self.blocks)
        self._propagate()

    def live_after(self, block: LiveBlock) -> set[int]:
        """The lanes live at the block's end, less far-reaching ones that it does not mention."""
        live = set(block.live_out)
        for instruction in self._code[block.start : block.end] if self._far else []:
            for node in instruction.nodes_read() + instruction.nodes_written():
                if node in self._far and self._far[node].bounds[1] >= 2 * block.end:
                    live.add(node)
        return live

    def spans(self) -> dict[int, LiveSpan]:
        """By node. A lane that is written and never read is live for that moment."""
        spans: dict[int, LiveSpan] = {}
        for block in reversed(self.blocks):
            ends = dict.fromkeys(block.live_out, 2 * block.end)
            for position in range(block.end - 1, block.start - 1, -1):
                instruction, time = self._code[position], 2 * position + 1
                for node in instruction.nodes_written():
                    _prepend(spans, node, time, ends.pop(node, time + 1))
                for node in instruction.nodes_read():
                    ends.setdefault(node, time)
            for node, end in ends.items():
                _prepend(spans, node, 2 * block.start, end)
        for span in spans.values():
            span.bounds.reverse()
        return spans | self._far

    def _propagate(self) -> None:
        pending: list[tuple[LiveBlock, set[int]]] = []
        for block in self.blocks:
            for instruction in self._code[block.start : block.end]:
                for node in instruction.nodes_read():
                    if node not in block.written and node not in self._far:
                        block.live_in.add(node)
                block.written.update(instruction.nodes_written())
            pending.append((block, set(block.live_in)))
        while pending:
            block, added = pending.pop()
            for predecessor in block.predecessors:
                new = added - predecessor.live_out
                predecessor.live_out |= new
                new = new - predecessor.written - predecessor.live_in
                if new:
                    predecessor.live_in |= new
                    pending.append((predecessor, new))


def _far_reaching(program: Program, blocks: list[LiveBlock]) -> dict[int, LiveSpan]:
    """Every lane is written before it is read, so only a loop that it enters can carry it round."""
    if len(blocks) <= _NEAR:
        return {}
    first: dict[int, int] = {}
    last: dict[int, int] = {}
    entered: dict[int, int] = {}  # by node, the start of the last outermost loop that it enters
    loop_ends: dict[int, int] = {}
    loops: list[int] = []
    for position, instruction in enumerate(program.code):
        if instruction.operation is ops.LOOP:
            loops.append(position)
        elif instruction.operation is ops.ENDLOOP:
            loop_ends[loops.pop()] = position
        for node in instruction.nodes_read() + instruction.nodes_written():
            outside = bisect_right(loops, first.setdefault(node, position))
            last[node] = position
            if outside < len(loops):
                entered[node] = loops[outside]
    starts = [block.start for block in blocks]
    far: dict[int, LiveSpan] = {}
    for node, start in first.items():
        end = max(last[node], loop_ends[entered[node]]) if node in entered else last[node]
        if bisect_right(starts, end) - bisect_right(starts, start) >= _NEAR:
            far[node] = LiveSpan()
            far[node].bounds = [2 * start + 1, 2 * end + 2]
    return far


def _prepend(spans: dict[int, LiveSpan], node: int, start: int, end: int) -> None:
    """The bounds are in reverse while they are gathered."""
    if node not in spans:
        spans[node] = LiveSpan()
    bounds = spans[node].bounds
    if bounds and bounds[-1] == end:
        bounds[-1] = start
    elif start < end:
        bounds += [end, start]


class _Open:
    """A construct whose end has not been seen yet."""

    def __init__(self, head: LiveBlock) -> None:
        self.head = head  # the block that ends in the `if`, or the first of the loop
        self.exits: list[LiveBlock] = []
        self.continues: list[LiveBlock] = []


def _blocks(program: Program) -> list[LiveBlock]:
    blocks = [LiveBlock(0)]
    ifs: list[_Open] = []
    loops: list[_Open] = []
    for position, instruction in enumerate(program.code):
        block, operation = blocks[-1], instruction.operation
        block.end = position + 1
        if operation.kind != ops.CONTROL:
            continue
        following = LiveBlock(position + 1)
        blocks.append(following)
        if operation is ops.IF:
            ifs.append(_Open(block))
            ifs[-1].exits = following.predecessors = [block]
        elif operation is ops.ELSE:
            ifs[-1].exits, following.predecessors = [block], [ifs[-1].head]
        elif operation is ops.ENDIF:
            following.predecessors = [*ifs.pop().exits, block]
        elif operation is ops.LOOP:
            loops.append(_Open(following))
            following.predecessors = [block]
        elif operation is ops.CONTINUING:
            following.predecessors, loops[-1].continues = [*loops[-1].continues, block], []
        elif operation is ops.ENDLOOP:
            loop = loops.pop()
            loop.head.predecessors += [*loop.continues, block]
            following.predecessors = loop.exits
        elif operation is ops.BREAK:
            loops[-1].exits.append(block)
        elif operation is ops.CONTINUE:
            loops[-1].continues.append(block)
    return blocks
