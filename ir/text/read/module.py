"""Build a shader from the grammar's top-level items.

Declarations may come in any order, so they are read in rounds: first the names of types, then each
kind after the kinds that it may refer to.
"""

from __future__ import annotations

import re
from typing import Any, Final

from nirkit.ir.core.shader import EntryPoint, Function, Shader, Variable
from nirkit.ir.core.types import Array, OpaqueType, Struct, Type
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.text.names import FUNCTION_NAME
from nirkit.ir.text.read.body import BodyReader
from nirkit.ir.text.read.debug import name_node
from nirkit.ir.text.read.declarations import (
    begin_symbol,
    begin_variable,
    finish_symbol,
    finish_variable,
    read_member,
    read_signature,
)
from nirkit.ir.text.read.decoder import Decoder
from nirkit.ir.text.read.header import Header, read_stage
from nirkit.ir.text.read.scanner import Scanner, TokenError, read_name
from nirkit.ir.text.read.scope import Scope
from nirkit.ir.text.vocabulary import builtin_type

_FUNCTION_NAME: Final = re.compile(FUNCTION_NAME)


class Item:
    def __init__(self, kind: str, line: int, offset: int, node: Any) -> None:
        self.kind = kind
        self.line = line
        self.offset = offset
        self.node = node
        self.text: str = node.text
        self.scanner = Scanner(self.text)  # keeps its place between rounds
        if kind not in ("Key", "Remark"):
            self.scanner.word("a keyword")
        self.type: Type | None = None
        self.variable: Variable | None = None
        self.function: Function | None = None


class ModuleReader:
    def __init__(self, text: str) -> None:
        self.text = text
        self.shader = Shader()
        self.scope = Scope()
        self.header = Header(self.shader, self.scope)
        self.decoder = Decoder(self.scope)
        self.stage = ""
        self.line = 0
        self.declared: set[Function] = set()
        self.marked: list[Function] = []  # with `(entrypoint)`
        self.struct_lines: dict[Struct, int] = {}

    def read(self, nodes: list[tuple[str, int, Any]]) -> Shader:
        items: list[Item] = []
        line, counted = 1, 0
        for kind, offset, node in nodes:
            text: str = node.text
            offset += len(text) - len(text.lstrip())
            line += self.text.count("\n", counted, offset)
            counted = offset
            items.append(Item(kind, line, offset, node))
        try:
            self._read_items(items)
        except TokenError as error:
            error.line = error.line or self.line
            raise
        self.shader.variables += self.scope.undeclared
        return self.shader

    def _read_items(self, items: list[Item]) -> None:
        for item in self._each(items, "Key"):
            if not self._enter(item).sees("spirv_debug"):
                self.header.read(item.text)
            elif item.text.partition(":")[0].strip() == "spirv_debug_node":
                name_node(self.scope, Scanner(item.text.partition(":")[2]))
        self.stage = self.header.stage or _likely_stage(items)
        for item in self._each(items, "Struct", "OpaqueType"):
            self._name_type(item, self._enter(item))
        for item in self._each(items, "Symbol"):
            self.shader.symbols.append(begin_symbol(self.scope, self._enter(item)))
        for item in self._each(items, "Variable"):
            item.variable = begin_variable(self.scope, self._enter(item), False)
            self.shader.variables.append(item.variable)
        for item in self._each(items, "Struct", "OpaqueType"):
            self._define_type(item, self._enter(item))
        symbols, self.scope.symbols = self.scope.symbols, {}  # each sees only those before it
        for item, token in zip(self._each(items, "Symbol"), symbols, strict=True):
            finish_symbol(self.scope, self._enter(item), token, symbols[token])
        for item in self._each(items, "Variable"):
            assert item.variable is not None
            finish_variable(self.scope, self._enter(item), item.variable, self.stage)
        for item in self._each(items, "Key"):
            if self._enter(item).sees("spirv_debug"):
                self.header.read(item.text)
        for item in self._each(items, "Function", "Impl"):
            self._declare_function(item, self._enter(item))
        for item in self._each(items, "Impl"):
            assert item.function is not None
            BodyReader(self.decoder, item.function, self.stage, item.line).read(item.node)
        self.scope.locals = {}
        for item in self._each(items, "EntryPoint"):
            self._read_entry_point(self._enter(item))
        self._settle_entry_points()
        self._check_struct_nesting()

    def _each(self, items: list[Item], kind: str, other: str = "") -> list[Item]:
        return [item for item in items if item.kind == kind or item.kind == other]

    def _enter(self, item: Item) -> Scanner:
        self.line = item.line
        return item.scanner

    def _name_type(self, item: Item, scanner: Scanner) -> None:
        token = scanner.name_token("a name")
        if token in self.scope.types or builtin_type(token) is not None:
            raise TokenError(f"there is already a type '{token}'", token)
        if item.kind == "Struct":
            item.type = struct = self.scope.declare_struct(token)
            self.struct_lines[struct] = item.line
        else:
            item.type = self.scope.types[token] = OpaqueType(read_name(token), "", [])

    def _define_type(self, item: Item, scanner: Scanner) -> None:
        type = item.type
        if isinstance(type, OpaqueType):
            type.decorations = self.scope.decorations(scanner)
            scanner.expect("=")
            type.op = scanner.word("a SPIR-V instruction")
            type.operands = self.scope.operands(scanner)
            scanner.finish()
            return
        assert isinstance(type, Struct)
        type.inferred = scanner.accept("(inferred)")
        type.decorations = self.scope.decorations(scanner)
        scanner.expect("{")
        counted = item.offset
        for member in item.node.members:
            self.line += self.text.count("\n", counted, member._tx_position)
            counted = member._tx_position
            scanner = Scanner(member.text)
            if not scanner.at_end():
                read_member(self.scope, scanner, type)

    def _declare_function(self, item: Item, scanner: Scanner) -> None:
        token = scanner.need(_FUNCTION_NAME, "a function's name")
        function = self.scope.functions.get(token)
        if function is None:
            function = self.scope.functions[token] = self.shader.add_function(read_name(token))
            function.defined = False
        item.function = function
        if function.defined if item.kind == "Impl" else function in self.declared:
            raise TokenError(f"there is already a function '{token}'", token)
        if item.kind == "Impl":
            scanner.expect("{")
            function.defined = True
        else:
            self.declared.add(function)
            if read_signature(self.scope, scanner, function):
                self.marked.append(function)

    def _read_entry_point(self, scanner: Scanner) -> None:
        stage = read_stage(scanner.word("a stage"))
        token = scanner.need(_FUNCTION_NAME, "a function")
        function = self.scope.function(token)
        entry = EntryPoint(function.name, stage, function)
        if scanner.accept("name="):
            entry.name = read_name(scanner.name_token("a name"))
        if scanner.accept("model="):
            entry.execution_model = scanner.word("an execution model")
        if scanner.accept("interface=("):
            while scanner.more(")"):
                entry.interface.append(self.scope.variable(scanner.name_token("a variable")))
        entry.modes = self.scope.decorations(scanner)
        scanner.finish()
        self.shader.entry_points.append(entry)

    def _settle_entry_points(self) -> None:
        shader = self.shader
        if not shader.functions:
            raise TokenError("there is no function here; a shader needs at least 'impl main { }'")
        if not shader.entry_points and self.stage != "none":
            defined = [function for function in shader.functions if function.defined]
            mains = [function for function in defined if function.name == "main"]
            for function in self.marked or mains[:1] or defined[:1]:
                shader.entry_points.append(EntryPoint(function.name, self.stage, function))
        if shader.entry_points:
            first = shader.entry_points[0]
            first.modes = self.header.modes + first.modes

    def _check_struct_nesting(self) -> None:
        heights: dict[Struct, int] = {}
        for struct in self.scope.members:
            self.line = self.struct_lines.get(struct, 0)
            _height(struct, heights, 0)


def _height(struct: Struct, heights: dict[Struct, int], depth: int) -> int:
    """Arrays are levels too: whatever walks a type recurses into them."""
    height = heights.get(struct, 0)
    if height < 0:
        raise TokenError(f"struct '{struct.name}' contains itself")
    if height == 0 and depth <= MAX_NESTING:
        heights[struct] = -1
        for member in struct.members:
            inner, levels = member.type, 0
            while isinstance(inner, Array):
                inner, levels = inner.element, levels + 1
            if isinstance(inner, Struct):
                levels += _height(inner, heights, depth + levels + 1)
            height = max(height, levels)
        height += 1
        heights[struct] = height
    if depth + height > MAX_NESTING:
        raise TokenError(f"structs are nested deeper than the limit of {MAX_NESTING} levels")
    return height


def _likely_stage(items: list[Item]) -> str:
    """The stage of a file that does not say."""
    for item in items:
        if item.kind == "EntryPoint":
            return item.scanner.peek()
    variables = " ".join([item.text for item in items if item.kind == "Variable"])
    if "VERT_ATTRIB_" in variables:
        return "vertex"
    if "FRAG_RESULT_" in variables:
        return "fragment"
    if "VARYING_SLOT_POS" in variables or "builtin=Position" in variables:
        return "vertex"
    return "fragment" if "shader_in " in variables or "shader_out " in variables else "compute"
