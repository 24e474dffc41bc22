"""Which values may differ between the invocations of a subgroup that compute them together.

Everything starts uniform. Divergence spreads from the operations that the table does not call
uniform: to their users, to the phis that a divergent branch feeds, and to whatever reads a loop's
values after the invocations have left it in different iterations. See Coutinho et al., "Divergence
Analysis and Optimizations". Parameters, calls, locals in memory and unknown operations diverge.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.constructs import Choice, Loop, Switch
from nirkit.ir.core.graph import Block, Construct, Instr, Jump, Phi, Src, blocks_between
from nirkit.ir.core.instructions import Alu, Call, Deref, Intrinsic, Opaque, Tex
from nirkit.ir.core.op_info import ALWAYS_UNIFORM, UNIFORM
from nirkit.ir.core.shader import Function
from nirkit.ir.core.slots import builtin_name
from nirkit.ir.edit.dominance import require_cfg
from nirkit.ir.ops.effects import is_plain
from nirkit.ir.ops.indices import CLUSTER_SIZE
from nirkit.ir.ops.intrinsics import INTRINSICS, LOAD_DEREF
from nirkit.ir.ops.texture import needs_derivatives, texture_op
from nirkit.passes.analysis.cache import DIVERGENCE, cached

# Memory in which one address holds one value for the whole subgroup.
_COMMON_MEMORY: Final = (
    modes.UNIFORM | modes.UBO | modes.PUSH_CONST | modes.SSBO | modes.GLOBAL | modes.SHARED
)


def function_divergence(function: Function) -> Divergence:
    return cached(DIVERGENCE, function, Divergence)


class Divergence:
    """An instruction that was added after the analysis counts as divergent."""

    def __init__(self, function: Function) -> None:
        require_cfg(function)
        self._uniform: set[Instr] = set()
        self._late_uses: set[Src] = set()  # after a loop that was left in different iterations
        self._parted: set[Construct] = set()
        self._continued: set[Construct] = set()
        self._returned: set[Construct] = set()
        self._escapes: dict[Construct, list[Jump]] = {}  # the jumps that leave each choice
        self._pending: list[Instr] = []
        for block in function.blocks():
            self._note_block(block)
        while self._pending:
            self._spread(self._pending.pop())

    def is_divergent(self, value: Instr) -> bool:
        """Where it is defined. After its loop, ask `is_divergent_use`."""
        return value not in self._uniform

    def is_divergent_use(self, use: Src) -> bool:
        return use.value not in self._uniform or use in self._late_uses

    def is_divergent_branch(self, choice: Choice) -> bool:
        return self.is_divergent_use(choice.branch.srcs[0])

    def has_divergent_exit(self, construct: Construct) -> bool:
        """Whether some invocations may leave a loop or a switch while others stay in it."""
        return construct in self._parted or construct in self._returned

    def has_divergent_continue(self, loop: Loop) -> bool:
        return loop in self._continued

    def _note_block(self, block: Block) -> None:
        instr = block.first
        while instr is not None:
            if follows_its_sources(instr):
                self._uniform.add(instr)
            else:
                self._pending.append(instr)
            instr = instr.next
        if isinstance(block.next, Choice):
            self._uniform.add(block.next.branch)
        jump = block.jump
        if jump is not None:
            for construct in _left_by(jump):
                self._escapes.setdefault(construct, []).append(jump)

    def _diverge(self, instr: Instr) -> None:
        if instr in self._uniform and not is_always_uniform(instr):
            self._uniform.remove(instr)
            self._pending.append(instr)

    def _spread(self, instr: Instr) -> None:
        use = instr.first_use
        while use is not None:
            self._diverge(use.user)
            use = use.next_use
        following = instr.block.next
        if isinstance(following, Choice) and following.branch is instr:
            self._part(following)

    def _part(self, construct: Construct) -> None:
        """The invocations take different ways through it, so they reach its merges apart."""
        if construct in self._parted:
            return
        self._parted.add(construct)
        self._merge_apart(construct.after, None)
        if isinstance(construct, Loop):
            self._mark_late_uses(construct)
        elif isinstance(construct, Switch):
            for case in construct.cases:
                self._merge_apart(case.first, None)
        for jump in self._escapes.get(construct, []):
            self._jump_apart(jump)

    def _jump_apart(self, jump: Jump) -> None:
        target = jump.target
        if target is None:
            self._returned.update(_left_by(jump))
            return
        if jump.kind == "continue" and target not in self._continued:
            self._continued.add(target)
            self._merge_apart(target.bodies[-1].first, target.before)
        # Those that have continued miss any later break, so a continue parts the loop too.
        self._part(target)

    def _merge_apart(self, block: Block, ignored: Block | None) -> None:
        for phi in block.phis():
            if _has_several_values(phi, ignored):
                self._diverge(phi)

    def _mark_late_uses(self, loop: Loop) -> None:
        end = loop.after.index
        for block in blocks_between(loop.body.first, loop.bodies[-1].last):
            for instr in block.instructions():
                for use in instr.uses() if instr.srcs else []:
                    if use.user.block.index >= end or use.user.block.index <= loop.before.index:
                        self._late_uses.add(use)
                        self._diverge(use.user)


def is_always_uniform(instr: Instr) -> bool:
    """Whether a subgroup agrees on its result whatever its sources are, as with a ballot."""
    if not isinstance(instr, Intrinsic) or not instr.info.traits & ALWAYS_UNIFORM:
        return False
    return not instr[CLUSTER_SIZE]


def follows_its_sources(instr: Instr) -> bool:
    """Whether invocations that agree on its sources agree on its result."""
    if isinstance(instr, Alu):
        return instr.op.known
    if isinstance(instr, Intrinsic):
        if instr.info is LOAD_DEREF:
            return _is_common(instr.deref()) and is_plain(instr)
        return (instr.info.traits & UNIFORM != 0 and is_plain(instr)) or is_always_uniform(instr)
    if isinstance(instr, Tex):
        return texture_op(instr.op).traits & UNIFORM != 0 and not needs_derivatives(instr)
    return not isinstance(instr, (Call, Opaque))


def _is_common(deref: Deref) -> bool:
    if deref.mode != modes.SYSTEM:
        return deref.mode & ~_COMMON_MEMORY == 0
    variable = deref.root().variable
    if variable is None:
        return False
    # A built-in is as uniform as the intrinsic that loads it.
    slot = builtin_name(variable.builtin, modes.SYSTEM, "")
    load = INTRINSICS.get(f"load_{slot.removeprefix('SYSTEM_VALUE_').lower()}")
    return load is not None and load.traits & UNIFORM != 0


def _has_several_values(phi: Phi, ignored: Block | None) -> bool:
    return len({src.value for src in phi.srcs if src.pred is not ignored}) > 1


def _left_by(jump: Jump) -> list[Construct]:
    """The constructs between a jump and its target, from the inside out."""
    left: list[Construct] = []
    owner = jump.block.parent.owner
    while owner is not None and owner is not jump.target:
        left.append(owner)
        owner = owner.before.parent.owner
    return left
