"""Aggregates that SPIR-V has as values, used without the local that the IR puts them in.

They are the results of opaque instructions, and `by_value` arguments.
"""

from __future__ import annotations

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.instructions import DEREF_CAST, Deref, Intrinsic, Opaque
from nirkit.ir.core.modes import FUNCTION_TEMP
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Matrix, Type
from nirkit.ir.ops.intrinsics import LOAD_DEREF
from nirkit.passes.analysis.numeric_types import source_types


def _result_slot(opaque: Opaque) -> Instr | None:
    return opaque.srcs[-1].value if len(opaque.srcs) > len(source_types(opaque)) else None


def find_forwarded(instrs: list[Instr]) -> set[Variable]:
    """The locals that only receive such results, and are only read in the same block after one."""
    slots: set[Variable] = set()
    for instr in instrs:
        if isinstance(instr, Opaque):
            slot = _result_slot(instr)
            if isinstance(slot, Deref) and slot.variable is not None and slot.mode == FUNCTION_TEMP:
                slots.add(slot.variable)
    writers: dict[Variable, Instr] = {}
    for instr in instrs if slots else []:
        for src in instr.srcs:
            deref = src.value
            variable = deref.root().variable if isinstance(deref, Deref) else None
            if variable is None or variable not in slots:
                continue
            if isinstance(instr, Deref):
                is_simple = _is_fixed_part(instr)
            elif isinstance(instr, Opaque):
                is_simple = src is instr.srcs[-1] and _fills(instr, variable)
                writers[variable] = instr
            else:
                is_load = isinstance(instr, Intrinsic) and instr.info is LOAD_DEREF
                is_simple = (
                    is_load and variable in writers and writers[variable].block is instr.block
                )
            if not is_simple:
                slots.remove(variable)
    return slots


def is_only_taken_apart(fetch: Instr, type: Type) -> bool:
    """Whether a pointer to this type is only cast, and then read at constant paths."""
    pending = [fetch]
    while pending:
        value = pending.pop()
        for use in value.uses():
            user = use.user
            if isinstance(user, Deref):
                is_root = user.kind == DEREF_CAST and user.type is type
                if not (is_root if value is fetch else _is_fixed_part(user)):
                    return False
                pending.append(user)
            elif not isinstance(user, Intrinsic) or user.info is not LOAD_DEREF:
                return False
    return True


def _is_fixed_part(deref: Deref) -> bool:
    """Columns are left in memory, where they may be loaded as one matrix."""
    parent = deref.parent
    if parent is None or deref.kind == DEREF_CAST or isinstance(parent.type, Matrix):
        return False
    return 0 <= deref.constant_index() < parent.type.length


def _fills(opaque: Opaque, variable: Variable) -> bool:
    slot = _result_slot(opaque)
    return isinstance(slot, Deref) and slot.variable is variable and opaque.result_type is slot.type
