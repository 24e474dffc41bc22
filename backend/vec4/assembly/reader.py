"""Read assembly text, and check all that can be checked without the interface."""

from __future__ import annotations

import re
from typing import Final

from nirkit.backend.vec4 import operations as ops
from nirkit.backend.vec4.assembly.attributes import is_valid_attribute
from nirkit.backend.vec4.assembly.writer import VERSION
from nirkit.backend.vec4.machine import (
    LANES,
    LETTERS,
    MAX_CONSTANT_WORDS,
    MAX_REGISTERS,
    NO_REGISTER,
    Instruction,
    Operand,
    Program,
)
from nirkit.ir.core.numbers import float_to_bits
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.alu.table import OPCODES

_START: Final = re.compile(r"\ufeff?(?:\s|//[^\n]*\n)*+vec4_version\b")
_SETTING: Final = re.compile(r"\s*(\w+)\s*:\s*(\d{1,9})\s*", re.ASCII)
_MNEMONIC: Final = re.compile(r"\s*(\w+)(?:\.([xyzw]{1,4}))?(\.sat)?(?![\w.])", re.ASCII)
_LANES: Final = re.compile(r"\s*([rs])(\d{1,7})\.([xyzw]{1,4})\b", re.ASCII)
_CONSTANTS: Final = re.compile(r"\s*#(?:\(([^()]*)\)|([\w.+-]+))", re.ASCII)
_INTEGER: Final = re.compile(r"-?\d{1,10}|0x[0-9a-fA-F]{1,8}", re.ASCII)
_FLOAT: Final = re.compile(r"-?\d{1,40}(?:\.\d{0,60})?(?:e[+-]?\d{1,3})?", re.ASCII)
_ROLE: Final = re.compile(r"\s*(\w+):", re.ASCII)
_RESOURCE: Final = re.compile(r"\s*\$(\w+)", re.ASCII)
_OFFSET: Final = re.compile(r"\s*([+-]?)\s*(\d{1,10})\b", re.ASCII)
_ATTRIBUTE: Final = re.compile(r"\s+(\w+)=([\w|.]+)", re.ASCII)


class Assembly:
    """`interface` is `.nir` text, with blank lines before it so that its line numbers are true."""

    def __init__(self, lines: list[str], path: str) -> None:
        self.lines = lines
        self.path = path
        self.interface = ""
        self.program = Program()

    def error(self, message: str, line: int, column: int = 0) -> NirError:
        text = self.lines[line - 1]
        column = column or len(text) - len(text.lstrip()) + 1
        return NirError(message, self.path, line, column, text)


def is_assembly(text: str) -> bool:
    return _START.match(text) is not None


def assembly_stats(text: str, path: str) -> dict[str, int]:
    """The counts of instructions, registers, spills and fills."""
    return read_assembly(text, path).program.counts()


def read_assembly(text: str, path: str) -> Assembly:
    lines = text.removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
    assembly = Assembly(lines, path)
    bare = [line.partition("//")[0].rstrip() for line in lines]
    words = [line.lstrip() for line in bare]
    interface = words.index(".interface") if ".interface" in words else len(lines)
    assembly.program.registers = _read_settings(assembly, bare[:interface])
    if ".code" not in words[interface:]:
        raise assembly.error("expected the sections .interface and .code", len(lines))
    code = words.index(".code", interface)
    assembly.interface = "\n" * (interface + 1) + "\n".join(lines[interface + 1 : code]) + "\n"
    for number in range(code + 2, len(lines) + 1):
        if len(assembly.program.code) >= MAX_INSTRUCTIONS:
            raise assembly.error(f"more than {MAX_INSTRUCTIONS} instructions", number)
        if bare[number - 1]:
            assembly.program.code.append(_Line(assembly, bare[number - 1], number).instruction())
    return assembly


def _read_settings(assembly: Assembly, lines: list[str]) -> int:
    """Gives the number of registers."""
    expected = ["vec4_version", "registers"]
    value = 0
    for number, line in enumerate(lines, 1):
        if not line:
            continue
        found = _SETTING.fullmatch(line)
        if not expected or found is None or found[1] != expected[0]:
            wanted = f"`{expected[0]}: N`" if expected else ".interface"
            raise assembly.error(f"expected {wanted}", number)
        value = int(found[2])
        if expected.pop(0) == "vec4_version":
            if value != VERSION:
                message = f"this is version {value} of vec4 assembly; this nirkit reads {VERSION}"
                raise assembly.error(message, number)
        elif not 1 <= value <= MAX_REGISTERS:
            raise assembly.error(f"the machine has 1 to {MAX_REGISTERS} registers", number)
    if expected:
        raise assembly.error(f"expected `{expected[0]}: N`", max(len(lines), 1))
    return value


class _Line:
    def __init__(self, assembly: Assembly, text: str, number: int) -> None:
        self.assembly = assembly
        self.text = text
        self.number = number
        self.at = 0
        self.start = 0  # of the part that an error is about

    def instruction(self) -> Instruction:
        mnemonic = self._take(_MNEMONIC)
        if mnemonic is None or mnemonic[1] not in ops.OPERATIONS:
            raise self._error("expected an operation of the vec4 machine")
        operation = ops.OPERATIONS[mnemonic[1]]
        instruction = Instruction(operation, [])
        instruction.line, instruction.saturate = self.number, mnemonic[3] is not None
        if instruction.saturate and not operation.saturates:
            raise self._error(f"{operation.name} cannot saturate")
        if mnemonic[2] and (
            operation.per_lane or operation.kind == ops.ALU or not operation.writes
        ):
            raise self._error(f"{operation.name} has no result to pick lanes from")
        if operation.writes:
            self._target(instruction, _lanes(mnemonic[2] or ""))
        for letter in operation.signature:
            if operation.writes or instruction.operands:
                self._expect(",")
            instruction.operands.append(self._operand(letter))
            self._check_width(instruction, letter)
        while operation.kind == ops.TEXTURE and self._skip(","):
            instruction.operands.append(self._texture_operand())
        if len({w for each in instruction.operands for w in each.constants}) > MAX_CONSTANT_WORDS:
            raise self._error(f"an instruction holds at most {MAX_CONSTANT_WORDS} constant words")
        self._attributes(instruction)
        return instruction

    def _target(self, instruction: Instruction, picks: tuple[int, ...]) -> None:
        target = self._lanes_of("r")
        lanes = target.swizzle
        if list(lanes) != sorted(set(lanes)):
            raise self._error("a write mask names each lane once, in the order xyzw")
        operation = instruction.operation
        wanted = 1 if operation.kind == ops.ALU and not operation.per_lane else len(picks)
        if wanted and len(lanes) != wanted:
            raise self._error(f"expected a write mask of {wanted} lanes, not {len(lanes)}")
        instruction.target, instruction.lanes = target.register, lanes
        instruction.picks = picks or tuple(range(len(lanes)))

    def _operand(self, letter: str) -> Operand:
        if letter == ops.SLOT:
            return self._lanes_of("s")
        if letter == ops.ADDRESS:
            return self._address()
        if letter == ops.RESOURCE:
            return self._resource()
        negate = letter == ops.FLOAT and self._skip("-")
        absolute = letter == ops.FLOAT and self._skip("|")
        operand = self._value()
        operand.negate, operand.absolute = negate, absolute
        if absolute:
            self._expect("|")
        return operand

    def _check_width(self, instruction: Instruction, letter: str) -> None:
        operation, operands = instruction.operation, instruction.operands
        wanted = operands[-1].width
        if operation.per_lane:
            wanted = len(instruction.lanes)
        elif operation.kind == ops.ALU:
            wanted = OPCODES[operation.nir_name].source_sizes[len(operands) - 1]
        elif operation is ops.SPILL:
            wanted = len(set(operands[0].swizzle))
        elif letter == ops.BUFFER or operation.conditional:
            wanted = 1
        if operands[-1].width != wanted:
            raise self._error(f"expected {wanted} lanes, not {operands[-1].width}")

    def _texture_operand(self) -> Operand:
        role = self._take(_ROLE)
        if role is None:
            raise self._error("expected a role, as in `coord:r0.xy`")
        operand = self._resource() if role[1] in ("texture", "sampler") else self._value()
        operand.role = role[1]
        return operand

    def _address(self) -> Operand:
        self._expect("[")
        has_index = _LANES.match(self.text, self.at) is not None
        address = self._index() if has_index else Operand(NO_REGISTER)
        offset = self._take(_OFFSET)
        if offset is not None:
            address.offset = int(offset[1] + offset[2])
        if not (has_index or offset) or abs(address.offset) > 1 << 31:
            raise self._error("expected an address, such as [16] or [r0.x+16]")
        self._expect("]")
        address.is_address = True
        return address

    def _resource(self) -> Operand:
        name = self._take(_RESOURCE)
        if name is None:
            raise self._error("expected something that the interface declares, such as $albedo")
        operand = Operand(NO_REGISTER)
        if self._skip("["):
            operand = self._index()
            self._expect("]")
        operand.resource = name[1]
        return operand

    def _index(self) -> Operand:
        operand = self._value()
        if operand.width != 1:
            raise self._error("an index is one lane")
        return operand

    def _value(self) -> Operand:
        found = self._take(_CONSTANTS)
        if found is None:
            return self._lanes_of("r")
        words = (found[2] or found[1]).split()
        if not 1 <= len(words) <= LANES:
            raise self._error(f"a constant has 1 to {LANES} lanes")
        return Operand(NO_REGISTER, (), tuple([self._word(word) for word in words]))

    def _word(self, text: str) -> int:
        if _INTEGER.fullmatch(text):
            value = int(text, 16 if "x" in text else 10)
            if -(1 << 31) <= value < 1 << 32:
                return value & 0xFFFFFFFF
        elif _FLOAT.fullmatch(text) and not text.lstrip("-").isdigit():
            return float_to_bits(float(text), 32)
        raise self._error("expected a 32-bit constant, such as 1, 0.5 or 0xff")

    def _lanes_of(self, file: str) -> Operand:
        found = self._take(_LANES)
        if found is None or found[1] != file:
            what = "a register" if file == "r" else "a spill slot"
            raise self._error(f"expected lanes of {what}, such as {file}0.xy")
        number, count = int(found[2]), self.assembly.program.registers
        if file == "r" and number >= count:
            raise self._error(f"there is no r{number}: the machine has {count} registers")
        operand = Operand(number if file == "r" else NO_REGISTER, _lanes(found[3]))
        operand.slot = number if file == "s" else -1
        return operand

    def _attributes(self, instruction: Instruction) -> None:
        takes_any = instruction.operation.kind in (ops.INTRINSIC, ops.TEXTURE, ops.SPECIAL)
        found = self._take(_ATTRIBUTE)
        while found is not None:
            if not (takes_any and is_valid_attribute(found[1], found[2])):
                raise self._error(f"{instruction.operation.name} cannot take {found[1]}={found[2]}")
            instruction.attributes[found[1]] = found[2]
            found = self._take(_ATTRIBUTE)
        if self.at < len(self.text):
            raise self._error("expected the end of the line")

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        self.start = self.at
        found = pattern.match(self.text, self.at)
        if found is not None:
            self.at = found.end()
        return found

    def _skip(self, mark: str) -> bool:
        at = self._after_spaces(self.at)
        if self.text.startswith(mark, at):
            self.at = at + 1
        return self.at == at + 1

    def _expect(self, mark: str) -> None:
        if not self._skip(mark):
            self.start = self.at
            raise self._error(f"expected `{mark}`")

    def _after_spaces(self, at: int) -> int:
        while at < len(self.text) and self.text[at] in " \t":
            at += 1
        return at

    def _error(self, message: str) -> NirError:
        return self.assembly.error(message, self.number, self._after_spaces(self.start) + 1)


def _lanes(letters: str) -> tuple[int, ...]:
    return tuple([LETTERS.index(letter) for letter in letters])
