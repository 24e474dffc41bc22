"""Widen booleans to 32-bit 0 and ~0.

Variables, parameters and unknown operations keep their 1-bit booleans, so `b2b32` follows each
boolean that they yield and `b2b1` precedes each that they take.
"""

from __future__ import annotations

import math
from typing import Final

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Branch, Instr, Phi, Src
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, Undef
from nirkit.ir.core.op_info import CONDITION
from nirkit.ir.core.opcode import Opcode
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import after, before
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_TRUE: Final = 0xFFFFFFFF

_BCSEL: Final = OPCODES["bcsel"]
_B2B1: Final = OPCODES["b2b1"]
_B2B32: Final = OPCODES["b2b32"]


@function_pass("lower-bool-to-int32", "Widen booleans to 32-bit 0 and ~0.", CONTROL_FLOW)
def lower_bool_to_int32(function: Function, context: Context) -> bool:
    booleans = [instr for instr in function.instructions() if instr.bit_size == 1]
    booleans = [instr for instr in booleans if not _is_boundary(instr)]
    for instr in booleans:
        if isinstance(instr, Alu) and instr.op.compound:
            _expand_test(instr)
    narrow_uses = [use for instr in booleans for use in instr.uses() if _needs_one_bit(use)]
    conversions = [use.user for instr in booleans for use in instr.uses() if _widens(use)]
    for instr in booleans:
        _widen(instr)
    for conversion in conversions:
        if isinstance(conversion, Alu) and conversion.srcs[0].value.bit_size == 32:
            conversion.op = OPCODES["mov"]
    for use in narrow_uses:
        if use.value.bit_size == 32:
            use.set(before(use.user).alu("b2b1", use.value))
    return bool(booleans)


def _is_boundary(instr: Instr) -> bool:
    """Whether it is already as this pass would leave it."""
    if isinstance(instr, (Const, Undef)) or (isinstance(instr, Alu) and instr.op is _B2B1):
        return all([_needs_one_bit(use) for use in instr.uses()])
    return not _is_ours(instr) and all([_needs_one_bit(u) or _widens(u) for u in instr.uses()])


def _is_ours(instr: Instr) -> bool:
    return instr.op.known if isinstance(instr, Alu) else isinstance(instr, (Const, Undef, Phi))


def _needs_one_bit(use: Src) -> bool:
    user = use.user
    if isinstance(user, Intrinsic):
        return user.info.position(CONDITION) < 0
    return not (_is_ours(user) or isinstance(user, Branch))


def _widens(use: Src) -> bool:
    return isinstance(use.user, Alu) and use.user.op is _B2B32


def _widen(instr: Instr) -> None:
    uses = [use for use in instr.uses() if not _needs_one_bit(use)]
    for use in uses:
        user = use.user
        if isinstance(user, Alu) and user.op is _BCSEL and use is user.srcs[0]:
            user.op = OPCODES["b32csel"]
    if not _is_ours(instr):
        wide = after(instr).alu("b2b32", instr)
        for use in uses:
            use.set(wide)
        return
    instr.bit_size = 32
    instr.flags = instr.flags.without_bits(RELAXED)  # or only 16 of the ones would count
    if isinstance(instr, Const):
        instr.values = tuple([value * _TRUE for value in instr.values])
    elif isinstance(instr, Alu) and instr.op.result_bits == 1:
        instr.op = _wide_opcode(instr.op)


def _expand_test(instr: Alu) -> None:
    """`fisnan` and `fisinf` have no wide form, so they become comparisons of the bits."""
    builder, bits = before(instr), instr.operand_bit_size()
    builder.flags = builder.flags.without_bits(RELAXED)
    size = builder.alu("iand", instr.srcs[0], builder.integer((1 << bits - 1) - 1, bits))
    instr.op = OPCODES["ult" if instr.op.name == "fisnan" else "ieq"]
    instr.clear_srcs()
    instr.add_src(builder.real(math.inf, bits), (0,) * instr.components)
    instr.add_src(size)


def _wide_opcode(op: Opcode) -> Opcode:
    if op is _B2B1:
        return _B2B32
    assert op.wide is not None
    return op.wide
