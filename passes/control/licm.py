"""Move arithmetic that is the same in every iteration to before its loop.

A hoisted value occupies a register for the whole loop. So an expression moves only if it is worth
that, and only while the loop's allowance of further lanes lasts. Only what runs in every iteration
is moved, and derivatives, samples and subgroup operations never are. What may be undefined, such as
a conversion or a load from a buffer, moves only if the first iteration is sure to run it anyway.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Block, Instr, Loop
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.control import constructs, loops_within
from nirkit.ir.edit.dominance import require_cfg
from nirkit.ir.ops.speculation import can_speculate
from nirkit.passes.analysis.bound_buffers import BoundBuffers, with_buffers_read
from nirkit.passes.analysis.loops import sure_blocks
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MIN_OPERATIONS: Final = 2  # that an expression must save, if it takes a further register
_MAX_LANES: Final = 8  # that hoisting may keep alive through one loop


@function_pass("licm", "Move loop-invariant arithmetic out of loops.", CONTROL_FLOW)
def licm(function: Function, context: Context) -> bool:
    progress, buffers = False, BoundBuffers()
    for loop in loops_within(function.body):
        require_cfg(function)
        sure = sure_blocks(loop, FloatControls(function.shader))
        if _hoist(loop, _invariant_instructions(loop, sure, buffers)):
            progress = True
    return progress


def _hoist(loop: Loop, invariant: dict[Instr, int]) -> bool:
    chosen: set[Instr] = set()
    allowance = _MAX_LANES - _lanes_hoisted(loop)
    for instr, operations in invariant.items():
        is_result = any([use.user not in invariant for use in instr.uses()])
        if is_result and isinstance(instr, Alu) and operations >= _MIN_OPERATIONS:
            if instr.components <= allowance:
                allowance -= instr.components
                chosen.add(instr)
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
    if not isinstance(instr, Alu) or instr.op.result_type == "any":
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
