"""Pointers, loads, stores, atomics and barriers."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import AVAILABLE, PLAIN, SCOPED, VISIBLE, VOLATILE, Access, access_of
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import DEREF_CAST, DEREF_PTR_AS_ARRAY, NO_INDICES, Deref
from nirkit.ir.core.types import Array, Matrix, Numeric, Pointer, Struct, same_shape
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import ATOMIC_OP, EXECUTION_SCOPE, MEMORY_SCOPE, NO_SCOPE, PTR_STRIDE
from nirkit.ir.spirv import grammar, semantics, vocabulary
from nirkit.ir.spirv.access_operands import ALIGNED, MEMORY_OPERANDS, bits_of
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.images import texel_sources
from nirkit.ir.spirv.reader.module import Module, enumerant
from nirkit.ir.spirv.reader.opaque import read_opaque
from nirkit.ir.spirv.reader.values import Address, Computed, Texel, malformed

_ON_CHAINS: Final = ("WeightTextureQCOM", "BlockMatchTextureQCOM", "BlockMatchSamplerQCOM")
_IMPLIED_OPERAND: Final = {op.OpAtomicIIncrement: 1, op.OpAtomicIDecrement: -1}
ATOMICS: Final[tuple[int, ...]] = (*vocabulary.ATOMICS, *_IMPLIED_OPERAND, op.OpAtomicISub)


def read_access_chain(frame: Frame, inst: list[int]) -> None:
    module = frame.module
    base = frame.value(inst[3])
    if (module.has_opaque_types or inst[2] in module.decorations) and _is_opaque_chain(frame, inst):
        read_opaque(frame, inst, True)
        return
    deref, start = frame.deref_of(base), 4
    if inst[0] in (op.OpPtrAccessChain, op.OpInBoundsPtrAccessChain):
        assert isinstance(base.type, Pointer)
        deref, start = _element(frame, deref, base.type.stride, inst[4]), 5
    for position in range(start, len(inst)):
        id = inst[position]
        index, type = module.number(id), deref.type
        if isinstance(type, Struct):
            if not 0 <= index < type.length:
                raise malformed(f"%{id} does not name a member of a struct")
            deref = frame.deref_struct(deref, index)
        elif not isinstance(type, (Array, Matrix, Numeric)) or type.components == 1:
            raise malformed(f"a {type.name} cannot be indexed")
        elif 0 <= index < 1 << 31:
            deref = frame.deref_array(deref, index)
        else:
            deref = frame.deref_array(deref, frame.ssa(id))
    pointer = module.type(inst[1])
    if not isinstance(pointer, Pointer) or pointer.pointee is not deref.type:
        raise malformed(f"the access chain leads to a {deref.type.name}, not a {pointer.name}")
    frame.values[inst[2]] = Address(pointer, deref)


def _is_opaque_chain(frame: Frame, inst: list[int]) -> bool:
    """Whether it leads into an opaque type, or has a decoration that a deref has no room for."""
    module, base = frame.module, frame.value(inst[3]).type
    if any(module.decorated(inst[2], name) >= 0 for name in _ON_CHAINS):
        return True
    has_element = inst[0] in (op.OpPtrAccessChain, op.OpInBoundsPtrAccessChain)
    path = [module.number(id) for id in inst[5 if has_element else 4 :]]
    return isinstance(base, Pointer) and aggregates.enters_opaque_type(base.pointee, path)


def _element(frame: Frame, base: Deref, stride: int, index: int) -> Deref:
    if frame.module.number(index) == 0:
        return base
    if base.kind != DEREF_CAST or not stride or base[PTR_STRIDE] != stride:
        base = frame.deref_cast(base, base.mode, base.type)
        base.indices = PTR_STRIDE(stride) if stride else NO_INDICES
    offset = frame.ssa(index)
    element = Deref(DEREF_PTR_AS_ARRAY, base.mode, base.type)
    element.add_src(base)
    element.add_src(offset)
    frame.insert(element)
    return element


def read_load(frame: Frame, inst: list[int]) -> None:
    type = frame.module.type(inst[1])
    deref, access = frame.deref_as(inst[3], type), PLAIN
    if deref.type is not type:
        raise malformed(f"a {type.name} is loaded from a {deref.type.name}")
    if len(inst) > 4:
        access = _access(frame.module, deref, inst[4:])
    value = frame.values[inst[2]] = aggregates.load(frame, deref, access)
    if isinstance(value, Computed):
        value.lanes.value.name = frame.module.names.get(inst[2], "")


def read_store(frame: Frame, inst: list[int]) -> None:
    value = frame.value(inst[2])
    deref, access = frame.deref_as(inst[1], value.type), PLAIN
    if deref.type is not value.type and not same_shape(deref.type, value.type):
        raise malformed(f"a {value.type.name} is stored to a {deref.type.name}")
    if len(inst) > 3:
        access = _access(frame.module, deref, inst[3:])
    aggregates.store(frame, deref, value, access)


def read_copy_memory(frame: Frame, inst: list[int]) -> None:
    to, of = frame.value(inst[1]).type, frame.value(inst[2]).type
    if not isinstance(to, Pointer) or not isinstance(of, Pointer):
        read_opaque(frame, inst)
        return
    if to.pointee is not of.pointee:
        raise malformed(f"a {of.pointee.name} is copied to a {to.pointee.name}")
    first = inst[3:] or [0]
    length = 1 + len(grammar.enumeration("MemoryAccess").parameters_of(first[0]))
    target, source = frame.deref(inst[1]), frame.deref(inst[2])
    writing = _access(frame.module, target, first[:length], VISIBLE)
    reading = _access(frame.module, source, first[length:] or first, AVAILABLE)
    aggregates.store(frame, target, aggregates.load(frame, source, reading), writing)


def _access(module: Module, deref: Deref, operands: list[int], other_side: int = 0) -> Access:
    """A copy may have one mask for both sides; `other_side` is the bit that is not for this one."""
    mask = operands[0]
    unknown = mask & ~(ALIGNED | sum(MEMORY_OPERANDS))
    if unknown:
        raise NirError(
            f"the memory operand {enumerant('MemoryAccess', unknown & -unknown)} is not supported"
        )
    bits, scope = bits_of(mask, MEMORY_OPERANDS) & ~other_side, ""
    if bits & SCOPED:
        scope = module.access_scope(operands[-1 if bits & VISIBLE else 2 if mask & ALIGNED else 1])
    # A temporary has no address that a shader can see, and passes lay it out as they like.
    alignment = operands[1] if mask & ALIGNED and not deref.mode & modes.TEMPORARY else 0
    return access_of(bits, alignment & -alignment, 0, scope)


def _scope(module: Module, id: int) -> str:
    """Empty if it is a specialisation constant."""
    number = module.number(id)
    return vocabulary.SCOPES[number] if number >= 0 else ""


def read_array_length(frame: Frame, inst: list[int]) -> None:
    if frame.module.type(inst[1]).bit_size != 32:
        read_opaque(frame, inst, True)
        return
    array = frame.deref_struct(frame.deref(inst[3]), inst[4])
    length = frame.intrinsic("deref_buffer_array_length", [array], 32, 1)
    length.access = access_of(array.qualifiers() & ~VOLATILE)
    frame.define(inst, length)


def read_atomic(frame: Frame, inst: list[int]) -> None:
    module, opcode = frame.module, inst[0]
    pointer, type = frame.value(inst[3]), module.type(inst[1])
    is_swap = opcode == op.OpAtomicCompareExchange
    scope, word = _scope(module, inst[4]), module.number(inst[5])
    is_plain = (isinstance(pointer, Texel) and type.components == 1) or (
        isinstance(pointer.type, Pointer) and pointer.type.storage in vocabulary.STORAGE_MODES
    )
    if not is_plain or not scope or word < 0 or (is_swap and module.number(inst[6]) != 0):
        read_opaque(frame, inst)
        return
    indices = ATOMIC_OP(vocabulary.ATOMICS.get(opcode, "iadd"))
    if scope != "DEVICE":
        indices |= MEMORY_SCOPE(scope)
    if word:
        # An atomic orders its own kind of memory whether or not it says so.
        implied = semantics.ALL_MEMORY if word & semantics.ORDERINGS else 0
        indices |= semantics.semantics_indices(word, implied, _has_payload(module))
    name = "deref_atomic_swap" if is_swap else "deref_atomic"
    sources: list[Instr]
    if isinstance(pointer, Texel):
        name, sources = "image_" + name, texel_sources(frame, pointer, indices)
    else:
        sources = [frame.deref_of(pointer)]
    if is_swap:
        sources += [frame.ssa(inst[8]), frame.ssa(inst[7])]
    elif opcode == op.OpAtomicISub:
        sources.append(frame.alu("ineg", frame.lanes(inst[6])))
    elif opcode in _IMPLIED_OPERAND:
        sources.append(frame.integer(_IMPLIED_OPERAND[opcode], type.bit_size))
    else:
        sources.append(frame.ssa(inst[6]))
    atomic = frame.intrinsic(name, sources, type.bit_size, type.components, indices)
    atomic.access = access_of(atomic.deref().qualifiers())
    frame.epoch += 1
    frame.define(inst, atomic)


def read_barrier(frame: Frame, inst: list[int]) -> None:
    module = frame.module
    is_control = inst[0] == op.OpControlBarrier
    execution = _scope(module, inst[1]) if is_control else NO_SCOPE
    memory, word = _scope(module, inst[-2]), module.number(inst[-1])
    if not execution or not memory or word < 0:
        read_opaque(frame, inst)
        return
    implied = 0
    if is_control and ("tess_ctrl" in module.stages or _has_payload(module)):
        implied = semantics.ACQUIRE_RELEASE | semantics.OUTPUT_MEMORY
    if not word & semantics.ORDERINGS and (word or is_control):
        # Old glslang gave no ordering, and for `barrier()` no memory either.
        implied |= semantics.ACQUIRE_RELEASE
        if is_control and module.stages != {"tess_ctrl"}:
            implied |= semantics.WORKGROUP_MEMORY
    indices = EXECUTION_SCOPE(execution) | MEMORY_SCOPE(memory)
    indices |= semantics.semantics_indices(word, implied, _has_payload(module))
    frame.intrinsic("barrier", [], 0, 0, indices)
    frame.epoch += 1


def _has_payload(module: Module) -> bool:
    return "task" in module.stages or "mesh" in module.stages
