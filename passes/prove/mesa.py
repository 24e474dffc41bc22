"""Read the literal rule tuples of Mesa's `nir_opt_algebraic.py` without running it.

A tuple that needs the file to run (a loop variable, a call, a formatted string) is counted as
unread. Mesa's conditions are C functions: those that say something about values are restated here,
and any other is recorded, so that a counterexample which it might exclude is not held against it.
"""

from __future__ import annotations

import ast
import itertools
import math
import operator
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.rules.checker import check_rule
from nirkit.passes.rules.model import (
    EVERY_LOSS,
    INF,
    LOWER,
    MAIN,
    NAN,
    POWER_OF_TWO,
    SIGNED_ZERO,
    Rule,
)
from nirkit.passes.rules.syntax import Condition, Position, Term, WrittenRule

_NOT_LITERAL = "not literal"
_NOT_OURS = "with an opcode or a form that nirkit lacks"

_OPERATION = re.compile(r"(?P<mark>[~!]?)(?P<name>\w+)(?:@(?P<size>\d+))?(?:\((?P<tests>.*)\))?")
_VARIABLE = re.compile(
    r"#?(?P<name>\w+)(?:@(?P<type>[a-z]+)?(?P<size>\d+)?)?(?:\((?P<tests>.*)\))?"
    r"(?:\.(?P<swizzle>[a-z]+))?"
)
_ONLY_OPTIONS = re.compile(r"(?:options->\w+|nir_lower_\w+|true|[\s()!&|]|[!=]= 0)*")
_ASKS_FOR_LOWERING = re.compile(r"(?<!!)options->lower_")

_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.BitOr: operator.or_,
    ast.LShift: lambda a, b: a << min(b, 128),
}
_DECLARED_LOSSES = {"nsz": SIGNED_ZERO, "ninf": INF, "nnan": NAN}

# These choose where a rule pays off, and say nothing about values.
_PROFIT_TESTS = {
    "many-comm-expr",
    "is_used_once",
    "is_not_const",
    "is_not_const_and_not_fsign",
    "is_fmul",
    "is_not_fmul",
    "is_used_by_if",
    "is_not_used_by_if",
    "is_used_by_non_fsat",
}

# Each test as conditions in Mesa's own notation, on `_`; a leading `!` negates.
_NUMBER = ("number", "_")
_NOT_NEGATIVE = ("!flt", "_", 0.0)
_NOT_POSITIVE = ("!flt", 0.0, "_")
_ABOVE_ZERO = ("!fge", 0.0, "_")
_BELOW_ZERO = ("!fge", "_", 0.0)
_FLOAT_TESTS: dict[str, list[tuple[Any, ...]]] = {
    "is_a_number": [_NUMBER],
    "is_nan": [("fneu", "_", "_")],
    "is_finite": [("finite", "_")],
    "is_finite_not_zero": [("finite", "_"), ("fneu", "_", 0.0)],
    "is_not_zero": [("fneu", "_", 0.0)],
    "is_integral": [("integral", "_")],
    "is_not_negative": [_NOT_NEGATIVE],
    "is_not_positive": [_NOT_POSITIVE],
    "is_gt_zero": [_ABOVE_ZERO],
    "is_lt_zero": [_BELOW_ZERO],
    "is_a_number_not_negative": [_NUMBER, _NOT_NEGATIVE],
    "is_a_number_not_positive": [_NUMBER, _NOT_POSITIVE],
    "is_a_number_gt_zero": [_NUMBER, _ABOVE_ZERO],
    "is_a_number_lt_zero": [_NUMBER, _BELOW_ZERO],
    "is_zero_to_one": [("fge", "_", 0.0), ("fge", 1.0, "_")],
    "is_gt_0_and_lt_1": [("flt", 0.0, "_"), ("flt", "_", 1.0)],
}
_BIT_TESTS: dict[str, list[tuple[Any, ...]]] = {
    "is_pos_power_of_two": [("ilt", 0, "_"), (POWER_OF_TWO, "_")],
    "is_odd": [("ieq", ("iand", "_", 1), 1)],
    "bool": [("ior", ("ieq", "_", 0), ("ieq", "_", -1))],
}


@dataclass
class MesaRules:
    rules: list[Rule] = field(default_factory=list)  # each named after its line
    unknown_conditions: dict[str, list[str]] = field(default_factory=dict)  # by rule name
    unread: Counter[str] = field(default_factory=Counter)  # by reason


class _NotLiteralError(Exception):
    pass


def read_mesa_rules(text: str, path: str) -> MesaRules:
    try:
        tree = ast.parse(text, path)
    except SyntaxError as error:
        excerpt = (error.text or "").rstrip("\n")
        raise NirError(error.msg, path, error.lineno or 0, error.offset or 0, excerpt) from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise NirError(f"not Python that can be read: {error}", path) from None
    lines = text.split("\n")
    names: dict[str, Any] = {"pi": math.pi}
    found = MesaRules(unread=Counter({_NOT_LITERAL: 0, _NOT_OURS: 0}))
    for statement in tree.body:
        if isinstance(statement, ast.FunctionDef):
            continue
        _bind(statement, names)
        for node in _rule_tuples(statement):
            place = Position(path, node.lineno, node.col_offset + 1, lines[node.lineno - 1])
            translator = _Translator(place)
            try:
                written = translator.rule(node, names)
                if written.name in found.unknown_conditions:
                    written.name += f"-{place.column}"
                found.rules += check_rule(written)
                found.unknown_conditions[written.name] = translator.unknown
            except (_NotLiteralError, ArithmeticError, TypeError, ValueError, RecursionError):
                found.unread[_NOT_LITERAL] += 1
            except NirError:
                found.unread[_NOT_OURS] += 1
    return found


def _bind(statement: ast.stmt, names: dict[str, Any]) -> None:
    """Learn `a = 'a'`; forget a name that is assigned in any other way."""
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.pop(node.id, None)
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)], value=ast.Constant() | ast.Attribute() as to):
            try:
                names[name] = _literal(to, names)
            except _NotLiteralError:
                return


def _rule_tuples(statement: ast.stmt) -> Iterator[ast.Tuple]:
    """The `(search, replace[, condition])` items of lists, and arguments of `append`."""
    loop_tables = {node.iter for node in ast.walk(statement) if isinstance(node, ast.For)}
    found = []
    for node in ast.walk(statement):
        match node:
            case ast.List(elts=items) | ast.Call(func=ast.Attribute(attr="append"), args=items):
                if node not in loop_tables:
                    found += [item for item in items if isinstance(item, ast.Tuple)]
    for item in sorted(found, key=lambda item: (item.lineno, item.col_offset)):
        if len(item.elts) in (2, 3) and not isinstance(item.elts[0], ast.Constant):
            yield item


def _literal(node: ast.expr, names: dict[str, Any]) -> Any:
    match node:
        case ast.Constant(value=str() | int() | float() as value):
            return value
        case ast.Tuple(elts=items):
            return tuple(_literal(item, names) for item in items)
        case ast.Name(id=name) if name in names:
            return names[name]
        case ast.Attribute(value=ast.Name(id="math"), attr="nan" | "inf" | "pi" | "e" as name):
            return getattr(math, name)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return -_literal(operand, names)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _ARITHMETIC:
            a, b = _literal(left, names), _literal(right, names)
            if isinstance(op, ast.Add) or not any(isinstance(x, str | tuple) for x in (a, b)):
                return _ARITHMETIC[type(op)](a, b)
    raise _NotLiteralError


class _Translator:
    def __init__(self, place: Position) -> None:
        self.place = place
        self.losses = 0
        self.conditions: list[Condition] = []
        self.unknown: list[str] = []

    def rule(self, node: ast.Tuple, names: dict[str, Any]) -> WrittenRule:
        pattern, replacement = (self._term(_literal(item, names)) for item in node.elts[:2])
        stage = MAIN
        if len(node.elts) == 3:
            try:
                condition = str(_literal(node.elts[2], names))
            except _NotLiteralError:
                condition = ast.unparse(node.elts[2])
            if not _ONLY_OPTIONS.fullmatch(condition):
                self.unknown.append(" ".join(condition.split()))
            if _ASKS_FOR_LOWERING.search(condition):
                stage = LOWER
        name = f"line-{self.place.line}"
        written = WrittenRule(self.place, name, stage, pattern, replacement, self.conditions)
        written.losses = EVERY_LOSS if stage == LOWER else self.losses
        return written

    def _term(self, item: Any, subject: str = "", kind: str = "any") -> Term:
        """`subject` stands in for every variable; `kind` is the type that the item is read as."""
        if isinstance(item, int | float):
            return Term(self.place, repr(item), literal=item, raw_bits=type(item) is int)
        is_operation = isinstance(item, tuple)
        if is_operation and len(item) < 2:
            raise _NotLiteralError
        found = _OPERATION.fullmatch(item[0]) if is_operation else _VARIABLE.fullmatch(item)
        if not found:
            raise _NotLiteralError
        term = Term(self.place, found["name"], size=int(found["size"] or 0))
        tests = [test.strip() for test in (found["tests"] or "").split(",") if test.strip()]
        if is_operation:
            op = OPCODES.get(term.name) or OPCODES.get(f"{term.name}32")
            kinds = itertools.chain(op.source_types if op else (), itertools.repeat("any"))
            term.args = [self._term(arg, subject, next(kinds)) for arg in item[1:]]
            tests += ["the freedom of mediump"] if term.name in ("f2fmp", "i2imp") else []
            self.losses |= EVERY_LOSS if found["mark"] == "~" else 0
        else:
            term.name = subject or term.name
            term.swizzle = found["swizzle"] or ""
            tests += ["bool"] if found["type"] == "bool" else []
        for test in tests:
            self._add_test(test, term, kind)
        return term

    def _add_test(self, test: str, term: Term, kind: str) -> None:
        facts = _BIT_TESTS if kind in ("int", "uint") else _BIT_TESTS | _FLOAT_TESTS
        if test in _DECLARED_LOSSES:
            self.losses |= _DECLARED_LOSSES[test]
        elif test in facts and not term.args:
            for fact in facts[test]:
                self.conditions.append(Condition(self._term(fact, term.name), fact[0][0] == "!"))
        elif test not in _PROFIT_TESTS:
            self.unknown += [] if test in self.unknown else [test]
