"""Derivatives across a quad of pixels, and the ways for a pixel to give up."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Final

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import CONDITION, CONVERGENT, ENDS, FIRST_SOURCE, REMOVABLE, ValueType
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.define import BOOL, FLOATS, define, intrinsic
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.indices import FAST_MATH

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Vector

# The bits of an invocation's number that are its column and its row in the quad.
_X: Final = 1
_Y: Final = 2

# For each width, the two derivatives whose sizes it adds.
SLOPES: Final[dict[str, tuple[str, str]]] = {}


def _difference(axis: int, coarse: bool, m: Machine, op: Intrinsic, value: Vector) -> Vector:
    if m.stage != "fragment":
        raise m.unsupported(f"@{op.info.name} outside a fragment shader")
    low = m.invocation() & ~(_X | _Y if coarse else axis)
    high = low | axis
    slopes = m.compute(OPCODES["fsub"], [m.value_in(high, value), m.value_in(low, value)])
    both_run = m.is_active(low) & m.is_active(high)
    return [select(both_run, slope, m.undefined(op.bit_size)) for slope in slopes]


def _width(coarse: bool, m: Machine, op: Intrinsic, value: Vector) -> Vector:
    slopes = [_difference(axis, coarse, m, op, value) for axis in (_X, _Y)]
    return m.compute(OPCODES["fadd"], [m.compute(OPCODES["fabs"], [each]) for each in slopes])


for _suffix, _coarse, _where in (
    ("", False, ", fine or coarse as the hardware likes"),
    ("_fine", False, ", in this pixel's own row or column"),
    ("_coarse", True, ", the same for the whole quad"),
):
    for _name, _meaning, _doc in (
        ("ddx", partial(_difference, _X, _coarse), "The change to the right"),
        ("ddy", partial(_difference, _Y, _coarse), "The change downward"),
        ("fwidth", partial(_width, _coarse), "`abs(ddx) + abs(ddy)`"),
    ):
        define(
            _name + _suffix,
            _meaning,
            f"{_doc}{_where}.",
            sources={"value": FLOATS},
            result=ValueType("float", like=FIRST_SOURCE),
            indices=(FAST_MATH,),
            traits=REMOVABLE | CONVERGENT,
        )
    SLOPES["fwidth" + _suffix] = ("ddx" + _suffix, "ddy" + _suffix)


def _chosen(m: Machine, condition: Bits | None) -> Bits:
    return Bits(m.domain, m.domain.integer(1, 1), 1) if condition is None else ~condition.equals(0)


def _terminate(m: Machine, op: Intrinsic, condition: Bits | None = None) -> None:
    """Discard the pixel, and stop."""
    m.terminate(_chosen(m, condition))


def _demote(m: Machine, op: Intrinsic, condition: Bits | None = None) -> None:
    """Discard the pixel, and run on as a helper, which writes no memory."""
    m.demote(_chosen(m, condition))


_IF: Final = {"condition": ValueType("bool", (1, 32), 1, CONDITION)}
for _name, _give_up in (("terminate", _terminate), ("discard", _terminate), ("demote", _demote)):
    define(_name, _give_up, traits=ENDS)
    define(f"{_name}_if", _give_up, sources=_IF, traits=ENDS)


@intrinsic(result=BOOL, traits=REMOVABLE | CONVERGENT, reads=modes.OTHER)
def is_helper_invocation(m: Machine, op: Intrinsic) -> Vector:
    """Whether it runs only for its neighbours' derivatives, by now."""
    return [m.is_helper().resize(op.bit_size, signed=True)]
