"""A checked rule at one choice of bit sizes: what the matcher runs and the prover proves."""

from __future__ import annotations

from typing import Any, Final

MAIN: Final = "main"
LATE: Final = "late"
LOWER: Final = "lower"

ROUNDING: Final = 1
SIGNED_ZERO: Final = 2
INF: Final = 4
NAN: Final = 8
RANGE: Final = 16  # a new intermediate may be larger or smaller than any that there was
EVERY_LOSS: Final = ROUNDING | SIGNED_ZERO | INF | NAN
LOSSES: Final = {
    "rounding": ROUNDING,
    "signed-zero": SIGNED_ZERO,
    "inf": INF,
    "nan": NAN,
    "range": RANGE,
}

OPERATION: Final = 0
VARIABLE: Final = 1
LITERAL: Final = 2

ANY_WIDTH: Final = 0  # as many lanes as the matched instruction has

MAY_WRAP: Final = ("iadd", "isub", "imul", "ineg", "ishl")

# The named conditions. Any other is a boolean expression, and is called `HOLDS`.
CONST: Final = "const"
FITS: Final = "fits"
POWER_OF_TWO: Final = "power_of_two"
RANGE_FACTS: Final = {
    "number": 1,
    "finite": 1,
    "nonnegative": 1,
    "unit": 1,
    "integral": 1,
    "at_most": 2,
    "below": 2,
}
HOLDS: Final = "holds"


class Node:
    """A term. `width` is its lane count before `swizzle`; `value` is a literal's bits, or a
    variable's number."""

    def __init__(
        self,
        kind: int,
        name: str,
        args: list[Node],
        bit_size: int,
        width: int,
        value: int,
        swizzle: tuple[int, ...],
        once: bool,
    ) -> None:
        self.kind = kind
        self.name = name
        self.args = args
        self.bit_size = bit_size
        self.width = width
        self.value = value
        self.swizzle = swizzle
        self.once = once
        self.promises = 0  # the flags, such as .nuw, that a matched instruction must have

    def operand_bit_size(self, source_bits: tuple[int, ...]) -> int:
        """The size that the opcode's unsized operands have here."""
        return self.args[source_bits.index(0)].bit_size if 0 in source_bits else self.bit_size


class Guard:
    """One condition of a `where` clause."""

    def __init__(self, name: str, args: list[Node], negated: bool) -> None:
        self.name = name
        self.args = args
        self.negated = negated


class Rule:
    def __init__(
        self,
        name: str,
        stage: str,
        pattern: Node,
        replacement: Node,
        guards: list[Guard],
        losses: int,
        options: list[str],
    ) -> None:
        self.name = name
        self.stage = stage
        self.pattern = pattern
        self.replacement = replacement
        self.guards = guards
        self.losses = losses
        self.options = options  # `!name` for one that must be off

    def variables(self) -> list[Node]:
        """One node for each variable, by number."""
        found = {node.value: node for node in postorder([self.pattern]) if node.kind == VARIABLE}
        return [found[number] for number in range(len(found))]

    def is_flat(self) -> bool:
        """Whether it takes every use of its opcode, whatever the operands are."""
        args = self.pattern.args
        if self.pattern.promises:
            return False
        return not self.guards and len({a.value for a in args if a.kind == VARIABLE}) == len(args)


def postorder(roots: list[Node]) -> list[Node]:
    """Each node once, operands first. A replacement shares its common parts."""
    seen: dict[Node, None] = {}
    for root in roots:
        _visit(root, seen)
    return list(seen)


def _visit(node: Node, seen: dict[Node, None]) -> None:
    if node not in seen:
        for arg in node.args:
            _visit(arg, seen)
        seen[node] = None


def encode(rule: Rule) -> list[Any]:
    """The rule as JSON data."""
    nodes = postorder([rule.pattern, rule.replacement, *[a for g in rule.guards for a in g.args]])
    at = {node: number for number, node in enumerate(nodes)}
    table = [
        [n.kind, n.name, [at[a] for a in n.args], n.bit_size, n.width, n.value, n.swizzle, n.once]
        + [n.promises]
        for n in nodes
    ]
    guards = [[g.name, [at[a] for a in g.args], g.negated] for g in rule.guards]
    ends = [at[rule.pattern], at[rule.replacement]]
    return [rule.name, rule.stage, table, ends, guards, rule.losses, rule.options]


def decode(data: list[Any]) -> Rule:
    name, stage, table, ends, guards, losses, options = data
    nodes: list[Node] = []
    for kind, label, args, bit_size, width, value, swizzle, once, promises in table:
        operands = [nodes[a] for a in args]
        nodes.append(Node(kind, label, operands, bit_size, width, value, tuple(swizzle), once))
        nodes[-1].promises = promises
    checks = [Guard(test, [nodes[a] for a in args], negated) for test, args, negated in guards]
    return Rule(name, stage, nodes[ends[0]], nodes[ends[1]], checks, losses, options)
