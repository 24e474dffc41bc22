"""Replace a small if by its two arms and a select for each phi.

Only instructions that are defined everywhere and depend on no other invocation are moved. A select
is arithmetic where a phi was none, and a driver flattens ifs with its own costs anyway. So unless
the if is marked `Flatten`, or the target sets `prefer_select`, this takes only an if that yields
one scalar: a minimum or maximum, which its comparison pays for, or within a loop a boolean, as `&&`
and `||` give, or one of a few constants, which can then be shared and hoisted. `DontFlatten` is
obeyed.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.constructs import If, Loop
from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.graph import Body, Instr, Phi
from nirkit.ir.core.instructions import Alu, Call, Const, Intrinsic, LoadSymbol, Opaque
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import OpaqueType, Type
from nirkit.ir.edit.builder import Builder, at_end
from nirkit.ir.edit.control import constructs, prepend_body, remove_construct
from nirkit.ir.edit.records import speculate_records
from nirkit.ir.limits import MAX_INSTRUCTIONS
from nirkit.ir.ops.indices import PARAM_IDX
from nirkit.ir.ops.intrinsics import LOAD_DEREF, LOAD_PARAM
from nirkit.ir.ops.speculation import can_speculate
from nirkit.passes.analysis.bound_buffers import BoundBuffers
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

# The most operations and loads that an arm may hold.
_FRUGAL_LIMIT: Final = 4
_GENEROUS_LIMIT: Final = 12

_ORDERINGS: Final = ("flt", "fge", "ilt", "ige", "ult", "uge")


@function_pass("peephole-select", "Turn small ifs into selects.")
def peephole_select(function: Function, context: Context) -> bool:
    return _Flattener(function, "prefer_select" in context.options).run(function.body, False)


class _Flattener:
    def __init__(self, function: Function, generous: bool) -> None:
        self.function = function
        self.generous = generous
        self.buffers = BoundBuffers()
        self.opaque: set[Instr] | None = None  # found when first needed

    def run(self, body: Body, in_loop: bool) -> bool:
        progress = False
        for construct in constructs(body):
            for inner in construct.bodies:
                if self.run(inner, in_loop or isinstance(construct, Loop)):
                    progress = True
            if (
                isinstance(construct, If)
                and _should_flatten(construct, self.generous, in_loop, self.buffers)
                and not self._yields_opaque(construct)
            ):
                _flatten(construct)
                progress = True
        return progress

    def _yields_opaque(self, construct: If) -> bool:
        """Such a value, a cooperative matrix for one, may enter a phi but not a select."""
        if self.opaque is None:
            self.opaque = _opaque_values(self.function)
        return not self.opaque.isdisjoint(construct.after.phis())


def _opaque_values(function: Function) -> set[Instr]:
    pending = [
        instr
        for instr in function.instructions()
        if isinstance(_declared_type(instr, function), OpaqueType)
    ]
    found = set(pending)
    while pending:
        for use in pending.pop().uses():
            if isinstance(use.user, (Phi, Alu)) and use.user not in found:
                found.add(use.user)
                pending.append(use.user)
    return found


def _declared_type(instr: Instr, function: Function) -> Type | None:
    if isinstance(instr, Opaque):
        return instr.result_type
    if isinstance(instr, Call):
        return instr.callee.result
    if isinstance(instr, LoadSymbol):
        return instr.symbol.type
    if isinstance(instr, Intrinsic) and instr.info is LOAD_PARAM:
        return function.parameters[instr[PARAM_IDX]].type
    return instr.deref().type if isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF else None


def _should_flatten(construct: If, generous: bool, in_loop: bool, buffers: BoundBuffers) -> bool:
    if "DontFlatten" in construct.hints or construct.condition.value.bit_size not in (1, 32):
        return False
    if "Flatten" in construct.hints:
        limit = MAX_INSTRUCTIONS
    elif generous:
        limit = _GENEROUS_LIMIT
    else:
        phi = construct.after.first
        if not isinstance(phi, Phi) or isinstance(phi.next, Phi) or phi.components != 1:
            return False
        is_setting = all([_is_choice_of_constants(src.value) for src in phi.srcs])
        if not (in_loop and (phi.bit_size == 1 or is_setting)):
            if phi.bit_size == 1 or not _is_extremum(phi, construct.condition.value):
                return False
        limit = _FRUGAL_LIMIT
    bound = buffers.after(construct.before)
    return all([_is_cheap(arm, limit, bound) for arm in construct.bodies])


def _is_choice_of_constants(value: Instr) -> bool:
    if isinstance(value, Alu) and value.op.name == "bcsel":
        return all([isinstance(src.value, Const) for src in value.srcs[1:]])
    return isinstance(value, Const)


def _is_extremum(phi: Phi, condition: Instr) -> bool:
    """Whether the rules will make one operation of the comparison and the select."""
    if not isinstance(condition, Alu) or condition.op.name not in _ORDERINGS:
        return False
    if not condition.has_one_use() or (condition.flags.bits | phi.flags.bits) & STRICT:
        return False
    return {src.value for src in phi.srcs} == {src.value for src in condition.srcs}


def _is_cheap(arm: Body, limit: int, bound: frozenset[Variable]) -> bool:
    if arm.first is not arm.last:
        return False
    instr = arm.first.first
    while instr is not None:
        if isinstance(instr, (Alu, Intrinsic)):
            limit -= 1
        if limit < 0 or not can_speculate(instr, bound):
            return False
        instr = instr.next
    return True


def _flatten(construct: If) -> None:
    selections: list[tuple[Phi, Instr, Instr]] = []
    for phi in construct.after.phis():
        if_true = phi.incoming(construct.then_body.last)
        if_false = phi.incoming(construct.else_body.last)
        assert if_true is not None and if_false is not None
        selections.append((phi, if_true.value, if_false.value))
    else_body = construct.else_body
    speculate_records([construct.then_body.first, else_body.first])
    prepend_body(construct.then_body, else_body.first)
    builder = at_end(else_body.last)
    for phi, then_value, else_value in selections:
        builder.flags = phi.flags
        phi.replace_with(_select(builder, construct.condition.value, then_value, else_value))
    remove_construct(construct, else_body)


def _select(builder: Builder, condition: Instr, if_true: Instr, if_false: Instr) -> Instr:
    if condition.bit_size == 32:
        return builder.alu("b32csel", condition, if_true, if_false)
    if if_true.bit_size == 1 and if_true.components == 1:
        if if_false is condition or (isinstance(if_false, Const) and not if_false.values[0]):
            return builder.alu("iand", condition, if_true)
        if if_true is condition or (isinstance(if_true, Const) and if_true.values[0]):
            return builder.alu("ior", condition, if_false)
    return builder.alu("bcsel", condition, if_true, if_false)
