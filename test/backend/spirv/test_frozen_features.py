"""A module leaves with the capabilities that it came with, since a device may lack any other."""

import re

import pytest

from nirkit.backend.lowering import lower
from nirkit.backend.spirv.writer import write_spirv
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context
from support.execute import as_shader, assert_same_results
from support.lowered import one_operation
from support.round_trip import emitted, round_trip
from support.toolchain import assemble, compile_glsl, disassemble

ENV = "vulkan1.2"
STORAGE_8 = "#extension GL_EXT_shader_8bit_storage : require\n"
STORAGE_16 = "#extension GL_EXT_shader_16bit_storage : require\n"
HALVES = "#extension GL_EXT_shader_explicit_arithmetic_types_float16 : require\n"
ADDRESSES = """#extension GL_EXT_buffer_reference : require
    #extension GL_EXT_buffer_reference_uvec2 : require
    layout(buffer_reference, buffer_reference_align=8) buffer N { uint v; uvec2 raw; };
    layout(push_constant) uniform P { uvec2 address; int k; };
"""
RUNNABLE = {
    "one lane of stored bytes": STORAGE_8
    + """layout(binding=0) buffer B { u8vec4 w; };
    void main() { uvec4 b = uvec4(w); b.x = 3; w = u8vec4(b); }""",
    "stored halves in a loop and a select": STORAGE_16
    + """layout(binding=0) buffer B { f16vec4 h; i16vec2 s; int k; float f; };
    void main() {
        s = i16vec2(ivec2(-3, k));
        if (k > 2) h = f16vec4(vec4(h).wzyx); else h = f16vec4(vec4(1.5));
        for (int i = 0; i < (k & 7); i++) s = i16vec2(ivec2(s).yx);
        f = vec4(h).y + float(ivec2(s).x);
    }""",
    "halves without Int16": HALVES
    + """layout(binding=0) buffer B { uint a; uint b; uint o; int k; };
    void main() {
        f16vec2 v = unpackFloat2x16(a & 0x3fff3fffu);
        for (int i = 0; i < (k & 3); i++) v += unpackFloat2x16(b & 0x3c003c00u);
        o = packFloat2x16(k > 1 ? v : v.yx);
        a = uint(k);
    }""",
}
WITH_ADDRESSES = [
    "void main() { N q = N(address); if (k > 3) q = N(address + uvec2(16, 0)); q.v = 1; }",
    """void main() {
        N q = N(address);
        for (int i = 0; i < k; i++) q = N(q.raw);
        N(address).raw = uvec2(q);
    }""",
]
ROUNDING = """
    OpCapability Shader
    OpCapability StorageBuffer16BitAccess
    OpMemoryModel Logical GLSL450
    OpEntryPoint GLCompute %main "main" %b
    OpExecutionMode %main LocalSize 1 1 1
    OpDecorate %B Block
    OpMemberDecorate %B 0 Offset 0
    OpMemberDecorate %B 1 Offset 4
    OpDecorate %b DescriptorSet 0
    OpDecorate %b Binding 0
    OpDecorate %narrow FPRoundingMode MODE
    %void = OpTypeVoid
    %fn = OpTypeFunction %void
    %f = OpTypeFloat 32
    %h = OpTypeFloat 16
    %u = OpTypeInt 32 0
    %u0 = OpConstant %u 0
    %u1 = OpConstant %u 1
    %B = OpTypeStruct %f %h
    %pB = OpTypePointer StorageBuffer %B
    %pf = OpTypePointer StorageBuffer %f
    %ph = OpTypePointer StorageBuffer %h
    %b = OpVariable %pB StorageBuffer
    %main = OpFunction %void None %fn
    %l = OpLabel
    %p0 = OpAccessChain %pf %b %u0
    %p1 = OpAccessChain %ph %b %u1
    %x = OpLoad %f %p0
    %narrow = OpFConvert %h %x
    OpStore %p1 %narrow
    %back = OpLoad %h %p1
    %wide = OpFConvert %f %back
    OpStore %p0 %wide
    OpReturn
    OpFunctionEnd
"""


def compiled(source):
    return compile_glsl("#version 450\n" + source, "comp", ENV)


def features(module):
    return re.findall(r"Version: .*|Op(?:Capability|Extension) .*", disassemble(module))


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize("name", RUNNABLE)
def test_small_types_need_nothing_new(name, optimized):
    before = compiled(RUNNABLE[name])
    after = round_trip(before, ENV, optimized)
    assert features(after) == features(before)
    assert_same_results(import_spirv(before), import_spirv(after))


@pytest.mark.parametrize("optimized", [False, True])
@pytest.mark.parametrize("main", WITH_ADDRESSES)
def test_addresses_need_no_int64(main, optimized):
    before = compiled(ADDRESSES + main)
    assert features(round_trip(before, ENV, optimized)) == features(before)


@pytest.mark.parametrize("optimized", [False, True])
def test_a_reference_to_stored_halves_can_be_cast(optimized):
    before = compiled(
        f"""{STORAGE_16}{ADDRESSES} layout(buffer_reference) buffer H {{ uint16_t h; }};
        void main() {{ N(address).v = uint(H(N(address)).h); }}"""
    )
    after = round_trip(before, ENV, optimized)
    assert features(after) == features(before)
    # A newer spirv-val refuses the cast otherwise.
    assert "OpTypeForwardPointer %_ptr_PhysicalStorageBuffer_H" in disassemble(after)


@pytest.mark.parametrize("mode", ["RTZ", "RTE"])
def test_a_rounding_mode_stays_on_the_store_alone(mode):
    before = assemble(ROUNDING.replace("MODE", mode), ENV)
    after = round_trip(before, ENV, optimized=True)
    assert features(after) == features(before)
    assert disassemble(after).count(f"FPRoundingMode {mode}") == 1
    assert_same_results(import_spirv(before), import_spirv(after), exact=True)


@pytest.mark.parametrize(
    ("extensions", "type"),
    [("", "double"), (HALVES, "float16_t"), (HALVES + STORAGE_16, "float16_t")],
)
def test_lowerings_work_on_the_bits_of_a_float_without_its_integer(extensions, type):
    unused = f"{type} stored;" if STORAGE_16 in extensions else ""
    before = compiled(
        f"""{extensions}layout(binding=0) buffer B {{ vec2 a; vec2 o; uint n; {unused} }};
        void main() {{
            {type} x = {type}(a.x), y = {type}(a.y);
            n = uint(isnan(x)) + 2 * uint(isinf(y));
            o = vec2(step(x, y), {type}(x < y) + y);
        }}"""
    )
    shader = import_spirv(before)
    lower(shader, "spirv", ["lower_compound", "lower_b2f"], Context())
    after = emitted(shader, ENV)
    assert features(after) == features(before)
    assert_same_results(import_spirv(before), import_spirv(after), lowering=True)


def test_only_a_shader_that_states_no_features_gets_what_it_uses():
    text = one_operation("fadd", 64)
    assert "OpCapability Float64" in disassemble(emitted(text))
    with pytest.raises(NirError, match="needs the capability Float64"):
        emitted("spirv_version: 1.3\nspirv_capabilities: Shader\n" + text)


@pytest.mark.parametrize(
    ("opcode", "message"), [("urol", "has no such urol"), ("ishl", "may be out of range")]
)
def test_the_writer_refuses_what_has_not_been_legalized(opcode, message):
    with pytest.raises(NirError, match=message):
        write_spirv(as_shader(one_operation(opcode)))
