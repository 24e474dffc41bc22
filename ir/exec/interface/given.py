"""Values that a user gives by name, turned into raw bits."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import Numeric, Struct, Type
from nirkit.ir.errors import NirError
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word


def number_word(value: Any, type: Type, name: str) -> Word:
    """Numbers as scalars of `type`, in one flat word. "inf" and "nan" count as floats."""
    base = type.base if isinstance(type, Numeric) else "uint"
    try:
        numbers = np.asarray(value, float if base == "float" else object).ravel()
    except (TypeError, ValueError, OverflowError):
        raise NirError(f"{name} takes numbers, in lists of equal length") from None
    bits = type.bit_size
    if base == "float":
        if np.isnan(numbers).any() and None in np.asarray(value, object).ravel().tolist():
            raise NirError(f'{name} cannot hold null; a NaN is written "nan"')
        return Word.of(numbers, bits)
    for number in numbers:
        whole = isinstance(number, int) or (isinstance(number, float) and number.is_integer())
        if not whole or not -(1 << bits - 1) <= number < 1 << bits:
            raise NirError(f"{name} has the type {type.name}, which cannot hold {number!r}")
    return Word.of(np.array([int(n) % (1 << bits) for n in numbers], np.uint64), bits)


def scatter(
    value: Any, shape: Shape, name: str, start: int = 0, count: int = 0
) -> Iterator[tuple[Array, Word]]:
    """The offsets of the scalars that `value` gives, with their bits.

    A struct takes a mapping by member; anything else takes numbers, nested or flat, columns first.
    An array may be given in part. With a `count`, a value may also be given for each of so many
    invocations; the offsets then have one element, and the word has `count`.
    """
    inner, lengths, offsets = shape, [], np.array([start])
    while inner.element is not None:
        inner = inner.element
    if isinstance(inner.type, Struct):
        yield from _scatter_structs(value, shape, name, start, count)
        return
    word = number_word(value, inner.type, name)
    inner = shape
    while inner.element is not None:
        lengths.append((inner.length, inner.stride))
        inner = inner.element
    given, total = len(word.data), math.prod(length for length, _ in lengths)
    each = 0 if shape.type.components or not lengths else total // lengths[0][0]
    if count > 1 and given == total * count:
        each = 0
    elif given != total and not (each and given % each == 0 and (given < total or shape.unbounded)):
        more = f", or {total * count} for {count} invocations" if count > 1 else ""
        raise NirError(
            f"{name} is a {shape.type.name} and takes {total} numbers{more}, not {given}"
        )
    if each:
        lengths[0] = (given // each, shape.stride)
    for length, stride in lengths:
        offsets = (offsets[:, None] + np.arange(length) * stride).ravel()
    if not count:
        yield offsets, word
        return
    for index in range(len(offsets)):
        yield offsets[index : index + 1], Word(word.data[index :: len(offsets)])


def _scatter_structs(
    value: Any, shape: Shape, name: str, start: int, count: int
) -> Iterator[tuple[Array, Word]]:
    if shape.element is not None:
        if not isinstance(value, list) or (len(value) > shape.length and not shape.unbounded):
            raise NirError(f"{name} is a {shape.type.name} and takes a list that fits it")
        for index, item in enumerate(value):
            place = start + index * shape.stride
            yield from scatter(item, shape.element, f"{name}[{index}]", place, count)
        return
    members = {step[1:]: (offset, part) for step, offset, part in shape.parts()}
    if not isinstance(value, Mapping) and len(members) == 1:
        value = dict.fromkeys(members, value)
    if not isinstance(value, Mapping) or not value.keys() <= members.keys():
        raise NirError(f"{name} takes values by member: {', '.join(members)}")
    for member, item in value.items():
        offset, part = members[member]
        yield from scatter(item, part, f"{name}.{member}", start + offset, count)


def runtime_size(value: Any, shape: Shape, start: int = 0) -> int | None:
    """Where a buffer ends, if `value` gives the runtime array at its end."""
    if isinstance(shape.type, Struct) and shape.members:
        index = max(range(len(shape.members)), key=lambda index: shape.members[index][0])
        offset, last = shape.members[index]
        if isinstance(value, Mapping):
            value = value.get(shape.type.members[index].name)
        return None if value is None else runtime_size(value, last, start + offset)
    if not shape.unbounded:
        return None
    ends = [int(offsets.max(initial=-1)) + 1 for offsets, _ in scatter(value, shape, "")]
    return start + -(-max(ends, default=0) // shape.stride) * shape.stride
