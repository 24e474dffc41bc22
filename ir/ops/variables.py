"""Accesses through derefs, and a function's parameters."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from nirkit.ir.core import op_info
from nirkit.ir.core.op_info import (
    HAS_ACCESS,
    LOADS,
    REMOVABLE,
    SPECULABLE,
    STORES,
    UNIFORM,
    ValueType,
)
from nirkit.ir.ops.atomics import define_atomics
from nirkit.ir.ops.define import ANY, INT, LOAD, POINTEE, POINTER, STORE, intrinsic
from nirkit.ir.ops.indices import PARAM_IDX

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Pointer, Vector

_BAD_POINTER: Final = "an index is out of range, or the buffer is not bound"


@intrinsic(
    sources={"source": POINTER},
    result=POINTEE,
    traits=LOAD | LOADS | SPECULABLE,
    undefined=_BAD_POINTER,
)
def load_deref(m: Machine, op: Intrinsic, source: Pointer) -> Vector:
    """Read one scalar or vector."""
    return m.load(source, op)


@intrinsic(
    sources={"target": POINTER, "value": ValueType("any", role=op_info.DATA, like=op_info.POINTEE)},
    traits=STORE | STORES,
    undefined=_BAD_POINTER,
)
def store_deref(m: Machine, op: Intrinsic, target: Pointer, value: Vector) -> None:
    """Write the lanes in `wrmask` of one scalar or vector."""
    m.store(target, value, op)


@intrinsic(
    sources={"target": POINTER, "source": POINTER},
    traits=HAS_ACCESS | LOADS | STORES,
    undefined=_BAD_POINTER,
)
def copy_deref(m: Machine, op: Intrinsic, target: Pointer, source: Pointer) -> None:
    """Copy a value of any type. The two sides may overlap."""
    m.copy(target, source)


define_atomics(
    "deref_atomic",
    lambda m, op, target: target,
    {"target": POINTER},
    traits=LOADS | STORES,
    result=POINTEE,
    undefined=_BAD_POINTER,
)


@intrinsic(sources={"array": POINTER}, result=INT, traits=LOAD | UNIFORM, undefined=_BAD_POINTER)
def deref_buffer_array_length(m: Machine, op: Intrinsic, array: Pointer) -> Vector:
    """How many elements of a runtime array its buffer holds."""
    return [m.array_length(array, op.bit_size)]


@intrinsic(result=ANY, indices=(PARAM_IDX,), traits=REMOVABLE | SPECULABLE)
def load_param(m: Machine, op: Intrinsic) -> Vector | Pointer:
    """An argument of the function."""
    return m.argument(op[PARAM_IDX])
