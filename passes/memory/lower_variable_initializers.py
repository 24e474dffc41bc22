"""Replace loads from constant temporaries by the constants.

A temporary with an initialiser that nothing writes is a constant. Where it is read at a dynamic
index it stays a table. A uniform's initialiser is only a default, which the host may change.
"""

from __future__ import annotations

from nirkit.ir.core.instructions import Deref
from nirkit.ir.core.modes import TEMPORARY
from nirkit.ir.core.shader import CONTROL_FLOW, Shader, Variable
from nirkit.ir.core.types import Operand
from nirkit.ir.edit.builder import before
from nirkit.passes.analysis.variable_usage import shader_usage
from nirkit.passes.context import Context
from nirkit.passes.memory._aggregates import constant_part, load_constant
from nirkit.passes.registry import shader_pass


@shader_pass("lower-variable-initializers", "Fold loads from constant variables", CONTROL_FLOW)
def lower_variable_initializers(shader: Shader, context: Context) -> bool:
    declared = list(shader.variables)
    for function in shader.functions:
        declared += function.locals
    if not any(each.mode & TEMPORARY and each.initializer is not None for each in declared):
        return False
    progress = False
    for variable, usage in shader_usage(shader, TEMPORARY).items():
        if variable.initializer is None or usage.written or usage.volatile:
            continue
        for load in usage.loads:
            value = _initial_value(variable, load.deref())
            if value is not None and not isinstance(value, Variable):
                load.replace_with(load_constant(before(load), value, load.deref().type))
                progress = True
    return progress


def _initial_value(variable: Variable, deref: Deref) -> Operand | None:
    value = variable.initializer
    for step in deref.path()[1:]:
        index = step.constant_index()
        value = constant_part(value, index) if index >= 0 else None
    return value
