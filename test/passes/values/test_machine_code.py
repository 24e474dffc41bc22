"""The passes that shape code for a GPU: where each fires, where it must not, and the results."""

import pytest

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import If, enclosing_loop
from nirkit.ir.core.instructions import Alu, Const, Intrinsic
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.edit.builder import whole
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.ir.validate import validate_shader
from nirkit.passes.analysis import regrouping
from nirkit.passes.analysis.loops import function_loops
from nirkit.passes.analysis.pressure import function_pressure
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.execute import assert_same_results
from support.snippets import arithmetic, from_glsl, instructions

HEADER = """#version 450
layout(location = 0) in vec4 a;
layout(location = 1) in vec4 b;
layout(location = 2) in vec4 c;
layout(location = 3) flat in uvec2 row;
layout(location = 0) out vec4 o;
layout(binding = 0) uniform sampler2D t;
layout(push_constant) uniform P { mat4 m; float s, k; uint stride; };
"""


def optimized(body, declarations=""):
    before = from_glsl(f"{HEADER}{declarations}\nvoid main() {{ {body} }}", "frag")
    after = clone_shader(before)
    optimize(after, Context())
    validate_shader(after)
    assert_same_results(before, after)
    return after


def named(shader, name):
    return [alu for alu in instructions(shader, Alu) if alu.op.name == name]


def unfused_adds(shader):
    """The lanes of adds that have no product to fuse with."""

    def is_product(src):
        return isinstance(src.value, Alu) and src.value.op.name == "fmul"

    return sum(
        add.components for add in named(shader, "fadd") if not any(map(is_product, add.srcs))
    )


def is_in_branch(instr):
    return isinstance(instr.block.parent.owner, If)


def peak(shader):
    shader.functions[0].invalidate()
    return function_pressure(shader.functions[0]).peak


@pytest.mark.parametrize(
    ("body", "unfused"),
    [
        ("o = m * a + m * b;", 0),
        ("o = vec4(0.1); o += m * a; o += m * b; o += m * c;", 0),
        ("o = vec4(dot(a, b) + dot(b, c));", 0),
        ("float x = 0.0; for (uint i = 0; i < (row.x & 3u); i++) x += dot(a + x, b); o.x = x;", 4),
        ("o = vec4(dot(a, b) + 1e-6);", 1),
        ("o = vec4(s + dot(a, b) + dot(b, c));", 2),
        ("o = vec4(1e-6); o += m * a; o += m * b; o += m * c;", 4),
        ("precise float x = dot(a, b) + dot(b, c); o = vec4(x);", 1),
        ("mediump vec4 p = a, q = b; mediump float x = dot(p, q) + dot(q, q); o = vec4(x);", 1),
    ],
)
def test_only_a_running_sum_of_products_is_chained(body, unfused):
    assert unfused_adds(optimized(body)) == unfused


@pytest.mark.parametrize(("second", "scalings"), [("s", 1), ("k", 2)])
def test_a_running_sum_shares_a_scale(second, scalings):
    after = optimized(f"o = vec4(dot(a, a) + dot(a, b) * s + dot(b, c) * {second});")
    assert len([alu for alu in named(after, "fmul") if alu.components == 1]) == scalings


def test_the_column_that_needs_no_multiply_starts_the_sum():
    after = optimized("o = m * vec4(a.xyz, 1.0);")
    first = named(after, "fadd")[0]
    assert any(isinstance(src.value, Intrinsic) for src in first.srcs)


@pytest.mark.parametrize(
    ("value", "multiplies"),
    [
        ("dot(a * s, b)", 1),
        ("dot(a * s, b) + (a * s).x", 4),
        ("dot(a * 1e-30, b)", 4),
        ("dot(a * c, b)", 4),
        ("(a.x * 0.3 + b.x * 0.7) * 0.9", 2),
        ("(a.x * 0.3 + b.x * -0.7) * 0.9", 3),
        ("(a.x * 1e30 + b.x * 0.7) * 1e10", 3),
        ("dot(a, vec4(0.3, 0.7, 0.1, 0.2)) * 0.9", 0),
    ],
)
def test_a_scale_moves_to_where_it_is_cheaper(value, multiplies):
    assert arithmetic(optimized(f"o = vec4({value});"))["fmul"] == multiplies


def test_two_divided_vectors_keep_their_divisors():
    assert arithmetic(optimized("o = vec4(dot(a / s, b / k));"))["fdiv"] == 8


@pytest.mark.parametrize(("factor", "multiplies"), [("0.5", 8), ("0.3", 5)])
def test_a_free_factor_stays_on_its_product(factor, multiplies):
    assert arithmetic(optimized(f"o = a * s * {factor};"))["fmul"] == multiplies


COSTLY = "vec4 x = sin(a) * cos(b);"


@pytest.mark.parametrize(
    ("body", "sunk"),
    [
        ("o = c; if (c.x > 0.5) o = x + c;", True),
        ("if (s > 0.5) x = c; o = x;", True),
        ("o = x; if (c.x > 0.5) o.x = 1.0; o += x;", False),
        ("o = c; for (uint i = 0; i < (row.x & 3u); i++) if (o.x > 0.5) o += x;", False),
        ("o = c; if (s > 0.5) o = texture(t, x.xy) + x;", True),
        ("o = c; if (row.x > 2u) o = texture(t, x.xy) + x;", False),
        ("o = s > 0.5 ? x : c;", True),
        ("o = c.x > 0.5 ? x : c;", False),
    ],
)
def test_work_goes_into_the_one_arm_that_needs_it(body, sunk):
    (sine,) = named(optimized(COSTLY + body), "fsin")
    assert is_in_branch(sine) == sunk


def test_uniform_loads_stay_together_ahead_of_the_branch():
    after = optimized("vec4 x = sin(a * k); o = c; if (s > 0.5) o = x;")
    assert is_in_branch(named(after, "fsin")[0])
    loads = [each for each in instructions(after, Intrinsic) if each.info is LOAD_DEREF]
    assert {load.deref().mode for load in loads if is_in_branch(load)} == {modes.SHADER_IN}


HEAVY = "o = sin(a) * cos(b) + exp(c);"


@pytest.mark.parametrize(
    ("body", "hints"),
    [
        (f"if (s > 0.5) {{ if (c.x > 0.5) {HEAVY} }}", ["DontFlatten"]),
        (f"if (s > 0.5) {{ if (k > 0.5) {HEAVY} }}", []),
        (f"if (c.y > 0.5) {{ if (c.x > 0.5) {HEAVY} }}", []),
        ("if (s > 0.5) { if (c.x > 0.5) o = a + b; }", []),
        (f"if (s > 0.5) {{ o = dFdx(a); if (c.x > 0.5) {HEAVY} }}", []),
    ],
)
def test_a_uniform_branch_is_kept_apart_from_a_costly_divergent_one(body, hints):
    (function,) = optimized("o = c;" + body).functions
    branches = [block.next for block in function.blocks() if isinstance(block.next, If)]
    assert [branch.hints for branch in branches] == [hints, []]


def test_discarded_pixels_still_skip_the_other_arm():
    (sine,) = named(optimized("if (c.x > 0.5) o = sin(a); else discard;"), "fsin")
    assert is_in_branch(sine)


def test_a_cheap_select_stays():
    assert named(optimized("vec4 x = a + b; o = s > 0.5 ? x : c;"), "bcsel")


@pytest.mark.parametrize(("last", "hoisted"), [("9.0", True), ("o.y", False)])
def test_a_choice_of_constants_leaves_its_loop(last, hoisted):
    after = optimized(
        f"""o = a;
        for (uint i = 0; i < (row.x & 3u); i++) o += sin(s > 1.0 ? 3.0 : k > 1.0 ? 5.0 : {last});"""
    )
    (sine,) = named(after, "fsin")
    assert (enclosing_loop(sine.block) is None) == hoisted


def taps(count, offset="0.0"):
    return "".join(
        f"x += texture(t, a.xy + vec2({n}.0, {offset})) * b.{'xyzw'[n % 4]};" for n in range(count)
    )


def test_sinking_does_not_keep_every_sample_alive():
    after = optimized(f"vec4 x = c; {taps(16)} o = c; if (s > 0.5) o = x;")
    assert any(map(is_in_branch, named(after, "fadd")))
    assert peak(after) <= 36


def test_independent_sums_are_not_packed_into_one():
    blur = f"vec4 blur(float y) {{ vec4 x = c; {taps(8, 'y')} return x; }}"
    assert peak(optimized("o = vec4(blur(s).r, blur(k).g, blur(-s).b, 1.0);", blur)) <= 32


def test_neighbouring_lanes_are_packed():
    (product,) = named(optimized("o = vec4(a.x * b.x, a.y * b.y, a.z * b.z, 1.0);"), "fmul")
    assert product.components == 3


def test_skinning_matrices_are_summed_as_they_are_loaded():
    terms = " + ".join(f"a[{n}] * joints[(row.x + {n}u) & 7u]" for n in range(4))
    joints = "layout(binding = 1) uniform J { mat4 joints[8]; };"
    assert peak(optimized(f"o = ({terms}) * b;", joints)) < 64


@pytest.mark.parametrize(("length", "loops"), [(5, 0), (25, 2)])
def test_a_sort_is_unrolled_whole_or_not_at_all(length, loops):
    values = ", ".join(f"a.{'xyzw'[n % 4]} * {n - 2}.0" for n in range(length))
    after = optimized(
        f"""float v[] = float[]({values});
        for (int i = 0; i < {length - 1}; i++) for (int j = i + 1; j < {length}; j++)
            if (v[j] < v[i]) {{ float least = v[j]; v[j] = v[i]; v[i] = least; }}
        o = vec4(v[{length // 2}]);"""
    )
    assert len(function_loops(after.functions[0])) == loops


def test_a_triangle_of_a_flat_matrix_is_priced_by_its_rows():
    values = ", ".join(f"a.{'xyzw'[n % 4]} + {n}.0" for n in range(25))
    after = optimized(
        f"""float m[] = float[]({values}), x[] = float[](b.x, b.y, b.z, b.w, c.x);
        for (int i = 0; i < 5; i++) {{
            float sum = x[i];
            for (int j = 0; j < i; j++) sum -= m[i * 5 + j] * x[j];
            x[i] = sum / m[i * 5 + i];
        }}
        o = vec4(x[4]);"""
    )
    assert not function_loops(after.functions[0])


def test_a_struct_is_loaded_whole_before_it_is_stored():
    after = optimized(
        """Pair p[4] = Pair[](Pair(a, s), Pair(b, k), Pair(c, s), Pair(c, k));
        p[row.x & 3u] = p[row.y & 3u]; o = p[stride & 3u].u * p[stride & 3u].v;""",
        "struct Pair { vec4 u; float v; };",
    )
    kinds = "".join(
        {LOAD_DEREF: "L", STORE_DEREF: "S"}.get(access.info, "")
        for access in instructions(after, Intrinsic)
        if any(len(step.srcs) > 1 for step in access.deref().path())
    )
    assert kinds == "LLSSLL"


LOOP = "uint x = 0u; for (uint i = 0u; i < (row.y & 7u); i += 2u) { %s } o = vec4(x & 255u);"


@pytest.mark.parametrize(
    ("statement", "reduced"),
    [
        ("x ^= (row.x + i) * stride;", True),
        ("x ^= i * row.x; if (x > 9u) continue; x++;", True),
        ("x ^= (x + i) * stride;", False),
        ("x ^= i * x + 1u;", False),
        ("x ^= (row.x + i) * stride; i += x & 1u;", False),
    ],
)
def test_a_stride_in_a_loop_becomes_a_counter(statement, reduced):
    after = optimized(LOOP % statement)
    assert any(enclosing_loop(alu.block) for alu in named(after, "imul")) != reduced


@pytest.mark.parametrize(
    ("stride", "rows", "varying"),
    [("stride", (0, 1, 2, 7), 1), ("row.y", (0, 1, 2), 1), ("row.y", (0, 2, 5), 3)],
)
def test_neighbouring_rows_share_one_multiply(stride, rows, varying):
    value = " ^ ".join(f"(row.x + {n}u) * {stride}" for n in rows)
    after = optimized(f"o = vec4(({value}) & 255u);")
    divergence = function_pressure(after.functions[0]).divergence
    assert len([alu for alu in named(after, "imul") if divergence.is_divergent(alu)]) == varying


@pytest.mark.parametrize(("shift", "arrays"), [("7", 0), ("int(row.x & 7u)", 1)])
def test_a_nest_that_indexes_an_array_by_both_counters_is_unrolled(shift, arrays):
    after = optimized(
        f"""float tap[15], x = 0.0;
        for (int i = 0; i < 15; i++) tap[i] = a.x * float(i) + a.y;
        for (int j = 0; j < 15; j++) {{
            float y = 0.0;
            for (int i = 0; i < 15; i++)
                y += tap[clamp(i + j - {shift}, 0, 14)] * cos(float(i) * 0.2);
            x += y * sin(b.x + float(j));
        }}
        o = vec4(x);"""
    )
    assert len(after.functions[0].locals) == arrays
    assert len(function_loops(after.functions[0])) == 2 * arrays


@pytest.mark.parametrize(("start", "dots"), [("0.0", 0), ("0.5", 0), ("1e-6", 1)])
@pytest.mark.parametrize("outer", ["", "for (uint j = 0; j < (row.y & 1u); j++)"])
def test_a_loop_keeps_the_epsilon_that_its_sum_starts_from(start, dots, outer):
    loop = "for (uint i = 0; i < (row.x & 1u); i++) x += dot(a + float(i), b);"
    assert len(named(optimized(f"float x = {start}; {outer} {loop} o.x = x;"), "fdot4")) == dots


@pytest.mark.parametrize(("lane", "is_bias"), [(0.0, True), (0.002, True), (1e-6, False)])
def test_an_epsilon_in_one_lane_makes_a_constant_no_bias(lane, is_bias):
    constant = Const(32, (float_to_bits(lane, 32), float_to_bits(0.5, 32)))
    assert regrouping.is_bias(whole(constant)) == is_bias
    assert regrouping.is_epsilon(whole(constant)) != is_bias


@pytest.mark.parametrize(
    ("leaving", "sinks"), [("o.x = 1.0;", True), ("discard;", False), ("return;", False)]
)
def test_coordinates_stay_where_all_neighbours_compute_them(leaving, sinks):
    body = "vec2 uv = sin(a.xy) * b.xy; o = c;"
    body += f"if (row.x == 1u) {leaving} if (s > 0.5) o = texture(t, uv);"
    (sine,) = named(optimized(body), "fsin")
    assert is_in_branch(sine) == sinks
