"""Keep virtual registers in spill slots: fill before each read, and spill after each write."""

from __future__ import annotations

from nirkit.backend.vec4.machine import NO_REGISTER, Instruction, Operand, Program
from nirkit.backend.vec4.operations import FILL, MOV, SPILL


def spill(program: Program, slots: dict[int, int]) -> None:
    """`slots` gives the slot of each register that is to go."""
    code: list[Instruction] = []
    for instruction in program.code:
        target, lanes, operands = instruction.target, instruction.lanes, instruction.operands
        is_move = instruction.operation is MOV
        if is_move and operands[0].register in slots and target not in slots:
            source = _slot(slots[operands[0].register], operands[0].swizzle)
            code.append(Instruction(FILL, [source], target, lanes))
            continue
        _fill_operands(program, operands, slots, code)
        if target not in slots:
            code.append(instruction)
        elif is_move:
            code.append(Instruction(SPILL, [_slot(slots[target], lanes), operands[0]]))
        else:
            instruction.target = program.new_register()
            result = Operand(instruction.target, lanes)
            code += [instruction, Instruction(SPILL, [_slot(slots[target], lanes), result])]
    program.code = code


def _fill_operands(
    program: Program, operands: list[Operand], slots: dict[int, int], code: list[Instruction]
) -> None:
    for operand in operands:
        register = operand.register
        if register in slots:
            readers = [each for each in operands if each.register == register]
            lanes = tuple(sorted({lane for each in readers for lane in each.swizzle}))
            temporary = program.new_register()
            code.append(Instruction(FILL, [_slot(slots[register], lanes)], temporary, lanes))
            for reader in readers:
                reader.register = temporary


def _slot(number: int, lanes: tuple[int, ...]) -> Operand:
    operand = Operand(NO_REGISTER, lanes)
    operand.slot = number
    return operand
