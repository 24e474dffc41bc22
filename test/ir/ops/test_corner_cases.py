"""Values from the GLSL and IEEE specifications, and NIR's choices where those are silent."""

import random
import subprocess
import sys
from fractions import Fraction
from math import inf, nan

import numpy as np
import pytest

from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.exec.numbers.alu import compute, compute_with_bounds
from nirkit.ir.exec.numbers.arrays import FLOAT, UNSIGNED
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.ops.alu.table import OPCODES, unknown_opcode, vec_opcode
from nirkit.ir.ops.scalar import evaluate

MIN = -(2**31)
# Opcode, bit size, sources, result. A Python float stands for a float, and an int for bits.
VALUES = [
    ("fadd", 32, [-0.0, 0.0], 0.0),
    ("fadd", 16, [2048.0, 1.0], 2048.0),
    ("fsub", 32, [0.0, 0.0], 0.0),
    ("fmul", 16, [300.0, 300.0], inf),
    ("fmul", 32, [2.0**-126, 0.5], 2.0**-127),
    ("fdiv", 32, [1.0, -0.0], -inf),
    ("fdiv", 64, [0.0, 0.0], nan),
    # Rounded twice, by way of a double, this would be 1.0 + 2**-22.
    ("ffma", 32, [1 + 2.0**-23, 2.0**-24 - 2.0**-47, 1 + 2.0**-23], 1 + 2.0**-23),
    ("ffma", 64, [1 + 2.0**-52, 1 - 2.0**-52, -1.0], -(2.0**-104)),
    ("ffma", 64, [1e300, 1e300, -inf], -inf),
    ("ffma", 32, [-1.0, 0.0, -0.0], -0.0),
    ("ffma", 32, [2.0, 3.0, -6.0], 0.0),
    ("fmin", 32, [0.0, -0.0], -0.0),
    ("fmin", 32, [-0.0, 0.0], -0.0),
    ("fmax", 32, [-0.0, 0.0], 0.0),
    ("fmax", 32, [0.0, -0.0], 0.0),
    ("fmin", 32, [nan, 2.0], 2.0),
    ("fmax", 32, [2.0, nan], 2.0),
    ("fsat", 32, [nan], 0.0),
    ("fsat", 32, [-0.0], 0.0),
    ("fsign", 32, [-0.0], -0.0),
    ("fsign", 32, [nan], 0.0),
    ("fceil", 32, [-0.5], -0.0),
    *[
        ("fround_even", bits, [sign * x], sign * nearest)
        for bits in (16, 32, 64)
        for sign in (1, -1)
        for x, nearest in [(0.5, 0.0), (0.7, 1.0), (2.5, 2.0), (3.5, 4.0), (100.25, 100.0)]
    ],
    ("fround_even", 64, [2.0**52 - 0.5], 2.0**52),
    ("fsqrt", 32, [-0.0], -0.0),
    ("fsqrt", 32, [-1.0], nan),
    ("flog2", 32, [0.0], -inf),
    ("fpow", 32, [0.0, -1.0], inf),
    ("fexp2", 64, [5000.0], inf),
    ("ldexp", 64, [2.0**1000, -2070], 2.0**-1070),
    ("ldexp", 64, [2.0**-1074, 2097], 2.0**1023),
    ("ldexp", 32, [1.5, -149], 2.0**-148),
    ("ldexp", 16, [1.0, MIN], 0.0),
    ("frexp_sig", 32, [-(2.0**-149)], -0.5),
    ("frexp_exp", 32, [2.0**-149], -148),
    ("frexp_exp", 16, [8.0], 4),
    ("frexp_sig", 64, [12.0], 0.75),
    ("fisnan", 32, [nan], 1),
    ("fisinf", 32, [-inf], 1),
    *[(name, 32, [nan, 1.0], 0) for name in "flt fge feq fneo ford".split()],
    *[(name, 32, [nan, 1.0], 1) for name in "fltu fgeu fequ fneu funord".split()],
    ("fneu32", 32, [nan, nan], -1),
    ("f2i32", 32, [nan], 0),
    ("f2i32", 32, [3e9], 2**31 - 1),
    ("f2i32", 16, [-inf], MIN),
    ("f2u32", 32, [3e9], 3_000_000_000),
    ("f2u32", 32, [-1.0], 0),
    ("f2f16_rtne", 64, [1 + 2.0**-11 + 2.0**-40], 1 + 2.0**-10),
    ("f2f16_rtz", 32, [1e9], 65504.0),
    ("f2f16_rtz", 32, [-1e-9], -0.0),
    ("fquantize2f16", 32, [-1e-5], -0.0),
    ("u2f32", 64, [2**63 + 2**39 + 1], 2.0**63 + 2.0**40),
    *[(name, 32, [7, 0], 0) for name in "idiv udiv irem imod umod".split()],
    ("idiv", 32, [MIN, -1], MIN),
    ("irem", 32, [-7, 3], -1),
    ("imod", 32, [-7, 3], 2),
    ("imod", 32, [7, -3], -2),
    ("ishl", 32, [1, 33], 2),
    ("ishr", 8, [-128, 9], -64),
    ("umul_high", 64, [-1, -1], -2),
    ("imul_high", 64, [-(2**63), 2], -1),
    ("iadd_sat", 8, [100, 100], 127),
    ("ufind_msb", 64, [2**40], 40),
    ("bit_count", 8, [-1], 8),
    ("ubitfield_extract", 32, [-1, 0, 32], -1),
    ("ibitfield_extract", 32, [-1, 30, 3], 0),
    ("bitfield_insert", 32, [1, 2, 0, 32], 2),
    ("extract_i8", 32, [0x80000000, 3], -128),
    ("inot", 1, [0], 1),
    ("b2f32", 1, [1], 1.0),
    ("b2b32", 1, [1], -1),
    ("pack_snorm_4x8", 32, [[-1.0, 0.0, 0.0, 0.0]], 0x81),
    ("pack_snorm_2x16", 32, [[-1.0, 0.0]], 0x8001),
    ("pack_uvec2_to_uint", 32, [[-1, 2]], 0x2FFFF),
    ("pack_uvec4_to_uint", 32, [[-127, 0, 0, 0]], 0x81),
    ("unpack_snorm_4x8", 32, [0x7F80], [-1.0, 1.0, 0.0, 0.0]),
]


def raw(value, bits):
    lanes = value if isinstance(value, list) else [value]
    return tuple(float_to_bits(x, bits) if isinstance(x, float) else x % (1 << bits) for x in lanes)


@pytest.mark.parametrize(("name", "bits", "sources", "result"), VALUES, ids=[v[0] for v in VALUES])
def test_value(name, bits, sources, result):
    op = OPCODES[name]
    lanes = [raw(value, size or bits) for value, size in zip(sources, op.source_bits, strict=True)]
    size = op.result_bits or bits
    assert evaluate(op, bits, lanes) == raw(result, size)
    sized = zip(lanes, op.source_bits, strict=True)
    with np.errstate(all="ignore"):
        words = compute(
            op, [[Word.constant(x, own or bits) for x in source] for source, own in sized]
        )
    if result is nan:
        assert np.isnan(words[0].floats())
    else:
        assert tuple(int(word.data[0]) for word in words) == raw(result, size)


@pytest.mark.parametrize("bits", [16, 32])
def test_ffma_gives_the_float_nearest_to_the_exact_result(bits):
    rng = random.Random(bits)
    for _ in range(300):
        sources = [
            (float_to_bits(rng.uniform(-2, 2) * 2.0 ** rng.randint(-9, 4), bits),) for _ in "abc"
        ]
        a, b, c = (Fraction(bits_to_float(source[0], bits)) for source in sources)
        (found,) = evaluate(OPCODES["ffma"], bits, sources)
        misses = [abs(Fraction(bits_to_float(found + n, bits)) - (a * b + c)) for n in (0, 1, -1)]
        assert misses[0] == min(misses)


def samples(kind, bits, rng):
    top = 1 << (bits - 1)
    if kind == "bool":
        return [0, 2 * top - 1]
    values = [
        0,
        1,
        top,
        top - 1,
        2 * top - 1,
        5 % (2 * top),
        *(rng.getrandbits(bits) for _ in "abc"),
    ]
    if kind == "float":
        numbers = [1.0, -1.0, 0.5, -2.5, 3.0, inf, -inf, 2.0**31, rng.uniform(-1, 1), rng.random()]
        values += [float_to_bits(number, bits) for number in numbers]
    return values


def test_scalars_and_arrays_agree_on_every_opcode():
    rng, count = random.Random(0), 24
    for op, bits in [(o, size) for o in OPCODES.values() for size in o.bit_sizes or [0]]:
        sources = []
        for kind, size, lanes in zip(op.source_types, op.source_bits, op.source_sizes, strict=True):
            pool, dtype = samples(kind, size or bits, rng), UNSIGNED[size or bits]
            sources.append(
                [Word(np.array(rng.choices(pool, k=count), dtype)) for _ in range(lanes or 1)]
            )
        cases = [[[int(w.data[i]) for w in source] for source in sources] for i in range(count)]
        size = op.result_bits or bits
        expected = np.array([evaluate(op, bits, case) for case in cases], UNSIGNED[size]).T
        with np.errstate(all="ignore"):
            for words in (compute(op, sources), compute_with_bounds(op, sources, exact=False)):
                found = np.array([np.broadcast_to(word.data, count) for word in words])
                same = found == expected
                if op.result_type == "float":
                    old, new = expected.view(FLOAT[size]), found.view(FLOAT[size])
                    same |= np.isnan(old) & np.isnan(new)
                    # Two maths libraries may differ in the last place of a double.
                    if size == 64 and op.approximate:
                        same |= np.isclose(old, new, rtol=1e-15, atol=0)
                assert found.dtype == expected.dtype, op.name
                assert same.all(), (op.name, bits, cases[np.argmin(same.all(axis=0))])


def test_commutative_opcodes_commute():
    rng = random.Random(1)
    for op in [each for each in OPCODES.values() if each.commutative]:
        shapes = list(zip(op.source_types, op.source_bits, op.source_sizes, strict=True))
        for _ in range(10):
            a, b, *rest = (rng.choices(samples(k, s or 32, rng), k=n or 1) for k, s, n in shapes)
            assert evaluate(op, 32, [a, b, *rest]) == evaluate(op, 32, [b, a, *rest]), op.name


def test_the_table_is_numbered_densely_and_documented():
    assert [op.number for op in OPCODES.values()] == list(range(len(OPCODES)))
    assert all(op.doc and op.known for op in OPCODES.values())
    assert [vec_opcode(lanes).name for lanes in (1, 3, 16)] == ["mov", "vec3", "vec16"]


def test_an_unknown_opcode_is_one_object_with_a_number_of_its_own():
    first, other = unknown_opcode("fsin_amd", 1), unknown_opcode("fcos_amd", 1)
    assert first is unknown_opcode("fsin_amd", 1)
    assert not first.known
    assert len(OPCODES) <= first.number != other.number


def test_folding_does_not_import_numpy():
    code = "import sys, nirkit.passes.algebra.constant_folding; exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
