"""The blocks of a SPIR-V function as they are written: their edges, phis and terminators."""

from __future__ import annotations

from nirkit.backend.spirv.debug_code import DebugCode
from nirkit.backend.spirv.values import Code
from nirkit.backend.spirv.words import (
    write,
)
from nirkit.ir.core.constructs import If
from nirkit.ir.core.flags import Location
from nirkit.ir.core.graph import Block, Construct, Instr, Jump, Phi
from nirkit.ir.core.types import Type
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import kind_of, vector_of


class OutputBlock:
    """A block that is branched to, with the values that each edge brings for its phis."""

    def __init__(self, label: int, phis: list[Phi]) -> None:
        self.label = label
        self.phis = phis
        self.labels: list[int] = []
        self.values: list[list[int]] = []
        self.results: list[int] = []  # the ID of each OpPhi; 0 where there is none
        self.words: list[int] = []
        self.follows_exit = False  # its one edge is the other side of a break
        self.continue_operand = 0  # in a loop's header, where in `words` the continue target is


class Blocks:
    """Code goes to the block opened last. After its terminator, nothing `is_live`."""

    def __init__(self, code: Code, debug: DebugCode | None) -> None:
        self.debug = debug
        self.code = code
        self.module = code.module
        self.opened: list[OutputBlock] = []
        self.is_live = False
        self.breaks: dict[Construct, OutputBlock] = {}
        self.continues: dict[Construct, OutputBlock] = {}
        self.loop_merge: list[int] = []  # while the current block is a loop's header
        self.location: Location | None = None

    def write(self, section: list[int]) -> None:
        for block in self.opened:
            write(section, op.OpLabel, [block.label])
            if block is self.opened[0]:
                section += self.code.declarations
            for index, id in enumerate(block.results):
                if id:
                    words = [self.module.type(self.type_of(block.phis[index])), id]
                    for label, values in zip(block.labels, block.values, strict=True):
                        words += [values[index], label]
                    write(section, op.OpPhi, words)
            if self.debug is None:
                section += block.words
            else:
                self.debug.weave(block.label, block.words, section, block is self.opened[0])

    def new(self, block: Block | None = None) -> OutputBlock:
        return OutputBlock(self.module.new_id(), [] if block is None else block.phis())

    def type_of(self, phi: Phi) -> Type:
        return vector_of(self.code.inference.flexible_kind(phi), phi.components)

    def open(self, target: OutputBlock) -> None:
        self.opened.append(target)
        self.code.words = target.words
        self.is_live = True
        self.location = None
        if self.debug is not None:
            self.debug.open(target.label)

    def join(self, target: OutputBlock) -> list[int]:
        """Open a block whose edges are all known; returns the value of each of its phis."""
        self.open(target)
        if not target.labels:
            return [self.module.undefined(self.type_of(phi)) for phi in target.phis]
        found: list[int] = []
        for index in range(len(target.phis)):
            first = target.values[0][index]
            agree = all(values[index] == first for values in target.values)
            target.results.append(0 if agree else self.module.new_id())
            found.append(target.results[index] or first)
        return found

    def enter(self, target: OutputBlock) -> None:
        """As `_join`, and the phis take those values. With no edge, the block is unreachable."""
        values = self.join(target)
        if not target.labels:
            self.end(op.OpUnreachable, [])
            return
        for index, phi in enumerate(target.phis):
            if target.results[index]:
                self.code.finish(phi, values[index], self.type_of(phi))
            else:
                self.code.define(phi, values[index], self.type_of(phi))

    def edge(self, target: OutputBlock, pred: Block) -> int:
        """Note that the current block, as `pred`, is about to branch to `target`."""
        values: list[int] = []
        for phi in target.phis:
            src = phi.incoming(pred)
            assert src is not None
            values.append(self.code.get(src, kind_of(self.type_of(phi))))
        if self.debug is not None:
            self.debug.edge(target.label, pred)
        return self.edge_with(target, values)

    def edge_with(self, target: OutputBlock, values: list[int]) -> int:
        target.labels.append(self.opened[-1].label)
        target.values.append(values)
        return target.label

    def end(self, opcode: int, operands: list[int]) -> None:
        if opcode not in (op.OpBranch, op.OpBranchConditional):
            self.leave_header()
        if self.loop_merge:
            self.opened[-1].continue_operand = len(self.code.words) + 2
            self.code.effect(op.OpLoopMerge, self.loop_merge)
            self.loop_merge = []
        self.code.effect(opcode, operands)
        self.is_live = False

    def leave_header(self) -> None:
        """A loop's header can end in nothing but a branch without a merge of its own."""
        if self.loop_merge:
            rest = self.new()
            self.end(op.OpBranch, [rest.label])
            self.open(rest)

    def jump_target(self, jump: Jump | None) -> OutputBlock | None:
        if jump is None or jump.target is None:
            return None
        return (self.breaks if jump.kind == "break" else self.continues)[jump.target]

    def branch(
        self,
        condition: int,
        yes: OutputBlock,
        no: OutputBlock,
        merge: OutputBlock,
        construct: If | None,
    ) -> None:
        self.leave_header()
        hints, weights = ([], []) if construct is None else (construct.hints, construct.weights)
        control = vocabulary.control_words("SelectionControl", hints)
        self.code.effect(op.OpSelectionMerge, [merge.label, *control])
        self.end(op.OpBranchConditional, [condition, yes.label, no.label, *weights])

    def locate(self, instr: Instr) -> None:
        new, old = instr.flags.location, self.location
        if new is None or new is old:
            return
        if self.debug is not None:
            self.debug.locate(new)
        elif old is None or (new.line, new.column, new.file) != (old.line, old.column, old.file):
            self.code.effect(op.OpLine, [self.module.string(new.file), new.line, new.column])
        self.location = new
