"""constant-folding, fuse-ffma and rebalance-tree."""

import pytest

from nirkit.ir.core.types import Decoration, Word
from nirkit.ir.edit.builder import whole
from nirkit.passes.context import Context
from support.execute import assert_pass_keeps_results
from support.expressions import Program, rewritten
from support.random_shader import random_shader

CASES = {
    "constant-folding": [
        ("fadd(fmul(const(1.0, 2.0).yx, 3.0), 0.5)", "const(6.5, 3.5)"),
        ("iadd(vec3(1, a, 2).xz, 5)", "const(6, 7)"),
        ("idiv(7, 0), ishl(1, 33), flt(nan, 1.0)", "0, 2, False"),
        ("pack_snorm_4x8(const(-1.0, 0.0, 0.0, 0.0))", "129"),
        ("exact(fmul(3.0, 0.5))", "1.5"),
        ("fsqrt(4.0), exact(fsqrt(4.0))", "2.0, exact(fsqrt(4.0))"),
        ("exact(fdot2(const(1.0, 2.0), const(3.0, 4.0)))", None),
        ("fadd(a, 1.0)", None),
    ],
    "fuse-ffma": [
        ("fadd(c, fmul(a, b))", "ffma(a, b, c)"),
        ("fadd(fmul(u, v.yzx).zx, m.xw)", "ffma(u.zx, v.xy, m.xw)"),
        ("fsub(fmul(a, b), c)", "ffma(a, b, fneg(c))"),
        ("fsub(c, fmul(a, b))", "ffma(a, fneg(b), c)"),
        ("fadd(fmul(a, b), fmul(c, d))", "ffma(a, b, fmul(c, d))"),
        ("fadd(t := fmul(a, b), c), fadd(t, d)", "ffma(a, b, c), ffma(a, b, d)"),
        ("fadd(t := fmul(a, b), c), t", "fadd(fmul(a, b), c), fmul(a, b)"),
        ("fadd(t := fmul(a, b), t)", "fadd(fmul(a, b), fmul(a, b))"),
        ("relaxed(fadd(fmul(a, b), c))", "ffma(a, b, c)"),
        ("exact(fadd(fmul(a, b), c))", None),
        ("fadd(exact(fmul(a, b)), c)", None),
    ],
    "rebalance-tree": [
        ("fmul(fmul(fmul(a, b), c), d)", "fmul(fmul(a, b), fmul(c, d))"),
        (
            "fadd(fadd(fadd(fabs(a), fabs(b)), fabs(c)), 1.0)",
            "fadd(fadd(fabs(a), fabs(b)), fadd(fabs(c), 1.0))",
        ),
        ("fadd(fadd(fadd(a, b), c), d)", None),  # c may be there to cancel a
        ("fmul(fmul(fmul(a, b), frcp(c)), frcp(d))", None),
        ("fmul(fmul(fmul(a, b), 1e+20), 1e+20)", None),
        ("relaxed(fmul(relaxed(fmul(relaxed(fmul(a, b)), c)), d))", None),
        ("fmul(fmul(fmul(h, h), h), h)", None),
        ("imul(a, imul(v, imul(u.zyx, w)))", "imul(imul(a, v), imul(u.zyx, w))"),
        ("no_wrap(iadd(iadd(iadd(a, b), c), d))", "iadd(iadd(a, b), iadd(c, d))"),
        ("exact(ior(ior(ior(a, b), c), d))", "exact(ior(exact(ior(a, b)), exact(ior(c, d))))"),
        ("fadd(fadd(a, b), c)", None),
        ("fadd(fadd(fmul(a, b), c), d)", None),
        ("exact(fadd(fadd(fadd(a, b), c), d))", None),
        ("fadd(exact(fadd(fadd(a, b), c)), d)", None),
        ("fadd(fadd(relaxed(fadd(a, b)), c), d)", None),
        ("fadd(fadd(fadd(u, v).zyx, w), u)", None),
    ],
}


@pytest.mark.parametrize(
    ("name", "text", "expected"), [(name, *case) for name in CASES for case in CASES[name]]
)
def test_pass(name, text, expected):
    assert rewritten(text, name) == (expected or text)
    if expected is None:
        assert not Program(text).run(name)


@pytest.mark.parametrize("name", ["fuse-ffma", "rebalance-tree"])
def test_exact_compilation_and_execution_modes_forbid_it(name):
    text = CASES[name][0][0]
    context = Context()
    context.exact = True
    assert rewritten(text, name, context) == text
    assert rewritten(text, name, modes=[Decoration("SignedZeroInfNanPreserve", [Word(32)])]) == text


@pytest.mark.parametrize("mode", ["RoundingModeRTZ", "DenormFlushToZero"])
def test_folding_leaves_what_the_mode_could_change(mode):
    text = "fadd(1.0, 0.1), flt(0.0, 1e-45), fneg(2.0), flt(1.0, 2.0), iadd(1, 2)"
    assert rewritten(text, "constant-folding", modes=[Decoration(mode, [Word(32)])]) == (
        "fadd(1.0, 0.1), flt(0, 1), -2.0, True, 3"
    )


def test_a_long_chain_is_balanced_once():
    program = Program("a")
    value = first = program.outputs()[0]
    for _ in range(4095):
        value = program.builder.alu("iadd", value, first)
    program.output(whole(value))
    assert program.run("rebalance-tree")
    assert not program.run("rebalance-tree")
    depth, value = 0, program.outputs()[1]
    while value is not first:
        depth, value = depth + 1, value.srcs[0].value
    assert depth == 12


@pytest.mark.parametrize("seed", range(12))
def test_random_shaders_keep_their_results(seed):
    passes = "lower-vars-to-ssa,algebraic,constant-folding,rebalance-tree,fuse-ffma,algebraic-late"
    assert_pass_keeps_results(random_shader(seed), passes)
