"""Value numbering by lane: do not compute a lane that is already in some other vector.

It also finds the lanes that repeat within one instruction, as in arithmetic on splats. Exact code
is left to `cse`, so that its shape does not depend on what surrounds it.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.passes.analysis.changes import BY_NUMBERING, unseen_instructions
from nirkit.passes.analysis.lanes import Scalar, gather, is_move, is_per_lane, origin
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass("cse-lanes", "Reuse single lanes that were computed before.", CONTROL_FLOW)
def cse_lanes(function: Function, context: Context) -> bool:
    # Two lanes can only have become equal if one of them has changed.
    unseen = unseen_instructions(function, context, BY_NUMBERING)
    opcodes = {instr.op for instr in unseen if isinstance(instr, Alu)}
    if not opcodes:
        return False
    require_dominance(function)
    numbering = _Numbering()
    progress = False
    for instr in function.instructions():
        numbering.number(instr)
        if not isinstance(instr, Alu) or instr.op not in opcodes or not is_per_lane(instr):
            continue
        if instr.exact or instr.components > 4 or instr.first_use is None:
            continue
        if _is_only_reader(instr):
            numbering.passed_over.add(instr)
            continue
        keys = [_lane_key(instr, lane) for lane in range(instr.components)]
        new = numbering.enter(instr, keys)
        if len(new) < len(keys):
            _compute_only(instr, new, keys, numbering)
            progress = True
    return progress


def _is_only_reader(alu: Alu) -> bool:
    """Whether it alone reads some computed value, each lane once. Then no lane of it has a twin."""
    for src in alu.srcs:
        value = src.value
        if value.has_one_use() and not isinstance(value, Const):
            if not (isinstance(value, Alu) and is_move(value)) and src.is_whole():
                return True
    return False


class _Numbering:
    """Gives each value 16 numbers, one for each lane, starting at its `mark`."""

    def __init__(self) -> None:
        self.next = 0
        self.known: dict[object, Scalar] = {}
        self.passed_over: set[Instr] = set()  # entered only if an operand gains a second reader

    def number(self, value: Instr) -> None:
        value.mark = self.next
        self.next += 16

    def enter(self, alu: Alu, keys: list[object]) -> list[int]:
        """Gives the lanes that were not computed before."""
        new: list[int] = []
        for lane, key in enumerate(keys):
            found = self.known.get(key)
            if found is None or not dominates(found[0].block, alu.block):
                self.known[key] = (alu, lane)
                new.append(lane)
        return new

    def note_second_reader(self, value: Instr) -> None:
        use = value.first_use
        if use is not None and use.user in self.passed_over and isinstance(use.user, Alu):
            reader = use.user
            self.passed_over.remove(reader)
            self.enter(reader, [_lane_key(reader, lane) for lane in range(reader.components)])


def _lane_key(alu: Alu, lane: int) -> object:
    numbers = [alu.op.number << 8 | alu.operand_bit_size()]
    for src in alu.srcs:
        value, source_lane = origin(src.value, src.swizzle[lane])
        if isinstance(value, Const):
            numbers.append(-1 - value.values[source_lane])
        else:
            numbers.append(value.mark + source_lane)
    if alu.op.commutative and numbers[1] > numbers[2]:
        numbers[1], numbers[2] = numbers[2], numbers[1]
    return tuple(numbers)


def _compute_only(alu: Alu, new: list[int], keys: list[object], numbering: _Numbering) -> None:
    builder, known = before(alu), numbering.known
    if new:
        rest = builder.apply(alu.op, [Lanes(s.value, s.select(tuple(new))) for s in alu.srcs])
        rest.flags = alu.flags
        numbering.number(rest)
        for position, lane in enumerate(new):
            known[keys[lane]] = (rest, position)
    scalars = [known[key] for key in keys]
    for value, _ in scalars:
        value.flags = value.flags.merged(alu.flags)
        numbering.note_second_reader(value)
    result = builder.mov(gather(builder, scalars))
    if all(result is not value for value, _ in scalars):
        numbering.number(result)
    alu.replace_with(result)
