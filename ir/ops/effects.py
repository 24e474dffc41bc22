"""What may be done to an instruction. Every pass asks here; what is unknown may do anything."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.access import COHERENT, REORDERABLE, VOLATILE
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import (
    Alu,
    Call,
    Const,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    Tex,
    Undef,
)
from nirkit.ir.core.op_info import CONVERGENT, ENDS, LOADS, REMOVABLE, STORES
from nirkit.ir.ops.indices import ACQUIRE, MEM_MODES, MEM_SEMANTICS, RELEASE
from nirkit.ir.ops.intrinsics import COPY_DEREF, LOAD_DEREF
from nirkit.ir.ops.texture import needs_derivatives

# These change while the invocation runs, although nothing stores to them.
CHANGING_BUILTINS: Final = ("HelperInvocation", "RayTmaxKHR", "RayTmaxNV")


def is_plain(instr: Intrinsic) -> bool:
    """Whether its access is plain, given how its memory is declared. A copy has two."""
    if not instr.info.derefs:
        return instr.access.is_plain(COHERENT)  # lowering has left it no declaration to ask
    if instr.info is COPY_DEREF and not instr.source_access.is_plain(_declared(instr.deref(1))):
        return False
    return instr.access.is_plain(_declared(instr.deref()))


def _declared(deref: Deref) -> int:
    return VOLATILE if deref.mode == modes.OTHER else deref.qualifiers()


def can_remove(instr: Instr) -> bool:
    """Whether it may go when nothing uses its result."""
    if isinstance(instr, (Alu, Deref, Const, Phi, Tex, Undef, LoadSymbol)):
        return True
    if isinstance(instr, Intrinsic):
        return instr.info.traits & REMOVABLE != 0 and is_plain(instr)
    return isinstance(instr, Opaque) and instr.pure and instr.components > 0


def is_pure(instr: Instr) -> bool:
    """Whether its result depends on its sources alone, so that an earlier twin may stand for it.

    Moving it is another matter: see `is_convergent` and `speculation.py`.
    """
    if isinstance(instr, Alu):
        return instr.op.known
    if isinstance(instr, (Deref, Const, Tex, Undef, LoadSymbol)):
        return True
    if not isinstance(instr, Intrinsic) or not can_remove(instr):
        return False
    variable = instr.deref().variable if instr.info is LOAD_DEREF else None
    if variable is not None and variable.builtin in CHANGING_BUILTINS:
        return False
    return instr.access.bits & REORDERABLE != 0 or read_modes(instr) & modes.WRITABLE == 0


def is_convergent(instr: Instr) -> bool:
    """Whether it must stay in the control flow that it is in, and may not be duplicated there."""
    if isinstance(instr, Intrinsic):
        return instr.info.traits & CONVERGENT != 0
    if isinstance(instr, Tex):
        return needs_derivatives(instr)
    return isinstance(instr, (Call, Opaque)) or (isinstance(instr, Alu) and not instr.op.known)


def may_end_invocation(instr: Instr) -> bool:
    if isinstance(instr, Intrinsic):
        return instr.info.traits & ENDS != 0
    return isinstance(instr, Call) or (isinstance(instr, Opaque) and not instr.pure)


def read_modes(instr: Instr) -> int:
    """The modes of memory whose contents it may read, or hand over to other invocations."""
    if isinstance(instr, Intrinsic):
        info = instr.info
        reads = info.reads | _ordered_modes(instr, RELEASE)
        return reads | instr.deref(info.derefs - 1).mode if info.traits & LOADS else reads
    return modes.ALL_MODES if isinstance(instr, (Call, Opaque)) else 0


def written_modes(instr: Instr) -> int:
    """The modes of memory that may hold something else after it.

    A call, or an opaque or unknown instruction, reaches a local only through a pointer to it that
    has escaped. `modes.BUFFER_MEMORY` is not widened here.
    """
    if isinstance(instr, Intrinsic):
        info = instr.info
        writes = info.writes | _ordered_modes(instr, ACQUIRE)
        return writes | instr.deref().mode if info.traits & STORES else writes
    if isinstance(instr, Opaque) and instr.pure:
        return 0 if instr.components else modes.FUNCTION_TEMP
    return modes.WRITABLE if isinstance(instr, (Call, Opaque)) else 0


def _ordered_modes(fence: Intrinsic, direction: int) -> int:
    """What a barrier, or an atomic with memory semantics, acquires or releases."""
    return fence[MEM_MODES] if fence.indices and fence[MEM_SEMANTICS] & direction else 0
