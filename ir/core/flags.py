"""What an instruction carries besides its meaning, and the one rule for merging two of them."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.debug import DebugNode

EXACT: Final = 1 << 0
PRESERVE_SIGNED_ZERO: Final = 1 << 1
PRESERVE_INF: Final = 1 << 2
PRESERVE_NAN: Final = 1 << 3
NON_UNIFORM_MARK: Final = 1 << 4  # only while text is read: it ends up in an `Access`
RELAXED: Final = 1 << 5
NO_SIGNED_WRAP: Final = 1 << 6
NO_UNSIGNED_WRAP: Final = 1 << 7
# What a driver may still do to an exact operation, as FPFastMathMode says. No pass does it.
ALLOW_RECIP: Final = 1 << 8
ALLOW_CONTRACT: Final = 1 << 9
ALLOW_REASSOC: Final = 1 << 10
ALLOW_TRANSFORM: Final = 1 << 11
# The result is undefined for a shift by the width or more, or a remainder with a negative operand.
IN_RANGE: Final = 1 << 12
# The numeric type that the author gave a value whose opcode leaves it open. At most one is set.
AS_INT: Final = 1 << 13
AS_UINT: Final = 1 << 14
AS_FLOAT: Final = 1 << 15
# Part of a matrix product that the author named, passed or returned: it is never regrouped.
KEPT: Final = 1 << 16

PRESERVE: Final = PRESERVE_SIGNED_ZERO | PRESERVE_INF | PRESERVE_NAN
STRICT: Final = EXACT | PRESERVE
NO_WRAP: Final = NO_SIGNED_WRAP | NO_UNSIGNED_WRAP
PROMISES: Final = NO_WRAP | IN_RANGE  # about one operation's operands, so a rewrite drops them
AUTHOR_TYPES: Final = {"int": AS_INT, "uint": AS_UINT, "float": AS_FLOAT}
AUTHOR_TYPE: Final = AS_INT | AS_UINT | AS_FLOAT
ALLOWED: Final = ALLOW_RECIP | ALLOW_CONTRACT | ALLOW_REASSOC | ALLOW_TRANSFORM
_PERMISSIONS: Final = ALLOWED | RELAXED | PROMISES


class Location:
    """A place in the source that the shader was compiled from. Immutable once it is in use.

    Extended debug information adds where the statement ends, its `scope`, and the call that was
    inlined to bring it here. It may give a scope alone, with an empty `file`.
    """

    def __init__(self, file: str, line: int, column: int) -> None:
        self.file = file
        self.line = line
        self.column = column
        self.end_line = line
        self.end_column = column
        self.scope: DebugNode | None = None
        self.inlined_at: DebugNode | None = None

    def within(self, scope: DebugNode | None, inlined_at: DebugNode | None) -> Location:
        twin = Location(self.file, self.line, self.column)
        twin.end_line, twin.end_column = self.end_line, self.end_column
        twin.scope, twin.inlined_at = scope, inlined_at
        return twin


class Flags:
    """Immutable, so that instructions share one."""

    def __init__(self, bits: int = 0, location: Location | None = None) -> None:
        self.bits = bits
        self.location = location

    def with_bits(self, bits: int) -> Flags:
        """A new demand to be exact takes away what the old one allowed."""
        new = (self.bits & ~ALLOWED if bits & EXACT else self.bits) | bits
        return self if new == self.bits else Flags(new, self.location)

    def without_bits(self, bits: int) -> Flags:
        return Flags(self.bits & ~bits, self.location) if self.bits & bits else self

    @property
    def author_type(self) -> str:
        """One of "int", "uint" and "float"; empty if it is not known."""
        bits = self.bits
        if bits & AS_INT:
            return "int"
        return "uint" if bits & AS_UINT else "float" if bits & AS_FLOAT else ""

    def merged(self, other: Flags) -> Flags:
        """The flags of one instruction that stands for two.

        A demand of either binds it; a permission holds only if both gave it. Relaxed precision cuts
        each numeric type in its own way, so it holds only if their authors' types agree.
        """
        if other is self:
            return self
        demands = (self.bits | other.bits) & ~_PERMISSIONS
        bits = demands | self.bits & other.bits
        own, others = self.bits & AUTHOR_TYPE, other.bits & AUTHOR_TYPE
        if own != others:
            bits &= ~(AUTHOR_TYPE | RELAXED) if own and others else ~AUTHOR_TYPE
            # An integer must not travel as a float, which hardware may flush or canonicalise.
            bits |= others if own == AS_FLOAT and others else own
        location = self.location if self.location is not None else other.location
        return self if bits == self.bits and location is self.location else Flags(bits, location)


NO_FLAGS: Final = Flags()
