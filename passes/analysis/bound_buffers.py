"""The buffers that must be bound at a point, because every path to it has already read them.

Vulkan lets an application leave a descriptor unbound if no invocation gets to use it.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Block
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.op_info import LOADS
from nirkit.ir.core.shader import Variable
from nirkit.ir.ops.speculation import ALWAYS_PRESENT


class BoundBuffers:
    """It may outlast edits that move instructions up or merge blocks: it then only knows less."""

    def __init__(self) -> None:
        self._after: dict[Block, frozenset[Variable]] = {}

    def after(self, block: Block) -> frozenset[Variable]:
        pending: list[Block] = []
        earlier: Block | None = block
        while earlier is not None and earlier not in self._after:
            pending.append(earlier)
            construct = earlier.prev or earlier.parent.owner
            earlier = None if construct is None else construct.before
        found: frozenset[Variable] = frozenset() if earlier is None else self._after[earlier]
        for each in reversed(pending):
            found = self._after[each] = with_buffers_read(found, each)
        return found


def with_buffers_read(known: frozenset[Variable], block: Block) -> frozenset[Variable]:
    instr = block.first
    while instr is not None:
        if isinstance(instr, Intrinsic) and instr.info.traits & LOADS:
            source = instr.deref(instr.info.derefs - 1)
            variable = None if source.mode & ALWAYS_PRESENT else source.root().variable
            if variable is not None and variable not in known:
                known = known | {variable}
        instr = instr.next
    return known
