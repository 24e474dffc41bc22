"""`-O`: the whole pipeline as one table, and the orders that it must keep as another."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.shader import Shader
from nirkit.passes.analysis.loops import function_loops
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass

# A guard against passes, or a user's rules, that undo each other. A round that leaves fewer
# instructions or fewer loops does not count, so work that is getting somewhere is never cut short.
_MOST_IDLE_ROUNDS: Final = 24


class Stage:
    """With `repeat`, the passes run in turn until none of them has anything left to do.

    An `early` stage makes forms that a target may lack, so a lowered shader skips it. One with a
    `goal` runs only for that: "speed" is `-O`, "size" is `-Os`, and "scalar" is either of them
    under `lower_to_scalar`.
    """

    def __init__(
        self, name: str, passes: str, repeat: bool = False, early: bool = False, goal: str = ""
    ) -> None:
        self.name = name
        self.passes = passes.split()
        self.repeat = repeat
        self.early = early
        self.goal = goal


_LATE_RULES: Final = Stage("late rules", "algebraic-late dce")

PIPELINE: Final = [
    Stage("mark what is exact", "propagate-invariant"),
    Stage("make HLSL legal", "legalize-hlsl"),
    Stage("inline", "inline"),
    Stage("calls", "pass-by-value", goal="size"),
    Stage(
        "into SSA",
        """deref lower-global-vars-to-local lower-variable-initializers find-array-copies
           lower-vars-to-ssa copy-prop-vars copy-prop dce find-constant-tables find-array-copies""",
    ),
    Stage(
        "matrices",
        "split-matrix-products reassociate-matrices form-matrix-products split-matrix-products",
        early=True,
        goal="speed",
    ),
    Stage(
        "whole matrices",
        "split-matrix-products reassociate-matrices legalize-products",
        early=True,
        goal="size",
    ),
    Stage(
        "simplify",
        """copy-prop constant-folding remove-phis sccp dce if dead-cf cse
           lower-variable-initializers lower-vars-to-ssa copy-prop-vars dead-write-vars
           remove-dead-variables undef peephole-select shrink-vectors split-lanes algebraic
           reassociate cse-lanes loop-unroll""",
        repeat=True,
    ),
    Stage("hoist", "licm"),
    Stage(
        "shape for a GPU",
        "chain-products reduce-strength keep-uniform-branches branch-selects",
        goal="speed",
    ),
    Stage("place", "sink narrow-stores combine-stores dce"),
    _LATE_RULES,
    Stage("split vectors", "alu-to-scalar copy-prop constant-folding cse dce", goal="scalar"),
    Stage("compact", "vectorize copy-prop constant-folding cse dce", repeat=True, early=True),
]

# Each first run of the one pass comes before each run of the other, for this reason.
ORDER: Final = [
    ("propagate-invariant", "split-matrix-products", "an invariant product must stay whole"),
    ("propagate-invariant", "algebraic", "inexact rules must see the exact bit"),
    ("propagate-invariant", "reassociate", "it is inexact"),
    ("legalize-hlsl", "inline", "it inlines what must be, whatever the budget"),
    ("inline", "lower-global-vars-to-local", "only an entry point can own a global"),
    ("deref", "lower-vars-to-ssa", "a cast of a parameter makes its variable escape"),
    ("find-array-copies", "lower-vars-to-ssa", "a copy is whole only until unread parts go"),
    ("lower-vars-to-ssa", "reassociate-matrices", "a chain may pass through a local"),
    ("reassociate-matrices", "cse", "a shared P * V would look too useful to remove"),
    ("reassociate-matrices", "algebraic", "a multiplication by w = 1 is part of the pattern"),
    ("split-lanes", "algebraic", "the rules remove the lanes that it splits off"),
    ("constant-folding", "loop-unroll", "trip counts need constant bounds"),
    ("loop-unroll", "chain-products", "unrolling makes the long sums"),
    ("licm", "reduce-strength", "a stride must be known before its loop"),
    ("branch-selects", "sink", "the new arms are empty"),
    ("algebraic", "algebraic-late", "the main rules would undo the late ones"),
    ("cse-lanes", "vectorize", "a lane inside a vector is harder to remove"),
]


def optimize(shader: Shader, context: Context, late_rules: bool = True) -> None:
    """Without `late_rules`, the caller may go on with the main rules, and runs the late ones."""
    goals = ["", "size" if context.for_size else "speed"]
    goals += ["scalar"] * ("lower_to_scalar" in context.options)
    for stage in PIPELINE:
        if stage.goal not in goals or (stage.early and shader.late_rules_done):
            continue
        if late_rules or stage is not _LATE_RULES:
            try:
                _run_stage(shader, stage, context)
            finally:
                context.is_repeating = False


def _run_stage(shader: Shader, stage: Stage, context: Context) -> None:
    idle_passes = idle_rounds = size = loops = 0
    while idle_rounds < _MOST_IDLE_ROUNDS:
        for name in stage.passes:
            idle_passes = 0 if run_pass(shader, name, context) else idle_passes + 1
            if idle_passes == len(stage.passes):
                return
        if not stage.repeat:
            return
        context.is_repeating = True
        earlier_size, earlier_loops = size, loops
        size = sum([len(function.instructions()) for function in shader.functions])
        loops = sum([len(function_loops(function)) for function in shader.functions])
        if size >= earlier_size and loops >= earlier_loops:
            idle_rounds += 1
