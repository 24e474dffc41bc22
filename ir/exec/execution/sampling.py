"""Texture instructions. The implicit level of detail is 0; a sampler's state has no effect."""

from __future__ import annotations

from typing import Final

import numpy as np

from nirkit.ir.core.instructions import Tex
from nirkit.ir.core.types import Image, image, numeric
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.execution.images import for_each_texture, integer_place, size_of
from nirkit.ir.exec.execution.state import ORIGIN, State
from nirkit.ir.exec.interface.texture import SAMPLES, Texture, compared
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import NEGLIGIBLE, UNDEFINED, Word
from nirkit.ir.exec.storage.layout import BUFFER_SPACING

Operands = dict[str, list[Array]]

_FILTERED: Final = ("tex", "txb", "txl", "txd", "tg4", "lod")
_INTEGER_ROLES: Final = ("offset", "ms_index", "texture_offset", "sampler_offset")
_FLOAT_ROLES: Final = ("coord", "projector", "comparator", "bias", "lod", "min_lod", "ddx", "ddy")
# Between points this close, filtering is as good as linear. Beyond, the result may be anything.
_SMALL_MOVE: Final = 1 / 256
_FLOAT_STEP: Final = 2.0**-21


def run_tex(state: State, tex: Tex) -> list[Word]:
    sources = {
        role: state.words(tex, position)
        for position, role in enumerate(tex.roles)
        if not role.endswith("_deref")
    }
    for role in sources:
        if role not in _INTEGER_ROLES + _FLOAT_ROLES:
            raise Unsupported(f"a texture operation with a {role}")
    if "texture_deref" not in tex.roles:
        first = state.resources.texture_at_index(
            int(tex.indices.get("texture", "0")), _assumed(tex)
        )
        element = sources.get("texture_offset", [Word.constant(0, 32)])[0]
        return for_each_texture(
            state, first + element.integers(), lambda t: _run(state, tex, t, sources)
        )
    handle = state.pointer(tex, tex.roles.index("texture_deref"))
    numbers = handle.offset // BUFFER_SPACING
    words = for_each_texture(state, numbers, lambda texture: _run(state, tex, texture, sources))
    return [handle.unless_invalid(state.batch, word) for word in words]


def _assumed(tex: Tex) -> Image:
    """The type of a texture that nothing declares."""
    texel = numeric(tex.dest_type.rstrip("0123456789") if tex.op in _FILTERED else "float", 32)
    return image(texel, tex.dim if tex.dim in ("1D", "3D", "Cube") else "2D", combined=True)


def _is_float(tex: Tex, role: str) -> bool:
    return tex.op in _FILTERED and role in _FLOAT_ROLES


def _run(state: State, tex: Tex, texture: Texture, sources: dict[str, list[Word]]) -> list[Word]:
    operands = {
        role: [
            w.floats().astype(np.float64) if _is_float(tex, role) else w.integers() for w in words
        ]
        for role, words in sources.items()
    }
    result = _evaluate(tex, texture, operands)
    errors: Array | None = None
    if state.batch.tracking:
        errors = _sensitivity(tex, texture, sources, operands, result)
    words = []
    for lane in range(tex.components):
        # Past the texel comes a sparse operation's residency code; everything is resident.
        if lane >= result.shape[1]:
            words.append(Word.constant(0, tex.bit_size))
            continue
        error = errors[:, lane] if errors is not None and errors[:, lane].any() else None
        words.append(Word.of(result[:, lane], tex.bit_size, error))
    return words


def _evaluate(tex: Tex, texture: Texture, operands: Operands) -> Array:
    """[invocation, lane]."""
    op, offset = tex.op, operands.get("offset", [])
    level = operands.get("lod", [ORIGIN])[0]
    if op == "txs":
        return np.stack(np.broadcast_arrays(*size_of(texture, level)), axis=1)
    if op in ("query_levels", "texture_samples"):
        return np.array([[len(texture.levels) if op == "query_levels" else SAMPLES]])
    if op == "lod":
        return np.zeros((1, 2))
    coordinates = operands.get("coord", [])
    if op not in (*_FILTERED, "txf", "txf_ms"):
        raise Unsupported(f"the texture operation {op}")
    if len(coordinates) < texture.axes + (texture.is_cube and op in _FILTERED):
        raise Unsupported(f"{op} on a {texture.type.name} with {len(coordinates)} coordinates")
    if op in ("txf", "txf_ms"):
        place, layer = integer_place(texture, coordinates, operands.get("ms_index", [ORIGIN])[0])
        place = [a + b for a, b in zip(place, [*offset, *[ORIGIN] * 3], strict=False)]
        return texture.fetch(place, layer, level)
    reference = operands["comparator"][0] if "comparator" in operands else None
    if "projector" in operands:
        coordinates = [coordinate / operands["projector"][0] for coordinate in coordinates]
        reference = None if reference is None else reference / operands["projector"][0]
    coordinates = [np.nan_to_num(np.clip(coordinate, -1e9, 1e9)) for coordinate in coordinates]
    if op == "tg4":
        channel = int(tex.indices.get("gather_component", "0")) % 4
        corners = texture.footprint(coordinates, ORIGIN, offset)
        texels = [compared(corners[i % len(corners)][0], reference) for i in (2, 3, 1, 0)]
        return np.stack(np.broadcast_arrays(*[texel[:, channel] for texel in texels]), axis=1)
    sampled = texture.sample(coordinates, _level_of_detail(texture, operands), offset, reference)
    return sampled if reference is None else sampled[:, : max(tex.components - _is_sparse(tex), 1)]


def _is_sparse(tex: Tex) -> bool:
    return tex.components == 2 and "comparator" in tex.roles


def _level_of_detail(texture: Texture, operands: Operands) -> Array:
    lod = operands.get("lod", operands.get("bias", [np.zeros(1)]))[0]
    if "ddx" in operands and "ddy" in operands:
        width = texture.extent(ORIGIN)[0]
        across, down = (sum(slope * slope for slope in operands[role]) for role in ("ddx", "ddy"))
        lod = np.log2(np.maximum(across, down)) / 2 + np.log2(width)
    if "min_lod" in operands:
        lod = np.maximum(lod, operands["min_lod"][0])
    return np.nan_to_num(lod)


def _sensitivity(
    tex: Tex, texture: Texture, sources: dict[str, list[Word]], operands: Operands, result: Array
) -> Array:
    """How far the result moves when each operand moves by its error."""
    total = np.zeros(result.shape)
    for role, words in sources.items():
        for lane, word in enumerate(words):
            value = operands[role][lane]
            small = _SMALL_MOVE if _is_float(tex, role) else 0
            wild = (word.bound() > small) | ~np.isfinite(value)
            total = total + np.where(wild, UNDEFINED, 0)[:, None]
            if word.error is None or not (word.error > NEGLIGIBLE).any() or not small:
                continue
            for move in (word.error, -word.error):
                moved = [*operands[role][:lane], value + move, *operands[role][lane + 1 :]]
                nearby = _evaluate(tex, texture, {**operands, role: moved})
                total = total + 2 * np.abs(nearby.astype(np.float64) - result)
    if result.dtype.kind != "f":
        return np.where(total > 0, UNDEFINED, 0.0)
    return np.where(total > 0, total + np.abs(result) * _FLOAT_STEP, 0.0)
