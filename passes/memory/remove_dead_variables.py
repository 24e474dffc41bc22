"""Remove temporaries and shared variables that nothing reads, and the writes to them.

The interface is never touched: that is `prune-interface`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.modes import SHARED, TEMPORARY
from nirkit.ir.core.shader import CONTROL_FLOW, Shader, Variable
from nirkit.ir.ops.effects import is_plain
from nirkit.passes.analysis.aliasing import may_overlap_others
from nirkit.passes.analysis.variable_usage import Usage, drop_variables, shader_usage
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass

_MODES: Final = TEMPORARY | SHARED


@shader_pass("remove-dead-variables", "Remove variables that are never read", CONTROL_FLOW)
def remove_dead_variables(shader: Shader, context: Context) -> bool:
    declared = [variable for variable in shader.variables if variable.mode & _MODES]
    for function in shader.functions:
        declared += function.locals
    if not declared:
        return False
    usages = shader_usage(shader, _MODES)
    dead = {variable for variable in declared if variable not in usages}
    readers: dict[Variable, int] = {}
    pending: list[Usage] = []
    for variable, usage in usages.items():
        if usage.plain and not _is_write_observable(usage, shader):
            readers[variable] = len(usage.copies_out) + _count_used_loads(usage)
            if not readers[variable]:
                pending.append(usage)
    while pending:
        usage = pending.pop()
        dead.add(usage.variable)
        for copy in usage.copies_in:
            source = copy.deref(1).root().variable
            if source is not None and source in readers:
                readers[source] -= 1
                if not readers[source]:
                    pending.append(usages[source])
        for access in usage.loads + usage.stores + usage.copies_in:
            access.remove()
        usage.remove_unused_derefs()
    if dead:
        drop_variables(shader, dead)
    return bool(dead)


def _is_write_observable(usage: Usage, shader: Shader) -> bool:
    if usage.written and may_overlap_others(usage.variable, shader):
        return True
    return not all(is_plain(copy) for copy in usage.copies_in)


def _count_used_loads(usage: Usage) -> int:
    return len([load for load in usage.loads if load.first_use is not None])
