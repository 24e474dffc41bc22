"""Whether an instruction may run where it would not have. Nothing may unless its entry allows it.

An undefined result is harmless when it goes unused, but undefined behaviour is not. So a guarded
division or conversion, a sum that promises not to wrap, and a load from a buffer that may be
unbound all stay behind their guards.
"""

from __future__ import annotations

from collections.abc import Container
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.flags import NO_WRAP
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import (
    DEREF_ARRAY,
    DEREF_STRUCT,
    DEREF_VAR,
    Alu,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Undef,
)
from nirkit.ir.core.op_info import SPECULABLE
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Array, Struct
from nirkit.ir.ops.effects import is_pure
from nirkit.ir.ops.intrinsics import unread_part
from nirkit.ir.ops.scalar import may_be_undefined

# Memory that is there whatever the application has bound. Uniform data is OpenGL's loose uniforms.
ALWAYS_PRESENT: Final = (
    modes.SYSTEM
    | modes.SHADER_IN
    | modes.SHADER_OUT
    | modes.UNIFORM
    | modes.PUSH_CONST
    | modes.SHARED
    | modes.TEMPORARY
)


def can_speculate(instr: Instr, bound: Container[Variable] = ()) -> bool:
    """`bound` holds the buffers that are known to be bound in the place that it would move to."""
    if isinstance(instr, Alu):
        if not instr.op.known or instr.flags.bits & NO_WRAP:
            return False
        return instr.op.undefined is None or _is_always_defined(instr)
    if isinstance(instr, (Const, Undef, LoadSymbol)):
        return True
    if isinstance(instr, Deref):
        return _is_in_bounds(instr)
    if not isinstance(instr, Intrinsic) or not instr.info.traits & SPECULABLE:
        return False
    if not is_pure(instr) or unread_part(instr):
        return False
    return all([_is_readable(instr.deref(at), bound) for at in range(instr.info.derefs)])


def _is_always_defined(alu: Alu) -> bool:
    """Judging by those of its operands that are constants."""
    for lane in range(alu.components):
        known: list[int | None] = []
        for src in alu.srcs:
            value = src.value
            known.append(value.values[src.swizzle[lane]] if isinstance(value, Const) else None)
        if may_be_undefined(alu.op, alu.operand_bit_size(), known):
            return False
    return True


def _is_readable(deref: Deref, bound: Container[Variable]) -> bool:
    if not _is_in_bounds(deref):
        return False
    variable = deref.root().variable
    return deref.mode & ALWAYS_PRESENT != 0 or (variable is not None and variable in bound)


def _is_in_bounds(deref: Deref) -> bool:
    """Whether the path is a variable followed by members and constant indices within range.

    An element of an array of buffers does not count, since each is bound on its own.
    """
    while deref.kind != DEREF_VAR:
        parent = deref.parent
        if parent is None or deref.kind not in (DEREF_STRUCT, DEREF_ARRAY):
            return False
        if not 0 <= deref.constant_index() < parent.type.length:
            return False
        if parent.kind == DEREF_VAR and _is_descriptor_array(parent):
            return False
        deref = parent
    return True


def _is_descriptor_array(root: Deref) -> bool:
    type = root.type
    buffer = root.mode & (modes.UBO | modes.SSBO) != 0
    return buffer and isinstance(type, Array) and isinstance(type.element, (Struct, Array))
