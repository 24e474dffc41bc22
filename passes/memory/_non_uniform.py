"""`nonuniformEXT(i)` may be a flag on the load of `i`, and must outlive that load."""

from __future__ import annotations

from nirkit.ir.core.flags import NON_UNIFORM
from nirkit.ir.core.graph import Instr


def hand_on_non_uniform(load: Instr) -> None:
    if load.flags.bits & NON_UNIFORM:
        for use in load.uses():
            use.user.flags = use.user.flags.with_bits(NON_UNIFORM)
