"""What the path of a deref says about an access through it."""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.access import Access
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_CAST,
    DEREF_STRUCT,
    Const,
    Deref,
    LoadSymbol,
)
from nirkit.ir.core.resources import DESCRIPTORS, is_resource
from nirkit.ir.core.types import Array, Matrix, Struct, Type, without_arrays


def inner_access(type: Type) -> int:
    """The qualifiers of its members, at any depth."""
    bits = 0
    pending, seen = [type], {type}
    while pending:
        struct = without_arrays(pending.pop())
        if isinstance(struct, Struct):
            for member in struct.members:
                bits |= member.access
                if member.type not in seen:
                    seen.add(member.type)
                    pending.append(member.type)
    return bits


def picks_descriptor(step: Deref) -> bool:
    """Whether it indexes an array of buffers, images or samplers, by a value known at run time."""
    if not _may_lead_to_descriptor(step) or len(step.srcs) < 2:
        return False
    parent = step.parent
    if parent is None or not isinstance(parent.type, Array):
        return False
    if isinstance(step.srcs[1].value, (Const, LoadSymbol)):
        return False
    is_outside_blocks = all(each.kind == DEREF_ARRAY for each in step.path()[1:])
    return is_outside_blocks or is_resource(without_arrays(step.type))


def descriptor_may_vary(deref: Deref) -> bool:
    """Whether invocations can reach different descriptors by it, so that `NON_UNIFORM` matters."""
    if not _may_lead_to_descriptor(deref):
        return False
    if deref.mode & modes.TEMPORARY:
        return True
    return any(step.kind == DEREF_CAST or picks_descriptor(step) for step in deref.path())


def _may_lead_to_descriptor(deref: Deref) -> bool:
    """Until HLSL is made legal, a temporary may hold a resource."""
    if deref.mode & modes.TEMPORARY:
        return is_resource(without_arrays(deref.type))
    return deref.mode & DESCRIPTORS != 0


def part_access(access: Access, whole: Deref, part: Deref) -> Access:
    """`access` is to `whole`. This is the same access to a part of it, with its own alignment."""
    while access.align_mul and part is not whole:
        parent = part.parent
        if parent is None or part.kind not in (DEREF_STRUCT, DEREF_ARRAY):
            return access.aligned(0)
        member = part.member
        if member is None:
            access = element_access(access, parent, part.constant_index())
        else:
            access = access.moved(member.offset) if member.offset >= 0 else access.aligned(0)
        part = parent
    return access


def element_access(access: Access, whole: Deref, index: int) -> Access:
    """As `part_access`, for an element, a column or a lane; for any of them if `index` is -1."""
    stride = _stride(whole) if access.align_mul else 0
    if not stride:
        return access.aligned(0)
    return access.moved(index * stride) if index >= 0 else access.moved(0, stride)


def _stride(whole: Deref) -> int:
    """The bytes between its elements, columns or lanes; 0 if that is not known."""
    type = whole.type
    if isinstance(type, Array):
        return type.stride
    is_matrix, parent = isinstance(type, Matrix), whole.parent
    lane_bytes = (type.child(0) if is_matrix else type).bit_size // 8
    if not is_matrix and (parent is None or not isinstance(parent.type, Matrix)):
        return lane_bytes
    for step in reversed(whole.path()):
        holder = step.member
        if holder is not None:
            return lane_bytes if holder.row_major == is_matrix else holder.matrix_stride
    return 0
