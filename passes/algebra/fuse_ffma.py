"""Fuse a product with the sums that use it.

A product is fused only if all its users can take it in, since otherwise it is computed twice. An
exact add or multiply is left alone: fusing skips a rounding.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import STRICT
from nirkit.ir.core.float_controls import FloatControls
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import before, whole
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_FMUL: Final = OPCODES["fmul"]
_FADD: Final = OPCODES["fadd"]
_FSUB: Final = OPCODES["fsub"]


@function_pass("fuse-ffma", "Fuse multiplies and adds that are not exact.", CONTROL_FLOW)
def fuse_ffma(function: Function, context: Context) -> bool:
    if context.exact or any([name.startswith("lower_ffma") for name in context.options]):
        return False
    controls = FloatControls(function.shader)
    progress = False
    for instr in function.instructions():
        if not (isinstance(instr, Alu) and instr.op is _FMUL and not instr.flags.bits & STRICT):
            continue
        users = [use.user for use in instr.uses()]
        if users and controls.allows_inexact(instr.bit_size) and all(map(_can_fuse, users)):
            for use in instr.uses():
                _fuse(instr, use.user, 0 if use.user.srcs[0] is use else 1)
            instr.remove()
            progress = True
    return progress


def _can_fuse(user: Instr) -> bool:
    if not isinstance(user, Alu) or user.flags.bits & STRICT:
        return False
    return user.op in (_FADD, _FSUB) and user.srcs[0].value is not user.srcs[1].value


def _fuse(product: Alu, total: Instr, position: int) -> None:
    builder = before(total)
    builder.flags = total.flags.merged(product.flags)
    read = total.srcs[position].swizzle
    a, b = [Lanes(src.value, src.select(read)) for src in product.srcs]
    addend: Lanes = total.srcs[1 - position]
    if isinstance(total, Alu) and total.op is _FSUB:
        if position == 0:
            addend = whole(builder.alu("fneg", addend))
        else:
            b = whole(builder.alu("fneg", b))
    fused = builder.alu("ffma", a, b, addend)
    fused.name = total.name
    total.replace_with(fused)
