"""The invocations that run together, and what becomes of those that go wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

import numpy as np

from nirkit.ir.exec.errors import Fault
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import UNDEFINED, Word

DEFAULT_STEP_LIMIT: Final = 1_000_000
_JUNK: Final = 0x4B3C614E_4B3C614F  # true, and far from 0 as any integer or float


def junk(bits: int) -> int:
    return _JUNK & ((1 << bits) - 1)


@dataclass(frozen=True)
class Settings:
    """How to run. The defaults are those of `nir-run`."""

    step_limit: int = DEFAULT_STEP_LIMIT
    # An access out of range reads an undefined value and writes nothing.
    robust: bool = False
    # Undefined values are junk rather than 0, so that a lost initialisation shows.
    junk: bool = False
    # Keep error bounds, and drop each invocation whose behaviour is not determined.
    tracking: bool = False
    # While tracking: every instruction counts as exact; approximate opcodes never do.
    all_exact: bool = False
    lowering: bool = False
    # Relaxed arithmetic overflows where a half would.
    half_range: bool = False


class Batch:
    """`mask` says which invocations execute the current instruction. Masks are never edited."""

    def __init__(self, ids: Array, active: Array, settings: Settings) -> None:
        self.ids = ids  # each invocation's number in the whole run
        self.count = len(ids)
        self.settings = settings
        self.tracking = settings.tracking
        nobody = np.zeros(self.count, bool)
        self.helpers = nobody  # they run for their neighbours' derivatives, and write no memory
        self.discarded = nobody
        self.dropped = nobody
        self.interacted = False  # some invocation may have affected another's results
        self.raced = False
        self.activate(active)

    def activate(self, mask: Array) -> None:
        self.mask = mask
        self.active = int(np.count_nonzero(mask))

    def merged(self, new: Word, old: Word) -> Word:
        """`new` for the active invocations, and `old` for the rest."""
        return new if self.active == self.count else new.where(self.mask, old)

    def undefined(self, bits: int) -> Word:
        word = Word.constant(junk(bits) if self.settings.junk else 0, bits)
        return Word(word.data, np.array([UNDEFINED])) if self.tracking else word

    def drop(self, which: Array) -> None:
        """Stop the active invocations among `which`; their results are not to be trusted."""
        self.dropped = self.dropped | (which & self.mask)
        self.activate(self.mask & ~which)

    def drop_uncertain(self, word: Word) -> None:
        """Stop those for which `word`, which decides what happens next, could be anything else."""
        if word.error is not None:
            self.drop(word.error > 0)

    def bad_access(self, which: Array, what: str, writing: bool, how: str = "out of range") -> None:
        """Report a bad access by the active invocations among `which`, unless robust."""
        which = which & self.mask
        if not self.settings.robust and (which & ~self.helpers).any():
            culprit = self.ids[np.argmax(which & ~self.helpers)]
            verb = "writes" if writing else "reads"
            raise Fault(f"invocation {culprit} {verb} {how}: {what}")
        if writing and self.tracking:
            self.drop(which)

    def cases(self, selector: Array) -> list[tuple[int, Array]]:
        """Each value that `selector` has in an active invocation, with the mask of those."""
        if not self.active:
            return []
        if len(selector) == 1:
            return [(int(selector[0]), self.mask)]
        present = selector[self.mask]
        if (present == present[0]).all():
            return [(int(present[0]), self.mask)]
        return [(int(value), self.mask & (selector == value)) for value in np.unique(present)]
