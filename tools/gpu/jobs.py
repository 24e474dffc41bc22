"""What a worker is asked and what it answers, as plain data; and which shaders go together."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Statistics = dict[str, float]  # by the driver's name for each

_STAGE_IN_NAME = re.compile(r"(.*\.)(vert|frag)((?:\.spv|\.nir)*)")
_STAGES_BETWEEN = ("tesc", "tese", "geom")


class Timing(NamedTuple):
    """`size` is the screen's, a texture's, and about that of a grid of compute invocations."""

    turns: int
    size: tuple[int, int]
    groups: tuple[int, ...] = ()
    values: Mapping[str, Sequence[float]] = {}


class Settings(NamedTuple):
    """`timeout` is in seconds, for each step on one file."""

    device: str
    entry: str
    timeout: float
    timing: Timing | None = None


class PipelineShader(NamedTuple):
    """A shader with the file of each version. One with no `name` only completes its pipeline."""

    name: str
    paths: Sequence[str]


class Job(NamedTuple):
    """A pipeline to ask for statistics; or if it is `timed`, one shader to run."""

    members: Sequence[PipelineShader]
    timed: bool = False


class Answer(NamedTuple):
    """Each list has an element for each version. A time is in microseconds."""

    statistics: Mapping[str, list[Statistics]] = {}
    times: Mapping[str, list[list[float]]] = {}
    stages: Mapping[str, str] = {}
    values_used: Sequence[str] = ()
    error: str = ""  # a whole diagnostic
    skipped: str = ""  # the reason, for a shader of a kind that is not measured


def plan_pipelines(shaders: Mapping[str, Sequence[str]]) -> list[Job]:
    """`X.frag` goes with `X.vert`, if every version has both and no stage lies between them."""
    names = {tuple(paths): name for name, paths in shaders.items()}
    jobs, taken = [], set()
    for name, paths in shaders.items():
        if name in taken:
            continue
        members = [PipelineShader(name, paths)]
        if all(partners := tuple(_partner(path) for path in paths)):
            members.append(PipelineShader(names.get(partners, ""), partners))
            taken.add(members[1].name)
        jobs.append(Job(members))
    return jobs


def _partner(path: str) -> str:
    if not (parts := _STAGE_IN_NAME.fullmatch(path)):
        return ""
    stem, stage, suffix = parts.groups()
    if any(os.path.exists(stem + between + suffix) for between in _STAGES_BETWEEN):
        return ""
    partner = stem + ("vert" if stage == "frag" else "frag") + suffix
    return partner if os.path.isfile(partner) else ""
