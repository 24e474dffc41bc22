"""Loads, stores, copies, atomics and barriers."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.accesses import is_non_uniform, memory_operands, pointer_for
from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.pointers import Pointers
from nirkit.backend.spirv.values import Code
from nirkit.ir.core.access import PLAIN, Access
from nirkit.ir.core.graph import Src
from nirkit.ir.core.index import WordIndex
from nirkit.ir.core.instructions import DEREF_STRUCT, Deref, Intrinsic
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import UINT, Numeric, Pointer, Struct, Type, pointer
from nirkit.ir.edit.accesses import element_access
from nirkit.ir.errors import NirError
from nirkit.ir.ops.atomics import atomic_operation
from nirkit.ir.ops.indices import EXECUTION_SCOPE, MEMORY_SCOPE, NO_SCOPE, SPIRV_SEMANTICS
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.ir.spirv import semantics, vocabulary
from nirkit.ir.spirv.binary import MAX_WORD_COUNT
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import kind_of

_ATOMICS: Final = {name: opcode for opcode, name in vocabulary.ATOMICS.items()}
_FLOAT_ATOMICS: Final = {
    "fadd": ("Add", "SPV_EXT_shader_atomic_float_add"),
    "fmin": ("MinMax", "SPV_EXT_shader_atomic_float_min_max"),
    "fmax": ("MinMax", "SPV_EXT_shader_atomic_float_min_max"),
}


def find_tables(code: Code) -> set[Variable]:
    """The locals with an initialiser that are only ever copied from: they need no variable."""
    tables = {variable for variable in code.function.locals if variable.initializer is not None}
    for instr in code.instrs if tables else []:
        if isinstance(instr, Deref) and instr.variable is not None and instr.variable in tables:
            for use in instr.uses():
                user = use.user
                is_copy = isinstance(user, Intrinsic) and user.info is COPY_DEREF
                if not is_copy or use is user.srcs[0]:
                    tables.discard(instr.variable)
    return tables


def load(pointers: Pointers, deref: Deref, access: Access = PLAIN) -> int:
    """Any type, in the form that it has there."""
    code = pointers.code
    operands = [pointer_for(pointers, deref, access)]
    operands += memory_operands(pointers, deref, access, False, deref.type)
    return code.emit(op.OpLoad, deref.type, operands, pointers.is_bare(deref))


def store(pointers: Pointers, deref: Deref, value: int, access: Access = PLAIN) -> None:
    code = pointers.code
    operands = memory_operands(pointers, deref, access, True, deref.type)
    code.effect(op.OpStore, [pointer_for(pointers, deref, access), value, *operands])


def emit_store(pointers: Pointers, instr: Intrinsic) -> None:
    """A partial store goes lane by lane: others may be writing the rest."""
    code, deref, source = pointers.code, instr.deref(), instr.srcs[1]
    kind = kind_of(deref.type)
    if instr.write_mask == (1 << deref.type.components) - 1:
        store(pointers, deref, code.get(source, kind), instr.access)
        return
    base, type = pointer_for(pointers, deref, instr.access), pointer(kind, pointers.storage(deref))
    for index, lane in enumerate(code.lanes(source)):
        if instr.write_mask >> index & 1:
            chain = code.emit(op.OpAccessChain, type, [base, code.module.number(index)])
            access = element_access(instr.access, deref, index)
            if is_non_uniform(deref, access):
                code.non_uniform(chain)
            operands = memory_operands(pointers, deref, access, True, kind)
            code.effect(op.OpStore, [chain, code.gather([lane], kind), *operands])


def emit_copy(pointers: Pointers, instr: Intrinsic, tables: set[Variable]) -> None:
    code, target, source = pointers.code, instr.deref(), instr.deref(1)
    bare, table = pointers.is_bare(target), source.variable
    if table is not None and table in tables and table.initializer is not None:
        value = code.module.literal(table.initializer, target.type, bare)
    else:
        value = load(pointers, source, instr.source_access)
        value = convert(code, value, source.type, pointers.is_bare(source), target.type, bare)
    store(pointers, target, value, instr.access)


def convert(code: Code, id: int, old: Type, was_bare: bool, new: Type, bare: bool) -> int:
    """An aggregate as another type of the same shape."""
    module = code.module
    if module.type(old, was_bare) == module.type(new, bare):
        return id
    if module.environment.version >= 0x10400:
        return code.emit(op.OpCopyLogical, new, [id], bare)
    if (not new.length and not isinstance(new, Struct)) or new.length > MAX_WORD_COUNT:
        raise NirError(f"a copy of {new.name} to another layout needs SPIR-V 1.4")
    module.check_size()
    parts: list[int] = []
    for index in range(new.length):
        part = code.emit(op.OpCompositeExtract, old.child(index), [id, index])
        parts.append(convert(code, part, old.child(index), False, new.child(index), False))
    return code.emit(op.OpCompositeConstruct, new, parts)


def scope(module: ModuleWriter, instr: Intrinsic, which: WordIndex) -> int:
    name = instr[which]
    if name == NO_SCOPE:
        name = "INVOCATION"
    if name not in vocabulary.SCOPES:
        raise NirError(f"'{name}' is not a scope", line=instr.line)
    return module.number(vocabulary.SCOPES.index(name))


def emit_array_length(pointers: Pointers, instr: Intrinsic) -> None:
    array = instr.deref()
    block = array.parent
    if block is None or array.kind != DEREF_STRUCT:
        raise NirError("only the last member of a buffer has a length", line=instr.line)
    code = pointers.code
    operands = [pointer_for(pointers, block, instr.access), array.index]
    code.finish(instr, code.emit(op.OpArrayLength, UINT, operands), UINT)


def emit_atomic(code: Code, instr: Intrinsic, address: int, type: Type, data: list[Src]) -> None:
    module = code.module
    name = atomic_operation(instr)
    if name not in _ATOMICS or isinstance(type, Pointer):
        raise NirError(f"SPIR-V has no atomic operation '{name}' on {type.name}", line=instr.line)
    if name in _FLOAT_ATOMICS:
        suffix, extension = _FLOAT_ATOMICS[name]
        module.infer(f"AtomicFloat{type.bit_size}{suffix}EXT", extension)
    elif type.bit_size == 64 and isinstance(type, Numeric):
        module.infer("Int64Atomics")
    operands = [address, scope(module, instr, MEMORY_SCOPE)]
    operands.append(module.number(semantics.semantics_word(instr.indices)))
    if len(data) > 1:
        operands.append(module.number(0))
    operands += [code.get(src, kind_of(type)) for src in reversed(data)]
    code.finish(instr, code.emit(_ATOMICS[name], type, operands), type)


def emit_barrier(code: Code, instr: Intrinsic) -> None:
    module, word = code.module, semantics.semantics_word(instr.indices)
    is_verbatim = SPIRV_SEMANTICS.key in instr.indices
    if not is_verbatim:
        if module.environment.memory_model != "Vulkan":
            word &= ~(semantics.OUTPUT_MEMORY | semantics.MAKE_AVAILABLE | semantics.MAKE_VISIBLE)
        if not (word & semantics.ORDERINGS and word & ~semantics.ORDERINGS):
            word = 0
    if word or is_verbatim:
        memory = scope(module, instr, MEMORY_SCOPE)
    else:
        memory = module.number(vocabulary.SCOPES.index("INVOCATION"))
    operands = [memory, module.number(word)]
    if instr[EXECUTION_SCOPE] != NO_SCOPE:
        code.effect(op.OpControlBarrier, [scope(module, instr, EXECUTION_SCOPE), *operands])
    elif word or is_verbatim:
        code.effect(op.OpMemoryBarrier, operands)
