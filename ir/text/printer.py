"""Print a shader as `.nir` text, from which the parser gets all of it back.

For a trace, make one `Formatter(function)` and call its `instr`, `value` and `path`.
"""

from __future__ import annotations

import re
from typing import Final, cast

from nirkit.ir.core.constructs import Case, Choice, If, successors
from nirkit.ir.core.graph import Block, Body, Instr, Record
from nirkit.ir.core.shader import UNIFORM_MARKS, Environment, Function, Shader
from nirkit.ir.core.stages import Stages
from nirkit.ir.core.types import Decoration, Word
from nirkit.ir.text.names import quote, spell
from nirkit.ir.text.vocabulary import MODE_KEYS, VERSION
from nirkit.ir.text.write.debug import function_lines, header_lines, record_line
from nirkit.ir.text.write.declarations import (
    entry_line,
    function_line,
    symbol_line,
    type_lines,
    variable_line,
)
from nirkit.ir.text.write.instructions import Formatter, ValueNames, flags_text
from nirkit.ir.text.write.speller import Speller, hints_text, shape_text

__all__ = ["Formatter", "ValueNames", "case_text", "format_instr", "print_shader"]

_KEYS_OF_MODES: Final = {mode: key for key, mode in MODE_KEYS.items()}
_PLAIN_INFO: Final = re.compile(r'(?!")(?!.*//)[!-~](?:[ -~]*[!-~])?')
_DEEPEST_INDENT: Final = 32  # or the text would grow with the square of the nesting
_WIDEST_NAME: Final = 12
_STEADY_WIDTH: Final = 5  # so that a new value does not shift every line of a diff


def print_shader(shader: Shader, names: dict[Function, ValueNames] | None = None) -> str:
    """Pass the same `names` each time, and a value keeps its number from print to print."""
    speller = Speller(shader)
    header = [f"nir_version: {VERSION}", f"shader: MESA_SHADER_{shader.stage.upper()}"]
    for key, value in shader.info.items():
        header.append(f"{key}: {value if _PLAIN_INFO.fullmatch(value) else quote(value)}")
    for function in shader.functions:
        speller.function(function)
    stages, lines = Stages(shader), []
    for variable in shader.variables:
        # A built-in's slot is read back by the header's stage; a numbered one reads alike in all.
        stage = shader.stage if variable.builtin or variable.slot else stages.of(variable)
        lines.append(variable_line(speller, variable, stage, False))
    for entry in shader.entry_points:
        is_alone = len(shader.entry_points) == 1
        keys = _mode_keys(entry.modes) if is_alone else []
        header += keys
        left = entry.modes[len(keys) :]
        is_plain = entry.name == entry.function.name and not entry.execution_model
        if left or entry.interface or not is_plain or not is_alone:
            lines.append(entry_line(speller, entry, left))
    if shader.environment is not None:
        header += _environment_lines(speller, shader.environment)
    if shader.debug is not None:
        header += header_lines(speller, shader, shader.debug)
    entry_functions = {entry.function for entry in shader.entry_points}
    for function in shader.functions:
        lines += [function_line(speller, function, function in entry_functions), ""]
        if function.defined:
            kept = None if names is None else names.setdefault(function, ValueNames())
            formatter = Formatter(function, speller, kept)
            width = min(formatter.name_width, _WIDEST_NAME) if kept is None else _STEADY_WIDTH
            _FunctionPrinter(function, formatter, lines, width).print()
    return "\n".join(header + _types_and_symbols(speller) + lines)


def format_instr(instr: Instr, function: Function) -> str:
    """One instruction. This numbers the whole function: for many, keep a `Formatter`."""
    return Formatter(function).instr(instr)


def case_text(case: Case) -> str:
    """Such as `case 1, 2`."""
    labels = [str(literal) for literal in case.literals] + ["default"] * case.is_default
    return ("case " if case.literals else "") + ", ".join(labels)


def _mode_keys(modes: list[Decoration]) -> list[str]:
    """The leading modes that Mesa has header keys for."""
    keys: list[str] = []
    for mode in modes:
        sizes = [str(operand.value) for operand in mode.operands if isinstance(operand, Word)]
        if mode.name == "LocalSize" and len(sizes) == len(mode.operands) == 3:
            keys.append("workgroup_size: " + ", ".join(sizes))
        elif mode.name in _KEYS_OF_MODES and not mode.operands:
            keys.append(f"{_KEYS_OF_MODES[mode.name]}: true")
        else:
            break
    return keys


def _environment_lines(speller: Speller, environment: Environment) -> list[str]:
    usual = Environment()
    lines = [f"spirv_version: {environment.version >> 16}.{environment.version >> 8 & 0xFF}"]
    if environment.capabilities:
        lines.append("spirv_capabilities: " + ", ".join(map(spell, environment.capabilities)))
    if environment.extensions:
        lines.append("spirv_extensions: " + ", ".join(map(spell, environment.extensions)))
    if environment.addressing_model != usual.addressing_model:
        lines.append(f"spirv_addressing_model: {environment.addressing_model}")
    if environment.memory_model != usual.memory_model:
        lines.append(f"spirv_memory_model: {environment.memory_model}")
    for each in environment.debug:
        lines.append("spirv_debug: " + speller.applied(each.name, each.operands))
    return lines


def _types_and_symbols(speller: Speller) -> list[str]:
    """Declaring one may bring up more of either."""
    symbols: list[str] = []
    types: list[str] = []
    declared = 0
    while len(symbols) < len(speller.symbols) or declared < len(speller.named_types):
        if len(symbols) < len(speller.symbols):
            symbols.append(symbol_line(speller, speller.symbols[len(symbols)]))
        else:
            types += type_lines(speller, speller.named_types[declared])
            declared += 1
    return symbols + types


class _FunctionPrinter:
    def __init__(
        self, function: Function, formatter: Formatter, lines: list[str], name_width: int
    ) -> None:
        self.function = function
        self.formatter = formatter
        self.lines = lines
        self.name_width = name_width
        marks = (
            function.analysis_results[UNIFORM_MARKS] if function.analyses & UNIFORM_MARKS else None
        )
        self.uniform = cast("set[object] | None", marks)
        self.preds: dict[Block, list[str]] = {block: [] for block in formatter.blocks}
        for block in formatter.blocks:
            for successor in successors(block):
                self.preds[successor].append(" " + formatter.label(block))

    def print(self) -> None:
        function, speller = self.function, self.formatter.speller
        self.lines.append(f"impl {speller.function(function)} {{")
        for variable in function.locals:
            self.lines.append(
                "    " + variable_line(speller, variable, function.shader.stage, True)
            )
        self.lines += ["    " + line for line in function_lines(speller, function)]
        self._body(function.body, 1)
        self.lines += ["}", ""]

    def _body(self, body: Body, depth: int) -> None:
        indent = "    " * min(depth, _DEEPEST_INDENT)
        block = body.first
        while True:
            self._block(block, indent)
            construct = block.next
            if construct is None:
                return
            head, flags = self._mark(construct) + "loop", ""
            if isinstance(construct, Choice):
                head = self.formatter.choice(construct.branch)
                flags = flags_text(self.formatter.speller, construct.branch.flags)
            self.lines.append(f"{indent}{head}{hints_text(construct.hints)}{flags} {{")
            for inner in construct.bodies:
                if isinstance(inner, Case):
                    self.lines.append(f"{indent}{case_text(inner)}:")
                elif inner is not construct.bodies[0]:
                    middle = "else" if isinstance(construct, If) else "continue"
                    self.lines.append(f"{indent}}} {middle} {{")
                self._body(inner, depth + 1)
            self.lines.append(indent + "}")
            block = construct.after

    def _block(self, block: Block, indent: str) -> None:
        formatter, lines, width = self.formatter, self.lines, self.name_width
        preds = "".join(self.preds[block])
        lines.append(
            f"{indent}{self._mark(block)}block {formatter.label(block)}:  // preds:{preds}"
        )
        no_result = indent + " " * (width + 9 + len(self._mark(block)))
        self._records(block.records, no_result)
        instr = block.first
        while instr is not None:
            if instr.components:
                shape = shape_text(instr.bit_size, instr.components)
                token = formatter.names.token(instr)
                padding = " " * max(1, width + 6 - len(shape) - len(token))
                start = indent if self.uniform is None else indent + self._mark(instr)
                lines.append(f"{start}{shape}{padding}{token} = {formatter.operation(instr)}")
            else:
                lines.append(no_result + formatter.operation(instr))
            self._records(instr.records, no_result)
            instr = instr.next

    def _mark(self, part: object) -> str:
        """Empty unless `divergence-analysis` has run."""
        return "" if self.uniform is None else "con " if part in self.uniform else "div "

    def _records(self, records: list[Record] | None, indent: str) -> None:
        if records is not None:
            self.lines += [indent + record_line(self.formatter, record) for record in records]
