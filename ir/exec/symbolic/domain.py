"""The primitives of `Domain` on terms, so that every opcode's meaning runs symbolically."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import reduce
from operator import or_
from typing import Any, Final, NamedTuple

from nirkit.ir.core.flags import EXACT, PRESERVE_NAN
from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.exec.symbolic.identities import Reals
from nirkit.ir.exec.symbolic.logic import FALSE, TRUE, Condition
from nirkit.ir.exec.symbolic.terms import (
    BOOL,
    CALL,
    CONST,
    UNDEF,
    Node,
    Terms,
    in_order,
    is_choice_of_constants,
)
from nirkit.ir.ops.domain import FRACTION_BITS
from nirkit.ir.ops.scalar import SCALARS

_COMMUTATIVE: Final = frozenset("add mul and_ or_ xor eq fadd fmul feq".split())
_TESTS: Final = frozenset("eq ult ilt feq flt fle is_negative".split())
_ROUNDING: Final = frozenset("fadd fmul fdiv ffma fsqrt transcendental".split())
_FOLDING_ULPS: Final = 3
_SIGN_CHANGES: Final = ("fneg", "fabs")


class Value(NamedTuple):
    """One lane. Where `undefined` holds, `node` is only one of the values that it may have."""

    node: Node
    undefined: Condition = FALSE
    rounded: Condition = FALSE  # where inexact arithmetic went into it
    relaxed: int = 0  # the `Liberties` by which what went into it may be narrowed
    narrow: Condition = FALSE  # where any of those applies


def _integer(name: str) -> Callable[..., Value]:
    return lambda self, a, b, bits: self.derived(self.binary(name, a.node, b.node), a, b)


def _float(name: str, operands: int) -> Callable[..., Value]:
    """After the operands come the primitive's other arguments, such as the width."""
    return lambda self, *arguments: self.floating(name, arguments[:operands], arguments[operands:])


class TermDomain:
    """Float arithmetic is uninterpreted here, but for a few laws that keep every bit.

    An operation is another function for each set of `demands`, the flags that make it exact, so
    losing one loses the proof. Gaining one is harmless: in the second shader it is the function
    that the first has used with these or `weaker` demands, and otherwise `inexact`'s.
    """

    def __init__(self, terms: Terms, demands: int, inexact: TermDomain | None = None) -> None:
        self.terms = terms
        self.logic = terms.logic
        self._demands = demands
        self._inexact = inexact
        self.weaker: list[int] | None = None  # the demands that its own imply, strongest first
        self.selects_floats = False  # the opcode that is running gives a float

    def derived(self, node: Node, *operands: Value, rounds: bool = False) -> Value:
        undefined, rounded, relaxed, narrow = FALSE, TRUE if rounds else FALSE, 0, FALSE
        for operand in operands:
            undefined = self.logic.or_(undefined, operand.undefined)
            rounded = self.logic.or_(rounded, operand.rounded)
            if operand.relaxed:
                relaxed |= operand.relaxed
                narrow = self.logic.or_(narrow, operand.narrow)
        return Value(node, undefined, FALSE if node.op == BOOL else rounded, relaxed, narrow)

    def undefined(self, bits: int) -> Value:
        return Value(self.terms.undefined(bits), TRUE)

    def is_undefined(self, value: Value) -> bool:
        return value.node is self.terms.undefined(value.node.bits)

    def given(self, value: Value, context: Condition) -> Value:
        if context == TRUE:
            return value
        undefined, rounded, narrow = (
            self.logic.given(c, context) for c in (value.undefined, value.rounded, value.narrow)
        )
        node = self.terms.given(value.node, context)
        return Value(node, undefined, rounded, value.relaxed, narrow)

    def choice(self, arms: Sequence[tuple[Condition, Value]]) -> Value:
        """An undefined arm may as well be the one before it, so only `undefined` remembers it."""
        logic, arms = self.logic, [arm for arm in arms if arm[0] != FALSE]
        if len(arms) == 1:
            return arms[0][1]
        undefined, rounded, narrow, spare, nodes = FALSE, FALSE, FALSE, FALSE, []
        for guard, value in arms:
            undefined = logic.or_(undefined, logic.and_(guard, value.undefined))
            if self.is_undefined(value):
                spare = logic.or_(spare, guard)
            else:
                nodes.append((guard, value.node))
                rounded = logic.or_(rounded, logic.and_(guard, value.rounded))
                narrow = logic.or_(narrow, logic.and_(guard, value.narrow))
        if not nodes:
            return arms[0][1]
        defined = logic.not_(spare)
        nodes = [(logic.given(g, defined), self.terms.given(n, defined)) for g, n in nodes]
        relaxed = reduce(or_, [value.relaxed for _, value in arms])
        rounded, narrow = logic.given(rounded, defined), logic.given(narrow, defined)
        return Value(self.terms.choice(nodes), undefined, rounded, relaxed, narrow)

    def either(self, condition: Condition, a: Value, b: Value) -> Value:
        return a if a == b else self.choice([(condition, a), (self.logic.not_(condition), b)])

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        chosen = self.either(condition.node.data, a, b)
        return chosen._replace(undefined=self.logic.or_(chosen.undefined, condition.undefined))

    def integer(self, value: int, bits: int) -> Value:
        return Value(self.terms.constant(value, bits))

    add, mul, udiv, urem = map(_integer, ("add", "mul", "udiv", "urem"))
    xor, shl, ushr, ishr = map(_integer, ("xor", "shl", "ushr", "ishr"))
    eq, ult, ilt = map(_integer, ("eq", "ult", "ilt"))

    def sub(self, a: Value, b: Value, bits: int) -> Value:
        minus = self.binary("mul", b.node, self.terms.constant((1 << bits) - 1, bits))
        return self.derived(self.binary("add", a.node, minus), a, b)

    def not_(self, a: Value, bits: int) -> Value:
        return self.derived(
            self.binary("xor", a.node, self.terms.constant((1 << bits) - 1, bits)), a
        )

    def and_(self, a: Value, b: Value, bits: int) -> Value:
        result = self.derived(self.binary("and_", a.node, b.node), a, b)
        if bits > 1 or result.undefined == FALSE:
            return result
        # A defined false decides it, whatever the other operand is.
        open_a, open_b = (self.logic.or_(side.node.data, side.undefined) for side in (a, b))
        undefined = self.logic.and_(result.undefined, self.logic.and_(open_a, open_b))
        return result._replace(undefined=undefined)

    def or_(self, a: Value, b: Value, bits: int) -> Value:
        if bits == 1:
            return self.not_(self.and_(self.not_(a, 1), self.not_(b, 1), 1), 1)
        return self.derived(self.binary("or_", a.node, b.node), a, b)

    def binary(self, name: str, a: Node, b: Node) -> Node:
        terms, bits = self.terms, a.bits
        result_bits = 1 if name in _TESTS else bits
        fold = getattr(SCALARS, name)
        if bits == 1:
            on = [[fold(x, y, 1) for y in (0, 1)] for x in (0, 1)]
            halves = [self.logic.choose(b.data, row[1], row[0]) for row in on]
            return terms.truth(self.logic.choose(a.data, halves[1], halves[0]))
        if a.op == b.op == CONST and (b.data or name not in ("udiv", "urem")):
            return terms.constant(fold(a.data, b.data, bits), result_bits)
        if name in _COMMUTATIVE:
            a, b = (b, a) if a.op == CONST else (a, b) if b.op == CONST else in_order((a, b))
        if is_choice_of_constants(a) and b.op == CONST:
            return terms.choice([(g, self.binary(name, leaf, b)) for g, leaf in terms.arms(a)])
        if is_choice_of_constants(b) and a.op == CONST:
            return terms.choice([(g, self.binary(name, a, leaf)) for g, leaf in terms.arms(b)])
        if a is b and name in ("and_", "or_", "xor", *_TESTS):
            return a if name in ("and_", "or_") else terms.constant(name == "eq", result_bits)
        simpler = self._with_constant(name, a, b.data) if b.op == CONST else None
        return simpler or terms.make(name, (a, b), result_bits)

    def _with_constant(self, name: str, a: Node, number: int) -> Node | None:
        bits, ones = a.bits, (1 << a.bits) - 1

        def constant(value: int) -> Node:
            return self.terms.constant(value, bits)

        if name == "eq":
            return self.terms.truth(self.terms.atom(name, (a, constant(number)), group=(name, a)))
        if name in ("ult", "ilt"):
            return None
        if number == {"mul": 1, "udiv": 1, "and_": ones}.get(name, 0) and name != "urem":
            return a
        if (name, number) in (("mul", 0), ("and_", 0), ("or_", ones)):
            return constant(number)
        if name == "shl":
            return self.binary("mul", a, constant(1 << number))
        if name == "udiv" and number.bit_count() == 1:
            return self.binary("ushr", a, constant(number.bit_length() - 1))
        if name == "urem" and number.bit_count() == 1:
            return self.binary("and_", a, constant(number - 1))
        if name == a.op and name in _COMMUTATIVE and a.args[1].op == CONST:
            return self.binary(name, a.args[0], self.binary(name, a.args[1], constant(number)))
        return None

    def resize(self, a: Value, bits: int, to_bits: int, signed: bool) -> Value:
        return self.derived(self.resized(a.node, to_bits, signed), a)

    def resized(self, a: Node, bits: int, signed: bool) -> Node:
        terms = self.terms
        if a.bits == bits:
            return a
        if a.op == CONST:
            return terms.constant(SCALARS.resize(a.data, a.bits, bits, signed), bits)
        if a.op == BOOL:
            off, on = (terms.constant(SCALARS.resize(n, 1, bits, signed), bits) for n in (0, 1))
            return terms.choice([(a.data, on), (self.logic.not_(a.data), off)])
        if is_choice_of_constants(a):
            return terms.choice(
                [(g, self.resized(leaf, bits, signed)) for g, leaf in terms.arms(a)]
            )
        if a.op == "resize" and a.args[0].bits == bits < a.bits:
            return a.args[0]
        return terms.make("resize", (a,), bits, signed and bits > a.bits)

    def real(self, value: float, bits: int) -> Value:
        return self.integer(float_to_bits(value, bits), bits)

    def float_from_bits(self, a: Value, bits: int) -> Value:
        return a

    float_to_bits = float_from_bits
    fadd, fmul, fdiv, feq, flt, fle = (_float(n, 2) for n in "fadd fmul fdiv feq flt fle".split())
    fsqrt, fneg, fabs, fround = (_float(n, 1) for n in "fsqrt fneg fabs fround".split())
    fresize, from_integer = _float("fresize", 1), _float("from_integer", 1)
    to_integer, is_negative = _float("to_integer", 1), _float("is_negative", 1)
    ffma = _float("ffma", 3)

    def transcendental(self, name: str, arguments: Sequence[Value], bits: int) -> Value:
        return self.floating("transcendental", arguments, (name, bits))

    def floating(self, name: str, operands: Sequence[Value], rest: tuple[Any, ...]) -> Value:
        terms, nodes = self.terms, [operand.node for operand in operands]
        converts = name in ("fresize", "from_integer", "to_integer")
        bits = 1 if name in _TESTS else rest[1] if converts else nodes[0].bits
        rounds = not self._demands and name not in _SIGN_CHANGES
        if all(node.op == CONST for node in nodes):
            folded = terms.constant(_folded(name, nodes, rest, bits), bits)
            return self.derived(folded, *operands, rounds=rounds)
        varying = [node for node in nodes if node.op != CONST]
        if len(varying) == 1 and is_choice_of_constants(varying[0]):
            arms = [
                (guard, _folded(name, [n if n.op == CONST else leaf for n in nodes], rest, bits))
                for guard, leaf in terms.arms(varying[0])
            ]
            choice = terms.choice([(guard, terms.constant(n, bits)) for guard, n in arms])
            return self.derived(choice, *operands, rounds=rounds)
        if not self._demands and name != "from_integer" and any(n.op == UNDEF for n in nodes):
            return self.undefined(bits)  # it may be NaN, from which inexact code may make anything
        return self._computed(name, operands, rest, bits)

    def _computed(
        self, name: str, operands: Sequence[Value], rest: tuple[Any, ...], bits: int
    ) -> Value:
        nodes = tuple(operand.node for operand in operands)
        rounds = not self._demands and name not in _SIGN_CHANGES
        if name in (*_COMMUTATIVE, "ffma"):
            nodes = (*in_order(nodes[:2]), *nodes[2:])
        if (same := self._unchanged_operand(name, nodes)) is not None:
            return self.derived(same, *operands, rounds=rounds)
        function: Hashable = (name, self._demands_on(name), *rest)
        if self._inexact is not None:
            # An exact comparison differs only for a NaN, which inexact arithmetic need not keep.
            is_loose = any(operand.rounded or operand.node.is_real for operand in operands)
            if bits == 1 and is_loose and nodes[0] is not nodes[-1]:
                return self._inexact.floating(name, operands, rest)
            if self.weaker is not None:
                tried = (function, *((name, demands, *rest) for demands in self.weaker))
                function = next((f for f in tried if self.terms.has(CALL, nodes, bits, f)), None)
                if function is None:
                    return self._inexact.floating(name, operands, rest)
        return self.derived(self.terms.make(CALL, nodes, bits, function), *operands, rounds=rounds)

    def _demands_on(self, name: str) -> int:
        """A comparison does not round, so all demands that keep its NaN are alike."""
        keeps_nan = self._demands & (EXACT | PRESERVE_NAN)
        return PRESERVE_NAN if name in _TESTS and keeps_nan else self._demands

    def _unchanged_operand(self, name: str, nodes: tuple[Node, ...]) -> Node | None:
        """x * 1, x / 1, x + -0 and - -x are x."""
        a, bits = nodes[0], nodes[0].bits
        if name == "fneg" and a.op == CALL and a.data == (name, self._demands, bits):
            return a.args[0]
        if name in ("fadd", "fmul", "fdiv"):
            neutral = self.real(-0.0 if name == "fadd" else 1.0, bits).node
            return (
                a if nodes[1] is neutral else nodes[1] if a is neutral and name != "fdiv" else None
            )
        return None


def _folded(name: str, nodes: Sequence[Node], rest: tuple[Any, ...], bits: int) -> int:
    numbers = [n.data if name == "from_integer" else bits_to_float(n.data, n.bits) for n in nodes]
    if name == "transcendental":
        return float_to_bits(SCALARS.transcendental(rest[0], numbers, bits), bits)
    if name == "to_integer" and nodes[0].number is None:
        return 0  # the opcode's meaning does not choose this arm
    result = getattr(SCALARS, name)(*numbers, *rest)
    return SCALARS.float_to_bits(result, bits) if isinstance(result, float) else int(result)


class RealDomain(TermDomain):
    """Inexact arithmetic, over the reals. Where it would give NaN or infinity, it is undefined."""

    def __init__(self, terms: Terms) -> None:
        super().__init__(terms, demands=0)
        self._reals = Reals(terms)
        self.is_used = False
        self._folded: dict[tuple[int, int], Node] = {}  # by size, for each constant near one

    def floating(self, name: str, operands: Sequence[Value], rest: tuple[Any, ...]) -> Value:
        """A compiler may fold constants in another order, and so be a few floats away from us."""
        if name not in _ROUNDING:
            return super().floating(name, operands, rest)
        if any(operand.node.op != CONST for operand in operands):
            return super().floating(name, [self._snapped(each) for each in operands], rest)
        result = super().floating(name, operands, rest)
        node, nodes = result.node, [operand.node for operand in operands]
        unrounded = bits_to_float(_folded(name, nodes, (*rest[:-1], 64), 64), 64)
        if node.number and (node.number != unrounded or any(each.radius for each in nodes)):
            self.is_used = True
            node.radius = abs(node.number) * _FOLDING_ULPS * 2.0 ** -FRACTION_BITS[node.bits]
            for step in range(-_FOLDING_ULPS, _FOLDING_ULPS + 1):
                self._folded.setdefault((node.bits, node.data + step), node)
        return result

    def _snapped(self, value: Value) -> Value:
        node = value.node
        if node.op != CONST or node.number is None or node.number.is_integer():
            return value
        return value._replace(node=self._folded.get((node.bits, node.data), node))

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        """The table writes minima, maxima and clamps as selects; this finds them again."""
        reals, logic, chosen, x, y = self._reals, self.logic, condition.node.data, a.node, b.node
        is_open = chosen > TRUE and not (x.op == y.op == CONST) and UNDEF not in (x.op, y.op)
        if is_open and self.selects_floats:
            below, above = reals.less(x, y), reals.less(y, x)
            for first, second, pick in (
                (below, above, reals.minimum),
                (above, below, reals.maximum),
            ):
                if logic.implies(first, chosen) and logic.and_(second, chosen) == FALSE:
                    return self.derived(pick(x, y), condition, a, b)
        return super().select(condition, a, b)

    def _computed(
        self, name: str, operands: Sequence[Value], rest: tuple[Any, ...], bits: int
    ) -> Value:
        self.is_used = True
        reals, nodes = self._reals, [operand.node for operand in operands]
        a, b = nodes[0], nodes[min(1, len(nodes) - 1)]
        if name in _TESTS:
            return self.derived(self.terms.truth(self._test(name, a, b)), *operands)
        outside = FALSE
        if name == "fadd":
            node = reals.add(a, b)
        elif name in ("fmul", "ffma"):
            node = reals.multiply(a, b)
            node = reals.add(node, nodes[2]) if name == "ffma" else node
        elif name == "fdiv":
            node, outside = (
                reals.multiply(a, reals.inverse(b)),
                reals.equal(b, reals.number(0, bits)),
            )
        elif name == "fsqrt":
            node, outside = reals.root(a), reals.less(a, reals.number(0, bits))
        elif name in _SIGN_CHANGES:
            return self.derived(reals.negate(a) if name == "fneg" else reals.absolute(a), *operands)
        elif name == "fround":
            node = reals.whole(a, rest[0])
        elif name == "from_integer":
            node = reals.from_integer(a, bits, rest[2])
        elif name == "transcendental":
            node, outside = reals.function(rest[0], nodes), reals.outside_domain(rest[0], nodes)
        else:
            return super()._computed(name, operands, rest, bits)
        if name != "from_integer" and any(n.op == CONST and n.number is None for n in nodes):
            outside = TRUE  # NaN and infinity are no reals
        return self.derived(node, Value(node, outside), *operands, rounds=True)

    def _test(self, name: str, a: Node, b: Node) -> Condition:
        reals = self._reals
        if name == "feq":
            return reals.equal(a, b)
        if name == "fle":
            return self.logic.not_(reals.less(b, a))
        return reals.less(a, b if name == "flt" else reals.number(0, a.bits))
