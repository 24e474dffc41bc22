"""Single lanes of values: where one comes from, which are read, and how to gather some."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Undef
from nirkit.ir.edit.builder import Builder
from nirkit.ir.ops.alu.table import vec_opcode

Scalar = tuple[Instr, int]

MOV: Final = vec_opcode(1)
# A vector built lane by lane is one long chain of moves, which is `copy-prop`'s to shorten:
# following all of it from every use would be quadratic.
MAX_HOPS: Final = 8


def is_move(alu: Alu) -> bool:
    """Whether it is a `mov` or a `vecN`."""
    return alu.op.is_move


def is_per_lane(alu: Alu) -> bool:
    """Whether it is arithmetic in which a lane of the result needs only that lane of a source."""
    op = alu.op
    return op.result_size == 0 and op is not MOV and op.known


def origin(value: Instr, lane: int) -> Scalar:
    """The lane that this one is a copy of, looking through `mov` and `vecN`."""
    for _ in range(MAX_HOPS):
        if not (isinstance(value, Alu) and value.op.is_move):
            break
        if value.op is MOV:
            src = value.srcs[0]
            lane = src.swizzle[lane]
        else:
            src = value.srcs[lane]
            lane = src.swizzle[0]
        value = src.value
    return value, lane


def origins(source: Lanes) -> list[Scalar]:
    return [origin(source.value, lane) for lane in source.swizzle]


def same_scalar(a: Scalar, b: Scalar) -> bool:
    if a[0] is b[0] and a[1] == b[1]:
        return True
    left, right = a[0], b[0]
    if isinstance(left, Const) and isinstance(right, Const):
        return left.bit_size == right.bit_size and left.values[a[1]] == right.values[b[1]]
    return False


def from_one_value(scalars: list[Scalar]) -> bool:
    first = scalars[0][0]
    return all(value is first for value, _ in scalars)


def gather(builder: Builder, scalars: list[Scalar]) -> Lanes:
    """The lanes as one operand: a swizzle if that is enough, or else a constant or a `vecN`."""
    if from_one_value(scalars):
        return Lanes(scalars[0][0], tuple([lane for _, lane in scalars]))
    bits = [value.values[lane] for value, lane in scalars if isinstance(value, Const)]
    gathered: Instr
    if len(bits) == len(scalars):
        gathered = builder.const(scalars[0][0].bit_size, tuple(bits))
    elif all(isinstance(value, Undef) for value, _ in scalars):
        gathered = builder.undef(scalars[0][0].bit_size, len(scalars))
    else:
        gathered = builder.vec([Lanes(value, (lane,)) for value, lane in scalars])
    return Lanes(gathered, tuple(range(len(scalars))))


def lanes_read(value: Instr) -> int:
    """A mask of the lanes that some user reads."""
    mask = 0
    use = value.first_use
    while use is not None:
        for lane in use.swizzle:
            mask |= 1 << lane
        use = use.next_use
    return mask
