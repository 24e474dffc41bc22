"""A function that stays a call returns its result by value, as it came."""

import numpy as np
import pytest

from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from support.execute import assert_pass_keeps_results
from support.lavapipe import run_compute
from support.round_trip import emitted, round_trip
from support.toolchain import assemble, compile_glsl, disassemble

MODULE = """OpCapability Shader
OpCapability VariablePointersStorageBuffer
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpDecorate %B Block
OpMemberDecorate %B 0 Offset 0
OpMemberDecorate %B 1 Offset 4
OpDecorate %b DescriptorSet 0
OpDecorate %b Binding 0
{decorations}
%void = OpTypeVoid
%fn = OpTypeFunction %void
%u = OpTypeInt 32 0
%u0 = OpConstant %u 0
%u1 = OpConstant %u 1
%B = OpTypeStruct %u %u
%Pair = OpTypeStruct %u %u
%pB = OpTypePointer StorageBuffer %B
%pu = OpTypePointer StorageBuffer %u
%own = OpTypeFunction {result} {parameter}
%b = OpVariable %pB StorageBuffer
%f = OpFunction {result} {control} %own
%a = OpFunctionParameter {parameter}
%start = OpLabel
{body}
OpReturnValue %r
OpFunctionEnd
%main = OpFunction %void None %fn
%entry = OpLabel
%p = OpAccessChain %pu %b %u0
%x = OpLoad %u %p
{use}
OpStore %p %y
OpReturn
OpFunctionEnd
"""
SQUARE = dict(
    decorations="",
    result="%u",
    parameter="%u",
    control="DontInline|Const",
    body="%r = OpIMul %u %a %a",
    use="%y = OpFunctionCall %u %f %x",
)


def check(wanted, **changes):
    """The disassembly after -O. The buffer starts as 5 and 9."""
    module = assemble(MODULE.format(**SQUARE | changes))
    for optimized in (False, True):
        result = round_trip(module, optimized=optimized)
        assert run_compute(result, {0: np.array([5, 9], np.uint32)})[0][0] == wanted
    return disassemble(result)


def test_a_const_function_takes_no_pointer():
    text = check(25)
    assert "OpFunction %uint DontInline|Const" in text
    assert "OpFunctionParameter %uint" in text and "OpTypePointer Function" not in text


def test_a_const_function_returns_an_aggregate_by_value():
    text = check(
        5,
        result="%Pair",
        body="%r = OpCompositeConstruct %Pair %u1 %a",
        use="%pair = OpFunctionCall %Pair %f %x\n%y = OpCompositeExtract %u %pair 1",
    )
    assert "DontInline|Const" in text and "OpReturnValue" in text
    assert text.count("OpFunctionParameter") == 1 and "OpFunctionParameter %uint" in text


def test_a_const_function_takes_an_aggregate_by_value():
    text = check(
        5,
        parameter="%Pair",
        body="%r = OpCompositeExtract %u %a 1",
        use="%pair = OpCompositeConstruct %Pair %u1 %x\n%y = OpFunctionCall %u %f %pair",
    )
    assert "OpFunction %uint DontInline|Const" in text and "OpFunctionParameter %_ptr" not in text


@pytest.mark.parametrize("control", ["DontInline", "None"])
def test_a_pointer_is_a_result(control):
    check(
        9,
        control=control,
        result="%pu",
        body="%r = OpAccessChain %pu %b %u1",
        use="%q = OpFunctionCall %pu %f %x\n%y = OpLoad %u %q",
    )


def test_a_relaxed_result_stays_relaxed():
    text = check(25, decorations="OpDecorate %f RelaxedPrecision")
    function = next(line.split()[0] for line in text.splitlines() if "DontInline" in line)
    assert f"OpDecorate {function} RelaxedPrecision" in text


CALLS = """#version 450
layout(binding = 0) buffer Data { uint v[4]; };
struct Pair { uint a; uvec2 b; };
bool odd(uint x) { return (x & 1u) == 1u; }
uvec2 split(uint x) {
    for (uint i = 0u; i < 3u; i++)
        switch ((x >> i) & 3u) { case 0u: return uvec2(i, x); case 1u: if (odd(x)) continue; x++; }
    return uvec2(x, 7u);
}
Pair pair(uint x) { if (odd(x)) return Pair(x, split(x + 1u)); return Pair(3u, split(x)); }
void main() { Pair p = pair(v[0]); v[1] = p.a + p.b.x * p.b.y + pair(v[2]).b.x; }
"""


def test_calls_leave_about_as_small_as_they_came():
    module = compile_glsl(CALLS)
    shader = import_spirv(module)
    run_passes(shader, ["lower-vars-to-ssa", "copy-prop", "dce"], Context())
    assert len(emitted(shader)) <= 1.05 * len(module)


@pytest.mark.parametrize("passes", ["inline", "lower-returns", "lower-switch,lower-bool-to-int32"])
def test_passes_keep_results(passes):
    assert_pass_keeps_results(import_spirv(compile_glsl(CALLS)), passes)


def test_an_undefined_variable_pointer_can_be_written():
    """`dead-cf` leaves one where it removes a loop, for a load that `dce` has yet to remove."""
    shader = parse_shader("""
        spirv_version: 1.3
        spirv_capabilities: Shader, VariablePointersStorageBuffer
        workgroup_size: 1
        impl main {
            64 %gone = undefined
            32 %cell = deref_cast (uint *)%gone (ssbo uint)
            %unused = @load_deref (%cell)
        }""")
    assert "OpConstantNull %_ptr_StorageBuffer_uint" in disassemble(emitted(shader))


def test_an_invariant_output_makes_a_result_exact_and_no_other():
    shader = import_spirv(
        compile_glsl(
            """#version 450
            layout(location = 0) in vec4 p;
            layout(location = 0) out float other;
            invariant gl_Position;
            float scale(float x) { switch (int(x - 1.0)) { case 1: return x * x; } return x; }
            float loose(float x) { return x / 3.0; }
            void main() { gl_Position = vec4(scale(p.x + p.y)); other = loose(p.z); }""",
            "vert",
        )
    )
    run_passes(shader, ["propagate-invariant"], Context())
    found = [instr for each in shader.functions for instr in each.instructions()]
    exact = {instr.op.name: instr.exact for instr in found if hasattr(instr, "op")}
    assert exact["fadd"] and exact["fsub"] and exact["fmul"] and not exact["fdiv"]
