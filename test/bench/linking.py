"""Linking: what `nirc -O -link` saves against `nirc -O`, on the pipelines in any folder of SPIR-V.

    python test/bench/linking.py shaders

A pipeline is the files that differ only in their stage, as `x.vert.spv` and `x.frag.spv` do. The
counts are static: those of nir-stats, and arithmetic as quality.py counts it.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

from measure import copy_modules, measure, modules_in, print_table
from quality import count

import nirkit
from nirkit.tools.stats.counts import count_shader

STAGES = (".vert", ".tesc", ".tese", ".geom", ".mesh", ".frag")
# The label, the count, and whether it is of the fragment stage or of the others. So a varying
# between two of the others counts at both its ends.
ROWS = [
    ("Varying components", "varyings", False),
    ("Varying locations", "locations", False),
    ("Instructions before the fragment stage", "instructions", False),
    ("Instructions in it", "instructions", True),
    ("Arithmetic before the fragment stage", "alu_lanes", False),
    ("Arithmetic in it", "alu_lanes", True),
]


def pipelines(folder):
    groups = {}
    for name in modules_in(folder):
        if name.with_suffix("").suffix in STAGES:
            groups.setdefault(name.with_suffix("").with_suffix(""), []).append(name)
    return [names for names in groups.values() if len(names) > 1]


def counts_of(path):
    return {**count_shader(nirkit.load(path)), "alu_lanes": count(path)["alu_lanes"]}


def table(counted):
    """`counted` has, for each stage's name, its counts without and with linking."""
    rows = [["", "-O", "-O -link", "Change"]]
    for label, what, in_fragment in ROWS:
        chosen = [
            sides for name, sides in counted.items() if (".frag" in name.suffixes) == in_fragment
        ]
        old, new = (sum(sides[side][what] for sides in chosen) for side in (0, 1))
        rows.append([label, f"{old:,}", f"{new:,}", f"{new / old - 1:+.1%}" if old else ""])
    return rows


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path, help="a folder with .spv files below it")
    parser.add_argument("-j", default=str(os.cpu_count()), metavar="N", help="nirc's -j")
    arguments = parser.parse_args()
    nirc = [Path(sys.executable).with_name("nirc"), "-O", "-j", arguments.j]
    with tempfile.TemporaryDirectory(prefix="nirkit-bench-") as work:
        given, *outputs = [Path(work, name) for name in ("given", "alone", "linked")]
        copy_modules(arguments.corpus, given)
        costs = [
            measure([*nirc, *flags, given, "-o", output], may_fail=True)
            for flags, output in zip(([], ["-link"]), outputs, strict=True)
        ]
        counted, linked = {}, 0
        for names in pipelines(given):
            if all((output / name).exists() for output in outputs for name in names):
                linked += 1
                counted |= {name: [counts_of(out / name) for out in outputs] for name in names}
            else:
                print("left out, since nirc refused it:", *names)
    if not linked:
        sys.exit("no pipeline was linked")
    print(f"{linked:,} pipelines; CPU seconds {costs[0].cpu:.1f}, linked {costs[1].cpu:.1f}\n")
    print_table(table(counted))


if __name__ == "__main__":
    main()
