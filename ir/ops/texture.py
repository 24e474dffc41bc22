"""The texture operations. Their sources come in any order, each under Mesa's name for its role.

A meaning takes the `Machine`, the instruction, the texture, the sampler, and the other sources by
name. `run_texture` finds the texture and the sampler.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core.index import Index
from nirkit.ir.core.op_info import CONVERGENT, REMOVABLE, UNIFORM, OpInfo, ValueType
from nirkit.ir.ops.define import ANY, BINDLESS, FLOAT, FLOATS, HANDLE, INT, INTS, folded
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import GATHER_COMPONENT, IMPLICIT_LOD, SAMPLER, SPARSE, TEXTURE

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Tex
    from nirkit.ir.ops.machine import Machine, Operands, Pointer, Vector

TEXTURE_OPS: Final[dict[str, OpInfo]] = {}

# Every operation may have these, which say what it reads.
RESOURCES: Final = {
    "texture_deref": HANDLE,
    "sampler_deref": HANDLE,
    "texture_handle": BINDLESS,
    "sampler_handle": BINDLESS,
    "texture_offset": INT,
    "sampler_offset": INT,
}
_FILTERED: Final = {"coord": FLOATS, "projector": FLOAT, "comparator": FLOAT, "offset": INTS}
_CLAMPED: Final = _FILTERED | {"min_lod": FLOAT}
_FETCHED: Final = {"coord": INTS, "offset": INTS, "lod": INT}


def texture_op(name: str) -> OpInfo:
    """Its entry. Of one that the table lacks, only this is known: no texture operation writes."""
    known = TEXTURE_OPS.get(name)
    traits = REMOVABLE | CONVERGENT
    return known or OpInfo(name, RESOURCES, ANY, (), traits, 0, 0, "", None, "", known=False)


def needs_derivatives(tex: Tex) -> bool:
    """A gather does only if it has a bias, or Mesa says so."""
    implicit = "bias" in tex.roles or IMPLICIT_LOD.key in tex.indices
    return implicit or texture_op(tex.op).traits & CONVERGENT != 0


def run_texture(m: Machine, op: Tex, sources: dict[str, Any]) -> Vector:
    meaning = texture_op(op.op).meaning
    assert meaning is not None
    texture = sources.get("texture_deref")
    if "texture_handle" in sources:
        handle = folded(sources["texture_handle"])
        texture = m.image(handle + _or_zero(m, sources, "texture_offset").resize(handle.bits), op)
    elif texture is None:
        texture = m.texture(op[TEXTURE], _or_zero(m, sources, "texture_offset"), op)
    sampler = sources.get("sampler_deref")
    if "sampler_handle" in sources:
        sampler = folded(sources["sampler_handle"])
    elif sampler is None:
        sampler = _or_zero(m, sources, "sampler_offset") + op[SAMPLER]
    operands = {name: value for name, value in sources.items() if name not in RESOURCES}
    result: Vector = meaning(m, op, texture, sampler, operands)
    return result


def _or_zero(m: Machine, operands: Operands, name: str) -> Bits:
    return operands[name][0] if name in operands else Bits(m.domain, m.domain.integer(0, 32), 32)


def _define(
    name: str,
    meaning: Callable[[Machine, Tex, Pointer, Pointer, Operands], Vector],
    doc: str,
    sources: dict[str, ValueType],
    required: str = "",
    traits: int = UNIFORM,
    indices: tuple[Index[Any], ...] = (),
) -> None:
    TEXTURE_OPS[name] = OpInfo(
        name,
        RESOURCES | sources,
        ValueType("any", (8, 16, 32, 64), 5),
        (*indices, TEXTURE, SAMPLER, IMPLICIT_LOD, SPARSE),
        traits | REMOVABLE,
        0,
        0,
        "the texture or its sampler is not bound",
        meaning,
        doc,
        tuple(required.split()),
    )


def _sample(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.sample(texture, sampler, rest, op)


def _gather(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.gather(texture, sampler, rest, op[GATHER_COMPONENT] % 4, op)


def _level(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.level_of_detail(texture, sampler, rest, op)


def _fetch(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.fetch(texture, rest, op)


def _size(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.extent(texture, _or_zero(m, rest, "lod"), op)


def _levels(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.level_count(texture, op)


def _samples(m: Machine, op: Tex, texture: Pointer, sampler: Pointer, rest: Operands) -> Vector:
    return m.sample_count(texture, op)


_define("tex", _sample, "Sample at the level that derivatives give.", _CLAMPED, "coord", CONVERGENT)
_define(
    "txb",
    _sample,
    "Sample `bias` past the level that derivatives give.",
    _CLAMPED | {"bias": FLOAT},
    "coord bias",
    CONVERGENT,
)
_define("txl", _sample, "Sample at level `lod`.", _CLAMPED | {"lod": FLOAT}, "coord lod")
_define(
    "txd",
    _sample,
    "Sample at the level that these derivatives give.",
    _CLAMPED | {"ddx": FLOATS, "ddy": FLOATS},
    "coord ddx ddy",
)
_define(
    "tg4",
    _gather,
    "One channel of the four texels around a point. With a `bias` it is convergent.",
    _CLAMPED | {"bias": FLOAT, "lod": FLOAT},
    "coord",
    indices=(GATHER_COMPONENT,),
)
_define("lod", _level, "The level that `tex` reads, and computes.", _FILTERED, "coord", CONVERGENT)
_define("txf", _fetch, "Read a texel; outside the texture, zeros.", _FETCHED, "coord")
_define("txf_ms", _fetch, "Read one sample of a texel.", _FETCHED | {"ms_index": INT}, "coord")
_define("txs", _size, "The size of a level, and then the number of layers.", {"lod": INT})
_define("query_levels", _levels, "The number of levels.", {"lod": INT})
_define("texture_samples", _samples, "The number of samples in a texel.", {})
