"""Texel offsets, which Vulkan wants constant in all but gathers."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import Const, Deref, LoadSymbol, Opaque, SourceOperand, Tex
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Constant, Word
from nirkit.ir.spirv.vocabulary import IMAGE_CONST_OFFSET

_GRAD: Final = 0x4
_OFFSET: Final = 0x10


def is_variable(instr: Instr) -> bool:
    if isinstance(instr, Opaque):
        return _offset_position(instr) >= 0
    src = _offset(instr)
    return src is not None and not isinstance(src.value, (Const, LoadSymbol))


def sources_that_matter(instr: Instr) -> list[Src]:
    """The offset, of an instruction that has one; of any other, all its sources."""
    src = _offset(instr)
    return instr.srcs if src is None else [src]


def resolve(function: Function) -> dict[Instr, str]:
    """The instructions whose offsets are still not constant, each with the reason."""
    left: dict[Instr, str] = {}
    for instr in function.instructions():
        if is_variable(instr) and not (isinstance(instr, Opaque) and _make_constant(instr)):
            texture = instr.srcs[0].value
            variable = texture.root().variable if isinstance(texture, Deref) else None
            name = "a texture" if variable is None else f"'{variable.name}'"
            left[instr] = f"the texel offset into {name} is not a constant, even after unrolling"
    return left


def _offset(instr: Instr) -> Src | None:
    if isinstance(instr, Tex):
        return None if instr.op == "tg4" else instr.source("offset")
    if not isinstance(instr, Opaque):
        return None
    position = _offset_position(instr)
    if position < 0 or not isinstance(instr.operands[position], SourceOperand):
        return None
    earlier = [each for each in instr.operands[:position] if isinstance(each, SourceOperand)]
    return instr.srcs[sum([1 + each.paired for each in earlier])]


def _offset_position(instr: Opaque) -> int:
    """Of the operand Offset, in a sparse sample or the like; -1 without one."""
    if instr.op.startswith("OpImage") and ("Sample" in instr.op or "Fetch" in instr.op):
        for position, mask in enumerate(instr.operands):
            if isinstance(mask, Word) and mask.value & _OFFSET:
                earlier = bin(mask.value & _OFFSET - 1).count("1") + (mask.value & _GRAD != 0)
                return position + 1 + earlier
    return -1


def _make_constant(instr: Opaque) -> bool:
    position, src = _offset_position(instr), _offset(instr)
    operands, offset = list(instr.operands), instr.operands[position]
    if src is not None and isinstance(offset, SourceOperand):
        value = src.value
        if not isinstance(value, Const):
            return False
        operands[position] = Constant(offset.type, value.values)
        instr.remove_src(src)
    instr.operands = [
        Word(each.value ^ _OFFSET | IMAGE_CONST_OFFSET) if isinstance(each, Word) else each
        for each in operands
    ]
    return True
