"""Move arithmetic that is the same in every iteration to before its loop.

A hoisted value occupies a register for the whole loop. So an expression moves while the cost model
has room, and beyond that only a few that save much. Only what runs in every iteration
is moved, and derivatives, samples and subgroup operations never are. What may be undefined, such as
a conversion or a load from a buffer, moves only if the first iteration is sure to run it anyway.

A loop marked `Unroll` is left to the driver, which shares what the copies have in common. Such a
loop often has few trips, or one, and then hoisting only makes values live longer.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Loop
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Block, Instr
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.control import constructs, loops_within
from nirkit.ir.edit.dominance import require_cfg
from nirkit.ir.ops.speculation import can_speculate
from nirkit.passes.analysis.bound_buffers import BoundBuffers, with_buffers_read
from nirkit.passes.analysis.cost import instruction_time
from nirkit.passes.analysis.loops import sure_blocks
from nirkit.passes.analysis.pressure import function_pressure
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MIN_OPERATIONS: Final = 2  # that an expression must save, where registers are short
_SPARE_LANES: Final = 8  # that hoisting may keep alive through a loop, even with no room
_MAX_LANES: Final = 32  # with room, uniform values included


@function_pass("licm", "Move loop-invariant arithmetic out of loops.", CONTROL_FLOW)
def licm(function: Function, context: Context) -> bool:
    progress, buffers = False, BoundBuffers()
    for loop in loops_within(function.body):
        if context.has_driver and "Unroll" in loop.hints:
            continue
        require_cfg(function)
        sure = sure_blocks(loop, FloatControls(function.shader))
        if _hoist(function, loop, _invariant_instructions(loop, sure, buffers)):
            progress = True
    return progress


def _hoist(function: Function, loop: Loop, invariant: dict[Instr, int]) -> bool:
    results: list[Instr] = [
        instr
        for instr, operations in invariant.items()
        if operations and isinstance(instr, Alu)
        if any([use.user not in invariant for use in instr.uses()])
    ]
    if not results:
        return False
    chosen: set[Instr] = set()
    pressure, last = function_pressure(function), loop.bodies[-1].last
    room, spent, lanes = pressure.room(loop.body.first, last), 0, _lanes_hoisted(loop)
    for instr in results:
        registers, needed = pressure.registers(instr), lanes + instr.components
        fits = spent + registers <= room and needed <= _MAX_LANES
        if fits or (invariant[instr] >= _MIN_OPERATIONS and needed <= _SPARE_LANES):
            spent, lanes = spent + registers, needed
            chosen.add(instr)
    pressure.spend(loop.body.first, last, spent)
    for instr in reversed(list(invariant)):
        if instr in chosen:
            chosen.update([src.value for src in instr.srcs if src.value in invariant])
    for instr in invariant:
        if instr in chosen:
            instr.detach()
            loop.before.insert(instr)
    return bool(chosen)


def _invariant_instructions(
    loop: Loop, sure: list[Block], buffers: BoundBuffers
) -> dict[Instr, int]:
    """In program order, each with the length of the chain of operations that ends in it."""
    top = loop.body.first.index
    invariant: dict[Instr, int] = {}
    bound = buffers.after(loop.before)
    for block in sure:
        bound = with_buffers_read(bound, block)
    blocks = [loop.body.first] + [construct.after for construct in constructs(loop.body)]
    for position, block in enumerate(blocks):
        for instr in block.instructions():
            operations = 0
            for src in instr.srcs:
                if src.value in invariant:
                    operations = max(operations, invariant[src.value])
                elif src.value.block.index >= top:
                    break
            else:
                is_sure = position < len(sure) and isinstance(instr, Alu) and instr.op.known
                if is_sure or can_speculate(instr, bound):
                    invariant[instr] = operations + _cost(instr)
    return invariant


def _cost(instr: Instr) -> int:
    if not isinstance(instr, Alu) or not instruction_time(instr):
        return 0
    return _MIN_OPERATIONS if instr.op.approximate or instr.op.compound else 1


def _lanes_hoisted(loop: Loop) -> int:
    """Of the arithmetic at the end of the block before the loop, what the loop reads.

    Counting it stops each further run of the pass from spending the allowance again.
    """
    top, end = loop.body.first.index, loop.after.index
    lanes = 0
    for instr in loop.before.instructions():
        if isinstance(instr, Alu) and any([top <= use.block.index < end for use in instr.uses()]):
            lanes += instr.components
    return lanes
