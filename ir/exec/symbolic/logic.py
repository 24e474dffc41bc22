"""Conditions, as reduced ordered binary decision diagrams (Bryant, 1986).

A condition is a number, and two that are the same function of their atoms are the same number. So
the ways to a block compare equal however the branches were nested, threaded or flattened.
"""

from __future__ import annotations

from typing import Any, Final, TypeAlias

Condition: TypeAlias = int

FALSE: Final = 0
TRUE: Final = 1
SAMPLES: Final = 48  # the points at which every term is simulated
EVERY_SAMPLE: Final = (1 << SAMPLES) - 1


class OutOfBudget(Exception):
    pass


class Budget:
    """Counts work and not time, so that a verdict is the same on every machine."""

    def __init__(self, units: int) -> None:
        self.left = units

    def spend(self, units: int) -> None:
        self.left -= units
        if self.left < 0:
            raise OutOfBudget(self)


class Logic:
    """The newest atom is tested first, so adding one to a path's condition costs one node."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self.atoms: list[Any] = []
        self._atom_facts: list[tuple[int, int]] = []
        # For each condition: its first atom's number, what it is without and with that atom, the
        # loop levels that it depends on, and the samples in which it holds. The last two are masks.
        self.top = [-1, -1]
        self.low = [FALSE, TRUE]
        self.high = [FALSE, TRUE]
        self.levels = [0, 0]
        self.samples = [0, EVERY_SAMPLE]
        self._nodes: dict[tuple[int, int, int], Condition] = {}
        self._chosen: dict[tuple[int, int, int], Condition] = {}
        self._constrained: dict[tuple[int, int], Condition] = {}

    def atom(self, meaning: Any, levels: int, samples: int) -> Condition:
        self.atoms.append(meaning)
        self._atom_facts.append((levels, samples))
        return self._node(len(self.atoms) - 1, FALSE, TRUE)

    def _node(self, atom: int, low: Condition, high: Condition) -> Condition:
        if low == high:
            return low
        found = self._nodes.get((atom, low, high))
        if found is None:
            found = self._nodes[atom, low, high] = len(self.top)
            levels, samples = self._atom_facts[atom]
            self.top.append(atom)
            self.low.append(low)
            self.high.append(high)
            self.levels.append(levels | self.levels[low] | self.levels[high])
            self.samples.append(samples & self.samples[high] | ~samples & self.samples[low])
        return found

    def _halves(self, f: Condition, atom: int) -> tuple[Condition, Condition]:
        return (self.low[f], self.high[f]) if self.top[f] == atom else (f, f)

    def choose(self, f: Condition, g: Condition, h: Condition) -> Condition:
        """`g` where `f` holds, and `h` elsewhere."""
        if f <= TRUE:
            return g if f else h
        g, h = TRUE if g == f else g, FALSE if h == f else h
        if g == h:
            return g
        if g == TRUE and h == FALSE:
            return f
        found = self._chosen.get((f, g, h))
        if found is None:
            self._budget.spend(1)
            atom = max(self.top[f], self.top[g], self.top[h])
            (f0, f1), (g0, g1) = self._halves(f, atom), self._halves(g, atom)
            h0, h1 = self._halves(h, atom)
            found = self._node(atom, self.choose(f0, g0, h0), self.choose(f1, g1, h1))
            self._chosen[f, g, h] = found
        return found

    def not_(self, f: Condition) -> Condition:
        return self.choose(f, FALSE, TRUE)

    def and_(self, f: Condition, g: Condition) -> Condition:
        return self.choose(f, g, FALSE) if f < g else self.choose(g, f, FALSE)

    def or_(self, f: Condition, g: Condition) -> Condition:
        return self.choose(f, TRUE, g) if f < g else self.choose(g, TRUE, f)

    def xor(self, f: Condition, g: Condition) -> Condition:
        return self.choose(f, self.not_(g), g)

    def without(self, f: Condition, g: Condition) -> Condition:
        return self.choose(g, FALSE, f)

    def implies(self, f: Condition, g: Condition) -> bool:
        return self.without(f, g) == FALSE

    def given(self, f: Condition, context: Condition) -> Condition:
        """The one condition that stands for all those that agree with `f` where `context` holds.

        This is Coudert and Madre's `constrain`. It keeps a partition a partition.
        """
        if context <= TRUE or f <= TRUE:
            return f
        if f == context:
            return TRUE
        found = self._constrained.get((f, context))
        if found is None:
            self._budget.spend(1)
            atom = max(self.top[f], self.top[context])
            (f0, f1), (c0, c1) = self._halves(f, atom), self._halves(context, atom)
            if FALSE in (c0, c1):
                found = self.given(f1, c1) if c0 == FALSE else self.given(f0, c0)
            else:
                found = self._node(atom, self.given(f0, c0), self.given(f1, c1))
            self._constrained[f, context] = found
        return found
