"""One lane of a value across all invocations, and how far it may legally be off."""

from __future__ import annotations

import math
from typing import Final

import numpy as np

from nirkit.ir.exec.numbers.arrays import FLOAT, SIGNED, UNSIGNED, Array

# The error of a value that may be anything: undefined, or computed from something that is.
UNDEFINED: Final = math.inf
# The error of a float that is right but for the sign of a zero or the payload of a NaN. Whatever
# is below NEGLIGIBLE counts as that, so it survives a few multiplications.
SAME_NUMBER: Final = 1e-280
NEGLIGIBLE: Final = 1e-200


class Word:
    """Raw bits for each invocation, or one element for all of them.

    `error` is only kept for comparisons. None or 0 means that every bit is certain. Otherwise it
    bounds how far the bits, read as a float, may move under legal rewrites; a boolean with a finite
    error may go either way. Words are never changed in place.
    """

    __slots__ = ("data", "error")

    def __init__(self, data: Array, error: Array | None = None) -> None:
        self.data = data
        self.error = error

    @staticmethod
    def constant(value: int, bits: int) -> Word:
        return Word(np.array([value], UNSIGNED[bits]))

    @staticmethod
    def of(numbers: Array, bits: int, error: Array | None = None) -> Word:
        """Floats rounded, or integers wrapped, to `bits`."""
        if numbers.dtype.kind == "f":
            return Word(numbers.astype(FLOAT[bits]).view(UNSIGNED[bits]), error)
        return Word(numbers.astype(UNSIGNED[bits]), error)

    @property
    def bits(self) -> int:
        return 1 if self.data.dtype.kind == "b" else self.data.itemsize * 8

    def floats(self) -> Array:
        return np.asarray(self.data.view(FLOAT[self.bits]))

    def integers(self) -> Array:
        """As signed 64-bit numbers; a 1-bit true is 1."""
        bits = self.bits
        return (self.data if bits == 1 else self.data.view(SIGNED[bits])).astype(np.int64)

    def bound(self) -> Array:
        """`error`, with zeros in place of None."""
        return _NO_ERROR if self.error is None else self.error

    def take(self, invocations: Array) -> Word:
        """The value that each of `invocations` has."""
        data, error = self.data, self.error
        return Word(
            data[invocations] if len(data) > 1 else data,
            error[invocations] if error is not None and len(error) > 1 else error,
        )

    def where(self, mask: Array, other: Word) -> Word:
        """This word for the invocations in `mask`, and `other` for the rest."""
        if self is other:
            return self
        data = np.where(mask, self.data, other.data)
        if self.error is None and other.error is None:
            return Word(data)
        error = np.where(mask, self.bound(), other.bound())
        return Word(data, error if error.any() else None)

    def undefined_where(self, mask: Array) -> Word:
        return Word(self.data, np.where(mask, UNDEFINED, self.bound())) if mask.any() else self


_NO_ERROR: Final = np.zeros(1)
