"""One batch of invocations: their values, and which of them are active.

A `Bits` here has a `Word` as its term, so that what a meaning computes keeps its error bound.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Final

import numpy as np

from nirkit.ir.core.constructs import Case, Loop, Switch
from nirkit.ir.core.flags import IN_RANGE
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Symbol
from nirkit.ir.exec.batch import Batch
from nirkit.ir.exec.errors import Fault, Unsupported
from nirkit.ir.exec.interface.grid import Grid
from nirkit.ir.exec.interface.ports import Ports
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.exec.numbers import bounds
from nirkit.ir.exec.numbers.alu import (
    compute,
    compute_instruction,
    compute_with_bounds,
    spoil_out_of_range,
)
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.steering import Suspending
from nirkit.ir.exec.storage.cells import Cells
from nirkit.ir.exec.storage.pointer import Pointer
from nirkit.ir.ops.alu.table import FIELDS, RANGED
from nirkit.ir.ops.domain import Bits, Domain
from nirkit.ir.ops.machine import Vector

ORIGIN: Final = np.zeros(1, np.int64)
_WORDS: Final[Domain] = bounds.EXACT
# Invocations that are left over get this many more chances after others were stopped in a loop.
_REPRIEVES: Final = 3


def as_lane(word: Word) -> Bits:
    return Bits(_WORDS, word, word.bits)


def as_vector(words: list[Word]) -> Vector:
    return [Bits(_WORDS, word, word.bits) for word in words]


def words_of(vector: Vector) -> list[Word]:
    return [lane.term for lane in vector]


class Invocations(Suspending):
    """Holds all the state of the machine; the topics built on it add only methods."""

    domain = _WORDS

    def __init__(
        self, shader: Shader, resources: Resources, grid: Grid, batch: Batch, ports: Ports
    ) -> None:
        self.shader = shader
        self.resources = resources
        self.grid = grid
        self.stage = grid.stage
        self.subgroup_size = grid.subgroup_size
        self.batch = batch
        self.ports = ports
        self.steps = 0
        self.emitted = np.zeros(batch.count, np.int64)  # vertices, by a geometry shader
        self.effects = np.zeros(batch.count, np.int64)  # how many each has recorded
        self.seeded_operations: set[str] = set()
        self._times_recorded: dict[str, Array] = {}
        self._limit = batch.settings.step_limit
        self._reprieves = _REPRIEVES
        self._nobody = np.zeros(batch.count, bool)
        self._arguments: list[Vector | Pointer] = []
        self._locals: dict[Variable | Intrinsic, Pointer] = {}
        self._globals: dict[Variable | Intrinsic, Pointer] = {}
        self._scratch = Cells()
        self._workgroup_memory: dict[str, Array] = {}

    def compute(self, op: Opcode, sources: Sequence[Vector], alu: Alu | None = None) -> Vector:
        settings, operands = self.batch.settings, [words_of(source) for source in sources]
        if alu is None and settings.tracking:
            return as_vector(compute_with_bounds(op, operands, settings.all_exact))
        if alu is None:
            return as_vector(compute(op, operands))
        words = compute_instruction(alu, operands, settings)
        if settings.junk and (op in FIELDS or alu.flags.bits & IN_RANGE and op in RANGED):
            lanes = zip(zip(*operands, strict=True), words, strict=True)
            words = [spoil_out_of_range(op, lane, word, settings.tracking) for lane, word in lanes]
        return as_vector(words)

    def undefined(self, bits: int) -> Bits:
        return as_lane(self.batch.undefined(bits))

    def symbol(self, symbol: Symbol) -> Vector:
        lanes = self.resources.symbols.lanes(symbol)
        return as_vector([Word.constant(lane, symbol.type.bit_size) for lane in lanes])

    def unsupported(self, what: str) -> Exception:
        return Unsupported(what)

    @property
    def anyone(self) -> bool:
        return self.batch.active > 0

    def _chosen(self, condition: Bits) -> Array:
        """The active invocations in which it is not 0. Those that cannot be sure are dropped."""
        self.batch.drop_uncertain(condition.term)
        chosen: Array = self.batch.mask & (condition.term.data != 0)
        return chosen

    def suspend(self, unless: Bits | None = None) -> Array:
        staying = self._nobody if unless is None else self._chosen(unless)
        waiting = self.batch.mask if unless is None else self.batch.mask & ~staying
        self.batch.activate(staying)
        return waiting

    def suspend_by_case(self, selector: Bits, switch: Switch) -> dict[Case, Array]:
        self.batch.drop_uncertain(selector.term)
        entering: dict[Case, Array] = {}
        for bits, chosen in self.batch.cases(selector.term.data):
            case = switch.case_for(bits)
            entering[case] = entering.get(case, self._nobody) | chosen
        self.suspend()
        return entering

    def resume(self, waiting: Array) -> None:
        self.batch.activate(self.batch.mask | waiting if self.batch.active else waiting)

    def merged(self, new: Vector | Pointer, old: Vector | Pointer) -> Vector | Pointer:
        batch = self.batch
        if batch.active == batch.count:
            return new
        if isinstance(new, Pointer):
            assert isinstance(old, Pointer)
            return new.where(batch.mask, old)
        assert isinstance(old, list)
        return as_vector([a.term.where(batch.mask, b.term) for a, b in zip(new, old, strict=True)])

    def spend(self, steps: int) -> None:
        self.steps += steps

    def iterations(self, loop: Loop) -> Iterator[None]:
        while self.batch.active:
            yield
            if self.batch.active and self.steps > self._limit:
                lines = (instr.line for instr in loop.body.instructions() if instr.line)
                self._out_of_steps("is still in this loop", next(lines, 0))

    @contextmanager
    def frame(self, arguments: list[Vector | Pointer]) -> Iterator[None]:
        if self.steps > self._limit:
            self._out_of_steps("is still making calls")
        caller = self._arguments, self._locals
        self._arguments, self._locals = arguments, {}
        yield
        self._arguments, self._locals = caller

    def argument(self, index: int) -> Vector | Pointer:
        return self._arguments[index]

    def _out_of_steps(self, what: str, line: int = 0) -> None:
        limit = self.batch.settings.step_limit
        self._give_up(self.batch.mask, f"{what} at the limit of {limit:,} steps", line)
        if self._reprieves:
            self._reprieves -= 1
            self._limit = self.steps + limit // 2

    def undefined_if(self, condition: Bits, what: str) -> None:
        self._give_up(self._chosen(condition), what)

    def _give_up(self, which: Array, what: str, line: int = 0) -> None:
        """A run stops with an error; a comparison only stops trusting those invocations."""
        if which.any() and not self.batch.tracking:
            raise Fault(f"invocation {self.batch.ids[np.argmax(which)]} {what}", line=line)
        self.batch.drop(which)

    def terminate(self, condition: Bits) -> None:
        batch, chosen = self.batch, self._chosen(condition)
        batch.discarded = batch.discarded | chosen
        batch.activate(batch.mask & ~chosen)

    def demote(self, condition: Bits) -> None:
        batch, chosen = self.batch, self._chosen(condition)
        batch.discarded, batch.helpers = batch.discarded | chosen, batch.helpers | chosen

    def is_helper(self) -> Bits:
        return as_lane(Word(self.batch.helpers))

    def invocation(self) -> Bits:
        return as_lane(Word(np.arange(self.batch.count, dtype=np.uint32)))

    @cached_property
    def _subgroups(self) -> tuple[Array, Array, Array]:
        """For each invocation: its number in its subgroup, and that subgroup's start and size."""
        positions = np.arange(self.batch.count)
        member, size = self.grid.place_in_subgroup(positions)
        start = positions - member
        return member, start, np.minimum(size, self.batch.count - start)

    def subgroup_invocation(self) -> Bits:
        return as_lane(Word.of(self._subgroups[0], 32))

    def peer(self, member: Bits) -> Bits:
        (_, start, size), wanted = self._subgroups, member.term.data
        numbers = np.where(wanted < size, start + wanted, self.batch.count)
        return as_lane(Word.of(numbers, 32, member.term.error))

    def is_active(self, invocation: Bits) -> Bits:
        self.batch.interacted = True
        numbers = invocation.term
        return as_lane(Word(np.append(self.batch.mask, False)[numbers.data], numbers.error))

    def value_in(self, invocation: Bits, value: Vector) -> Vector:
        self.batch.interacted = True
        numbers = np.minimum(invocation.term.data, self.batch.count - 1)
        return as_vector([word.take(numbers) for word in words_of(value)])
