"""Derefs to offsets, dynamic lanes, and booleans at the edges of a function."""

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.errors import NirError
from nirkit.ir.text.printer import print_shader
from support.execute import assert_pass_keeps_results, assert_same_results
from support.lowered import from_glsl, lowered, names_in
from support.random_memory import random_memory_shader
from support.random_shader import random_shader
from support.toolchain import validate

BUFFERS = """
layout(local_size_x = 4) in;
struct Light { vec3 at; float size; mat2x3 basis; };
layout(binding = 0, std140) uniform U { uint pick; Light lights[4]; layout(row_major) mat3x2 r; } u;
layout(binding = 1, std430) buffer B { uvec4 n; layout(row_major) mat3 m[4]; Light all[]; } b;
layout(binding = 2) uniform Each { vec2 k; } each[2];
layout(push_constant) uniform P { float skipped; vec4 scale; } p;
shared vec3 tile[4];
shared bool flags[4];
shared uint totals[4];
void main() {
    uint i = gl_LocalInvocationIndex, j = u.pick & 1u;
    totals[i] = j;
    tile[i] = u.lights[i].basis[j] + u.r[j].xyx + u.r[2].yyx * u.r[j][i & 1u];
    flags[i] = u.lights[i].size > 0.5;
    barrier();
    atomicAdd(totals[i], i);
    barrier();
    if (gl_WorkGroupID.x != 0u) return;
    b.m[i][j] = tile[3u - i] * p.scale[i] + b.m[i][2];
    b.m[i][2].zx = each[j].k;
    b.all[i] = u.lights[j];
    b.all[i].at[j] = flags[3u - i] ? float(b.all.length()) : float(totals[j]);
    atomicMax(b.n[i], i);
}"""

INTERFACE = """
layout(location = 0) in mat2x3 m;
layout(location = 2) in vec4 values[2];
layout(location = 4, component = 2) in ivec2 pick;
layout(location = 0) out Block { vec3 a; vec2 b[2]; } block;
layout(location = 3, component = 1) out vec3 part;
out float gl_ClipDistance[6];
void main() {
    int i = pick.x & 1;
    gl_Position = values[i];
    gl_Position.y += m[i].z;
    gl_PointSize = values[1][pick.y & 3];
    gl_ClipDistance[5 - i] = m[1][i];
    block.a = m[0];
    block.b[i] = gl_Position.yx;
    part[i] = 2.0;
}"""


def test_buffers_and_shared_memory():
    before = from_glsl(BUFFERS)
    after = assert_pass_keeps_results(before, "lower-explicit-io", exact=True)
    wanted = "load_ubo load_ssbo store_ssbo ssbo_atomic shared_atomic load_push_constant"
    assert set(wanted.split()) <= set(names_in(after))
    assert after.info["shared_size"] == "80"
    assert "(ubo" not in print_shader(after) and "(shared" not in print_shader(after)


def test_inputs_and_outputs():
    after = assert_pass_keeps_results(from_glsl(INTERFACE, "vert"), "lower-io", exact=True)
    text = print_shader(after)
    assert "(shader_in" not in text and "(shader_out" not in text
    assert "component=2, dest_type=int32, io location=VERT_ATTRIB_GENERIC4" in text


def test_loose_uniforms():
    source = """
        struct S { bool on; mat2 m[2]; };
        layout(location = 0) uniform int pick;
        layout(location = 1) uniform S s[2];
        layout(location = 0) out vec2 color;
        void main() { color = s[1].on ? s[pick & 1].m[1][pick & 1] : s[0].m[0][1].yx; }"""
    after = assert_pass_keeps_results(from_glsl(source, "frag", "opengl"), "lower-io", exact=True)
    assert "(uniform" not in print_shader(after)


def test_an_array_of_vertices_keeps_its_derefs():
    source = """
        layout(points) in;
        layout(points, max_vertices = 1) out;
        void main() { gl_Position = gl_in[0].gl_Position; EmitVertex(); }"""
    assert "load_input" not in names_in(lowered(from_glsl(source, "geom"), options=["lower_io"]))


def test_scratch_holds_an_initialised_table():
    text = """
        decl_var shader_in uint i location=0
        decl_var shader_out vec2 result location=0
        decl_var vec2[2] table = { { 1.0, 2.0 }, { 3.0, 4.0 } }
        impl main {
            %in = deref_var &i
            %i = @load_deref (%in)
            %table = deref_var &table
            %element = deref_array &(*%table)[%i]
            %value = @load_deref (%element)
            %out = deref_var &result
            @store_deref (%out, %value)
        }"""
    after = assert_pass_keeps_results(text, "lower-scratch", exact=True)
    assert names_in(after).count("store_scratch") == 2
    assert after.info["scratch_size"] == "16"


def test_a_variable_that_escapes_stays():
    source = """
        layout(location = 0) out vec4 color;
        void set(out vec4 v) { v = vec4(1.0); }
        void main() { vec4 v; set(v); color = v; }"""
    after = assert_pass_keeps_results(from_glsl(source, "frag"), "lower-scratch")
    assert [local.name for f in after.functions for local in f.locals] == ["param"]


def test_a_dynamic_lane_of_shared_memory_is_not_written_back():
    source = """
        layout(local_size_x = 4) in;
        layout(binding = 0) buffer B { vec4 result; };
        void main() {
            vec4 own = vec4(0.0);
            uint i = gl_LocalInvocationIndex;
            own[i] = 2.0;
            if (gl_WorkGroupID.x == 0u) result[i] = own[gl_LocalInvocationID.x];
        }"""
    after = assert_pass_keeps_results(from_glsl(source), "lower-vector-index", exact=True)
    instructions = after.functions[0].instructions()
    assert not any(i.is_lane() and len(i.srcs) > 1 for i in instructions if hasattr(i, "is_lane"))
    stores = [i for i in instructions if getattr(i, "write_mask", 0)]
    assert [store.write_mask for store in stores[-4:]] == [1, 2, 4, 8]


def test_fwidth():
    source = """
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec2 color;
        void main() { color = fwidthFine(uv) + fwidth(uv); }"""
    after = assert_pass_keeps_results(from_glsl(source, "frag"), "lower-fwidth")
    assert [n for n in names_in(after) if n[:2] == "dd"] == ["ddx_fine", "ddy_fine", "ddx", "ddy"]


def test_booleans_in_variables_and_calls_keep_one_bit():
    source = """
        layout(location = 0) in vec2 uv;
        layout(location = 0) out vec4 color;
        layout(constant_id = 0) const bool flag = true;
        bool either(bool a, bvec2 b) { return a || any(b); }
        void main() {
            bool seen = gl_FrontFacing && flag;
            for (int i = 0; i < 2; i++) seen = either(!seen, lessThan(uv, vec2(0.3)));
            if (isnan(uv.x)) discard;
            color = vec4(seen);
        }"""
    after = assert_pass_keeps_results(from_glsl(source, "frag"), "lower-bool-to-int32")
    narrow = [i for f in after.functions for i in f.instructions() if i.bit_size == 1]
    assert {instr.op.name for instr in narrow if hasattr(instr, "op")} == {"b2b1"}
    again = assert_pass_keeps_results(after, "lower-bool-to-int32")
    assert print_shader(again) == print_shader(after)
    validate(emit_spirv(after))


@pytest.mark.parametrize("seed", range(4))
def test_random_shaders(seed):
    options = ["lower_explicit_io", "lower_scratch", "lower_io", "lower_bool_to_int32"]
    for text in (random_shader(seed), random_memory_shader(seed)):
        assert_same_results(text, lowered(text, options=options))


def one_copy(declarations):
    return f"""{declarations}
        impl main {{
            %from = deref_var &a
            %to = deref_var &b
            @copy_deref (%to, %from)
        }}"""


def test_a_copy_between_buffers_loads_everything_first():
    """They may be bound to the same memory, at different offsets."""
    text = one_copy("""
        decl_struct Pair [Block] {
            uint x offset=0
            uint y offset=4
        }
        decl_var ssbo Pair a set=0 binding=0
        decl_var ssbo Pair b set=0 binding=1""")
    names = names_in(lowered(text, options=["lower_explicit_io"]))
    assert [name for name in names if "ssbo" in name] == ["load_ssbo"] * 2 + ["store_ssbo"] * 2


def test_a_huge_copy_is_refused_before_it_is_expanded():
    """No loop can walk the members of structs."""
    structs = "".join(
        f"decl_struct S{n} {{\n{inner} x\n{inner} y\n}}\n"
        for n, inner in enumerate(["int"] + [f"S{n}" for n in range(24)])
    )
    with pytest.raises(NirError, match="this copy takes the shader past the limit"):
        lowered(one_copy(structs + "decl_var S24 a\ndecl_var S24 b"), options=["lower_scratch"])
    with pytest.raises(NirError, match="initialising 'a' takes the shader past the limit"):
        text = "decl_var S24[1] a = { }\nimpl main {\n%0 = deref_var &a\n"
        text += "%1 = deref_array &(*%0)[0]\n"
        text += "".join(f"%{n + 2} = deref_struct &%{n + 1}->x\n" for n in range(25))
        lowered(structs + text + "%x = @load_deref (%26)\n}", options=["lower_scratch"])


@pytest.mark.parametrize(
    ("declaration", "message"),
    [
        ("decl_var int[2000000000] a = { }", "'a' ends past the limit of 2,147,483,647 bytes"),
        ("decl_var int[2000000000] a", "'a' ends past the limit of 2,147,483,647 bytes"),
        ("decl_var shared int[2000000000] a", "'a' ends past the limit of 2,147,483,647 bytes"),
    ],
)
def test_a_huge_variable_is_refused(declaration, message):
    text = f"""{declaration}
        impl main {{
            %a = deref_var &a
            %last = deref_array &(*%a)[1999999999]
            %value = @load_deref (%last)
        }}"""
    with pytest.raises(NirError, match=message):
        lowered(text, options=["lower_scratch", "lower_explicit_io"])
