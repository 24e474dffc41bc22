"""Native code gives what the interpreter gives."""

import numpy as np
import pytest

import nirkit
from support.native import assert_agrees, load

BUFFERS = """
layout(binding = 0) buffer Result { uint total; uint result[]; };
layout(binding = 1) readonly buffer Data { uint count; uint data[]; };
#define own gl_LocalInvocationIndex
#define id (gl_WorkGroupID.x * gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z + own)
"""
VARIED = {"count": 3, "data": np.random.default_rng(0).integers(0, 12, 256)}


def compute(body, size="local_size_x = 37", head=""):
    return load(f"{head}\nlayout({size}) in;\n{BUFFERS}{body}")


CONTROL_FLOW = {
    "a uniform counter that is read after lanes leave apart": """
        uint i = 0, twice = 0;
        for (;; i++) { twice = i * 2 + count; if (i >= data[id]) break; }
        result[id] = i * 100 + twice;""",
    "continue, and a return from an inner loop": """
        uint sum = 0;
        for (uint i = 0; i < count + 2; i++) {
            if ((data[id] + i) % 3 == 0) continue;
            for (uint j = 0; j < count; j++) {
                if (sum > 40 + data[id]) { result[id] = i; return; }
                sum += j + data[id];
                if (j == i) break;
            }
        }
        result[id] = sum + 1000;""",
    "a uniform loop that some lanes return from": """
        for (uint i = 0; i < count; i++) { if (data[id] == i) return; result[id] = i; }""",
    "a switch that falls through and continues": """
        uint x = 1;
        for (uint i = 0; i < count; i++) {
            switch (data[id + i] % 5) {
            case 0: x += 3;
            case 1: x *= 5; break;
            case 2: continue;
            default: if (x > 20) break; x ^= i;
            }
            x++;
        }
        result[id] = x;""",
    "an arm that no lane enters reads nothing and ends": """
        uint x = 0;
        if (data[id] > 99) { x = data[count << 20]; while (count > 0) x++; }
        result[id] = x / (data[id] + 1) + id % (data[id] + 1);""",
    "arrays and tables by a varying index": """
        const uint table[6] = uint[](3, 1, 4, 1, 5, 9);
        uint copy[6] = table, other[6];
        copy[data[id] % 6] = id;
        other = copy;
        bool flags[3] = bool[](true, false, id > 4);
        dvec2 wide[2] = dvec2[](dvec2(id, 0.5), dvec2(1e100));
        result[id] = other[(data[id] + count) % 6] + table[data[id + 1] % 6];
        result[id] += uint(flags[id % 3]) + uint(wide[id & 1][data[id] & 1] > 9.0);""",
    "atomics in the order of the invocations": """
        result[id] = atomicAdd(total, data[id]);
        atomicMax(result[100 + data[id]], id);
        atomicCompSwap(result[120 + data[id]], data[0], id);""",
}


@pytest.mark.parametrize("name", CONTROL_FLOW)
def test_control_flow_and_memory(name):
    assert_agrees(compute(f"void main() {{ {CONTROL_FLOW[name]} }}"), VARIED)


SHARING = """
shared uint cells[gl_WorkGroupSize.x * gl_WorkGroupSize.y * gl_WorkGroupSize.z], sum;
void main() {
    uint kept[3] = uint[](id, 2, 3), x = data[id];
    if (own == 0) sum = 0;
    for (uint i = 0; i < count; i++) {
        x += gl_LocalInvocationID.y * 7 + gl_GlobalInvocationID.x * gl_LocalInvocationID.z;
        cells[own] = x;
        barrier();
        x += cells[(own + 17) % cells.length()] + kept[x % 3]++;
        if (i != 1) atomicAdd(sum, x);
        barrier();
    }
    result[id] = x + sum;
}"""


@pytest.mark.parametrize("sides", [(1, 1, 1), (5, 3, 3), (4, 2, 8), (32, 2, 1)])
def test_barriers_in_workgroups_of_any_shape(sides):
    size = "local_size_x = {}, local_size_y = {}, local_size_z = {}".format(*sides)
    assert_agrees(compute(SHARING, size), VARIED)


def test_lowered_memory():
    shader = compute(SHARING)
    nirkit.lower(shader, "llvm", ["inline_all", "lower_explicit_io", "lower_scratch"])
    assert "@load_shared" in nirkit.to_text(shader)
    assert_agrees(shader, VARIED)


def test_many_threads_lose_no_atomic():
    shader = compute("void main() { atomicAdd(total, 1); atomicAdd(result[own % 3], id); }")
    assert_agrees(shader, groups=(40, 3, 2))


@pytest.mark.parametrize("size", [4, 32])
def test_subgroups(size):
    kinds = "arithmetic ballot shuffle vote".split()
    head = "".join(f"#extension GL_KHR_shader_subgroup_{kind} : require\n" for kind in kinds)
    body = """void main() {
        uint x = gl_SubgroupID * 1000 + gl_SubgroupLtMask.x + gl_NumSubgroups;
        if (data[id] > 3) x += subgroupInclusiveAdd(data[id]) + subgroupBallot(id % 3 == 0).x;
        if (subgroupAny(data[id] == 0)) x += subgroupShuffle(x, data[id]);
        result[id] = x + subgroupBroadcastFirst(id);
    }"""
    assert_agrees(compute(body, head=head), VARIED, subgroup_size=size)


def test_descriptor_arrays_and_addresses():
    head = "#extension GL_EXT_nonuniform_qualifier : require\n"
    head += "#extension GL_EXT_buffer_reference : require"
    body = """
    layout(binding = 2) buffer Many { float values[]; } many[3];
    layout(buffer_reference) buffer Far { float numbers[64]; };
    layout(buffer_reference) buffer Other { int whole[64]; };
    layout(push_constant) uniform Push { Far far; Other other; uint which; };
    void main() {
        float x = many[which].values[id] + far.numbers[own] + many[2].values.length();
        many[nonuniformEXT(data[id] % 3)].values[id + 100] = x;
        if (id < 37) other.whole[own] += int(x);
    }"""
    assert_agrees(compute(body, head=head), VARIED)
    assert_agrees(compute(body, head=head), VARIED | {"far": 0})


VERTEX = """
layout(location = 0) in vec4 place;
layout(location = 1) in vec2 pairs[3];
layout(location = 0) out vec2 chosen[2];
layout(location = 2) out float never;
layout(binding = 0, row_major) uniform Camera { mat4 view; };
void main() {
    gl_Position = view * place + gl_InstanceIndex;
    chosen[gl_VertexIndex & 1] = pairs[gl_VertexIndex % 3];
    for (int i = 0; i < gl_DrawID + 1; i++) chosen[0].y += 1.0;
    if (place.x > 9.0) never = 1.0;
}"""


@pytest.mark.parametrize("options", [[], ["lower_io"]])
def test_vertices(options):
    shader = load(VERTEX, "vert")
    nirkit.lower(shader, "llvm", options)
    assert_agrees(shader, vertices=150)


def test_derivatives_helpers_and_discards():
    body = """#extension GL_EXT_demote_to_helper_invocation : require
    layout(location = 0) in vec2 uv;
    layout(location = 0) out vec4 colour;
    layout(binding = 0) buffer Counts { uint pixels; };
    void main() {
        if (uv.x < 0.2) demote;
        atomicAdd(pixels, 1);
        colour = vec4(dFdx(uv.x), dFdyCoarse(uv.y), gl_FragCoord.x, helperInvocationEXT());
        for (int i = 0; i < 3; i++) { if (uv.y * 9.0 < i) discard; colour.z += fwidth(uv.y); }
        gl_FragDepth = gl_FrontFacing ? gl_FragCoord.y : gl_FragCoord.z;
    }"""
    assert_agrees(load(body, "frag"))


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("sampler2D t", "textureOffset(t, p.xy, ivec2(-3, 1)) + texelFetch(t, ivec2(p * 4), 1)"),
        ("samplerCubeArray t", "textureLod(t, p, p.w) + vec4(textureSize(t, int(p.x)), 0)"),
        ("sampler2DShadow t[2]", "textureGather(t[int(p.x > 0)], p.xy, p.z)"),
        ("isampler3D t", "textureProjGrad(t, p, p.xyz / 9, p.yzw / 9)"),
    ],
)
def test_textures(type, value):
    body = f"""layout(location = 0) in vec4 p; layout(location = 0) out vec4 colour;
    layout(binding = 0) uniform {type};
    void main() {{ colour = vec4({value}); }}"""
    assert_agrees(load(body, "frag"), spread=2)


def test_images():
    body = """layout(binding = 2, r32ui) uniform uimage2DArray picture;
    void main() {
        ivec3 at = ivec3(id, int(data[id]) - 1, 1);
        imageStore(picture, at, imageLoad(picture, at.yxz + ivec3(0, 0, 1)) + imageSize(picture).z);
        imageAtomicAdd(picture, ivec3(data[id], 0, 0), id);
    }"""
    assert_agrees(compute(body), VARIED | {"picture": np.ones((3, 9, 12, 4), int)})
