"""The record that describes one intrinsic or texture operation. The entries are in `ir/ops`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Final

from nirkit.ir.core.index import Index

# Traits, as bits. An operation that lacks one gets the cautious treatment.
REMOVABLE: Final = 1 << 0  # it may go when its result is unused
CONVERGENT: Final = 1 << 1  # it depends on which other invocations run it
SPECULABLE: Final = 1 << 2  # it may run where it would not have, if its derefs are safe to read
LOADS: Final = 1 << 3  # it reads through its last deref source
STORES: Final = 1 << 4  # it writes through its first source, a deref
ENDS: Final = 1 << 5  # it may end or demote the invocation
HAS_RESULT: Final = 1 << 6
HAS_ACCESS: Final = 1 << 7
HAS_WRITE_MASK: Final = 1 << 8
ATOMIC: Final = 1 << 9
UNIFORM: Final = 1 << 10  # a subgroup that agrees on the sources agrees on the result
ALWAYS_UNIFORM: Final = 1 << 11  # it agrees whatever the sources are, unless split into clusters

# What a source is for.
POINTER: Final = "pointer"  # a deref of data
HANDLE: Final = "handle"  # a deref of an image, a texture or a sampler
BINDLESS: Final = "bindless"  # a number or a descriptor that names one of those
BUFFER: Final = "buffer"  # a descriptor, or the index of a block
OFFSET: Final = "offset"
DATA: Final = "data"  # what is written to memory
CONDITION: Final = "condition"
OPERAND: Final = "operand"

# What a value may take its shape from.
POINTEE: Final = "what the first source points to"
FIRST_SOURCE: Final = "the first source"
RESULT: Final = "the result"

_UNSET: Final = ("0", "0x0", "none", "false")


class ValueType:
    """What a source or a result must be.

    `base` is "float", "int", "bool", "any" (bits that are only moved) or "deref". No `bit_sizes`
    means any, and `lanes` is the most that it may have. With `like`, it has that other's shape.
    """

    def __init__(
        self,
        base: str,
        bit_sizes: tuple[int, ...] = (),
        lanes: int = 16,
        role: str = OPERAND,
        like: str = "",
    ) -> None:
        self.base = base
        self.bit_sizes = bit_sizes
        self.lanes = lanes
        self.role = role
        self.like = like
        self.is_deref: bool = base == "deref"


class OpInfo:
    """An intrinsic or a texture operation. There is one object for each: compare with `is`.

    An intrinsic has all of `sources`, in order. A texture operation names each source that it has,
    and needs only those in `required`.
    """

    def __init__(
        self,
        name: str,
        sources: dict[str, ValueType],
        result: ValueType | None,
        indices: tuple[Index[Any], ...],
        traits: int,
        reads: int,
        writes: int,
        undefined: str,
        meaning: Callable[..., Any] | None,
        doc: str,
        required: tuple[str, ...] = (),
        known: bool = True,
    ) -> None:
        self.name = name
        self.sources = sources
        self.source_types: list[ValueType] = list(sources.values())
        self.required = required
        self.result = result
        self.indices: dict[str, Index[Any]] = {index.key: index for index in indices}
        self.traits: int = traits if result is None else traits | HAS_RESULT
        # The modes of memory that it reaches other than through `LOADS` and `STORES`.
        self.reads = reads
        self.writes = writes
        # When running it is undefined behaviour, in words. The meaning's machine detects it.
        self.undefined = undefined
        # Takes a `Machine`, the instruction and its sources. None if it cannot be run.
        self.meaning = meaning
        self.doc = doc
        self.known = known
        # How many sources are derefs; they come first.
        self.derefs: int = len([type for type in self.source_types if type.is_deref])
        self.data: int = self.position(DATA)

    def position(self, role: str) -> int:
        """Of the first source with this role; -1 if there is none."""
        for position, type in enumerate(self.source_types):
            if type.role == role:
                return position
        return -1

    def index(self, key: str) -> Index[Any] | None:
        """The index that prints with this key. Some print their value in brackets: `xfb(...)`."""
        return self.indices.get(key.partition("(")[0])

    def unread(self, indices: dict[str, str]) -> str:
        """The first thing that `indices` set and the meaning does not read, or "".

        Such an instruction is kept as written, but nothing may run it or emit code for it.
        """
        for key, text in indices.items():
            index = self.index(key)
            if index is not None:
                rest = index.unread(text)
            else:
                # Access words that we have no bit for stay here, and only advise an optimiser.
                rest = "" if text in _UNSET or key == "access" else f"{key}={text}".rstrip("=")
            if rest:
                return rest
        return ""

    def __repr__(self) -> str:
        return f"<operation {self.name}>"
