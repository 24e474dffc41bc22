"""Each memory pass keeps the results of random shaders full of overlapping accesses."""

import pytest

from nirkit.ir.core.instructions import Alu
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from support.execute import results
from support.random_memory import random_memory_shader

PIPELINES = [
    "copy-prop-vars",
    "dead-write-vars",
    "lower-vars-to-ssa",
    "combine-stores",
    "lower-var-copies,dead-write-vars,copy-prop-vars",
    "split-var-copies,split-struct-vars,split-array-vars,remove-dead-variables",
    "deref,lower-variable-initializers,lower-global-vars-to-local,copy-prop-vars,dce,"
    "dead-write-vars,lower-vars-to-ssa,remove-dead-variables",
]
SABOTAGE = {"iadd": "isub", "imul": "ixor", "ieq": "ine", "ult": "uge"}
BUFFER = {
    "s": [{"v": [n, 7, 2], "k": 3 * n, "a": [[9, n, 4], [n + 1, 6, 1]]} for n in (20, 33)],
    "sum": 1,
}


@pytest.mark.parametrize("seed", range(20))
def test_results_are_kept(seed):
    shader = parse_shader(random_memory_shader(seed))
    expected = results(shader, {"buffer": BUFFER})
    for pipeline in PIPELINES:
        changed = clone_shader(shader)
        for name in pipeline.split(","):
            run_pass(changed, name, Context())
        validate_shader(changed)
        assert results(changed, {"buffer": BUFFER}) == expected, pipeline


@pytest.mark.parametrize("seed", range(10))
def test_what_is_not_exact_cannot_change_an_invariant(seed):
    text = random_memory_shader(seed).replace("ssbo B", "ssbo restrict B")
    shader = parse_shader(text.replace("T[2 stride=48] s", "invariant T[2 stride=48] s"))
    expected = results(shader, {"buffer": BUFFER})["buffer"]["s"]
    run_pass(shader, "propagate-invariant", Context())
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Alu) and not instr.exact and instr.op.name in SABOTAGE:
                instr.op = OPCODES[SABOTAGE[instr.op.name]]
    assert results(shader, {"buffer": BUFFER})["buffer"]["s"] == expected
