"""Turn derefs of inputs, outputs and loose uniforms into intrinsics that take an offset in slots.

Each scalar, vector or matrix column takes one slot. The variables stay declared, each with its own
range of slots from its `driver_location`. Stages with an array of vertices keep their I/O derefs.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.layout import SLOTS, Layout
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.slots import builtin_name, location_name, slot_name
from nirkit.ir.core.stages import Stages
from nirkit.ir.core.types import Declaration, Matrix, Numeric, Struct, without_arrays
from nirkit.ir.edit.builder import before
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import BASE, COMPONENT, DEST_TYPE, IO, SRC_TYPE
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.passes.context import Context
from nirkit.passes.lowering._access import (
    accesses,
    follow,
    has_direct_path,
    is_plain,
    loaded_form,
    remove_access,
    stored_bits,
    stored_form,
)
from nirkit.passes.lowering._copies import expand_copies
from nirkit.passes.lowering.lower_vector_index import lower_dynamic_lanes
from nirkit.passes.registry import shader_pass

_LOADS: Final = {
    modes.SHADER_IN: "load_input",
    modes.SHADER_OUT: "load_output",
    modes.UNIFORM: "load_uniform",
}
_MAX_SLOTS: Final = (1 << 31) - 1  # an offset is a signed 32-bit number
_FLAT_STAGES: Final = ("vertex", "fragment", "compute", "none")


@shader_pass("lower-io", "Turn input, output and uniform derefs into slot offsets.")
def lower_io(shader: Shader, context: Context) -> bool:
    wanted, stages = ~_modes_with_offsets(shader), Stages(shader)
    progress = False
    for mode in _LOADS:
        if mode & wanted and _lower_mode(shader, mode, stages):
            progress = True
    return progress


def _modes_with_offsets(shader: Shader) -> int:
    """There the driver locations have a meaning already, which may count in other units."""
    found = 0
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Intrinsic) and instr.info.known and BASE.key in instr.indices:
                found |= instr.info.reads | instr.info.writes
    return found


def _has_slots(mode: int, stages: list[str]) -> bool:
    return mode == modes.UNIFORM or all([stage in _FLAT_STAGES for stage in stages])


def _lower_mode(shader: Shader, mode: int, stages: Stages) -> bool:
    progress = False
    found: list[Intrinsic] = []
    plain = {each for each in shader.variables if each.mode == mode and is_plain(each.type)}
    plain = {each for each in plain if _has_slots(mode, stages.all_of(each))}
    for function in shader.functions:
        if not _has_slots(mode, stages.all_of(function)):
            continue
        progress |= expand_copies(function, mode)
        progress |= lower_dynamic_lanes(function, mode)
        found += [access for access in accesses(function, mode) if _can_lower(access, plain)]
    slots = Layout(SLOTS)
    start = 0
    for variable in shader.variables if found else []:
        if variable.mode == mode:
            variable.driver_location = start
            if mode != modes.UNIFORM:
                stages.list_in_interfaces(variable)
            start += slots.of(variable).size if variable in plain else 0
            if start > _MAX_SLOTS:
                raise NirError(f"'{variable.name}' ends past the limit of {_MAX_SLOTS:,} slots")
    for access in found:
        _lower(access, slots, stages)
    return progress or bool(found)


def _can_lower(access: Intrinsic, plain: set[Variable]) -> bool:
    if access.info is not LOAD_DEREF and access.info is not STORE_DEREF:
        return False
    deref = access.deref()
    if deref.is_lane() and deref.parent is not None:
        if not 0 <= deref.constant_index() < deref.parent.type.length:
            return False
    return has_direct_path(deref) and deref.root().variable in plain


def _lower(access: Intrinsic, slots: Layout, stages: Stages) -> None:
    builder, deref = before(access), access.deref()
    path = deref.path()
    variable = path[0].variable
    assert variable is not None and isinstance(deref.type, Numeric)
    lane = path.pop().constant_index() if deref.is_lane() else 0
    holder: Declaration = variable
    base = variable.driver_location
    member = path[1].member if len(path) > 1 else None
    if member is not None and isinstance(variable.type, Struct):
        if member.builtin or member.location >= 0:
            holder, path = member, path[1:]
            base += slots.of(variable).members[path[0].index][0]
    offset = follow(builder, 0, slots.of(holder), path[1:])[0].value(builder)
    is_load, bits = access.info is LOAD_DEREF, stored_bits(deref.type.bit_size)
    indices = BASE(base) | COMPONENT(max(holder.component, 0) + lane)
    indices |= (DEST_TYPE if is_load else SRC_TYPE)((deref.type.base, bits))
    location = _location(variable, holder, stages.of(variable))
    if location:
        indices |= IO(IoSlot(location, slots.of(holder).size))
    if is_load:
        value = builder.intrinsic(_LOADS[variable.mode], [offset], bits, access.components, indices)
        access.replace_uses(loaded_form(builder, value, access.bit_size))
    else:
        stored = stored_form(builder, access.srcs[1].value)
        store = builder.intrinsic("store_output", [stored, offset], 0, 0, indices)
        store.write_mask = access.write_mask
    remove_access(access)


def _location(variable: Variable, holder: Declaration, stage: str) -> str:
    """Mesa's name for the first slot; empty where Mesa would count the offset in another way."""
    element = without_arrays(holder.type)
    leaf = element.column if isinstance(element, Matrix) else element
    if variable.mode == modes.UNIFORM or leaf.bit_size not in (16, 32):
        return ""
    if holder.builtin.endswith("Distance") or "_DIST" in variable.slot:
        return ""
    if holder.has_decoration("Index"):
        return ""
    if holder is variable:
        return slot_name(variable, stage)
    if holder.builtin:
        return builtin_name(holder.builtin, variable.mode, stage)
    return location_name(holder.location, variable.mode, stage)
