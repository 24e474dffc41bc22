"""Derefs as SPIR-V pointers: one access chain for each path, made when it is first needed."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.values import Code
from nirkit.backend.spirv.words import (
    number_of,
    write,
)
from nirkit.ir.core import modes
from nirkit.ir.core.access import READONLY, VOLATILE
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import (
    DEREF_CAST,
    DEREF_PTR_AS_ARRAY,
    DEREF_VAR,
    Deref,
    Intrinsic,
)
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import (
    VOID,
    Constant,
    OpaqueType,
    Operand,
    Pointer,
    Type,
    pointer,
    without_arrays,
)
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import BINDING, DESC_SET, PTR_STRIDE
from nirkit.ir.ops.intrinsics import LOAD_DESCRIPTOR, RESOURCE_INDEX
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import vector_of

_CHAIN: Final = -1  # sets these cache keys apart
_VARIABLE_POINTER_STORAGE: Final = ("StorageBuffer", "Workgroup")


def storage_class(variable: Variable) -> str:
    found = variable.storage_class or vocabulary.USUAL_STORAGE.get(variable.mode)
    if found is None:
        raise NirError(f"'{variable.name}' needs a storage_class")
    return found


def _is_zero(operand: Operand) -> bool:
    return (
        isinstance(operand, Constant)
        and not any(operand.values)
        and all(_is_zero(part) for part in operand.parts)
    )


def _initializer(module: ModuleWriter, variable: Variable, value: Operand, storage: str) -> int:
    bare = module.is_bare(storage)
    if storage != "Workgroup":
        return module.literal(value, variable.type, bare)
    if not _is_zero(value):
        raise NirError(f"'{variable.name}' is shared, so SPIR-V can initialise it only to zero")
    return module.unique(op.OpConstantNull, [module.type(variable.type, bare)], True)


def declare_variable(module: ModuleWriter, variable: Variable, section: list[int]) -> int:
    storage, type = storage_class(variable), variable.type
    words = [number_of("StorageClass", storage)]
    if isinstance(type, OpaqueType) and vocabulary.is_untyped_pointer(type):
        opcode, pointer_type = op.OpUntypedVariableKHR, module.type(type)
        words += module.words(type.operands[1:])
        if variable.initializer is not None:
            words += module.words([variable.initializer])
    else:
        opcode, pointer_type = op.OpVariable, module.type(pointer(type, storage))
        if variable.initializer is not None:
            words.append(_initializer(module, variable, variable.initializer, storage))
    id = module.variable(variable)
    write(section, opcode, [pointer_type, id, *words])
    module.name(id, variable.name)
    if not variable.mode & modes.TEMPORARY:
        module.qualify(id, variable)
    else:
        # A pass may have copied the rest from a declaration that could have them.
        if variable.relaxed:
            module.decorate(id, "RelaxedPrecision")
        # It tells a driver that this is a table of constants, which need not be copied.
        is_table = variable.access & READONLY != 0 and variable.initializer is not None
        if is_table and module.environment.version >= 0x10400:
            module.decorate(id, "NonWritable")
        if variable.access & VOLATILE and module.environment.memory_model != "Vulkan":
            module.decorate(id, "Volatile")
        if holds_address(type):
            restricted = variable.has_decoration("RestrictPointer")
            module.decorate(id, "RestrictPointer" if restricted else "AliasedPointer")
    return id


def holds_address(type: Type) -> bool:
    inner = without_arrays(type)
    return isinstance(inner, Pointer) and inner.storage == vocabulary.PHYSICAL


class Pointers:
    """Derefs that spell the same path share a number, and so an access chain."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._numbers: dict[tuple[object, ...], int] = {}
        self._paths: dict[Deref, int] = {}
        self._locals: set[Variable] = set()
        for instr in code.instrs:
            if isinstance(instr, Deref):
                self._number(instr)

    def path(self, deref: Deref) -> int:
        return self._paths[deref]

    def storage(self, deref: Deref) -> str:
        root = _origin(deref)
        if root.variable is not None:
            return storage_class(root.variable)
        type = self.code.types[root.srcs[0].value.mark]
        if isinstance(type, Pointer):
            return type.storage
        if vocabulary.is_untyped_pointer(type):
            return vocabulary.untyped_storage(type)
        if root.mode not in vocabulary.USUAL_STORAGE:
            raise NirError("SPIR-V cannot tell this pointer's storage class", line=root.line)
        return vocabulary.USUAL_STORAGE[root.mode]

    def is_bare(self, deref: Deref) -> bool:
        return deref.mode & modes.TEMPORARY != 0 and self.code.module.is_bare("Function")

    def local(self, variable: Variable) -> int:
        code = self.code
        if variable not in self._locals:
            self._locals.add(variable)
            declare_variable(code.module, variable, code.declarations)
        return code.module.variable(variable)

    def get(self, deref: Deref, stride: int = 0) -> int:
        """With a `stride`, as a pointer type that has it."""
        code = self.code
        if deref.variable is not None and not stride:
            return self._variable(deref.variable)
        key = (_CHAIN, self._paths[deref], stride)
        return code.recall(key) or code.remember(key, self._chain(deref, stride))

    def get_as(self, deref: Deref, type: Pointer) -> int:
        """Where an instruction needs just this type."""
        if deref.mode != modes.GLOBAL:
            return self.get(deref, type.stride)
        own = pointer(deref.type, vocabulary.PHYSICAL)
        return self.code.cast(self.get(deref), own, type)

    def define_address(self, deref: Deref) -> None:
        """Make it a value like any other."""
        self.code.define(deref, self.get(deref), pointer(deref.type, vocabulary.PHYSICAL))

    def _number(self, deref: Deref) -> None:
        parent, code = deref.parent, self.code
        key: tuple[object, ...]
        if deref.kind == DEREF_VAR:
            key = (deref.variable,)
        elif parent is None:
            key = (deref.type, deref.mode, _stride(deref), deref.srcs[0].value)
        elif len(deref.srcs) > 1:
            index = deref.srcs[1]
            lanes = code.lanes(index)
            known = code.constant_bits(lanes)
            key = (self._paths[parent], deref.kind, ~lanes[0] if known is None else known[0])
        else:
            step: object = (deref.type, _stride(deref)) if deref.kind == DEREF_CAST else deref.index
            key = (self._paths[parent], deref.kind, step)
        self._paths[deref] = self._numbers.setdefault(key, len(self._numbers))

    def _variable(self, variable: Variable) -> int:
        if variable.mode == modes.FUNCTION_TEMP:
            return self.local(variable)
        self.code.used[variable] = None
        return self.code.module.variable(variable)

    def _chain(self, deref: Deref, stride: int) -> int:
        code, storage = self.code, self.storage(deref)
        steps: list[Deref] = []
        root = deref
        while root.kind not in (DEREF_VAR, DEREF_PTR_AS_ARRAY) and not _is_real_cast(root):
            if root.kind != DEREF_CAST:
                steps.append(root)
            parent = root.parent
            assert parent is not None
            root = parent
        indices = [self._index(step) for step in reversed(steps)]
        result = pointer(deref.type, storage, stride)
        if root.kind == DEREF_PTR_AS_ARRAY:
            parent = root.parent
            assert parent is not None
            base = self.get(parent, _stride(parent))
            id = code.emit(op.OpPtrAccessChain, result, [base, self._index(root), *indices])
        else:
            base, type = self._root(root, storage)
            if not isinstance(type, Pointer):
                if not indices:
                    return base
                operands = [code.module.type(root.type), base, *indices]
                id = code.emit(op.OpUntypedAccessChainKHR, type, operands)
            elif not indices and (type is result or storage == vocabulary.PHYSICAL):
                return code.cast(base, type, result)
            else:
                id = code.emit(op.OpAccessChain, result, [base, *indices])
        return id

    def _index(self, step: Deref) -> int:
        if len(step.srcs) > 1:
            return self.code.integers(step.srcs[1])
        return self.code.module.number(step.index & 0xFFFFFFFF)

    def _root(self, root: Deref, storage: str) -> tuple[int, Type]:
        """The pointer that a chain starts from, and its type."""
        code, wanted = self.code, pointer(root.type, storage)
        if root.variable is not None:
            return self._variable(root.variable), wanted
        source = root.srcs[0]
        value = source.value
        if isinstance(value, Deref) and vocabulary.is_untyped_pointer(value.type):
            return self.get(value), value.type
        if isinstance(value, Intrinsic) and value.info is LOAD_DESCRIPTOR:
            return self._descriptor(root, value, wanted), wanted
        if isinstance(value, Deref) and root.mode == modes.GLOBAL:
            return code.cast(self.get(value), pointer(value.type, storage), wanted), wanted
        type = code.kind(code.lanes(source)) or VOID
        if vocabulary.is_untyped_pointer(type):
            return code.get(source, type), type
        if isinstance(type, Pointer) and type.pointee is root.type:
            return code.get(source, type), type
        if storage in _VARIABLE_POINTER_STORAGE and code.constant_bits(code.lanes(source)) == [0]:
            # Null or undefined, as a removed construct leaves. An OpLoad may not name an OpUndef.
            return code.module.unique(op.OpConstantNull, [code.module.type(wanted)], True), wanted
        if root.mode != modes.GLOBAL:
            raise NirError(f"SPIR-V cannot cast a pointer to {root.type.name}", line=root.line)
        if value.components == 1:
            return code.get(source, wanted), wanted
        lanes = code.lanes(source)
        kind = code.integer_kind(lanes)
        return code.cast(code.gather(lanes, kind), vector_of(kind, len(lanes)), wanted), wanted

    def _descriptor(self, cast: Deref, descriptor: Intrinsic, wanted: Pointer) -> int:
        """A buffer as Mesa reaches it: by its set and binding."""
        index: Instr = descriptor.srcs[0].value
        if isinstance(index, Intrinsic) and index.info is RESOURCE_INDEX:
            for variable in self.code.function.shader.variables:
                place = (max(variable.descriptor_set, 0), variable.binding)
                is_there = place == (index[DESC_SET], index[BINDING])
                if is_there and without_arrays(variable.type) is cast.type:
                    base = self._variable(variable)
                    if variable.type is cast.type:
                        return base
                    element = self.code.integers(Lanes(index.srcs[0].value, (0,)))
                    return self.code.emit(op.OpAccessChain, wanted, [base, element])
        raise NirError(
            f"no variable of type {cast.type.name} has this descriptor's set and binding: add one",
            line=cast.line,
        )


def _is_real_cast(deref: Deref) -> bool:
    """A cast to the type that a deref has already changes nothing in SPIR-V."""
    parent = deref.parent
    return deref.kind == DEREF_CAST and (parent is None or parent.type is not deref.type)


def _origin(deref: Deref) -> Deref:
    parent = deref.parent
    while parent is not None:
        deref, parent = parent, parent.parent
    return deref


def _stride(deref: Deref) -> int:
    step: Deref | None = deref
    while step is not None and step.kind == DEREF_PTR_AS_ARRAY:
        step = step.parent
    return 0 if step is None else step[PTR_STRIDE]
