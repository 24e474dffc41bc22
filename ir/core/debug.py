"""What a debugger is told about the source: NonSemantic.Shader.DebugInfo, but for the code.

The code's side is each instruction's `Location`, and the `Record`s of `graph.py`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.types import Operand, Text, Type, Word

DEBUG_SET: Final = "NonSemantic.Shader.DebugInfo."  # a version follows
FIRST_DEBUG_SET: Final = DEBUG_SET + "100"  # later ones only add instructions and operands
HLSL: Final = 5  # as a SourceLanguage

# The set's instructions that mean something to us.
INFO_NONE: Final = 0
COMPILATION_UNIT: Final = 1
TYPE_MEMBER: Final = 11
GLOBAL_VARIABLE: Final = 18
SCOPE: Final = 23
NO_SCOPE: Final = 24
INLINED_AT: Final = 25
LOCAL_VARIABLE: Final = 26
DECLARE: Final = 28
VALUE: Final = 29
EXPRESSION: Final = 31
SOURCE: Final = 35
FUNCTION_DEFINITION: Final = 101
LINE: Final = 103
NO_LINE: Final = 104
TYPE_MATRIX: Final = 108
IN_CODE: Final = (SCOPE, NO_SCOPE, LINE, NO_LINE, DECLARE, VALUE, FUNCTION_DEFINITION)  # no nodes

# Positions among the operands of a global or local variable.
PARENT_SCOPE: Final = 5
GLOBAL_STORAGE: Final = 7


class DebugNode(Operand):
    """A type, scope, variable, source or inlined call. `op` is its number in the set.

    Clones of a shader share it, so its operands are in each one's `DebugInfo`.
    """

    def __init__(self, op: int) -> None:
        self.op = op


# A variable of the source, and the inlined call that this instance of it belongs to.
SourceVariable = tuple[DebugNode, DebugNode | None]


class DebugInfo:
    """In `operands`, a `Word` stands for a constant `uint` and a `Text` for a string.

    The lists are shared between clones: replace one, never edit it.
    """

    def __init__(self, set_name: str) -> None:
        self.set_name = set_name
        self.operands: dict[DebugNode, list[Operand]] = {}  # in the order of declaration

    def add(self, op: int, operands: list[Operand]) -> DebugNode:
        node = DebugNode(op)
        self.operands[node] = operands
        return node

    def node_at(self, node: DebugNode, position: int) -> DebugNode | None:
        operands = self.operands[node]
        found = operands[position] if position < len(operands) else None
        return found if isinstance(found, DebugNode) else None

    def is_of_hlsl(self) -> bool:
        units = [each for node, each in self.operands.items() if node.op == COMPILATION_UNIT]
        languages = [operands[3] for operands in units if len(operands) > 3]
        return any([isinstance(each, Word) and each.value == HLSL for each in languages])

    def text_of(self, node: DebugNode) -> str:
        """The name of a variable, or the file of a source."""
        operands = self.operands[node]
        first = operands[0] if operands else None
        return first.value if isinstance(first, Text) else ""

    def copy(self) -> DebugInfo:
        twin = DebugInfo(self.set_name)
        twin.operands = dict(self.operands)
        return twin


class Home:
    """Says that a variable of the IR holds a variable of the source, or its part at `path`.

    It holds only while the variable has this `type`. Once a write has been optimised away the
    memory is `stale`, and the debugger is told each value instead. Immutable.
    """

    def __init__(
        self, variable: SourceVariable, type: Type, path: tuple[int, ...] = (), stale: bool = False
    ) -> None:
        self.variable = variable
        self.type = type
        self.path = path
        self.stale = stale
