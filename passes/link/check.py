"""Refuse stages whose varyings do not fit each other."""

from __future__ import annotations

from nirkit.ir.core.varyings import Slot, cells_per_lane, location_of
from nirkit.ir.errors import NirError, warn
from nirkit.passes.link.accesses import is_fixed_function
from nirkit.passes.link.boundary import Boundary


def check_boundary(boundary: Boundary) -> None:
    """Only what is read must fit: shaders often declare inputs that they have no use for."""
    inputs, outputs = boundary.inputs, boundary.outputs
    producer, consumer = boundary.producer.path, boundary.consumer.path
    read = {cell for access in inputs.reads() for cell in access.reached()}
    read |= {cell for each in inputs.varyings if each.escapes for cell in each.cells}
    written = {cell for store in outputs.stores() for cell in store.reached()}
    written |= {cell for each in outputs.varyings if each.escapes for cell in each.cells}
    for input in [slot for varying in inputs.varyings for slot in varying.slots]:
        cells = [cell for cell in input.cells if cell in read]
        if not cells or is_fixed_function(input.variable):
            continue
        declared = [cell + part for cell in input.cells for part in range(_width(input))]
        facing = [outputs.slot_at[cell] for cell in declared if cell in outputs.slot_at]
        if not facing:
            raise NirError(f"nothing in {producer} writes the input {_named(input)}", consumer)
        for cell in cells:
            output = outputs.slot_at.get(cell)
            if output is None or not _fits(output, input):
                other = facing[0] if output is None else output
                clash = f"the input {_named(input)} is {_typed(input)}"
                raise NirError(
                    f"{clash}, but {producer} writes {_named(other)} as {_typed(other)}", consumer
                )
        if not any([cell in written for cell in cells]):
            warn(f"{consumer} reads {_named(input)}, which {producer} declares but never sets")


def _width(slot: Slot) -> int:
    return cells_per_lane(slot.type)


def _fits(output: Slot, input: Slot) -> bool:
    if output.has_decoration("PerPrimitiveEXT") != input.has_decoration("PerPrimitiveEXT"):
        return False
    return output.type.child(0) is input.type.child(0)


def _named(slot: Slot) -> str:
    place = f"location {location_of(slot.cells[0])}"
    if slot.component:
        place += f", component {slot.component}"
    return f"'{slot.name}' ({place})" if slot.name else f"at {place}"


def _typed(slot: Slot) -> str:
    return "per-primitive " * slot.has_decoration("PerPrimitiveEXT") + slot.type.name
