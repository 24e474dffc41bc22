"""Make a variable of each member of a rigid block, so that one member does not hold the others."""

from __future__ import annotations

from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Struct, Type, without_arrays
from nirkit.ir.core.varyings import type_of_one
from nirkit.ir.edit.builder import Builder
from nirkit.passes.analysis.variable_usage import drop_variables
from nirkit.passes.link.accesses import Varying
from nirkit.passes.link.boundary import Boundary
from nirkit.passes.link.edits import declare_like, point_at


def split_rigid_blocks(boundary: Boundary) -> bool:
    """Both ends are split or neither is, since they must be declared alike."""
    producer, consumer = boundary.producer.shader, boundary.consumer.shader
    progress = False
    for output in boundary.outputs.varyings:
        facing = boundary.inputs.slot_at.get(output.cells[0])
        if output not in boundary.rigid or facing is None:
            continue
        input = boundary.inputs.of(facing)
        if _layout(output) == _layout(input):
            if _can_split(output, producer) and _can_split(input, consumer):
                _split(output, producer)
                _split(input, consumer)
                progress = True
    return progress


def _layout(varying: Varying) -> list[tuple[tuple[int, ...], Type, list[int]]]:
    return [(slot.path, slot.type, slot.cells) for slot in varying.slots]


def _can_split(varying: Varying, shader: Shader) -> bool:
    """A struct within would have qualifiers of its own, which one variable cannot stand for."""
    block = type_of_one(varying.variable, shader.stage)
    if varying.pinned or not isinstance(block, Struct):
        return False
    return not any([isinstance(without_arrays(each.type), Struct) for each in block.members])


def _split(varying: Varying, shader: Shader) -> None:
    """It leaves dead derefs for `dce`."""
    block = type_of_one(varying.variable, shader.stage)
    members: dict[int, Variable] = {}
    for slot in varying.slots:
        index = slot.path[0]
        if index not in members:
            member = declare_like(shader, slot, slot.name, block.child(index), slot.location)
            member.component = slot.component or -1
            members[index] = member
    for access in varying.reads + varying.stores:
        instr = access.instr
        steps: list[Deref] = instr.deref().path()[2 if varying.arrayed else 1 :]
        builder = Builder(instr.block, instr)
        start = point_at(builder, members[steps[0].index], access.vertex)
        instr.srcs[0].set(builder.follow(start, steps[1:]))
    drop_variables(shader, {varying.variable})
