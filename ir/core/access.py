"""How an instruction, or everything through a parameter, touches memory.

The bits have Mesa's names where Mesa has them. A variable or a member holds only `QUALIFIERS`.
"""

from __future__ import annotations

from typing import Final

COHERENT: Final = 1 << 0
VOLATILE: Final = 1 << 1
RESTRICT: Final = 1 << 2
READONLY: Final = 1 << 3
WRITEONLY: Final = 1 << 4
REORDERABLE: Final = 1 << 5
ALIASED: Final = 1 << 6  # of a parameter: another may point at the same memory
NON_UNIFORM: Final = 1 << 7  # invocations may each be using another descriptor
NON_TEMPORAL: Final = 1 << 8
NON_PRIVATE: Final = 1 << 9  # the Vulkan memory model's barriers order it
AVAILABLE: Final = 1 << 10  # a write is made available within the access's `scope`
VISIBLE: Final = 1 << 11  # a read sees what is available within the access's `scope`
SIGN_EXTEND: Final = 1 << 12  # how a texel is widened
ZERO_EXTEND: Final = 1 << 13

QUALIFIERS: Final = {
    "coherent": COHERENT,
    "volatile": VOLATILE,
    "restrict": RESTRICT,
    "readonly": READONLY,
    "writeonly": WRITEONLY,
    "reorderable": REORDERABLE,
}
ACCESS_WORDS: Final = QUALIFIERS | {
    "aliased": ALIASED,
    "non-uniform": NON_UNIFORM,
    "non-temporal": NON_TEMPORAL,
    "non-private": NON_PRIVATE,
    "available": AVAILABLE,
    "visible": VISIBLE,
    "sign-extend": SIGN_EXTEND,
    "zero-extend": ZERO_EXTEND,
}

SCOPED: Final = AVAILABLE | VISIBLE
_ORDERED: Final = COHERENT | VOLATILE | NON_PRIVATE | SCOPED
_PERMISSIONS: Final = RESTRICT | READONLY | WRITEONLY | REORDERABLE | NON_TEMPORAL


class Access:
    """Immutable, and interned by `access_of`: compare two with `is`.

    The address is `align_offset` more than a multiple of `align_mul`, which is 0 if nothing is
    known. `unknown` holds any words of a Mesa dump that mean nothing to us, as they were written.
    """

    def __init__(
        self, bits: int, align_mul: int, align_offset: int, scope: str, unknown: str
    ) -> None:
        self.bits = bits
        self.align_mul = align_mul
        self.align_offset = align_offset
        self.scope = scope
        self.unknown = unknown

    @property
    def alignment(self) -> int:
        """The largest power of two that is known to divide the address; 0 if none is known."""
        return self.align_offset & -self.align_offset or self.align_mul

    def is_plain(self, declared: int = 0) -> bool:
        """Whether passes may remove, forward, split or merge it, as aliasing allows.

        `declared` holds the qualifiers of its memory. Alias analysis knows of memory that is
        declared coherent, so an access that only repeats that is still plain.
        """
        return not declared & VOLATILE and not self.bits & _ORDERED & ~(declared & COHERENT)

    def with_bits(self, bits: int) -> Access:
        return self if self.bits & bits == bits else self._having(self.bits | bits)

    def without_bits(self, bits: int) -> Access:
        return self._having(self.bits & ~bits) if self.bits & bits else self

    def aligned(self, align_mul: int, align_offset: int = 0) -> Access:
        return access_of(self.bits, align_mul, align_offset, self.scope, self.unknown)

    def moved(self, offset: int, stride: int = 0) -> Access:
        """The same access `offset` bytes further on, and then any multiple of `stride`."""
        align_mul = min(self.align_mul, stride & -stride) if stride else self.align_mul
        return self.aligned(align_mul, self.align_offset + offset)

    def merged(self, other: Access) -> Access:
        """One plain access that stands for two at the same address.

        A demand of either binds it; a permission holds only if both gave it.
        """
        if other is self:
            return self
        bits = (self.bits | other.bits) & ~_PERMISSIONS | self.bits & other.bits
        alignment = min(self.alignment, other.alignment)
        return access_of(bits, alignment, 0, self.scope, self.unknown or other.unknown)

    def _having(self, bits: int) -> Access:
        return access_of(bits, self.align_mul, self.align_offset, self.scope, self.unknown)


_INTERNED: Final[dict[tuple[int, int, int, str, str], Access]] = {}


def access_of(
    bits: int, align_mul: int = 0, align_offset: int = 0, scope: str = "", unknown: str = ""
) -> Access:
    align_offset = align_offset % align_mul if align_mul else 0
    scope = (scope or "DEVICE") if bits & SCOPED else ""
    key = (bits, align_mul, align_offset, scope, unknown)
    found = _INTERNED.get(key)
    if found is None:
        found = _INTERNED[key] = Access(bits, align_mul, align_offset, scope, unknown)
    return found


PLAIN: Final = access_of(0)
