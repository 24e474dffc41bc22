"""Inline the functions that halt, whatever their hints and their cost: only an entry point can."""

from __future__ import annotations

from nirkit.ir.core.shader import Function, Shader
from nirkit.passes.analysis.spirv_exits import is_terminator
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("legalize-halts", "Inline, if a function that is no entry point halts.")
def legalize_halts(shader: Shader, context: Context) -> bool:
    entries = [entry.function for entry in shader.entry_points]
    halting = {each for each in shader.functions if each not in entries and _halts(each)}
    if not halting:
        return False
    from nirkit.passes.control.inline import inline_into_entries

    return inline_into_entries(shader, context, halting)


def _halts(function: Function) -> bool:
    """Whether it ends the invocation quietly, which only an entry point can."""
    for block in function.blocks():
        jump = block.jump
        if jump is not None and jump.kind == "halt":
            if not any(is_terminator(instr) for instr in block.instructions()):
                return True
    return False
