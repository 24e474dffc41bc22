"""Subgroup instructions. One with another scope, or a cluster that is no literal, stays opaque."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import AUTHOR_TYPES
from nirkit.ir.core.types import Numeric
from nirkit.ir.ops.indices import CLUSTER_SIZE, REDUCTION_OP
from nirkit.ir.spirv import subgroups
from nirkit.ir.spirv.fast_math import float_size
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.opaque import read_opaque

_PLAIN: Final = {opcode: name for name, (opcode, _) in subgroups.PLAIN.items()}
_UNSCOPED: Final = {opcode: name for name, (opcode, _) in subgroups.UNSCOPED.items()}
_REDUCTIONS: Final = {
    opcode: name
    for table in (subgroups.REDUCTIONS, subgroups.LOGICAL_REDUCTIONS)
    for name, opcode in table.items()
}
OPCODES: Final = [
    *_PLAIN,
    *_UNSCOPED,
    *_REDUCTIONS,
    op.OpGroupNonUniformBallotBitCount,
    op.OpGroupNonUniformQuadSwap,
]

# An intrinsic's name, the IDs of its sources, and its indices.
_Form = tuple[str, list[int], dict[str, str]]


def read_subgroup(frame: Frame, inst: list[int]) -> None:
    form, type = _form(frame, inst), frame.module.type(inst[1])
    if form is None or not type.components:
        read_opaque(frame, inst)
        return
    name, ids, indices = form
    if name == "vote_ieq" and float_size(frame.value(ids[0]).type):
        name = "vote_feq"
    sources = [frame.ssa(id) for id in ids]
    instr = frame.intrinsic(name, sources, type.bit_size, type.components, indices)
    if isinstance(type, Numeric):
        instr.flags = instr.flags.with_bits(AUTHOR_TYPES.get(type.base, 0))
    frame.define(inst, instr)


def _form(frame: Frame, inst: list[int]) -> _Form | None:
    opcode, number = inst[0], frame.module.number
    if opcode in _UNSCOPED:
        return _UNSCOPED[opcode], inst[3:], {}
    if number(inst[3]) != subgroups.SUBGROUP_SCOPE:
        return None
    if opcode == op.OpGroupNonUniformQuadSwap:
        direction = number(inst[5])
        return (subgroups.QUAD_SWAPS[direction], inst[4:5], {}) if 0 <= direction < 3 else None
    if opcode == op.OpGroupNonUniformBallotBitCount:
        return (subgroups.BIT_COUNTS[inst[4]], inst[5:], {}) if inst[4] < 3 else None
    if opcode in _PLAIN and opcode != op.OpGroupNonUniformRotateKHR:
        return _PLAIN[opcode], inst[4:], {}
    cluster = number(inst[6]) if len(inst) > 6 else 0
    if len(inst) > 6 and (cluster < 1 or cluster & (cluster - 1)):
        return None
    if opcode == op.OpGroupNonUniformRotateKHR:
        return "rotate", inst[4:6], CLUSTER_SIZE(cluster)
    reduction = REDUCTION_OP(_REDUCTIONS[opcode])
    if inst[4] == (subgroups.CLUSTERED_REDUCE if cluster else 0):
        return "reduce", inst[5:6], reduction | CLUSTER_SIZE(cluster)
    is_scan = 0 < inst[4] < len(subgroups.SCANS) and not cluster
    return (subgroups.SCANS[inst[4]], inst[5:6], reduction) if is_scan else None
