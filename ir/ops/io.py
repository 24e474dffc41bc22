"""Inputs, outputs and loose uniforms by slot, interpolation, system values and emitted vertices."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import (
    CONVERGENT,
    HAS_WRITE_MASK,
    REMOVABLE,
    SPECULABLE,
    UNIFORM,
    ValueType,
)
from nirkit.ir.ops.define import (
    ANY,
    BOOL,
    DATA,
    INT,
    OFFSET,
    POINTEE,
    POINTER,
    WIDE,
    define,
    intrinsic,
)
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.indices import (
    BASE,
    COMPONENT,
    DEST_TYPE,
    INTERP_MODE,
    IO,
    RANGE,
    SRC_TYPE,
    STREAM_ID,
    XFB,
    XFB2,
)

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Pointer, Vector

_WEIGHTS: Final = ValueType("float", WIDE, 4)
_SLOT: Final = (BASE, RANGE, COMPONENT, IO)
_PAST_THE_END: Final = "the offset is outside the variable"
_LOAD: Final[dict[str, Any]] = {
    "result": ANY,
    "indices": (*_SLOT, DEST_TYPE),
    "undefined": _PAST_THE_END,
}
_VARYING: Final[dict[str, Any]] = _LOAD | {"traits": REMOVABLE}
_STORE: Final[dict[str, Any]] = {
    "indices": (*_SLOT, SRC_TYPE, XFB, XFB2),
    "traits": HAS_WRITE_MASK,
    "writes": modes.SHADER_OUT,
    "undefined": _PAST_THE_END,
}


def _locate(
    m: Machine, op: Intrinsic, mode: int, offset: Bits, vertex: Bits | None = None
) -> Pointer:
    """By Mesa's `io location=`, or else in the variable that has this driver location."""
    slot = op[IO]
    if not slot.location or mode == modes.UNIFORM:
        if vertex is not None:
            raise m.unsupported(f"@{op.info.name} with no `io location`")
        return m.variable_slot(mode, op[BASE], offset, op[COMPONENT])
    base = op[DEST_TYPE if op.components else SRC_TYPE][0] or "float"
    component = offset.resize(64, signed=True) * 4 + op[COMPONENT]
    if vertex is None:
        return m.port(mode, slot, component, base, op)
    return m.vertex_port(mode, slot, vertex, component, base, op)


def _load(m: Machine, op: Intrinsic, offset: Bits) -> Vector:
    """Read `offset` slots past the location."""
    return m.load(_locate(m, op, op.info.reads, offset), op)


for _name in ("load_input", "load_per_primitive_input"):
    define(_name, _load, sources={"offset": OFFSET}, reads=modes.SHADER_IN, **_VARYING)
define("load_output", _load, sources={"offset": OFFSET}, reads=modes.SHADER_OUT, **_VARYING)
define(
    "load_uniform",
    _load,
    sources={"offset": OFFSET},
    reads=modes.UNIFORM,
    traits=REMOVABLE | UNIFORM,
    **_LOAD,
)


@intrinsic(sources={"weights": _WEIGHTS, "offset": OFFSET}, reads=modes.SHADER_IN, **_VARYING)
def load_interpolated_input(m: Machine, op: Intrinsic, weights: Vector, offset: Bits) -> Vector:
    """Interpolate the input that is `offset` slots past the location."""
    return m.interpolate(_locate(m, op, modes.SHADER_IN, offset), weights, op)


@intrinsic(sources={"value": DATA, "offset": OFFSET}, **_STORE)
def store_output(m: Machine, op: Intrinsic, value: Vector, offset: Bits) -> None:
    """Write the lanes in `wrmask`, `offset` slots past the location."""
    m.store(_locate(m, op, modes.SHADER_OUT, offset), value, op)


def _load_of_vertex(m: Machine, op: Intrinsic, vertex: Bits, offset: Bits) -> Vector:
    """Read `offset` slots past the location, in one of several vertices or primitives."""
    return m.load(_locate(m, op, op.info.reads, offset, vertex), op)


def _store_of_vertex(m: Machine, op: Intrinsic, value: Vector, vertex: Bits, offset: Bits) -> None:
    """`store_output` for one of several vertices or primitives."""
    m.store(_locate(m, op, modes.SHADER_OUT, offset, vertex), value, op)


_OF_VERTEX: Final = {"vertex": INT, "offset": OFFSET}
for _name, _mode in (
    ("per_vertex_input", modes.SHADER_IN),
    ("input_vertex", modes.SHADER_IN),
    ("per_vertex_output", modes.SHADER_OUT),
    ("per_primitive_output", modes.SHADER_OUT),
):
    define(f"load_{_name}", _load_of_vertex, sources=_OF_VERTEX, reads=_mode, **_VARYING)
    if _mode == modes.SHADER_OUT:
        define(f"store_{_name}", _store_of_vertex, sources={"value": DATA} | _OF_VERTEX, **_STORE)


def _barycentric(place: str, m: Machine, op: Intrinsic, at: Bits | Vector | None = None) -> Vector:
    weights = m.barycentric(place, op[INTERP_MODE], at, op.bit_size)
    return (weights + [weights[0].constant(0)])[: op.components]


def _interpolate(
    place: str, m: Machine, op: Intrinsic, input: Pointer, at: Bits | Vector | None = None
) -> Vector:
    return m.interpolate(input, m.barycentric(place, INTERP_MODE.absent, at, 32), op)


def _define_place(place: str, words: str, interpolation: str = "", **operand: ValueType) -> None:
    define(
        f"load_barycentric_{place}",
        partial(_barycentric, place),
        f"The weights that interpolate at {words}.",
        sources=operand,
        result=_WEIGHTS,
        indices=(INTERP_MODE,),
        traits=REMOVABLE | (CONVERGENT if operand else SPECULABLE),
    )
    if interpolation:
        define(
            interpolation,
            partial(_interpolate, place),
            f"Interpolate an input at {words}.",
            sources={"input": POINTER} | operand,
            result=POINTEE,
            traits=REMOVABLE | CONVERGENT,
            undefined="an index is out of range",
        )


_define_place("pixel", "the pixel's centre")
_define_place("sample", "the sample that is being shaded")
_define_place("centroid", "the centroid", "interp_deref_at_centroid")
_define_place("at_sample", "a sample", "interp_deref_at_sample", sample=INT)
_define_place("at_offset", "an offset", "interp_deref_at_offset", by=ValueType("float", WIDE, 2))


def _system_value(slot: str, base: str, m: Machine, op: Intrinsic) -> Vector:
    return m.system_value(slot, base, op)


def _define_system_values(names: str, type: ValueType, traits: int = 0) -> None:
    for name in names.split():
        define(
            f"load_{name}",
            partial(_system_value, f"SYSTEM_VALUE_{name.upper()}", type.base),
            "The system value of that name.",
            result=type,
            traits=REMOVABLE | SPECULABLE | traits,
        )


_INTEGERS: Final = ValueType("int", WIDE, 4)
_define_system_values("frag_coord point_coord sample_pos tess_coord", ValueType("float", WIDE, 4))
_define_system_values("front_face", BOOL)
_define_system_values(
    """sample_id sample_mask_in vertex_id vertex_id_zero_base instance_id view_index primitive_id
    invocation_id local_invocation_index layer_id""",
    INT,
)
_define_system_values("first_vertex base_vertex base_instance draw_id", INT, UNIFORM)
_define_system_values("local_invocation_id global_invocation_id", _INTEGERS)
_define_system_values("workgroup_id workgroup_size num_workgroups", _INTEGERS, UNIFORM)
_define_system_values("subgroup_size subgroup_id num_subgroups", INT, UNIFORM)
_define_system_values("subgroup_invocation", INT)
_define_system_values(
    "subgroup_eq_mask subgroup_ge_mask subgroup_gt_mask subgroup_le_mask subgroup_lt_mask",
    _INTEGERS,
)


@intrinsic(indices=(STREAM_ID,), reads=modes.SHADER_OUT, writes=modes.SHADER_OUT)
def emit_vertex(m: Machine, op: Intrinsic) -> None:
    """Send the outputs as a vertex, and leave them undefined."""
    m.emit_vertex(op[STREAM_ID])


@intrinsic(indices=(STREAM_ID,))
def end_primitive(m: Machine, op: Intrinsic) -> None:
    """End the strip of vertices."""
    m.end_primitive(op[STREAM_ID])
