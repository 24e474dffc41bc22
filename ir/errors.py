"""Diagnostics: what is wrong, and where."""

from __future__ import annotations

import warnings


class NirError(Exception):
    """Bad input. Prints as `file:line:col: error: message`, then the line with a caret, then notes.

    Code that knows only a line leaves `path` empty; the tool that opened the file fills it in.
    """

    def __init__(
        self, message: str, path: str = "", line: int = 0, column: int = 0, excerpt: str = ""
    ) -> None:
        super().__init__(message, path, line, column, excerpt)
        self.message = message
        self.path = path
        self.line = line
        self.column = column
        self.excerpt = excerpt
        self.notes: list[str] = []
        self.source = -1  # of an ill-formed instruction, the position of the source at fault

    def __str__(self) -> str:
        place = [self.path] if self.path else []
        if self.line:
            place += [str(self.line), str(self.column or 1)]
        lines = [f"{':'.join(place)}: error: {self.message}" if place else f"error: {self.message}"]
        if self.excerpt:
            lines += _underlined(self.excerpt, self.column or 1)
        return "\n".join(lines + self.notes)


class InternalError(Exception):
    """Our fault or a plug-in's, not the input's: a pass broke the IR or changed its meaning."""


class NirWarning(UserWarning):
    """Something in the input that was accepted but may not be what its author meant."""


def warn(message: str) -> None:
    warnings.warn(message, NirWarning, stacklevel=2)


def _underlined(excerpt: str, column: int) -> list[str]:
    """At most a screen's width of the line, with control characters blanked, and a caret."""
    start = max(0, column - 100)
    shown = "".join(c if c.isprintable() else " " for c in excerpt[start : start + 160])
    return [shown.rstrip(), " " * (column - 1 - start) + "^"]
