"""What the meanings of intrinsics and texture operations are written in, beside `Domain`.

A machine runs a set of invocations in step, and a `Bits` holds one lane of a value for all of them.
Effects apply to the active invocations only. A meaning never branches on a value: it uses `select`,
or `only_where`. Where a method takes `op`, the instruction gives the shape of the result, the write
mask and the access qualifiers.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias, TypeVar

from nirkit.ir.ops.domain import Bits, Domain

if TYPE_CHECKING:
    from nirkit.ir.core.index import IoSlot
    from nirkit.ir.core.instructions import Alu, Intrinsic, Tex
    from nirkit.ir.core.opcode import Opcode

T = TypeVar("T")

Vector: TypeAlias = list[Bits]
# Whatever a machine uses for a place in memory, or for an image, a texture or a sampler.
Pointer: TypeAlias = Any
# A texture operation's sources other than its texture and sampler, by name.
Operands: TypeAlias = Mapping[str, Vector]
# The new contents of memory, from the old and an atomic's operands. It works in any domain.
Update: TypeAlias = Callable[..., Bits]


class Machine(Protocol):
    @property
    def domain(self) -> Domain: ...
    @property
    def stage(self) -> str: ...
    @property
    def subgroup_size(self) -> int: ...

    # Values.
    def compute(self, op: Opcode, sources: Sequence[Vector], alu: Alu | None = None) -> Vector:
        """An ALU operation. `alu` is the instruction, unless an intrinsic's meaning asks for it."""

    def undefined(self, bits: int) -> Bits: ...
    def argument(self, index: int) -> Vector | Pointer:
        """Of the function that is running."""

    def seeded(self, op: Alu | Intrinsic, sources: list[Vector]) -> Vector:
        """For what has no meaning: any function of its name, its indices and its sources.

        An entry of the table that is not uniform is a function of the invocation too.
        """

    def record(self, label: str, values: list[Vector], types: list[str]) -> None:
        """An effect outside the shader, which is a result. `types` only say how to show it."""

    def unsupported(self, what: str) -> Exception:
        """The error to raise for something that has no model."""

    # Memory. An access through a pointer that is out of range is undefined behaviour.
    def load(self, pointer: Pointer, op: Intrinsic, lanes: int = 0) -> Vector:
        """`lanes` says how many to read, if that is not all of the result's."""

    def store(self, pointer: Pointer, value: Vector, op: Intrinsic) -> None: ...
    def copy(self, target: Pointer, source: Pointer) -> None:
        """Read all of `source`, and then write it."""

    def atomic(self, pointer: Pointer, update: Update, operands: Vector, op: Intrinsic) -> Bits:
        """Update one scalar for each invocation in turn, and give what it held before."""

    def barrier(self, execution_scope: str, modes: int) -> None:
        """Wait for the scope's invocations, and see what they wrote in these modes."""

    def region(self, mode: int) -> Pointer:
        """The start of push constants, constant data, the payload, shared or scratch memory."""

    def storage_of(self, owner: Intrinsic, size: int) -> Pointer:
        """The start of `size` bytes that each invocation has for itself, in this call."""

    def buffer(self, mode: int, descriptor: Bits) -> Pointer:
        """The start of a buffer. A small number is the index of one of OpenGL's blocks.

        For global memory, `descriptor` is an address, and this is the place that it names.
        """

    def at_offset(self, start: Pointer, offset: Bits, op: Intrinsic) -> Pointer:
        """What `op` moves, at a signed 64-bit number of bytes from `start`."""

    def buffer_size(self, start: Pointer, bits: int) -> Bits: ...
    def array_length(self, array: Pointer, bits: int) -> Bits: ...
    def descriptor(self, mode: int, descriptor_set: int, binding: int) -> Bits: ...
    def descriptor_element(self, descriptor: Bits, index: Bits, bits: int) -> Bits:
        """The descriptor that lies `index` further on in the same binding."""

    # Inputs and outputs.
    def port(self, mode: int, slot: IoSlot, component: Bits, base: str, op: Intrinsic) -> Pointer:
        """A signed 64-bit number of components past the start of `slot`, with four to a slot."""

    def vertex_port(
        self, mode: int, slot: IoSlot, vertex: Bits, component: Bits, base: str, op: Intrinsic
    ) -> Pointer:
        """The same, in one of several vertices or primitives."""

    def variable_slot(self, mode: int, location: int, slot: Bits, component: int) -> Pointer:
        """`slot` slots past a driver location, in the variable that has that location."""

    def system_value(self, slot: str, base: str, op: Intrinsic) -> Vector: ...
    def barycentric(self, place: str, mode: str, at: Bits | Vector | None, bits: int) -> Vector:
        """Three weights. `place` is "pixel", "centroid", "sample", "at_sample" or "at_offset"."""

    def interpolate(self, input: Pointer, weights: Vector, op: Intrinsic) -> Vector: ...
    def emit_vertex(self, stream: int) -> None: ...
    def end_primitive(self, stream: int) -> None: ...

    # Invocations.
    def only_where(self, condition: Bits, action: Callable[[], T]) -> T:
        """Do it with only those active for which the 1-bit condition is set."""

    def undefined_if(self, condition: Bits, what: str) -> None:
        """From here on, the behaviour of those invocations is undefined."""

    def terminate(self, condition: Bits) -> None: ...
    def demote(self, condition: Bits) -> None: ...
    def is_helper(self) -> Bits: ...
    def invocation(self) -> Bits:
        """Each one's number among those that run in step. A quad of pixels is four in a row."""

    def subgroup_invocation(self) -> Bits:
        """Each one's 32-bit number within its subgroup."""

    def peer(self, member: Bits) -> Bits:
        """That member of each one's subgroup, as `invocation` numbers it.

        Where there is no such member, it is a number that is never active and may still be read.
        """

    def is_active(self, invocation: Bits) -> Bits: ...
    def value_in(self, invocation: Bits, value: Vector) -> Vector:
        """What `value` is in another invocation."""

    # Images and textures.
    def texel(
        self, op: Intrinsic, image: Pointer, at: Vector, sample: Bits, level: Bits
    ) -> tuple[Pointer, Bits]:
        """A storage image's texel, and whether it is outside the image and so out of range."""

    def texture(self, index: int, element: Bits, op: Tex) -> Pointer:
        """The texture that a lowered instruction names by number."""

    def image(self, handle: Bits, op: Intrinsic | Tex) -> Pointer:
        """The image or texture that a run-time number names."""

    def sample(self, texture: Pointer, sampler: Pointer, operands: Operands, op: Tex) -> Vector:
        """`sampler` is a number if the instruction is lowered."""

    def gather(
        self, texture: Pointer, sampler: Pointer, operands: Operands, channel: int, op: Tex
    ) -> Vector: ...
    def level_of_detail(
        self, texture: Pointer, sampler: Pointer, operands: Operands, op: Tex
    ) -> Vector: ...
    def fetch(self, texture: Pointer, operands: Operands, op: Tex) -> Vector: ...
    def extent(self, image: Pointer, level: Bits, op: Intrinsic | Tex) -> Vector:
        """The width, height and depth that it has, and then its layers if it is an array."""

    def level_count(self, texture: Pointer, op: Tex) -> Vector: ...
    def sample_count(self, image: Pointer, op: Intrinsic | Tex) -> Vector: ...
