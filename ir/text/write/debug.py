"""The lines of extended debug information."""

from __future__ import annotations

from nirkit.ir.core.debug import FIRST_DEBUG_SET, DebugInfo, Home, SourceVariable
from nirkit.ir.core.graph import Record, Watch
from nirkit.ir.core.instructions import Const
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.text.names import quote
from nirkit.ir.text.write.instructions import Formatter
from nirkit.ir.text.write.speller import Speller


def header_lines(speller: Speller, shader: Shader, info: DebugInfo) -> list[str]:
    from nirkit.ir.spirv.grammar import extended_set  # most text has no debug information

    known = extended_set(FIRST_DEBUG_SET).instructions
    lines = [f"spirv_debug_set: {quote(info.set_name)}"]
    for node, operands in info.operands.items():
        name = known[node.op].name if node.op in known else str(node.op)
        lines.append(f"spirv_debug_node: {speller.node(node)} = {speller.applied(name, operands)}")
    return lines + ["spirv_debug_home: " + text for text in _homes(speller, shader.variables)]


def function_lines(speller: Speller, function: Function) -> list[str]:
    lines = [] if function.debug is None else [f"debug_function {speller.node(function.debug)}"]
    return lines + ["debug_home " + text for text in _homes(speller, function.locals)]


def record_line(formatter: Formatter, record: Record) -> str:
    text = _part(formatter.speller, record.variable, record.path)
    if record.type is not None:
        text += f" as {formatter.speller.type(record.type)}"
    lanes = [_lane(formatter, watch, record) for watch in record.lanes]
    if any([lane != "?" for lane in lanes]):
        text += " = " + ", ".join(lanes)
    return ("debug_declare " if record.declares else "debug_value ") + text


def _homes(speller: Speller, variables: list[Variable]) -> list[str]:
    return [
        _home(speller, variable, home)
        for variable in variables
        for home in variable.homes
        if home.type is variable.type
    ]


def _home(speller: Speller, variable: Variable, home: Home) -> str:
    text = f"{_part(speller, home.variable, home.path)} = {speller.operand(variable)}"
    return text + " stale" * home.stale


def _part(speller: Speller, variable: SourceVariable, path: tuple[int, ...]) -> str:
    node, inlined_at = variable
    text = speller.node(node) + "".join([f"[{index}]" for index in path])
    return text if inlined_at is None else f"{text} in {speller.node(inlined_at)}"


def _lane(formatter: Formatter, watch: Watch, record: Record) -> str:
    value = watch.value
    if value is None or watch.lane >= value.components:
        return "?"
    if isinstance(value, Const):
        fits = record.type is not None and record.type.bit_size == value.bit_size
        return hex(value.values[watch.lane]) if fits else "?"
    if value.block not in formatter.blocks:
        return "?"
    return formatter.names.token(value) + f"[{watch.lane}]" * (value.components > 1)
