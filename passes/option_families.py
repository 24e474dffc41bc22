"""The options of the passes that have many, with what each asks for. The names are mostly Mesa's.

`backend/options.py` defines them from these tables, and the passes read the same tables.
"""

from __future__ import annotations

from typing import Final

INT64: Final = {
    "lower_iadd64": "64-bit iadd, isub, uadd_carry, usub_borrow and halving adds use two words.",
    "lower_ineg64": "64-bit ineg uses two words.",
    "lower_iabs64": "64-bit iabs uses two words.",
    "lower_isign64": "64-bit isign uses two words.",
    "lower_imul64": "64-bit imul becomes products of words.",
    "lower_imul_2x32_64": "umul_2x32_64 and imul_2x32_64 become a low and a high product.",
    "lower_imul_high64": "64-bit umul_high and imul_high become products of words.",
    "lower_divmod64": "64-bit division and remainder become products, and one 32-bit division.",
    "lower_logic64": "64-bit iand, ior, ixor and inot use two words.",
    "lower_icmp64": "64-bit integer comparisons use two words.",
    "lower_minmax64": "64-bit integer minima and maxima become a comparison and a select.",
    "lower_bcsel64": "64-bit selects use two words.",
    "lower_shift64": "64-bit shifts and rotations use two words.",
    "lower_extract64": "64-bit extract_*, insert_* and bit fields become shifts.",
    "lower_bit_search64": "64-bit bit searches, counts and reversals use two words.",
    "lower_sat64": "64-bit saturating sums and differences become plain ones.",
    "lower_conv64": "Conversions to and from 64-bit integers use two words.",
    "lower_phi64": "A 64-bit phi becomes two of 32 bits.",
}

BIT_SIZE: Final = {
    "lower_bit_size_int8": "Arithmetic and subgroup operations on 8 bits are done in 32.",
    "lower_bit_size_int16": "Integer arithmetic and subgroup operations on 16 bits are done in 32.",
    "lower_bit_size_float16": "Arithmetic and reductions on halves are done in 32 bits.",
}

TEX: Final = {
    "lower_txp": "A projector is divided into the coordinates and the comparator.",
    "lower_txf_offset": "The offset of a fetch is added to its coordinates.",
    "lower_rect_offset": "The offset into a rectangle texture is added to the coordinates.",
    "lower_tg4_offset": "The offset of a gather is added to its coordinates.",
    "lower_txd": "txd becomes txl.",
    "lower_txd_cube_map": "txd becomes txl, for cube maps.",
    "lower_txd_3d": "txd becomes txl, for 3D textures.",
    "lower_txd_shadow": "txd becomes txl, where it has a comparator.",
    "lower_txd_clamp": "txd becomes txl, where it has a min_lod.",
    "lower_min_lod": "tex and txb with a min_lod become a level query and txl.",
    "lower_txs_lod": "The size of a level is computed from that of level 0.",
    "lower_invalid_implicit_lod": "tex and txb become txl in a stage that has no derivatives.",
    "lower_array_layer_round_even": "The layer of a sample is rounded to even.",
}
# This one changes the type of a texture, so only its own name asks for it.
RECT: Final = {"lower_rect": "Rectangle textures become 2D ones. The host must bind them so."}

SUBGROUPS: Final = {
    "lower_subgroups_to_scalar": "A subgroup operation on a vector becomes one for each lane.",
    "lower_shuffle_to_32bit": "A 64-bit value moves between invocations as two words.",
    "lower_boolean_shuffle": "A boolean moves between invocations as a word.",
    "lower_elect": "elect compares with first_invocation.",
    "lower_first_invocation_to_ballot": "first_invocation and last_invocation search a ballot.",
    "lower_read_first_invocation": "read_first_invocation becomes read_invocation.",
    "lower_vote": "vote_any and vote_all test a ballot.",
    "lower_vote_eq": "vote_ieq and vote_feq compare with the first invocation.",
    "lower_quad_vote": "quad_vote_any and quad_vote_all become reductions in clusters of four.",
    "lower_ballot_bits": "inverse_ballot and the ballot_* operations become arithmetic.",
    "lower_subgroup_masks": "The five masks are computed from the invocation's number.",
    "lower_relative_shuffle": "shuffle_xor, shuffle_up and shuffle_down become shuffle.",
    "lower_rotate_to_shuffle": "rotate becomes shuffle.",
    "lower_quad": "quad_broadcast and the quad swaps become shuffle.",
    "lower_boolean_reduce": "Reductions and scans of booleans test a ballot.",
    "lower_reduce": "Reductions and scans become shuffles.",
}
# This one brings in a loop, so only its own name asks for it.
SHUFFLE: Final = {"lower_shuffle": "shuffle becomes a loop of read_invocation."}
