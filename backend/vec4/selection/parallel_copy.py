"""Leave SSA: the phis of one edge are copies that all happen at once.

A copy may go as soon as no other still reads its target. What is left then is cycles, and saving
one target in a new register opens each (Boissinot et al., "Revisiting Out-of-SSA Translation").
"""

from __future__ import annotations

from nirkit.backend.vec4.machine import Operand
from nirkit.backend.vec4.operations import MOV
from nirkit.backend.vec4.selection.values import Values
from nirkit.ir.core.graph import IDENTITY


class Copy:
    """Writes all the lanes of `target`."""

    def __init__(self, target: int, source: Operand) -> None:
        self.target = target
        self.source = source


def emit_parallel_copy(values: Values, copies: list[Copy]) -> None:
    pending = {copy.target: copy for copy in copies}
    readers: dict[int, list[Copy]] = {target: [] for target in pending}
    for copy in copies:
        # One instruction reads before it writes, so a copy never waits for itself.
        if copy.source.register in pending and copy.source.register != copy.target:
            readers[copy.source.register].append(copy)
    waiting = {target: len(found) for target, found in readers.items()}
    for copy in copies:
        if waiting[copy.target] == 0:
            _emit_chain(values, copy, pending, waiting)
    for copy in copies:
        if copy.target in pending:
            saved, lanes = values.program.new_register(), IDENTITY[copy.source.width]
            values.emit(MOV, [Operand(copy.target, lanes)], saved, lanes)
            for reader in readers[copy.target]:
                if reader.target in pending:
                    reader.source.register = saved
            _emit_chain(values, copy, pending, waiting)


def _emit_chain(
    values: Values, copy: Copy, pending: dict[int, Copy], waiting: dict[int, int]
) -> None:
    """Emit a copy, then each that was waiting only for the one before it."""
    while pending.pop(copy.target, None) is not None:
        values.emit(MOV, [copy.source], copy.target, IDENTITY[copy.source.width])
        freed = copy.source.register
        if freed not in pending:
            return
        waiting[freed] -= 1
        if waiting[freed]:
            return
        copy = pending[freed]
