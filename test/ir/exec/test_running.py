"""What the interpreter does with each kind of input, resource and fault."""

import numpy as np
import pytest

from nirkit.ir.errors import NirError
from nirkit.ir.exec.batch import Settings
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.seeds import Seed
from nirkit.ir.exec.report import as_data
from nirkit.ir.exec.run import run
from nirkit.ir.spirv.importer import import_spirv
from support.execute import as_shader, assert_same_results, results
from support.toolchain import compile_glsl

RAMP = np.arange(16, dtype=np.float32).reshape(4, 4)


def glsl(source, stage="frag"):
    return import_spirv(compile_glsl("#version 450\n" + source, stage))


def colour(declarations, expression, values, size=(1, 1)):
    source = (
        f"layout(location = 0) out vec4 c; {declarations} void main() {{ c = vec4({expression}); }}"
    )
    return results(glsl(source), values, size=size)["c"]


@pytest.mark.parametrize(
    ("type", "expression", "texels", "expected"),
    [
        ("sampler2D", "texture(t, vec2(0.375, 0.625))", RAMP, [9, 0, 0, 1]),
        ("sampler2D", "texture(t, vec2(0.5, 0.125)).r", RAMP, 1.5),
        ("sampler2D", "texture(t, vec2(1.0, 0.125)).r", RAMP, 1.5),
        ("sampler2D", "textureOffset(t, vec2(0.125), ivec2(1, 2)).r", RAMP, 9),
        ("sampler2D", "textureProj(t, vec3(0.75, 1.25, 2)).r", RAMP, 9),
        ("sampler2D", "textureGather(t, vec2(0.25))", RAMP, [4, 5, 1, 0]),
        (
            "sampler2D",
            "texelFetch(t, ivec2(3, 1), 0).r, texelFetch(t, ivec2(4), 0).r, 0, 0",
            RAMP,
            [7, 0, 0, 0],
        ),
        ("sampler2D", "textureSize(t, 0), textureQueryLevels(t), 0", RAMP[:2], [4, 2, 1, 0]),
        ("sampler2D", "textureGrad(t, vec2(0.3), vec2(1), vec2(1))", [1, 0.5, 0], [1, 0.5, 0, 1]),
        ("sampler2DShadow", "texture(t, vec3(0.5, 0.125, 1.5))", RAMP, 0.5),
        ("usampler2D", "texture(t, vec2(0.45, 0.3)).r", RAMP, 5),
        ("sampler1D", "textureLod(t, 0.625, 3).r", RAMP[1], 6),
        ("sampler3D", "texture(t, vec3(0.125, 0.25, 0.5)).r", RAMP.reshape(2, 2, 4), 4),
        ("sampler2DArray", "texture(t, vec3(0.125, 0.25, 0.7)).r", RAMP.reshape(2, 2, 4), 8),
        ("samplerCube", "texture(t, vec3(0.1, -2, 0.3)).r", np.arange(6.0).reshape(6, 1, 1), 3),
        ("samplerCube", "texture(t, vec3(1, 0.5, -0.5)).r", np.arange(24.0).reshape(6, 2, 2), 1),
        ("sampler2DMS", "texelFetch(t, ivec2(1, 0), 2).r", RAMP.reshape(4, 2, 2), 9),
        ("samplerBuffer", "texelFetch(t, 2).r", RAMP[1], 6),
    ],
)
def test_texture(type, expression, texels, expected):
    (found,) = colour(f"layout(binding = 0) uniform {type} t;", expression, {"t": texels})
    assert found == (expected if isinstance(expected, list) else [expected] * 4)


def test_each_pixel_may_choose_its_texture():
    declared = "layout(binding = 0) uniform texture2D t[2]; layout(binding = 1) uniform sampler s;"
    sample = "texture(sampler2D(t[int(gl_FragCoord.x)], s), vec2(0))"
    found = colour(declared, sample, {"t": [[1, 0, 0], [0, 1, 0]]}, size=(2, 1))
    assert found == [[1, 0, 0, 1], [0, 1, 0, 1]]


def test_an_input_attachment_is_read_at_the_pixel():
    declared = "layout(input_attachment_index = 0, binding = 0) uniform subpassInput t;"
    found = colour(declared, "subpassLoad(t).r", {"t": RAMP}, size=(3, 2))
    assert [pixel[0] for pixel in found] == [0, 1, 2, 4, 5, 6]


def test_derivatives_use_helpers_at_the_edge_of_an_odd_picture():
    value = "gl_FragCoord.x * gl_FragCoord.y"
    found = colour("", f"dFdxFine({value}), dFdyFine({value}), fwidth({value}), 0", {}, size=(3, 1))
    assert found == [[0.5, 0.5, 1, 0], [0.5, 1.5, 2, 0], [0.5, 2.5, 3, 0]]


def test_discarded_pixels_and_helpers_write_nothing():
    shader = glsl("""layout(location = 0) out float c; layout(binding = 0) buffer B { uint n; };
        void main() { if (gl_FragCoord.x < 1) discard; c = atomicAdd(n, 1); }""")
    assert results(shader, size=(3, 1)) == {"c": [None, 0, 1], "B": {"n": 2}}


def test_storage_images_ignore_what_is_outside():
    shader = glsl(
        """layout(local_size_x = 3) in; layout(binding = 0, r32ui) uniform uimage2D image;
        void main() {
            ivec2 p = ivec2(gl_LocalInvocationIndex, 0);
            imageStore(image, p, imageLoad(image, p + ivec2(0, 1)) + imageSize(image).x);
            imageAtomicAdd(image, ivec2(0, 1), 10);
        }""",
        "comp",
    )
    image = results(shader, {"image": [[1, 2], [3, 4]]})["image"]
    assert [[texel[0] for texel in row] for row in image] == [[5, 6], [33, 4]]


def test_a_geometry_shader_has_outputs_for_each_vertex():
    shader = glsl(
        """layout(lines) in; layout(points, max_vertices = 2) out;
        layout(location = 0) in float x[]; layout(location = 0) out float y;
        void main() { for (int i = 0; i < 2; i++) { y = x[1 - i]; EmitVertex(); } }""",
        "geom",
    )
    assert results(shader, {"x": [1, 2]}, vertices=1) == {"vertex[0].y": [2], "vertex[1].y": [1]}


def test_inputs_go_by_name_for_all_or_for_each():
    shader = glsl(
        """layout(location = 0) in vec2 p; layout(location = 1) in int k;
        struct Light { vec2 at; bool on; };
        layout(binding = 0) uniform U { layout(row_major) mat2 m; Light lights[2]; } u;
        layout(push_constant) uniform P { float scale; };
        layout(location = 0) out vec2 q;
        void main() { q = u.m * p * scale + (u.lights[k].on ? u.lights[k].at : vec2(0)); }""",
        "vert",
    )
    lights = [{"at": [5, 5], "on": False}, {"at": [100, 200], "on": True}]
    values = {"p": [1, 0], "k": [0, 1], "u.m": [[1, 2], [3, 4]], "lights": lights, "scale": 2}
    assert results(shader, values, vertices=2)["q"] == [[2, 4], [102, 204]]
    for name, value, message in [
        ("scal", 1, "did you mean 'scale'"),
        ("p", [1, 2, 3], "takes 2 numbers, or 4 for 2 invocations, not 3"),
        ("k", 0.5, "cannot hold 0.5"),
        ("p", [None, 1], "cannot hold null"),
        ("u.m", "x", "takes numbers"),
        ("u", {"n": 1}, "by member: m, lights"),
    ]:
        with pytest.raises(NirError, match=message):
            results(shader, {name: value}, vertices=2)


def test_workgroups_in_different_batches_have_their_own_shared_memory():
    shader = glsl(
        """layout(local_size_x = 1024) in; layout(binding = 0) buffer B { uint sums[]; };
        shared uint id;
        void main() {
            if (gl_LocalInvocationIndex == 9) id = gl_WorkGroupID.x;
            barrier();
            if (gl_LocalInvocationIndex < 2) atomicAdd(sums[gl_WorkGroupID.x], id);
        }""",
        "comp",
    )
    found = results(shader, {"sums": [0] * 20}, groups=(20, 1, 1))
    assert found["B"]["sums"] == list(range(0, 40, 2))


INDEXED = """decl_var shader_in int i location=0
decl_var shader_out float c location=0
decl_var float[LENGTH] table
impl main {
    %in = deref_var &i
    %i = @load_deref (%in)
    %table = deref_var &table
    %entry = deref_array &(*%table)[%i]
    %one = load_const (1.0)
    @store_deref (%entry, %one)
    %x = @load_deref (%entry)
    %out = deref_var &c
    @store_deref (%out, %x)
}"""


def test_an_index_out_of_range_is_an_error_unless_robust():
    shader, inputs = as_shader(INDEXED.replace("LENGTH", "3")), Inputs({"i": [0, 2, 3, -1]})
    with pytest.raises(NirError, match=r"invocation 2 writes .* index 3 of float\[3\]") as error:
        run(shader, inputs)
    assert error.value.line == 10
    assert as_data(run(shader, inputs, settings=Settings(robust=True)))["outputs"]["c"] == [
        1,
        1,
        0,
        0,
    ]


def test_a_huge_array_costs_only_what_is_touched():
    assert results(INDEXED.replace("LENGTH", "2000000000"), {"i": 1999999999})["c"] == [1] * 4


def test_an_endless_loop_is_reported_with_its_line():
    shader = as_shader("impl main {\nloop {\n%x = load_const (1)\n}\n}")
    with pytest.raises(NirError, match="still in this loop at the limit of 100 steps") as error:
        run(shader, settings=Settings(step_limit=100))
    assert error.value.line == 3


def test_a_value_outlives_its_loop_as_each_invocation_left_it():
    text = """decl_var shader_in int n location=0
    decl_var shader_out int c location=0
    impl main {
        block start:
        %in = deref_var &n
        %n = @load_deref (%in)
        %one = load_const (1)
        loop {
            %i = phi start: %one, again: %next
            %square = imul %i, %i
            %done = ige %i, %n
            if %done {
                break
            }
            block again:
            %next = iadd %i, %one
        }
        %out = deref_var &c
        @store_deref (%out, %square)
    }"""
    assert results(text, {"n": [3, 1, 5, 2]})["c"] == [9, 1, 25, 4]


def test_the_deepest_nesting_runs():
    head = "decl_var shader_out bool c location=0\nimpl main {\n%t = load_const (true)\n"
    store = "%out = deref_var &c\n@store_deref (%out, %t)\n"
    assert results(head + "if %t {\n" * 1023 + store + "}\n" * 1024)["c"] == [True] * 4


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("shader: MESA_SHADER_RAYGEN\nimpl main {\n}", "cannot run raygen shaders"),
        ("impl main {\n32 %x = opaque OpReadClockKHR (uint { 3 }) -> uint\n}", "OpReadClockKHR"),
        (
            "impl main {\ndecl_var int x\n%x = deref_var &x\n@mystery (%x)\n}",
            "cannot run @mystery, which is unknown and takes a deref",
        ),
        (
            """decl_var shared f16vec2 pair
            impl main {
                %at = deref_var &pair
                16x2 %two = load_const (2.0, 2.0)
                16x2 %old = @deref_atomic (%at, %two) (atomic_op=fadd)
            }""",
            "an atomic operation on a vector",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_what_has_no_model_is_refused_by_name(text, what):
    with pytest.raises(NirError, match=what):
        results(text)


WITH_DEREFS = """shader: MESA_SHADER_VERTEX
decl_struct U [Block] { int n offset=0; vec2 scale offset=24 }
decl_var ubo U u set=1 binding=2
decl_var shader_in vec2 other location=0
decl_var shader_in vec2 p location=3 component=2
decl_var shader_out vec2 q location=1
impl main {
    %in = deref_var &p
    %p = @load_deref (%in)
    %u = deref_var &u
    %member = deref_struct &%u->scale
    %scale = @load_deref (%member)
    %q = fmul! %p, %scale
    %out = deref_var &q
    @store_deref (%out, %q)
}"""
WITH_OFFSETS = """shader: MESA_SHADER_VERTEX
impl main {
    %zero = load_const (0)
    %offset = load_const (24)
    32x2 %p = @load_input (%zero) (component=2, io location=VERT_ATTRIB_GENERIC3 slots=1)
    32 %index = @vulkan_resource_index (%zero) (desc_set=1, binding=2, desc_type=UBO)
    32x2 %scale = @load_ubo (%index, %offset)
    %q = fmul! %p, %scale
    @store_output (%q, %zero) (wrmask=xy, src_type=float32, io location=VARYING_SLOT_VAR1 slots=1)
}"""


def test_lowered_access_reaches_the_same_inputs_and_outputs():
    assert_same_results(WITH_DEREFS, WITH_OFFSETS)
    with pytest.raises(AssertionError, match="q differs"):
        assert_same_results(WITH_DEREFS, WITH_OFFSETS.replace("(24)", "(0)"))


@pytest.mark.filterwarnings("ignore:unknown")
def test_the_runtime_array_of_an_inferred_block_lies_last():
    text = """decl_var ssbo B b (~0, 0, 0)
    impl main {
        32 %b = deref_var &b (ssbo B)
        32 %items = deref_struct &%b->items (ssbo uint[])
        32 %count = deref_struct &%b->count (ssbo uint)
        32 %length = @deref_buffer_array_length (%items)
        @store_deref (%count, %length)
    }"""
    assert results(text, {"items": [7, 8]}) == {"b": {"items": [7, 8], "count": 2}}


def test_seeded_inputs_depend_on_the_seed_and_not_on_other_declarations():
    def seeded(text, number):
        return as_data(run(as_shader(text), Inputs(seed=Seed(number)), Launch()))

    fewer = WITH_DEREFS.replace("decl_var shader_in vec2 other location=0\n", "")
    assert seeded(WITH_DEREFS, 1) == seeded(fewer, 1) != seeded(fewer, 2)


def test_an_undeclared_buffer_is_seeded_with_what_its_uses_need():
    text = """decl_var shader_out vec2 c location=0
    impl main {
        %zero = load_const (0)
        %four = load_const (4)
        32 %count = @load_ubo (%zero, %zero)
        32 %weight = @load_ubo (%zero, %four)
        %x = i2f32 %count
        %both = vec2 %x, %weight
        %out = deref_var &c
        @store_deref (%out, %both)
    }"""
    count, weight = as_data(run(as_shader(text), Inputs(seed=Seed(1))))["outputs"]["c"][0]
    assert count in (0, 1)
    assert 1e-6 < weight < 1
