"""Give the trivial lanes of a vector operation an instruction of their own.

In `colour * vec4(tint, 1.0)` one lane is a multiplication by one, but folding and the rules look at
whole instructions. This pass only splits; they decide whether the lane may go.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.passes.analysis.changes import BY_SPLITTING, unseen_instructions
from nirkit.passes.analysis.lanes import Scalar, gather, is_per_lane, origin, origins
from nirkit.passes.analysis.regrouping import is_authors_fma
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

# For each source, the constants that make the operation trivial.
_TRIVIAL: Final[dict[str, tuple[tuple[int, ...], ...]]] = {
    "fadd": ((0,), (0,)),
    "fsub": ((), (0,)),
    "fmul": ((0, 1), (0, 1)),
    "fdiv": ((), (1,)),
    "fpow": ((), (1,)),
    "iadd": ((0,), (0,)),
    "isub": ((), (0,)),
    "imul": ((0, 1), (0, 1)),
}
_ORDINARY: Final = -1
_CONSTANT: Final = -2


@function_pass("split-lanes", "Split constant and trivial lanes off vector code.", CONTROL_FLOW)
def split_lanes(function: Function, context: Context) -> bool:
    if context.exact:
        return False
    progress = False
    for instr in unseen_instructions(function, context, BY_SPLITTING):
        if not isinstance(instr, Alu) or not 1 < instr.components <= 4 or not is_per_lane(instr):
            continue
        if instr.flags.bits & STRICT or is_authors_fma(instr.op):
            continue
        kinds = [_kind_of_lane(instr, lane) for lane in range(instr.components)]
        if kinds.count(kinds[0]) < len(kinds):
            _split(instr, kinds)
            progress = True
    return progress


def _kind_of_lane(alu: Alu, lane: int) -> int:
    kind, constants = _ORDINARY, 0
    for position, src in enumerate(alu.srcs):
        value, source_lane = origin(src.value, src.swizzle[lane])
        if not isinstance(value, Const):
            continue
        constants += 1
        trivial = _TRIVIAL.get(alu.op.name)
        if trivial is not None:
            bits = value.values[source_lane]
            is_float = alu.op.result_type == "float"
            for candidate in trivial[position]:
                if candidate == (bits_to_float(bits, value.bit_size) if is_float else bits):
                    kind = 2 * position + candidate
    return _CONSTANT if constants == len(alu.srcs) else kind


def _split(alu: Alu, kinds: list[int]) -> None:
    builder = before(alu)
    sources = [origins(src) for src in alu.srcs]
    results: dict[int, Scalar] = {}
    for kind in dict.fromkeys(kinds):
        lanes = [lane for lane in range(len(kinds)) if kinds[lane] == kind]
        operands = [gather(builder, [source[lane] for lane in lanes]) for source in sources]
        piece = builder.apply(alu.op, operands)
        piece.flags = alu.flags
        for position, lane in enumerate(lanes):
            results[lane] = (piece, position)
    alu.replace_with(builder.mov(gather(builder, [results[lane] for lane in range(len(kinds))])))
