"""Recognising, regrouping and re-forming matrix products."""

import pytest

from nirkit.passes.analysis.matrix_products import find_products
from nirkit.passes.context import Context
from support.execute import assert_pass_keeps_results
from support.snippets import arithmetic, from_glsl

INTO_SSA = "propagate-invariant,lower-vars-to-ssa,copy-prop-vars,copy-prop,dce"
MATRIX_VECTOR, MATRIX_MATRIX = 28, 112


def vertex_shader(statements, declarations=""):
    source = f"""#version 450
        layout(binding = 0) uniform Camera {{ mat4 P, V, M; mat3x4 N; }};
        layout(location = 0) in vec4 v;
        layout(location = 1) in vec4 w;
        layout(location = 0) out vec4 other;
        {declarations}
        void main() {{ {statements} }}"""
    return from_glsl(source, "vert")


def regrouped(statements, declarations="", first="dce", context=None):
    passes = f"{INTO_SSA},{first},split-matrix-products,reassociate-matrices,copy-prop,dce"
    shader = vertex_shader(statements, declarations)
    return assert_pass_keeps_results(shader, passes, context=context)


@pytest.mark.parametrize("first", ["dce", "alu-to-scalar,copy-prop,dce"])
@pytest.mark.parametrize(
    ("statements", "cost"),
    [
        ("gl_Position = P * V * M * v;", 3 * MATRIX_VECTOR),
        ("mat4 m = V * M; gl_Position = m * v; other = m * w;", MATRIX_MATRIX + 2 * MATRIX_VECTOR),
        ("mat4 m = V * M; gl_Position = P * m * v;", MATRIX_MATRIX + 2 * MATRIX_VECTOR),
        ("mat4 m = P * V; gl_Position = m * M * v;", MATRIX_MATRIX + 2 * MATRIX_VECTOR),
        ("gl_Position = P * N * v.xyz;", MATRIX_VECTOR + 20),
        ("gl_Position = vec4(mat3(V * M) * v.xyz, 1);", 20 + 21),
        # The author's own grouping stays.
        ("gl_Position = P * (V * M) * v;", 2 * MATRIX_MATRIX + MATRIX_VECTOR),
        # Three columns of the product are needed anyway.
        (
            "mat4 m = V * M; gl_Position = m * v; other = max(m[0], max(m[1], m[2]));",
            MATRIX_MATRIX + MATRIX_VECTOR + 8,
        ),
    ],
)
def test_chain(statements, cost, first):
    assert arithmetic(regrouped(statements, first=first)).total() == cost


def test_a_product_is_not_moved_into_a_loop():
    loop = "mat4 m = V * M; vec4 p = v; for (int k = 0; k < 9; k++) p = m * p; gl_Position = p;"
    assert arithmetic(regrouped(loop))["fmul"] == 64 + 16


@pytest.mark.parametrize("setting", [("exact", True), ("reassociate", False)])
def test_regrouping_can_be_turned_off(setting):
    context = Context()
    setattr(context, *setting)
    shader = regrouped("gl_Position = V * M * v;", context=context)
    assert arithmetic(shader).total() == MATRIX_MATRIX + MATRIX_VECTOR


def test_only_the_invariant_product_stays_whole():
    shader = regrouped("gl_Position = V * M * v; other = P * M * w;", "invariant gl_Position;")
    assert arithmetic(shader) == {"fmat4x4_col": 16, "fmat4x4_vec": 4, "fmul": 32, "fadd": 24}


def test_only_the_invariant_inverse_stays_whole():
    statements = "gl_Position = inverse(V)[1] * determinant(M); other = inverse(P)[2];"
    names = arithmetic(regrouped(statements, "invariant gl_Position;"))
    assert names["finverse4_col1"] == 4 and names["fdeterminant4"]
    assert "finverse4_col2" not in names and names["frcp"] == 1


@pytest.mark.parametrize("size", [2, 3, 4])
def test_lowering_an_exact_inverse_keeps_its_bits(size):
    context = Context()
    context.options = {"lower_geometry"}
    columns = " + ".join(f"inverse(m)[{index}] * v[{index}]" for index in range(size))
    statements = f"mat{size} m = mat{size}(M); gl_Position = ({columns} + determinant(m)).xyxy;"
    statements = statements.replace(".xyxy", {2: ".xyxy", 3: ".xyzx", 4: ""}[size])
    shader = vertex_shader(statements, "invariant gl_Position;")
    shader = assert_pass_keeps_results(shader, f"{INTO_SSA},lower-alu", True, context=context)
    assert not any("inverse" in name or "determinant" in name for name in arithmetic(shader))


@pytest.mark.parametrize(
    ("expression", "formed"),
    [
        ("M * v", {"fmat4x4_vec": 4}),
        ("v * M", {"fvec_mat4x4": 4}),
        ("v * transpose(M)", {"fmat4x4_vec": 4}),
        ("vec4(v * N, 0)", {"fvec_mat3x4": 3}),
        ("sin(v) * w.x + cos(v) * v.y", {"fsin": 4, "fcos": 4, "fmul": 8, "fadd": 4}),
    ],
)
def test_form(expression, formed):
    shader = vertex_shader(f"gl_Position = {expression};")
    assert (
        arithmetic(assert_pass_keeps_results(shader, f"{INTO_SSA},form-matrix-products")) == formed
    )


def test_exact_columns_are_recognised_but_not_formed():
    shader = vertex_shader("precise vec4 p = M[0] * v.x + M[1] * v.y; gl_Position = p;")
    shader = assert_pass_keeps_results(shader, f"{INTO_SSA},form-matrix-products", exact=True)
    assert arithmetic(shader) == {"fmul": 8, "fadd": 4}
    [product] = find_products(shader.functions[0])
    assert (len(product.results), len(product.vector)) == (4, 2)


def test_a_row_that_feeds_another_is_not_formed_with_it():
    shader = vertex_shader("float p = dot(v, w); other.x = dot(vec4(p, v.zwx), w);")
    shader = assert_pass_keeps_results(shader, f"{INTO_SSA},form-matrix-products")
    assert arithmetic(shader) == {"fdot4": 2}
