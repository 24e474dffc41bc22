"""What an ALU operand really reads, behind any `mov` and `vecN`."""

from __future__ import annotations

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.passes.analysis.lanes import MAX_HOPS, is_move


def resolve(operand: Lanes) -> Lanes:
    """The same lanes in the value that they were moved from, as far as there is only one."""
    for _ in range(MAX_HOPS):
        instr = operand.value
        if not (isinstance(instr, Alu) and is_move(instr)):
            break
        srcs = instr.srcs
        if len(srcs) == 1:
            operand = Lanes(srcs[0].value, srcs[0].select(operand.swizzle))
            continue
        origin = srcs[operand.swizzle[0]].value
        for lane in operand.swizzle:
            if srcs[lane].value is not origin:
                return operand
        operand = Lanes(origin, tuple([srcs[lane].swizzle[0] for lane in operand.swizzle]))
    return operand


def constant_lanes(operand: Lanes) -> tuple[int, ...] | None:
    """The bits of each lane, if all of them are constant."""
    instr = operand.value
    if isinstance(instr, Const):
        values = instr.values
        return tuple([values[lane] for lane in operand.swizzle])
    if not (isinstance(instr, Alu) and is_move(instr)):
        return None
    found: list[int] = []
    for lane in operand.swizzle:
        source = resolve(Lanes(instr, (lane,)))
        origin = source.value
        if not isinstance(origin, Const):
            return None
        found.append(origin.values[source.swizzle[0]])
    return tuple(found)


def same_lanes(a: Lanes, b: Lanes) -> bool:
    a, b = resolve(a), resolve(b)
    if a.value is b.value and a.swizzle == b.swizzle:
        return True
    values = constant_lanes(a)
    return values is not None and values == constant_lanes(b)


def is_repeated(lanes: tuple[int, ...]) -> bool:
    """Whether a swizzle, or a constant, is the same in every lane."""
    first = lanes[0]
    for lane in lanes:  # compiled, this is several times quicker than a call of `count`
        if lane != first:
            return False
    return True


def sole_user(instr: Instr) -> Instr | None:
    """The one instruction that uses this value, however many times it does."""
    use = instr.first_use
    if use is None:
        return None
    user = use.user
    while use is not None:
        if use.user is not user:
            return None
        use = use.next_use
    return user
