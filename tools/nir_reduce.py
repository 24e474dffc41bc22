"""nir-reduce: shrink a shader while a command still succeeds on it."""

import os
import tempfile
import time
from typing import TYPE_CHECKING, Annotated

from typer import Option

from nirkit.ir.errors import NirError
from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import read_shader
from nirkit.tools.cli.trial import TrialCommand, ending_as_on_ctrl_c
from nirkit.tools.driver import report
from nirkit.tools.driver.files import write_output
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.passes.reduce.search import Candidate

_TIMEOUT_FACTOR = 10
_SHORTEST_TIMEOUT = 5.0
_LOG_LINES = 10

Test = Annotated[
    str,
    Option(
        "-test",
        metavar="COMMAND",
        show_default=False,
        help="A shell command that exits 0 while the shader is interesting. The file's name "
        "replaces each {}, or else is added at the end.",
    ),
]
Timeout = Annotated[
    float | None,
    Option(
        "-timeout",
        metavar="SECONDS",
        min=0.001,
        show_default=False,
        help="A try that takes longer is not interesting. By default, ten times what the first "
        "took, and at least 5.",
    ),
]
Quiet = Annotated[bool, Option("-quiet", help="Show no progress.")]


@tool(
    "nir-reduce",
    example="nir-reduce big.nir -o small.nir \\\n"
    "  -test 'nir-opt -O -check-each {} 2>&1 | grep -q my-rule'",
)
def main(
    source: flags.Source = "-",
    test: Test = "",
    output: flags.Output = "-",
    jobs: flags.Jobs = 1,
    timeout: Timeout = None,
    quiet: Quiet = False,
) -> None:
    """Shrink a shader while a command still exits 0 on it. Ctrl-C keeps the best so far."""
    if not test.strip():
        raise UsageError("-test COMMAND is needed, to tell which shaders are interesting")
    shader = read_shader(source)
    from nirkit.passes.reduce.search import Reducer

    def show(message: str) -> None:
        if not quiet:
            report.show(f"nir-reduce: {message}")

    def improved(best: "Candidate", step: str) -> None:
        show(f"try {reducer.tries}: {best.instructions} instructions ({step})")
        if os.path.isfile(output) or (output != "-" and not os.path.exists(output)):
            write_output(output, best.text)  # so that even a kill loses nothing

    with ending_as_on_ctrl_c(), tempfile.TemporaryDirectory(prefix="nir-reduce-") as folder:
        trial = TrialCommand(test, folder, timeout)
        reducer = Reducer(shader, trial.first_interesting, improved, jobs)
        original = reducer.best
        seconds = _check_input(trial, original.text)
        trial.timeout = timeout or max(_SHORTEST_TIMEOUT, _TIMEOUT_FACTOR * jobs * seconds)
        try:
            reducer.run()
        finally:
            write_output(output, reducer.best.text)
    show(
        f"{original.instructions} instructions to {reducer.best.instructions}, "
        f"in {reducer.tries} tries"
    )


def _check_input(trial: TrialCommand, text: str) -> float:
    """Refuse an input that is not interesting. Returns the seconds that the test took."""
    with tempfile.TemporaryFile() as log:
        started = time.monotonic()
        [status] = trial.run([text], log.fileno())
        if status == 0:
            return time.monotonic() - started
        outcome = "ran out of time" if status is None else f"exited with status {status}"
        error = NirError(f"the test {outcome} on the input, and must exit 0 there")
        log.seek(0)
        said = log.read().decode(errors="replace").splitlines()[-_LOG_LINES:]
        error.notes += [f"note: it printed: {line}" for line in said]
        raise error
