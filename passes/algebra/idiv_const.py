"""Turn division and remainder by a constant into a product with its reciprocal, at any size.

See Granlund and Montgomery, "Division by Invariant Integers using Multiplication". With
`idiv-const=min_bit_size=32`, narrower divisions stay.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import RELAXED
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.numbers import bits_to_signed
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.edit.builder import Builder, before, lane, whole
from nirkit.passes.analysis.operands import constant_lanes, is_repeated
from nirkit.passes.arguments import argument_number, argument_words
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass

DIVISIONS: Final = frozenset(("udiv", "umod", "idiv", "irem", "imod"))


@function_pass("idiv-const", "Turn division by a constant into a product.", CONTROL_FLOW)
def idiv_const(function: Function, context: Context) -> bool:
    least = argument_number(context, argument_words(context, ["min_bit_size"]), "min_bit_size", 8)
    progress = False
    for instr in function.instructions():
        if isinstance(instr, Alu) and instr.op.name in DIVISIONS and instr.bit_size >= least:
            divisors = constant_lanes(instr.srcs[1])
            if divisors is not None:
                builder = before(instr)
                builder.flags = builder.flags.without_bits(RELAXED)
                instr.replace_with(divide(builder, instr.op.name, instr.srcs[0], divisors))
                progress = True
    return progress


def divide(builder: Builder, name: str, a: Lanes, divisors: tuple[int, ...]) -> Instr:
    """The operation `name`, with the bits of one divisor for each lane."""
    if not is_repeated(divisors):
        parts = [divide(builder, name, lane(a, at), (each,)) for at, each in enumerate(divisors)]
        return builder.vec([whole(part) for part in parts])
    bits, is_signed = a.value.bit_size, name[0] == "i"
    divisor = bits_to_signed(divisors[0], bits) if is_signed else divisors[0]
    if divisor == 0:
        return builder.const(bits, divisors)
    if name in ("umod", "imod") and divisor > 0 and divisor & (divisor - 1) == 0:
        return builder.alu("iand", a, builder.integer(divisor - 1, bits))
    quotient = _signed(builder, a, divisor) if is_signed else _unsigned(builder, a, divisor)
    if name in ("udiv", "idiv"):
        return quotient
    b = builder.integer(divisor, bits)
    rest = builder.alu("isub", a, builder.alu("imul", quotient, b))
    if name != "imod":
        return rest
    zero = builder.integer(0, bits)
    opposes = builder.alu("ilt", rest, zero) if divisor > 0 else builder.alu("ilt", zero, rest)
    return builder.alu("bcsel", opposes, builder.alu("iadd", rest, b), rest)


def _shifted(builder: Builder, name: str, value: Lanes, count: int) -> Instr:
    return builder.alu(name, value, builder.integer(count)) if count else builder.mov(value)


def _reciprocal(divisor: int, bits: int, significant: int, room: int) -> tuple[int, int]:
    """A factor of at most `room` bits, and the least shift of the high product; (0, 0) if none.

    The factor is rounded up, so little that no numerator of `significant` bits can tell.
    """
    for shift in range(bits):
        factor = (1 << bits + shift) // divisor + 1
        if factor >> room:
            break
        if factor * divisor - (1 << bits + shift) <= 1 << bits + shift - significant:
            return factor, shift
    return 0, 0


def _unsigned(builder: Builder, a: Lanes, divisor: int) -> Instr:
    bits, log = a.value.bit_size, (divisor - 1).bit_length()
    if divisor == 1 << log:
        return _shifted(builder, "ushr", a, log)
    # Dividing by the divisor's twos first leaves a shorter numerator, for which a factor fits.
    for twos in (0, (divisor & -divisor).bit_length() - 1):
        factor, shift = _reciprocal(divisor >> twos, bits, bits - twos, bits)
        if factor:
            short = _shifted(builder, "ushr", a, twos)
            product = builder.alu("umul_high", short, builder.integer(factor, bits))
            return _shifted(builder, "ushr", whole(product), shift)
    # The factor needs one bit more. That adds `a`, by halves so that the sum cannot overflow.
    high = builder.alu("umul_high", a, builder.integer((1 << bits + log) // divisor + 1, bits))
    half = builder.alu("ushr", builder.alu("isub", a, high), builder.integer(1))
    return _shifted(builder, "ushr", whole(builder.alu("iadd", half, high)), log - 1)


def _signed(builder: Builder, a: Lanes, divisor: int) -> Instr:
    bits, size = a.value.bit_size, abs(divisor)
    if size == 1:
        return builder.mov(a) if divisor > 0 else builder.alu("ineg", a)
    sign, log = _shifted(builder, "ishr", a, bits - 1), (size - 1).bit_length()
    if size == 1 << log:
        biased = builder.alu("iadd", a, _shifted(builder, "ushr", whole(sign), bits - log))
        quotient = _shifted(builder, "ishr", whole(biased), log)
        return quotient if divisor > 0 else builder.alu("ineg", quotient)
    factor, shift = _reciprocal(size, bits, bits - 1, bits)
    high = builder.alu("imul_high", a, builder.integer(factor, bits))
    if factor >> bits - 1:  # the product took the factor for a negative number
        high = builder.alu("iadd", high, a)
    floor = _shifted(builder, "ishr", whole(high), shift)
    return builder.alu("isub", floor, sign) if divisor > 0 else builder.alu("isub", sign, floor)
