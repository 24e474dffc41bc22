"""Storage images and input attachments. A texel is four 32-bit channels, whatever the format."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.types import numeric
from nirkit.ir.exec.concrete.invocations import ORIGIN, Invocations, as_lane, words_of
from nirkit.ir.exec.concrete.offsets import moved_value
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.interface.texture import SAMPLES, Texture
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING, Pointer
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.machine import Vector

_TEXEL_BYTES: Final = 16


def integer_place(
    texture: Texture, coordinates: list[Array], sample: Array
) -> tuple[list[Array], Array]:
    """A texel's coordinates and layer, from integer coordinates."""
    layered = (texture.type.arrayed or texture.is_cube) and len(coordinates) > texture.axes
    layer = coordinates[texture.axes] if layered else ORIGIN
    if texture.type.multisampled:
        layer = layer * SAMPLES + sample % SAMPLES
    return coordinates[: texture.axes], layer


class Images(Invocations):
    def for_each_texture(
        self, handle: Pointer, operation: Callable[[Texture], list[Word]]
    ) -> list[Word]:
        """Invocations may use different elements of a descriptor array."""
        result: list[Word] = []
        for number, mask in self.batch.cases(handle.offset // BUFFER_SPACING):
            words = operation(self.resources.texture(number))
            result = [new.where(mask, old) for new, old in zip(words, result or words, strict=True)]
        return result

    def texel(
        self, op: Intrinsic, image: Pointer, at: Vector, sample: Bits, level: Bits
    ) -> tuple[Pointer, Bits]:
        """An image here has one level, which stands for all."""
        if moved_value(op).bit_size != 32:
            raise Unsupported(f"{moved_value(op).bit_size}-bit accesses to images")

        def locate(texture: Texture) -> list[Word]:
            used = words_of(at[: texture.axes + (texture.type.arrayed or texture.is_cube)])
            numbers = [word.integers() for word in used]
            if len(numbers) < texture.axes:
                raise Unsupported(f"an access to a {texture.type.name} by too few coordinates")
            if texture.type.dim == "SubpassData":
                for axis, side in enumerate(texture.extent(ORIGIN)):
                    pixel = self.ports.read(("FragCoord", axis), "gl_FragCoord", "float", 32)
                    numbers[axis] = (numbers[axis] + pixel.floats().astype(np.int64)) % side
            place, layer = integer_place(texture, numbers, sample.term.integers())
            index, outside = texture.locate(place, layer, ORIGIN)
            error = sum(word.bound() for word in used + [sample.term] * texture.type.multisampled)
            return [Word.of(index, 64).undefined_where(np.asarray(error > 0)), Word(outside)]

        index, beyond = self.for_each_texture(image, locate)
        shape = self.resources.bytes.shape(numeric("uint", 32, 4))
        pointer = image.moved(index.integers() * _TEXEL_BYTES, shape).unless_uncertain(index)
        outside = beyond.data & (index.bound() == 0)
        if outside.any():
            pointer.invalidate(outside, f"a texel of {pointer.name}")
        return pointer, as_lane(Word(outside))
