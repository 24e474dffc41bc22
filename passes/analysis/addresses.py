"""Which bytes a lowered load or store reaches, and whether two may overlap.

An offset is read as a sum of multiples of values, plus a constant. Two accesses whose sums differ
only in the constant share a `Region`, and are then a known distance apart. An output counts 16
bytes to a slot and 4 to a component.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import RESTRICT
from nirkit.ir.core.flags import NO_UNSIGNED_WRAP
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, Tex
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.op_info import OpInfo
from nirkit.ir.core.shader import Shader
from nirkit.ir.ops.effects import is_plain, may_end_invocation, read_modes, written_modes
from nirkit.ir.ops.indices import BASE, BINDING, COMPONENT, DESC_SET, IO, OFFSET_SHIFT
from nirkit.ir.ops.intrinsics import INTRINSICS, LOAD_DESCRIPTOR, RESOURCE_INDEX, unread_part
from nirkit.passes.analysis.aliasing import implicitly_ordered_modes, space_of
from nirkit.passes.analysis.integer_bounds import upper_bound
from nirkit.passes.analysis.lanes import Scalar, origin

_DEPTH: Final = 6  # of the sums that are looked into, so that an access costs constant time
_SLOT_BYTES: Final = 16


def _entries(names: str) -> frozenset[OpInfo]:
    return frozenset([INTRINSICS[name] for name in names.split()])


# The last source of each is its offset or address.
BYTE_ACCESSES: Final = _entries(
    """load_ubo load_push_constant load_ssbo store_ssbo load_shared store_shared load_scratch
    store_scratch load_global load_global_constant store_global"""
)
LOWERED_ACCESSES: Final = BYTE_ACCESSES | _entries("load_output store_output")


class Region:
    """Offsets from one unknown place. `binding` names its buffer, if that is a constant.

    The place is a multiple of `alignment` from the start of its memory; 0 if it is that start.
    """

    def __init__(self, mode: int, binding: object, alignment: int) -> None:
        self.space = space_of(mode)
        self.binding = binding
        self.alignment = alignment


class Span:
    """One access: its lanes lie `stride` bytes apart from `start`, and `mask` says which count."""

    def __init__(self, instr: Intrinsic, region: Region, start: int) -> None:
        self.instr = instr
        self.region = region
        self.start = start
        self.is_store: bool = instr.components == 0
        self.value: Instr = instr.srcs[0].value if self.is_store else instr
        self.stride: int = self.value.bit_size // 8 if instr.info in BYTE_ACCESSES else 4
        self.mask: int = instr.write_mask if self.is_store else (1 << instr.components) - 1
        self.end: int = start + self.stride * self.value.components

    def lanes(self) -> list[tuple[int, int]]:
        """Each lane that it reaches, with its first byte."""
        lanes = [lane for lane in range(self.value.components) if self.mask >> lane & 1]
        return [(lane, self.start + lane * self.stride) for lane in lanes]

    def may_overlap(self, other: Span, start: int, end: int) -> bool:
        """Whether it may reach the bytes of `other` from `start` to `end`."""
        own, theirs = self.region, other.region
        if own is theirs:
            if self.start >= end or start >= self.end:
                return False
            return any([at < end and start < at + self.stride for _, at in self.lanes()])
        if not own.space & theirs.space:
            return False
        if own.binding is None or theirs.binding is None or own.binding == theirs.binding:
            return True
        is_restricted = (self.instr.access.bits | other.instr.access.bits) & RESTRICT != 0
        return not is_restricted and own.space != modes.SHADER_OUT


class Addresses:
    """With `robust`, an offset that is out of range must stay so, so no sum may wrap unseen."""

    def __init__(self, robust: bool = False) -> None:
        self._robust = robust
        self._regions: dict[object, Region] = {}

    def span(self, instr: Instr) -> Span | None:
        """None unless it is a plain lowered load or store."""
        if not isinstance(instr, Intrinsic) or instr.info not in LOWERED_ACCESSES:
            return None
        bits = instr.bit_size or instr.srcs[0].value.bit_size
        if bits < 8 or not is_plain(instr) or unread_part(instr):
            return None
        offset, mode = instr.srcs[-1].value, instr.info.reads | instr.info.writes
        terms: dict[Scalar, int] = {}
        constant = self._add(terms, (offset, 0), 1, _DEPTH)
        constant = bits_to_signed(constant % (1 << offset.bit_size), offset.bit_size)
        if instr.info not in BYTE_ACCESSES:
            return None if bits > 32 else self._output(instr, terms, constant)
        resource: object = None
        binding: object = None
        if len(instr.srcs) - (instr.components == 0) > 1:
            binding = _binding(instr.srcs[-2].value)
            resource = instr.srcs[-2].value if binding is None else binding
        shift = instr[OFFSET_SHIFT]
        region = self._region(mode, (resource, shift), binding, terms, shift)
        return Span(instr, region, (constant + instr[BASE]) << shift)

    def _output(self, instr: Intrinsic, terms: dict[Scalar, int], constant: int) -> Span:
        slot = instr[IO]
        name = (slot.location or instr[BASE], slot.dual_source, slot.high_half)
        # An offset from one location may reach the next, so only a bare location is sure to differ.
        binding = slot.location if slot.location and not terms and not constant else None
        region = self._region(modes.SHADER_OUT, (name, binding), binding, terms, 0)
        return Span(instr, region, constant * _SLOT_BYTES + instr[COMPONENT] * 4)

    def _region(
        self, mode: int, name: object, binding: object, terms: dict[Scalar, int], shift: int
    ) -> Region:
        key = (mode, name, frozenset(terms.items()))
        found = self._regions.get(key)
        if found is None:
            least = min([factor & -factor for factor in terms.values() if factor], default=0)
            found = self._regions[key] = Region(mode, binding, least << shift)
        return found

    def _add(self, terms: dict[Scalar, int], scalar: Scalar, factor: int, depth: int) -> int:
        """Add `factor` times the scalar to the terms, and give its constant part."""
        value, lane = origin(scalar[0], scalar[1])
        if isinstance(value, Const):
            return factor * value.values[lane]
        if isinstance(value, Alu) and depth and len(value.srcs) == 2 and not value.op.result_size:
            name = value.op.name
            a, b = [origin(src.value, src.swizzle[lane]) for src in value.srcs]
            if name == "imul" and isinstance(a[0], Const):
                a, b = b, a
            if name == "iadd" and (not self._robust or never_wraps(value, lane)):
                first = self._add(terms, a, factor, depth - 1)
                return first + self._add(terms, b, factor, depth - 1)
            known = b[0]
            if name in ("imul", "ishl") and isinstance(known, Const) and not self._robust:
                by = known.values[b[1]]
                by = by if name == "imul" else 1 << by % value.bit_size
                return self._add(terms, a, factor * by, depth - 1)
        terms[value, lane] = (terms.get((value, lane), 0) + factor) % (1 << value.bit_size)
        return 0


def never_wraps(iadd: Alu, lane: int) -> bool:
    """Whether this lane of the sum, read as unsigned, is the true sum."""
    if iadd.flags.bits & NO_UNSIGNED_WRAP:
        return True
    bounds = [upper_bound(Lanes(src.value, (src.swizzle[lane],))) for src in iadd.srcs]
    return sum(bounds) >> iadd.bit_size == 0


def _binding(descriptor: Instr) -> object:
    if isinstance(descriptor, Intrinsic) and descriptor.info is LOAD_DESCRIPTOR:
        descriptor = descriptor.srcs[0].value
    if isinstance(descriptor, Const):
        return descriptor.values
    if isinstance(descriptor, Intrinsic) and descriptor.info is RESOURCE_INDEX:
        element = descriptor.srcs[0].value
        if isinstance(element, Const):
            return (descriptor[DESC_SET], descriptor[BINDING], element.values)
    return None


def changed_modes(instr: Instr, shader: Shader) -> int:
    """The memory that may hold something else after an instruction that has no span."""
    return written_modes(instr) | implicitly_ordered_modes(instr, shader)


def observed_modes(instr: Instr, shader: Shader) -> int:
    """The memory whose contents such an instruction may read, publish or leave as final."""
    if may_end_invocation(instr):
        return modes.ALL_MODES
    if isinstance(instr, Tex):
        return modes.IMAGE  # a texel buffer may be a view of a storage buffer
    return read_modes(instr) | implicitly_ordered_modes(instr, shader)
