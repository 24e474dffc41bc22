"""The prover on the built-in rules, and on rules that are wrong on purpose."""

import itertools

import bitwuzla
import pytest

from nirkit.passes.prove.bit_solver import BitDomain, laws
from nirkit.passes.prove.mesa import read_mesa_rules
from nirkit.passes.prove.prover import PROVED, REFUTED, SAMPLED, UNKNOWN, at_size, prove
from nirkit.passes.prove.report import worst
from nirkit.passes.rules.library import builtin_files, load_rules, rules_from_bytes


def by_name(rules):
    return {name: list(group) for name, group in itertools.groupby(rules, lambda rule: rule.name)}


@pytest.fixture(scope="module")
def builtin():
    return by_name([rule for path in builtin_files() for rule in load_rules(path)])


def test_builtin_rules_at_32_bits(builtin):
    statuses = {}
    for name, instances in builtin.items():
        effort = 4 if "pack" in name else 1
        verdicts = [prove(rule, effort) for rule in at_size(instances, 32) or instances]
        statuses[name] = worst(verdicts).status
    assert [name for name, status in statuses.items() if status == REFUTED] == []
    assert [name for name in statuses if "pack" in name and statuses[name] != PROVED] == []
    assert list(statuses.values()).count(PROVED) >= 0.9 * len(statuses)


def test_builtin_rules_at_their_smallest_size(builtin):
    """Here constants overflow and round first, and what is hard at 32 bits is often easy."""
    refuted = [name for name, rules in builtin.items() if prove(rules[0], 1).status == REFUTED]
    assert refuted == []


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("udiv(a@32, 3) => ushr(umul_high(a, 0xaaaaaaab), 1)", PROVED),
        ("udiv(a@32, 7) => ushr(umul_high(a, 0x92492493), 2)", REFUTED),
        ("idiv(a@32, 3) => iadd(imul_high(a, 0x55555556), ushr(a, 31))", PROVED),
        ("idiv(a@32, 3) => imul_high(a, 0x55555556)", REFUTED),
        ("umod(a@32, b) => iand(a, isub(b, 1)) where power_of_two(b)", PROVED),
        ("umod(a@32, b) => iand(a, iand(isub(b, 1), 0xffffff)) where power_of_two(b)", REFUTED),
        ("ult(iadd.nuw@32(a, b), a) => false", PROVED),
        ("ult(iadd.nsw@32(a, b), a) => false", REFUTED),
        ("fadd(a, 0.0) => a", REFUTED),
        ("fadd(a, 0.0) => a loses signed-zero", PROVED),
        ("fmul(a, 0.0) => 0.0 loses nan, inf", REFUTED),
        ("fmul(a, 0.0) => 0.0 loses signed-zero", REFUTED),
        ("inot(flt(a, b)) => fge(a, b)", REFUTED),
        ("inot(flt(a, b)) => fge(a, b) loses nan", PROVED),
        (
            "pack_uvec4_to_uint(v) => "
            "ior(ior(v.x, ishl(v.y, 8)), ior(ishl(v.z, 16), ishl(v.w, 24)))",
            REFUTED,
        ),
        ("unpack_unorm_2x16(a) => unpack_unorm_2x16(a).xx", REFUTED),
        ("ieq(imul(a, 7), 0x1234567) => false", REFUTED),  # one input in 2**32
        ("udiv(a, b) => ushr(a, find_lsb(b)) where const(b)", REFUTED),
        ("b2f32(a@32) => iand(a, 1.0)", PROVED),
        ("fabs(a) => a where nonnegative(a)", PROVED),
        ("fabs(a) => a where !flt(a, 0.0)", REFUTED),
        ("fmax(a, b) => a where at_most(b, a)", REFUTED),
        ("fmax(a, b) => a where at_most(b, a), number(a)", PROVED),
        ("fmin(a, b) => a where below(a, b), finite(a)", PROVED),
        ("fadd(fadd(a, b), c) => fadd(a, fadd(b, c))", REFUTED),
        ("fadd(fadd(a, b), c) => fadd(a, fadd(b, c)) loses rounding", PROVED),
        ("fsub(fsub(a, b), c) => fsub(a, fsub(b, c)) loses rounding", REFUTED),
        ("fmul(a, 1.001) => a loses rounding", REFUTED),
        ("fsqrt(fmul(a, a)) => a loses rounding", REFUTED),
        ("fmul(a, b) => fdiv(a, frcp(fsqrt(fmul(b, b)))) loses rounding", REFUTED),
        ("fabs(a) => fmul(fsqrt(a), fsqrt(a)) loses rounding", REFUTED),
        ("fdiv(a, 3.0) => fmul(a, 0.333333333) loses rounding", SAMPLED),
        ("fcos(fneg(a)) => fcos(a)", SAMPLED),
        ("fsin(fneg(a)) => fsin(a)", REFUTED),
        ("fexp2(fadd(a, b)) => fmul(fexp2(a), fexp2(b)) loses rounding", SAMPLED),
        ("fexp2(fadd(a, b)) => fadd(fexp2(a), fexp2(b)) loses rounding", REFUTED),
        # An integer may have the bits of a NaN.
        ("bcsel(c, a, b) => bcsel(c, fmul(a, 1.0), b)", REFUTED),
        ("bcsel(c, fabs(a), b) => bcsel(c, fmul(fabs(a), 1.0), b)", PROVED),
        # Over the reals these conditions say much more than they do to the matcher.
        ("fadd(a, b) => a where feq(fadd(b, 1e30), 1e30) loses rounding", REFUTED),
        ("fmul(a, b) => a where feq(fadd(b, 1.0), b) loses rounding", UNKNOWN),
        ("flt(a, inf) => flt(frcp(a), inf) loses rounding", REFUTED),
        # Samples must reach what the rule is about.
        ("fsin(fmin(a, 100.0)) => fsin(a) loses rounding", REFUTED),
        ("fsin(fmul(a, b)) => a where feq(b, 7.25)", REFUTED),
        ("fsin(fmul(a, b)) => a where feq(fmul(b, 3.0), 21.75)", UNKNOWN),
        ("iadd(imul(udiv(a, b), b), umod(a, b)) => bcsel(ieq(b, 0), 0, a)", UNKNOWN),
    ],
)
def test_verdicts(text, status):
    (rule,) = at_size(rules_from_bytes(f"r: {text}".encode(), "mine.rules"), 32)
    verdict = prove(rule, 1)
    assert verdict.status == status
    if status == REFUTED:
        assert verdict.counterexample.before != verdict.counterexample.after


@pytest.mark.parametrize("name", ["fadd", "fmul", "fdiv", "ffma"])
def test_the_laws_hold_for_halves(name):
    domain = BitDomain()
    count = 3 if name == "ffma" else 2
    arguments = [domain.float_from_bits(domain.variable(16), 16) for _ in range(count)]
    for law in laws(
        domain, lambda op, *terms: getattr(domain, op)(*terms, 16), name, arguments, 16
    ):
        solver = bitwuzla.Bitwuzla(domain.terms, bitwuzla.Options())
        solver.assert_formula(domain.make(bitwuzla.Kind.NOT, law))
        assert solver.check_sat() == bitwuzla.Result.UNSAT


IN_MESAS_NOTATION = """\
a = 'a'
b = 'b'
raise SystemExit('this file must not be run')
optimizations = [
   (('iadd', a, -(1 << 0) + 1), a),
   (('fadd', a, 0.0), a),
   (('~fadd', a, 0.0), a),
   (('fadd(nsz)', a, 0.0), a),
   (('fadd(is_used_by_gremlins)', a, 0.0), a),
   (('fadd', a, 0.0), a, 'info->is_lenient'),
   (('fdiv', a, b), ('fmul', a, ('frcp', b)), 'options->lower_fdiv'),
   (('umod@8', a, '#b(is_pos_power_of_two)'), ('iand', a, ('iadd', b, -1))),
   (('fsub', 'a(is_finite)', a), 0.0),
   (('iabs', 'a(is_not_negative)'), a),
   (('warp_drive', a), a),
   (('ineg', a), helper(a)),
]
for b in range(4):
    optimizations.append((('ishl', a, b), a))
"""


def test_mesas_notation():
    found = read_mesa_rules(IN_MESAS_NOTATION, "rules.py")
    statuses = {
        name: prove((at_size(rules, 32) or rules)[0], 1, found.unknown_conditions[name]).status
        for name, rules in by_name(found.rules).items()
    }
    expected = [PROVED, REFUTED, PROVED, PROVED, UNKNOWN, UNKNOWN, PROVED, PROVED, PROVED, UNKNOWN]
    assert statuses == {f"line-{5 + n}": status for n, status in enumerate(expected)}
    assert list(found.unread.values()) == [2, 1]
