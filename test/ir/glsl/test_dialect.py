"""The API comes from the flag or the source, and never from a failure to compile."""

import pytest

from nirkit.ir.glsl.dialect import is_for_opengl
from nirkit.ir.glsl.source import read_source
from support.glsl import listing, refusal

SLIP = """#version {}
layout(location = 0) out vec4 colour;
{}
void main() {{ colour = tint; }}
"""


@pytest.mark.parametrize(
    ("version", "text", "is_opengl"),
    [
        ("120", "", True),
        ("300 es", "", True),
        ("460 compatibility", "", True),
        ("310 es", "uniform vec4 u;", False),
        ("420", "in vec4 v;", False),
        ("330", "layout(binding = 0) uniform sampler2D set;", True),
        ("330", "layout(set = 1, binding = 0) uniform sampler2D s;", False),
        ("330", "layout(push_constant) uniform P { float f; };", False),
        ("330", "uniform highp texture2D t;", False),
        ("150", "void main() { gl_VertexIndex; }", False),
        ("410", "layout(location = 0) in vec4 v; void f(in float x, out float y) {}", False),
        ("410", "out gl_PerVertex { vec4 gl_Position; }; invariant gl_Position;", False),
        ("410", "out V { layout(location = 1) vec4 v; };", False),
        ("410", "layout(triangles) in;", False),
        ("400", "layout(binding = 0) uniform U { vec4 u; }; in vec4 v;", False),
        ("410", "in vec4 v;", True),
        ("400", "uniform mat4 m;", True),
        ("400", "void main() { gl_VertexID; }", True),
    ],
)
def test_what_a_source_is_written_for(version, text, is_opengl):
    source = read_source(f"#version {version}\n{text}")
    assert is_for_opengl(source, lambda: text) == is_opengl


@pytest.mark.parametrize("declaration", ["in vec4 tint;", "uniform vec4 tint;"])
def test_a_slip_in_vulkan_source_is_an_error_that_names_the_flag(declaration):
    source = SLIP.format(450, declaration)
    error = refusal(source, "a.frag")
    assert error.startswith("a.frag:3:") and error.endswith("-target-env opengl accepts it")
    assert "OriginLowerLeft" in listing(source, "a.frag", target_env="opengl")


def test_the_flag_is_not_named_where_it_would_not_help():
    assert "-target-env" not in refusal(SLIP.format(450, ""), "a.frag")


def test_comments_and_dead_branches_are_no_evidence():
    declaration = "#ifdef VULKAN\nlayout(set = 1)\n#endif\nuniform vec4 tint; // gl_VertexIndex"
    assert "OriginLowerLeft" in listing(SLIP.format(330, declaration), "a.frag")


def test_an_old_version_that_insists_on_vulkan_is_told_the_flag():
    source = SLIP.format(330, "#ifndef VULKAN\n#error Vulkan only\n#endif\nvec4 tint;")
    assert refusal(source, "a.frag").endswith("-target-env vulkan1.0 accepts it")
