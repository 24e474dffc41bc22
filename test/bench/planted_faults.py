"""Plant faults in the -O forms of a folder's SPIR-V modules, and see that none is proved.

    python test/bench/planted_faults.py FOLDER [--faults 500] [--seed 0]
        [--largest BYTES] [--pattern GLOB]

Only modules whose sound form is proved are used. A fault that is proved is listed and sampled hard.
It may be harmless, as in dead code; if the interpreter shows a difference, the proof was false.
"""

import argparse
import contextlib
import itertools
import random
import sys
from collections import Counter
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.compare import Reference
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from nirkit.passes.prove.refinement import prove_refinement
from support.faults import KINDS, faulty_pair, lost_exact_bit


def faults_in(paths, rng):
    """One of each kind that has a place, in each module."""
    for path in paths:
        try:
            original = import_spirv(path.read_bytes(), "")
        except NirError:
            continue
        optimize(optimized := clone_shader(original), Context())
        if not prove_refinement(original, optimized).obstacle:
            for kind in (*KINDS, lost_exact_bit):
                if pair := faulty_pair(original, optimized, kind, rng):
                    yield path, kind.__name__, *pair


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--largest", type=int, default=1 << 30, help="bytes of a module")
    parser.add_argument("--pattern", default="*.spv")
    options = parser.parse_args(arguments)
    rng, paths = random.Random(options.seed), sorted(options.folder.rglob(options.pattern))
    paths = [path for path in paths if path.stat().st_size <= options.largest]
    rng.shuffle(paths)
    planted, harmless, false = Counter(), Counter(), Counter()
    with contextlib.suppress(KeyboardInterrupt):  # Ctrl-C gives the table so far
        for path, kind, before, after, what in itertools.islice(
            faults_in(paths, rng), options.faults
        ):
            if not prove_refinement(before, after).obstacle:
                verdict = Reference(before, mixed_steps=None, runs=8).check(after).verdict
                (false if verdict == "different" else harmless)[kind] += 1
                print(f"{path}: {what}: proved, and sampling says {verdict}", flush=True)
            planted[kind] += 1
    print(
        "| Fault | Planted | Proved, and harmless in sampling | Proved falsely |"
        "\n| --- | --- | --- | --- |"
    )
    for kind, count in [*planted.items(), ("all", planted.total())]:
        rest = [each.total() if kind == "all" else each[kind] for each in (harmless, false)]
        print(f"| {kind.replace('_', ' ')} | {count} | {rest[0]} | {rest[1]} |")
    return int(false.total() > 0)


if __name__ == "__main__":
    sys.exit(main())
