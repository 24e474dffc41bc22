"""HLSL as glslang and DXC leave it comes out legal for Vulkan, or is refused by name."""

import re

import numpy as np
import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.errors import NirError
from nirkit.ir.glsl.hlsl import compile_hlsl
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from nirkit.passes.pipeline import optimize
from nirkit.tools.nirc import main as nirc
from support.execute import assert_same_results
from support.lavapipe import run_compute
from support.toolchain import assemble, compile_glsl, disassemble, validate

RESOURCES = """
Texture2D A : register(t0); Texture2D B : register(t1); SamplerState S : register(s2);
Texture2D Many[4] : register(t3); cbuffer C : register(b4) { int n; };
struct Layer { Texture2D map; SamplerState how; float scale; };
"""


def fragment(body, helpers=""):
    main = f"float4 main(float2 uv : TEXCOORD0) : SV_Target {{ {body} }}"
    return compile_hlsl(f"{RESOURCES}{helpers}\n{main}", "a.frag.hlsl").spirv


def legalized(module):
    shader = import_spirv(module)
    shader = parse_shader(print_shader(shader), "a.nir")  # the illegal form is good text too
    run_pass(shader, "legalize-hlsl", Context())
    validate_shader(shader)
    assert not run_pass(shader, "legalize-hlsl", Context())
    return shader


def written(shader):
    module = emit_spirv(shader)
    validate(module)
    return module


def listing(module):
    return disassemble(written(legalized(module)))


# The helpers, a body that needs legalising, and a legal body that means the same.
PAIRS = {
    "struct": (
        """Layer layer(Texture2D t, float s) {
            Layer l; l.map = t; l.how = S; l.scale = s; return l;
        }
        float4 shade(Layer l, float2 uv) { return l.map.Sample(l.how, uv * l.scale); }""",
        "return shade(layer(A, 2), uv) - shade(layer(B, 5), uv);",
        "return A.Sample(S, uv * 2) - B.Sample(S, uv * 5);",
    ),
    "result": (
        "Texture2D pick(bool first) { if (first) return A; return B; }",
        "Texture2D t = pick(false); return t.Sample(S, uv);",
        "return B.Sample(S, uv);",
    ),
    "swapped": (
        "",
        """Texture2D x = A, y = B, z = x; x = y; y = z;
        return x.Sample(S, uv) - y.Sample(S, uv);""",
        "return B.Sample(S, uv) - A.Sample(S, uv);",
    ),
    "static": (
        "static Texture2D current; float4 tap(float2 uv) { return current.Sample(S, uv); }",
        "current = A; float4 a = tap(uv); current = B; return a - tap(uv);",
        "return A.Sample(S, uv) - B.Sample(S, uv);",
    ),
    "whole array": (
        "",
        "Texture2D all[4] = Many; return all[n & 3].Sample(S, uv);",
        "return Many[n & 3].Sample(S, uv);",
    ),
    "array in a loop": (
        "",
        """Texture2D two[2]; two[0] = B; two[1] = A; float4 sum = 0;
        for (int i = 0; i < 2; i++) sum = sum * 3 + two[i].Sample(S, uv); return sum;""",
        "return B.Sample(S, uv) * 3 + A.Sample(S, uv);",
    ),
    "chosen when it runs": (
        "",
        """Texture2D t = A; if (uv.x > 0.5) t = B; else if (uv.y > 0.5) t = Many[n & 3];
        return t.SampleLevel(S, uv, 0) + t.Sample(S, uv);""",
        """float4 a = A.Sample(S, uv), b = B.Sample(S, uv), m = Many[n & 3].Sample(S, uv);
        if (uv.x > 0.5) return B.SampleLevel(S, uv, 0) + b;
        if (uv.y > 0.5) return Many[n & 3].SampleLevel(S, uv, 0) + m;
        return A.SampleLevel(S, uv, 0) + a;""",
    ),
    "offset through a call": (
        "float4 tap(float2 uv, int x) { return A.SampleLevel(S, uv, 0, int2(x, x + 1)); }",
        "return tap(uv, 1) - tap(uv, -2);",
        "return A.SampleLevel(S, uv, 0, int2(1, 2)) - A.SampleLevel(S, uv, 0, int2(-2, -1));",
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_it_becomes_what_the_author_meant(name):
    helpers, illegal, legal = PAIRS[name]
    shader = legalized(fragment(illegal, helpers))
    assert_same_results(import_spirv(fragment(legal)), shader)
    text = disassemble(written(shader))
    assert not re.search(r"OpTypePointer (Function|Private) %\d", text) and " Offset %" not in text


def test_a_derivative_stays_out_of_the_branches_that_choose_a_texture():
    text = listing(fragment("Texture2D t = A; if (uv.x > 0) t = B; return t.Sample(S, uv);"))
    assert text.count("OpImageSampleImplicitLod") == 2
    assert "OpLabel" not in text[text.index("OpImageSampleImplicitLod") :]


def test_offsets_are_unrolled_past_any_budget():
    module = fragment(
        """float4 sum = 0; int x = -3, y = -3;
        [unroll] for (int i = 0; i < 49; i++) {
            sum += A.SampleLevel(S, uv, 0, int2(x, y)); if (++x > 3) { x = -3; y++; }
        }
        for (int j = 0; j < 9; j++) sum += B.SampleLevel(S, uv * j, 0);
        return sum;"""
    )
    shader = import_spirv(module)
    optimize(shader, Context())
    rows = [f"A.SampleLevel(S, uv, 0, int2({i % 7 - 3}, {i // 7 - 3}))" for i in range(49)]
    rows += [f"B.SampleLevel(S, uv * {j}, 0)" for j in range(9)]
    assert_same_results(import_spirv(fragment(f"return {' + '.join(rows)};")), shader)
    text = disassemble(written(shader))
    assert len(set(re.findall(r"ConstOffset %\w+ (%\w+)", text))) == 49 and "|Offset" not in text
    assert text.count("OpLoopMerge") == 1  # the loop that has no offsets


def test_the_four_offsets_of_a_gather():
    gather = "A.GatherRed(S, uv, int2(%s, 0), int2(0, 1), int2(1, 1), int2(2, %s))"
    helpers = f"float4 tap(float2 uv, int k) {{ return {gather % ('k', '-k')}; }}"
    text = listing(fragment(f"return tap(uv, 3) + {gather % (3, -3)};", helpers))
    first, second = re.findall(r"ConstOffsets (%\w+)", text)
    assert first == second


def test_a_copied_input_is_interpolated_itself():
    source = """struct V { float2 uv : TEXCOORD0; float fade : TEXCOORD1; };
    float2 at(V v, int i) { return EvaluateAttributeAtSample(v.uv, i); }
    float4 main(V v) : SV_Target { return float4(at(v, 0), at(v, 1)) * v.fade; }"""
    text = listing(compile_hlsl(source, "a.frag.hlsl").spirv)
    assert len(re.findall(r"InterpolateAtSample %v_uv ", text)) == 2


def test_non_uniform_follows_a_texture_through_a_variable():
    shader = import_spirv(assemble(NON_UNIFORM))
    text = disassemble(written(shader))
    fetched = re.search(r"OpImageFetch %v4float (%\w+)", text)[1]
    assert f"OpDecorate {fetched} NonUniform" in text


def test_buffers_and_counters_are_passed_around():
    source = """RWStructuredBuffer<uint> a : register(u0);
    RWStructuredBuffer<uint> b : register(u1);
    void bump(RWStructuredBuffer<uint> each, uint by) { each[0] += by; }
    [numthreads(1, 1, 1)] void main() { bump(a, 1); bump(b, 20); bump(a, 300); }"""
    module = written(legalized(compile_hlsl(source, "a.comp.hlsl").spirv))
    after = run_compute(module, {0: np.uint32([0]), 1: np.uint32([0])})
    assert (after[0][0], after[1][0]) == (301, 20)


DXC = """OpCapability Shader
OpMemoryModel Logical GLSL450
OpEntryPoint GLCompute %main "main"
OpExecutionMode %main LocalSize 1 1 1
OpSource HLSL 600
OpName %alias "alias"
OpDecorate %a DescriptorSet 0
OpDecorate %a Binding 0
OpDecorate %b DescriptorSet 0
OpDecorate %b Binding 1
OpMemberDecorate %Buffer 0 Offset 0
OpDecorate %Buffer BufferBlock
%void = OpTypeVoid
%bool = OpTypeBool
%uint = OpTypeInt 32 0
%zero = OpConstant %uint 0
%one = OpConstant %uint 1
%five = OpConstant %uint 5
%Buffer = OpTypeStruct %uint
%Ref = OpTypePointer Uniform %Buffer
%Word = OpTypePointer Uniform %uint
%Local = OpTypePointer Function %Ref
%Static = OpTypePointer Private %Ref
%Number = OpTypePointer Function %uint
%Main = OpTypeFunction %void
%Get = OpTypeFunction %Ref %Local
%Add = OpTypeFunction %void %Number
%a = OpVariable %Ref Uniform
%b = OpVariable %Ref Uniform
%counter = OpVariable %Static Private
%get = OpFunction %Ref None %Get
%p = OpFunctionParameter %Local
%1 = OpLabel
%got = OpLoad %Ref %p
OpStore %counter %got
OpReturnValue %got
OpFunctionEnd
%add = OpFunction %void None %Add
%q = OpFunctionParameter %Number
%2 = OpLabel
%old = OpAtomicIAdd %uint %q %one %zero %five
OpReturn
OpFunctionEnd
%main = OpFunction %void None %Main
%3 = OpLabel
%alias = OpVariable %Local Function
OpStore %alias %a
%in_a = OpAccessChain %Word %a %zero
%first = OpLoad %uint %in_a
%is_set = OpINotEqual %bool %first %zero
OpSelectionMerge %5 None
OpBranchConditional %is_set %4 %5
%4 = OpLabel
OpStore %alias %b
OpBranch %5
%5 = OpLabel
%chosen = OpFunctionCall %Ref %get %alias
%word = OpAccessChain %Word %chosen %zero
OpStore %word %five
%again = OpLoad %Ref %counter
%same = OpAccessChain %Word %again %zero
%none = OpFunctionCall %void %add %same
OpReturn
OpFunctionEnd
"""


@pytest.mark.parametrize(("first", "expected"), [(0, (10, 0)), (1, (1, 10))])
def test_pointers_to_buffers_in_variables_and_results(first, expected):
    module = written(legalized(assemble(DXC)))
    after = run_compute(module, {0: np.uint32([first]), 1: np.uint32([0])})
    assert (after[0][0], after[1][0]) == expected


NON_UNIFORM = """OpCapability Shader
OpCapability ShaderNonUniform
OpExtension "SPV_EXT_descriptor_indexing"
OpMemoryModel Logical GLSL450
OpEntryPoint Fragment %main "main" %in %out
OpExecutionMode %main OriginUpperLeft
OpDecorate %in Flat
OpDecorate %in Location 0
OpDecorate %out Location 0
OpDecorate %all DescriptorSet 0
OpDecorate %all Binding 0
OpDecorate %index NonUniform
%void = OpTypeVoid
%int = OpTypeInt 32 1
%float = OpTypeFloat 32
%vec4 = OpTypeVector %float 4
%ivec2 = OpTypeVector %int 2
%four = OpConstant %int 4
%place = OpConstantComposite %ivec2 %four %four
%Image = OpTypeImage %float 2D 0 0 0 1 Unknown
%Images = OpTypeArray %Image %four
%All = OpTypePointer UniformConstant %Images
%One = OpTypePointer UniformConstant %Image
%Local = OpTypePointer Function %Image
%In = OpTypePointer Input %int
%Out = OpTypePointer Output %vec4
%Main = OpTypeFunction %void
%all = OpVariable %All UniformConstant
%in = OpVariable %In Input
%out = OpVariable %Out Output
%main = OpFunction %void None %Main
%1 = OpLabel
%local = OpVariable %Local Function
%index = OpLoad %int %in
%element = OpAccessChain %One %all %index
%picked = OpLoad %Image %element
OpStore %local %picked
%held = OpLoad %Image %local
%texel = OpImageFetch %vec4 %held %place
OpStore %out %texel
OpReturn
OpFunctionEnd
"""


def test_arrays_of_arrays_get_one_dimension():
    source = """#version 450
    layout(binding = 0) uniform sampler2D grid%s;
    layout(binding = 9) uniform U { int n; };
    layout(location = 0) out vec4 o;
    void main() { o = texture(grid%s, vec2(0.3)) - texture(grid%s, vec2(0.3)); }"""
    shader = import_spirv(compile_glsl(source % ("[2][3]", "[n & 1][2]", "[1][0]"), "frag"))
    assert not run_pass(shader, "legalize-hlsl", Context())  # it does not say that it is HLSL
    assert run_pass(shader, "legalize-hlsl=always", Context())
    flat = compile_glsl(source % ("[6]", "[(n & 1) * 3 + 2]", "[3]"), "frag")
    assert_same_results(import_spirv(flat), import_spirv(written(shader)))


def test_many_critical_sections_become_one():
    source = """#version 450
    #extension GL_ARB_fragment_shader_interlock : require
    layout(binding = 0) buffer B { int x, y; };
    void main() {
        y = 1;
        beginInvocationInterlockARB(); x++; endInvocationInterlockARB();
    }"""
    text = disassemble(compile_glsl(source, "frag")).replace("OpSource GLSL", "OpSource HLSL")
    assert not run_pass(import_spirv(assemble(text)), "legalize-hlsl", Context())
    locks = "OpBeginInvocationInterlockEXT\nOpEndInvocationInterlockEXT\n"
    merged = listing(assemble(text.replace("OpReturn", locks + "OpReturn")))
    order = re.findall(r"Op(Begin|End)Invocation|Op(Store)", merged)
    assert ["".join(each) for each in order] == ["Store", "Begin", "Store", "End"]


def test_a_forbidden_declaration_goes_if_it_is_unused():
    helpers = "struct Mixed { Texture2D map; int loose; }; uniform Mixed g;"
    text = listing(fragment("return g.map.Sample(S, uv);", helpers))
    assert "g_loose" not in text and "%g_map" in text
    with pytest.raises(NirError, match="'g.loose' is a uniform that is neither"):
        legalized(fragment("return g.map.Sample(S, uv) * g.loose;", helpers))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("Texture2D unset; return unset.Sample(S, uv);", "'unset' is used before"),
        (
            "Texture2D two[2]; two[0] = A; two[1] = B; return two[n].Sample(S, uv);",
            "which resource 'two' holds",
        ),
        ("return A.Sample(S, uv, int2(n, 0));", "offset into 'A' is not a constant"),
        ("float2 p = uv * uv; return EvaluateAttributeAtSample(p, 0).xyxy;", "'p' is interpolated"),
    ],
)
def test_what_cannot_be_legal_is_named(body, message):
    with pytest.raises(NirError, match=message):
        emit_spirv(import_spirv(fragment(body)))


def test_a_legal_module_is_not_touched():
    helpers = "float4 tap(float2 uv) { return A.GatherRed(S, uv, int2(n, n)); }"
    shader = import_spirv(fragment("return tap(uv) + A.Sample(S, uv, int2(1, 2));", helpers))
    assert not run_pass(shader, "legalize-hlsl", Context())


@pytest.mark.parametrize("flags", [[], ["--strip-nonsemantic"]])
def test_debug_information_says_that_a_module_is_hlsl(tmp_path, flags):
    source, output = tmp_path / "a.frag.hlsl", tmp_path / "a.spv"
    body = "for (int i = 0; i < 3; i++) sum += A.Sample(S, uv, int2(i, 1));"
    main = f"float4 main(float2 uv : T) : SV_Target {{ float4 sum = 0; {body} return sum; }}"
    source.write_text(f"{RESOURCES}{main}\n")
    assert nirc([*flags, "-O", "-g", str(source), "-o", str(output)]) == 0
    assert disassemble(output.read_bytes()).count("ConstOffset") == 3
