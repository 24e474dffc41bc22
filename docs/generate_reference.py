"""Write reference.md, or the file named, from the tables that the tools use: `make reference`."""

import importlib
import sys
import textwrap
from pathlib import Path

from nirkit.backend.options import OPTIONS
from nirkit.backend.target import TARGETS
from nirkit.ir.core import modes
from nirkit.ir.ops import intrinsics
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.pipeline import ORDER, PIPELINE
from nirkit.passes.registry import GROUPS, find_pass

PAGE = Path(__file__).with_name("reference.md")
BUILTIN_TARGETS = ["spirv", "vec4"]
OPCODE_PROPERTIES = ["commutative", "associative", "approximate", "compound"]
INTRINSIC_TRAITS = {
    "result": intrinsics.HAS_RESULT,
    "removable": intrinsics.REMOVABLE,
    "speculable": intrinsics.SPECULABLE,
    "convergent": intrinsics.CONVERGENT,
    "ends": intrinsics.ENDS,
}


def paragraph(text):
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def table(heading, rows):
    def cell(text):
        """Formulas hold characters that mean something in Markdown, except between backticks."""
        parts = " ".join(text.split()).split("`")
        for special in "*<~":
            parts[::2] = [part.replace(special, "\\" + special) for part in parts[::2]]
        return "`".join(parts).replace("|", "\\|")

    lines = [heading, ["---"] * len(heading), *rows]
    return "\n".join(f"| {' | '.join(map(cell, line))} |" for line in lines)


def merged(entries):
    """One row for all the names that have the same other cells."""
    names = {}
    for name, *cells in entries:
        names.setdefault(tuple(cells), []).append(name)
    return [[code(each), *cells] for cells, each in names.items()]


def passes():
    yield "## Passes"
    yield "Run one with `nir-opt -pass NAME`."
    for group in GROUPS:
        folder = Path(importlib.import_module(f"nirkit.passes.{group}").__path__[0])
        names = sorted(path.stem.replace("_", "-") for path in folder.glob("[!_]*.py"))
        yield f"### {group.capitalize()}"
        yield table(["Pass", "Effect"], [[f"`{n}`", find_pass(n).summary] for n in names])
    yield "### The pipeline of `-O`"
    yield "A stage that repeats runs until none of its passes has anything left to do."
    rows = [[each.name, code(each.passes), "yes" * each.repeat] for each in PIPELINE]
    yield table(["Stage", "Passes", "Repeats"], rows)
    yield table(["First", "Then", "Because"], [[f"`{a}`", f"`{b}`", why] for a, b, why in ORDER])


def options():
    yield "## Target options"
    yield "Set one with `nir-lower -option NAME`."
    rows = []
    for name, option in OPTIONS.items():
        targets = [target for target in BUILTIN_TARGETS if name in TARGETS[target].options]
        implies = f" Implies {code(option.implies)}." if option.implies else ""
        rows.append([f"`{name}`", option.summary + implies, code(targets)])
    yield table(["Option", "Effect", "Set by"], rows)


def signature(op):
    def operand(kind, bits, lanes):
        return f"{kind}{bits or ''}" + (f"[{lanes}]" if lanes else "")

    sources = list(map(operand, op.source_types, op.source_bits, op.source_sizes))
    if len(sources) > 3 and len(set(sources)) == 1:
        sources = [f"{len(sources)} × {sources[0]}"]
    return f"`{', '.join(sources)} → {operand(op.result_type, op.result_bits, op.result_size)}`"


def opcodes():
    yield "## Opcodes"
    yield paragraph(
        """Operands with no bit size share one of those under Bits. `[N]` is exactly N lanes; any
        other operand has as many as the result. *Commutative* is said of the first two sources, and
        floats are *associative* only up to rounding. Hardware may round an *approximate* opcode
        differently. A *compound* one is not Mesa's: it keeps a SPIR-V instruction whole."""
    )
    entries = [
        (
            name,
            signature(op),
            " ".join(map(str, op.bit_sizes)),
            ", ".join(each for each in OPCODE_PROPERTIES if getattr(op, each)),
            op.doc,
        )
        for name, op in sorted(OPCODES.items())
    ]
    yield table(["Opcode", "Types", "Bits", "Properties", "Meaning"], merged(entries))


def reached(bits, through_deref):
    names = [code([name]) for bit, name in modes.MODE_NAMES.items() if bits & bit]
    return ", ".join(["its deref"] * through_deref + names)


def intrinsic_table():
    yield "## Intrinsics"
    yield paragraph(
        """A *removable* intrinsic goes when its result is unused. A *speculable* one cannot fault.
        A *convergent* one depends on which other invocations run it, and one that *ends* may end or
        demote the invocation. What `barrier` orders is in its indices. An intrinsic that is not
        listed is kept as written, and taken to do anything."""
    )
    entries = [
        (
            name,
            str(len(info.sources)),
            reached(info.reads, bool(info.traits & intrinsics.LOADS)),
            reached(info.writes, bool(info.traits & intrinsics.STORES)),
            ", ".join(word for word, bit in INTRINSIC_TRAITS.items() if info.traits & bit),
        )
        for name, info in intrinsics.INTRINSICS.items()
    ]
    yield table(["Intrinsic", "Sources", "Reads", "Writes", "Properties"], merged(entries))


def render():
    intro = paragraph(
        """[Passes](#passes), [target options](#target-options), [opcodes](#opcodes) and
        [intrinsics](#intrinsics). `make reference` generates this page from the source's tables."""
    )
    parts = ["# Reference", intro, *passes(), *options(), *opcodes(), *intrinsic_table()]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else PAGE).write_text(render(), encoding="utf-8")
