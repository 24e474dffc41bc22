"""The checks on one instruction: the number, shape and kind of its sources."""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import If
from nirkit.ir.core.graph import BIT_SIZES, LANE_COUNTS, Branch, Instr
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
    callees,
)
from nirkit.ir.core.op_info import STORES
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Array, Matrix, Numeric, Struct
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.ir.validate.fault import (
    describe,
    expect_shape,
    expect_sources,
    fault,
    is_logical_pointer,
)
from nirkit.ir.validate.operations import check_intrinsic, check_tex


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
        check_intrinsic(instr, function)
        if function.parameters and instr.info.traits & STORES:
            _check_target(instr, function)
    elif isinstance(instr, Const):
        for value in instr.values:
            if value < 0 or value >> instr.bit_size:
                raise fault(instr, f"{value} does not fit in {instr.bit_size} bits")
    elif isinstance(instr, Branch):
        _check_branch(instr)
    elif isinstance(instr, Tex):
        check_tex(instr)
    elif isinstance(instr, Call):
        _check_call(instr)
    elif isinstance(instr, Opaque):
        _check_opaque(instr)


def _check_target(store: Intrinsic, function: Function) -> None:
    root = store.deref().root()
    fetch = root.srcs[0].value if root.srcs else None
    if isinstance(fetch, Intrinsic) and fetch.info is LOAD_PARAM:
        if function.parameters[fetch[PARAM_IDX]].by_value:
            raise fault(store, "a by_value parameter cannot be written: copy it to a local", 0)


def _check_branch(branch: Branch) -> None:
    value = branch.srcs[0].value
    if isinstance(value, Deref):
        raise fault(branch, "a deref cannot decide a branch: load from it first", 0)
    is_boolean = value.components == 1 and value.bit_size in (1, 32)
    if isinstance(branch.block.next, If) and not is_boolean:
        raise fault(branch, "the condition of an if must be one boolean", 0)


def _check_alu(alu: Alu) -> None:
    op = alu.op
    expect_sources(alu, len(op.source_sizes), op.name)
    unsized = alu.bit_size if op.result_bits == 0 else 0
    for position, src in enumerate(alu.srcs):
        value = src.value
        for lane in src.swizzle:
            if lane >= value.components:
                count = f"{value.components} component{'s' * (value.components > 1)}"
                letter = ("xyzw" if lane < 4 else "abcdefghijklmnop")[lane]
                raise fault(alu, f"{describe(value)} has {count}, so it has no .{letter}", position)
        if not op.known:
            continue
        if is_logical_pointer(value):
            raise fault(alu, f"a deref cannot be a source of {op.name}", position)
        lanes = op.source_sizes[position] or alu.components
        if len(src.swizzle) != lanes:
            found = f"{lanes} components, but has {len(src.swizzle)}"
            raise fault(alu, f"source {position + 1} of {op.name} must have {found}", position)
        bits = op.source_bits[position]
        if bits == 0:
            bits = unsized = unsized or value.bit_size
        if value.bit_size != bits:
            found = f"{bits} bits, but has {value.bit_size}"
            raise fault(alu, f"source {position + 1} of {op.name} must have {found}", position)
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
        expect_sources(deref, 1, "deref_cast")
        if deref.srcs[0].value.bit_size == 1:
            raise fault(deref, "a boolean cannot be cast to a pointer", 0)
        return
    parent = deref.parent
    if parent is None:
        raise fault(deref, "the parent of a deref must be a deref", 0)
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
            raise fault(deref, "an index must be one integer", 1)


def _check_call(call: Call) -> None:
    parameters, yielded = call.callee.parameters, call.blank_copy()
    expect_shape(call, call, yielded.bit_size, yielded.components, "the result of this call")
    expect_sources(call, len(parameters), f"'{call.callee.name}'")
    for position, parameter in enumerate(parameters):
        value, role = call.srcs[position].value, f"argument {position + 1}"
        expect_shape(call, value, parameter.bit_size, parameter.components, role)
        if parameter.mode and parameter.mode != modes.GLOBAL and not isinstance(value, Deref):
            raise fault(call, f"{role} must be a deref", position)


def _check_opaque(instr: Opaque) -> None:
    count = 0
    for operand in instr.operands:
        if isinstance(operand, SourceOperand):
            count += 2 if operand.paired else 1
    if instr.result_type is not None and instr.result_type.components == 0:
        count = max(count, min(len(instr.srcs), count + 1))  # the slot for an aggregate result
    expect_sources(instr, count, instr.op)
    if instr.pure and callees(instr):
        raise fault(instr, "an instruction with a callback cannot be pure")
