"""The instructions of one block of the IR, among them those that end a SPIR-V block."""

from __future__ import annotations

from nirkit.backend.spirv.blocks import Blocks
from nirkit.backend.spirv.instructions import Instructions
from nirkit.ir.core.graph import (
    Block,
    Body,
    Instr,
    Jump,
    Phi,
    Src,
)
from nirkit.ir.core.instructions import Const, Deref, Intrinsic, LoadSymbol, Opaque, Undef
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.spirv_exits import is_terminator, terminates_if


class StraightLine:
    def __init__(self, instructions: Instructions, blocks: Blocks) -> None:
        self.instructions = instructions
        self.blocks = blocks
        self.debug = blocks.debug
        self.code = instructions.code
        self.module = self.code.module

    def write(self, block: Block) -> None:
        instr, debug = block.first, self.debug if self.blocks.is_live else None
        if debug is not None:
            debug.begin_block(block)
        while instr is not None and self.blocks.is_live:
            if not self.is_silent(instr):
                self.blocks.locate(instr)
                if isinstance(instr, Jump):
                    self._jump(instr)
                elif isinstance(instr, Deref):
                    self.instructions.pointers.define_address(instr)
                elif not instr.components and isinstance(instr, (Intrinsic, Opaque)):
                    self._effect(instr)
                else:
                    self.instructions.emit(instr)
            if debug is not None and self.blocks.is_live:
                debug.passed(instr)
            instr = instr.next
        if debug is not None:
            debug.end_block(block)

    def is_silent(self, instr: Instr) -> bool:
        """Whether it gives no code where it stands."""
        if isinstance(instr, Deref):
            return not _is_address(instr)
        return isinstance(instr, (Const, Undef, LoadSymbol, Phi)) or instr in self.code.moved

    def gives_no_code(self, body: Body) -> bool:
        """But for any jump at its end."""
        instr = body.first.first
        while instr is not None and not isinstance(instr, Phi) and self.is_silent(instr):
            instr = instr.next
        return body.first is body.last and (instr is None or isinstance(instr, Jump))

    def leave_function(self, value: Src | None) -> None:
        if self.code.function.result is None:
            self.blocks.end(op.OpReturn, [])
        else:
            self.blocks.end(op.OpReturnValue, [self.instructions.calls.result(value)])

    def _effect(self, instr: Instr) -> None:
        is_demotion = isinstance(instr, Intrinsic) and instr.info.name == "demote_if"
        if is_demotion or terminates_if(instr):
            condition, taken, merge = (
                self.code.condition(instr.srcs[0]),
                self.blocks.new(),
                self.blocks.new(),
            )
            self.blocks.branch(condition, taken, merge, merge, None)
            self.blocks.open(taken)
            if is_demotion:
                self.instructions.emit(instr)
                self.blocks.end(op.OpBranch, [merge.label])
            else:
                self._terminate()
            self.blocks.open(merge)
        elif not is_terminator(instr):
            self.instructions.emit(instr)
        elif isinstance(instr, Opaque):
            self.blocks.leave_header()
            self.instructions.emit(instr)
            self.blocks.is_live = False
        else:
            self._terminate()

    def _terminate(self) -> None:
        environment = self.module.environment
        is_new = (
            environment.version >= 0x10600
            or "SPV_KHR_terminate_invocation" in environment.extensions
        )
        self.blocks.end(op.OpTerminateInvocation if is_new else op.OpKill, [])

    def _jump(self, jump: Jump) -> None:
        target = self.blocks.jump_target(jump)
        if target is not None:
            self.blocks.end(op.OpBranch, [self.blocks.edge(target, jump.block)])
        elif jump.kind == "unreachable":
            self.blocks.end(op.OpUnreachable, [])
        else:
            self.leave_function(jump.srcs[0] if jump.srcs else None)


def _is_address(deref: Deref) -> bool:
    """Whether it points into a buffer, and something takes it for a number."""
    if deref.bit_size != 64:
        return False
    for use in deref.uses():
        user = use.user
        if isinstance(user, Intrinsic) and user.srcs.index(use) >= user.info.derefs:
            return True
        if not isinstance(user, (Deref, Intrinsic, Opaque)):
            return True
    return False
