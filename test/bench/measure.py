"""What the benchmarks share: running a program for its cost, and printing a table."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

_MOST_RUNS = 15


class Cost(NamedTuple):
    """CPU seconds are user and system, of child processes too; megabytes are the largest one's."""

    cpu: float
    megabytes: float
    wall: float
    status: int = 0


def measure(command, may_fail=False):
    """Linux starts a child's peak memory at its parent's, so the caller must stay small."""
    with tempfile.TemporaryFile() as said:
        started = time.monotonic()
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        wall = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and not may_fail:
            said.seek(0)
            line = " ".join(map(str, command))
            sys.exit(f"{line}: status {process.returncode}\n{said.read().decode(errors='replace')}")
    megabytes = usage.ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)
    return Cost(usage.ru_utime + usage.ru_stime, megabytes, wall, process.returncode)


def measure_steadily(command, seconds):
    """The median of as many runs as start within so many CPU seconds: one, of a slow command."""
    costs = [measure(command)]
    while sum(cost.cpu for cost in costs) < seconds and len(costs) < _MOST_RUNS:
        costs.append(measure(command))
    return statistics.median_low(costs)


def modules_in(folder):
    """The relative names of the `.spv` files below a folder."""
    names = sorted(path.relative_to(folder) for path in Path(folder).rglob("*.spv"))
    return names or sys.exit(f"there is no .spv file below {folder}")


def spirv_opt_folder(program, corpus, output):
    """`spirv-opt -O` once for each file. A file that it refuses gets no output."""
    costs = []
    for name in modules_in(corpus):
        (output / name).parent.mkdir(parents=True, exist_ok=True)
        costs.append(measure([program, "-O", corpus / name, "-o", output / name], may_fail=True))
        if costs[-1].status:
            (output / name).unlink(missing_ok=True)
    cpu, megabytes, wall, _ = zip(*costs, strict=True)
    return Cost(sum(cpu), max(megabytes), sum(wall))


def nirc_folder(program, corpus, output, jobs=1):
    """`nirc -O` on the folder. A file that it refuses gets no output."""
    shutil.rmtree(output, ignore_errors=True)
    command = [program, "-O", "-j", str(jobs), corpus, "-o", output]
    cost = measure(command, may_fail=True)
    return cost if cost.status in (0, 1) and output.exists() else measure(command)


def copy_modules(corpus, folder, count=None):
    """The corpus without its other files, which nirc would compile too; over again, to `count`."""
    names = modules_in(corpus)
    for number in range(count or len(names)):
        lap, place = divmod(number, len(names))
        path = folder / (str(lap) if count else "") / names[place]
        path.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(corpus / names[place], path)
    return folder


def version_of(program):
    """The first line that `--version` prints."""
    if not shutil.which(program):
        sys.exit(f"cannot find the program {program}; --help says how to name it")
    said = subprocess.run([program, "--version"], capture_output=True, text=True, check=True)
    return (said.stdout or said.stderr).splitlines()[0]


def print_table(rows):
    """As Markdown, under the first row."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in [rows[0], ["-" * width for width in widths], *rows[1:]]:
        print("|", " | ".join(map(str.ljust, row, widths)), "|")
