"""Seeded values. Each depends only on the seed, on what it is for and on its position there."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from typing import Final

import numpy as np

from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word

# Device addresses lie in buffers from this number on, clear of those that descriptors have.
FIRST_ADDRESSED_BUFFER: Final = 1 << 30
TAME_SPREADS: Final = (0, 3)
BOLD_SPREADS: Final = (1, 2)
MIXED_SPREAD: Final = 4
HALF_SPREAD: Final = 5
EDGE_SPREAD: Final = 6
NEAR_SPREAD: Final = 7
LARGE: Final = 2.0**24  # a 32-bit sum with this has no fraction
_LARGE_HALF: Final = 2048.0
_SMALL_SCALES: Final = np.array([0.0, 2.0**-10, 2.0**-10, 1.0, 1.0])
# Seed numbers go through these twice, in every `MIXED_PERIOD`: a buffer's words are all large but
# for every `step`th from `first` on. Chance alone would take many runs to make neighbours cancel.
_PATTERNS: Final = ((2, 1), (2, 0), (3, 0), (3, 1), (3, 2), (1, 1))
MIXED_PERIOD: Final = 48
_EDGE_FLOATS: Final = np.array([0.0, -0.0, 1.0, -1.0, 0.5, -0.5, 2.0, 3.0])
_INTEGER_STEPS: Final = np.array([0, 0, 0, 1, -1])
_FLOAT_STEPS: Final = np.array([0.0, 0.0, 0.0, 2.0**-23, -(2.0**-23), 0.25, -0.25])


@dataclass(frozen=True)
class Seed:
    """`spread` says how bold the values are.

    At 0, so that most shaders stay in range, floats lie in 0..1 and integers are 0 or 1; a lone
    one, which may be a count, is 1. At 1, floats lie in -2..2 and integers in 0..3.
    At 2 there are also zeros, ties, negative integers and the ends of each range.
    3 is 0 with its switches off: a lone integer, which may also be a mode, is 0.

    At 4 floats are zero, small or plus or minus `large`, so that large ones cancel each other, and
    a matrix is a translation by a large amount. 5 is like it, within the range of a half.

    At 6 values are those of `near`, their neighbours, the ends of each range, or any bits at all.
    At 7 they are those of `near` and their neighbours, or else as at 0.
    """

    number: int
    spread: int = 0
    large: float = LARGE
    near: tuple[int | float, ...] = ()

    def noise(self, label: str, positions: Array) -> Array:
        """64 random bits for each position, from the finaliser of SplitMix64."""
        salt = zlib.crc32(f"{self.number} {self.spread} {label}".encode())
        x = (positions.astype(np.uint64) + np.uint64(salt << 32)) * np.uint64(0x9E3779B97F4A7C15)
        x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
        x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
        return np.asarray(x ^ (x >> 31))

    def fractions(self, label: str, positions: Array) -> Array:
        return _fractions(self.noise(label, positions))

    def word(
        self, label: str, positions: Array, base: str, bits: int, offsets: Array | None = None
    ) -> Word:
        """Scalars, at `offsets` if they are in a buffer. With no `base`, device addresses."""
        noise = self.noise(label, positions)
        choice = (noise & 0xFF).astype(np.int64)
        if base == "bool":
            return Word.of(choice & 1, bits)
        if base and self.spread >= EDGE_SPREAD:
            edges = self._edge_floats if base == "float" else self._edge_integers
            return edges(noise, bits)
        if base == "float" and self.spread >= MIXED_SPREAD:
            return Word.of(self._mixed(label, positions, noise, bits, offsets), bits)
        is_tame = self.spread not in BOLD_SPREADS
        if base == "float":
            values = _fractions(noise) if is_tame else _fractions(noise) * 4 - 2
            if self.spread == 2:
                # At some positions all inputs are edge values, so that they meet each other.
                at_edge = (choice < 32) | (positions % 4 == 3)
                values = np.where(at_edge, _EDGE_FLOATS[choice % 8], values * (1 + choice % 4))
            return Word.of(values, bits)
        if not base:
            return Word.of((FIRST_ADDRESSED_BUFFER + (noise >> 48)) << 32, bits)
        if is_tame:
            is_on = self.spread == 0 or (self.spread >= MIXED_SPREAD and self.number % 5 < 4)
            lone = np.full(1, int(is_on))
            return Word.of(choice & 1 if len(positions) > 1 else lone, bits)
        if self.spread == 1:
            return Word.of(choice & 3, bits)
        small = (choice % 16 - 6).astype(np.uint64)
        edge = np.uint64(1 << (bits - 1)) - (noise >> 8 & 1)
        return Word.of(np.select([choice < 160, choice < 192], [small, edge], noise >> 1), bits)

    def _edge_floats(self, noise: Array, bits: int) -> Word:
        near = [number for number in self.near if isinstance(number, float)]
        pool = near + ([] if self.spread == NEAR_SPREAD else [*_EDGE_FLOATS, *np.negative(near)])
        values, choice = _fractions(noise), noise & 15
        if self.spread == EDGE_SPREAD and self.number % 2:
            values = values * 4 - 2
        if pool:
            # Inexact arithmetic makes the next float too close to call, so some are further off.
            picked = _picked(np.array(pool), noise)
            step = np.maximum(np.abs(picked), 2.0**-10) * _picked(_FLOAT_STEPS, noise >> 16)
            values = np.where(choice < 10, picked + step, values)
        return Word.of(values, bits)

    def _edge_integers(self, noise: Array, bits: int) -> Word:
        near, end = [number for number in self.near if isinstance(number, int)], 1 << bits
        choice, others = noise & 15, noise >> 40 & 1
        if self.spread == EDGE_SPREAD:
            # A division by a constant goes wrong first next to its largest multiples.
            ends = [(top - 1) // n * n for n in near if n > 2 for top in (end, end // 2)]
            near += [0, 0, -1, -1, end // 2, *ends]
            others = np.where(choice < 13, noise >> (64 - bits), noise >> 40 & 3)
        if not near:
            return Word.of(others, bits)
        picked = _picked(np.array([number % 2**64 for number in near], np.uint64), noise)
        picked += _picked(_INTEGER_STEPS, noise >> 16).astype(np.uint64)
        return Word.of(
            np.where(choice < 10 + 3 * (self.spread == NEAR_SPREAD), picked, others), bits
        )

    def _mixed(
        self, label: str, positions: Array, noise: Array, bits: int, offsets: Array | None
    ) -> Array:
        """With some seeds all signs agree, and with some a vector's lanes are of one magnitude."""
        by_vector = self.spread == HALF_SPREAD or self.number % 3 == 2
        choice = self.noise(f"{label} magnitude", positions // 4 if by_vector else positions) % 15
        choice = choice.astype(np.int64)
        turn = self.number % MIXED_PERIOD
        is_positive = offsets is not None and (turn < len(_PATTERNS) or turn % 4 == 0)
        signs = np.where(noise & np.uint64(not is_positive), -1.0, 1.0)
        if self.spread == HALF_SPREAD:
            small = np.where(choice < 3, 2.0**-7, 128.0) * (1 + _fractions(noise)) / 2
            return np.asarray(signs * np.where(choice < 9, small, _LARGE_HALF))
        is_small, scale = choice < 5, _SMALL_SCALES[choice % 5]
        if offsets is not None and turn < 2 * len(_PATTERNS):
            step, first = _PATTERNS[turn % len(_PATTERNS)]
            is_small = offsets // (bits // 8) % step == first
            # Next to a value that overflows, it is a zero that turns into NaN.
            scale = np.full(1, 0.0 if self.large > LARGE else 2.0**-10)
        large = _at_size(self.large, bits)
        return np.asarray(signs * np.where(is_small, scale * _fractions(noise), large))

    def translations(self, label: str, count: int, columns: int, rows: int, bits: int) -> Word:
        """`count` matrices, column by column. HLSL's have their translation in the last row."""
        matrices = np.tile(np.eye(columns, rows), (count, 1, 1))
        moved = matrices[:, :-1, -1] if self.number % 4 == 3 else matrices[:, -1, :-1]
        signs = self.noise(label, np.arange(moved.size)).reshape(moved.shape) & 1
        moved += np.where(signs, -1.0, 1.0) * _at_size(LARGE, bits)
        return Word.of(matrices.ravel(), bits)


def _at_size(large: float, bits: int) -> float:
    """A value that is near the end of a 32-bit float's range is so for the other sizes too."""
    if bits == 16:
        return min(large, _LARGE_HALF)
    return large**7 if bits == 64 and 2.0**64 < large < 2.0**128 else large


def _picked(pool: Array, noise: Array) -> Array:
    return np.asarray(pool[(noise >> 4) % len(pool)])


def _fractions(noise: Array) -> Array:
    return np.asarray(((noise >> 11) + 0.5) / 2.0**53)
