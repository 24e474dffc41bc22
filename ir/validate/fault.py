"""How the validator names a value, and points at an instruction."""

from __future__ import annotations

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu, Deref, Intrinsic
from nirkit.ir.errors import NirError


def fault(instr: Instr, message: str, source: int = -1) -> NirError:
    """`source` is the position of the source that is to blame, if one is."""
    error = NirError(message, line=instr.line)
    error.source = source
    return error


def is_logical_pointer(value: Instr) -> bool:
    """Whether it is a deref with no address, which cannot be computed with, stored or selected."""
    return isinstance(value, Deref) and value.bit_size != 64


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


def expect_sources(instr: Instr, count: int, name: str) -> None:
    if len(instr.srcs) != count:
        raise fault(
            instr, f"{name} takes {count} source{'s' * (count != 1)}, not {len(instr.srcs)}"
        )
