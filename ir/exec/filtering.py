"""How a texture is read, over any `Domain`: linear filtering in doubles, repeating at the edges.

The implicit level of detail is 0, and a sampler's state has no effect. Integers have 32 bits.
"""

from __future__ import annotations

import itertools
import operator
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any, Final, Protocol, TypeAlias

from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.types import Image, image, numeric
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.ops.alu.conversion import float_to_integer
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.domain import Bits, Float, Lane, apply, select
from nirkit.ir.ops.indices import DEST_TYPE
from nirkit.ir.ops.texture import texture_op

SAMPLES: Final = 4
TEXEL_BYTES: Final = 16
_AXES: Final = {"1D": 1, "Buffer": 1, "3D": 3}
_FARTHEST: Final = 1e9

# Each operand's lanes by its role: doubles or integers, as `is_float` says.
Numbers: TypeAlias = Mapping[str, list[Any]]


class Texels(Protocol):
    """Four 32-bit channels each: by level, layer, z, y and x. Faces and samples are layers."""

    type: Image
    sides: list[Bits]  # of the first level, for each axis
    layers: Bits
    level_count: Bits

    def start(self, level: Bits) -> Bits:
        """The number of the level's first texel."""

    def read(self, index: Bits) -> list[Bits]: ...
    def if_any(
        self, condition: Bits, action: Callable[[], list[Float]], otherwise: list[Float]
    ) -> list[Float]:
        """What `action` gives. It may give `otherwise` instead if the condition holds nowhere."""


Lookup: TypeAlias = Callable[[Texels, Numbers], list[Any]]


def axes_of(type: Image) -> int:
    return _AXES.get(type.dim, 2)


def layers_per_element(type: Image) -> int:
    return 6 if type.dim == "Cube" else SAMPLES if type.multisampled else 1


def is_float(op: Intrinsic | Tex, role: str) -> bool:
    type = (texture_op(op.op) if isinstance(op, Tex) else op.info).sources.get(role)
    return type is not None and type.base == "float"


def guessed_type(op: Tex) -> Image:
    """For a texture that nothing declares."""
    base = DEST_TYPE.value(op.dest_type)[0] if is_float(op, "coord") else "float"
    dim = op.dim if op.dim in ("1D", "3D", "Cube") else "2D"
    return image(numeric(base, 32), dim, combined=True)


def operand(op: Intrinsic | Tex, role: str, lane: Bits) -> Lane:
    return lane.as_float().resize(64) if is_float(op, role) else lane.resize(32, signed=True)


def result(texels: Texels, lanes: list[Lane], op: Intrinsic | Tex) -> list[Bits]:
    """Past the texel comes a sparse operation's residency code; everything is resident."""
    bits, signed = op.bit_size, texels.type.texel.base == "int"
    sized = [
        lane.resize(bits).as_bits() if isinstance(lane, Float) else lane.resize(bits, signed)
        for lane in lanes[: op.components]
    ]
    return sized + [sized[0].constant(0)] * (op.components - len(sized))


def _at_least_one(number: Bits) -> Bits:
    return select(number.equals(0), number.constant(1), number)


def _double(number: Bits) -> Float:
    return number.to_float(64, signed=True)


def _clamped(x: Float, low: float, high: Float) -> Float:
    return select(x < low, x.constant(low), select(high < x, high, x))


def _nearest_level(texels: Texels, level: Bits) -> Bits:
    last = _at_least_one(texels.level_count) - 1
    return select(level.signed_less(0), level.constant(0), select(last < level, last, level))


def _sides(texels: Texels, level: Bits) -> list[Bits]:
    return [_at_least_one(side >> level) for side in texels.sides]


def _elements(texels: Texels) -> Bits:
    layers = texels.layers
    return _at_least_one(layers // layers.constant(layers_per_element(texels.type)))


def _typed(texels: Texels, channels: list[Bits]) -> list[Any]:
    return [c.as_float() for c in channels] if texels.type.texel.base == "float" else channels


def extent(texels: Texels, operands: Numbers) -> list[Bits]:
    sides = _sides(texels, _nearest_level(texels, operands["lod"][0]))
    return sides + [_elements(texels)] * texels.type.arrayed


def level_count(texels: Texels, operands: Numbers) -> list[Bits]:
    return [texels.level_count]


def sample_count(op: Intrinsic | Tex, texels: Texels, operands: Numbers) -> list[Bits]:
    """A texture's type may be a guess, and only one with samples is asked this."""
    has_samples = texels.type.multisampled or isinstance(op, Tex)
    return [texels.level_count.constant(SAMPLES if has_samples else 1)]


def level_of_detail(texels: Texels, operands: Numbers) -> list[Float]:
    return [_double(texels.level_count.constant(0))] * 2


def locate_texel(texels: Texels, at: list[Bits], sample: Bits, level: Bits) -> tuple[Bits, Bits]:
    """The number of a texel, and whether there is no such texel."""
    type, axes = texels.type, len(texels.sides)
    if len(at) < axes:
        raise Unsupported(f"an access to a {type.name} with {len(at)} coordinates")
    is_layered = (type.arrayed or type.dim == "Cube") and len(at) > axes
    index = at[axes] if is_layered else level.constant(0)
    outside = ~(index < texels.layers) | ~(level < texels.level_count)
    if type.multisampled:
        index = index * SAMPLES + (sample & SAMPLES - 1)
        outside |= ~(index < texels.layers)
    level = _nearest_level(texels, level)
    for coordinate, side in reversed(list(zip(at, _sides(texels, level), strict=False))):
        outside |= ~(coordinate < side)
        index = index * side + coordinate
    return texels.start(level) + index, outside


def subpass_coordinate(offset: Bits, pixel: Bits, side: Bits) -> Bits:
    """An input attachment is read at the pixel, and repeats if it is smaller than the picture."""
    place = offset + float_to_integer(pixel.as_float(), 32, signed=True)
    return apply(OPCODES["imod"], [[place], [side]])[0].as_bits()


def fetch(texels: Texels, operands: Numbers) -> list[Lane]:
    """Zeros outside the texture."""
    at, zero = list(operands["coord"]), texels.level_count.constant(0)
    for axis, offset in enumerate(operands.get("offset", [])[: min(len(texels.sides), len(at))]):
        at[axis] += offset
    sample, level = (operands.get(role, [zero])[0] for role in ("ms_index", "lod"))
    index, outside = locate_texel(texels, at, sample, level)
    channels = texels.read(select(outside, zero, index))
    return _typed(texels, [select(outside, zero, channel) for channel in channels])


def gather(channel: int, texels: Texels, operands: Numbers) -> list[Lane]:
    point, reference = _point(texels, operands)
    corners = _footprint(texels, point, texels.level_count.constant(0), operands)
    return [
        _compared(texels, corners[corner % len(corners)][0], reference)[channel]
        for corner in (2, 3, 1, 0)
    ]


def sample(op: Tex, texels: Texels, operands: Numbers) -> list[Lane]:
    """With a comparator, the share of the texels that are not below it."""
    point, reference = _point(texels, operands)
    lod, zero = _wanted_level(texels, point, operands), point[0].constant(0.0)
    level = texels.level_count.constant(0) if lod is None else lod.to_integer(32, signed=True)
    # After a comparison, a second lane is a residency code.
    lanes = 1 if reference is not None and op.components == 2 else 4
    if texels.type.texel.base != "float":
        (nearest, most), *others = _footprint(texels, point, level, operands)
        for index, weight in others:
            nearest, most = (
                select(most < weight, index, nearest),
                select(most < weight, weight, most),
            )
        return [*texels.read(nearest)[:lanes]]

    def added(totals: list[Float], level: Bits, share: Float | None) -> list[Float]:
        for index, weight in _footprint(texels, point, level, operands):
            weight = weight if share is None else weight * share
            channels = _compared(texels, index, reference)
            totals = [t + c.resize(64) * weight for t, c in zip(totals, channels, strict=False)]
        return totals

    if lod is None:
        return [*added([zero] * lanes, level, None)]
    share = lod - _double(level)
    near, blends = added([zero] * lanes, level, 1.0 - share), share > 0.0
    both = texels.if_any(
        blends, lambda: added(near, _nearest_level(texels, level + 1), share), near
    )
    return [select(blends, mixed, alone) for mixed, alone in zip(both, near, strict=True)]


def _compared(texels: Texels, index: Bits, reference: Float | None) -> list[Any]:
    channels = texels.read(index)
    if reference is None:
        return _typed(texels, channels)
    passes = channels[0].as_float().resize(64) >= reference
    return [select(passes, reference.constant(1.0), reference.constant(0.0))] * 4


def _point(texels: Texels, operands: Numbers) -> tuple[list[Float], Float | None]:
    """The coordinates and any value to compare with, both after projection."""
    point = operands["coord"]
    if len(point) < len(texels.sides) + (texels.type.dim == "Cube"):
        raise Unsupported(f"reading a {texels.type.name} with {len(point)} coordinates")
    reference = operands["comparator"][0] if "comparator" in operands else None
    if "projector" in operands:
        point = [coordinate / operands["projector"][0] for coordinate in point]
        reference = None if reference is None else reference / operands["projector"][0]
    far, zero = point[0].constant(_FARTHEST), point[0].constant(0.0)
    return [select(x.is_nan(), zero, _clamped(x, -_FARTHEST, far)) for x in point], reference


def _squared_step(texels: Texels, point: list[Float], slope: list[Float]) -> Float:
    """Of a gradient, in texels of the first level. A cube's is taken on the face."""
    sides = [_double(side) for side in texels.sides]
    if texels.type.dim == "Cube" and len(slope) == 3:
        major, change = point[0], slope[0]
        for lane, step in zip(point[1:3], slope[1:], strict=True):
            wins = abs(lane) >= abs(major)
            major, change = select(wins, lane, major), select(wins, step, change)
        slope = [
            (d - x * change / major) / (major * 2.0) for x, d in zip(point, slope, strict=False)
        ]
        sides = [sides[0]] * 3
    steps = [d * side for d, side in zip(slope, sides, strict=False)]
    return reduce(operator.add, [step * step for step in steps])


def _wanted_level(texels: Texels, point: list[Float], operands: Numbers) -> Float | None:
    """Within the texture's levels. None is the first."""
    lod: Float | None = operands.get("lod", operands.get("bias", [None]))[0]
    if "ddx" in operands and "ddy" in operands:
        across, down = (_squared_step(texels, point, operands[r]) for r in ("ddx", "ddy"))
        longer = select((across < down) | down.is_nan(), down, across)
        lod = longer.transcendental("log2") * 0.5
    if "min_lod" in operands:
        least = operands["min_lod"][0]
        lod = least if lod is None else select((lod < least) | least.is_nan(), least, lod)
    if lod is None:
        return None
    last = _double(_at_least_one(texels.level_count) - 1)
    return select(lod.is_nan(), lod.constant(0.0), _clamped(lod, 0.0, last))


def _footprint(
    texels: Texels, point: list[Float], level: Bits, operands: Numbers
) -> list[tuple[Bits, Float]]:
    """The numbers of the texels around a point, x running fastest, each with its weight."""
    type, layer, offsets = texels.type, level.constant(0), operands.get("offset", [])
    if type.arrayed:
        last = _double(_elements(texels) - 1)
        layer = _clamped(point[-1].round("even"), 0.0, last).to_integer(32, signed=True)
    if type.dim == "Cube":
        face, point = _cube_face(*point[:3])
        layer = layer * 6 + face
    pairs, step = [], level.constant(1)
    for axis, side in enumerate(_sides(texels, level)):
        length = _double(side)
        scaled = (point[axis] if type.dim == "Rect" else point[axis] * length) - 0.5
        low = scaled.round("floor")
        first = low + _double(offsets[axis]) if axis < len(offsets) else low
        if type.dim in ("Cube", "Rect"):
            near, far = (
                _clamped(each, 0.0, length - 1.0).to_integer(32, signed=True)
                for each in (first, first + 1.0)
            )
        else:
            laps = ((first + 0.5) * (length.constant(1.0) / length)).round("floor")
            near = (first - laps * length).to_integer(32, signed=True)
            far = select((near + 1).equals(side), near.constant(0), near + 1)
        pairs.append([(near * step, 1.0 - (scaled - low)), (far * step, scaled - low)])
        step *= side
    start = texels.start(level) + layer * step
    return [
        (sum((at for at, _ in corner), start), reduce(operator.mul, [w for _, w in corner]))
        for corner in itertools.product(*reversed(pairs))
    ]


def _cube_face(x: Float, y: Float, z: Float) -> tuple[Bits, list[Float]]:
    """The face, of +X -X +Y -Y +Z -Z, and the point on it."""
    on_x = (abs(x) >= abs(y)) & (abs(x) >= abs(z))
    on_y = ~on_x & (abs(y) >= abs(z))
    major = select(on_x, x, select(on_y, y, z))
    back = major < 0.0
    s = select(on_x, select(back, z, -z), select(back & ~on_y, -x, x))
    t = select(on_y, select(back, -z, z), -y)
    scale = x.constant(0.5) / select(major.equals(0.0), x.constant(1.0), abs(major))
    axis = (~on_x).resize(32) + (~on_x & ~on_y).resize(32)
    return axis * 2 + back.resize(32), [s * scale + 0.5, t * scale + 0.5]
