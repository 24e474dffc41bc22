import re

import pytest

from nirkit.ir.glsl.compiler import compile_glsl
from support.glsl import listing, outputs, refusal
from support.toolchain import disassemble

MODERN = "#version 450\nlayout(location = 0) out vec4 colour;\n"
SHADER_TEST = """[require]
GLSL >= 1.30

[vertex shader passthrough]

[fragment shader]
uint twice(uint x);
void main() { gl_FragColor = vec4(twice(uint(gl_FragCoord.x))); }

[fragment shader]
uint twice(uint x) { return x << 1; }

[test]
draw rect -1 -1 2 2
"""


def names(text):
    return set(re.findall(r'Op(?:Member)?Name .*"(\w+)', text))


def test_vulkan_source_with_a_macro_and_an_entry_name():
    source = MODERN + "void main() { colour = vec4(N); }"
    text = listing(source, "a.frag.glsl", "vulkan1.0", defines=["N=7"], entry="shade")
    assert re.search('OpEntryPoint Fragment .* "shade"', text)
    assert "OriginUpperLeft" in text and "%float 7" in text


@pytest.mark.parametrize(
    ("path", "extension", "statement", "version"),
    [
        ("a.comp", "GL_KHR_shader_subgroup_basic", "subgroupElect();", "1.3"),
        ("a.comp", "GL_KHR_shader_subgroup_basic", "uint size = gl_SubgroupSize;", "1.3"),
        ("a.rgen", "GL_EXT_ray_tracing", "uvec3 id = gl_LaunchIDEXT;", "1.5"),
    ],
)
def test_the_version_is_raised_as_far_as_needed(path, extension, statement, version):
    source = f"#version 460\n#extension {extension} : require\nvoid main() {{ {statement} }}"
    assert f"Version: {version}" in listing(source, path, "vulkan1.2")


SHARED_BLOCK = """#version 460
#extension GL_EXT_shared_memory_block : require
shared S { uint x; };
layout(binding = 1) buffer B { uint a; };
void main() { x = a; barrier(); a = x; }"""
MEMORY_MODEL = """#version 460
#pragma use_vulkan_memory_model
#extension GL_KHR_memory_scope_semantics : require
layout(binding = 1) coherent buffer B { uint a; };
void main() { a++; }"""


@pytest.mark.parametrize(("source", "version"), [(SHARED_BLOCK, "1.5"), (MEMORY_MODEL, "1.3")])
def test_only_a_version_that_was_not_asked_for_is_raised(source, version):
    assert f"Version: {version}" in listing(source, "a.comp", "vulkan1.2")
    assert "SPIR-V" in refusal(source, "a.comp", target_env="vulkan1.0")


def test_vulkan_1_4():
    assert "Version: 1.6" in listing(MEMORY_MODEL, "a.comp", "vulkan1.3", target_env="vulkan1.4")


@pytest.mark.parametrize("env", ["vulkan1.0", "opengl"])
def test_a_string_may_look_like_a_comment(env):
    strings = ["a /* b */ c %d", "http://x attribute %d"]
    calls = "".join(f'debugPrintfEXT("{each}", 1);\n' for each in strings)
    source = f"#version 450\n#extension GL_EXT_debug_printf : require\nvoid main() {{\n{calls}}}"
    text = disassemble(compile_glsl(source, "a.comp", target_env=env).spirv)
    assert re.findall('OpString "(.*)"', text) == strings


@pytest.mark.parametrize(("version", "expected"), [("330", 2), ("120", 2), ("300 es", 1)])
def test_a_backslash_continues_a_comment_only_where_the_version_says_so(version, expected):
    source = f"""#version {version}
    out highp vec4 o;
    void main() {{
        o = vec4(1.0); // C:\\shaders\\
        o = vec4(2.0);
    }}"""
    assert outputs(source)["o"] == [expected] * 4


def test_includes_are_found_and_listed(tmp_path):
    (tmp_path / "lib dir").mkdir()
    near, far = tmp_path / "near.h", tmp_path / "lib dir" / "far$.h"
    near.write_text('#include "far$.h"\n')
    far.write_text("const float K = 2.0;\n")
    source = MODERN + '#include "near.h"\nvoid main() { colour = vec4(K); }'
    arguments = {"path": str(tmp_path / "a.frag"), "include_folders": [str(far.parent)]}
    assert sorted(compile_glsl(source, **arguments).includes) == [str(far), str(near)]
    far.write_text("\nconst float K = nothing;\n")
    assert refusal(source, **arguments).startswith(f"{far}:2:17: error: 'nothing': undeclared")


@pytest.mark.parametrize("version", ["100", "120", "150", "300 es", "330", "450"])
def test_errors_give_the_users_line(version):
    source = f"/* a\nb */\n#version {version}\nvec4 u;\nvoid main() {{\n  vec4 v = oops;\n}}"
    assert refusal(source, "a.vert").splitlines()[:3] == [
        "a.vert:6:12: error: 'oops': undeclared identifier",
        "  vec4 v = oops;",
        "           ^",
    ]


def test_an_error_in_vulkan_source_is_not_blamed_on_its_dialect():
    source = "#version 150\nvoid main() {\nint i = gl_VertexIndex;\noops;\n}"
    assert refusal(source, "a.vert").startswith("a.vert:4:1: error: 'oops'")


def test_old_built_ins_keep_their_names():
    source = """
    attribute vec3 offset;
    varying float depth;
    void main() {
        gl_Position = ftransform() + gl_ProjectionMatrixInverseTranspose * vec4(offset, 0.0);
        gl_TexCoord[1] = gl_TextureMatrix[gl_MaxTextureCoords - 1] * gl_MultiTexCoord0;
        gl_LightSourceParameters light = gl_LightSource[0];
        gl_FrontColor = gl_Color * light.diffuse;  // gl_Fog is only mentioned
        depth = gl_DepthRange.far;
    }"""
    text = listing(source, "a.vert")
    expected = "gl_Vertex gl_ModelViewProjectionMatrix gl_TextureMatrix gl_LightSourceParameters"
    assert names(text) >= {*expected.split(), "gl_TexCoord", "gl_FrontColor", "offset"}
    assert "gl_Fog" not in text and "nirkit" not in text
    assert "OpTypeArray %v4float %uint_2" in text


def test_es_source_with_names_that_became_keywords():
    source = """#version 100
    #extension GL_OES_standard_derivatives : require
    #if !defined(GL_ES) || __VERSION__ != 100 || !GL_OES_standard_derivatives
    #error the upgrade shows
    #endif
    precision mediump float;
    uniform sampler2D texture;
    varying vec2 uv;
    float round(float x) { return floor(x + 0.5); }
    void main() {
        vec4 buffer, sample = texture2D(texture, dFdx(uv));
        buffer = sample;
        gl_FragColor = sample * round(uv.x);
    }"""
    text = listing(source, "a.frag")
    assert names(text) >= {"texture", "sample", "buffer", "round", "gl_FragColor"}
    assert "OpImageSampleImplicitLod" in text and "OpFunctionCall" in text


def test_old_shadow_lookups_give_a_vector():
    source = """#version 120
    uniform sampler2DShadow map;
    varying vec4 gl_TexCoord[3];
    void main() { gl_FragData[1] = shadow2DProj(map, (gl_TexCoord[2])).rrra; }"""
    assert "OpImageSampleProjDrefImplicitLod" in listing(source, "a.frag")


def test_shader_test_sections_are_linked_at_the_required_version():
    assert "OpShiftLeftLogical" in listing(SHADER_TEST, "a.shader_test", stage="frag")
    assert "piglit_vertex" in listing(SHADER_TEST, "a.shader_test", stage="vert")


def test_shader_test_errors():
    assert "choose with -stage: vert, frag" in refusal(SHADER_TEST, "a.shader_test")
    assert "there is no geom shader" in refusal(SHADER_TEST, "a.shader_test", stage="geom")
    broken = SHADER_TEST.replace("x << 1", "y")
    assert refusal(broken, "a.shader_test", stage="frag").startswith("a.shader_test:11:")


def test_no_stage_and_no_glslang(monkeypatch):
    assert "-stage frag" in refusal(MODERN, "a.glsl")
    monkeypatch.setenv("PATH", "")
    assert "install glslang-tools" in refusal(MODERN, "a.frag")
