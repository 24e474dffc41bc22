import math
import random

import pytest

from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.edit.builder import whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.text.parser import parse_shader
from nirkit.passes.analysis.ranges import Ranges
from support.expressions import EDGES, Program

INF = math.inf
MINUS_ZERO = -5e-324


@pytest.mark.parametrize(
    ("text", "low", "high", "may_be_nan"),
    [
        ("a", -INF, INF, True),
        ("fmul(a, a)", 0.0, INF, True),
        ("fmul(v.xy, v.yx)", -INF, INF, True),
        ("fadd(fsat(a), fmul(a, fsat(b)))", -INF, INF, True),
        ("fdot3(v, v)", 0.0, INF, True),
        ("fmax(a, 0.0)", 0.0, INF, False),
        ("fmax(fabs(a), b)", -INF, INF, True),  # b alone, where a is NaN
        ("fsub(1.0, fsat(a))", 0.0, 1.0, False),
        ("fneg(fsat(a))", -1.0, 0.0, False),
        ("fmul(fsat(a), fmax(b, 0.0))", 0.0, INF, True),  # 0 * inf
        ("fmul(fsat(a), -0.0)", MINUS_ZERO, 0.0, False),
        ("bcsel(p, 2.0, fsat(a))", 0.0, 2.0, False),
        ("vec3(a, 2.0, 3.0).yz", 2.0, 3.0, False),
    ],
)
def test_known_ranges(text, low, high, may_be_nan):
    found = Ranges(clamps_drop_nan=True).of(whole(Program(text).outputs()[0]))
    assert (found.low, found.high, found.may_be_nan) == (low, high, may_be_nan)


@pytest.mark.parametrize(
    ("text", "may_be_nan"),
    [("fsat(a)", True), ("keep_nan(fsat(a))", False), ("fsat(i2f32(a))", False)],
)
def test_hardware_may_let_nan_through_a_plain_clamp(text, may_be_nan):
    assert Ranges().of(whole(Program(text).outputs()[0])).may_be_nan == may_be_nan


def test_relaxed_precision_overflows_and_underflows_as_a_half():
    large, small = Program("relaxed(fmul(fsat(a), 1e5)), relaxed(fadd(fsat(a), 1e-9))").outputs()
    assert (Ranges().of(whole(large)).high, Ranges().of(whole(small)).low) == (INF, 0.0)


def test_phis_join_after_an_if_and_say_nothing_in_a_loop():
    shader = parse_shader("""
        impl main {
            block b0:
            1 %c = undefined
            32 %one = load_const (1.0)
            32 %two = load_const (2.0)
            if %c {
                block b1:
            } else {
                block b2:
            }
            block b3:
            32 %joined = phi b1: %one, b2: %two
            loop {
                block b4:
                32 %sum = phi b3: %one, b4: %next
                32 %next = fadd %sum, %one
            }
        }""")
    values = {instr.name: whole(instr) for instr in shader.functions[0].instructions()}
    joined, total = Ranges().of(values["joined"]), Ranges().of(values["next"])
    assert (joined.low, joined.high, joined.integral) == (1.0, 2.0, True)
    assert total.high == INF


def test_a_long_chain_needs_no_recursion():
    program = Program("fsat(a)")
    value = program.outputs()[0]
    for _ in range(50_000):
        value = program.builder.alu("fabs", value)
    assert Ranges().of(whole(value)).high == 1.0


def test_every_value_lies_in_its_range():
    names = "fneg fabs fsat fmin fmax fclamp fadd fsub fmul fdiv frcp fsqrt frsq fpow ffloor fceil"
    names += " ftrunc fround_even ffract fsign fsin fexp2 fstep fsmoothstep i2f32 u2f32"
    generator = random.Random(1)
    for _ in range(150):
        program = Program("a, b")
        pool = program.outputs() + [program.builder.real(generator.choice(EDGES)) for _ in "xyz"]
        for _ in range(25):
            op = OPCODES[generator.choice(names.split())]
            sources = [whole(generator.choice(pool)) for _ in op.source_types]
            pool.append(program.builder.apply(op, sources))
        ranges = Ranges(clamps_drop_nan=generator.random() < 0.5)
        for _ in range(8):
            values = program.values(program.random_inputs(generator, edges=0.7))
            for instr in pool:
                known, value = ranges.of(whole(instr)), bits_to_float(values[instr][0], 32)
                if math.isnan(value):
                    assert known.may_be_nan
                else:
                    assert known.low <= value <= known.high
                    assert known.low < 0 or math.copysign(1, value) > 0
                    assert not known.integral or math.isinf(value) or value.is_integer()
