"""A legal shader to a SPIR-V module, with the version and features that it states."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.control import BodyWriter
from nirkit.backend.spirv.debug_code import DebugCode
from nirkit.backend.spirv.debug_nodes import DebugNodes
from nirkit.backend.spirv.defaults import complete, default_environment
from nirkit.backend.spirv.instructions import Instructions
from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.pointers import declare_variable, storage_class
from nirkit.backend.spirv.signatures import Signature
from nirkit.backend.spirv.values import Code
from nirkit.backend.spirv.words import (
    has_ids,
    number_of,
    opcode_of,
    write,
)
from nirkit.ir.core.shader import EntryPoint, Function, Shader
from nirkit.ir.core.types import Decoration, Text
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.binary import MAGIC, encode_string, to_bytes
from nirkit.ir.spirv.fast_math import FastMathDefaults
from nirkit.ir.spirv.features import Features
from nirkit.ir.spirv.khronos import op

_LONGEST_TEXT: Final = 65_000  # characters, which take at most a word each


def write_spirv(shader: Shader) -> bytes:
    """The module, little-endian. What the target's legalisers would remove is an error here.

    A shader that states no features gets those that it uses, and defaults for its declarations.
    """
    if not shader.entry_points:
        raise NirError("SPIR-V needs an entry point: mark a function as (entrypoint)")
    features = Features(shader)
    module = ModuleWriter((shader.environment or default_environment(shader)).copy(), features)
    if features.is_open:
        complete(shader, module)
    if module.has("FloatControls2"):
        module.float_defaults = FastMathDefaults(shader.entry_points)
    for entry in shader.entry_points:
        for mode in entry.modes:
            if mode.name == "LocalSizeId":  # it must precede the type of a workgroup's matrix
                module.words(mode.operands)
    for symbol in shader.symbols:
        if symbol.op != "OpString":
            module.symbol(symbol)
    for variable in shader.variables:
        id = declare_variable(module, variable, module.globals)
        if variable.descriptor_set >= 0:
            module.decorate(id, "DescriptorSet", variable.descriptor_set)
        if variable.binding >= 0 and storage_class(variable) not in ("Input", "Output", "Private"):
            module.decorate(id, "Binding", variable.binding)
    nodes = None if shader.debug is None else DebugNodes(module, shader, shader.debug)
    signatures = {each: Signature(module, each) for each in shader.functions if each.defined}
    functions: list[int] = []
    for function, signature in signatures.items():
        code = Code(module, function)
        signature.write_header(module, functions)
        debug = None if nodes is None else DebugCode(nodes, code, signature.id)
        BodyWriter(Instructions(code, signatures), debug).write(functions)
        write(functions, op.OpFunctionEnd, [])
        signature.used = code.used
    return _assemble(shader, module, signatures, functions)


def _assemble(
    shader: Shader, module: ModuleWriter, signatures: dict[Function, Signature], code: list[int]
) -> bytes:
    environment = module.environment
    entries: list[int] = []
    for entry in shader.entry_points:
        model = entry.execution_model or vocabulary.EXECUTION_MODELS.get(entry.stage)
        if model is None:
            raise NirError("SPIR-V needs a stage: add a line such as `shader: MESA_SHADER_COMPUTE`")
        words = [number_of("ExecutionModel", model), signatures[entry.function].id]
        words += encode_string(entry.name) + _interface(module, entry, signatures)
        write(entries, op.OpEntryPoint, words)
    written: set[tuple[int, ...]] = set()  # entry points that share a function share its modes
    for entry in shader.entry_points:
        for mode in entry.modes:
            words = [signatures[entry.function].id, number_of("ExecutionMode", mode.name)]
            words += module.words(mode.operands)
            if tuple(words) not in written:
                written.add(tuple(words))
                opcode = op.OpExecutionModeId if has_ids(mode.operands) else op.OpExecutionMode
                write(entries, opcode, words)
    sources: list[int] = []
    history: list[int] = []
    for line in environment.debug:
        _write_debug(module, history if line.name == "OpModuleProcessed" else sources, line)
    module.check_size()
    words = [MAGIC, environment.version, 0, module.bound, 0]
    for name in environment.capabilities:
        write(words, op.OpCapability, [number_of("Capability", name)])
    for name in environment.extensions:
        write(words, op.OpExtension, encode_string(name))
    words += module.imports
    addressing = number_of("AddressingModel", environment.addressing_model)
    write(words, op.OpMemoryModel, [addressing, number_of("MemoryModel", environment.memory_model)])
    for section in (entries, module.strings, sources, module.names, history, module.annotations):
        words += section
    try:
        return to_bytes(words + module.globals + code)
    except OverflowError as error:
        raise NirError("a number in a declaration does not fit SPIR-V's 32 bits") from error


def _write_debug(module: ModuleWriter, section: list[int], line: Decoration) -> None:
    """A long source text goes on in further instructions."""
    opcode, last = opcode_of(line.name), line.operands[-1] if line.operands else None
    if opcode not in (op.OpSource, op.OpSourceContinued) or not isinstance(last, Text):
        write(section, opcode, module.words(line.operands))
        return
    words = module.words(line.operands[:-1])
    for start in range(0, max(len(last.value), 1), _LONGEST_TEXT):
        write(section, opcode, words + encode_string(last.value[start : start + _LONGEST_TEXT]))
        opcode, words = op.OpSourceContinued, []


def _interface(
    module: ModuleWriter, entry: EntryPoint, signatures: dict[Function, Signature]
) -> list[int]:
    """What it lists and what it uses; before SPIR-V 1.4, inputs and outputs only."""
    variables = dict.fromkeys(entry.interface)
    reached, seen = [signatures[entry.function]], {signatures[entry.function]}
    for signature in reached:  # grows as it is walked
        variables.update(signature.used)
        reached += [callee for callee in signature.callees if callee not in seen]
        seen.update(signature.callees)
    lists_all = module.environment.version >= 0x10400
    return [
        module.variable(variable)
        for variable in variables
        if lists_all or storage_class(variable) in ("Input", "Output")
    ]
