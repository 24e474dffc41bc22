"""Missing locations and bindings go around the explicit ones, in the order of the names."""

import re

from support.glsl import listing


def numbers(source, path, decoration="Location"):
    text = listing(source, path, target_env="opengl")
    return {name: int(n) for name, n in re.findall(rf"OpDecorate %(\w+) {decoration} (\d+)", text)}


def test_explicit_locations_are_left_free():
    source = """#version 410
    layout(location = 0) in vec4 position;
    in vec3 normal;
    layout(location = 0) out vec2 uv;
    layout(location = 2) out mat2 turn;
    out vec3 shade, pair[2];
    out dvec4 wide;
    out float z;
    void main() { gl_Position = position; uv = position.xy; shade = normal; }"""
    assert numbers(source, "a.vert") == dict(
        position=0, normal=1, uv=0, shade=1, turn=2, pair=4, wide=6, z=8
    )


def test_stages_agree_whatever_they_declare_or_use_first():
    vertex = """#version 330
    out vec2 uv; out Light { vec4 l; mat3 m; } a; out vec4 col; out float unread;
    void main() { uv = vec2(1); a.l = col = vec4(2); }"""
    geometry = """#version 330
    layout(triangles) in; layout(points, max_vertices = 1) out;
    in float unread[]; in vec4 col[]; in vec2 uv[]; in Light { vec4 l; mat3 m; } z[];
    void main() { gl_Position = col[0] * uv[1].x * z[2].l; }"""
    assert numbers(vertex, "a.vert") == dict(a=0, col=4, unread=5, uv=6)
    assert numbers(geometry, "a.geom") == dict(z=0, col=4, unread=5, uv=6)


def test_patches_are_not_arrays_over_the_vertices():
    source = """#version 400
    layout(vertices = 3) out;
    patch out vec4 a[2]; out vec4 b[]; out vec4 c[];
    void main() {}"""
    assert numbers(source, "a.tesc") == dict(a=0, b=2, c=3)


def test_the_locations_of_members_are_explicit_too():
    source = """#version 440
    out V { layout(location = 0) mat2 m; } v; out vec4 a;
    void main() { a = vec4(v.m); }"""
    assert numbers(source, "a.vert") == dict(a=2)


def test_old_varyings_agree_though_each_stage_uses_others():
    vertex = "varying float w; void main() { gl_FrontColor = gl_TexCoord[2] = gl_Vertex; }"
    fragment = "varying float w; void main() { gl_FragColor = gl_TexCoord[0] * w; }"
    written, read = numbers(vertex, "a.vert"), numbers(fragment, "a.frag")
    assert (written["w"], written["gl_TexCoord"]) == (read["w"], read["gl_TexCoord"]) == (0, 4)
    assert read["gl_FragColor"] == 0


def test_bindings_and_uniform_locations():
    source = """#version 430
    uniform sampler2D z, b[2];
    layout(binding = 1) uniform sampler2D fixed_map;
    layout(binding = 4) buffer Kept { float k; } kept;
    uniform Free { float f; } free_block;
    uniform mat4 m;
    layout(location = 0) uniform vec4 first[2];
    out vec4 o;
    void main() { o = m * texture(z, first[1].xy) + texture(b[1], vec2(free_block.f)); }"""
    bindings = dict(free_block=0, fixed_map=1, b=2, kept=4, z=5)
    assert numbers(source, "a.frag", "Binding").items() >= bindings.items()
    locations = numbers(source, "a.frag")
    assert locations["first"] == 0 and locations["m"] >= 2
