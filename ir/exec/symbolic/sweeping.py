"""Find cut points: merge each new term with an older one that is proved to be the same.

Simulation on a few dozen points only proposes the pairs, so it need not be faithful. After a merge,
all that is built on the two terms is shared again, and the next proof is as small as this one.
"""

from __future__ import annotations

import bisect
import random
import zlib
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, Final, Protocol

import numpy as np

from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.exec.numbers.arrays import ARRAYS, UNSIGNED, Array
from nirkit.ir.exec.symbolic import terms as ops
from nirkit.ir.exec.symbolic.logic import EVERY_SAMPLE, FALSE, SAMPLES, TRUE, Condition
from nirkit.ir.exec.symbolic.polynomials import are_equal
from nirkit.ir.exec.symbolic.terms import BOOL, CALL, CHOICE, CONST, OPAQUE, UNDEF, Node, Terms

_UNINTERPRETED: Final = (CALL, OPAQUE, UNDEF)
_POLYNOMIAL: Final = (ops.SUM, ops.PRODUCT, "add", "mul", CHOICE)
_REAL: Final[dict[str, Callable[..., Any]]] = {
    ops.SUM: np.add,
    ops.PRODUCT: np.multiply,
    ops.INVERSE: lambda a: np.where(a == 0, 0.0, 1 / a),
    ops.ROOT: lambda a: np.sqrt(np.abs(a)),
    ops.ABSOLUTE: np.abs,
    ops.MINIMUM: lambda *args: reduce(np.minimum, args),
    ops.MAXIMUM: lambda *args: reduce(np.maximum, args),
    ops.FLOOR: np.floor,
}
_BITS: Final = np.uint64(1) << np.arange(SAMPLES, dtype=np.uint64)
_WEIGHTS: Final = np.linspace(1.0, 2.0, SAMPLES) / SAMPLES
_TOLERANCE: Final = {16: 1e-2, 32: 2e-5, 64: 1e-9}
_SIMULATION_COST: Final = 4
_MOST_CANDIDATES: Final = 3
_WORK: Final = 20_000  # for one pair
_WORK_ON_CHOICES: Final = 1500  # an arm that no sample takes makes many pairs look alike


class Solver(Protocol):
    def equal(self, a: Node, b: Node, context: Condition, is_needed: bool) -> bool: ...
    def holds_just_where(self, atom: Node, condition: Condition) -> bool: ...


class Sweeper:
    """`solver`, if it is set, gets the pairs that look alike and are not equal as polynomials."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self.solver: Solver | None = None
        self.is_faithful = True  # terms that do not look alike are very likely to differ
        self._random = np.random.default_rng(0)
        self._reals: dict[Node, Array] = {}
        self._integers: dict[Node, Array] = {}
        self._by_real: dict[int, list[tuple[float, int]]] = {16: [], 32: [], 64: []}
        self._by_integer: dict[tuple[int, bytes], list[Node]] = {}
        self._by_truth: dict[int, list[Condition]] = {0: [FALSE], EVERY_SAMPLE: [TRUE]}

    def representative(self, node: Node) -> Node:
        self._terms.budget.spend(_SIMULATION_COST + len(node.args))
        with np.errstate(all="ignore"):
            self._simulate(node)
        if node.op == BOOL:
            return node
        is_real = node.op in _REAL
        is_integer = not is_real and node.op not in (*_UNINTERPRETED, CONST, CHOICE)
        signature = 0.0 if is_integer else float(np.tanh(self._reals[node] / 4) @ _WEIGHTS)
        key = None if is_real else (node.bits, self._integers[node].tobytes())
        if node.op in _POLYNOMIAL or (self.solver and (is_real or is_integer)):
            for older in self._candidates(node, None if is_integer else signature, key):
                work = _WORK_ON_CHOICES if CHOICE in (node.op, older.op) else _WORK
                if self._merges(older, node, work):
                    return older
        if key is not None:
            self._by_integer.setdefault(key, []).append(node)
        if not is_integer and node.bits >= 16:
            bisect.insort(self._by_real[node.bits], (signature, node.id))
        return node

    def _merges(self, older: Node, node: Node, work: int) -> bool:
        # The reals have one zero, so signs, minima and selects must not pass for a plain move.
        if node.op not in (ops.SUM, ops.PRODUCT) and node.is_real:
            if not older.is_real and older.op != CONST:
                return False
        if are_equal(self._terms, older, node, TRUE, self.look_alike, work):
            return True
        return self.solver is not None and self.solver.equal(older, node, TRUE, is_needed=False)

    def equal(self, a: Node, b: Node, context: Condition, is_rounded: bool) -> bool:
        """For two results, which are worth more work than a cut point."""
        if are_equal(self._terms, a, b, context, lambda *_: True, 10 * _WORK, is_rounded):
            return True
        return self.solver is not None and self.solver.equal(a, b, context, is_needed=True)

    def _candidates(
        self, node: Node, signature: float | None, key: tuple[int, bytes] | None
    ) -> Iterator[Node]:
        reals, integers = self._reals[node], self._integers[node]
        found = self._by_integer.get(key, [])[-_MOST_CANDIDATES:] if key else []
        if key and node.op != CHOICE and (integers == integers[0]).all():
            found.insert(0, self._terms.constant(int(integers[0]), node.bits))
        if signature is not None and node.bits >= 16:
            if node.op != CHOICE and abs(reals[0] - reals[-1]) < 1e-9 and np.ptp(reals) < 1e-9:
                number = float(reals[0]) if abs(reals[0]) > 1e-9 else 0.0
                found.append(self._terms.constant(float_to_bits(number, node.bits), node.bits))
            index, reach = self._by_real[node.bits], _TOLERANCE[node.bits]
            start = bisect.bisect_left(index, (signature - reach, 0))
            near = index[start : bisect.bisect_left(index, (signature + reach, 0))]
            near.sort(key=lambda entry: (abs(entry[0] - signature), -entry[1]))
            found += [self._terms.nodes[id] for _, id in near[: 2 * _MOST_CANDIDATES]]
        # A term that depends on a loop's iteration must not stand for one that does not.
        usable = (older for older in dict.fromkeys(found) if not older.levels & ~node.levels)
        return (older for older in usable if self.look_alike(older, node, TRUE))

    def look_alike(self, a: Node, b: Node, context: Condition) -> bool:
        self._terms.budget.spend(_SIMULATION_COST // 2)
        where = slice(None) if context == TRUE else self._where(context)
        if a.bits == 1 or not (a.is_real or b.is_real):
            return bool((self._integers[a] == self._integers[b])[where].all())
        x, y = self._reals[a][where], self._reals[b][where]
        size = np.abs(x) + np.abs(y)
        allowed = _TOLERANCE[a.bits] * (size + size.sum() / SAMPLES) + 1e-12
        return bool((np.abs(x - y) <= allowed).all())

    def condition(self, atom: Node) -> Condition:
        logic = self._terms.logic
        samples = int(_BITS[self._truth_of(atom)].sum())
        is_interpreted = atom.op not in _UNINTERPRETED
        if self.solver and is_interpreted:
            alike = self._by_truth.get(samples, [])
            opposite = self._by_truth.get(EVERY_SAMPLE & ~samples, [])[-1:]
            for older in dict.fromkeys([*alike[:1], *alike[-2:], *map(logic.not_, opposite)]):
                is_usable = not logic.levels[older] & ~atom.levels
                if is_usable and self.solver.holds_just_where(atom, older):
                    return older
        # An atom that never changes would hide one arm of each choice from the simulation.
        noise = random.Random(atom.id).getrandbits(SAMPLES) if samples in (0, EVERY_SAMPLE) else 0
        self.is_faithful &= not (noise and is_interpreted)
        found = logic.atom(atom, atom.levels, samples ^ noise)
        if is_interpreted:
            self._by_truth.setdefault(samples, []).append(found)
        return found

    def _truth_of(self, atom: Node) -> Array:
        if atom.op in _UNINTERPRETED:
            return np.asarray(self._scrambled(atom) > 0)
        if atom.op == ops.POSITIVE:
            return np.asarray(self._reals[atom.args[0]] > 0)
        return np.asarray(self._integer_result(atom) != 0)

    def _where(self, condition: Condition) -> Array:
        return np.asarray(_BITS & np.uint64(self._terms.logic.samples[condition]) != 0)

    def _simulate(self, node: Node) -> None:
        """Each term gets values both as a real and as an integer, since either may be read."""
        reals, integers, type = self._reals, self._integers, UNSIGNED[node.bits]
        if node.op == BOOL:
            integers[node] = self._where(node.data)
            reals[node] = integers[node].astype(float)
        elif node.op == CONST:
            integers[node] = np.full(SAMPLES, node.data, type)
            reals[node] = np.full(SAMPLES, 0.123 if node.number is None else node.number)
        elif node.op == CHOICE:
            taken = (
                np.argmax([self._where(guard) for guard in node.data], axis=0),
                np.arange(SAMPLES),
            )
            for table in (reals, integers):
                table[node] = np.array([table[leaf] for leaf in node.args])[taken]
        elif node.op in _REAL:
            value = _REAL[node.op](*[reals[arg] for arg in node.args])
            reals[node] = value = np.where(np.abs(value) < 1e100, value, 1.0)
            integers[node] = (value.view(np.uint64) >> 40).astype(type)
        elif node.op in _UNINTERPRETED:
            value = self._scrambled(node)
            value = np.abs(value) if node.low >= 0 else value
            reals[node] = np.clip(value, node.low, node.high)
            noise = (value.view(np.uint64) >> 36) * np.uint64(0x9E3779B97F4A7C15)
            integers[node] = np.where(noise >> 63, noise >> 40 & 3, noise ^ noise >> 29).astype(
                type
            )
        else:
            integers[node] = self._integer_result(node)
            reals[node] = np.sin(integers[node].astype(float) % 1009)

    def _integer_result(self, node: Node) -> Array:
        args, bits = [self._integers[arg] for arg in node.args], node.args[0].bits
        if node.op == "resize":
            return np.asarray(ARRAYS.resize(args[0], bits, node.bits, node.data))
        return np.asarray(getattr(ARRAYS, node.op)(*args, bits))

    def _scrambled(self, node: Node) -> Array:
        """For a function, a smooth one of its arguments, so that equal arguments still show."""
        if not node.args or (node.op == OPAQUE and node.levels):
            return np.asarray(self._random.uniform(-2.0, 2.0, SAMPLES))
        angle: Any = zlib.crc32(repr(node.data).encode()) % 1000
        for position, arg in enumerate(node.args):
            is_small_integer = arg.op == CONST and arg.data < 1 << 16
            value = self._integers[arg] * 0.37 if is_small_integer else np.arcsinh(self._reals[arg])
            angle = angle + (2.3 + position * 0.71) * value
        return np.asarray(np.sin(angle) * min(node.high, 1.9))
