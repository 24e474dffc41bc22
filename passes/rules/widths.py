"""How many lanes each term of a rule has.

In the pattern a width flows down from the root, which has `ANY_WIDTH` unless something fixes it. In
the replacement it flows up from the variables. A scalar is accepted wherever a vector is wanted.
"""

from __future__ import annotations

from nirkit.ir.core.opcode import GATHER, Opcode
from nirkit.passes.rules.model import ANY_WIDTH
from nirkit.passes.rules.syntax import Term, WrittenRule


class Widths:
    def __init__(self, rule: WrittenRule, opcodes: dict[Term, Opcode], tests: list[Term]) -> None:
        self.swizzles: dict[Term, tuple[int, ...]] = {}
        self._opcodes = opcodes
        self._widths: dict[Term, int] = {}
        self._uses: dict[str, list[Term]] = {}
        self._variables: dict[str, int] = {}
        self._root = opcodes[rule.pattern].result_size
        self._flow_down(rule.pattern, self._root)
        for name, uses in self._uses.items():
            self._settle(name, uses)
        self._expect(rule.replacement, self._root)
        for test in tests:
            self._flow_up(test)

    def of(self, term: Term) -> int:
        """The width before any swizzle."""
        return self._widths[term] or self._root

    def _flow_down(self, term: Term, wanted: int) -> None:
        op = self._opcodes.get(term)
        fixed = op.result_size if op else 0
        if term.swizzle and not fixed:
            raise term.place.error("in a pattern, only an operation of fixed width has a swizzle")
        if term.swizzle and op is not None and op.family == GATHER:
            raise term.place.error("in a pattern, a vector is matched lane by lane, so no swizzle")
        self._widths[term] = fixed or wanted
        given = self._swizzled(term, fixed)
        if given > 1:
            self._agree(term, given, wanted)
        if op:
            for arg, width in zip(term.args, op.source_sizes, strict=True):
                self._flow_down(arg, width or wanted)
        elif term.literal is None:
            self._uses.setdefault(term.name, []).append(term)

    def _agree(self, term: Term, given: int, wanted: int) -> None:
        if wanted == ANY_WIDTH:
            wanted = self._root = self._root or given
        if given != wanted:
            raise _mismatch(term, given, wanted)

    def _settle(self, name: str, uses: list[Term]) -> None:
        widths = [self._widths[use] for use in uses]
        width = 1 if 1 in widths else max(widths)
        for use in uses:
            if width > 1:
                self._agree(use, width, self._widths[use])
            self._widths[use] = width
        self._variables[name] = width

    def _flow_up(self, term: Term) -> int:
        if term not in self._widths:
            self._widths[term] = self._natural_width(term)
        return self._swizzled(term, self.of(term))

    def _natural_width(self, term: Term) -> int:
        op = self._opcodes.get(term)
        if op is None:
            return 1 if term.literal is not None else self._variables[term.name]
        if op.result_size:
            for arg, width in zip(term.args, op.source_sizes, strict=True):
                self._expect(arg, width)
            return op.result_size
        width = next((w for w in map(self._flow_up, term.args) if w != 1), 1)
        for arg in term.args:
            self._expect(arg, width)
        return width

    def _expect(self, term: Term, wanted: int) -> None:
        given = self._flow_up(term)
        if given not in (1, wanted):
            raise _mismatch(term, given, wanted)

    def _swizzled(self, term: Term, width: int) -> int:
        letters = "xyzw" if width <= 4 else "abcdefghijklmnop"
        if term.swizzle and width == ANY_WIDTH:
            raise term.place.error(f"{term.name} may have any number of lanes, so no swizzle")
        for letter in term.swizzle:
            if letter not in letters[:width]:
                raise term.place.error(f"{term.name} has {_lanes(width)}, so it has no .{letter}")
        if len(term.swizzle) not in (0, 1, 2, 3, 4, 5, 8, 16):
            raise term.place.error(f"no vector has {len(term.swizzle)} lanes")
        self.swizzles[term] = tuple(map(letters.index, term.swizzle))
        return len(term.swizzle) or width


def _lanes(width: int) -> str:
    return f"{width} lane{'s' * (width > 1)}" if width else "as many lanes as the result"


def _mismatch(term: Term, given: int, wanted: int) -> Exception:
    return term.place.error(f"{term.name} has {_lanes(given)}; expected {_lanes(wanted)}")
