"""Instructions that the IR has no model for, decoded from the grammar."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import PLAIN, access_of
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Callback, Opaque, SourceOperand, callees
from nirkit.ir.core.types import VOID, Operand, Text, Type, Word
from nirkit.ir.edit.builder import whole
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.access_operands import IMAGE_OPERANDS, bits_of
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.purity import only_gives_result
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.frame import Frame, is_handle
from nirkit.ir.spirv.reader.module import decode_operands
from nirkit.ir.spirv.reader.values import (
    Address,
    Computed,
    Handle,
    Literal,
    Named,
    Texel,
    Value,
    malformed,
)

_MODULE_LEVEL: Final = frozenset(
    "Annotation Constant-Creation Debug Mode-Setting Type-Declaration".split()
)
_STRUCTURAL: Final = (op.OpPhi, op.OpFunction, op.OpFunctionParameter, op.OpFunctionEnd)
_IN_FLAGS: Final = (*vocabulary.FLAG_DECORATIONS, "FPFastMathMode", "NonUniform")


def read_opaque(frame: Frame, inst: list[int], pure: bool = False) -> None:
    info = grammar.instruction(inst[0])
    if info is None:
        raise NirError(f"SPIR-V opcode {inst[0]} is not in the grammar that nirkit was built with")
    if info.category in _MODULE_LEVEL or inst[0] in _STRUCTURAL or info.has_type != info.has_result:
        raise malformed(f"{info.name} is out of place")
    type = frame.module.type(inst[1]) if info.has_type else None
    if type is not None and is_handle(type):
        raise NirError(f"{info.name} is not supported: it computes a {type.name}")
    sources: list[Instr] = []
    opaque = Opaque(info.name, _operands(frame, info, inst, sources), type)
    gives_value = type is not None and type is not VOID
    opaque.pure = gives_value and (pure or only_gives_result(info)) and not _is_volatile(info, inst)
    opaque.pure = opaque.pure and not callees(opaque)  # a callback may do anything
    slot = (
        frame.temporary(type) if type is not None and gives_value and not type.components else None
    )
    for source in sources if slot is None else [*sources, slot]:
        opaque.add_src(source)
    frame.insert(opaque)
    if not opaque.pure:
        frame.epoch += 1
    if type is not None:
        opaque.decorations = frame.module.other_decorations(inst[2], _IN_FLAGS)
    if slot is not None:
        frame.values[inst[2]] = aggregates.load(frame, slot, PLAIN, True)
    elif type is not None and gives_value:
        frame.values[inst[2]] = Computed(type, whole(opaque))


def _is_volatile(info: grammar.Instruction, inst: list[int]) -> bool:
    """Whether it reads texels with an access that is not plain, or writes through a pointer."""
    for position, kind in enumerate(info.operands):
        if kind.rstrip("?") == "ImageOperands" and position + 3 < len(inst):
            return not access_of(bits_of(inst[position + 3], IMAGE_OPERANDS)).is_plain()
    return inst[0] in (op.OpGroupAsyncCopy, op.OpUntypedGroupAsyncCopyKHR)


def _operands(
    frame: Frame, info: grammar.Instruction, inst: list[int], sources: list[Instr]
) -> list[Operand]:
    operands: list[Operand] = []
    kinds, words = info.operands, inst[3 if info.has_type else 1 :]
    if inst[0] == op.OpExtInst:
        name = frame.module.sets[inst[3]]
        operands = [Text(name), Word(inst[4])]
        known = grammar.extended_set(name).instructions.get(inst[4])
        kinds, words = ["IdRef*"] if known is None else known.operands, inst[5:]
    for each in decode_operands(kinds, words):
        if not isinstance(each, int):
            operands.append(each)
        elif each in frame.module.types:
            operands.append(frame.module.types[each])
        elif each in frame.module.functions:
            operands.append(Callback(frame.module.want(each).function))
        else:
            operands.append(_operand(frame, frame.value(each), sources))
    return operands


def _operand(frame: Frame, value: Value, sources: list[Instr]) -> Operand:
    type: Type = value.type
    if isinstance(value, Literal) and value.operand is not None:
        return value.operand  # many operands have to be constants
    if isinstance(value, Handle):
        sources.append(value.deref)
        if value.sampler is not None:
            sources.append(value.sampler)
        return SourceOperand(type, value.sampler is not None)
    if isinstance(value, Texel):
        read_opaque(frame, value.inst)
        sources.append(frame.ssa(value.inst[2]))
        frame.values[value.inst[2]] = value
    elif isinstance(value, (Address, Named)):
        sources.append(frame.deref_of(value))
    elif type.components:
        sources.append(frame.mov(frame.lanes_of(value)))
    else:
        sources.append(aggregates.spill(frame, value))
    return SourceOperand(type)
