"""Write spirv-opt.md, or the file named, from the table that nirc uses: `make reference`."""

import sys
from pathlib import Path

from generate_reference import code, paragraph, table

from nirkit.passes.registry import find_pass
from nirkit.tools.driver import spirv_opt

PAGE = Path(__file__).with_name("spirv-opt.md")
TRACES = {
    "print": "Prints the shader, as `.nir`, after each pass that changes it.",
    "time": "Prints the CPU time of each pass.",
    "validate": "Checks the IR after each pass.",
}


def rows(kinds, meaning):
    """Flags that mean the same share a row."""
    grouped = {}
    for name, flag in spirv_opt.FLAGS.items():
        if flag.kind in kinds:
            spelled = f"{name}={flag.example}" if flag.example else name
            grouped.setdefault(meaning(flag), []).append(spelled)
    return [(code(names), text) for text, names in grouped.items()]


def effect(flag):
    if flag.kind == spirv_opt.PRESERVES:
        return f"Turns off {code(flag.ours.split())}, which `-O` alone never runs."
    if flag.kind == spirv_opt.LEGALIZES:
        return "Makes [HLSL](hlsl.md) legal, and removes dead code and unused inputs and resources."
    if flag.kind == spirv_opt.TRACES:
        return TRACES[flag.ours]
    name = flag.ours.partition("=")[0]
    summary = find_pass(name).summary.rpartition(": ")[2]
    return f"`{name}`: {summary[0].lower()}{summary[1:].rstrip('.')}."


def render():
    kinds = {flag.kind for flag in spirv_opt.FLAGS.values()}
    done = kinds - {spirv_opt.IMPROVES, spirv_opt.NEEDLESS, spirv_opt.REFUSED}
    refused = [name for name, flag in spirv_opt.FLAGS.items() if flag.kind == spirv_opt.REFUSED]
    parts = [
        "# spirv-opt's flags",
        paragraph(
            """`nirc` takes the command lines of spirv-opt 2026.4. `-O`, `-Os`, `-o` and `-` are its
            own flags too. `-Oconfig=FILE` stands for the flags in the file, where a line that
            starts with `#` is a comment. A value follows `=`, or is the next argument.
            `make reference` generates this page from the table in `tools/driver/spirv_opt.py`."""
        ),
        paragraph(
            """Flags that change the interface act first, in the order given. Then come the single
            passes, in the order given, then `-O` or `-Os`, and last `--strip-debug`."""
        ),
        "## Done",
        table(["Flag", "Effect"], rows(done, effect)),
        paragraph(
            """`--target-env` takes `vulkan1.0` to `vulkan1.4`, `vulkan1.1spv1.4`, `spv1.0` to
            `spv1.6`, and `opengl4.0` to `opengl4.5`; OpenCL is refused. A module leaves in the
            version that it came in."""
        ),
        "## Mapped to the nearest passes",
        paragraph(
            """These only improve code. A value is checked, but our passes use their own limits.
            With `-O` or `-Os` they add nothing, since those do the same work."""
        ),
        table(["Flag", "Passes"], rows([spirv_opt.IMPROVES], lambda flag: code(flag.ours.split()))),
        "## Accepted, with nothing to do",
        table(["Flag", "Why"], rows([spirv_opt.NEEDLESS], lambda flag: flag.ours)),
        "## Refused",
        paragraph(
            """A build depends on what these do, so each is an error with status 2. Run spirv-opt
            with that flag as a step of its own."""
        ),
        paragraph(code(refused)),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    Path(sys.argv[1] if len(sys.argv) > 1 else PAGE).write_text(render(), encoding="utf-8")
