"""Run a shader as native code in this process, with the interpreter's inputs and results."""

from __future__ import annotations

import ctypes
import os
import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Final

import numpy as np

from nirkit.backend.llvm import interface
from nirkit.backend.llvm.compiler import compiled
from nirkit.backend.llvm.host import Host
from nirkit.backend.llvm.in_place import arrays_by_number
from nirkit.backend.llvm.interface import Failure, Options, unit_count
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.writer import uses_subgroups, write_program
from nirkit.backend.target import find_target
from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.clone import clone_shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.batch import Settings
from nirkit.ir.exec.errors import Fault
from nirkit.ir.exec.interface.grid import Grid, Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.ports import given_inputs
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.exec.run import Result, find_entry
from nirkit.passes.context import Context

# A run of up to so many invocations has one thread, so that its atomics are in a fixed order.
_SMALL_RUN: Final = 1024
# Enough that threads end together and Ctrl-C is noticed, and few enough to cost nothing.
_RANGES_PER_THREAD: Final = 8


def run_natively(
    shader: Shader,
    inputs: Inputs | None = None,
    launch: Launch | None = None,
    settings: Settings | None = None,
    in_place: Mapping[str, Any] | None = None,
) -> Result:
    """As the interpreter's `run`. The arrays of `in_place` are the buffers of those names."""
    return Kernel(shader, inputs or Inputs(), launch or Launch(), settings, in_place).run()


class Kernel:
    """A shader that is compiled and has its inputs. With `libm`, transcendentals are C's."""

    def __init__(
        self,
        shader: Shader,
        inputs: Inputs,
        launch: Launch,
        settings: Settings | None = None,
        in_place: Mapping[str, Any] | None = None,
        libm: bool = False,
    ) -> None:
        self._settings = settings = settings or Settings()
        self._shader = shader = clone_shader(shader)
        find_target("llvm").legalize(shader, Context())
        entry = find_entry(shader, launch.entry)
        with np.errstate(all="ignore"):
            self._resources = resources = Resources(shader, inputs)
            self._grid = grid = Grid(shader, entry, launch, resources.symbols)
            if grid.stage == "fragment" and uses_subgroups(entry.function):
                _require_whole_subgroups(grid)
            given, arrays = (
                given_inputs(resources, grid),
                arrays_by_number(shader, resources, in_place),
            )
            options = Options(settings.robust, True, frozenset(arrays), frozenset(given), libm)
            self._program = program = write_program(shader, entry, resources, grid, options)
            self._code = compiled(program.text, program.name)
            self._host = Host(program, resources, grid, given, arrays, settings)

    def run(self) -> Result:
        count = self._grid.count
        self.dispatch()
        discarded, dropped = np.zeros((2, count), bool)
        emitted, effects = np.zeros((2, count), int)
        result = Result(
            self._shader, self._grid, self._resources, discarded, dropped, emitted, effects
        )
        self._host.collect(result)
        return result

    def dispatch(self) -> None:
        """Run every unit. Of several failures, the first in the order of the units is raised."""
        units = unit_count(self._grid.stage, self._host.size)
        threads = 1 if self._grid.count <= _SMALL_RUN else min(_processors(), units)
        step = -(-units // (threads * _RANGES_PER_THREAD))
        starts, stop = iter(range(0, units, step)), threading.Event()
        failures: dict[int, tuple[int, Failure]] = {}

        def work() -> None:
            launch = ctypes.byref(self._host.launch)
            try:
                while not stop.is_set() and (start := next(starts, None)) is not None:
                    failure, end = Failure(), min(start + step, units)
                    if status := self._code.call(launch, start, end, ctypes.byref(failure)):
                        failures[start] = status, failure
                        break
            finally:
                stop.set()

        with ThreadPoolExecutor(threads) as pool:
            for _ in range(threads - 1):
                pool.submit(work)
            work()
        if self._host.error is not None:
            raise self._host.error
        if failures:
            raise self._error(*failures[min(failures)])

    def _error(self, status: int, failure: Failure) -> NirError:
        if status == interface.OUT_OF_MEMORY:
            return NirError("there is not enough memory for the shader's variables")
        assert status != interface.BAD_LAUNCH
        what = self._program.sites[failure.site](failure.value, failure.buffer)
        if status == interface.OUT_OF_STEPS:
            what += f" at the limit of {self._settings.step_limit:,} steps"
        return Fault(f"invocation {failure.invocation} {what}", line=failure.line)


def _processors() -> int:
    usable = getattr(os, "sched_getaffinity", None)
    return len(usable(0)) if usable else os.cpu_count() or 1


def _require_whole_subgroups(grid: Grid) -> None:
    """The interpreter's subgroups run on from one pair of rows into the next, and gangs do not."""
    (width, height), columns = grid.launch.size, grid.subgroup_size // 2
    if height > 2 and columns and (width + width % 2) % columns:
        raise unsupported(f"subgroup operations at a width that is no multiple of {columns}")
