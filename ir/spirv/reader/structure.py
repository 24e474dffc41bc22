"""From a function's blocks and merge instructions to a tree.

Each branch to the edge of a construct is first an `Exit` from it. Exits that are the last thing
their construct does are then dropped, so only selections that keep some need a loop to break from.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.values import malformed

_SHALLOW: Final = 64  # up to this depth, nesting is preferred where there is a choice


class Node:
    pass


class BasicBlock(Node):
    """A SPIR-V block. As a node, its instructions and the phi sources that it gives."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.instructions: list[list[int]] = []
        self.merge: list[int] = []
        self.terminator: list[int] = []
        self.outgoing: list[tuple[int, int]] = []  # a phi, and its value from here
        self.selector_words = 1
        self.visited = False


class BranchTarget:
    """A place that branches leave for. `jump` is how the IR gets there from its own loop."""

    def __init__(self, jump: str = "break") -> None:
        self.jump = jump
        self.exits = 0
        self.reached = False


class Exit(Node):
    def __init__(self, target: BranchTarget) -> None:
        self.target = target
        target.exits += 1
        target.reached = True


class Selection(Node):
    def __init__(self, header: BasicBlock) -> None:
        self.header = header
        self.end = BranchTarget()
        self.arms: list[list[Node]] = [[], []]


class Repetition(Node):
    def __init__(self, header: BasicBlock) -> None:
        self.header = header
        self.end = BranchTarget()
        self.next = BranchTarget("continue")
        self.back = BranchTarget()  # the end of the continue construct
        self.body: list[Node] = []
        self.continuing: list[Node] = []


class Alternative:
    """A case of an OpSwitch."""

    def __init__(self, label: int) -> None:
        self.label = label
        self.literals: list[int] = []
        self.is_default = False
        self.start = BranchTarget()  # what the case before it falls through to
        self.falls_to: Alternative | None = None
        self.body: list[Node] = []


class SwitchNode(Node):
    """`chains` are runs of cases that fall through; the default's comes last."""

    def __init__(self, header: BasicBlock) -> None:
        self.header = header
        self.end = BranchTarget()
        self.chains: list[list[Alternative]] = []


def structure(blocks: dict[int, BasicBlock], entry: int, returns_value: bool) -> list[Node]:
    walk = _Walk(blocks)
    nodes: list[Node] = []
    walk.follow(entry, nodes, walk.returning)
    if not returns_value:
        _drop_last_exits(nodes, walk.returning)
    return nodes


def _unstructured(label: int) -> NirError:
    return NirError(
        f"unstructured control flow is not supported: block %{label} breaks the nesting"
    )


def _drop_last_exits(nodes: list[Node], target: BranchTarget) -> None:
    if nodes:
        last = nodes[-1]
        if isinstance(last, Exit) and last.target is target:
            nodes.pop()
            target.exits -= 1
    if nodes and target.exits:
        last = nodes[-1]
        if isinstance(last, Selection):
            _drop_last_exits(last.arms[0], target)
            _drop_last_exits(last.arms[1], target)
        elif isinstance(last, SwitchNode):
            for chain in last.chains:
                _drop_last_exits(chain[-1].body, target)


class _Walk:
    def __init__(self, blocks: dict[int, BasicBlock]) -> None:
        self.blocks = blocks
        self.targets: dict[int, BranchTarget] = {}  # the edges of the constructs that we are in
        self.returning = BranchTarget("return")
        self.cases: dict[BranchTarget, Alternative] = {}
        self.falling: list[Alternative] = []  # the cases that have just been branched to
        self.depth = -1

    def follow(
        self, label: int, nodes: list[Node], end: BranchTarget, entered: bool = False
    ) -> None:
        """Add what runs from `label` until it leaves. Falling off `nodes` is to reach `end`.

        With `entered`, the block starts this construct rather than being an edge or a new loop.
        """
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise NirError(f"control flow is nested deeper than the limit of {MAX_NESTING} levels")
        while label >= 0:
            if not entered and label in self.targets:
                nodes.append(self._exit(self.targets[label]))
                break
            block = self.blocks.get(label)
            if block is None:
                raise malformed(f"%{label} is not a block of this function")
            if block.merge and block.merge[0] == op.OpLoopMerge and not entered:
                label = self._loop(block, nodes)
                continue
            entered = False
            if block.visited:
                raise _unstructured(label)
            block.visited = True
            label = self._leave(block, nodes, end)
        self.depth -= 1

    def _exit(self, target: BranchTarget) -> Exit:
        if target in self.cases:
            self.falling.append(self.cases[target])
        return Exit(target)

    def _leave(self, block: BasicBlock, nodes: list[Node], end: BranchTarget) -> int:
        """Add the block and its terminator. Returns the label to go on from, or -1."""
        terminator = block.terminator
        opcode = terminator[0]
        if block.instructions or block.outgoing or opcode not in (op.OpBranch, op.OpReturn):
            nodes.append(block)
        if opcode == op.OpBranch:
            return terminator[1]
        if opcode == op.OpSwitch:
            return self._switch(block, nodes)
        if opcode in (op.OpReturn, op.OpReturnValue):
            nodes.append(Exit(self.returning))
        elif opcode == op.OpBranchConditional:
            if terminator[2] == terminator[3] and not block.merge:
                return terminator[2]
            if block.merge and block.merge[0] == op.OpSelectionMerge:
                return self._selection(block, block.merge[1], nodes)
            return self._conditional_exit(block, nodes, end)
        return -1

    def _selection(self, header: BasicBlock, merge: int, nodes: list[Node]) -> int:
        node = Selection(header)
        nodes.append(node)
        outer = self._bind(merge, node.end)
        labels = header.terminator[2:4]
        if labels[0] == labels[1]:
            # Nothing is chosen, but the construct may still be left early.
            header.terminator = [op.OpBranch, labels[0]]
            labels = labels[:1]
        elif (join := self._early_join(labels)) >= 0:
            # The same, with the real choice as its first part.
            node.header = BasicBlock(header.label)
            node.header.terminator = [op.OpBranch, join]
            self.depth += 1
            labels = [join] if self._selection(header, join, node.arms[0]) >= 0 else []
            self.depth -= 1
        for index, label in enumerate(labels):
            self.follow(label, node.arms[index], node.end)
            _drop_last_exits(node.arms[index], node.end)
        self._unbind(merge, outer)
        return merge if node.end.reached else -1

    def _early_join(self, labels: list[int]) -> int:
        """Where two arms meet before the edge of any construct, as SPIR-V lets them; or -1."""
        if labels[0] in self.targets or labels[1] in self.targets:
            return -1
        first = set(self._spine(labels[0]))
        for label in self._spine(labels[1]):
            if label in first:
                return label
        return -1

    def _spine(self, label: int) -> dict[int, None]:
        """The blocks that follow each other from here, with each construct as its header."""
        spine: dict[int, None] = {}
        while label in self.blocks and label not in self.targets and label not in spine:
            spine[label] = None
            block = self.blocks[label]
            terminator = block.terminator
            if block.merge:
                label = block.merge[1]
            elif terminator[0] == op.OpBranch:
                label = terminator[1]
            elif terminator[0] == op.OpBranchConditional:
                label = terminator[3 if terminator[2] in self.targets else 2]
        return spine

    def _conditional_exit(self, block: BasicBlock, nodes: list[Node], end: BranchTarget) -> int:
        """A branch with no merge of its own: `if (c) break`, or the rest of a body in an arm."""
        labels = block.terminator[2:4]
        if labels[0] == labels[1]:
            return labels[0]
        if (join := self._early_join(labels)) >= 0:
            return self._selection(block, join, nodes)
        node = Selection(block)
        nodes.append(node)
        for index in (0, 1):
            target = self.targets.get(labels[index])
            if target is not None and target is not end and target not in self.cases:
                node.arms[index].append(self._exit(target))
                return labels[1 - index]
        for index in (0, 1):
            if self.targets.get(labels[index]) is end and self.depth >= _SHALLOW:
                node.arms[index].append(self._exit(end))
                return labels[1 - index]
        for index in (0, 1):
            self.follow(labels[index], node.arms[index], end)
        return -1

    def _loop(self, header: BasicBlock, nodes: list[Node]) -> int:
        node, merge, continuing = Repetition(header), header.merge[1], header.merge[2]
        nodes.append(node)
        outer_merge = self._bind(merge, node.end)
        outer_continue = self._bind(continuing, node.next)
        self.follow(header.label, node.body, node.next, True)
        _drop_last_exits(node.body, node.next)
        self._unbind(continuing, outer_continue)
        if node.next.reached and continuing != header.label:
            outer_header = self._bind(header.label, node.back)
            self.follow(continuing, node.continuing, node.back)
            _drop_last_exits(node.continuing, node.back)
            self._unbind(header.label, outer_header)
        self._unbind(merge, outer_merge)
        return merge if node.end.reached else -1

    def _switch(self, header: BasicBlock, nodes: list[Node]) -> int:
        if not header.merge or header.merge[0] != op.OpSelectionMerge:
            raise _unstructured(header.label)
        node, merge = SwitchNode(header), header.merge[1]
        nodes.append(node)
        outer = self._bind(merge, node.end)
        cases = _cases(header)
        own = [case for case in cases if case.label not in self.targets]
        for case in own:
            self.targets[case.label] = case.start
            self.cases[case.start] = case
        waiting, self.falling = self.falling, []
        for case in cases:
            self._case(case, node.end)
        self.falling = waiting
        for case in own:
            del self.targets[case.label]
        self._unbind(merge, outer)
        node.chains = _chains(cases)
        return merge if node.end.reached else -1

    def _case(self, case: Alternative, end: BranchTarget) -> None:
        is_own = case.start in self.cases
        if is_own:
            del self.targets[case.label]
        self.follow(case.label, case.body, end)
        if is_own:
            self.targets[case.label] = case.start
        for following in self.falling:
            if case.falls_to is not None and case.falls_to is not following:
                raise _unstructured(case.label)
            case.falls_to = following
        self.falling.clear()
        _drop_last_exits(case.body, end if case.falls_to is None else case.falls_to.start)

    def _bind(self, label: int, target: BranchTarget) -> BranchTarget | None:
        outer = self.targets.get(label)
        self.targets[label] = target
        return outer

    def _unbind(self, label: int, outer: BranchTarget | None) -> None:
        if outer is None:
            del self.targets[label]
        else:
            self.targets[label] = outer


def _cases(header: BasicBlock) -> list[Alternative]:
    """One for each label, the default first."""
    words, width = header.terminator, header.selector_words
    default = Alternative(words[2])
    default.is_default = True
    cases = {default.label: default}
    for position in range(3, len(words), width + 1):
        label = words[position + width]
        if label not in cases:
            cases[label] = Alternative(label)
        high = words[position + 1] if width == 2 else 0
        cases[label].literals.append(words[position] | high << 32)
    return list(cases.values())


def _chains(cases: list[Alternative]) -> list[list[Alternative]]:
    chains: list[list[Alternative]] = []
    last: list[Alternative] = []
    for first in cases:
        if not first.start.reached:
            chain, has_default = [first], first.is_default
            following = first.falls_to
            while following is not None and len(chain) <= len(cases):
                chain.append(following)
                has_default = has_default or following.is_default
                following = following.falls_to
            if has_default and not last:
                last = chain
            else:
                chains.append(chain)
    chains.append(last)
    placed = [case for chain in chains for case in chain]
    if len(placed) != len(cases) or len(set(placed)) != len(cases):
        raise _unstructured(cases[0].label)
    return chains
