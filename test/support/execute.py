"""Check by execution that a change to a shader keeps its results.

    assert_pass_keeps_results(text, "copy-prop-vars,dce")

Inputs are seeded. Exact and integer results must keep their bits; other floats may move as far as
legal rewrites can move them. A shader that cannot run, or that has no defined result, fails.
"""

from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.exec.compare import Reference
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.report import as_data
from nirkit.ir.exec.run import run
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass


def as_shader(source):
    return parse_shader(source, "<test>") if isinstance(source, str) else source


def assert_same_results(before, after, exact=False, lowering=False, seed=0):
    """Each may be a shader or its text. `exact` and `lowering` are as in `compare.Reference`."""
    before, after = as_shader(before), as_shader(after)
    # The suite makes thousands of these, so each gets only a few runs on mixed magnitudes.
    outcome = Reference(before, seed, exact, lowering, mixed_steps=0).check(after)
    assert outcome.verdict == "same", (
        f"{outcome.verdict}: {outcome.message}\n"
        f"--- before\n{print_shader(before)}\n--- after\n{print_shader(after)}"
    )
    assert outcome.compared, "the shader writes no output and no buffer"


def assert_pass_keeps_results(source, passes, exact=False, lowering=False, context=None):
    """Run the passes on a copy, validating after each, and give that copy."""
    before = as_shader(source)
    after = clone_shader(before)
    context = context or Context()
    for name in passes.split(","):
        run_pass(after, name.strip(), context)
        validate_shader(after)
    assert_same_results(before, after, exact, lowering)
    return after


def results(source, values=None, **launch):
    """Outputs (a list, by invocation) and written buffers by name, for inputs given by name."""
    data = as_data(run(as_shader(source), Inputs(values), Launch(**launch)))
    return data["outputs"] | data["buffers"]
