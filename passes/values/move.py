"""Move cheap instructions down their block to their first use, so that their results live briefly.

What only later blocks use goes to the end, and a branch's condition goes last of all, where a back
end can keep it in a flag. The argument picks the kinds, as in `move=comparisons+load_ubo`. Moving
into another block is the job of `sink`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Block, Branch, Instr, Phi
from nirkit.ir.core.instructions import Alu, Const, Deref, Intrinsic, LoadSymbol, Undef
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.ops.effects import is_convergent, is_pure, read_modes
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.arguments import argument_words
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_LOADS: Final = {
    "load_input": modes.SHADER_IN | modes.SYSTEM,
    "load_ubo": modes.UBO | modes.CONSTANT,
    "load_uniform": modes.UNIFORM | modes.PUSH_CONST,
    "load_ssbo": modes.SSBO | modes.GLOBAL,
}
_KINDS: Final = ("const_undef", "copies", "comparisons", "alu", *_LOADS)


@function_pass("move", "Move cheap instructions down to their first use.", CONTROL_FLOW)
def move(function: Function, context: Context) -> bool:
    kinds = set(argument_words(context, _KINDS) or _KINDS)
    return any([_reorder(block, kinds) for block in function.blocks()])


def _reorder(block: Block, kinds: set[str]) -> bool:
    """Each `mark` becomes the position of the instruction before which this one belongs."""
    jump = block.jump
    instrs = [i for i in block.instructions() if not isinstance(i, Phi) and i is not jump]
    end = len(instrs)
    for position in range(end - 1, -1, -1):
        instr = instrs[position]
        is_movable = instr.first_use is not None and _is_movable(instr, kinds)
        instr.mark = _first_need(instr, end) if is_movable else position
    order = sorted([(instr.mark, position) for position, instr in enumerate(instrs)])
    if all([position == old for position, (_, old) in enumerate(order)]):
        return False
    cursor: Instr | None = jump
    for mark, position in reversed(order):
        instr = instrs[position]
        if mark != position:
            instr.detach()
            block.insert(instr, cursor)
        cursor = instr
    return True


def _first_need(value: Instr, end: int) -> int:
    first, is_condition = end + 2, False
    for use in value.uses():
        user = use.user
        if user.block is not value.block or isinstance(user, Phi) or user is value.block.jump:
            continue
        if isinstance(user, Branch):
            is_condition = True
        else:
            first = min(first, user.mark)
    return first if first < end + 2 else end + is_condition


def _is_movable(instr: Instr, kinds: set[str]) -> bool:
    if not is_pure(instr) or is_convergent(instr):
        return False
    if isinstance(instr, (Const, Undef, LoadSymbol)):
        return "const_undef" in kinds
    if isinstance(instr, Intrinsic):
        read = read_modes(instr) or modes.SYSTEM * (not instr.srcs)
        return any([read & loaded != 0 for kind, loaded in _LOADS.items() if kind in kinds])
    if isinstance(instr, Alu) and is_move(instr):
        return "copies" in kinds
    if isinstance(instr, Alu) and instr.op.result_type == "bool" and len(instr.srcs) == 2:
        return "comparisons" in kinds
    # With two operands that vary, moving it would keep two values alive in place of one.
    operands = {src.value for src in instr.srcs if not isinstance(src.value, Const)}
    return isinstance(instr, (Alu, Deref)) and "alu" in kinds and len(operands) < 2
