"""An instruction's `key=value` attributes: NIR's indices, less those that are only hints."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.access import COHERENT, NON_PRIVATE, QUALIFIERS, SCOPED, VOLATILE
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.index import IoSlot
from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.op_info import HAS_ACCESS
from nirkit.ir.ops.indices import DEST_TYPE, IO, OFFSET_SHIFT, SRC_TYPE
from nirkit.ir.ops.intrinsics import unread_part

_NUMBER: Final = r"0|[1-9]\d{0,9}"
_WORDS: Final = r"[A-Za-z0-9_]+(?:\|[A-Za-z0-9_]+)*"
_ACCESS: Final = "|".join(QUALIFIERS)
_TYPE: Final = "(?:float|int|uint|bool)32"


def _table(pattern: str, keys: str) -> dict[str, re.Pattern[str]]:
    return dict.fromkeys(keys.split(), re.compile(pattern, re.ASCII))


# These are NIR's indices of the same name.
_INDICES: Final = {
    **_table(_NUMBER, "base component gather_component texture sampler"),
    **_table(_WORDS, "atomic_op image_dim image_array format interp_mode spirv_semantics"),
    **_table(_WORDS, "execution_scope memory_scope mem_semantics mem_modes"),
}
_VALUES: Final = {
    **_INDICES,
    **_table(_NUMBER, "set binding"),
    **_table(_WORDS, "location dim"),
    **_table(_TYPE, "type"),
    **_table("[1-4]", "width"),
    **_table("(?=.)x?y?z?w?", "mask"),
    **_table(f"(?:{_ACCESS})(?:\\|(?:{_ACCESS}))*", "access"),
}
_DEFAULTS: Final = {"base": "0", "component": "0", "type": "float32"}
_ORDERING: Final = COHERENT | VOLATILE


def is_valid_attribute(key: str, value: str) -> bool:
    return key in _VALUES and _VALUES[key].fullmatch(value) is not None


def lacking_attribute(instr: Intrinsic | Tex) -> str:
    """Something that the indices set, and that no attribute can say; or ""."""
    slot = instr[IO]
    if slot.dual_source or slot.high_half:
        return "dualsrc" if slot.dual_source else "high_16bits"
    return OFFSET_SHIFT.key if instr[OFFSET_SHIFT] else unread_part(instr)


def attributes_of(instr: Instr) -> dict[str, str]:
    found: dict[str, str] = {}
    if isinstance(instr, Tex):
        found = {**instr.indices, "type": instr.dest_type, "dim": instr.dim}
    elif isinstance(instr, Intrinsic):
        indices = instr.indices
        found = {key: value for key, value in indices.items() if key in _INDICES}
        found["location"] = instr[IO].location
        found["type"] = indices.get(DEST_TYPE.key) or indices.get(SRC_TYPE.key, "")
        bits = instr.access.bits
        # The machine has no memory model of Vulkan's, so it asks for more than that would.
        access = bits & _ORDERING | (_ORDERING if bits & (NON_PRIVATE | SCOPED) else 0)
        found["access"] = "|".join([name for name, bit in QUALIFIERS.items() if access & bit])
    return {key: value for key, value in found.items() if value and value != _DEFAULTS.get(key)}


def apply_attributes(instr: Instr, attributes: dict[str, str]) -> None:
    indices = {key: value for key, value in attributes.items() if key in _INDICES}
    type = attributes.get("type", _DEFAULTS["type"])
    if isinstance(instr, Tex):
        instr.indices, instr.dest_type, instr.dim = indices, type, attributes.get("dim", "")
    elif isinstance(instr, Intrinsic):
        for index in (DEST_TYPE, SRC_TYPE):
            if index.key in instr.info.indices:
                indices[index.key] = type
        if "location" in attributes:
            indices |= IO(IoSlot(attributes["location"]))
        instr.indices = indices
        if "access" in attributes and instr.info.traits & HAS_ACCESS:
            for name in attributes["access"].split("|"):
                instr.access = instr.access.with_bits(QUALIFIERS[name])
