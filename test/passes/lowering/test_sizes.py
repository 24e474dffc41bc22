"""lower-int64, lower-bit-size, idiv-const and alu-to-scalar against the opcode table, on edges."""

import random

import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.graph import Phi
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.edit.builder import whole
from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.context import Context
from support.execute import assert_pass_keeps_results, assert_same_results
from support.expressions import Program
from support.lowered import from_glsl, lowered, names_in, one_operation
from support.snippets import instructions
from support.toolchain import validate

DIVISIONS = ["udiv", "umod", "idiv", "irem", "imod"]


def sample(chance, kind, bits):
    if kind == "bool":
        return chance.choice((0, (1 << bits) - 1))
    if kind == "float":
        return float_to_bits(
            chance.uniform(-1, 2) * 2.0 ** chance.randint(-2, 70 if bits > 16 else 14), bits
        )
    near = (chance.choice((0, 1, 1, 3)) << chance.randrange(bits)) + chance.randint(-2, 2)
    any_length = chance.getrandbits(chance.randint(1, bits))
    return chance.choice((near, -near, any_length, -any_length, chance.randrange(bits))) % (
        1 << bits
    )


def changed_alike(name, bits, passes, runs, constant=None):
    """Run the passes on one operation, check its bits on seeded edges, and give what is left."""
    op, program, chance = OPCODES[name], Program(), random.Random(name)
    shapes = [
        (size or bits, lanes or 1)
        for size, lanes in zip(op.source_bits, op.source_sizes, strict=True)
    ]
    sources = [program.input(f"in{n}", *shape) for n, shape in enumerate(shapes)]
    if constant is not None:
        sources[1] = whole(program.builder.integer(constant, bits))
    program.output(whole(program.builder.apply(op, sources)))
    program.run(passes)
    for _ in range(runs):
        values = [
            tuple(sample(chance, kind, size) for _ in range(lanes))
            for kind, (size, lanes) in zip(op.source_types, shapes, strict=True)
        ]
        if constant is not None:
            values[1] = (constant % (1 << bits),)
        found = program.results({f"in{n}": lanes for n, lanes in enumerate(values)})
        assert tuple(lane for _, lane in found) == evaluate(op, bits, values), (name, bits, values)
    return [alu for alu in instructions(program.shader, Alu) if not is_move(alu)]


def kinds_at(op, bits, size):
    """The types of its sources and result that have `size` bits, when its own size is `bits`."""
    typed = zip((op.result_type, *op.source_types), (op.result_bits, *op.source_bits), strict=True)
    return {kind for kind, own in typed if (own or bits) == size}


def is_plain(name, op):
    return (
        op.known
        and "pack" not in name
        and "vec" not in name
        and name != "mov"
        and max(op.source_sizes) < 5
    )


def test_int64_leaves_only_words():
    for name, op in OPCODES.items():
        for bits in op.bit_sizes or (32,):
            if is_plain(name, op) and kinds_at(op, bits, 64) & {"int", "uint", "any"}:
                for alu in changed_alike(name, bits, "lower-int64,dce", 30):
                    wide = kinds_at(alu.op, alu.operand_bit_size(), 64)
                    assert "pack" in alu.op.name or wide <= {"float", "bool"}, (name, alu.op)


def test_int64_division_needs_no_loop():
    changed_alike("udiv", 64, "lower-int64,cse,dce", 300)


@pytest.mark.parametrize("name", ["ishl", "ishr", "ushr"])
def test_a_constant_shift_needs_no_select(name):
    for count in (1, 31, 32, 33, 63):
        text = one_operation(name, 64, 1).replace("mov %in1", f"load_const ({count})")
        assert "bcsel" not in names_in(assert_pass_keeps_results(text, "lower-int64"))


def test_int64_options_pick_operations_and_spirv_takes_the_result():
    before = from_glsl("""#extension GL_ARB_gpu_shader_int64 : require
        layout(local_size_x = 4) in; layout(binding = 0) buffer B { uint64_t d[]; };
        void main() {
            uint64_t x = d[gl_GlobalInvocationID.x];
            for (uint i = 0; i < (uint(x) & 3u); i++) x = x * 0x10000000bul + (x >> 7);
            d[gl_GlobalInvocationID.x] = x / 10ul;
        }""")
    before = assert_pass_keeps_results(before, "lower-vars-to-ssa")

    def wide(shader):
        return {alu.op.name for alu in instructions(shader, Alu) if alu.bit_size == 64}

    assert wide(lowered(before, options=["lower_iadd64"])) & {"iadd", "imul"} == {"imul"}
    after = lowered(before, options=["lower_int64", "lower_idiv_const"])
    assert wide(after) == {"pack_64_2x32_split"} and "udiv" not in names_in(after)
    assert all(phi.bit_size == 32 for phi in instructions(after, Phi))
    assert_same_results(before, after)
    validate(emit_spirv(after))


@pytest.mark.parametrize("bits", [8, 16])
def test_bit_size_keeps_every_bit_of_integers(bits):
    for name, op in OPCODES.items():
        kinds = kinds_at(op, bits, bits) if bits in op.bit_sizes else set()
        if is_plain(name, op) and kinds and kinds <= {"int", "uint", "any"} and "2" not in name[1]:
            for alu in changed_alike(name, bits, "lower-bit-size", 40):
                assert alu.op.name[1] == "2" or alu.operand_bit_size() != bits, (name, alu.op)


@pytest.mark.parametrize(
    "name", ["fadd", "fmul", "fdiv", "fsqrt", "flt", "fmin", "ffloor", "ldexp"]
)
def test_bit_size_keeps_halves(name):
    assert [
        a.operand_bit_size()
        for a in changed_alike(name, 16, "lower-bit-size", 30)
        if a.op.name == name
    ] == [32]


def test_bit_size_takes_only_what_is_asked_for():
    assert len(changed_alike("iadd", 16, "lower-bit-size=imul", 1)) == 1
    assert "i2i32" not in names_in(
        lowered(one_operation("iadd", 16), options=["lower_bit_size_int8"])
    )
    assert "i2i32" in names_in(lowered(one_operation("iadd", 16), options=["lower_bit_size"]))
    with pytest.raises(NirError, match="does not take 'imull'; did you mean 'imul'"):
        changed_alike("iadd", 16, "lower-bit-size=imull", 1)


@pytest.mark.parametrize("name", DIVISIONS)
def test_division_by_constants(name):
    for bits in (8, 16, 32, 64):
        top = 1 << bits - 1
        for divisor in (0, 1, -1, 2, -4, 3, -3, 6, 7, -7, 14, 100, 641, top, top - 1, top + 1, -2):
            left = changed_alike(name, bits, "idiv-const", 25, divisor)
            assert name not in [alu.op.name for alu in left]


@pytest.mark.parametrize("name", ["udiv", "idiv"])
def test_every_divisor_of_a_byte(name):
    for divisor in range(256):
        changed_alike(name, 8, "idiv-const", 12, divisor)


def test_each_lane_may_have_its_own_divisor():
    program = Program("udiv(v, const(3, 8, 7))")
    program.run("idiv-const,dce")
    assert program.results({"v": (100, 100, 100)}) == [(32, 33), (32, 12), (32, 14)]
    assert "udiv" not in str(program) and instructions(program.shader, Const)
    assert not Program("udiv(a, b)").run("idiv-const", Context())


def test_scalarising_leaves_no_vector_operand():
    for name, op in OPCODES.items():
        has_vectors = op.result_size > 1 or max(op.source_sizes) > 1
        if (
            has_vectors
            and op.known
            and not op.compound
            and name[:3] != "vec"
            and "norm" not in name
            and "amd" not in name
        ):
            for alu in changed_alike(name, 32, "alu-to-scalar,dce", 5):
                assert alu.components == 1 and all(len(s.swizzle) == 1 for s in alu.srcs), name
