"""What an instruction carries besides its meaning, and the one rule for merging two of them."""

from __future__ import annotations

from typing import Final

EXACT: Final = 1 << 0
PRESERVE_SIGNED_ZERO: Final = 1 << 1
PRESERVE_INF: Final = 1 << 2
PRESERVE_NAN: Final = 1 << 3
NON_UNIFORM: Final = 1 << 4
RELAXED: Final = 1 << 5
NO_SIGNED_WRAP: Final = 1 << 6
NO_UNSIGNED_WRAP: Final = 1 << 7

PRESERVE: Final = PRESERVE_SIGNED_ZERO | PRESERVE_INF | PRESERVE_NAN
STRICT: Final = EXACT | PRESERVE
NO_WRAP: Final = NO_SIGNED_WRAP | NO_UNSIGNED_WRAP
_PERMISSIONS: Final = RELAXED | NO_WRAP


class Location:
    """A place in the source that the shader was compiled from."""

    def __init__(self, file: str, line: int, column: int) -> None:
        self.file = file
        self.line = line
        self.column = column


class Flags:
    """Immutable, so that instructions share one."""

    def __init__(self, bits: int = 0, location: Location | None = None) -> None:
        self.bits = bits
        self.location = location

    def with_bits(self, bits: int) -> Flags:
        return self if self.bits & bits == bits else Flags(self.bits | bits, self.location)

    def without_bits(self, bits: int) -> Flags:
        return Flags(self.bits & ~bits, self.location) if self.bits & bits else self

    def merged(self, other: Flags) -> Flags:
        """The flags of one instruction that stands for two.

        A demand of either binds it; a permission holds only if both gave it.
        """
        if other is self:
            return self
        demands = (self.bits | other.bits) & ~_PERMISSIONS
        bits = demands | self.bits & other.bits
        location = self.location if self.location is not None else other.location
        return self if bits == self.bits and location is self.location else Flags(bits, location)


NO_FLAGS: Final = Flags()
