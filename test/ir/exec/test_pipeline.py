"""Comparing pipelines: varyings may change in any way that cannot be seen, and in no other."""

import pytest

import nirkit
from nirkit.ir.exec.pipeline import compare_pipelines
from support.linking import module_of

PIPELINE = {
    "vert": """layout(location=0) out vec2 a; layout(location=1, xfb_offset=0) out float kept;
        void main() { gl_Position = p; a = q.xy; kept = q.z; }""",
    "tesc": """layout(vertices=3) out; layout(location=0) in vec2 a[];
        layout(location=0) out vec2 b[]; layout(location=1) patch out float c;
        void main() { b[gl_InvocationID] = a[gl_InvocationID];
            if (gl_InvocationID == 1) c = a[2].x; }""",
    "tese": """layout(triangles) in; layout(location=0) in vec2 b[];
        layout(location=1) patch in float c; layout(location=0) out vec2 d;
        void main() { d = b[1] + b[2] * c; }""",
    "geom": """layout(triangles) in; layout(points, max_vertices=2) out;
        layout(location=0) in vec2 d[]; layout(location=0) out vec2 e;
        void main() { e = d[0]; EmitVertex(); e = d[2]; EmitVertex(); }""",
    "frag": "layout(location=0) in vec2 e; void main() { o = vec4(e * e, 0, 1); }",
}


def verdict(**edits):
    def shaders(edits):
        texts = {
            stage: text.replace(*edits.get(stage, ("", ""))) for stage, text in PIPELINE.items()
        }
        return [nirkit.load(module_of(stage, text)) for stage, text in texts.items()]

    return compare_pipelines(shaders({}), shaders(edits))[1].verdict


def test_a_varying_may_move():
    move = "(location=0) {} vec2 e"
    edits = {
        stage: (move.format(way), move.format(way).replace("0", "5"))
        for stage, way in (("geom", "out"), ("frag", "in"))
    }
    assert verdict(**edits) == "same"
    assert verdict(geom=edits["geom"]) == "different"


@pytest.mark.parametrize(
    "edits",
    [
        {"vert": ("q.xy", "q.yx")},
        {"vert": ("q.z", "q.w")},
        {"vert": ("= p", "= q")},
        {"tesc": ("a[2].x", "a[0].x")},
        {"tese": ("b[1]", "b[0]")},
        {"geom": ("d[2]", "d[1]")},
        {"frag": ("in vec2", "flat in vec2")},
        {"frag": ("in vec2", "noperspective in vec2")},
        {"frag": ("in vec2", "centroid in vec2")},
        {"geom": ("EmitVertex()", "e *= e; EmitVertex()"), "frag": ("e * e", "e")},
    ],
)
def test_a_difference_in_any_stage_is_found(edits):
    assert verdict(**edits) == "different"
