"""What the atomics on variables, buffers, shared memory and images have in common."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core.index import Index
from nirkit.ir.core.op_info import ATOMIC, DATA, HAS_ACCESS, RESULT, ValueType
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.define import WIDE, define
from nirkit.ir.ops.domain import Bits, apply, select
from nirkit.ir.ops.indices import ATOMIC_OP, MEM_MODES, MEM_SEMANTICS, MEMORY_SCOPE, SPIRV_SEMANTICS

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Pointer, Update, Vector

ORDERING: Final = (MEMORY_SCOPE, MEM_SEMANTICS, MEM_MODES, SPIRV_SEMANTICS)

_ARITHMETIC: Final = "iadd imin umin imax umax iand ior ixor fadd fmin fmax".split()
_OPERAND: Final = ValueType("any", role=DATA, like=RESULT)


def atomic_operation(op: Intrinsic) -> str:
    """The one that swaps is all that an atomic with two operands can be, so it may go unsaid."""
    return op[ATOMIC_OP] or ("cmpxchg" if "expected" in op.info.sources else "")


def _update(name: str, operands: int) -> Update | None:
    if operands == 2:
        return _compare_and_swap if name == "cmpxchg" else None
    if name in _ARITHMETIC:
        return lambda old, value: apply(OPCODES[name], [[old], [value]])[0].as_bits()
    return (lambda old, value: value) if name == "xchg" else None


def _compare_and_swap(old: Bits, expected: Bits, value: Bits) -> Bits:
    return select(old.equals(expected), value, old)


def define_atomics(
    name: str,
    locate: Callable[..., Pointer],
    sources: dict[str, ValueType],
    indices: tuple[Index[Any], ...] = (),
    traits: int = 0,
    result: ValueType | None = None,
    **entry: Any,
) -> None:
    """Add `name` and `name_swap`. `locate` gets the machine, the instruction and `sources`."""

    def meaning(m: Machine, op: Intrinsic, *values: Any) -> Vector:
        operands = [operand[0] for operand in values[len(sources) :]]
        update = _update(atomic_operation(op), len(operands))
        if update is None:
            raise m.unsupported(f"the atomic operation '{atomic_operation(op)}'")
        if op.components != 1:
            raise m.unsupported("an atomic operation on a vector")
        return [m.atomic(locate(m, op, *values[: len(sources)]), update, operands, op)]

    entry |= {
        "result": result or ValueType("any", (8, *WIDE)),
        "indices": (*indices, ATOMIC_OP, *ORDERING),
        "traits": traits | ATOMIC | HAS_ACCESS,
    }
    doc = "Combine what is there with `value`, and give what was there."
    define(name, meaning, doc, sources=sources | {"value": _OPERAND}, **entry)
    doc = "Store `value` if `expected` is there, and give what was there."
    operands = {"expected": _OPERAND, "value": _OPERAND}
    define(f"{name}_swap", meaning, doc, sources=sources | operands, **entry)
