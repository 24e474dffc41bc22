"""What SPIR-V's names are in the IR. The importer and the emitter read the same tables."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import flags, modes
from nirkit.ir.core.types import Image, OpaqueType, Type, Word, image
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.khronos import op

# Where several share a stage or a mode, the first is the usual one.
STAGES: Final = {
    "Vertex": "vertex",
    "TessellationControl": "tess_ctrl",
    "TessellationEvaluation": "tess_eval",
    "Geometry": "geometry",
    "Fragment": "fragment",
    "GLCompute": "compute",
    "TaskEXT": "task",
    "TaskNV": "task",
    "MeshEXT": "mesh",
    "MeshNV": "mesh",
    "RayGenerationKHR": "raygen",
    "IntersectionKHR": "intersection",
    "AnyHitKHR": "any_hit",
    "ClosestHitKHR": "closest_hit",
    "MissKHR": "miss",
    "CallableKHR": "callable",
}
EXECUTION_MODELS: Final = {stage: model for model, stage in reversed(STAGES.items())}

WHOLE_PRODUCTS: Final = "whole_products"  # a header key

PHYSICAL: Final = "PhysicalStorageBuffer"
STORAGE_MODES: Final = {
    "Input": modes.SHADER_IN,
    "Output": modes.SHADER_OUT,
    "UniformConstant": modes.UNIFORM,
    "Uniform": modes.UBO,
    "StorageBuffer": modes.SSBO,
    "PushConstant": modes.PUSH_CONST,
    "ShaderRecordBufferKHR": modes.CONSTANT,
    "Workgroup": modes.SHARED,
    PHYSICAL: modes.GLOBAL,
    "TaskPayloadWorkgroupEXT": modes.TASK_PAYLOAD,
    "IncomingRayPayloadKHR": modes.SHADER_CALL_DATA,
    "RayPayloadKHR": modes.SHADER_CALL_DATA,
    "IncomingCallableDataKHR": modes.SHADER_CALL_DATA,
    "CallableDataKHR": modes.SHADER_CALL_DATA,
    "HitAttributeKHR": modes.RAY_HIT_ATTRIB,
    "Private": modes.SHADER_TEMP,
    "Function": modes.FUNCTION_TEMP,
}
USUAL_STORAGE: Final = {mode: name for name, mode in reversed(STORAGE_MODES.items())} | {
    modes.SYSTEM: "Input",
    modes.IMAGE: "UniformConstant",
}

INTERPOLATION_DECORATIONS: Final[dict[str, str]] = {
    "Flat": "flat",
    "NoPerspective": "noperspective",
    "ExplicitInterpAMD": "explicit",
}
FLAG_DECORATIONS: Final = {
    "NoContraction": flags.EXACT,
    "RelaxedPrecision": flags.RELAXED,
    "NoSignedWrap": flags.NO_SIGNED_WRAP,
    "NoUnsignedWrap": flags.NO_UNSIGNED_WRAP,
}

# Instructions that are one opcode with the same operands. The first for an opcode is emitted.
ALU: Final = {
    op.OpFAdd: "fadd",
    op.OpFSub: "fsub",
    op.OpFMul: "fmul",
    op.OpVectorTimesScalar: "fmul",
    op.OpFDiv: "fdiv",
    op.OpFRem: "frem",
    op.OpFMod: "fmod",
    op.OpFNegate: "fneg",
    op.OpQuantizeToF16: "fquantize2f16",
    op.OpIAdd: "iadd",
    op.OpISub: "isub",
    op.OpIMul: "imul",
    op.OpUDiv: "udiv",
    op.OpSDiv: "idiv",
    op.OpUMod: "umod",
    op.OpSRem: "irem",
    op.OpSMod: "imod",
    op.OpSNegate: "ineg",
    op.OpShiftLeftLogical: "ishl",
    op.OpShiftRightArithmetic: "ishr",
    op.OpShiftRightLogical: "ushr",
    op.OpBitwiseAnd: "iand",
    op.OpBitwiseOr: "ior",
    op.OpBitwiseXor: "ixor",
    op.OpNot: "inot",
    op.OpBitFieldInsert: "bitfield_insert",
    op.OpBitFieldSExtract: "ibitfield_extract",
    op.OpBitFieldUExtract: "ubitfield_extract",
    op.OpBitReverse: "bitfield_reverse",
    op.OpBitCount: "bit_count",
    op.OpIEqual: "ieq",
    op.OpINotEqual: "ine",
    op.OpSLessThan: "ilt",
    op.OpSGreaterThanEqual: "ige",
    op.OpULessThan: "ult",
    op.OpUGreaterThanEqual: "uge",
    op.OpFOrdEqual: "feq",
    op.OpFUnordEqual: "fequ",
    op.OpFOrdNotEqual: "fneo",
    op.OpFUnordNotEqual: "fneu",
    op.OpFOrdLessThan: "flt",
    op.OpFUnordLessThan: "fltu",
    op.OpFOrdGreaterThanEqual: "fge",
    op.OpFUnordGreaterThanEqual: "fgeu",
    op.OpIsNan: "fisnan",
    op.OpIsInf: "fisinf",
}
LOGICAL: Final = {
    op.OpLogicalAnd: "iand",
    op.OpLogicalOr: "ior",
    op.OpLogicalNot: "inot",
    op.OpLogicalEqual: "ieq",
    op.OpLogicalNotEqual: "ine",
}
# The opcode's name ends in the bit size of the result.
CONVERSIONS: Final = {
    op.OpConvertFToU: "f2u",
    op.OpConvertFToS: "f2i",
    op.OpConvertSToF: "i2f",
    op.OpConvertUToF: "u2f",
    op.OpUConvert: "u2u",
    op.OpSConvert: "i2i",
    op.OpFConvert: "f2f",
}


def _pairs(text: str) -> dict[str, str]:
    return {pair.partition("=")[0]: pair.partition("=")[2] for pair in text.split()}


GLSL: Final = _pairs("""
    Round=fround RoundEven=fround_even Trunc=ftrunc FAbs=fabs SAbs=iabs FSign=fsign SSign=isign
    Floor=ffloor Ceil=fceil Fract=ffract Radians=fradians Degrees=fdegrees Sin=fsin Cos=fcos
    Tan=ftan Asin=fasin Acos=facos Atan=fatan Sinh=fsinh Cosh=fcosh Tanh=ftanh Asinh=fasinh
    Acosh=facosh Atanh=fatanh Atan2=fatan2 Pow=fpow Exp=fexp Log=flog Exp2=fexp2 Log2=flog2
    Sqrt=fsqrt InverseSqrt=frsq FMin=fmin UMin=umin SMin=imin FMax=fmax UMax=umax SMax=imax
    FClamp=fclamp UClamp=uclamp SClamp=iclamp FMix=flrp Step=fstep SmoothStep=fsmoothstep
    Fma=ffma_weak Ldexp=ldexp Cross=fcross3 FindILsb=find_lsb FindSMsb=ifind_msb
    FindUMsb=ufind_msb PackSnorm4x8=pack_snorm_4x8 PackUnorm4x8=pack_unorm_4x8
    PackSnorm2x16=pack_snorm_2x16 PackUnorm2x16=pack_unorm_2x16 PackHalf2x16=pack_half_2x16
    UnpackSnorm4x8=unpack_snorm_4x8 UnpackUnorm4x8=unpack_unorm_4x8
    UnpackSnorm2x16=unpack_snorm_2x16 UnpackUnorm2x16=unpack_unorm_2x16
    UnpackHalf2x16=unpack_half_2x16
""")
GLSL_NAN_AWARE: Final = _pairs("NMin=fmin NMax=fmax NClamp=fclamp")
# The opcode's name ends in the lane count of the first operand.
GLSL_GEOMETRIC: Final = _pairs("""
    Length=flength Distance=fdistance Normalize=fnormalize Reflect=freflect Refract=frefract
    FaceForward=ffaceforward
""")
GLSL_INTERPOLATIONS: Final = _pairs("""
    InterpolateAtCentroid=interp_deref_at_centroid InterpolateAtSample=interp_deref_at_sample
    InterpolateAtOffset=interp_deref_at_offset
""")

DERIVATIVES: Final = {
    op.OpDPdx: "ddx",
    op.OpDPdy: "ddy",
    op.OpFwidth: "fwidth",
    op.OpDPdxFine: "ddx_fine",
    op.OpDPdyFine: "ddy_fine",
    op.OpFwidthFine: "fwidth_fine",
    op.OpDPdxCoarse: "ddx_coarse",
    op.OpDPdyCoarse: "ddy_coarse",
    op.OpFwidthCoarse: "fwidth_coarse",
}
ATOMICS: Final = {
    op.OpAtomicIAdd: "iadd",
    op.OpAtomicSMin: "imin",
    op.OpAtomicUMin: "umin",
    op.OpAtomicSMax: "imax",
    op.OpAtomicUMax: "umax",
    op.OpAtomicAnd: "iand",
    op.OpAtomicOr: "ior",
    op.OpAtomicXor: "ixor",
    op.OpAtomicExchange: "xchg",
    op.OpAtomicCompareExchange: "cmpxchg",
    op.OpAtomicFAddEXT: "fadd",
    op.OpAtomicFMinEXT: "fmin",
    op.OpAtomicFMaxEXT: "fmax",
}
# Each ends its block. In the IR it is an opaque instruction, then `halt`.
OPAQUE_TERMINATORS: Final = (
    op.OpIgnoreIntersectionKHR,
    op.OpTerminateRayKHR,
    op.OpEmitMeshTasksEXT,
    op.OpAbortKHR,
)

SCOPES: Final = (
    "CROSS_DEVICE",
    "DEVICE",
    "WORKGROUP",
    "SUBGROUP",
    "INVOCATION",
    "QUEUE_FAMILY",
    "SHADER_CALL",
)

IMAGE_LOD: Final = 2
IMAGE_GRAD: Final = 4
IMAGE_CONST_OFFSET: Final = 8
IMAGE_OFFSET: Final = 16
IMAGE_SAMPLE: Final = 64
IMAGE_MIN_LOD: Final = 128
# The role of each ID that follows a mask of image operands, in order.
IMAGE_ROLES: Final = (
    (1, "bias"),
    (IMAGE_LOD, "lod"),
    (IMAGE_GRAD, "ddx"),
    (IMAGE_GRAD, "ddy"),
    (IMAGE_CONST_OFFSET, "offset"),
    (IMAGE_OFFSET, "offset"),
    (IMAGE_SAMPLE, "ms_index"),
    (IMAGE_MIN_LOD, "min_lod"),
)

_DIMENSIONS: Final = {"1D": 1, "Buffer": 1, "3D": 3, "Cube": 3}


def dimensions(type: Image) -> int:
    """The lanes of a direction in the image: of a gradient, or of a coordinate less its layer."""
    return _DIMENSIONS.get(type.dim, 2)


def coordinate_lanes(type: Image) -> int:
    """A cube array that is read as a storage image folds the layer into the face."""
    if type.dim == "Cube" and type.sampled == 2:
        return 3
    return dimensions(type) + int(type.arrayed)


def with_sampler(of: Image, combined: bool) -> Image:
    return image(
        of.texel, of.dim, of.depth, of.arrayed, of.multisampled, of.sampled, of.format, combined
    )


def is_untyped_pointer(type: Type) -> bool:
    """A variable of such a type is an OpUntypedVariableKHR; any second operand is its data type."""
    return isinstance(type, OpaqueType) and type.op == "OpTypeUntypedPointerKHR"


def untyped_storage(pointer: Type) -> str:
    assert isinstance(pointer, OpaqueType) and isinstance(pointer.operands[0], Word)
    return grammar.enumeration("StorageClass").names[pointer.operands[0].value]


def hints_of(kind: str, words: list[int]) -> list[str]:
    """A control mask and its operands as "Unroll", "MaxIterations=4"..."""
    hints: list[str] = []
    if words[0]:
        known, position = grammar.enumeration(kind), 1
        unknown = words[0] & ~sum(known.names)
        if unknown:
            raise NirError(f"{kind} {unknown:#x} is not in the grammar that nirkit was built with")
        for bit, name in known.names.items():
            if words[0] & bit:
                end = position + len(known.parameters[bit])
                hints.append("=".join([name] + [str(word) for word in words[position:end]]))
                position = end
    return hints


def control_words(kind: str, hints: list[str]) -> list[int]:
    """The reverse of `hints_of`. A hint that this kind of construct cannot take is left out."""
    words = [0]
    if hints:
        given = {hint.split("=")[0]: hint.split("=")[1:] for hint in hints}
        known = grammar.enumeration(kind)
        for bit, name in known.names.items():
            if name in given:
                words[0] |= bit
                words += _hint_operands(name, given[name], len(known.parameters[bit]))
        for name in given:
            if f"Dont{name}" in given and name in known.values:
                raise NirError(f"the hints {name} and Dont{name} contradict each other")
    return words


def _hint_operands(name: str, texts: list[str], count: int) -> list[int]:
    words = [int(text) for text in texts if text.isdecimal() and len(text) <= 10]
    if len(words) == len(texts) == count and not any([word >> 32 for word in words]):
        return words
    wanted = f"takes a 32-bit count, as in {name}{'=4' * count}" if count else "takes no operand"
    raise NirError(f"the hint '{'='.join([name, *texts])}' is malformed: {name} {wanted}")
