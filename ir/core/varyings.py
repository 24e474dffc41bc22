"""Where the scalars of a stage's inputs and outputs lie, and how each is qualified."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Array, Declaration, Numeric, Struct, Type, without_arrays

# A cell is one component of one location, numbered `4 * location + component`. Those of `patch`
# variables are apart from the others, and have this added.
PATCH_CELLS: Final = 1 << 40

_MAX_SLOTS: Final = 1024  # far more locations than any device has
_ARRAYED: Final = {
    modes.SHADER_IN: ("tess_ctrl", "tess_eval", "geometry"),
    modes.SHADER_OUT: ("tess_ctrl", "mesh"),
}


class Slot(Declaration):
    """A scalar or vector within a varying, with the qualifiers of all that holds it.

    `path` has the members, elements and columns that lead to it, without the index of the vertex.
    `cells` has the first cell of each lane.
    """

    def __init__(self, variable: Variable, path: tuple[int, ...], numeric: Numeric) -> None:
        super().__init__("", numeric)
        self.variable = variable
        self.path = path
        self.numeric = numeric
        self.cells: list[int] = []

    @property
    def is_interpolated(self) -> bool:
        """Of a fragment shader's input: whether it is a blend of several vertices' values."""
        if self.interpolation == "flat" or self.numeric.base != "float":
            return False
        return not self.has_decoration("PerPrimitiveEXT") and not self.has_decoration(
            "PerVertexKHR"
        )


def declarations_of(variable: Variable) -> list[Declaration]:
    """The variable, and the members of its block."""
    block = without_arrays(variable.type)
    found: list[Declaration] = [variable]
    if isinstance(block, Struct):
        found += block.members
    return found


def user_varyings(shader: Shader, mode: int) -> list[Variable]:
    """The inputs or the outputs that are not built in."""
    return [
        variable
        for variable in shader.variables
        if variable.mode == mode
        and not (variable.location < 0 and variable.slot[:1].isalpha())
        and not any([each.builtin != "" for each in declarations_of(variable)])
    ]


def is_arrayed(variable: Variable, stage: str) -> bool:
    """Whether its outermost index picks a vertex or a primitive, and so takes no locations."""
    if not isinstance(variable.type, Array) or variable.builtin.startswith("TessLevel"):
        return False
    declarations = declarations_of(variable)
    if stage == "fragment":
        return any([each.has_decoration("PerVertexKHR") for each in declarations])
    if any([each.has_decoration("Patch") for each in declarations]):
        return False
    return stage in _ARRAYED.get(variable.mode, ())


def type_of_one(variable: Variable, stage: str) -> Type:
    """What it holds for one vertex."""
    return variable.type.child(0) if is_arrayed(variable, stage) else variable.type


def slots_of(variable: Variable, stage: str) -> list[Slot] | None:
    """None if its size is not known. What has no location is laid out from 0."""
    slots: list[Slot] = []
    location = 0
    holders: list[Declaration] = [variable]
    path: tuple[int, ...] = ()
    pending = [(type_of_one(variable, stage), path, holders, variable.location)]
    while pending:
        type, path, holders, stated = pending.pop()
        location = stated if stated >= 0 else location
        if isinstance(type, Numeric):
            slots.append(_slot(variable, path, type, holders, location))
            location += 2 if type.bit_size * type.components > 128 else 1
        elif not 0 < type.length <= _MAX_SLOTS - len(slots):
            return None
        elif isinstance(type, Struct):
            if type.inferred:
                return None
            for index in reversed(range(type.length)):
                member = type.members[index]
                pending.append((member.type, (*path, index), [*holders, member], member.location))
        else:
            for index in reversed(range(type.length)):
                pending.append((type.child(0), (*path, index), holders, -1))
    # The elements of an array of blocks would all claim the locations that its members state.
    return slots if len({slot.cells[0] for slot in slots}) == len(slots) else None


def _slot(
    variable: Variable,
    path: tuple[int, ...],
    type: Numeric,
    holders: list[Declaration],
    location: int,
) -> Slot:
    slot = Slot(variable, path, type)
    slot.location, slot.component = location, max(holders[-1].component, 0)
    for holder in holders:
        slot.name = holder.name or slot.name
        slot.interpolation = holder.interpolation or slot.interpolation
        slot.precision = holder.precision or slot.precision
        slot.invariant = slot.invariant or holder.invariant
        slot.precise = slot.precise or holder.precise
        slot.offset = max(slot.offset, holder.offset)
        slot.decorations += [d for d in holder.decorations if not slot.has_decoration(d.name)]
    first = 4 * location + slot.component + (PATCH_CELLS if slot.has_decoration("Patch") else 0)
    slot.cells = [first + lane * cells_per_lane(type) for lane in range(type.components)]
    return slot


def cells_per_lane(type: Type) -> int:
    return 2 if type.bit_size == 64 else 1


def location_of(cell: int) -> int:
    return cell % PATCH_CELLS // 4


def varying_slots(shader: Shader, mode: int) -> list[Slot]:
    """Of the inputs or outputs that face another stage: not attributes, nor colours."""
    stage = shader.stage
    if stage == ("vertex" if mode == modes.SHADER_IN else "fragment"):
        return []
    return [slot for each in user_varyings(shader, mode) for slot in slots_of(each, stage) or []]
