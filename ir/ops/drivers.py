"""What RADV and lavapipe read of their own state. Passes may treat these as any other read-only
load, but only the driver knows their values, so they run as seeded functions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import HAS_ACCESS, REMOVABLE, UNIFORM
from nirkit.ir.ops.define import ANY, BOOL, INT, define
from nirkit.ir.ops.indices import ALIGN_MUL, ALIGN_OFFSET, ARG_UPPER_BOUND, BASE

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Vector


def _seeded(m: Machine, op: Intrinsic, *sources: Any) -> Vector:
    return m.seeded(op, [[source] for source in sources])


def _define(name: str, doc: str, traits: int, **entry: Any) -> None:
    define(
        name, _seeded, f"{doc} It runs as a seeded function.", traits=REMOVABLE | traits, **entry
    )


for _kind, _traits in (("scalar", UNIFORM), ("vector", 0)):
    _define(
        f"load_{_kind}_arg_amd",
        f"The shader's argument `base`, from {_kind} registers.",
        _traits,
        result=ANY,
        indices=(BASE, ARG_UPPER_BOUND),
    )
_define(
    "load_smem_amd",
    "Read constant memory, such as a descriptor.",
    UNIFORM | HAS_ACCESS,
    sources={"address": INT, "displacement": INT},
    result=ANY,
    indices=(ALIGN_MUL, ALIGN_OFFSET),
    reads=modes.CONSTANT,
    undefined="the address is not valid",
)
_define(
    "is_subgroup_invocation_lt_amd",
    "Whether this invocation is below the count at bit `base`.",
    0,
    sources={"counts": INT},
    result=BOOL,
    indices=(BASE,),
)
_define(
    "load_const_buf_base_addr_lvp",
    "The address of a descriptor set.",
    UNIFORM,
    sources={"set": INT},
    result=INT,
)
