"""Write reference.md, or the file named, from the tables that the tools use: `make reference`."""

import importlib
import sys
import textwrap
from pathlib import Path

from nirkit.backend.options import OPTIONS
from nirkit.backend.target import TARGETS
from nirkit.ir.core import modes, op_info
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.indices import INDICES
from nirkit.ir.ops.intrinsics import INTRINSICS
from nirkit.ir.ops.texture import RESOURCES, TEXTURE_OPS
from nirkit.passes.pipeline import ORDER, PIPELINE
from nirkit.passes.registry import GROUPS, find_pass

PAGE = Path(__file__).with_name("reference.md")
BUILTIN_TARGETS = ["spirv", "vec4"]
OPCODE_PROPERTIES = ["commutative", "associative", "approximate", "compound"]
INTRINSIC_TRAITS = {
    "removable": op_info.REMOVABLE,
    "speculable": op_info.SPECULABLE,
    "convergent": op_info.CONVERGENT,
    "uniform": op_info.UNIFORM,
    "ends": op_info.ENDS,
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
    yield "Run one with `nir-opt -pass NAME`, or `-pass NAME=ARGUMENT` if it takes one."
    for group in GROUPS:
        folder = Path(importlib.import_module(f"nirkit.passes.{group}").__path__[0])
        names = sorted(path.stem.replace("_", "-") for path in folder.glob("[!_]*.py"))
        yield f"### {group.capitalize()}"
        yield table(["Pass", "Effect"], [[f"`{n}`", find_pass(n).summary] for n in names])
    yield "### The pipeline of `-O`"
    yield "A stage that repeats runs until none of its passes has anything left to do."
    flag = {"": "", "speed": "`-O`", "size": "`-Os`", "scalar": "`lower_to_scalar`"}
    rows = [
        [each.name, code(each.passes), "yes" * each.repeat, flag[each.goal]] for each in PIPELINE
    ]
    yield table(["Stage", "Passes", "Repeats", "Only in"], rows)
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


def undefined(when):
    return f" Undefined if {when}." if when else ""


def opcodes():
    yield "## Opcodes"
    yield paragraph(
        """Operands with no bit size share one of those under Bits. `[N]` is exactly N lanes; any
        other operand has as many as the result. *Commutative* is said of the first two sources, and
        floats are *associative* only up to rounding. Hardware may round an *approximate* opcode
        differently. A *compound* one is not Mesa's: it keeps a SPIR-V instruction whole.
        Where one is *undefined*, folding and `nir-run` give what is stated, but a target may do
        anything, so no pass runs it where the shader would not have."""
    )
    entries = [
        (
            name,
            signature(op),
            " ".join(map(str, op.bit_sizes)),
            ", ".join(each for each in OPCODE_PROPERTIES if getattr(op, each)),
            op.doc + undefined(op.undefined and op.undefined.when),
        )
        for name, op in sorted(OPCODES.items())
    ]
    yield table(["Opcode", "Types", "Bits", "Properties", "Meaning"], merged(entries))


def reached(bits, through_deref):
    names = [code([name]) for bit, name in modes.MODE_NAMES.items() if bits & bit]
    return ", ".join(["its deref"] * through_deref + names)


def value_type(type):
    if type.is_deref:
        return type.role
    if type.like:
        return f"like {type.like}"
    return type.base + ("" if type.lanes == 1 else "[]")


def source_list(sources):
    return ", ".join(f"`{name}`: {value_type(type)}" for name, type in sources.items())


def index_list(info):
    held = {"wrmask": op_info.HAS_WRITE_MASK, "access": op_info.HAS_ACCESS}
    return code([*[name for name, bit in held.items() if info.traits & bit], *info.indices])


def properties(info):
    words = [word for word, bit in INTRINSIC_TRAITS.items() if info.traits & bit]
    reads = reached(info.reads, bool(info.traits & op_info.LOADS))
    writes = reached(info.writes, bool(info.traits & op_info.STORES))
    return "; ".join(
        [", ".join(words)] * bool(words)
        + [f"reads {reads}"] * bool(reads)
        + [f"writes {writes}"] * bool(writes)
    )


def meaning(info):
    return info.doc + undefined(info.undefined) + " It cannot be run." * (info.meaning is None)


def intrinsic_table():
    yield "## Intrinsics"
    yield paragraph(
        """A *removable* intrinsic goes when its result is unused. A *speculable* one may run where
        the shader would not have run it, unless it could be undefined there. A *convergent* one
        depends on which other invocations run it, and one that *ends* may end or demote the
        invocation. A *uniform* one gives a subgroup one result if its sources agree. `[]` marks a
        value that may have several lanes. An intrinsic that is not listed is kept as written, and
        taken to do anything."""
    )
    entries = [
        (
            name,
            source_list(info.sources),
            value_type(info.result) if info.result else "",
            index_list(info),
            properties(info),
            meaning(info),
        )
        for name, info in sorted(INTRINSICS.items())
    ]
    heading = ["Intrinsic", "Sources", "Result", "Indices", "Properties", "Meaning"]
    yield table(heading, merged(entries))


def texture_table():
    yield "## Texture operations"
    yield paragraph(
        f"""Each may also have the sources {code(RESOURCES)}. It is undefined if
        {TEXTURE_OPS["tex"].undefined}."""
    )
    rows = []
    for name, info in TEXTURE_OPS.items():
        needed = {role: info.sources[role] for role in info.required}
        others = {
            role: type for role, type in info.sources.items() if role not in needed | RESOURCES
        }
        cells = [source_list(needed), source_list(others), index_list(info), properties(info)]
        rows.append([code([name]), *cells, info.doc])
    yield table(["Operation", "Needs", "May have", "Indices", "Properties", "Meaning"], rows)


def index_table():
    yield "## Indices"
    yield paragraph(
        """A *hint* changes no result. An index that an operation does not list is kept as written;
        unless it is 0, `none` or `false`, running the operation or emitting code for it is an
        error."""
    )
    rows = [[code([key]), "hint" * each.hint, each.doc] for key, each in sorted(INDICES.items())]
    yield table(["Index", "Kind", "Meaning"], rows)


def render():
    intro = paragraph(
        """[Passes](#passes), [target options](#target-options), [opcodes](#opcodes),
        [intrinsics](#intrinsics), [texture operations](#texture-operations) and
        [indices](#indices). `make reference` generates this page from the source's tables."""
    )
    parts = ["# Reference", intro, *passes(), *options(), *opcodes(), *intrinsic_table()]
    parts += [*texture_table(), *index_table()]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else PAGE).write_text(render(), encoding="utf-8")
