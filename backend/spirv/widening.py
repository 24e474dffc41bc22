"""Keep 8- and 16-bit values out of instructions that a module may not use on them.

A module can have the capability to store such a type but not to compute with it. It may then only
load, store and convert; constants, swizzles, selects and phis, which passes bring in, happen in 32
bits. Asking for the capability instead would shut out devices that ran the input.
"""

from __future__ import annotations

from nirkit.backend.spirv.inference import Inference, is_flexible
from nirkit.backend.spirv.words import (
    arithmetic_capability,
)
from nirkit.ir.core.graph import Instr, Lanes, Src
from nirkit.ir.core.instructions import Alu, Const, Undef
from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Numeric
from nirkit.ir.edit.builder import after, before, whole


def widen_stored_values(function: Function, capabilities: list[str]) -> None:
    _isolate_moves(function)
    inference = Inference(function)
    kinds: dict[Instr, Numeric] = {}
    for instr in function.instructions():
        if instr.bit_size in (8, 16) and is_flexible(instr):
            kind = inference.flexible_kind(instr)
            if isinstance(kind, Numeric) and arithmetic_capability(kind) not in capabilities:
                kinds[instr] = kind
    for instr, kind in kinds.items():
        instr.bit_size = 32
        for src in instr.srcs:
            if src.value not in kinds and src.value.bit_size == kind.bit_size:
                src.set(_widened(src.value, kind))
        for use in instr.uses():
            if use.user not in kinds:
                _narrow(use, kind)


def _isolate_moves(function: Function) -> None:
    """Give each small constant and swizzle that an instruction reads a move of its own."""
    for instr in function.instructions():
        for src in [] if is_flexible(instr) else instr.srcs:
            is_literal = isinstance(src.value, (Const, Undef))
            if src.value.bit_size in (8, 16) and (is_literal or not src.is_whole()):
                moved = whole(before(instr).alu("mov", Lanes(src.value, src.swizzle)))
                src.set(moved.value, moved.swizzle)


def _widened(value: Instr, kind: Numeric) -> Instr:
    builder, is_float = after(value), kind.base == "float"
    if isinstance(value, Undef):
        return builder.undef(32, value.components)
    if isinstance(value, Const):
        bits = [
            float_to_bits(bits_to_float(each, 16), 32) if is_float else each
            for each in value.values
        ]
        return builder.const(32, tuple(bits))
    return builder.alu("f2f32" if is_float else "u2u32", value)


def _narrow(use: Src, kind: Numeric) -> None:
    user, is_float = use.user, kind.base == "float"
    if is_float and isinstance(user, Alu) and user.op.name == "f2f32":
        return
    stem = "f2f" if is_float else "i2i" if kind.base == "int" else "u2u"
    narrow = whole(before(user).alu(f"{stem}{kind.bit_size}", Lanes(use.value, use.swizzle)))
    use.set(narrow.value, narrow.swizzle)
