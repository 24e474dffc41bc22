"""nir-tv: translation validation. Does one shader compute what another does?"""

from __future__ import annotations

import os
from typing import Annotated

import typer

from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.driver.files import (
    display_name,
    read_bytes,
    read_text,
    refuse_to_replace,
    write_output,
)
from nirkit.tools.driver.frontend import Import, Input
from nirkit.tools.driver.plugins import load_plugins
from nirkit.tools.driver.usage import UsageError
from nirkit.tools.driver.validation import Validation, Verdict
from nirkit.tools.watch import options as watch

Original = Annotated[
    str,
    typer.Argument(
        metavar="A", help="The original, a folder of them, or a log of NIR_DEBUG=print."
    ),
]
Changed = Annotated[str, typer.Argument(metavar="[B]", help="The changed shader, or folder.")]
Lowering = Annotated[
    bool, typer.Option("-lowering", help="Exact operations that a target may lack may round anew.")
]
Effort = Annotated[
    int, typer.Option("-effort", metavar="N", min=0, help="The proof's budget; 0 only samples.")
]


@tool(
    "nir-tv",
    example="nir-tv blur.spv blur.opt.spv\nnir-tv -j 8 shaders/ optimised/\n"
    "nir-tv radv.log -html passes.html",
)
def main(
    source: Original,
    changed: Changed = "",
    effort: Effort = 1,
    jobs: flags.Jobs = 1,
    runs: watch.Runs = 0,
    seed: watch.Seed = 0,
    lowering: Lowering = False,
    spec_constants: flags.SpecConstants = None,
    html: watch.Html = "",
    plugins: flags.Plugins = None,
    stage: flags.Stage = "",
    entry: flags.Entry = "",
    defines: flags.Defines = None,
    include_folders: flags.IncludeFolders = None,
    target_env: flags.TargetEnv = "",
) -> None:
    """Prove that B computes what A does, or find the pass in a log that changes results."""
    reading = Import(stage, entry, defines or (), include_folders or (), target_env)
    reading.check()
    load_plugins(plugins)
    refuse_to_replace(html, [source, changed])
    validation = Validation(reading, seed, runs, lowering, spec_constants or (), effort)
    if not changed:
        verdict = _judge_log(source, validation, html)
    elif html:
        raise UsageError("-html shows the passes of a log, and there are two shaders here")
    elif os.path.isdir(source) and os.path.isdir(changed):
        from nirkit.tools.cli.tally import judge_folders

        verdict = judge_folders(source, changed, validation, jobs)
    else:
        inputs = [Input(display_name(path), read_bytes(path)) for path in (source, changed)]
        verdict = validation.of_inputs(*inputs)
    write_output("-", f"{verdict}\n")
    if not verdict.is_good:
        raise typer.Exit(1)


def _judge_log(path: str, validation: Validation, html: str) -> Verdict:
    from nirkit.tools.driver.pass_log import judge_log, overall_verdict

    changes = []
    for change in judge_log(read_text(path), display_name(path), validation):
        write_output("-", f"{change.history[-1].title}: {change.verdict.line}\n")
        changes.append(change)
    if html:
        from nirkit.tools.watch.log_page import render_log

        write_output(html, render_log(display_name(path), changes))
    return overall_verdict(changes)
