"""What a shader lets a driver do to a value that leaves no trace in its term.

Each liberty is one bit, named by its kind and by the term that it is taken with. The second shader
may take only those that the first does. A bit does not say where it is taken: for precision,
`Value.narrow` adds that.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.exec.symbolic.domain import Value
from nirkit.ir.exec.symbolic.logic import FALSE
from nirkit.ir.exec.symbolic.terms import CALL, CONST, OPAQUE, REAL_OPS, UNDEF, Node, Terms

NARROWED: Final = "narrowed"  # it may be cut to relaxed precision
ROUNDED_BITS: Final = "rounded bits"  # it has been through inexact arithmetic, and is an integer

_NOT_INTEGER_OPS: Final = REAL_OPS | {CALL, OPAQUE}


class Liberties:
    """One for both shaders, so that their bits agree."""

    def __init__(self, terms: Terms) -> None:
        self._terms = terms
        self._bits: dict[tuple[str, Node], int] = {}

    def _bit(self, kind: str, leaf: Node) -> int:
        return self._bits.setdefault((kind, leaf), 1 << len(self._bits))

    def narrowing(self, node: Node, constants: bool = False) -> int:
        """A choice counts as its arms, since one shader may select where the other branches."""
        found = 0
        for _, leaf in self._terms.arms(node):
            if leaf.bits > 1 and leaf.op != UNDEF and (constants or leaf.op != CONST):
                found |= self._bit(NARROWED, leaf)
        return found

    def narrowed(self, value: Value, constants: bool = False) -> Value:
        relaxed, narrow = value.relaxed, value.narrow
        for guard, leaf in self._terms.arms(value.node):
            if bit := self.narrowing(leaf, constants):
                relaxed, narrow = relaxed | bit, self._terms.logic.or_(narrow, guard)
        return value._replace(relaxed=relaxed, narrow=narrow)

    def rounded_bits(self, value: Value) -> int:
        """Over the reals `(x + 1) - 1` is the term `x`, but it has other bits."""
        found = 0
        for guard, leaf in self._terms.arms(value.node) if value.rounded != FALSE else ():
            is_converted = leaf.op == CALL and leaf.data[0] == "to_integer"
            if leaf.op in _NOT_INTEGER_OPS and not is_converted:
                if self._terms.logic.and_(guard, value.rounded) != FALSE:
                    found |= self._bit(ROUNDED_BITS, leaf)
        return found

    def kind_of(self, bits: int) -> str:
        return next(kind for (kind, _), bit in self._bits.items() if bit & bits)
