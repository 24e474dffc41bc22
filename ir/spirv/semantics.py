"""Between SPIR-V's memory semantics and the indices `mem_semantics` and `mem_modes`.

The indices say what passes must respect. Where they would not give the same word back, the word
is kept beside them as `spirv_semantics`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.ops.indices import (
    ACQUIRE,
    AVAILABLE,
    MEM_MODES,
    MEM_SEMANTICS,
    RELEASE,
    SPIRV_SEMANTICS,
    VISIBLE,
)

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
    (ACQUIRE, ORDERINGS & ~_RELEASE),
    (RELEASE, ORDERINGS & ~_ACQUIRE),
    (AVAILABLE, MAKE_AVAILABLE),
    (VISIBLE, MAKE_VISIBLE),
)
_MEMORIES: Final = (
    (modes.SSBO, 0x40),
    (modes.GLOBAL, 0x40),
    (modes.SHARED, WORKGROUP_MEMORY),
    (modes.IMAGE, 0x800),
    (modes.SHADER_OUT, OUTPUT_MEMORY),
)


def semantics_indices(word: int, implied: int, payload: bool) -> dict[str, str]:
    """`implied` holds further bits that bind passes. With `payload`, the stage has one."""
    both = word | implied
    memories = sum([mode for mode, bit in _MEMORIES if both & bit])
    if payload and both & (WORKGROUP_MEMORY | OUTPUT_MEMORY):
        memories |= modes.TASK_PAYLOAD
    orders = sum([order for order, bits in _ORDERS if both & bits])
    indices = MEM_SEMANTICS(orders) | MEM_MODES(memories)
    return indices if semantics_word(indices) == word else indices | SPIRV_SEMANTICS(word)


def semantics_word(indices: dict[str, str]) -> int:
    if SPIRV_SEMANTICS.key in indices:
        return SPIRV_SEMANTICS.of(indices)
    orders, memories = MEM_SEMANTICS.of(indices), MEM_MODES.of(indices)
    word = _ACQUIRE * bool(orders & ACQUIRE) | _RELEASE * bool(orders & RELEASE)
    if word == _ACQUIRE | _RELEASE:
        word = ACQUIRE_RELEASE
    word |= MAKE_AVAILABLE * bool(orders & AVAILABLE) | MAKE_VISIBLE * bool(orders & VISIBLE)
    for mode, bit in _MEMORIES:
        if memories & mode:
            word |= bit
    return word
