"""The topics, put together."""

from __future__ import annotations

from nirkit.backend.llvm.machine.atomics import Atomics
from nirkit.backend.llvm.machine.offsets import Offsets
from nirkit.backend.llvm.machine.textures import Textures


class LlvmMachine(Atomics, Offsets, Textures):
    """A `Machine`, with the derefs of a `SteeredMachine`. `control.py` does the steering."""
