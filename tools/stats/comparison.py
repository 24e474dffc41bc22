"""Compare the counts of two sets of shaders, and say it as shader-db's report does."""

import re
from typing import TypedDict

from nirkit.tools.stats.counts import Counts

CountsByName = dict[str, Counts]


class Change(TypedDict):
    name: str
    before: int
    after: int


class Measure(TypedDict):
    """`helped` has the greatest relative gain first, and `hurt` the greatest loss."""

    before: int
    after: int
    helped: list[Change]
    hurt: list[Change]


class Comparison(TypedDict):
    shared: int
    lost: list[str]
    gained: list[str]
    measures: dict[str, Measure]


def totals(shaders: CountsByName) -> Counts:
    summed: Counts = {}
    for counts in shaders.values():
        for what, number in counts.items():
            summed[what] = summed.get(what, 0) + number
    return summed


def _stem(name: str) -> str:
    return re.sub(r"(\.(nir|spv|vec4))+$", "", name)


def pair_by_name(before: list[str], after: list[str]) -> dict[str, str]:
    """Equal names first; then those that differ in format only, as `a.spv` and `a.nir`."""
    pairs = {name: name for name in sorted(set(before) & set(after))}
    others = {_stem(name): name for name in after if name not in pairs}
    for name in before:
        if name not in pairs and _stem(name) in others:
            pairs[name] = others.pop(_stem(name))
    return pairs


def compare(before: CountsByName, after: CountsByName, pairs: dict[str, str]) -> Comparison:
    measures: dict[str, Measure] = {}
    for name, partner in pairs.items():
        for what, old in before[name].items():
            if (new := after[partner].get(what)) is None:
                continue
            measure = measures.setdefault(what, Measure(before=0, after=0, helped=[], hurt=[]))
            measure["before"] += old
            measure["after"] += new
            if new != old:
                changes = measure["helped"] if new < old else measure["hurt"]
                changes.append(Change(name=name, before=old, after=new))
    for measure in measures.values():
        measure["helped"].sort(key=_growth)
        measure["hurt"].sort(key=_growth, reverse=True)
    return Comparison(
        shared=len(pairs),
        lost=sorted(before.keys() - pairs.keys()),
        gained=sorted(after.keys() - set(pairs.values())),
        measures=measures,
    )


def _growth(change: Change) -> float:
    return change["after"] / change["before"] if change["before"] else float("inf")


def _arrow(before: int, after: int) -> str:
    return f"{before} -> {after}" + (f" ({after / before - 1:+.2%})" if before else "")


def format_comparison(comparison: Comparison, worst: int) -> str:
    lines = [f"shared shaders: {comparison['shared']}"]
    for what, measure in comparison["measures"].items():
        lines += [
            "",
            f"total {what} in shared shaders: {_arrow(measure['before'], measure['after'])}",
        ]
        if affected := measure["helped"] + measure["hurt"]:
            sums = sum(each["before"] for each in affected), sum(each["after"] for each in affected)
            lines.append(f"{what} in affected shaders: {_arrow(*sums)}")
            lines += [f"helped: {len(measure['helped'])}", f"HURT: {len(measure['hurt'])}"]
            for each in measure["hurt"][:worst]:
                lines.append(f"  {each['name']}: {_arrow(each['before'], each['after'])}")
    for heading, names in (("LOST", comparison["lost"]), ("GAINED", comparison["gained"])):
        if names:
            lines += ["", f"{heading}: {len(names)}", *(f"  {name}" for name in names)]
    return "\n".join(lines) + "\n"


def format_totals(shaders: CountsByName) -> str:
    rows = {"shaders": len(shaders), **totals(shaders)}
    return "".join(f"{what:<14}{number:>9}\n" for what, number in rows.items())
