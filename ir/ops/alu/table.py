"""Every ALU opcode by name. The validator, folder, interpreter and prover all read this table."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, Final

from nirkit.ir.core.opcode import Opcode
from nirkit.ir.ops.alu import (  # noqa: F401 (importing a topic defines its opcodes)
    bitwise,
    comparison,
    compound,
    conversion,
    floating,
    hardware,
    integer,
    movement,
    packing,
)
from nirkit.ir.ops.alu.define import ALL_SIZES, DEFINED, define

OPCODES: Final[dict[str, Opcode]] = DEFINED

# What the flag IN_RANGE applies to: SPIR-V defines these for fewer operands than the table does.
SHIFTS: Final = frozenset([OPCODES[name] for name in ("ishl", "ishr", "ushr")])
REMAINDERS: Final = frozenset([OPCODES[name] for name in ("irem", "imod")])
RANGED: Final = SHIFTS | REMAINDERS
# These give an undefined result, with no flag, for a field that does not fit.
FIELDS: Final = frozenset(
    [OPCODES[name] for name in ("ubitfield_extract", "ibitfield_extract", "bitfield_insert")]
)

_VEC: Final[dict[int, Opcode]] = {1: OPCODES["mov"]} | {
    lanes: OPCODES[f"vec{lanes}"] for lanes in movement.VECTOR_SIZES
}
_LATER_NUMBERS: Final = itertools.count(len(OPCODES))
_UNKNOWN: Final[dict[tuple[str, int], Opcode]] = {}


def vec_opcode(lanes: int) -> Opcode:
    """The opcode that gathers `lanes` scalars: `mov` for one."""
    return _VEC[lanes]


def add_opcode(name: str, signature: str, meaning: Callable[..., Any]) -> None:
    """A plug-in's. Its number must not be one that an unknown opcode has taken."""
    define(name, signature, meaning)
    OPCODES[name].number = next(_LATER_NUMBERS)


def unknown_opcode(name: str, source_count: int) -> Opcode:
    """A stand-in for an opcode of Mesa's that the table lacks. Its types and sizes say nothing."""
    op = _UNKNOWN.get((name, source_count))
    if op is None:
        number = next(_LATER_NUMBERS)
        types, zeros = ("any",) * source_count, (0,) * source_count
        op = Opcode(name, number, types, zeros, zeros, "any", 0, 0, ALL_SIZES, None, "")
        _UNKNOWN[name, source_count] = op
    return op
