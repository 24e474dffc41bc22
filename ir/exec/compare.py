"""Do two forms of a shader compute the same? `compare(before, after)`, or a `Reference` for many.

The original runs with error bounds, which say for each result whether it must keep its bits, may
move by so much, or may be anything. An invocation that does something undefined, races, or branches
on a close call is dropped, and the original runs again without it. The other form then runs with
just the invocations that are left, so what they do is all that is compared.
"""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterator, Mapping
from typing import Any, Final

import numpy as np

from nirkit.ir.core.graph import Block
from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec import report
from nirkit.ir.exec.batch import Settings
from nirkit.ir.exec.edges import Edges
from nirkit.ir.exec.errors import Fault
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.seeds import (
    BOLD_SPREADS,
    EDGE_SPREAD,
    HALF_SPREAD,
    NEAR_SPREAD,
    TAME_SPREADS,
    Seed,
)
from nirkit.ir.exec.interface_change import Footprint
from nirkit.ir.exec.judge import Comparison, Judge, Trial, defined_results
from nirkit.ir.exec.mixed import mixed_seeds
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.run import Result, run

LAUNCH: Final = Launch(vertices=64, size=(16, 8), groups=(2, 1, 1))
_RUNTIME_LENGTH: Final = 64
_FIRST_STEP_LIMIT: Final = 60_000
_STEPS_PER_INSTRUCTION: Final = 16
# Runs on edge cases and mixed magnitudes go on for this many steps, but there are always a few.
MIXED_STEPS: Final = 1200
_FEWEST_MIXED_RUNS: Final = 2
_SEEDS_APART: Final = 1 << 16
_HINTED_RUNS: Final = 4
_FULL_GROUP_RUNS: Final = 4
_ELEMENTS_PER_INVOCATION: Final = 4  # in the buffers of those runs
_RERUNS: Final = 3


class Reference:
    """What a shader computes on seeded inputs. The shader may be changed afterwards.

    With `exact`, every instruction counts as exact. With `lowering`, an exact operation that a
    target may lack, such as `fdiv!`, may round differently, and integer division by 0 is undefined.
    `spec` fixes specialisation constants, by name or SpecId. Fewer `mixed_steps` give a quicker
    and weaker check, and None leaves the float contract out. `runs` takes the place of that budget.
    `hints` are further values to try, such as a solver's counterexample.
    """

    def __init__(
        self,
        shader: Shader,
        seed: int = 0,
        exact: bool = False,
        lowering: bool = False,
        spec: Mapping[str, Any] | None = None,
        mixed_steps: int | None = MIXED_STEPS,
        runs: int = 0,
        hints: tuple[float, ...] = (),
    ) -> None:
        self.refusal = ""
        self._seed, self._spec = seed, spec
        self._mixed_steps, self._wanted_runs = mixed_steps, runs
        self._runs, self._hints = 0, hints
        self._entered: set[Block] = set()
        self._footprint = Footprint()
        self._trials: list[Trial] = []
        settings = tracking_settings(shader, exact, lowering)
        try:
            for name in [entry.name for entry in shader.entry_points] or [""]:
                launch = dataclasses.replace(LAUNCH, entry=name)
                self._try_entry(shader, launch, settings)
        except NirError as error:
            self.refusal = error.message + (f" (line {error.line})" if error.line else "")
        self._compared = sum(defined_results(trial) for trial in self._trials)
        # A shader that plainly does nothing can be compared too: the other must do nothing.
        idle = bool(self._trials) and not any(
            trial.result.outputs or trial.result.interacted or not trial.chosen.all()
            for trial in self._trials
        )
        self.can_compare = not self.refusal and (self._compared > 0 or idle)

    def _try_entry(self, shader: Shader, launch: Launch, settings: Settings) -> None:
        """The plain spreads, then the shader's edge cases, and then mixed magnitudes."""
        self._runs, self._entered = 0, set()
        longest, raced, has_integers = 0, False, False
        patient, first_trial = settings, len(self._trials)
        for spread in (*TAME_SPREADS, *BOLD_SPREADS)[: self._wanted_runs or None]:
            if spread != TAME_SPREADS[-1] or has_integers:  # or else it is the first over again
                inputs = seeded_inputs(Seed(self._seed, spread), self._spec)
                result = self._try(shader, inputs, launch, settings, None)
                has_integers |= inputs.has_integers
                if result.raced:
                    raced = True
                    self._try(shader, inputs, launch, settings, np.arange(result.grid.count) == 0)
                longest = max(longest, result.steps)
            # Bolder inputs often ask for loops of a billion rounds, not worth the wait.
            if spread == TAME_SPREADS[-1]:
                limit = min(4 * longest + 1000, settings.step_limit)
                settings = dataclasses.replace(settings, step_limit=limit)
        if result.grid.group_size > 1 and not any(map(defined_results, self._trials[first_trial:])):
            self._try_full_groups(shader, launch, patient, result.grid.group_size)
        chosen = np.arange(result.grid.count) == 0 if raced else None

        def steps_on(seed: Seed) -> int:
            half_range = seed.spread == HALF_SPREAD and not settings.lowering
            narrowed = dataclasses.replace(settings, half_range=half_range)
            return self._try(
                shader, seeded_inputs(seed, self._spec), launch, narrowed, chosen
            ).steps

        for number in range(_HINTED_RUNS if self._hints else 0):
            steps_on(Seed(number, NEAR_SPREAD, near=self._hints))
        edges = self._edge_seeds(Edges(shader), has_integers or self._wanted_runs > 0)
        checks_contract = self._mixed_steps is not None and not settings.all_exact
        mixed = mixed_seeds(shader, self._seed) if checks_contract else []
        if self._wanted_runs:
            in_turn = (
                seed for pair in itertools.zip_longest(edges, mixed) for seed in pair if seed
            )
            while self._runs < self._wanted_runs:
                steps_on(next(in_turn))
            return
        # Both kinds draw on one budget, of which the edge cases may take a third.
        budget = MIXED_STEPS if self._mixed_steps is None else self._mixed_steps
        spent = 0
        for seeds, fewest, limit in ((edges, 1, budget // 3), (mixed, _FEWEST_MIXED_RUNS, budget)):
            for count, seed in enumerate(seeds):
                if count >= fewest and spent >= limit:
                    break
                spent += steps_on(seed)

    def _try_full_groups(
        self, shader: Shader, launch: Launch, settings: Settings, size: int
    ) -> None:
        """Try counts that keep a whole workgroup busy, and buffers with room for them.

        Under a small count most invocations leave early, and the rest read workgroup memory that
        nobody has written.
        """
        length = max(_RUNTIME_LENGTH, _ELEMENTS_PER_INVOCATION * size)
        for turn in range(_FULL_GROUP_RUNS):
            seed = Seed(self._seed * _SEEDS_APART + turn, NEAR_SPREAD, near=(size,))
            self._try(shader, seeded_inputs(seed, self._spec, length), launch, settings, None)
            if self._trials and defined_results(self._trials[-1]):
                return

    def _edge_seeds(self, edges: Edges, endless: bool) -> Iterator[Seed]:
        """A run on edge cases, and one aimed at an arm that none has entered yet, in turn."""
        for turn in itertools.count():
            number = self._seed * _SEEDS_APART + turn
            if endless or not turn:
                yield Seed(number, EDGE_SPREAD, near=edges.constants(turn))
            if ways := edges.ways_into_unseen_arms(self._entered):
                yield Seed(number, NEAR_SPREAD, near=ways[turn % len(ways)])
            elif not endless:
                return

    def _try(
        self,
        shader: Shader,
        inputs: Inputs,
        launch: Launch,
        settings: Settings,
        chosen: Array | None,
    ) -> Result:
        """Keep what all invocations, or the chosen ones, compute. Gives the first run."""
        result = run(shader, inputs, launch, settings, chosen)
        chosen = np.ones(result.grid.count, bool) if chosen is None else chosen
        self._runs += 1
        if trial := settle(shader, inputs, launch, settings, result, chosen):
            self._trials.append(trial)
            self._entered |= trial.result.entered
            self._footprint.add(trial.result)
        return result

    def check(self, shader: Shader) -> Comparison:
        if not self.can_compare:
            reason = "every result is undefined, endless or too sensitive on the seeded inputs"
            return Comparison("could-not-run", self.refusal or reason)
        entries = {entry.name for entry in shader.entry_points}
        for trial in self._trials:
            judge = Judge(trial)
            launch = trial.launch
            if launch.entry not in entries and len({t.launch.entry for t in self._trials}) == 1:
                launch = dataclasses.replace(launch, entry="")
            try:
                after = trial.repeat(shader, trial.inputs.for_shader(shader), launch)
            except Fault as fault:
                return judge.different(f"after the change only, {fault.message}", None)
            except NirError as error:
                return Comparison("could-not-run", f"after the change: {error.message}")
            difference = judge.find_difference(after)
            if difference is None:
                continue
            # An operation with no meaning may have been lowered, or formed, quite rightly.
            unshared = ", ".join(sorted(after.seeded ^ trial.result.seeded))
            change = f"only one of them runs {unshared}" if unshared else ""
            if change := change or self._footprint.change_in(after):
                message = f"the interface changed: {change}\n{difference.message}"
                return Comparison("could-not-run", message, interface_changed=True)
            return difference
        seeded = tuple(sorted({name for trial in self._trials for name in trial.result.seeded}))
        note = f"taking {', '.join(seeded)} as seeded functions" if seeded else ""
        return Comparison("same", note, self._compared, len(self._trials), seeded=seeded)


def compare(
    before: Shader,
    after: Shader,
    seed: int = 0,
    exact: bool = False,
    lowering: bool = False,
    spec: Mapping[str, Any] | None = None,
) -> Comparison:
    """The arguments are those of `Reference`."""
    return Reference(before, seed, exact, lowering, spec).check(after)


def tracking_settings(shader: Shader, exact: bool, lowering: bool = False) -> Settings:
    """For the first run of an original."""
    size = sum(len(function.instructions()) for function in shader.functions)
    limit = _FIRST_STEP_LIMIT + _STEPS_PER_INSTRUCTION * size
    return Settings(
        limit, robust=True, junk=True, tracking=True, all_exact=exact, lowering=lowering
    )


def settle(
    shader: Shader,
    inputs: Inputs,
    launch: Launch,
    settings: Settings,
    result: Result,
    chosen: Array,
) -> Trial | None:
    """Run again without the dropped invocations until none is dropped; None if that fails."""
    for _ in range(_RERUNS + 1):
        chosen = chosen & ~result.dropped
        if not chosen.any():
            return None
        if not (result.dropped.any() and result.interacted):
            names = report.ports(result, outputs=False), report.ports(result, outputs=True)
            return Trial(inputs, launch, chosen, result, settings.half_range, *names)
        result = run(shader, inputs, launch, settings, chosen)
    return None


def seeded_inputs(
    seed: Seed, spec: Mapping[str, Any] | None, length: int = _RUNTIME_LENGTH
) -> Inputs:
    return Inputs(seed=seed, spec=spec, runtime_length=length)
