"""What late dumps from drivers hold: addresses, registers, handles and unknown operations."""

import numpy as np
import pytest

import nirkit
from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.intrinsics import INTRINSICS
from nirkit.ir.text.logs import find_dumps
from support.execute import results
from support.snippets import from_glsl
from support.toolchain import compile_glsl

pytestmark = pytest.mark.filterwarnings("ignore::nirkit.ir.errors.NirWarning")


def shader(body, stage="COMPUTE", header=""):
    """`body` may read the constants %c0 to %c4."""
    constants = "\n".join(f"32 %c{n} = load_const ({n})" for n in range(5))
    return nirkit.parse(
        f"shader: MESA_SHADER_{stage}\n{header}\nimpl main {{\n{constants}\n{body}\n}}"
    )


def stored(body, inputs=None):
    """The first word of %r."""
    found = results(shader(body + "\n@store_ssbo (%r, %c0, %c0)"), inputs or {})
    return found["ssbo0"][0]


def verdict(before, after, **rest):
    return nirkit.compare(shader(before, **rest), shader(after, **rest)).verdict


def optimized(original):
    """Its text after -O, which must keep its results."""
    twin = nirkit.clone(original)
    nirkit.optimize(twin)
    assert nirkit.compare(original, twin).verdict == "same"
    return nirkit.to_text(twin)


def bits(number):
    return int(np.float32(number).view(np.uint32))


@pytest.mark.parametrize(
    ("name", "operands", "expected"),
    [
        ("fmulz", "0.0 0x7f800000", 0),
        ("fmulz", "-2.0 3.0", bits(-6)),
        ("ffmaz", "0x7fc00000 0.0 2.0", bits(2)),
        ("fmadz", "2.0 3.0 1.0", bits(7)),
        ("fclamp_pos", "-2.0", 0),
        ("fcsel_gt", "0.0 1.0 2.0", bits(2)),
        ("fcsel_ge", "0.0 1.0 2.0", bits(1)),
        ("fsin_amd", "0.25", bits(1)),
        ("fcos_amd", "0.5", bits(-1)),
        ("iadd3", "1 2 -4", 2**32 - 1),
        ("imad", "3 4 5", 17),
        ("umul24", "0x1000003 0x800000", 0x1800000),
        ("imul24", "0xffffff 3", 2**32 - 3),
        ("umad24", "0x1000003 2 1", 7),
        ("imul_32x16", "3 0x1ffff", 2**32 - 3),
        ("umul_32x16", "3 0x1ffff", 3 * 0xFFFF),
        ("uabs_isub", "-1 2", 3),
        ("uabs_usub", "-1 2", 2**32 - 3),
        ("shfr", "1 0x10 4", 0x10000001),
        ("shfr", "1 0x10 32", 0x10),
        ("icsel_eqz", "0 1 2", 1),
        ("i32csel_gt", "0 1 2", 2),
        ("i32csel_ge", "0 1 2", 1),
        ("ufind_msb_rev", "1", 31),
        ("ifind_msb_rev", "-1", 2**32 - 1),
        ("udot_4x8_uadd", "0x1ff 0x302 1", 514),
        ("sdot_4x8_iadd", "0x1ff 0x3fe 1", 6),
        ("sudot_4x8_iadd", "0x1ff 0x3fe 300", 49),
    ],
)
def test_hardware_opcodes(name, operands, expected):
    lines = [f"32 %s{n} = load_const ({text})" for n, text in enumerate(operands.split())]
    sources = ", ".join(f"%s{n}" for n in range(len(lines)))
    assert stored("\n".join([*lines, f"32 %r = {name} {sources}"])) == expected


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("3.0, 1.0, 2.0", [-1, -2, 6, 0]),
        ("1.0, -3.0, 2.0", [-2, 1, -6, 3]),
        ("1.0, 2.0, -2.0", [-2, -1, -4, 5]),
    ],
)
def test_a_cube_face(direction, expected):
    body = f"32x3 %d = load_const ({direction})\n%r = cube_amd %d\n@store_ssbo (%r, %c0, %c0)"
    assert results(shader(body))["ssbo0"][:4] == [bits(each) for each in expected]


def test_registers_are_apart_and_hold_their_lanes():
    body = """%a = @decl_reg (num_components=1, num_array_elems=3, bit_size=32, divergent=1)
        %b = @decl_reg (num_components=1, num_array_elems=3, bit_size=32, divergent=1)
        @store_reg_indirect (%c4, %a, %c1) (base=1, wrmask=x, legacy_fsat=0)
        @store_reg (%c1, %a) (base=1, wrmask=x)
        @store_reg (%c3, %b) (base=2, wrmask=x)
        32 %r = @load_reg (%a) (base=2, legacy_fabs=0, legacy_fneg=1)""".replace(
        "%a = ", "32 %a = "
    ).replace("%b = ", "32 %b = ")
    assert stored(body) == 0x80000004
    assert optimized(shader(body + "\n@store_ssbo (%r, %c0, %c0)")).count("@decl_reg") == 2
    with pytest.raises(NirError, match="out of range"):
        stored(body.replace("%a, %c1)", "%a, %c2)"))


def test_loads_by_slot_and_from_constant_data():
    values = {"ubo1": list(np.arange(16.0)), "constant0": [5.0, 6.0, 7.0]}
    assert stored("32 %r = @load_ubo_vec4 (%c1, %c1) (base=1, component=3)", values) == bits(11)
    assert stored("32 %r = @load_constant (%c4) (base=4, range=8)", values) == bits(7)


def test_global_memory_is_read_back_and_constant_loads_merge():
    start = "64 %p = load_const (0x4000000100000000)\n@store_global (%c3, %p) (wrmask=x)\n"
    atomic = "32 %old = @global_atomic (%p, %c4) (atomic_op=iadd)\n32 %r = @load_global (%p)"
    assert stored(start + atomic) == 7
    assert stored(start + "32 %r = @load_global_constant_bounded (%p, %c0, %c3)") == 0
    assert stored(start + "32 %r = @load_global_constant_bounded (%p, %c0, %c4)") == 3
    text = optimized(
        shader("""64 %p = @load_push_constant (%c0) (base=0, range=8)
            32 %a = @load_global_constant (%p) (access=readonly|reorderable)
            32 %b = @load_global_constant (%p) (access=readonly|reorderable)
            32 %unused = @load_global (%p)
            32 %lane = @load_subgroup_invocation
            32 %arg = @load_scalar_arg_amd (base=1)
            %sum = iadd %a, %b
            @store_global (%sum, %p) (wrmask=x)""")
    )
    assert text.count("@load_") == 2


def test_every_lane_of_a_descriptor_counts():
    code = "32x2 %d = load_const (1, {})\n32 %v = @load_ubo (%d, %c0)\n%f = fneg %v\n"
    code += "@store_ssbo (%f, %c0, %c0)"
    assert verdict(code.format(1), code.format(1)) == "same"
    assert verdict(code.format(1), code.format(2)) != "same"


def test_the_size_in_a_descriptor_is_within_its_buffer():
    code = """
        64 %table = load_const (0)
        32x4 %buffer = @load_smem_amd (%table, %c0)
        %words = ushr %buffer.z, %c2
        %offset = ishl %words, %c2
        32 %v = @load_ssbo (%buffer, %offset)
        %r = iadd %v, %c{}
        @store_ssbo (%r, %c0, %c0)"""
    assert verdict(code.format(1), code.format(1)) == "same"
    assert verdict(code.format(1), code.format(2)) == "different"


def test_a_count_is_tried_that_fills_the_workgroup():
    source = """#version 450
        layout(local_size_x = 128) in;
        layout(binding = 0) uniform Job { uint count; };
        layout(binding = 1) buffer Data { float data[]; };
        shared float tile[128];
        void main() {
            uint i = gl_LocalInvocationID.x;
            if (gl_GlobalInvocationID.x >= count) return;
            tile[i] = data[i];
            barrier();
            data[128 + gl_GlobalInvocationID.x] = tile[127 - i] * SCALE;
        }"""
    double, triple = (
        nirkit.load(source.encode(), stage="comp", defines={"SCALE": scale}) for scale in (2.0, 3.0)
    )
    found = nirkit.compare(double, triple)
    assert found.verdict == "different"
    assert "-near=128 -length 512" in found.message


@pytest.mark.parametrize("prefix", ["image", "bindless_image"])
def test_images_by_handle(prefix):
    kind = "(image_dim=2D, image_array=false, format=r32_uint)"
    body = f"""32x4 %at = load_const (1, 2, 0, 0)
        32x4 %texel = load_const (5, 0, 0, 0)
        @{prefix}_store (%c1, %at, %c0, %texel, %c0) {kind}
        32 %old = @{prefix}_atomic (%c1, %at, %c0, %c2) {kind[:-1]}, atomic_op=iadd)
        32x4 %r = @{prefix}_load (HANDLE, %at, %c0, %c0) {kind}"""
    assert stored(body.replace("HANDLE", "%c1")) == 7
    assert stored(body.replace("HANDLE", "%c2")) == 0


LATE_FRAGMENT = """32x2 %ij = @load_vector_arg_amd (base=9, arg_upper_bound_u32_amd=0)
    32x2 %uv = @load_interpolated_input (%ij, %c0) (io location=VARYING_SLOT_VAR0 slots=1)
    32 %set = @load_scalar_arg_amd (base=1)
    64 %table = pack_64_2x32_split %set, %c4
    32x8 %t = @load_smem_amd (%table, %c0) (align_mul=32, align_offset=0)
    32x4 %texel = (float32)tex %t (texture_handle), %t (sampler_handle), %uv (coord)
    32x4 %odd = fwobble_xyz %texel
    32 %k = @load_gain_xyz (%c1) (base=2)
    32x4 %colour = fmul %odd, %k.xxxx
    @export_amd (%colour) (base=0, wrmask=xyzw, flags=6)
    """


def test_the_verdict_names_what_was_seeded():
    original = shader(LATE_FRAGMENT, "FRAGMENT")
    optimized(original)
    found = nirkit.compare(original, original)
    assert {"fwobble_xyz", "@load_gain_xyz", "@export_amd"} <= set(found.seeded)
    assert "seeded functions" in found.message


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("fwobble_xyz %texel", "fwobble_xyz %texel.yxzw", "different"),
        ("(%c1) (base=2)", "(%c2) (base=2)", "different"),
        ("(base=2)", "(base=3)", "different"),
        ("(%colour)", "(%odd)", "different"),
        ("flags=6)", "flags=6)\n@export_amd (%odd) (base=0, wrmask=xyzw, flags=6)", "different"),
        # Another texture, output or unknown operation may be the work of a sound lowering.
        ("(%table, %c0)", "(%table, %c4)", "could-not-run"),
        ("fwobble_xyz", "fwibble_xyz", "could-not-run"),
        ("flags=6", "flags=4", "could-not-run"),
    ],
)
def test_a_change_around_an_unknown_operation_shows(old, new, expected):
    assert verdict(LATE_FRAGMENT, LATE_FRAGMENT.replace(old, new), stage="FRAGMENT") == expected


def test_a_plug_in_defines_operations():
    try:
        nirkit.define_opcode("twice_xyz", "uint32 -> uint32")(lambda a: a * 2)
        nirkit.define_intrinsic("plus_xyz", 1, indices=["base"], pure=True)(
            lambda machine, indices, value: [value[0] + indices["base"]]
        )
        body = "%a = twice_xyz %c3\n32 %r = @plus_xyz (%a) (base=10)\n32 %dead = @plus_xyz (%c0)"
        assert stored(body) == 16
        assert optimized(shader(body + "\n@store_ssbo (%r, %c0, %c0)")).count("_xyz") == 1
        with pytest.raises(NirError, match="built-in operation"):
            nirkit.define_opcode("fadd", "float -> float")
    finally:
        OPCODES.pop("twice_xyz", None)
        INTRINSICS.pop("plus_xyz", None)


def test_a_patch_shares_its_outputs():
    source = """#version 450
        layout(vertices = 3) out;
        layout(location = 0) out int own[];
        layout(location = 1) patch out int total;
        void main() {
            own[gl_InvocationID] = 1 << gl_InvocationID;
            barrier();
            if (gl_InvocationID == 1) total = own[0] + own[1] + own[2];
        }"""
    original = from_glsl(source, "tesc")
    assert set(results(original)["total"]) == {7}
    optimized(original)
    wrong = from_glsl(source.replace("+ own[2]", "+ own[1]"), "tesc")
    assert nirkit.compare(original, wrong).verdict == "different"


def test_lowered_inputs_of_different_vertices_differ():
    code = """32 %v = @load_per_vertex_input (%c{}, %c0) (io location=VARYING_SLOT_VAR0 slots=1)
        32 %me = @load_invocation_id
        @store_per_vertex_output (%v, %me, %c0) (io location=VARYING_SLOT_VAR0 slots=1)"""
    patch = {"stage": "TESS_CTRL", "header": "tcs_vertices_out: 2"}
    assert verdict(code.format(1), code.format(1), **patch) == "same"
    assert verdict(code.format(1), code.format(2), **patch) == "different"


MESHES = {
    "task": "p.n[gl_LocalInvocationIndex] = gl_WorkGroupID.x + 3u; EmitMeshTasksEXT(2u, 1u, 1u);",
    "mesh": """SetMeshOutputsEXT(2u, 1u);
        gl_MeshVerticesEXT[gl_LocalInvocationIndex].gl_Position = vec4(p.n[1] + 3u);""",
}


@pytest.mark.parametrize("stage", MESHES)
def test_task_and_mesh_shaders_compare(stage):
    source = f"""#version 450
        #extension GL_EXT_mesh_shader : require
        layout(local_size_x = 2) in;
        {"layout(points, max_vertices = 2, max_primitives = 2) out;" * (stage == "mesh")}
        struct P {{ uint n[2]; }};
        taskPayloadSharedEXT P p;
        void main() {{ {MESHES[stage]} }}"""
    original, *others = (
        nirkit.load(compile_glsl(text, stage, "vulkan1.3"))
        for text in (source, source.replace("3u", "4u"), source.replace("(2u", "(1u"))
    )
    optimized(original)
    assert [nirkit.compare(original, other).verdict for other in others] == ["different"] * 2


@pytest.mark.parametrize(
    "prefix", ["MESA: info: ", "12-29 10:00:00.123  812  815 I MESA    : ", "I/MESA    (  812): "]
)
def test_a_log_with_prefixes(prefix):
    dump = "shader: MESA_SHADER_COMPUTE\nimpl main {\n    32 %0 = load_const (0x7)\n}\n"
    lines = [prefix + line for line in dump.splitlines()]
    lines.insert(2, "12-29 10:00:00.124  812  816 D Camera  : opened")
    ((line, found),) = find_dumps("\r\n".join(["noise", *lines]))
    assert (line, found.replace("\n\n", "\n")) == (2, dump)


def test_an_indirect_call_is_an_effect():
    call = "call f (indirect %c{} (0x1)) %c2"
    assert "@call_indirect" in optimized(shader(call.format(1), header="decl_function f (32)"))
    assert verdict(call.format(1), call.format(3), header="decl_function f (32)") == "different"


def test_a_variable_that_mesa_does_not_declare():
    body = """32 %o = deref_var &o (shader_out Data)
        32 %id = deref_struct &%o->id (shader_out uint)
        @store_deref (%id, %c3) (wrmask=x, access=none)"""
    found = shader(body, "VERTEX", "source_blake3: {0x6c018c57}")
    assert set(results(nirkit.parse(nirkit.to_text(found)))["o.id"]) == {3}
    with pytest.raises(NirError, match="no variable 'o'"):
        shader(body, "VERTEX")
