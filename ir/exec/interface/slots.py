"""One key for each scalar of a shader's inputs and outputs, before and after I/O is lowered.

A key is a family and a position in it. User variables are in the family "location", at four times
the location plus the component; a built-in is a family of its own.
"""

from __future__ import annotations

import re
from typing import Final, TypeAlias

from nirkit.ir.core.layout import Shape
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.slots import slot_builtin, slot_location
from nirkit.ir.core.types import Declaration, Struct, Word
from nirkit.ir.core.varyings import is_arrayed

Key: TypeAlias = tuple[str, int]

LOCATION: Final = "location"
OF_VERTEX: Final = " of vertex "  # and its number: the end of a family, where there are several

_NUMBERED: Final = re.compile(r"(.*?)([0-9]{0,4})")
# Each pair has the same value here, as there is one draw and it starts at 0.
_SYNONYMS: Final = {
    "VertexId": "VertexIndex",
    "SYSTEM_VALUE_VERTEX_ID_ZERO_BASE": "VertexIndex",
    "InstanceId": "InstanceIndex",
    "SYSTEM_VALUE_BASE_VERTEX": "BaseVertex",
}


def slot_key(slot: str, mode: int, stage: str) -> Key:
    """The key of the first scalar in a slot or system value of Mesa's."""
    if slot_location(slot) >= 0:
        return LOCATION, 4 * slot_location(slot)
    match = _NUMBERED.fullmatch(slot)
    assert match is not None
    first_slot = match[1] + "0" * bool(match[2])
    family = slot_builtin(first_slot, mode, stage) or match[1]
    return _SYNONYMS.get(family, family), 4 * int(match[2] or 0)


def variable_key(variable: Variable, shape: Shape, offset: int, stage: str) -> tuple[Key, Shape]:
    """The key and the shape of the scalar at `offset` in a variable."""
    vertex = ""
    if is_arrayed(variable, stage) and (found := shape.part_at(offset)) is not None:
        vertex, offset, shape = f"{OF_VERTEX}{found[0]}", offset - found[1], found[2]
    unplaced = (variable.name or variable.type.name, 0)
    family, position = _stated_key(variable, stage) or unplaced
    compact = family in ("ClipDistance", "CullDistance", "TessLevelOuter", "TessLevelInner")
    while (found := shape.part_at(offset)) is not None:
        index, start, part = found
        if isinstance(shape.type, Struct):
            members = shape.type.members
            stated = _stated_key(members[index], stage)
            position += sum(_span(earlier) for _, earlier in shape.members[:index])
            family, position = stated or (family, position)
            compact = members[index].builtin.endswith("Distance")
        elif shape.type.components or compact:
            position += index * (2 if part.type.bit_size == 64 else 1)
        else:
            position += index * _span(part)
        offset, shape = offset - start, part
    return (family + vertex, position), shape


def _stated_key(declaration: Declaration, stage: str) -> Key | None:
    if declaration.builtin:
        return _SYNONYMS.get(declaration.builtin, declaration.builtin), 0
    if declaration.location >= 0:
        second_source = any(
            isinstance(operand, Word) and operand.value
            for decoration in declaration.decorations
            if decoration.name == "Index"
            for operand in decoration.operands
        )
        family = f"second {LOCATION}" if second_source else LOCATION
        return family, 4 * declaration.location + max(declaration.component, 0)
    if isinstance(declaration, Variable) and declaration.slot[:1].isalpha():
        family, position = slot_key(declaration.slot, declaration.mode, stage)
        return family, position + max(declaration.component, 0)
    return None


def _span(shape: Shape) -> int:
    """How many positions a type takes: four for each location."""
    if shape.type.components:
        return 8 if shape.type.bit_size * shape.type.components > 128 else 4
    if shape.element is not None:
        return shape.length * _span(shape.element)
    return sum(_span(member) for _, member in shape.members)
