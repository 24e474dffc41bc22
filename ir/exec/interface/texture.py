"""A texture's texels, and plain sampling: linear filtering, repeating at the edges."""

from __future__ import annotations

import itertools
import math
from typing import Any, Final

import numpy as np

from nirkit.ir.core.types import Image
from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.numbers.arrays import Array

_AXES: Final = {"1D": 1, "Buffer": 1, "3D": 3}
_SEEDED_SIDE: Final = 16
_SEEDED_STORAGE_SIDE: Final = 64
_SEEDED_LAYERS: Final = 4
SAMPLES: Final = 4
# For each cube face, +X -X +Y -Y +Z -Z: the axis and sign of s, then of t.
_FACES: Final = np.array(
    [(2, -1, 1, -1), (2, 1, 1, -1), (0, 1, 2, 1), (0, 1, 2, -1), (0, 1, 1, -1), (0, -1, 1, -1)]
)


class Texture:
    """`levels` are indexed [layer, z, y, x, channel]. Cube faces and samples count as layers."""

    def __init__(self, type: Image, levels: list[Array]) -> None:
        self.type = type
        self.levels = levels
        self.axes = _AXES.get(type.dim, 2)
        self.is_cube = type.dim == "Cube"
        self.per_layer = 6 if self.is_cube else SAMPLES if type.multisampled else 1
        self.layers = max(len(levels[0]) // self.per_layer, 1)
        self._texels = np.concatenate([level.reshape(-1, 4) for level in levels])
        self._extents = np.array([level.shape[3:0:-1] for level in levels])
        self._starts = np.cumsum([0, *(level.size // 4 for level in levels)])

    def extent(self, level: Array) -> list[Array]:
        """The width, height and depth of each invocation's level, as far as they exist."""
        level = np.clip(level, 0, len(self.levels) - 1)
        return [self._extents[level, axis] for axis in range(self.axes)]

    def locate(self, place: list[Array], layer: Array, level: Array) -> tuple[Array, Array]:
        """The number of a texel, and whether there is no such texel."""
        outside = (layer < 0) | (layer >= len(self.levels[0]))
        outside = outside | (level < 0) | (level >= len(self.levels))
        index = layer
        for coordinate, side in reversed(list(zip(place, self.extent(level), strict=True))):
            outside = outside | (coordinate < 0) | (coordinate >= side)
            index = index * side + coordinate
        start = self._starts[np.clip(level, 0, len(self.levels) - 1)]
        return np.where(outside, 0, start + index), outside

    def fetch(self, place: list[Array], layer: Array, level: Array) -> Array:
        """[invocation, channel]; zeros outside the texture."""
        index, outside = self.locate(place, layer, level)
        return np.where(outside[:, None], 0, self._texels[index])

    def footprint(
        self, coordinates: list[Array], level: Array, offset: list[Array]
    ) -> list[tuple[Array, Array]]:
        """The texels around a point, x running fastest, each with its weight."""
        layer = np.zeros(1, np.int64)
        if self.type.arrayed:
            layer = np.clip(np.rint(coordinates[-1]), 0, self.layers - 1).astype(np.int64)
        point = coordinates[: self.axes]
        if self.is_cube:
            face, point = _cube_face(coordinates[:3])
            layer = layer * 6 + face
        clamps = self.is_cube or self.type.dim == "Rect"
        neighbours = []
        for axis, side in enumerate(self.extent(level)):
            scaled = point[axis] * (1 if self.type.dim == "Rect" else side) - 0.5
            low = np.floor(scaled)
            first = low.astype(np.int64) + (offset[axis] if axis < len(offset) else 0)
            pair = [np.clip(i, 0, side - 1) if clamps else i % side for i in (first, first + 1)]
            neighbours.append([(pair[0], 1 - (scaled - low)), (pair[1], scaled - low)])
        found = []
        for corner in itertools.product(*reversed(neighbours)):
            index, _ = self.locate([place for place, _ in reversed(corner)], layer, level)
            found.append((self._texels[index], np.asarray(math.prod(w for _, w in corner))))
        return found

    def sample(
        self, coordinates: list[Array], lod: Array, offset: list[Array], reference: Array | None
    ) -> Array:
        """[invocation, channel]. With a `reference`, the share of texels that are not below it."""
        lod = np.clip(lod, 0, len(self.levels) - 1)
        level = lod.astype(np.int64)
        if self.type.texel.base != "float":
            texels, weights = zip(*self.footprint(coordinates, level, offset), strict=True)
            nearest = np.argmax(np.broadcast_arrays(*weights), axis=0)
            return np.asarray(np.choose(nearest[:, None], texels))
        total = np.zeros((1, 4))
        for chosen, share in ((level, 1 - (lod - level)), (level + 1, lod - level)):
            if share.any():
                chosen = np.minimum(chosen, len(self.levels) - 1)
                for texel, weight in self.footprint(coordinates, chosen, offset):
                    total = total + compared(texel, reference) * (weight * share)[:, None]
        return total


def compared(texels: Array, reference: Array | None) -> Array:
    if reference is None:
        return texels
    return np.repeat(reference[:, None] <= texels[:, :1], 4, axis=1).astype(np.float64)


def _cube_face(direction: list[Array]) -> tuple[Array, list[Array]]:
    vector = np.stack(np.broadcast_arrays(*direction))
    everyone = np.arange(vector.shape[1])
    axis = np.argmax(np.abs(vector), axis=0)
    major = vector[axis, everyone]
    face = axis * 2 + (major < 0)
    s_axis, s_sign, t_axis, t_sign = _FACES[face].T
    scale = 0.5 / np.where(major == 0, 1, np.abs(major))
    s, t = vector[s_axis, everyone] * s_sign, vector[t_axis, everyone] * t_sign
    return face, [s * scale + 0.5, t * scale + 0.5]


def made_up_texture(type: Image, label: str, name: str, inputs: Inputs) -> Texture:
    """Small, and with every level where the type allows levels."""
    axes, flat = _AXES.get(type.dim, 2), type.sampled == 2 or type.multisampled
    flat = flat or type.dim in ("Rect", "Buffer", "SubpassData")
    side = _SEEDED_STORAGE_SIDE if flat and axes < 3 else _SEEDED_SIDE
    layers = 6 if type.dim == "Cube" else SAMPLES if type.multisampled else 1
    layers *= _SEEDED_LAYERS if type.arrayed else 1
    levels = []
    for level in range(1 if flat else side.bit_length()):
        shape = (layers, *[1] * (3 - axes), *[side >> level] * axes, 4)
        positions = np.arange(math.prod(shape))
        if inputs.seed is not None and type.texel.base == "float":
            texels = inputs.seed.fractions(f"{label} {level}", positions).astype(np.float32)
        else:
            texels = inputs.made_up(f"{label} {level}", name, positions, "uint", 32).data
        levels.append(np.resize(texels, shape).astype(_texel_type(type)))
    return Texture(type, levels)


def given_texture(type: Image, name: str, value: Any) -> Texture:
    """One level, from an array of [layer,] [z,] [y,] x [, channel], or from one colour."""
    axes = _AXES.get(type.dim, 2)
    layered = type.arrayed or type.multisampled or type.dim == "Cube"
    try:
        texels = np.asarray(value)
        if texels.dtype == np.uint8 and type.texel.base == "float":
            texels = texels / 255
        texels = texels.astype(_texel_type(type))
    except (TypeError, ValueError, OverflowError):
        raise NirError(f"{name} takes an array of numbers") from None
    rank = axes + layered
    if texels.ndim == 0 or (texels.ndim == 1 and rank > 1):
        texels = np.tile(texels, (*[6 if type.dim == "Cube" else 1] * layered, *[1] * axes, 1))
    elif texels.ndim == rank:
        texels = texels[..., None]
    bad_faces = type.dim == "Cube" and len(texels) % 6
    if texels.ndim != rank + 1 or texels.shape[-1] > 4 or not texels.size or bad_faces:
        wanted = ["layer"] * layered + ["z", "y", "x"][-axes:] + ["channel"]
        raise NirError(f"{name} is a {type.name} and takes an array by {', '.join(wanted)}")
    full = np.zeros((*texels.shape[:-1], 4), texels.dtype)
    full[..., 3] = 1
    full[..., : texels.shape[-1]] = texels
    return Texture(type, [full.reshape(-1, *[1] * (3 - axes), *full.shape[-axes - 1 :])])


def _texel_type(type: Image) -> Any:
    return {"float": np.float32, "int": np.int32}.get(type.texel.base, np.uint32)
