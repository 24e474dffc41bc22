"""Turn integer division and remainder of up to 32 bits into products.

A constant divisor is left to `idiv-const`. Any other starts from a float estimate that is always
too low, and corrects it in integers (Rodeheffer, "Software Integer Division").
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, before, whole
from nirkit.passes.algebra.idiv_const import DIVISIONS, divide
from nirkit.passes.analysis.operands import constant_lanes
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

_JUST_BELOW_2_TO_32: Final = 4294966784.0


@function_pass("lower-idiv", "Turn integer division into products.", CONTROL_FLOW)
def lower_idiv(function: Function, context: Context) -> bool:
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu) and instr.op.name in DIVISIONS and instr.bit_size <= 32:
            instr.replace_with(_lowered(instr))
            progress = True
    return progress


def _lowered(instr: Alu) -> Instr:
    builder = before(instr)
    builder.flags = builder.flags.without_bits(RELAXED)
    name, bits = instr.op.name, instr.bit_size
    values = constant_lanes(instr.srcs[1])
    is_signed = instr.op.result_type == "int"
    convert = "i2i" if is_signed else "u2u"
    a: Lanes = instr.srcs[0]
    b: Lanes = instr.srcs[1]
    if bits < 32:
        a, b = whole(builder.alu(convert + "32", a)), whole(builder.alu(convert + "32", b))
    if values is not None:
        wide = [bits_to_signed(each, bits) & 0xFFFFFFFF if is_signed else each for each in values]
        result = divide(builder, name, a, tuple(wide))
    elif is_signed:
        result = _signed(builder, a, b, name)
    else:
        result = _unsigned(builder, a, b, name == "udiv")
    return result if bits == 32 else builder.alu(f"{convert}{bits}", result)


def _signed(builder: Builder, a: Lanes, b: Lanes, name: str) -> Instr:
    zero = builder.integer(0)
    a_size, b_size = whole(builder.alu("iabs", a)), whole(builder.alu("iabs", b))
    size = _unsigned(builder, a_size, b_size, name == "idiv")
    signs_differ = builder.alu("ilt", builder.alu("ixor", a, b), zero)
    negative = signs_differ if name == "idiv" else builder.alu("ilt", a, zero)
    result = builder.alu("bcsel", negative, builder.alu("ineg", size), size)
    if name != "imod":
        return result
    wraps = builder.alu("iand", signs_differ, builder.alu("ine", size, zero))
    return builder.alu("bcsel", wraps, builder.alu("iadd", result, b), result)


def _unsigned(builder: Builder, a: Lanes, b: Lanes, wants_quotient: bool) -> Instr:
    quotient = builder.alu("umul_high", a, _reciprocal(builder, b))
    rest = builder.alu("isub", a, builder.alu("imul", quotient, b))
    for _ in range(2):
        short = builder.alu("uge", rest, b)
        next_up = builder.alu("iadd", quotient, builder.integer(1))
        quotient = builder.alu("bcsel", short, next_up, quotient)
        rest = builder.alu("bcsel", short, builder.alu("isub", rest, b), rest)
    zero = builder.integer(0)
    result = quotient if wants_quotient else rest
    return builder.alu("bcsel", builder.alu("ieq", b, zero), zero, result)


def _reciprocal(builder: Builder, b: Lanes) -> Instr:
    """Nearly 2**32 / b. The float steps are exact, since the margin depends on their rounding."""
    flags = builder.flags
    builder.set_exact(True)
    inverse = builder.alu("frcp", builder.alu("u2f32", b))
    guess = builder.alu("f2u32", builder.alu("fmul", inverse, builder.real(_JUST_BELOW_2_TO_32)))
    builder.flags = flags
    error = builder.alu("imul", guess, builder.alu("ineg", b))
    return builder.alu("iadd", guess, builder.alu("umul_high", guess, error))
