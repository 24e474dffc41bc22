"""Help with a misspelt word."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import Final

_MOST_CANDIDATES: Final = 5000  # an error in a huge file must still come quickly


def suggestion(word: str, known: Iterable[str], closeness: float = 0.6) -> str:
    """The end of a message about the misspelt `word`; empty if nothing known is close."""
    import difflib

    candidates = list(itertools.islice(known, _MOST_CANDIDATES))
    close = difflib.get_close_matches(word[:80], candidates, n=1, cutoff=closeness)
    return f"; did you mean '{close[0]}'?" if close else ""
