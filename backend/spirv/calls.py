"""Calls and callbacks, and the values that a function takes and returns."""

from __future__ import annotations

from nirkit.backend.spirv import memory
from nirkit.backend.spirv.pointers import Pointers
from nirkit.backend.spirv.results import is_only_taken_apart
from nirkit.backend.spirv.signatures import Signature
from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import Call, Deref, Intrinsic
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import VOID, Pointer, pointer
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import kind_of


class Calls:
    def __init__(self, pointers: Pointers, signatures: dict[Function, Signature]) -> None:
        self.pointers = pointers
        self.code = pointers.code
        self.signatures = signatures
        self.signature = signatures[self.code.function]
        self.bare = self.code.module.is_bare("Function")
        self.aggregates: dict[Instr, int] = {}  # by_value arguments that need no local, by fetch
        if self.signature.result_slot is not None:
            pointers.local(self.signature.result_slot)

    def fetch(self, instr: Intrinsic) -> None:
        """A `load_param`. The IR reads a `by_value` argument through a pointer, so may need one."""
        code, index = self.code, instr[PARAM_IDX]
        id, type = self.signature.parameters[index], self.signature.types[index]
        if not code.function.parameters[index].by_value:
            code.define(instr, id, type)
        elif is_only_taken_apart(instr, type):
            self.aggregates[instr] = id
        else:
            local = self.pointers.local(Variable("", type, modes.FUNCTION_TEMP))
            code.effect(op.OpStore, [local, id])
            code.define(instr, local, pointer(type, "Function"))

    def callback(self, function: Function, user: Instr) -> int:
        """The ID by which an opaque instruction names it."""
        signature = self._reach(function, user)
        for parameter in function.parameters:
            if parameter.mode & (modes.UNIFORM | modes.IMAGE):
                message = f"the callback '{function.name}' takes a handle, which is not supported"
                raise NirError(message, line=user.line)
        return signature.id

    def result(self, returned: Src | None) -> int:
        """The operand of this function's OpReturnValue."""
        code, slot = self.code, self.signature.result_slot
        type = code.function.result or VOID
        if slot is not None:
            return code.emit(op.OpLoad, type, [self.pointers.local(slot)], self.bare)
        return (
            code.module.undefined(type) if returned is None else code.get(returned, kind_of(type))
        )

    def emit(self, call: Call) -> None:
        code, pointers = self.code, self.pointers
        signature = self._reach(call.callee, call)
        operands = [signature.id]
        borrowed: list[tuple[Deref, int]] = []
        first = int(signature.result_slot is not None)
        for src, type in zip(call.srcs[first:], signature.types[first:], strict=True):
            value = src.value
            taken = type.pointee if isinstance(type, Pointer) else type
            if not isinstance(value, Deref) or (type.components and taken is type):
                operands.append(code.get(src, kind_of(type)))
            elif value.type is not taken:
                raise NirError(f"'{call.callee.name}' takes a {taken.name}", line=call.line)
            elif not isinstance(type, Pointer):
                operands.append(self._load(value))
            elif type.storage == "Function" and not _is_whole_local(value):
                # A part of a variable may not be an argument, so it is copied in and out.
                operands.append(pointers.local(Variable("", value.type, modes.FUNCTION_TEMP)))
                borrowed.append((value, operands[-1]))
            else:
                operands.append(pointers.get(value))
        for deref, local in borrowed:
            code.effect(op.OpStore, [local, self._load(deref)])
        type = call.callee.result or VOID
        result = code.emit(op.OpFunctionCall, type, operands, self.bare)
        for deref, local in borrowed:
            if not deref.mode & modes.READ_ONLY:
                self._store(deref, code.emit(op.OpLoad, deref.type, [local], self.bare))
        if call.components:
            code.finish(call, result, type)
        elif first:
            slot = call.srcs[0].value
            if not isinstance(slot, Deref) or slot.type is not type:
                raise NirError(f"'{call.callee.name}' returns a {type.name}", line=call.line)
            self._store(slot, result)

    def _reach(self, callee: Function, user: Instr) -> Signature:
        signature = self.signatures.get(callee)
        if signature is None:
            raise NirError(f"'{callee.name}' has no impl", line=user.line)
        self.signature.callees[signature] = None
        return signature

    def _load(self, deref: Deref) -> int:
        """In the form in which a local would hold it."""
        pointers, type = self.pointers, deref.type
        id = memory.load(pointers, deref)
        return memory.convert(self.code, id, type, pointers.is_bare(deref), type, self.bare)

    def _store(self, deref: Deref, id: int) -> None:
        """`id` has the form in which a local would hold it."""
        pointers, type = self.pointers, deref.type
        id = memory.convert(self.code, id, type, self.bare, type, pointers.is_bare(deref))
        memory.store(pointers, deref, id)


def _is_whole_local(deref: Deref) -> bool:
    parent = deref.parent
    while parent is not None and parent.type is deref.type:
        deref, parent = parent, parent.parent
    return parent is None and deref.mode == modes.FUNCTION_TEMP
