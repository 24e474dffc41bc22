"""Do not write back lanes that were only just read from the same vector.

glslang has written `colour.rgb = x` as a load of `colour`, a shuffle and a whole store. With a
write mask instead, nothing needs the load.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu, Intrinsic, Undef
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.alu.table import vec_opcode
from nirkit.ir.ops.effects import is_plain, written_modes
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.passes.analysis.places import Places
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MAX_DISTANCE: Final = 64  # between the load and the store, which keeps the search linear


@function_pass("narrow-stores", "Mask off lanes that a store leaves as they were", CONTROL_FLOW)
def narrow_stores(function: Function, context: Context) -> bool:
    places = Places(function.shader)
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and instr.info is STORE_DEREF:
            progress = _narrow(instr, places) or progress
    return progress


def _narrow(store: Intrinsic, places: Places) -> bool:
    vec = store.srcs[1].value
    if not isinstance(vec, Alu) or vec.components == 1 or vec.op is not vec_opcode(vec.components):
        return False
    for src in vec.srcs:
        load = src.value
        if not isinstance(load, Intrinsic) or load.info is not LOAD_DEREF:
            continue
        if places.of(load.deref()) is not places.of(store.deref()) or not vec.has_one_use():
            continue
        lanes = [
            i for i, each in enumerate(vec.srcs) if each.value is load and each.swizzle == (i,)
        ]
        kept = store.write_mask & ~sum([1 << lane for lane in lanes])
        if not kept or not is_plain(load) or not is_plain(store) or not _has_uses(load, len(lanes)):
            continue
        if _nothing_writes_between(load, store):
            store.write_mask = kept
            undef = Undef(load.bit_size, load.components)
            load.block.insert(undef, load)
            load.replace_with(undef)
            return True
    return False


def _has_uses(value: Instr, count: int) -> bool:
    use = value.first_use
    while use is not None and count > 0:
        use, count = use.next_use, count - 1
    return use is None and count == 0


def _nothing_writes_between(load: Intrinsic, store: Intrinsic) -> bool:
    instr = load.next
    for _ in range(_MAX_DISTANCE):
        if instr is None or instr is store or written_modes(instr):
            break
        instr = instr.next
    return instr is store
