"""The ways in which a run fails."""

from __future__ import annotations

from nirkit.ir.errors import NirError


class Unsupported(NirError):
    """The shader uses something that the interpreter has no model for."""

    def __init__(self, what: str) -> None:
        super().__init__(f"cannot run {what}")


class Fault(NirError):
    """The shader did something undefined, or did not end."""
