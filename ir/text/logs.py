"""Pick Mesa's dumps out of a log that has other text around them."""

from __future__ import annotations

import re
from typing import Final

_START: Final = re.compile(r"shader: MESA_SHADER_\w+\s*")
_COLOUR: Final = re.compile(r"\x1b\[[0-9;]*m")
_KEY: Final = re.compile(r"[a-z_][\w.\[\]-]*: ")


def find_dumps(text: str) -> list[tuple[int, str]]:
    """Each dump's first line number, and its text.

    Other lines among a dump's declarations are blanked, so that line numbers still hold.
    """
    lines = _COLOUR.sub("", text).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    starts = [
        number - 1 if number and lines[number - 1].startswith("nir_version:") else number
        for number, line in enumerate(lines)
        if _START.fullmatch(line)
    ]
    dumps: list[tuple[int, str]] = []
    for index, start in enumerate(starts):
        end = starts[index + 1] if index + 1 < len(starts) else len(lines)
        dump = _dump(lines[start:end])
        if dump:
            dumps.append((start + 1, dump))
    return dumps


def _dump(lines: list[str]) -> str:
    """Empty if there is no function."""
    kept: list[str] = []
    in_header, in_braces, has_function = True, False, False
    length = 0
    for line in lines:
        if in_braces:
            in_braces = not line.startswith("}")
            length = len(kept) + 1
        elif line.startswith(("impl ", "decl_")):
            in_header, in_braces = False, line.rstrip().endswith("{")
            has_function = has_function or line.startswith("impl ")
            length = len(kept) + 1
        elif not (in_header and _KEY.match(line)):
            line = ""
        kept.append(line)
    return "\n".join(kept[:length]) + "\n" if has_function else ""
