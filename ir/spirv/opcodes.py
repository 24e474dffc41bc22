"""The SPIR-V instruction for each ALU opcode that has one."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.opcode import Opcode
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op

_WIDTHS: Final = (2, 3, 4)

BCSEL: Final = OPCODES["bcsel"]
CORE: Final = {OPCODES[name]: opcode for opcode, name in reversed(vocabulary.ALU.items())}
CORE.update({OPCODES[f"fdot{lanes}"]: op.OpDot for lanes in _WIDTHS})
# The comparisons that take their operands in the other order.
SWAPPED: Final = {
    OPCODES["ilt"]: op.OpSGreaterThan,
    OPCODES["ige"]: op.OpSLessThanEqual,
    OPCODES["ult"]: op.OpUGreaterThan,
    OPCODES["uge"]: op.OpULessThanEqual,
    OPCODES["flt"]: op.OpFOrdGreaterThan,
    OPCODES["fltu"]: op.OpFUnordGreaterThan,
    OPCODES["fge"]: op.OpFOrdLessThanEqual,
    OPCODES["fgeu"]: op.OpFUnordLessThanEqual,
}
LOGICAL: Final = {OPCODES[name]: opcode for opcode, name in vocabulary.LOGICAL.items()}
LOGICAL[OPCODES["ixor"]] = op.OpLogicalNotEqual
CONVERSIONS: Final = {
    OPCODES[f"{stem}{bits}"]: opcode
    for opcode, stem in vocabulary.CONVERSIONS.items()
    for bits in (8, 16, 32, 64)
    if f"{stem}{bits}" in OPCODES
}
ROUNDINGS: Final = {OPCODES["f2f16_rtne"]: 0, OPCODES["f2f16_rtz"]: 1}  # as FPRoundingMode
CONVERSIONS.update(dict.fromkeys(ROUNDINGS, op.OpFConvert))
RESIZES: Final = (op.OpFConvert, op.OpSConvert, op.OpUConvert)
BIT_FIELDS: Final = (op.OpBitFieldInsert, op.OpBitFieldSExtract, op.OpBitFieldUExtract)
GLSL: Final = {OPCODES[ours]: name for name, ours in vocabulary.GLSL.items()}
GLSL[OPCODES["ffma"]] = "Fma"
GLSL.update(
    {
        OPCODES[f"{stem}{lanes}"]: name
        for name, stem in vocabulary.GLSL_GEOMETRIC.items()
        for lanes in _WIDTHS
    }
)
NAN_AWARE: Final = {OPCODES[ours]: name for name, ours in vocabulary.GLSL_NAN_AWARE.items()}
BITCASTS: Final = frozenset(
    OPCODES[f"{way}_{shape}"]
    for way in ("pack", "unpack")
    for shape in ("64_2x32", "64_4x16", "32_2x16", "32_4x8")
)
# Each is one member of a pair: the instruction that gives the pair, and the member.
MEMBERS: Final = {
    OPCODES["uadd_carry"]: (op.OpIAddCarry, 1),
    OPCODES["usub_borrow"]: (op.OpISubBorrow, 1),
    OPCODES["umul_high"]: (op.OpUMulExtended, 1),
    OPCODES["imul_high"]: (op.OpSMulExtended, 1),
    OPCODES["frexp_sig"]: (op.OpExtInst, 0),
    OPCODES["frexp_exp"]: (op.OpExtInst, 1),
}
# Of booleans that are compared with all true, or with all false.
REDUCTIONS: Final = {
    OPCODES[f"{stem}{lanes}"]: opcode
    for stem, opcode in (("ball_iequal", op.OpAll), ("bany_inequal", op.OpAny))
    for lanes in _WIDTHS
}
ON_MATRICES: Final = frozenset(
    [
        OPCODES[form.format(columns, rows)]
        for form in ("fmat{}x{}_vec", "fmat{}x{}_col", "fvec_mat{}x{}")
        for columns in _WIDTHS
        for rows in _WIDTHS
    ]
    + [OPCODES[f"fdeterminant{size}"] for size in _WIDTHS]
    + [OPCODES[f"finverse{size}_col{column}"] for size in _WIDTHS for column in range(size)]
)

NATIVE: Final[frozenset[Opcode]] = frozenset(
    [*CORE, *CONVERSIONS, *GLSL, *BITCASTS, *MEMBERS, *REDUCTIONS, BCSEL, *LOGICAL, *ON_MATRICES]
)
