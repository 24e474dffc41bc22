"""Move the temporaries that are still variables into `scratch_size` bytes for each invocation.

After optimisation those are the arrays with a dynamic index. Functions do not recurse, so each
local has one fixed place.
"""

from __future__ import annotations

from nirkit.ir import modes
from nirkit.ir.builder import Builder, at_start, before, lane
from nirkit.ir.graph import Instr
from nirkit.ir.instructions import Deref, LoadSymbol
from nirkit.ir.shader import CONTROL_FLOW, Function, Shader, Variable
from nirkit.ir.types import Constant, Operand, Symbol, Type
from nirkit.passes.context import Context
from nirkit.passes.lowering._access import expand_copies, part
from nirkit.passes.lowering._bytes import (
    Packing,
    aligned,
    forget_variables,
    private_accesses,
    rewrite_access,
)
from nirkit.passes.registry import shader_pass


@shader_pass("lower-scratch", "Turn derefs of temporaries into byte offsets.", CONTROL_FLOW)
def lower_scratch(shader: Shader, context: Context) -> bool:
    progress = False
    for function in shader.functions:
        progress |= expand_copies(function, modes.TEMPORARY)
    homes = {local: function for function in shader.functions for local in function.locals}
    for variable in private_accesses(shader, modes.TEMPORARY):
        home = homes.get(variable)
        _store_initializer(variable, [home] if home else [e.function for e in shader.entry_points])
    packing, gone = Packing(), set()
    end = int(shader.info.get("scratch_size", "0"))
    for variable, uses in private_accesses(shader, modes.TEMPORARY).items():
        if variable.initializer is None:
            base = aligned(end, variable.type)
            end = base + packing.size(variable.type)
            for access in uses:
                place = packing.place(before(access), "scratch", base, access.deref())
                rewrite_access(access, place, 0)
            gone.add(variable)
    if gone:
        shader.info["scratch_size"] = str(end)
        forget_variables(shader, gone)
    return progress or bool(gone)


def _store_initializer(variable: Variable, functions: list[Function]) -> None:
    initializer = variable.initializer
    if initializer is not None and _is_storable(initializer):
        for function in functions:
            builder = at_start(function.body.first)
            _store(builder, builder.deref_var(variable), initializer)
        variable.initializer = None


def _is_storable(value: Operand) -> bool:
    if isinstance(value, Constant):
        return all([_is_storable(each) for each in value.parts])
    return isinstance(value, Symbol) and value.type.components > 0


def _store(builder: Builder, target: Deref, value: Operand) -> None:
    if target.type.components:
        builder.store(target, _value(builder, target.type, value))
        return
    assert isinstance(value, Constant)
    for index in range(target.type.length):
        _store(builder, part(builder, target, index), value.parts[index] if value.parts else value)


def _value(builder: Builder, type: Type, value: Operand) -> Instr:
    if isinstance(value, Symbol):
        loaded = LoadSymbol(value)
        builder.insert(loaded)
        return loaded
    assert isinstance(value, Constant)
    if value.parts:
        return builder.vec([lane(_value(builder, type.child(0), each), 0) for each in value.parts])
    return builder.const(type.bit_size, value.values or (0,) * type.components)
