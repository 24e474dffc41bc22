"""How many of a folder's SPIR-V modules are proved against their twins in another, and how fast.

    python test/bench/proofs.py ORIGINALS OPTIMISED [--sample N] [--only GROUP] [--refute]

Times are CPU seconds for importing both and proving, in one process. With --refute, each pair that
is not proved is sampled too, as nir-tv does.
"""

import argparse
import contextlib
import random
import resource
import statistics
import sys
import time
from collections import defaultdict
from pathlib import Path

from nirkit.ir.core.constructs import Loop
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.prove.refinement import prove_refinement
from nirkit.tools.driver.validation import Validation


def group_of(shader):
    if shader.stage not in ("vertex", "fragment"):
        return "other stages"
    loops = any(
        isinstance(b.next, Loop) for function in shader.functions for b in function.blocks()
    )
    return "vertex and fragment, " + ("with loops" if loops else "loop-free")


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("originals", type=Path)
    parser.add_argument("optimised", type=Path)
    parser.add_argument("--sample", type=int, help="take so many modules, at random")
    parser.add_argument("--only", default="", help="the groups whose name has this, as loop-free")
    parser.add_argument("--refute", action="store_true")
    options = parser.parse_args(arguments)
    paths = sorted(options.originals.rglob("*.spv"))
    random.Random(0).shuffle(paths)
    groups = defaultdict(list)
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C gives the table so far
        for path in paths[: options.sample]:
            twin, started = (
                options.optimised / path.relative_to(options.originals),
                time.process_time(),
            )
            try:
                before, after = (import_spirv(each.read_bytes(), "") for each in (path, twin))
            except (NirError, OSError):
                print(f"{path}: left out, as one of the two cannot be read")
                continue
            if options.only not in group_of(before):
                continue
            proof = prove_refinement(before, after)
            seconds = time.process_time() - started
            groups[group_of(before)].append((not proof.obstacle, seconds))
            if proof.obstacle:
                sampled = options.refute and Validation(effort=0).of_shaders(before, after).status
                print(
                    f"{path}: {seconds:.1f} s: {proof.obstacle}; {sampled or 'not run'}", flush=True
                )
    print("| Modules | Pairs | Proved | Median | Longest |\n| --- | --- | --- | --- | --- |")
    for name, rows in sorted(groups.items()):
        proved, times = sum(row[0] for row in rows), [row[1] for row in rows]
        print(
            f"| {name} | {len(rows)} | {proved} ({proved / len(rows):.0%}) "
            f"| {statistics.median(times):.2f} s | {max(times):.1f} s |"
        )
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB")
    return 0


if __name__ == "__main__":
    sys.exit(main())
