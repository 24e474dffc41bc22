"""Take jumps out of structured control flow, without duplicating any code.

What follows a conditional jump moves into the arm that does not jump. Where no single arm will do,
or where that would nest too deep, it goes under a test of a flag instead; such tests stand side by
side, so thousands of early returns make a flat function. Either way the same invocations run each
instruction together as before, so barriers and derivatives are safe. A jump from within a loop or a
switch first becomes a break from it.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Case, If, Loop, Switch
from nirkit.ir.core.flags import NO_FLAGS, Flags
from nirkit.ir.core.graph import Block, Body, Construct, Instr, Jump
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
from nirkit.ir.edit.records import prepend_records, take_records, unavailable
from nirkit.ir.edit.ssa import demote_phis, promote_variables, repair_ssa
from nirkit.ir.errors import NirError
from nirkit.ir.limits import MAX_NESTING
from nirkit.ir.ops.effects import is_convergent

COMFORTABLE_NESTING: Final = 48  # past this, no pass nests code further by choice

# Stand-ins for the body at whose end all the paths that have not jumped arrive.
_NO_PATH: Final = Body()
_SCATTERED: Final = Body()

# The kinds of jump, as bits.
_RETURN: Final = 1
_BREAK: Final = 2
_CONTINUE: Final = 4
_BREAK_SWITCH: Final = 8
_JUMP_BITS: Final = {"return": _RETURN, "break": _BREAK, "continue": _CONTINUE}

_MAX_EARLY_BREAKS: Final = 8  # that are turned into nesting in a case that stays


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
    """Leave only the one return that a result needs, at the end. Say whether there were others."""
    edits = Reshaping(function)
    removal = _JumpRemoval(edits, function.body, _RETURN)
    if not removal.found or (function.returns_value and not removal.jumping):
        return False
    if not removal.fits:
        raise too_deep(function, "removing early returns")
    if function.result is not None and function.returns_value:
        result = edits.add_variable(function.add_local("", function.result))
        flags = _store_returned_values(function, result)
        removal.run()
        if function.body.last.jump is None:
            builder = at_end(function.body.last)
            value = builder.load(builder.deref_var(result))
            builder.flags = flags
            builder.jump("return").add_src(value)
    else:
        removal.run()
    edits.finish()
    return True


def _store_returned_values(function: Function, result: Variable) -> Flags:
    """Take each return's value from it. Gives the flags of the last return."""
    flags = NO_FLAGS
    for block in function.blocks():
        jump = block.jump
        if jump is not None and jump.srcs:
            builder, flags = at_end(block), jump.flags
            builder.store(builder.deref_var(result), jump.srcs[0].value)
            jump.clear_srcs()
    return flags


def straighten(loop: Loop, edits: Reshaping) -> bool:
    """Leave the loop one body, no `continue` and no phis, unless that would nest too deep."""
    removal = _JumpRemoval(edits, loop.body, _CONTINUE)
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
    return _JumpRemoval(edits, loop.body, _BREAK).fits


def dissolve(loop: Loop, edits: Reshaping) -> Block | None:
    """Replace a straightened loop that never repeats by its body, unless that would nest too deep.

    Returns the block that now holds what came after it.
    """
    removal = _JumpRemoval(edits, loop.body, _BREAK)
    if not removal.fits:
        return None
    removal.run()
    return remove_construct(loop, loop.body)


def dissolve_switch(switch: Switch, edits: Reshaping) -> Block | None:
    """As `dissolve`, for a switch that has just one case."""
    case = switch.cases[0]
    removal = _JumpRemoval(edits, case, _BREAK_SWITCH)
    if not removal.fits:
        return None
    if removal.jumping:
        edits.demote(switch.after)
    removal.run()
    return remove_construct(switch, case)


def nest_early_breaks(switch: Switch, case: Case, edits: Reshaping) -> None:
    """Make `if (c) break; rest; break` an if that the other passes can work on, with one break.

    Only where that needs no flag: each if that holds a break must have an arm that jumps.
    """
    jump = case.last.jump
    if (case.following is not None) if jump is None else (jump.target is not switch):
        return
    removal = _JumpRemoval(edits, case, _BREAK_SWITCH)
    if not removal.fits or not 0 < len(removal.jumping) <= _MAX_EARLY_BREAKS:
        return
    if all([any([arm.last.jump is not None for arm in each.bodies]) for each in removal.jumping]):
        edits.demote(switch.after)
        removal.run()
        if case.last.jump is None:
            at_end(case.last).jump("break", switch)


def _bit(jump: Jump | None) -> int:
    if jump is None:
        return 0
    return _BREAK_SWITCH if isinstance(jump.target, Switch) else _JUMP_BITS.get(jump.kind, 0)


def _passing_through(construct: Construct) -> int:
    """The kinds of jump, besides a return, that can leave it for something further out."""
    if isinstance(construct, Loop):
        return 0
    return _BREAK | _CONTINUE | (_BREAK_SWITCH if isinstance(construct, If) else 0)


def _would_split_invocations(piece: Body, tail: Body, top: Body) -> bool:
    """Invocations with different selectors need not run a case together, as they run its sequel."""
    while tail is not top and tail.owner is not None:
        if isinstance(tail, Case):
            return any([is_convergent(instr) for instr in piece.instructions()])
        tail = tail.owner.before.parent
    return False


class _JumpRemoval:
    """Makes the jumps of the `wanted` kind arrive at the end of a body by falling there."""

    def __init__(self, edits: Reshaping, body: Body, wanted: int) -> None:
        self.edits = edits
        self.body = body
        self.wanted = wanted
        self.jumping: set[Construct] = set()  # the constructs that hold such a jump
        self.leaving = 0
        height = self._survey(body)
        self.found = self.leaving & wanted != 0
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
        wanted, sealed = self.wanted, self.edits.sealed
        leaving = _bit(body.last.jump)
        height = guards = 0
        for construct in constructs(body):
            inner_height, inner_leaving = sealed.get(construct, 0), 0
            if not inner_height:
                for inner in construct.bodies:
                    inner_height = max(inner_height, 1 + self._survey(inner))
                    inner_leaving |= self.leaving
                inner_leaving &= wanted & _RETURN | _passing_through(construct)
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
                prepend_records(body.last, unavailable(take_records([piece.first])))
                return tail
            limit = self.nesting_limit
            if (
                tail is _SCATTERED
                or nesting_depth(tail, limit + 1) > limit
                or _would_split_invocations(piece, tail, body)
            ):
                tail = self._test_flag(at_end(body.last)).else_body
            splice(piece, tail.last, None)
        jump = tail.last.jump
        if jump is None:
            return tail
        if _bit(jump) == self.wanted:
            self.raised.append(at_end(tail.last).boolean(True))
            jump.remove()
        return _NO_PATH

    def _remove_from_construct(self, construct: Construct) -> Body:
        if isinstance(construct, Loop):
            for body in construct.bodies:
                self._break_out_of(body, construct)
            return _SCATTERED
        if isinstance(construct, Switch):
            return self._remove_from_switch(construct)
        first = self._remove_from(construct.bodies[0])
        second = self._remove_from(construct.bodies[1])
        return second if first is _NO_PATH else first if second is _NO_PATH else _SCATTERED

    def _remove_from_switch(self, switch: Switch) -> Body:
        """If all who have not jumped leave at the end of one case, that case is made the last."""
        exits = [
            block.parent
            for case in switch.cases
            for block in case.blocks()
            if block.jump is not None and block.jump.target is switch
        ]
        if switch.cases[-1].last.jump is None:
            exits.append(switch.cases[-1])
        for case in switch.cases:
            self._break_out_of(case, switch)
        if not exits:
            return _NO_PATH
        only = exits[0]
        if len(exits) > 1 or only.owner is not switch:
            return _SCATTERED
        chains = sorted(switch.chains(), key=lambda chain: chain[-1] is only)
        switch.set_cases([case for chain in chains for case in chain])
        jump = only.last.jump
        if jump is not None:
            jump.remove()
        return only

    def _break_out_of(self, body: Body, target: Construct) -> None:
        """Turn the jumps within a loop or a switch into breaks, relayed from inner ones."""
        for construct in constructs(body):
            if construct in self.jumping:
                nearest = target
                if not _passing_through(construct) & (
                    _BREAK if isinstance(target, Loop) else _BREAK_SWITCH
                ):
                    nearest = construct
                    self.edits.demote(construct.after)
                    test = self._test_flag(at_start(construct.after))
                    at_end(test.then_body.last).jump("break", target)
                for inner in construct.bodies:
                    self._break_out_of(inner, nearest)
        jump = body.last.jump
        if jump is not None and _bit(jump) == self.wanted:
            self.raised.append(at_end(body.last).boolean(True))
            jump.kind, jump.target = "break", target

    def _test_flag(self, builder: Builder) -> If:
        if self.flag is None:
            self.flag = self.edits.add_variable(self.edits.function.add_local("jumped", BOOL))
        return builder.begin_if(builder.load(builder.deref_var(self.flag)))
