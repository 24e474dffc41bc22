"""Pass a scalar or vector itself, where each call passes a variable made just to carry it.

That is how glslang passes every `in` parameter. The callee gets a local of its own, which later
passes promote.
"""

from __future__ import annotations

from nirkit.ir.core import modes
from nirkit.ir.core.access import PLAIN
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import DEREF_CAST, Call, Deref, Intrinsic, callees
from nirkit.ir.core.shader import CONTROL_FLOW, Function, Parameter, Shader, Variable
from nirkit.ir.core.types import Numeric
from nirkit.ir.edit.builder import at_start, before
from nirkit.ir.edit.records import homes_through
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_PARAM, STORE_DEREF
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("pass-by-value", "Pass values in place of variables that carry them.", CONTROL_FLOW)
def pass_by_value(shader: Shader, context: Context) -> bool:
    if len(shader.functions) < 2:
        return False
    calls: dict[Function, list[Call]] = {}
    fixed = {entry.function for entry in shader.entry_points}
    users: dict[Variable, list[Instr]] = {}
    for function in shader.functions:
        for instr in function.instructions():
            if isinstance(instr, Call):
                calls.setdefault(instr.callee, []).append(instr)
            elif isinstance(instr, Deref) and instr.variable is not None:
                users.setdefault(instr.variable, []).extend([use.user for use in instr.uses()])
            else:
                fixed.update(callees(instr))
    progress = False
    for callee, sites in calls.items():
        if callee in fixed or not callee.defined or "DontInline" in callee.hints:
            continue
        for index, parameter in enumerate(list(callee.parameters)):
            if parameter.mode != modes.FUNCTION_TEMP or parameter.access is not PLAIN:
                continue
            if isinstance(parameter.type, Numeric) and all(
                [_is_carrier(call, index, users) for call in sites]
            ):
                progress |= _take_value(callee, index, sites)
    return progress


def _is_carrier(call: Call, index: int, users: dict[Variable, list[Instr]]) -> bool:
    """Whether it is written whole on the way to the call, and has no other use."""
    argument = call.srcs[index].value
    variable = argument.variable if isinstance(argument, Deref) else None
    if variable is None or variable.mode != modes.FUNCTION_TEMP or len(users[variable]) != 2:
        return False
    if variable.type is not call.callee.parameters[index].type:
        return False
    for store in users[variable]:
        if isinstance(store, Intrinsic) and store.info is STORE_DEREF and store.access is PLAIN:
            if store.write_mask == (1 << variable.type.components) - 1:
                following = store.next
                while following is not None and following is not call:
                    following = following.next
                return following is call
    return False


def _take_value(callee: Function, index: int, sites: list[Call]) -> bool:
    old = callee.parameters[index]
    type = old.type
    assert type is not None
    fetches = [
        instr
        for instr in callee.instructions()
        if isinstance(instr, Intrinsic) and instr.info is LOAD_PARAM and instr[PARAM_IDX] == index
    ]
    casts = [use.user for fetch in fetches for use in fetch.uses()]
    if not all([isinstance(e, Deref) and e.kind == DEREF_CAST and e.type is type for e in casts]):
        return False
    callee.parameters[index] = Parameter(old.name, type.bit_size, type.components, type)
    local = callee.add_local(old.name, type)
    for cast in casts:
        cast.replace_with(before(cast).deref_var(local))
    for fetch in fetches:
        local.homes += homes_through(fetch, callee, type)
        fetch.remove()
    builder = at_start(callee.body.first)
    value = builder.intrinsic("load_param", [], type.bit_size, type.components, PARAM_IDX(index))
    builder.store(builder.deref_var(local), value)
    for call in sites:
        src = call.srcs[index]
        assert isinstance(src.value, Deref)
        load = before(call).load(src.value)
        src.set(load, tuple(range(load.components)))
    return True
