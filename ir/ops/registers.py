"""Registers, which take the place of phis once a driver has left SSA."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.op_info import HAS_WRITE_MASK, REMOVABLE
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.define import ANY, DATA, INT, define
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import (
    BASE,
    BIT_SIZE,
    DIVERGENT,
    LEGACY_FABS,
    LEGACY_FNEG,
    LEGACY_FSAT,
    NUM_ARRAY_ELEMS,
    NUM_COMPONENTS,
)

if TYPE_CHECKING:
    from nirkit.ir.ops.machine import Machine, Pointer, Vector

# Two declarations with the same indices are two registers, so it must not count as pure.
_DECLARATION: Final = define(
    "decl_reg",
    lambda m, op: [Bits(m.domain, m.domain.integer(0, op.bit_size), op.bit_size)],
    "Declare a register, or an array of them. The result only names it.",
    result=INT,
    indices=(NUM_COMPONENTS, NUM_ARRAY_ELEMS, BIT_SIZE, DIVERGENT),
    traits=REMOVABLE,
    reads=modes.FUNCTION_TEMP,
)


def _locate(m: Machine, op: Intrinsic, position: int, element: Bits | None) -> Pointer:
    declared = op.srcs[position].value
    if not isinstance(declared, Intrinsic) or declared.info is not _DECLARATION:
        raise m.unsupported(f"@{op.info.name} of something that is no @decl_reg")
    stride = declared[NUM_COMPONENTS] * (declared[BIT_SIZE] // 8 or 4)
    index = Bits(m.domain, m.domain.integer(0, 64), 64) if element is None else element.resize(64)
    start = m.storage_of(declared, stride * max(declared[NUM_ARRAY_ELEMS], 1))
    return m.at_offset(start, (index + op[BASE]) * stride, op)


def _load(m: Machine, op: Intrinsic, register: Bits, element: Bits | None = None) -> Vector:
    """Read the register, at `base` plus any `element`."""
    value = m.load(_locate(m, op, 0, element), op)
    for index, opcode in ((LEGACY_FABS, "fabs"), (LEGACY_FNEG, "fneg")):
        value = m.compute(OPCODES[opcode], [value]) if op[index] else value
    return value


def _store(
    m: Machine, op: Intrinsic, value: Vector, register: Bits, element: Bits | None = None
) -> None:
    """Write the lanes in `wrmask` of the register, at `base` plus any `element`."""
    value = m.compute(OPCODES["fsat"], [value]) if op[LEGACY_FSAT] else value
    m.store(_locate(m, op, 1, element), value, op)


for _suffix, _element in (("", {}), ("_indirect", {"element": INT})):
    _both: dict[str, Any] = {"undefined": "the element is out of range"}
    define(
        f"load_reg{_suffix}",
        _load,
        sources={"register": INT} | _element,
        result=ANY,
        indices=(BASE, LEGACY_FABS, LEGACY_FNEG),
        traits=REMOVABLE,
        reads=modes.FUNCTION_TEMP,
        **_both,
    )
    define(
        f"store_reg{_suffix}",
        _store,
        sources={"value": DATA, "register": INT} | _element,
        indices=(BASE, LEGACY_FSAT),
        traits=HAS_WRITE_MASK,
        writes=modes.FUNCTION_TEMP,
        **_both,
    )
