"""Remove what a target lacks, while the result can still be optimised.

The order is the point: derefs become offsets only after the passes on variables have seen them, and
booleans widen only after the main rules have seen b2f. The late rules undo the main rules' forms,
so the header records that they ran, and the main rules then never run again.
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.options import overridden, resolve_options
from nirkit.backend.target import find_target
from nirkit.ir.core.shader import Shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass, run_passes
from nirkit.passes.option_families import BIT_SIZE, INT64, RECT, SHUFFLE, SUBGROUPS, TEX

# Each option's pass, in the order in which they run.
_IMPROVEMENTS: Final = (
    ("prefer_unroll", "loop-unroll"),
    ("prefer_select", "peephole-select"),
    ("flip_matrices", "split-matrix-products"),
    ("flip_matrices", "flip-matrices"),
    ("prefer_vectors", "widen-lane-loads"),
)
_LOWERINGS: Final = (
    ("inline_all", "inline"),
    ("lower_explicit_io", "lower-explicit-io"),
    ("lower_scratch", "lower-scratch"),
    ("lower_io", "lower-io"),
    ("lower_vector_index", "lower-vector-index"),
    ("lower_fwidth", "lower-fwidth"),
    ("lower_system_values", "lower-system-values"),
    *[(option, "lower-tex") for option in ("lower_tex", *TEX, *RECT)],
    *[(option, "lower-subgroups") for option in ("lower_subgroups", *SUBGROUPS, *SHUFFLE)],
    ("lower_idiv_const", "idiv-const"),
    *[(option, "lower-int64") for option in ("lower_int64", *INT64)],
    ("lower_idiv", "lower-idiv"),
    ("lower_phis_to_scalar", "lower-phis-to-scalar"),
)
_OTHER_PASSES: Final = (
    ("lower_switch", "lower-switch"),
    ("lower_to_scalar", "alu-to-scalar"),
    *[(option, "lower-bit-size") for option in ("lower_bit_size", *BIT_SIZE)],
    ("fuse_ffma", "fuse-ffma"),
    ("lower_bool_to_int32", "lower-bool-to-int32"),
)
_ON_WIDE_BOOLEANS: Final = frozenset(("lower_b2f", "lower_b2f_via_i2f", "lower_b2i"))
_LATE_OPTIONS: Final = frozenset(("fuse_ffma", "lower_bool_to_int32"))
_TIDY: Final = ["constant-folding", "copy-prop", "cse", "dce"]
_MAX_ROUNDS: Final = 16


def lower(shader: Shader, target: str | None, options: list[str], context: Context) -> None:
    """Lower for a target, with further options; or with no target, for those options alone."""
    apply_options(shader, target, options, context)
    # Legalising might bring back what a further option has removed, so then it waits for emission.
    if target is not None and not options:
        find_target(target).legalize(shader, context)


def apply_options(shader: Shader, target: str | None, options: list[str], context: Context) -> None:
    """As `lower`, for a caller that goes on to emit, which legalises."""
    asked = options_for(target, options)
    if not asked and not context.rule_files:
        return
    outer = context.options
    context.options = outer | asked
    try:
        _lower(shader, context, target is not None and find_target(target).optimize)
    finally:
        context.options = outer


def options_for(target: str | None, options: list[str]) -> set[str]:
    return overridden(find_target(target).options if target else set(), resolve_options(options))


def _lower(shader: Shader, context: Context, optimizes: bool) -> None:
    options = context.options
    run_pass(shader, "propagate-invariant", context, required=True)
    changed = "lower_switch" in options and run_pass(shader, "lower-switch", context, required=True)
    if optimizes:
        _optimize(shader, context)
    for option, name in _IMPROVEMENTS:
        if option in options:
            changed |= run_pass(shader, name, context)
    for name in dict.fromkeys([name for option, name in _LOWERINGS if option in options]):
        changed |= run_pass(shader, name, context, required=True)
    changed |= _settle_operations(shader, context)
    if optimizes or context.rule_files or options & _LATE_OPTIONS:
        _repeat(shader, context, ["algebraic", *_TIDY])
        _finish(shader, context)
    elif changed:
        _repeat(shader, context, _TIDY)


def _optimize(shader: Shader, context: Context) -> None:
    from nirkit.passes.pipeline import optimize

    optimize(shader, context, late_rules=False)


def _settle_operations(shader: Shader, context: Context) -> bool:
    """Lower the operations that the target lacks, whatever has brought them in."""
    changed = run_pass(shader, "lower-alu", context, required=True)
    for name, family in (("lower-int64", INT64), ("lower-bit-size", BIT_SIZE)):
        if context.options.intersection(family) and run_pass(shader, name, context, required=True):
            run_pass(shader, "lower-alu", context, required=True)
            changed = True
    if "lower_to_scalar" in context.options:
        changed |= run_pass(shader, "alu-to-scalar", context, required=True)
    return changed


def _finish(shader: Shader, context: Context) -> None:
    if "fuse_ffma" in context.options:
        run_pass(shader, "fuse-ffma", context)
    run_pass(shader, "end-main-rules", context, required=True)
    _repeat(shader, context, ["algebraic-late", *_TIDY])
    _settle_operations(shader, context)
    if "lower_bool_to_int32" in context.options:
        _widen_booleans(shader, context)
    _repeat(shader, context, _TIDY)


def _widen_booleans(shader: Shader, context: Context) -> None:
    run_pass(shader, "lower-bool-to-int32", context, required=True)
    run_pass(shader, "algebraic-late", context, required=True)


def complete_late_rules(shader: Shader, context: Context) -> None:
    """For a caller that ran `algebraic-late` itself: b2f and b2i lower only from wide booleans."""
    if context.options & _ON_WIDE_BOOLEANS:
        _widen_booleans(shader, context)


def pass_of_option(option: str) -> str:
    """The pass that `lower` runs for this option; empty for one that rules or passes just read."""
    return dict(_IMPROVEMENTS + _LOWERINGS + _OTHER_PASSES).get(option, "")


def _repeat(shader: Shader, context: Context, names: list[str]) -> None:
    for _ in range(_MAX_ROUNDS):
        if not run_passes(shader, names, context):
            return
