"""Arithmetic on scalars and vectors, from the core instructions and from GLSL.std.450."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import IN_RANGE, PRESERVE_INF, PRESERVE_NAN, STRICT
from nirkit.ir.core.graph import IDENTITY, Instr, Lanes
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.types import Numeric, Pointer
from nirkit.ir.edit.builder import lane, whole
from nirkit.ir.ops.alu.table import OPCODES, RANGED
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.opcodes import SWAPPED
from nirkit.ir.spirv.reader import aggregates, matrices
from nirkit.ir.spirv.reader.frame import Frame, computed, remember_type
from nirkit.ir.spirv.reader.opaque import read_opaque
from nirkit.ir.spirv.reader.values import Parts

_SWAPPED: Final = {instruction: ours.name for ours, instruction in SWAPPED.items()}
DIRECT: Final[dict[int, Opcode]] = {
    opcode: OPCODES[name]
    for opcode, name in (vocabulary.ALU | vocabulary.LOGICAL | _SWAPPED).items()
}
PAIRS: Final[dict[int, tuple[str, str]]] = {
    op.OpIAddCarry: ("iadd", "uadd_carry"),
    op.OpISubBorrow: ("isub", "usub_borrow"),
    op.OpUMulExtended: ("imul", "umul_high"),
    op.OpSMulExtended: ("imul", "imul_high"),
}
_GLSL: Final = grammar.extended_set(grammar.GLSL_STD_450).instructions
_GLSL_DIRECT: Final = (
    vocabulary.GLSL
    | vocabulary.GLSL_NAN_AWARE
    | {"PackDouble2x32": "pack_64_2x32", "UnpackDouble2x32": "unpack_64_2x32"}
)
_ROUNDINGS: Final = {-1: "", 0: "_rtne", 1: "_rtz"}
_FREXP: Final = ("Frexp", "FrexpStruct")
_MODF: Final = ("Modf", "ModfStruct")


def read_direct(frame: Frame, inst: list[int]) -> None:
    ids = [inst[4], inst[3]] if inst[0] in _SWAPPED else inst[3:]
    _define(frame, inst, DIRECT[inst[0]], ids)


def _define(frame: Frame, inst: list[int], opcode: Opcode, ids: list[int]) -> None:
    """Apply the opcode, converting what SPIR-V lets have any size to the size that it takes."""
    type = frame.module.type(inst[1])
    assert len(ids) == len(opcode.source_bits)
    sources: list[Lanes] = []
    for position, id in enumerate(ids):
        source = frame.lanes(id)
        bits = opcode.source_bits[position]
        if position and opcode.source_types[position] == "float":
            bits = sources[0].value.bit_size
        if bits and source.value.bit_size != bits:
            source = whole(_resized(frame, source, opcode.source_types[position], bits))
        sources.append(source)
    has_mode = frame.module.float_defaults.are_stated or inst[2] in frame.module.fast_math
    if opcode.result_type == "bool" and opcode.source_types[0] == "float" and not has_mode:
        # Code that looks for NaN or infinity means it, unless a fast-math mode says otherwise.
        frame.flags = frame.flags.with_bits(PRESERVE_NAN | PRESERVE_INF)
    result: Instr = frame.apply(opcode, sources)
    if opcode in RANGED:
        result.flags = result.flags.with_bits(IN_RANGE)
    if result.bit_size != type.bit_size and opcode.result_type != "float":
        result = _resized(frame, whole(result), opcode.result_type, type.bit_size)
    frame.define(inst, result)


def _resized(frame: Frame, source: Lanes, kind: str, bits: int) -> Instr:
    return frame.alu(f"{kind[0]}2{kind[0]}{bits}", source)


def read_conversion(frame: Frame, inst: list[int]) -> None:
    name = vocabulary.CONVERSIONS[inst[0]] + str(frame.module.type(inst[1]).bit_size)
    name += _ROUNDINGS.get(frame.module.decorated(inst[2], "FPRoundingMode"), "?")
    if name in OPCODES:
        _define(frame, inst, OPCODES[name], inst[3:])
    else:
        read_opaque(frame, inst)


def read_bitcast(frame: Frame, inst: list[int]) -> None:
    """Also the conversions between a buffer's address and a number."""
    type, value = frame.module.type(inst[1]), frame.value(inst[3])
    for each in (type, value.type):
        is_address = isinstance(each, Pointer) and each.storage == vocabulary.PHYSICAL
        if not is_address and not isinstance(each, Numeric):
            read_opaque(frame, inst)
            return
    source = frame.lanes_of(value)
    before, after = value.type.bit_size, type.bit_size
    if before == after:
        frame.define_lanes(inst, source)
        return
    if inst[0] != op.OpBitcast:
        frame.define(inst, _resized(frame, source, "uint", after))
        return
    wide, narrow = max(before, after), min(before, after)
    count = wide // narrow
    name = f"{'un' * (after < before)}pack_{wide}_{count}x{narrow}"
    if name not in OPCODES:
        read_opaque(frame, inst)
        return
    taken = 1 if after < before else count
    scalars: list[Lanes] = []
    for start in range(0, len(source.swizzle), taken):
        piece = frame.alu(name, Lanes(source.value, source.swizzle[start : start + taken]))
        scalars += [lane(piece, index) for index in range(piece.components)]
    frame.define(inst, frame.vec(scalars))


def read_select(frame: Frame, inst: list[int]) -> None:
    a, b = frame.value(inst[4]), frame.value(inst[5])
    assert a.type is b.type
    chosen = frame.values[inst[2]] = aggregates.select(frame, frame.lanes(inst[3]), a, b)
    if a.type.components:
        remember_type(frame.lanes_of(chosen).value, a.type)


def read_dot(frame: Frame, inst: list[int]) -> None:
    opcode = OPCODES.get(f"fdot{frame.value(inst[3]).type.components}")
    if opcode is None:
        read_opaque(frame, inst)
    else:
        _define(frame, inst, opcode, inst[3:])


def read_any_or_all(frame: Frame, inst: list[int]) -> None:
    source, is_all = frame.lanes(inst[3]), inst[0] == op.OpAll
    count = len(source.swizzle)
    name = f"ball_iequal{count}" if is_all else f"bany_inequal{count}"
    frame.define(inst, frame.alu(name, source, frame.const(1, (int(is_all),) * count)))


def read_pair(frame: Frame, inst: list[int]) -> None:
    a, b = frame.lanes(inst[3]), frame.lanes(inst[4])
    low, high = PAIRS[inst[0]]
    _define_pair(frame, inst, frame.alu(low, a, b), frame.alu(high, a, b))


def _define_pair(frame: Frame, inst: list[int], first: Instr, second: Instr) -> None:
    type = frame.module.type(inst[1])
    assert type.length == 2
    frame.values[inst[2]] = Parts(
        type, {0: computed(type.child(0), whole(first)), 1: computed(type.child(1), whole(second))}
    )


def read_dynamic_extract(frame: Frame, inst: list[int]) -> None:
    vector, known = frame.lanes(inst[3]), frame.module.number(inst[4])
    if 0 <= known < len(vector.swizzle):
        frame.define_lanes(inst, lane(vector, known))
        return
    index, result = frame.lanes(inst[4]), lane(vector, 0)
    for each in range(1, len(vector.swizzle)):
        chosen = frame.alu("ieq", index, frame.integer(each, index.value.bit_size))
        result = whole(frame.alu("bcsel", chosen, lane(vector, each), result))
    frame.define_lanes(inst, result)


def read_dynamic_insert(frame: Frame, inst: list[int]) -> None:
    vector, index = frame.lanes(inst[3]), frame.lanes(inst[5])
    numbers = frame.const(index.value.bit_size, IDENTITY[len(vector.swizzle)])
    chosen = frame.alu("ieq", index, numbers)
    frame.define(inst, frame.alu("bcsel", chosen, frame.lanes(inst[4]), vector))


def read_derivative(frame: Frame, inst: list[int]) -> None:
    source, name = frame.ssa(inst[3]), vocabulary.DERIVATIVES[inst[0]]
    frame.define(inst, frame.intrinsic(name, [source], source.bit_size, source.components))


def read_glsl(frame: Frame, inst: list[int]) -> None:
    name, ids = _GLSL[inst[4]].name, inst[5:]
    if name in _GLSL_DIRECT:
        if name in vocabulary.GLSL_NAN_AWARE:
            frame.flags = frame.flags.with_bits(PRESERVE_NAN)
        _define(frame, inst, OPCODES[_GLSL_DIRECT[name]], ids)
    elif name in vocabulary.GLSL_GEOMETRIC:
        count = frame.value(ids[0]).type.components
        opcode = OPCODES.get(vocabulary.GLSL_GEOMETRIC[name] + str(count))
        if opcode is not None:
            _define(frame, inst, opcode, ids)
        elif count == 1:
            frame.define(inst, _scalar_geometry(frame, name, [frame.lanes(id) for id in ids]))
        else:
            read_opaque(frame, inst, True)
    elif name in vocabulary.GLSL_INTERPOLATIONS:
        input = frame.value(ids[0])  # glslang's HLSL may give the value in place of a pointer
        is_pointer = isinstance(input.type, Pointer)
        deref = frame.deref_of(input) if is_pointer else aggregates.spill(frame, input)
        sources = [deref, *[frame.ssa(id) for id in ids[1:]]]
        name, type = vocabulary.GLSL_INTERPOLATIONS[name], deref.type
        frame.define(inst, frame.intrinsic(name, sources, type.bit_size, type.components))
    elif name == "Determinant":
        matrices.read_determinant(frame, inst)
    elif name == "MatrixInverse":
        matrices.read_inverse(frame, inst)
    elif name in _FREXP or (name in _MODF and not frame.flags.bits & STRICT):
        _split_float(frame, inst, name)
    else:
        read_opaque(frame, inst)


def _split_float(frame: Frame, inst: list[int], name: str) -> None:
    source, in_struct = frame.lanes(inst[5]), name in ("FrexpStruct", "ModfStruct")
    target = None if in_struct else frame.deref(inst[6])
    type = frame.module.type(inst[1]).child(1) if target is None else target.type
    second: Instr
    if name in _MODF:
        second = frame.alu("ftrunc", source)
        # An infinity has no fraction, but would give NaN.
        fraction = frame.alu("fsub", source, second)
        is_whole = frame.alu("feq", source, second)
        is_whole.flags = is_whole.flags.with_bits(PRESERVE_INF | PRESERVE_NAN)
        first = frame.alu("bcsel", is_whole, frame.real(0.0, second.bit_size), fraction)
    else:
        first, second = frame.alu("frexp_sig", source), frame.alu("frexp_exp", source)
        if type.bit_size != 32:
            second = _resized(frame, whole(second), "int", type.bit_size)
    if target is None:
        _define_pair(frame, inst, first, second)
    else:
        aggregates.store(frame, target, computed(type, whole(second)))
        frame.define(inst, first)


def _scalar_geometry(frame: Frame, name: str, sources: list[Lanes]) -> Instr:
    a, alu = sources[0], frame.alu
    bits = a.value.bit_size
    if name == "Length":
        return alu("fabs", a)
    if name == "Normalize":
        return alu("fsign", a)
    b = sources[1]
    if name == "Distance":
        return alu("fabs", alu("fsub", a, b))
    if name == "Reflect":
        return alu("fsub", a, alu("fmul", alu("fmul", alu("fmul", b, a), frame.real(2.0, bits)), b))
    zero, one = frame.real(0.0, bits), frame.real(1.0, bits)
    if name == "FaceForward":
        return alu("bcsel", alu("flt", alu("fmul", sources[2], b), zero), a, alu("fneg", a))
    eta = sources[2]
    if eta.value.bit_size != bits:
        eta = whole(_resized(frame, eta, "float", bits))
    cosine = alu("fmul", b, a)
    sine_squared = alu("fsub", one, alu("fmul", cosine, cosine))
    k = alu("fsub", one, alu("fmul", alu("fmul", eta, eta), sine_squared))
    scale = alu("fadd", alu("fmul", eta, cosine), alu("fsqrt", k))
    bent = alu("fsub", alu("fmul", eta, a), alu("fmul", scale, b))
    return alu("bcsel", alu("flt", k, zero), zero, bent)
