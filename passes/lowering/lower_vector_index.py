"""Remove dynamic indices into vectors.

A load takes the whole vector and selects a lane. A store to memory that other invocations share
must not write the other lanes back, so it becomes one guarded, masked store for each lane.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import Builder, before, lane, whole
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("lower-vector-index", "Turn dynamic vector indices into selects.")
def lower_vector_index(function: Function, context: Context) -> bool:
    return lower_dynamic_lanes(function, modes.ALL_MODES)


def lower_dynamic_lanes(function: Function, wanted_modes: int) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and (instr.info is LOAD_DEREF or instr.info is STORE_DEREF):
            deref = instr.deref()
            if deref.mode & wanted_modes and len(deref.srcs) > 1 and deref.is_lane():
                _lower(instr)
                if deref.first_use is None:
                    deref.remove()
                progress = True
    if progress:
        function.invalidate()
    return progress


def _lower(access: Intrinsic) -> None:
    builder = before(access)
    vector, index = access.deref().parent, access.deref().srcs[1].value
    assert vector is not None
    count, whole = vector.type.components, access.access.aligned(0)
    chosen = builder.alu("ieq", index, builder.const(index.bit_size, tuple(range(count))))
    if access.info is LOAD_DEREF:
        access.replace_uses(_select(builder, chosen, builder.load(vector, whole)))
    elif vector.mode & modes.TEMPORARY:
        old = builder.load(vector, whole)
        new = builder.alu("bcsel", chosen, access.srcs[1].value, old)
        builder.store(vector, new, -1, whole)
    else:
        spread = builder.mov(Lanes(access.srcs[1].value, (0,) * count))
        for position in range(count):
            guard = builder.begin_if(builder.mov(lane(chosen, position)))
            builder.store(vector, spread, 1 << position, whole)
            builder.leave(guard)
    access.remove()


def _select(builder: Builder, chosen: Instr, vector: Instr) -> Instr:
    result = lane(vector, 0)
    for position in range(1, vector.components):
        result = whole(builder.alu("bcsel", lane(chosen, position), lane(vector, position), result))
    return result.value
