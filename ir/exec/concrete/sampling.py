"""Textures. The implicit level of detail is 0, and a sampler's state has no effect."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import UINT, image, numeric
from nirkit.ir.exec.concrete.images import Images, integer_place
from nirkit.ir.exec.concrete.invocations import ORIGIN, as_vector, words_of
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.texture import SAMPLES, Texture, compared
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import NEGLIGIBLE, UNDEFINED, Word
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING, Pointer
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import DEST_TYPE
from nirkit.ir.ops.machine import Operands, Vector
from nirkit.ir.ops.texture import texture_op

# Each operand's lanes, as doubles or as integers.
Numbers = dict[str, list[Array]]
# Gives an array by invocation and lane.
Lookup = Callable[[Texture, Numbers], Array]

# Between points this close, filtering is as good as linear. Beyond, the result may be anything.
_SMALL_MOVE: Final = 1 / 256
_FLOAT_STEP: Final = 2.0**-21


class Sampling(Images):
    def texture(self, index: int, element: Bits, op: Tex) -> Pointer:
        """If nothing declares it, its type is guessed from the instruction."""
        base = DEST_TYPE.value(op.dest_type)[0] if _is_float(op, "coord") else "float"
        dim = op.dim if op.dim in ("1D", "3D", "Cube") else "2D"
        first = self.resources.texture_at_index(index, image(numeric(base, 32), dim, combined=True))
        address = (first + element.term.integers()) * BUFFER_SPACING
        pointer = Pointer(self.resources.heap, Shape(UINT, 1, 1), address, f"texture{index}")
        return pointer.unless_uncertain(element.term)

    def sample(self, texture: Pointer, sampler: object, operands: Operands, op: Tex) -> Vector:
        # After a comparison, a second lane is a residency code.
        lanes = 1 if "comparator" in operands and op.components == 2 else 4
        return self._look_up(texture, operands, op, lambda *read: _sample(*read)[:, :lanes])

    def gather(
        self, texture: Pointer, sampler: object, operands: Operands, channel: int, op: Tex
    ) -> Vector:
        return self._look_up(texture, operands, op, partial(_gather, channel))

    def level_of_detail(
        self, texture: Pointer, sampler: object, operands: Operands, op: Tex
    ) -> Vector:
        return self._look_up(texture, operands, op, lambda *_: np.zeros((1, 2)))

    def fetch(self, texture: Pointer, operands: Operands, op: Tex) -> Vector:
        return self._look_up(texture, operands, op, _fetch)

    def extent(self, image: Pointer, level: Bits, op: Intrinsic | Tex) -> Vector:
        return self._look_up(image, {"lod": [level]}, op, _extent)

    def level_count(self, texture: Pointer, op: Tex) -> Vector:
        return self._look_up(texture, {}, op, lambda found, _: np.array([[len(found.levels)]]))

    def sample_count(self, image: Pointer, op: Intrinsic | Tex) -> Vector:
        def count(found: Texture, operands: Numbers) -> Array:
            # A texture's type may be a guess, and only one with samples is asked this.
            return np.array([[SAMPLES if found.type.multisampled or isinstance(op, Tex) else 1]])

        return self._look_up(image, {}, op, count)

    def _look_up(
        self, handle: Pointer, sources: Operands, op: Intrinsic | Tex, lookup: Lookup
    ) -> Vector:
        operands = {
            role: [
                word.floats().astype(np.float64) if _is_float(op, role) else word.integers()
                for word in words_of(lanes)
            ]
            for role, lanes in sources.items()
        }

        def read(texture: Texture) -> list[Word]:
            result, errors = lookup(texture, operands), None
            if self.batch.tracking:
                errors = _sensitivity(partial(lookup, texture), sources, operands, result)
            words = []
            for lane in range(min(op.components, result.shape[1])):
                error = errors[:, lane] if errors is not None and errors[:, lane].any() else None
                words.append(Word.of(result[:, lane], op.bit_size, error))
            # Past the texel comes a sparse operation's residency code; everything is resident.
            return words + [Word.constant(0, op.bit_size)] * (op.components - len(words))

        words = self.for_each_texture(handle, read)
        return as_vector([handle.unless_invalid(self.batch, word) for word in words])


def _is_float(op: Intrinsic | Tex, role: str) -> bool:
    type = (texture_op(op.op) if isinstance(op, Tex) else op.info).sources.get(role)
    return type is not None and type.base == "float"


def _extent(texture: Texture, operands: Numbers) -> Array:
    sides = texture.extent(operands["lod"][0]) + [np.array([texture.layers])] * texture.type.arrayed
    return np.stack(np.broadcast_arrays(*sides), axis=1)


def _coordinates(texture: Texture, operands: Numbers, needed: int) -> list[Array]:
    found = operands["coord"]
    if len(found) < needed:
        raise Unsupported(f"reading a {texture.type.name} with {len(found)} coordinates")
    return found


def _fetch(texture: Texture, operands: Numbers) -> Array:
    coordinates = _coordinates(texture, operands, texture.axes)
    place, layer = integer_place(texture, coordinates, operands.get("ms_index", [ORIGIN])[0])
    offset = [*operands.get("offset", []), *[ORIGIN] * 3]
    place = [a + b for a, b in zip(place, offset, strict=False)]
    return texture.fetch(place, layer, operands.get("lod", [ORIGIN])[0])


def _point(texture: Texture, operands: Numbers) -> tuple[list[Array], Array | None]:
    """The coordinates and any value to compare with, both after projection."""
    coordinates = _coordinates(texture, operands, texture.axes + texture.is_cube)
    reference = operands["comparator"][0] if "comparator" in operands else None
    if "projector" in operands:
        coordinates = [coordinate / operands["projector"][0] for coordinate in coordinates]
        reference = None if reference is None else reference / operands["projector"][0]
    return [np.nan_to_num(np.clip(each, -1e9, 1e9)) for each in coordinates], reference


def _gather(channel: int, texture: Texture, operands: Numbers) -> Array:
    coordinates, reference = _point(texture, operands)
    corners = texture.footprint(coordinates, ORIGIN, operands.get("offset", []))
    texels = [compared(corners[i % len(corners)][0], reference) for i in (2, 3, 1, 0)]
    return np.stack(np.broadcast_arrays(*[texel[:, channel] for texel in texels]), axis=1)


def _sample(texture: Texture, operands: Numbers) -> Array:
    coordinates, reference = _point(texture, operands)
    level = _level_of_detail(texture, operands)
    return texture.sample(coordinates, level, operands.get("offset", []), reference)


def _level_of_detail(texture: Texture, operands: Numbers) -> Array:
    lod = operands.get("lod", operands.get("bias", [np.zeros(1)]))[0]
    if "ddx" in operands and "ddy" in operands:
        width = texture.extent(ORIGIN)[0]
        across, down = (sum(slope * slope for slope in operands[role]) for role in ("ddx", "ddy"))
        lod = np.log2(np.maximum(across, down)) / 2 + np.log2(width)
    if "min_lod" in operands:
        lod = np.maximum(lod, operands["min_lod"][0])
    return np.nan_to_num(lod)


def _sensitivity(
    evaluate: Callable[[Numbers], Array], sources: Operands, operands: Numbers, result: Array
) -> Array:
    """How far the result moves when each operand moves by its error."""
    total = np.zeros(result.shape)
    for role, lanes in sources.items():
        for lane, word in enumerate(words_of(lanes)):
            value = operands[role][lane]
            small = _SMALL_MOVE if value.dtype.kind == "f" else 0
            wild = (word.bound() > small) | ~np.isfinite(value)
            total = total + np.where(wild, UNDEFINED, 0)[:, None]
            if word.error is None or not (word.error > NEGLIGIBLE).any() or not small:
                continue
            for move in (word.error, -word.error):
                moved = [*operands[role][:lane], value + move, *operands[role][lane + 1 :]]
                nearby = evaluate({**operands, role: moved})
                total = total + 2 * np.abs(nearby.astype(np.float64) - result)
    if result.dtype.kind != "f":
        return np.where(total > 0, UNDEFINED, 0.0)
    return np.where(total > 0, total + np.abs(result) * _FLOAT_STEP, 0.0)
