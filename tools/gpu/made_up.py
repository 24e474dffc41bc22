"""Seeded contents for buffers and textures, of the sort that real shaders expect."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nirkit.ir.core.layout import Shape, scalar_bytes
from nirkit.ir.core.types import Matrix
from nirkit.ir.errors import NirError


@dataclass
class MadeUp:
    """Matrices are near the identity, floats lie in 0.25..1, integers are 1, textures are smooth.

    `size` is that of a 2D texture. An array with no length gets at least `elements`, if that takes
    at most `largest_buffer` bytes. `values` overrides members by name, and `used` says which did.
    """

    size: Sequence[int]
    seed: int = 0
    elements: int = 0
    largest_buffer: int = 1 << 26
    values: Mapping[str, Sequence[float]] = field(default_factory=dict)
    used: set[str] = field(default_factory=set)

    def random(self, *label: object) -> np.random.Generator:
        return np.random.default_rng([self.seed, zlib.crc32(repr(label).encode())])

    def buffer(self, blocks: Sequence[Shape], label: object, size: int = 0) -> bytearray:
        """Where the declarations overlap, the first one decides."""
        size = max([size, *(block.size for block in blocks)])
        if size > self.largest_buffer:
            raise NirError(f"a buffer of {size:,} bytes is too large to make up")
        data = bytearray(size)
        for block in reversed(blocks):
            self._fill(data, block, self.random(label))
        for start, array in (member for block in blocks for member in block.members):
            if array.unbounded and self.elements > array.length:
                size = array.length * array.stride
                run = data[start : start + size].ljust(size, b"\0")
                copies = min(
                    -(-self.elements // array.length), (self.largest_buffer - start) // size
                )
                data += (run * copies)[len(data) - start :]
        return data

    def _fill(self, data: bytearray, block: Shape, random: np.random.Generator) -> None:
        pending = [("", 0, block)]
        while pending:
            name, start, part = pending.pop()
            lanes = part.type.components
            if isinstance(part.type, Matrix):
                for index, (_, offset, column) in enumerate(part.parts()):
                    values = random.uniform(-0.08, 0.08, column.type.components)
                    values[index : index + 1] += 1
                    _put(data, column, start + offset, values)
            elif not lanes:
                pending += [(step, start + offset, each) for step, offset, each in part.parts()]
            elif (member := name.removeprefix(".")) in self.values:
                given = self.values[member]
                if len(given) not in (1, lanes):
                    raise NirError(f"-set gives {len(given)} values to {member}, a {part.type}")
                if part.base != "float" and any(value % 1 for value in given):
                    raise NirError(f"-set gives a fraction to {member}, a {part.type}")
                self.used.add(member)
                _put(data, part, start, np.resize(given, lanes))
            elif lanes == 4 and name.endswith("Size"):  # as libretro passes a texture's size
                _put(data, part, start, [*self.size, *(1 / each for each in self.size)])
            else:
                values = random.uniform(0.25, 1, lanes)
                _put(data, part, start, values if part.base == "float" else np.ceil(values))

    def texels(self, label: object, width: int, rows: int, channels: int) -> NDArray[np.float32]:
        """In 0.1..0.9, by row, column and channel."""
        phases = self.random(label).uniform(0, 6, (2, channels))
        down, across = (
            np.sin(np.arange(count)[:, None] * np.pi / 8 + phase).astype(np.float32)
            for count, phase in zip((rows, width), phases, strict=True)
        )
        return np.asarray(down[:, None] * across * 0.4 + 0.5, np.float32)


def _put(data: bytearray, shape: Shape, start: int, values: ArrayLike) -> None:
    is_float, size = shape.base == "float", scalar_bytes(shape.type)
    numbers = np.asarray(values, "f8" if is_float else "i8").astype(
        f"{'f' if is_float else 'u'}{size}"
    )
    for offset, number in zip(shape.lane_offsets(start), numbers, strict=True):
        data[offset : offset + size] = number.tobytes()
