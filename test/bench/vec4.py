"""Compile a folder of .spv or .frag files for the vec4 machine, and report what came of it.

    python test/bench/vec4.py FOLDER [-every N] [-only coverage|effects]

Coverage: how many 32-bit vertex, fragment and compute modules compile, and why the rest do not.
Agreement: the assembly, at 24 registers and at 8, against the lowered IR (bit for bit) and against
the module as it was imported. Effects: instruction counts with one step of lowering left out.
"""

import argparse
import re
import sys
import tempfile
from collections import Counter
from pathlib import Path

from nirkit.backend.lowering import lower
from nirkit.backend.target import find_target, register_target
from nirkit.backend.vec4 import assembly_stats, compile_shader, load_assembly
from nirkit.ir.core.instructions import Deref
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.compare import Reference
from nirkit.ir.glsl.compiler import compile_glsl
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.context import Context

REGISTERS = (24, 8)
# As a `lower` rule it fires before any main rule has seen the b2f.
EARLY_B2F = "lower early-b2f: b2f32(a@1) => iand(b2b32(a), 1.0)\n"


def modules(folder, every):
    paths = sorted(Path(folder).rglob("*.spv")) or sorted(Path(folder).rglob("*.frag"))
    for path in paths[::every]:
        try:
            is_glsl = path.suffix == ".frag"
            module = (
                compile_glsl(path.read_text(), str(path)).spirv if is_glsl else path.read_bytes()
            )
            shader = import_spirv(module)
        except NirError:
            continue
        sizes = {
            instr.bit_size
            for function in shader.functions
            for instr in function.instructions()
            if instr.components and not isinstance(instr, Deref)
        }
        if shader.stage in ("vertex", "fragment", "compute") and sizes <= {1, 32}:
            yield path.relative_to(folder), shader


def lowered(shader, target="vec4", options=(), rules=()):
    copy, context = clone_shader(shader), Context()
    context.rule_files = list(rules)
    lower(copy, target, list(options), context)
    return copy


def coverage(folder, every):
    """Gives the number of differences."""
    totals, reasons = Counter(), Counter()
    for name, shader in modules(folder, every):
        totals["modules"] += 1
        ir = lowered(shader)
        try:
            texts = {count: compile_shader(ir, count) for count in REGISTERS}
        except NirError as error:
            reasons[f"refused: {error.message}"] += 1
            continue
        totals["modules compiled"] += 1
        references = {"IR": Reference(ir, exact=True), "source": Reference(shader, lowering=True)}
        for count, text in texts.items():
            stats = assembly_stats(text, str(name))
            for what in ("instructions", "spills", "fills"):
                totals[f"{count} registers: {what}"] += stats[what]
            totals[f"{count} registers: modules that spill"] += stats["spills"] > 0
            machine = load_assembly(text, str(name))
            for against, reference in references.items():
                outcome = reference.check(machine)
                totals[f"{count} registers, against its {against}: {outcome.verdict}"] += 1
                if outcome.verdict == "different":
                    totals["differences"] += 1
                    print(f"{name}, {count} registers, against its {against}: {outcome.message}")
                elif outcome.verdict != "same" and count == REGISTERS[0] and against == "IR":
                    reasons["not run: " + re.sub(r" \(line \d+\)", "", outcome.message)] += 1
    for what, count in [*sorted(totals.items()), *reasons.most_common()]:
        print(f"{count:8}  {what}")
    return totals["differences"]


def effects(folder, every):
    vec4 = find_target("vec4")
    for option in ("flip_matrices", "fuse_ffma"):
        register_target(f"no {option}", vec4.options - {option}, vec4.emit, optimize=True)
    with tempfile.TemporaryDirectory() as scratch:
        rules = Path(scratch, "early.rules")
        rules.write_text(EARLY_B2F)
        variants = {
            "vec4": {},
            "no flip": {"target": "no flip_matrices"},
            "no fuse": {"target": "no fuse_ffma"},
            "early b2f": {"rules": [str(rules)]},
            "user": {"options": ["flip_user_matrices"]},
            "user, no fuse": {"target": "no fuse_ffma", "options": ["flip_user_matrices"]},
        }
        rows = [row for _, shader in modules(folder, every) if (row := counts(shader, variants))]
    print(f"{f'{len(rows)} modules':38}  before   after  helped    hurt  among those changed")
    for title, before, after in (
        ("flipping row-major members", "no flip", "vec4"),
        ("flipping all others on request", "vec4", "user"),
        ("the same, without fusing", "no fuse", "user, no fuse"),
        ("b2f late, not early", "early b2f", "vec4"),
        ("fusing", "no fuse", "vec4"),
    ):
        pairs = [(row[before], row[after]) for row in rows]
        changed = [(old, new) for old, new in pairs if old != new] or [(1, 1)]
        ratio = sum(new for _, new in changed) / sum(old for old, _ in changed) - 1
        print(
            f"{title:38}{sum(old for old, _ in pairs):8}{sum(new for _, new in pairs):8}"
            f"{sum(new < old for old, new in pairs):8}{sum(new > old for old, new in pairs):8}"
            f"  {ratio:+.1%}"
        )


def counts(shader, variants):
    try:
        return {
            name: assembly_stats(compile_shader(lowered(shader, **how)), "")["instructions"]
            for name, how in variants.items()
        }
    except NirError:
        return None


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder")
    parser.add_argument("-every", type=int, default=1, metavar="N", help="take every Nth file")
    parser.add_argument("-only", choices=["coverage", "effects"])
    arguments = parser.parse_args()
    differences = 0
    if arguments.only != "effects":
        differences = coverage(arguments.folder, arguments.every)
    if arguments.only != "coverage":
        effects(arguments.folder, arguments.every)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
