"""What the code runs against: the shader's declarations, around an empty function."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.shader import EntryPoint, Shader, Variable
from nirkit.ir.core.types import Operand, Symbol
from nirkit.ir.errors import NirError

STAGES: Final = ("vertex", "fragment", "compute")

_PLAIN_NAME: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def interface_of(shader: Shader) -> Shader:
    if len(shader.entry_points) != 1:
        count = len(shader.entry_points)
        raise NirError(f"the vec4 machine runs one entry point, not {count}; choose with -entry")
    if shader.stage not in STAGES:
        raise NirError(f"the vec4 machine has no {shader.stage} stage")
    shell = Shader()
    shell.info, shell.environment, shell.symbols = shader.info, shader.environment, shader.symbols
    shell.variables = [each for each in shader.variables if not each.mode & modes.TEMPORARY]
    original = shader.entry_points[0]
    entry = EntryPoint(original.name, original.stage, shell.add_function(original.function.name))
    entry.modes = original.modes
    entry.interface = [each for each in original.interface if not each.mode & modes.TEMPORARY]
    shell.entry_points.append(entry)
    return shell


class Interface:
    """Code names a declaration by its name if that is plain and unique, or else by its position."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.names: dict[Operand, str] = {}
        self.variables: dict[str, Variable] = {}
        self.symbols: dict[str, Symbol] = {}
        labels = _labels([each.name for each in shader.variables])
        for position, variable in enumerate(shader.variables):
            self.names[variable] = labels[position]
            self.variables[labels[position]] = self.variables[str(position)] = variable
        labels = _labels([each.name for each in shader.symbols])
        for position, symbol in enumerate(shader.symbols):
            self.names[symbol] = labels[position]
            self.symbols[labels[position]] = self.symbols[str(position)] = symbol


def _labels(names: list[str]) -> list[str]:
    counts: dict[str, int] = {}
    for name in names:
        counts[name] = counts.get(name, 0) + 1
    return [
        name if counts[name] == 1 and _PLAIN_NAME.fullmatch(name) else str(position)
        for position, name in enumerate(names)
    ]
