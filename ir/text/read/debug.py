"""The lines of extended debug information. A node may be used before its line."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import debug
from nirkit.ir.core.debug import DebugInfo, DebugNode, Home, SourceVariable
from nirkit.ir.core.graph import Block, Record, Watch
from nirkit.ir.core.instructions import Const
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.core.types import Numeric
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.names import VALUE
from nirkit.ir.text.read.scanner import Scanner, TokenError
from nirkit.ir.text.read.scope import Scope

DEBUG_KEYS: Final = ("spirv_debug_set", "spirv_debug_node", "spirv_debug_home")
DEBUG_WORDS: Final = ("debug_function ", "debug_home ", "debug_declare ", "debug_value ")
_VALUE: Final = re.compile(VALUE)


def name_node(scope: Scope, scanner: Scanner) -> None:
    """From a `spirv_debug_node` line, before any is read in full."""
    from nirkit.ir.spirv.grammar import extended_set  # most text has no debug information

    scanner.expect("^")
    number = scanner.number()
    if number in scope.debug_nodes:
        raise TokenError(f"there is already a debug node ^{number}", f"^{number}")
    scanner.expect("=")
    if scanner.sees_number():
        op = scanner.number()
    else:
        known, name = extended_set(debug.FIRST_DEBUG_SET).numbers, scanner.word("a kind of node")
        if name not in known:
            raise TokenError(f"unknown kind of node '{name}'{suggestion(name, known)}", name)
        op = known[name]
    if op in debug.IN_CODE:
        raise TokenError("this belongs in a function, so it cannot be a debug node")
    scope.debug_nodes[number] = DebugNode(op)


def read_debug_key(shader: Shader, scope: Scope, key: str, scanner: Scanner) -> None:
    if shader.debug is None:
        shader.debug = DebugInfo(debug.FIRST_DEBUG_SET)
    if key == "spirv_debug_set":
        name = shader.debug.set_name = scanner.string()
        if not name.startswith(debug.DEBUG_SET):
            raise TokenError(f"expected a set such as {debug.FIRST_DEBUG_SET}", name)
    elif key == "spirv_debug_home":
        _read_home(scope, scanner)
    else:
        node = scope.debug_node(scanner)
        scanner.expect("=")
        scanner.word("a kind of node")
        operands = shader.debug.operands[node] = []
        if scanner.accept("("):
            while scanner.more(")"):
                is_node = scanner.sees("^")
                operands.append(scope.debug_node(scanner) if is_node else scope.operand(scanner))
        if any([isinstance(operand, Variable) for operand in operands]):
            raise TokenError("a debug node gets its variable from a spirv_debug_home line", "&")


def _read_home(scope: Scope, scanner: Scanner) -> None:
    source, path = _read_part(scope, scanner)
    scanner.expect("=")
    scanner.expect("&")
    variable = scope.variable(scanner.name_token("a variable"))
    variable.homes += (Home(source, variable.type, path, scanner.accept("stale")),)


def _read_part(scope: Scope, scanner: Scanner) -> tuple[SourceVariable, tuple[int, ...]]:
    node = scope.debug_node(scanner)
    path: list[int] = []
    while scanner.accept("["):
        path.append(scanner.number())
        scanner.expect("]")
    return (node, scope.debug_node(scanner) if scanner.accept("in ") else None), tuple(path)


class RecordReader:
    """For one function. A record may show a value that is defined later."""

    def __init__(self, scope: Scope, function: Function) -> None:
        self.scope = scope
        self.function = function
        self._watched: list[tuple[Watch, str, int]] = []  # with the value's name, and the line

    def read(self, text: str, block: Block, line: int) -> None:
        scanner = Scanner(text)
        word = scanner.word("a keyword")
        if word == "debug_function":
            self.function.debug = self.scope.debug_node(scanner)
        elif word == "debug_home":
            _read_home(self.scope, scanner)
        else:
            variable, path = _read_part(self.scope, scanner)
            type = self.scope.type(scanner) if scanner.accept("as ") else None
            record = Record(variable, path, type)
            record.declares = word == "debug_declare"
            while scanner.accept("," if record.lanes else "="):
                record.lanes.append(self._lane(scanner, record, line))
            count = 1 if record.declares else type.components if isinstance(type, Numeric) else 0
            if record.lanes and len(record.lanes) != count:
                raise TokenError("give the type, as in 'as vec2', and each of its lanes", "=")
            block.add_records([record], block.last)
        scanner.finish()

    def _lane(self, scanner: Scanner, record: Record, line: int) -> Watch:
        if scanner.accept("?"):
            return Watch(None, 0)
        if not scanner.sees("%") and isinstance(record.type, Numeric):
            bits = self.scope.lane(scanner, record.type)
            return Watch(Const(record.type.bit_size, (bits,)), 0)
        token, watch = scanner.need(_VALUE, "a value"), Watch(None, 0)
        if scanner.accept("["):
            watch.lane = scanner.number()
            scanner.expect("]")
        self._watched.append((watch, token, line))
        return watch

    def finish(self) -> None:
        for watch, token, line in self._watched:
            value = self.scope.values.get(token)
            if value is None or watch.lane >= value.components:
                problem = "is never defined" if value is None else f"has no lane {watch.lane}"
                raise TokenError(f"{token} {problem}", token, line)
            watch.bind(value, watch.lane)
