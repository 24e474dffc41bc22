"""The edits that the steps of linking share."""

from __future__ import annotations

from nirkit.ir.core.graph import IDENTITY, Instr, Lanes
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Array, Numeric, Struct, Type, array
from nirkit.ir.core.varyings import Slot, is_arrayed
from nirkit.ir.edit.builder import Builder, after
from nirkit.ir.edit.records import follow_lanes
from nirkit.passes.link.accesses import NOTES, VaryingAccess


def declare_like(shader: Shader, model: Slot, name: str, type: Type, location: int) -> Variable:
    """A new input or output with the qualifiers of `model`, for as many vertices."""
    whole = type
    outer = model.variable.type
    if isinstance(outer, Array) and is_arrayed(model.variable, shader.stage):
        whole = array(type, outer.length, 0, outer.length_symbol)
    variable = Variable(name, whole, model.variable.mode)
    variable.qualify_like(model)
    variable.location, variable.component = location, -1
    variable.decorations = [each for each in model.decorations if each.name not in NOTES]
    is_integer = isinstance(type, Numeric) and type.base != "float"
    if shader.stage == "fragment" and is_integer and whole is type:
        variable.interpolation = "flat"
    shader.variables.append(variable)
    shader.entry_points[0].interface.append(variable)
    return variable


def point_at(
    builder: Builder, variable: Variable, vertex: Deref | None, path: tuple[int, ...] = ()
) -> Deref:
    """`vertex` is the step by which another access chose its vertex."""
    deref = builder.deref_var(variable)
    if vertex is not None:
        deref = builder.follow(deref, [vertex])
    for index in path:
        is_member = isinstance(deref.type, Struct)
        deref = (
            builder.deref_struct(deref, index) if is_member else builder.deref_array(deref, index)
        )
    return deref


def read_like(access: VaryingAccess, variable: Variable, path: tuple[int, ...] = ()) -> Instr:
    """Just before `access`, read another input: of the same vertex, or at the same point."""
    old = access.instr
    builder = Builder(old.block, old)
    deref = point_at(builder, variable, access.vertex, path)
    new = Intrinsic(old.info, deref.type.bit_size, deref.type.components)
    new.add_src(deref)
    for src in old.srcs[1:]:
        new.add_src(src.value)
    builder.flags = old.flags
    builder.insert(new)
    return new


def replace_lanes(value: Instr, lanes: dict[int, Lanes]) -> None:
    """Make the users of `value` take these lanes from values that come before it."""
    uses = value.uses()
    mixed = after(value).vec(
        [
            lanes[lane] if lane in lanes else Lanes(value, (lane,))
            for lane in range(value.components)
        ]
    )
    for use in uses:
        use.set(mixed)
    follow_lanes(value, Lanes(mixed, IDENTITY[value.components]))
