"""Which function writes each instruction; also calls, opaque instructions and small intrinsics."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv import images, memory
from nirkit.backend.spirv.accesses import is_non_uniform, pointer_for, qualify_memory
from nirkit.backend.spirv.arithmetic import emit_alu
from nirkit.backend.spirv.calls import Calls
from nirkit.backend.spirv.float_modes import forbid_contraction, state_fast_math
from nirkit.backend.spirv.matrices import Matrices
from nirkit.backend.spirv.pointers import Pointers
from nirkit.backend.spirv.results import find_forwarded
from nirkit.backend.spirv.signatures import Signature
from nirkit.backend.spirv.streams import has_several_streams
from nirkit.backend.spirv.subgroups import emit_subgroup
from nirkit.backend.spirv.values import Code
from nirkit.backend.spirv.words import (
    opcode_of,
)
from nirkit.ir.core.access import NON_UNIFORM
from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import (
    EXTENDED_INSTRUCTIONS,
    Alu,
    Call,
    Callback,
    Deref,
    Intrinsic,
    Opaque,
    SourceOperand,
    Tex,
    callees,
)
from nirkit.ir.core.op_info import ATOMIC, HANDLE
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import BOOL, Image, Pointer, Text, Type, numeric
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import STREAM_ID
from nirkit.ir.ops.intrinsics import (
    BARRIER,
    COPY_DEREF,
    LOAD_DEREF,
    LOAD_PARAM,
    STORE_DEREF,
    unread_part,
)
from nirkit.ir.ops.subgroup import SUBGROUP_OPERATIONS
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.opcodes import ON_MATRICES
from nirkit.passes.analysis.numeric_types import kind_of

_DERIVATIVES: Final = {name: opcode for opcode, name in vocabulary.DERIVATIVES.items()}
_INTERPOLATIONS: Final = {ours: name for name, ours in vocabulary.GLSL_INTERPOLATIONS.items()}


def _refuse_unread(instr: Intrinsic | Tex) -> None:
    unread = unread_part(instr)
    if unread:
        name = instr.op if isinstance(instr, Tex) else f"@{instr.info.name}"
        raise NirError(f"SPIR-V has nothing for {name} with {unread}", line=instr.line)


class Instructions:
    def __init__(self, code: Code, signatures: dict[Function, Signature]) -> None:
        self.code = code
        self.signature = signatures[code.function]
        self.pointers = Pointers(code)
        self.calls = Calls(self.pointers, signatures)
        self.matrices = Matrices(self.pointers)
        self.tables = memory.find_tables(code)
        self.results = dict.fromkeys(find_forwarded(code.instrs), 0)  # the ID that each holds
        self.has_streams: bool | None = None  # found when first needed

    def emit(self, instr: Instr) -> None:
        """Anything that gives code where it stands, and does not end its block."""
        if instr in self.matrices.groups:
            self.matrices.emit(instr)
        elif isinstance(instr, Alu):
            if instr.op in ON_MATRICES:
                self.matrices.emit(instr)
            else:
                emit_alu(self.code, instr)
        elif isinstance(instr, Intrinsic):
            _refuse_unread(instr)
            self._intrinsic(instr)
        elif isinstance(instr, Tex):
            images.emit_tex(self.pointers, instr)  # which has a better word for lowered textures
            _refuse_unread(instr)
        elif isinstance(instr, Call):
            self.calls.emit(instr)
        else:
            assert isinstance(instr, Opaque)
            self._opaque(instr)

    def _intrinsic(self, instr: Intrinsic) -> None:
        code, pointers, info = self.code, self.pointers, instr.info
        if info is LOAD_DEREF:
            code.finish(instr, self._load(instr), instr.deref().type)
        elif info is STORE_DEREF:
            memory.emit_store(pointers, instr)
        elif info is COPY_DEREF:
            memory.emit_copy(pointers, instr, self.tables)
        elif info is LOAD_PARAM:
            self.calls.fetch(instr)
        elif info is BARRIER:
            memory.emit_barrier(code, instr)
        elif info in SUBGROUP_OPERATIONS:
            emit_subgroup(code, instr)
        elif info.position(HANDLE) == 0:
            images.emit_image_intrinsic(pointers, instr)
        elif info.traits & ATOMIC and info.derefs:
            deref = instr.deref()
            qualify_memory(pointers, deref, instr.access)
            address = pointer_for(pointers, deref, instr.access)
            memory.emit_atomic(code, instr, address, deref.type, instr.srcs[1:])
        else:
            self._small_intrinsic(instr, info.name)

    def _load(self, instr: Intrinsic) -> int:
        deref = instr.deref()
        whole = 0
        if self.results or self.calls.aggregates:
            root = deref.root()
            if root.variable is not None:
                whole = self.results.get(root.variable, 0)
            else:
                whole = self.calls.aggregates.get(root.srcs[0].value, 0)
        if not whole:
            return memory.load(self.pointers, deref, instr.access)
        indices = [step.constant_index() for step in deref.path()[1:]]
        return self.code.emit(op.OpCompositeExtract, deref.type, [whole, *indices])

    def _small_intrinsic(self, instr: Intrinsic, name: str) -> None:
        code, module = self.code, self.code.module
        if name in _DERIVATIVES:
            if name not in ("ddx", "ddy", "fwidth"):
                module.infer("DerivativeControl")
            type: Type = numeric("float", instr.bit_size, instr.components)
            code.finish(
                instr, code.emit(_DERIVATIVES[name], type, [code.floats(instr.srcs[0])]), type
            )
        elif name in _INTERPOLATIONS:
            module.infer("InterpolationFunction")
            operands, type = [self.pointers.get(instr.deref())], instr.deref().type
            for src in instr.srcs[1:]:
                is_float = instr.info.source_types[1].base == "float"
                operands.append(code.floats(src) if is_float else code.integers(src, "int"))
            code.finish(instr, code.glsl(_INTERPOLATIONS[name], type, operands), type)
        elif name == "deref_buffer_array_length":
            memory.emit_array_length(self.pointers, instr)
        elif name in ("emit_vertex", "end_primitive"):
            stream, ends = instr[STREAM_ID], int(name == "end_primitive")
            if self.has_streams is None:
                self.has_streams = has_several_streams(code.function.shader)
            if self.has_streams:
                module.infer("GeometryStreams")
                code.effect(op.OpEmitStreamVertex + ends, [module.number(stream)])
            else:
                code.effect(op.OpEmitVertex + ends, [])
        elif name in ("demote", "demote_if", "is_helper_invocation"):
            module.require("DemoteToHelperInvocation", "SPV_EXT_demote_to_helper_invocation")
            if instr.bit_size == 1:
                code.finish(instr, code.emit(op.OpIsHelperInvocationEXT, BOOL, []), BOOL)
            elif not instr.components:
                code.effect(op.OpDemoteToHelperInvocation, [])
            else:
                raise NirError("SPIR-V needs a 1-bit result here", line=instr.line)
        elif name not in ("vulkan_resource_index", "load_vulkan_descriptor"):  # see `Pointers`
            raise NirError(
                f"SPIR-V has nothing for @{name}: emit a shader from before I/O was lowered",
                line=instr.line,
            )

    def _opaque(self, instr: Opaque) -> None:
        code, module = self.code, self.code.module
        opcode, type = opcode_of(instr.op), instr.result_type
        words: list[int] = []
        position = 0
        for operand in instr.operands:
            if isinstance(operand, SourceOperand):
                sampler = instr.srcs[position + 1].value if operand.paired else None
                words.append(self._opaque_source(instr.srcs[position], sampler, operand.type))
                position += 1 + int(operand.paired)
            elif isinstance(operand, Callback):
                words.append(self.calls.callback(operand.function, instr))
            elif isinstance(operand, Text) and not words and instr.op in EXTENDED_INSTRUCTIONS:
                words.append(module.extended_set(operand.value))
            else:
                words += module.words([operand])
        if type is None:
            code.effect(opcode, words)
            return
        id = code.emit(opcode, type, words)
        for decoration in instr.decorations:
            module.decorate_with(id, decoration)
        if instr.access.bits & NON_UNIFORM and isinstance(type, Pointer):
            code.non_uniform(id)  # a pointer into a non-uniform resource
        forbid_contraction(module, instr, id)
        state_fast_math(module, instr, id, type)
        if type.components:
            code.finish(instr, id, type)
        elif position < len(instr.srcs):
            slot = instr.srcs[position].value
            if not isinstance(slot, Deref):
                raise NirError(f"the result of {instr.op} needs a deref to go to", line=instr.line)
            if slot.variable is not None and slot.variable in self.results:
                self.results[slot.variable] = id
                return
            id = memory.convert(code, id, type, False, slot.type, self.pointers.is_bare(slot))
            memory.store(self.pointers, slot, id)

    def _opaque_source(self, src: Src, sampler: Instr | None, type: Type) -> int:
        code, pointers, value = self.code, self.pointers, src.value
        if not isinstance(value, Deref):
            if not type.components:
                raise NirError(f"a {type.name} must be passed as a deref", line=src.user.line)
            return code.get(src, kind_of(type))
        user = src.user
        assert isinstance(user, Opaque)
        qualify_memory(pointers, value, user.access)
        if isinstance(type, Pointer) or vocabulary.is_untyped_pointer(type):
            id = pointers.get_as(value, type) if isinstance(type, Pointer) else pointers.get(value)
            if is_non_uniform(value, user.access):
                code.non_uniform(id)
            return id
        if isinstance(type, Image) and type.combined:
            paired = sampler if isinstance(sampler, Deref) else None
            return images.sampled_image(pointers, value, paired, src.user)
        if isinstance(type, Image):
            return images.plain_image(pointers, value, src.user)
        id = images.load_handle(pointers, value, src.user)
        bare = self.calls.bare and bool(callees(user))  # as the callback's parameter is
        return memory.convert(code, id, value.type, pointers.is_bare(value), type, bare)
