"""nirc -link and nir-link as a user calls them, but in this process."""

import json
from pathlib import Path

import pytest

import nirkit
from nirkit.tools import nir_import, nir_link, nir_stats
from nirkit.tools.driver.pipelines import plan_pipelines
from nirkit.tools.nirc import main
from support.linking import declared, module_of
from support.toolchain import validate

VERTEX = """layout(location=0) out vec3 dead; layout(location=1) out vec2 uv;
    void main() { gl_Position = p; dead = q.xyz; uv = q.zw; }"""
FRAGMENT = "layout(location=1) in vec2 uv; void main() { o = uv.xyxy; }"
OPENGL_VERTEX = """in vec4 p; out float aside; out vec2 uv; out Data { vec4 tint; } sent;
    uniform sampler2D height; uniform sampler2D both;
    void main() { aside = p.z; uv = p.xy; sent.tint = texture(height, uv) * texture(both, uv);
        gl_Position = p; }
"""
OPENGL_FRAGMENT = """in Data { vec4 tint; } got; in vec2 uv; out vec4 o;
    uniform sampler2D albedo; uniform sampler2D both;
    void main() { o = got.tint * texture(albedo, uv) * texture(both, uv); }
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in").mkdir()
    Path("in/a.vert.spv").write_bytes(module_of("vert", VERTEX))
    Path("in/a.frag.spv").write_bytes(module_of("frag", FRAGMENT))


def nirc(line):
    return main(line.split())


def varyings(path, direction, env="vulkan1.2"):
    validate(Path(path).read_bytes(), env)
    return declared(nirkit.load(path), direction)


def test_stages_come_in_any_order_and_any_format():
    assert nir_import.main(["in/a.vert.spv", "-o", "b.nir"]) == 0
    assert nirc("-O -link -verify -strip in/a.frag.spv b.nir -o out") == 0
    assert varyings("out/b.nir.spv", "out") == varyings("out/a.frag.spv", "in") == ["vec2  0"]


def test_without_the_flag_interfaces_stay():
    assert nirc("-O in -o out") == 0
    assert varyings("out/a.vert.spv", "out") == ["vec3 dead 0", "vec2 uv 1"]
    assert nirc("-O in/a.vert.spv in/a.frag.spv -o out") == 2


def test_a_folder_is_grouped_by_name(capsys):
    Path("in/b.vert.spv").write_bytes(module_of("vert", VERTEX))
    Path("in/a.comp.spv").write_bytes(module_of("comp", "void main() {}"))
    assert nirc("-link -j 2 in -o out") == 0
    assert varyings("out/a.vert.spv", "out") == ["vec2 uv 0"]
    assert varyings("out/b.vert.spv", "out") == ["vec3 dead 0", "vec2 uv 1"]
    assert Path("out/a.comp.spv").exists()
    assert capsys.readouterr().err.startswith("in/b.vert.spv: warning: this has no partner")


def test_the_suffix_of_a_format_does_not_part_a_group():
    names = ["b.vs.hlsl", "b.ps.hlsl.spv", "c.vert.glsl", "c.frag.spv.nir"]
    for name in names:
        Path("in", name).touch()
    plan = plan_pipelines(["in"], "out", ".spv", "")
    assert [[Path(task.source).name[0] for task in tasks] for tasks in plan] == [
        [stem, stem] for stem in "abc"
    ]


def test_each_output_depends_on_every_stage_and_header(capsys):
    Path("in/a.frag.spv").unlink()
    Path("in/a.frag").write_text(
        f'#version 450\n#include "use.h"\nlayout(location=0) out vec4 o;\n{FRAGMENT}'.replace(
            "uv.xyxy", "USE"
        )
    )
    for use, left, cached in [
        ("uv.xyxy", "vec2", 0),
        ("uv.xyxy", "vec2", 2),
        ("uv.yyyy", "float", 0),
    ]:
        Path("in/use.h").write_text(f"#define USE {use}\n")
        assert nirc("-link -MD -cache cache in -o out") == 0
        assert f"{cached} from the cache" in capsys.readouterr().err
        assert varyings("out/a.vert.spv", "out") == [f"{left} uv 0"]
        rule = Path("out/a.vert.spv.d").read_text().splitlines()[0]
        assert rule == "out/a.vert.spv: in/a.vert.spv in/a.frag in/use.h"


@pytest.mark.parametrize(
    ("input", "message"),
    [
        ("layout(location=2) in vec2 uv;", "nothing in in/a.vert.spv writes the input 'uv'"),
        ("layout(location=1) flat in ivec2 uv;", "is ivec2, but in/a.vert.spv writes 'uv'"),
        ("layout(location=1) in vec3 uv;", "is vec3, but in/a.vert.spv writes 'uv'"),
    ],
)
def test_stages_that_do_not_fit_are_an_error_and_give_no_output(input, message, capsys):
    Path("b.spv").write_bytes(module_of("frag", input + "void main() { o = vec4(length(uv)); }"))
    assert nirc("-link in/a.vert.spv b.spv -o out") == 1
    said = capsys.readouterr().err
    assert said.startswith("b.spv: error: ") and message in said
    assert not list(Path("out").iterdir())


@pytest.mark.parametrize(
    ("stage", "message"), [("vert", "cannot follow the vertex shader"), ("comp", "is no stage of")]
)
def test_stages_must_make_one_pipeline(stage, message, capsys):
    Path("b.spv").write_bytes(module_of(stage, "void main() {}"))
    assert nirc("-link in/a.vert.spv b.spv -o out") == 1
    assert message in capsys.readouterr().err


def test_a_stage_that_cannot_be_written_leaves_its_partner_as_it_was(capsys):
    Path("out/a.frag.spv").mkdir(parents=True)
    Path("out/a.vert.spv").write_text("old")
    assert nirc("-link in/a.vert.spv in/a.frag.spv -o out") == 1
    assert "out/a.frag.spv: error: cannot write" in capsys.readouterr().err
    assert Path("out/a.vert.spv").read_text() == "old"
    assert sorted(path.name for path in Path("out").iterdir()) == ["a.frag.spv", "a.vert.spv"]


def test_two_stages_are_not_written_to_one_file(capsys):
    Path("out").mkdir()
    Path("out/a.frag.spv").symlink_to("a.vert.spv")
    assert nirc("-link in/a.vert.spv in/a.frag.spv -o out") == 1
    assert "this is the same file as" in capsys.readouterr().err
    assert not Path("out/a.vert.spv").exists()


@pytest.mark.parametrize(
    ("first", "second", "clashes"),
    [
        (("uniform vec4 a", "a"), ("uniform vec4 a[3]", "a[0]"), True),
        (("uniform vec4 a[2][3]", "a[0][0]"), ("uniform vec4 a[3][2]", "a[0][0]"), True),
        (("uniform B { vec4 x; }", "x"), ("uniform B { vec4 y; vec4 x; }", "x"), True),
        (("layout(location=1) uniform float a", "a"), ("uniform vec4 a", "a"), True),
        (("uniform B { vec4 x[2], y; }", "y"), ("uniform B { vec4 x[4], y; }", "y"), True),
        (("uniform B { mat4 m; }", "m"), ("layout(row_major) uniform B { mat4 m; }", "m"), True),
        (("uniform Light { vec4 x; }", "x"), ("uniform vec4 Light", "Light"), False),
        (("uniform vec4 a[2]", "a[0]"), ("uniform vec4 a[3]", "a[2]"), False),
    ],
)
def test_one_opengl_uniform_has_one_type(first, second, clashes, capsys):
    for name, output, (declaration, use) in (
        ("a.vert", "gl_Position", first),
        ("a.frag", "o", second),
    ):
        body = f"out vec4 o; {declaration}; void main() {{ {output} = vec4({use}); }}"
        Path(name).write_text(f"#version 450\n{body}")
    assert nirc("-link -target-env opengl a.vert a.frag -o out") == clashes
    assert ("error: the uniform" in capsys.readouterr().err) == clashes


def test_opengl_links_varyings_and_uniforms_by_name():
    sections = f"[vertex shader]\n{OPENGL_VERTEX}[fragment shader]\n{OPENGL_FRAGMENT}"
    Path("a.shader_test").write_text(f"[require]\nGLSL >= 3.30\n{sections}")
    assert nirc("-O -link -verify a.shader_test -o out") == 0
    vertex, fragment = "out/a.shader_test.vert.spv", "out/a.shader_test.frag.spv"
    written = varyings(vertex, "out", "opengl4.5")
    assert written == varyings(fragment, "in", "opengl4.5") == ["vec4 tint 0", "vec2 uv 1"]
    bindings = {
        (variable.name, variable.binding)
        for path in (vertex, fragment)
        for variable in nirkit.load(path).variables
        if variable.binding >= 0
    }
    assert bindings == {("albedo", 0), ("both", 1), ("height", 2)}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("uv", "st"), "nothing in a.vert.nir writes the input 'st'"),
        (("vec4 tint", "vec4 tint; int k"), "but a.vert.nir writes it as"),
        (("tint", "hue"), "{ vec4 hue }, but a.vert.nir writes it as"),
        (("sampler2D both", "sampler2DRect both"), "the uniform 'both' is sampler2DRect, but"),
    ],
)
def test_opengl_names_must_match_in_text_too(edit, message, capsys):
    fragment = OPENGL_FRAGMENT.replace(*edit).replace("int k", "flat int k")
    for name, text in (("a.vert", OPENGL_VERTEX), ("a.frag", fragment)):
        Path(name).write_text(f"#version 330\n{text}")
        assert nir_import.main([name, "-o", f"{name}.nir"]) == 0
    assert nir_link.main(["a.vert.nir", "a.frag.nir", "-o", "out"]) == 1
    assert message in capsys.readouterr().err


def test_old_opengls_colours_are_built_ins_and_stay():
    Path("a.vert").write_text(
        """#version 120
        varying float dead;
        void main() { dead = 1.0; gl_FrontColor = vec4(1); gl_BackColor = vec4(0); }"""
    )
    Path("a.frag").write_text("#version 120\nvoid main() { gl_FragColor = gl_Color; }")
    assert nirc("-O -link a.vert a.frag -o out") == 0
    assert varyings("out/a.frag.spv", "in", "opengl4.5") == ["vec4 gl_Color 1"]
    written = varyings("out/a.vert.spv", "out", "opengl4.5")
    assert written == ["vec4 gl_FrontColor 1", "vec4 gl_BackColor 12"]


def test_nir_stats_counts_varyings(capsys):
    assert nirc("-link in -o out") == 0
    assert nir_stats.main(["-json", "in", "out"]) == 0
    measures = json.loads(capsys.readouterr().out)["measures"]
    assert [measures["varyings"][side] for side in ("before", "after")] == [7, 4]
    assert [measures["locations"][side] for side in ("before", "after")] == [3, 2]
