"""Each ALU option by itself: the operation goes, the results stay, and SPIR-V can say the rest."""

import itertools
import random

import numpy as np
import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.instructions import Const
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from support.execute import assert_same_results, results
from support.lowered import lowered, names_in, one_operation
from support.toolchain import validate

PACKING = [
    f"{un}pack_{form}"
    for un in ("", "un")
    for form in ("unorm_2x16", "snorm_2x16", "unorm_4x8", "snorm_4x8", "half_2x16")
]
SAME_NAME = """
    fsub fdiv fpow fsqrt flrp ffract fceil fsat fsat_signed fsign ffma fdph ldexp fquantize2f16 iabs
    isign uadd_carry usub_borrow uadd_sat usub_sat bitfield_reverse bit_count find_lsb ifind_msb
    ufind_msb uclz""".split()
REMOVES = {
    **{f"lower_{name}": name for name in SAME_NAME + PACKING},
    "lower_pack_half_2x16": "pack_half_2x16 pack_half_2x16_split pack_half_2x16_rtz_split",
    "lower_geometry": "fcross3 flength2 fmat2x3_vec",
    "lower_fmod": "fmod frem",
    "lower_fdot": "fdot2 fdot3 fdot4 fdph",
    "lower_frexp": "frexp_sig frexp_exp",
    "lower_idiv": "udiv umod idiv irem imod",
    "lower_mul_high": "umul_high imul_high",
    "lower_iadd_sat": "iadd_sat isub_sat",
    "lower_hadd": "ihadd uhadd irhadd urhadd",
    "lower_rotate": "urol uror",
    "lower_bitfield_extract": "ubitfield_extract ibitfield_extract ubfe ibfe",
    "lower_bitfield_insert": "bitfield_insert bitfield_select bfi bfm",
    "lower_pack_uvec_to_uint": "pack_uvec2_to_uint pack_uvec4_to_uint",
    "lower_extract_byte": "extract_u8 extract_i8",
    "lower_extract_word": "extract_u16 extract_i16",
    "lower_insert_byte": "insert_u8",
    "lower_insert_word": "insert_u16",
    "lower_unordered_cmp": "fltu fgeu fequ fneo ford funord",
    "lower_vector_cmp": "ball_iequal2 bany_inequal3 ball_fequal4 bany_fnequal3",
    "lower_hardware_ops": """fmulz ffmaz fmad fmadz fclamp_pos fsum2 fsum3 fsum4 fcsel_gt fcsel_ge
        fsin_amd fcos_amd cube_amd iadd3 imad amul umul24 imul24 umad24 umul_32x16 imul_32x16
        uabs_isub uabs_usub bitz bitnz shfr icsel_eqz i32csel_gt i32csel_ge ufind_msb_rev
        ifind_msb_rev udot_4x8_uadd sdot_4x8_iadd sudot_4x8_iadd""",
    "lower_scmp": "slt sge seq sne fcsel",
    "lower_bool_to_int32": "flt bcsel fisnan fisinf ball_iequal3",
    "lower_b2f": "b2f16 b2f32 b2f64",
    "lower_b2f_via_i2f": "b2f16 b2f32 b2f64",
    "lower_b2i": "b2i16 b2i32 b2i64",
    "lower_compound": " ".join(name for name, op in OPCODES.items() if op.compound),
}
CASES = [(option, name) for option, names in REMOVES.items() for name in names.split()]
WORDS = [0, 1, 2, 3, 7, 255, 0x8000, 0xFFFF, 0x10001, 2**31 - 1, 2**31, 2**32 - 2, 2**32 - 1]


@pytest.mark.parametrize(("option", "name"), CASES)
def test_option_removes_its_operations(option, name):
    text = one_operation(name)
    after = lowered(text, options=[option])
    assert name not in names_in(after)
    assert_same_results(text, after, lowering=True)


@pytest.mark.parametrize("option", REMOVES)
def test_spirv_takes_the_result(option):
    for name in REMOVES[option].split()[:2]:
        validate(emit_spirv(lowered(one_operation(name), options=[option])))


def test_an_option_leaves_other_operations():
    for name in SAME_NAME + PACKING:
        others = [f"lower_{each}" for each in SAME_NAME + PACKING if each != name]
        assert name in names_in(lowered(one_operation(name), options=others))


def test_a_sized_option_leaves_other_sizes():
    for name, bits in itertools.product(("flrp", "ffma"), (16, 32, 64)):
        after = lowered(one_operation(name, bits), options=[f"lower_{name}32"])
        assert (name in names_in(after)) == (bits != 32)


@pytest.mark.parametrize("name", ["fdiv", "fpow", "ffma", "fnormalize3", "fmat4x4_vec", "fdot4"])
def test_exact_code_is_lowered_and_stays_exact(name):
    options = ["lower_fdiv", "lower_fpow", "lower_ffma", "lower_compound", "lower_fdot"]
    after = lowered(one_operation(name, exact=True), options=options)
    arithmetic = [i for i in after.functions[0].instructions() if hasattr(i, "op")]
    assert name not in names_in(after)
    assert all(instr.exact for instr in arithmetic if instr.op.name != "mov")


def test_scalarising_expands_the_packing_opcodes():
    text = one_operation("pack_snorm_4x8")
    after = lowered(text, options=["lower_pack_snorm_4x8", "lower_to_scalar"])
    arithmetic = [i for i in after.functions[0].instructions() if hasattr(i, "op")]
    assert all(instr.components == 1 and "pack" not in instr.op.name for instr in arithmetic)
    assert_same_results(text, after)


def lowered_then_folded(name, lanes):
    """The operand is hidden while the operation is lowered, so that the expansion is what folds."""
    shader = lowered(one_operation(name), options=[f"lower_{name}"])
    load = next(i for i in shader.functions[0].instructions() if i.name == "in0")
    constant = Const(32, lanes)
    load.block.insert(constant, load)
    load.replace_with(constant)
    run_passes(shader, ["constant-folding"], Context())
    return shader.functions[0].instructions()[-1].srcs[1].value.values


def test_a_negative_lane_does_not_flood_the_others():
    lanes = (float_to_bits(-1.0, 32), 0, 0, 0)
    assert lowered_then_folded("pack_snorm_4x8", lanes) == (0x00000081,)
    assert lowered_then_folded("pack_snorm_2x16", lanes[:2]) == (0x00008001,)


@pytest.mark.parametrize("name", PACKING)
def test_lowering_then_folding_gives_the_bits_of_folding(name):
    floats = [0.0, -0.0, 1.0, -1.0, 0.5, 1.5 / 255, -2.0, 65519.9, 65520.0, 2**-25, 3e-8, 6.1e-5]
    edges = [float_to_bits(value, 32) for value in floats]
    edges += [0x7F800000, 0xFF800000, 0xFFC00001, 0x80808080, 0x7C01FC00, 0x800003FF]
    op, chance = OPCODES[name], random.Random(name)
    for first in edges:
        lanes = (first, *chance.choices(edges, k=op.source_sizes[0] - 1))
        assert lowered_then_folded(name, lanes) == evaluate(op, 32, [lanes])


@pytest.mark.parametrize("name", REMOVES["lower_idiv"].split() + ["umul_high", "imul_high"])
def test_integer_edges(name):
    chance = random.Random(1)
    words = WORDS + [chance.getrandbits(chance.randint(1, 32)) for _ in range(60)]
    a, b = np.array(list(itertools.product(words, words)), np.uint32).T
    if name[0] == "i":
        a, b = a.view(np.int32), b.view(np.int32)
    text, values = one_operation(name, lanes=1), {"in0": a.tolist(), "in1": b.tolist()}
    after = lowered(text, options=["lower_idiv", "lower_mul_high"])
    found = np.array(results(after, values, vertices=len(a))["result"]).astype(np.uint32)
    pairs = zip(a.view(np.uint32).tolist(), b.view(np.uint32).tolist(), strict=True)
    assert found.tolist() == [evaluate(OPCODES[name], 32, [[x], [y]])[0] for x, y in pairs]


@pytest.mark.parametrize("name", REMOVES["lower_idiv"].split())
def test_division_by_a_constant_needs_no_floats(name):
    for divisor in [*WORDS[1:], 5, 6, 10, 641, 1000, 2**31 + 1, 2**32 - 7]:
        near = [(2**32 - 1) // divisor * divisor + step for step in (-1, 0)]
        words = [*WORDS, *near, divisor - 1, divisor]
        text = one_operation(name, lanes=1).replace("mov %in1", f"load_const ({divisor:#x})")
        after = lowered(text.replace(" int ", " uint "), options=["lower_idiv"])
        assert "frcp" not in names_in(after)
        found = results(after, {"in0": words}, vertices=len(words))["result"]
        assert found == [evaluate(OPCODES[name], 32, [[x], [divisor]])[0] for x in words]


@pytest.mark.parametrize("bits", [8, 16])
def test_narrow_division(bits):
    for name in REMOVES["lower_idiv"].split():
        text = one_operation(name, bits)
        assert_same_results(text, lowered(text, options=["lower_idiv"]))


def test_ldexp_rounds_once():
    floats = [1.5, -1.0000001, 1e-45, 3e38, 1.1754942e-38, 0.0]
    exponents = [0, 1, -1, 127, 128, 277, 400, -126, -127, -149, -150, -277, -400, 2**31 - 1]
    a, b = zip(*itertools.product(floats, exponents), strict=True)
    text, values = one_operation("ldexp", lanes=1), {"in0": list(a), "in1": list(b)}
    after = lowered(text, options=["lower_ldexp"])
    assert results(after, values, vertices=len(a)) == results(text, values, vertices=len(a))


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        *[(name, -1.0, 1.0) for name in ("asin", "acos")],
        *[(name, -30.0, 30.0) for name in ("atan", "sinh", "cosh", "tanh", "asinh", "exp")],
        ("atanh", -0.99, 0.99),
        ("acosh", 1.01, 1e6),
    ],
)
def test_expansions_are_accurate(name, low, high):
    x = np.concatenate([np.linspace(low, high, 401), np.geomspace(1e-9, 0.9, 100) + max(low, 0)])
    x = x.astype(np.float32).astype(float)
    after = lowered(one_operation(f"f{name}", lanes=1), options=["lower_compound"])
    found = results(after, {"in0": x.tolist()}, vertices=len(x))["result"]
    np.testing.assert_allclose(found, getattr(np, name)(x), rtol=1e-5, atol=1e-30)
