"""The float contract of `-O`: each shader keeps the result that a careless rewrite would wreck."""

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.instructions import Alu
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.execute import results
from support.expressions import rewritten
from support.float_cases import shader
from support.snippets import arithmetic, from_glsl, instructions


def optimized(source):
    """By way of the text and back through SPIR-V, so that nothing may be lost in either."""
    parsed = parse_shader(print_shader(source))
    optimize(parsed, Context())
    return import_spirv(emit_spirv(parse_shader(print_shader(parsed))))


def result(compiled, values):
    [block] = results(compiled, values).values()
    return block["r"]


def translation(x):
    return [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, x, 0, 0, 1]


FAR = {"x": 2**24, "o": 2**24, "d": 0.25, "p": [2**24, 2**24 + 2], "s": 1, "t": 1}
HUGE = {"x": 0, "v": [1e30, 1e30], "s": 1e20, "t": 1e20}
CAMERA = {"view": translation(-1e7), "model": translation(1e7), "vertex": [0.25, 0, 0, 1]}
HALF = {"n": [200, 0, 0], "q": [400, 0, 0]}

# The shader, its inputs, and r.x.
CASES = [
    ("r.xy = (p - o) + d", FAR, 0.25),
    ("r.xy = d + (p - o)", FAR, 0.25),
    ("r.xy = (p - o) + 0.25", FAR, 0.25),
    ("r.xy = (p - 16777216.0) + d", FAR, 0.25),
    ("r.xy = (p * s - o * t) + d * s", FAR, 0.25),
    ("r.x = ((x - 16777216.0) + d) + 2", FAR, 2.25),
    ("r.xy = vec2((dvec2(p) - od) + dd)", {"p": [2**60] * 2, "od": 2**60, "dd": 0.25}, 0.25),
    ("r.x = 1 / guard(x - 40)", {"x": 40}, 1e6),
    (
        """[[unroll]] for (int k = 0; k < 2; k++) {
            float local = x - 40.0 * float(k + 1); r[k] = 1.0 / (d + (local + 1e-6)); }""",
        {"x": 40, "d": 0},
        1e6,
    ),
    ("r.xy = (v - vec2(1, 40)).yx + 1e-6", {"v": [1, 40]}, 1e-6),
    ("r.x = (x + 12582912.0) - 12582912.0", {"x": 2.25}, 2),
    ("r.x = (x + 3e38) + 3e38", {"x": -3e38}, 3e38),
    ("r.x = x * 1e20 * 1e20", HUGE, 0),
    ("r.x = boost(boost(x))", HUGE, 0),
    ("r.x = x / 1e-20 / 1e-20", HUGE, 0),
    ("r.xy = v * 1e-25 * 1e-25", HUGE, 1e-20),
    ("r.xy = v * 1e-30 * s", HUGE, 1e20),
    ("r.x = v.x * 1e-30 * s * 2", HUGE, 2e20),
    ("r.x = x * 3e38 + x * 2e38", HUGE, 0),
    ("r.x = exp(x * 3e38)", HUGE, 1),
    ("r.x = float(xd * 1e200lf * 1e200lf)", {"xd": 0}, 0),
    ("r.xy = v / s / t", HUGE, 1e-10),
    ("r.xy = v * 2 / s / t", {**HUGE, "s": 1e25, "t": 1e25}, 2e-20),
    ("r.xy = v * (1 / s) * (1 / t)", {**HUGE, "s": 1e25, "t": 1e25}, 1e-20),
    ("r.xy = vec2(1e4, 2e4) / p / s", {"p": [1e20, 1e20], "s": 1e19}, 1e-35),
    ("r.x = dot(normalize(f16vec3(n)), f16vec3(q))", HALF, 400),
    ("f16vec3 h = f16vec3(n); r.x = h.y * h.x + h.y * h.z", {"n": [4e4, 0.25, 4e4]}, 2e4),
    ("r.x = float16_t(x) * 512.0hf * 512.0hf", {"x": 0.125}, 32768),
    ("r.x = float16_t(x) / 49152.0hf", {"x": 49152}, 1),
    ("mat4 m = view * model; r = m * vertex", CAMERA, 0.25),
    ("mat4 m = view; m *= model; r = m * vertex", CAMERA, 0.25),
    ("mat4 m[2]; m[1] = view * model; r = m[1] * vertex", CAMERA, 0.25),
    ("mat4x3 m = mat4x3(view * model); r.xyz = m * vertex", CAMERA, 0.25),
    ("mat4 m = transpose(view * model); r = vertex * m", CAMERA, 0.25),
    (
        "mat4 m; [[unroll]] for (int k = 0; k < 4; k++) m[k] = view * model[k]; r = m * vertex",
        CAMERA,
        0.25,
    ),
    ("r = combine(view, model) * vertex", CAMERA, 0.25),
    ("r = apply(view * model, vertex)", CAMERA, 0.25),
    ("r.x = fma(fma(x, 1.0, 1e7), 1.0, -1e7)", {"x": 0.25}, 0),
]


@pytest.mark.parametrize(("body", "values", "expected"), CASES)
def test_result_is_kept(body, values, expected):
    assert result(optimized(shader(body)), values)[0] == pytest.approx(expected, rel=1e-4, abs=0)


def test_optimising_twice_keeps_a_named_product():
    twice = optimized(optimized(shader("mat4 m = view * model; r = m * vertex")))
    assert result(twice, CAMERA)[0] == 0.25


@pytest.mark.parametrize(
    ("body", "lanes"),
    [
        ("r = view * model * vertex", {"fmul": 32, "fadd": 24}),
        ("r = viewm * modelm * nm.xyzx", {"fmul": 80, "fadd": 60}),
        ("r.x = (x + 1) + 2", {"fadd": 1}),
        ("r.x = (x - 0.5) + 0.3", {"fadd": 1}),
        ("r.x = x * 1e20 * 1e-10", {"fmul": 1}),
        ("r.xyz = n * s * 2 * t", {"fmul": 5}),
        ("r.xyz = n * s / t", {"fmul": 3, "fdiv": 1}),
        ("r.xyz = n / (s * t) * d", {"fmul": 4, "fdiv": 1}),
        ("r.xyz = abs(n) + abs(s) + abs(t)", {"fabs": 5, "fadd": 4}),
        ("r.x = dot(normalize(n), q)", {"fdot3": 2, "frsq": 1, "fmul": 1}),
        ("r.x = dot(normalize(nm), qm)", {"fdot3": 1, "fnormalize3": 3}),
    ],
)
def test_arithmetic_left(body, lanes):
    assert arithmetic(optimized(shader(body))) == lanes


@pytest.mark.parametrize(
    ("text", "when_wide"),
    [
        ("relaxed(flt(relaxed(flength3(v)), 300.0))", "flt(fdot3(v, v), 90000.0)"),
        ("relaxed(fadd(relaxed(fmul(a, b)), relaxed(fmul(a, c))))", "fmul(a, fadd(b, c))"),
        ("relaxed(fmul(relaxed(fexp2(a)), relaxed(fexp2(b))))", "fexp2(fadd(a, b))"),
        ("relaxed(fdiv(a, 32768.0))", "fmul(a, 3.05176e-05)"),
    ],
)
def test_rules_leave_the_range_of_relaxed_arithmetic_alone(text, when_wide):
    assert rewritten(text) == text
    assert rewritten(text.replace("relaxed", "")) == when_wide


@pytest.mark.parametrize(
    ("expression", "widths"),
    [
        (
            "vec3(fma(a.x, 0.0, a.y), mix(a.x, a.y, 0.0), fma(fma(a.z, 1.0, 1e7), 1.0, -1e7))",
            [1] * 3,
        ),
        ("fma(vec3(a.xy, 2), vec3(-1, 1, 3), vec3(0))", [3]),
        ("vec3(fma(0.1, 10.0, -1.0))", [1]),
        ("fma(m[2], a.zzz, fma(m[1], a.yyy, m[0] * a.x))", [3, 3]),
        ("fma((m * m)[2], a.zzz, fma((m * m)[1], a.yyy, (m * m)[0] * a.x))", [3, 3]),
    ],
)
def test_an_fma_leaves_as_it_came(expression, widths):
    source = f"""#version 450
        layout(location = 0) in vec4 a; layout(location = 0) precise out vec3 o;
        layout(binding = 0) uniform U {{ mat3 m; }};
        void main() {{ o = {expression}; }}"""
    for text in (source, source.replace("precise ", "")):
        found = instructions(optimized(from_glsl(text, "frag")), Alu)
        assert [alu.components for alu in found if alu.op.name == "ffma_weak"] == widths
