"""Replace a shader's types, constants and symbols by changed ones.

They are shared between clones of a shader, so none is ever edited: each is built again.
"""

from __future__ import annotations

from nirkit.ir.core.debug import Home
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Deref, LoadSymbol, Opaque, SourceOperand
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.shader import Parameter, Shader, Variable
from nirkit.ir.core.types import (
    Array,
    Constant,
    Decoration,
    Member,
    Numeric,
    OpaqueType,
    Operand,
    Pointer,
    Struct,
    Symbol,
    Type,
    array,
    pointer,
)
from nirkit.ir.edit.builder import before
from nirkit.ir.errors import NirError


class Rebuilder:
    """Each symbol in `values` becomes that constant.

    With `kept_names`, every other struct, member and symbol loses its name.
    """

    def __init__(
        self, values: dict[Symbol, Constant], kept_names: set[Operand] | None = None
    ) -> None:
        self.values = values
        self.kept_names = kept_names
        self._symbols: dict[Symbol, Symbol] = {}
        self._types: dict[Type, Type] = {}
        self._constants: dict[Constant, Constant] = {}

    def rebuild(self, shader: Shader) -> None:
        # A decoration may give a symbol a meaning even when nothing uses it, as WorkgroupSize does.
        shader.symbols = [
            self._symbol(symbol)
            for symbol in shader.symbols
            if symbol not in self.values or any(d.name == "BuiltIn" for d in symbol.decorations)
        ]
        for variable in shader.variables:
            self._variable(variable)
        for entry in shader.entry_points:
            entry.modes = self._decorations(entry.modes)
        if shader.environment is not None:
            shader.environment.debug = self._decorations(shader.environment.debug)
        if shader.debug is not None:
            described = shader.debug.operands
            shader.debug.operands = {node: self._operands(described[node]) for node in described}
        for function in shader.functions:
            function.parameters = [self._parameter(each) for each in function.parameters]
            if function.result is not None:
                function.result = self._type(function.result)
            for variable in function.locals:
                self._variable(variable)
            for instr in function.instructions():
                self._instruction(instr)

    def _instruction(self, instr: Instr) -> None:
        if isinstance(instr, Deref):
            instr.type = self._type(instr.type)
        elif isinstance(instr, LoadSymbol):
            if instr.symbol in self.values:
                bits = self.values[instr.symbol].values
                instr.replace_with(before(instr).const(instr.bit_size, bits))
            else:
                instr.symbol = self._symbol(instr.symbol)
        elif isinstance(instr, Opaque):
            instr.operands = self._operands(instr.operands)
            instr.decorations = self._decorations(instr.decorations)
            if instr.result_type is not None:
                instr.result_type = self._type(instr.result_type)

    def _variable(self, variable: Variable) -> None:
        variable.type = self._type(variable.type)
        variable.homes = tuple(
            [Home(h.variable, self._type(h.type), h.path, h.stale) for h in variable.homes]
        )
        variable.decorations = self._decorations(variable.decorations)
        if variable.initializer is not None:
            variable.initializer = self._operand(variable.initializer)

    def _parameter(self, old: Parameter) -> Parameter:
        name = old.name if self.kept_names is None else ""
        type = None if old.type is None else self._type(old.type)
        new = Parameter(name, old.bit_size, old.components, type, old.mode)
        new.access, new.by_value = old.access, old.by_value
        return new

    def _name(self, owner: Operand, name: str) -> str:
        return name if self.kept_names is None or owner in self.kept_names else ""

    def _decorations(self, decorations: list[Decoration]) -> list[Decoration]:
        return [Decoration(each.name, self._operands(each.operands)) for each in decorations]

    def _operands(self, operands: list[Operand]) -> list[Operand]:
        return [self._operand(operand) for operand in operands]

    def _operand(self, operand: Operand) -> Operand:
        if isinstance(operand, Type):
            return self._type(operand)
        if isinstance(operand, Symbol):
            value = self.values.get(operand)
            return self._symbol(operand) if value is None else self._constant(value)
        if isinstance(operand, Constant):
            return self._constant(operand)
        if isinstance(operand, SourceOperand):
            return SourceOperand(self._type(operand.type), operand.paired)
        return operand

    def _constant(self, old: Constant) -> Constant:
        if old not in self._constants:
            self._constants[old] = Constant(
                self._type(old.type), old.values, self._operands(old.parts)
            )
        return self._constants[old]

    def _symbol(self, old: Symbol) -> Symbol:
        if old not in self._symbols:
            new = self._symbols[old] = Symbol(self._name(old, old.name), self._type(old.type))
            new.spec_id, new.default, new.op = old.spec_id, old.default, old.op
            new.operands = self._operands(old.operands)
            new.decorations = self._decorations(old.decorations)
        return self._symbols[old]

    def _type(self, old: Type) -> Type:
        if old in self._types:
            return self._types[old]
        new = old
        if isinstance(old, Struct):
            new = self._struct(old)
        elif isinstance(old, Array):
            new = self._array(old)
        elif isinstance(old, Pointer):
            new = pointer(self._type(old.pointee), old.storage, old.stride)
        elif isinstance(old, OpaqueType):
            new = opaque = OpaqueType(old.name, old.op, self._operands(old.operands))
            opaque.decorations = self._decorations(old.decorations)
        self._types[old] = new
        return new

    def _struct(self, old: Struct) -> Struct:
        new = Struct(self._name(old, old.name))
        self._types[old] = new  # a member may point back at it
        new.inferred = old.inferred
        new.decorations = self._decorations(old.decorations)
        for member in old.members:
            twin = Member(self._name(member, member.name), self._type(member.type))
            twin.qualify_like(member)
            twin.decorations = self._decorations(member.decorations)
            new.add(twin)
        return new

    def _array(self, old: Array) -> Array:
        element, symbol = self._type(old.element), old.length_symbol
        if symbol is None:
            return array(element, old.length, old.stride)
        if symbol not in self.values:
            return array(element, old.length, old.stride, self._symbol(symbol))
        length = self.values[symbol].values[0]
        if isinstance(symbol.type, Numeric) and symbol.type.base == "int":
            length = bits_to_signed(length, symbol.type.bit_size)
        if length < 1:
            raise NirError(f"these specialisation constants give an array a length of {length}")
        return array(element, length, old.stride)
