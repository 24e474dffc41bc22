"""Whether an ALU instruction, as it stands, is one SPIR-V instruction with the same meaning."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.flags import IN_RANGE
from nirkit.ir.core.graph import Src
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.types import Numeric
from nirkit.ir.ops.alu.table import OPCODES, RANGED, REMAINDERS
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.ir.spirv import opcodes
from nirkit.ir.spirv.features import Features
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.integer_bounds import is_nonnegative, upper_bound
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.analysis.operands import constant_lanes, is_repeated

MOST_LANES: Final = 4

_FIELDS: Final = frozenset([each for each, to in opcodes.CORE.items() if to in opcodes.BIT_FIELDS])
_ONLY_32_BITS: Final = _FIELDS | {
    OPCODES[name] for name in "bit_count bitfield_reverse ufind_msb ifind_msb find_lsb".split()
}
_RESIZES: Final = frozenset(
    [each for each, to in opcodes.CONVERSIONS.items() if to in opcodes.RESIZES]
)
_ON_BITS: Final = frozenset([OPCODES[name] for name in ("iand", "ior", "ixor")])
_UNCONDITIONAL: Final = opcodes.NATIVE - {*REMAINDERS, *_FIELDS, *_RESIZES, *opcodes.REDUCTIONS}


def is_native(alu: Alu, features: Features) -> bool:
    """But for a shift's count, which is `has_count_in_range`'s question."""
    opcode = alu.op
    if opcode not in opcodes.NATIVE or alu.components > MOST_LANES:
        return is_move(alu)
    size = alu.srcs[0].value.bit_size
    if size != 32 or alu.bit_size != 32:
        if opcode in _ONLY_32_BITS or not _has_its_types(alu, features):
            return False
    if opcode in _UNCONDITIONAL:
        return True
    if opcode in RANGED:
        return alu.flags.bits & IN_RANGE != 0 or all([is_nonnegative(src) for src in alu.srcs])
    if opcode in _FIELDS:
        return not has_uneven_fields(alu)
    if opcode in opcodes.REDUCTIONS:
        neutral = int(opcodes.REDUCTIONS[opcode] == op.OpAll)
        return size == 1 and set(constant_lanes(alu.srcs[1]) or ()) == {neutral}
    if opcode in opcodes.ROUNDINGS:
        uses = alu.uses()
        if not uses or not all([may_round(use, features) for use in uses]):
            return False
    return size != alu.bit_size


def has_count_in_range(shift: Alu) -> bool:
    """SPIR-V leaves a shift by the width or more undefined, where the opcode table wraps."""
    count = shift.srcs[1]
    if shift.flags.bits & IN_RANGE and constant_lanes(count) is None:
        return True
    return upper_bound(count) < shift.bit_size


def has_uneven_fields(alu: Alu) -> bool:
    """Whether its lanes have different bit fields. SPIR-V takes one offset and one count."""
    return alu.op in _FIELDS and not all(
        [is_repeated(constant_lanes(src) or src.swizzle) for src in alu.srcs[-2:]]
    )


def may_round(use: Src, features: Features) -> bool:
    """Whether this use of a conversion lets it have a rounding mode: only a 16-bit store does."""
    store = use.user
    if not isinstance(store, Intrinsic) or store.info is not STORE_DEREF:
        return False
    target = store.deref()
    is_half = isinstance(target.type, Numeric) and target.type.base == "float"
    is_whole = store.write_mask == (1 << use.value.components) - 1
    is_outside = target.mode & (modes.SSBO | modes.GLOBAL | modes.SHADER_OUT) != 0
    return features.stores(16) and is_half and is_whole and is_outside


def _has_its_types(alu: Alu, features: Features) -> bool:
    """False for work on the bits of a float, or an address, that has no integer of its size."""
    opcode = alu.op
    if opcode in opcodes.BITCASTS or opcode is opcodes.BCSEL or "float" in opcode.source_types:
        return True
    size = alu.srcs[0].value.bit_size
    if features.computes("int", size):
        size = alu.bit_size
        if opcode.result_type == "float" or features.computes("int", size):
            return True
    is_stored = opcode in _RESIZES and features.stores(size)
    if is_stored and size == alu.bit_size:
        return not any([isinstance(u.user, Alu) and u.user.op in _ON_BITS for u in alu.uses()])
    return is_stored
