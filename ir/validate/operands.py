"""The checks on one instruction: the number, shape and kind of its sources."""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.graph import BIT_SIZES, LANE_COUNTS, Branch, If, Instr
from nirkit.ir.core.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    DEREF_WILDCARD,
    Alu,
    Call,
    Const,
    Deref,
    Intrinsic,
    Opaque,
    SourceOperand,
    Tex,
)
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Array, Matrix, Numeric, Struct, same_shape
from nirkit.ir.ops.intrinsics import (
    COPY_DEREF,
    HAS_RESULT,
    HAS_WRITE_MASK,
    LOAD_DEREF,
    LOAD_PARAM,
    LOADS,
    STORE_DEREF,
    STORES,
)
from nirkit.ir.validate.fault import describe, expect_shape, fault


def check_operands(instr: Instr, function: Function) -> None:
    if instr.components:
        if instr.bit_size not in BIT_SIZES:
            raise fault(instr, f"a value has 1, 8, 16, 32 or 64 bits, not {instr.bit_size}")
        if instr.components not in LANE_COUNTS:
            raise fault(instr, f"a value has 1 to 5, 8 or 16 components, not {instr.components}")
    if isinstance(instr, Alu):
        _check_alu(instr)
        return
    for src in instr.srcs:
        if not src.is_whole():
            raise fault(instr, "only an ALU instruction may swizzle its source")
    if isinstance(instr, Deref):
        _check_deref(instr)
    elif isinstance(instr, Intrinsic):
        _check_intrinsic(instr, function)
    elif isinstance(instr, Const):
        for value in instr.values:
            if value < 0 or value >> instr.bit_size:
                raise fault(instr, f"{value} does not fit in {instr.bit_size} bits")
    elif isinstance(instr, Branch) and isinstance(instr.block.next, If):
        condition = instr.srcs[0].value
        if condition.components != 1 or condition.bit_size not in (1, 32):
            raise fault(instr, "the condition of an if must be one boolean")
    elif isinstance(instr, Tex):
        _check_tex(instr)
    elif isinstance(instr, Call):
        _check_call(instr)
    elif isinstance(instr, Opaque):
        _check_opaque(instr)


def _expect_sources(instr: Instr, count: int, name: str) -> None:
    if len(instr.srcs) != count:
        raise fault(
            instr, f"{name} takes {count} source{'s' * (count != 1)}, not {len(instr.srcs)}"
        )


def _check_alu(alu: Alu) -> None:
    op = alu.op
    _expect_sources(alu, len(op.source_sizes), op.name)
    unsized = alu.bit_size if op.result_bits == 0 else 0
    for position, src in enumerate(alu.srcs):
        value = src.value
        for lane in src.swizzle:
            if lane >= value.components:
                count = f"{value.components} component{'s' * (value.components > 1)}"
                letter = ("xyzw" if lane < 4 else "abcdefghijklmnop")[lane]
                raise fault(alu, f"{describe(value)} has {count}, so it has no .{letter}")
        if not op.known:
            continue
        if isinstance(value, Deref) and value.bit_size != 64:
            raise fault(alu, f"a deref cannot be a source of {op.name}")
        lanes = op.source_sizes[position] or alu.components
        if len(src.swizzle) != lanes:
            found = f"{lanes} components, but has {len(src.swizzle)}"
            raise fault(alu, f"source {position + 1} of {op.name} must have {found}")
        bits = op.source_bits[position]
        if bits == 0:
            bits = unsized = unsized or value.bit_size
        if value.bit_size != bits:
            found = f"{bits} bits, but has {value.bit_size}"
            raise fault(alu, f"source {position + 1} of {op.name} must have {found}")
    if not op.known:
        return
    if unsized and unsized not in op.bit_sizes:
        raise fault(alu, f"{op.name} does not work on {unsized} bits")
    bits, lanes = op.result_bits or alu.bit_size, op.result_size or alu.components or 1
    if alu.bit_size != bits or alu.components != lanes:
        expect_shape(alu, alu, bits, lanes, f"the result of {op.name}")


def _check_deref(deref: Deref) -> None:
    kind = deref.kind
    if kind == DEREF_VAR:
        variable = deref.variable
        if variable is None or variable.type is not deref.type or variable.mode != deref.mode:
            raise fault(deref, "a deref_var must have the mode and type of its variable")
        return
    if kind == DEREF_CAST:
        _expect_sources(deref, 1, "deref_cast")
        return
    parent = deref.parent
    if parent is None:
        raise fault(deref, "the parent of a deref must be a deref")
    outer = parent.type
    if kind == DEREF_STRUCT:
        if not isinstance(outer, Struct) or not 0 <= deref.index < outer.length:
            raise fault(deref, f"{outer.name} has no such member")
    elif kind != DEREF_PTR_AS_ARRAY:
        is_vector = isinstance(outer, Numeric) and outer.length > 0 and kind != DEREF_WILDCARD
        if not is_vector and not isinstance(outer, (Array, Matrix)):
            raise fault(deref, f"{outer.name} cannot be indexed")
    inner = outer if kind == DEREF_PTR_AS_ARRAY else outer.child(deref.index)
    if deref.type is not inner or deref.mode != parent.mode:
        raise fault(deref, f"this deref must be ({modes.MODE_NAMES[parent.mode]} {inner.name})")
    if len(deref.srcs) > 1:
        index = deref.srcs[1].value
        if index.components != 1 or index.bit_size == 1 or isinstance(index, Deref):
            raise fault(deref, "an index must be one integer")


def _check_intrinsic(instr: Intrinsic, function: Function) -> None:
    info = instr.info
    if not info.known:
        return
    if len(instr.srcs) != info.sources:
        _expect_sources(instr, info.sources, f"@{info.name}")
    if (info.traits & HAS_RESULT != 0) != (instr.components > 0):
        problem = "has no result" if instr.components else "has a result, which needs a name"
        raise fault(instr, f"@{info.name} {problem}")
    for position in range(info.derefs):
        if not isinstance(instr.srcs[position].value, Deref):
            raise fault(instr, f"source {position + 1} of @{info.name} must be a deref")
    if info.traits & (LOADS | STORES):
        _check_access(instr)
    if info.traits & HAS_WRITE_MASK:
        value = instr.srcs[1 if info is STORE_DEREF else 0].value
        if not 0 < instr.write_mask < 1 << value.components:
            raise fault(instr, f"the write mask must name components of {describe(value)}")
    elif info is LOAD_PARAM:
        index = instr.indices.get("param_idx", "0")
        if not index.isdecimal() or int(index) >= len(function.parameters):
            raise fault(instr, f"'{function.name}' has no parameter {index}")
        parameter = function.parameters[int(index)]
        expect_shape(instr, instr, parameter.bit_size, parameter.components, "this parameter")


def _check_access(instr: Intrinsic) -> None:
    info, target = instr.info, instr.deref()
    type = target.type
    if info is COPY_DEREF:
        source = instr.deref(1)
        if not same_shape(type, source.type):
            raise fault(instr, f"cannot copy {source.type.name} to {type.name}")
        if _wildcards(target) != _wildcards(source):
            raise fault(instr, "the two sides of a copy must have wildcards of the same lengths")
    else:
        if type.components == 0:
            raise fault(instr, f"@{info.name} moves one scalar or vector, not {type.name}")
        if _wildcards(target):
            raise fault(instr, "only @copy_deref may use a wildcard")
        value = instr.srcs[1].value if info is STORE_DEREF else instr
        if value.bit_size != type.bit_size or value.components != type.components:
            expect_shape(instr, value, type.bit_size, type.components, f"a value of {type.name}")
    # OpenGL's atomic counters are uniforms.
    if info is not LOAD_DEREF and target.mode & modes.READ_ONLY and not instr.components:
        raise fault(instr, f"{modes.MODE_NAMES[target.mode]} memory cannot be written")


def _wildcards(deref: Deref) -> list[int]:
    """The length of each array that the path takes all of."""
    lengths: list[int] = []
    parent = deref.parent
    while parent is not None:
        if deref.kind == DEREF_WILDCARD:
            lengths.append(parent.type.length)
        deref, parent = parent, parent.parent
    return lengths


def _check_tex(tex: Tex) -> None:
    if len(set(tex.roles)) != len(tex.srcs):
        raise fault(tex, f"each source of {tex.op} needs a role of its own")
    for role, src in zip(tex.roles, tex.srcs, strict=True):
        if role.endswith("_deref") != isinstance(src.value, Deref):
            must = "must" if role.endswith("_deref") else "cannot"
            raise fault(tex, f"the {role} of {tex.op} {must} be a deref")


def _check_call(call: Call) -> None:
    parameters, yielded = call.callee.parameters, call.blank_copy()
    expect_shape(call, call, yielded.bit_size, yielded.components, "the result of this call")
    _expect_sources(call, len(parameters), f"'{call.callee.name}'")
    for position, parameter in enumerate(parameters):
        value, role = call.srcs[position].value, f"argument {position + 1}"
        expect_shape(call, value, parameter.bit_size, parameter.components, role)
        if parameter.mode and parameter.mode != modes.GLOBAL and not isinstance(value, Deref):
            raise fault(call, f"{role} must be a deref")


def _check_opaque(instr: Opaque) -> None:
    count = 0
    for operand in instr.operands:
        if isinstance(operand, SourceOperand):
            count += 2 if operand.paired else 1
    if instr.result_type is not None and instr.result_type.components == 0:
        count = max(count, min(len(instr.srcs), count + 1))  # the slot for an aggregate result
    _expect_sources(instr, count, instr.op)
