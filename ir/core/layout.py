"""Where each part of a type lies. Lowering and the interpreter both ask here."""

from __future__ import annotations

import copy
from collections.abc import Callable, Collection, Iterator
from typing import Final

from nirkit.ir.core.types import Array, Declaration, Matrix, Numeric, Struct, Symbol, Type

# The rules that a layout may follow.
BYTES: Final = 0  # as the shader states it, and otherwise std430
PACKED: Final = 1  # bytes that the host never sees: scalars side by side, each aligned
SCALARS: Final = 2  # every scalar counts 1
SLOTS: Final = 3  # every scalar, vector and matrix column counts 1


class Shape:
    """A type with its layout. It has `members`, or `length` times an `element`, or neither."""

    def __init__(self, type: Type, size: int, alignment: int) -> None:
        self.type = type
        self.size = size
        self.alignment = alignment
        self.members: list[tuple[int, Shape]] = []  # offset and shape
        self.element: Shape | None = None
        self.length = 0
        self.stride = 0
        self.unbounded = False  # a runtime array: `length` is only what we would allocate

    @property
    def base(self) -> str:
        """Of a scalar or vector: "float", "int", "uint" or "bool". Otherwise empty."""
        return self.type.base if isinstance(self.type, Numeric) else ""

    def is_open(self) -> bool:
        """Whether it ends in a runtime array."""
        return self.unbounded or any(member.is_open() for _, member in self.members)

    def parts(self) -> Iterator[tuple[str, int, Shape]]:
        """Each member or element: how its name goes on, its offset and its shape."""
        if isinstance(self.type, Struct):
            for member, (offset, shape) in zip(self.type.members, self.members, strict=True):
                yield f".{member.name}", offset, shape
        elif self.element is not None:
            for index in range(self.length):
                yield f"[{index}]", index * self.stride, self.element

    def values(self, path: str = "", start: int = 0) -> Iterator[tuple[str, int, Shape]]:
        """Each scalar or vector within, with its path and offset."""
        if self.type.components:
            yield path, start, self
            return
        for step, offset, shape in self.parts():
            yield from shape.values(path + step, start + offset)

    def lane_offsets(self, start: int) -> list[int]:
        """Of a scalar or vector that lies at `start`."""
        return [start + lane * self.stride for lane in range(self.type.components)]

    def part_at(self, offset: int) -> tuple[int, int, Shape] | None:
        """The member or element that holds `offset`: its index, its offset and its shape.

        Only for shapes counted in scalars, whose parts follow each other.
        """
        if self.element is not None:
            index = offset // self.stride
            return index, index * self.stride, self.element
        for index, (start, shape) in enumerate(self.members):
            if start <= offset < start + shape.size:
                return index, start, shape
        return None


def repeated(type: Type, element: Shape, length: int, stride: int, alignment: int = 0) -> Shape:
    # The columns of a row-major matrix interleave, so its last one ends past length * stride.
    size = max(length * stride, (length - 1) * stride + element.size)
    shape = Shape(type, size, alignment or element.alignment)
    shape.element, shape.length, shape.stride = element, length, stride
    return shape


def transposed(shape: Shape) -> Shape:
    """The same bytes of a matrix, or an array of them, seen with rows and columns swapped."""
    inner = shape.element
    assert inner is not None and inner.element is not None
    twin = copy.copy(shape)
    if isinstance(shape.type, Matrix):
        twin.element = repeated(inner.type, inner.element, shape.length, shape.stride)
        twin.length, twin.stride = inner.length, inner.stride
    else:
        twin.element = transposed(inner)
    return twin


class Layout:
    """Makes shapes by one of the rules. A runtime array gets `runtime_length` elements.

    The declarations in `flipped` hold a transpose, and get the shape of the original matrix.
    """

    def __init__(
        self,
        rule: int,
        symbol_value: Callable[[Symbol], int] = lambda symbol: 0,
        runtime_length: int = 0,
        flipped: Collection[Declaration] = (),
    ) -> None:
        self._flipped = flipped
        self._rule = rule
        self._obeys_shader = rule == BYTES
        self._symbol_value = symbol_value
        self._runtime_length = runtime_length
        self._shapes: dict[tuple[Type, int, bool], Shape] = {}

    def of(self, declaration: Declaration) -> Shape:
        shape = self.shape(declaration.type, declaration.matrix_stride, declaration.row_major)
        return transposed(shape) if declaration in self._flipped else shape

    def shape(self, type: Type, matrix_stride: int = 0, row_major: bool = False) -> Shape:
        key = (type, matrix_stride, row_major) if self._obeys_shader else (type, 0, False)
        if key not in self._shapes:
            self._shapes[key] = self._make(*key)
        return self._shapes[key]

    def length(self, type: Array) -> int:
        symbol = type.length_symbol
        return type.length or (self._symbol_value(symbol) if symbol else self._runtime_length)

    def _make(self, type: Type, matrix_stride: int, row_major: bool) -> Shape:
        if isinstance(type, Struct):
            return self._struct(type)
        if isinstance(type, Array):
            element = self.shape(type.element, matrix_stride, row_major)
            natural = self._padded(element)
            stride = type.stride if self._obeys_shader and type.stride else natural
            shape = repeated(type, element, self.length(type), stride)
            shape.unbounded = not type.length and type.length_symbol is None
            return shape
        if isinstance(type, Matrix):
            column, scalar = self.shape(type.column), self.shape(type.column.child(0))
            if not row_major:
                return repeated(type, column, type.length, matrix_stride or self._padded(column))
            stride = matrix_stride or scalar.size * (2 if type.length == 2 else 4)
            column = repeated(type.column, scalar, column.length, stride)
            column.size -= stride - scalar.size
            return repeated(type, column, type.length, scalar.size)
        if type.components > 1:
            scalar = self.shape(type.child(0))
            lanes = (2 if type.components == 2 else 4) if self._rule == BYTES else 1
            stride = 0 if self._rule == SLOTS else scalar.size
            return repeated(type, scalar, type.components, stride, scalar.size * lanes)
        size = scalar_bytes(type) if self._rule in (BYTES, PACKED) else 1
        return Shape(type, size, size)

    def _padded(self, shape: Shape) -> int:
        return aligned(shape.size, shape.alignment)

    def _struct(self, type: Struct) -> Shape:
        shape = Shape(type, 0, 1)
        parts = [self.of(member) for member in type.members]
        shape.members = [(0, part) for part in parts]
        # A dump's members come in order of first use, but a runtime array must lie last.
        for index in sorted(range(len(parts)), key=lambda index: parts[index].unbounded):
            member, part = type.members[index], parts[index]
            stated = self._obeys_shader and member.offset >= 0
            offset = member.offset if stated else aligned(shape.size, part.alignment)
            shape.members[index] = offset, part
            shape.size = max(shape.size, offset + part.size)
            shape.alignment = max(shape.alignment, part.alignment)
        if self._rule == PACKED:
            shape.size = self._padded(shape)
        return shape


def scalar_bytes(type: Type) -> int:
    """Of one lane of a scalar or vector. Memory holds a boolean in 32 bits."""
    return type.bit_size // 8 or 4


def aligned(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment
