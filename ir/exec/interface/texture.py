"""A texture's texels: given, or made up."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, Final

import numpy as np

from nirkit.ir.core.types import Image
from nirkit.ir.errors import NirError
from nirkit.ir.exec.filtering import axes_of, layers_per_element
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.numbers.arrays import ARRAYS, Array
from nirkit.ir.ops.domain import Bits, Float

_SEEDED_SIDE: Final = 16
_SEEDED_STORAGE_SIDE: Final = 64
_SEEDED_LAYERS: Final = 4


class Texture:
    """`Texels` for the interpreter. `levels` are indexed [layer, z, y, x, channel]."""

    def __init__(self, type: Image, levels: list[Array]) -> None:
        self.type = type
        self.levels = levels
        self.axes = axes_of(type)
        self.words = np.concatenate([level.reshape(-1, 4) for level in levels]).view(np.uint32)
        self.starts = np.cumsum([0, *(level.size // 4 for level in levels[:-1])], dtype=np.uint32)
        self.sides = [_number(side) for side in levels[0].shape[3:0:-1][: self.axes]]
        self.layers, self.level_count = _number(len(levels[0])), _number(len(levels))

    def start(self, level: Bits) -> Bits:
        return Bits(ARRAYS, self.starts[level.term], 32)

    def read(self, index: Bits) -> list[Bits]:
        return [Bits(ARRAYS, channel, 32) for channel in self.words[index.term].T.copy()]

    def if_any(
        self, condition: Bits, action: Callable[[], list[Float]], otherwise: list[Float]
    ) -> list[Float]:
        return action() if condition.term.any() else otherwise


def _number(value: int) -> Bits:
    return Bits(ARRAYS, ARRAYS.integer(value, 32), 32)


def made_up_texture(type: Image, label: str, name: str, inputs: Inputs) -> Texture:
    """Small, and with every level where the type allows levels."""
    axes, flat = axes_of(type), type.sampled == 2 or type.multisampled
    flat = flat or type.dim in ("Rect", "Buffer", "SubpassData")
    side = _SEEDED_STORAGE_SIDE if flat and axes < 3 else _SEEDED_SIDE
    layers = layers_per_element(type) * (_SEEDED_LAYERS if type.arrayed else 1)
    levels = []
    for level in range(1 if flat else side.bit_length()):
        shape = (layers, *[1] * (3 - axes), *[side >> level] * axes, 4)
        positions = np.arange(math.prod(shape))
        if inputs.seed is not None and type.texel.base == "float":
            texels = inputs.seed.fractions(f"{label} {level}", positions).astype(np.float32)
        else:
            texels = inputs.made_up(f"{label} {level}", name, positions, "uint", 32).data
        levels.append(np.resize(texels, shape).astype(texel_type(type)))
    return Texture(type, levels)


def given_texture(type: Image, name: str, value: Any) -> Texture:
    """One level, from an array of [layer,] [z,] [y,] x [, channel], or from one colour."""
    axes = axes_of(type)
    layered = type.arrayed or type.multisampled or type.dim == "Cube"
    try:
        texels = np.asarray(value)
        if texels.dtype == np.uint8 and type.texel.base == "float":
            texels = texels / 255
        texels = texels.astype(texel_type(type))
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


def texel_type(type: Image) -> Any:
    return {"float": np.float32, "int": np.int32}.get(type.texel.base, np.uint32)
