"""Arithmetic leaves the fragment stage where interpolation commutes with it."""

import pytest

from support.linking import arithmetic, declared, linked

UNIFORMS = """layout(binding=0) uniform Both { vec4 shared_; mat2 turn; vec4 other; };
    layout(binding=1) uniform Own { vec4 own; };
    layout(binding=2) uniform sampler2D picture;
    layout(push_constant) uniform Push { vec4 pushed; vec4 late; };"""


def stages_for(colour, a="", b="", writes="a = q.xy; b = p.xy;", **options):
    return linked(
        vert=f"""{UNIFORMS} layout(location=0) out vec2 a; layout(location=1) out vec2 b;
            void main() {{ gl_Position = vec4(p.xy * shared_.x * pushed.y, 0, 1); {writes} }}""",
        frag=f"""{UNIFORMS} layout(location=0) {a} in vec2 a; layout(location=1) {b} in vec2 b;
            void main() {{ precise vec2 exact; vec2 table[4]; o = vec4({colour}, 0, 1); }}""",
        **options,
    )


@pytest.mark.parametrize(
    "colour",
    ["a * 3 - b + 1", "a * other.zw + pushed.xy", "turn * a", "dot(a, other.xy), -b.x"],
)
def test_what_is_affine_moves(colour):
    stages = stages_for(colour)
    assert arithmetic(stages["frag"]) == []
    assert [each.split()[0] for each in declared(stages["frag"], "in")] == ["vec2"]


@pytest.mark.parametrize(
    ("colour", "options"),
    [
        ("a * b", {}),
        ("a / other.x", {}),
        ("a + b", {"b": "noperspective"}),
        ("a + b", {"b": "centroid"}),
        ("a + b", {"b": "flat"}),
        ("a + b", {"a": "mediump", "b": "mediump"}),
        ("a + b", {"exact": True}),
        ("exact = a + b", {}),
        ("a + 4096", {}),
        ("a + interpolateAtOffset(b, vec2(0.3))", {}),
        ("a + b", {"writes": "a = q.xy; b = p.xy; if (q.z > 0.5) b = q.zx;"}),
        ("floor(a * other.xy + 0.5)", {}),
        ("fract(sin(a + b) * 3)", {}),
        ("sin(a + b) * 43758.5", {}),
        ("fract(texture(picture, a + b).xy * 3)", {}),
        ("ivec2(a + b)", {}),
        ("floatBitsToUint(a + b) * 7u", {}),
        ("unpackHalf2x16(packUnorm2x16(a + b))", {}),
        ("dFdx(a + b)", {}),
        ("(table[int(own.x)] = a + b, fract(table[int(own.y)]))", {}),
        ("min(other.xy - a, 1)", {}),
        ("a * own.xy", {}),
        ("a * late.xy", {}),
    ],
)
def test_anything_else_stays(colour, options):
    stages = stages_for(colour, **options)
    assert arithmetic(stages["frag"])
    assert arithmetic(stages["vert"]).count("fadd") == 0


def test_it_takes_no_more_varyings():
    stages = stages_for("sin(a * 3 + 1) * cos(a * 3 + 2)")
    assert declared(stages["frag"], "in") == ["vec2 a 0"]
    assert arithmetic(stages["frag"]).count("fmul") == 1


def test_an_input_that_is_resampled_is_not_split_over_two_locations():
    stages = stages_for("interpolateAtCentroid(a).x, a.y * 2 - 1")
    assert declared(stages["frag"], "in") == ["vec2 a 0"]


@pytest.mark.parametrize(("last", "moves"), [("o.x = 1", True), ("o.x = fract(o[i])", False)])
def test_an_output_that_is_read_back_may_lead_anywhere(last, moves):
    stages = linked(
        vert="layout(location=0) out vec2 a; void main() { gl_Position = p; a = q.xy; }",
        frag=f"""layout(location=0) in vec2 a;
            void main() {{
                o = vec4(a.x + a.y);
                for (int i = 0; i < (int(gl_FragCoord.x) & 3); i++) {last};
            }}""",
    )
    assert ("fadd" in arithmetic(stages["frag"])) != moves


def test_only_what_feeds_a_step_stays():
    stages = stages_for("fract(a.x * 3), b.x * 5 + b.y")
    assert sorted(arithmetic(stages["frag"])) == ["ffract", "fmul"]


def test_any_function_of_flat_inputs_moves():
    assert arithmetic(stages_for("floor(sqrt(a) * b)", a="flat", b="flat")["frag"]) == []


def test_it_is_computed_for_each_vertex_that_a_geometry_shader_emits():
    stages = linked(
        vert="layout(location=0) out vec2 v; void main() { gl_Position = p; v = q.xy; }",
        geom="""layout(triangles) in; layout(triangle_strip, max_vertices=3) out;
            layout(location=0) in vec2 v[]; layout(location=0) out vec2 a;
            void main() { for (int i = 0; i < 3; i++) {
                gl_Position = gl_in[i].gl_Position; a.x = v[i].x; a.y = v[2 - i].y;
                EmitVertex(); } }""",
        frag="layout(location=0) in vec2 a; void main() { o = vec4(a.x * 2 + a.y); }",
    )
    assert declared(stages["frag"], "in") == ["float a 0"]
    assert arithmetic(stages["frag"]) == []
