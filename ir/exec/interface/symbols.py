"""The values of specialisation constants, of expressions of them, and of initialisers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from nirkit.ir.core.layout import Shape
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Constant, Operand, Symbol, Word
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.scalar import evaluate
from nirkit.ir.spirv.grammar import instruction

# Each operation's opcode. After "~" the operands are swapped; "#" is the result's bit size.
_OPCODES: Final = dict(
    f"Op{pair}".split("=")
    for pair in """
    SConvert=i2i# UConvert=u2u# FConvert=f2f# QuantizeToF16=fquantize2f16 SNegate=ineg Not=inot
    IAdd=iadd ISub=isub IMul=imul UDiv=udiv SDiv=idiv UMod=umod SRem=irem SMod=imod
    ShiftRightLogical=ushr ShiftRightArithmetic=ishr ShiftLeftLogical=ishl BitwiseOr=ior
    BitwiseXor=ixor BitwiseAnd=iand LogicalOr=ior LogicalAnd=iand LogicalNot=inot LogicalEqual=ieq
    LogicalNotEqual=ine Select=bcsel IEqual=ieq INotEqual=ine ULessThan=ult SLessThan=ilt
    UGreaterThan=~ult SGreaterThan=~ilt ULessThanEqual=~uge SLessThanEqual=~ige
    UGreaterThanEqual=uge SGreaterThanEqual=ige
    """.split()
)


class Symbols:
    """`overrides` gives raw bits by SpecId; every other constant has its default."""

    def __init__(self, shader: Shader, overrides: Mapping[int, int]) -> None:
        self._overrides = overrides
        self._values: dict[Symbol, Constant | Unsupported] = {}
        # In order, so that a long chain of expressions does not recurse.
        for symbol in shader.symbols:
            try:
                self._values[symbol] = self._evaluate(symbol)
            except Unsupported as refusal:
                self._values[symbol] = refusal

    def constant(self, operand: Operand) -> Constant:
        if isinstance(operand, Constant):
            return operand
        if not isinstance(operand, Symbol):
            raise Unsupported("a constant that refers to a variable")
        value = self._values.get(operand) or self._evaluate(operand)
        if isinstance(value, Unsupported):
            raise value
        return value

    def lanes(self, operand: Operand) -> tuple[int, ...]:
        """The raw bits of a scalar or vector."""
        if isinstance(operand, Word):
            return (operand.value,)
        constant = self.constant(operand)
        parts = tuple(lane for part in constant.parts for lane in self.lanes(part))
        return constant.values or parts or (0,) * constant.type.components

    def number(self, operand: Operand) -> int:
        return self.lanes(operand)[0]

    def scalar_at(self, operand: Operand, shape: Shape, offset: int) -> int:
        """The bits at an offset, counted in scalars, within a constant."""
        while not shape.type.components:
            parts, found = self.constant(operand).parts, shape.part_at(offset)
            if not parts or found is None:
                return 0
            operand, offset, shape = parts[found[0]], offset - found[1], found[2]
        return self.lanes(operand)[offset]

    def _evaluate(self, symbol: Symbol) -> Constant:
        type, operands = symbol.type, symbol.operands
        if not symbol.op:
            return Constant(type, (self._overrides.get(symbol.spec_id, symbol.default),))
        if symbol.op in ("OpSpecConstantComposite", "OpConstantComposite"):
            return Constant(type, parts=operands)
        if symbol.op == "OpUndef":
            return Constant(type)
        found = instruction(self.number(operands[0])) if symbol.op == "OpSpecConstantOp" else None
        if found is None:
            raise Unsupported(symbol.op)
        name, operands = found.name, operands[1:]
        if name in _OPCODES:
            return Constant(type, self._arithmetic(_OPCODES[name], operands, type.bit_size))
        if name == "OpVectorShuffle":
            lanes = self.lanes(operands[0]) + self.lanes(operands[1])
            return Constant(type, tuple(lanes[self.number(i) % len(lanes)] for i in operands[2:]))
        if name == "OpCompositeExtract":
            value = self.constant(operands[0])
            for index in operands[1:]:
                value = self._part(value, self.number(index))
            return value
        if name == "OpCompositeInsert":
            path = [self.number(index) for index in operands[2:]]
            return self._inserted(self.constant(operands[0]), self.constant(operands[1]), path)
        raise Unsupported(f"{name} in a specialisation constant")

    def _arithmetic(self, entry: str, operands: list[Operand], result_bits: int) -> tuple[int, ...]:
        _, swapped, opcode = entry.rpartition("~")
        op = OPCODES[opcode.replace("#", str(result_bits))]
        operands = operands[::-1] if swapped else operands
        sources = [self.lanes(operand) for operand in operands]
        lanes = max(map(len, sources))
        bit_size = self.constant(operands[op.source_bits.index(0)]).type.bit_size
        return evaluate(op, bit_size, [source * (lanes // len(source)) for source in sources])

    def _part(self, whole: Constant, index: int) -> Constant:
        if whole.parts:
            return self.constant(whole.parts[index])
        return Constant(whole.type.child(index), whole.values[index : index + 1])

    def _inserted(self, part: Constant, whole: Constant, path: list[int]) -> Constant:
        if not path:
            return part
        parts: list[Operand] = [self._part(whole, index) for index in range(whole.type.length)]
        parts[path[0]] = self._inserted(part, self._part(whole, path[0]), path[1:])
        return Constant(whole.type, parts=parts)
