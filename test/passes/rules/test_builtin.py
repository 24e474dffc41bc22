"""The built-in rules: each can fire, none adds work, and together they end and keep exact bits."""

import itertools
import math
import random
from collections import Counter

import pytest

from nirkit.ir.core.flags import EXACT, Flags
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.edit.builder import whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.context import Context
from nirkit.passes.rules.index import RulePlan, is_gather
from nirkit.passes.rules.library import LOWERING, SIMPLIFYING, builtin_files, load_rules
from nirkit.passes.rules.model import LITERAL, VARIABLE, postorder
from support.expressions import Program, rewritten


@pytest.fixture(scope="module")
def rules():
    return [rule for path in builtin_files(SIMPLIFYING) for rule in load_rules(path)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("udiv(a, 8), umod(a, 8), imod(a, 8)", "ushr(a, 3), iand(a, 7), iand(a, 7)"),
        ("idiv(a, 8), irem(a, 8), umod(a, 6)", None),
        ("ushr(ishl(a, 24), 24)", "iand(a, 255)"),
        ("ishl(ishl(a, 20), 20)", None),
        ("inot(flt(a, b))", "fgeu(a, b)"),
        ("fneu(a, a), feq(a, a)", None),
        ("ine(bcsel(p, 1, 0), 0), bcsel(inot(p), a, b)", "p, bcsel(p, b, a)"),
        ("fmul(b2f32(p), b2f32(q))", "b2f32(iand(p, q))"),
        ("fmul(v, fstep(a, b))", "bcsel(fgeu(b, a), v, 0)"),
        ("fdiv(v, const(2.0, 4.0, 0.5))", "fmul(v, const(0.5, 0.25, 2.0))"),
        ("fdiv(a, 0.0)", "fdiv(a, 0)"),
        ("fsub(fadd(a, b), b)", None),
        ("fpow(v, 2.0), fpow(a, 16.0)", "fmul(v, v), fpow(a, 16.0)"),
        ("fadd(a, fdot3(fneg(u), v))", "fsub(a, fdot3(u, v))"),
        ("fdot3(v, const(0.0, 1.0, 0.0))", "v.y"),
        ("fdot4(m, vec4(v.x, v.y, v.z, 1.0))", None),  # a driver starts its chain at m.w
        ("fnormalize3(fnormalize3(v))", "fnormalize3(v)"),
        ("flt(flength3(v), 2.0)", "flt(fdot3(v, v), 4.0)"),
        ("flt(flength3(v), -2.0)", "False"),
        ("flt(t := flength3(v), 2.0), t", "flt(flength3(v), 2.0), flength3(v)"),
        ("fclamp(fsat(a), 0.0, 1.0)", "fsat(a)"),
        ("fabs(fmul(a, a)), fabs(fmul(a, b))", "fmul(a, a), fabs(fmul(a, b))"),
        ("fmax(fmul(fsat(a), 2.0), 0.0)", "fmul(fsat(a), 2.0)"),
        ("fmax(fmul(a, a), 0.0)", "fmax(fmul(a, a), 0)"),  # it still turns NaN into 0
        ("ffloor(i2f32(a))", "i2f32(a)"),
        # 0.1 * 10.0 rounds to 1.0, but hardware that fuses it ends just below zero.
        ("fmax(fsub(1.0, fmul(fclamp(a, 0, 10.0), 0.1)), 0)", None),
        ("fmax(fsub(1.0, fmul(fsat(a), 0.5)), 0)", "fsub(1.0, fmul(fsat(a), 0.5))"),
        ("fisnan(fsat(a)), fisnan(fsign(a)), keep_nan(fmax(fsat(a), 0))", None),
        ("fisnan(keep_nan(fsat(a)))", "False"),
        ("ffma_weak(fneg(a), b, fmul(a, b))", None),
        ("fdiv(0, 0), fdiv(0, a)", "fdiv(0, 0), 0"),
    ],
)
def test_examples(text, expected):
    assert rewritten(text) == (expected or text)


def test_late_rules_wait():
    assert rewritten("imul(a, 8)") == "imul(a, 8)"
    assert rewritten("imul(a, 8)", "algebraic-late") == "ishl(a, 3)"


def test_names_are_unique_and_lowerings_need_an_option():
    files = {path: load_rules(path) for path in builtin_files()}
    counts = Counter(name for rules in files.values() for name in {rule.name for rule in rules})
    assert [name for name, count in counts.items() if count > 1] == []
    for path in builtin_files(LOWERING):
        for rule in files[path]:
            assert any(not option.startswith("!") for option in rule.options), rule.name


# In scalar operations, of those that rules take apart.
WEIGHTS = {"fpow": 3, "flrp": 3, "fstep": 2, "fexp": 2, "flog": 2, "fsmoothstep": 9, "fsat": 2}
WEIGHTS |= {"ffma": 2, "ffma_weak": 2, "fclamp": 2, "fcross3": 3}
PER_SOURCE_LANE = {"fdot": 2, "flength": 2, "fdistance": 3, "fnormalize": 3, "freflect": 4}


def cost(node):
    if node.name[:-1] in PER_SOURCE_LANE:
        return PER_SOURCE_LANE[node.name[:-1]] * int(node.name[-1]) - node.name.startswith("fdot")
    return 0 if is_gather(node) else WEIGHTS.get(node.name, 1) * (node.width or 1)


def freed(node):
    return cost(node) + sum(freed(arg) for arg in node.args if arg.once)


def test_no_rule_adds_arithmetic_when_inner_results_have_other_uses(rules):
    costly = {
        r.name
        for r in rules
        if sum(map(cost, RulePlan(r, 0, True).runtime_steps)) > freed(r.pattern)
    }
    assert costly == set()


def plant(program, rule, generator, exact):
    """Build the rule's pattern on inputs, constants, and values of known range."""
    builder = program.builder
    builder.flags = Flags(EXACT if exact else 0)
    lanes = rule.pattern.width or generator.choice((1, 3))
    terms = {}
    chosen = {}
    for node in postorder([rule.pattern]):
        size, width = node.bit_size, node.width or lanes
        if node.kind == LITERAL:
            term = Lanes(builder.const(size, (node.value,)), (0,) * width)
        elif node.kind == VARIABLE:
            if node.value not in chosen:
                chosen[node.value] = operand(program, rule, node, width, generator)
            term = chosen[node.value]
        else:
            args = [terms[arg] for arg in node.args]
            term = whole(builder.apply(OPCODES[node.name], args))
        terms[node] = Lanes(term.value, term.select(node.swizzle)) if node.swizzle else term
    program.output(terms[rule.pattern])


def operand(program, rule, node, width, generator):
    size = node.bit_size
    if node.value in RulePlan(rule, 0, True).constants:
        values = [
            generator.choice((2, 4, 8, -1, -2, -4, 127)) & (1 << size) - 1 for _ in range(width)
        ]
        if size > 8 and generator.random() < 0.5:
            values = [float_to_bits(generator.choice((-3.0, 0.5, 2.0, 5.0)), size) for _ in values]
        return whole(program.builder.const(size, tuple(values)))
    swizzle = tuple(generator.sample(range(4), width))
    term = Lanes(program.input(f"{node.name}{size}", size, 4).value, swizzle)
    if rule.guards and size > 8 and generator.random() < 0.5:
        name = generator.choice(("fsat", "fstep", "fabs"))
        return whole(program.builder.alu(name, *[term for _ in OPCODES[name].source_types]))
    return term


def same(old, new):
    (size, x), (_, y) = old, new
    return x == y or (size > 8 and all(math.isnan(bits_to_float(z, size)) for z in (x, y)))


def test_every_rule_fires_somewhere_and_lossless_ones_keep_the_bits(rules):
    silent = []
    for name, instances in itertools.groupby(rules, lambda rule: rule.name):
        instances = list(instances)
        fired = False
        for seed in range(200):
            rule = instances[-1 - seed % len(instances)]
            before, after, context = Program(), Program(), Context()
            context.options = {option for option in rule.options if not option.startswith("!")}
            for program in (before, after):
                plant(program, rule, random.Random(seed), exact=False)
            after.run("algebraic" if rule.stage == "main" else "algebraic-late", context)
            assert not after.run("algebraic" if rule.stage == "main" else "algebraic-late"), name
            fired = f"rule {name}" in context.counts
            if fired and not rule.losses and len(context.counts) == 1:
                for _ in range(3):
                    inputs = before.random_inputs(random.Random(seed), edges=0.3)
                    assert all(map(same, before.results(inputs), after.results(inputs))), name
            if fired:
                break
        if not fired:
            silent.append(name)
    assert silent == []


FLOAT_OPS = "fadd fsub fmul fmul fdiv fneg fneg fabs fmin fmax fsat fclamp ffloor fsign ffma flrp"
INTEGER_OPS = "iadd isub imul ineg inot iand ior ixor ishl ushr umin imax udiv umod imod"


def random_program(seed, exact):
    generator = random.Random(seed)
    program = Program()
    builder = program.builder
    builder.flags = Flags(EXACT if exact else 0)
    is_float = seed % 3 > 0
    names = (FLOAT_OPS if is_float else INTEGER_OPS).split()
    tests = ("flt", "fge", "feq", "fneu") if is_float else ("ilt", "uge", "ieq", "ine")
    pool = [program.input(name, 32, 3).value for name in "uv"]

    def pick():
        if generator.random() < 0.3:
            value = generator.choice((0, 1, -1, 2, 8))
            return builder.real(value) if is_float else builder.integer(value)
        swizzle = generator.choice([(0, 1, 2)] * 4 + [(2, 0, 1), (1, 1, 1)])
        return Lanes(generator.choice(pool[-3:]), swizzle)

    while len(pool) < 25:
        if generator.random() < 0.15:
            made = builder.alu(
                "bcsel", builder.alu(generator.choice(tests), pick(), pick()), pick(), pick()
            )
        else:
            name = generator.choice(names)
            made = builder.alu(name, *[pick() for _ in OPCODES[name].source_types])
        if made.components == 3:
            pool.append(made)
    for value in pool[4::4]:
        program.output(whole(value))
    return program


def test_random_exact_code_keeps_its_bits():
    changed = 0
    for seed in range(120):
        before, after = random_program(seed, True), random_program(seed, True)
        changed += after.run("algebraic,constant-folding,rebalance-tree,fuse-ffma,algebraic-late")
        generator = random.Random(seed)
        for _ in range(4):
            inputs = before.random_inputs(generator, edges=0.4)
            assert all(map(same, before.results(inputs), after.results(inputs))), seed
    assert changed > 100


def test_other_uses_do_not_change_exact_code():
    for seed in range(60):
        alone, shared = random_program(seed, True), random_program(seed, True)
        count = len(alone.outputs())
        shared.builder.flags = Flags()
        for instr in shared.main.instructions():
            if isinstance(instr, Alu) and instr.bit_size == 32:
                shared.output(whole(shared.builder.alu("fneg", instr)))
        for program in (alone, shared):
            program.run("algebraic,constant-folding,fuse-ffma,algebraic-late")
        assert shapes(alone.outputs()) == shapes(shared.outputs()[:count]), seed


def shapes(values):
    known = {}

    def shape(value):
        if value not in known:
            label = (
                value.op.name if isinstance(value, Alu) else getattr(value, "values", value.name)
            )
            parts = [(shape(src.value), src.swizzle) for src in value.srcs]
            known[value] = hash((label, *parts))
        return known[value]

    return list(map(shape, values))


def test_random_inexact_code_settles():
    for seed in range(200):
        program = random_program(seed, False)
        assert not all(program.run("algebraic,constant-folding") for _ in range(8)), seed
