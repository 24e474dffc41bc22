"""`nir-tv` on two folders: pair the shaders by name, judge them, and count the verdicts."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from collections import Counter

import typer

from nirkit.ir.glsl.stages import stage_of_file
from nirkit.tools.driver.executors import InProcess, ProcessPool
from nirkit.tools.driver.files import read_bytes, write_output
from nirkit.tools.driver.folders import find_files
from nirkit.tools.driver.frontend import Input
from nirkit.tools.driver.job import Job, Outcome, Settings
from nirkit.tools.driver.report import describe
from nirkit.tools.driver.validation import (
    PROVED,
    STATUSES,
    UNKNOWN,
    Validation,
    Verdict,
    proved,
    unknown,
)

_SUFFIXES = (".spv", ".nir")


def judge_folders(before: str, after: str, validation: Validation, jobs: int) -> Verdict:
    """Prints a line for each pair that is not proved. The worst verdict is that of the whole."""
    originals, changed = _shaders_in(before), _shaders_in(after)
    lines = {name: f"{UNKNOWN}: it has no twin" for name in originals.keys() ^ changed.keys()}
    pairs = [
        Job(Input(path, b""), name, Settings(), [Job(Input(changed[name], b""), name, Settings())])
        for name, path in originals.items()
        if name in changed
    ]
    executor = ProcessPool(min(jobs, len(pairs))) if jobs > 1 else InProcess()
    finished = executor.run(functools.partial(_judge, validation), iter(pairs))
    is_hidden = not sys.stderr.isatty()
    bar = typer.progressbar(length=len(pairs), file=sys.stderr, show_pos=True, hidden=is_hidden)
    with bar, contextlib.closing(finished):
        for job, outcome in finished:
            lines[job.output_path] = str(outcome.output or unknown(outcome.messages[-1]).line)
            bar.update(1)
    statuses = {name: next(filter(line.startswith, STATUSES)) for name, line in lines.items()}
    for name in sorted(lines):
        if statuses[name] != PROVED:
            write_output("-", f"{name}: {lines[name]}\n")
    counts = Counter(statuses.values())
    worst = max(counts, key=STATUSES.index)
    tally = ", ".join(f"{counts[status]} {status}" for status in STATUSES)
    rounded = list(lines.values()).count(proved(over_reals=True).line)
    caveat = f"; {rounded} of the proofs are up to rounding" * (rounded > 0)
    return Verdict(worst, f"{worst}: of {len(lines)} pairs, {tally}{caveat}")


def _shaders_in(folder: str) -> dict[str, str]:
    """By name without the format's suffix. `x.frag.spv` is taken rather than `x.frag`."""
    names = find_files(folder, lambda name: name.endswith(_SUFFIXES) or bool(stage_of_file(name)))
    return {
        name.removesuffix(".spv").removesuffix(".nir"): os.path.join(folder, name) for name in names
    }


def _judge(validation: Validation, job: Job) -> Outcome:
    paths = [member.source.path for member in job.members()]
    try:
        return Outcome(validation.of_inputs(*[Input(p, read_bytes(p)) for p in paths]).line)
    except Exception as error:
        return Outcome(None, [describe(error, "nir-tv", paths[0]).partition("\n")[0]])
