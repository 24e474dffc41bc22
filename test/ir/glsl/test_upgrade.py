"""Old GLSL is upgraded after its macros are expanded, and means what it meant."""

import pytest

from support.glsl import listing, outputs, refusal


def test_macros_may_name_wrap_and_define_old_functions():
    source = """#version 120
    #define shade shadow2D
    #define shadow2DShifted(map, at, by) shadow2D(map, at + vec3(by, 0.0))
    #define shadow2DOffset(map, at, by) shadow2DShifted(map, at, vec2(by))
    #define PASTE(a, b) a##b
    uniform sampler2DShadow depths;
    float twice(float x) { return 2.0 * x; }
    void main() {
        gl_FragData[0] = shade(depths, vec3(0.5, 0.5, 9.0));
        gl_FragData[1] = twice(PASTE(shadow, 2D)(depths, vec3(0, 0, -9)).r)
            * shadow2DOffset(depths, vec3(0, 0, -9), ivec2(1, 0));
    }"""
    assert list(outputs(source).values()) == [[0, 0, 0, 1], [2, 2, 2, 2]]


@pytest.mark.parametrize(
    ("version", "expected"), [("100", [100, 1, 0, 0]), ("120", [120, 0, 1, 0])]
)
def test_macros_see_the_sources_own_language(version, expected):
    names = ["GL_ES", "GL_EXT_gpu_shader4", "VULKAN"]
    tests = "".join(f"#ifdef {name}\n, 1\n#else\n, 0\n#endif\n" for name in names)
    source = f"#version {version}\nvoid main() {{ gl_FragColor = vec4(__VERSION__\n{tests}); }}"
    assert outputs(source)["gl_FragColor"] == expected


def test_the_shaders_own_functions_keep_their_meaning():
    source = """#version 120
    uniform sampler2D map;
    vec4 texture(sampler2D s, vec2 at) { return 0.0 * texture2D(s, at) + 1.0; }
    vec4 texture2DLod(sampler2D s, vec2 at, float lod) { return vec4(lod); }
    int round(float x) { return int(x) + 1; }
    void main() {
        gl_FragColor = texture(map, vec2(0)) + texture2DLod(map, vec2(0), 2.0) + float(round(1.0));
    }"""
    assert outputs(source)["gl_FragColor"] == [5] * 4


def test_names_that_became_keywords_beside_the_keywords():
    source = """#version 330
    struct Hit { float sample; };
    layout(shared) uniform Block { float patch; };
    uniform sampler2D texture;
    flat in int index;
    out vec4 o;
    void main() {
        Hit buffer = Hit(2.0);
        float a = 1.0, precise = 3.0;
        o = 0.0 * texture2D(texture, vec2(patch, index)) + buffer.sample * precise;
    }"""
    assert outputs(source)["o"] == [6] * 4


def test_gpu_shader4():
    source = """#version 120
    #extension GL_EXT_gpu_shader4 : require
    uniform sampler2D map;
    varying out vec4 o;
    void main() {
        unsigned int n = 3u;
        o = 0.0 * texelFetch2D(map, textureSize2D(map, 0) - 1, 0) + float(n << 1);
    }"""
    assert outputs(source)["o"] == [6] * 4


def test_the_pragma_makes_every_output_invariant():
    source = """#version 120
    #pragma STDGL invariant(all)
    varying vec4 own;
    void main() { gl_Position = gl_FrontColor = own = gl_Vertex; }"""
    text = listing(source, "a.vert")
    assert "%own Invariant" in text and "%gl_FrontColor Invariant" in text


def test_a_fragment_input_may_repeat_invariant():
    source = """#version 100
    invariant varying mediump vec4 a;
    varying mediump vec4 b;
    invariant b;
    invariant gl_FragColor;
    void main() { gl_FragColor = a + b; }"""
    assert listing(source, "a.frag").count(" Invariant") == 1


def test_a_stage_that_the_version_has_through_an_extension():
    source = """#version 330
    #extension GL_ARB_compute_shader : require
    layout(local_size_x = 2) in;
    void main() {}"""
    assert "LocalSize 2 1 1" in listing(source, "a.comp")


@pytest.mark.parametrize("version", ["120", "300 es"])
def test_an_error_keeps_its_line_after_macros_and_line_directives(version):
    source = f"#version {version}\n#define F(x) (x * \\\n 2)\nint a = F(\n1);\n\nint b = oops;\n"
    assert refusal(source, "a.vert").startswith("a.vert:7:9: error: 'oops'")
    assert refusal(source + "#error stop\n", "a.vert").startswith("a.vert:8:1: error: '#error'")
    line = 51 if version == "120" else 50
    assert refusal(source.replace("int b", "#line 50\nint b"), "a.vert").startswith(
        f"a.vert:{line}:"
    )


def test_a_character_that_glsl_lacks_is_named_as_the_cause():
    error = refusal("#version 120\n// é\nfloat a =\u00a01.0;\n", "a.vert")
    assert error.startswith("a.vert:3:1: error: this line has a character")
