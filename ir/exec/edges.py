"""Choose inputs near a shader's own constants: its edge cases, and the ways into its branches."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Container, Iterator
from typing import Final

from nirkit.ir.core.constructs import Case, Choice
from nirkit.ir.core.graph import Block, Instr, Src
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic
from nirkit.ir.core.numbers import bits_to_float
from nirkit.ir.core.op_info import STORES
from nirkit.ir.core.shader import Shader, Variable

Number = int | float

_MOST_VALUES: Final = 24
_MOST_SLICED: Final = 64  # instructions, going back from one condition
# From a result and the constant operand, what the other operand was.
_INVERSES: Final[dict[str, Callable[..., Number]]] = {
    "iadd": operator.sub,
    "fadd": operator.sub,
    "isub": operator.add,
    "fsub": operator.add,
    "imul": operator.floordiv,
    "fmul": operator.truediv,
    "idiv": operator.mul,
    "udiv": operator.mul,
    "fdiv": operator.mul,
    "ixor": operator.xor,
    "ushr": lambda result, count: result << count % 32,
    "ishr": lambda result, count: result << count % 32,
    "ishl": lambda result, count: result >> count % 32,
}


class Edges:
    def __init__(self, shader: Shader) -> None:
        self._blocks = [block for function in shader.functions for block in function.blocks()]
        instructions = [instr for block in self._blocks for instr in block.instructions()]
        self._stored: dict[Variable | None, list[Instr]] = {}
        for instr in instructions:
            if isinstance(instr, Intrinsic) and instr.info.traits & STORES:
                variable = instr.deref().root().variable
                self._stored.setdefault(variable, []).append(instr.srcs[-1].value)
        operands = (n for i in instructions if isinstance(i, Alu) for n in _constant_operands(i))
        self._constants = _distinct(operands)

    def constants(self, turn: int) -> tuple[Number, ...]:
        """Those that arithmetic reads. If there are many, each turn gives the next few."""
        start = turn * _MOST_VALUES % (len(self._constants) or 1)
        return (self._constants[start:] + self._constants[:start])[:_MOST_VALUES]

    def ways_into_unseen_arms(self, seen: Container[Block]) -> list[tuple[Number, ...]]:
        """For each arm that no run has entered, the values at which the branches to it turn."""
        ways = []
        for block in self._blocks:
            choice = block.parent.owner
            is_arm = isinstance(choice, Choice) and block is block.parent.first
            if is_arm and choice is not None and block not in seen and choice.before in seen:
                ways.append(_distinct(self._turning_points(block))[:_MOST_VALUES])
        return [way for way in dict.fromkeys(ways) if way]

    def _turning_points(self, block: Block) -> Iterator[Number]:
        while (owner := block.parent.owner) is not None:
            if isinstance(owner, Choice):
                selector = owner.branch.srcs[0].value
                literals = block.parent.literals if isinstance(block.parent, Case) else []
                yield from self._traced(selector, [_signed(n, selector.bit_size) for n in literals])
            block = owner.before

    def _traced(self, condition: Instr, wanted: list[Number]) -> Iterator[Number]:
        """Follow each compared constant back to the loads, undoing the arithmetic on the way."""
        pending, seen = [(condition, wanted)], {condition}
        while pending and len(seen) < _MOST_SLICED:
            instr, wanted = pending.pop()
            sources = [src.value for src in instr.srcs]
            if isinstance(instr, Alu):
                constants = list(_constant_operands(instr))
                if instr.op.name in _INVERSES and wanted and constants:
                    wanted = list(_undone(_INVERSES[instr.op.name], wanted, constants[0]))
                else:
                    wanted = wanted + constants
            elif isinstance(instr, Intrinsic):
                yield from wanted
                if sources and isinstance(sources[0], Deref):
                    sources = self._stored.get(sources[0].root().variable, [])
            for source in sources:
                if source not in seen:
                    seen.add(source)
                    pending.append((source, wanted))


def _undone(
    inverse: Callable[..., Number], results: list[Number], constant: Number
) -> Iterator[Number]:
    return (inverse(r, constant) for r in results if constant and type(r) is type(constant))


def _constant_operands(alu: Alu) -> Iterator[Number]:
    for src, kind in zip(alu.srcs, alu.op.source_types, strict=True):
        if kind in ("float", "int", "uint"):
            yield from _numbers(src, kind == "float")


def _numbers(src: Src, is_float: bool) -> Iterator[Number]:
    constant = src.value
    if isinstance(constant, Const) and constant.bit_size > 1:
        read = bits_to_float if is_float else _signed
        yield from (read(constant.values[lane], constant.bit_size) for lane in src.swizzle)


def _signed(bits: int, size: int) -> int:
    return bits - (bits >> (size - 1) << size)


def _distinct(numbers: Iterator[Number]) -> tuple[Number, ...]:
    """In order. The integer 1 and the float 1.0 are two values."""
    return tuple({repr(n): n for n in numbers if math.isfinite(n)}.values())
