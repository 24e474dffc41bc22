"""Code quality: what `nirc -O` and `spirv-opt -O` leave of any folder of SPIR-V, in static counts.

    make bench-quality CORPUS=shaders

Each module is imported and counted as nir-stats does, once its calls are inlined and its compound
operations expanded. So `alu` is scalar operations, which neither fusing nor vectorising changes.
A loop's body counts once, so unrolling would look like harm: modules that have a loop are left
out of the `alu` rows. These are counts, and say nothing certain about speed on a GPU.
"""

import argparse
import os
import statistics
import sys
import tempfile
from pathlib import Path

from measure import copy_modules, modules_in, nirc_folder, print_table, spirv_opt_folder, version_of

import nirkit
from nirkit.backend.options import resolve_options
from nirkit.tools.stats.counts import count_shader

EXPANSIONS = ["lower_compound", "lower_fdot", "lower_flrp", "lower_ffma", "lower_vector_cmp"]
TOTALS = ["memory", "local", "texture", "ifs", "loops", "bytes"]


def count(path):
    shader = nirkit.load(path)
    context = nirkit.Context()
    context.options = resolve_options([*EXPANSIONS, "inline_all"])
    nirkit.run_passes(shader, ["inline", "lower-alu"], context)
    return {**count_shader(shader), "bytes": path.stat().st_size}


def table(counted, has_arithmetic):
    """`counted` has, for each module, the counts of the input and of each optimiser's output."""
    sides = list(zip(*counted.values(), strict=True))
    rows = [["", "Input", "spirv-opt -O", "nirc -O"]]
    if has_arithmetic:
        alu = [[counted[name][side]["alu_lanes"] for name in has_arithmetic] for side in range(3)]
        ratios = [[max(new, 1) / old for old, new in zip(alu[0], a, strict=True)] for a in alu]
        rows += [
            ["alu, geometric mean", *(f"{statistics.geometric_mean(r):.3f}" for r in ratios)],
            ["alu, total", *(f"{sum(each):,}" for each in alu)],
            ["alu, modules helped", "", *(f"{sum(r < 1 for r in each)}" for each in ratios[1:])],
            ["alu, modules hurt", "", *(f"{sum(r > 1 for r in each)}" for each in ratios[1:])],
        ]
    return rows + [[what, *(f"{sum(c[what] for c in s):,}" for s in sides)] for what in TOTALS]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="a folder with .spv files below it")
    parser.add_argument("--spirv-opt", default="spirv-opt", metavar="PROGRAM")
    parser.add_argument("--worst", type=int, default=5, metavar="N", help="list N that nirc hurt")
    arguments = parser.parse_args()
    print(version_of(arguments.spirv_opt))

    with tempfile.TemporaryDirectory(prefix="nirkit-bench-") as work:
        given, peer, ours = folders = [Path(work, name) for name in ("given", "peer", "ours")]
        names = modules_in(copy_modules(arguments.corpus, given))
        spirv_opt_folder(arguments.spirv_opt, given, peer)
        nirc_folder(Path(sys.executable).with_name("nirc"), given, ours, os.cpu_count())
        counted = {}
        for name in names:
            refusals = [
                w for w, f in (("spirv-opt", peer), ("nirc", ours)) if not (f / name).exists()
            ]
            try:
                if not refusals:
                    counted[name] = [count(folder / name) for folder in folders]
                    continue
                print(f"left out: {name}: refused by {' and '.join(refusals)}")
            except nirkit.NirError as error:
                print(f"left out: {name}: cannot be counted: {error.message}")
    if not counted:
        sys.exit("no module went through both optimisers")

    has_arithmetic = [
        name
        for name, sides in counted.items()
        if sides[0]["alu_lanes"] and not any(side["loops"] for side in sides)
    ]
    print(f"{len(counted):,} modules; {len(has_arithmetic):,} have arithmetic and no loop\n")
    print_table(table(counted, has_arithmetic))
    changes = [(counted[n][0]["alu_lanes"], counted[n][2]["alu_lanes"], n) for n in has_arithmetic]
    changes.sort(key=lambda change: change[0] / max(change[1], 1))
    for old, new, name in changes[: arguments.worst]:
        if new > old:
            print(f"hurt by nirc: {name}: alu {old} -> {new}")


if __name__ == "__main__":
    main()
