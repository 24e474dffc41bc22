"""Extended debug information. Its sources and lines are kept, as OpSource and OpLine would be."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import NO_FLAGS, Flags, Location
from nirkit.ir.core.types import Decoration, Operand, Text, Word
from nirkit.ir.spirv.reader.module import Module

_SHADER_DEBUG_INFO: Final = "NonSemantic.Shader.DebugInfo."
_SOURCE: Final = 35
_SOURCE_CONTINUED: Final = 102
_LINE: Final = 103
_NO_LINE: Final = 104


def is_debug_set(name: str) -> bool:
    return name.startswith(_SHADER_DEBUG_INFO) or name in ("OpenCL.DebugInfo.100", "DebugInfo")


def read_debug_info(module: Module, inst: list[int], located: Flags) -> Flags:
    """Returns the place in the source from here on."""
    number = inst[4] if module.sets[inst[3]].startswith(_SHADER_DEBUG_INFO) else -1
    debug = module.environment.debug
    if number == _LINE:
        line, column = max(module.number(inst[6]), 0), max(module.number(inst[8]), 0)
        return Flags(0, Location(module.strings[inst[5]], line, column))
    if number == _NO_LINE:
        return NO_FLAGS
    if number == _SOURCE:
        module.strings[inst[2]] = module.strings[inst[5]]
        if len(inst) > 6:
            text = Text(module.strings[inst[6]])
            operands: list[Operand] = [Word(0), Word(0), module.operand(inst[5]), text]
            debug.append(Decoration("OpSource", operands))
    elif number == _SOURCE_CONTINUED:
        debug.append(Decoration("OpSourceContinued", [Text(module.strings[inst[5]])]))
    else:
        module.left_out_debug_info = True
    return located
