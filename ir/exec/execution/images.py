"""Storage images and input attachments. A texel is four 32-bit channels, whatever the format."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.core.types import numeric
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.execution.state import ORIGIN, State
from nirkit.ir.exec.interface.texture import SAMPLES, Texture
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.layout import BUFFER_SPACING
from nirkit.ir.exec.storage.pointer import Pointer

_TEXEL_BYTES = 16


def for_each_texture(
    state: State, numbers: Array, operation: Callable[[Texture], list[Word]]
) -> list[Word]:
    """Invocations may use different elements of a descriptor array."""
    result: list[Word] = []
    for number, mask in state.batch.cases(numbers):
        words = operation(state.resources.texture(number))
        result = [word.where(mask, old) for word, old in zip(words, result or words, strict=True)]
    return result


def integer_place(
    texture: Texture, coordinates: list[Array], sample: Array
) -> tuple[list[Array], Array]:
    """A texel's coordinates and layer, from integer coordinates."""
    layered = (texture.type.arrayed or texture.is_cube) and len(coordinates) > texture.axes
    layer = coordinates[texture.axes] if layered else ORIGIN
    if texture.type.multisampled:
        layer = layer * SAMPLES + sample % SAMPLES
    return coordinates[: texture.axes], layer


def size_of(texture: Texture, level: Array) -> list[Array]:
    return texture.extent(level) + [np.array([texture.layers])] * texture.type.arrayed


def _address(state: State, instr: Intrinsic) -> tuple[Pointer, Array]:
    """The texel's pointer, and who is outside the image."""
    image, coordinates = state.pointer(instr), state.words(instr, 1)
    sample = state.words(instr, 2)[0]

    def locate(texture: Texture) -> list[Word]:
        used = coordinates[: texture.axes + (texture.type.arrayed or texture.is_cube)]
        numbers = [word.integers() for word in used]
        if texture.type.dim == "SubpassData":
            for axis, side in enumerate(texture.extent(ORIGIN)):
                pixel = state.ports.read(("FragCoord", axis), "gl_FragCoord", "float", 32)
                numbers[axis] = (numbers[axis] + pixel.floats().astype(np.int64)) % side
        index, outside = texture.locate(*integer_place(texture, numbers, sample.integers()), ORIGIN)
        error = sum(word.bound() for word in [*used, *[sample] * texture.type.multisampled])
        return [Word.of(index, 64).undefined_where(np.asarray(error > 0)), Word(outside)]

    index, outside = for_each_texture(state, image.offset // BUFFER_SPACING, locate)
    shape = state.resources.bytes.shape(numeric("uint", 32, 4))
    pointer = image.moved(index.integers() * _TEXEL_BYTES, shape).unless_uncertain(index)
    return pointer, outside.data & (index.bound() == 0)


def texel(state: State, instr: Intrinsic, position: int) -> Pointer:
    pointer, outside = _address(state, instr)
    if instr.bit_size != 32:
        raise Unsupported(f"{instr.bit_size}-bit image atomics")
    if outside.any():
        pointer.invalidate(outside, f"a texel of {pointer.name}")
    return pointer


def load(state: State, instr: Intrinsic) -> list[Word]:
    """Outside the image it gives 0, as robust hardware does. A sparse texel is always resident."""
    batch, (pointer, outside) = state.batch, _address(state, instr)
    if instr.bit_size != 32:
        raise Unsupported(f"{instr.bit_size}-bit image loads")
    zero, sparse = Word.constant(0, 32), "sparse" in instr.info.name
    waiting = batch.mask & outside
    batch.activate(batch.mask & ~outside)
    words = pointer.load(batch, instr.components - sparse, 32)
    batch.activate(batch.mask | waiting)
    return [zero.where(outside, word) for word in words] + [zero] * sparse


def store(state: State, instr: Intrinsic) -> None:
    """Outside the image it does nothing."""
    batch, (pointer, outside) = state.batch, _address(state, instr)
    words = state.words(instr, 3)
    if words[0].bits != 32:
        raise Unsupported(f"{words[0].bits}-bit image stores")
    waiting = batch.mask & outside
    batch.activate(batch.mask & ~outside)
    pointer.store(batch, words)
    batch.activate(batch.mask | waiting)


def query(state: State, instr: Intrinsic) -> list[Word]:
    def answer(texture: Texture) -> list[Word]:
        samples = np.array([SAMPLES if texture.type.multisampled else 1])
        numbers = size_of(texture, ORIGIN) if instr.info.name.endswith("size") else [samples]
        return [Word.of(n, instr.bit_size) for n in (numbers * 4)[: instr.components]]

    image = state.pointer(instr)
    words = for_each_texture(state, image.offset // BUFFER_SPACING, answer)
    return [image.unless_invalid(state.batch, word) for word in words]
