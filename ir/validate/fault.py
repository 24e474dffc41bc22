"""How the validator names a value, and points at an instruction."""

from __future__ import annotations

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.errors import NirError


def fault(instr: Instr, message: str) -> NirError:
    return NirError(message, line=instr.line)


def describe(value: Instr) -> str:
    if value.name:
        return f"%{value.name}"
    if isinstance(value, Alu):
        kind = value.op.name
    elif isinstance(value, Intrinsic):
        kind = f"@{value.info.name}"
    else:
        kind = type(value).__name__.lower()
    return f"the {kind} on line {value.line}" if value.line else f"the result of {kind}"


def shape(bit_size: int, components: int) -> str:
    return str(bit_size) if components == 1 else f"{bit_size}x{components}"


def expect_shape(user: Instr, value: Instr, bit_size: int, components: int, role: str) -> None:
    if value.bit_size != bit_size or value.components != components:
        found = shape(value.bit_size, value.components)
        raise fault(user, f"{role} must be {shape(bit_size, components)}, but is {found}")
