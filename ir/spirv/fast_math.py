"""Between SPIR-V's fast-math modes and an instruction's flags. Both directions use these rules."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import flags
from nirkit.ir.core.shader import EntryPoint
from nirkit.ir.core.types import Constant, Matrix, Numeric, Type, Word

# From each bit of FPFastMathMode to the flag that withholds it, or that grants it to exact code.
_ASSUMPTIONS: Final = {1: flags.PRESERVE_NAN, 2: flags.PRESERVE_INF, 4: flags.PRESERVE_SIGNED_ZERO}
_REWRITES: Final = {
    0x8: flags.ALLOW_RECIP,
    0x10000: flags.ALLOW_CONTRACT,
    0x20000: flags.ALLOW_REASSOC,
    0x40000: flags.ALLOW_TRANSFORM,
}
_ANY_REWRITE: Final = sum(_REWRITES)
_EVERYTHING: Final = _ANY_REWRITE | sum(_ASSUMPTIONS)
_FAST: Final = 0x10  # SPIR-V's deprecated `Fast` bit, which allows every assumption and rewrite
_UNKNOWN: Final = -1  # a mask that is a specialisation constant


def flags_of(mask: int) -> int:
    """To passes an operation is exact or not, so it is exact unless it allows every rewrite."""
    if mask & _FAST:
        return 0
    bits = sum([flag for bit, flag in _ASSUMPTIONS.items() if not mask & bit])
    if mask & _ANY_REWRITE != _ANY_REWRITE:
        bits |= flags.EXACT | sum([flag for bit, flag in _REWRITES.items() if mask & bit])
    return bits


def mask_of(bits: int) -> int:
    mask = sum([bit for bit, flag in _ASSUMPTIONS.items() if not bits & flag])
    if not bits & flags.EXACT:
        return mask | _ANY_REWRITE
    return mask | sum([bit for bit, flag in _REWRITES.items() if bits & flag])


def float_size(type: Type | None) -> int:
    """The bit size of its floats; 0 if it is not a float, or a vector or matrix of them."""
    scalar = type.column if isinstance(type, Matrix) else type
    return scalar.bit_size if isinstance(scalar, Numeric) and scalar.base == "float" else 0


class FastMathDefaults:
    """What the entry points allow an instruction that has no FPFastMathMode of its own.

    `sizes` is always the union of the bit sizes of its float operands and result.
    """

    def __init__(self, entry_points: list[EntryPoint]) -> None:
        self.are_stated = False  # some entry point has an FPFastMathDefault
        self.restrict = False  # some entry point allows less than everything
        self._entries = [self._read(entry) for entry in entry_points]

    def least(self, sizes: int) -> int:
        """The mask that every entry point allows."""
        mask = _EVERYTHING
        for each in self._masks(sizes):
            mask &= max(each, 0)
        return mask

    def imply(self, mask: int, sizes: int) -> bool:
        """Whether it has just this mask in every entry point, with no decoration."""
        return all(each == mask for each in self._masks(sizes))

    def _read(self, entry: EntryPoint) -> tuple[dict[int, int] | None, int]:
        """Its default for each size, if it has any; and the sizes whose specials it preserves."""
        stated: dict[int, int] | None = None
        preserving = 0
        for mode in entry.modes:
            first = mode.operands[0] if mode.operands else None
            if mode.name == "SignedZeroInfNanPreserve" and isinstance(first, Word):
                preserving |= first.value
                self.restrict = True
            elif mode.name == "FPFastMathDefault" and isinstance(first, Type):
                given = mode.operands[-1]
                mask = sum(given.values) if isinstance(given, Constant) else _UNKNOWN
                stated = (stated or {}) | {float_size(first): mask}
                self.are_stated = self.restrict = True
        return stated, preserving

    def _masks(self, sizes: int) -> list[int]:
        """Once one type has a default, a type that has none allows nothing."""
        masks: list[int] = []
        for stated, preserving in self._entries:
            if stated is None:
                masks.append(_ANY_REWRITE if sizes & preserving else _EVERYTHING)
            else:
                masks.append(0)
                for size, mask in stated.items():
                    if size & sizes:
                        masks[-1] |= mask
        return masks
