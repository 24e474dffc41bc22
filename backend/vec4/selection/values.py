"""Where each NIR value lives while instructions are selected."""

from __future__ import annotations

from nirkit.backend.vec4.machine import (
    MAX_CONSTANT_WORDS,
    NO_REGISTER,
    Instruction,
    Operand,
    Program,
)
from nirkit.backend.vec4.operations import MOV, Operation
from nirkit.ir.core.graph import IDENTITY, Instr, Lanes


class Values:
    """A constant, a `mov`, an `fneg` or an `fabs` takes no instruction: it is a kind of operand."""

    def __init__(self) -> None:
        self.program = Program()
        self.homes: dict[Instr, Operand] = {}

    def read(self, source: Lanes) -> Operand:
        home = self.homes.get(source.value)
        if home is None:  # only code that cannot be reached reads a value before it is defined
            return Operand(NO_REGISTER, (), (0,) * len(source.swizzle))
        return home.select(source.swizzle)

    def new_home(self, value: Instr) -> int:
        register = self.program.new_register()
        self.homes[value] = Operand(register, IDENTITY[value.components])
        return register

    def define(self, value: Instr, operation: Operation, operands: list[Operand]) -> Instruction:
        return self.emit(operation, operands, self.new_home(value), IDENTITY[value.components])

    def emit(
        self,
        operation: Operation,
        operands: list[Operand],
        target: int = NO_REGISTER,
        lanes: tuple[int, ...] = (),
    ) -> Instruction:
        words: set[int] = set()
        for operand in operands:
            if len(words.union(operand.constants)) > MAX_CONSTANT_WORDS:
                self._move_to_register(operand)
            words.update(operand.constants)
        instruction = Instruction(operation, operands, target, lanes)
        self.program.code.append(instruction)
        return instruction

    def _move_to_register(self, operand: Operand) -> None:
        register, lanes = self.program.new_register(), IDENTITY[operand.width]
        self.emit(MOV, [Operand(NO_REGISTER, (), operand.constants)], register, lanes)
        operand.register, operand.swizzle, operand.constants = register, lanes, ()
