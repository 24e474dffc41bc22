"""Textures and images. `ir/exec/filtering.py` says how they are read; this finds their texels."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from nirkit.backend.llvm.code import Term
from nirkit.backend.llvm.interface import MAX_LEVELS, Buffer
from nirkit.backend.llvm.machine.buffers import Buffers
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.pointer import Pointer, known_value
from nirkit.backend.llvm.machine.ports import Ports
from nirkit.backend.llvm.machine.spaces import check_indices
from nirkit.ir.core.instructions import Intrinsic, Tex
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.types import Image, numeric
from nirkit.ir.exec import filtering
from nirkit.ir.exec.filtering import TEXEL_BYTES, Lookup
from nirkit.ir.exec.lowered import moved_value
from nirkit.ir.ops.domain import Bits, Float, select
from nirkit.ir.ops.machine import Operands, Vector


class _Texels:
    def __init__(self, machine: Buffers, type: Image, record: Bits) -> None:
        self._m = machine
        self._record = record
        self.type = type
        sides = (Buffer.width, Buffer.height, Buffer.depth)[: filtering.axes_of(type)]
        *self.sides, self.layers, self.level_count = (
            machine.field(record, field) for field in (*sides, Buffer.layers, Buffer.levels)
        )

    def start(self, level: Bits) -> Bits:
        if known_value(level) == 0:
            return level
        entry = self._record + ((level & MAX_LEVELS - 1) * 4).resize(64)
        return self._m.dispatch.field(entry, Buffer.level_start, 32)

    def read(self, index: Bits) -> list[Bits]:
        """Every lane reads, active or not, so each is kept within the texture's bytes."""
        m = self._m
        count = m.size_of(self._record) >> 4
        data = select(count.equals(0), m.addresses.zeros(), m.field(self._record, Buffer.data))
        last = select(count.equals(0), count, count - 1)
        offset = select(index < last, index, last) * TEXEL_BYTES
        return m.addresses.load_texels(data, offset)

    def if_any(
        self, condition: Bits, action: Callable[[], list[Float]], otherwise: list[Float]
    ) -> list[Float]:
        code = self._m.code
        variables = [code.holding(each.term, bool(condition.term.lanes)) for each in otherwise]
        with code.when(code.any(condition.term)):
            for variable, value in zip(variables, action(), strict=True):
                code.set(variable, value.term)
        return [Float(condition.domain, code.get(variable), 64) for variable in variables]


def _type_of(handle: Pointer) -> Image:
    if not isinstance(handle.shape.type, Image):
        raise unsupported("a texture operation on something that is not an image")
    return handle.shape.type


class Textures(Ports):
    def texel(
        self, op: Intrinsic, image: Pointer, at: Vector, sample: Bits, level: Bits
    ) -> tuple[Pointer, Bits]:
        """An image here has one level, which stands for all."""
        if moved_value(op).bit_size != 32:
            raise unsupported(f"{moved_value(op).bit_size}-bit accesses to images")
        texels = _Texels(self, _type_of(image), self.record_of(image.number))
        sample, *at = (each.resize(32, signed=True) for each in (sample, *at))
        if texels.type.dim == "SubpassData":
            for axis, side in enumerate(texels.sides[: len(at)]):
                pixel = self.input(("FragCoord", axis), "gl_FragCoord", "float", 32)
                at[axis] = filtering.subpass_coordinate(at[axis], pixel, side)
        index, outside = filtering.locate_texel(texels, at, sample, self.number(0))
        pointer = image.stepped(
            index, TEXEL_BYTES, self.resources.bytes.shape(numeric("uint", 32, 4))
        )
        return pointer.unless(outside, index, f"a texel of {image.name}"), outside

    def image(self, handle: Bits, op: Intrinsic | Tex) -> Pointer:
        raise unsupported("an image that a driver's handle names")

    def texture(self, index: int, element: Bits, op: Tex) -> Pointer:
        first = self.resources.texture_at_index(index, filtering.guessed_type(op))
        type = self.resources.binding(first).image
        assert type is not None
        pointer = self.start_of(self.heap, Shape(type, 1, 1), f"texture{index}")
        return replace(pointer, number=element.resize(32, signed=True) + first)

    def sample(self, texture: Pointer, sampler: object, operands: Operands, op: Tex) -> Vector:
        # Level 0 is what no level gives, with less work.
        operands = {
            role: lanes
            for role, lanes in operands.items()
            if role not in ("lod", "bias") or known_value(lanes[0]) != 0
        }
        return self._look_up("sample", texture, operands, op, partial(filtering.sample, op))

    def gather(
        self, texture: Pointer, sampler: object, operands: Operands, channel: int, op: Tex
    ) -> Vector:
        lookup = partial(filtering.gather, channel)
        return self._look_up(f"gather{channel}", texture, operands, op, lookup)

    def level_of_detail(
        self, texture: Pointer, sampler: object, operands: Operands, op: Tex
    ) -> Vector:
        return self._look_up("", texture, {}, op, filtering.level_of_detail)

    def fetch(self, texture: Pointer, operands: Operands, op: Tex) -> Vector:
        return self._look_up("", texture, operands, op, filtering.fetch)

    def extent(self, image: Pointer, level: Bits, op: Intrinsic | Tex) -> Vector:
        return self._look_up("", image, {"lod": [level]}, op, filtering.extent)

    def level_count(self, texture: Pointer, op: Tex) -> Vector:
        return self._look_up("", texture, {}, op, filtering.level_count)

    def sample_count(self, image: Pointer, op: Intrinsic | Tex) -> Vector:
        return self._look_up("", image, {}, op, partial(filtering.sample_count, op))

    def _look_up(
        self, name: str, handle: Pointer, sources: Operands, op: Intrinsic | Tex, lookup: Lookup
    ) -> Vector:
        """With a `name` it is long, and becomes a function that like lookups share."""
        type, skipped = _type_of(handle), check_indices(self, handle, writing=False)

        def write(record: Term, *terms: Term) -> list[Term]:
            texels, lanes = _Texels(self, type, self.bits_of(record)), map(self.bits_of, terms)
            operands = {
                role: [filtering.operand(op, role, next(lanes)) for _ in source]
                for role, source in sources.items()
            }
            return [lane.term for lane in filtering.result(texels, lookup(texels, operands), op)]

        terms = [self.record_of(handle.number).term]
        terms += [lane.term for source in sources.values() for lane in source]
        key = type, op.bit_size, op.components, *[(r, len(v)) for r, v in sources.items()]
        results = self.code.outlined(name, key, terms, write) if name else write(*terms)
        return [select(skipped, self.undefined(op.bit_size), self.bits_of(t)) for t in results]
