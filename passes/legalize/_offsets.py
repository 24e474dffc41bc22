"""Texel offsets, which Vulkan wants constant, but for the single offset of a gather."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import (
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    SourceOperand,
    Tex,
)
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Constant, Operand, Type, Word
from nirkit.ir.ops.intrinsics import COPY_DEREF, STORE_DEREF
from nirkit.ir.spirv import grammar
from nirkit.ir.spirv.vocabulary import IMAGE_CONST_OFFSET

_GATHERS: Final = (
    "OpImageGather",
    "OpImageDrefGather",
    "OpImageSparseGather",
    "OpImageSparseDrefGather",
)
_GRAD: Final = 0x4
_OFFSET: Final = 0x10
_FOUR_OFFSETS: Final = 0x20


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
    """Of a sparse sample's Offset, or of a gather's four if they are computed; else -1."""
    info = grammar.instruction_named(instr.op)
    if info is None or not {"ImageOperands", "ImageOperands?"} & set(info.operands):
        return -1
    bit = _FOUR_OFFSETS if instr.op in _GATHERS else _OFFSET
    for position, mask in enumerate(instr.operands):
        if isinstance(mask, Word) and mask.value & bit:
            found = position + 1 + bin(mask.value & bit - 1).count("1") + (mask.value & _GRAD != 0)
            if bit == _OFFSET or isinstance(instr.operands[found], SourceOperand):
                return found
    return -1


def _constant(user: Instr, value: Instr, type: Type) -> Constant | None:
    """An array is in a local, which import has filled just before its user."""
    if not isinstance(value, Deref):
        return Constant(type, value.values) if isinstance(value, Const) else None
    stored: dict[int, Instr] = {}
    instr = user.prev
    while instr is not None and len(stored) < type.length:
        if isinstance(instr, Intrinsic) and instr.info in (STORE_DEREF, COPY_DEREF):
            path = instr.deref().path()
            if path[0].variable is value.variable:
                if instr.info is COPY_DEREF or len(path) != 2 or instr.write_mask != 0b11:
                    return None
                stored.setdefault(path[1].constant_index(), instr.srcs[1].value)
        instr = instr.prev
    parts: list[Operand] = []
    for index in range(type.length):
        element = stored.get(index)
        if not isinstance(element, Const):
            return None
        parts.append(Constant(type.child(index), element.values))
    return Constant(type, (), parts)


def _make_constant(instr: Opaque) -> bool:
    position, src = _offset_position(instr), _offset(instr)
    operands, offset = list(instr.operands), instr.operands[position]
    if src is not None and isinstance(offset, SourceOperand):
        constant = _constant(instr, src.value, offset.type)
        if constant is None:
            return False
        operands[position] = constant
        instr.remove_src(src)
    instr.operands = [
        Word(each.value ^ _OFFSET | IMAGE_CONST_OFFSET)
        if isinstance(each, Word) and each.value & _OFFSET
        else each
        for each in operands
    ]
    return True
