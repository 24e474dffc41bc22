"""Constants go forward and duplicates merge, but only where they are sure to be so."""

import pytest

from support.linking import declared, linked

OUTPUTS = "layout(location=0) out float a; layout(location=1) out float b;"
GEOM = "layout(triangles) in; layout(triangle_strip, max_vertices=3) out;"


def inputs_left(body, a="", b="", use="vec4(a, b, 0, 1)", **options):
    stages = linked(
        vert=f"{OUTPUTS} void main() {{ gl_Position = p; {body} }}",
        frag=f"""layout(location=0) {a} in float a; layout(location=1) {b} in float b;
            void main() {{ precise vec4 exact; o = {use}; }}""",
        **options,
    )
    return declared(stages["frag"], "in")


@pytest.mark.parametrize(
    ("body", "left"),
    [
        ("a = q.x; b = 2;", ["float a 0"]),
        ("a = q.x; if (q.y > 0.5) { b = 2; return; } b = 2;", ["float a 0"]),
        ("a = q.x; b = 2; if (q.y > 0.5) b = 3;", ["vec2 a_b 0"]),
        ("a = b = q.x;", ["float a 0"]),
        ("if (q.y > 0.5) { a = b = q.x; } else { a = b = q.z; }", ["float a 0"]),
        ("a = b = q.x; if (q.y > 0.5) b = q.z;", ["vec2 a_b 0"]),
        ("a = q.x; b = q.z; if (q.y > 0.5) { a = q.z; b = q.x; }", ["vec2 a_b 0"]),
    ],
)
def test_every_path_must_agree(body, left):
    assert inputs_left(body) == left


@pytest.mark.parametrize("other", ["flat", "noperspective", "centroid", "sample", "mediump"])
def test_duplicates_must_travel_alike(other):
    assert inputs_left("a = b = q.x;", b=other) == ["float a 0", "float b 1"]


def test_a_duplicate_that_is_read_at_an_offset_stays():
    use = "vec4(interpolateAtOffset(a, vec2(0.4)), b, 0, 1)"
    assert inputs_left("a = b = q.x;", use=use) == ["float a 0", "float b 1"]


def test_only_a_flat_constant_is_sure_to_keep_its_bits():
    body = "a = q.x; b = 0.1;"
    assert inputs_left(body, exact=True) == ["vec2 a_b 0"]
    assert inputs_left(body, use="exact = vec4(a * b)") == ["vec2 a_b 0"]
    assert inputs_left(body, b="flat", exact=True) == ["float a 0"]


def test_an_infinity_is_not_sent_through_interpolation():
    assert inputs_left("a = q.x; b = 1.0 / 0.0;", draw=False) == ["vec2 a_b 0"]


def test_a_constant_crosses_a_geometry_shader_and_frees_what_it_guarded():
    stages = linked(
        vert="""layout(location=0) out int mode; layout(location=1) out vec4 a;
            void main() { gl_Position = p; mode = 0; a = q; }""",
        geom=f"""{GEOM} layout(location=0) in int mode[]; layout(location=1) in vec4 a[];
            layout(location=0) out int m; layout(location=1) out vec4 b;
            void main() {{ for (int i = 0; i < 3; i++) {{
                gl_Position = gl_in[i].gl_Position; m = mode[i] + 1; b = a[i];
                EmitVertex(); }} }}""",
        frag="""layout(location=0) flat in int m; layout(location=1) in vec4 b;
            void main() { if (m == 1) o = b.xxxx; else o = sin(b); }""",
    )
    assert declared(stages["vert"], "out") == ["float a 0"]


def test_the_same_values_for_different_vertices_are_no_duplicates():
    stages = linked(
        vert="layout(location=0) out vec2 v; void main() { gl_Position = p; v = q.xy; }",
        geom=f"""{GEOM} layout(location=0) in vec2 v[]; {OUTPUTS}
            void main() {{
                gl_Position = gl_in[0].gl_Position; a = v[0].x; b = v[0].y; EmitVertex();
                gl_Position = gl_in[1].gl_Position; a = v[0].y; b = v[0].x; EmitVertex();
                gl_Position = gl_in[2].gl_Position; a = b = v[2].x; EmitVertex(); }}""",
        frag="""layout(location=0) in float a; layout(location=1) in float b;
            void main() { o = vec4(a, b, 0, 1); }""",
    )
    assert declared(stages["frag"], "in") == ["vec2 a_b 0"]


def test_a_store_at_a_dynamic_index_may_change_any_element():
    stages = linked(
        vert="""layout(location=0) out float a[2];
            void main() { gl_Position = p; a[0] = a[1] = 1; a[int(q.x > 0.5)] = q.y; }""",
        frag="layout(location=0) in float a[2]; void main() { o = vec4(a[0], a[1], 0, 1); }",
    )
    assert declared(stages["frag"], "in") == ["float[2] a 0"]
