"""Every intrinsic by name. Passes, the validator, the interpreter and the reference all read this.

Names and the order of sources are Mesa's. An intrinsic that is not listed may do anything.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.op_info import (
    CONVERGENT,
    ENDS,
    OpInfo,
)
from nirkit.ir.ops import (  # noqa: F401 (importing a topic defines its intrinsics)
    drivers,
    fragment,
    image,
    io,
    memory,
    registers,
    subgroup,
    variables,
)
from nirkit.ir.ops.define import DEFINED
from nirkit.ir.ops.indices import INDICES
from nirkit.ir.ops.texture import texture_op

INTRINSICS: Final[dict[str, OpInfo]] = DEFINED

LOAD_DEREF: Final = INTRINSICS["load_deref"]
STORE_DEREF: Final = INTRINSICS["store_deref"]
COPY_DEREF: Final = INTRINSICS["copy_deref"]
ARRAY_LENGTH: Final = INTRINSICS["deref_buffer_array_length"]
LOAD_PARAM: Final = INTRINSICS["load_param"]
BARRIER: Final = INTRINSICS["barrier"]
RESOURCE_INDEX: Final = INTRINSICS["vulkan_resource_index"]
LOAD_DESCRIPTOR: Final = INTRINSICS["load_vulkan_descriptor"]


def unknown_intrinsic(name: str) -> OpInfo:
    """A stand-in that may do anything, and says nothing about its sources or its result."""
    traits, reads, writes = CONVERGENT | ENDS, modes.ALL_MODES, modes.WRITABLE
    return OpInfo(name, {}, None, (), traits, reads, writes, "", None, "", known=False)


def intrinsic_named(name: str) -> OpInfo:
    return INTRINSICS.get(name) or unknown_intrinsic(name)


def signature_of(instr: Intrinsic) -> str:
    """Its name, with its write mask and those of its indices that are no mere hints."""
    hints = [key for key in instr.indices if key in INDICES and INDICES[key].hint]
    parts = [f"{key}={text}" for key, text in sorted(instr.indices.items()) if key not in hints]
    if instr.write_mask:
        parts.append(f"wrmask={instr.write_mask:#x}")
    return f"@{instr.info.name}" + f"({', '.join(parts)})" * bool(parts)


def unread_part(instr: Intrinsic | Tex) -> str:
    """An index or a texture's source that is set, although the entry has no meaning for it.

    Whatever runs the instruction or emits code for it must refuse unless this is empty.
    """
    if isinstance(instr, Intrinsic):
        info = INTRINSICS.get(instr.info.name) if instr.indices else None
        return "" if info is None else info.unread(instr.indices)
    info = texture_op(instr.op)
    if not info.known:
        return ""
    for role in instr.roles:
        if role not in info.sources:
            return f"a {role}"
    return info.unread(instr.indices)
