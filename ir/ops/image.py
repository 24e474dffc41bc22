"""Storage images and input attachments. A source that the image has no use for may be anything."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import HAS_ACCESS, UNIFORM, ValueType
from nirkit.ir.ops.atomics import define_atomics
from nirkit.ir.ops.define import ANY, BINDLESS, DATA, HANDLE, INT, INTS, LOAD, define, folded
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.indices import (
    DEST_TYPE,
    FORMAT,
    IMAGE_ARRAY,
    IMAGE_DIM,
    RANGE_BASE,
    SRC_TYPE,
)

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Pointer, Vector

_IMAGE: Final = (IMAGE_DIM, IMAGE_ARRAY, FORMAT, RANGE_BASE)
_UNBOUND: Final = "the image is not bound"


def _found(m: Machine, op: Intrinsic, image: Any) -> Pointer:
    return image if op.info.derefs else m.image(folded(image), op)


def _load(sparse: bool, m: Machine, op: Intrinsic, image: Any, *place: Any) -> Vector:
    texel, outside = m.texel(op, _found(m, op, image), *place)
    channels = m.only_where(~outside, lambda: m.load(texel, op, op.components - sparse))
    zero = channels[0].constant(0)
    return [select(outside, zero, channel) for channel in channels] + [zero] * sparse


def _store(
    m: Machine, op: Intrinsic, image: Any, coord: Vector, sample: Bits, value: Vector, lod: Bits
) -> None:
    """Write a texel; outside the image, nothing."""
    texel, outside = m.texel(op, _found(m, op, image), coord, sample, lod)
    m.only_where(~outside, lambda: m.store(texel, value, op))


def _locate(m: Machine, op: Intrinsic, image: Any, coord: Vector, sample: Bits) -> Pointer:
    return m.texel(op, _found(m, op, image), coord, sample, sample.constant(0))[0]


def _size(m: Machine, op: Intrinsic, image: Any, lod: Bits) -> Vector:
    """The size in texels, and then the number of layers."""
    return m.extent(_found(m, op, image), lod, op)


def _samples(m: Machine, op: Intrinsic, image: Any) -> Vector:
    """The number of samples in a texel."""
    return m.sample_count(_found(m, op, image), op)


def _define_family(prefix: str, image: ValueType) -> None:
    texel = {"image": image, "coord": INTS, "sample": INT}
    query: dict[str, Any] = {"traits": LOAD | UNIFORM, "undefined": _UNBOUND}
    for name, sparse, doc in (
        ("load", False, "Read a texel; outside the image, zeros."),
        ("sparse_load", True, "Read a texel, with a residency code as the last lane."),
    ):
        define(
            f"{prefix}_{name}",
            partial(_load, sparse),
            doc,
            sources=texel | {"lod": INT},
            result=ANY,
            indices=(*_IMAGE, DEST_TYPE),
            reads=modes.IMAGE,
            **query,
        )
    define(
        f"{prefix}_store",
        _store,
        sources=texel | {"value": DATA, "lod": INT},
        indices=(*_IMAGE, SRC_TYPE),
        traits=HAS_ACCESS,
        writes=modes.IMAGE,
        undefined=_UNBOUND,
    )
    define_atomics(
        f"{prefix}_atomic",
        _locate,
        texel,
        _IMAGE,
        reads=modes.IMAGE,
        writes=modes.IMAGE,
        undefined=f"the texel is outside the image, or {_UNBOUND}",
    )
    query["indices"] = _IMAGE
    define(f"{prefix}_size", _size, sources={"image": image, "lod": INT}, result=INTS, **query)
    define(f"{prefix}_samples", _samples, sources={"image": image}, result=INT, **query)


_define_family("image_deref", HANDLE)
_define_family("image", BINDLESS)
_define_family("bindless_image", BINDLESS)
