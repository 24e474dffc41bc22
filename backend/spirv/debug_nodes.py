"""The module's part of its extended debug information: sources, types, scopes and variables."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.module import ModuleWriter
from nirkit.backend.spirv.words import write
from nirkit.ir.core import debug
from nirkit.ir.core.debug import DebugInfo, DebugNode, Home, SourceVariable
from nirkit.ir.core.shader import Shader, Variable
from nirkit.ir.core.types import VOID, Operand, Symbol, Text, Word
from nirkit.ir.spirv.khronos import op

_NON_SEMANTIC: Final = "SPV_KHR_non_semantic_info"
_FORWARD_REFERENCES: Final = "SPV_KHR_relaxed_extended_instruction"


def is_current(home: Home, variable: Variable) -> bool:
    """Whether a debugger may read the whole variable of the source from this memory."""
    return not home.stale and not home.path and home.type is variable.type


def current_homes(variables: list[Variable]) -> dict[SourceVariable, Variable]:
    return {
        home.variable: variable
        for variable in variables
        for home in variable.homes
        if is_current(home, variable)
    }


class DebugNodes:
    """Making one writes them all, so the shader's variables must have been declared."""

    def __init__(self, module: ModuleWriter, shader: Shader, info: DebugInfo) -> None:
        self.module = module
        self.info = info
        self.ids = {node: module.new_id() for node in info.operands}
        self.homes = current_homes(shader.variables)
        self.sources: dict[str, int] = {}
        self._set = module.extended_set(info.set_name)
        self._symbols = set(shader.symbols)
        self._written: set[DebugNode] = set()
        self._empty: dict[int, int] = {}
        environment = module.environment
        if environment.version < 0x10600 and _NON_SEMANTIC not in environment.extensions:
            environment.extensions.append(_NON_SEMANTIC)
        for node, operands in info.operands.items():
            self._declare(node, operands)

    def write(self, section: list[int], number: int, operands: list[int]) -> int:
        id = self.module.new_id()
        write(section, op.OpExtInst, [self.module.type(VOID), id, self._set, number, *operands])
        return id

    def empty(self, number: int) -> int:
        """The node of this kind that has no operands."""
        if number not in self._empty:
            self._empty[number] = self.write(self.module.globals, number, [])
        return self._empty[number]

    def _declare(self, node: DebugNode, operands: list[Operand]) -> None:
        module = self.module
        words = [self._operand(operand) for operand in operands]
        storage = self.homes.get((node, None))
        if storage is not None and node.op == debug.GLOBAL_VARIABLE:
            words[debug.GLOBAL_STORAGE : debug.GLOBAL_STORAGE + 1] = [module.variable(storage)]
        opcode = op.OpExtInst
        for position, operand in enumerate(operands):
            if isinstance(operand, DebugNode) and operand not in self._written:
                if _FORWARD_REFERENCES in module.environment.extensions:
                    opcode = op.OpExtInstWithForwardRefsKHR
                else:
                    words[position] = self.empty(debug.INFO_NONE)
        id = self.ids[node]
        write(module.globals, opcode, [module.type(VOID), id, self._set, node.op, *words])
        self._written.add(node)
        if not operands:
            self._empty.setdefault(node.op, id)
        if node.op == debug.SOURCE:
            self.sources.setdefault(self.info.text_of(node), id)

    def _operand(self, operand: Operand) -> int:
        if isinstance(operand, DebugNode):
            return self.ids[operand]
        if isinstance(operand, Word):
            return self.module.number(operand.value)
        if isinstance(operand, Text):
            return self.module.string(operand.value)
        if isinstance(operand, Symbol) and operand not in self._symbols:
            return self.empty(debug.INFO_NONE)
        return self.module.words([operand])[0]
