"""Reading and writing `.nir`, the form in which the tools hand a shader to each other."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, TextIO

from nirkit.tools.driver.files import display_name, read_text, write_output
from nirkit.tools.driver.report import wants_colour

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader


def read_shader(path: str) -> Shader:
    text = read_text(path)
    from nirkit.ir.text.parser import parse_shader

    return parse_shader(text, display_name(path))


def write_shader(path: str, *shaders: Shader) -> None:
    from nirkit.ir.text.printer import print_shader

    text = "\n".join(map(print_shader, shaders))
    write_output(path, coloured(text, sys.stdout) if path == "-" else text)


def coloured(text: str, stream: TextIO) -> str:
    """`.nir` text as it should be written to `stream`."""
    if not wants_colour(stream):
        return text
    from nirkit.tools.cli.lexer import for_terminal

    return for_terminal(text)
