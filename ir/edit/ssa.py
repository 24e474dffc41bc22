"""Take values out of SSA form and back, and mend SSA after the control flow has changed."""

from __future__ import annotations

from nirkit.ir.core.flags import AUTHOR_TYPE, NO_FLAGS, RELAXED
from nirkit.ir.core.graph import (
    Block,
    Branch,
    Instr,
    Phi,
    Src,
)
from nirkit.ir.core.instructions import Const, Deref, Intrinsic, LoadSymbol, Undef
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.shader import Function, Variable
from nirkit.ir.core.types import bits_type
from nirkit.ir.edit.builder import Builder, after, at_end, at_start
from nirkit.ir.edit.control import insert_before_use
from nirkit.ir.edit.dominance import dominates, require_dominance
from nirkit.ir.edit.renaming import Slot, build_ssa, declared_slot
from nirkit.ir.ops.intrinsics import LOAD_PARAM


class _Carrier(Variable):
    """A local that holds one value for the length of an edit. Its type is only a shape."""

    def __init__(self, value: Instr) -> None:
        super().__init__("", bits_type(value.bit_size, value.components), FUNCTION_TEMP)
        self.flags = NO_FLAGS.with_bits(value.flags.bits & (RELAXED | AUTHOR_TYPE))


def _slot_of(variable: Variable) -> Slot:
    type = variable.type
    if isinstance(variable, _Carrier):
        return Slot(type.bit_size, type.components, variable.flags)
    return declared_slot(type, variable.relaxed)


def promote_variables(
    function: Function, variables: list[Variable], phi_flags: dict[Variable, int] | None = None
) -> None:
    """Remove scalar and vector locals that are only ever loaded and stored whole.

    `phi_flags` holds further flags for the phis of some of them.
    """
    if not variables:
        return
    slots = {variable: _slot_of(variable) for variable in variables}
    for variable, slot in slots.items():
        if phi_flags and variable in phi_flags:
            slot.flags = slot.flags.with_bits(phi_flags[variable])
    accesses: dict[Intrinsic, Slot] = {}
    derefs: list[Deref] = []
    for instr in function.instructions():
        if isinstance(instr, Deref) and instr.variable is not None and instr.variable in slots:
            derefs.append(instr)
            for use in instr.uses():
                assert isinstance(use.user, Intrinsic)
                accesses[use.user] = slots[instr.variable]
    build_ssa(function, accesses)
    for deref in derefs:
        deref.remove()
    function.locals = [variable for variable in function.locals if variable not in slots]


def demote_phis(function: Function, block: Block) -> list[Variable]:
    """Replace the block's phis by new locals, so that the edges into it may change."""
    variables: list[Variable] = []
    for phi in block.phis():
        variable = local_for(function, phi)
        variables.append(variable)
        if block.prev is not None:  # so that its value need not be followed further out
            opener = at_end(block.prev.before)
            opener.store(opener.deref_var(variable), opener.undef(phi.bit_size, phi.components))
        reader = at_start(block)
        phi.replace_uses(reader.load(reader.deref_var(variable)))
        for src in phi.srcs:
            if not isinstance(src.value, Undef):
                store = at_end(src.block)
                store.store(store.deref_var(variable), src.value)
    for phi in block.phis():
        phi.remove()
    return variables


def repair_ssa(function: Function) -> bool:
    """Mend each use that its definition no longer dominates.

    It gets the value that the definition last gave, or undefined. Derefs are rebuilt at the use.
    """
    function.invalidate()
    require_dominance(function)
    pending: list[Src] = []
    for instr in function.instructions():
        use = instr.first_use
        while use is not None:
            if not dominates(instr.block, use.block):
                pending.append(use)
            use = use.next_use
    progress = bool(pending)
    carriers: dict[Instr, Variable] = {}
    while pending:
        use = pending.pop()
        value = use.value
        if isinstance(value, (Deref, Const, Undef, LoadSymbol)) or _is_parameter(value):
            twin = value.blank_copy()
            twin.flags = value.flags
            insert_before_use(twin, use)
            for src in value.srcs:
                copied = twin.add_src(src.value)
                if not dominates(src.value.block, twin.block):
                    pending.append(copied)
            use.set(twin)
            continue
        if value not in carriers:
            carriers[value] = local_for(function, value)
            store = after(value)
            store.store(store.deref_var(carriers[value]), value)
        at_edge = isinstance(use.user, (Phi, Branch))
        reader = at_end(use.block) if at_edge else Builder(use.block, use.user)
        use.set(reader.load(reader.deref_var(carriers[value])))
    promote_variables(function, list(carriers.values()))
    return progress


def _is_parameter(value: Instr) -> bool:
    return isinstance(value, Intrinsic) and value.info is LOAD_PARAM


def local_for(function: Function, value: Instr) -> Variable:
    """A new local to carry the value, until `promote_variables` removes it."""
    function.locals.append(_Carrier(value))
    return function.locals[-1]
