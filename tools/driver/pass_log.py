"""Follow each shader through a `NIR_DEBUG=print` log, and find the first pass that changes results.

Mesa prints each pass's name on a line, and then the shader if the pass changed it. The shaders of a
pipeline take turns, so a dump follows the last one that has its stage, name and source hash.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface_change import share_guessed_layouts
from nirkit.ir.text.logs import find_dumps
from nirkit.ir.text.parser import parse_shader
from nirkit.tools.driver.validation import (
    DIFFERENT,
    PROVED,
    SAME,
    UNKNOWN,
    Validation,
    Verdict,
    proved,
    unknown,
)

_IDENTITY = re.compile(r"(?m)^(?:shader|name|label|source_sha1|source_blake3): .*")
# The second form is that of `nir-opt -print-after-all`.
_PASS_NAME = re.compile(r"(?:^|: )(\w+)\s*$|\*\*\* IR after (\S+)")


class Dump(NamedTuple):
    pass_name: str
    line: int
    text: str
    shader: Shader | None  # None if it cannot be read
    problem: str = ""

    @property
    def title(self) -> str:
        return f"{self.pass_name} (line {self.line})"


class Change(NamedTuple):
    history: list[Dump]  # of one shader, up to and including the pass's result
    verdict: Verdict


def judge_log(text: str, path: str, validation: Validation) -> Iterator[Change]:
    """Each pass in the order of the log, as far as the first that changes results."""
    histories = _histories(text, path)
    steps = [(history, at) for history in histories for at in range(1, len(history))]
    if not steps:
        raise NirError("no shader is printed twice here; give two shaders, or a log of passes")
    for history in histories:
        share_guessed_layouts([dump.shader for dump in history if dump.shader])
    # Mesa's passes lower what a driver lacks, even in exact code.
    validation = validation._replace(lowering=True)
    for history, at in sorted(steps, key=lambda step: step[0][step[1]].line):
        before, after = history[at - 1 : at + 1]
        if before.shader and after.shader:
            verdict = validation.of_shaders(before.shader, after.shader)
        else:
            verdict = unknown(after.problem or before.problem)
        yield Change(history[: at + 1], verdict)
        if verdict.status == DIFFERENT:
            return


def overall_verdict(changes: list[Change]) -> Verdict:
    history, last = changes[-1]
    if last.status == DIFFERENT:
        rest = last.line.removeprefix(DIFFERENT)
        return last._replace(line=f"{DIFFERENT} after {history[-1].title}{rest}")
    total = len(changes)
    if unjudged := [each for each in changes if each.verdict.status == UNKNOWN]:
        first = unjudged[0].history[-1].title
        return unknown(f"{len(unjudged)} of {total} passes could not be judged, first {first}")
    count = sum(each.verdict.status == PROVED for each in changes)
    if count == total:
        verdict = proved(any(each.verdict.over_reals for each in changes))
        return verdict._replace(line=f"{verdict.line}, for each of {total} passes")
    return Verdict(SAME, f"{SAME} after each of {total} passes, of which {count} are proved")


def _histories(text: str, path: str) -> list[list[Dump]]:
    lines = text.split("\n")
    histories: dict[tuple[str, ...], list[Dump]] = {}
    for line, dump in find_dumps(text):
        named = _PASS_NAME.search(lines[line - 2]) if line > 1 else None
        name = (named[1] or named[2]) if named else "an unnamed pass"
        try:
            found = Dump(name, line, dump, parse_shader("\n" * (line - 1) + dump, path))
        except NirError as error:
            found = Dump(name, line, dump, None, f"line {error.line}: {error.message}")
        histories.setdefault(tuple(_IDENTITY.findall(dump)), []).append(found)
    return list(histories.values())
