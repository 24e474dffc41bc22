"""Write assembly text. The interface is `.nir` with an empty function."""

from __future__ import annotations

import math
from typing import Final

from nirkit.backend.vec4 import operations as ops
from nirkit.backend.vec4.machine import LETTERS, Instruction, Operand, Program
from nirkit.ir.core.graph import IDENTITY
from nirkit.ir.core.numbers import bits_to_float, bits_to_signed, float_to_bits
from nirkit.ir.core.shader import Shader

VERSION: Final = 1

_MAX_INDENT: Final = 16
_SMALL: Final = 1 << 23  # words nearer to zero than this are no ordinary floats


def write_assembly(program: Program, interface: Shader, registers: int) -> str:
    from nirkit.ir.text.printer import print_shader

    counts = ", ".join([f"{what}: {count}" for what, count in program.counts().items()])
    lines = [f"vec4_version: {VERSION}", f"registers: {registers}", f"// {counts}", ""]
    lines += [".interface", print_shader(interface).rstrip("\n"), "", ".code"]
    depth = 1
    for instruction in program.code:
        operation = instruction.operation
        divides = operation is ops.ELSE or operation is ops.CONTINUING
        if divides or operation is ops.ENDIF or operation is ops.ENDLOOP:
            depth -= 1
        lines.append("    " * min(depth, _MAX_INDENT) + _instruction(instruction))
        if divides or operation is ops.IF or operation is ops.LOOP:
            depth += 1
    return "\n".join(lines) + "\n"


def _instruction(instruction: Instruction) -> str:
    name, parts = instruction.operation.name, []
    if instruction.lanes:
        lanes = instruction.lanes
        instruction.keep_lanes(tuple([lanes.index(lane) for lane in sorted(lanes)]))
        parts.append(f"r{instruction.target}.{_letters(instruction.lanes)}")
        if not instruction.operation.per_lane and instruction.picks != IDENTITY[len(lanes)]:
            name += "." + _letters(instruction.picks)
    if instruction.saturate:
        name += ".sat"
    parts += [_operand(operand) for operand in instruction.operands]
    attributes = "".join([f" {key}={value}" for key, value in instruction.attributes.items()])
    return f"{name} {', '.join(parts)}".rstrip() + attributes


def _operand(operand: Operand) -> str:
    text = ""
    if operand.slot >= 0:
        text = f"s{operand.slot}.{_letters(operand.swizzle)}"
    elif operand.register >= 0:
        text = f"r{operand.register}.{_letters(operand.swizzle)}"
    elif operand.constants:
        words = [_word(word) for word in operand.constants]
        text = f"#{words[0]}" if len(words) == 1 else f"#({' '.join(words)})"
    if operand.is_address:
        offset = f"{operand.offset:+}" if operand.offset else ""
        text = f"[{text}{offset}]" if text else f"[{operand.offset}]"
    elif operand.resource:
        text = f"${operand.resource}[{text}]" if text else f"${operand.resource}"
    text = "-" * operand.negate + (f"|{text}|" if operand.absolute else text)
    return f"{operand.role}:{text}" if operand.role else text


def _word(bits: int) -> str:
    """Whichever of an integer, a short float and hex reads best. All give back the same bits."""
    signed, value = bits_to_signed(bits, 32), bits_to_float(bits, 32)
    if abs(signed) < _SMALL:
        return str(signed)
    if math.isfinite(value) and 1e-6 <= abs(value) < 1e9:
        for digits in range(1, 10):
            short = float(f"{value:.{digits}g}")
            if float_to_bits(short, 32) == bits:
                return repr(short)
    return f"0x{bits:08x}"


def _letters(lanes: tuple[int, ...]) -> str:
    return "".join([LETTERS[lane] for lane in lanes])
