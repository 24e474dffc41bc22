"""Build ifs and loops from a function's tree.

The IR can leave only its innermost loop. An exit from further out sets a flag, and is passed on
after each loop in between. Phis and flags are locals until the whole function has been built.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import NO_FLAGS
from nirkit.ir.core.graph import If, Instr, Loop
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import BOOL
from nirkit.ir.edit.builder import Builder, at_end
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.dispatch import begin_instruction, read_instruction
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.opaque import read_opaque
from nirkit.ir.spirv.reader.structure import (
    SHALLOW,
    Case,
    Code,
    Exit,
    Node,
    Repetition,
    Selection,
    Switch,
    Target,
)
from nirkit.ir.spirv.reader.values import malformed

_LONGEST_ELSE_IF: Final = 16


class _Open:
    """A loop that is being built, the targets that it serves, and those that pass through it."""

    def __init__(self, loop: Loop, targets: list[Target]) -> None:
        self.loop = loop
        self.targets = targets
        self.passing: list[Target] = []


class ControlBuilder:
    def __init__(self, frame: Frame, phis: dict[int, Variable]) -> None:
        self.frame = frame
        self.phis = phis
        self.flags: dict[Target, Variable] = {}
        self.needs_repair = False  # whether some path was added that can never be taken
        self._loops: list[_Open] = []
        self._depth = -1

    def build(self, nodes: list[Node]) -> None:
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise NirError(f"control flow is nested deeper than the limit of {MAX_NESTING} levels")
        for node in nodes:
            if self.frame.block.jump is not None:
                break
            if isinstance(node, Code):
                self._code(node)
            elif isinstance(node, Exit):
                self._exit(node.target, True)
            elif isinstance(node, Selection):
                self._selection(node)
            elif isinstance(node, Repetition):
                self._repetition(node)
            else:
                assert isinstance(node, Switch)
                self._switch(node)
        self._depth -= 1

    def _code(self, code: Code) -> None:
        frame = self.frame
        frame.epoch += 1
        frame.located = NO_FLAGS
        for inst in code.instructions:
            begin_instruction(frame, inst)
            if inst[0] == op.OpPhi:
                frame.values[inst[2]] = aggregates.load(frame, frame.deref_var(self.phis[inst[2]]))
            else:
                read_instruction(frame, inst)
        inst = frame.module.current = code.terminator
        frame.flags = frame.located
        for phi, id in code.outgoing:
            variable, value = self.phis[phi], frame.value(id)
            if value.type is not variable.type:
                raise malformed(f"%{id} does not have the type of the phi %{phi}")
            aggregates.store(frame, frame.deref_var(variable), value)
        if inst[0] == op.OpReturnValue:
            value = frame.value(inst[1])
            if frame.result is None or frame.result.type is not value.type:
                raise malformed(f"%{inst[1]} is not what the function returns")
            aggregates.store(frame, frame.result, value)
        elif inst[0] == op.OpUnreachable:
            frame.jump("unreachable")
        elif inst[0] in (op.OpKill, op.OpTerminateInvocation):
            frame.intrinsic("terminate", [])
            frame.jump("halt")
        elif inst[0] in vocabulary.OPAQUE_TERMINATORS:
            read_opaque(frame, inst)
            frame.jump("halt")

    def _exit(self, target: Target, raise_flag: bool) -> None:
        frame = self.frame
        if target.jump == "return" or target in self._loops[-1].targets:
            frame.jump(target.jump)
            return
        inner = self._loops[-1]
        if target not in self.flags:
            self.flags[target] = frame.function.add_local("", BOOL)
        if target not in inner.passing:
            inner.passing.append(target)
            _set(at_end(inner.loop.before), self.flags[target], False)
        if raise_flag:
            _set(frame, self.flags[target], True)
        frame.jump("break")
        self.needs_repair = True

    def _begin(self, targets: list[Target]) -> Loop:
        loop = self.frame.begin_loop()
        self._loops.append(_Open(loop, targets))
        return loop

    def _end(self) -> None:
        frame, inner = self.frame, self._loops.pop()
        frame.leave(inner.loop)
        for target in inner.passing:
            test = frame.begin_if(frame.load(frame.deref_var(self.flags[target])))
            self._exit(target, False)
            frame.leave(test)

    def _begin_region(self, end: Target) -> None:
        """A loop of one trip, if `end` is reached from anywhere but the last place."""
        if end.exits:
            self._begin([end])
            self._depth += 1

    def _end_region(self, end: Target) -> None:
        if end.exits:
            if self.frame.block.jump is None:
                self.frame.jump("break")
            self._depth -= 1
            self._end()

    def _region(self, nodes: list[Node], end: Target) -> None:
        self._begin_region(end)
        self.build(nodes)
        self._end_region(end)

    def _selection(self, node: Selection) -> None:
        frame, header = self.frame, node.header
        frame.module.current = header.terminator
        is_choice = header.terminator[0] == op.OpBranchConditional
        condition = frame.ssa(header.terminator[1]) if is_choice else frame.boolean(True)
        self._begin_region(node.end)
        construct = frame.begin_if(condition)
        construct.branch.flags = frame.located
        if header.merge and header.merge[0] == op.OpSelectionMerge:
            construct.hints = vocabulary.hints_of("SelectionControl", header.merge[2:])
        self.build(node.arms[0])
        frame.enter(construct.else_body)
        self.build(node.arms[1])
        frame.leave(construct)
        self._end_region(node.end)
        self.needs_repair = self.needs_repair or not is_choice

    def _repetition(self, node: Repetition) -> None:
        loop = self._begin([node.end, node.next])
        loop.hints = vocabulary.hints_of("LoopControl", node.header.merge[3:])
        self.build(node.body)
        if node.continuing:
            if node.next.exits:
                self.frame.enter(loop.add_continue_body())
            self._region(node.continuing, node.back)
        self._end()

    def _switch(self, node: Switch) -> None:
        frame, chains = self.frame, node.chains
        frame.module.current = node.header.terminator
        selector = frame.ssa(node.header.terminator[1])
        hints = vocabulary.hints_of("SelectionControl", node.header.merge[2:])
        nested = len(chains) <= _LONGEST_ELSE_IF and self._depth < SHALLOW
        self._begin_region(node.end)
        depth = self._depth
        ifs: list[If] = []
        for chain in chains:
            frame.flags = NO_FLAGS
            if chain is chains[-1] and (nested or len(chains) == 1):
                self._chain(chain, self._tests(node, selector, chain[:-1]))
                continue
            if not nested and len(chain) == 1 and not chain[0].body:
                continue
            tests = self._tests(node, selector, chain)
            construct = frame.begin_if(tests[-1])
            construct.hints = list(hints)
            self._chain(chain, tests)
            if nested:
                frame.enter(construct.else_body)
                ifs.append(construct)
                self._depth += 1
            else:
                frame.leave(construct)
        if ifs:
            frame.leave(ifs[0])
        self._depth = depth
        self._end_region(node.end)
        self.needs_repair = True

    def _chain(self, chain: list[Case], tests: list[Instr]) -> None:
        """The cases that fall through each other, where it is known that one of them is chosen."""
        frame = self.frame
        for index in range(len(chain) - 1):
            construct = frame.begin_if(tests[index])
            self._region(chain[index].body, chain[index + 1].start)
            frame.leave(construct)
        self.build(chain[-1].body)

    def _tests(self, node: Switch, selector: Instr, chain: list[Case]) -> list[Instr]:
        """For each case, whether it or an earlier one of its chain is chosen."""
        frame = self.frame
        tests: list[Instr] = []
        for case in chain:
            if case.is_default:
                others = [each for run in node.chains for each in run if each is not case]
                literals = [literal for each in others for literal in each.literals]
                test: Instr = frame.alu("inot", self._is_one_of(selector, literals))
            else:
                test = self._is_one_of(selector, case.literals)
            tests.append(frame.alu("ior", tests[-1], test) if tests else test)
        return tests

    def _is_one_of(self, selector: Instr, literals: list[int]) -> Instr:
        frame = self.frame
        found: Instr | None = None
        for literal in literals:
            equal = frame.alu("ieq", selector, frame.integer(literal, selector.bit_size))
            found = equal if found is None else frame.alu("ior", found, equal)
        return found if found is not None else frame.boolean(False)


def _set(builder: Builder, flag: Variable, value: bool) -> None:
    builder.store(builder.deref_var(flag), builder.boolean(value))
