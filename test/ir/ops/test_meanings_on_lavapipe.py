"""Every opcode's meaning against what lavapipe makes of the same operation written in GLSL.

One wrong entry would fool the folder, interpreter and prover alike, so the judge is outside.
NaN, signed zero and what GLSL leaves undefined are in `test_corner_cases.py`.
"""

import itertools
import random
import re

import numpy as np
import pytest

from nirkit.ir.core.numbers import bits_to_float, bits_to_signed, float_to_bits
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate
from support.lavapipe import run_compute
from support.toolchain import compile_glsl

# The sources are a, b, c...; R is the type of the result, and
# N the bit size. The first pattern that matches a name applies, and may use its groups.
GLSL = {
    "mov": "a",
    "bcsel": "a ? b : c",
    "b32csel": "a ? b : c",
    "fatan2": "atan(a, b)",
    "fcsel": "a != 0 ? b : c",
    "[fi]add": "a + b",
    "[fi]sub": "a - b",
    "[fi]mul": "a * b",
    "[fiu]div": "a / b",
    "[fi]neg": "-a",
    "ffma|ffma_weak": "fma(a, b, c)",
    "[fiu](min|max)": r"\1(a, b)",
    "[fiu]clamp": "clamp(a, min(b, c), max(b, c))",
    "[fi](abs|sign|floor|ceil|trunc|fract|sqrt|exp2?|log2?|radians|degrees|round)": r"\1(a)",
    r"f(a?sinh?|a?cosh?|a?tanh?|isnan|isinf|length|normalize)[234]?": r"\1(a)",
    r"f(mod|pow|step|cross|distance|reflect|dot)[234]?": r"\1(a, b)",
    r"f(smoothstep|refract|faceforward)[234]?": r"\1(a, b, c)",
    "fsat": "clamp(a, R(0), R(1))",
    "fsat_signed": "clamp(a, R(-1), R(1))",
    "fround_even": "roundEven(a)",
    "frem": "sign(a) * mod(abs(a), abs(b))",
    "flrp": "mix(a, b, c)",
    "frcp": "R(1) / a",
    "frsq": "inversesqrt(a)",
    "fdph": "dot(vec4(a, 1), b)",
    "ldexp": "ldexp(a, b)",
    "frexp_sig": "frexp(a, exponent)",
    "frexp_exp": "(frexp(a, exponent), exponent)",
    "fquantize2f16": "abs(a) < 6.1035156e-5 ? 0 : float(float16_t(a))",
    r"fmat(\dx\d)_(?:vec|col)": r"mat\1(COLUMNS) * LAST",
    r"fvec_mat(\dx\d)": r"a * mat\1(REST)",
    r"fdeterminant(\d)": r"determinant(mat\1(ALL))",
    r"finverse(\d)_col(\d)": r"inverse(mat\1(ALL))[\2]",
    "[iu]mod": "a % b",
    "irem": "a - a / b * b",
    "[iu]mul_2x32_64": "R(a) * R(b)",
    "([iu])mul_high": r"(\1mulExtended(a, b, \1high, \1low), \1high)",
    "uadd_carry": "(uaddCarry(a, b, uhigh), uhigh)",
    "usub_borrow": "(usubBorrow(a, b, uhigh), uhigh)",
    "uadd_sat": "min(int64_t(a) + b, 0xffffffffl)",
    "usub_sat": "max(int64_t(a) - b, 0l)",
    "iadd_sat": "clamp(int64_t(a) + b, -0x80000000l, 0x7fffffffl)",
    "isub_sat": "clamp(int64_t(a) - b, -0x80000000l, 0x7fffffffl)",
    "[iu]hadd": "(int64_t(a) + int64_t(b)) >> 1",
    "[iu]rhadd": "(int64_t(a) + int64_t(b) + 1) >> 1",
    "inot": "~a",
    "iand": "a & b",
    "ior": "a | b",
    "ixor": "a ^ b",
    "ishl": "a << (b % N)",
    "[iu]shr": "a >> (b % N)",
    "urol": "a << (b % N) | a >> ((N - b % N) % N)",
    "uror": "a >> (b % N) | a << ((N - b % N) % N)",
    "bit_count": "bitCount(a)",
    "bitfield_reverse": "bitfieldReverse(a)",
    "[iu]find_msb": "findMSB(a)",
    "find_lsb": "findLSB(a)",
    "uclz": "31 - findMSB(a)",
    "[iu]bitfield_extract|[iu]bfe": "bitfieldExtract(a, int(b), int(c))",
    "bitfield_insert": "bitfieldInsert(a, b, c, d)",
    "bitfield_select": "c ^ (a & (b ^ c))",
    "bfm": "bitfieldInsert(0, -1, b, a)",
    "bfi": "a == 0 ? c : (c & ~a) | ((b << findLSB(a)) & a)",
    r"extract_[iu](\d+)": r"bitfieldExtract(a, int(b) * \1, \1)",
    r"insert_u(\d+)": r"bitfieldInsert(0u, a, int(b) * \1, \1)",
    "(?:[fiu]lt|fltu|slt)(?:32)?": "a < b",
    "(?:[fiu]ge|fgeu|sge)(?:32)?": "a >= b",
    r"(?:[fi]eq|fequ|seq)(?:32)?|b(?:32)?all_[fi]equal\d+": "a == b",
    r"(?:fne[uo]|ine|sne)(?:32)?|b(?:32)?any_[fi]nequal\d+": "a != b",
    "ford(?:32)?": "!isnan(a) && !isnan(b)",
    "funord(?:32)?": "isnan(a) || isnan(b)",
    r"[fiub]2[fiub](?:\d+|mp)(?:_rtne)?": "a",
    "f2f16_rtz": "uint16BitsToFloat16(towardZero(a))",
    "pack_half_2x16_rtz_split": "pack32(u16vec2(towardZero(a), towardZero(b)))",
    "pack_half_2x16_split": "packHalf2x16(vec2(a, b))",
    "unpack_half_2x16_split_([xy])": r"unpackHalf2x16(a).\1",
    r"(un|)pack_half_2x16": r"\1packHalf2x16(a)",
    r"(un|)pack_unorm_(\w+)": r"\1packUnorm\2(a)",
    r"(un|)pack_snorm_(\w+)": r"\1packSnorm\2(a)",
    "pack_uvec2_to_uint": "pack32(u16vec2(a))",
    "pack_uvec4_to_uint": "pack32(u8vec4(a))",
    r"pack_(\d+)_\dx\d+": r"pack\1(a)",
    r"pack_(\d+)_(\d)x(\d+)_split": r"pack\1(u\3vec\2(ALL))",
    r"unpack_\d+_\dx(\d+)": r"unpack\1(a)",
    r"unpack_\d+_\dx(\d+)_split_([xy])": r"unpack\1(a).\2",
    r"vec\d+": "R(ALL)",
    r"fdot(\d+)": "SUM",
    "fmulz": "a == 0 || b == 0 ? 0.0 : a * b",
    "ffmaz|fmadz|[fi]mad": "a * b + c",
    "fclamp_pos": "max(a, 0.0)",
    "fsum2": "a.x + a.y",
    "fsum3": "(a.x + a.y) + a.z",
    "fsum4": "(a.x + a.y) + (a.z + a.w)",
    "(?:f|i32)csel_gt": "a > 0 ? b : c",
    "(?:f|i32)csel_ge": "a >= 0 ? b : c",
    "icsel_eqz": "a == 0 ? b : c",
    "f(sin|cos)_amd": r"\1(fract(a) * radians(360.0))",
    "cube_amd": "cubeFace(a)",
    "iadd3": "a + b + c",
    "amul": "a * b",
    "umul24": "(uint(a) % 0x1000000u) * (uint(b) % 0x1000000u)",
    "umad24": "(uint(a) % 0x1000000u) * (uint(b) % 0x1000000u) + uint(c)",
    "imul24": "bitfieldExtract(a, 0, 24) * bitfieldExtract(b, 0, 24)",
    "umul_32x16": "a * int(uint16_t(b))",
    "imul_32x16": "a * int(int16_t(b))",
    "uabs_[iu]sub": "abs(int64_t(a) - int64_t(b))",
    "bitz": "bitfieldExtract(a, int(b % N), 1) == 0",
    "bitnz": "bitfieldExtract(a, int(b % N), 1) == 1",
    "shfr": "pack64(uvec2(b, a)) >> (c % 32)",
    "[iu]find_msb_rev": "findMSB(a) < 0 ? -1 : 31 - findMSB(a)",
    "udot_4x8_uadd": "c + total(ivec4(unpack8(uint(a))) * ivec4(unpack8(uint(b))))",
    "sdot_4x8_iadd": "c + total(ivec4(unpack8(a)) * ivec4(unpack8(b)))",
    "sudot_4x8_iadd": "c + total(ivec4(unpack8(a)) * ivec4(unpack8(uint(b))))",
}
# These also run at their other bit sizes. Not fround_even: on some CPUs, lavapipe has 3.0 for the
# double 3.5, so its other sizes are in `test_corner_cases.py`.
EVERY_SIZE = re.compile(
    r"[fi](add|sub|mul|neg|abs|min|max|lt|ge|eq)|u(min|max|lt|div|mod|shr)|i(div|shl|shr|not)"
    r"|ffloor|[fiu]2[fiu](8|16|32|64)"
)
CASES = 64
FLOATS = [0.0, 1.0, -1.0, 0.5, -2.5, 3.5, 0.3, -0.7, 100.25, -1000.0]
HEADER = """#version 450
#extension GL_EXT_shader_explicit_arithmetic_types : require
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { uint64_t data[]; };
uint16_t towardZero(float x) {
    float16_t nearest = float16_t(x);
    return float16BitsToUint16(nearest) - uint16_t(abs(float(nearest)) > abs(x));
}
int total(ivec4 v) { return v.x + v.y + v.z + v.w; }
vec4 cubeFace(vec3 v) {
    vec3 size = abs(v), side = mix(vec3(1), vec3(-1), lessThan(v, vec3(0)));
    if (size.z >= max(size.x, size.y)) return vec4(-v.y, side.z * v.x, 2 * v.z, 4.5 - side.z / 2);
    if (size.y >= size.x) return vec4(side.y * v.z, v.x, 2 * v.y, 2.5 - side.y / 2);
    return vec4(-v.y, -side.x * v.z, 2 * v.x, 0.5 - side.x / 2);
}
#define AT(n) data[(n) * 64 + gl_LocalInvocationIndex]
void main() {
    int exponent, ihigh, ilow; uint uhigh, ulow;
"""
FROM_BITS = {16: "uint16BitsToFloat16", 32: "uintBitsToFloat", 64: "uint64BitsToDouble"}
TO_BITS = {16: "float16BitsToUint16", 32: "floatBitsToUint", 64: "doubleBitsToUint64"}


def glsl_for(name):
    for pattern, expression in GLSL.items():
        if match := re.fullmatch(pattern, name):
            return match.expand(expression)
    return None


def type_name(kind, bits, lanes):
    kind = "uint" if kind == "any" else kind
    if kind == "bool":
        return "bool"
    if lanes > 4:
        return f"{kind}{bits}_t[{lanes}]"
    return f"{kind[0]}{bits}vec{lanes}" if lanes > 1 else f"{kind}{bits}_t"


def edges(kind, bits, rng):
    if kind == "bool":
        return [0, (1 << bits) - 1]
    if kind == "float":
        return [float_to_bits(x, bits) for x in [*FLOATS, rng.uniform(-4, 4), rng.uniform(0, 1)]]
    top = 1 << (bits - 1)
    return [0, 1, 2 * top - 1, top, top - 1, 7, 2 * top - 7, rng.getrandbits(bits)]


def is_defined(op, bits, sources):
    """Whether GLSL says what the result is."""
    name = op.name
    x = [
        bits_to_float(source[0], size or bits) if kind == "float" else source[0]
        for source, kind, size in zip(sources, op.source_types, op.source_bits, strict=True)
    ]
    if name in ("idiv", "irem"):
        a, b = (bits_to_signed(number, bits) for number in x)
        return b != 0 and (a, b) != (-(1 << bits - 1), -1)
    if name.startswith("frefract"):  # large operands cancel
        return all(abs(bits_to_float(lane, bits)) < 5 for source in sources for lane in source)
    if name.startswith(("fdeterminant", "finverse")):
        matrix = np.array([[bits_to_float(lane, bits) for lane in source] for source in sources])
        return np.abs(matrix).max() < 101 and np.linalg.cond(matrix) < 300
    if name.startswith("unpack_half"):
        return all(x[0] >> shift & 0x7C00 != 0x7C00 for shift in (0, 16))
    if name.startswith(("f2i", "f2u")):
        return -100 * (name[2] == "i") <= x[0] < 120
    if re.fullmatch("f(a?sinh?|a?cosh?|a?tanh?|exp2?)(_amd)?", name) and abs(x[0]) > 5:
        return False
    conditions = {
        "fdiv udiv umod fmod frem": lambda: x[1] != 0 and abs(x[0]) != 1000,
        "frcp fatan2 fnormalize2 fnormalize3 fnormalize4": lambda: x[0] != 0,
        "imod": lambda: x[1] != 0 and max(x) < 1 << 31,
        "fsqrt frsq flog flog2": lambda: x[0] > 0,
        "fpow": lambda: x[0] > 0 and abs(x[1]) < 5,
        "fasin facos fatanh": lambda: abs(x[0]) < 1,
        "facosh": lambda: x[0] >= 1,
        "fround": lambda: x[0] % 1 != 0.5,
        "fsmoothstep": lambda: x[0] < x[1],
        "fclamp uclamp": lambda: x[1] <= x[2],
        "iclamp": lambda: bits_to_signed(x[1], bits) <= bits_to_signed(x[2], bits),
        "ldexp": lambda: abs(bits_to_signed(x[1], 32)) < 100,
        "ibitfield_extract ubitfield_extract ibfe ubfe bitfield_insert bfm": lambda: (
            sum(x[-2:]) < 32
        ),
        "extract_u8 extract_i8 insert_u8 extract_u16 extract_i16 insert_u16": lambda: x[1] < 2,
    }
    return all(holds() for names, holds in conditions.items() if name in names.split())


def cases_for(op, bits):
    """Every pair of edge values if there is room for them, and else a sample."""
    rng = random.Random(op.name)
    shapes = list(zip(op.source_types, op.source_bits, op.source_sizes, strict=True))
    pools = [edges(kind, size or bits, rng) for kind, size, _ in shapes]
    if len(shapes) <= 2 and max(op.source_sizes) <= 1:
        cases = [[(value,) for value in case] for case in itertools.product(*pools)]
        rng.shuffle(cases)
    else:
        cases = [
            [
                rng.choices(pool, k=lanes or 1)
                for pool, (*_, lanes) in zip(pools, shapes, strict=True)
            ]
            for _ in range(CASES * 8 if len(shapes) < 5 else CASES)
        ]
    if "equal" in op.name:
        cases[::2] = [[a, [*a[:-1], rng.choice([a[-1], b[-1]])]] for a, b in cases[::2]]
    cases = [case for case in cases if is_defined(op, bits, case)]
    assert len(cases) >= 2, op.name
    return list(itertools.islice(itertools.cycle(cases), CASES))


def statement(op, bits, first):
    """GLSL that reads the source lanes from row `first` on, and writes the result's after them."""
    rows, names, lines = itertools.count(first), [], []
    for index, kind in enumerate(op.source_types):
        size, lanes = op.source_bits[index] or bits, op.source_sizes[index] or 1
        convert = FROM_BITS[size] if kind == "float" else type_name(kind, size, 1)
        parts = [f"{convert}(uint{max(size, 8)}_t(AT({next(rows)})))" for _ in range(lanes)]
        type = type_name(kind, size, lanes)
        names.append("abcdefghijklmnop"[index])
        lines.append(f"{type} {names[-1]} = {type}({', '.join(parts)});")
    size, lanes = op.result_bits or bits, op.result_size or 1
    result_type = type_name(op.result_type, size, lanes)
    words = {
        "R": result_type,
        "N": f"{bits}u",
        "ALL": ", ".join(names),
        "COLUMNS": ", ".join(names[:-1]),
        "REST": ", ".join(names[1:]),
        "LAST": names[-1],
        "SUM": " + ".join(f"a[{i}] * b[{i}]" for i in range(op.source_sizes[0])),
    }
    value = re.sub(r"\b[A-Z]+\b", lambda match: words[match[0]], glsl_for(op.name))
    lines.append(f"{result_type} r = {value if lanes > 4 else f'{result_type}({value})'};")
    for lane in range(lanes):
        value = f"r[{lane}]" if lanes > 1 else "r"
        value = f"{TO_BITS[size]}({value})" if op.result_type == "float" else value
        value = f"{value} ? ~0ul : 0ul" if op.result_type == "bool" else value
        lines.append(f"AT({next(rows)}) = uint64_t({value});")
    return "{ " + " ".join(lines) + " }"


def agrees(op, size, ours, theirs):
    if op.result_type != "float":
        return ours == theirs & (1 << size) - 1
    ours, theirs = bits_to_float(ours, size), bits_to_float(theirs, size)
    # This driver does not fuse, and its inverse trigonometry is coarse.
    close = op.approximate or op.name in ("ffma", "ffmaz")
    tolerance = 1e-3 if size == 16 or op.name.startswith(("fasin", "facos")) else 1e-4
    return ours == (pytest.approx(theirs, rel=tolerance, abs=tolerance) if close else theirs)


def test_no_opcode_is_left_out():
    assert [name for name in OPCODES if glsl_for(name) is None] == []


PARTS = 12


@pytest.mark.parametrize("part", range(PARTS))
def test_meanings_agree_with_lavapipe(part):
    rows, statements, checks = [], [], []
    for op in list(OPCODES.values())[part::PARTS]:
        for bits in [b for b in op.bit_sizes if b > 1] if EVERY_SIZE.fullmatch(op.name) else [32]:
            cases = cases_for(op, bits)
            statements.append(statement(op, bits, len(rows)))
            rows += zip(
                *[[lane for source in case for lane in source] for case in cases], strict=True
            )
            checks.append((op, bits, cases, len(rows)))
            rows += [[0] * CASES] * (op.result_size or 1)
    module = compile_glsl(HEADER + "\n".join(statements) + "\n}")
    table = run_compute(module, {0: np.array(rows, np.uint64)})[0].tolist()
    wrong = {}
    for op, bits, cases, first in checks:
        for index, sources in enumerate(cases):
            for lane, ours in enumerate(evaluate(op, bits, sources)):
                theirs = table[first + lane][index]
                if not agrees(op, op.result_bits or bits, ours, theirs):
                    wrong[op.name, bits] = f"{sources}: {ours:#x}, and lavapipe has {theirs:#x}"
    assert not wrong, "\n".join(f"{key}{text}" for key, text in wrong.items())
