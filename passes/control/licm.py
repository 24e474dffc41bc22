"""Move arithmetic that is the same in every iteration to before its loop.

A hoisted value occupies a register for the whole loop. So an expression moves only if it is worth
that, and only while the loop's allowance of further lanes lasts. Only what runs in every iteration
and cannot fault is moved; derivatives, samples and subgroup operations never are.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr, Loop
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.control import constructs, loops_within
from nirkit.ir.edit.dominance import require_cfg
from nirkit.ir.ops.effects import can_speculate
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_MIN_OPERATIONS: Final = 2  # that an expression must save, if it takes a further register
_MAX_LANES: Final = 8  # that hoisting may keep alive through one loop


@function_pass("licm", "Move loop-invariant arithmetic out of loops.", CONTROL_FLOW)
def licm(function: Function, context: Context) -> bool:
    progress = False
    for loop in loops_within(function.body):
        require_cfg(function)
        if _hoist(loop):
            progress = True
    return progress


def _hoist(loop: Loop) -> bool:
    invariant = _invariant_instructions(loop)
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


def _invariant_instructions(loop: Loop) -> dict[Instr, int]:
    """In program order, each with the length of the chain of operations that ends in it."""
    top = loop.body.first.index
    invariant: dict[Instr, int] = {}
    for block in [loop.body.first] + [construct.after for construct in constructs(loop.body)]:
        for instr in block.instructions():
            operations = 0
            for src in instr.srcs:
                if src.value in invariant:
                    operations = max(operations, invariant[src.value])
                elif src.value.block.index >= top:
                    break
            else:
                if can_speculate(instr):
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
