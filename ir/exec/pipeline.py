"""Do two forms of a pipeline compute the same, whatever passes between their stages?

Each form feeds its own stages. What can be seen from outside is compared after each: built-ins,
transform feedback, buffers and the outputs of the last stage.
"""

from __future__ import annotations

import dataclasses

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.varyings import PATCH_CELLS, varying_slots
from nirkit.ir.errors import NirError
from nirkit.ir.exec.assembly import Feed, Vertices, team_size
from nirkit.ir.exec.compare import (
    LAUNCH,
    seeded_inputs,
    settle,
    tracking_settings,
)
from nirkit.ir.exec.errors import Fault
from nirkit.ir.exec.interface.seeds import BOLD_SPREADS, TAME_SPREADS, Seed
from nirkit.ir.exec.interface.slots import LOCATION
from nirkit.ir.exec.judge import Comparison, Judge, Trial, defined_results
from nirkit.ir.exec.run import Result, run


def compare_pipelines(
    before: list[Shader], after: list[Shader], seed: int = 0, exact: bool = False
) -> tuple[int, Comparison]:
    """The stages are in order. The number is that of the stage which the verdict is about."""
    pipelines = _Pipelines(before, after, exact)
    compared = 0
    for spread in (*TAME_SPREADS, *BOLD_SPREADS):
        try:
            found = pipelines.compare(Seed(seed, spread))
        except NirError as error:
            found = Comparison("could-not-run", error.message)
        if found.verdict != "same":
            return pipelines.stage, found
        compared += found.compared
    if not compared and pipelines.has_results:
        reason = "every result is undefined, endless or too sensitive on the seeded inputs"
        return pipelines.stage, Comparison("could-not-run", reason)
    return pipelines.stage, Comparison("same", compared=compared)


class _Pipelines:
    def __init__(self, before: list[Shader], after: list[Shader], exact: bool) -> None:
        # A task shader has no varyings, so it is no concern of linking.
        self._pairs = {
            index: (old, new)
            for index, (old, new) in enumerate(zip(before, after, strict=True))
            if old.stage != "task"
        }
        self._exact = exact
        self._step_limits: dict[int, int] = {}
        self.stage = 0
        self.has_results = True

    def compare(self, seed: Seed) -> Comparison:
        """`compared` counts the last stage's results."""
        feeds: list[tuple[Result, Vertices] | None] = [None, None]
        for index, (old, new) in self._pairs.items():
            self.stage = index
            trial = self._try_original(old, seed, feeds[0])
            if trial is None:
                break
            is_last = self.stage == max(self._pairs)
            judge = Judge(trial if is_last else _without_varyings(trial))
            inputs = trial.inputs.for_shader(new)
            inputs.feed = Feed(new, trial.launch, seed, feeds[1])
            try:
                result = trial.repeat(new, inputs, trial.launch)
            except Fault as fault:
                return judge.different(f"after the change only, {fault.message}", None)
            if difference := judge.find_difference(result):
                return difference
            if is_last:
                self.has_results = bool(trial.result.outputs) or not trial.chosen.all()
                return Comparison("same", compared=defined_results(trial))
            vertices = Vertices.made_by(trial.result, trial.chosen)
            if vertices is None:
                break
            feeds = [(trial.result, vertices), (result, vertices)]
        return Comparison("same")

    def _try_original(
        self, shader: Shader, seed: Seed, before: tuple[Result, Vertices] | None
    ) -> Trial | None:
        team = team_size(shader)
        teams = max(LAUNCH.vertices // team, 1)
        launch = dataclasses.replace(LAUNCH, vertices=teams * team, groups=(teams, 1, 1))
        inputs = seeded_inputs(seed, None)
        inputs.feed = Feed(shader, launch, seed, before)
        settings = tracking_settings(shader, self._exact)
        if seed.spread in BOLD_SPREADS and self.stage in self._step_limits:
            # Bolder inputs often ask for loops of a billion rounds, not worth the wait.
            limit = min(self._step_limits[self.stage], settings.step_limit)
            settings = dataclasses.replace(settings, step_limit=limit)
        result = run(shader, inputs, launch, settings)
        self._step_limits.setdefault(self.stage, 4 * result.steps + 1000)
        return settle(shader, inputs, launch, settings, result, np.ones(result.grid.count, bool))


def _without_varyings(trial: Trial) -> Trial:
    slots = varying_slots(trial.result.shader, modes.SHADER_OUT)
    captured = {cell % PATCH_CELLS for slot in slots if slot.offset >= 0 for cell in slot.cells}
    ports = [
        port
        for port in trial.output_ports
        if all(not family.startswith(LOCATION) or at in captured for family, at in port.keys)
    ]
    return dataclasses.replace(trial, output_ports=ports)
