"""Storage images and input attachments. A texel is four 32-bit channels, whatever the format."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import UINT, Image, image, numeric
from nirkit.ir.exec.concrete.invocations import ORIGIN, Invocations, as_lane, words_of
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.filtering import TEXEL_BYTES, locate_texel, subpass_coordinate
from nirkit.ir.exec.interface.texture import Texture
from nirkit.ir.exec.lowered import moved_value
from nirkit.ir.exec.numbers.arrays import ARRAYS
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.pointer import BUFFER_SPACING, Pointer
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import DEST_TYPE, FORMAT, IMAGE_ARRAY, IMAGE_DIM
from nirkit.ir.ops.machine import Vector

_AXES: Final = {"1D": 1, "2D": 2, "3D": 3, "Cube": 3, "Rect": 2}


def plain(word: Word) -> Bits:
    """Its bits alone, without their error."""
    return Bits(ARRAYS, word.data, word.bits)


def _assumed_type(op: Intrinsic | Tex) -> Image:
    """What the instruction tells of an image that nothing declares."""
    if isinstance(op, Tex):
        sources = {role: src.value for role, src in zip(op.roles, op.srcs, strict=True)}
        axes = sources.get("coord", op).components
        base = DEST_TYPE.value(op.dest_type)[0] if "coord" in sources else "float"
        # Older releases print no dimension. With 3D, every coordinate still shows in the result.
        dim = op.dim if op.dim in _AXES else {1: "1D", 2: "2D", 3: "3D"}.get(axes, "Cube")
        arrayed = "coord" in sources and axes > _AXES[dim]
        multisampled = "ms_index" in sources
        return image(
            numeric(base, 32), dim, arrayed=arrayed, multisampled=multisampled, combined=True
        )
    dim, _, samples = op[IMAGE_DIM].partition("-")
    base = {"uint": "uint", "sint": "int"}.get(op[FORMAT].rpartition("_")[2], "float")
    return image(
        numeric(base, 32),
        {"Buf": "Buffer", "Subpass": "SubpassData"}.get(dim, dim if dim in _AXES else "2D"),
        arrayed=op[IMAGE_ARRAY] == "true",
        multisampled=bool(samples),
        sampled=2,
    )


class Images(Invocations):
    def image(self, handle: Bits, op: Intrinsic | Tex) -> Pointer:
        which, assumed, numbers = handle.term, _assumed_type(op), ORIGIN
        for value, mask in self.batch.cases(np.where(which.bound() > 0, 0, which.data)):
            numbers = np.where(mask, self.resources.image_by_handle(value, assumed), numbers)
        start = numbers * BUFFER_SPACING
        return Pointer(self.resources.heap, Shape(UINT, 1, 1), start, "the image").unless_uncertain(
            which
        )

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
            used = words_of(
                at[: texture.axes + (texture.type.arrayed or texture.type.dim == "Cube")]
            )
            which, *place = (plain(word).resize(32, signed=True) for word in (sample.term, *used))
            if texture.type.dim == "SubpassData":
                for axis, side in enumerate(texture.sides[: len(place)]):
                    pixel = self.ports.read(("FragCoord", axis), "gl_FragCoord", "float", 32)
                    place[axis] = subpass_coordinate(place[axis], plain(pixel), side)
            index, outside = locate_texel(texture, place, which, which.constant(0))
            error = sum(word.bound() for word in used + [sample.term] * texture.type.multisampled)
            number = Word.of(np.where(outside.term, 0, index.term), 64)
            return [number.undefined_where(np.asarray(error > 0)), Word(outside.term)]

        index, beyond = self.for_each_texture(image, locate)
        shape = self.resources.bytes.shape(numeric("uint", 32, 4))
        pointer = image.moved(index.integers() * TEXEL_BYTES, shape).unless_uncertain(index)
        outside = beyond.data & (index.bound() == 0)
        if outside.any():
            pointer.invalidate(outside, f"a texel of {pointer.name}")
        return pointer, as_lane(Word(outside))
