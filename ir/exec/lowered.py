"""What the operands of lowered accesses name, for any machine."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.layout import Shape, repeated
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import UINT
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.inputs import display_name
from nirkit.ir.exec.interface.resources import Resources, is_handle
from nirkit.ir.exec.interface.slots import Key, slot_key

_SHARED_SIZE_IF_UNSTATED: Final = 1 << 15
_MAX_SLOTS: Final = 1 << 16


def spaced_lanes(stride: int) -> Shape:
    """The shape of a vector that has no type, but only a distance between its lanes."""
    return repeated(UINT, Shape(UINT, 1, 1), 1, stride)


def moved_value(op: Intrinsic) -> Instr:
    """What is loaded or stored."""
    return op if op.components else op.srcs[op.info.data].value


def stated_size(shader: Shader, key: str, otherwise: int) -> int:
    stated = shader.info.get(key, "")
    return int(stated) if stated.isdecimal() else otherwise


def shared_size(shader: Shader) -> int:
    return stated_size(shader, "shared_size", _SHARED_SIZE_IF_UNSTATED)


def port_key(slot: IoSlot, mode: int, stage: str) -> Key:
    """Of the slot's first scalar."""
    family, position = slot_key(slot.location, mode, stage)
    return "high " * slot.high_half + "second " * slot.dual_source + family, position


def variable_at(
    shader: Shader, resources: Resources, mode: int, location: int, component: int
) -> Variable:
    """The one that has this driver location."""
    candidates = [
        each
        for each in shader.variables
        if each.mode == mode and each.driver_location <= location and not is_handle(each.type)
    ]
    if not candidates:
        raise Unsupported(f"an access to driver location {location}, which no variable has")
    variable = max(
        candidates, key=lambda each: (each.driver_location, max(each.component, 0) <= component)
    )
    if resources.scalars.of(variable).size > _MAX_SLOTS:
        raise Unsupported(f"lowered access to {display_name(variable)}, which is huge")
    return variable
