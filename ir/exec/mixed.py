"""Choose the inputs of mixed magnitudes on which a shader's arithmetic is compared.

A rewrite that absorbs a small term, or that overflows, shows only where large values meet. A buffer
gives one sample a run, so there are many seeds, in an order that may be cut off anywhere.
"""

from __future__ import annotations

import itertools
from typing import Final

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.core.shader import Shader
from nirkit.ir.exec.interface.seeds import HALF_SPREAD, LARGE, MIXED_PERIOD, MIXED_SPREAD, Seed

_OVERFLOWING: Final = 2.0**80  # its square is no float
_ROUNDS: Final = MIXED_PERIOD // 2  # a kind may come twice in a round
_MOST_OFFSETS: Final = 3


def mixed_seeds(shader: Shader, seed: int) -> list[Seed]:
    """There are none for a shader whose float arithmetic is all exact."""
    instructions = [instr for function in shader.functions for instr in function.instructions()]
    inexact = [
        instr
        for instr in instructions
        if isinstance(instr, Alu) and instr.op.result_type == "float" and not instr.exact
    ]
    if not inexact:
        return []
    offsets = _offsets([instr for instr in instructions if isinstance(instr, Const)])
    kinds = [(MIXED_SPREAD, large) for large in (LARGE, _OVERFLOWING, *offsets, LARGE)]
    if any(alu.bit_size == 16 or alu.flags.bits & RELAXED for alu in inexact):
        kinds = [(HALF_SPREAD, LARGE), *kinds, (HALF_SPREAD, LARGE)]
    # Each kind counts for itself, so that it goes through all the patterns of `Seed`.
    counters = {kind: itertools.count(seed * MIXED_PERIOD) for kind in kinds}
    return [Seed(next(counters[kind]), *kind) for _ in range(_ROUNDS) for kind in kinds]


def _offsets(constants: list[Const]) -> list[float]:
    """The largest constants that an input could cancel, as `x` does in `(x - 40.0) + 1e-6`."""
    sizes = {
        abs(bits_to_float(bits, constant.bit_size))
        for constant in constants
        if constant.bit_size >= 16
        for bits in constant.values
    }
    # The bits of most integers are a denormal or a NaN, and so are left out.
    return sorted(size for size in sizes if 2.0**-4 <= size < LARGE)[-_MOST_OFFSETS:]
