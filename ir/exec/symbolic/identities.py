"""Inexact arithmetic as arithmetic over the reals, with every identity that a proof may use.

The laws of sums and products are in `polynomials.py`. Whatever has no identity here is an
uninterpreted function. Each term has a range, which decides some comparisons, minima and maxima.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import reduce
from typing import Final

from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.terms import (
    ABSOLUTE,
    ANY_REAL,
    CALL,
    FLOOR,
    INVERSE,
    MAXIMUM,
    MINIMUM,
    POSITIVE,
    PRODUCT,
    ROOT,
    SUM,
    Node,
    Range,
    Terms,
    in_order,
    is_choice_of_constants,
)
from nirkit.ir.ops.domain import FRACTION_BITS

_NOT_NEGATIVE: Final = (0.0, math.inf)
_RANGES: Final = {
    "sin": (-1.0, 1.0),
    "cos": (-1.0, 1.0),
    "tanh": (-1.0, 1.0),
    "exp2": _NOT_NEGATIVE,
    "pow": _NOT_NEGATIVE,
}
_LARGEST_POWER: Final = 8  # that is multiplied out


class Reals:
    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._logic = terms.logic

    def number(self, value: float, bits: int) -> Node:
        return self._terms.constant(float_to_bits(value, bits), bits)

    def _make(self, op: str, args: Sequence[Node], range: Range) -> Node:
        return self._terms.make(op, in_order(args), args[0].bits, None, range)

    def add(self, a: Node, b: Node) -> Node:
        if a.number == 0 or b.number == 0:
            return b if a.number == 0 else a
        for x, y in ((a, b), (b, a)):
            if (whole := _negated(y)) and whole.op == FLOOR and whole.args[0] is x:
                return self._make(SUM, (a, b), (0.0, 1.0))
        return self._make(SUM, (a, b), (a.low + b.low, a.high + b.high))

    def negate(self, a: Node) -> Node:
        if a.number is not None:
            return self.number(-a.number, a.bits)
        return _negated(a) or self.multiply(a, self.number(-1.0, a.bits))

    def multiply(self, a: Node, b: Node) -> Node:
        for x, y in ((a, b), (b, a)):
            if x.number in (0, 1):
                return y if x.number else self.number(0.0, a.bits)
        if a is b and a.op == ROOT:
            return a.args[0]
        if a.op == b.op == ABSOLUTE:
            return self.absolute(self.multiply(a.args[0], b.args[0]))
        if _is_call(a, "exp2") and _is_call(b, "exp2"):
            return self.function("exp2", [self.add(a.args[0], b.args[0])])
        ends = [x * y if x and y else 0.0 for x in (a.low, a.high) for y in (b.low, b.high)]
        low = max(min(ends), 0.0) if a is b else min(ends)
        return self._make(PRODUCT, (a, b), _sound_range(low, max(ends)))

    def inverse(self, a: Node) -> Node:
        if a.number:
            rounded = self.number(1 / a.number, a.bits)
            if (
                rounded.number
                and abs(rounded.number * a.number - 1) <= 2.0 ** -FRACTION_BITS[a.bits]
            ):
                return rounded
        if a.op == INVERSE:
            return a.args[0]
        if a.op == PRODUCT:
            return self.multiply(*map(self.inverse, a.args))
        if a.low > 0 or a.high < 0:
            return self._make(INVERSE, (a,), _sound_range(1 / a.high, 1 / a.low))
        return self._make(INVERSE, (a,), _NOT_NEGATIVE if a.low == 0 else ANY_REAL)

    def root(self, a: Node) -> Node:
        if a.op == PRODUCT and a.args[0] is a.args[1]:
            return self.absolute(a.args[0])
        range = (math.sqrt(a.low), math.sqrt(a.high)) if a.low >= 0 else _NOT_NEGATIVE
        return self._make(ROOT, (a,), range)

    def _unsigned(self, a: Node) -> Node:
        """The same one of `a` and `-a`, whichever it is given."""
        return in_order((a, self.negate(a)))[0]

    def absolute(self, a: Node) -> Node:
        if a.low >= 0 or a.high <= 0:
            return a if a.low >= 0 else self.negate(a)
        return self._make(ABSOLUTE, (self._unsigned(a),), (0.0, max(-a.low, a.high)))

    def minimum(self, a: Node, b: Node) -> Node:
        return self._extreme(MINIMUM, a, b)

    def maximum(self, a: Node, b: Node) -> Node:
        if _negated(a) is b or _negated(b) is a:
            return self.absolute(a)
        for x, bound in ((a, b), (b, a)):
            # A clamp takes its maximum first.
            if bound.number is not None and x.op == MINIMUM:
                return reduce(self.minimum, [self.maximum(arg, bound) for arg in x.args])
        return self._extreme(MAXIMUM, a, b)

    def _extreme(self, op: str, a: Node, b: Node) -> Node:
        if (x := _negated(a)) and (y := _negated(b)):
            return self.negate((self.maximum if op == MINIMUM else self.minimum)(x, y))
        args = list(in_order({arg for n in (a, b) for arg in (n.args if n.op == op else (n,))}))
        for arg in tuple(args):
            others = [other for other in args if other is not arg]
            if any(o.high <= arg.low if op == MINIMUM else o.low >= arg.high for o in others):
                args = others
        pick = min if op == MINIMUM else max
        range = pick(arg.low for arg in args), pick(arg.high for arg in args)
        return args[0] if len(args) == 1 else self._make(op, args, range)

    def whole(self, a: Node, mode: str) -> Node:
        if a.op == FLOOR or any(_is_call(a, name) for name in ("trunc", "even", "i2f", "u2f")):
            return a
        if mode == "ceil":
            return self.negate(self.whole(self.negate(a), "floor"))
        low, high = (end if math.isinf(end) else float(math.floor(end)) for end in (a.low, a.high))
        if mode == "floor" or (mode == "trunc" and a.low >= 0):
            return self._make(FLOOR, (a,), (low, high))
        return self._terms.make(CALL, (a,), a.bits, mode, (low, high + 1))

    def from_integer(self, a: Node, bits: int, signed: bool) -> Node:
        name, range = ("i2f", ANY_REAL) if signed else ("u2f", _NOT_NEGATIVE)
        return self._terms.make(CALL, (a,), bits, name, range)

    def function(self, name: str, args: Sequence[Node]) -> Node:
        a, bits = args[0], args[0].bits
        if name == "exp":
            return self.function("exp2", [self.multiply(a, self.number(math.log2(math.e), bits))])
        if name == "log":
            return self.multiply(self.function("log2", args), self.number(math.log(2), bits))
        if (name, a.op, a.data) in (("exp2", CALL, "log2"), ("log2", CALL, "exp2")):
            return a.args[0]
        if name == "pow" and (power := self._power(a, args[1])):
            return power
        if name in ("sin", "cos") and (unsigned := self._unsigned(a)) is not a:
            result = self.function(name, [unsigned])
            return self.negate(result) if name == "sin" else result
        return self._terms.make(CALL, tuple(args), bits, name, _RANGES.get(name, ANY_REAL))

    def _power(self, base: Node, exponent: Node) -> Node | None:
        n = exponent.number
        if n is not None and (abs(n) == 0.5 or (n.is_integer() and abs(n) <= _LARGEST_POWER)):
            factors = [self.root(base)] if abs(n) == 0.5 else [base] * int(abs(n))
            product = reduce(self.multiply, factors, self.number(1.0, base.bits))
            return self.inverse(product) if n < 0 else product
        if base.low > 0:
            return self.function("exp2", [self.multiply(exponent, self._log2(base))])
        return None

    def _log2(self, a: Node) -> Node:
        return self.number(math.log2(a.number), a.bits) if a.number else self.function("log2", [a])

    def less(self, a: Node, b: Node) -> Condition:
        logic = self._logic
        if a is b or a.low >= b.high or a.high < b.low:
            return TRUE if a is not b and a.high < b.low else FALSE
        for x, bound, is_left in ((a, b, True), (b, a, False)):
            if bound.number is None:
                continue
            if is_choice_of_constants(x) or x.op in (MINIMUM, MAXIMUM):
                each = [self.less(n, bound) if is_left else self.less(bound, n) for n in x.args]
                if x.op in (MINIMUM, MAXIMUM):
                    return reduce(logic.or_ if (x.op == MINIMUM) == is_left else logic.and_, each)
                return reduce(logic.or_, map(logic.and_, x.data, each))
            if x.op == ROOT and x.args[0].low >= 0:
                square = self.number(bound.number * bound.number, x.bits)
                if not bound.number or (
                    square.number and _is_close(square.number, bound.number**2)
                ):
                    pair = (x.args[0], square)
                    return self.less(*(pair if is_left else pair[::-1]))
        difference = self.add(b, self.negate(a))
        if difference.low > 0 or difference.high <= 0:
            return TRUE if difference.low > 0 else FALSE
        return self._terms.atom(
            POSITIVE, (difference,), group=(POSITIVE, self._unsigned(difference))
        )

    def equal(self, a: Node, b: Node) -> Condition:
        for x, zero in ((a, b), (b, a)):
            if zero.number == 0 and x.op in (PRODUCT, INVERSE, ABSOLUTE):
                return reduce(self._logic.or_, [self.equal(arg, zero) for arg in x.args])
        return self._logic.not_(self._logic.or_(self.less(a, b), self.less(b, a)))

    def outside_domain(self, name: str, args: Sequence[Node]) -> Condition:
        """Where a function gives NaN or infinity, and so an inexact result is undefined."""
        logic, a = self._logic, args[0]
        zero, one = self.number(0.0, a.bits), self.number(1.0, a.bits)
        if name in ("log", "log2"):
            return logic.not_(self.less(zero, a))
        if name == "pow":
            at_pole = logic.without(self.equal(a, zero), self.less(zero, args[1]))
            return logic.or_(self.less(a, zero), at_pole)
        if name in ("asin", "acos"):
            return self.less(one, self.absolute(a))
        if name == "atanh":
            return logic.not_(self.less(self.absolute(a), one))
        return self.less(a, one) if name == "acosh" else FALSE


def _negated(a: Node) -> Node | None:
    """`x`, if `a` is written `-x`."""
    if a.op == PRODUCT and -1.0 in (numbers := [arg.number for arg in a.args]):
        return a.args[1 - numbers.index(-1.0)]
    return None


def _is_call(a: Node, name: str) -> bool:
    return a.op == CALL and a.data == name


def _is_close(rounded: float, exact: float) -> bool:
    return math.isclose(rounded, exact, rel_tol=2.0**-23)


def _sound_range(low: float, high: float) -> Range:
    """Ends that overflowed or underflowed in double precision must not exclude the value."""
    return (min(low, 1e300), max(high, -1e300)) if low or high else (-1e-300, 1e-300)
