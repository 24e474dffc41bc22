"""`-time-passes`, `-stats` and the listing of `-opt-bisect-limit`."""

from collections import Counter, defaultdict

from nirkit.ir.core.shader import Shader
from nirkit.passes.context import Context, Step


def _size(shader: Shader) -> int:
    return sum(len(function.instructions()) for function in shader.functions)


class Tally:
    def __init__(self, shader: Shader, context: Context) -> None:
        self._context = context
        self._steps: list[Step] = []
        self._first_size = self._size = _size(shader)
        self._growth: Counter[str] = Counter()
        context.observers.append(self._after_pass)
        context.rule_observers.append(lambda _, step: self._steps.append(step))

    def _after_pass(self, shader: Shader, step: Step) -> None:
        self._steps.append(step)
        if step.progress:
            before, self._size = self._size, _size(shader)
            self._growth[step.pass_name] += self._size - before

    def _runs(self) -> dict[str, list[Step]]:
        runs = defaultdict(list)
        for step in self._steps:
            if not step.rule:
                runs[step.pass_name].append(step)
        return runs

    def report_times(self) -> None:
        runs = self._runs()
        seconds = {name: sum(step.seconds for step in steps) for name, steps in runs.items()}
        total = sum(seconds.values())
        write = self._context.write
        write(f"{'CPU ms':>10} {'share':>6} {'runs':>5}  pass")
        for name in sorted(seconds, key=lambda name: -seconds[name]):
            share = seconds[name] / (total or 1)
            write(f"{seconds[name] * 1000:10.2f} {share:6.1%} {len(runs[name]):5}  {name}")
        write(f"{total * 1000:10.2f} {'':6} {sum(map(len, runs.values())):5}  total")

    def report_counts(self) -> None:
        write = self._context.write
        write(f"{'runs':>6} {'changed':>8} {'instrs':>7}  pass")
        for name, steps in self._runs().items():
            changed = sum(step.progress for step in steps)
            write(f"{len(steps):6} {changed:8} {self._growth[name]:+7}  {name}")
        for what, count in sorted(self._context.counts.items()):
            write(f"{count:6}  {what}")
        write(f"instructions: {self._first_size} -> {self._size}")

    def report_steps(self) -> None:
        context = self._context
        for step in sorted(self._steps, key=lambda step: step.number):
            what = f"  rule {step.rule}" if step.rule else step.pass_name
            note = "" if step.progress else " (no change)"
            context.write(f"BISECT: step {step.number}: {what}{note}")
        if 0 <= context.step_limit < context.steps:
            context.write(f"BISECT: skipped the steps after {context.step_limit}")
