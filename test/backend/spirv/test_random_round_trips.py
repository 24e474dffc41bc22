"""Random shaders leave as valid SPIR-V, and mean the same when they have come back in."""

import pytest

from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes
from nirkit.passes.pipeline import optimize
from support.execute import as_shader, assert_same_results
from support.random_control_flow import random_control_flow
from support.random_shader import random_shader
from support.round_trip import emitted

PREPARATIONS = [
    lambda shader: None,
    lambda shader: run_passes(shader, ["inline", "deref", "lower-vars-to-ssa"], Context()),
    lambda shader: optimize(shader, Context()),
]


def check(shader, seed):
    PREPARATIONS[seed % 3](shader)
    assert_same_results(shader, import_spirv(emitted(clone_shader(shader))))


@pytest.mark.parametrize("seed", range(18))
def test_control_flow(seed):
    check(random_control_flow(seed), seed)


@pytest.mark.parametrize("seed", range(9))
def test_values_and_memory(seed):
    check(as_shader(random_shader(seed)), seed)
