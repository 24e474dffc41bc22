"""ALU instructions that SPIR-V has. The pass legalize-alu has rewritten the others."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.float_modes import forbid_contraction, state_fast_math
from nirkit.backend.spirv.values import Code
from nirkit.ir.core import flags
from nirkit.ir.core.graph import Phi, Src
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.types import BOOL, INT, UINT, Numeric, Type, numeric
from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import SHIFTS
from nirkit.ir.spirv import opcodes
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import is_integer, kind_of, vector_of
from nirkit.passes.analysis.spirv_support import has_count_in_range, is_native

_DOUBLE: Final = numeric("float", 64)
_UNSIGNED_ONLY: Final = (op.OpUDiv, op.OpUMod, op.OpConvertFToU, op.OpUConvert)
_INTEGER_ARITHMETIC: Final = (op.OpIAdd, op.OpISub, op.OpIMul)
_WRAPPING: Final = (*_INTEGER_ARITHMETIC, op.OpShiftLeftLogical)


def emit_alu(code: Code, alu: Alu) -> None:
    opcode = alu.op
    _check_contract(code, alu)
    if opcode in opcodes.LOGICAL and alu.srcs[0].value.bit_size == 1:
        type = vector_of(BOOL, alu.components)
        operands = [code.get(src, BOOL) for src in alu.srcs]
        code.finish(alu, code.emit(opcodes.LOGICAL[opcode], type, operands), type)
    elif opcode in opcodes.CORE:
        _core(code, alu, opcodes.CORE[opcode])
    elif opcode in opcodes.GLSL:
        _extended(code, alu)
    elif opcode in opcodes.CONVERSIONS:
        _conversion(code, alu, opcodes.CONVERSIONS[opcode])
    elif opcode is opcodes.BCSEL:
        _select(code, alu)
    elif opcode in opcodes.BITCASTS:
        _bitcast(code, alu)
    elif opcode in opcodes.MEMBERS:
        _member(code, alu)
    else:
        # By now it compares booleans with all true or all false.
        operand = code.get(alu.srcs[0], BOOL)
        code.finish(alu, code.emit(opcodes.REDUCTIONS[opcode], BOOL, [operand]), BOOL)


def _check_contract(code: Code, alu: Alu) -> None:
    if not is_native(alu, code.module.features):
        name, size = alu.op.name, alu.operand_bit_size()
        if not alu.op.known:
            raise NirError(f"SPIR-V has no instruction for the opcode '{name}'", line=alu.line)
        problem = f"SPIR-V, with this module's capabilities, has no such {name} on {size} bits"
        raise NirError(problem, line=alu.line)
    if alu.op in SHIFTS and not has_count_in_range(alu):
        raise NirError("this shift's count may be out of range for SPIR-V", line=alu.line)


def _result_kind(code: Code, alu: Alu) -> Type:
    """An integer has the signedness that it is wanted in, or its author's, or its operand's.

    Under relaxed precision the author's comes first, since there it decides the value.
    """
    base, authors = alu.op.result_type, alu.flags.author_type
    if base in ("float", "bool"):
        return numeric(base, alu.bit_size)
    kind = None if alu.flags.bits & flags.RELAXED else code.inference.demanded(alu)
    if not is_integer(kind):
        if authors in ("int", "uint"):
            return numeric(authors, alu.bit_size)
        kind = code.kind([lane for src in alu.srcs for lane in code.lanes(src)])
    if isinstance(kind, Numeric) and is_integer(kind):
        base = kind.base
    return numeric(base, alu.bit_size)


def _finish(code: Code, alu: Alu, id: int, type: Type) -> None:
    code.finish(alu, id, type)
    if alu.op.source_types[0] == "float":
        forbid_contraction(code.module, alu, id)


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
    elif opcode in opcodes.BIT_FIELDS:
        operands = [code.get(src, kind) for src in srcs[:-2]]
        for src in srcs[-2:]:
            lanes = code.lanes(src)[:1]
            operands.append(code.gather(lanes, code.integer_kind(lanes)))
    elif opcode in _UNSIGNED_ONLY or opcode == op.OpBitReverse:
        operands = [code.get(src, kind) for src in srcs]
    else:
        known = code.kind(code.lanes(srcs[0])) if kind is BOOL else kind
        base = known.base if isinstance(known, Numeric) and is_integer(known) else "int"
        operands = [code.integers(src, base) for src in srcs]
    if alu.op in opcodes.SWAPPED and _is_bound_of_counter(srcs[0], srcs[1]):
        opcode, operands = opcodes.SWAPPED[alu.op], operands[::-1]
    _require_arithmetic(code, srcs[0], alu.op.source_types[0])
    id = code.compute(opcode, type, operands)
    _finish(code, alu, id, type)
    if opcode in _INTEGER_ARITHMETIC:
        forbid_contraction(code.module, alu, id)
    if alu.flags.bits & flags.NO_WRAP and opcode in _WRAPPING:
        _promise_no_wrap(code, alu, id)


def _is_bound_of_counter(first: Src, second: Src) -> bool:
    """GLSL ES 1.00 allows `i <= 4` as a loop's test, and not `4 >= i`."""
    return isinstance(first.value, Const) and isinstance(second.value, Phi)


def _require_arithmetic(code: Code, src: Src, base: str) -> None:
    if src.value.bit_size in (8, 16):
        code.module.require_arithmetic(numeric(base, src.value.bit_size))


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
    name = opcodes.GLSL[opcode]
    if alu.flags.bits & flags.PRESERVE_NAN:
        name = opcodes.NAN_AWARE.get(opcode, name)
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
    if opcode in opcodes.RESIZES:
        id = code.emit(opcode, type, [operand])
    else:
        _require_arithmetic(code, src, alu.op.source_types[0])
        id = code.compute(opcode, type, [operand])
    code.finish(alu, id, type)
    if alu.op in opcodes.ROUNDINGS:
        code.module.decorate(id, "FPRoundingMode", opcodes.ROUNDINGS[alu.op])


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
    # Some type of each size is at hand, or the module could not have had this bitcast.
    given = code.kind(lanes) or code.inference.default_kind(alu.srcs[0].value.bit_size)
    kind = code.inference.demanded(alu)
    if kind is None or not (isinstance(given, Numeric) or is_integer(kind)):
        kind = code.inference.default_kind(alu.bit_size, alu.flags.author_type or "uint")
    if not isinstance(kind, Numeric):
        given = code.integer_kind(lanes, "uint")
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
    opcode, index = opcodes.MEMBERS[alu.op]
    size, lanes = alu.srcs[0].value.bit_size, alu.components
    first = numeric(alu.op.source_types[0], size, lanes)
    second = vector_of(INT, lanes) if opcode == op.OpExtInst else first
    pair = code.module.pair(first, second)
    operands = [code.get(src, numeric(first.base, size)) for src in alu.srcs]
    key = (-opcode, *operands)
    both = code.recall(key)
    if not both and opcode == op.OpExtInst:
        both = code.remember(key, code.glsl("FrexpStruct", pair, operands))
        state_fast_math(code.module, alu, both, first)
    elif not both:
        both = code.remember(key, code.emit(opcode, pair, operands))
    type = second if index else first
    code.finish(alu, code.compute(op.OpCompositeExtract, type, [both, index]), type)
