"""The ways out of a block and of a continue construct, as SPIR-V has them."""

from __future__ import annotations

from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.graph import Body, Instr, Jump
from nirkit.ir.core.instructions import Intrinsic, Opaque
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.dominance import require_cfg
from nirkit.ir.spirv import grammar, vocabulary


def is_terminator(instr: Instr | None) -> bool:
    """Whether its SPIR-V instruction ends the block and the invocation."""
    if isinstance(instr, Intrinsic):
        return instr.info.name in ("terminate", "discard")
    if isinstance(instr, Opaque):
        info = grammar.instruction_named(instr.op)
        return info is not None and info.opcode in vocabulary.OPAQUE_TERMINATORS
    return False


def terminates_if(instr: Instr) -> bool:
    return isinstance(instr, Intrinsic) and instr.info.name in ("terminate_if", "discard_if")


def has_awkward_continue(function: Function) -> bool:
    """SPIR-V's continue construct has one way out, at its end."""
    for block in function.blocks():
        loop = block.next
        if isinstance(loop, Loop) and loop.continue_body is not None:
            require_cfg(function)
            if not _is_plain(loop, loop.continue_body):
                return True
    return False


def _is_plain(loop: Loop, continuing: Body) -> bool:
    allowed = closing_test(continuing)
    for block in continuing.blocks():
        if not block.reachable:
            return not continuing.first.reachable
        for instr in block.instructions():
            if isinstance(instr, Jump) and (allowed is None or block.parent.owner is not allowed):
                if instr.kind not in ("break", "continue") or instr.target is loop:
                    return False
            if is_terminator(instr) or terminates_if(instr):
                return False
    return True


def closing_test(continuing: Body) -> If | None:
    """The `if (c) break` that it ends with."""
    test = continuing.last.prev
    if not isinstance(test, If) or continuing.last.first is not None:
        return None
    for index in (0, 1):
        if only_breaks(test.bodies[index]) and test.bodies[1 - index].is_empty():
            return test
    return None


def only_breaks(body: Body) -> bool:
    block = body.first
    return isinstance(block.first, Jump) and block.first.kind == "break"
