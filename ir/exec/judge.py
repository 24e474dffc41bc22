"""Compare one run of a shader with the same run of another, and describe any difference."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Final, Literal

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader
from nirkit.ir.exec import report
from nirkit.ir.exec.batch import Settings
from nirkit.ir.exec.interface.grid import WORKGROUP_STAGES, Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.seeds import (
    LARGE,
)
from nirkit.ir.exec.numbers.arrays import UNSIGNED, Array
from nirkit.ir.exec.numbers.word import NEGLIGIBLE, UNDEFINED, Word
from nirkit.ir.exec.run import Result, run
from nirkit.ir.exec.storage.memory import Memory

_LINES_OF_INPUT: Final = 24


@dataclass(frozen=True)
class Comparison:
    """`message` gives the inputs and both results of a difference, or why nothing was compared."""

    verdict: Literal["same", "different", "could-not-run"]
    message: str = ""
    compared: int = 0  # how many scalars
    runs: int = 0
    flags: str = ""  # with which `nir-run` shows a difference
    seeded: tuple[str, ...] = ()  # operations with no meaning, which ran as seeded functions
    interface_changed: bool = False  # the results differ, but so do the inputs


@dataclass
class Trial:
    inputs: Inputs
    launch: Launch
    chosen: Array
    result: Result
    half_range: bool
    # The names are taken at once, since the shader may be about to change.
    input_ports: list[report.Port]
    output_ports: list[report.Port]

    def repeat(self, shader: Shader, inputs: Inputs, launch: Launch) -> Result:
        """Run another shader with the invocations that are left."""
        limit = 50 * self.result.steps + 5000
        settings = Settings(limit, robust=True, junk=True, half_range=self.half_range)
        return run(shader, inputs, launch, settings, self.chosen)


def defined_results(trial: Trial) -> int:
    """How many output scalars, 32-bit words of memory and discards there are to compare."""
    result = trial.result
    alive = trial.chosen & ~result.discarded
    count = (trial.chosen & result.discarded).sum()
    count += sum((alive & (word.bound() < UNDEFINED)).sum() for word in result.outputs.values())
    for _, memory in _buffers(result).values():
        defined = True if memory.errors is None else memory.errors < UNDEFINED
        count += (np.count_nonzero((memory.widths > 0) & defined) + 3) // 4
    return int(count)


def _disagree(expected: Word, found: Word) -> Array:
    """Where `found` is outside the bounds of `expected`."""
    error = expected.bound()
    if expected.bits != found.bits:
        # A boolean may have been widened.
        differ = (expected.data != 0) != (found.data != 0)
        return np.asarray((differ | (1 not in (expected.bits, found.bits))) & (error == 0))
    differ = expected.data != found.data
    if expected.bits < 16:
        return np.asarray(differ & (error == 0))
    with np.errstate(all="ignore"):
        old, new = expected.floats().astype(np.float64), found.floats().astype(np.float64)
        close = (np.abs(old - new) <= error) | (np.isnan(old) & np.isnan(new))
    return np.asarray(differ & (error < UNDEFINED) & ~((error > 0) & close))


def _allowed(error: float) -> str:
    return f"may move by {error:.2g}" if error > NEGLIGIBLE else "must keep its bits"


class Judge:
    """Compares one trial with the run of another shader."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.before = trial.result

    def find_difference(self, after: Result) -> Comparison | None:
        before, chosen = self.before, self.trial.chosen
        if after.grid.count != before.grid.count:
            return self.different("the workgroup size changed", None)
        for what in ("discarded", "emitted", "effects"):
            old, new = getattr(before, what), getattr(after, what)
            for who in np.flatnonzero(chosen & (old != new)).tolist():
                return self.different(f"{what}: {old[who]} before, {new[who]} after", who)
        return self._in_outputs(after, chosen & ~before.discarded) or self._in_buffers(after)

    def _in_outputs(self, after: Result, alive: Array) -> Comparison | None:
        for port in self.trial.output_ports:
            for key in port.keys:
                expected, found = self.before.outputs.get(key), after.outputs.get(key)
                if expected is None:
                    continue
                defined = alive & (expected.bound() < UNDEFINED)
                wrong = defined if found is None else defined & _disagree(expected, found)
                for who in np.flatnonzero(wrong).tolist():
                    old, new = (
                        report.port_line(port, r.outputs, who) for r in (self.before, after)
                    )
                    if old == new:
                        old, new = (
                            report.port_line(port, r.outputs, who, True)
                            for r in (self.before, after)
                        )
                    what = f"{port.name} differs, and {_allowed(expected.bound()[who])}"
                    return self.different(f"{what}\n  before: {old}\n  after:  {new}", who)
        return None

    def _in_buffers(self, after: Result) -> Comparison | None:
        old, new = _buffers(self.before), _buffers(after)
        for label in {**old, **new}:
            result = self.before if label in old else after
            number, memory = old.get(label) or new[label]
            expected = memory.data if label in old else memory.initial
            found = new[label][1].data if label in new else memory.initial
            if len(found) != len(expected):
                return self.different(f"the size of {memory.name} changed", None)
            wrong, errors = self._wrong_bytes(memory if label in old else None, expected, found)
            written = sum(side[label][1].widths[wrong] > 0 for side in (old, new) if label in side)
            wrong = wrong[np.asarray(written) > 0]
            shape = report.shape_of(result, number, memory)
            for path, start, part in report.values_in(memory, shape, wrong):
                values = [report.show_at(d, start, part, memory.untyped) for d in (expected, found)]
                what = f"{path} differs, and {_allowed(errors[wrong[0]])}"
                who = memory.last_writer(wrong[0])
                return self.different(f"{what}\n  before: {values[0]}\n  after:  {values[1]}", who)
            if len(wrong):
                return self.different(f"byte {wrong[0]} of {memory.name} differs", None)
        return None

    def _wrong_bytes(
        self, memory: Memory | None, expected: Array, found: Array
    ) -> tuple[Array, Array]:
        """The offsets of the bytes that are out of bounds, and each byte's error."""
        differ, errors = expected != found, np.zeros(len(expected))
        if memory is None:
            return np.flatnonzero(differ), errors
        errors = errors if memory.errors is None else memory.errors
        wrong = differ & (errors == 0)
        for bits in (16, 32, 64) if (differ & ~wrong).any() else ():
            size = bits // 8
            whole = (memory.widths.reshape(-1, size) == bits).all(axis=1)
            old = Word(expected.view(UNSIGNED[bits]), errors.reshape(-1, size).max(axis=1))
            wrong |= np.repeat(whole & _disagree(old, Word(found.view(UNSIGNED[bits]))), size)
        return np.flatnonzero(wrong), errors

    def different(self, what: str, who: int | None) -> Comparison:
        seed = self.trial.inputs.seed
        assert seed is not None
        place = "" if who is None else f"{report.invocation_name(self.before, who)}: "
        lines = list(self._input_lines(int(np.argmax(self.trial.chosen)) if who is None else who))
        if len(lines) > _LINES_OF_INPUT:
            lines[_LINES_OF_INPUT:] = ["..."]
        flags = f"-random {seed.number} -spread {seed.spread} {_launch_flags(self.before)}"
        flags += f" -large {seed.large!r}" if seed.large != LARGE else ""
        flags += f" -near={','.join(map(repr, seed.near))}" if seed.near else ""
        if any(
            memory.shape and memory.shape.is_open() for _, memory in _buffers(self.before).values()
        ):
            flags += f" -length {self.trial.inputs.runtime_length}"
        if self.trial.half_range:
            what += "\nnote: on these inputs, relaxed arithmetic overflows where a half would"
        inputs = "".join(f"\n  {line}" for line in lines)
        return Comparison(
            "different", f"{place}{what}\ninputs (nir-run {flags}):{inputs}", flags=flags
        )

    def _input_lines(self, who: int) -> Iterator[str]:
        for port in self.trial.input_ports:
            yield report.port_line(port, self.before.inputs, who)
        for number, memory in self.before.resources.heap.buffers.items():
            if memory.mode not in (modes.SHARED, modes.IMAGE):
                shape = report.shape_of(self.before, number, memory)
                read = memory.read_by(who)[: 16 * _LINES_OF_INPUT]
                for path, start, part in report.values_in(memory, shape, read):
                    yield f"{path} = {report.show_at(memory.initial, start, part)}"


def _buffers(result: Result) -> dict[str, tuple[int, Memory]]:
    """By label, those whose contents the host can see."""
    visible = modes.SSBO | modes.GLOBAL | modes.IMAGE
    buffers = result.resources.heap.buffers
    return {
        result.resources.identity(number)[0]: (number, memory)
        for number, memory in buffers.items()
        if memory.mode & visible
    }


def _launch_flags(result: Result) -> str:
    launch = result.grid.launch
    if result.grid.stage == "fragment":
        return "-size {}x{}".format(*launch.size)
    if result.grid.stage in WORKGROUP_STAGES:
        return "-groups {},{},{}".format(*launch.groups)
    return f"-vertices {launch.vertices}"
