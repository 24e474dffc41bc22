"""Random shaders give the same results before and after each pass, `-O` and each back end.

Set NIRKIT_SEEDS=FIRST:END to try more of them, as in `NIRKIT_SEEDS=100:1000 pytest FILE`.
"""

import os
import random

import pytest

from nirkit.backend.lowering import lower
from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.backend.vec4 import compile_shader, load_assembly
from nirkit.ir.exec.compare import Reference
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from nirkit.passes.pipeline import optimize
from nirkit.passes.registry import pass_names
from support.execute import as_shader
from support.random_shader import random_shader

SEEDS = range(*map(int, os.environ.get("NIRKIT_SEEDS", "0:8").split(":")))
INTO_SSA = ["inline", "lower-var-copies", "split-struct-vars", "lower-vars-to-ssa", "copy-prop"]
# Nothing that optimises may follow these.
LAST = ["lower-io", "lower-explicit-io", "lower-scratch", "lower-bool-to-int32", "algebraic-late"]
# These do nothing without an argument, and compute nothing.
NEED_AN_ARGUMENT = [
    "check-version",
    "maximal-reconvergence",
    "move-descriptor-set",
    "set-spec-defaults",
]


def check(reference, shader, what):
    validate_shader(shader)
    outcome = reference.check(shader)
    assert outcome.verdict != "different", f"after {what}: {outcome.message}"
    assert outcome.verdict == "same" or not reference.can_compare, outcome.message


def start(seed, **options):
    shader = as_shader(random_shader(seed, statements=7))
    return shader, Reference(shader, **options)


@pytest.mark.parametrize("seed", SEEDS)
def test_each_pass_in_a_random_order(seed):
    (shader, reference), rng, context = start(seed), random.Random(seed), Context()
    names = [name for name in pass_names() if name not in LAST + NEED_AN_ARGUMENT]
    order = rng.sample(names, 4) + rng.sample(INTO_SSA, 4) + rng.sample(names, len(names)) + LAST
    for name in order:
        if run_pass(shader, name, context):
            check(reference, shader, name)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_pipeline(seed, exact):
    (shader, reference), context = start(seed + 10_000, exact=exact), Context()
    context.exact = exact
    optimize(shader, context)
    check(reference, shader, "-O")


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_vec4_back_end(seed):
    shader, reference = start(seed + 20_000, lowering=True)
    lower(shader, "vec4", [], Context())
    check(reference, shader, "lowering")
    check(
        reference, load_assembly(compile_shader(shader, registers=8), "<test>"), "code generation"
    )


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_the_way_through_spirv(seed):
    shader, reference = start(seed + 30_000, lowering=True)
    lower(shader, "spirv", [], Context())
    check(reference, import_spirv(emit_spirv(shader)), "emitting and importing")


def test_nearly_all_random_shaders_can_be_compared():
    assert sum(start(seed)[1].can_compare for seed in range(12)) >= 11
