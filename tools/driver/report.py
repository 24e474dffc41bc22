"""Diagnostics on standard error, in colour on a terminal only."""

import os
import re
import sys
from typing import TextIO

from nirkit.ir.errors import InternalError, NirError
from nirkit.tools.driver.plugins import blame_plugin

_COLOURS = {"internal error": "1;31", "error": "1;31", "warning": "1;35", "note": "1;36"}
_SEVERITY = r"(?m)^((?:\S.*?: )??)(internal error|error|warning|note):"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def wants_colour(stream: TextIO) -> bool:
    return stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"


def show(message: str) -> None:
    """Print a diagnostic. It may quote a shader's names, which must not drive the terminal."""
    message = re.sub(_CONTROL, "?", message)
    if wants_colour(sys.stderr):
        message = re.sub(_SEVERITY, _painted, message)
    print(message, file=sys.stderr, flush=True)


def warning(place: str, message: object) -> None:
    show(f"{place}: warning: {message}")


def describe(error: Exception, tool: str, path: str) -> str:
    """The diagnostic for whatever `tool` raised while it worked on `path`."""
    if os.environ.get("NIRKIT_TRACEBACK") == "1":
        import traceback

        traceback.print_exception(error)
    error = blame_plugin(error) or error
    if isinstance(error, NirError):
        error.path = error.path or path or tool
        return str(error)
    if isinstance(error, OSError):
        return f"{error.filename or tool}: error: {error.strerror or error}"
    if isinstance(error, MemoryError):
        return f"{path or tool}: error: out of memory"
    if isinstance(error, InternalError):
        return "\n".join([f"{tool}: internal error: {error}", *getattr(error, "__notes__", [])])
    return (
        f"{tool}: internal error: {type(error).__name__}: {error}\n"
        "note: set NIRKIT_TRACEBACK=1 to see where"
    )


def _painted(match: re.Match[str]) -> str:
    return f"\x1b[1m{match[1]}\x1b[{_COLOURS[match[2]]}m{match[2]}:\x1b[0m"
