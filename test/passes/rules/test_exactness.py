"""What flags, execution modes and -exact allow a rule to do."""

import pytest

from nirkit.ir.core.types import Decoration, Word
from nirkit.passes.context import Context
from support.expressions import Program, rewritten


@pytest.mark.parametrize(
    "text",
    [
        "exact(fadd(a, 0.0))",
        "fneg(exact(fsub(a, b)))",
        "keep_zero(fadd(a, 0.0))",
        "keep_nan(fsub(a, a))",
        "keep_nan(fadd(fmul(a, b), fmul(a, c)))",
        # Keeps every bit, but only fires where nothing else uses the negation.
        "exact(fmul(exact(fneg(a)), b))",
        # Keep every bit of the table's meaning, which is not quite the hardware's.
        "exact(fdot3(exact(fneg(u)), exact(fneg(v))))",
        "exact(fdistance3(u, v))",
        "exact(fdiv(1.0, a))",
    ],
)
def test_left_alone(text):
    assert rewritten(text) == text.replace("0.0", "0")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("keep_nan(fadd(a, 0.0))", "a"),
        ("fadd(exact(fmul(a, b)), 0.0)", "exact(fmul(a, b))"),
        ("exact(fmul(a, 1.0))", "a"),
        ("exact(fadd(a, fneg(b)))", "exact(fsub(a, b))"),
        ("fadd(a, exact(fneg(b)))", "exact(fsub(a, b))"),
        ("fadd(a, keep_nan(fneg(b)))", "keep_nan(fsub(a, b))"),
        ("relaxed(fadd(a, relaxed(fneg(b))))", "relaxed(fsub(a, b))"),
        ("relaxed(fadd(a, fneg(b)))", "fsub(a, b)"),
        ("fadd(a, relaxed(fneg(b)))", "fsub(a, b)"),
        ("no_wrap(iadd(no_wrap(iadd(a, 1)), 2))", "iadd(a, 3)"),
    ],
)
def test_rewritten_with_the_right_flags(text, expected):
    assert rewritten(text) == expected


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        ("r: fabs(a@32) => iand(a, 0x7fffffff)", "fabs(a)", "iand(a, nan)"),
        ("lower r: extract_u8(a@32, 0) => iand(a, 255)", "extract_u8(a, 0)", "iand(a, 255)"),
        ("r: imul(a, 2) => iadd(a, a)", "imul(a, 2)", "relaxed(iadd(a, a))"),
        ("lower r: fabs(a) => fmax(a, fneg(a))", "fabs(a)", "relaxed(fmax(a, relaxed(fneg(a))))"),
    ],
)
def test_work_on_bits_is_not_relaxed(tmp_path, rule, text, expected):
    path = tmp_path / "mine.rules"
    path.write_text(rule)
    context = Context()
    context.rule_files = [str(path)]
    assert rewritten(f"relaxed({text})", context=context) == expected


def test_exact_compilation_keeps_only_lossless_rules():
    context = Context()
    context.exact = True
    assert rewritten("fadd(a, 0.0), fmul(a, 1.0)", context=context) == "fadd(a, 0), a"


def test_without_reassociation_nothing_is_factored():
    context = Context()
    context.reassociate = False
    text = "fadd(fmul(a, b), fmul(a, c))"
    assert rewritten(text, context=context) == text
    assert rewritten(text) == "fmul(a, fadd(b, c))"


@pytest.mark.parametrize(
    ("mode", "size", "expected"),
    [
        ("SignedZeroInfNanPreserve", 32, "fadd(a, 0), a, b"),
        ("SignedZeroInfNanPreserve", 16, "a, a, b"),
        ("DenormFlushToZero", 32, "fadd(a, 0), fmul(a, 1.0), b"),
        ("RoundingModeRTZ", 32, "fadd(a, 0), fmul(a, 1.0), b"),
        ("RoundingModeRTE", 32, "a, a, b"),
    ],
)
def test_execution_modes(mode, size, expected):
    modes = [Decoration(mode, [Word(size)])]
    assert rewritten("fadd(a, 0.0), fmul(a, 1.0), iadd(b, 0)", modes=modes) == expected


@pytest.mark.parametrize(("bits", "expected"), [("0x00000092", "fadd(a, 0)"), ("0x00000049", "a")])
def test_float_controls_in_a_mesa_dump(bits, expected):
    program = Program("fadd(a, 0.0)")
    program.shader.info["float_controls_execution_mode"] = bits
    program.run()
    assert str(program) == expected


def test_a_lowering_treats_exact_code_the_same_whatever_its_operands(tmp_path):
    path = tmp_path / "mine.rules"
    path.write_text("lower l: fdiv(a, b) => fmul(a, frcp(b)) loses rounding if x")
    context = Context()
    context.rule_files, context.options = [str(path)], {"x"}
    assert rewritten("exact(fdiv(a, b)), exact(fdiv(a, 3.0))", context=context) == (
        "exact(fmul(a, exact(frcp(b)))), exact(fmul(a, exact(frcp(3.0))))"
    )
