"""The assembly computes what its IR does, bit for bit, however few registers there are."""

import itertools

import pytest

from nirkit.backend.vec4 import assembly_stats, compile_shader, load_assembly
from nirkit.ir.errors import NirError
from nirkit.ir.exec.compare import Reference
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.text.printer import print_shader
from support.execute import as_shader, assert_same_results
from support.lowered import from_glsl, lowered, one_operation
from support.random_control_flow import random_control_flow
from support.random_memory import random_memory_shader
from support.random_shader import random_shader

TEXTURES = """
layout(binding = 0) uniform sampler2D albedo[2];
layout(binding = 1) uniform texture2DArray layers;
layout(binding = 2) uniform samplerShadow shadow;
layout(binding = 3, rgba32f) uniform readonly image2D image;
layout(constant_id = 0) const float gain = 2.0;
layout(constant_id = 1) const bool cut = true;
layout(location = 0) in vec4 uv;
layout(location = 1) flat in int pick;
layout(location = 0) out vec4 color;
void main() {
    color = texture(albedo[pick & 1], uv.xy).wzyx * gain + fwidth(uv) + dFdx(uv.y);
    color.x += texture(sampler2DArrayShadow(layers, shadow), uv);
    color.yz += textureGrad(albedo[1], uv.xy, vec2(0.1, 0.2), vec2(0.3, uv.z)).zw;
    color += textureGather(albedo[0], uv.zw, 2) + imageLoad(image, ivec2(gl_FragCoord.xy) & 1);
    color.w += float(textureSize(albedo[0], 0).y) + texelFetch(albedo[0], ivec2(1), 0).y;
    if (cut && gl_FrontFacing && uv.x < 0.2) discard;
}"""

COMPUTE = """
layout(local_size_x = 4) in;
layout(binding = 0) buffer B { uint count; uint last; uvec4 data[]; };
layout(binding = 1, r32ui) uniform uimage2D image;
shared uint tile[4];
void main() {
    uint i = gl_LocalInvocationID.x, n = gl_GlobalInvocationID.x;
    uint table[5] = uint[](3u, 1u, 4u, 1u, n);
    table[i] += 7u;
    tile[i] = table[(i + data[n].w) % 5u];
    barrier();
    data[n].xz = uvec2(tile[3u - i] / (i + 1u), packHalf2x16(vec2(i, n)));
    atomicAdd(count, i);
    if (n == 0u) atomicCompSwap(last, 1u, uint(data.length()));
    imageAtomicMax(image, ivec2(0), n);
    if (n == 1u) imageStore(image, ivec2(1, imageSize(image).y - 1), uvec4(9u));
}"""


def checked(shader, *register_counts):
    """The assembly for the last count."""
    reference = Reference(shader, exact=True)
    for registers in register_counts:
        text = compile_shader(shader, registers)
        outcome = reference.check(load_assembly(text, "test.vec4"))
        assert outcome.verdict == "same" and outcome.compared, f"{outcome.message}\n{text}"
        assert assembly_stats(text, "")["registers"] <= registers
    return text


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("make", [random_shader, random_memory_shader, random_control_flow])
def test_random_shaders(make, seed):
    checked(lowered(make(seed), "vec4"), 24, 3)


@pytest.mark.parametrize(("source", "stage"), [(TEXTURES, "frag"), (COMPUTE, "comp")])
def test_resources(source, stage):
    original = from_glsl(source, stage)
    text = checked(lowered(original, "vec4"), 24, 4)
    assert_same_results(original, load_assembly(text, "test.vec4"), lowering=True)


def test_every_32_bit_opcode_compiles():
    refused = []
    for name, op in OPCODES.items():
        sizes = {*op.source_bits, op.result_bits} - {0}
        if sizes <= {1, 32} and max(*op.source_sizes, op.result_size) <= 4:
            try:
                compile_shader(lowered(one_operation(name), "vec4"))
            except NirError:
                refused.append(name)
    assert refused == []


def test_pressure_spills_and_still_agrees():
    source = """
        layout(binding = 0) uniform U { vec4 k[12]; int rounds; };
        layout(location = 0) out vec4 color;
        void main() {
            vec4 v[12] = k;
            for (int round = 0; round <= rounds; round++)
                for (int i = 0; i < 12; i++) v[i] = v[(i + 5) % 12].yzwx * 0.5 - v[i];
            color = v[0] + v[1] + v[2];
        }"""
    shader = lowered(from_glsl(source, "frag"), "vec4")
    assert assembly_stats(checked(shader, 24), "")["spills"] == 0
    assert assembly_stats(checked(shader, 8), "")["spills"] > 0
    with pytest.raises(NirError, match="needs more than 1 registers"):
        compile_shader(shader, 1)


def test_every_parallel_copy_of_three():
    """Swaps, rotations, chains and fans, with the old values read after the loop too."""
    for sources in itertools.product("abc", repeat=3):
        pairs = zip("abc", sources, strict=True)
        phis = "\n".join(f"32x2 %{name} = phi b0: %{name}0, b4: %{name}1" for name in "abc")
        moves = "\n".join(f"%{name}1 = mov %{source}.yx" for name, source in pairs)
        shader = as_shader(f"""
            shader: MESA_SHADER_VERTEX
            impl main {{
                %zero = load_const (0)
                %one = load_const (1)
                %a0 = load_const (1, 2)
                %b0 = load_const (3, 4)
                %c0 = load_const (5, 6)
                loop {{
                    {phis}
                    32 %i = phi b0: %zero, b4: %next
                    {moves}
                    %next = iadd %i, %one
                    %done = ult32 %one, %i
                    if %done {{
                        break
                    }}
                }}
                %low = vec4 %a.x, %a.y, %b.x, %b.y
                %high = vec4 %c.x, %c.y, %a1.x, %i
                @store_output (%low, %zero) (src_type=uint32, io location=VARYING_SLOT_VAR0)
                @store_output (%high, %zero) (src_type=uint32, io location=VARYING_SLOT_VAR1)
            }}""")
        checked(shader, 24)


def test_values_that_cross_hundreds_of_blocks():
    steps = "".join(f"if (x.{'xyzw'[n % 4]} > {n}u) out_[n] += y.x + {n}u;" for n in range(60))
    source = f"""
        layout(binding = 0) buffer B {{ uvec4 k; uint rounds; uint out_[]; }};
        void main() {{
            uint n = gl_GlobalInvocationID.x;
            uvec4 x = k, y = x * 3u, early = x + n;
            for (uint i = 0u; i <= min(rounds, 2u); i++) {{
                x += early;
                {steps}
                y = x.yzwx * y + out_[n];
            }}
            out_[n] ^= x.x + y.w;
        }}"""
    checked(lowered(from_glsl(source), "vec4"), 24, 3)


def test_compiling_leaves_the_shader_as_it_was():
    shader = lowered(random_shader(3), "vec4")
    before = print_shader(shader)
    assert compile_shader(shader) == compile_shader(shader)
    assert print_shader(shader) == before


def test_the_scheduler_finishes_one_value_before_it_loads_the_next():
    count = 16
    code = ["%s0 = load_const (0.0, 0.0, 0.0, 0.0)"]
    for n in range(count):
        code += [f"%at{n} = load_const ({16 * n})", f"32x4 %v{n} = @load_push_constant (%at{n})"]
    code += [f"%s{n + 1} = fadd %s{n}, %v{n}" for n in range(count)]
    code += [f"@store_output (%s{count}, %at0) (io location=FRAG_RESULT_DATA0)"]
    text = "\n".join(["shader: MESA_SHADER_FRAGMENT", "impl main {", *code, "}"])
    assert assembly_stats(checked(as_shader(text), 24), "")["registers"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (one_operation("fadd"), "no @load_deref of shader_in memory; it needs the option lower_io"),
        (one_operation("fadd").replace("VERTEX", "GEOMETRY"), "no geometry stage"),
        (
            """decl_symbol int $n spec_id=0 = 2
            impl main {
                decl_var float[2][$n] table
                %table = deref_var &table
                %row = deref_array &(*%table)[1]
                %at = deref_array &(*%row)[0]
                %cell = @load_deref (%at)
                %zero = load_const (0)
                @store_output (%cell, %zero) (io location=FRAG_RESULT_DATA0)
            }""",
            "holds more than a known count of numbers$",
        ),
    ],
)
def test_what_was_not_lowered_at_all(text, message):
    with pytest.raises(NirError, match=message):
        compile_shader(as_shader(text))


@pytest.mark.parametrize(
    ("name", "bits", "message"),
    [
        ("fdiv", 32, "no fdiv; it needs the option lower_fdiv"),
        ("pack_snorm_4x8", 32, "no pack_snorm_4x8; it needs the option lower_pack_snorm_4x8"),
        ("fnormalize3", 32, "no fnormalize3; it needs the option lower_geometry"),
        ("umod", 32, "no umod; it needs the option lower_idiv"),
        ("flt", 32, "no flt; it needs the option lower_bool_to_int32"),
        ("fadd", 64, "no @load_input with 64 bits"),
    ],
)
def test_a_refusal_names_the_instruction_and_the_option(name, bits, message):
    with pytest.raises(NirError, match=message) as caught:
        compile_shader(lowered(one_operation(name, bits), options=["lower_io"]))
    assert caught.value.line


def test_b2f_is_refused():
    shader = lowered(one_operation("b2f32"), options=["lower_io", "lower_bool_to_int32"])
    with pytest.raises(NirError, match="no b2f32; it needs the option lower_b2f,"):
        compile_shader(shader)


def test_a_handle_may_be_cast_as_mesa_does():
    text = """
        shader: MESA_SHADER_FRAGMENT
        decl_var uniform sampler2D albedo set=0 binding=0
        decl_var shader_out vec4 color location=0
        impl main {
            %both = deref_var &albedo
            32 %once = deref_cast (texture2D *)%both (uniform texture2D)
            32 %image = deref_cast (texture2D *)%once (uniform texture2D)
            32 %filter = deref_cast (sampler *)%both (uniform sampler)
            %at = load_const (0.25, 0.5)
            32x4 %texel = (float32)tex %image (texture_deref), %filter (sampler_deref), %at (coord)
            %out = deref_var &color
            @store_deref (%out, %texel)
        }"""
    assert "texture:$albedo, sampler:$albedo" in checked(lowered(text, "vec4"), 24)


def test_a_refusal_names_no_option_that_would_not_help():
    source = """
        #extension GL_EXT_null_initializer : enable
        layout(binding = 0) buffer B { uint n; };
        shared uint zeroed[4] = {};
        void main() { n = zeroed[n & 3u]; }"""
    with pytest.raises(NirError, match="of shared memory that is initialised or in a block$"):
        compile_shader(lowered(from_glsl(source), "vec4"))
