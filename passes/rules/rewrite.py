"""Apply rules to a function until none matches.

One sweep in program order sees every operand before its users. Only what a rewrite makes, and what
it leaves with a single use, is looked at again, so the time is linear.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Final

from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Alu, Const
from nirkit.ir.core.shader import Function
from nirkit.ir.errors import NirError
from nirkit.passes.analysis.changes import BY_RULES, unseen_instructions
from nirkit.passes.analysis.operands import sole_user
from nirkit.passes.context import Context
from nirkit.passes.rules.index import RuleIndex
from nirkit.passes.rules.library import LEGALIZING, LOWERING, SIMPLIFYING, builtin_rules, user_rules
from nirkit.passes.rules.matcher import Matcher
from nirkit.passes.rules.model import LOWER
from nirkit.passes.rules.replacement import replace

# A chain of rewrites may be this much longer than the function before it counts as endless.
_SPARE_GENERATIONS: Final = 64

_cached_index: Final = functools.lru_cache(maxsize=32)(RuleIndex)


def apply_rules(function: Function, context: Context, stages: tuple[str, ...]) -> bool:
    user = tuple([user_rules(path) for path in context.rule_files])
    groups = [SIMPLIFYING, LOWERING] if context.options else [SIMPLIFYING]
    builtin = tuple([builtin_rules(group) for group in groups])
    options = context.options if context.reassociate else context.options | {"no_reassociate"}
    index = _cached_index(user, builtin, stages, frozenset(options))
    return _sweep(function, context, index, None)


def apply_legalizing_rules(
    function: Function, context: Context, options: frozenset[str], only: Callable[[Alu], bool]
) -> bool:
    """Apply them, and then the lowerings of `options`, to the instructions that `only` accepts."""
    builtin = (builtin_rules(LEGALIZING), builtin_rules(LOWERING))
    return _sweep(function, context, _cached_index((), builtin, (LOWER,), options), only)


def apply_lowering_rules(
    function: Function, context: Context, options: frozenset[str], only: Callable[[Alu], bool]
) -> bool:
    """Apply just the lowerings of `options`, to the instructions that `only` accepts."""
    index = _cached_index((), (builtin_rules(LOWERING),), (LOWER,), options)
    return _sweep(function, context, index, only)


def _sweep(
    function: Function, context: Context, index: RuleIndex, only: Callable[[Alu], bool] | None
) -> bool:
    limit = len(function.instructions()) + _SPARE_GENERATIONS
    rewriter = _Rewriter(function, context, index, limit)
    rewriter.only = only
    for instr in unseen_instructions(function, context, BY_RULES):
        if isinstance(instr, Alu) and rewriter.rewrite(instr, None, False):
            rewriter.drain()
    return rewriter.progress


class _Cause:
    """The chain of rewrites that led to an instruction being looked at."""

    def __init__(self, rule: str, earlier: _Cause | None) -> None:
        self.length: int = 1 if earlier is None else earlier.length + 1
        self.recent: tuple[str, ...] = (rule,) if earlier is None else (*earlier.recent[-31:], rule)


class _Rewriter:
    def __init__(self, function: Function, context: Context, index: RuleIndex, limit: int) -> None:
        self.progress = False
        self.only: Callable[[Alu], bool] | None = None
        self._function = function
        self._context = context
        self._index = index
        self._limit = limit
        self._controls = FloatControls(function.shader)
        self._matcher = Matcher(self._controls, context.exact, "prefer_bit_ops" in context.options)
        self._pending: list[tuple[Alu, _Cause, bool]] = []

    def drain(self) -> None:
        while self._pending:
            instr, cause, is_behind = self._pending.pop()
            self.rewrite(instr, cause, is_behind)

    def rewrite(self, instr: Alu, cause: _Cause | None, is_behind: bool) -> bool:
        """`is_behind` says that the sweep may have passed the instruction's users."""
        only = self.only
        if instr.removed or (only is not None and not only(instr)):
            return False
        tree = self._index.tree(instr)
        if not tree.tests and not tree.forms:
            return False
        match = self._matcher.match(instr, tree)
        if match is None or not self._context.take_step():
            return False
        name = match.plan.rule.name
        cause = _Cause(name, cause)
        if cause.length > self._limit:
            names = ", ".join(dict.fromkeys(cause.recent))
            raise NirError(f"these rules never stop rewriting: {names}", line=instr.line)
        if is_behind:
            for use in instr.uses():
                self._revisit(use.user, cause)
        made = replace(instr, match, self._controls, self._context.exact)
        self._remove_dead(instr, cause)
        for new in reversed(made):
            self._pending.append((new, cause, False))
        self.progress = True
        self._context.rule_applied(self._function.shader, name)
        return True

    def _remove_dead(self, root: Alu, cause: _Cause) -> None:
        """At once, so that `once` sees true use counts."""
        dead: list[Instr] = [root]
        while dead:
            instr = dead.pop()
            if instr.removed:
                continue
            operands = [src.value for src in instr.srcs]
            instr.remove()
            for operand in operands:
                if operand.first_use is None:
                    if isinstance(operand, (Alu, Const)):
                        dead.append(operand)
                elif isinstance(operand, Alu):
                    self._revisit(sole_user(operand), cause)

    def _revisit(self, user: Instr | None, cause: _Cause) -> None:
        """Exact code is only visited in program order, which other code cannot affect."""
        if isinstance(user, Alu) and not user.exact:
            self._pending.append((user, cause, True))
