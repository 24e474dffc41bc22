"""Between SPIR-V's memory semantics and the indices `mem_semantics` and `mem_modes`.

The indices say what passes must respect. Where they would not give the same word back, the word
is kept beside them as `spirv_semantics`.
"""

from __future__ import annotations

from typing import Final

ACQUIRE_RELEASE: Final = 0x8
WORKGROUP_MEMORY: Final = 0x100
OUTPUT_MEMORY: Final = 0x1000
MAKE_AVAILABLE: Final = 0x2000
MAKE_VISIBLE: Final = 0x4000
ORDERINGS: Final = 0x1E
ALL_MEMORY: Final = 0x940  # buffers, shared memory and images

_ACQUIRE: Final = 0x2
_RELEASE: Final = 0x4
_ORDERS: Final = (
    ("ACQ", ORDERINGS & ~_RELEASE),
    ("REL", ORDERINGS & ~_ACQUIRE),
    ("AVAILABLE", MAKE_AVAILABLE),
    ("VISIBLE", MAKE_VISIBLE),
)
_MEMORIES: Final = (
    ("ssbo", 0x40),
    ("global", 0x40),
    ("shared", WORKGROUP_MEMORY),
    ("image", 0x800),
    ("shader_out", OUTPUT_MEMORY),
)


def semantics_indices(word: int, implied: int, payload: bool) -> dict[str, str]:
    """`implied` holds further bits that bind passes. With `payload`, the stage has one."""
    both = word | implied
    memories = [name for name, bit in _MEMORIES if both & bit]
    if payload and both & (WORKGROUP_MEMORY | OUTPUT_MEMORY):
        memories.append("task_payload")
    indices = {
        "mem_semantics": "|".join([name for name, bits in _ORDERS if both & bits]) or "NONE",
        "mem_modes": "|".join(memories) or "none",
    }
    if semantics_word(indices) != word:
        indices["spirv_semantics"] = hex(word)
    return indices


def semantics_word(indices: dict[str, str]) -> int:
    if "spirv_semantics" in indices:
        return int(indices["spirv_semantics"], 0)
    orders = indices.get("mem_semantics", "")
    word = _ACQUIRE * ("ACQ" in orders) | _RELEASE * ("REL" in orders)
    if word == _ACQUIRE | _RELEASE:
        word = ACQUIRE_RELEASE
    word |= MAKE_AVAILABLE * ("AVAILABLE" in orders) | MAKE_VISIBLE * ("VISIBLE" in orders)
    memories = indices.get("mem_modes", "").split("|")
    for name, bit in _MEMORIES:
        if name in memories:
            word |= bit
    return word
