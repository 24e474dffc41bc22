"""Say in SPIR-V what an `Access` says: by operands where there are any, or else by decorations."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.pointers import Pointers
from nirkit.ir.core import modes
from nirkit.ir.core.access import (
    AVAILABLE,
    COHERENT,
    NON_PRIVATE,
    NON_UNIFORM,
    PLAIN,
    SCOPED,
    VISIBLE,
    VOLATILE,
    Access,
)
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.types import Struct, Type
from nirkit.ir.edit.accesses import (
    descriptor_may_vary,
    inner_access,
    picks_descriptor,
)
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.access_operands import ALIGNED, IMAGE_OPERANDS, MEMORY_OPERANDS, mask_of

_VULKAN_MODEL: Final = NON_PRIVATE | SCOPED
_SHAREABLE: Final = (
    modes.BUFFER_MEMORY | modes.UBO | modes.SHARED | modes.TASK_PAYLOAD | modes.OTHER
)


def is_non_uniform(deref: Deref, access: Access) -> bool:
    return access.bits & NON_UNIFORM != 0 and descriptor_may_vary(deref)


def pointer_for(pointers: Pointers, deref: Deref, access: Access) -> int:
    """Vulkan wants NonUniform on the pointer. Drivers are used to finding it on the index too."""
    code, id = pointers.code, pointers.get(deref)
    if is_non_uniform(deref, access):
        code.non_uniform(id)
        for step in deref.path():
            if picks_descriptor(step):
                code.non_uniform(code.integers(step.srcs[1]))
    return id


def memory_operands(
    pointers: Pointers, deref: Deref, access: Access, writing: bool, type: Type
) -> list[int]:
    """For a load or a store of `type`, which is that of `deref` or of one of its lanes."""
    if access is PLAIN and deref.mode != modes.GLOBAL:
        return []
    bits = _operand_bits(pointers, deref, access, VOLATILE) & ~(VISIBLE if writing else AVAILABLE)
    words = [mask_of(bits, MEMORY_OPERANDS)]
    if access.align_mul or deref.mode == modes.GLOBAL:
        words = [words[0] | ALIGNED, access.alignment or _largest_scalar(type)]
    return words + _scope(pointers.code.module, access, bits) if words[0] else []


def image_operands(pointers: Pointers, deref: Deref, access: Access, writing: bool) -> list[int]:
    """The mask, and any scope, which comes after the other operands."""
    bits = _operand_bits(pointers, deref, access, 0) & ~(VISIBLE if writing else AVAILABLE)
    return [mask_of(bits, IMAGE_OPERANDS), *_scope(pointers.code.module, access, bits)]


def qualify_memory(pointers: Pointers, deref: Deref, access: Access) -> None:
    """For an access whose instruction takes no operands from us, such as an atomic."""
    if access is not PLAIN:
        _operand_bits(pointers, deref, access, 0)


def _operand_bits(pointers: Pointers, deref: Deref, access: Access, expressible: int) -> int:
    """The bits to write as operands.

    Outside the Vulkan memory model, only those of `expressible` have one. The others go on the
    variable or the parameter, which may have lacked them: an inlined function may have asked.
    """
    module = pointers.code.module
    bits = access.bits
    if not deref.mode & _SHAREABLE:
        bits &= ~(COHERENT | _VULKAN_MODEL)
    if module.environment.memory_model == "Vulkan":
        bits |= NON_PRIVATE if bits & (COHERENT | SCOPED) else 0
        return bits
    if not bits & (COHERENT | VOLATILE | _VULKAN_MODEL):
        return bits
    if bits & _VULKAN_MODEL:
        bits = bits & ~_VULKAN_MODEL | COHERENT
    id, declared = _declaration(pointers, deref)
    bits &= ~((declared | deref.qualifiers() | inner_access(deref.type)) & (COHERENT | VOLATILE))
    if bits & COHERENT and deref.mode & modes.BUFFER_MEMORY:
        if id:
            module.decorate_once(id, "Coherent")
        else:
            bits |= VOLATILE  # the nearest that can be said of a bare address
    if bits & VOLATILE & ~expressible and id:
        module.decorate_once(id, "Volatile")
    return bits & ~(VOLATILE & ~expressible)


def _declaration(pointers: Pointers, deref: Deref) -> tuple[int, int]:
    """The ID of the variable or parameter that it starts from, or 0; and a parameter's bits."""
    code, root = pointers.code, deref.root()
    if root.variable is not None:
        return code.module.variable(root.variable), 0
    fetch = root.srcs[0].value
    if isinstance(fetch, Intrinsic) and fetch.info is LOAD_PARAM:
        parameter = code.function.parameters[fetch[PARAM_IDX]]
        return code.ids[fetch.mark] if parameter.mode else 0, parameter.access.bits
    return 0, 0


def _scope(module: ModuleWriter, access: Access, bits: int) -> list[int]:
    if not bits & SCOPED:
        return []
    if access.scope not in vocabulary.SCOPES:
        raise NirError(f"'{access.scope}' is not a scope")
    return [module.number(vocabulary.SCOPES.index(access.scope))]


def _largest_scalar(type: Type) -> int:
    """Its size in bytes, which Vulkan has every access aligned to."""
    largest = 1
    pending, seen = [type], {type}
    while pending:
        current = pending.pop()
        largest = max(largest, current.bit_size // 8)
        if not current.components:
            count = current.length if isinstance(current, Struct) else 1
            parts = [current.child(index) for index in range(count)]
            pending += [part for part in parts if part not in seen]
            seen.update(parts)
    return largest
