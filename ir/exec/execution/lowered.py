"""Where the intrinsics that replace derefs point: the same places as the derefs did.

Each function takes the position of the first source that is part of the address.
"""

from __future__ import annotations

import re
from typing import Final

import numpy as np

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Phi, Src
from nirkit.ir.core.instructions import Alu, Intrinsic, Tex
from nirkit.ir.core.types import UINT, Numeric
from nirkit.ir.exec.errors import Unsupported
from nirkit.ir.exec.execution.state import ORIGIN, State
from nirkit.ir.exec.interface.resources import ELEMENTS, is_handle
from nirkit.ir.exec.interface.slots import slot_key
from nirkit.ir.exec.numbers.arrays import Array
from nirkit.ir.exec.numbers.word import Word
from nirkit.ir.exec.storage.layout import BUFFER_SPACING, Shape, repeated
from nirkit.ir.exec.storage.pointer import Pointer, Space
from nirkit.ir.ops.intrinsics import STORE_DEREF

_SHARED_SIZE_IF_UNSTATED: Final = 1 << 15
_MAX_SLOTS: Final = 1 << 16


def _lanes(stride: int) -> Shape:
    return repeated(UINT, Shape(UINT, 1, 1), 1, stride)


def _moved_value(instr: Intrinsic) -> tuple[int, int]:
    """The bit size and lane count of what is loaded or stored."""
    value = instr if instr.components else instr.srcs[0].value
    return value.bit_size, value.components


def _at_bytes(
    state: State, instr: Intrinsic, start: Pointer, size: int = BUFFER_SPACING // 2
) -> Pointer:
    """`start` plus the byte offset, which is the source after the buffer and any stored value."""
    name = instr.info.name
    offset = state.words(instr, name.startswith("store") + ("bo" in name))[0]
    distance = offset.data.astype(np.int64) + instr.number("base")
    bits, lanes = _moved_value(instr)
    step = bits // 8 or 4
    bad = (distance < 0) | (distance + lanes * step > size) | (offset.bound() > 0)
    pointer = start.moved(np.where(bad, 0, distance), _lanes(step))
    if bad.any():
        example = np.broadcast_to(distance, state.batch.count)[np.argmax(bad & state.batch.mask)]
        pointer.invalidate(bad, f"offset {example} of {start.name}")
    return pointer


def _start(space: Space, address: Array, name: str) -> Pointer:
    return Pointer(space, _lanes(0), address, name)


def buffer_start(state: State, instr: Intrinsic, position: int) -> Pointer:
    """The source is a descriptor, or in Mesa's OpenGL dumps the small index of a block."""
    resources, which = state.resources, state.words(instr, position)[0]
    mode = modes.UBO if "ubo" in instr.info.name else modes.SSBO
    numbers = np.where(which.bound() > 0, 0, which.data.astype(np.int64))
    for index, mask in state.batch.cases(numbers):
        if index < ELEMENTS:
            number = resources.descriptor(mode, 0, index)
            numbers = np.array([number]) if len(numbers) == 1 else np.where(mask, number, numbers)
    pointer = _start(resources.heap, numbers * BUFFER_SPACING, "the buffer")
    return pointer.unless_uncertain(which)


def buffer(state: State, instr: Intrinsic, position: int) -> Pointer:
    return _settled(state, instr, _at_bytes(state, instr, buffer_start(state, instr, position)))


def _settled(state: State, instr: Intrinsic, pointer: Pointer) -> Pointer:
    for number, mask in state.batch.cases(pointer.offset // BUFFER_SPACING):
        if instr.components and state.resources.heap.buffer(number).untyped:
            starts = np.broadcast_to(pointer.offset % BUFFER_SPACING, mask.shape)[mask]
            offsets = (starts[:, None] + np.arange(instr.components) * pointer.shape.stride).ravel()
            state.resources.settle_types(number, offsets, not _is_read_as_float(instr))
    return pointer


def _is_read_as_float(load: Instr) -> bool:
    pending, seen = [load], {load}
    while pending:
        for use in pending.pop().uses():
            kind = _type_wanted(use)
            if kind.startswith("float"):
                return True
            if kind == "any" and use.user not in seen:
                seen.add(use.user)
                pending.append(use.user)
    return False


def _type_wanted(use: Src) -> str:
    """Empty if the user does not say, and "any" if it passes the value on."""
    user = use.user
    if isinstance(user, Alu):
        return user.op.source_types[user.srcs.index(use)]
    if isinstance(user, Intrinsic):
        target = user.deref().type if user.info is STORE_DEREF else None
        return target.base if isinstance(target, Numeric) else user.indices.get("src_type", "")
    return "any" if isinstance(user, Phi) else "float" if isinstance(user, Tex) else ""


def push_constant(state: State, instr: Intrinsic, position: int) -> Pointer:
    address = ORIGIN + state.resources.descriptor(modes.PUSH_CONST, 0, 0) * BUFFER_SPACING
    start = _start(state.resources.heap, address, "the push constants")
    return _settled(state, instr, _at_bytes(state, instr, start))


def _stated_size(state: State, key: str, otherwise: int) -> int:
    stated = state.shader.info.get(key, "")
    return int(stated) if stated.isdecimal() else otherwise


def shared(state: State, instr: Intrinsic, position: int) -> Pointer:
    size = _stated_size(state, "shared_size", _SHARED_SIZE_IF_UNSTATED)
    start = _start(state.resources.heap, state.workgroup_memory("shared", size), "shared memory")
    return _at_bytes(state, instr, start, size)


def scratch(state: State, instr: Intrinsic, position: int) -> Pointer:
    size = _stated_size(state, "scratch_size", BUFFER_SPACING // 2)
    return _at_bytes(state, instr, _start(state.scratch, ORIGIN, "scratch memory"), size)


def resource_index(state: State, instr: Intrinsic) -> list[Word]:
    mode = modes.UBO if instr.indices.get("desc_type") == "UBO" else modes.SSBO
    first = state.resources.descriptor(mode, instr.number("desc_set"), instr.number("binding"))
    return _descriptor(instr, Word.constant(first, 32), state.words(instr, 0)[0])


def resource_reindex(state: State, instr: Intrinsic) -> list[Word]:
    return _descriptor(instr, state.words(instr, 0)[0], state.words(instr, 1)[0])


def _descriptor(instr: Intrinsic, first: Word, element: Word) -> list[Word]:
    index = (first.integers() + element.integers()) % ELEMENTS
    number = Word.of(first.integers() // ELEMENTS * ELEMENTS + index, instr.bit_size)
    number = number.undefined_where(first.bound() + element.bound() > 0)
    return [number, *[Word.constant(0, instr.bit_size)] * (instr.components - 1)]


def port(state: State, instr: Intrinsic, position: int) -> Pointer:
    """By Mesa's `io location=`, or else in the variable that has this driver location."""
    is_input = "input" in instr.info.name
    text = " ".join(f"{key}={value}" for key, value in instr.indices.items())
    stated = re.search(r"location=(\w+)", text)
    mode = modes.SHADER_IN if is_input else modes.SHADER_OUT
    if stated is None:
        return _in_variable(state, instr, mode)
    family, first = slot_key(stated[1], mode, state.grid.stage)
    type = instr.indices.get("dest_type") or instr.indices.get("src_type", "float")
    cells = state.ports.of_family(family, type.rstrip("0123456789"), is_input)
    slot = state.words(instr, -1)[0]
    offset = first + 4 * slot.integers() + instr.number("component")
    stride = 2 if _moved_value(instr)[0] == 64 else 1
    return Pointer(cells, _lanes(stride), offset, stated[1]).unless_uncertain(slot)


def uniform(state: State, instr: Intrinsic, position: int) -> Pointer:
    return _in_variable(state, instr, modes.UNIFORM)


def _in_variable(state: State, instr: Intrinsic, mode: int) -> Pointer:
    """Each scalar or vector within a variable takes one slot."""
    base, component = instr.number("base"), instr.number("component")
    candidates = [
        variable
        for variable in state.shader.variables
        if variable.mode == mode
        and variable.driver_location <= base
        and not is_handle(variable.type)
    ]
    if not candidates:
        raise Unsupported(f"@{instr.info.name}: no variable has the driver location {base}")
    variable = max(candidates, key=lambda v: (v.driver_location, max(v.component, 0) <= component))
    start = state.variable(variable)
    if state.resources.scalars.of(variable).size > _MAX_SLOTS:
        raise Unsupported(f"lowered access to {start.name}, which is huge")
    slots = np.array([(at, part.stride) for _, at, part in start.shape.values()])
    slot = state.words(instr, -1)[0]
    numbers = slot.integers() + base - variable.driver_location
    bad = (numbers < 0) | (numbers >= len(slots))
    offsets, strides = slots[np.where(bad, 0, numbers)].T
    stride = int(strides.max())
    lane = component - max(variable.component, 0)
    pointer = start.moved(offsets + lane * stride, _lanes(stride))
    if bad.any():
        pointer.invalidate(bad, f"a slot of {start.name}")
    return pointer.unless_uncertain(slot)
