"""Make a private global a local, where only entry points use it.

Any other function may run twice, and must then find what it left. So inline first.
"""

from __future__ import annotations

from nirkit.ir.core import debug
from nirkit.ir.core.debug import Home
from nirkit.ir.core.graph import Record
from nirkit.ir.core.instructions import Deref, callees
from nirkit.ir.core.modes import FUNCTION_TEMP, SHADER_TEMP
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Shader, Variable
from nirkit.ir.edit.records import prepend_records
from nirkit.passes.analysis.variable_usage import drop_variables, shader_usage
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("lower-global-vars-to-local", "Make globals of entry points local", CONTROL_FLOW)
def lower_global_vars_to_local(shader: Shader, context: Context) -> bool:
    usages = shader_usage(shader, SHADER_TEMP)
    if not usages:
        return False
    run_once = {entry.function for entry in shader.entry_points}
    for function in shader.functions if len(shader.functions) > 1 else []:
        for instr in function.instructions():
            for callee in callees(instr):
                run_once.discard(callee)
    moved: set[Variable] = set()
    for variable, usage in usages.items():
        # A callee's parameter has a mode, so a global that is passed to one keeps its own.
        if usage.plain and run_once.issuperset(usage.functions):
            if usage.written or not usage.indirect or variable.initializer is None:
                moved.add(variable)
    if not moved:
        return False
    for function in shader.functions:
        if function in run_once:
            _localize(function, moved)
    drop_variables(shader, moved)
    return True


def _describe_as_local(function: Function, variable: Variable, twin: Variable) -> None:
    """A debugger can be told the values of a local, but only the memory of a global."""
    info, scope = function.shader.debug, function.debug
    if info is None or scope is None:
        return
    for home in variable.homes:
        source = home.variable
        if source[0].op == debug.GLOBAL_VARIABLE:
            operands = info.operands[source[0]]
            flags = operands[debug.GLOBAL_STORAGE + 1 : debug.GLOBAL_STORAGE + 2]
            local = info.add(debug.LOCAL_VARIABLE, [*operands[: debug.PARENT_SCOPE], scope, *flags])
            source = (local, None)
            declaration = Record(source, (), None)
            declaration.declares = True
            prepend_records(function.body.first, [declaration])
        twin.homes += (Home(source, home.type, home.path, home.stale),)


def _localize(function: Function, moved: set[Variable]) -> None:
    twins: dict[Variable, Variable] = {}
    for deref in function.instructions():
        if not isinstance(deref, Deref) or deref.mode != SHADER_TEMP:
            continue
        variable, parent = deref.variable, deref.parent
        if variable is not None and variable in moved:
            if variable not in twins:
                twin = twins[variable] = variable.copy()
                twin.mode, twin.storage_class = FUNCTION_TEMP, ""
                function.locals.append(twin)
                _describe_as_local(function, variable, twin)
            deref.variable, deref.mode = twins[variable], FUNCTION_TEMP
        elif parent is not None and deref.root().mode == FUNCTION_TEMP:
            deref.mode = FUNCTION_TEMP
