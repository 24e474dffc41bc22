"""What a value of no stated type is used as, which decides how it is seeded."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import op_info
from nirkit.ir.core.graph import Instr, Phi, Src
from nirkit.ir.core.instructions import Alu, Intrinsic, Tex
from nirkit.ir.core.types import Numeric
from nirkit.ir.ops.indices import SRC_TYPE
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.ir.ops.texture import texture_op

HANDLE: Final = "handle"  # it names a buffer, an image or a sampler


def first_use_as(value: Instr) -> str:
    """One of "bool", "float", `HANDLE` and "uint", looking through moves."""
    if value.bit_size == 1:
        return "bool"
    found, pending, seen = "uint", [value], {value}
    while pending:
        for use in pending.pop().uses():
            kind = _type_wanted(use)
            if kind == "float" and value.bit_size > 8:
                return kind
            if kind == HANDLE:
                found = kind
            if kind == "any" and use.user not in seen:
                seen.add(use.user)
                pending.append(use.user)
    return found


def _type_wanted(use: Src) -> str:
    """Empty if the user does not say, and "any" if it passes the value on."""
    user = use.user
    if isinstance(user, Alu):
        return user.op.source_types[user.srcs.index(use)]
    if isinstance(user, Tex):
        type = texture_op(user.op).sources.get(user.roles[user.srcs.index(use)])
        return "float" if type is None else HANDLE if type.role == op_info.BINDLESS else type.base
    if isinstance(user, Intrinsic):
        if user.info.known:
            role = user.info.source_types[user.srcs.index(use)].role
            if role in (op_info.BUFFER, op_info.BINDLESS):
                return HANDLE
        target = user.deref().type if user.info is STORE_DEREF else None
        return target.base if isinstance(target, Numeric) else user[SRC_TYPE][0]
    return "any" if isinstance(user, Phi) else ""
