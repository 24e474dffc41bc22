"""Load the whole vector in place of one lane of an input or a uniform, for `cse` to share.

A vector machine loads four lanes as cheaply as one.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.core.types import Matrix
from nirkit.ir.edit.builder import before, lane
from nirkit.ir.ops.effects import is_pure
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.passes.context import Context
from nirkit.passes.lowering._access import accesses, remove_access
from nirkit.passes.registry import function_pass


@function_pass("widen-lane-loads", "Load whole read-only vectors, not single lanes.", CONTROL_FLOW)
def widen_lane_loads(function: Function, context: Context) -> bool:
    progress = False
    for load in accesses(function, modes.READ_ONLY):
        deref = load.deref()
        vector, index = deref.parent, deref.constant_index()
        if load.info is not LOAD_DEREF or vector is None or not deref.is_lane():
            continue
        if 0 <= index < vector.type.components and is_pure(load) and not _may_be_strided(vector):
            builder = before(load)
            load.replace_uses(
                builder.mov(lane(builder.load(vector, load.access.aligned(0)), index))
            )
            remove_access(load)
            progress = True
    return progress


def _may_be_strided(vector: Deref) -> bool:
    """The column of a row-major matrix takes one load for each lane."""
    parent = vector.parent
    in_block = not vector.mode & (modes.SHADER_IN | modes.SYSTEM | modes.UNIFORM)
    return in_block and parent is not None and isinstance(parent.type, Matrix)
