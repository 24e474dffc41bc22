"""What Debian's Khronos tools are too old to assemble or validate, given word by word."""

from nirkit.backend.spirv.emitter import emit_spirv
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


def through(capability, head, declarations, code):
    """The instructions that come out, by opcode."""
    instructions = [
        [op.OpCapability, number("Capability", "Shader")],
        [op.OpCapability, number("Capability", capability)],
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
        [op.OpReturn],
        [op.OpFunctionEnd],
    ]
    words = [MAGIC, 0x10500, 0, 20, 0]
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
