"""On inputs of mixed magnitudes, the comparison holds a rewrite to the float contract."""

import pytest

from nirkit.ir.exec.compare import compare
from nirkit.ir.exec.mixed import mixed_seeds
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.float_cases import shader

HALVES = "f16vec3 a = f16vec3(n), b = f16vec3(q); "
FORBIDDEN = [
    ("r.xy = (p - o) + d", "r.xy = p + (d - o)"),
    ("r.x = (x - o) + d", "r.x = x + (d - o)"),
    ("r.x = (x + o) + d", "r.x = x + (o + d)"),
    ("r.x = float((xd - od) + dd)", "r.x = float(xd + (dd - od))"),
    ("r.x = 1 / (d + ((x - 40) + 1e-6))", "r.x = 1 / (d + (x - 40))"),
    ("r.x = (x + 300.5) + 1e-6", "r.x = x + 300.5"),
    ("r.x = x * 1e20 * 1e20", "r.x = x * uintBitsToFloat(0x7f800000)"),
    ("r.x = x * 1e-25 * 1e-25", "r.x = 0"),
    ("r.xy = v / s / t", "r.xy = v / (s * t)"),
    ("r.x = float(xd / od / dd > 0)", "r.x = float(xd / (od * dd) > 0)"),
    (HALVES + "r.x = dot(normalize(a), b)", HALVES + "r.x = dot(a, b) * inversesqrt(dot(a, a))"),
    ("r.x = dot(normalize(nm), qm)", "r.x = dot(nm, qm) * inversesqrt(dot(nm, nm))"),
    ("mat4 m = view * model; r = m * vertex", "r = view * (model * vertex)"),
    ("r = apply(view * model, vertex)", "r = view * (model * vertex)"),
    ("mat4 m = view * model; r = vertex * m", "r = (vertex * view) * model"),
    ("r.x = fma(fma(x, 1.0, 1e7), 1.0, -1e7)", "r.x = x"),
]
ALLOWED = [
    ("r = view * model * vertex", "r = view * (model * vertex)"),
    (
        "r.xy = mat2(1, 0, x, 1) * mat2(1, 0, -x, 1) * v + 40",
        "r.xy = mat2(1, 0, x, 1) * (mat2(1, 0, -x, 1) * v) + 40",
    ),
    ("r.xy = v * s * t", "r.xy = v * (s * t)"),
    ("r.xy = v * s / t", "r.xy = v * (s / t)"),
    ("r.x = (x - 0.5) + 0.3", "r.x = x - 0.2"),
    ("r.xy = (abs(p) + abs(o)) + abs(d)", "r.xy = abs(p) + (abs(o) + abs(d))"),
    ("r.x = dot(normalize(n), q)", "r.x = dot(n, q) * inversesqrt(dot(n, n))"),
    ("r.x = dot(v, p) + dot(n.xy, q.xy)", "r.x = fma(n.y, q.y, fma(n.x, q.x, dot(v, p)))"),
    ("r.x = fma(x, s, t)", "r.x = x * s + t"),
]


@pytest.mark.parametrize(("before", "after"), FORBIDDEN)
def test_what_the_contract_forbids_is_noticed(before, after):
    assert compare(shader(before), shader(after)).verdict == "different"


@pytest.mark.parametrize(("before", "after"), ALLOWED)
def test_what_the_contract_allows_passes(before, after):
    found = compare(shader(before), shader(after))
    assert found.verdict == "same", found.message


@pytest.mark.parametrize(
    ("rule", "body"),
    [
        ("fadd(fsub(a, b), c) => fsub(fadd(a, c), b)", "r.x = (x - o) + d"),
        ("fdiv(fdiv(a, b), c) => fdiv(a, fmul(b, c))", "r.xy = v / s / t"),
        ("fmul(fmul(a, b), c) => fmul(a, fmul(b, c))", "r.x = boost(boost(x))"),
    ],
)
def test_a_planted_rule_is_noticed(rule, body, tmp_path):
    path = tmp_path / "planted.rules"
    path.write_text(f"planted: {rule}   loses rounding")
    context, changed = Context(), shader(body)
    context.rule_files = [str(path)]
    optimize(changed, context)
    assert compare(shader(body), changed).verdict == "different"


def test_a_difference_names_the_constant_that_an_input_cancels():
    found = compare(shader("r.x = (x - 40) + 1e-6"), shader("r.x = x - 40"))
    assert "-spread 4" in found.message and "-large 40.0" in found.message


def test_exact_code_needs_no_mixed_inputs():
    assert mixed_seeds(shader("precise float y = x + s; r.x = y"), 0) == []
    assert mixed_seeds(shader("r.x = x + s"), 0)
