"""Turn accesses to memory that is addressed in bytes into intrinsics that take an offset."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import PLAIN, Access
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import DEREF_ARRAY, DEREF_STRUCT, Deref, Intrinsic
from nirkit.ir.core.layout import PACKED, Layout, aligned, scalar_bytes
from nirkit.ir.core.modes import FUNCTION_TEMP, TEMPORARY
from nirkit.ir.core.op_info import HAS_ACCESS
from nirkit.ir.core.shader import Function, Shader, Variable
from nirkit.ir.edit.builder import Builder, before, lane
from nirkit.ir.errors import NirError
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.ir.ops.memory import BY_OFFSET
from nirkit.passes.lowering._access import (
    Offset,
    follow,
    has_direct_path,
    is_plain,
    loaded_form,
    remove_access,
    remove_unused,
    stored_bits,
    stored_form,
)

_MAX_BYTES: Final = (1 << 31) - 1  # an offset is a signed 32-bit number


class ByteAddress:
    """Where a deref points. `lane_stride` is the distance between the lanes of a vector."""

    def __init__(self, mode: int, buffer: list[Instr], offset: Offset, lane_stride: int) -> None:
        self.mode = mode
        self.buffer = buffer  # the source that names the buffer, if the mode has several
        self.offset = offset
        self.lane_stride = lane_stride


class Packing:
    """Hands out shared or scratch memory, from `start` on."""

    def __init__(self, start: int) -> None:
        self._layout = Layout(PACKED)
        self.end = start

    def allocate(self, variable: Variable) -> int:
        """Gives its offset."""
        shape = self._layout.of(variable)
        base = aligned(self.end, shape.alignment)
        self.end = base + shape.size
        if self.end > _MAX_BYTES:
            raise NirError(f"'{variable.name}' ends past the limit of {_MAX_BYTES:,} bytes")
        return base

    def address(self, builder: Builder, base: int, deref: Deref) -> ByteAddress:
        path = deref.path()
        offset, shape = follow(builder, base, self._layout.shape(path[0].type), path[1:])
        return ByteAddress(_space(deref), [], offset, shape.stride)


def _space(deref: Deref) -> int:
    """Both kinds of temporary live in scratch memory."""
    return FUNCTION_TEMP if deref.mode & TEMPORARY else deref.mode


def is_direct(access: Intrinsic) -> bool:
    """Whether it is a load, a store or an atomic, by members and indices from a variable."""
    if not access.info.derefs or (access.info.name, _space(access.deref())) not in BY_OFFSET:
        return False
    return has_direct_path(access.deref())


def private_accesses(shader: Shader, wanted_modes: int) -> dict[Variable, list[Intrinsic]]:
    """The variables that can give way to bytes, because all their uses are direct accesses."""
    found: dict[Variable, list[Intrinsic]] = {}
    kept: set[Variable] = set()
    for function in shader.functions:
        _scan(function, wanted_modes, found, kept)
    return {
        variable: accesses
        for variable, accesses in found.items()
        if variable not in kept and is_plain(variable.type)
    }


def _scan(
    function: Function, modes: int, found: dict[Variable, list[Intrinsic]], kept: set[Variable]
) -> None:
    for instr in function.instructions():
        if not (isinstance(instr, Deref) and instr.mode & modes):
            continue
        variable = instr.root().variable
        if variable is None:
            continue
        uses = instr.uses()
        if not uses:
            remove_unused(instr)
        for use in uses:
            user = use.user
            if isinstance(user, Intrinsic) and use is user.srcs[0] and is_direct(user):
                found.setdefault(variable, []).append(user)
            elif not (isinstance(user, Deref) and user.kind in (DEREF_STRUCT, DEREF_ARRAY)):
                kept.add(variable)


def forget_variables(shader: Shader, gone: set[Variable]) -> None:
    shader.variables = [each for each in shader.variables if each not in gone]
    for function in shader.functions:
        function.locals = [each for each in function.locals if each not in gone]
    for entry in shader.entry_points:
        entry.interface = [each for each in entry.interface if each not in gone]


def lowered_access(instr: Intrinsic, declared: int) -> Access:
    """It takes on the qualifiers of the path that it loses, and may be split at other offsets."""
    return instr.access.with_bits(declared).aligned(0)


def rewrite_access(access: Intrinsic, place: ByteAddress, declared: int) -> None:
    """`declared` holds the qualifiers of the declarations along its path."""
    builder, type = before(access), access.deref().type
    flags = lowered_access(access, declared)
    is_strided = type.components > 1 and place.lane_stride != scalar_bytes(type)
    offsets = [place.offset.plus(place.lane_stride * index) for index in range(type.components)]
    if access.info is LOAD_DEREF:
        bits = stored_bits(type.bit_size)
        if is_strided:
            value = builder.vec(
                [lane(load(builder, place, at, bits, 1, flags), 0) for at in offsets]
            )
        else:
            value = load(builder, place, place.offset, bits, type.components, flags)
        access.replace_uses(loaded_form(builder, value, type.bit_size))
    elif access.info is STORE_DEREF:
        value = stored_form(builder, access.srcs[1].value)
        if not is_strided:
            store(builder, place, place.offset, value, access.write_mask, flags)
        for index in range(type.components if is_strided else 0):
            if access.write_mask >> index & 1:
                store(builder, place, offsets[index], builder.mov(Lanes(value, (index,))), 1, flags)
    else:
        sources = [*place.buffer, place.offset.value(builder)]
        sources += [src.value for src in access.srcs[1:]]
        name = BY_OFFSET[access.info.name, place.mode]
        atomic = builder.intrinsic(name, sources, access.bit_size, 1, access.indices)
        atomic.access = flags
        access.replace_uses(atomic)
    remove_access(access)


def load(
    builder: Builder, place: ByteAddress, at: Offset, bits: int, lanes: int, flags: Access
) -> Instr:
    sources = [*place.buffer, at.value(builder)]
    instr = builder.intrinsic(BY_OFFSET["load_deref", place.mode], sources, bits, lanes)
    instr.access = flags if instr.info.traits & HAS_ACCESS else PLAIN
    return instr


def store(
    builder: Builder, place: ByteAddress, at: Offset, value: Instr, mask: int, flags: Access
) -> None:
    sources = [value, *place.buffer, at.value(builder)]
    instr = builder.intrinsic(BY_OFFSET["store_deref", place.mode], sources)
    instr.access = flags if instr.info.traits & HAS_ACCESS else PLAIN
    instr.write_mask = mask
