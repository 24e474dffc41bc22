"""The SPIR-V types of a function's parameters and result.

An aggregate result leaves by value: the parameter that points to it becomes a local, `result_slot`.
So does a `by_value` argument arrive: see `Calls.fetch`.
"""

from __future__ import annotations

from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.pointers import holds_address
from nirkit.backend.spirv.words import (
    write,
)
from nirkit.ir.core.access import ALIASED, NON_UNIFORM, RESTRICT
from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.instructions import Deref, Intrinsic
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import VOID, Pointer, Type, bits_type, pointer
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_PARAM
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.access_operands import INDIRECT_DECORATIONS, PARAMETER_DECORATIONS
from nirkit.ir.spirv.khronos import op


class Signature:
    """Also what an entry point has to know of the function: its callees and its globals."""

    def __init__(self, module: ModuleWriter, function: Function) -> None:
        self.function = function
        self.id = module.new_id()
        self.parameters = [module.new_id() for _ in function.parameters]
        self.result_slot: Variable | None = None
        if function.result is not None and function.returns_aggregate:
            self.result_slot = Variable("", function.result, FUNCTION_TEMP)
            self.parameters[0] = module.variable(self.result_slot)
        self.types: list[Type] = []
        self.callees: dict[Signature, None] = {}
        self.used: dict[Variable, None] = {}
        self._relaxed: set[int] = set()
        for parameter in function.parameters:
            type = parameter.type or bits_type(parameter.bit_size, parameter.components)
            is_pointer = parameter.mode and not parameter.by_value
            self.types.append(_pointer(type, parameter.mode) if is_pointer else type)
        for instr in function.instructions() if function.parameters else []:
            if isinstance(instr, Intrinsic) and instr.info is LOAD_PARAM:
                self._learn_from(instr)

    def _learn_from(self, fetch: Intrinsic) -> None:
        """A parameter in Mesa's dumps has no type, but a pointer is cast at once."""
        index = fetch[PARAM_IDX]
        if fetch.flags.bits & RELAXED:
            self._relaxed.add(index)
        if self.function.parameters[index].type is None:
            for use in fetch.uses():
                cast = use.user
                if isinstance(cast, Deref) and use is cast.srcs[0]:
                    self.types[index] = _pointer(cast.type, cast.mode)

    def write_header(self, module: ModuleWriter, section: list[int]) -> None:
        function, first = self.function, int(self.result_slot is not None)
        bare = module.is_bare("Function")
        result = module.type(function.result or VOID, bare)
        types = [
            module.type(type, bare and parameter.by_value)
            for type, parameter in zip(self.types, function.parameters, strict=True)
        ]
        control = vocabulary.control_words("FunctionControl", self.function.hints)[0]
        own = module.unique(op.OpTypeFunction, [result, *types[first:]])
        write(section, op.OpFunction, [result, self.id, control, own])
        if _has_relaxed_result(function):
            module.decorate(self.id, "RelaxedPrecision")
        module.name(self.id, self.function.name)
        for index, id in enumerate(self.parameters[first:], first):
            write(section, op.OpFunctionParameter, [types[index], id])
            module.name(id, self.function.parameters[index].name)
            type = self.types[index]
            if index in self._relaxed:
                module.decorate(id, "RelaxedPrecision")
            _qualify(module, id, type, self.function.parameters[index].access.bits)


def _has_relaxed_result(function: Function) -> bool:
    if not function.returns_value:
        return False
    jumps = [block.jump for block in function.blocks()]
    relaxed = [jump.flags.bits & RELAXED for jump in jumps if jump is not None and jump.srcs]
    return bool(relaxed) and all(relaxed)


def _qualify(module: ModuleWriter, id: int, type: Type, bits: int) -> None:
    """An address must be called either restrict or aliased. NonUniform goes on the accesses."""
    is_indirect = isinstance(type, Pointer) and holds_address(type.pointee)
    if (is_indirect or holds_address(type)) and not bits & RESTRICT:
        bits |= ALIASED
    for name, bit in PARAMETER_DECORATIONS.items():
        if bits & bit & ~NON_UNIFORM and (
            holds_address(type) or not is_indirect or not bit & (ALIASED | RESTRICT)
        ):
            module.decorate_once(id, name)
    for name, bit in INDIRECT_DECORATIONS.items():
        if bits & bit and is_indirect:
            module.decorate(id, name)


def _pointer(pointee: Type, mode: int) -> Type:
    return pointer(pointee, vocabulary.USUAL_STORAGE.get(mode, "AtomicCounter"))
