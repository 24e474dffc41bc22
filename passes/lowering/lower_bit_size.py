"""Do 8-bit and 16-bit operations in 32 bits, between conversions.

The options pick sizes. The argument picks operations by name, as in `lower-bit-size=idiv+reduce`;
phis are widened only if it names `phi`. Moves and conversions stay as they are.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import AUTHOR_TYPE
from nirkit.ir.core.graph import Instr, Lanes, Phi
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, before, whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.indices import REDUCTION_OP
from nirkit.ir.ops.subgroup import SUBGROUP_OPERATIONS, reduction_identity
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.arguments import argument_words, chosen_options
from nirkit.passes.context import Context
from nirkit.passes.option_families import BIT_SIZE
from nirkit.passes.registry import function_pass
from nirkit.passes.values._phis import split_phi

_CONVERSIONS: Final = {"int": "i2i", "uint": "u2u", "any": "u2u", "float": "f2f"}
_SIGNED_SUMS: Final = {"iadd_sat": "iadd", "isub_sat": "isub"}
_FIELDS: Final = ("ubitfield_extract", "ibitfield_extract", "bitfield_insert")
# For an operation whose second operand wraps at the bit size, how many bits one step of it is.
_COUNT_UNITS: Final = dict.fromkeys(("ishl", "ishr", "ushr", "bitz", "bitnz"), 1) | {
    f"{stem}{unit}": unit for stem in ("extract_u", "extract_i", "insert_u") for unit in (8, 16)
}


@function_pass("lower-bit-size", "Do 8-bit and 16-bit operations in 32 bits.", CONTROL_FLOW)
def lower_bit_size(function: Function, context: Context) -> bool:
    options = chosen_options(context, BIT_SIZE, BIT_SIZE)
    names = argument_words(context, ["phi", *OPCODES, *sorted(i.name for i in SUBGROUP_OPERATIONS)])

    def is_wanted(name: str, kind: str, bits: int) -> bool:
        option = f"lower_bit_size_{'float' if kind == 'float' else 'int'}{bits}"
        return option in options and (name in names or not names)

    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu):
            kind = _operand_kind(instr.op)
            if not kind or is_move(instr):
                continue
            if not is_wanted(instr.op.name, kind, instr.operand_bit_size()):
                continue
            instr.replace_with(_widened_alu(_builder(instr), instr))
        elif isinstance(instr, Intrinsic) and "value" in instr.info.sources:
            kind = _subgroup_kind(instr)
            if instr.info not in SUBGROUP_OPERATIONS:
                continue
            if not is_wanted(instr.info.name, kind, instr.srcs[0].value.bit_size):
                continue
            instr.replace_with(_widened_subgroup(_builder(instr), instr, kind))
        elif isinstance(instr, Phi) and names and is_wanted("phi", "uint", instr.bit_size):
            _widen_phi(instr, instr.bit_size)
        else:
            continue
        progress = True
    return progress


def _builder(instr: Instr) -> Builder:
    builder = before(instr)
    builder.flags = builder.flags.without_bits(AUTHOR_TYPE)
    return builder


def _operand_kind(op: Opcode) -> str:
    """The type of its unsized operands; empty for a conversion, and all else that must stay."""
    if not op.known or 32 not in op.bit_sizes:
        return ""
    if op.result_bits and len(op.source_types) == 1 and op.name[1] == "2":
        return ""
    kinds = [kind for kind, bits in zip(op.source_types, op.source_bits, strict=True) if not bits]
    return kinds[0] if kinds and kinds[0] in _CONVERSIONS else ""


def _widened_alu(builder: Builder, alu: Alu) -> Instr:
    op, bits = alu.op, alu.operand_bit_size()
    sources: list[Lanes] = []
    for src, kind, size in zip(alu.srcs, op.source_types, op.source_bits, strict=True):
        sources.append(src if size else whole(builder.alu(_CONVERSIONS[kind] + "32", src)))
    wide = _in_32_bits(builder, op, bits, sources)
    return wide if op.result_bits else builder.alu(f"{_CONVERSIONS[op.result_type]}{bits}", wide)


def _in_32_bits(builder: Builder, op: Opcode, bits: int, sources: list[Lanes]) -> Instr:
    """Most operations give the same low bits. These are the ones that know their own size."""
    name, alu, number = op.name, builder.alu, builder.integer
    a, b = sources[0], sources[-1]
    if name in _COUNT_UNITS:
        return alu(name, a, alu("iand", b, number(bits // _COUNT_UNITS[name] - 1)))
    if name in ("urol", "uror"):
        return alu(name, alu("imul", a, number(0xFFFFFFFF // ((1 << bits) - 1))), b)
    if name in ("umul_high", "imul_high"):
        return alu("ushr", alu("imul", a, b), number(bits))
    if name == "uadd_carry":
        return alu("ushr", alu("iadd", a, b), number(bits))
    if name == "uadd_sat":
        return alu("umin", alu("iadd", a, b), number((1 << bits) - 1))
    if name in _SIGNED_SUMS:
        limit = 1 << bits - 1
        floored = alu("imax", alu(_SIGNED_SUMS[name], a, b), number(-limit))
        return alu("imin", floored, number(limit - 1))
    result = builder.apply(op, sources)
    if name == "bitfield_reverse":
        return alu("ushr", result, number(32 - bits))
    if name in _FIELDS:
        fits = alu("uge", number(bits), alu("iadd", sources[-2], b))
        return alu("bcsel", alu("ior", fits, alu("ieq", b, number(0))), result, number(0))
    return result


def _subgroup_kind(instr: Intrinsic) -> str:
    combiner = OPCODES.get(instr[REDUCTION_OP])
    if combiner is not None:
        return combiner.result_type
    return "float" if instr.info.source_types[0].base == "float" else "uint"


def _widened_subgroup(builder: Builder, instr: Intrinsic, kind: str) -> Instr:
    value, rest = instr.srcs[0].value, [src.value for src in instr.srcs[1:]]
    sources = [builder.alu(_CONVERSIONS[kind] + "32", value), *rest]
    is_vote = instr.info.result is not None and instr.info.result.base == "bool"
    bits = instr.bit_size if is_vote else 32
    wide: Instr = builder.intrinsic(instr.info.name, sources, bits, instr.components, instr.indices)
    if is_vote:
        return wide
    combiner = instr[REDUCTION_OP]
    if instr.info.name == "exclusive_scan" and combiner in ("imin", "imax"):
        # The first invocation gets the 32-bit identity, whose low bits are not the narrow one.
        identity = bits_to_signed(int(reduction_identity(combiner, value.bit_size)), value.bit_size)
        wide = builder.alu(combiner, wide, builder.integer(identity))
    return builder.alu(f"{_CONVERSIONS[kind]}{value.bit_size}", wide)


def _widen_phi(phi: Phi, bits: int) -> None:
    split_phi(
        phi,
        lambda builder, value: [builder.alu("u2u32", value)],
        lambda builder, parts: builder.alu(f"u2u{bits}", parts[0]),
    )
