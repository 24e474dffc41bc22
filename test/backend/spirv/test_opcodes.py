"""Every opcode, leaves as valid SPIR-V that lavapipe evaluates as the table does."""

import math
import random

import numpy as np
import pytest

from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.edit.builder import Builder, lane
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate
from nirkit.ir.spirv.opcodes import NATIVE
from nirkit.ir.text.parser import parse_shader
from support.lavapipe import run_compute
from support.round_trip import emitted

# Each invocation has one row of inputs and one of results, in 64-bit cells.
SHELL = """
decl_struct Cells [Block] { uint64_t[stride=8] cells offset=0 }
decl_var ssbo Cells given set=0 binding=0
decl_var ssbo Cells results set=0 binding=1
decl_var system uvec3 id builtin=GlobalInvocationId
impl main {
}
"""
ROWS = 6
NARROW_DOMAIN = ("fasin", "facos", "fatanh", "ftan", "frefract")


class Program:
    def __init__(self):
        self.shader = parse_shader(SHELL, "<test>")
        self.builder = Builder(self.shader.functions[0].body.first)
        self.row = lane(self.builder.load(self.builder.deref_var(self.shader.variables[2])), 0)
        self.cells = [[], []]

    def cell(self, side, values):
        builder = self.builder
        index = builder.alu("iadd", self.row, builder.integer(len(self.cells[side]) * ROWS))
        self.cells[side].append(values)
        cells = builder.deref_struct(builder.deref_var(self.shader.variables[side]), 0)
        return builder.deref_array(cells, index)

    def source(self, bits, rows):
        builder, lanes = self.builder, []
        for values in zip(*rows, strict=True):
            cell = builder.load(self.cell(0, values))
            if bits == 1:
                lanes.append(lane(builder.alu("ine", cell, builder.integer(0, 64)), 0))
            else:
                lanes.append(lane(builder.alu(f"u2u{bits}", cell), 0))
        return builder.vec(lanes)

    def check(self, op, size, chance):
        sources, rows = [], []
        for position, bits in enumerate(op.source_bits):
            count = op.source_sizes[position] or 2
            rows.append(
                [
                    [sample(op, position, bits or size, chance) for _ in range(count)]
                    for _ in range(ROWS)
                ]
            )
            sources.append(self.source(bits or size, rows[-1]))
        result = self.builder.alu(op.name, *sources)
        expected = [evaluate(op, size, row) for row in zip(*rows, strict=True)]
        for index, values in enumerate(zip(*expected, strict=True)):
            wide = self.builder.alu(
                "b2i64" if result.bit_size == 1 else "u2u64", lane(result, index)
            )
            self.builder.store(self.cell(1, (op, size, result.bit_size, values)), wide)


def sample(op, position, bits, chance):
    """A value for which SPIR-V defines the result too."""
    kind, name = op.source_types[position], op.name
    if kind == "bool" or bits == 1:
        return chance.choice([0, (1 << bits) - 1])
    if name.startswith("unpack_half"):
        return chance.getrandbits(32) & 0xBBFFBBFF | 0x04000400
    if kind == "float":
        if name == "fsmoothstep" and position < 2:
            return float_to_bits(position * 3.0, bits)
        if op.result_type == "bool" or name in ("seq", "sne", "slt", "sge", "fcsel"):
            return float_to_bits(chance.choice([0.0, 1.5]), bits)
        low, high = (0.1, 0.9) if name.startswith(NARROW_DOMAIN) else (1.0, 4.0)
        return float_to_bits(chance.uniform(low, high) + 4 * position * (name == "fclamp"), bits)
    if "clamp" in name:
        return chance.randrange(40) + 40 * (position == 2)
    is_field = name.endswith(("bitfield_extract", "bitfield_insert"))
    if (is_field and position >= len(op.source_bits) - 2) or (name == "ldexp" and position):
        return chance.randrange(5)
    if name in ("udiv", "idiv", "umod", "imod", "irem") and position:
        return chance.choice([3, 7, (1 << bits) - 5])
    if name[1:3] == "2f":
        return chance.randrange(100)
    return chance.choice([0, 1, (1 << bits) - 1, 1 << bits - 1, *[chance.getrandbits(bits)] * 4])


def sizes(op):
    """lavapipe is slow to compile, so only what depends on the size gets several."""
    if not op.bit_sizes:
        return [32]
    if max(op.source_sizes) > 1 or op.result_size > 1:
        return [32]
    if "float" in op.source_types:
        return [32] if op in NATIVE or op.compound else [16, 32]
    return sorted({op.bit_sizes[0], 32, 64})


def agrees(op, bits, found, wanted):
    if found == wanted or not (op.approximate or op.name in ("ffma", "ffmaz")):  # may round twice
        return found == wanted
    if op.result_type != "float":
        return all(abs((found >> n & 255) - (wanted >> n & 255)) <= 1 for n in (0, 8, 16, 24))
    found, wanted = bits_to_float(found, bits), bits_to_float(wanted, bits)
    return math.isclose(found, wanted, rel_tol=4e-3, abs_tol=1e-3)


@pytest.mark.parametrize("part", range(24))
def test_opcodes_keep_their_meaning(part):
    program, chance = Program(), random.Random(part)
    for op in list(OPCODES.values())[part::24]:
        for size in sizes(op):
            program.check(op, size, chance)
    given, checks = program.cells
    buffers = {0: np.array(given, np.uint64), 1: np.zeros((len(checks), ROWS), np.uint64)}
    results = run_compute(emitted(program.shader), buffers, groups=(ROWS, 1, 1))[1].tolist()
    wrong = {
        f"{op.name}@{size}": (found, wanted)
        for (op, size, bits, values), row in zip(checks, results, strict=True)
        for found, wanted in zip(row, values, strict=True)
        if not agrees(op, bits, found, wanted)
    }
    assert not wrong
