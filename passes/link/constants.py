"""Where an output only ever holds one constant, give the next stage the constant.

On a path that does not write the output, its value is undefined, and the constant will do.
"""

from __future__ import annotations

import math

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Undef
from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.edit.builder import Builder
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.link.accesses import VaryingAccess
from nirkit.passes.link.boundary import Boundary
from nirkit.passes.link.edits import replace_lanes


def forward_constants(boundary: Boundary) -> bool:
    progress = False
    for read in boundary.inputs.reads():
        load = read.instr
        known: dict[int, Lanes] = {}
        for lane in read.lanes() if read.is_direct else []:
            bits = _constant_in(boundary, read.cell(lane))
            if bits >= 0 and _arrives_as_it_is(boundary, read, read.cell(lane), bits):
                known[lane] = Lanes(Builder(load.block, load).const(load.bit_size, (bits,)), (0,))
        if known:
            replace_lanes(load, known)
            progress = True
    return progress


def _constant_in(boundary: Boundary, cell: int) -> int:
    """Its bits; -1 if there is no one constant."""
    found: set[int] = set()
    for write in boundary.writes.get(cell, []):
        value, lane = write.value
        if isinstance(value, Const):
            found.add(value.values[lane])
        elif not isinstance(value, Undef):
            return -1
    return found.pop() if len(found) == 1 else -1


def _arrives_as_it_is(boundary: Boundary, read: VaryingAccess, cell: int, bits: int) -> bool:
    """Interpolation may round a constant, and makes NaN of an infinity."""
    if boundary.inputs.slot_at[cell].has_decoration("Sample"):
        return False  # reading it is what makes the shader run for each sample
    if not boundary.is_interpolated(cell):
        return True
    if boundary.consumer.context.exact or _feeds_exact_arithmetic(read.instr):
        return False
    return math.isfinite(bits_to_float(bits, read.instr.bit_size))


def _feeds_exact_arithmetic(value: Instr) -> bool:
    pending, seen = [value], {value}
    while pending:
        for use in pending.pop().uses():
            user = use.user
            if isinstance(user, Alu) and user not in seen:
                if is_move(user):
                    seen.add(user)
                    pending.append(user)
                elif user.exact and user.op.result_type == "float":
                    return True
    return False
