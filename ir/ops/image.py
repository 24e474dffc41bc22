"""Storage images and input attachments. A source that the image has no use for may be anything."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import HAS_ACCESS, UNIFORM
from nirkit.ir.ops.atomics import define_atomics
from nirkit.ir.ops.define import ANY, DATA, HANDLE, INT, INTS, LOAD, define, intrinsic
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.indices import (
    DEST_TYPE,
    FORMAT,
    IMAGE_ARRAY,
    IMAGE_DIM,
    SRC_TYPE,
)

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Pointer, Vector

_TEXEL: Final = {"image": HANDLE, "coord": INTS, "sample": INT}
_IMAGE: Final = (IMAGE_DIM, IMAGE_ARRAY, FORMAT)
_UNBOUND: Final = "the image is not bound"


def _load(sparse: bool, m: Machine, op: Intrinsic, *place: Any) -> Vector:
    texel, outside = m.texel(op, *place)
    channels = m.only_where(~outside, lambda: m.load(texel, op, op.components - sparse))
    zero = channels[0].constant(0)
    return [select(outside, zero, channel) for channel in channels] + [zero] * sparse


for _name, _sparse, _doc in (
    ("image_deref_load", False, "Read a texel; outside the image, zeros."),
    ("image_deref_sparse_load", True, "Read a texel, with a residency code as the last lane."),
):
    define(
        _name,
        partial(_load, _sparse),
        _doc,
        sources=_TEXEL | {"lod": INT},
        result=ANY,
        indices=(*_IMAGE, DEST_TYPE),
        traits=LOAD | UNIFORM,
        reads=modes.IMAGE,
        undefined=_UNBOUND,
    )


@intrinsic(
    sources=_TEXEL | {"value": DATA, "lod": INT},
    indices=(*_IMAGE, SRC_TYPE),
    traits=HAS_ACCESS,
    writes=modes.IMAGE,
    undefined=_UNBOUND,
)
def image_deref_store(
    m: Machine, op: Intrinsic, image: Pointer, coord: Vector, sample: Bits, value: Vector, lod: Bits
) -> None:
    """Write a texel; outside the image, nothing."""
    texel, outside = m.texel(op, image, coord, sample, lod)
    m.only_where(~outside, lambda: m.store(texel, value, op))


define_atomics(
    "image_deref_atomic",
    lambda m, op, image, coord, sample: m.texel(op, image, coord, sample, sample.constant(0))[0],
    _TEXEL,
    _IMAGE,
    reads=modes.IMAGE,
    writes=modes.IMAGE,
    undefined=f"the texel is outside the image, or {_UNBOUND}",
)

_QUERY: Final[dict[str, Any]] = {"indices": _IMAGE, "traits": LOAD | UNIFORM, "undefined": _UNBOUND}


@intrinsic(sources={"image": HANDLE, "lod": INT}, result=INTS, **_QUERY)
def image_deref_size(m: Machine, op: Intrinsic, image: Pointer, lod: Bits) -> Vector:
    """The size in texels, and then the number of layers."""
    return m.extent(image, lod, op)


@intrinsic(sources={"image": HANDLE}, result=INT, **_QUERY)
def image_deref_samples(m: Machine, op: Intrinsic, image: Pointer) -> Vector:
    """The number of samples in a texel."""
    return m.sample_count(image, op)
