"""flip-matrices on every shape and storage, and on the forms that other passes leave."""

import itertools

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.backend.vec4 import compile_shader, load_assembly
from nirkit.ir.glsl.compiler import compile_glsl
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.printer import print_shader
from support.execute import assert_pass_keeps_results, assert_same_results, results
from support.lowered import from_glsl, lowered, names_in
from support.toolchain import validate

SHAPES = list(itertools.product((2, 3, 4), repeat=2))
ON_REQUEST = ["flip_user_matrices"]


def dots(shader):
    return sum(name.startswith("fdot") for name in names_in(shader))


def legacy(body, declarations=""):
    source = f"#version 120\n{declarations}\nvoid main() {{ {body} }}"
    return import_spirv(compile_glsl(source, "legacy.vert").spirv)


def every_shape(opening, prefix="", closing="", env="vulkan1.1"):
    """One matrix array of each shape, each multiplied and also read by column and by element."""
    members = "".join(f"{prefix} mat{c}x{r} m{c}{r}[2]; {prefix} float k{c}{r};" for c, r in SHAPES)
    outputs = "".join(f"layout(location = {3 * c + r}) out vec{r} o{c}{r};" for c, r in SHAPES)
    code = "".join(
        f"o{c}{r} = m{c}{r}[i] * vec{c}(v); o{c}{r} *= m{c}{r}[0][i] * m{c}{r}[1][1][i] * k{c}{r};"
        for c, r in SHAPES
    )
    inputs = "layout(location = 0) in vec4 v; layout(location = 1) in int i;"
    source = f"#version 450\n{opening}{members}{closing}{inputs}{outputs} void main() {{ {code} }}"
    return import_spirv(compile_glsl(source, "shapes.vert", target_env=env).spirv)


def test_row_major_members_flip_for_free():
    before = every_shape("layout(binding = 0, row_major) uniform U {", closing="};")
    after = assert_pass_keeps_results(before, "flip-matrices")
    assert dots(after) == sum(rows for _, rows in SHAPES)
    assert "transposed" not in after.info and after.variables[0].type is before.variables[0].type


@pytest.mark.parametrize(
    "arguments",
    [
        ("layout(binding = 0) uniform U {", "", "};"),
        ("layout(push_constant, std430) uniform U {", "", "};"),
        ("", "uniform", "", "opengl"),
    ],
)
def test_other_matrices_flip_only_on_request(arguments):
    before = every_shape(*arguments)
    assert dots(lowered(before, options=["flip_matrices"])) == 0
    after = lowered(before, options=ON_REQUEST)
    assert dots(after) == sum(rows for _, rows in SHAPES)
    assert len(after.info["transposed"].split(", ")) == len(SHAPES)
    assert_same_results(before, print_shader(after))
    assert print_shader(lowered(after, options=ON_REQUEST)) == print_shader(after)
    validate(emit_spirv(after), "opengl4.5" if "opengl" in arguments else "vulkan1.1")


def test_a_matrix_inside_an_array_of_structs():
    source = """
        struct Light { float size; mat2x4 basis; vec2 at; };
        layout(binding = 0) uniform U { Light lights[2]; Light sun; float after; } u;
        layout(location = 0) in vec2 v;
        void main() {
            gl_Position = u.lights[1].basis * u.lights[1].at;
            gl_PointSize = u.after * u.sun.basis[1].z * v.x;
        }"""
    before = from_glsl(source, "vert")
    after = lowered(before, options=ON_REQUEST)
    assert after.info["transposed"] == "u.lights.basis"
    assert_same_results(before, after)
    validate(emit_spirv(after))


def test_a_buffer_that_the_shader_may_write_keeps_its_layout():
    source = """
        layout(binding = 0) buffer B { mat4 m; };
        layout(location = 0) in vec4 v;
        void main() { gl_Position = m * v; }"""
    assert dots(lowered(from_glsl(source, "vert"), options=ON_REQUEST)) == 0


@pytest.mark.parametrize("passes", ["", "alu-to-scalar,copy-prop,dce,", "algebraic,", "fuse-ffma,"])
@pytest.mark.parametrize(
    ("product", "count"),
    [
        ("gl_ModelViewMatrix * gl_Vertex", 4),
        ("gl_ModelViewMatrix * vec4(gl_Vertex.xyz, 1.0)", 4),
        ("gl_ProjectionMatrix * (gl_ModelViewMatrix * gl_Vertex)", 8),
        ("vec4(mat3(gl_ModelViewMatrix) * gl_Normal, 1.0)", 3),
        ("gl_ModelViewMatrixTranspose * gl_Vertex", 4),
    ],
)
def test_forms_of_a_product(passes, product, count):
    before = legacy(f"gl_Position = {product};")
    after = assert_pass_keeps_results(before, f"copy-prop,{passes}flip-matrices")
    assert dots(after) == count
    assert not {"fmul", "fadd", "ffma"} & set(names_in(after))


@pytest.mark.parametrize(
    ("body", "declarations"),
    [
        ("gl_Position = gl_ModelViewMatrix * gl_Vertex;", "invariant gl_Position;"),
        ("gl_Position = gl_ModelViewMatrix[0] * gl_Color.x + gl_ProjectionMatrix[1] * 2.0;", ""),
        ("gl_Position = gl_TextureMatrix[0][0] * gl_Color.x + gl_TextureMatrix[1][1] * 2.0;", ""),
        ("gl_Position = gl_ModelViewMatrix[0].wzyx * gl_Color.x + gl_ModelViewMatrix[1];", ""),
    ],
)
def test_near_misses(body, declarations):
    after = lowered(legacy(body, declarations), "vec4")
    assert dots(after) == 0
    assert not any(variable.name.endswith("Transpose") for variable in after.variables)


def test_a_short_partner_array_grows():
    text = print_shader(
        legacy("gl_Position = gl_TextureMatrix[5] * gl_TextureMatrixTranspose[0][1];")
    )
    lines = text.splitlines()
    short = [x.replace("[8]", "[1]") if "MatrixTranspose (" in x else x for x in lines]
    after = lowered("\n".join(short), options=["flip_matrices"])
    assert_same_results(text, after)
    assert dots(after) == 4
    assert "mat4[6] gl_TextureMatrixTranspose" in print_shader(after)


@pytest.mark.parametrize(
    "product", ["m * v", "v * m", "m * vec4(v.xyz, 1.0)", "vec4(v.xyz, 1) * m"]
)
def test_a_row_major_matrix_is_loaded_by_rows_either_way(product):
    source = f"""
        layout(binding = 0, row_major) uniform U {{ mat4 m; }};
        layout(location = 0) in vec4 v;
        void main() {{ gl_Position = {product}; }}"""
    before = from_glsl(source, "vert")
    after = lowered(before, "vec4")
    assert names_in(after).count("load_ubo") == 4
    assert names_in(after).count("vec4") <= 2
    assert_same_results(before, after)


def test_a_point_takes_one_instruction_for_each_row():
    before = legacy("gl_Position = gl_ModelViewMatrix * vec4(gl_Normal, 1.0);")
    after = lowered(before, "vec4")
    assert [name for name in names_in(after) if name[0] == "f"] == ["fdph"] * 4
    assembly = compile_shader(after)
    assert assembly.count("fdph") == 4 and "mov" not in assembly
    assert_same_results(before, load_assembly(assembly, "point.vec4"))
    assert "fdph" not in names_in(lowered(before, options=["flip_matrices"]))


def test_the_option_alone_flips_beside_an_invariant_product():
    before = legacy(
        "gl_Position = gl_ModelViewMatrix * gl_Vertex; tint = gl_ModelViewMatrix * gl_Color;",
        "invariant gl_Position; varying vec4 tint;",
    )
    after = lowered(before, options=["flip_matrices"])
    assert dots(after) == 4 and names_in(after).count("fmat4x4_vec") == 1
    assert_same_results(before, after)


def uniforms(shader):
    return {v.name: v.type.name for v in shader.variables if "Matrix" in v.name}


def test_the_normal_matrix_flips_on_request():
    before = legacy("gl_Position = vec4(gl_NormalMatrix * gl_Normal, 1.0);")
    assert dots(lowered(before, options=["flip_matrices"])) == 0  # no host has a partner for it
    after = lowered(before, options=ON_REQUEST)
    assert dots(after) == 3 and after.info["transposed"] == "gl_NormalMatrix"
    assert_same_results(before, after)


@pytest.mark.parametrize(
    ("product", "declared"),
    [
        ("gl_TextureMatrix[0] * gl_Vertex", {"gl_TextureMatrixTranspose": "mat4[1]"}),
        (
            "gl_TextureMatrix[int(gl_Color.x > 0.0)] * gl_Vertex",
            {"gl_TextureMatrixTranspose": "mat4[8]"},
        ),
        (
            "gl_TextureMatrix[2] * gl_Vertex * gl_TextureMatrix[7][1]",
            {"gl_TextureMatrix": "mat4[8]", "gl_TextureMatrixTranspose": "mat4[3]"},
        ),
    ],
)
def test_only_what_is_read_keeps_its_slots(product, declared):
    before = legacy(f"gl_Position = {product};")
    after = lowered(before, "vec4")
    assert uniforms(after) == declared
    assert ("base=32" in print_shader(after)) == (len(declared) == 2)
    assert_same_results(before, after)
    given = {"gl_TextureMatrix": list(range(128)), "gl_Vertex": [1, 2, 3, 4]}
    assert results(before, given) == results(after, given)
