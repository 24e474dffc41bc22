"""What a rule claims, worked out in any domain of the opcode table: solver terms or numbers."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence

from nirkit.ir.core.flags import NO_SIGNED_WRAP
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.domain import Bits, Domain, Float, Lane, Term, apply
from nirkit.passes.analysis.folding import NEVER_ROUNDED
from nirkit.passes.rules.model import (
    CONST,
    FITS,
    HOLDS,
    INF,
    LITERAL,
    NAN,
    POWER_OF_TWO,
    ROUNDING,
    SIGNED_ZERO,
    VARIABLE,
    Guard,
    Node,
    Rule,
    postorder,
)

Inputs = Sequence[Sequence[int]]  # the bits of each lane of each variable

_DIVISIONS = ("udiv", "umod", "idiv", "irem", "imod")


class UnsupportedError(Exception):
    """The domain cannot express something that the rule has."""


class TranscendentalError(UnsupportedError):
    """No solver can."""


class Subject:
    """A rule, and which of its terms hold floats. The IR itself has only bits."""

    def __init__(self, rule: Rule) -> None:
        self.rule = rule
        self.variables = rule.variables()
        self.matched = postorder([rule.pattern])
        self._floats: set[Node | int] = set()
        self._unify(self._mark_floats(self.matched))
        is_select = OPCODES[rule.pattern.name].result_type == "any"
        # A select may pass on an integer, all of whose bits count even if they spell NaN.
        is_bits = is_select and not rule.losses and not self.is_float(rule.pattern)
        groups = self._mark_floats(postorder([rule.pattern, rule.replacement]))
        if not is_bits:
            self._unify([*groups, [rule.pattern, rule.replacement]] if is_select else groups)

    def _mark_floats(self, nodes: list[Node]) -> list[list[Node]]:
        """Gives the untyped terms of each operation, which are all of one type."""
        groups = []
        for node in (node for node in nodes if node.args):
            op = OPCODES[node.name]
            typed = [(node, op.result_type), *zip(node.args, op.source_types, strict=True)]
            self._floats |= {_identity(term) for term, kind in typed if kind == "float"}
            groups.append([term for term, kind in typed if kind == "any"])
        return groups

    def _unify(self, groups: list[list[Node]]) -> None:
        while mixed := [g for g in groups if len(set(map(self.is_float, g))) == 2]:
            self._floats |= {_identity(term) for group in mixed for term in group}

    def is_float(self, node: Node) -> bool:
        return _identity(node) in self._floats

    def has_floats(self) -> bool:
        return bool(self._floats)

    def divides_integers(self) -> bool:
        nodes = postorder([self.rule.pattern, self.rule.replacement])
        return not self.has_floats() and any(node.name in _DIVISIONS for node in nodes if node.args)

    def cases(self) -> list[dict[int, int]]:
        """Constants for variables, by number, that together cover all that the conditions allow."""
        for guard in self.rule.guards:
            tested = guard.args[0]
            if guard.name == POWER_OF_TWO and tested.kind == VARIABLE and tested.width <= 1:
                return [{tested.value: 1 << bit} for bit in range(tested.bit_size)]
        return [{}]

    def loses_rounding(self) -> bool:
        return bool(self.rule.losses & ROUNDING) and self.has_floats()


def _identity(node: Node) -> Node | int:
    return node.value if node.kind == VARIABLE else node


class Claim:
    """Both sides of the rule on the given terms, one list of lanes for each variable."""

    def __init__(self, subject: Subject, domain: Domain, inputs: Sequence[Sequence[Term]]) -> None:
        self.subject = subject
        self._domain = domain
        self._inputs = inputs
        self._values: dict[Node, list[Lane]] = {}
        self.before = self._result(subject.rule.pattern)
        self.after = _spread(self._result(subject.rule.replacement), len(self.before))

    def matched_floats(self) -> Iterator[Float]:
        """Every float that the pattern reads or computes."""
        for node in self.subject.matched:
            if node.kind != LITERAL and self.subject.is_float(node):
                yield from (lane.as_float() for lane in self._value(node))

    def premises(self, unrounded: bool = False) -> Iterator[Bits]:
        """What may be assumed: true booleans, the conditions, and no lost NaN or infinity.

        The matcher rounds as it tests a condition, so an `unrounded` domain cannot assume all.
        """
        for node in self.subject.matched:
            kinds = OPCODES[node.name].source_types if node.args else ()
            for arg, kind in zip(node.args, kinds, strict=True):
                if kind == "bool" and arg.bit_size > 1:
                    words = [lane.as_bits() for lane in self._value(arg)]
                    yield from (word.equals(0) | word.equals(-1) for word in words)
            yield from self._kept_promises(node)
        for guard in self.subject.rule.guards:
            if unrounded and _rounds(guard):
                continue
            try:
                yield from self._meaning(guard)
            except UnsupportedError:
                continue  # a proof without it is still a proof, and a counterexample is replayed
        losses = self.subject.rule.losses
        for value in self.matched_floats():
            if losses & NAN:
                yield ~value.is_nan()
            if losses & INF:
                yield ~abs(value).equals(math.inf)

    def _kept_promises(self, node: Node) -> Iterator[Bits]:
        """An operation that does not wrap gives the same at twice the width."""
        if node.promises:
            signed, bits = node.promises == NO_SIGNED_WRAP, node.bit_size
            results = self._computed(node)
            sources = [_spread(self._value(arg), len(results)) for arg in node.args]
            wide = [[lane.as_bits().resize(2 * bits, signed) for lane in each] for each in sources]
            if node.name == "ishl":
                wide[1] = [count & (bits - 1) for count in wide[1]]
            for narrow, exact in zip(results, apply(OPCODES[node.name], wide), strict=True):
                yield narrow.as_bits().resize(2 * bits, signed).equals(exact.as_bits())

    def agreements(self) -> Iterator[Bits]:
        """For each lane, whether the sides are the same."""
        for a, b in zip(self.before, self.after, strict=True):
            if isinstance(a, Float) and isinstance(b, Float):
                same = a.equals(b)
                if not self.subject.rule.losses & SIGNED_ZERO:
                    same &= a.is_negative().equals(b.is_negative())
                yield same | (a.is_nan() & b.is_nan())
            else:
                yield a.as_bits().equals(b.as_bits())

    def _result(self, node: Node) -> list[Lane]:
        rule = self.subject.rule
        as_float = self.subject.is_float(rule.pattern)
        return [lane.as_float() if as_float else lane.as_bits() for lane in self._value(node)]

    def _value(self, node: Node) -> list[Lane]:
        if node not in self._values:
            lanes = self._computed(node)
            if node.swizzle and len(lanes) > 1:
                lanes = [lanes[lane] for lane in node.swizzle]
            self._values[node] = lanes
        return self._values[node]

    def _computed(self, node: Node) -> list[Lane]:
        if node.kind == VARIABLE:
            return [Bits(self._domain, term, node.bit_size) for term in self._inputs[node.value]]
        if node.kind == LITERAL:
            term = self._domain.integer(node.value, node.bit_size)
            return [Bits(self._domain, term, node.bit_size)]
        op = OPCODES[node.name]
        args = [self._value(arg) for arg in node.args]
        width = max(map(len, args))
        sources = []
        for lanes, kind, size in zip(args, op.source_types, op.source_sizes, strict=True):
            if kind == "any" and self.subject.is_float(node):
                lanes = [lane.as_float() for lane in lanes]
            sources.append(_spread(lanes, size or width))
        return apply(op, sources)

    def _meaning(self, guard: Guard) -> list[Bits]:
        if guard.name in (CONST, FITS):
            return []
        lanes = self._value(guard.args[0])
        if guard.name == HOLDS:
            return [lane.as_bits().equals(int(not guard.negated)) for lane in lanes]
        if guard.name == POWER_OF_TWO:
            words = [lane.as_bits() for lane in lanes]
            return [~word.equals(0) & (word & (word - 1)).equals(0) for word in words]
        others = self._value(guard.args[-1])
        return [_range_fact(guard.name, a.as_float(), b.as_float()) for a in lanes for b in others]


def _rounds(guard: Guard) -> bool:
    names = {node.name for node in postorder(guard.args) if node.args} - NEVER_ROUNDED
    return any(OPCODES[name].result_type == "float" for name in names)


def _range_fact(name: str, a: Float, b: Float) -> Bits:
    if name == "number":
        return ~a.is_nan()
    if name == "finite":
        return abs(a) < math.inf
    if name == "integral":
        return a.is_nan() | a.equals(a.round("trunc"))
    if name == "below":
        return ~(a >= b)
    if name == "at_most":
        return ~(a > b) & ~(a.equals(b) & ~a.is_negative() & b.is_negative())
    nonnegative = a.is_nan() | ~a.is_negative()
    return nonnegative & ~(a > 1.0) if name == "unit" else nonnegative


def _spread(lanes: list[Lane], width: int) -> list[Lane]:
    return lanes * width if len(lanes) == 1 else lanes
