"""Which instructions a pass has to look at again, when a stage of `-O` repeats.

A late round changes a handful of instructions among thousands. Each edit sets all the bits of an
instruction's `unseen`, and each pass that asks here has a bit of its own, which asking clears. To
overlook a change would cost an optimisation, and never a wrong result.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Const
from nirkit.ir.core.shader import Function
from nirkit.passes.context import Context

BY_RULES: Final = 1 << 0
BY_FOLDING: Final = 1 << 1
BY_REASSOCIATION: Final = 1 << 2
BY_SPLITTING: Final = 1 << 3
BY_NUMBERING: Final = 1 << 4

_REACH: Final = 8  # how many operations deep a pass looks into an operand, moves included


def unseen_instructions(function: Function, context: Context, bit: int) -> Iterator[Instr]:
    """In program order, those that changed since the pass last asked, or whose operands did.

    That includes what the pass changes further on, as it goes. In a first round it is all of them.
    It always has the exact ones, so that their final form does not depend on when the code around
    them settled. This uses `mark`.
    """
    everything = not context.is_repeating
    for instr in function.instructions():
        reach = 0
        if everything or instr.unseen & bit:
            instr.unseen &= ~bit
            reach = _REACH
        else:
            for src in instr.srcs:
                if src.pred is None and src.value.mark > reach:
                    reach = src.value.mark - 1
        # A constant is the same whoever else uses it, and a new one marks its own users.
        instr.mark = 0 if isinstance(instr, Const) else reach
        if reach or instr.exact:
            yield instr
