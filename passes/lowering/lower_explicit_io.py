"""Turn derefs of buffers, push constants and shared memory into byte offsets.

Blocks are the interface, and stay declared. Shared variables give way to `shared_size` bytes.
A column of a read-only row-major matrix is gathered from whole rows, so that code that really wants
the rows, as `flip-matrices` leaves it, ends with one load for each.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import Access
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.layout import BYTES, Layout, scalar_bytes
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Array, Matrix, Struct, without_arrays
from nirkit.ir.edit.builder import Builder, before, lane
from nirkit.ir.ops.indices import BINDING, DESC_SET, DESC_TYPE
from nirkit.ir.ops.intrinsics import ARRAY_LENGTH
from nirkit.passes.context import Context
from nirkit.passes.lowering._access import (
    Offset,
    accesses,
    follow,
    has_direct_path,
    remove_access,
)
from nirkit.passes.lowering._bytes import (
    ByteAddress,
    Packing,
    forget_variables,
    is_direct,
    load,
    lowered_access,
    private_accesses,
    rewrite_access,
)
from nirkit.passes.lowering._copies import expand_copies
from nirkit.passes.registry import shader_pass

_BLOCKS: Final = modes.UBO | modes.SSBO | modes.PUSH_CONST


@shader_pass("lower-explicit-io", "Turn buffer and shared derefs into byte offsets.")
def lower_explicit_io(shader: Shader, context: Context) -> bool:
    progress, layout = False, Layout(BYTES)
    for function in shader.functions:
        progress |= expand_copies(function, _BLOCKS | modes.SHARED)
        for access in accesses(function, _BLOCKS):
            is_length = access.info is ARRAY_LENGTH
            if (is_length or is_direct(access)) and _has_layout(access.deref()):
                _lower_block_access(access, layout)
                progress = True
    return _lower_shared(shader) or progress


def _has_layout(deref: Deref) -> bool:
    """Mesa's dumps lose the offsets."""
    path = deref.path()
    variable = path[0].variable
    if variable is None or not has_direct_path(deref):
        return False
    if not isinstance(without_arrays(variable.type), Struct):
        return False
    if variable.mode != modes.PUSH_CONST and variable.binding < 0:
        return False
    for step in path[_block_depth(variable) + 1 :]:
        member = step.member
        if member is not None and member.offset < 0:
            return False
        if member is not None and isinstance(without_arrays(member.type), Matrix):
            if not member.matrix_stride:
                return False
        if isinstance(step.type, Array) and not step.type.stride:
            return False
    return True


def _block_depth(variable: Variable) -> int:
    """How many indices choose among an array of buffers."""
    depth, type = 0, variable.type
    while isinstance(type, Array):
        depth, type = depth + 1, type.element
    return depth


def _lower_block_access(access: Intrinsic, layout: Layout) -> None:
    builder, path = before(access), access.deref().path()
    variable = path[0].variable
    assert variable is not None
    depth = _block_depth(variable)
    buffer = _buffer(builder, variable, path[1 : depth + 1])
    offset, shape = follow(builder, 0, layout.shape(path[depth].type), path[depth + 1 :])
    place = ByteAddress(variable.mode, buffer, offset, shape.stride)
    flags, last = variable.access, path[-1]
    for step in path:
        member = step.member
        if member is not None:
            flags |= member.access
    is_of_row_major = last.type.components > 1 and shape.stride != scalar_bytes(last.type)
    if access.info is ARRAY_LENGTH:
        access.replace_uses(_array_length(builder, place, last))
        remove_access(access)
    elif is_of_row_major and _is_fixed_column(last):
        access.replace_uses(_column_from_rows(builder, place, last, lowered_access(access, flags)))
        remove_access(access)
    else:
        rewrite_access(access, place, flags)


def _buffer(builder: Builder, variable: Variable, steps: list[Deref]) -> list[Instr]:
    if variable.mode == modes.PUSH_CONST:
        return []
    element = Offset()
    for step in steps:
        stride, inner = 1, step.type
        while isinstance(inner, Array):
            stride, inner = stride * inner.length, inner.element
        element = element.indexed(builder, step, stride)
    indices = DESC_SET(max(variable.descriptor_set, 0)) | BINDING(variable.binding)
    indices |= DESC_TYPE("UBO" if variable.mode == modes.UBO else "SSBO")
    buffer = builder.intrinsic("vulkan_resource_index", [element.value(builder)], 32, 1, indices)
    return [buffer]


def _is_fixed_column(column: Deref) -> bool:
    matrix = column.parent
    in_range = matrix is not None and 0 <= column.constant_index() < matrix.type.length
    return in_range and column.mode != modes.SSBO


def _column_from_rows(builder: Builder, place: ByteAddress, column: Deref, flags: Access) -> Instr:
    matrix, index, type = column.parent, column.constant_index(), column.type
    assert matrix is not None
    lanes = []
    for row in range(type.components):
        start = place.offset.plus(row * place.lane_stride - index * scalar_bytes(type))
        loaded = load(builder, place, start, type.bit_size, matrix.type.length, flags)
        lanes.append(lane(loaded, index))
    return builder.vec(lanes)


def _array_length(builder: Builder, place: ByteAddress, deref: Deref) -> Instr:
    assert isinstance(deref.type, Array)
    size, start = (
        builder.intrinsic("get_ssbo_size", place.buffer, 32, 1),
        place.offset.value(builder),
    )
    rest = builder.alu("isub", builder.alu("umax", size, start), start)
    return builder.alu("udiv", rest, builder.integer(deref.type.stride))


def has_own_bytes(shared: Variable) -> bool:
    """Shared blocks overlay each other, and plain bytes have no initialiser."""
    is_block = isinstance(shared.type, Struct) and bool(shared.type.decorations)
    return shared.initializer is None and not is_block


def _lower_shared(shader: Shader) -> bool:
    packing, gone = Packing(int(shader.info.get("shared_size", "0"))), set()
    for variable, uses in private_accesses(shader, modes.SHARED).items():
        if not has_own_bytes(variable):
            continue
        base = packing.allocate(variable)
        for access in uses:
            place = packing.address(before(access), base, access.deref())
            rewrite_access(access, place, variable.access)
        gone.add(variable)
    if gone:
        shader.info["shared_size"] = str(packing.end)
        forget_variables(shader, gone)
    return bool(gone)
