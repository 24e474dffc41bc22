"""What `nir-stats -driver` and `-time` report, as JSON and as text."""

import re
import statistics
from collections.abc import Mapping, Sequence
from typing import Any, TypedDict

from nirkit.tools.gpu.survey import Survey
from nirkit.tools.stats import comparison

# Drivers do not say which way a statistic is good. These count the work in flight at once.
_MORE_IS_BETTER = re.compile(
    r"(?i)subgroups per|subgroup size|waves|warps|occupancy|threads?( count)?$"
    r"|(dispatch|simd) width|vopd"
)


class Spread(TypedDict):
    """In microseconds. Half of the `turns` lie between `low` and `high`."""

    median: float
    low: float
    high: float
    turns: list[float]


def more_is_better(statistic: str) -> bool:
    return bool(_MORE_IS_BETTER.search(statistic))


def spread(turns: list[float]) -> Spread:
    low, median, high = statistics.quantiles(turns, n=4)
    return Spread(median=median, low=low, high=high, turns=turns)


def verdict(before: Spread, after: Spread) -> str:
    """A change counts only if the middle halves of the two sets of turns do not meet."""
    if after["high"] < before["low"]:
        return "helped"
    return "hurt" if after["low"] > before["high"] else "within the spread"


def summarize(
    found: Survey, compares: bool, lost: Sequence[str], gained: Sequence[str]
) -> dict[str, Any]:
    """`lost` and `gained` are the shaders that only one side has."""
    result: dict[str, Any] = {"device": found.device}
    old = {name: versions[0] for name, versions in found.statistics.items()}
    times = {name: [spread(each) for each in versions] for name, versions in found.times.items()}
    if compares:
        new = {name: versions[1] for name, versions in found.statistics.items()}
        result |= comparison.compare(old, new, {name: name for name in old}, more_is_better)
        result |= {"shared": len({*old, *times}), "lost": list(lost), "gained": list(gained)}
        result["shaders"] = {name: {"before": old[name], "after": new[name]} for name in old}
        if times:
            result["time"] = _compare_times(times)
    else:
        result |= {"total": comparison.totals(old), "shaders": old}
        if times:
            result["time"] = {"shaders": {name: only for name, (only,) in times.items()}}
    return result | {"failed": found.failed, "skipped": found.skipped, "untimed": found.untimed}


def _compare_times(times: Mapping[str, list[Spread]]) -> dict[str, Any]:
    verdicts = {name: verdict(*pair) for name, pair in times.items()}
    return {
        "geometric_mean": comparison.mean_ratio(
            (a["median"], b["median"]) for a, b in times.values()
        ),
        "helped": [name for name in times if verdicts[name] == "helped"],
        "hurt": [name for name in times if verdicts[name] == "hurt"],
        "shaders": {
            name: {"before": before, "after": after, "verdict": verdicts[name]}
            for name, (before, after) in times.items()
        },
    }


def format_summary(result: Any, worst: int) -> str:
    parts = [f"device: {result['device']}\n"]
    if "measures" in result:
        measures = result["measures"]
        changed = {what: each for what, each in measures.items() if each["helped"] or each["hurt"]}
        parts[0] += comparison.format_comparison(result | {"measures": changed}, worst, means=True)
        if same := [what for what in measures if what not in changed]:
            parts.append(f"unchanged: {', '.join(same)}\n")
    elif result["shaders"]:
        parts[0] += comparison.format_totals(result["shaders"])
    if "time" in result:
        parts.append(_format_times(result["time"]))
    for key, heading in (("skipped", "skipped"), ("untimed", "not timed")):
        if names := result[key]:
            lines = [f"  {name}: {reason}\n" for name, reason in names.items()]
            parts.append(f"{heading}: {len(names)}\n{''.join(lines)}")
    if names := result["failed"]:
        parts.append(f"FAILED: {len(names)}\n" + "".join(f"  {name}\n" for name in names))
    return "\n".join(parts)


def _format_times(time: Mapping[str, Any]) -> str:
    lines = ["time in microseconds, as the median and the middle half of the turns:"]
    for name, each in time["shaders"].items():
        if "verdict" not in each:
            lines.append(f"  {name}: {_format_spread(each)}")
            continue
        before, after = each["before"], each["after"]
        change = f"{after['median'] / before['median'] - 1:+.2%}, " if before["median"] else ""
        arrow = f"{_format_spread(before)} -> {_format_spread(after)}"
        lines.append(f"  {name}: {arrow}, {change}{each['verdict']}")
    if time.get("geometric_mean"):
        lines.append(f"geometric mean: {time['geometric_mean']:.3f}")
        lines += [f"helped: {len(time['helped'])}", f"HURT: {len(time['hurt'])}"]
    return "\n".join(lines) + "\n"


def _format_spread(each: Spread) -> str:
    return f"{each['median']:.1f} ({each['low']:.1f} to {each['high']:.1f})"
