"""Bring a stage's varyings into the form that the other steps know: plain loads and stores."""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.varyings import user_varyings
from nirkit.ir.edit.builder import Builder, before
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.passes.link.accesses import Side, VaryingAccess
from nirkit.passes.link.edits import replace_lanes
from nirkit.passes.link.stage import LinkedStage
from nirkit.passes.memory._aggregates import is_small_copy, lower_copy


def lower_varying_copies(stage: LinkedStage, linked_modes: int) -> bool:
    shader = stage.shader
    varyings = user_varyings(shader, modes.SHADER_IN) + user_varyings(shader, modes.SHADER_OUT)
    linked = {variable for variable in varyings if variable.mode & linked_modes}
    progress = False
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and instr.info is COPY_DEREF:
                ends = [instr.deref(0).root().variable, instr.deref(1).root().variable]
                if any([end in linked for end in ends]) and is_small_copy(instr):
                    lower_copy(instr)
                    progress = True
    return progress


def shadow_read_outputs(stage: LinkedStage) -> bool:
    """Let a stage that reads its own outputs read private copies, so that the outputs can go."""
    if stage.shares_outputs:
        return False
    side = Side(stage.shader, modes.SHADER_OUT)
    read = [each for each in side.varyings if each.reads and each.is_direct]
    if side.obstacle or not read:
        return False
    shadows: dict[int, Variable] = {}
    for varying in read:
        for slot in varying.slots:
            for cell in slot.cells:
                shadows[cell] = Variable(slot.name, slot.type.child(0), modes.SHADER_TEMP)
                shadows[cell].precision = slot.precision
                stage.shader.variables.append(shadows[cell])
        for store in varying.stores:
            builder = Builder(store.instr.block, store.instr)
            for lane in store.lanes():
                value = builder.mov(Lanes(store.instr.srcs[1].value, (lane,)))
                builder.store(_shadow(builder, store, lane, shadows), value)
        for load in varying.reads:
            builder = before(load.instr)
            lanes = {
                lane: Lanes(builder.load(_shadow(builder, load, lane, shadows)), (0,))
                for lane in range(load.instr.components)
            }
            replace_lanes(load.instr, lanes)
    return True


def _shadow(
    builder: Builder, access: VaryingAccess, lane: int, shadows: dict[int, Variable]
) -> Deref:
    return builder.deref_var(shadows[access.cell(lane)])
