"""Compare the counts of two sets of shaders, and say it as shader-db's report does."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TypedDict

CountsByName = Mapping[str, Mapping[str, float]]


class CountChange(TypedDict):
    name: str
    before: float
    after: float


class Measure(TypedDict):
    """`helped` has the greatest relative gain first, and `hurt` the greatest loss."""

    before: float
    after: float
    geometric_mean: float | None
    helped: list[CountChange]
    hurt: list[CountChange]


class CountComparison(TypedDict):
    shared: int
    lost: list[str]
    gained: list[str]
    measures: dict[str, Measure]


def totals(shaders: CountsByName) -> dict[str, float]:
    summed: dict[str, float] = {}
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


def mean_ratio(pairs: Iterable[tuple[float, float]]) -> float | None:
    """The geometric mean of after / before, over the pairs in which neither is 0."""
    logarithms = [math.log(after / before) for before, after in pairs if min(before, after) > 0]
    return math.exp(math.fsum(logarithms) / len(logarithms)) if logarithms else None


def compare(
    before: CountsByName,
    after: CountsByName,
    pairs: dict[str, str],
    more_is_better: Callable[[str], bool] = lambda what: False,
) -> CountComparison:
    changes: dict[str, list[CountChange]] = {}
    for name, partner in pairs.items():
        for what, old in before[name].items():
            if (new := after[partner].get(what)) is not None:
                changes.setdefault(what, []).append(CountChange(name=name, before=old, after=new))
    return CountComparison(
        shared=len(pairs),
        lost=sorted(before.keys() - pairs.keys()),
        gained=sorted(after.keys() - set(pairs.values())),
        measures={what: _measure(each, more_is_better(what)) for what, each in changes.items()},
    )


def _measure(changes: list[CountChange], more_is_better: bool) -> Measure:
    fell = sorted((each for each in changes if each["after"] < each["before"]), key=_growth)
    rose = [each for each in changes if each["after"] > each["before"]]
    rose.sort(key=_growth, reverse=True)
    return Measure(
        before=sum(each["before"] for each in changes),
        after=sum(each["after"] for each in changes),
        geometric_mean=mean_ratio((each["before"], each["after"]) for each in changes),
        helped=rose if more_is_better else fell,
        hurt=fell if more_is_better else rose,
    )


def _growth(change: CountChange) -> float:
    return change["after"] / change["before"] if change["before"] else float("inf")


def _arrow(before: float, after: float) -> str:
    change = f" ({after / before - 1:+.2%})" if before else ""
    return f"{round(before, 3)} -> {round(after, 3)}{change}"


def format_comparison(comparison: CountComparison, worst: int, means: bool = False) -> str:
    lines = [f"shared shaders: {comparison['shared']}"]
    for what, measure in comparison["measures"].items():
        lines += [
            "",
            f"total {what} in shared shaders: {_arrow(measure['before'], measure['after'])}",
        ]
        if means and (mean := measure["geometric_mean"]):
            lines.append(f"geometric mean: {mean:.3f}")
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
    width = max(14, *map(len, rows))
    return "".join(f"{what:<{width}}{round(number, 3):>9}\n" for what, number in rows.items())
