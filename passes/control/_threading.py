"""Remove an if whose outcome each path through the if just before it has already decided.

That covers two ifs on one condition, and a flag that is tested right after it is set. Each arm of
the second moves to the one path that takes it; nothing is duplicated. Only phis and constants may
stand between the two, so a barrier there keeps them apart.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import If
from nirkit.ir.core.graph import Block, Body, Instr, Phi, Src
from nirkit.ir.core.instructions import Const, Undef
from nirkit.ir.edit.control import move_body, nesting_depth, nesting_height, remove_construct
from nirkit.ir.edit.records import prepend_records, take_records, unavailable
from nirkit.ir.limits import MAX_NESTING
from nirkit.passes.control._reshape import COMFORTABLE_NESTING

_MAX_JOIN_SIZE: Final = 64


class _Path:
    """An arm of the first if, or of an if at the end of such an arm.

    `values` are what the phis before the second if will be. A path either `forks` or has a `taken`
    arm of the second if; with neither, it jumps away.
    """

    def __init__(self, body: Body, values: dict[Instr, Instr]) -> None:
        self.body = body
        self.values = values
        self.forks: list[_Path] = []
        self.taken: Body | None = None


def thread(first: If, second: If) -> bool:
    """`second` follows `first` directly.

    If one of its arms never reaches its end, what the other defines may then need `repair_ssa`.
    """
    condition = second.condition.value
    between = first.after
    is_flag = isinstance(condition, Phi) and condition.block is between
    if not is_flag and condition is not first.condition.value:
        return False
    if not _only_joins(between) or (second.hints and second.hints != first.hints):
        return False
    threading = _Threading(second)
    paths = threading.fork(first, {phi: phi for phi in between.phis()})
    if not threading.is_possible() or threading.bypasses_a_phi():
        return False
    threading.run(first, paths)
    return True


class _Threading:
    def __init__(self, second: If) -> None:
        self.second = second
        self.ends: list[_Path] = []
        self.joins: list[Block] = []
        self.decided = True

    def fork(self, construct: If, values: dict[Instr, Instr]) -> list[_Path]:
        self.joins.append(construct.after)
        paths: list[_Path] = []
        for arm in construct.bodies:
            path = _Path(arm, {})
            paths.append(path)
            if arm.last.jump is None:
                for phi, value in values.items():
                    path.values[phi] = _value_from(arm.last, value, construct.after)
                self._follow(path, construct)
        return paths

    def _follow(self, path: _Path, construct: If) -> None:
        second, last = self.second, path.body.last
        condition = path.values.get(second.condition.value, second.condition.value)
        if condition is construct.condition.value:
            path.taken = second.bodies[construct.bodies.index(path.body)]
        elif isinstance(condition, Const):
            path.taken = second.then_body if condition.values[0] else second.else_body
        elif (
            isinstance(condition, Phi)
            and condition.block is last
            and isinstance(last.prev, If)
            and _only_joins(last)
            and len(self.joins) < COMFORTABLE_NESTING
        ):
            path.forks = self.fork(last.prev, path.values)
            return
        else:
            self.decided = False
        self.ends.append(path)

    def is_possible(self) -> bool:
        if not self.decided:
            return False
        second = self.second
        for arm in second.bodies:
            if _is_trivial(arm):
                continue
            takers = [path for path in self.ends if path.taken is arm]
            if len(takers) != 1:
                return False
            depth = nesting_depth(takers[0].body, COMFORTABLE_NESTING)
            if takers[0].body.owner is not second.before.prev and (
                depth == COMFORTABLE_NESTING or depth + nesting_height(arm) > MAX_NESTING
            ):
                return False
        return True

    def bypasses_a_phi(self) -> bool:
        """Whether a moved arm could reach a use of a phi that it no longer passes."""
        between, inner_joins = self.joins[0], self.joins[1:]
        for join in inner_joins:
            for use in _uses_of_phis(join):
                if not isinstance(use.user, Phi) or use.user.block not in self.joins:
                    return True
        if all([_is_within(use.block, between.parent) for use in _uses_of_phis(between)]):
            return False
        # A use further out can be reached by a `break` or a `continue`.
        return any([block.jump is not None for arm in self.second.bodies for block in arm.blocks()])

    def run(self, first: If, paths: list[_Path]) -> None:
        second = self.second
        trivial = [arm.first for arm in second.bodies if _is_trivial(arm)]
        # Debug records between the two ifs would now run too late, or not at all.
        skipped = unavailable(take_records(self.joins + trivial))
        for arm in second.bodies:
            if not _is_trivial(arm):
                prepend_records(arm.first, unavailable(skipped))
        prepend_records(second.after, skipped)
        for block in self.joins + trivial:
            for instr in block.instructions():
                if not isinstance(instr, Phi):
                    instr.detach()
                    first.before.insert(instr)
        for path in self.ends:
            if path.taken is not None and not path.taken.is_empty():
                _substitute(path.taken, path.values)
        old_phis = first.after.phis()
        results = second.after.phis()
        merged = [self._merge(result, first.after, paths) for result in results]
        for result, value in zip(results, merged, strict=True):
            result.replace_with(value)
        for path in self.ends:
            if path.taken is not None and not path.taken.is_empty():
                move_body(path.taken, path.body.last, None)
        remove_construct(second)
        for phi in old_phis:
            if phi.first_use is None:
                phi.remove()

    def _merge(self, result: Phi, join: Block, paths: list[_Path]) -> Phi:
        """A phi at `join` for the value that `result`, a phi after the second if, will have."""
        phi = Phi(result.bit_size, result.components)
        phi.flags, phi.name = result.flags, result.name
        for path in paths:
            last = path.body.last
            if path.forks:
                phi.add_incoming(last, self._merge(result, last, path.forks))
            elif path.taken is not None:
                src = result.incoming(path.taken.last)
                if src is not None:
                    phi.add_incoming(last, path.values.get(src.value, src.value))
        join.insert(phi, join.first)
        return phi


def _uses_of_phis(block: Block) -> list[Src]:
    return [use for phi in block.phis() for use in phi.uses()]


def _is_within(block: Block, body: Body) -> bool:
    while block.parent is not body:
        owner = block.parent.owner
        if owner is None:
            return False
        block = owner.before
    return True


def _value_from(pred: Block, value: Instr, join: Block) -> Instr:
    src = value.incoming(pred) if isinstance(value, Phi) and value.block is join else None
    return value if src is None else src.value


def _substitute(arm: Body, values: dict[Instr, Instr]) -> None:
    if values:
        inside = set(arm.blocks())
        for phi, value in values.items():
            for use in phi.uses():
                if use.block in inside:
                    use.set(value)


def _only_joins(block: Block) -> bool:
    instr, size = block.first, 0
    while isinstance(instr, (Phi, Const, Undef)) and size < _MAX_JOIN_SIZE:
        instr, size = instr.next, size + 1
    return instr is None


def _is_trivial(arm: Body) -> bool:
    return arm.first is arm.last and _only_joins(arm.first)
