"""ALU instructions that SPIR-V has. `expansions` has rewritten the others in terms of these."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.inference import BCSEL, is_integer, kind_of, vector_of
from nirkit.backend.spirv.values import Code
from nirkit.backend.spirv.words import (
    arithmetic_capability,
)
from nirkit.ir.core import flags
from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.types import BOOL, INT, UINT, Numeric, Type, numeric
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op

_CORE: Final = {OPCODES[name]: opcode for opcode, name in reversed(vocabulary.ALU.items())}
_CORE.update({OPCODES[f"fdot{lanes}"]: op.OpDot for lanes in (2, 3, 4)})
_LOGICAL: Final = {OPCODES[name]: opcode for opcode, name in vocabulary.LOGICAL.items()}
_LOGICAL[OPCODES["ixor"]] = op.OpLogicalNotEqual
_CONVERSIONS: Final = {
    OPCODES[f"{stem}{bits}"]: opcode
    for opcode, stem in vocabulary.CONVERSIONS.items()
    for bits in (8, 16, 32, 64)
    if f"{stem}{bits}" in OPCODES
}
ROUNDINGS: Final = {OPCODES["f2f16_rtne"]: 0, OPCODES["f2f16_rtz"]: 1}
_CONVERSIONS.update(dict.fromkeys(ROUNDINGS, op.OpFConvert))
_GLSL: Final = {OPCODES[ours]: name for name, ours in vocabulary.GLSL.items()}
_GLSL[OPCODES["ffma"]] = "Fma"
_GLSL.update(
    {
        OPCODES[f"{stem}{lanes}"]: name
        for name, stem in vocabulary.GLSL_GEOMETRIC.items()
        for lanes in (2, 3, 4)
    }
)
_NAN_AWARE: Final = {OPCODES[ours]: name for name, ours in vocabulary.GLSL_NAN_AWARE.items()}
_BITCASTS: Final = frozenset(
    OPCODES[f"{way}_{shape}"]
    for way in ("pack", "unpack")
    for shape in ("64_2x32", "64_4x16", "32_2x16", "32_4x8")
)
# Each is one member of a pair: the instruction or the GLSL.std.450 name, and the member.
_MEMBERS: Final = {
    OPCODES["uadd_carry"]: (op.OpIAddCarry, 1),
    OPCODES["usub_borrow"]: (op.OpISubBorrow, 1),
    OPCODES["umul_high"]: (op.OpUMulExtended, 1),
    OPCODES["imul_high"]: (op.OpSMulExtended, 1),
    OPCODES["frexp_sig"]: (op.OpExtInst, 0),
    OPCODES["frexp_exp"]: (op.OpExtInst, 1),
}
_REDUCTIONS: Final = {
    OPCODES[f"{stem}{lanes}"]: opcode
    for stem, opcode in (("ball_iequal", op.OpAll), ("bany_inequal", op.OpAny))
    for lanes in (2, 3, 4)
}
_DOUBLE: Final = numeric("float", 64)
_UNSIGNED_ONLY: Final = (op.OpUDiv, op.OpUMod, op.OpConvertFToU, op.OpUConvert)
_BIT_FIELDS: Final = (op.OpBitFieldInsert, op.OpBitFieldSExtract, op.OpBitFieldUExtract)
_INTEGER_ARITHMETIC: Final = (op.OpIAdd, op.OpISub, op.OpIMul)
_WRAPPING: Final = (*_INTEGER_ARITHMETIC, op.OpShiftLeftLogical)

NATIVE: Final[frozenset[Opcode]] = frozenset(
    [*_CORE, *_CONVERSIONS, *_GLSL, *_BITCASTS, *_MEMBERS, *_REDUCTIONS, BCSEL, *_LOGICAL]
)


def emit_alu(code: Code, alu: Alu) -> None:
    opcode = alu.op
    if opcode in _LOGICAL and alu.srcs[0].value.bit_size == 1:
        type = vector_of(BOOL, alu.components)
        operands = [code.get(src, BOOL) for src in alu.srcs]
        code.finish(alu, code.emit(_LOGICAL[opcode], type, operands), type)
    elif opcode in _CORE:
        _core(code, alu, _CORE[opcode])
    elif opcode in _GLSL:
        _extended(code, alu)
    elif opcode in _CONVERSIONS:
        _conversion(code, alu, _CONVERSIONS[opcode])
    elif opcode is BCSEL:
        _select(code, alu)
    elif opcode in _BITCASTS:
        _bitcast(code, alu)
    elif opcode in _MEMBERS:
        _member(code, alu)
    else:
        # By now it compares booleans with all true or all false.
        operand = code.get(alu.srcs[0], BOOL)
        code.finish(alu, code.emit(_REDUCTIONS[opcode], BOOL, [operand]), BOOL)


def control_floats(code: Code, instr: Instr, id: int, bit_size: int) -> None:
    """Say what a float operation must keep, where the execution modes do not."""
    module, bits = code.module, instr.flags.bits & flags.STRICT
    if not module.has("FloatControls2"):
        if bits & flags.EXACT and instr.bit_size > 1:
            module.decorate(id, "NoContraction")
    elif bits != module.fast_math_defaults.get(bit_size, 0):
        module.decorate(id, "FPFastMathMode", vocabulary.fast_math(bits))


def _result_kind(code: Code, alu: Alu) -> Type:
    """An integer takes the signedness that it is wanted in, or else that of its operand."""
    base = alu.op.result_type
    if base in ("float", "bool"):
        return numeric(base, alu.bit_size)
    kind = code.inference.demanded(alu)
    if not is_integer(kind):
        kind = code.kind([lane for src in alu.srcs for lane in code.lanes(src)])
    if isinstance(kind, Numeric) and is_integer(kind):
        base = kind.base
    return numeric(base, alu.bit_size)


def _finish(code: Code, alu: Alu, id: int, type: Type) -> None:
    code.finish(alu, id, type)
    if alu.op.source_types[0] == "float":
        control_floats(code, alu, id, alu.srcs[0].value.bit_size)


def _splat(code: Code, src: Src) -> list[int] | None:
    """The one lane that a source repeats."""
    lanes = code.lanes(src)
    if lanes.count(lanes[0]) == len(lanes):
        return lanes[:1]
    bits = code.constant_bits(lanes)
    return lanes[:1] if bits is not None and bits.count(bits[0]) == len(bits) else None


def _scaled(code: Code, product: Alu, kind: Type) -> list[int] | None:
    """A vector and a scalar, if that is what it multiplies."""
    for position in (1, 0):
        scalar = _splat(code, product.srcs[position])
        if scalar is not None:
            return [code.floats(product.srcs[1 - position]), code.gather(scalar, kind)]
    return None


def _core(code: Code, alu: Alu, opcode: int) -> None:
    kind = numeric("uint", alu.bit_size) if opcode in _UNSIGNED_ONLY else _result_kind(code, alu)
    type, srcs = vector_of(kind, alu.components), alu.srcs
    scaled = _scaled(code, alu, kind) if opcode == op.OpFMul and alu.components > 1 else None
    if scaled is not None:
        opcode, operands = op.OpVectorTimesScalar, scaled
    elif alu.op.source_types[0] == "float":
        operands = [code.floats(src) for src in srcs]
    elif opcode in _BIT_FIELDS:
        operands = [code.get(src, kind) for src in srcs[:-2]]
        for src in srcs[-2:]:
            lanes = code.lanes(src)[:1]
            operands.append(code.gather(lanes, code.integer_kind(lanes)))
    elif opcode in _UNSIGNED_ONLY or opcode == op.OpBitReverse:
        operands = [code.get(src, kind) for src in srcs]
    else:
        known = code.kind(code.lanes(srcs[0])) if kind is BOOL else kind
        base = known.base if isinstance(known, Numeric) and is_integer(known) else "uint"
        operands = [code.integers(src, base) for src in srcs]
    _require_arithmetic(code, srcs[0], alu.op.source_types[0])
    id = code.compute(opcode, type, operands)
    _finish(code, alu, id, type)
    if alu.exact and opcode in _INTEGER_ARITHMETIC and not code.module.has("FloatControls2"):
        code.module.decorate(id, "NoContraction")
    if alu.flags.bits & flags.NO_WRAP and opcode in _WRAPPING:
        _promise_no_wrap(code, alu, id)


def _require_arithmetic(code: Code, src: Src, base: str) -> None:
    if src.value.bit_size in (8, 16):
        code.module.require(arithmetic_capability(numeric(base, src.value.bit_size)))


def _promise_no_wrap(code: Code, alu: Alu, id: int) -> None:
    environment = code.module.environment
    if (
        environment.version >= 0x10400
        or "SPV_KHR_no_integer_wrap_decoration" in environment.extensions
    ):
        if alu.flags.bits & flags.NO_SIGNED_WRAP:
            code.module.decorate(id, "NoSignedWrap")
        if alu.flags.bits & flags.NO_UNSIGNED_WRAP:
            code.module.decorate(id, "NoUnsignedWrap")


def _extended(code: Code, alu: Alu) -> None:
    opcode, kind = alu.op, _result_kind(code, alu)
    name = _GLSL[opcode]
    if alu.flags.bits & flags.PRESERVE_NAN:
        name = _NAN_AWARE.get(opcode, name)
    operands: list[int] = []
    for position, src in enumerate(alu.srcs):
        if opcode.source_types[position] == "float":
            operands.append(code.floats(src))
        elif is_integer(kind):
            operands.append(code.get(src, kind))
        else:
            operands.append(code.integers(src, opcode.source_types[position]))
    type = vector_of(kind, alu.components)
    _finish(code, alu, code.glsl(name, type, operands), type)


def _conversion(code: Code, alu: Alu, opcode: int) -> None:
    src, from_float = alu.srcs[0], alu.op.source_types[0] == "float"
    kind = _result_kind(code, alu)
    if opcode in _UNSIGNED_ONLY or opcode == op.OpConvertFToS:
        kind = numeric(alu.op.result_type, alu.bit_size)
    operand = code.floats(src) if from_float else code.integers(src, alu.op.source_types[0])
    type = vector_of(kind, alu.components)
    if opcode in (op.OpFConvert, op.OpSConvert, op.OpUConvert):
        id = code.emit(opcode, type, [operand])
    else:
        _require_arithmetic(code, src, alu.op.source_types[0])
        id = code.compute(opcode, type, [operand])
    code.finish(alu, id, type)
    if alu.op in ROUNDINGS:
        code.module.decorate(id, "FPRoundingMode", ROUNDINGS[alu.op])


def _select(code: Code, alu: Alu) -> None:
    kind = code.inference.flexible_kind(alu)
    type = vector_of(kind, alu.components)
    kind = kind_of(type)
    lanes = code.lanes(alu.srcs[0])
    if code.module.environment.version >= 0x10400:
        lanes = _splat(code, alu.srcs[0]) or lanes
    operands = [code.gather(lanes, BOOL), code.get(alu.srcs[1], kind), code.get(alu.srcs[2], kind)]
    code.finish(alu, code.compute(op.OpSelect, type, operands), type)


def _bitcast(code: Code, alu: Alu) -> None:
    lanes = code.lanes(alu.srcs[0])
    given, kind = code.kind(lanes), code.inference.demanded(alu)
    if code.module.has("Float64") and not code.module.has("Int64"):
        if kind is None and alu.bit_size == 64:
            kind = _DOUBLE
        elif given is None and alu.srcs[0].value.bit_size == 64:
            given = _DOUBLE
    given = given or code.integer_kind(lanes)
    if kind is None or not (isinstance(given, Numeric) or is_integer(kind)):
        kind = numeric("uint", alu.bit_size)
    if not isinstance(kind, Numeric):
        given = code.integer_kind(lanes)
    # Tools that turn SPIR-V into source know a double's halves by these names only.
    if kind is _DOUBLE and len(lanes) == 2:
        new: Type = kind
        id = code.glsl("PackDouble2x32", new, [code.gather(lanes, UINT)])
    elif given is _DOUBLE and alu.components == 2:
        new = vector_of(UINT, 2)
        id = code.glsl("UnpackDouble2x32", new, [code.gather(lanes, given)])
    else:
        new = vector_of(kind, alu.components)
        id = code.cast(code.gather(lanes, given), vector_of(given, len(lanes)), new)
    code.finish(alu, id, new)


def _member(code: Code, alu: Alu) -> None:
    opcode, index = _MEMBERS[alu.op]
    size, lanes = alu.srcs[0].value.bit_size, alu.components
    first = numeric(alu.op.source_types[0], size, lanes)
    second = vector_of(INT, lanes) if opcode == op.OpExtInst else first
    pair = code.module.pair(first, second)
    operands = [code.get(src, numeric(first.base, size)) for src in alu.srcs]
    key = (-opcode, *operands)
    both = code.recall(key)
    if not both and opcode == op.OpExtInst:
        both = code.remember(key, code.glsl("FrexpStruct", pair, operands))
    elif not both:
        both = code.remember(key, code.emit(opcode, pair, operands))
    type = second if index else first
    code.finish(alu, code.compute(op.OpCompositeExtract, type, [both, index]), type)
