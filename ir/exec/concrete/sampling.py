"""Textures, as `filtering.py` reads them, and the error of what it gives."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import UINT
from nirkit.ir.exec import filtering
from nirkit.ir.exec.concrete.images import Images, plain
from nirkit.ir.exec.concrete.invocations import as_vector, words_of
from nirkit.ir.exec.filtering import Lookup, Numbers
from nirkit.ir.exec.interface.texture import Texture
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import NEGLIGIBLE, UNDEFINED, Word
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING, Pointer
from nirkit.ir.ops.domain import Bits, Float, Lane
from nirkit.ir.ops.machine import Operands, Vector

# Between points this close, filtering is as good as linear. Beyond, the result may be anything.
_SMALL_MOVE: Final = 1 / 256
# Hardware, or a lowering, computes with these in floats, where the interpreter has doubles.
_GRADIENTS: Final = ("ddx", "ddy")
_PROJECTED: Final = ("coord", "comparator")
_FLOAT_STEP: Final = 2.0**-21


class Sampling(Images):
    def texture(self, index: int, element: Bits, op: Tex) -> Pointer:
        """If nothing declares it, its type is guessed from the instruction."""
        first = self.resources.texture_at_index(index, filtering.guessed_type(op))
        address = (first + element.term.integers()) * BUFFER_SPACING
        pointer = Pointer(self.resources.heap, Shape(UINT, 1, 1), address, f"texture{index}")
        return pointer.unless_uncertain(element.term)

    def sample(self, texture: Pointer, sampler: object, operands: Operands, op: Tex) -> Vector:
        return self._look_up(texture, operands, op, partial(filtering.sample, op))

    def gather(
        self, texture: Pointer, sampler: object, operands: Operands, channel: int, op: Tex
    ) -> Vector:
        return self._look_up(texture, operands, op, partial(filtering.gather, channel))

    def level_of_detail(
        self, texture: Pointer, sampler: object, operands: Operands, op: Tex
    ) -> Vector:
        return self._look_up(texture, operands, op, filtering.level_of_detail)

    def fetch(self, texture: Pointer, operands: Operands, op: Tex) -> Vector:
        return self._look_up(texture, operands, op, filtering.fetch)

    def extent(self, image: Pointer, level: Bits, op: Intrinsic | Tex) -> Vector:
        return self._look_up(image, {"lod": [level]}, op, filtering.extent)

    def level_count(self, texture: Pointer, op: Tex) -> Vector:
        return self._look_up(texture, {}, op, filtering.level_count)

    def sample_count(self, image: Pointer, op: Intrinsic | Tex) -> Vector:
        return self._look_up(image, {}, op, partial(filtering.sample_count, op))

    def _look_up(
        self, handle: Pointer, sources: Operands, op: Intrinsic | Tex, lookup: Lookup
    ) -> Vector:
        operands = {
            role: [filtering.operand(op, role, plain(word)) for word in words_of(lanes)]
            for role, lanes in sources.items()
        }

        def read(texture: Texture) -> list[Word]:
            lanes = lookup(texture, operands)
            words = [Word(lane.term) for lane in filtering.result(texture, lanes, op)]
            if self.batch.tracking:
                errors = _sensitivity(partial(lookup, texture), sources, operands, lanes)
                for lane, error in enumerate(errors[: len(words)]):
                    words[lane].error = error if error.any() else None
            return words

        words = self.for_each_texture(handle, read)
        return as_vector([handle.unless_invalid(self.batch, word) for word in words])


def _stacked(lanes: list[Lane]) -> Array:
    """By lane and invocation."""
    return np.stack(np.broadcast_arrays(*[lane.term for lane in lanes])).astype(np.float64)


def _sensitivity(
    evaluate: Callable[[Numbers], list[Lane]],
    sources: Operands,
    operands: Numbers,
    results: list[Lane],
) -> Array:
    """How far each lane of the result moves when each operand moves by its error."""
    result = _stacked(results)
    total = np.zeros(result.shape)
    for role, lanes in sources.items():
        for lane, word in enumerate(words_of(lanes)):
            value = operands[role][lane]
            small = _SMALL_MOVE if isinstance(value, Float) else 0
            wild = (word.bound() > small) | ~np.isfinite(value.term)
            total = total + np.where(wild, UNDEFINED, 0)
            error = word.error
            if role in _GRADIENTS or (role in _PROJECTED and "projector" in sources):
                error = word.bound() + np.abs(value.term) * _FLOAT_STEP
                divisor = operands["projector"][0].term if role in _PROJECTED else 1.0
                total = total + np.where(error > small * np.abs(divisor), UNDEFINED, 0)
            if error is None or not (error > NEGLIGIBLE).any() or not small:
                continue
            for move in (error, -error):
                moved = list(operands[role])
                moved[lane] = Float(value.domain, value.term + move, 64)
                total = total + 2 * np.abs(_stacked(evaluate({**operands, role: moved})) - result)
    if not isinstance(results[0], Float):
        return np.where(total > 0, UNDEFINED, 0.0)
    return np.where(total > 0, total + np.abs(result) * _FLOAT_STEP, 0.0)
