"""What a compiled shader and its caller agree on. `header.py` writes the same for C."""

from __future__ import annotations

import ctypes
from collections.abc import Callable
from ctypes import c_uint32, c_uint64, c_void_p
from dataclasses import dataclass, field
from typing import Final

from nirkit.ir.core.layout import Shape
from nirkit.ir.exec.interface.slots import Key

MAX_LEVELS: Final = 16
MAX_BUFFER_BYTES: Final = (1 << 31) - 1  # offsets have 32 bits; the rest of a buffer is not seen
VERTICES_PER_UNIT: Final = 128

# What the entry point returns.
OK, OUT_OF_RANGE, OUT_OF_STEPS, UNDEFINED, BAD_LAUNCH, OUT_OF_MEMORY = range(6)
STATUSES: Final = "OK OUT_OF_RANGE OUT_OF_STEPS UNDEFINED BAD_LAUNCH OUT_OF_MEMORY".split()


class Buffer(ctypes.Structure):
    """A buffer, a texture, an image, or one scalar of the inputs or outputs."""

    _fields_ = (
        ("data", c_void_p),
        ("size", c_uint64),
        *[(name, c_uint32) for name in ("width", "height", "depth", "layers", "levels")],
        ("level_start", c_uint32 * MAX_LEVELS),
        ("marks", c_void_p),
    )


class Launch(ctypes.Structure):
    _fields_ = (
        ("buffers", c_void_p),
        ("push_constants", Buffer),
        ("size", c_uint32 * 3),
        ("step_limit", c_uint64),
        ("find", c_void_p),
        ("context", c_void_p),
    )


class Failure(ctypes.Structure):
    _fields_ = tuple((name, c_uint32) for name in ("line", "invocation", "site", "value", "buffer"))


Find: Final = ctypes.CFUNCTYPE(c_void_p, c_void_p, c_uint32, c_uint32)
Entry: Final = ctypes.CFUNCTYPE(ctypes.c_int, c_void_p, c_uint64, c_uint64, c_void_p)


@dataclass(frozen=True)
class Port:
    """One scalar of the inputs or outputs, which the caller holds for every invocation."""

    key: Key
    name: str
    base: str
    bits: int
    is_input: bool

    @property
    def stored_bits(self) -> int:
        return max(self.bits, 8)


DISCARDED: Final = Port(("discarded", 0), "discarded", "bool", 1, False)


@dataclass(frozen=True)
class Options:
    """How to compile. The defaults are those of `nir-codegen`."""

    robust: bool = False
    # Record each store's bit size in the `marks` of its bytes, but in the buffers of `unmarked`.
    marks: bool = False
    unmarked: frozenset[int] = frozenset()
    given: frozenset[Key] = frozenset()  # built-ins that the caller supplies
    libm: bool = False


@dataclass
class Program:
    """A module, and what its caller must know."""

    name: str
    stage: str
    text: str = ""
    # What `Launch.buffers` holds: resources by their numbers, and ports.
    slots: list[int | Port] = field(default_factory=list)
    push_constants: int = 0  # their number, if they are read
    finds: bool = False  # it calls `Launch.find`
    pointees: list[Shape] = field(default_factory=list)  # by `find`'s last argument, from 1
    # For each `Failure.site`, what the invocation did, from its `value` and `buffer`.
    sites: list[Callable[[int, int], str]] = field(default_factory=list)
    output_types: dict[Key, str] = field(default_factory=dict)  # of those that are lowered


def unit_count(stage: str, size: tuple[int, int, int]) -> int:
    """A launch is run in ranges of workgroups, of pairs of rows, or of batches of vertices."""
    if stage == "compute":
        return size[0] * size[1] * size[2]
    return -(-size[1] // 2) if stage == "fragment" else -(-size[0] // VERTICES_PER_UNIT)
