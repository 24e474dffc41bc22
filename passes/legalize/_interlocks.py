"""One critical section for a fragment shader, where DXC opens one at each ordered access.

An invocation must begin and end it exactly once, so the one section spans all the others, outside
any branch or loop.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Block, Instr
from nirkit.ir.core.instructions import Opaque
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import after, at_end, at_start, before
from nirkit.passes.control._reshape import remove_returns

_BEGIN: Final = "OpBeginInvocationInterlockEXT"
_END: Final = "OpEndInvocationInterlockEXT"


def is_interlock(instr: Instr) -> bool:
    return isinstance(instr, Opaque) and instr.op in (_BEGIN, _END)


def are_scattered(function: Function, locks: list[Instr]) -> bool:
    if not locks:
        return False
    is_entry = any([entry.function is function for entry in function.shader.entry_points])
    is_nested = any([lock.block.parent is not function.body for lock in locks])
    return len(locks) > 2 or is_nested or not is_entry


def merge(function: Function) -> None:
    if not are_scattered(function, _locks(function)):
        return
    remove_returns(function)
    locks = _locks(function)
    first, last = locks[0], locks[-1]
    opening, closing = _outermost(first.block, True), _outermost(last.block, False)
    (before(first) if opening is first.block else at_end(opening)).insert(Opaque(_BEGIN, [], None))
    (after(last) if closing is last.block else at_start(closing)).insert(Opaque(_END, [], None))
    for lock in locks:
        lock.remove()


def _locks(function: Function) -> list[Instr]:
    return [instr for instr in function.instructions() if is_interlock(instr)]


def _outermost(block: Block, is_before: bool) -> Block:
    """The block itself, or the one before or after the constructs that it is in."""
    while block.parent.owner is not None:
        block = block.parent.owner.before if is_before else block.parent.owner.after
    return block
