"""How a topic adds an intrinsic to the table, and the types that its entries are written with.

A meaning takes the `Machine`, the instruction, and then a value for each source: a pointer for a
deref, a `Bits` for a type of one lane, and otherwise a list of them. It returns a list, or nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final, TypeVar

from nirkit.ir.core import op_info
from nirkit.ir.core.index import Index
from nirkit.ir.core.op_info import HAS_ACCESS, HAS_WRITE_MASK, REMOVABLE, OpInfo, ValueType
from nirkit.ir.ops.domain import Bits

Meaning = TypeVar("Meaning", bound=Callable[..., Any])

DEFINED: Final[dict[str, OpInfo]] = {}

LOAD: Final = REMOVABLE | HAS_ACCESS
STORE: Final = HAS_ACCESS | HAS_WRITE_MASK

WIDE: Final = (16, 32, 64)
POINTER: Final = ValueType("deref", role=op_info.POINTER)
HANDLE: Final = ValueType("deref", role=op_info.HANDLE)
BINDLESS: Final = ValueType("int", WIDE, role=op_info.BINDLESS)
OFFSET: Final = ValueType("int", (8, *WIDE), 1, op_info.OFFSET)
DATA: Final = ValueType("any", role=op_info.DATA)
ANY: Final = ValueType("any")
POINTEE: Final = ValueType("any", like=op_info.POINTEE)
INT: Final = ValueType("int", (8, *WIDE), 1)
INTS: Final = ValueType("int", (8, *WIDE))
FLOAT: Final = ValueType("float", WIDE, 1)
FLOATS: Final = ValueType("float", WIDE)
BOOL: Final = ValueType("bool", (1, 32), 1)


def folded(descriptor: list[Bits]) -> Bits:
    """One number for all the lanes of a driver's descriptor; just the first if the rest are 0."""
    number = descriptor[-1]
    for lane in reversed(descriptor[:-1]):
        number = number * 101 + lane
    return number


def define(
    name: str,
    meaning: Callable[..., Any] | None,
    doc: str = "",
    *,
    sources: dict[str, ValueType] | None = None,
    result: ValueType | None = None,
    indices: tuple[Index[Any], ...] = (),
    traits: int = 0,
    reads: int = 0,
    writes: int = 0,
    undefined: str = "",
) -> OpInfo:
    """Add an intrinsic. `doc` defaults to the meaning's docstring; `OpInfo` explains the rest."""
    doc = doc or meaning.__doc__ or ""
    DEFINED[name] = OpInfo(
        name, sources or {}, result, indices, traits, reads, writes, undefined, meaning, doc
    )
    return DEFINED[name]


def intrinsic(**entry: Any) -> Callable[[Meaning], Meaning]:
    """Add the decorated function as the intrinsic of its name. The arguments are `define`'s."""

    def add(meaning: Meaning) -> Meaning:
        define(meaning.__name__, meaning, **entry)
        return meaning

    return add
