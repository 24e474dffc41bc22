"""Check a written rule's opcodes, sizes and widths, and make one `Rule` for each choice of sizes.

Terms that must share a bit size form a class. The pattern's classes take every size that is left
to them; a class that only the replacement has must be down to one.
"""

from __future__ import annotations

import itertools
import math
import re

from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.ops.alu.define import ALL_SIZES, FLOAT_SIZES
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.suggest import suggestion
from nirkit.passes.rules.model import (
    CONST,
    FITS,
    HOLDS,
    LITERAL,
    MAY_WRAP,
    OPERATION,
    POWER_OF_TWO,
    RANGE_FACTS,
    VARIABLE,
    Guard,
    Node,
    Rule,
)
from nirkit.passes.rules.syntax import Condition, Term, WrittenRule
from nirkit.passes.rules.widths import Widths

MAX_INSTANCES = 1024

_CONVERSION = re.compile(r"[fiub]2[fiub]")
_BOOLEAN_SIZES = {1, 32}


def check_rule(written: WrittenRule) -> list[Rule]:
    return _Checker(written).instances()


class _SizeClass:
    def __init__(self, sizes: tuple[int, ...], term: Term) -> None:
        self.sizes = set(sizes)
        self.term = term
        self.parent = self
        self.boolean = False

    def root(self) -> _SizeClass:
        found = self
        while found.parent is not found:
            found = found.parent
        return found


class _Checker:
    def __init__(self, written: WrittenRule) -> None:
        self.written = written
        self.classes: dict[Term, _SizeClass] = {}
        self.opcodes: dict[Term, Opcode] = {}
        self.variables: dict[str, _SizeClass] = {}
        self.in_pattern = True

    def instances(self) -> list[Rule]:
        rule = self.written
        if not rule.pattern.args or rule.pattern.once or rule.pattern.swizzle:
            raise rule.pattern.place.error("a pattern starts with an operation, by itself")
        result = self._infer(rule.pattern, "any")
        bound = list(self.classes.values())
        self.in_pattern = False
        replaced = self._infer(rule.replacement, self.opcodes[rule.pattern].result_type)
        self._unify(result, replaced, rule.replacement)
        guards = [self._guard(condition) for condition in rule.conditions]
        widths = Widths(rule, self.opcodes, [arg for _, args, _ in guards for arg in args])
        rules = []
        for sizes in self._assignments(bound):
            maker = _NodeMaker(self, widths, sizes)
            ends = maker.node(rule.pattern), maker.node(rule.replacement, {})
            checks = [Guard(name, [maker.node(a) for a in args], no) for name, args, no in guards]
            rules.append(Rule(rule.name, rule.stage, *ends, checks, rule.losses, rule.options))
        return rules

    def _assignments(self, bound: list[_SizeClass]) -> list[dict[_SizeClass, int]]:
        free = {size.root() for size in bound}
        choices = {}
        for size in (member.root() for member in self.classes.values()):
            usual = size.sizes & _BOOLEAN_SIZES if size.boolean else size.sizes
            choices[size] = sorted(usual or size.sizes)
            if size not in free and len(choices[size]) > 1:
                name = size.term.name
                raise size.term.place.error(f"nothing decides the size of {name}; add one: @32")
        if math.prod(map(len, choices.values())) > MAX_INSTANCES:
            raise self.written.place.error("too many combinations of bit sizes; fix some with @32")
        return [dict(zip(choices, s, strict=True)) for s in itertools.product(*choices.values())]

    def _guard(self, condition: Condition) -> tuple[str, list[Term], bool]:
        test = condition.test
        if test.name == FITS:
            return self._fits(condition)
        count = {CONST: 1, POWER_OF_TWO: 1, **RANGE_FACTS}.get(test.name)
        if count is None:
            if not test.args:
                raise test.place.error("expected a condition, such as const(a) or ult(a, 32)")
            self._restrict(self._infer(test, "bool"), (1,), test)
            return HOLDS, [test], condition.negated
        if len(test.args) != count or any(arg.args or arg.swizzle for arg in test.args):
            raise test.place.error(f"{test.name} takes {count} variable{'s' * (count - 1)}")
        if condition.negated and test.name != CONST:
            raise test.place.error(f"{test.name} cannot be negated")
        of_floats = test.name in RANGE_FACTS
        sizes = [self._infer(arg, "float" if of_floats else "any") for arg in test.args]
        self._unify(sizes[0], sizes[-1], test.args[-1])
        if of_floats:
            self._restrict(sizes[0], FLOAT_SIZES, test.args[0])
        return test.name, test.args, condition.negated

    def _fits(self, condition: Condition) -> tuple[str, list[Term], bool]:
        test = condition.test
        op = OPCODES.get(test.args[0].name) if len(test.args) == 1 and test.args[0].args else None
        if op is None or op.result_type != "float":
            raise test.place.error("fits takes one float operation, such as fits(fmul(b, c))")
        if condition.negated:
            raise test.place.error("fits cannot be negated")
        self._infer(test.args[0], "float")
        return FITS, test.args, False

    def _infer(self, term: Term, wanted: str) -> _SizeClass:
        if term in self.classes:
            return self.classes[term]
        if term.once and not (self.in_pattern and term.args):
            raise term.place.error("`once` goes before an operation inside the pattern")
        if term.promises and not (self.in_pattern and term.name in MAY_WRAP):
            raise term.place.error(f"only {', '.join(MAY_WRAP)} in a pattern take .nsw or .nuw")
        if term.args:
            size = self._operation(term, wanted)
        elif term.literal is not None:
            size = self._literal(term, wanted)
        elif term.name in self.variables or self.in_pattern:
            size = self.variables.setdefault(term.name, _SizeClass(ALL_SIZES, term))
        else:
            raise term.place.error(f"{term.name} is not a variable of the pattern")
        if term.size:
            self._restrict(size, (term.size,), term)
        self.classes[term] = size
        return size

    def _literal(self, term: Term, wanted: str) -> _SizeClass:
        if wanted == "float" and not (isinstance(term.literal, float) or term.raw_bits):
            raise term.place.error(f"expected a float, such as {float(term.literal or 0)}")
        sizes = tuple(size for size in ALL_SIZES if _literal_bits(term, size) is not None)
        if not sizes:
            raise term.place.error(f"{term.name} does not fit in 64 bits")
        return _SizeClass(sizes, term)

    def _operation(self, term: Term, wanted: str) -> _SizeClass:
        family = _conversion_sizes(term.name)
        op = OPCODES.get(f"{term.name}32" if family else term.name)
        if op is None:
            raise term.place.error(f"unknown opcode {term.name}{suggestion(term.name, OPCODES)}")
        if len(term.args) != len(op.source_types):
            raise term.place.error(
                f"{term.name} takes {len(op.source_types)} operands, not {len(term.args)}"
            )
        self.opcodes[term] = op
        unsized = _SizeClass(op.bit_sizes, term)
        for arg, kind, bits in zip(term.args, op.source_types, op.source_bits, strict=True):
            size = self._infer(arg, wanted if kind == "any" else kind)
            self._unify(_SizeClass((bits,), arg) if bits else unsized, size, arg)
            size.root().boolean |= kind == "bool"
        if not op.result_bits:
            return unsized
        result = _SizeClass(family or (op.result_bits,), term)
        result.boolean = op.result_type == "bool"
        return result

    def _restrict(self, size: _SizeClass, sizes: tuple[int, ...], term: Term) -> None:
        self._unify(_SizeClass(sizes, term), size, term)

    def _unify(self, wanted: _SizeClass, found: _SizeClass, term: Term) -> None:
        wanted, found = wanted.root(), found.root()
        if not wanted.sizes & found.sizes:
            raise term.place.error(
                f"{term.name} has {_listed(found.sizes)} bits; expected {_listed(wanted.sizes)}"
            )
        wanted.parent = found
        found.sizes &= wanted.sizes
        found.boolean |= wanted.boolean


class _NodeMaker:
    """Turns terms into nodes, at one size for each class."""

    def __init__(self, checker: _Checker, widths: Widths, sizes: dict[_SizeClass, int]) -> None:
        self.checker = checker
        self.widths = widths
        self.sizes = sizes
        self.numbers = {name: number for number, name in enumerate(checker.variables)}
        self.made: dict[Term, Node] = {}

    def node(self, term: Term, shared: dict[object, Node] | None = None) -> Node:
        """With `shared`, equal terms become one node."""
        if term in self.made:
            return self.made[term]
        args = [self.node(arg, shared) for arg in term.args]
        if term.name == "mov" and args and not term.swizzle and term is not self._root():
            return args[0]
        size = self.sizes[self.checker.classes[term].root()]
        name = term.name
        if args:
            kind, value = OPERATION, 0
            name += str(size) if _conversion_sizes(name) else ""
        elif term.literal is None:
            kind, value = VARIABLE, self.numbers[name]
        else:
            kind, value = LITERAL, _literal_bits(term, size) or 0
        swizzle = self.widths.swizzles[term]
        node = Node(kind, name, args, size, self.widths.of(term), value, swizzle, term.once)
        node.promises = term.promises
        if shared is not None:
            node = shared.setdefault((name, size, swizzle, *args), node)
        self.made[term] = node
        return node

    def _root(self) -> Term:
        return self.checker.written.pattern


def _conversion_sizes(name: str) -> tuple[int, ...]:
    """The result sizes of a conversion that is written without one."""
    if not _CONVERSION.fullmatch(name):
        return ()
    return tuple(size for size in ALL_SIZES if f"{name}{size}" in OPCODES)


def _literal_bits(term: Term, size: int) -> int | None:
    """None where the constant does not fit."""
    value = term.literal
    mask = (1 << size) - 1
    if isinstance(value, float):
        if size not in FLOAT_SIZES:
            return None
        bits = float_to_bits(value, size)
        rounded = bits_to_float(bits, size)
        if math.isinf(rounded) != math.isinf(value) or (rounded == 0) != (value == 0):
            return None
        return bits
    if isinstance(value, bool):
        return mask * value
    assert value is not None
    return value & mask if -(1 << (size - 1)) <= value <= mask else None


def _listed(sizes: set[int]) -> str:
    *most, last = map(str, sorted(sizes))
    return f"{', '.join(most)} or {last}" if most else last
