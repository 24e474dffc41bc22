"""Run a shader as native code and in the interpreter, and compare all that they give."""

import json

import nirkit
from nirkit.backend.llvm.run import Kernel
from nirkit.ir.exec import report
from nirkit.ir.exec.batch import Settings
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.seeds import Seed
from nirkit.ir.exec.run import run
from support.toolchain import compile_glsl

# No size is a multiple of a gang, so that some lanes have no invocation.
LAUNCH = {"vertices": 21, "size": (11, 5), "groups": (2, 1, 1)}


def load(body, stage="comp"):
    return nirkit.load(compile_glsl(f"#version 460\n{body}", stage, "vulkan1.2"))


def runners(shader, values=None, spread=0, robust=False, steps=10**6, **launch):
    """Two functions that give the report: the interpreter's, and native code's."""
    how = Launch(**LAUNCH | launch), Settings(steps, robust)

    def inputs():
        return Inputs(values, Seed(1, spread), runtime_length=256)

    def text(result):
        return report.as_text(result) + json.dumps(report.as_data(result), indent=0)

    return (
        lambda: text(run(shader, inputs(), *how)),
        lambda: text(Kernel(shader, inputs(), *how, libm=True).run()),
    )


def assert_agrees(shader, values=None, **how):
    interpreted, native = runners(shader, values, **how)
    expected = interpreted()
    assert " = " in expected
    assert native().splitlines() == expected.splitlines()
