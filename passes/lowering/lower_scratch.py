"""Move the temporaries that are still variables into `scratch_size` bytes for each invocation.

After optimisation those are the arrays with a dynamic index. Functions do not recurse, so each
local has one fixed place.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.builder import at_start, before
from nirkit.passes.context import Context
from nirkit.passes.lowering._bytes import (
    Packing,
    forget_variables,
    private_accesses,
    rewrite_access,
)
from nirkit.passes.lowering._copies import CopyBudget, expand_copies, is_null, store_constant
from nirkit.passes.memory._aggregates import can_take_apart
from nirkit.passes.registry import shader_pass


@shader_pass("lower-scratch", "Turn derefs of temporaries into byte offsets.")
def lower_scratch(shader: Shader, context: Context) -> bool:
    progress = False
    for function in shader.functions:
        progress |= expand_copies(function, modes.TEMPORARY)
    homes = {local: function for function in shader.functions for local in function.locals}
    budget = CopyBudget()
    for variable, uses in private_accesses(shader, modes.TEMPORARY).items():
        if can_take_apart(variable.initializer):
            home = homes.get(variable)
            functions = [home] if home else [entry.function for entry in shader.entry_points]
            what = f"initialising '{variable.name}'"
            for function in functions:
                budget.spend(variable.type, is_null(variable.initializer), what, uses[0].line)
                builder = at_start(function.body.first)
                store_constant(builder, builder.deref_var(variable), variable.initializer)
            variable.initializer = None
    packing, gone = Packing(int(shader.info.get("scratch_size", "0"))), set()
    for variable, uses in private_accesses(shader, modes.TEMPORARY).items():
        if variable.initializer is None:
            base = packing.allocate(variable)
            for access in uses:
                place = packing.address(before(access), base, access.deref())
                rewrite_access(access, place, 0)
            gone.add(variable)
    if gone:
        shader.info["scratch_size"] = str(packing.end)
        forget_variables(shader, gone)
    return progress or bool(gone)
