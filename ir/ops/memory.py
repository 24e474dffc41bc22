"""Memory that is addressed in bytes, the descriptors that name buffers, and the barrier.

A store's value comes first, then any buffer, then the offset.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import (
    BUFFER,
    CONVERGENT,
    HAS_ACCESS,
    REMOVABLE,
    UNIFORM,
    ValueType,
)
from nirkit.ir.ops.atomics import ORDERING, define_atomics
from nirkit.ir.ops.define import (
    ANY,
    DATA,
    INT,
    LOAD,
    OFFSET,
    STORE,
    WIDE,
    define,
    folded,
    intrinsic,
)
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.indices import (
    ACQUIRE,
    ALIGN_MUL,
    ALIGN_OFFSET,
    BASE,
    BINDING,
    COMPONENT,
    DESC_SET,
    DESC_TYPE,
    EXECUTION_SCOPE,
    MEM_MODES,
    MEM_SEMANTICS,
    OFFSET_SHIFT,
    RANGE,
    RANGE_BASE,
)

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Pointer, Vector

_DESCRIPTOR: Final = ValueType("int", WIDE, 4, BUFFER)
_ADDRESS: Final = (BASE, OFFSET_SHIFT, ALIGN_MUL, ALIGN_OFFSET, RANGE_BASE, RANGE)
_UNBOUND: Final = "the buffer is not bound"

# For an access through a deref and a mode of memory, the intrinsic that does the same by offset.
BY_OFFSET: Final[dict[tuple[str, int], str]] = {}


def _define_space(
    mode: int, load: str, store: str = "", atomic: str = "", traits: int = HAS_ACCESS | UNIFORM
) -> None:
    """Add the accesses to one mode of memory. `traits` are those that differ between modes."""
    has_buffers = mode in (modes.UBO, modes.SSBO)
    address = {"buffer": _DESCRIPTOR, "offset": OFFSET} if has_buffers else {"offset": OFFSET}
    undefined = "the offset is out of range" + f", or {_UNBOUND}" * has_buffers

    def locate(m: Machine, op: Intrinsic, *sources: Any) -> Pointer:
        start = m.buffer(mode, folded(sources[0])) if has_buffers else m.region(mode)
        return m.at_offset(start, (sources[-1].resize(64) + op[BASE]) << op[OFFSET_SHIFT], op)

    def read(m: Machine, op: Intrinsic, *sources: Any) -> Vector:
        """Read at byte `(offset + base) << offset_shift`."""
        return m.load(locate(m, op, *sources), op)

    def write(m: Machine, op: Intrinsic, value: Vector, *sources: Any) -> None:
        """Write the lanes in `wrmask` at byte `(offset + base) << offset_shift`."""
        m.store(locate(m, op, *sources), value, op)

    both: dict[str, Any] = {"indices": _ADDRESS, "undefined": undefined}
    define(load, read, sources=address, result=ANY, traits=REMOVABLE | traits, reads=mode, **both)
    BY_OFFSET["load_deref", mode] = load
    if store:
        BY_OFFSET["store_deref", mode] = store
        traits = STORE if traits & HAS_ACCESS else STORE & ~HAS_ACCESS
        define(store, write, sources={"value": DATA} | address, traits=traits, writes=mode, **both)
    if atomic:
        BY_OFFSET["deref_atomic", mode] = atomic
        BY_OFFSET["deref_atomic_swap", mode] = f"{atomic}_swap"
        define_atomics(atomic, locate, address, reads=mode, writes=mode, **both)


_define_space(modes.PUSH_CONST, "load_push_constant", traits=UNIFORM)
_define_space(modes.UBO, "load_ubo")
_define_space(modes.SSBO, "load_ssbo", "store_ssbo", "ssbo_atomic")
_define_space(modes.SHARED, "load_shared", "store_shared", "shared_atomic")
_define_space(modes.FUNCTION_TEMP, "load_scratch", "store_scratch", traits=0)


def _define_accesses(
    space: str,
    locate: Callable[..., Pointer],
    where: str,
    sources: dict[str, ValueType],
    mode: int,
    atomic: str = "",
    indices: tuple[Any, ...] = (ALIGN_MUL, ALIGN_OFFSET),
) -> None:
    """Add `load_SPACE`; and for memory that may be written, `store_SPACE` and the atomics."""
    both: dict[str, Any] = {"indices": indices, "undefined": "that is out of range"}
    define(
        f"load_{space}",
        lambda m, op, *place: m.load(locate(m, op, *place), op),
        f"Read at {where}.",
        sources=sources,
        result=ANY,
        traits=LOAD | UNIFORM,
        reads=mode,
        **both,
    )
    if atomic:
        define(
            f"store_{space}",
            lambda m, op, value, *place: m.store(locate(m, op, *place), value, op),
            f"Write the lanes in `wrmask` at {where}.",
            sources={"value": DATA} | sources,
            traits=STORE,
            writes=mode,
            **both,
        )
        define_atomics(atomic, locate, sources, reads=mode, writes=mode, **both)


def _at_address(m: Machine, op: Intrinsic, address: Bits, offset: Bits | None = None) -> Pointer:
    address = address.resize(64)
    distance = address.constant(0) if offset is None else offset.resize(64)
    return m.at_offset(m.buffer(modes.GLOBAL, address), distance, op)


def _in_region(mode: int) -> Callable[..., Pointer]:
    return lambda m, op, offset: m.at_offset(m.region(mode), offset.resize(64) + op[BASE], op)


def _at_slot(m: Machine, op: Intrinsic, buffer: Vector, slot: Bits) -> Pointer:
    offset = (slot.resize(64) + op[BASE]) * 16 + op[COMPONENT] * (op.bit_size // 8)
    return m.at_offset(m.buffer(modes.UBO, folded(buffer)), offset, op)


_POINTER: Final = {"address": INT}
_DISPLACED: Final = _POINTER | {"displacement": INT}
_RANGED: Final = (BASE, RANGE, ALIGN_MUL, ALIGN_OFFSET)
_define_accesses("global", _at_address, "an address", _POINTER, modes.GLOBAL, "global_atomic")
_define_accesses(
    "global_constant", _at_address, "an address that nothing writes", _POINTER, modes.CONSTANT
)
_define_accesses(
    "global_constant_offset",
    _at_address,
    "their sum, which nothing writes",
    _DISPLACED,
    modes.CONSTANT,
)
_define_accesses(
    "constant",
    _in_region(modes.CONSTANT),
    "byte `offset + base` of the shader's constant data",
    {"offset": OFFSET},
    modes.CONSTANT,
    indices=_RANGED,
)
_define_accesses(
    "task_payload",
    _in_region(modes.TASK_PAYLOAD),
    "byte `offset + base` of the payload",
    {"offset": OFFSET},
    modes.TASK_PAYLOAD,
    "task_payload_atomic",
    _RANGED,
)
_define_accesses(
    "ubo_vec4",
    _at_slot,
    "`component` of the 16 bytes with number `slot + base`",
    {"buffer": _DESCRIPTOR, "slot": INT},
    modes.UBO,
    indices=(BASE, COMPONENT),
)


@intrinsic(
    sources=_DISPLACED | {"bound": INT},
    result=ANY,
    indices=(ALIGN_MUL, ALIGN_OFFSET),
    traits=LOAD | UNIFORM,
    reads=modes.CONSTANT,
    undefined="the address is not valid",
)
def load_global_constant_bounded(
    m: Machine, op: Intrinsic, address: Bits, displacement: Bits, bound: Bits
) -> Vector:
    """`load_global_constant_offset`, or zeros if that would read past `bound` bytes."""
    end = displacement.resize(64) + op.components * (op.bit_size // 8)
    outside = bound.resize(64) < end
    read = m.only_where(~outside, lambda: m.load(_at_address(m, op, address, displacement), op))
    return [select(outside, lane.constant(0), lane) for lane in read]


@intrinsic(sources={"buffer": _DESCRIPTOR}, result=INT, traits=LOAD | UNIFORM, undefined=_UNBOUND)
def get_ubo_size(m: Machine, op: Intrinsic, buffer: Vector) -> Vector:
    """The buffer's size in bytes."""
    return [m.buffer_size(m.buffer(modes.UBO, folded(buffer)), op.bit_size)]


@intrinsic(sources={"buffer": _DESCRIPTOR}, result=INT, traits=LOAD | UNIFORM, undefined=_UNBOUND)
def get_ssbo_size(m: Machine, op: Intrinsic, buffer: Vector) -> Vector:
    """The buffer's size in bytes."""
    return [m.buffer_size(m.buffer(modes.SSBO, folded(buffer)), op.bit_size)]


def _element(m: Machine, op: Intrinsic, descriptor: Bits, index: Bits) -> Vector:
    element = m.descriptor_element(descriptor, index, op.bit_size)
    return [element] + [element.constant(0)] * (op.components - 1)


@intrinsic(
    sources={"element": INT},
    result=_DESCRIPTOR,
    indices=(DESC_SET, BINDING, DESC_TYPE),
    traits=REMOVABLE | UNIFORM,
)
def vulkan_resource_index(m: Machine, op: Intrinsic, element: Bits) -> Vector:
    """Name one element of a binding."""
    mode = modes.UBO if op[DESC_TYPE] == "UBO" else modes.SSBO
    return _element(m, op, m.descriptor(mode, op[DESC_SET], op[BINDING]), element)


@intrinsic(
    sources={"resource": _DESCRIPTOR, "delta": INT},
    result=_DESCRIPTOR,
    indices=(DESC_TYPE,),
    traits=REMOVABLE | UNIFORM,
)
def vulkan_resource_reindex(m: Machine, op: Intrinsic, resource: Vector, delta: Bits) -> Vector:
    """Name the element that is `delta` further on."""
    return _element(m, op, resource[0], delta)


@intrinsic(
    sources={"resource": _DESCRIPTOR},
    result=_DESCRIPTOR,
    indices=(DESC_TYPE,),
    traits=REMOVABLE | UNIFORM,
    undefined=_UNBOUND,
)
def load_vulkan_descriptor(m: Machine, op: Intrinsic, resource: Vector) -> Vector:
    """The descriptor of that element, for a cast or a buffer access."""
    descriptor = resource[0].resize(op.bit_size)
    return [descriptor] + [descriptor.constant(0)] * (op.components - 1)


@intrinsic(
    indices=(EXECUTION_SCOPE, *ORDERING),
    traits=CONVERGENT,
    undefined="only some of the execution scope's invocations reach it",
)
def barrier(m: Machine, op: Intrinsic) -> None:
    """Wait for the execution scope, and order the memory that the indices name."""
    m.barrier(op[EXECUTION_SCOPE], op[MEM_MODES] if op[MEM_SEMANTICS] & ACQUIRE else 0)
