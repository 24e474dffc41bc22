"""Rewrite the arithmetic that SPIR-V lacks in terms of what it has.

The formulas are rules: those of `legalize_*.rules`, and the lowerings that `_OPTIONS` turns on.
They are tried only on an instruction that SPIR-V cannot take as it is, so a lowering written for
every bit size still leaves the size that SPIR-V has. The writer refuses what no rule removes.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, lane
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.spirv.features import Features
from nirkit.ir.spirv.opcodes import ROUNDINGS
from nirkit.passes.analysis.lanes import is_per_lane
from nirkit.passes.analysis.spirv_support import (
    MOST_LANES,
    has_uneven_fields,
    is_native,
    may_round,
)
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.rewrite import apply_legalizing_rules
from nirkit.passes.values.alu_to_scalar import REDUCTIONS, reduce_by_lanes, scalarize

_OPTIONS: Final = frozenset(
    """lower_fdph lower_unordered_cmp lower_vector_cmp lower_scmp lower_rotate lower_hadd
    lower_uadd_sat lower_usub_sat lower_iadd_sat lower_uclz lower_find_lsb lower_ifind_msb
    lower_bitfield_extract lower_bitfield_insert lower_extract_byte lower_extract_word
    lower_hardware_ops
    lower_insert_byte lower_insert_word lower_pack_uvec_to_uint lower_pack_half_2x16
    lower_logic64 lower_icmp64 lower_conv64""".split()
)
# SPIR-V packs a word from a vector, and unpacks it to one: that opcode, and the part to take.
_SPLIT_WORDS: Final = {
    OPCODES[f"{stem}_split{suffix}"]: (stem, part)
    for shape in ("64_2x32", "32_2x16", "half_2x16")
    for stem, suffix, part in (
        (f"pack_{shape}", "", 0),
        (f"unpack_{shape}", "_x", 0),
        (f"unpack_{shape}", "_y", 1),
    )
} | {OPCODES["pack_32_4x8_split"]: ("pack_32_4x8", 0)}


@function_pass("legalize-alu", "Rewrite the arithmetic that SPIR-V lacks.", CONTROL_FLOW)
def legalize_alu(function: Function, context: Context) -> bool:
    features = Features(function.shader)

    def needs_rule(alu: Alu) -> bool:
        return not (is_native(alu, features) or _needs_scalars(alu) or alu.op in _SPLIT_WORDS)

    progress = False
    while True:
        instrs = function.instructions()
        foreign = [i for i in instrs if isinstance(i, Alu) and not is_native(i, features)]
        if not foreign:
            return progress
        reshaped = [_reshape(alu, features) for alu in foreign]
        if not (apply_legalizing_rules(function, context, _OPTIONS, needs_rule) or any(reshaped)):
            return progress
        progress = True


def _needs_scalars(alu: Alu) -> bool:
    if alu.components == 1 or not is_per_lane(alu):
        return False
    return alu.components > MOST_LANES or has_uneven_fields(alu)


def _reshape(alu: Alu, features: Features) -> bool:
    """Do what a rule cannot say, since it depends on the number of lanes or on the users."""
    if _needs_scalars(alu):
        scalarize(alu)
    elif alu.op in _SPLIT_WORDS:
        _pack_through_vectors(alu)
    elif alu.op in REDUCTIONS and len(alu.srcs[0].swizzle) > MOST_LANES:
        reduce_by_lanes(alu)
    else:
        return alu.op in ROUNDINGS and _set_stores_apart(alu, features)
    return True


def _pack_through_vectors(alu: Alu) -> None:
    (name, part), builder = _SPLIT_WORDS[alu.op], before(alu)
    words = [
        lane(builder.alu(name, builder.vec([lane(src, index) for src in alu.srcs])), part)
        for index in range(alu.components)
    ]
    alu.replace_with(builder.vec(words))


def _set_stores_apart(conversion: Alu, features: Features) -> bool:
    """Give the stores a conversion of their own, which can keep its rounding mode."""
    uses = conversion.uses()
    stores = [use for use in uses if may_round(use, features)]
    if not 0 < len(stores) < len(uses):
        return False
    twin = before(conversion).apply(conversion.op, [conversion.srcs[0]])
    for use in stores:
        use.set(twin)
    return True
