"""The types that only a descriptor can supply: textures, images, samplers and their kin."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.types import SAMPLER, Image, OpaqueType, Struct, Type, without_arrays

DESCRIPTORS: Final = modes.UBO | modes.SSBO | modes.UNIFORM | modes.IMAGE


def is_resource(type: Type) -> bool:
    if isinstance(type, OpaqueType):
        return type.op in ("OpTypeAccelerationStructureKHR", "OpTypeAccelerationStructureNV")
    return type is SAMPLER or isinstance(type, Image)


def resource_mode(type: Type) -> int:
    """Of the variable that declares a resource, or an array of them."""
    inner = without_arrays(type)
    return modes.IMAGE if isinstance(inner, Image) and inner.sampled == 2 else modes.UNIFORM


def holds_resource(type: Type, known: dict[Type, bool]) -> bool:
    """`known` remembers the structs, which can double in size at each level."""
    inner = without_arrays(type)
    if not isinstance(inner, Struct):
        return is_resource(inner)
    if inner not in known:
        known[inner] = any([holds_resource(member.type, known) for member in inner.members])
    return known[inner]
