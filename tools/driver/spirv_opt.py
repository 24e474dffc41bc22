"""spirv-opt's flags, and what each means here. docs/spirv-opt.md is written from this table."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import NamedTuple

from nirkit.tools.driver.optimization import UNUSED_VARIABLES, Optimization
from nirkit.tools.driver.usage import UsageError

# The kinds of flag. `Flag.ours` names passes for the first seven.
IMPROVES = "improves"  # it only makes code better, so the nearest passes will do
REQUIRES = "requires"  # users depend on the form that it gives the code
EDITS = "edits"  # it changes what the host or the driver sees; each pass is given the value
STRIPS = "strips"
PRUNES = "prunes"
LEGALIZES = "legalizes"  # and removes what is then unused, which may share a binding with the rest
PRESERVES = "preserves"  # these passes are left out
TRACES = "traces"  # `ours` is a key of `tracing.OBSERVERS`
NEEDLESS = "needless"  # `ours` says why
REFUSED = "refused"


class Flag(NamedTuple):
    """`value` is a pattern for what follows `=`, and `example` is one that matches it."""

    kind: str
    ours: str = ""
    value: str = ""
    example: str = ""


def _each(names: str, flag: Flag) -> dict[str, Flag]:
    return {f"--{name}": flag for name in names.split()}


_COUNT = r"0*[1-9]\d*"
_SET = r"\d{1,9}"
_INTO_SSA = "deref lower-variable-initializers lower-vars-to-ssa copy-prop dce"
_DEAD_CODE = "dead-write-vars remove-dead-variables dce dead-cf dce"
_LEFT_TO_DRIVER = "Reshaping such loops is left to the driver."

FLAGS: dict[str, Flag] = {
    "--strip-debug": Flag(STRIPS, "strip"),
    "--eliminate-dead-members": Flag(PRUNES, "prune-members"),
    "--preserve-bindings": Flag(PRESERVES, "prune-interface=resources prune-members"),
    "--preserve-interface": Flag(PRESERVES, "prune-interface=inputs"),
    **_each("strip-nonsemantic strip-reflect", Flag(EDITS, "strip-nonsemantic")),
    "--set-spec-const-default-value": Flag(
        EDITS, "set-spec-defaults", r"\s*(\d{1,10}:[^\s:]+(\s+|$))*", "1:16 2:0.5"
    ),
    "--freeze-spec-const": Flag(EDITS, "freeze-spec-constants"),
    "--switch-descriptorset": Flag(EDITS, "move-descriptor-set", f"{_SET}:{_SET}", "0:2"),
    "--modify-maximal-reconvergence": Flag(EDITS, "maximal-reconvergence", "add|remove", "remove"),
    "--relax-float-ops": Flag(EDITS, "relax-floats"),
    "--remove-unused-interface-variables": Flag(EDITS, "unlist-unused"),
    "--legalize-multidim-array": Flag(EDITS, "flatten-descriptor-arrays"),
    "--target-env": Flag(EDITS, "check-version", r"\S+", "vulkan1.3"),
    "--legalize-hlsl": Flag(
        LEGALIZES, f"legalize-hlsl=always inline {_INTO_SSA} undef {_DEAD_CODE}"
    ),
    **_each(
        "fix-storage-class interpolate-fixup inline-entry-points-opaque",
        Flag(REQUIRES, "legalize-hlsl=always"),
    ),
    "--inline-entry-points-exhaustive": Flag(REQUIRES, "inline-exhaustively"),
    "--remove-dont-inline": Flag(REQUIRES, "allow-inlining"),
    "--merge-return": Flag(REQUIRES, "lower-returns"),
    "--ccp": Flag(IMPROVES, "constant-folding sccp dce"),
    **_each("cfg-cleanup merge-blocks", Flag(IMPROVES, "dead-cf remove-phis")),
    "--eliminate-dead-branches": Flag(IMPROVES, "constant-folding dead-cf remove-phis"),
    "--combine-access-chains": Flag(IMPROVES, "deref"),
    **_each(
        """convert-local-access-chains eliminate-local-multi-store eliminate-local-single-block
           eliminate-local-single-store ssa-rewrite""",
        Flag(IMPROVES, _INTO_SSA),
    ),
    "--scalar-replacement": Flag(IMPROVES, "split-struct-vars split-array-vars", r"\d*", "100"),
    "--copy-propagate-arrays": Flag(IMPROVES, "find-array-copies copy-prop-vars dead-write-vars"),
    "--eliminate-dead-code-aggressive": Flag(IMPROVES, _DEAD_CODE),
    "--eliminate-dead-functions": Flag(IMPROVES, "remove-dead-functions"),
    "--eliminate-dead-variables": Flag(IMPROVES, "remove-dead-variables"),
    **_each("eliminate-dead-inserts vector-dce", Flag(IMPROVES, "copy-prop shrink-vectors dce")),
    **_each(
        "eliminate-insert-extract simplify-instructions strength-reduction",
        Flag(IMPROVES, "copy-prop constant-folding algebraic dce"),
    ),
    "--if-conversion": Flag(IMPROVES, "peephole-select"),
    **_each("local-redundancy-elimination redundancy-elimination", Flag(IMPROVES, "cse")),
    "--loop-invariant-code-motion": Flag(IMPROVES, "licm"),
    "--loop-unroll": Flag(IMPROVES, "constant-folding loop-unroll"),
    "--loop-unroll-partial": Flag(IMPROVES, "constant-folding loop-unroll", _COUNT, "2"),
    "--private-to-local": Flag(IMPROVES, "lower-global-vars-to-local"),
    "--reduce-load-size": Flag(IMPROVES, "shrink-vectors dce", r"[\d.]*", "0.9"),
    "--print-all": Flag(TRACES, "print"),
    "--time-report": Flag(TRACES, "time"),
    "--validate-after-all": Flag(TRACES, "validate"),
    "--preserve-spec-constants": Flag(NEEDLESS, "One that is unused stays."),
    **_each(
        """skip-validation before-hlsl-legalization relax-block-layout relax-logical-pointer
           relax-struct-store scalar-block-layout skip-block-layout
           workgroup-scalar-block-layout""",
        Flag(NEEDLESS, "nirc does not run spirv-val, and keeps any layout as it is."),
    ),
    "--max-id-bound": Flag(NEEDLESS, "IDs are given out last, with no gaps.", _COUNT, "4194303"),
    **_each(
        """compact-ids eliminate-dead-const fix-func-call-param fix-opextinst-opcodes
           flatten-decorations remove-duplicates unify-const""",
        Flag(NEEDLESS, "Every module is written anew, in this form."),
    ),
    "--wrap-opkill": Flag(NEEDLESS, "A function that discards is inlined as it is."),
    "--fold-spec-const-op-composite": Flag(NEEDLESS, "Freezing a constant folds what it feeds."),
    "--code-sink": Flag(NEEDLESS, "Scheduling is left to the driver."),
    **_each("loop-peeling loop-unswitch", Flag(NEEDLESS, _LEFT_TO_DRIVER)),
    **_each(
        "loop-fission loop-fusion loop-peeling-threshold",
        Flag(NEEDLESS, _LEFT_TO_DRIVER, _COUNT, "8"),
    ),
    **_each(
        """amd-ext-to-khr canonicalize-ids convert-relaxed-to-half convert-to-sampled-image
           convert-to-untyped descriptor-array-scalar-replacement
           descriptor-composite-scalar-replacement descriptor-scalar-replacement
           eliminate-dead-input-components graphics-robust-access
           replace-desc-array-access-using-var-index replace-invalid-opcode
           resolve-binding-conflicts split-combined-image-sampler spread-volatile-semantics
           struct-packing trim-capabilities upgrade-memory-model workaround-1209""",
        Flag(REFUSED),
    ),
}


def needs_value(name: str) -> bool:
    return bool(FLAGS[name].value) and name not in ("--scalar-replacement", "--reduce-load-size")


def apply_flags(given: Sequence[str], settings: Optimization) -> Optimization:
    """`settings` with these flags too, each `--name` or `--name=value`."""
    edits: list[str] = []
    passes: list[str] = []
    traces: list[str] = []
    prunings = list(settings.prunings)
    preserved: list[str] = []
    for argument in given:
        name, _, value = argument.partition("=")
        flag = _checked(name, value)
        if flag.kind == EDITS:
            edits.append(f"{flag.ours}={value}")
        elif flag.kind == REQUIRES or (flag.kind == IMPROVES and not settings.optimize):
            passes += flag.ours.split()  # -O has the improving ones already, in a better order
        elif flag.kind == LEGALIZES:
            passes += flag.ours.split()[: 1 if settings.optimize else None]
            prunings += [each for each in UNUSED_VARIABLES if each not in prunings]
        elif flag.kind == TRACES:
            traces.append(flag.ours)
        elif flag.kind == STRIPS:
            settings = settings._replace(strip=True)
        elif flag.kind == PRUNES:
            prunings.append(flag.ours)
        elif flag.kind == PRESERVES:
            preserved += flag.ours.split()
    if passes:
        passes.insert(0, "propagate-invariant")  # so that no rewrite changes an invariant value
    return settings._replace(
        edits=edits,
        passes=[*passes, *settings.passes],
        traces=traces,
        prunings=[each for each in prunings if each not in preserved],
    )


def _checked(name: str, value: str) -> Flag:
    flag = FLAGS.get(name, Flag(REFUSED))
    if flag.kind == REFUSED:
        raise UsageError(
            f"spirv-opt's {name} is not supported; run spirv-opt {name} as a step of its own"
        )
    if not re.fullmatch(flag.value, value):
        wanted = f"a value such as '{flag.example}', not '{value}'" if flag.value else "no value"
        raise UsageError(f"{name} takes {wanted}")
    return flag
