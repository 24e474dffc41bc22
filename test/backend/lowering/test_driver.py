"""Targets, options, and the order of lowering."""

import pytest

from nirkit.backend.options import OPTIONS
from nirkit.ir.core.flags import RELAXED
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from nirkit.passes.pipeline import optimize
from nirkit.passes.rules.library import LOWERING, builtin_files, load_rules
from nirkit.tools import nir_codegen, nir_lower
from support.execute import as_shader, assert_same_results
from support.lowered import from_glsl, lowered, names_in, one_operation
from support.random_shader import random_shader

PRODUCT_OF_BOOLEANS = """
decl_var shader_in vec4 v location=0
decl_var shader_out float result location=0
impl main {
    %in = deref_var &v
    %v = @load_deref (%in)
    %a = flt %v.x, %v.y
    %b = flt %v.z, %v.w
    %fa = b2f32 %a
    %fb = b2f32 %b
    %both = fmul %fa, %fb
    %out = deref_var &result
    @store_deref (%out, %both)
}"""


def test_nothing_asked_changes_nothing():
    text = random_shader(1)
    assert print_shader(lowered(text)) == print_shader(as_shader(text))


def test_late_b2f_ends_shorter_than_early():
    late = lowered(PRODUCT_OF_BOOLEANS, options=["lower_b2f"])
    early, context = as_shader(PRODUCT_OF_BOOLEANS), Context()
    context.options = {"lower_b2f"}
    for name in ("lower-bool-to-int32", "algebraic-late", "algebraic", "dce"):
        run_pass(early, name, context)
    assert names_in(late)[1:-1] == ["flt32", "flt32", "iand", "iand"]
    assert names_in(early)[1:-1] == ["flt32", "flt32", "iand", "iand", "fmul"]
    assert_same_results(PRODUCT_OF_BOOLEANS, late)


def test_the_main_rules_never_follow_the_late_ones():
    text = print_shader(lowered(one_operation("ineg"), options=["lower_b2f"]))
    twice = text.replace("%result = ineg", "%once = ineg %in0\n32x2 %result = ineg %once //")
    for marked, remaining in ((twice, 2), (twice.replace("late_rules_done: true", ""), 0)):
        shader = as_shader(marked)
        optimize(shader, Context())
        assert names_in(shader).count("ineg") == remaining
        assert names_in(lowered(marked, options=["lower_b2f"])).count("ineg") == remaining


@pytest.mark.parametrize("seed", range(3))
def test_lowered_text_can_be_lowered_again(seed):
    once = lowered(random_shader(seed), "vec4")
    twice = lowered(print_shader(once), "vec4")
    assert_same_results(once, twice, lowering=True)


def test_an_invariant_position_is_lowered_alike_whatever_surrounds_it():
    source = """
        layout(binding = 0) uniform U { mat4 p; mat4 m; float k; };
        layout(location = 0) in vec4 v;
        layout(location = 0) out vec4 other;
        invariant gl_Position;
        void main() {
            vec4 world = m * normalize(v) / k;
            gl_Position = p * world + pow(v, world);
            other = %s;
        }"""
    forms = []
    for other in ("v", "world * k + normalize(v) + p * world"):
        shader = lowered(from_glsl(source % other, "vert"), "vec4")
        exact = [i for i in shader.functions[0].instructions() if i.exact and hasattr(i, "op")]
        forms.append(sorted((instr.op.name, instr.components) for instr in exact))
    assert forms[0] == forms[1]
    assert ("frcp", 1) in forms[0] and ("ffma", 4) not in forms[0]


def test_rules_name_only_options_that_exist():
    rules = [rule for path in builtin_files(LOWERING) for rule in load_rules(path)]
    assert all(rule.options and set(rule.options) <= set(OPTIONS) for rule in rules)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["-option", "lower_fdvi"], "unknown option 'lower_fdvi'; did you mean 'lower_fdiv'?"),
        (["-target", "vec5"], "unknown target 'vec5'; did you mean 'vec4'?"),
        (["-target", "metal"], "the targets are spirv, vec4"),
        (["-option", "lower_b2f,lower_b2f_via_i2f"], "contradict each other"),
    ],
)
def test_wrong_command_lines(arguments, message, capsys):
    assert nir_lower.main(arguments) == 2
    assert message in capsys.readouterr().err


def test_list_options(capsys):
    assert nir_lower.main(["-list-options"]) == 0
    assert [line.split()[0] for line in capsys.readouterr().out.splitlines()] == list(OPTIONS)
    assert nir_lower.main(["-list-options", "-target", "vec4"]) == 0
    listed = capsys.readouterr().out
    assert "lower_b2f " in listed and "lower_to_scalar" not in listed


def test_a_plug_in_adds_a_target(tmp_path, capsys):
    plugin, source, middle = (str(tmp_path / name) for name in ("toy.py", "in.nir", "low.nir"))
    (tmp_path / "in.nir").write_text(one_operation("fdiv"))
    (tmp_path / "toy.py").write_text(
        "from nirkit.backend.target import register_target\n"
        "from support.lowered import names_in\n"
        "register_target('toy', ['lower_fdiv'], lambda shader: ' '.join(names_in(shader)))\n"
    )
    assert nir_lower.main([source, "-load", plugin, "-target", "toy", "-o", middle]) == 0
    assert nir_codegen.main([middle, "-load", plugin, "-target", "toy"]) == 0
    assert capsys.readouterr().out == "load_deref load_deref frcp fmul store_deref"


@pytest.mark.parametrize("name", ["unpack_half_2x16", "unpack_unorm_4x8", "bit_count", "b2f32"])
def test_work_on_bits_is_never_relaxed(name):
    shader = as_shader(one_operation(name))
    operation = next(
        instr for instr in shader.functions[0].instructions() if instr.name == "result"
    )
    operation.flags = operation.flags.with_bits(RELAXED)
    after = lowered(shader, options=["lower_" + name.removesuffix("32")])
    assert name not in names_in(after)
    assert not any(instr.flags.bits & RELAXED for instr in after.functions[0].instructions())


def test_an_option_with_nothing_to_do_leaves_the_shader_alone():
    text = one_operation("fmul").replace("mov %in1", "fadd %k, %k")
    text = text.replace("%d0 =", "%k = load_const (1.0, 2.0)\n%dead = fneg %k\n%d0 =")
    options = ["lower_idiv", "lower_pack_snorm_4x8", "lower_vector_index", "flip_matrices"]
    assert print_shader(lowered(text, options=options)) == print_shader(as_shader(text))


@pytest.mark.parametrize(
    ("option", "name", "gone", "left"),
    [
        ("lower_b2f_via_i2f", "b2f32", "iand", "i2f32"),
        ("lower_ffma", "ffma", "ffma", "fmul"),
        ("lower_fdot", "fdph", "fdph", "fmul"),
    ],
)
def test_an_option_overrides_its_opposite_in_the_target(option, name, gone, left):
    assert gone in names_in(lowered(one_operation(name), "vec4"))
    after = lowered(one_operation(name), "vec4", [option])
    assert gone not in names_in(after) and left in names_in(after)
    assert_same_results(one_operation(name), after, lowering=True)
