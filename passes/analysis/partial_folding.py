"""Folding for analyses that know the values of some instructions, though those are no constants."""

from __future__ import annotations

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.passes.analysis.folding import fold

Known = tuple[int, ...] | None  # the bits of each lane of a value, or None if they are not known


def may_ignore_operand(alu: Alu) -> bool:
    """Whether one operand can make another irrelevant, as false does in an `and`."""
    name = alu.op.name
    return alu.components == 1 and (
        name == "bcsel" or (alu.bit_size == 1 and name in ("iand", "ior"))
    )


def fold_known(alu: Alu, known: list[Known], exact: bool, controls: FloatControls) -> Known:
    """The result, given what is known of the value that each source reads."""
    operands: list[Lanes] = []
    for src, values in zip(alu.srcs, known, strict=True):
        if values is None:
            return _fold_without_all(alu, known) if may_ignore_operand(alu) else None
        operands.append(Lanes(Const(src.value.bit_size, values), src.swizzle))
    return fold(alu.op, alu.operand_bit_size(), operands, exact, controls)


def _fold_without_all(alu: Alu, known: list[Known]) -> Known:
    lanes: list[Known] = []
    for src, values in zip(alu.srcs, known, strict=True):
        lanes.append(None if values is None else (values[src.swizzle[0]],))
    if alu.op.name == "bcsel":
        return None if lanes[0] is None else lanes[1 if lanes[0] == (1,) else 2]
    deciding = (int(alu.op.name == "ior"),)
    return deciding if deciding in lanes else None
