"""Numpy arrays that a shader reads and writes where they lie."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from nirkit.backend.llvm.interface import MAX_BUFFER_BYTES
from nirkit.ir.core import modes
from nirkit.ir.core.layout import Shape
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import Image
from nirkit.ir.errors import NirError
from nirkit.ir.exec.filtering import axes_of, layers_per_element
from nirkit.ir.exec.interface.inputs import Inputs, display_name
from nirkit.ir.exec.interface.resources import BUFFER_MODES, Resources
from nirkit.ir.exec.interface.texture import texel_type
from nirkit.ir.exec.numbers.arrays import Array


def arrays_by_number(
    shader: Shader, resources: Resources, arrays: Mapping[str, Any] | None
) -> dict[int, Array]:
    """A buffer goes by its block's name, or by that of its only member."""
    found = {}
    for variable, value in Inputs(arrays).by_variable(shader, []).items():
        name, is_resource = display_name(variable), variable.mode & (BUFFER_MODES | modes.IMAGE)
        if isinstance(value, Mapping) and variable.type.length == 1:
            [value] = value.values()
        number = resources.variable(variable)[0] if is_resource else 0
        if isinstance(value, Mapping) or not number or resources.binding(number).is_array:
            raise NirError(f"only a whole buffer, texture or image can be in place; {name} is none")
        if variable in resources.given:
            raise NirError(f"{name} is both in place and among the inputs")
        found[number] = _checked(variable, name, value)
        _require_same_scalars(resources.binding(number).shape, name, value)
    return found


def _require_same_scalars(shape: Shape | None, name: str, array: Array) -> None:
    """Where a buffer has one type of number, an array of another is a slip. Bytes fit any."""
    pending, scalars = [shape] if shape else [], set()
    while pending:
        part = pending.pop()
        pending += [member for _, member in part.members] + ([part.element] if part.element else [])
        if part.type.components == 1:
            scalars.add(f"{part.base}{part.type.bit_size}")
    is_raw = array.dtype.names or array.dtype == np.uint8
    if len(scalars) == 1 and not is_raw and not scalars & {array.dtype.name, "bool1"}:
        raise NirError(f"{name} holds {scalars.pop()}, and the array has {array.dtype.name}")


def _checked(variable: Variable, name: str, array: Any) -> Array:
    if not isinstance(array, np.ndarray) or array.dtype.hasobject or not array.flags.c_contiguous:
        raise NirError(f"to be in place, {name} takes a C-contiguous numpy array of numbers")
    if variable.mode & modes.WRITABLE and not array.flags.writeable:
        raise NirError(f"the array for {name} is read-only")
    if array.ctypes.data % 4 or not array.flags.aligned or not array.dtype.isnative:
        raise NirError(f"the array for {name} is misaligned, or has its bytes swapped")
    if array.nbytes > MAX_BUFFER_BYTES:
        raise NirError(f"the array for {name} has 2 GiB or more")
    type = variable.type
    if not isinstance(type, Image):
        return array
    axes, dtype = axes_of(type), np.dtype(texel_type(type))
    layered = type.arrayed or layers_per_element(type) > 1
    if array.shape[layered + axes :] != (4,) or array.dtype != dtype or not array.size:
        wanted = ", ".join(["layer"] * layered + ["z", "y", "x"][-axes:])
        raise NirError(f"{name} takes an array of {dtype} by {wanted} and 4 channels")
    return array.reshape(-1, *[1] * (3 - axes), *array.shape[layered:])
