"""Arithmetic on a ballot, held as a vector of as many 32-bit words as the subgroup may need."""

from __future__ import annotations

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.edit.builder import Builder, lane, whole
from nirkit.passes.lowering._words import regroup, scalars


class Ballots:
    def __init__(self, builder: Builder, members: int) -> None:
        self.builder = builder
        self.words = max(members // 32, 1)

    def reshaped(self, ballot: Instr, bits: int, lanes: int) -> Instr:
        """The same members in another shape, which may drop the last or add zeros."""
        words = regroup(self.builder, scalars(whole(ballot)), 32)[: bits * lanes // 32]
        while len(words) < bits * lanes // 32:
            words.append(whole(self.builder.integer(0)))
        return self.builder.vec(regroup(self.builder, words, bits))

    def of(self, ballot: Instr) -> Instr:
        return self.reshaped(ballot, 32, self.words)

    def below(self, end: Instr) -> Instr:
        """The members before `end`."""
        alu, number = self.builder.alu, self.builder.integer
        count = alu("imax", alu("isub", end, self._starts()), number(0))
        part = alu("inot", alu("ishl", number(-1), count))
        return alu("bcsel", alu("ilt", count, number(32)), part, number(-1))

    def between(self, start: Instr, end: Instr) -> Instr:
        return self.builder.alu(
            "iand", self.below(end), self.builder.alu("inot", self.below(start))
        )

    def has(self, ballot: Instr, member: Instr) -> Instr:
        alu, number = self.builder.alu, self.builder.integer
        word = lane(ballot, 0)
        for index in range(1, self.words):
            is_earlier = alu("ult", member, number(32 * index))
            word = whole(alu("bcsel", is_earlier, word, lane(ballot, index)))
        return alu("ine", alu("iand", alu("ushr", word, member), number(1)), number(0))

    def has_any(self, ballot: Instr) -> Instr:
        return self.builder.alu("ine", self._folded("ior", ballot), self.builder.integer(0))

    def count(self, ballot: Instr) -> Instr:
        return self._folded("iadd", self.builder.alu("bit_count", ballot))

    def lowest(self, ballot: Instr) -> Instr:
        """-1 if it is empty."""
        return self._search("find_lsb", "umin", ballot)

    def highest(self, ballot: Instr) -> Instr:
        """-1 if it is empty."""
        return self._search("ufind_msb", "imax", ballot)

    def _search(self, find: str, best: str, ballot: Instr) -> Instr:
        places = self.builder.alu(find, ballot)
        if self.words == 1:
            return places
        return self._folded(best, self.builder.alu("ior", places, self._starts()))

    def _starts(self) -> Instr:
        return self.builder.const(32, tuple(range(0, 32 * self.words, 32)))

    def _folded(self, name: str, words: Instr) -> Instr:
        total: Lanes = lane(words, 0)
        for index in range(1, self.words):
            total = whole(self.builder.alu(name, total, lane(words, index)))
        return self.builder.mov(total)
