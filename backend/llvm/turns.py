"""Barriers: the gangs of a workgroup take turns, each as far as its next barrier.

A gang that stops keeps what it still needs in its own part of the workspace, and notes where it is
to go on. What it needs is found by liveness on the finished text.
"""

from __future__ import annotations

import re
from typing import Final

from nirkit.backend.llvm.code import BasicBlock, Term, constant
from nirkit.backend.llvm.dispatch import CACHE_LINE, Dispatch
from nirkit.ir.ops.domain import Bits

_NAME: Final = re.compile(r"%[vs]\d+")
_DONE: Final = 0xFFFFFFFF


class Turns:
    """Make it where a gang's code begins, and `finish` it where that ends."""

    def __init__(self, dispatch: Dispatch) -> None:
        self._dispatch = dispatch
        self._code = code = dispatch.code
        offset = dispatch.of_unit.reserve(4 * dispatch.gangs)
        self._state = dispatch.of_unit.start + offset + (dispatch.gang * 4).resize(64)
        self._current = dispatch.addresses.read(self._state, 32).term
        self._head, self._first = code.function.blocks[-1], len(code.function.blocks)
        self._stops: list[tuple[BasicBlock, BasicBlock]] = []
        self._start = code.block("begin")
        code.start(self._start)

    def barrier(self) -> None:
        code = self._code
        stop, resume = code.block("stop"), code.block("resume")
        code.jump(stop)
        code.start(stop)
        self._stops.append((stop, resume))
        self._dispatch.addresses.write(self._state, self._dispatch.domain.number(len(self._stops)))
        stop.successors.append(resume)
        code.start(resume)

    def finish(self) -> Bits:
        """Whether the gang is waiting."""
        code, dispatch = self._code, self._dispatch
        dispatch.addresses.write(self._state, dispatch.domain.number(_DONE))
        end = code.block("yield")
        code.jump(end)
        self._keep_live_values(code.function.blocks[self._first :])
        targets = [self._start, *(resume for _, resume in self._stops)]
        cases = " ".join(f"i32 {n}, label %{block.label}" for n, block in enumerate(targets))
        self._head.lines.append(f"switch {self._current.typed}, label %{end.label} [{cases}]")
        for stop, _ in self._stops:
            stop.lines.append(f"br label %{end.label}")
        code.start(end)
        return ~dispatch.addresses.read(self._state, 32).equals(_DONE)

    def _keep_live_values(self, blocks: list[BasicBlock]) -> None:
        live, defined = _live_on_entry(blocks)
        variables = {variable.text: variable for variable in self._code.function.variables}
        homes: dict[str, str] = {}
        for stop, resume in self._stops:
            for name in sorted(live[resume] & defined):
                if name not in homes:
                    homes[name] = self._home(variables.get(name) or self._code.values[name])
                if name in variables:
                    slot = f"{variables[name].type}* {name}"
                    stop.lines += self._copy(variables[name].type, slot, homes[name])
                    resume.lines[:0] = self._copy(variables[name].type, homes[name], slot)
        kept = {name: home for name, home in homes.items() if name not in variables}
        for block in blocks:
            self._go_through_memory(block, kept)

    def _home(self, term: Term) -> str:
        """A typed pointer to fresh memory that can hold it."""
        bits = int(term.scalar[1:]) if re.fullmatch(r"i\d+", term.scalar) else 64
        size = 1 << (max(bits * (term.lanes or 1) // 8, 8) - 1).bit_length()
        offset = constant([self._dispatch.of_gang.reserve(size, min(size, CACHE_LINE))], 64)
        address, pointer = self._code.name("%a"), self._code.name("%a")
        self._head.lines += [
            f"{address} = add {self._dispatch.private.term.typed}, {offset.text}",
            f"{pointer} = inttoptr i64 {address} to {term.type}*",
        ]
        return f"{term.type}* {pointer}"

    def _copy(self, type: str, source: str, target: str) -> list[str]:
        name = self._code.name("%c")
        return [
            f"{name} = load {type}, {source}, align 1",
            f"store {type} {name}, {target}, align 1",
        ]

    def _go_through_memory(self, block: BasicBlock, homes: dict[str, str]) -> None:
        """Store each of these values where it is made, and load it in any other block."""
        lines: list[str] = []
        here: dict[str, str] = {}
        for line in block.lines:
            made = line.partition(" = ")[0]
            for name in _NAME.findall(line):
                if name in homes and name not in here:
                    here[name] = name if name == made else self._code.name("%c")
                    if name != made:
                        type = self._code.values[name].type
                        lines.append(f"{here[name]} = load {type}, {homes[name]}, align 1")
            lines.append(_NAME.sub(lambda match: here.get(match[0], match[0]), line))
            if made in homes:
                lines.append(f"store {self._code.values[made].typed}, {homes[made]}, align 1")
        block.lines = lines


def _live_on_entry(blocks: list[BasicBlock]) -> tuple[dict[BasicBlock, set[str]], set[str]]:
    """The values and variables that each block may still read; and all that the blocks set."""
    live: dict[BasicBlock, set[str]] = {block: set() for block in blocks}
    sets: dict[BasicBlock, set[str]] = {block: set() for block in blocks}
    for block in blocks:
        for line in block.lines:
            names = _NAME.findall(line)
            if line.startswith("%v"):
                made = [names.pop(0)]
            else:
                made = [names.pop()] if names and names[-1].startswith("%s") else []
            live[block].update(name for name in names if name not in sets[block])
            sets[block].update(made)
    changed = True
    while changed:
        changed = False
        for block in reversed(blocks):
            count = len(live[block])
            for successor in block.successors:
                live[block] |= live.get(successor, set()) - sets[block]
            changed |= len(live[block]) > count
    return live, set().union(*sets.values())
