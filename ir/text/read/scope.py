"""What a module's names stand for, and the syntax that uses them: types, constants, operands."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.debug import DebugNode
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Callback, SourceOperand
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import (
    Constant,
    Decoration,
    Image,
    Matrix,
    Numeric,
    Operand,
    Struct,
    Symbol,
    Text,
    Type,
    Word,
    array,
    image,
    pointer,
)
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.literals import read_lane
from nirkit.ir.text.names import CALLBACK_NAME, NAME, VALUE
from nirkit.ir.text.read.scanner import Scanner, TokenError, read_name
from nirkit.ir.text.vocabulary import QUALIFIERS, builtin_type

_VALUE: Final = re.compile(VALUE)
_CALLBACK_NAME: Final = re.compile(CALLBACK_NAME)
_TYPE_NAME: Final = re.compile(rf"#anon_struct\w*|{NAME}")
_LITERAL: Final = re.compile(r"[\w.+-]+")
_MODES: Final = re.compile(r"[\w|]+")
_HINT: Final = re.compile(r"[\w=.-]+")
_LAID_OUT: Final = re.compile(r"(\w+)x([0-9]{1,9})a[0-9]+B(RM)?")  # mat2x3x16a0BRM
_COMMON_TYPES: Final = """float int uint bool double vec2 vec3 vec4 ivec2 ivec3 ivec4 uvec2 uvec3
    uvec4 mat2 mat3 mat4 sampler2D samplerCube texture2D image2D""".split()


class Scope:
    """Tables are keyed by the token, such as `param#1`."""

    def __init__(self) -> None:
        self.types: dict[str, Type] = {}
        self.members: dict[Struct, dict[str, int]] = {}
        self.symbols: dict[str, Symbol] = {}
        self.globals: dict[str, Variable] = {}
        self.undeclared: list[Variable] = []  # Mesa leaves some out of its print
        self.functions: dict[str, Function] = {}
        self.locals: dict[str, Variable] = {}
        self.values: dict[str, Instr] = {}
        self.debug_nodes: dict[int, DebugNode] = {}
        self.infers_structs = True
        self.from_mesa = False
        self.unknown: dict[str, tuple[str, Iterable[str]]] = {}  # with what may have been meant
        # What Mesa's name for the last type said of its layout:
        self.matrix_stride = 0
        self.row_major = False
        self.depth = 0

    def note_unknown(self, kind: str, name: str, known: Iterable[str] = ()) -> None:
        self.unknown[f"{kind} '{name[:60]}'"] = (name, known)

    def value(self, token: str) -> Instr:
        found = self.values.get(token)
        if found is None:
            hint = "" if token[1:].isdigit() else suggestion(token, self.values)
            raise TokenError(f"{token} is not defined before this use{hint}", token)
        return found

    def variable(self, token: str) -> Variable:
        found = self.locals.get(token)
        if found is None:
            found = self.globals.get(token)
        if found is None:
            hint = suggestion(token, [*self.locals, *self.globals])
            raise TokenError(f"there is no variable '{token}'{hint}", token)
        return found

    def function(self, token: str) -> Function:
        found = self.functions.get(token)
        if found is None:
            hint = suggestion(token, self.functions)
            raise TokenError(f"there is no function '{token}'{hint}", token)
        return found

    def symbol(self, scanner: Scanner) -> Symbol:
        start = scanner.position
        scanner.expect("$")
        token = scanner.name_token("a symbol's name")
        found = self.symbols.get(token)
        if found is None:
            hint = suggestion(token, self.symbols)
            message = f"no symbol ${token} is declared before this use{hint}"
            raise TokenError(message, scanner.text[start:])
        return found

    def debug_node(self, scanner: Scanner) -> DebugNode:
        scanner.expect("^")
        number = scanner.number()
        if number not in self.debug_nodes:
            raise TokenError(f"there is no debug node ^{number}", f"^{number}")
        return self.debug_nodes[number]

    def mode(self, scanner: Scanner) -> int:
        mode = 0
        for word in scanner.need(_MODES, "a mode").split("|"):
            if word not in modes.MODES:
                raise TokenError(f"unknown mode '{word}'{suggestion(word, modes.MODES)}", word)
            mode |= modes.MODES[word]
        return mode

    def type(self, scanner: Scanner) -> Type:
        self.matrix_stride, self.row_major = 0, False
        depth = self.depth
        type = self._nested_type(scanner)
        self.depth = depth
        return type

    def _nested_type(self, scanner: Scanner) -> Type:
        """Each pointer and each dimension counts as a level."""
        if scanner.accept("ptr<"):
            self._descend(scanner)
            pointee = self._nested_type(scanner)
            scanner.expect(",")
            storage = scanner.word("a storage class")
            type: Type = pointer(pointee, storage, scanner.number() if scanner.accept(",") else 0)
            scanner.expect(">")
        else:
            type = self._named_type(scanner.need(_TYPE_NAME, "a type"))
            if isinstance(type, Image) and scanner.accept("<"):
                type = _image_details(type, scanner)
        dimensions: list[tuple[int, int, Symbol | None]] = []
        # A bracket after a space holds decorations.
        while scanner.sees("[") and not scanner.text[scanner.position - 1].isspace():
            scanner.expect("[")
            symbol = self.symbol(scanner) if scanner.sees("$") else None
            length = scanner.number() if symbol is None and scanner.sees_number() else 0
            stride = scanner.number() if scanner.accept("stride=") else 0
            scanner.expect("]")
            dimensions.append((length, stride, symbol))
            self._descend(scanner)
        for length, stride, symbol in reversed(dimensions):
            type = array(type, length, stride, symbol)
        return type

    def _named_type(self, token: str) -> Type:
        found = self.types.get(token)
        if found is None:
            found = builtin_type(token)
        if found is not None:
            return found
        laid_out = _LAID_OUT.fullmatch(token)
        found = builtin_type(laid_out[1]) if laid_out else None
        if laid_out and found is not None:
            if isinstance(found, Matrix):
                self.matrix_stride, self.row_major = int(laid_out[2]), bool(laid_out[3])
            return found
        if not self.infers_structs:
            hint = suggestion(token, [*_COMMON_TYPES, *self.types]) or suggestion(token, QUALIFIERS)
            raise TokenError(f"unknown type '{token}'{hint}", token)
        if not self.from_mesa:
            self.note_unknown("type", token, _COMMON_TYPES)
        struct = self.declare_struct(token)
        struct.inferred = True
        return struct

    def declare_struct(self, token: str) -> Struct:
        struct = Struct(read_name(token))
        self.types[token] = struct
        self.members[struct] = {}
        return struct

    def _descend(self, scanner: Scanner) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            message = f"this is nested deeper than the limit of {MAX_NESTING} levels"
            raise TokenError(message, scanner.rest())

    def lane(self, scanner: Scanner, type: Type) -> int:
        token = scanner.need(_LITERAL, "a number")
        try:
            return read_lane(token, type.bit_size, type.base if isinstance(type, Numeric) else "")
        except ValueError as error:
            raise TokenError(str(error), token) from None

    def initializer(self, scanner: Scanner, type: Type) -> Operand:
        """A symbol, or a constant, which has this type unless it names another."""
        if scanner.sees("$"):
            return self.symbol(scanner)
        if scanner.accept("null"):
            return Constant(type)
        if scanner.accept("("):
            type = self.type(scanner)
            scanner.expect(")")
        if type.components == 1 and not scanner.sees("{"):
            return Constant(type, (self.lane(scanner, type),))
        return self._constant(scanner, type)

    def _constant(self, scanner: Scanner, type: Type) -> Constant:
        start = scanner.position
        scanner.expect("{")
        self._descend(scanner)
        values: list[int] = []
        parts: list[Operand] = []
        while scanner.more("}"):
            is_lane = not (scanner.sees("{") or scanner.sees("$") or scanner.sees("("))
            if is_lane and type.components:
                values.append(self.lane(scanner, type))
            elif is_lane and isinstance(type, Matrix):  # Mesa may run the columns together
                values.append(self.lane(scanner, type.column))
                if len(values) == type.column.components:
                    parts.append(Constant(type.column, tuple(values)))
                    values = []
            elif len(parts) < type.length:
                parts.append(self.initializer(scanner, type.child(len(parts))))
            elif isinstance(type, Struct) and type.inferred:
                message = f"this constant needs the members of '{type.name}': add a decl_struct"
                raise TokenError(message, scanner.rest())
            else:
                raise TokenError(f"too many values for {type.name}", scanner.rest())
        self.depth -= 1
        if len(values) not in (0, 0 if parts else type.components) or 0 < len(parts) < type.length:
            raise TokenError(f"the wrong number of values for {type.name}", scanner.text[start:])
        return Constant(type, tuple(values), parts)

    def operands(self, scanner: Scanner, user: Instr | None = None) -> list[Operand]:
        """A list in brackets, if one follows. The values among them become sources of `user`."""
        found: list[Operand] = []
        if scanner.accept("("):
            while scanner.more(")"):
                found.append(self.operand(scanner, user))
        return found

    def operand(self, scanner: Scanner, user: Instr | None = None) -> Operand:
        if scanner.sees_number():
            return Word(scanner.number())
        if scanner.sees('"'):
            return Text(scanner.string())
        if scanner.sees("$"):
            return self.symbol(scanner)
        if scanner.accept("&"):
            return self.variable(scanner.name_token("a variable"))
        if user is not None and scanner.accept("@"):
            return Callback(self.function(scanner.need(_CALLBACK_NAME, "a function")))
        scanner.accept(":")  # stands before a type whose name is a string
        type = self.type(scanner)
        if scanner.sees("{"):
            return self._constant(scanner, type)
        if user is None or not scanner.sees("%"):
            return type
        self.add_source(scanner, user)
        paired = scanner.accept("+")
        if paired:
            self.add_source(scanner, user)
        return SourceOperand(type, paired)

    def add_source(self, scanner: Scanner, user: Instr) -> None:
        user.add_src(self.value(scanner.need(_VALUE, "a value")))

    def decoration(self, scanner: Scanner) -> Decoration:
        name = scanner.word("a decoration")
        operands = self.operands(scanner)
        if not operands and _takes_operands(name):
            raise TokenError(f"{name} needs an operand, as in '{name}(1)'", name)
        return Decoration(name, operands)

    def decorations(self, scanner: Scanner) -> list[Decoration]:
        found: list[Decoration] = []
        if scanner.accept("["):
            while scanner.more("]"):
                found.append(self.decoration(scanner))
        return found


def _takes_operands(name: str) -> bool:
    """Whether SPIR-V has a decoration or an execution mode of this name that needs some."""
    from nirkit.ir.spirv.grammar import enumeration  # most text has no decorations

    for kind in ("Decoration", "ExecutionMode"):
        known = enumeration(kind)
        parameters = known.parameters_of(known.values.get(name, -1))
        if parameters and not parameters[0].endswith(("?", "*")):
            return True
    return False


def read_hints(scanner: Scanner) -> list[str]:
    hints: list[str] = []
    if scanner.accept("["):
        while scanner.more("]"):
            hints.append(scanner.need(_HINT, "a hint"))
    return hints


def _image_details(named: Image, scanner: Scanner) -> Image:
    dim, format, depth, sampled = named.dim, named.format, named.depth, named.sampled
    combined = named.combined
    while scanner.more(">"):
        if scanner.accept("dim="):
            dim = scanner.word("a dimension")
        elif scanner.accept("format="):
            format = scanner.word("a format")
        elif scanner.accept("depth="):
            depth = scanner.number()
        elif scanner.accept("sampled="):
            sampled = scanner.number()
        elif scanner.accept("combined"):
            combined = True
        else:
            raise scanner.expected("dim=, format=, depth=, sampled= or combined")
    arrayed, multisampled = named.arrayed, named.multisampled
    return image(named.texel, dim, depth, arrayed, multisampled, sampled, format, combined)
