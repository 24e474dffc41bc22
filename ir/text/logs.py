"""Pick Mesa's dumps out of a log that has other text around them."""

from __future__ import annotations

import re
from typing import Final

_START: Final = re.compile(r"shader: MESA_SHADER_\w+\s*")
_COLOUR: Final = re.compile(r"\x1b\[[0-9;]*m")
_KEY: Final = re.compile(r"[a-z_][\w.\[\]-]*: ")
# What Mesa's logger puts before each line, and Android's logcat in its several formats.
_PREFIX: Final = re.compile(
    r"(?:\[ *[0-9.]+\] )?MESA[\w-]*: (?:debug|info|warning|error):(?: |$)"
    r"|(?:[0-9]+[-:. ]+){0,12}[VDIWE][ /]MESA[\w-]* *(?:\( *[0-9]+\))?:(?: |$)"
)


def log_lines(text: str) -> list[str]:
    """Without colours and prefixes. Other programs' lines within a prefixed dump are blanked."""
    lines = _COLOUR.sub("", text).removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    in_prefixed_dump = False
    for number, line in enumerate(lines):
        prefix = _PREFIX.match(line)
        line = line[prefix.end() :] if prefix else line
        if _START.fullmatch(line):
            in_prefixed_dump = prefix is not None
        lines[number] = "" if in_prefixed_dump and not prefix else line
        in_prefixed_dump = in_prefixed_dump and not (prefix and line == "}")
    return lines


def find_dumps(text: str) -> list[tuple[int, str]]:
    """Each dump's first line number, and its text.

    Other lines among a dump's declarations are blanked, so that line numbers still hold.
    """
    lines = log_lines(text)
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
