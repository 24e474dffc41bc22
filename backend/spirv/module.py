"""Declares the IR's types, constants and decorations in a module that is being written.

They are one job, since each can have the others as operands.

From SPIR-V 1.4 on, a temporary may not have a type with an explicit layout. So a type has a *bare*
form as well, which is the same ID wherever there is no layout to take away.
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.sections import Sections
from nirkit.backend.spirv.words import (
    has_ids,
    number_of,
    opcode_of,
    scalar_words,
    write,
)
from nirkit.ir.core.shader import Environment, Variable
from nirkit.ir.core.types import (
    SAMPLER,
    UINT,
    VOID,
    Array,
    Constant,
    Declaration,
    Decoration,
    Image,
    Matrix,
    Member,
    Numeric,
    OpaqueType,
    Operand,
    Pointer,
    Struct,
    Symbol,
    Text,
    Type,
    Word,
    numeric,
    without_arrays,
)
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.access_operands import QUALIFIER_DECORATIONS
from nirkit.ir.spirv.binary import encode_string
from nirkit.ir.spirv.fast_math import FastMathDefaults
from nirkit.ir.spirv.features import Features
from nirkit.ir.spirv.khronos import op

_INTERPOLATIONS: Final = {ours: name for name, ours in vocabulary.INTERPOLATION_DECORATIONS.items()}
_LAYOUT_DECORATIONS: Final = ("Block", "BufferBlock", "GLSLShared", "GLSLPacked")


class ModuleWriter(Sections):
    def __init__(self, environment: Environment, features: Features) -> None:
        super().__init__(environment, features)
        self.variables: dict[Variable, int] = {}
        self.float_defaults: FastMathDefaults | None = None  # only with FloatControls2
        self._pairs: dict[tuple[Type, Type], Struct] = {}
        self._types: dict[Type, int] = {}
        self._bare_types: dict[Type, int] = {}
        self._numbers: dict[int, int] = {}
        self._symbols: dict[Symbol, int] = {}
        self._aggregates: dict[tuple[Constant, int], int] = {}
        self._unfinished: set[Operand] = set()
        self._open_structs = 0
        self._forwards: list[Pointer] = []

    def decorate_with(self, id: int, decoration: Decoration, member: int = -1) -> None:
        opcode = op.OpDecorate if member < 0 else op.OpMemberDecorate
        operands = decoration.operands
        if has_ids(operands):
            opcode = op.OpDecorateId if member < 0 else op.OpMemberDecorateIdEXT
        elif operands and all(isinstance(operand, Text) for operand in operands):
            opcode = op.OpDecorateString if member < 0 else op.OpMemberDecorateString
        words = [id] if member < 0 else [id, member]
        words += [number_of("Decoration", decoration.name), *self.words(operands)]
        write(self.annotations, opcode, words)

    def qualify(self, id: int, declaration: Declaration, member: int = -1) -> None:
        if declaration.builtin:
            self.decorate(id, "BuiltIn", number_of("BuiltIn", declaration.builtin), member)
        elif declaration.location >= 0:
            self.decorate(id, "Location", declaration.location, member)
        if declaration.component >= 0:
            self.decorate(id, "Component", declaration.component, member)
        if declaration.offset >= 0:
            self.decorate(id, "Offset", declaration.offset, member)
        if declaration.matrix_stride:
            self.decorate(id, "RowMajor" if declaration.row_major else "ColMajor", -1, member)
            self.decorate(id, "MatrixStride", declaration.matrix_stride, member)
        if declaration.invariant:
            self.decorate(id, "Invariant", -1, member)
        if declaration.relaxed:
            self.decorate(id, "RelaxedPrecision", -1, member)
        if declaration.interpolation in _INTERPOLATIONS:
            self.decorate(id, _INTERPOLATIONS[declaration.interpolation], -1, member)
        if declaration.access:
            for name, bit in QUALIFIER_DECORATIONS.items():
                if declaration.access & bit:
                    self.decorate(id, name, -1, member)
        for decoration in declaration.decorations:
            if not decoration.name.islower():  # one of Mesa's own flags
                self.decorate_with(id, decoration, member)

    def words(self, operands: list[Operand]) -> list[int]:
        found: list[int] = []
        for operand in operands:
            if isinstance(operand, Word):
                found.append(operand.value)
            elif isinstance(operand, Text):
                found += encode_string(operand.value)
            elif isinstance(operand, Type):
                found.append(self.type(operand))
            elif isinstance(operand, Variable):
                found.append(self.variable(operand))
            else:
                assert isinstance(operand, (Constant, Symbol))
                found.append(self.literal(operand, operand.type, False))
        return found

    def variable(self, variable: Variable) -> int:
        found = self.variables.get(variable)
        if found is None:
            found = self.variables[variable] = self.new_id()
        return found

    def pair(self, first: Type, second: Type) -> Struct:
        """The result of an instruction that gives two values."""
        if (first, second) not in self._pairs:
            struct = self._pairs[first, second] = Struct("")
            struct.add(Member("", first))
            struct.add(Member("", second))
        return self._pairs[first, second]

    def is_bare(self, storage: str) -> bool:
        return self.environment.version >= 0x10400 and storage in ("Function", "Private")

    def type(self, type: Type, bare: bool = False) -> int:
        known = self._bare_types if bare else self._types
        found = known.get(type)
        if found is None:
            found = known[type] = self._declare(type, bare)
            while self._forwards and not self._open_structs:
                self._finish_pointer(self._forwards.pop())
        return found

    def _declare(self, type: Type, bare: bool) -> int:
        if isinstance(type, Struct):
            return self._struct(type, bare)
        if isinstance(type, Array):
            return self._array(type, bare)
        if bare:
            return self.type(type)
        if isinstance(type, Numeric):
            return self._numeric(type)
        if isinstance(type, Pointer):
            return self._pointer(type)
        if isinstance(type, Matrix):
            return self.unique(op.OpTypeMatrix, [self.type(type.column), type.length])
        if isinstance(type, Image):
            return self._image(type)
        if isinstance(type, OpaqueType):
            return self._opaque_type(type)
        if type is not VOID and type is not SAMPLER:
            raise NirError(f"SPIR-V has no type for {type.name}")
        return self.unique(op.OpTypeVoid if type is VOID else op.OpTypeSampler, [])

    def _opaque_type(self, type: OpaqueType) -> int:
        self._begin(type, type.name)
        operands = type.operands[:1] if vocabulary.is_untyped_pointer(type) else type.operands
        words = self.words(operands)
        self._declare_operands(type.decorations)
        if type.decorations:
            id = self._fresh(opcode_of(type.op), words)
        else:
            id = self.unique(opcode_of(type.op), words)
        for decoration in type.decorations:
            self.decorate_with(id, decoration)
        self._unfinished.remove(type)
        return id

    def _begin(self, declaration: Operand, name: str) -> None:
        """The text lets a declaration's operands lead back to it."""
        if declaration in self._unfinished or len(self._unfinished) >= MAX_NESTING:
            raise NirError(f"'{name}' is declared in terms of itself, or nested too deeply")
        self._unfinished.add(declaration)

    def _declare_operands(self, decorations: list[Decoration]) -> None:
        """A decoration's constants must come before the type that it is on."""
        for decoration in decorations:
            self.words(decoration.operands)

    def _numeric(self, type: Numeric) -> int:
        if type.components > 4 and not self.has("Vector16") and not self.has("LongVectorEXT"):
            raise NirError(f"SPIR-V has no {type.name}: keep it in vectors of at most 4 components")
        if type.components > 1:
            return self.unique(op.OpTypeVector, [self.type(type.child(0)), type.components])
        if type.bit_size == 1:
            return self.unique(op.OpTypeBool, [])
        if type.bit_size != 32 and not self.features.stores(type.bit_size):
            self.require_arithmetic(type)
        if type.base == "float":
            return self.unique(op.OpTypeFloat, [type.bit_size])
        return self.unique(op.OpTypeInt, [type.bit_size, int(type.base == "int")])

    def _image(self, type: Image) -> int:
        if type.combined:
            plain = self.type(vocabulary.with_sampler(type, False))
            return self.unique(op.OpTypeSampledImage, [plain])
        words = [self.type(type.texel), number_of("Dim", type.dim), type.depth, int(type.arrayed)]
        words += [int(type.multisampled), type.sampled, number_of("ImageFormat", type.format)]
        return self.unique(op.OpTypeImage, words)

    def _array(self, type: Array, bare: bool) -> int:
        words = [self.type(type.element, bare)]
        if type.length_symbol is not None:
            words.append(self.symbol(type.length_symbol))
        elif type.length:
            words.append(self.number(type.length))
        opcode = op.OpTypeArray if len(words) > 1 else op.OpTypeRuntimeArray
        if bare or not type.stride:
            return self.unique(opcode, words)
        key = (-opcode, type.stride, *words)
        if key not in self._unique:
            self._unique[key] = self._fresh(opcode, words)
            self.decorate(self._unique[key], "ArrayStride", type.stride)
        return self._unique[key]

    def _struct(self, type: Struct, bare: bool) -> int:
        if bare and not _has_layout(type):
            return self.type(type)
        self._open_structs += 1
        members = [self.type(member.type, bare) for member in type.members]
        self._open_structs -= 1
        for member in [] if bare else type.members:
            self._declare_operands(member.decorations)
        id = self._fresh(op.OpTypeStruct, members)
        self.name(id, type.name)
        for decoration in [] if bare else type.decorations:
            self.decorate_with(id, decoration)
        for index, member in enumerate(type.members):
            if member.name:
                write(self.names, op.OpMemberName, [id, index, *encode_string(member.name)])
            if not bare:
                self.qualify(id, member, index)
            elif member.relaxed:
                self.decorate(id, "RelaxedPrecision", -1, index)
        return id

    def _pointer(self, type: Pointer) -> int:
        storage, pointee = number_of("StorageClass", type.storage), type.pointee
        if type.storage == vocabulary.PHYSICAL:
            self.require("PhysicalStorageBufferAddresses", "SPV_KHR_physical_storage_buffer")
            self.environment.addressing_model = "PhysicalStorageBuffer64"
            if isinstance(pointee, Struct):
                # The struct may be one that is being declared, or hold one. Also, spirv-val looks
                # through any other pointer, and refuses to cast one to small storage-only types.
                self._forwards.append(type)
                return self._fresh(op.OpTypeForwardPointer, [storage])
        words = [storage, self.type(pointee, self.is_bare(type.storage))]
        if type in self._types:
            return self._types[type]  # the pointee declared it ahead
        if not type.stride:
            return self.unique(op.OpTypePointer, words)
        id = self._fresh(op.OpTypePointer, words)
        self.decorate(id, "ArrayStride", type.stride)
        return id

    def _finish_pointer(self, type: Pointer) -> None:
        self._open_structs += 1  # further forward pointers wait for the caller's loop
        pointee = self.type(type.pointee)
        self._open_structs -= 1
        id = self._types[type]
        write(
            self.globals, op.OpTypePointer, [id, number_of("StorageClass", type.storage), pointee]
        )
        if type.stride:
            self.decorate(id, "ArrayStride", type.stride)

    def number(self, value: int) -> int:
        """A constant `uint`."""
        found = self._numbers.get(value)
        if found is None:
            found = self._numbers[value] = self.scalar(UINT, value)
        return found

    def scalar(self, type: Numeric, bits: int) -> int:
        id, size = self.type(type), type.bit_size
        if size == 1:
            return self.unique(op.OpConstantTrue if bits else op.OpConstantFalse, [id], True)
        if size < 32:
            self.require_arithmetic(type)
        return self.unique(op.OpConstant, [id, *scalar_words(type, bits)], True)

    def vector(self, type: Numeric, values: list[int]) -> int:
        if type.components == 1:
            return self.scalar(type, values[0])
        lane = numeric(type.base, type.bit_size)
        parts = [self.scalar(lane, bits) for bits in values]
        return self.unique(op.OpConstantComposite, [self.type(type), *parts], True)

    def undefined(self, type: Type) -> int:
        return self.unique(op.OpUndef, [self.type(type)], True)

    def literal(self, operand: Operand, type: Type, bare: bool) -> int:
        """A constant or a symbol as a value of `type`, which has the shape of its own."""
        if isinstance(operand, Symbol):
            if operand.op != "OpSpecConstantComposite" or type.components:
                return self.symbol(operand)
            if self.type(type, bare) == self.type(operand.type):
                return self.symbol(operand)
            return self._composite(op.OpSpecConstantComposite, operand.operands, type, bare)
        assert isinstance(operand, Constant)
        if isinstance(type, Numeric):
            return self.vector(type, list(operand.values or (0,) * type.components))
        id = self.type(type, bare)
        if not operand.parts:
            return self.unique(op.OpConstantNull, [id], True)
        if (operand, id) not in self._aggregates:
            is_known = not any(isinstance(part, Symbol) for part in operand.parts)
            opcode = op.OpConstantComposite if is_known else op.OpSpecConstantComposite
            self._aggregates[operand, id] = self._composite(opcode, operand.parts, type, bare)
        return self._aggregates[operand, id]

    def _composite(self, opcode: int, parts: list[Operand], type: Type, bare: bool) -> int:
        ids = [self.literal(part, type.child(index), bare) for index, part in enumerate(parts)]
        return self.unique(opcode, [self.type(type, bare), *ids], True)

    def symbol(self, symbol: Symbol) -> int:
        found = self._symbols.get(symbol)
        if found is None:
            self._begin(symbol, "$" + symbol.name)
            found = self._symbols[symbol] = self._declare_symbol(symbol)
            self._unfinished.remove(symbol)
        return found

    def _declare_symbol(self, symbol: Symbol) -> int:
        first = symbol.operands[0] if symbol.operands else None
        if symbol.op == "OpString" and isinstance(first, Text):
            return self.string(first.value)
        type, size, bits = self.type(symbol.type), symbol.type.bit_size, symbol.default
        if symbol.op == "OpExtInst" and isinstance(first, Text):
            words = [self.extended_set(first.value), *self.words(symbol.operands[1:])]
            opcode = op.OpExtInst
        elif symbol.op:
            opcode, words = opcode_of(symbol.op), self.words(symbol.operands)
        elif size == 1:
            opcode, words = op.OpSpecConstantTrue if bits else op.OpSpecConstantFalse, []
        else:
            opcode, words = op.OpSpecConstant, scalar_words(symbol.type, bits)
        id = self.new_id()
        write(self.globals, opcode, [type, id, *words])
        self.name(id, symbol.name)
        if symbol.spec_id >= 0:
            self.decorate(id, "SpecId", symbol.spec_id)
        for decoration in symbol.decorations:
            self.decorate_with(id, decoration)
        return id


def _has_layout(struct: Struct) -> bool:
    pending, seen = [struct], {struct}
    while pending:
        current = pending.pop()
        if any(each.name in _LAYOUT_DECORATIONS for each in current.decorations):
            return True
        for member in current.members:
            type = member.type
            if (
                member.offset >= 0
                or member.matrix_stride
                or (isinstance(type, Array) and type.stride)
            ):
                return True
            inner = without_arrays(type)
            if isinstance(inner, Struct) and inner not in seen:
                seen.add(inner)
                pending.append(inner)
    return False
