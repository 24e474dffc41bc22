"""The terms that two shaders share. Building the same term twice gives the same object.

A term is untyped bits, as an SSA value is. Its `op` is one of those below, or else the name of an
integer primitive of `Domain`.
"""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Final, Protocol

from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Budget, Condition, Logic

CONST: Final = "const"  # `data` is its bits
UNDEF: Final = "undef"
BOOL: Final = "bool"  # every 1-bit value; `data` is its condition
CHOICE: Final = "choice"  # the argument whose condition in `data` holds; exactly one does
CALL: Final = "call"  # an uninterpreted function of its arguments' values, named by `data`
# It depends on what its arguments are in other invocations or iterations too, so it equals only
# itself: that the arguments agree here and now is not enough.
OPAQUE: Final = "opaque"
# Arithmetic over the reals.
SUM: Final = "sum"
PRODUCT: Final = "product"
INVERSE: Final = "inverse"  # that of 0 is 0
ROOT: Final = "root"  # that of a negative number is some number that is not negative
ABSOLUTE: Final = "absolute"
MINIMUM: Final = "minimum"
MAXIMUM: Final = "maximum"
FLOOR: Final = "floor"
POSITIVE: Final = "positive"  # an atom of conditions
REAL_OPS: Final = frozenset([SUM, PRODUCT, INVERSE, ROOT, ABSOLUTE, MINIMUM, MAXIMUM, FLOOR])

Range = tuple[float, float]
ANY_REAL: Final = (-math.inf, math.inf)
_TERM_COST: Final = 4


class Node:
    """`levels` has a bit for each loop whose iteration it depends on. Its arguments are older."""

    __slots__ = ("args", "bits", "data", "high", "id", "levels", "low", "op", "radius")

    def __init__(
        self, id: int, op: str, args: tuple[Node, ...], bits: int, data: Any, range: Range
    ) -> None:
        self.id = id
        self.op = op
        self.args = args
        self.bits = bits
        self.data = data
        self.levels = 0
        self.low, self.high = range  # read as a real
        self.radius = 0.0  # of a constant that inexact arithmetic has been folded into

    @property
    def number(self) -> float | None:
        """The value of a constant that is a finite float."""
        return self.low if self.op == CONST and self.low == self.high else None

    @property
    def is_real(self) -> bool:
        if self.op == CHOICE:
            return any(leaf.is_real for leaf in self.args)
        return self.op in REAL_OPS or self.radius > 0

    def __repr__(self) -> str:
        return f"<{self.op} {self.id}>"


class Merger(Protocol):
    def representative(self, node: Node) -> Node:
        """An older term that is proved equal to this new one, or else itself."""

    def condition(self, atom: Node) -> Condition:
        """The same for a new atom of conditions."""


class Terms:
    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.logic = Logic(budget)
        self.merger: Merger | None = None
        self.nodes: list[Node] = []
        self._table: dict[Hashable, Node] = {}
        self._atoms: dict[Hashable, Condition] = {}
        self._excluded: dict[Hashable, Condition] = {}
        self._lifted: dict[Hashable, dict[Condition, Condition]] = {}
        self._given: dict[tuple[Node, Condition], Node] = {}

    def has(self, op: str, args: tuple[Node, ...], bits: int, data: Hashable) -> bool:
        return (op, args, bits, data) in (self._atoms if bits == 1 else self._table)

    def _new(self, op: str, args: tuple[Node, ...], bits: int, data: Any, range: Range) -> Node:
        self.budget.spend(_TERM_COST + len(args))
        node = Node(len(self.nodes), op, args, bits, data, range)
        self.nodes.append(node)
        for arg in args:
            node.levels |= arg.levels
        for condition in data if op == CHOICE else (data,) if op == BOOL else ():
            node.levels |= self.logic.levels[condition]
        return node

    def make(
        self,
        op: str,
        args: tuple[Node, ...],
        bits: int,
        data: Hashable = None,
        range: Range = ANY_REAL,
        levels: int | None = None,
    ) -> Node:
        if bits == 1 and op != BOOL:
            return self.truth(self.atom(op, args, data, levels=levels))
        found = self._table.get((op, args, bits, data))
        if found is None:
            found = self._new(op, args, bits, data, range)
            found.levels = found.levels if levels is None else levels
            found = self.merger.representative(found) if self.merger else found
            self._table[op, args, bits, data] = found
        return found

    def atom(
        self,
        op: str,
        args: tuple[Node, ...],
        data: Hashable = None,
        group: Hashable = None,
        levels: int | None = None,
    ) -> Condition:
        """Of the atoms in one `group`, at most one can hold."""
        found = self._atoms.get((op, args, 1, data))
        if found is None:
            node, logic = self._new(op, args, 1, data, ANY_REAL), self.logic
            node.levels = node.levels if levels is None else levels
            found = self.merger.condition(node) if self.merger else logic.atom(node, node.levels, 0)
            if group is not None:
                others = self._excluded.get(group, FALSE)
                found = logic.without(found, others)
                self._excluded[group] = logic.or_(others, found)
            self._atoms[op, args, 1, data] = found
        return found

    def lifted(self, scope: Hashable, condition: Condition, bound_levels: int = 0) -> Condition:
        """Whether it holds somewhere in `scope`: in some iteration, or in some other invocation.

        All that is known of that is that it follows from one condition to a weaker one.
        """
        if condition <= TRUE:
            return condition
        logic, known = self.logic, self._lifted.setdefault(scope, {})
        if condition not in known:
            levels = logic.levels[condition] & ~bound_levels
            for part in scope if isinstance(scope, tuple) else ():
                levels |= part.levels & ~bound_levels if isinstance(part, Node) else 0
            result = self.atom(OPAQUE, (self.truth(condition),), scope, levels=levels)
            for other, lifted in known.items():
                if logic.implies(condition, other):
                    result = logic.and_(result, lifted)
                elif logic.implies(other, condition):
                    result = logic.or_(result, lifted)
            known[condition] = result
        return known[condition]

    def truth(self, condition: Condition) -> Node:
        return self.make(BOOL, (), 1, condition)

    def constant(self, value: int, bits: int) -> Node:
        if bits == 1:
            return self.truth(TRUE if value else FALSE)
        found = self._table.get((CONST, (), bits, value))
        if found is not None:
            return found
        number = bits_to_float(value, bits) if bits >= 16 else math.nan
        return self.make(
            CONST, (), bits, value, (number,) * 2 if math.isfinite(number) else ANY_REAL
        )

    def undefined(self, bits: int) -> Node:
        return self.make(UNDEF, (), bits)

    def arms(self, node: Node) -> Iterable[tuple[Condition, Node]]:
        return zip(node.data, node.args, strict=True) if node.op == CHOICE else ((TRUE, node),)

    def choice(self, arms: Sequence[tuple[Condition, Node]]) -> Node:
        """From conditions of which exactly one holds. No argument of the result is a choice."""
        logic, bits = self.logic, arms[0][1].bits
        self.budget.spend(sum(len(node.args) if node.op == CHOICE else 1 for _, node in arms))
        if bits == 1:
            result = FALSE
            for guard, node in arms:
                result = logic.or_(result, logic.and_(guard, node.data))
            return self.truth(result)
        guards: dict[Node, Condition] = {}
        for outer, node in arms:
            for inner, leaf in self.arms(node):
                if (guard := logic.and_(outer, inner)) != FALSE:
                    guards[leaf] = logic.or_(guards.get(leaf, FALSE), guard)
        leaves = in_order(guards)
        if len(leaves) == 1:
            return leaves[0]
        range = min(leaf.low for leaf in leaves), max(leaf.high for leaf in leaves)
        return self.make(CHOICE, leaves, bits, tuple(guards[leaf] for leaf in leaves), range)

    def given(self, node: Node, context: Condition) -> Node:
        """A term that is the same where `context` holds, without the arms that it rules out."""
        if context <= TRUE or node.op not in (BOOL, CHOICE):
            return node
        if node.op == BOOL:
            return self.truth(self.logic.given(node.data, context))
        if (node, context) not in self._given:
            arms = [(self.logic.given(guard, context), leaf) for guard, leaf in self.arms(node)]
            self._given[node, context] = self.choice(arms)
        return self._given[node, context]


def in_order(nodes: Iterable[Node]) -> tuple[Node, ...]:
    return tuple(sorted(nodes, key=lambda node: node.id))


def is_choice_of_constants(node: Node) -> bool:
    return node.op == CHOICE and all(leaf.op == CONST for leaf in node.args)
