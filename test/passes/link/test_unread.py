"""What the next stage does not read goes, and what anything else can see stays."""

import pytest

from nirkit.ir.edit.records import block_records
from support.linking import arithmetic, declared, linked

TESC = "layout(vertices=3) out;"
LEVELS = """gl_TessLevelOuter[0] = gl_TessLevelOuter[1] = gl_TessLevelOuter[2] = 2;
    gl_TessLevelInner[0] = 2;
    gl_out[gl_InvocationID].gl_Position = gl_in[gl_InvocationID].gl_Position;"""
TESE = """layout(triangles) in;
    #define MIX(a, b) (a[0]b * gl_TessCoord.x + a[1]b * gl_TessCoord.y + a[2]b * gl_TessCoord.z)
"""
GEOM = "layout(triangles) in; layout(triangle_strip, max_vertices=3) out;"


@pytest.mark.parametrize("optimize", [True, False])
def test_outputs_and_components_go_with_their_code(optimize):
    stages = linked(
        vert="""layout(location=0) out vec3 dead; layout(location=1) out vec4 part;
            void main() { gl_Position = p; dead = normalize(q.xyz);
                part = vec4(sin(q.x), q.y, cos(q.z), q.w); }""",
        frag="""layout(location=0) in vec3 dead; layout(location=1) in vec4 part;
            void main() { o = part.ywyw; }""",
        optimize=optimize,
    )
    assert declared(stages["vert"], "out") == declared(stages["frag"], "in") == ["vec2 part 0"]
    assert arithmetic(stages["vert"]) == []
    assert declared(stages["vert"], "in") == ["vec4 p 0", "vec4 q 1"]


def test_an_output_that_a_vertex_shader_reads_back_goes_too():
    stages = linked(
        vert="""layout(location=0) out vec2 a; layout(location=1) out float b;
            void main() { gl_Position = p; a = q.xy;
                for (float x = q.z; x < 1; x += 0.3) a *= a.yx;
                b = a.x; }""",
        frag="layout(location=1) in float b; void main() { o = vec4(b); }",
    )
    assert declared(stages["vert"], "out") == ["float b 0"]


def test_need_flows_back_through_all_five_stages():
    stages = linked(
        frag="layout(location=1) in vec2 b; void main() { o = b.yyyy; }",
        vert="""layout(location=0) out vec4 a; layout(location=1) out vec2 b;
            void main() { gl_Position = p; a = sin(q); b = q.xy; }""",
        tesc=f"""{TESC} layout(location=0) in vec4 a[]; layout(location=1) in vec2 b[];
            layout(location=0) out vec4 c[]; layout(location=1) out vec2 d[];
            layout(location=2) patch out vec2 e; layout(location=3) patch out float f;
            void main() {{ {LEVELS} c[gl_InvocationID] = a[gl_InvocationID];
                d[gl_InvocationID] = b[gl_InvocationID]; e = b[1]; f = a[0].x; }}""",
        tese=f"""{TESE} layout(location=0) in vec4 c[]; layout(location=1) in vec2 d[];
            layout(location=2) patch in vec2 e; layout(location=3) patch in float f;
            layout(location=0) out vec4 a; layout(location=1) out vec2 b;
            void main() {{ gl_Position = MIX(gl_in, .gl_Position);
                a = MIX(c, .xyzw) * f; b = MIX(d, .xy) * e; }}""",
        geom=f"""{GEOM} layout(location=0) in vec4 a[]; layout(location=1) in vec2 b[];
            layout(location=0) out vec4 c; layout(location=1) out vec2 d;
            void main() {{ for (int i = 0; i < 3; i++) {{
                gl_Position = gl_in[i].gl_Position; c = a[i]; d = b[i]; EmitVertex(); }} }}""",
    )
    assert declared(stages["vert"], "out") == ["float b 0"]
    assert declared(stages["tesc"], "out") == ["float[3] d 0", "float e 1"]
    assert declared(stages["geom"], "in") == ["float[3] b 0"]
    assert arithmetic(stages["vert"]) == []


def test_what_a_control_shader_reads_back_stays():
    stages = linked(
        vert="layout(location=0) out vec2 a; void main() { gl_Position = p; a = q.xy; }",
        tesc=f"""{TESC} layout(location=0) in vec2 a[];
            layout(location=3) out float shared_[]; layout(location=5) out vec2 b[];
            void main() {{ {LEVELS} shared_[gl_InvocationID] = a[gl_InvocationID].x; barrier();
                b[gl_InvocationID] = vec2(shared_[(gl_InvocationID + 1) % 3], a[0].y); }}""",
        tese=f"""{TESE} layout(location=5) in vec2 b[]; layout(location=0) out vec2 c;
            void main() {{ gl_Position = MIX(gl_in, .gl_Position); c = MIX(b, .xy); }}""",
        frag="layout(location=0) in vec2 c; void main() { o = c.xyxy; }",
    )
    assert declared(stages["tesc"], "out") == ["vec2[3] b 0", "float[3] shared_ 3"]


def test_a_mesh_shader_keeps_vertices_and_primitives_apart():
    stages = linked(
        mesh="""layout(local_size_x=3) in; layout(triangles, max_vertices=3, max_primitives=1) out;
            layout(binding=0) uniform U { vec4 u[3]; };
            layout(location=0) out V { vec2 a; vec2 dead; float one; } v[];
            layout(location=4) perprimitiveEXT out vec2 b[];
            void main() { uint i = gl_LocalInvocationID.x; SetMeshOutputsEXT(3, 1);
                gl_MeshVerticesEXT[i].gl_Position = u[i];
                v[i].a = u[i].xy; v[i].dead = sin(u[i].zw); v[i].one = 1;
                if (i == 0) { b[0] = u[1].zw; gl_PrimitiveTriangleIndicesEXT[0] = uvec3(0, 1, 2); }
            }""",
        frag="""layout(location=0) in V { vec2 a; vec2 dead; float one; } v;
            layout(location=4) perprimitiveEXT in vec2 b;
            void main() { o = vec4(v.a, v.one, sqrt(b.y) + v.a.x); }""",
        extensions=["mesh_shader"],
        draw=False,
    )
    assert declared(stages["mesh"], "out") == ["vec2[3] a 0", "float[1] b 1"]
    assert "fsin" not in arithmetic(stages["mesh"])


def test_transform_feedback_stays_where_it_is():
    stages = linked(
        vert="""layout(location=0, xfb_offset=0) out vec3 captured;
            layout(location=1) out vec2 dead; layout(location=2) out float a;
            void main() { gl_Position = p; captured = sin(q.xyz); dead = q.xy; a = q.w; }""",
        frag="layout(location=2) in float a; void main() { o = vec4(a); }",
    )
    assert declared(stages["vert"], "out") == ["vec3 captured 0", "float a 1"]
    assert arithmetic(stages["vert"]) == ["fsin"]


def test_the_last_stage_keeps_its_outputs():
    stages = linked(
        vert="layout(location=4) out vec4 a; void main() { gl_Position = p; a = q; }",
        geom=f"""{GEOM} layout(location=4) in vec4 a[]; layout(location=7) out vec2 b;
            void main() {{ b = a[1].zw; EmitVertex(); }}""",
        draw=False,
    )
    assert declared(stages["geom"], "in") == ["vec2[3] a 0"]
    assert declared(stages["geom"], "out") == ["vec2 b 7"]


@pytest.mark.parametrize("use", ["o = vec4(1)", "o = vec4(s)"])
def test_the_last_sample_input_stays_since_it_asks_for_sample_shading(use):
    stages = linked(
        vert="layout(location=0) out float s; void main() { gl_Position = p; s = 0.5; }",
        frag=f"layout(location=0) sample in float s; void main() {{ {use}; }}",
    )
    assert declared(stages["frag"], "in") == declared(stages["vert"], "out") == ["float s 0"]


def test_a_debugger_is_shown_only_the_components_that_still_arrive():
    stages = linked(
        vert="layout(location=0) out vec3 a; void main() { gl_Position = p; a = q.xyz; }",
        frag="layout(location=0) in vec3 a; void main() { vec3 n = a; o = vec4(sin(n.y)); }",
        flags=("-gVS",),
    )
    assert declared(stages["frag"], "in") == ["float a 0"]
    blocks = stages["frag"].entry_points[0].function.blocks()
    [record] = [each for block in blocks for each in block_records(block) if each.lanes]
    assert [lane.value is not None for lane in record.lanes] == [False, True, False]
