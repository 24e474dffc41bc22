"""nir-prove: prove rewrite rules, or find inputs on which they are wrong."""

import fnmatch
import importlib.util
import os
from collections import Counter
from typing import Annotated

import typer

from nirkit.ir.core.graph import BIT_SIZES
from nirkit.ir.errors import NirError
from nirkit.ir.suggest import suggestion
from nirkit.passes.rules.library import builtin_files, load_rules, rules_from_bytes
from nirkit.passes.rules.model import Rule
from nirkit.tools.cli.command import tool
from nirkit.tools.cli.shaders import write_shader
from nirkit.tools.driver.files import (
    display_name,
    make_folder,
    read_bytes,
    read_text,
    refuse_to_replace,
    write_output,
)
from nirkit.tools.driver.usage import UsageError

Rules = Annotated[
    str,
    typer.Argument(
        metavar="FILE.rules", show_default=False, help="By default the built-in rules; - is stdin."
    ),
]
Mesa = Annotated[bool, typer.Option("-mesa", help="FILE is Mesa's nir_opt_algebraic.py.")]
Names = Annotated[
    list[str] | None, typer.Option("-rule", metavar="NAME", help="Only this rule; * is a wildcard.")
]
Size = Annotated[
    int, typer.Option("-bits", metavar="N", show_default=False, help="Only at this bit size.")
]
Effort = Annotated[
    int,
    typer.Option(
        "-effort", metavar="N", min=1, max=8000, help="The solver's budget; 4 is about a second."
    ),
]
Save = Annotated[
    str,
    typer.Option(
        "-save",
        metavar="DIR",
        show_default=False,
        help="Write each counterexample as DIR/NAME.nir, for nir-run.",
    ),
]
Report = Annotated[
    str, typer.Option("-o", metavar="FILE", show_default=False, help="The report; - is stdout.")
]


@tool("nir-prove", example="nir-prove mine.rules\nnir-prove -bits 32 -mesa nir_opt_algebraic.py")
def main(
    source: Rules = "",
    mesa: Mesa = False,
    names: Names = None,
    size: Size = 0,
    effort: Effort = 4,
    save: Save = "",
    output: Report = "-",
) -> None:
    """Say of each rule and bit size: proved, sampled, unknown or refuted. Status 1 if refuted."""
    if size and size not in BIT_SIZES:
        raise UsageError("-bits takes 1, 8, 16, 32 or 64")
    if mesa and not source:
        raise UsageError("-mesa needs the path of nir_opt_algebraic.py")
    refuse_to_replace(output, [source])
    if not all(map(importlib.util.find_spec, ("bitwuzla", "z3"))):
        raise NirError("the solvers are not installed; they are nirkit's extra `prove`")
    from nirkit.passes.prove import prover, report
    from nirkit.passes.prove.mesa import read_mesa_rules

    doubts: dict[str, list[str]] = {}
    if mesa:
        found = read_mesa_rules(read_text(source), display_name(source))
        if not found.rules and not found.unread.total():
            raise NirError("found no rule tuples, as in nir_opt_algebraic.py")
        rules, doubts = found.rules, found.unknown_conditions
    elif source:
        rules = rules_from_bytes(read_bytes(source), display_name(source))
    else:
        rules = [rule for path in builtin_files() for rule in load_rules(path)]

    lines: list[str] = []
    statuses: Counter[str] = Counter()
    for name, instances in _chosen(rules, names or ["*"]).items():
        sized = prover.at_size(instances, size) if size else instances
        verdicts = [prover.prove(rule, effort, doubts.get(name, ())) for rule in sized]
        if not verdicts:
            continue
        _say(report.describe(name, verdicts), lines, output)
        verdict = report.shown(verdicts)
        statuses[verdict.status] += 1
        if save and verdict.counterexample:
            make_folder(save)
            shader = report.replay_shader(verdict.subject, verdict.counterexample.inputs)
            write_shader(os.path.join(save, f"{name}.nir"), shader)
    _say(report.tally(statuses), lines, output)
    if mesa:
        reasons = ", ".join(f"{count} {why}" for why, count in found.unread.items())
        _say(f"{found.unread.total()} could not be read: {reasons}", lines, output)
    if output != "-":
        write_output(output, "".join(lines))
    if statuses[prover.REFUTED]:
        raise typer.Exit(1)


def _chosen(rules: list[Rule], patterns: list[str]) -> dict[str, list[Rule]]:
    """The instances of each rule that is asked for."""
    by_name: dict[str, list[Rule]] = {}
    for rule in rules:
        by_name.setdefault(rule.name, []).append(rule)
    for pattern in patterns:
        if pattern != "*" and not fnmatch.filter(by_name, pattern):
            raise UsageError(f"no rule is named '{pattern}'{suggestion(pattern, by_name)}")
    return {
        name: instances
        for name, instances in by_name.items()
        if any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns)
    }


def _say(text: str, lines: list[str], output: str) -> None:
    """Proofs are slow, so standard output gets each as it comes."""
    lines.append(text + "\n")
    if output == "-":
        print(text, flush=True)
