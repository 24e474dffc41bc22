"""Take jumps out of structured control flow, without duplicating any code.

What follows a conditional jump moves into the arm that does not jump. Where no single arm will do,
or where that would nest too deep, it goes under a test of a flag instead; such tests stand side by
side, so thousands of early returns make a flat function. Either way the same invocations run each
instruction together as before, so barriers and derivatives are safe.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Block, Body, Construct, If, Instr, Loop, enclosing_loop
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import BOOL
from nirkit.ir.edit.builder import Builder, at_end, at_start
from nirkit.ir.edit.control import (
    constructs,
    delete_body,
    extract,
    move_body,
    nesting_depth,
    remove_construct,
    splice,
)
from nirkit.ir.edit.ssa import demote_phis, promote_variables, repair_ssa
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING

COMFORTABLE_NESTING: Final = 48  # past this, no pass nests code further by choice

# Stand-ins for the body at whose end all the paths that have not jumped arrive.
_NO_PATH: Final = Body()
_SCATTERED: Final = Body()

_RETURNS: Final = 1
_LOOPING: Final = 2 | 4
_JUMP_BITS: Final = {"return": _RETURNS, "break": 2, "continue": 4}


class Reshaping:
    """Edits to one function, which is out of SSA form from the first of them until `finish`."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self.variables: list[Variable] = []
        self.changed = False
        # The heights of constructs that no jump leaves. Edits go from the inside out, so they hold.
        self.sealed: dict[Construct, int] = {}

    def demote(self, block: Block) -> None:
        self.changed = True
        self.variables += demote_phis(self.function, block)

    def demote_loop(self, loop: Loop) -> None:
        """Demote the phis that the loop's jumps lead to."""
        for body in loop.bodies:
            self.demote(body.first)
        self.demote(loop.after)

    def add_variable(self, variable: Variable) -> Variable:
        self.variables.append(variable)
        return variable

    def finish(self) -> bool:
        """Say whether there was any edit."""
        if not self.changed:
            return False
        self.function.invalidate()
        promote_variables(self.function, self.variables)
        repair_ssa(self.function)
        self.variables = []
        self.changed = False
        self.sealed = {}
        return True


def too_deep(function: Function, action: str) -> NirError:
    return NirError(
        f"{action} would nest '{function.name}' deeper than the limit of {MAX_NESTING:,} levels"
    )


def remove_returns(function: Function) -> bool:
    """Say whether there were any."""
    edits = Reshaping(function)
    removal = _JumpRemoval(edits, function.body, "return")
    if not removal.found:
        return False
    if not removal.fits:
        raise too_deep(function, "removing early returns")
    removal.run()
    edits.finish()
    return True


def straighten(loop: Loop, edits: Reshaping) -> bool:
    """Leave the loop one body, no `continue` and no phis, unless that would nest too deep."""
    removal = _JumpRemoval(edits, loop.body, "continue")
    if not removal.fits:
        return False
    edits.demote_loop(loop)
    removal.run()
    continue_body = loop.continue_body
    if continue_body is not None:
        if loop.body.last.jump is None:
            move_body(continue_body, loop.body.last, None)
        else:
            delete_body(continue_body)
        loop.bodies.pop()
    return True


def can_dissolve(loop: Loop, edits: Reshaping) -> bool:
    return _JumpRemoval(edits, loop.body, "break").fits


def dissolve(loop: Loop, edits: Reshaping) -> Block | None:
    """Replace a straightened loop that never repeats by its body, unless that would nest too deep.

    Returns the block that now holds what came after it.
    """
    removal = _JumpRemoval(edits, loop.body, "break")
    if not removal.fits:
        return None
    removal.run()
    return remove_construct(loop, loop.body)


class _JumpRemoval:
    """Makes the jumps of one kind arrive at the end of a body by falling there."""

    def __init__(self, edits: Reshaping, body: Body, kind: str) -> None:
        self.edits = edits
        self.body = body
        self.kind = kind
        self.jumping: set[Construct] = set()  # the constructs that hold such a jump
        self.leaving = 0
        height = self._survey(body)
        self.found = self.leaving & _JUMP_BITS[kind] != 0
        self.fits = not self.jumping or nesting_depth(body) + height <= MAX_NESTING
        self.nesting_limit = min(COMFORTABLE_NESTING, MAX_NESTING - height)
        self.flag: Variable | None = None
        self.raised: list[Instr] = []  # a true constant where each jump was

    def run(self) -> None:
        self._remove_from(self.body)
        flag = self.flag
        for constant in self.raised:
            if flag is None:
                constant.remove()
            else:
                builder = Builder(constant.block, constant.next)
                builder.store(builder.deref_var(flag), constant)
        if flag is not None:
            builder = at_start(self.body.first)
            builder.store(builder.deref_var(flag), builder.boolean(False))

    def _survey(self, body: Body) -> int:
        """Return the body's height once flags guard what follows the jumps, and set `leaving`."""
        wanted, sealed = _JUMP_BITS[self.kind], self.edits.sealed
        jump = body.last.jump
        leaving = 0 if jump is None else _JUMP_BITS.get(jump.kind, 0)
        height = guards = 0
        for construct in constructs(body):
            inner_height, inner_leaving = sealed.get(construct, 0), 0
            if not inner_height:
                for inner in construct.bodies:
                    inner_height = max(inner_height, 1 + self._survey(inner))
                    inner_leaving |= self.leaving
                inner_leaving &= wanted & _RETURNS | (_LOOPING if isinstance(construct, If) else 0)
                if not inner_leaving:
                    sealed[construct] = inner_height
            height = max(height, guards + inner_height)
            leaving |= inner_leaving
            if inner_leaving & wanted:
                self.jumping.add(construct)
                guards = 1
        self.leaving = leaving
        return height

    def _remove_from(self, body: Body) -> Body:
        """Returns the body at whose end just the paths that have not jumped arrive."""
        jumping = [construct for construct in constructs(body) if construct in self.jumping]
        for construct in jumping:
            self.edits.demote(construct.after)
        pieces = [extract(construct.after, body.last) for construct in reversed(jumping)]
        tail = body
        for construct in jumping:
            tail = self._remove_from_construct(construct)
            if tail is _NO_PATH:
                for piece in pieces:
                    delete_body(piece)
                return tail
            piece = pieces.pop()
            if piece.is_empty():
                return tail
            limit = self.nesting_limit
            if tail is _SCATTERED or nesting_depth(tail, limit + 1) > limit:
                tail = self._test_flag(at_end(body.last)).else_body
            splice(piece, tail.last, None)
        jump = tail.last.jump
        if jump is None:
            return tail
        if jump.kind == self.kind:
            self.raised.append(at_end(tail.last).boolean(True))
            jump.remove()
        return _NO_PATH

    def _remove_from_construct(self, construct: Construct) -> Body:
        if isinstance(construct, Loop):
            for body in construct.bodies:
                self._break_out_of(body)
            return _SCATTERED
        first = self._remove_from(construct.bodies[0])
        second = self._remove_from(construct.bodies[1])
        return second if first is _NO_PATH else first if second is _NO_PATH else _SCATTERED

    def _break_out_of(self, body: Body) -> None:
        """Turn the returns within a loop into breaks, one loop at a time."""
        for construct in constructs(body):
            if construct in self.jumping:
                if isinstance(construct, Loop):
                    self.edits.demote(construct.after)
                    test = self._test_flag(at_start(construct.after))
                    at_end(test.then_body.last).jump("break")
                for inner in construct.bodies:
                    self._break_out_of(inner)
        jump = body.last.jump
        if jump is not None and jump.kind == "return":
            self.raised.append(at_end(body.last).boolean(True))
            jump.kind, jump.target = "break", enclosing_loop(body.last)

    def _test_flag(self, builder: Builder) -> If:
        if self.flag is None:
            self.flag = self.edits.add_variable(self.edits.function.add_local("jumped", BOOL))
        return builder.begin_if(builder.load(builder.deref_var(self.flag)))
