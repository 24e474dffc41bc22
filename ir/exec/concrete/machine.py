"""The topics, put together."""

from __future__ import annotations

from nirkit.ir.exec.concrete.offsets import Offsets
from nirkit.ir.exec.concrete.sampling import Sampling
from nirkit.ir.exec.concrete.seeded import Seeded
from nirkit.ir.exec.concrete.slots import Slots


class ConcreteMachine(Offsets, Slots, Sampling, Seeded):
    """A `SteeredMachine` that runs one batch of invocations, each an element of an array."""
