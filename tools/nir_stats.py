"""nir-stats: the counts of a shader or a folder, and what changed between two."""

import json
import math
import os
import re
from typing import TYPE_CHECKING, Annotated

import typer

from nirkit.ir.errors import NirError
from nirkit.tools.cli import flags
from nirkit.tools.cli.command import tool
from nirkit.tools.driver import report
from nirkit.tools.driver.executors import collect_last_shader
from nirkit.tools.driver.files import display_name, refuse_to_replace, write_output
from nirkit.tools.driver.folders import find_files
from nirkit.tools.driver.usage import UsageError
from nirkit.tools.stats import comparison
from nirkit.tools.stats.counts import count_file

if TYPE_CHECKING:
    from nirkit.tools.gpu.jobs import Settings, Timing

Before = Annotated[
    str, typer.Argument(metavar="A", show_default=False, help="A file, a folder, or - for stdin.")
]
After = Annotated[str | None, typer.Argument(metavar="B", help="What to compare A with.")]
Json = Annotated[bool, typer.Option("-json", help="Write JSON, with every shader's figures.")]
Worst = Annotated[
    int, typer.Option("-worst", metavar="N", min=0, help="List the N most hurt for each count.")
]
Driver = Annotated[
    bool, typer.Option("-driver", help="Report what the Vulkan driver's compiler makes of them.")
]
Time = Annotated[
    bool, typer.Option("-time", help="As -driver, and also time compute and fragment shaders.")
]
Device = Annotated[
    str,
    typer.Option(
        "-device",
        metavar="NAME",
        show_default=False,
        help="The Vulkan device: its number, or a part of its name.",
    ),
]
Timeout = Annotated[
    float,
    typer.Option(
        "-timeout", metavar="SECONDS", min=0.1, max=1e6, help="Give up on a shader after so long."
    ),
]
Turns = Annotated[int, typer.Option("-turns", metavar="N", min=5, help="Time each shader N times.")]
Size = Annotated[
    str, typer.Option("-size", metavar="WxH", help="The pixels, texels and invocations of -time.")
]
Groups = Annotated[
    str,
    typer.Option(
        "-groups", metavar="X[,Y,Z]", show_default=False, help="The workgroups that -time runs."
    ),
]
Values = Annotated[
    list[str] | None,
    typer.Option(
        "-set", metavar="NAME=V[,V]", help="For -time, the value of a member of a buffer or block."
    ),
]

_TIMEOUT, _TURNS, _SIZE = 60.0, 15, "1920x1080"


@tool(
    "nir-stats",
    example="nir-stats blur.nir\nnir-stats before/ after/\nnir-stats -driver before/ after/",
)
def main(
    before: Before = "-",
    after: After = None,
    output: flags.Output = "-",
    as_json: Json = False,
    worst: Worst = 5,
    driver: Driver = False,
    device: Device = "",
    entry: flags.Entry = "",
    jobs: flags.Jobs = 1,
    timeout: Timeout = _TIMEOUT,
    time: Time = False,
    turns: Turns = _TURNS,
    size: Size = _SIZE,
    groups: Groups = "",
    values: Values = None,
) -> None:
    """Count what is in .nir, SPIR-V or vec4 assembly; or report who was helped and hurt."""
    refuse_to_replace(output, [before, after or before])
    if not time and (groups or values or (turns, size) != (_TURNS, _SIZE)):
        raise UsageError("-turns, -size, -groups and -set need -time")
    if driver or time:
        from nirkit.tools.gpu.jobs import Settings

        timing = _timing(turns, size, groups, values or []) if time else None
        settings = Settings(device, entry, timeout, timing)
        result, text, complete = _ask_driver(before, after, settings, jobs, worst)
    elif device or entry or (jobs, timeout) != (1, _TIMEOUT):
        raise UsageError("-device, -entry, -j and -timeout need -driver or -time")
    else:
        result, text, complete = _count_statically(before, after, worst)
    write_output(output, json.dumps(result, indent=2) + "\n" if as_json else text)
    if not complete:
        raise typer.Exit(1)


def _count_statically(before: str, after: str | None, worst: int) -> tuple[object, str, bool]:
    """The result for JSON and as text, and whether every shader could be read."""
    unread: list[str] = []
    old = _count(before, unread)
    if after is None:
        totals = {"total": comparison.totals(old), "shaders": old}
        return totals, comparison.format_totals(old), not unread
    new = _count(after, unread)
    compared = comparison.compare(old, new, _pair(before, after, list(old), list(new)))
    return compared, comparison.format_comparison(compared, worst), not unread


def _ask_driver(
    before: str, after: str | None, settings: "Settings", jobs: int, worst: int
) -> tuple[object, str, bool]:
    from nirkit.tools.gpu.summary import format_summary, summarize
    from nirkit.tools.gpu.survey import survey

    if "-" in (before, after):
        raise UsageError("-driver and -time take files or folders, and not standard input")
    old = _files(before, (".nir", ".spv"))
    shaders = {name: [path] for name, path in old.items()}
    lost, gained = [], []
    if after is not None:
        new = _files(after, (".nir", ".spv"))
        pairs = _pair(before, after, list(old), list(new))
        shaders = {name: [old[name], new[partner]] for name, partner in pairs.items()}
        lost, gained = sorted(old.keys() - pairs.keys()), sorted(new.keys() - pairs.values())
    found = survey(shaders, settings, jobs)
    if found.no_statistics:
        report.show(f"note: the device {found.no_statistics}")
    for message in found.failed.values():
        report.show(message)
    if settings.timing is not None and found.times:
        for name in sorted(settings.timing.values.keys() - found.values_used):
            report.warning("nir-stats", f"-set: no shader that was timed has a member '{name}'")
    has_figures = bool(found.statistics if settings.timing is None else found.times)
    if not has_figures and not found.failed:
        report.show("nir-stats: error: no shader could be measured")
    result = summarize(found, after is not None, lost, gained)
    return result, format_summary(result, worst), has_figures and not found.failed


def _timing(turns: int, size: str, groups: str, values: list[str]) -> "Timing":
    from nirkit.tools.gpu.jobs import Timing

    count = "[1-9][0-9]{0,8}"
    if not (screen := re.fullmatch(f"({count})x({count})", size)):
        raise UsageError(f"-size takes a width and a height, as in {_SIZE}, not '{size}'")
    if groups and not re.fullmatch(f"{count}(,{count}){{0,2}}", groups):
        raise UsageError(f"-groups takes one to three positive numbers, not '{groups}'")
    members = {}
    for text in values:
        name, _, numbers = text.partition("=")
        try:
            members[name] = [float(number) for number in numbers.split(",")]
        except ValueError:
            members[name] = [math.nan]
        if not name or not all(map(math.isfinite, members[name])):
            raise UsageError(f"-set takes NAME=NUMBER or NAME=NUMBER,NUMBER..., not '{text}'")
    grid = tuple(map(int, groups.split(","))) if groups else ()
    return Timing(turns, (int(screen[1]), int(screen[2])), grid, members)


def _files(root: str, suffixes: tuple[str, ...]) -> dict[str, str]:
    """The path of each shader, by its name in a report."""
    if not os.path.isdir(root):
        return {os.path.basename(display_name(root)): root}
    names = find_files(root, lambda name: name.endswith(suffixes))
    return {name: os.path.join(root, name) for name in names}


def _pair(before: str, after: str, old: list[str], new: list[str]) -> dict[str, str]:
    if not os.path.isdir(before) and not os.path.isdir(after):
        return dict(zip(old, new, strict=True))
    if pairs := comparison.pair_by_name(old, new):
        return pairs
    raise NirError(f"no shader here has the name of one in {after}", before)


def _count(root: str, unread: list[str]) -> comparison.CountsByName:
    """A shader that cannot be read is reported and added to `unread`; the others still count."""
    counts = {}
    for name, path in _files(root, (".nir", ".spv", ".vec4")).items():
        try:
            counts[name] = count_file(path)
        except Exception as error:
            report.show(report.describe(error, "nir-stats", display_name(path)))
            unread.append(path)
        collect_last_shader()
    if not counts:
        raise typer.Exit(1)
    return counts
