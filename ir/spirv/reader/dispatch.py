"""Which function reads each instruction of a block; also calls, source lines and small things."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

from nirkit.ir.core.access import PLAIN
from nirkit.ir.core.flags import Location
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Call
from nirkit.ir.core.types import VOID, OpaqueType, Pointer, Type
from nirkit.ir.ops.indices import STREAM_ID
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.fast_math import flags_of, float_size
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates, arithmetic, images, matrices, memory, subgroups
from nirkit.ir.spirv.reader.debug import is_debug_set, locate, read_in_code
from nirkit.ir.spirv.reader.declarations import declare_variable, decorate_variable
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.opaque import read_opaque
from nirkit.ir.spirv.reader.values import Handle, Literal, malformed

Reader = Callable[[Frame, list[int]], None]


def begin_instruction(frame: Frame, inst: list[int]) -> None:
    """Give the builder the flags of this instruction."""
    module = frame.module
    module.current = inst
    frame.flags = frame.located
    if (
        (module.flag_bits or module.float_defaults.restrict)
        and len(inst) > 3
        and inst[1] in module.types
    ):
        bits = module.flag_bits.get(inst[2], 0)
        if inst[2] in module.fast_math:
            bits |= module.fast_math[inst[2]]
        elif module.float_defaults.restrict:
            bits |= _float_controls(frame, inst)
        frame.flags = frame.located.with_bits(bits)


def _float_controls(frame: Frame, inst: list[int]) -> int:
    """What the execution modes demand for the float types of the result and the first operand."""
    if inst[0] in _WITHOUT_ARITHMETIC:
        return 0
    result, first = _leading_types(frame, inst)
    sizes = float_size(result) | float_size(first)
    return flags_of(frame.module.float_defaults.least(sizes)) if sizes else 0


def read_instruction(frame: Frame, inst: list[int]) -> None:
    opcode = inst[0]
    if opcode == op.OpLoad:
        memory.read_load(frame, inst)
    elif opcode == op.OpStore:
        memory.read_store(frame, inst)
    elif frame.module.has_opaque_types and _computes_with_opaque_type(frame, inst):
        read_opaque(frame, inst)
    elif opcode == op.OpCompositeExtract:
        aggregates.read_extract(frame, inst)
    elif opcode in _READERS:
        _READERS[opcode](frame, inst)
    else:
        read_opaque(frame, inst)


def _computes_with_opaque_type(frame: Frame, inst: list[int]) -> bool:
    """Such as a cooperative matrix, which the ordinary instructions take too."""
    opcode = inst[0]
    is_ordinary = op.OpConvertFToU <= opcode <= op.OpFUnordGreaterThanEqual or opcode in _ON_LANES
    if not is_ordinary or (
        opcode == op.OpExtInst and frame.module.sets[inst[3]] != grammar.GLSL_STD_450
    ):
        return False
    if opcode in (op.OpCompositeExtract, op.OpCompositeInsert):
        at = 3 if opcode == op.OpCompositeExtract else 4
        if aggregates.enters_opaque_type(frame.value(inst[at]).type, inst[at + 1 :]):
            return True
    return any(isinstance(type, OpaqueType) for type in _leading_types(frame, inst))


def _leading_types(frame: Frame, inst: list[int]) -> list[Type]:
    """Those of the result and the first operand."""
    module = frame.module
    position = 5 if inst[0] == op.OpExtInst else 3
    first = inst[position] if position < len(inst) else 0
    operand = frame.values.get(first) or module.values.get(first)
    return [module.type(inst[1]), VOID if operand is None else operand.type]


def _read_variable(frame: Frame, inst: list[int]) -> None:
    named = frame.values[inst[2]] = declare_variable(frame.module, inst)
    decorate_variable(frame.module, inst[2], named.variable)
    frame.function.locals.append(named.variable)


def _read_undef(frame: Frame, inst: list[int]) -> None:
    frame.values[inst[2]] = Literal(frame.module.type(inst[1]), None)


def _read_line(frame: Frame, inst: list[int]) -> None:
    if inst[0] == op.OpLine:
        locate(frame, Location(frame.module.strings[inst[1]], inst[2], inst[3]))
    elif inst[0] == op.OpNoLine:
        locate(frame, None)


def _read_extended(frame: Frame, inst: list[int]) -> None:
    name = frame.module.sets[inst[3]]
    if name == grammar.GLSL_STD_450:
        arithmetic.read_glsl(frame, inst)
    elif is_debug_set(name):
        read_in_code(frame, inst)
    else:
        read_opaque(frame, inst)


def _read_call(frame: Frame, inst: list[int]) -> None:
    signature = frame.module.want(inst[3])
    result = None
    if signature.function.returns_aggregate:
        result = frame.temporary(signature.result, "return_tmp")
    arguments: list[Instr] = [] if result is None else [result]
    if len(inst) - 4 != len(signature.parameters):
        raise malformed(f"the call of %{inst[3]} has the wrong number of arguments")
    for position, type in enumerate(signature.parameters):
        value = frame.value(inst[4 + position])
        if value.type is not type and not _differ_in_storage(value.type, type):
            raise malformed(f"argument {position} of the call is not a {type.name}")
        if isinstance(value, Handle):
            arguments.append(value.deref)
        elif not signature.function.parameters[len(arguments)].mode:
            arguments.append(frame.mov(frame.lanes_of(value)))
        elif isinstance(type, Pointer):
            arguments.append(frame.deref_of(value))
        else:
            arguments.append(aggregates.spill(frame, value))
    call = Call(signature.function)
    for argument in arguments:
        call.add_src(argument)
    frame.insert(call)
    frame.epoch += 1
    if call.components:
        frame.define(inst, call)
    elif result is not None:
        frame.values[inst[2]] = aggregates.load(frame, result, PLAIN, True)


def _differ_in_storage(argument: Type, parameter: Type) -> bool:
    """DXC passes any pointer for a local one, and counts on the call being inlined."""
    if not isinstance(argument, Pointer) or not isinstance(parameter, Pointer):
        return False
    return parameter.storage == "Function" and argument.pointee is parameter.pointee


def _read_primitive(frame: Frame, inst: list[int]) -> None:
    stream = frame.module.number(inst[1]) if len(inst) > 1 else 0
    if stream < 0:
        read_opaque(frame, inst)
        return
    is_vertex = inst[0] in (op.OpEmitVertex, op.OpEmitStreamVertex)
    name = "emit_vertex" if is_vertex else "end_primitive"
    frame.intrinsic(name, [], 0, 0, STREAM_ID(stream))
    frame.epoch += 1


def _read_demote(frame: Frame, inst: list[int]) -> None:
    frame.intrinsic("demote", [])


def _read_is_helper(frame: Frame, inst: list[int]) -> None:
    frame.define(inst, frame.intrinsic("is_helper_invocation", [], 1, 1))


_WITHOUT_ARITHMETIC: Final = frozenset(
    [op.OpLoad, op.OpPhi, op.OpFunctionCall, *range(op.OpVectorShuffle, op.OpImageRead + 1)]
)
_ON_LANES: Final = frozenset(
    [
        op.OpExtInst,
        op.OpCompositeConstructReplicateEXT,
        *range(op.OpVectorExtractDynamic, op.OpCompositeInsert + 1),
        *range(op.OpShiftRightLogical, op.OpBitCount + 1),
    ]
)
_READERS: Final[dict[int, Reader]] = {}


def _register(reader: Reader, opcodes: Iterable[int]) -> None:
    for opcode in opcodes:
        _READERS[opcode] = reader


_register(_read_variable, [op.OpVariable, op.OpUntypedVariableKHR])
_register(_read_undef, [op.OpUndef])
_register(_read_line, [op.OpLine, op.OpNoLine, op.OpNop])
_register(_read_extended, [op.OpExtInst, op.OpExtInstWithForwardRefsKHR])
_register(_read_call, [op.OpFunctionCall])
_register(_read_primitive, range(op.OpEmitVertex, op.OpEndStreamPrimitive + 1))
_register(_read_demote, [op.OpDemoteToHelperInvocation])
_register(_read_is_helper, [op.OpIsHelperInvocationEXT])
_register(aggregates.read_insert, [op.OpCompositeInsert])
_register(aggregates.read_construct, [op.OpCompositeConstruct, op.OpCompositeConstructReplicateEXT])
_register(aggregates.read_shuffle, [op.OpVectorShuffle])
_register(aggregates.read_copy, [op.OpCopyObject, op.OpCopyLogical])
_register(arithmetic.read_direct, arithmetic.DIRECT)
_register(arithmetic.read_conversion, vocabulary.CONVERSIONS)
_register(arithmetic.read_bitcast, [op.OpBitcast, op.OpConvertPtrToU, op.OpConvertUToPtr])
_register(arithmetic.read_select, [op.OpSelect])
_register(arithmetic.read_dot, [op.OpDot])
_register(arithmetic.read_any_or_all, [op.OpAny, op.OpAll])
_register(arithmetic.read_pair, arithmetic.PAIRS)
_register(arithmetic.read_dynamic_extract, [op.OpVectorExtractDynamic])
_register(arithmetic.read_dynamic_insert, [op.OpVectorInsertDynamic])
_register(arithmetic.read_derivative, vocabulary.DERIVATIVES)
_register(matrices.read_product, range(op.OpMatrixTimesScalar, op.OpOuterProduct + 1))
_register(matrices.read_transpose, [op.OpTranspose])
_register(memory.read_access_chain, [op.OpAccessChain, op.OpInBoundsAccessChain])
_register(memory.read_access_chain, [op.OpPtrAccessChain, op.OpInBoundsPtrAccessChain])
_register(memory.read_copy_memory, [op.OpCopyMemory])
_register(memory.read_array_length, [op.OpArrayLength])
_register(memory.read_atomic, memory.ATOMICS)
_register(memory.read_barrier, [op.OpControlBarrier, op.OpMemoryBarrier])
_register(subgroups.read_subgroup, subgroups.OPCODES)
_register(images.read_sampled_image, [op.OpSampledImage])
_register(images.read_image_of, [op.OpImage])
_register(images.read_texel_pointer, [op.OpImageTexelPointer])
_register(images.read_sample, images.SAMPLES)
_register(images.read_query, images.QUERIES)
_register(images.read_image_access, [op.OpImageRead, op.OpImageWrite])
