"""The back end's own IR: a flat list of machine instructions, with structured control among them.

Registers are virtual until allocation. A register has four lanes, and lane `l` of register `r` is
the node `4 * r + l` to the passes that work by lane.
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.vec4.operations import CONTROL, ENDLOOP, FILL, LOOP, SPILL, Operation

LANES: Final = 4
LETTERS: Final = "xyzw"
NO_REGISTER: Final = -1
DEFAULT_REGISTERS: Final = 24
MAX_REGISTERS: Final = 256
MAX_CONSTANT_WORDS: Final = 4  # an instruction carries one 128-bit constant


class Operand:
    """Lanes of a register, or inline constants. In an address or a resource they are the index."""

    def __init__(
        self, register: int, swizzle: tuple[int, ...] = (), constants: tuple[int, ...] = ()
    ) -> None:
        self.register = register
        self.swizzle = swizzle
        self.constants = constants
        self.negate = False
        self.absolute = False
        self.is_address = False
        self.offset = 0  # of an address
        self.resource = ""  # a variable or a specialisation constant of the interface
        self.slot = -1  # a spill slot, whose lanes `swizzle` then names
        self.role = ""  # in a texture operation

    @property
    def width(self) -> int:
        return len(self.swizzle) or len(self.constants)

    @property
    def is_modified(self) -> bool:
        return self.negate or self.absolute

    def select(self, lanes: tuple[int, ...]) -> Operand:
        """Some of its lanes, as a new operand."""
        if self.constants:
            chosen = Operand(NO_REGISTER, (), tuple([self.constants[lane] for lane in lanes]))
        else:
            chosen = Operand(self.register, tuple([self.swizzle[lane] for lane in lanes]))
        chosen.negate, chosen.absolute, chosen.slot = self.negate, self.absolute, self.slot
        return chosen


class Instruction:
    """Writes `lanes` of the register `target`.

    Unless the operation is per-lane, `picks` says which part of its result each of them gets.
    """

    def __init__(
        self,
        operation: Operation,
        operands: list[Operand],
        target: int = NO_REGISTER,
        lanes: tuple[int, ...] = (),
    ) -> None:
        self.operation = operation
        self.operands = operands
        self.target = target
        self.lanes = lanes
        self.picks = tuple(range(len(lanes)))
        self.saturate = False
        self.attributes: dict[str, str] = {}
        self.is_ordered = False  # it keeps its place among the others that are
        self.line = 0

    def nodes_read(self) -> list[int]:
        return [
            operand.register * LANES + lane
            for operand in self.operands
            if operand.register >= 0
            for lane in operand.swizzle
        ]

    def nodes_written(self) -> list[int]:
        return [self.target * LANES + lane for lane in self.lanes]

    def keep_lanes(self, positions: tuple[int, ...]) -> None:
        """Write only these of its lanes, or write them in this order."""
        self.lanes = tuple([self.lanes[at] for at in positions])
        if self.operation.per_lane:
            self.operands = [operand.select(positions) for operand in self.operands]
        else:
            self.picks = tuple([self.picks[at] for at in positions])

    def rename(self, nodes: dict[int, int]) -> None:
        """Move each lane to another. The lanes of one register must stay together."""
        for operand in self.operands:
            if operand.register >= 0:
                moved = [nodes[operand.register * LANES + lane] for lane in operand.swizzle]
                operand.register = moved[0] // LANES
                operand.swizzle = tuple([node % LANES for node in moved])
        if self.lanes:
            moved = [nodes[node] for node in self.nodes_written()]
            self.target = moved[0] // LANES
            self.lanes = tuple([node % LANES for node in moved])


class Program:
    def __init__(self) -> None:
        self.code: list[Instruction] = []
        self.registers = 0

    def new_register(self) -> int:
        self.registers += 1
        return self.registers - 1

    def loop_depths(self) -> list[int]:
        depths, depth = [], 0
        for instruction in self.code:
            depth += int(instruction.operation is LOOP) - int(instruction.operation is ENDLOOP)
            depths.append(depth)
        return depths

    def counts(self) -> dict[str, int]:
        """What an allocated program costs. The words that only close a construct are free."""
        operations = [instruction.operation for instruction in self.code]
        markers = [op for op in operations if op.kind == CONTROL and op.name in _MARKERS]
        used = [node for each in self.code for node in each.nodes_read() + each.nodes_written()]
        return {
            "instructions": len(operations) - len(markers),
            "registers": max(used) // LANES + 1 if used else 0,
            "spills": operations.count(SPILL),
            "fills": operations.count(FILL),
        }


_MARKERS: Final = ("endif", "loop", "continuing")
