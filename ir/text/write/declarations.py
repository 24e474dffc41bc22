"""The lines that declare things. Mesa's spelling comes first, then whatever that loses."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import PLAIN
from nirkit.ir.core.shader import EntryPoint, Function, Variable
from nirkit.ir.core.slots import assign_slot, slot_lanes, slot_name
from nirkit.ir.core.types import (
    Declaration,
    Decoration,
    Image,
    Matrix,
    Member,
    OpaqueType,
    Struct,
    Symbol,
    Type,
    without_arrays,
)
from nirkit.ir.text.access import access_text, access_words
from nirkit.ir.text.names import spell
from nirkit.ir.text.vocabulary import DECORATION_WORDS, IMAGE_FORMATS, takes_binding, with_format
from nirkit.ir.text.write.speller import (
    Speller,
    hints_text,
    lane_text,
    mode_text,
    shape_text,
)

_WORDS: Final = {name: word for word, name in DECORATION_WORDS.items()}
_MESA_FORMATS: Final = {name: word for word, name in IMAGE_FORMATS.items()}
_PLAIN_SLOT: Final = re.compile(r"[A-Za-z0-9_]+")


def variable_line(speller: Speller, variable: Variable, stage: str, local: bool) -> str:
    words, decorations = _flag_words(variable)
    is_usual = variable.mode == (modes.FUNCTION_TEMP if local else modes.SHADER_TEMP)
    words.append("" if is_usual else mode_text(variable.mode))
    words.append("INTERP_MODE_" + (variable.interpolation.upper() or "NONE"))
    words += access_words(variable.access) or ["none"]
    words += [_typed(speller, variable), speller.variable(variable)]
    implied = Variable("", variable.type, variable.mode)
    words += _bracket(variable, implied, stage)
    if variable.descriptor_set >= 0:
        words.append(f"set={variable.descriptor_set}")
    if variable.binding != implied.binding:
        words.append(f"binding={variable.binding}")
    if variable.slot != implied.slot:
        words.append(f"slot={spell(variable.slot)}")
    if variable.storage_class:
        words.append(f"storage={variable.storage_class}")
    words += _attributes(variable, implied)
    line = "decl_var " + " ".join(words) + speller.decorations(decorations)
    if variable.initializer is not None:
        line += " = " + speller.initializer(variable.initializer, variable.type)
    return line


def _bracket(variable: Variable, implied: Variable, stage: str) -> list[str]:
    """Mesa's `(location, driver_location, binding)`, if any. `implied` gets what it says."""
    slot = slot_name(variable, stage)
    if _PLAIN_SLOT.fullmatch(slot):
        lanes = slot_lanes(variable)
        slot += "." + lanes if lanes else ""
        assign_slot(implied, slot, stage)
    elif variable.binding < 0 and variable.driver_location == 0:
        return []
    else:
        slot = "~0"
    if variable.mode == modes.SYSTEM and variable.driver_location == 0:
        return [f"({slot})"]
    binding = str(max(variable.binding, 0))
    if variable.binding > 0 or takes_binding(variable):
        implied.binding = variable.binding
        binding = binding if variable.binding >= 0 else "~0"
    return [f"({slot}, {variable.driver_location}, {binding})"]


def _flag_words(declared: Declaration) -> tuple[list[str], list[Decoration]]:
    """The words that open a declaration, and the decorations that are left, still in order."""
    words: list[str] = []
    for decoration in declared.decorations:
        if decoration.name not in _WORDS or decoration.operands:
            break
        words.append(_WORDS[decoration.name])
    left = declared.decorations[len(words) :]
    return words + ["invariant"] * declared.invariant + ["precise"] * declared.precise, left


def _typed(speller: Speller, declared: Declaration) -> str:
    inner = without_arrays(declared.type)
    words: list[str] = []
    if isinstance(inner, Image) and inner.format in _MESA_FORMATS:
        words.append(_MESA_FORMATS[inner.format])
        inner = with_format(inner, "Unknown")
    if declared.precision:
        words.append(declared.precision)
    name = speller.type(inner)
    if _layout_is_in_type(declared):
        name += f"x{declared.matrix_stride}a0B{'RM' * declared.row_major}"
    return " ".join([*words, name + speller.dimensions(declared.type)])


def _layout_is_in_type(declared: Declaration) -> bool:
    return 0 < declared.matrix_stride < 10**9 and isinstance(without_arrays(declared.type), Matrix)


def _attributes(declared: Declaration, implied: Declaration) -> list[str]:
    words: list[str] = []
    if declared.builtin != implied.builtin:
        words.append(f"builtin={spell(declared.builtin)}")
    if declared.location != implied.location:
        words.append(f"location={declared.location}")
    if declared.component != implied.component:
        words.append(f"component={declared.component}")
    if declared.offset >= 0:
        words.append(f"offset={declared.offset}")
    if not _layout_is_in_type(declared):
        if declared.matrix_stride:
            words.append(f"matrix_stride={declared.matrix_stride}")
        if declared.row_major:
            words.append("row_major")
    return words


def type_lines(speller: Speller, type: Type) -> list[str]:
    name = speller.type(type)
    if isinstance(type, OpaqueType):
        decorations = speller.decorations(type.decorations)
        return [f"decl_type {name}{decorations} = {speller.applied(type.op, type.operands)}"]
    assert isinstance(type, Struct)
    inferred = " (inferred)" if type.inferred else ""
    lines = [f"decl_struct {name}{inferred}{speller.decorations(type.decorations)} {{"]
    for member, token in zip(type.members, speller.members(type), strict=True):
        words, left = _flag_words(member)
        if member.interpolation:
            words.append("INTERP_MODE_" + member.interpolation.upper())
        words += [*access_words(member.access), _typed(speller, member), token]
        words += _attributes(member, Member("", member.type))
        lines.append("    " + " ".join(words) + speller.decorations(left))
    return [*lines, "}"]


def symbol_line(speller: Speller, symbol: Symbol) -> str:
    line = f"decl_symbol {speller.type(symbol.type)} {speller.symbol(symbol)}"
    if symbol.spec_id >= 0:
        line += f" spec_id={symbol.spec_id}"
    line += speller.decorations(symbol.decorations) + " = "
    if symbol.op:
        return line + speller.applied(symbol.op, symbol.operands)
    return line + lane_text(symbol.default, symbol.type)


def function_line(speller: Speller, function: Function, is_entry: bool) -> str:
    parameters: list[str] = []
    for parameter in function.parameters:
        text = shape_text(parameter.bit_size, parameter.components)
        if parameter.name:
            text += " " + spell(parameter.name)
        details = [mode_text(parameter.mode)] if parameter.mode else []
        if parameter.type is not None:
            details.append(speller.type(parameter.type))
        if details:
            text += f" ({' '.join(details)})"
        if parameter.by_value:
            text += " by_value"
        if parameter.access is not PLAIN:
            text += " access=" + access_text(parameter.access)
        parameters.append(text)
    line = f"decl_function {speller.function(function)} ({', '.join(parameters)})"
    if function.result is not None:
        line += " -> " + speller.type(function.result)
    return line + " (entrypoint)" * is_entry + hints_text(function.hints)


def entry_line(speller: Speller, entry: EntryPoint, modes_left: list[Decoration]) -> str:
    line = f"decl_entry {entry.stage} {speller.function(entry.function)}"
    if entry.name != entry.function.name:
        line += f" name={spell(entry.name)}"
    if entry.execution_model:
        line += f" model={entry.execution_model}"
    if entry.interface:
        line += f" interface=({', '.join([speller.variable(each) for each in entry.interface])})"
    return line + speller.decorations(modes_left)
