"""A function's parameters and blocks."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import PLAIN
from nirkit.ir.core.flags import NO_FLAGS, RELAXED
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.resources import is_resource
from nirkit.ir.core.shader import Function, Parameter, Variable
from nirkit.ir.core.types import VOID, Pointer, Type
from nirkit.ir.edit.builder import whole
from nirkit.ir.edit.ssa import promote_variables, repair_ssa
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import aggregates
from nirkit.ir.spirv.reader.control import ControlBuilder
from nirkit.ir.spirv.reader.decorations import parameter_access
from nirkit.ir.spirv.reader.frame import Frame, is_handle
from nirkit.ir.spirv.reader.module import DeclaredFunction, Module, mode_of
from nirkit.ir.spirv.reader.structure import BasicBlock, structure
from nirkit.ir.spirv.reader.values import Address, Computed, malformed

_TERMINATORS: Final = frozenset(
    [*range(op.OpBranch, op.OpUnreachable + 1), op.OpTerminateInvocation]
    + list(vocabulary.OPAQUE_TERMINATORS)
)


def declare_function(module: Module, code: list[list[int]]) -> None:
    """`code` runs from its OpFunction to just before its OpFunctionEnd."""
    header = module.current = code[0]
    function = Function(module.shader, module.names.get(header[2], ""))
    function.hints = vocabulary.hints_of("FunctionControl", header[3:4])
    signature = module.functions[header[2]] = DeclaredFunction(
        function, module.type(header[1]), code
    )
    function.result = None if signature.result is VOID else signature.result
    if function.returns_aggregate:
        function.parameters.append(Parameter("", 32, 1, signature.result, modes.FUNCTION_TEMP))
    for inst in code:
        if inst[0] == op.OpLabel:
            return
        if inst[0] == op.OpFunctionParameter:
            type = module.type(inst[1])
            signature.parameters.append(type)
            if is_handle(type) and "Const" in function.hints:
                # It now reads this argument through a pointer, which only Pure allows.
                function.hints = [hint for hint in function.hints if hint not in ("Const", "Pure")]
                function.hints.append("Pure")
            function.parameters.append(_parameter(module.names.get(inst[2], ""), type))
            function.parameters[-1].access = parameter_access(module, inst[2])
    raise NirError(f"function %{header[2]} has no body: link the module first")


def _parameter(name: str, type: Type) -> Parameter:
    if isinstance(type, Pointer) and type.storage != vocabulary.PHYSICAL:
        return Parameter(name, 32, 1, type.pointee, mode_of(type.storage, type.pointee))
    if is_handle(type) or is_resource(type):
        return Parameter(name, 32, 1, type, mode_of("UniformConstant", type))
    if type.components:
        return Parameter(name, type.bit_size, type.components, type)
    aggregate = Parameter(name, 32, 1, type, modes.FUNCTION_TEMP)
    aggregate.by_value = True
    return aggregate


def read_function(module: Module, signature: DeclaredFunction) -> None:
    function = signature.function
    frame = Frame(module, function)
    _read_parameters(frame, signature)
    phis: dict[int, Variable] = {}
    blocks = _split_blocks(frame, signature.code, phis)
    builder = ControlBuilder(frame, phis, module.flag_bits.get(signature.code[0][2], 0) & RELAXED)
    builder.build(structure(blocks, next(iter(blocks)), function.returns_value))
    module.current = signature.code[0]
    for anchor in frame.anchors:
        anchor.remove()
    promoted = [each for each in phis.values() if each.type.components]
    promoted += builder.flags.values()
    if builder.needs_repair:
        repair_ssa(function)
    if promoted:
        fast_math = {
            each: module.fast_math[id] for id, each in phis.items() if id in module.fast_math
        }
        promote_variables(function, promoted, fast_math)


def _read_parameters(frame: Frame, signature: DeclaredFunction) -> None:
    module, index = frame.module, 0
    if frame.function.returns_aggregate:
        result = _fetch(frame, 0)
        assert isinstance(result, Deref)
        frame.result, index = result, 1
    for inst in signature.code:
        if inst[0] == op.OpLabel:
            break
        if inst[0] == op.OpFunctionParameter:
            frame.flags = NO_FLAGS.with_bits(module.flag_bits.get(inst[2], 0))
            type, value = module.type(inst[1]), _fetch(frame, index)
            if not isinstance(value, Deref):
                frame.values[inst[2]] = Computed(type, whole(value))
            elif isinstance(type, Pointer):
                frame.values[inst[2]] = Address(type, value)
            else:
                frame.values[inst[2]] = aggregates.load(frame, value, PLAIN, True)
            index += 1


def _fetch(frame: Frame, index: int) -> Instr:
    parameter = frame.function.parameters[index]
    indices = PARAM_IDX(index)
    value = frame.intrinsic("load_param", [], parameter.bit_size, parameter.components, indices)
    if parameter.mode and parameter.type is not None:
        return frame.deref_cast(value, parameter.mode, parameter.type)
    return value


def _split_blocks(
    frame: Frame, code: list[list[int]], phis: dict[int, Variable]
) -> dict[int, BasicBlock]:
    """The blocks by label, the first one first. Each phi gets a local."""
    module = frame.module
    blocks: dict[int, BasicBlock] = {}
    merging: list[list[int]] = []
    switches: list[BasicBlock] = []
    block: BasicBlock | None = None
    for inst in code:
        opcode = inst[0]
        if block is None:
            if opcode == op.OpLabel and inst[1] not in blocks:
                block = blocks[inst[1]] = BasicBlock(inst[1])
            elif opcode not in _BETWEEN_BLOCKS:
                module.current = inst
                raise malformed("an instruction is outside any block, or a label is used twice")
        elif opcode in _TERMINATORS:
            block.terminator = inst
            if opcode == op.OpSwitch:
                switches.append(block)
            block = None
        elif opcode in (op.OpSelectionMerge, op.OpLoopMerge):
            block.merge = inst
        else:
            block.instructions.append(inst)
            if opcode == op.OpPhi:
                merging.append(inst)
    if block is not None:
        raise malformed(f"block %{block.label} has no terminator")
    for inst in merging:
        module.current = inst
        variable = frame.function.add_local(module.names.get(inst[2], ""), module.type(inst[1]))
        phis[inst[2]] = variable
        if module.flag_bits.get(inst[2], 0) & RELAXED:
            variable.precision = "mediump"
        for position in range(3, len(inst), 2):
            blocks[inst[position + 1]].outgoing.append((inst[2], inst[position]))
    if switches and "Int64" in module.environment.capabilities:
        _find_wide_selectors(module, code, switches)
    return blocks


def _find_wide_selectors(module: Module, code: list[list[int]], switches: list[BasicBlock]) -> None:
    """The literals of a switch on 64 bits take two words each."""
    types = {
        inst[2]: module.types[inst[1]] for inst in code if len(inst) > 2 and inst[1] in module.types
    }
    for block in switches:
        selector = block.terminator[1]
        type = types[selector] if selector in types else module.value(selector).type
        block.selector_words = 2 if type.bit_size == 64 else 1


_BETWEEN_BLOCKS: Final = (
    op.OpFunction,
    op.OpFunctionParameter,
    op.OpLine,
    op.OpNoLine,
    op.OpExtInst,
)
