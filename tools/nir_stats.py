"""nir-stats: the counts of a shader or a folder, and what changed between two."""

import json
import os
from typing import Annotated

import typer

from nirkit.ir.errors import NirError
from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.driver import report
from nirkit.tools.driver.executors import collect_last_shader
from nirkit.tools.driver.files import display_name, refuse_to_replace, write_output
from nirkit.tools.driver.folders import find_files
from nirkit.tools.stats import comparison
from nirkit.tools.stats.counts import count_file

Before = Annotated[
    str, typer.Argument(metavar="A", show_default=False, help="A file, a folder, or - for stdin.")
]
After = Annotated[str | None, typer.Argument(metavar="B", help="What to compare A with.")]
Json = Annotated[bool, typer.Option("-json", help="Write JSON, with every shader's figures.")]
Worst = Annotated[
    int, typer.Option("-worst", metavar="N", min=0, help="List the N most hurt for each count.")
]


@tool("nir-stats", example="nir-stats blur.nir\nnir-stats before/ after/")
def main(
    before: Before = "-",
    after: After = None,
    output: flags.Output = "-",
    as_json: Json = False,
    worst: Worst = 5,
) -> None:
    """Count what is in .nir, SPIR-V or vec4 assembly; or report who was helped and hurt."""
    refuse_to_replace(output, [before, after or before])
    unread: list[str] = []
    old = _count(before, unread)
    if after is None:
        result: object = {"total": comparison.totals(old), "shaders": old}
        text = comparison.format_totals(old)
    else:
        new = _count(after, unread)
        if os.path.isdir(before) or os.path.isdir(after):
            pairs = comparison.pair_by_name(list(old), list(new))
        else:
            pairs = dict(zip(old, new, strict=True))
        if not pairs:
            raise NirError(f"no shader here has the name of one in {after}", before)
        result = compared = comparison.compare(old, new, pairs)
        text = comparison.format_comparison(compared, worst)
    write_output(output, json.dumps(result, indent=2) + "\n" if as_json else text)
    if unread:
        raise typer.Exit(1)


def _count(root: str, unread: list[str]) -> comparison.CountsByName:
    """A shader that cannot be read is reported and added to `unread`; the others still count."""
    paths = {os.path.basename(display_name(root)): root}
    if os.path.isdir(root):
        names = find_files(root, lambda name: name.endswith((".nir", ".spv", ".vec4")))
        paths = {name: os.path.join(root, name) for name in names}
    counts = {}
    for name, path in paths.items():
        try:
            counts[name] = count_file(path)
        except Exception as error:
            report.show(report.describe(error, "nir-stats", display_name(path)))
            unread.append(path)
        collect_last_shader()
    if not counts:
        raise typer.Exit(1)
    return counts
