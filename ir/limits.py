"""The limits past which input is refused."""

from __future__ import annotations

import sys
from typing import Final

MAX_NESTING: Final = 1023  # SPIR-V's own
MAX_INSTRUCTIONS: Final = 2_000_000
MAX_INPUT_BYTES: Final = 256 * 1024 * 1024

_FRAMES_PER_LEVEL: Final = 24


def allow_deep_nesting() -> None:
    """Raise Python's recursion limit so that a walk may recurse once for each level of nesting."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_NESTING * _FRAMES_PER_LEVEL))
