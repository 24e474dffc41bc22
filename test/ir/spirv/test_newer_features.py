"""What Debian's Khronos tools are too old to assemble or validate, given word by word."""

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.binary import MAGIC, encode_string, read_words, split_instructions, to_bytes
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.spirv.khronos import op
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize

MAIN, VOID, ACTION, FLOAT, UINT, ONE, LABEL, POINTER, DATA, A, B, C, D = range(1, 14)
STORAGE_BUFFER = 12


def number(kind, name):
    return grammar.enumeration(kind).values[name]


def through(capabilities, head, declarations, code, end=(op.OpReturn,)):
    """The instructions that come out, by opcode, in the order of the opcodes' first uses."""
    instructions = [
        [op.OpCapability, number("Capability", "Shader")],
        *([op.OpCapability, number("Capability", each)] for each in capabilities.split()),
        [op.OpMemoryModel, 0, 1],
        [op.OpEntryPoint, number("ExecutionModel", "GLCompute"), MAIN, *encode_string("main")],
        *head,
        [op.OpTypeVoid, VOID],
        [op.OpTypeFunction, ACTION, VOID],
        [op.OpTypeFloat, FLOAT, 32],
        [op.OpTypeInt, UINT, 32, 0],
        [op.OpConstant, UINT, ONE, 1],
        *declarations,
        [op.OpFunction, VOID, MAIN, 0, ACTION],
        [op.OpLabel, LABEL],
        *code,
        end,
        [op.OpFunctionEnd],
    ]
    words = [MAGIC, 0x10500, 0, 40, 0]
    for inst in instructions:
        words += [len(inst) << 16 | inst[0], *inst[1:]]
    shader = import_spirv(to_bytes(words))
    optimize(shader, Context())
    found = {}
    for inst in split_instructions(read_words(emit_spirv(shader))):
        found.setdefault(inst[0], []).append(inst[1:])
    return found


def test_untyped_pointers():
    found = through(
        "UntypedPointersKHR",
        [],
        [
            [op.OpTypeStruct, A, FLOAT, FLOAT],
            [op.OpTypeUntypedPointerKHR, POINTER, STORAGE_BUFFER],
            [op.OpUntypedVariableKHR, POINTER, DATA, STORAGE_BUFFER, A],
        ],
        [
            [op.OpUntypedAccessChainKHR, POINTER, B, A, DATA, ONE],
            [op.OpLoad, UINT, C, DATA],
            [op.OpStore, B, C],
        ],
    )
    [variable], [chain] = found[op.OpUntypedVariableKHR], found[op.OpUntypedAccessChainKHR]
    [load], [struct] = found[op.OpLoad], found[op.OpTypeStruct]
    assert variable[3] == chain[2] == struct[0]
    assert load[2] == chain[3] == variable[1]
    assert found[op.OpStore] == [[chain[1], load[1]]]


def test_a_fast_math_mode_that_differs_from_the_default():
    found = through(
        "FloatControls2",
        [
            [op.OpExecutionModeId, MAIN, number("ExecutionMode", "FPFastMathDefault"), FLOAT, D],
            [op.OpDecorate, C, number("Decoration", "FPFastMathMode"), 0],
        ],
        [
            [op.OpConstant, UINT, D, 0x7000F],
            [op.OpTypePointer, POINTER, number("StorageClass", "Workgroup"), FLOAT],
            [op.OpVariable, POINTER, DATA, number("StorageClass", "Workgroup")],
        ],
        [
            [op.OpLoad, FLOAT, A, DATA, 1],
            [op.OpFMul, FLOAT, B, A, A],
            [op.OpFSub, FLOAT, C, B, B],
            [op.OpStore, DATA, C, 1],
        ],
    )
    [difference] = found.get(op.OpFSub) or found[op.OpFAdd]
    assert [difference[1], number("Decoration", "FPFastMathMode"), 0] in found[op.OpDecorate]
    assert all(inst[0] != found[op.OpFMul][0][1] for inst in found[op.OpDecorate])


def test_a_tile_image_stays_a_handle():
    storage = number("StorageClass", "TileImageEXT")
    found = through(
        "TileImageColorReadAccessEXT",
        [],
        [
            [op.OpTypeImage, A, FLOAT, number("Dim", "TileImageDataEXT"), 0, 0, 0, 2, 0],
            [op.OpTypePointer, POINTER, storage, A],
            [op.OpVariable, POINTER, DATA, storage],
        ],
        [[op.OpLoad, A, B, DATA], [op.OpColorAttachmentReadEXT, FLOAT, C, B]],
        end=[op.OpAbortKHR, FLOAT, C],
    )
    [load], [read], [abort] = (
        found[each] for each in (op.OpLoad, op.OpColorAttachmentReadEXT, op.OpAbortKHR)
    )
    assert (read[2], abort[1]) == (load[1], read[1])
    assert op.OpStore not in found and op.OpReturn not in found


def test_a_decorated_access_chain_keeps_its_decoration():
    decoration, element, loaded = number("Decoration", "BlockMatchTextureQCOM"), 20, 21
    found = through(
        "TextureBlockMatchQCOM",
        [[op.OpDecorate, C, decoration]],
        [
            [op.OpTypeImage, A, FLOAT, 1, 0, 0, 0, 1, 0],
            [op.OpTypeRuntimeArray, B, A],
            [op.OpTypePointer, POINTER, 0, B],
            [op.OpTypePointer, element, 0, A],
            [op.OpVariable, POINTER, DATA, 0],
        ],
        [
            [op.OpAccessChain, element, C, DATA, ONE],
            [op.OpLoad, A, loaded, C],
            [op.OpImageQueryLevels, UINT, D, loaded],
        ],
        end=[op.OpAbortKHR, UINT, D],
    )
    [load] = found[op.OpLoad]
    assert found[op.OpDecorate] == [[load[2], decoration]]


def test_an_image_atomic_on_a_vector():
    pair, texel, null = 20, 21, 22
    found = through(
        "AtomicFloat16VectorNV Float16",
        [],
        [
            [op.OpTypeImage, A, FLOAT, 0, 0, 0, 0, 2, number("ImageFormat", "Rg16f")],
            [op.OpTypeFloat, B, 16],
            [op.OpTypeVector, pair, B, 2],
            [op.OpConstantNull, pair, null],
            [op.OpTypePointer, POINTER, 0, A],
            [op.OpTypePointer, texel, number("StorageClass", "Image"), pair],
            [op.OpVariable, POINTER, DATA, 0],
        ],
        [
            [op.OpImageTexelPointer, texel, C, DATA, ONE, ONE],
            [op.OpAtomicFAddEXT, pair, D, C, ONE, ONE, null],
        ],
    )
    assert found[op.OpAtomicFAddEXT][0][0] == found[op.OpTypeVector][0][0]


def test_a_member_offset_is_declared_before_its_struct():
    found = through(
        "DescriptorHeapEXT",
        [[op.OpMemberDecorateIdEXT, A, 0, number("Decoration", "OffsetIdEXT"), ONE]],
        [
            [op.OpTypeStruct, A, FLOAT],
            [op.OpTypePointer, POINTER, STORAGE_BUFFER, A],
            [op.OpVariable, POINTER, DATA, STORAGE_BUFFER],
        ],
        [],
    )
    assert list(found).index(op.OpConstant) < list(found).index(op.OpTypeStruct)


@pytest.mark.parametrize(
    ("declarations", "code", "message"),
    [
        ([[op.OpTypeVector, A, FLOAT, 20]], [], "LongVectorEXT is not supported for vectors of 20"),
        ([[op.OpCapability, 65000]], [], "Capability 65000 is not in the SPIR-V grammar"),
    ],
)
def test_what_is_valid_but_unsupported_is_not_called_malformed(declarations, code, message):
    with pytest.raises(NirError, match=message) as caught:
        through("LongVectorEXT", [], declarations, code)
    assert "malformed" not in str(caught.value)
