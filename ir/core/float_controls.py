"""What a module's execution modes demand of its floats.

Entry points share functions, so a demand of any of them binds the whole module.
"""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Word

_SIZES: Final = (16, 32, 64)
_EVERY_SIZE: Final = 16 | 32 | 64
# DenormPreserve binds some instructions and not others, so one may not stand for another.
_NONSTANDARD_MODES: Final = ("RoundingModeRTZ", "DenormFlushToZero", "DenormPreserve")
# These convert to or from a 16-bit float, although no operand or result is one.
THROUGH_HALF: Final = frozenset(
    """pack_half_2x16 pack_half_2x16_split unpack_half_2x16 unpack_half_2x16_split_x
    unpack_half_2x16_split_y pack_half_2x16_rtz_split fquantize2f16""".split()
)


class FloatControls:
    """Each field is a mask of the bit sizes 16, 32 and 64, to be tested with `& bit_size`."""

    def __init__(self, shader: Shader) -> None:
        self.preserving = 0  # signed zeros, infinities and NaN must be kept
        self.nonstandard = 0  # arithmetic may differ from the opcode table's: leave it alone
        for entry in shader.entry_points:
            for mode in entry.modes:
                width = mode.operands[0] if mode.operands else None
                sizes = width.value if isinstance(width, Word) else _EVERY_SIZE
                if mode.name == "SignedZeroInfNanPreserve":
                    self.preserving |= sizes
                elif mode.name in _NONSTANDARD_MODES:
                    self.nonstandard |= sizes
                elif mode.name in ("FPFastMathDefault", "ContractionOff"):
                    self.nonstandard = _EVERY_SIZE
        mesa_bits = shader.info.get("float_controls_execution_mode")
        if mesa_bits is not None:
            self.nonstandard |= _mesa_sizes(mesa_bits)

    def allows_inexact(self, bit_size: int) -> bool:
        """Whether floats of this size may be reassociated or fused."""
        return (self.preserving | self.nonstandard) & bit_size == 0


def _mesa_sizes(text: str) -> int:
    """Mesa's modes take three bits each, one for each size, in an order that varies by release."""
    if not re.fullmatch(r"0x[0-9a-fA-F]{1,8}", text):
        return _EVERY_SIZE
    bits, sizes = int(text, 16), 0
    for position in range(bits.bit_length()):
        if bits >> position & 1:
            sizes |= _SIZES[position % 3]
    return sizes
