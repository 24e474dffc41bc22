"""SPIR-V's grammar: instructions, enumerations and extended sets, each decoded on first use.

Opcode numbers are constants in `khronos.op`. Operand kinds are Khronos's names (`IdRef`,
`LiteralString`, `ImageOperands`), followed by `?` if optional and `*` if repeated.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.spirv.khronos import tables

GLSL_STD_450: Final = "GLSL.std.450"

_PAIRS: Final = {
    "PairLiteralIntegerIdRef": ["LiteralInteger", "IdRef"],
    "PairIdRefLiteralInteger": ["IdRef", "LiteralInteger"],
    "PairIdRefIdRef": ["IdRef", "IdRef"],
}


class Instruction:
    """`operands` leaves out the result type and the result; `category` is Khronos's class."""

    def __init__(self, opcode: int, name: str, category: str, kinds: list[str]) -> None:
        self.opcode = opcode
        self.name = name
        self.category = category
        self.has_type = "IdResultType" in kinds
        self.has_result = "IdResult" in kinds
        self.operands = kinds[int(self.has_type) + int(self.has_result) :]


class Enumeration:
    """`values` knows every alias of a name; `names` gives the preferred one."""

    def __init__(self, kind: str) -> None:
        self.is_mask = kind in tables.MASKS
        self.names: dict[int, str] = {}
        self.values: dict[str, int] = {}
        self.parameters: dict[int, list[str]] = {}
        for line in tables.ENUMERATIONS[kind].splitlines():
            fields = line.split()
            value = int(fields[0])
            names = fields[1].split(",")
            self.names[value] = names[0]
            self.parameters[value] = fields[2:]
            for name in names:
                self.values[name] = value

    def parameters_of(self, word: int) -> list[str]:
        """The kinds of the operands that follow `word`; for a mask, lowest bit first."""
        if not self.is_mask:
            return self.parameters.get(word, [])
        kinds: list[str] = []
        while word:
            lowest = word & -word
            kinds += self.parameters.get(lowest, [])
            word ^= lowest
        return kinds


class ExtendedSet:
    """An extended instruction set. One that the tables lack is empty."""

    def __init__(self, name: str) -> None:
        self.instructions: dict[int, Instruction] = {}
        self.numbers: dict[str, int] = {}
        for line in tables.EXTENDED_SETS.get(name, "").splitlines():
            fields = line.split()
            number = int(fields[0])
            self.instructions[number] = Instruction(number, fields[1], name, fields[2:])
            self.numbers[fields[1]] = number


_instructions: Final[dict[int, Instruction]] = {}
_opcodes: Final[dict[str, int]] = {}
_enumerations: Final[dict[str, Enumeration]] = {}
_extended_sets: Final[dict[str, ExtendedSet]] = {}


def instruction(opcode: int) -> Instruction | None:
    found = _instructions.get(opcode)
    if found is None and opcode in tables.INSTRUCTIONS:
        fields = tables.INSTRUCTIONS[opcode].split()
        name = fields[0].partition(",")[0]
        found = _instructions[opcode] = Instruction(opcode, name, fields[1], fields[2:])
    return found


def instruction_named(name: str) -> Instruction | None:
    """The instruction called `name`, such as `OpLoad`, or that stored text may know by that name.

    Khronos renames an instruction when a vendor's extension becomes a common one.
    """
    if not _opcodes:
        for opcode, row in tables.INSTRUCTIONS.items():
            for alias in row.partition(" ")[0].split(","):
                _opcodes[alias] = opcode
    return instruction(_opcodes.get(name, -1))


def enumeration(kind: str) -> Enumeration:
    """The enumeration called `kind`, such as `Decoration`."""
    found = _enumerations.get(kind)
    if found is None:
        found = _enumerations[kind] = Enumeration(kind)
    return found


def extended_set(name: str) -> ExtendedSet:
    found = _extended_sets.get(name)
    if found is None:
        found = _extended_sets[name] = ExtendedSet(name)
    return found


def word_kinds(operands: list[str], words: list[int]) -> list[str] | None:
    """The kind of each of `words`, or None if they do not fit `operands`.

    Quantifiers, pairs and the parameters of enumerants are expanded, so a word is an ID exactly
    when its kind starts with `Id`. The literals of OpSwitch are taken to be one word each.
    """
    kinds: list[str] = []
    pending = operands[::-1]
    while pending:
        kind = pending.pop()
        is_optional = kind.endswith(("?", "*"))
        if len(kinds) == len(words):
            if is_optional:
                continue
            return None
        if kind.endswith("*") or kind == "LiteralContextDependentNumber":
            pending.append(kind.rstrip("*") + "*")
        if is_optional:
            kind = kind[:-1]
        if kind in _PAIRS:
            pending += _PAIRS[kind][::-1]
            continue
        word = words[len(kinds)]
        kinds.append(kind)
        if kind == "LiteralString" and word >> 24:
            pending.append(kind)
        elif kind in tables.ENUMERATIONS:
            pending += enumeration(kind).parameters_of(word)[::-1]
    return kinds if len(kinds) == len(words) else None
