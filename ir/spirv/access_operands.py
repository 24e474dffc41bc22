"""Between an `Access` and SPIR-V's decorations, memory operands and image operands."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import access

QUALIFIER_DECORATIONS: Final = {
    "Coherent": access.COHERENT,
    "Volatile": access.VOLATILE,
    "Restrict": access.RESTRICT,
    "NonWritable": access.READONLY,
    "NonReadable": access.WRITEONLY,
}
PARAMETER_DECORATIONS: Final = QUALIFIER_DECORATIONS | {
    "Aliased": access.ALIASED,
    "NonUniform": access.NON_UNIFORM,
}
# What a parameter that points at a buffer's address says in place of Aliased and Restrict.
INDIRECT_DECORATIONS: Final = {"AliasedPointer": access.ALIASED, "RestrictPointer": access.RESTRICT}

ALIGNED: Final = 0x2
# From each bit of SPIR-V's mask to ours.
MEMORY_OPERANDS: Final = {
    0x1: access.VOLATILE,
    0x4: access.NON_TEMPORAL,
    0x8: access.AVAILABLE,
    0x10: access.VISIBLE,
    0x20: access.NON_PRIVATE,
}
IMAGE_OPERANDS: Final = {
    0x100: access.AVAILABLE,
    0x200: access.VISIBLE,
    0x400: access.NON_PRIVATE,
    0x800: access.VOLATILE,
    0x1000: access.SIGN_EXTEND,
    0x2000: access.ZERO_EXTEND,
    0x4000: access.NON_TEMPORAL,
}


def bits_of(mask: int, operands: dict[int, int]) -> int:
    return sum([ours for theirs, ours in operands.items() if mask & theirs])


def mask_of(bits: int, operands: dict[int, int]) -> int:
    return sum([theirs for theirs, ours in operands.items() if bits & ours])
