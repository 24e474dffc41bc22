"""OpenGL's loose `bool` uniforms are stored as integers."""

import nirkit
from support.toolchain import validate

SOURCE = """#version 130
struct S { bool on; float x; };
uniform bool flag; uniform bvec2 two; uniform S s; uniform bool preset = true;
void main() { S t = s; gl_FragColor = vec4(flag, two.y, t.on ? t.x : 0.0, preset); }
"""


def test_they_are_valid_and_any_other_number_than_0_is_true(tmp_path):
    (tmp_path / "a.frag").write_text(SOURCE)
    shader = nirkit.load(tmp_path / "a.frag")
    inputs = {"flag": 2, "two": [1, 0], "s": {"on": True, "x": 0.5}}
    assert nirkit.interpret(shader, inputs)["outputs"]["gl_FragColor"][0] == [1, 0, 0.5, 1]
    validate(nirkit.emit(shader), "opengl4.5")
