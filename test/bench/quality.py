"""Code quality: what `nirc -O` and `spirv-opt -O` make of any folder of SPIR-V.

    make bench-quality CORPUS=shaders

The first table has the cycles that Mesa's RADV estimates for the machine code, as nir-stats -driver
gets them. RADV needs no GPU: it compiles for the one in RADV_FORCE_FAMILY, by default navi21.
VK_ICD_FILENAMES selects a build of it. These are a compiler's estimates, and not times.

The second has static counts. Each module is counted as nir-stats does, once its calls are inlined
and its compound operations expanded. So `alu` is scalar operations, which neither fusing nor
vectorising changes. A loop's body counts once, so unrolling would look like harm: modules that have
a loop are left out of the `alu` rows.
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
from nirkit.tools.gpu.jobs import Settings
from nirkit.tools.gpu.survey import survey
from nirkit.tools.stats.comparison import mean_ratio
from nirkit.tools.stats.counts import count_shader

OPTIMISERS = ["spirv-opt -O", "nirc -O"]
CYCLES, WAVES = "Inverse Throughput", "Subgroups per SIMD"  # as RADV names them
RADV = Settings(device="RADV", entry="", timeout=300)
EXPANSIONS = ["lower_compound", "lower_fdot", "lower_flrp", "lower_ffma", "lower_vector_cmp"]
TOTALS = ["memory", "local", "texture", "ifs", "loops", "bytes"]


def count(path):
    shader = nirkit.load(path)
    context = nirkit.Context()
    context.options = resolve_options([*EXPANSIONS, "inline_all"])
    nirkit.run_passes(shader, ["inline", "lower-alu"], context)
    return {**count_shader(shader), "bytes": path.stat().st_size}


def static_table(counted, has_arithmetic):
    """`counted` has, for each module, the counts of the input and of each optimiser's output."""
    sides = list(zip(*counted.values(), strict=True))
    rows = [["", "Input", *OPTIMISERS]]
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


def machine_rows(label, shaders):
    """`shaders` has, for each, the statistics of the input and of each optimiser's output."""
    columns = []
    for side in (1, 2):
        cycles = [(each[0][CYCLES], each[side][CYCLES]) for each in shaders]
        columns.append(
            [
                f"{mean_ratio(cycles) or 1:.3f}",
                str(sum(new > 1.05 * old for old, new in cycles)),
                str(sum(new > 1.05 * old + 2 for old, new in cycles)),
                str(sum(each[side][WAVES] < 0.75 * each[0][WAVES] for each in shaders)),
            ]
        )
    titles = [
        f"cycles of {len(shaders):,}, geometric mean",
        "over 5% slower",
        "over 5% and 2 cycles slower",
        "lose over a quarter of their waves",
    ]
    return [[f"{label}: {title}", *cells] for title, *cells in zip(titles, *columns, strict=True)]


def report_machine_code(versions, arguments):
    found = survey(versions, RADV, arguments.jobs)
    print(found.device)
    for name, reason in {**found.skipped, **found.failed}.items():
        print(f"not compiled: {name}: {reason}")
    if not found.statistics:
        print("RADV compiled no module")
        return
    rows = [["Against the input", *OPTIMISERS]]
    rows += machine_rows("all stages", list(found.statistics.values()))
    for stage in sorted(set(found.stages.values())):
        shaders = [each for name, each in found.statistics.items() if found.stages[name] == stage]
        rows += machine_rows(stage, shaders)
    print()
    print_table(rows)
    changes = [(each[0][CYCLES], each[2][CYCLES], name) for name, each in found.statistics.items()]
    print_worst("cycles", changes, arguments.worst)


def report_static_counts(versions, arguments):
    counted = {}
    for name, paths in versions.items():
        try:
            counted[name] = [count(Path(path)) for path in paths]
        except nirkit.NirError as error:
            print(f"left out: {name}: cannot be counted: {error.message}")
    if not counted:
        sys.exit("no module could be counted")
    has_arithmetic = [
        name
        for name, sides in counted.items()
        if sides[0]["alu_lanes"] and not any(side["loops"] for side in sides)
    ]
    print(f"\n{len(counted):,} modules; {len(has_arithmetic):,} have arithmetic and no loop\n")
    print_table(static_table(counted, has_arithmetic))
    changes = [(counted[n][0]["alu_lanes"], counted[n][2]["alu_lanes"], n) for n in has_arithmetic]
    print_worst("alu", changes, arguments.worst)


def print_worst(what, changes, number):
    for old, new, name in sorted(changes, key=lambda each: each[0] / max(each[1], 1))[:number]:
        if new > old:
            print(f"hurt by nirc: {name}: {what} {old} -> {new}")


def optimise(arguments, work):
    """By name, the paths of each module that both optimisers took: the input, and their outputs."""
    given, peer, ours = arguments.corpus, arguments.peer, arguments.ours
    if not peer:
        print(version_of(arguments.spirv_opt))
        spirv_opt_folder(arguments.spirv_opt, given, peer := work / "peer")
    if not ours:
        modules, nirc = copy_modules(given, work / "given"), Path(sys.executable).with_name("nirc")
        nirc_folder(nirc, modules, ours := work / "ours", arguments.jobs)
    versions = {}
    for name in modules_in(given):
        outputs = {"spirv-opt": peer / name, "nirc": ours / name}
        if refusals := [program for program, path in outputs.items() if not path.exists()]:
            print(f"left out: {name}: refused by {' and '.join(refusals)}")
        else:
            versions[str(name)] = [str(folder / name) for folder in (given, peer, ours)]
    return versions or sys.exit("no module went through both optimisers")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="a folder with .spv files below it")
    parser.add_argument("--spirv-opt", default="spirv-opt", metavar="PROGRAM")
    parser.add_argument("--peer", type=Path, metavar="DIR", help="spirv-opt's outputs, ready-made")
    parser.add_argument("--ours", type=Path, metavar="DIR", help="nirc's outputs, ready-made")
    parser.add_argument("--no-static", action="store_true", help="skip the static counts")
    parser.add_argument("--no-driver", action="store_true", help="skip RADV's estimates")
    parser.add_argument("--worst", type=int, default=5, metavar="N", help="list N that nirc hurt")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count(), metavar="N")
    arguments = parser.parse_args()
    for folder in filter(None, (arguments.peer, arguments.ours)):
        modules_in(folder)  # exits if there are none
    if arguments.jobs < 1:
        parser.error("-j takes a positive number")
    os.environ.setdefault("RADV_FORCE_FAMILY", "navi21")

    with tempfile.TemporaryDirectory(prefix="nirkit-bench-") as work:
        versions = optimise(arguments, Path(work))
        if not arguments.no_driver:
            try:
                report_machine_code(versions, arguments)
            except nirkit.NirError as error:
                sys.exit(f"{error}\nnote: RADV is in mesa-vulkan-drivers; --no-driver does without")
        if not arguments.no_static:
            report_static_counts(versions, arguments)


if __name__ == "__main__":
    main()
