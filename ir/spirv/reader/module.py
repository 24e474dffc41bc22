"""The tables that the importer keeps for a module: IDs, names and decorations."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.debug import DebugNode
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.shader import Environment, Function, Shader
from nirkit.ir.core.types import (
    VOID,
    Constant,
    Declaration,
    Decoration,
    Image,
    Operand,
    Pointer,
    Struct,
    Symbol,
    Text,
    Type,
    Word,
    without_arrays,
)
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.access_operands import QUALIFIER_DECORATIONS
from nirkit.ir.spirv.binary import decode_string, string_end
from nirkit.ir.spirv.fast_math import FastMathDefaults
from nirkit.ir.spirv.reader.values import Literal, Named, Value, malformed

DECORATIONS: Final = grammar.enumeration("Decoration")
_NONE: Final[list[list[int]]] = []


class DeclaredFunction:
    """A function, with the SPIR-V types of its result and parameters."""

    def __init__(self, function: Function, result: Type, code: list[list[int]]) -> None:
        self.function = function
        self.result = result
        self.code = code
        self.parameters: list[Type] = []
        self.wanted = False


class Module:
    def __init__(self) -> None:
        self.shader = Shader()
        self.environment = Environment()
        self.shader.environment = self.environment
        self.current: list[int] = [0]  # the instruction that an error is about
        self.types: dict[int, Type] = {}
        self.values: dict[int, Value] = {}
        self.functions: dict[int, DeclaredFunction] = {}
        self.wanted: list[DeclaredFunction] = []
        self.names: dict[int, str] = {}
        self.member_names: dict[int, dict[int, str]] = {}
        self.strings: dict[int, str] = {}
        self.sets: dict[int, str] = {}
        # Each decoration is its number, then its operands.
        self.decorations: dict[int, list[list[int]]] = {}
        self.member_decorations: dict[int, dict[int, list[list[int]]]] = {}
        self.carried: set[int] = set()  # the IDs whose decorations have all been taken
        self.consumed: set[tuple[int, int]] = set()  # and single ones, by ID and number
        self.access_bits: dict[int, int] = {}
        self.spreads = False  # whether `spread_access` has anything to do
        self.marks: dict[Instr, int] = {}  # what it starts from
        self.flag_bits: dict[int, int] = {}
        self.fast_math: dict[int, int] = {}  # the flags of IDs with an FPFastMathMode
        self.float_defaults = FastMathDefaults([])
        self.whole_products = False
        self.has_opaque_types = False
        self.depths: dict[Type, int] = {}  # of the aggregate types that are complete
        self.inner_access: dict[Type, int] = {}  # coherent and volatile, of members at any depth
        self.stages: set[str] = set()
        self.debug_nodes: dict[int, DebugNode] = {}  # 0 has the one that stands for nothing
        self.left_out_debug_info = ""  # the name of its set

    def type(self, id: int) -> Type:
        found = self.types.get(id)
        if found is None:
            raise malformed(f"%{id} is not a type")
        return found

    def value(self, id: int) -> Value:
        found = self.values.get(id)
        if found is None:
            if id not in self.strings:
                raise malformed(f"%{id} is used, but is not a value that has been defined")
            found = self.values[id] = Literal(VOID, self.string_symbol(self.strings[id]))
        return found

    def string_symbol(self, text: str) -> Symbol:
        return self.add_symbol("", VOID, "OpString", [Text(text)])

    def add_symbol(self, name: str, type: Type, op: str, operands: list[Operand]) -> Symbol:
        symbol = Symbol(name, type)
        symbol.op = op
        symbol.operands = operands
        self.shader.symbols.append(symbol)
        return symbol

    def number(self, id: int) -> int:
        """The bits of a scalar constant; -1 if the ID is anything else."""
        value = self.values.get(id)
        if isinstance(value, Literal) and value.type.components == 1:
            operand = value.operand
            if isinstance(operand, Constant):
                return operand.values[0] if operand.values else 0
        return -1

    def access_scope(self, id: int) -> str:
        number = self.number(id)
        if number < 0:
            raise NirError(
                "a memory access whose scope is a specialisation constant is not supported"
            )
        return vocabulary.SCOPES[number]

    def operand(self, id: int) -> Operand:
        """A type, a constant, a symbol or a variable."""
        if id in self.types:
            return self.types[id]
        value = self.value(id)
        if isinstance(value, Named):
            return value.variable
        assert isinstance(value, Literal)
        return value.operand if value.operand is not None else Constant(value.type)

    def operands(self, kinds: list[str], words: list[int]) -> list[Operand]:
        """Words that follow the grammar's `kinds`, with IDs at module level."""
        return [
            self.operand(each) if isinstance(each, int) else each
            for each in decode_operands(kinds, words)
        ]

    def want(self, id: int) -> DeclaredFunction:
        """The function, whose body is then sure to be read."""
        signature = self.functions.get(id)
        if signature is None:
            raise malformed(f"%{id} is not a function")
        if not signature.wanted:
            signature.wanted = True
            self.wanted.append(signature)
        return signature

    def take_decorations(self, id: int) -> list[list[int]]:
        """The caller answers for every one of them."""
        self.carried.add(id)
        return self.decorations.get(id, _NONE)

    def decorated(self, id: int, name: str) -> int:
        """The last word of that decoration; -1 without one."""
        for words in self.decorations.get(id, _NONE):
            if words[0] == DECORATIONS.values[name]:
                self.consumed.add((id, words[0]))
                return words[-1]
        return -1

    def decoration(self, words: list[int], kind: str = "Decoration") -> Decoration:
        known = grammar.enumeration(kind)
        name = enumerant(kind, words[0])
        return Decoration(name, self.operands(known.parameters[words[0]], words[1:]))

    def other_decorations(self, id: int, but: tuple[str, ...]) -> list[Decoration]:
        found = [self.decoration(words) for words in self.take_decorations(id)]
        return [decoration for decoration in found if decoration.name not in but]

    def qualify(self, declaration: Declaration, words: list[int]) -> None:
        name = enumerant("Decoration", words[0])
        if name == "Location":
            declaration.location = words[1]
        elif name == "Offset":
            declaration.offset = words[1]
        elif name == "BuiltIn":
            declaration.builtin = enumerant("BuiltIn", words[1])
        elif name == "MatrixStride":
            declaration.matrix_stride = words[1]
        elif name in ("RowMajor", "ColMajor"):
            declaration.row_major = name == "RowMajor"
        elif name == "Component":
            declaration.component = words[1]
        elif name == "Invariant":
            declaration.invariant = True
        elif name == "NoContraction":
            declaration.precise = True
        elif name == "RelaxedPrecision":
            declaration.precision = "mediump"
        elif name in QUALIFIER_DECORATIONS:
            declaration.access |= QUALIFIER_DECORATIONS[name]
        elif name in vocabulary.INTERPOLATION_DECORATIONS and not declaration.interpolation:
            declaration.interpolation = vocabulary.INTERPOLATION_DECORATIONS[name]
        else:
            declaration.decorations.append(self.decoration(words))


def enumerant(kind: str, value: int) -> str:
    name = grammar.enumeration(kind).names.get(value)
    if name is None:
        raise NirError(f"{kind} {value} is not in the SPIR-V grammar that nirkit was built with")
    return name


def decode_operands(kinds: list[str], words: list[int]) -> list[Operand | int]:
    """Literals as operands, and IDs as they are."""
    expanded = grammar.word_kinds(kinds, words)
    if expanded is None:
        raise malformed("the operands do not fit the grammar")
    found: list[Operand | int] = []
    position = 0
    while position < len(words):
        kind, end = expanded[position], position + 1
        if kind == "LiteralString":
            end = string_end(words, position)
            found.append(Text(decode_string(words[position:end])))
        else:
            found.append(words[position] if kind.startswith("Id") else Word(words[position]))
        position = end
    return found


def storage_of(pointer: Type) -> str:
    if isinstance(pointer, Pointer):
        return pointer.storage
    if not vocabulary.is_untyped_pointer(pointer):
        raise malformed(f"a {pointer.name} is used as a pointer")
    return vocabulary.untyped_storage(pointer)


def mode_of(storage: str, pointee: Type) -> int:
    mode = vocabulary.STORAGE_MODES.get(storage, modes.OTHER)
    inner = without_arrays(pointee)
    if mode == modes.UNIFORM and isinstance(inner, Image) and inner.sampled == 2:
        return modes.IMAGE
    if mode == modes.UBO and isinstance(inner, Struct):
        for decoration in inner.decorations:
            if decoration.name == "BufferBlock":
                return modes.SSBO
    return mode
