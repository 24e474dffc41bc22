"""The shader's text after each pass, in which a value keeps its number for as long as it lives."""

import sys
from collections.abc import Callable, Sequence
from typing import NamedTuple

from nirkit.ir.core.shader import Function, Shader
from nirkit.ir.text.printer import ValueNames, print_shader
from nirkit.passes.context import Context, Step
from nirkit.tools.cli.shaders import coloured
from nirkit.tools.driver.report import wants_colour
from nirkit.tools.watch.diff import unified

_DIFF_COLOURS = {"+": 32, "-": 31, "@": 36}


class Revision(NamedTuple):
    step: Step | None  # None for the input
    text: str
    rules: list[str]

    @property
    def title(self) -> str:
        step = self.step
        return "at the start" if step is None else f"after {step.pass_name} (step {step.number})"


class History:
    """Each listener is given the snapshots from before and after a pass."""

    def __init__(self, shader: Shader, context: Context) -> None:
        self.listeners: list[Callable[[Revision, Revision], None]] = []
        self._names: dict[Function, ValueNames] = {}
        self._rules: list[str] = []
        self._context = context
        self.last = Revision(None, print_shader(shader, self._names), [])
        context.observers.append(self._after_pass)
        context.rule_observers.append(lambda _, step: self._rules.append(step.rule))

    def print_around(self, before: Sequence[str], after: Sequence[str]) -> None:
        """Print the shader around these passes; beforehand, so that it is there if one crashes."""

        def announce(_: Shader, step: Step) -> None:
            if step.pass_name in before:
                _print(f"before {step.pass_name} (step {step.number})", self.last.text)

        def report(_: Revision, snapshot: Revision) -> None:
            if snapshot.step and snapshot.step.pass_name in after:
                _print(snapshot.title, snapshot.text)

        self._context.announcers.append(announce)
        self.listeners.append(report)

    def _after_pass(self, shader: Shader, step: Step) -> None:
        before = self.last
        text = print_shader(shader, self._names)
        self.last = Revision(step, before.text if text == before.text else text, self._rules)
        self._rules = []
        for listener in self.listeners:
            listener(before, self.last)


def print_whole(_: Revision, after: Revision) -> None:
    _print(after.title, after.text)


def _print(title: str, text: str) -> None:
    sys.stderr.write(coloured(f"// *** IR {title} ***\n{text}", sys.stderr))


def print_diff(before: Revision, after: Revision) -> None:
    if after.text == before.text:
        return
    lines = list(unified(before.text.splitlines(), after.text.splitlines()))
    if wants_colour(sys.stderr):
        lines = [f"\x1b[{_DIFF_COLOURS.get(line[0], 0)}m{line}\x1b[0m" for line in lines]
    rules = [f"// rules: {', '.join(dict.fromkeys(after.rules))}"] if after.rules else []
    print(f"// *** IR {after.title} ***", *rules, *lines, sep="\n", file=sys.stderr)


class Tracer:
    """For `-debug-only`: a pass that writes no trace of its own is shown as a diff."""

    def __init__(self, context: Context) -> None:
        self._traced = context.traced
        self._write, context.write = context.write, self._write_trace
        self._has_written = False

    def _write_trace(self, line: str) -> None:
        self._has_written = True
        self._write(line)

    def after_pass(self, before: Revision, after: Revision) -> None:
        if after.step and after.step.pass_name in self._traced and not self._has_written:
            print_diff(before, after)
        self._has_written = False
