"""Delta debugging over the steps (Zeller and Hildebrandt's ddmin, on the IR and not its text).

A try costs a run of the user's command, so tries are spent where they cut most: a step gives up
after a few failures in a row, and only when no step gains anything are they all given longer. No
candidate is tried twice, and none that is invalid or no smaller.
"""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Final

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.edit.ssa import repair_ssa
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.ir.validate import validate_shader
from nirkit.passes.context import Context
from nirkit.passes.manager import run_pass
from nirkit.passes.reduce import structure, values
from nirkit.passes.reduce.step import Edit, ReductionStep, all_instructions

_STEPS: Final = (
    ReductionStep("entry points", structure.entry_points),
    ReductionStep("passes", structure.simplifying_passes, combinable=False),
    ReductionStep("effects", structure.effects),
    ReductionStep("functions", structure.functions),
    ReductionStep("loops", structure.loops),
    ReductionStep("switches", structure.switches),
    ReductionStep("cases", structure.cases),
    ReductionStep("bisection", values.bisection, combinable=False),
    ReductionStep("then arms", structure.then_arms),
    ReductionStep("else arms", structure.else_arms),
    ReductionStep("jumps", structure.jumps),
    ReductionStep("indices", values.indices),
    ReductionStep("first operands", values.first_operands),
    ReductionStep("inputs", values.inputs),
    ReductionStep("last operands", values.last_operands),
    ReductionStep("unused instructions", structure.unused_instructions),
    ReductionStep("variables", structure.variables),
    ReductionStep("annotations", structure.trimmings),
    ReductionStep("lanes", values.lanes),
    ReductionStep("constants", values.constants),
)
_FIRST_PATIENCE: Final = 6


class Candidate:
    """A shader with its text. A smaller `size` is better; its first item counts instructions."""

    def __init__(self, shader: Shader) -> None:
        self.shader = shader
        self.text = print_shader(shader)
        instructions = all_instructions(shader)
        blocks = sum([len(function.blocks()) - 1 for function in shader.functions])
        self.instructions = len(instructions)
        self.size = (
            len(instructions) + blocks,
            sum([len(instr.srcs) for instr in instructions]),
            sum([instr.components for instr in instructions]),
            sum([i.write_mask.bit_count() for i in instructions if isinstance(i, Intrinsic)]),
            len(self.text),
        )


class Reducer:
    """`first_interesting` gets up to `width` texts, and returns the position of one, or -1.

    `best` is always the smallest interesting shader so far; `improved` hears of each new one, with
    the name of the step that made it.
    """

    def __init__(
        self,
        shader: Shader,
        first_interesting: Callable[[list[str]], int],
        improved: Callable[[Candidate, str], None],
        width: int = 1,
    ) -> None:
        self.best = Candidate(shader)
        self.first_interesting = first_interesting
        self.improved = improved
        self.width = width
        self.tries = 0
        self._rejected: set[bytes] = set()
        self._sweeps_dead_code = True
        self._gave_up = False

    def run(self) -> None:
        # The test may need dead code, and would then reject everything that had been swept.
        swept = self._candidate(ReductionStep("dead code", _no_edits), 0, 0)
        self._sweeps_dead_code = swept is None or self._try([swept], "dead code") == 0
        patience = _FIRST_PATIENCE
        while True:
            before = self.best
            self._gave_up = False
            for step in _STEPS:
                self._run_step(step, patience)
            if self.best is before:
                if not self._gave_up:
                    return
                patience *= 4

    def _run_step(self, step: ReductionStep, patience: int) -> None:
        count = len(step.edits(self.best.shader))
        start, length = 0, count if step.combinable else 1
        failures = 0
        while True:
            remaining = self._candidates(step, count, start, length)
            found = -1
            while found < 0:
                batch = list(islice(remaining, self.width))
                if not batch:
                    return
                if failures >= patience:
                    self._gave_up = True
                    return
                found = self._try([candidate for candidate, _, _ in batch], step.name)
                failures += 1
            failures = 0
            count = len(step.edits(self.best.shader))
            _, start, length = batch[found]
            if not step.combinable:
                start = 0

    def _candidates(
        self, step: ReductionStep, count: int, start: int, length: int
    ) -> Iterator[tuple[Candidate, int, int]]:
        """From this run of edits on, the runs of its length, and then those of half the length."""
        while length:
            for position in range(start, count, length):
                candidate = self._candidate(step, position, length)
                if candidate is not None:
                    yield candidate, position, length
            start, length = 0, (length + 1) // 2 if length > 1 else 0

    def _candidate(self, step: ReductionStep, start: int, length: int) -> Candidate | None:
        shader = clone_shader(self.best.shader)
        try:
            for edit in step.edits(shader)[start : start + length]:
                edit()
            for function in shader.functions:
                repair_ssa(function)
            if self._sweeps_dead_code:
                run_pass(shader, "dce", Context())
            candidate = Candidate(shader)
            if candidate.size >= self.best.size or _digest(candidate) in self._rejected:
                return None
            with warnings.catch_warnings(action="ignore"):  # the input's own, given once already
                validate_shader(parse_shader(candidate.text, "candidate"))
        except Exception:  # the fault that is being reduced may be a crash in one of our passes
            return None
        return candidate

    def _try(self, candidates: list[Candidate], step_name: str) -> int:
        found = self.first_interesting([candidate.text for candidate in candidates])
        rejected = candidates if found < 0 else candidates[:found]
        self._rejected.update([_digest(candidate) for candidate in rejected])
        self.tries += len(candidates)
        if found >= 0:
            self.best = candidates[found]
            self.improved(self.best, step_name)
        return found


def _no_edits(shader: Shader) -> list[Edit]:
    return []


def _digest(candidate: Candidate) -> bytes:
    return hashlib.sha256(candidate.text.encode(errors="replace")).digest()
