"""Rewrite the opcodes and shapes that SPIR-V lacks in terms of those that it has.

Each expansion keeps the meaning in the opcode table. What it builds may be expanded in turn.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import reduce
from typing import Final

from nirkit.backend.spirv.arithmetic import NATIVE, ROUNDINGS
from nirkit.backend.spirv.inference import is_move
from nirkit.ir.core import modes
from nirkit.ir.core.flags import PRESERVE_INF, PRESERVE_NAN
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic
from nirkit.ir.edit.builder import before, lane, whole
from nirkit.ir.errors import NirError
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.intrinsics import STORE_DEREF

_SHIFTS: Final = ("ishl", "ishr", "ushr")
_FIELDS: Final = ("ubitfield_extract", "ibitfield_extract", "bitfield_insert")
_REMAINDERS: Final = ("irem", "imod")
_ONLY_32_BITS: Final = ("bit_count", "bitfield_reverse", "ufind_msb", "ifind_msb", "find_lsb")
_SOMETIMES_NATIVE: Final = frozenset(
    opcode
    for name, opcode in OPCODES.items()
    if name in _SHIFTS + _REMAINDERS + _FIELDS + _ONLY_32_BITS
    or re.fullmatch(r"(f2f|i2i|u2u|ball|bany).*", name)
)
ON_MATRICES: Final = frozenset(
    opcode for name, opcode in OPCODES.items() if re.search("mat|determinant|inverse", name)
)
_ALWAYS_NATIVE: Final = NATIVE - _SOMETIMES_NATIVE | ON_MATRICES

# `a`, `b`, `c` and `d` are the sources. A number has the size of its fellow operands, or else that
# of `a`. Shift counts wrap, so -1 shifts by the width less one.
_FORMULAS: Final = {
    "frcp": "fdiv(1.0, a)",
    "fsat": "fclamp(a, 0.0, 1.0)",
    "fsat_signed": "fclamp(a, -1.0, 1.0)",
    "fcsel": "bcsel(fneu(a, 0.0), b, c)",
    "b32csel": "bcsel(ine(a, 0), b, c)",
    "fdph": "fadd(fdot3(a, b.xyz), b.w)",
    "funord": "ior(fisnan(a), fisnan(b))",
    "ford": "inot(funord(a, b))",
    "slt": "bcsel(flt(a, b), 1.0, 0.0)",
    "sge": "bcsel(fge(a, b), 1.0, 0.0)",
    "seq": "bcsel(feq(a, b), 1.0, 0.0)",
    "sne": "bcsel(fneu(a, b), 1.0, 0.0)",
    "f2fmp": "f2f16(a)",
    "f2f16_rtne": "f2f16(a)",
    "i2imp": "i2i16(a)",
    "urol": "ior(ishl(a, b), ushr(a, ineg(b)))",
    "uror": "ior(ushr(a, b), ishl(a, ineg(b)))",
    "uclz": "isub(31, ufind_msb(a))",
    "ifind_msb": "ufind_msb(ixor(a, ishr(a, -1)))",
    "find_lsb": "ufind_msb(iand(a, ineg(a)))",
    "bitfield_select": "ior(iand(a, b), iand(inot(a), c))",
    "bfm": "ishl(isub(ishl(1, a), 1), b)",
    "bfi": "bitfield_select(a, ishl(b, find_lsb(a)), c)",
    "ubfe": "iand(ushr(a, b), isub(ishl(1, c), 1))",
    "ibfe": "bcsel(ieq(iand(c, 31), 0), 0, ishr(ishl(ishr(a, b), ineg(c)), ineg(c)))",
    "ubitfield_extract": "bcsel(ieq(c, 0), 0, ushr(ishl(a, ineg(iadd(b, c))), ineg(c)))",
    "ibitfield_extract": "bcsel(ieq(c, 0), 0, ishr(ishl(a, ineg(iadd(b, c))), ineg(c)))",
    "bitfield_insert": "bcsel(ieq(d, 0), a, bitfield_select(ishl(ushr(-1, ineg(d)), c), "
    "ishl(b, c), a))",
    "extract_u8": "iand(ushr(a, imul(u2u32(b), 8)), 255)",
    "extract_u16": "iand(ushr(a, imul(u2u32(b), 16)), 65535)",
    "extract_i8": "ishr(ishl(a, isub(-8, imul(u2u32(b), 8))), -8)",
    "extract_i16": "ishr(ishl(a, isub(-16, imul(u2u32(b), 16))), -16)",
    "insert_u8": "ishl(iand(a, 255), imul(u2u32(b), 8))",
    "insert_u16": "ishl(iand(a, 65535), imul(u2u32(b), 16))",
    "umul_2x32_64": "imul(u2u64(a), u2u64(b))",
    "imul_2x32_64": "imul(i2i64(a), i2i64(b))",
    "irem": "isub(a, imul(idiv(a, bcsel(ieq(b, 0), 1, b)), bcsel(ieq(b, 0), 1, b)))",
    "imod": "bcsel(iand(ilt(ixor(a, b), 0), ine(irem(a, b), 0)), iadd(irem(a, b), b), irem(a, b))",
    "uadd_sat": "iadd(a, umin(b, inot(a)))",
    "usub_sat": "isub(a, umin(a, b))",
    "iadd_sat": "bcsel(ilt(iand(ixor(iadd(a, b), a), ixor(iadd(a, b), b)), 0), "
    "ixor(ishr(a, -1), ushr(-1, 1)), iadd(a, b))",
    "isub_sat": "bcsel(ilt(iand(ixor(a, b), ixor(a, isub(a, b))), 0), "
    "ixor(ishr(a, -1), ushr(-1, 1)), isub(a, b))",
    "ihadd": "iadd(iand(a, b), ishr(ixor(a, b), 1))",
    "uhadd": "iadd(iand(a, b), ushr(ixor(a, b), 1))",
    "irhadd": "isub(ior(a, b), ishr(ixor(a, b), 1))",
    "urhadd": "isub(ior(a, b), ushr(ixor(a, b), 1))",
    "pack_uvec2_to_uint": "ior(iand(a.x, 65535), ishl(a.y, 16))",
    "pack_uvec4_to_uint": "ior(ior(iand(a.x, 255), ishl(iand(a.y, 255), 8)), "
    "ior(ishl(iand(a.z, 255), 16), ishl(a.w, 24)))",
    "pack_half_2x16_rtz_split": "pack_32_2x16_split(f2f16_rtz(a), f2f16_rtz(b))",
}
_TOKENS: Final = r"-?[\w.]+|[()]"


def is_native(alu: Alu, imported: bool) -> bool:
    """What was `imported` has no shift or remainder that Vulkan leaves undefined."""
    opcode = alu.op
    if alu.components > 4:
        return is_move(alu)
    if opcode in _ALWAYS_NATIVE or is_move(alu):
        return True
    if opcode not in NATIVE:
        return False
    name, size = opcode.name, alu.srcs[0].value.bit_size
    if name in _SHIFTS:
        counts = _constants(alu.srcs[1])
        return max(counts) < size if counts else imported
    if name in _REMAINDERS:
        return imported
    if name in _FIELDS:
        return size == 32 and all(_is_splat(src) for src in alu.srcs[-2:])
    if name in _ONLY_32_BITS:
        return size == 32
    if name.startswith("b"):
        return size == 1 and set(_constants(alu.srcs[1])) == {int(name.startswith("ball"))}
    if opcode in ROUNDINGS and not (imported and _is_only_stored(alu)):
        return False
    return size != alu.bit_size


def expand(alu: Alu) -> None:
    if not alu.op.known:
        raise NirError(f"SPIR-V has no instruction for the opcode '{alu.op.name}'", line=alu.line)
    expansion = _Expansion(alu)
    alu.replace_with(expansion.builder.mov(expansion.result()))


def _constants(source: Lanes) -> list[int]:
    value = source.value
    return [value.values[index] for index in source.swizzle] if isinstance(value, Const) else []


def _is_splat(source: Lanes) -> bool:
    return len(set(_constants(source) or source.swizzle)) == 1


def _is_only_stored(alu: Alu) -> bool:
    """Where SPIR-V allows a rounding mode."""
    for use in alu.uses():
        user = use.user
        if not isinstance(user, Intrinsic) or user.info is not STORE_DEREF:
            return False
        is_whole = user.write_mask == (1 << alu.components) - 1
        if not is_whole or not user.deref().mode & (modes.SSBO | modes.GLOBAL | modes.SHADER_OUT):
            return False
    return True


class _Expansion:
    def __init__(self, alu: Alu) -> None:
        self.alu = alu
        self.builder = before(alu)
        self.sources = [Lanes(src.value, src.swizzle) for src in alu.srcs]
        self.size = alu.srcs[0].value.bit_size
        self.tokens: list[str] = []
        self.built: dict[tuple[object, ...], Lanes] = {}

    def result(self) -> Lanes:
        alu, name, a = self.alu, self.alu.op.name, self.sources[0]
        if alu.components > 4:
            return self._by_lanes(lambda sources: self.op(name, *sources))
        if name in _SHIFTS:
            return self.op(name, *self.sources)
        if name[:3] in ("f2f", "i2i", "u2u") and self.size == alu.bit_size:
            return a
        if name in _FIELDS and self.size == 32:
            return self._by_lanes(lambda sources: self.op(name, *sources))
        if name in _FORMULAS:
            self.tokens = re.findall(_TOKENS, _FORMULAS[name])[::-1]
            value = self._evaluate()
            assert isinstance(value, Lanes)
            return value
        if name in _ONLY_32_BITS:
            return self._in_32_bits(name, a)
        if name == "f2f16_rtz":
            return self._toward_zero(a)
        if name.startswith("b2"):
            return self._from_boolean(name, a if self.size == 1 else self._is_set(a))
        if "pack_" in name:
            return self._split_pack(name)
        if name.startswith("fdot"):
            return self._reduce("fadd", self.op("fmul", *self.sources))
        if name.startswith(("ball", "bany")):
            return self._compare_vectors(name)
        # What is left compares, and gives 0 or ~0.
        narrow = "b" + name[3:] if name.startswith("b32") else name.removesuffix("32")
        return self._from_boolean("b2b32", self.op(narrow, *self.sources))

    def op(self, name: str, *operands: Lanes) -> Lanes:
        sources = list(operands)
        if name in _SHIFTS:
            mask, counts = sources[0].value.bit_size - 1, _constants(sources[1])
            if counts:
                sources[1] = whole(self.builder.const(32, tuple([each & mask for each in counts])))
            else:
                sources[1] = self.op("iand", sources[1], self._integer(mask, 32))
        key = (name, *[(source.value, source.swizzle) for source in sources])
        if key not in self.built:
            made = self.builder.alu(name, *sources)
            if made.op.result_type == "bool" and made.op.source_types[0] == "float":
                made.flags = made.flags.with_bits(PRESERVE_NAN | PRESERVE_INF)
            self.built[key] = whole(made)
            if not is_native(made, name in _SHIFTS):
                inner = _Expansion(made)
                self.built[key] = inner.result()
                made.remove()
        return self.built[key]

    def _integer(self, value: int, size: int) -> Lanes:
        if (value, size) not in self.built:
            self.built[value, size] = whole(self.builder.integer(value, size))
        return self.built[value, size]

    def _evaluate(self) -> Lanes | str:
        """The next term of the formula. A number is left as text for its user to size."""
        token = self.tokens.pop()
        if not token[0].isalpha():
            return token
        if not self.tokens or self.tokens[-1] != "(":
            source, swizzle = self.sources["abcd".index(token[0])], token[2:]
            picked = tuple(["xyzw".index(letter) for letter in swizzle])
            return Lanes(source.value, source.select(picked)) if picked else source
        self.tokens.pop()
        terms: list[Lanes | str] = []
        while self.tokens[-1] != ")":
            terms.append(self._evaluate())
        self.tokens.pop()
        fixed, size = OPCODES[token].source_bits, self.size
        for term, bits in zip(terms, fixed, strict=True):
            if isinstance(term, Lanes) and not bits:
                size = term.value.bit_size
        operands: list[Lanes] = []
        for term, bits in zip(terms, fixed, strict=True):
            if isinstance(term, Lanes):
                operands.append(term)
            elif "." in term:
                operands.append(whole(self.builder.real(float(term), size)))
            else:
                operands.append(self._integer(int(term), bits or size))
        return self.op(token, *operands)

    def _by_lanes(self, build: Callable[[list[Lanes]], Lanes]) -> Lanes:
        count = self.alu.components
        lanes = [build([lane(each, index) for each in self.sources]) for index in range(count)]
        return whole(self.builder.vec(lanes))

    def _reduce(self, name: str, vector: Lanes) -> Lanes:
        lanes = [lane(vector, index) for index in range(len(vector.swizzle))]
        return reduce(lambda total, each: self.op(name, total, each), lanes)

    def _is_set(self, a: Lanes) -> Lanes:
        return self.op("ine", a, self._integer(0, a.value.bit_size))

    def _from_boolean(self, name: str, condition: Lanes) -> Lanes:
        size = self.alu.bit_size
        if size == 1:
            return condition
        true: Instr = self.builder.integer(-1 if name.startswith("b2b") else 1, size)
        if name.startswith("b2f"):
            true = self.builder.real(1.0, size)
        return self.op("bcsel", condition, whole(true), self._integer(0, size))

    def _compare_vectors(self, name: str) -> Lanes:
        is_all, count = name.startswith("ball"), len(self.sources[0].swizzle)
        tests = ("feq", "fneu") if "_f" in name else ("ieq", "ine")
        results = self.op(tests[0] if is_all else tests[1], *self.sources)
        if count > 4:
            return self._reduce("iand" if is_all else "ior", results)
        constant = whole(self.builder.const(1, (int(is_all),) * count))
        return self.op(
            f"ball_iequal{count}" if is_all else f"bany_inequal{count}", results, constant
        )

    def _split_pack(self, name: str) -> Lanes:
        stem, _, part = name.partition("_split")
        if part:
            return self._by_lanes(lambda each: lane(self.op(stem, each[0]), int(part == "_y")))
        return self._by_lanes(lambda each: self.op(stem, whole(self.builder.vec(each))))

    def _toward_zero(self, a: Lanes) -> Lanes:
        """The nearest half, or the one before it if that is further out than `a`."""
        half = self.op("f2f16", a)
        is_beyond = self.op(
            "flt", self.op("fabs", a), self.op("fabs", self.op(f"f2f{self.size}", half))
        )
        return self.op("bcsel", is_beyond, self.op("isub", half, self._integer(1, 16)), half)

    def _in_32_bits(self, name: str, a: Lanes) -> Lanes:
        """bit_count, bitfield_reverse and ufind_msb."""
        low = self.op(name, self.op("u2u32", a))
        if self.size < 32 and name == "bitfield_reverse":
            return self.op(f"u2u{self.size}", self.op("ushr", low, self._integer(-self.size, 32)))
        if self.size < 32:
            return low
        upper = self.op("u2u32", self.op("ushr", a, self._integer(32, 32)))
        high = self.op(name, upper)
        if name == "bit_count":
            return self.op("iadd", low, high)
        if name == "bitfield_reverse":
            return self.op("pack_64_2x32_split", high, low)
        return self.op(
            "bcsel", self._is_set(upper), self.op("iadd", high, self._integer(32, 32)), low
        )
