"""What is left takes as few locations as it can, and both stages declare it alike."""

import pytest

from support.linking import arithmetic, declared, linked


def packed(varyings, writes, colour, **options):
    """`varyings` has IO where `in` or `out` goes."""
    stages = linked(
        vert=f"{varyings.replace('IO', 'out')} void main() {{ gl_Position = p; {writes} }}",
        frag=f"{varyings.replace('IO', 'in')} void main() {{ o = {colour}; }}",
        **options,
    )
    assert declared(stages["vert"], "out") == declared(stages["frag"], "in")
    return declared(stages["frag"], "in")


def test_a_vector_is_split_only_to_save_a_location():
    varyings = "layout(location=0) IO vec3 a; layout(location=1) IO vec3 b;"
    varyings += "layout(location=2) IO vec2 c;"
    writes = "a = q.xyz; b = p.xyz; c = q.xy * q.zx;"
    assert packed(varyings, writes, "vec4(a * b, 1)") == ["vec3 a 0", "vec3 b 1"]
    assert packed(varyings, writes, "vec4(a * b, c.x * c.y)") == ["vec4 a_c 0", "vec4 b_c 1"]


@pytest.mark.parametrize("other", ["flat", "noperspective", "centroid", "sample", "mediump"])
def test_only_the_same_interpolation_and_precision_share_a_location(other):
    varyings = f"""layout(location=0) IO float a; layout(location=1) {other} IO float b;
        layout(location=2) IO float c; layout(location=3) {other} IO float d;"""
    writes = "a = q.x; b = q.y; c = q.z; d = p.x;"
    assert packed(varyings, writes, "vec4(a, b, c, d)") == ["vec2 a_c 0", "vec2 b_d 1"]


def test_flat_floats_and_integers_travel_together_as_integers():
    varyings = "layout(location=0) flat IO float a; layout(location=5) flat IO ivec2 b;"
    writes = "a = q.x; b = ivec2(p.xy * 9);"
    assert packed(varyings, writes, "vec4(a, b.x < b.y, b.x >> 1, 1)") == ["uvec3 a_b 0"]


def test_blocks_structs_arrays_and_matrices_are_taken_apart():
    varyings = """struct S { float x; vec2 y[2]; };
        layout(location=1) IO B { mat2 m; S s; layout(location=9) flat int k; } b;"""
    writes = "b.m = mat2(q.xyz, p.x); b.s = S(p.z, vec2[](p.xy, sin(q.xy))); b.k = int(q.x * 9);"
    colour = "vec4(b.m[1], b.s.y[1].x, b.s.x * (b.k >> 1))"
    assert packed(varyings, writes, colour) == ["vec4 m_x_y 0", "int k 1"]


def test_a_whole_struct_is_copied_in_and_out():
    varyings = "struct S { vec2 x; vec3 dead; float y; }; layout(location=0) IO S s;"
    varyings += "vec4 f(S t) { return vec4(t.x, t.y, 1); }"
    assert packed(varyings, "S t = S(q.xy, p.xyz, q.z); s = t;", "f(s)") == ["vec3 x_y 0"]


def test_components_are_matched_whatever_variables_hold_them():
    stages = linked(
        vert="""layout(location=2) out float a; layout(location=2, component=1) out vec3 b;
            layout(location=4) out vec4 c;
            void main() { gl_Position = p; a = q.x; b = p.xyz; c = sin(q); }""",
        frag="""layout(location=2, component=1) in vec3 b; layout(location=4) in vec2 c;
            void main() { o = vec4(b.zx, c); }""",
    )
    assert declared(stages["frag"], "in") == declared(stages["vert"], "out") == ["vec4 b_c 0"]


@pytest.mark.parametrize(("type", "pick"), [("vec2 a[2]", "a[i].y"), ("vec3 a", "a[i]")])
def test_what_has_a_dynamic_index_keeps_its_place(type, pick):
    varyings = f"""layout(location=0) IO vec4 dead; layout(location=1) IO {type};
        layout(location=6) IO float b;"""
    writes = "a[0] = q.xy; a[1] = p.xy;" if "[" in type else "a = q.xyz;"
    colour = f"vec4({pick.replace('i', 'int(gl_FragCoord.x) & 1')}, b, 0, 1)"
    found = packed(varyings, f"{writes} b = q.z * p.x; dead = q;", colour)
    assert found == ["float b 0", "vec2[2] a 1" if "[" in type else "vec3 a 1"]


_ROWS = "layout(location=0) IO vec4 a[3];"
_FILL_ROWS = "for (int i = 0; i < 3; i++) a[i] = sin(q * i + p.x);"


def test_loops_over_an_array_are_unrolled_at_both_ends():
    stages = linked(
        vert=f"{_ROWS.replace('IO', 'out')} void main() {{ gl_Position = p; {_FILL_ROWS} }}",
        frag=_ROWS.replace("IO", "in")
        + """void main() { o = vec4(1);
            for (int i = 1; i < 3; i++) for (int j = 0; j < 2; j++) o = sin(o + a[i][j]); }""",
    )
    assert declared(stages["vert"], "out") == declared(stages["frag"], "in") == ["vec4 a 0"]


@pytest.mark.parametrize(
    ("hint", "index"), [("[[dont_unroll]]", "1"), ("", "int(gl_FragCoord.x) & 1")]
)
def test_a_loop_stays_if_it_is_told_to_or_its_array_stays_anyway(hint, index):
    stages = linked(
        vert=f"{_ROWS.replace('IO', 'out')} void main() {{ gl_Position = p; {hint} {_FILL_ROWS} }}",
        frag=f"{_ROWS.replace('IO', 'in')} void main() {{ o = a[{index}]; }}",
        extensions=["control_flow_attributes"],
    )
    assert declared(stages["frag"], "in") == ["vec4[3] a 0"]
    assert arithmetic(stages["vert"]).count("fsin") == 1


def test_a_dynamic_index_holds_only_its_own_member_of_a_block():
    varyings = """layout(location=0) IO B {
        vec4 dead; noperspective vec2 a[2]; vec3 b; flat int k[2]; } v;"""
    writes = "v.dead = q; v.a[0] = q.xy; v.a[1] = p.xy; v.b = q.zyx; v.k = int[](int(q.x * 2), 0);"
    colour = "vec4(v.a[v.k[int(gl_FragCoord.x) & 1]], v.b.x, 1)"
    assert packed(varyings, writes, colour) == ["float b 0", "vec2[2] a 1", "int[2] k 4"]


def test_interpolation_functions_follow_their_input_to_a_location_of_its_own():
    varyings = "layout(location=0) IO vec2 a; layout(location=1) IO vec3 b[2];"
    # The offset comes last, because lavapipe 22 keeps it for the reads that follow.
    colour = """vec4(a.x, interpolateAtCentroid(b[1].z), interpolateAtSample(b[0], 0).x,
        interpolateAtOffset(a, vec2(0.3)).y)"""
    writes = "a = q.xy; b[0] = p.xyz; b[1] = q.xyz;"
    assert packed(varyings, writes, colour) == ["vec2 a 0", "float b 1", "float b 2"]


def test_a_location_holds_two_doubles():
    varyings = "layout(location=0) flat IO dvec4 a; layout(location=2) flat IO double b;"
    writes = "a = dvec4(q) * 3; b = p.x;"
    assert packed(varyings, writes, "vec4(a.x, a.w, a.z, b)") == ["dvec2 a 0", "dvec2 a_b 1"]


@pytest.mark.parametrize("only_stored", [False, True])
def test_halves_pack_with_each_other(only_stored):
    varyings = """layout(location=0) IO f16vec4 a; layout(location=1) IO float b;
        layout(location=2) IO f16vec2 c;"""
    writes = "a = f16vec4(vec4(q.xyz, 2)); b = p.x; c = f16vec2(p.yz);"
    colour = "vec4(vec4(a).yw, b, vec2(c).x)"
    options = {"extensions": ["shader_explicit_arithmetic_types"], "draw": False}
    found = packed(varyings, writes, colour, without=["Float16"] * only_stored, **options)
    assert found == ["f16vec2 a_c 0", "float b 1"]


def test_an_invariant_output_stays_invariant_and_apart():
    stages = linked(
        vert="""layout(location=0) invariant out float a; layout(location=1) out float b;
            void main() { gl_Position = p; a = (q.x + 1) + 2; b = q.y; }""",
        frag="""layout(location=0) in float a; layout(location=1) in float b;
            void main() { o = vec4(a * 3, b, 0, 1); }""",
    )
    assert declared(stages["vert"], "out") == ["float a 0", "float b 1"]
    assert [v.name for v in stages["vert"].variables if v.invariant] == ["a"]


def test_an_array_whose_length_is_specialised_later_stops_all_changes():
    varyings = """layout(constant_id=0) const int N = 2; layout(location=0) IO vec2 dead;
        layout(location=1) IO float a[N];"""
    with pytest.warns(UserWarning, match="left as they are: the locations of 'a' are not known"):
        found = packed(varyings, "dead = q.xy; a[0] = q.x;", "vec4(a[0])")
    assert found[0] == "vec2 dead 0"


def test_values_that_are_read_for_each_vertex_pack_with_each_other():
    stages = linked(
        vert="""layout(location=0) out vec2 a; layout(location=1) out int b;
            layout(location=2) out float c;
            void main() { gl_Position = p; a = q.xy; b = int(q.z * 9); c = q.w; }""",
        frag="""layout(location=0) pervertexEXT in vec2 a[3];
            layout(location=1) pervertexEXT in int b[3]; layout(location=2) in float c;
            void main() { o = vec4(a[0].y, a[2].y * 2, b[1], c); }""",
        extensions=["fragment_shader_barycentric"],
        draw=False,
    )
    assert declared(stages["frag"], "in") == ["uvec2[3] a_b 0", "float c 1"]
    assert declared(stages["vert"], "out") == ["uvec2 a_b 0", "float c 1"]
