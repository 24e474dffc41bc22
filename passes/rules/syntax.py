"""Rules as written: what the parser and the reader of Mesa's file both hand to the checker."""

from __future__ import annotations

from dataclasses import dataclass, field

from nirkit.ir.errors import NirError


@dataclass(frozen=True)
class Position:
    path: str
    line: int
    column: int
    excerpt: str

    def error(self, message: str) -> NirError:
        return NirError(message, self.path, self.line, self.column, self.excerpt)


@dataclass(eq=False)
class Term:
    """An operation (it has `args`), a constant (it has a `literal`) or a variable."""

    place: Position
    name: str
    args: list[Term] = field(default_factory=list)
    literal: bool | int | float | None = None
    size: int = 0
    swizzle: str = ""
    once: bool = False
    promises: int = 0  # the flags that a matched instruction must have
    raw_bits: bool = False  # an integer that may stand for the bits of a float
    depth: int = 0  # of the operations below it, with those that `with` names


@dataclass
class Condition:
    test: Term
    negated: bool = False


@dataclass
class WrittenRule:
    place: Position
    name: str
    stage: str
    pattern: Term
    replacement: Term
    conditions: list[Condition] = field(default_factory=list)
    losses: int = 0
    options: list[str] = field(default_factory=list)  # `!name` for one that must be off
