"""Do 64-bit integer arithmetic in 32-bit words. The formulas are in `lower_int64.rules`.

Values still travel as 64 bits through memory and moves, between a pack and an unpack.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, whole
from nirkit.passes.arguments import chosen_options
from nirkit.passes.context import Context
from nirkit.passes.lowering._words import halves, join
from nirkit.passes.option_families import INT64
from nirkit.passes.registry import function_pass
from nirkit.passes.rules.rewrite import apply_lowering_rules
from nirkit.passes.values._phis import split_phi
from nirkit.passes.values.alu_to_scalar import REDUCTIONS, reduce_by_lanes

# The lowerings for every size that an option borrows, for the 64-bit operations alone.
_BORROWED: Final = {
    "lower_iadd64": "lower_uadd_carry lower_usub_borrow lower_hadd",
    "lower_shift64": "lower_rotate",
    "lower_bit_search64": "lower_ifind_msb",
    "lower_sat64": "lower_uadd_sat lower_usub_sat lower_iadd_sat",
    "lower_extract64": """lower_extract_byte lower_extract_word lower_insert_byte lower_insert_word
        lower_bitfield_extract lower_bitfield_insert""",
}


@function_pass("lower-int64", "Do 64-bit integer arithmetic in 32-bit words.", CONTROL_FLOW)
def lower_int64(function: Function, context: Context) -> bool:
    options = chosen_options(context, INT64, INT64)
    progress = False
    for block in function.blocks() if "lower_phi64" in options else []:
        for phi in block.phis():
            if phi.bit_size == 64 and phi.srcs:
                split_phi(phi, _words, _pair)
                progress = True
    for instr in function.instructions() if "lower_icmp64" in options else []:
        if isinstance(instr, Alu) and instr.op in REDUCTIONS and _is_wide(instr):
            if instr.op.source_types[0] != "float":
                reduce_by_lanes(instr)
                progress = True
    borrowed = [name for option in options for name in _BORROWED.get(option, "").split()]
    rules = frozenset([*options, *borrowed, "fold_word_pairs"])
    return apply_lowering_rules(function, context, rules, _is_wide) or progress


def _is_wide(alu: Alu) -> bool:
    return alu.bit_size == 64 or any([src.value.bit_size == 64 for src in alu.srcs])


def _words(builder: Builder, value: Instr) -> list[Instr]:
    return [half.value for half in halves(builder, whole(value))]


def _pair(builder: Builder, words: list[Instr]) -> Instr:
    return join(builder, whole(words[0]), whole(words[1])).value
