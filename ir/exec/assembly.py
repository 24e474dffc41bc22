"""What stands between two stages: vertices are gathered into primitives, and interpolated."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Word as Literal
from nirkit.ir.core.varyings import PATCH_CELLS, Slot, varying_slots
from nirkit.ir.exec.batch import junk
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.seeds import Seed
from nirkit.ir.exec.interface.slots import LOCATION, OF_VERTEX, Key
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import UNDEFINED, Word
from nirkit.ir.exec.run import SHARING_STAGES, Result

# How far interpolation may be off, relative to the values at the corners.
_ROUNDING: Final = {16: 2.0**-8, 32: 2.0**-20, 64: 2.0**-49}
_CORNERS: Final = 3


def _team_shape(shader: Shader) -> list[int]:
    sizes = {"tess_ctrl": "OutputVertices", "mesh": "LocalSize"}
    for mode in shader.entry_points[0].modes:
        if mode.name == sizes.get(shader.stage):
            return [word.value for word in mode.operands if isinstance(word, Literal)]
    return [1]


def team_size(shader: Shader) -> int:
    """How many invocations write one patch or one mesh together."""
    return math.prod(_team_shape(shader))


@dataclass
class Vertices:
    """Which vertices a stage made, in primitives. The original's run decides this for both forms.

    Each array has a row for each primitive and a column for each of its vertices. A vertex came
    from an invocation, or from the team that starts with it, and has a number there.
    """

    invocations: Array
    numbers: Array

    @staticmethod
    def made_by(result: Result, chosen: Array) -> Vertices | None:
        stage = result.grid.stage
        if stage in SHARING_STAGES:
            size = team_size(result.shader)
            firsts = np.flatnonzero(chosen.reshape(-1, size).all(axis=1)) * size
            written = {_split(family)[1] for family, _ in result.outputs}
            numbers = np.arange(max(max(written, default=0) + 1, _CORNERS))
            rows = np.broadcast_arrays(firsts[:, None], numbers[None, :])
            return Vertices(*rows) if len(firsts) else None
        counts = np.where(chosen, result.emitted if stage == "geometry" else 1, 0)
        made = np.argwhere(np.arange(counts.max()) < counts[:, None])
        if not len(made):
            return None
        strip = (np.arange(len(made))[:, None] + np.arange(_CORNERS)) % len(made)
        return Vertices(made[strip, 0], made[strip, 1])


def _split(family: str) -> tuple[str, int]:
    """The family without its vertex, and the number of that; -1 if it has none."""
    stem, _, number = family.partition(OF_VERTEX)
    return stem, int(number or -1)


class Feed:
    """The inputs of `consumer`, from the run of the stage before it, if there is one."""

    def __init__(
        self,
        consumer: Shader,
        launch: Launch,
        seed: Seed,
        before: tuple[Result, Vertices] | None,
    ) -> None:
        self._stage = consumer.stage
        self._seed = seed
        self._before = before
        self._team = _team_shape(consumer)
        self._slots: dict[int, Slot] = {
            cell % PATCH_CELLS: slot
            for slot in varying_slots(consumer, modes.SHADER_IN)
            for cell in slot.cells
        }
        if self._stage == "fragment":
            # A quad lies within one triangle, so that its derivatives mean something.
            width, height = launch.size
            y, x = np.divmod(np.arange(width * height), width)
            self._primitives = y // 2 * (width // 2) + x // 2
        else:
            self._primitives = np.arange(launch.vertices) // team_size(consumer)

    def __call__(self, key: Key, bits: int) -> Word | None:
        (family, vertex), position = _split(key[0]), key[1]
        if self._stage in SHARING_STAGES and (place := self._place_in_team(*key)) is not None:
            return Word.of(place, bits)
        if family != LOCATION or self._before is None:
            return None
        slot = self._slots.get(position)
        if self._stage == "fragment" and slot is not None and slot.is_interpolated:
            return self._interpolated(slot, [self._at(c, position, bits) for c in range(_CORNERS)])
        return self._at(max(vertex, 0), position, bits)

    def _place_in_team(self, name: str, lane: int) -> Array | None:
        member = np.arange(len(self._primitives)) % math.prod(self._team)
        if name in ("InvocationId", "LocalInvocationIndex"):
            return member
        if name not in ("LocalInvocationId", "WorkgroupId", "GlobalInvocationId"):
            return None
        shape = (*self._team, 1, 1)[:3]
        local, group = (
            np.unravel_index(member, shape, order="F")[lane],
            self._primitives * (not lane),
        )
        by_name = {"LocalInvocationId": local, "WorkgroupId": group}
        return np.asarray(by_name.get(name, group * shape[lane] + local))

    def _at(self, corner: int, position: int, bits: int) -> Word:
        """A cell of one vertex of each invocation's primitive."""
        assert self._before is not None
        result, vertices = self._before
        rows = self._primitives % len(vertices.numbers)
        corner %= vertices.numbers.shape[1]
        makers, numbers = vertices.invocations[rows, corner], vertices.numbers[rows, corner]
        word = Word(Word.constant(junk(bits), bits).data, np.array([UNDEFINED]))
        for number in np.unique(numbers).tolist():
            for family in (LOCATION, f"{LOCATION}{OF_VERTEX}{number}"):
                written = result.outputs.get((family, position))
                if written is None or written.bits != bits:
                    continue
                for member in range(team_size(result.shader)):
                    part = written.take(makers + member)
                    word = part.where((numbers == number) & (part.data != junk(bits)), word)
        return word

    def _interpolated(self, slot: Slot, corners: list[Word]) -> Word:
        """Each way to interpolate has weights of its own, so that a mix-up shows."""
        places = [name for name in ("Centroid", "Sample") if slot.has_decoration(name)]
        label = f"weights {slot.interpolation == 'noperspective'} {places}"
        pixels = np.arange(len(self._primitives))
        weights = [self._seed.fractions(f"{label} {c}", pixels) for c in range(_CORNERS)]
        weights = [weight / sum(weights) for weight in weights]
        bits = corners[0].bits
        with np.errstate(all="ignore"):
            values = [corner.floats().astype(np.float64) for corner in corners]
            blend = sum(w * value for w, value in zip(weights, values, strict=True))
            error = sum(
                weight * (corner.bound() + _ROUNDING[bits] * np.abs(value))
                for weight, corner, value in zip(weights, corners, values, strict=True)
            )
            error = np.where(np.isfinite(blend), error, UNDEFINED)
            return Word.of(np.asarray(blend), bits, error)
