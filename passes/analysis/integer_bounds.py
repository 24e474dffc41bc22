"""How large an integer can be, read as unsigned, from the few operations that lead up to it."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Lanes
from nirkit.ir.core.instructions import Alu, Intrinsic
from nirkit.passes.analysis.operands import constant_lanes, resolve

_DEPTH: Final = 4  # so that a question costs constant time
_FIXED: Final = {
    "b2i8": 1,
    "b2i16": 1,
    "b2i32": 1,
    "b2i64": 1,
    "bit_count": 64,
    "extract_u8": 0xFF,
    "extract_u16": 0xFFFF,
}
# Far above what any device allows for a workgroup, and Vulkan's limit for a subgroup.
_SYSTEM_VALUES: Final = {
    "load_local_invocation_id": 0xFFFF,
    "load_local_invocation_index": 0xFFFF,
    "load_subgroup_id": 0xFFFF,
    "load_subgroup_invocation": 127,
}
_NEVER_GROWS: Final = ("u2u8", "u2u16", "u2u32", "u2u64", "ushr")
_BINARY: Final = ("iand", "ior", "umin", "umax", "iadd", "imul", "bcsel")


def upper_bound(operand: Lanes, depth: int = _DEPTH) -> int:
    """No lane is above it."""
    constants = constant_lanes(operand)
    if constants is not None:
        return max(constants)
    value = resolve(operand).value
    largest = (1 << value.bit_size) - 1
    if isinstance(value, Intrinsic):
        return min(_SYSTEM_VALUES.get(value.info.name, largest), largest)
    if not isinstance(value, Alu) or not depth:
        return largest
    return min(_bound_of(value, largest, depth - 1), largest)


def is_nonnegative(operand: Lanes) -> bool:
    return upper_bound(operand) >> operand.value.bit_size - 1 == 0


def _bound_of(alu: Alu, largest: int, depth: int) -> int:
    """A result above `largest` has wrapped, and may be anything."""
    name, srcs = alu.op.name, alu.srcs
    if name in _NEVER_GROWS:
        counts = constant_lanes(srcs[1]) if name == "ushr" else None
        least = min([count % alu.bit_size for count in counts]) if counts else 0
        return upper_bound(srcs[0], depth) >> least
    if name == "ishl":
        counts = constant_lanes(srcs[1])
        if not counts or max(counts) >= alu.bit_size:
            return largest
        return upper_bound(srcs[0], depth) << max(counts)
    if name == "umod":
        divisors = constant_lanes(srcs[1])  # hardware may give anything for a divisor of 0
        return max(divisors) - 1 if divisors and min(divisors) else largest
    if name not in _BINARY:
        return _FIXED.get(name, largest)
    a, b = upper_bound(srcs[-2], depth), upper_bound(srcs[-1], depth)
    if name in ("iand", "umin"):
        return min(a, b)
    if name == "ior":
        return (1 << max(a, b).bit_length()) - 1
    return a + b if name == "iadd" else a * b if name == "imul" else max(a, b)
