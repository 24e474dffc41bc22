"""What a pattern matches and what its replacement builds, shown with rules of the test's own."""

import pytest

from nirkit.ir.core.flags import NO_SIGNED_WRAP, NO_UNSIGNED_WRAP, Flags
from nirkit.ir.edit.builder import whole
from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.context import Context
from support.execute import assert_pass_keeps_results
from support.expressions import Program
from support.snippets import arithmetic, shader_text


@pytest.fixture
def using(tmp_path):
    def context_with(rules, options=()):
        path = tmp_path / "mine.rules"
        path.write_text(rules)
        context = Context()
        context.rule_files = [str(path)]
        context.options = set(options)
        return context

    return context_with


SAME = None
CASES = {
    "r: ihadd(a, ineg(b)) => urhadd(a, b)": [
        ("ihadd(a, ineg(b))", "urhadd(a, b)"),
        ("ihadd(ineg(b), a)", "urhadd(a, b)"),
        ("ihadd(u.zy, ineg(v.yzx).xz)", "urhadd(u.zy, v.yx)"),
        ("ihadd(a, mov(mov(ineg(v).zyx).x))", "urhadd(a, v.z)"),
        ("ihadd(u.xy, vec3(a, (t := ineg(v)).z, t.x).yz)", "urhadd(u.xy, v.zx)"),
        ("ihadd(u.xy, vec2(a, ineg(b)))", SAME),
        ("ihadd(a, inot(b))", SAME),
    ],
    "r: usub_sat(a, a) => 7": [
        ("usub_sat(v.yx, mov(v.xy).yx)", "7"),
        ("usub_sat(v.yx, v.xy)", SAME),
    ],
    "r: usub_sat(a, 5) => a": [
        ("usub_sat(v, 5)", "v"),
        ("usub_sat(v.xy, const(5, 6, 5).xz)", "v.xy"),
        ("usub_sat(v.xy, vec3(5, a, 5).xz)", "v.xy"),
        ("usub_sat(v, const(5, 6, 5))", SAME),
        ("usub_sat(5, a)", SAME),
    ],
    "r: usub_sat(a, b) => ihadd(a, imul(b, b)) where ult(b, 10)": [
        ("usub_sat(v, const(2, 3, 4))", "ihadd(v, const(4, 9, 16))"),
        ("usub_sat(v, const(2, 30, 4))", SAME),
        ("usub_sat(v, w)", SAME),
    ],
    "r: usub_sat(a, b) => a where !const(b)": [("usub_sat(a, b)", "a"), ("usub_sat(a, 1)", SAME)],
    "r: ftan(a@16) => a": [("ftan(h)", "h"), ("ftan(a)", SAME)],
    "r: f2u(ftan(a)) => f2i(a)": [("f2u16(ftan(a))", "f2i16(a)"), ("f2u64(ftan(h))", "f2i64(h)")],
    "r: ftan(once fatan(a)) => a": [
        ("ftan(fatan(a))", "a"),
        ("ftan(t := fatan(a)), t", "ftan(fatan(a)), fatan(a)"),
    ],
    "r: fatan2(a, once fsinh(b)) => ftan(fadd(a, b))": [
        ("fatan2(u, fsinh(v))", "ftan(fadd(u, v))"),
        ("fatan2(t := fsinh(v), t)", "fatan2(fsinh(v), fsinh(v))"),
        ("fatan2(u, fsinh(b))", SAME),  # it would trade one scalar operation for a vector one
    ],
    "r: fatan2(a, b) => fmul(a, ftan(b))": [("fatan2(v, w.z)", "fmul(v, ftan(w.z))")],
    "r: fmul(a, frsq(fdot3(a, a))) => fnormalize3(a)": [
        ("fmul(v, frsq(fdot3(v, v)))", "fnormalize3(v)"),
        ("fmul(v.zyx, frsq(fdot3(v, v)))", SAME),
        ("fmul(v.xy, frsq(fdot3(v, v)))", SAME),
    ],
    "r: flength3(vec3(x, 2.0, z)) => flength2(vec2(z, x))": [
        ("flength3(vec3(v.y, 2.0, v.x))", "flength2(v.xy)"),
        ("flength3(vec3(a, 2.0, b))", "flength2(vec2(b, a))"),
        ("flength3(vec3(a, b, 2.0))", SAME),
    ],
    "r: ftan(unpack_half_2x16(a).y) => unpack_unorm_4x8(a).w": [
        ("ftan(unpack_half_2x16(a).yy)", "unpack_unorm_4x8(a).ww"),
        ("ftan(unpack_half_2x16(a))", SAME),
    ],
    "r: flength2(unpack_half_2x16(a)) => a": [
        ("flength2(unpack_half_2x16(a))", "a"),
        ("flength2(unpack_half_2x16(a).xx)", SAME),
    ],
    "first: ftan(a) => a\nsecond: ftan(fatan(a)) => 1.0": [("ftan(fatan(a))", "fatan(a)")],
}


@pytest.mark.parametrize("rules", CASES)
def test_matching(using, rules):
    for text, expected in CASES[rules]:
        program = Program(text)
        program.run("algebraic", using(rules))
        assert str(program) == (expected or text)


def test_a_named_part_is_built_once(using):
    program = Program("ftan(a)")
    program.run("algebraic", using("r: ftan(a) => fatan2(t, t) with t = fsinh(a)"))
    left, right = program.outputs()[0].srcs
    assert left.value is right.value


def test_a_rewrite_that_frees_a_value_lets_an_earlier_one_fire(using):
    program = Program("ftan(t := fatan(a)), fsinh(t)")
    program.run("algebraic", using("r: ftan(once fatan(a)) => a\ns: fsinh(a) => 1.0"))
    assert str(program) == "a, 1.0"


def test_work_is_not_pulled_into_a_loop(using):
    program = Program("fatan(a)")
    inner = program.outputs()[0]
    program.builder.begin_loop()
    program.output(whole(program.builder.alu("ftan", inner)))
    inner.uses()[-1].user.remove()
    assert inner.has_one_use()
    assert not program.run("algebraic", using("r: ftan(once fatan(a)) => a"))


@pytest.mark.parametrize(
    ("options", "expected"), [([], "ftan(a)"), (["x"], "a"), (["x", "y"], "ftan(a)")]
)
def test_options(using, options, expected):
    program = Program("ftan(a)")
    program.run("algebraic", using("r: ftan(a) => a if x, !y", options))
    assert str(program) == expected


def test_stages(using):
    context = using("late l: ftan(a) => a\nlate o: fsinh(a) => a if x\nm: fcosh(a) => a", ["x"])
    text = "ftan(a), fsinh(a), fcosh(a)"
    main, late = Program(text), Program(text)
    main.run("algebraic", context)
    late.run("algebraic-late", context)
    assert str(main) == "ftan(a), fsinh(a), a"
    assert str(late) == "a, a, fcosh(a)"


def test_no_rule_brings_back_what_the_target_lacks(using):
    program = Program("fsub(a, b)")
    program.run("algebraic", using("lower l: fsub(a, b) => fadd(a, fneg(b)) if x", ["x"]))
    assert str(program) == "fadd(a, fneg(b))"


@pytest.mark.parametrize(
    ("rules", "names"),
    [
        ("there: ftan(a) => fatan(a)\nback: fatan(a) => ftan(a)", {"there", "back"}),
        ("grows: ftan(a) => fadd(ftan(fsinh(a)), ftan(fcosh(a)))", {"grows"}),
    ],
)
def test_a_cycle_is_reported_by_name(using, rules, names):
    with pytest.raises(NirError, match="never stop") as caught:
        Program("ftan(a)").run("algebraic", using(rules))
    assert set(caught.value.message.split(": ")[1].split(", ")) == names


def test_built_in_rules_do_not_undo_a_users(using):
    program = Program("fadd(a, 2.0)")
    program.run("algebraic", using("r: fadd(a, b) => fsub(a, fneg(b))"))
    assert str(program) == "fsub(a, -2.0)"


def test_a_long_chain_of_rewrites_is_not_a_cycle(using):
    program = Program()
    value = program.input("a", 32, 1)
    for _ in range(3000):
        value = program.builder.alu("fsinh", value)
    program.output(whole(program.builder.alu("ftan", value)))
    context = using("sink: ftan(fsinh(a)) => fcosh(ftan(a))")
    program.run("algebraic", context)
    assert context.counts == {"rule sink": 3000}


def test_each_application_is_a_step_that_can_be_skipped_and_watched():
    context = Context()
    context.step_limit = 3
    program = Program("iadd(a, 0), imul(b, 1), ior(c, 0)")
    seen = []
    context.rule_observers.append(lambda shader, step: seen.append((step.rule, str(program))))
    program.run("algebraic", context)
    assert seen == [("iadd-zero", "a, imul(b, 1), ior(c, 0)"), ("imul-one", "a, b, ior(c, 0)")]
    assert context.counts == {"rule iadd-zero": 1, "rule imul-one": 1}


def test_a_users_rule_may_make_bit_operations_of_an_authors_int(using):
    text = shader_text("%c = load_const (4)\n%n = imul %i, %c !int\n%result = i2f32 %n.xxxx")
    assert "imul" in arithmetic(assert_pass_keeps_results(text, "algebraic,algebraic-late"))
    context = using("mine: imul(a, 4) => ishl(a, 2)")
    assert "ishl" in arithmetic(assert_pass_keeps_results(text, "algebraic", context=context))


@pytest.mark.parametrize(("flag", "fires"), [(".nuw", True), (".nsw", False), ("", False)])
@pytest.mark.parametrize(
    "rule", ["r: uhadd(iadd.nuw(a, b), a) => a", "r: iadd.nuw(a, b) => uadd_sat(a, b)"]
)
def test_a_pattern_can_ask_for_a_promise_not_to_wrap(using, rule, flag, fires):
    program = Program("uhadd(iadd(a, b), a)")
    for instr in program.shader.functions[0].instructions():
        if getattr(instr, "op", None) is OPCODES["iadd"]:
            instr.flags = Flags({".nuw": NO_UNSIGNED_WRAP, ".nsw": NO_SIGNED_WRAP}.get(flag, 0))
    program.run("algebraic", using(rule))
    assert ("iadd" not in str(program)) == fires
