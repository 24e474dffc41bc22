"""What may be undefined behaviour stays behind its guard, and what cannot be still moves."""

import pytest

from nirkit.ir.core.constructs import If, Loop, enclosing_loop
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.modes import UBO
from nirkit.ir.edit.control import constructs
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.ir.ops.scalar import evaluate, may_be_undefined
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.execute import assert_pass_keeps_results, assert_same_results
from support.snippets import from_glsl, instructions
from support.toolchain import assemble

FLOATS = {"2^31": 0x4F000000, "-2^31": 0xCF000000, "nan": 0x7FC00000, "-0.5": 0xBF000000}


@pytest.mark.parametrize(
    ("name", "lanes", "expected"),
    [
        ("udiv", [None, None], True),
        ("umod", [7, 0], True),
        ("udiv", [None, 0xFFFFFFFF], False),
        ("idiv", [None, 0xFFFFFFFF], True),
        ("irem", [0x80000000, 0xFFFFFFFF], True),
        ("imod", [5, 0xFFFFFFFF], False),
        ("idiv", [None, 3], False),
        ("f2i32", [None], True),
        ("f2i32", [FLOATS["2^31"]], True),
        ("f2i32", [FLOATS["-2^31"]], False),
        ("f2u32", [FLOATS["2^31"]], False),
        ("f2u32", [FLOATS["-0.5"]], False),
        ("f2u32", [0xBF800000], True),
        ("f2u8", [0x43800000], True),
        ("f2i64", [FLOATS["nan"]], True),
        ("fdiv", [None, None], False),
    ],
)
def test_when_an_opcode_is_undefined(name, lanes, expected):
    assert may_be_undefined(OPCODES[name], 32, lanes) == expected


def test_the_meaning_still_gives_a_value_there():
    assert evaluate(OPCODES["f2i32"], 32, [[FLOATS["2^31"]]]) == (0x7FFFFFFF,)


def is_flattened(arm, earlier=""):
    text = f"""
        decl_struct U [Block] {{ uint a offset=0; uint b offset=4 }}
        decl_var ubo U u set=0 binding=0
        decl_var push_const U pushed
        decl_var shader_in flat uint x location=0
        decl_var shader_out uint out location=0
        impl main {{
            %px = deref_var &x
            %x = @load_deref (%px)
            %three = load_const (3)
            %u = deref_var &u
            %pushed = deref_var &pushed
            {earlier}
            %c = ult %x, %three
            if %c [Flatten] {{
                block arm:
                {arm}
            }} else {{
                block other:
            }}
            %r = phi arm: %y, other: %x
            %out = deref_var &out
            @store_deref (%out, %r)
        }}"""
    shader = assert_pass_keeps_results(text, "peephole-select")
    return not any(isinstance(each, If) for each in constructs(shader.functions[0].body))


READ_U = "%pb = deref_struct &%u->b\n%y = @load_deref (%pb)"
READ_U_EARLIER = "%pa = deref_struct &%u->a\n%a = @load_deref (%pa)"


@pytest.mark.parametrize(
    ("arm", "earlier", "expected"),
    [
        ("%y = iadd %x, %three", "", True),
        ("%y = iadd.nsw %x, %three", "", False),
        ("%y = imul.nuw %x, %three", "", False),
        ("%y = ishl.inrange %three, %x", "", True),  # only the result is undefined
        ("%y = udiv %x, %three", "", True),
        ("%y = udiv %three, %x", "", False),
        ("%y = u2f32 %x", "", True),
        ("%y = f2u32 %x", "", False),
        (READ_U.replace("%u", "%pushed"), "", True),
        (READ_U, "", False),
        (READ_U, READ_U_EARLIER, True),
        (READ_U, f"%d = ult %three, %x\nif %d {{\n{READ_U_EARLIER}\n}}", False),
    ],
)
def test_what_is_flattened(arm, earlier, expected):
    assert is_flattened(arm, earlier) == expected


def optimized(source, stage):
    shader = from_glsl(source, stage)
    optimize(shader, Context())
    assert_same_results(from_glsl(source, stage), shader)
    return shader


def in_loop(instrs):
    assert instrs
    return [isinstance(enclosing_loop(each.block), Loop) for each in instrs]


CONVERSION = """#version 450
layout(binding=0) buffer B { float x; int n; int o; };
void main() {
    float v = x; int s = 0;
    %s
    o = s;
}"""


@pytest.mark.parametrize(
    ("loop", "stays"),
    [
        ("for (int i = 0; i < n; i++) { if (abs(v) > 1e6) break; s ^= int(v * v) + i; }", True),
        ("for (int i = 0; i < n; i++) s ^= int(v * v) + i;", True),
        ("int i = 0; do s ^= int(v * v) + i; while (++i < n);", False),
        ("for (int i = 0; i < 999; i++) { s ^= int(v * v) + i; if (s > n) break; }", False),
    ],
)
def test_a_conversion_leaves_a_loop_only_if_it_was_sure_to_run(loop, stays):
    shader = optimized(CONVERSION % loop, "comp")
    assert in_loop([a for a in instructions(shader, Alu) if a.op.name == "f2i32"]) == [stays]


OPTIONAL_BUFFER = """#version 450
layout(push_constant) uniform P { int n; };
layout(binding=1) uniform Optional { float a; float b; float c; };
layout(location=0) in float x;
layout(location=0) out float o;
void main() {
    float s = %s;
    %s
    o = s;
}"""
STEP = "s = sin(s) + sqrt(a * b + x);"


@pytest.mark.parametrize(
    ("start", "loop", "inside"),
    [
        ("x", f"for (int i = 0; i < n; i++) {STEP}", 2),
        ("x", f"int i = 0; do {{ if (s > 9.0) discard; {STEP} }} while (++i < n);", 2),
        ("c", f"for (int i = 0; i < n; i++) {STEP}", 0),
        ("x", f"int i = 0; do {STEP} while (++i < n);", 0),
    ],
)
def test_a_buffer_is_read_before_a_loop_only_if_it_must_be_bound(start, loop, inside):
    shader = optimized(OPTIONAL_BUFFER % (start, loop), "frag")
    loads = [each for each in instructions(shader, Intrinsic) if each.info is LOAD_DEREF]
    assert sum(in_loop([load for load in loads if load.deref().mode == UBO])) == inside


def test_an_imported_sum_that_must_not_wrap_keeps_its_guard():
    module = assemble("""
        OpCapability Shader
        OpExtension "SPV_KHR_no_integer_wrap_decoration"
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpDecorate %B Block
        OpMemberDecorate %B 0 Offset 0
        OpDecorate %b DescriptorSet 0
        OpDecorate %b Binding 0
        OpDecorate %y NoSignedWrap
        %void = OpTypeVoid
        %fn = OpTypeFunction %void
        %int = OpTypeInt 32 1
        %bool = OpTypeBool
        %zero = OpConstant %int 0
        %one = OpConstant %int 1
        %max = OpConstant %int 2147483647
        %B = OpTypeStruct %int
        %pB = OpTypePointer StorageBuffer %B
        %pint = OpTypePointer StorageBuffer %int
        %b = OpVariable %pB StorageBuffer
        %main = OpFunction %void None %fn
        %top = OpLabel
        %p = OpAccessChain %pint %b %zero
        %x = OpLoad %int %p
        %c = OpSLessThan %bool %x %max
        OpSelectionMerge %end Flatten
        OpBranchConditional %c %then %end
        %then = OpLabel
        %y = OpIAdd %int %x %one
        OpBranch %end
        %end = OpLabel
        %r = OpPhi %int %y %then %x %top
        OpStore %p %r
        OpReturn
        OpFunctionEnd""")
    shader = import_spirv(module)
    optimize(shader, Context())
    [add] = [each for each in instructions(shader, Alu) if each.op.name == "iadd"]
    assert isinstance(add.block.parent.owner, If)
