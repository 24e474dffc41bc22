"""Compile speed: nirkit beside spirv-opt and xdsl-opt, by CPU time and peak memory.

    make bench CORPUS=shaders
    python test/bench/speed.py --rows ifs,calls --no-peers

Each tool runs as a user runs it, start-up included. A quick command's figure is the median of
several runs; a slow one runs once. The goals are judged for the first build that is named.
"""

import argparse
import functools
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import large_shaders
from measure import (
    copy_modules,
    measure_steadily,
    modules_in,
    nirc_folder,
    print_table,
    spirv_opt_folder,
    version_of,
)

SMALL_FILE = Path(__file__).parents[2] / "examples" / "tint.nir"
MOST_MEGABYTES = 500
MOST_GROWTH = 13
LEAST_SPEED_UP = 1.7
MOST_MEMORY_GROWTH = 1.25


def describe_build(folder):
    probe = "import nirkit.ir.core.graph as graph; print(graph.__file__)"
    path = subprocess.check_output([folder / "python", "-c", probe], text=True).strip()
    return "uncompiled" if path.endswith(".py") else "compiled"


def verdict(holds):
    return "yes" if holds else "NO"


class Benchmark:
    """Each of `ROWS` is a method that yields rows: work, peer, each build, ratio, goal, verdict."""

    def __init__(self, arguments, work):
        self.arguments = arguments
        self.builds = arguments.build
        self.work = work
        self.output = work / "output"

    @functools.cached_property
    def modules(self):
        return copy_modules(self.arguments.corpus, self.work / "corpus")

    def run(self, *command):
        return measure_steadily([*command, "-o", self.output], self.arguments.repeat_for)

    def ours(self, tool, *flags):
        return [self.run(build / tool, *flags) for build in self.builds]

    def theirs(self, *command):
        return None if self.arguments.no_peers else self.run(*command)

    def optimized(self, path):
        return self.theirs(self.arguments.spirv_opt, "-O", path), self.ours("nirc", "-O", path)

    def against(self, work, peer, costs, most, megabytes=None):
        goal = f"at most {most}×" + (f", {megabytes} MB" if megabytes else "")
        shown = [f"{c.cpu:.2f} s, {c.megabytes:,.0f} MB" if c else "-" for c in (peer, *costs)]
        if peer is None:
            return [work, *shown, "-", goal, "-"]
        ratio = costs[0].cpu / peer.cpu
        holds = ratio <= most and (megabytes is None or costs[0].megabytes <= megabytes)
        return [work, *shown, f"{ratio:.2f}×", goal, verdict(holds)]

    def corpus(self):
        corpus, peer, costs = self.modules, None, []
        total = len(modules_in(corpus))
        if not self.arguments.no_peers:
            peer = spirv_opt_folder(self.arguments.spirv_opt, corpus, self.work / "peer")
            print(
                f"spirv-opt compiled {len(modules_in(self.work / 'peer')):,} of {total:,} modules"
            )
        for build in self.builds:
            costs.append(nirc_folder(build / "nirc", corpus, self.work / "ours"))
            print(f"nirc compiled {len(modules_in(self.work / 'ours')):,} of {total:,} modules")
        yield self.against(f"The corpus, {total:,} modules", peer, costs, 1.0)

    def _large(self, shape, what, most):
        size = self.arguments.size
        path = large_shaders.write_sized(shape, size, self.work)
        peer, costs = self.optimized(path)
        work = f"{large_shaders.count_instructions(path):,} instructions, {what}"
        yield self.against(work, peer, costs, most, MOST_MEGABYTES)

        small_peer, small = self.optimized(large_shaders.write_sized(shape, size // 10, self.work))
        pairs = zip((peer, *costs), (small_peer, *small), strict=True)
        shown = [f"{whole.cpu / tenth.cpu:.1f}×" if whole else "-" for whole, tenth in pairs]
        holds = verdict(costs[0].cpu <= MOST_GROWTH * small[0].cpu)
        yield ["… against a tenth of its size", *shown, "", f"at most {MOST_GROWTH}×", holds]

    def straight(self):
        return self._large("straight", "straight-line element writes", 2.0)

    def ifs(self):
        return self._large("ifs", "sequential ifs", 0.25)

    def calls(self):
        return self._large("calls", "small calls", 1.0)

    def loops(self):
        count = self.arguments.loops
        peer, costs = self.optimized(large_shaders.write_loops(count, self.work))
        yield self.against(f"{count} small loops to unroll", peer, costs, 0.25)

    def _growth(self, write, count, what, *flags):
        """The goal is for the growth alone. `write(size, path)` gives the input's path."""
        costs = []
        for size in (count, max(count // 10, 2)):
            costs.append(self.ours("nirc", "-O", *flags, write(size, self.work / f"grow-{size}")))
        shown = [f"{cost.cpu:.2f} s, {cost.megabytes:,.0f} MB" for cost in costs[0]]
        yield [what.format(count), "", *shown, "", "", ""]
        growth = [whole.cpu / tenth.cpu for whole, tenth in zip(*costs, strict=True)]
        shown, holds = [f"{each:.1f}×" for each in growth], verdict(growth[0] <= MOST_GROWTH)
        yield ["… against a tenth of its size", "", *shown, "", f"at most {MOST_GROWTH}×", holds]

    def _glsl_growth(self, shape, count, what, *flags):
        def write(size, path):
            version = ["--target-env", "vulkan1.2"]
            return large_shaders.write_spirv(shape(size), path.with_suffix(".spv"), version)

        return self._growth(write, count, what, *flags)

    def _for_vec4(self, shape, count, what):
        return self._glsl_growth(shape, count, f"vec4: {{:,}} {what}", "-target", "vec4")

    def _scaled(self, count):
        return max(count * self.arguments.size // large_shaders.SIZE, 2)

    def breaks(self):
        def write(size, path):
            path.with_suffix(".nir").write_text(large_shaders.reversed_breaks(size))
            return path.with_suffix(".nir")

        what = "A loop with {:,} breaks, which its phi lists backwards"
        return self._growth(write, self._scaled(large_shaders.BREAKS), what)

    def chain(self):
        what = "A chain of {:,} calls with early returns"
        return self._glsl_growth(large_shaders.call_chain, self._scaled(large_shaders.DEPTH), what)

    def live(self):
        shape = large_shaders.live_variables
        return self._for_vec4(shape, self.arguments.live, "variables live in a loop")

    def copy(self):
        return self._for_vec4(large_shaders.array_copy, large_shaders.ELEMENTS, "elements copied")

    def text(self):
        lines = self.arguments.size
        peer = self.theirs(self.arguments.xdsl_opt, large_shaders.write_mlir(lines, self.work))
        costs = self.ours("nir-opt", large_shaders.write_nir(lines, self.work))
        yield self.against(
            f"Parse, validate and print {lines:,} lines (xdsl-opt)", peer, costs, 0.1
        )

    def startup(self):
        empty = self.work / "empty.mlir"
        empty.write_text("builtin.module {}\n")
        peer = self.theirs(self.arguments.xdsl_opt, empty)
        costs = self.ours("nir-opt", "-pass", "copy-prop-vars", SMALL_FILE)
        yield self.against("One pass on 20 lines (xdsl-opt on none)", peer, costs, 0.75)

    def jobs(self):
        output, gains, shown = self.work / "ours", [], []
        for build in self.builds:
            # In turns, since a machine's speed drifts by more than the goal's margin.
            turns = [
                [nirc_folder(build / "nirc", self.modules, output, n).wall for n in (1, 2)]
                for _ in range(self.arguments.turns)
            ]
            one, two = map(statistics.median, zip(*turns, strict=True))
            gains.append(one / two)
            shown.append(f"{one:.2f} s to {two:.2f} s")
        goal, holds = f"at least {LEAST_SPEED_UP}×", verdict(gains[0] >= LEAST_SPEED_UP)
        yield ["The corpus, -j 1 to -j 2, elapsed", "", *shown, f"{gains[0]:.2f}×", goal, holds]

    def memory(self):
        """For the first build only: it takes ten times as long as the corpus."""
        counts = max(self.arguments.many // 10, 1), self.arguments.many
        folders = [copy_modules(self.modules, self.work / f"many-{n}", n) for n in counts]
        nirc, output = self.builds[0] / "nirc", self.work / "ours"
        few, many = (nirc_folder(nirc, folder, output, 2).megabytes for folder in folders)
        work = f"Peak memory, {counts[0]:,} to {counts[1]:,} modules, -j 2"
        shown = [f"{few:.0f} MB to {many:.0f} MB", *["-"] * (len(self.builds) - 1)]
        goal, holds = f"at most {MOST_MEMORY_GROWTH}×", verdict(many <= MOST_MEMORY_GROWTH * few)
        yield [work, "", *shown, f"{many / few:.2f}×", goal, holds]


ROWS = "corpus straight ifs calls loops breaks chain live copy text startup jobs memory".split()
NEED_CORPUS = {"corpus", "jobs", "memory"}
NEED_XDSL = {"text", "startup"}


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("corpus", type=Path, nargs="?", help="a folder with .spv files below it")
    add("--build", type=Path, action="append", metavar="BIN", help="a venv's bin/; may be repeated")
    add("--rows", type=lambda text: text.split(","), default=ROWS, help=f"of {','.join(ROWS)}")
    add("--no-peers", action="store_true", help="measure nirkit alone")
    add("--spirv-opt", default="spirv-opt", metavar="PROGRAM")
    add("--xdsl-opt", default="xdsl-opt", metavar="PROGRAM")
    add("--size", type=int, default=large_shaders.SIZE, help="instructions in a large shader")
    add("--loops", type=int, default=large_shaders.LOOPS, help="loops in the shader of loops")
    add("--live", type=int, default=large_shaders.LIVE, help="variables in the row of live ones")
    add("--many", type=int, default=10_000, help="modules in the memory row")
    add("--turns", type=int, default=7, help="runs of each kind in the jobs row")
    add("--repeat-for", type=float, default=2.0, metavar="SECONDS", help="rerun quick commands")
    arguments = parser.parse_args()
    arguments.build = arguments.build or [Path(sys.executable).parent]
    if unknown := sorted(set(arguments.rows) - set(ROWS)):
        parser.error(f"there is no row named {unknown[0]}")
    if arguments.corpus is None and NEED_CORPUS.intersection(arguments.rows):
        parser.error(f"the rows {', '.join(sorted(NEED_CORPUS))} need a corpus")
    return arguments


def main():
    arguments = parse_arguments()
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or each start would compile the sources
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    if not arguments.no_peers and set(arguments.rows) - NEED_XDSL:
        print(version_of(arguments.spirv_opt))
    if not arguments.no_peers and NEED_XDSL.intersection(arguments.rows):
        print(version_of(arguments.xdsl_opt))
    table = [["Work", "Peer", *map(describe_build, arguments.build), "Ratio", "Goal", "Holds"]]
    with tempfile.TemporaryDirectory(prefix="nirkit-bench-") as work:
        benchmark = Benchmark(arguments, Path(work))
        try:
            for name in arguments.rows:
                print(f"measuring: {name}", file=sys.stderr, flush=True)
                table += getattr(benchmark, name)()
        finally:  # keep what took minutes, even if a later row fails
            print()
            print_table(table)


if __name__ == "__main__":
    main()
