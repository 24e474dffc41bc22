"""Spell what a module declares: names, types, constants and operands.

A name is given out when it is first asked for. Structs, opaque types and symbols that are met on
the way are queued, so that the printer can declare them.
"""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.debug import DebugNode
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.core.types import (
    Array,
    Constant,
    Decoration,
    Image,
    Numeric,
    OpaqueType,
    Operand,
    Pointer,
    Struct,
    Symbol,
    Text,
    Type,
    Word,
    image,
    without_arrays,
)
from nirkit.ir.text.literals import typed_lane
from nirkit.ir.text.names import PLAIN_FUNCTION, Namespace, quote, spell
from nirkit.ir.text.vocabulary import IMAGE_DIMS, QUALIFIERS, builtin_type

_LIKE_A_LAYOUT: Final = re.compile(r".*x[0-9]+a[0-9]+B(?:RM)?")


def mode_text(mode: int) -> str:
    name = modes.MODE_NAMES.get(mode)
    if name is None:
        name = "|".join([each for bit, each in modes.MODE_NAMES.items() if mode & bit])
    return name


def shape_text(bit_size: int, components: int) -> str:
    return str(bit_size) if components == 1 else f"{bit_size}x{components}"


def hints_text(hints: list[str]) -> str:
    return f" [{', '.join(hints)}]" if hints else ""


def lane_text(bits: int, type: Type) -> str:
    return typed_lane(bits, type.bit_size, type.base if isinstance(type, Numeric) else "uint")


class Speller:
    def __init__(self, shader: Shader | None) -> None:
        self.named_types: list[Type] = []
        self.symbols: list[Symbol] = []
        self._tokens: dict[object, str] = {}
        self._members: dict[Struct, list[str]] = {}
        self._type_names = Namespace()
        self._symbol_names = Namespace()
        self._function_names = Namespace()
        self._global_names = Namespace()
        self._local_names = Namespace(self._global_names)
        self._nodes: dict[DebugNode, str] = {}
        if shader is not None:
            for node in {} if shader.debug is None else shader.debug.operands:
                self.node(node)
            for symbol in shader.symbols:
                self.symbol(symbol)
            for variable in shader.variables:
                self._tokens[variable] = self._global_names.claim(spell(variable.name))

    def enter(self, function: Function) -> None:
        self._local_names = Namespace(self._global_names)
        for variable in function.locals:
            self._tokens[variable] = self._local_names.claim(spell(variable.name))

    def variable(self, variable: Variable) -> str:
        token = self._tokens.get(variable)
        if token is None:
            token = self._tokens[variable] = self._local_names.claim(spell(variable.name))
        return token

    def function(self, function: Function) -> str:
        token = self._tokens.get(function)
        if token is None:
            spelt = spell(function.name, PLAIN_FUNCTION)
            token = self._tokens[function] = self._function_names.claim(spelt)
        return token

    def symbol(self, symbol: Symbol) -> str:
        token = self._tokens.get(symbol)
        if token is None:
            token = self._tokens[symbol] = "$" + self._symbol_names.claim(spell(symbol.name))
            self.symbols.append(symbol)
        return token

    def node(self, node: DebugNode) -> str:
        return self._nodes.setdefault(node, f"^{len(self._nodes)}")

    def members(self, struct: Struct) -> list[str]:
        tokens = self._members.get(struct)
        if tokens is None:
            names = Namespace()
            tokens = [names.claim(spell(member.name)) for member in struct.members]
            self._members[struct] = tokens
        return tokens

    def type(self, type: Type) -> str:
        if isinstance(type, Numeric):
            return type.name
        text = self._tokens.get(type)
        if text is None:
            text = self._tokens[type] = self._spell_type(type)
        return text

    def dimensions(self, type: Type, strides: bool = True) -> str:
        text = ""
        while isinstance(type, Array):
            symbol = type.length_symbol
            size = self.symbol(symbol) if symbol is not None else str(type.length or "")
            stride = f" stride={type.stride}" if type.stride and strides else ""
            text += f"[{(size + stride).lstrip()}]"
            type = type.element
        return text

    def _spell_type(self, type: Type) -> str:
        if isinstance(type, Array):
            return self.type(without_arrays(type)) + self.dimensions(type)
        if isinstance(type, Pointer):
            stride = f", {type.stride}" if type.stride else ""
            return f"ptr<{self.type(type.pointee)}, {type.storage}{stride}>"
        if isinstance(type, Image):
            return _image_text(type)
        if not isinstance(type, (Struct, OpaqueType)):
            return type.name
        self.named_types.append(type)
        name = type.name
        is_taken = name in QUALIFIERS or builtin_type(name) or _LIKE_A_LAYOUT.fullmatch(name)
        return self._type_names.claim(quote(name) if is_taken else spell(name))

    def initializer(self, value: Operand, type: Type) -> str:
        """A constant names its type only if it is not `type`."""
        if not isinstance(value, Constant):
            return self.operand(value)
        return ("" if value.type is type else f"({self.type(value.type)})") + self._braces(value)

    def _braces(self, constant: Constant) -> str:
        type = constant.type
        items = [lane_text(bits, type) for bits in constant.values]
        for index, part in enumerate(constant.parts):
            items.append(self.initializer(part, type.child(index)))
        return "{ " + ", ".join(items) + " }" if items else "{ }"

    def operand(self, operand: Operand) -> str:
        if isinstance(operand, Word):
            return str(operand.value)
        if isinstance(operand, Text):
            return quote(operand.value)
        if isinstance(operand, Symbol):
            return self.symbol(operand)
        if isinstance(operand, Variable):
            return "&" + self.variable(operand)
        if isinstance(operand, Constant):
            return f"{self.operand(operand.type)} {self._braces(operand)}"
        if isinstance(operand, DebugNode):
            return self.node(operand)
        assert isinstance(operand, Type)
        text = self.type(operand)
        return ":" + text if text.startswith('"') else text

    def applied(self, name: str, operands: list[Operand]) -> str:
        if not operands:
            return name
        return f"{name}({', '.join([self.operand(operand) for operand in operands])})"

    def decorations(self, decorations: list[Decoration]) -> str:
        return hints_text([self.applied(each.name, each.operands) for each in decorations])


def _image_text(type: Image) -> str:
    """The GLSL name, and whatever that does not say."""
    dim = type.dim if type.dim in IMAGE_DIMS else "2D"
    arrayed, multisampled, combined = type.arrayed, type.multisampled, type.combined
    like = image(type.texel, dim, type.depth, arrayed, multisampled, type.sampled, "", combined)
    named = builtin_type(like.name)
    assert isinstance(named, Image)
    details = [f"dim={type.dim}"] if type.dim != dim else []
    if type.format != named.format:
        details.append(f"format={type.format}")
    if type.depth != named.depth:
        details.append(f"depth={type.depth}")
    if type.sampled != named.sampled:
        details.append(f"sampled={type.sampled}")
    if combined != named.combined:
        details.append("combined")
    return f"{like.name}<{', '.join(details)}>" if details else like.name
