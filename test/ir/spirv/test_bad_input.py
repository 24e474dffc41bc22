"""Whatever is wrong with a module, the answer is a NirError; below the limits, everything works."""

import contextlib
import random
import struct
import tracemalloc
from pathlib import Path

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS, MAX_NESTING
from nirkit.ir.spirv.importer import import_spirv
from support.toolchain import assemble, compile_glsl

FEATURES = (Path(__file__).parent / "Inputs" / "features.glsl").read_text().split("\n//== ")[1:]


def module(code="OpReturn", declarations="", head="OpCapability Shader"):
    return assemble(f"""{head}
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid
        %function = OpTypeFunction %void
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %choice = OpSpecConstantTrue %bool
        {declarations}
        %main = OpFunction %void None %function
        %entry = OpLabel
        {code}
        OpFunctionEnd""")


def words_of(data):
    return list(struct.unpack(f"<{len(data) // 4}I", data))


def packed(words, order="<"):
    return struct.pack(f"{order}{len(words)}I", *words)


def mutated(data, chance):
    words = words_of(data)
    for _ in range(chance.randint(1, 2)):
        at = chance.randrange(5, len(words))
        small, flipped = chance.randrange(words[3]), words[at] ^ 1 << chance.randrange(32)
        words[at] = chance.choice([small, small, flipped, chance.choice(words), 0, 0xFFFFFFFF])
    return packed(words)


@pytest.mark.parametrize("text", FEATURES, ids=[text.split()[0] for text in FEATURES])
def test_mutations(text):
    heading, _, source = text.partition("\n")
    data, chance = compile_glsl(source, *heading.split()[1:3]), random.Random(1)
    refused = 0
    for _ in range(40):
        try:
            emit_spirv(import_spirv(mutated(data, chance)))
        except NirError:
            refused += 1
    assert refused


def test_every_truncation():
    data = module()
    for length in range(len(data)):
        with pytest.raises(NirError):
            import_spirv(data[:length])


def test_either_byte_order():
    data = module()
    swapped = packed(words_of(data), ">")
    assert emit_spirv(import_spirv(swapped)) == emit_spirv(import_spirv(data))


UNSTRUCTURED = """OpBranchConditional %choice %a %b
    %a = OpLabel  OpBranch %b
    %b = OpLabel  OpBranch %a"""


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"head": "OpCapability Kernel"}, "OpenCL kernels are not supported"),
        ({"code": UNSTRUCTURED}, "unstructured control flow is not supported"),
        ({"code": "%x = OpFunctionCall %void %main OpReturn"}, "cannot recurse"),
        ({"code": "%x = OpIAdd %uint %y %y OpReturn"}, "is not a value that has been defined"),
        ({"code": "%x = OpIAdd %uint %choice %choice OpReturn"}, "malformed SPIR-V"),
        ({"declarations": "%S = OpTypeStruct %S"}, "is not a type"),
    ],
)
def test_refusals(parts, message):
    with pytest.raises(NirError, match=message):
        import_spirv(module(**parts))


def test_a_missing_entry_point_lists_the_others():
    with pytest.raises(NirError, match="no entry point 'other'; it has 'main'"):
        import_spirv(module(), "other")


def nested(depth):
    down = "".join(
        f"OpSelectionMerge %m{n} None OpBranchConditional %choice %t{n} %m{n} %t{n} = OpLabel\n"
        for n in range(depth)
    )
    up = "".join(f"OpBranch %m{n} %m{n} = OpLabel\n" for n in reversed(range(depth)))
    return module(down + up + "OpReturn")


def test_the_nesting_limit():
    assert emit_spirv(import_spirv(nested(MAX_NESTING)))
    with pytest.raises(NirError, match="nested deeper than the limit"):
        import_spirv(nested(MAX_NESTING + 1))


def test_the_instruction_limit():
    with pytest.raises(NirError, match="more than the limit"):
        import_spirv(module() + packed([1 << 16]) * MAX_INSTRUCTIONS)


def test_an_aggregate_that_doubles_at_each_step():
    types = "".join(f"%T{n + 1} = OpTypeStruct %T{n} %T{n}\n" for n in range(40))
    values = "".join(f"%v{n + 1} = OpCompositeConstruct %T{n + 1} %v{n} %v{n}\n" for n in range(40))
    declarations = (
        f"%T0 = OpTypeFloat 32 %v0 = OpUndef %T0 {types} %P = OpTypePointer Function %T40"
    )
    with pytest.raises(NirError, match="more than the limit"):
        import_spirv(
            module(f"%x = OpVariable %P Function {values} OpStore %x %v40 OpReturn", declarations)
        )


def test_a_huge_bound_and_array_take_no_memory():
    declarations = """%length = OpConstant %uint 2000000000
        %Big = OpTypeArray %uint %length
        %zeros = OpConstantNull %Big
        %pointer = OpTypePointer Private %Big
        %a = OpVariable %pointer Private %zeros"""
    code = """%old = OpLoad %Big %a
        OpStore %a %zeros
        %new = OpCompositeInsert %Big %length %old 1999999999
        OpStore %a %new
        OpReturn"""
    words = words_of(module(code, declarations))
    words[3] = 0xFFFFFFFF
    emit_spirv(import_spirv(module()))  # so that nothing is left to import
    with contextlib.ExitStack() as cleanup:
        tracemalloc.start()
        cleanup.callback(tracemalloc.stop)
        assert len(emit_spirv(import_spirv(packed(words)))) < 1000
        assert tracemalloc.get_traced_memory()[1] < 1 << 20
