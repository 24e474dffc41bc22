"""Run a shader: `run(shader, Inputs(...), Launch(...))` gives its outputs and buffers."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Final

import numpy as np

from nirkit.ir.core.graph import Block
from nirkit.ir.core.shader import EntryPoint, Function, Shader
from nirkit.ir.errors import NirError
from nirkit.ir.exec.batch import Batch, Settings
from nirkit.ir.exec.concrete.machine import ConcreteMachine
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.grid import TEAM_STAGES, Grid, Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.ports import Ports, given_inputs
from nirkit.ir.exec.interface.resources import Resources
from nirkit.ir.exec.interface.slots import Key
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.walker import Plan, Walker

# "none" is a hand-written test that names no stage.
STAGES: Final = ("vertex", "tess_eval", "geometry", "fragment", "compute", "none", *TEAM_STAGES)
# Those in which a team writes several vertices.
SHARING_STAGES: Final = ("tess_ctrl", "mesh")


@dataclass
class Result:
    """Arrays and words have one element for each invocation; pixels go row by row."""

    shader: Shader
    grid: Grid
    resources: Resources
    discarded: Array
    dropped: Array
    emitted: Array
    effects: Array  # how many each has recorded
    inputs: dict[Key, Word] = field(default_factory=dict)
    outputs: dict[Key, Word] = field(default_factory=dict)
    output_types: dict[Key, str] = field(default_factory=dict)
    entered: set[Block] = field(default_factory=set)
    seeded: set[str] = field(default_factory=set)  # the operations that ran with no meaning
    steps: int = 0
    interacted: bool = False
    raced: bool = False


def find_entry(shader: Shader, name: str) -> EntryPoint:
    for entry in shader.entry_points:
        if name in ("", entry.name):
            return entry
    known = ", ".join(entry.name for entry in shader.entry_points)
    if not known:
        raise NirError("the shader has no entry point")
    raise NirError(f"the shader has no entry point '{name}'; it has: {known}")


def run(
    shader: Shader,
    inputs: Inputs | None = None,
    launch: Launch | None = None,
    settings: Settings | None = None,
    chosen: Array | None = None,
) -> Result:
    """Run all the invocations, or only those that `chosen` is true for."""
    launch, settings = launch or Launch(), settings or Settings()
    entry = find_entry(shader, launch.entry)
    inputs = inputs or Inputs()
    if entry.stage not in STAGES:
        raise Unsupported(f"{entry.stage} shaders")
    if entry.function.parameters:
        raise Unsupported("an entry point with parameters")
    with np.errstate(all="ignore"):
        resources = Resources(shader, inputs)
        grid = Grid(shader, entry, launch, resources.symbols)
        given = given_inputs(resources, grid)
        discarded, dropped = np.zeros((2, grid.count), bool)
        emitted, effects = np.zeros((2, grid.count), int)
        result = Result(shader, grid, resources, discarded, dropped, emitted, effects)
        plans: dict[Function, Plan] = {}
        for positions in grid.batches():
            ids, padding = grid.ids(positions)
            active = np.ones(len(ids), bool) if chosen is None else chosen[ids]
            batch = Batch(ids, active, settings)
            batch.helpers = padding
            ports = Ports(resources, grid, given, batch, positions)
            machine = ConcreteMachine(shader, resources, grid, batch, ports)
            machine.initialize_outputs()
            Walker(machine, plans).run(entry.function, [])
            _collect(result, machine, np.flatnonzero(~padding))
    result.entered.update(*(plan.entered for plan in plans.values()))
    return result


def _collect(result: Result, machine: ConcreteMachine, real: Array) -> None:
    batch, ports, ids = machine.batch, machine.ports, machine.batch.ids[real]
    result.discarded[ids] = batch.discarded[real]
    result.dropped[ids] = batch.dropped[real]
    result.emitted[ids] = machine.emitted[real]
    result.effects[ids] = machine.effects[real]
    result.seeded |= machine.seeded_operations
    result.steps = max(result.steps, machine.steps)
    result.interacted |= batch.interacted
    result.raced |= batch.raced
    result.output_types |= ports.types
    for whole, part in ((result.outputs, ports.outputs), (result.inputs, ports.inputs)):
        for key, word in part.items():
            if key not in whole:
                blank, count = batch.undefined(word.bits), result.grid.count
                errors = None if blank.error is None else np.repeat(blank.error, count)
                whole[key] = Word(np.repeat(blank.data, count), errors)
            gathered, mine = whole[key], word.take(real)
            gathered.data[ids] = mine.data
            if gathered.error is not None:
                gathered.error[ids] = mine.bound()
