"""Reading and writing `.nir`, the form in which the tools hand a shader to each other."""

from __future__ import annotations

from typing import TYPE_CHECKING

from nirkit.tools.cli.files import display_name, read_text, write_output

if TYPE_CHECKING:
    from nirkit.ir.shader import Shader


def read_shader(path: str) -> Shader:
    text = read_text(path)
    from nirkit.ir.text.parser import parse_shader

    return parse_shader(text, display_name(path))


def write_shader(path: str, shader: Shader) -> None:
    from nirkit.ir.text.printer import print_shader

    write_output(path, print_shader(shader))
