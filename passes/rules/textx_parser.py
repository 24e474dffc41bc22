"""Read a `.rules` file. Expands `for` and `with`, and leaves types to the checker."""

from __future__ import annotations

import functools
import itertools
import math
import re
from pathlib import Path
from typing import Any

from textx import TextXSyntaxError, metamodel_from_file

from nirkit.ir.core.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP
from nirkit.passes.rules.model import LOSSES, MAIN
from nirkit.passes.rules.syntax import Condition, Position, Term, WrittenRule

VERSION = 1
MAX_DEPTH = 64
MAX_DEFINED_DEPTH = 128
MAX_VARIANTS = 1024

_HOLE = re.compile(r"\{(\w*)\}")
_INTEGER = re.compile(r"-?\d{1,20}")
_HEX = re.compile(r"-?0[xX][0-9a-fA-F]{1,16}")
_FLOAT = re.compile(r"-?(\d+(\.\d*)?[eE][+-]?\d+|\d+\.\d*|inf|nan)")
_NAME = re.compile(r"[A-Za-z_]\w*")
_COMMENT_OR_BRACKET = re.compile(r"//[^\n]*|[()]")


def parse_rules(text: str, path: str) -> list[WrittenRule]:
    source = _Source(text, path)
    source.check_depth()
    try:
        tree = _metamodel().model_from_str(text)
    except TextXSyntaxError as error:
        raise source.at(error.line, error.col).error(_expectation(error)) from None
    if not tree:
        return []
    if tree.version and int(tree.version.number) != VERSION:
        raise source.of(tree.version).error(
            f"this file is in version {tree.version.number} of the rule language; "
            f"this nirkit reads version {VERSION}"
        )
    rules = []
    first_lines: dict[str, int] = {}
    for node in tree.rules:
        place = source.of(node)
        if node.name in first_lines:
            raise place.error(f"line {first_lines[node.name]} already has a rule {node.name}")
        first_lines[node.name] = place.line
        rules += [_Expander(source, node, holes).rule() for holes in _variants(source, node)]
    return rules


@functools.cache
def _metamodel() -> Any:
    return metamodel_from_file(str(Path(__file__).with_name("rules.tx")))


def _expectation(error: Any) -> str:
    """The parser lists regular expressions; name what they stand for."""
    rules = error.expected_rules
    marks = {getattr(rule, "to_match", "") for rule in rules} & {"(", ")", ",", ":", "=>", "="}
    if any(rule.rule_name == "Head" for rule in rules):
        return "expected an operation, a variable or a constant"
    if any(rule.rule_name == "Stage" for rule in rules):
        return "expected `name: pattern => replacement`, or `where`, `with`, `loses`, `if` or `for`"
    if marks - {"("}:
        return "expected " + " or ".join(f"`{mark}`" for mark in sorted(marks - {"("}))
    return "expected a name"


class _Source:
    def __init__(self, text: str, path: str) -> None:
        self.text = text
        self.path = path
        self.lines = text.split("\n")

    def at(self, line: int, column: int) -> Position:
        return Position(self.path, line, column, self.lines[min(line, len(self.lines)) - 1])

    def of(self, node: Any) -> Position:
        root = node
        while hasattr(root, "parent"):
            root = root.parent
        return self.at(*root._tx_parser.pos_to_linecol(node._tx_position))

    def check_depth(self) -> None:
        depth = 0
        for found in _COMMENT_OR_BRACKET.finditer(self.text):
            depth += {"(": 1, ")": -1}.get(found[0], 0)
            if depth > MAX_DEPTH:
                before = self.text[: found.start()].split("\n")
                place = self.at(len(before), len(before[-1]) + 1)
                raise place.error(f"operations nest more than {MAX_DEPTH} deep")


def _listed(rule: Any, attribute: str) -> list[Any]:
    return [item for clause in rule.clauses for item in getattr(clause, attribute, ())]


def _variants(source: _Source, rule: Any) -> list[dict[str, str]]:
    """One filling of the holes for each combination of rows of the `for` clauses."""
    tables = []
    for clause in rule.clauses:
        if hasattr(clause, "rows"):
            holes = clause.holes.words
            for row in clause.rows:
                if len(row.words) != len(holes):
                    raise source.of(row).error(f"expected one word for each of {'/'.join(holes)}")
            tables.append([list(zip(holes, row.words, strict=True)) for row in clause.rows])
    if math.prod(map(len, tables)) > MAX_VARIANTS:
        raise source.of(rule).error(f"`for` makes more than {MAX_VARIANTS} variants of this rule")
    return [dict(itertools.chain(*rows)) for rows in itertools.product(*tables)]


class _Expander:
    def __init__(self, source: _Source, node: Any, holes: dict[str, str]) -> None:
        self.source = source
        self.node = node
        self.holes = holes
        self.defined: dict[str, Term] = {}

    def rule(self) -> WrittenRule:
        node = self.node
        place = self.source.of(node)
        pattern = self._term(node.pattern)
        for definition in _listed(node, "definitions"):
            if definition.name in self.defined or _mentions(pattern, definition.name):
                raise self.source.of(definition).error(f"{definition.name} is already defined")
            self.defined[definition.name] = self._term(definition.value)
        name = self._filled(node.name, place)
        rule = WrittenRule(place, name, node.stage or MAIN, pattern, self._term(node.replacement))
        for condition in _listed(node, "conditions"):
            rule.conditions.append(Condition(self._term(condition.test), condition.negated))
        for option in _listed(node, "options"):
            rule.options.append("!" * option.negated + self._filled(option.name, place))
        for loss in _listed(node, "losses"):
            if loss.text not in LOSSES:
                raise self.source.of(loss).error(
                    f"a rule cannot lose {loss.text}; expected one of {', '.join(LOSSES)}"
                )
            rule.losses |= LOSSES[loss.text]
        return rule

    def _filled(self, text: str, place: Position) -> str:
        for hole in _HOLE.findall(text):
            if hole not in self.holes:
                raise place.error(f"no `for` clause gives {{{hole}}} a value")
        return _HOLE.sub(lambda found: self.holes[found[1]], text)

    def _term(self, node: Any) -> Term:
        place = self.source.of(node)
        name = self._filled(node.head, place)
        term = Term(place, name, [self._term(arg) for arg in node.args], once=bool(node.once))
        term.promises = {"nsw": NO_SIGNED_WRAP, "nuw": NO_UNSIGNED_WRAP}.get(node.promise, 0)
        term.swizzle = self._filled(node.swizzle or "", place)
        if node.size:
            size = self._filled(node.size, place)
            if size not in ("1", "8", "16", "32", "64"):
                raise place.error(f"{size} is not a bit size; expected 1, 8, 16, 32 or 64")
            term.size = int(size)
        if name in self.defined and not term.args:
            # A `mov` carries the size and swizzle of this use, so the definition stays shared.
            term.name, term.args = "mov", [self.defined[name]]
        if term.args:
            term.depth = 1 + max(arg.depth for arg in term.args)
            if term.depth > MAX_DEFINED_DEPTH:
                raise place.error(f"definitions nest more than {MAX_DEFINED_DEPTH} deep")
        elif _HEX.fullmatch(name):
            term.literal, term.raw_bits = int(name, 16), True
        elif _INTEGER.fullmatch(name):
            term.literal = int(name)
        elif _FLOAT.fullmatch(name):
            term.literal = float(name)
        elif name in ("true", "false"):
            term.literal = name == "true"
        elif not _NAME.fullmatch(name):
            raise place.error(f"{name} is neither a variable nor a constant of at most 64 bits")
        return term


def _mentions(term: Term, variable: str) -> bool:
    if term.args:
        return any(_mentions(arg, variable) for arg in term.args)
    return term.name == variable
