"""Everything before the functions: the environment, names, decorations and entry points."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.shader import EntryPoint, Variable
from nirkit.ir.core.types import Decoration
from nirkit.ir.edit.spread import SPREADING
from nirkit.ir.errors import NirError
from nirkit.ir.spirv import grammar, vocabulary
from nirkit.ir.spirv.binary import decode_string, string_end
from nirkit.ir.spirv.fast_math import FastMathDefaults, flags_of
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader import declarations
from nirkit.ir.spirv.reader.debug import declare_nodes, is_debug_set
from nirkit.ir.spirv.reader.decorations import ACCESS_BITS
from nirkit.ir.spirv.reader.module import DECORATIONS, Module, enumerant
from nirkit.ir.spirv.reader.values import Named, malformed

_FLAG_BITS: Final = {
    DECORATIONS.values[name]: bits for name, bits in vocabulary.FLAG_DECORATIONS.items()
}
_INVARIANT: Final = DECORATIONS.values["Invariant"]
_FAST_MATH: Final = DECORATIONS.values["FPFastMathMode"]
_DEBUG: Final = (op.OpSource, op.OpSourceContinued, op.OpSourceExtension, op.OpModuleProcessed)
# Declarations that the grammar files under other classes than those of types and constants.
_OTHER_TYPES: Final = (op.OpTypeNodePayloadArrayAMDX,)
_OTHER_VALUES: Final = (op.OpUndef, op.OpExtInst, op.OpGraphConstantARM)
_IGNORED: Final = (op.OpNop, op.OpLine, op.OpNoLine, op.OpTypeFunction)


class Sections:
    """Reads the instructions at module level, and holds those that refer forwards."""

    def __init__(self, module: Module, instructions: list[list[int]]) -> None:
        self.module = module
        self.instructions = instructions
        self.entries: list[list[int]] = []
        self.execution_modes: list[list[int]] = []
        self.variables: dict[int, Variable] = {}
        self._pointers: dict[int, list[int]] = {}
        self._debug_nodes: list[list[int]] = []
        self._has_memory_model = False

    def read(self) -> None:
        module = self.module
        for inst in self.instructions:
            module.current = inst
            if not self._annotate(inst) and not self._configure(inst):
                self._declare(inst)
        if not self._has_memory_model:
            raise malformed("the module has no OpMemoryModel")
        for id, variable in self.variables.items():
            declarations.decorate_variable(module, id, variable)
            module.shader.variables.append(variable)
        declare_nodes(module, self._debug_nodes)

    def _annotate(self, inst: list[int]) -> bool:
        module, opcode = self.module, inst[0]
        if opcode == op.OpName:
            module.names[inst[1]] = decode_string(inst[2:])
        elif opcode in (op.OpDecorate, op.OpDecorateId, op.OpDecorateString):
            self._decorate(inst[1], inst[2:])
        elif opcode == op.OpMemberName:
            module.member_names.setdefault(inst[1], {})[inst[2]] = decode_string(inst[3:])
        elif opcode in (op.OpMemberDecorate, op.OpMemberDecorateString, op.OpMemberDecorateIdEXT):
            self._decorate_member(inst[1], inst[2], inst[3:])
        elif opcode == op.OpDecorationGroup:
            module.carried.add(inst[1])
        elif opcode == op.OpGroupDecorate:
            for id in inst[2:]:
                for words in self._group(inst[1], id):
                    self._decorate(id, words)
        elif opcode == op.OpGroupMemberDecorate:
            for position in range(2, len(inst), 2):
                for words in self._group(inst[1], inst[position]):
                    self._decorate_member(inst[position], inst[position + 1], words)
        else:
            return False
        return True

    def _group(self, group: int, target: int) -> list[list[int]]:
        found = self.module.take_decorations(group)
        if group == target or len(found) > len(DECORATIONS.names):
            raise malformed(f"%{group} is not a decoration group")
        return found

    def _decorate(self, id: int, words: list[int]) -> None:
        module, number = self.module, words[0]
        module.decorations.setdefault(id, []).append(words)
        if number in _FLAG_BITS:
            module.flag_bits[id] = module.flag_bits.get(id, 0) | _FLAG_BITS[number]
        elif number in ACCESS_BITS:
            module.access_bits[id] = module.access_bits.get(id, 0) | ACCESS_BITS[number]
            module.spreads = module.spreads or ACCESS_BITS[number] & SPREADING != 0
        elif number == _INVARIANT:
            module.whole_products = True
        elif number == _FAST_MATH:
            module.flag_bits.setdefault(id, 0)
            module.fast_math[id] = flags_of(words[1])

    def _decorate_member(self, id: int, member: int, words: list[int]) -> None:
        self.module.member_decorations.setdefault(id, {}).setdefault(member, []).append(words)
        if ACCESS_BITS.get(words[0], 0) & SPREADING:
            self.module.spreads = True
        if words[0] == _INVARIANT:
            self.module.whole_products = True

    def _configure(self, inst: list[int]) -> bool:
        module, opcode, environment = self.module, inst[0], self.module.environment
        if opcode > op.OpCapability and opcode not in (op.OpExecutionModeId, op.OpModuleProcessed):
            return False
        if opcode == op.OpCapability:
            name = enumerant("Capability", inst[1])
            if name == "Kernel":
                raise NirError("OpenCL kernels are not supported: the module has capability Kernel")
            environment.capabilities.append(name)
        elif opcode == op.OpExtension:
            environment.extensions.append(decode_string(inst[1:]))
        elif opcode == op.OpExtInstImport:
            module.sets[inst[1]] = decode_string(inst[2:])
        elif opcode == op.OpMemoryModel:
            environment.addressing_model = enumerant("AddressingModel", inst[1])
            environment.memory_model = enumerant("MemoryModel", inst[2])
            self._has_memory_model = True
        elif opcode == op.OpEntryPoint:
            self.entries.append(inst)
        elif opcode in (op.OpExecutionMode, op.OpExecutionModeId):
            self.execution_modes.append(inst)
        elif opcode == op.OpString:
            module.strings[inst[1]] = decode_string(inst[2:])
        elif opcode in _DEBUG:
            info = grammar.instruction(opcode)
            assert info is not None
            environment.debug.append(
                Decoration(info.name, module.operands(info.operands, inst[1:]))
            )
        else:
            return False
        return True

    def _declare(self, inst: list[int]) -> None:
        module, opcode = self.module, inst[0]
        info = grammar.instruction(opcode)
        if info is None:
            raise NirError(
                f"SPIR-V opcode {opcode} is not in the grammar that nirkit was built with"
            )
        if opcode in (op.OpVariable, op.OpUntypedVariableKHR):
            named = module.values[inst[2]] = declarations.declare_variable(module, inst)
            self.variables[inst[2]] = named.variable
        elif opcode == op.OpTypeForwardPointer:
            if not self._pointers:
                for each in self.instructions:
                    if each[0] == op.OpTypePointer:
                        self._pointers[each[1]] = each
            declarations.declare_ahead(module, self._pointers[inst[1]])
        elif opcode in _IGNORED:
            return
        elif info.category == "Type-Declaration" and info.has_result or opcode in _OTHER_TYPES:
            declarations.declare_type(module, inst)
        elif info.category == "Extension" and is_debug_set(module.sets[inst[3]]):
            self._debug_nodes.append(inst)
        elif info.has_type and (info.category == "Constant-Creation" or opcode in _OTHER_VALUES):
            declarations.declare_constant(module, inst)
        else:
            raise malformed(f"{info.name} is outside any function")

    def read_entry_points(self, wanted: str) -> None:
        """Once the functions are declared. Without `wanted`, all of them."""
        module = self.module
        names = [decode_string(inst[3:]) for inst in self.entries]
        if not names:
            raise NirError("the SPIR-V module has no entry point")
        if wanted and wanted not in names:
            known = ", ".join([repr(name) for name in names])
            raise NirError(f"the module has no entry point {wanted!r}; it has {known}")
        settings: dict[int, list[list[int]]] = {}
        for inst in self.execution_modes:
            settings.setdefault(inst[1], []).append(inst)
        foreign: set[Variable] = set()
        for inst, name in zip(self.entries, names, strict=True):
            if wanted and name != wanted:
                foreign.update(self._interface(inst))
            else:
                module.shader.entry_points.append(self._entry(inst, name, settings))
        module.float_defaults = FastMathDefaults(module.shader.entry_points)
        for entry in module.shader.entry_points:
            foreign.difference_update(entry.interface)
        module.shader.variables = [each for each in module.shader.variables if each not in foreign]

    def _interface(self, inst: list[int]) -> list[Variable]:
        """Temporaries are left out, so that passes are free to remove them."""
        self.module.current = inst
        found: dict[Variable, None] = {}
        for id in inst[string_end(inst, 3) :]:
            value = self.module.value(id)
            assert isinstance(value, Named)
            if not value.variable.mode & modes.TEMPORARY:
                found[value.variable] = None
        return list(found)

    def _entry(
        self, inst: list[int], name: str, settings: dict[int, list[list[int]]]
    ) -> EntryPoint:
        module = self.module
        module.current = inst
        model = enumerant("ExecutionModel", inst[1])
        if model not in vocabulary.STAGES:
            raise NirError(f"the execution model {model} is not supported: it is not a shader")
        function = module.want(inst[2]).function
        function.name = function.name or name
        entry = EntryPoint(name, vocabulary.STAGES[model], function)
        if model != vocabulary.EXECUTION_MODELS[entry.stage]:
            entry.execution_model = model
        entry.interface = self._interface(inst)
        module.stages.add(entry.stage)
        for setting in settings.get(inst[2], []):
            module.current = setting
            entry.modes.append(module.decoration(setting[2:], "ExecutionMode"))
        return entry
