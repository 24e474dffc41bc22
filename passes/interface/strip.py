"""Remove names, source locations and debug information.

A name stays where the host finds something by it: an entry point, an imported function, a loose
uniform with no location, and the matrices that the header lists as transposed.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import Choice
from nirkit.ir.core.flags import Flags
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import EXTENDED_INSTRUCTIONS, Opaque
from nirkit.ir.core.modes import UNIFORM
from nirkit.ir.core.shader import CONTROL_FLOW, NUMBERED_BY_NAME, Function, Shader, Variable
from nirkit.ir.core.transposes import matrix_paths, recorded_paths
from nirkit.ir.core.types import Operand, Struct, Text, without_arrays
from nirkit.ir.edit.records import take_records
from nirkit.passes.context import Context
from nirkit.passes.interface._rebuild import Rebuilder
from nirkit.passes.registry import shader_pass

_DEBUG_SETS: Final = ("NonSemantic.Shader.DebugInfo", "OpenCL.DebugInfo", "DebugInfo")


@shader_pass("strip", "Remove names, source locations and debug information", CONTROL_FLOW)
def strip(shader: Shader, context: Context) -> bool:
    naming = ("name", "label", NUMBERED_BY_NAME)
    shader.info = {key: text for key, text in shader.info.items() if key not in naming}
    if shader.environment is not None:
        shader.environment.debug = []
    kept = _needed_names(shader)
    for variable in shader.variables:
        if variable not in kept:
            variable.name = ""
    for function in shader.functions:
        if function.defined:
            function.name = ""
            _strip_function(function)
    remove_debug_info(shader)
    remove_extended(shader, _DEBUG_SETS)
    Rebuilder({}, kept).rebuild(shader)
    return True


def remove_debug_info(shader: Shader) -> None:
    """The extended debug information, with the locations that it gave."""
    if shader.debug is None:
        return
    shader.debug = None
    for variable in shader.variables:
        variable.homes = ()
    for function in shader.functions:
        function.debug = None
        take_records(function.blocks())
        for variable in function.locals:
            variable.homes = ()
        for instr in _located(function):
            instr.flags, instr.watches = Flags(instr.flags.bits), None


def _located(function: Function) -> list[Instr]:
    choices = [block.next for block in function.blocks()]
    return function.instructions() + [each.branch for each in choices if isinstance(each, Choice)]


def remove_extended(shader: Shader, sets: tuple[str, ...]) -> None:
    """The instructions of the sets whose names start so, and the strings that only they use."""
    lines = [] if shader.environment is None else shader.environment.debug
    referenced = {operand for line in lines for operand in line.operands}
    for function in shader.functions:
        for instr in reversed(function.instructions()):
            if isinstance(instr, Opaque):
                if _is_from(sets, instr.op, instr.operands) and instr.first_use is None:
                    instr.remove()
                else:
                    referenced.update(instr.operands)
    symbols = [s for s in shader.symbols if not _is_from(sets, s.op, s.operands)]
    referenced.update(operand for symbol in symbols for operand in symbol.operands)
    shader.symbols = [s for s in symbols if s.op != "OpString" or s in referenced]


def _strip_function(function: Function) -> None:
    for variable in function.locals:
        variable.name = ""
    for instr in _located(function):
        instr.name = ""
        if instr.flags.location is not None:
            instr.flags = Flags(instr.flags.bits)


def _is_from(sets: tuple[str, ...], op: str, operands: list[Operand]) -> bool:
    first = operands[0] if operands else None
    return op in EXTENDED_INSTRUCTIONS and isinstance(first, Text) and first.value.startswith(sets)


def _needed_names(shader: Shader) -> set[Operand]:
    kept: set[Operand] = set()
    transposed = recorded_paths(shader)
    for variable in shader.variables:
        flipped = bool(transposed) and any(path in transposed for path, _ in matrix_paths(variable))
        if flipped or _is_found_by_name(variable):
            pending = [variable.type]
            kept.add(variable)
            while pending:
                struct = without_arrays(pending.pop())
                if isinstance(struct, Struct) and struct not in kept:
                    kept.add(struct)
                    kept.update(struct.members)
                    pending += [member.type for member in struct.members]
    return kept


def _is_found_by_name(variable: Variable) -> bool:
    return variable.mode == UNIFORM and variable.location < 0 and variable.binding < 0
