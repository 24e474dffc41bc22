"""Each primitive gives numpy's bits, and each polynomial is within Vulkan's bound."""

import ctypes
import itertools
from functools import partial

import numpy as np
import pytest

from nirkit.backend.llvm.addresses import DirectAccess
from nirkit.backend.llvm.code import LlvmCode, Term
from nirkit.backend.llvm.compiler import LoadedFunction
from nirkit.backend.llvm.domain import LlvmDomain
from nirkit.backend.llvm.transcendental import APPROXIMATIONS
from nirkit.ir.exec.numbers.arrays import ARRAYS, FLOAT, UNSIGNED
from nirkit.ir.ops.alu.conversion import float_to_integer
from nirkit.ir.ops.domain import Bits, Float, select

LANES = 4


def natively(function, *arrays):
    """The bits of each lane that `function` gives, widened to 64."""
    code = LlvmCode(LANES)
    domain = LlvmDomain(code)
    memory, count = DirectAccess(domain), len(arrays[0])
    out = domain.bits_of(Term("%out", "i64", 0, True))
    with code.counting(domain.number(0, 64).term, domain.number(count // LANES, 64).term) as turn:
        first = domain.bits_of(turn) * LANES
        results = function(
            *[
                memory.read(first * a.itemsize + a.ctypes.data, a.itemsize * 8, LANES)
                for a in arrays
            ]
        )
        for row, lane in enumerate(results):
            memory.write(out + (first + row * count) * 8, lane.as_bits().resize(64))
    code.line("ret i32 0")
    found = np.zeros((len(results), count), np.uint64)
    compiled = LoadedFunction(code.text("i32 @test(i8* %a, i64 %out, i64 %b, i8* %c)"), "test")
    compiled.call(None, found.ctypes.data, 0, ctypes.c_void_p())
    return found


def integer_primitives(a, b, c):
    divisor, sizes = select(b.equals(0), b + 1, b), (8, 16, 32, 64)
    return [
        *(a + b, a - b, a * b, a // divisor, a % divisor, a // a.constant(7), a % a.constant(7)),
        *(a & b, a | b, a ^ b, ~a, a << b, a >> b, a.signed_shift(b)),
        *(a.equals(b), a < b, a.signed_less(b), select(a < b, b, c)),
        *[a.resize(bits, signed) for bits in sizes for signed in (False, True)],
        *[a.to_float(bits, signed) for bits in sizes[1:] for signed in (False, True)],
    ]


def float_primitives(*words):
    a, b, c = (word.as_float() for word in words)
    return [
        *(a + b, a * b, a / b, a.fma(b, c), a.sqrt(), -a, abs(a), a.equals(b), a < b, a >= b),
        *[a.round(mode) for mode in ("floor", "ceil", "trunc", "even")],
        *[a.resize(bits, toward_zero) for bits in FLOAT for toward_zero in (False, True)],
        *[float_to_integer(a, bits, signed) for bits in (8, 32, 64) for signed in (False, True)],
        a.is_negative(),
    ]


def operands(bits):
    random, top = np.random.default_rng(bits), 1 << bits - 1
    edges = np.array([0, 1, 7, top - 1, top, 2 * top - 1], UNSIGNED[bits])
    if bits > 8:
        # The fifth lies just past a tie between two halves, so rounding twice goes wrong.
        floats = [1, -0.5, 2.5, 65520, 1 + 2.0**-11 + 2.0**-40, 2.0**31, np.inf, np.nan]
        edges = np.concatenate([edges, np.array(floats, FLOAT[bits]).view(edges.dtype)])
    triples = [np.array(list(itertools.product(edges, repeat=3)), edges.dtype)]
    triples.append(random.integers(0, 2 * top, (400, 3), edges.dtype))
    if bits > 8:
        triples.append(random.normal(0, 9, (400, 3)).astype(FLOAT[bits]).view(edges.dtype))
    return np.concatenate(triples).T.copy()


@pytest.mark.parametrize(
    ("primitives", "bits"),
    [(integer_primitives, n) for n in (8, 16, 32, 64)] + [(float_primitives, n) for n in FLOAT],
)
@np.errstate(all="ignore")
def test_primitives(primitives, bits):
    arrays = operands(bits)
    expected = primitives(*[Bits(ARRAYS, array, bits) for array in arrays])
    for index, (lane, found) in enumerate(
        zip(expected, natively(primitives, *arrays), strict=True)
    ):
        same = lane.as_bits().term == found
        if isinstance(lane, Float):
            same |= np.isnan(lane.term) & np.isnan(
                found.astype(UNSIGNED[lane.bits]).view(lane.term.dtype)
            )
        assert same.all(), (index, arrays[:, ~same][:, 0])


def transcendental(name, *words):
    first, *others = (word.as_float() for word in words)
    return [first.transcendental(name, *others)]


@pytest.mark.parametrize("name", APPROXIMATIONS)
@np.errstate(all="ignore")
def test_a_polynomial_is_within_its_bound(name):
    random = np.random.default_rng(0)
    edges = [0.0, -0.0, 1, -1, 2, -3, 0.5, 1e-40, 200, -200, np.inf, -np.inf, np.nan, 1e30]
    spread = [random.uniform(-scale, scale, (2, 2000)) for scale in (1, 4, 150, 1e5)]
    anything = random.integers(0, 2**32, (2, 2000), np.uint32).view(np.float32)
    pairs = np.array(list(itertools.product(edges, repeat=2))).T
    arrays = np.concatenate([pairs, anything, *spread], axis=1).astype(np.float32, order="C")
    arrays = arrays[: 1 + (name in ("pow", "atan2"))]
    expected = ARRAYS.transcendental(name, list(arrays), 64)
    found = natively(partial(transcendental, name), *arrays)[0].astype(np.uint32).view(np.float32)
    # In units in the last place. These are Vulkan's bounds where it has one as tight, or tighter.
    x = arrays[0].astype(float)
    units = {"exp": 3 + 2 * abs(x), "pow": 3 + 6 * abs(np.log2(abs(expected))), "tan": 6}
    unit = np.spacing(abs(expected).astype(np.float32))
    close = abs(found - expected) <= units.get(name, 4 if name[0] == "a" else 3) * unit
    rounded = expected.astype(np.float32)
    good = close | (found == rounded) | (np.isnan(found) & np.isnan(expected))
    assert good.all(), (arrays[:, ~good][:, :4], found[~good][:4], expected[~good][:4])
