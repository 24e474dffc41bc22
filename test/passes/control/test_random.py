"""The passes in random orders, on random control flow. This also tests `ir/edit/control.py`."""

import random

import pytest

from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.execute import assert_same_results
from support.random_control_flow import random_control_flow

PASSES = """inline lower-returns lower-continue-constructs dead-cf if remove-phis peephole-select
lower-switch loop-unroll licm copy-prop-vars dce cse constant-folding""".split()


@pytest.mark.parametrize("seed", range(60))
def test_results_stay_the_same(seed):
    chance, context = random.Random(seed), Context()
    context.options = {"prefer_select", "prefer_unroll"} if seed % 2 else set()
    original = random_control_flow(seed)
    shader = clone_shader(original)
    for name in ["inline"] * (seed % 3) + ["lower-vars-to-ssa", *chance.choices(PASSES, k=12)]:
        run_pass(shader, name, context)
        validate_shader(shader)
    assert_same_results(original, shader)


@pytest.mark.parametrize("seed", range(12))
def test_the_simplifying_passes_come_to_rest(seed):
    shader = random_control_flow(seed)
    names = ["lower-vars-to-ssa", *(name for name in PASSES if not name.startswith("lower"))]
    for _ in range(16):
        text = print_shader(shader)
        if not [name for name in names if run_pass(shader, name, Context())]:
            assert print_shader(shader) == text
            return
    pytest.fail("they undo each other")
