"""Conversions. The name ends in the result's bit size; the source may have any."""

from __future__ import annotations

from functools import partial

from nirkit.ir.core.opcode import Undefined
from nirkit.ir.ops.alu.define import ALL_SIZES, FLOAT_SIZES, INTEGER_SIZES, define, opcode
from nirkit.ir.ops.domain import Bits, Float, select

_LARGEST_HALF = 65504.0


def float_to_integer(a: Float, bits: int, signed: bool) -> Bits:
    """Round toward zero. NaN gives 0 and too large a value saturates."""
    end = 1 << (bits - signed)
    start = -end if signed else 0
    # A half cannot hold `start`: it would round to -inf, which must not count as inside.
    from_start = a >= (max(start, -_LARGEST_HALF) if a.bits == 16 else float(start))
    inside = from_start & (a < float(end))
    result = select(inside, a, a.constant(0.0)).to_integer(bits, signed)
    result = select(a >= float(end), result.constant(end - 1), result)
    return select(~from_start & (a < 0.0), result.constant(start), result)


def _does_not_fit(a: Bits, bits: int, signed: bool) -> Bits:
    whole = a.as_float().resize(64).round("trunc")
    end = float(1 << (bits - signed))
    return ~((whole >= (-end if signed else 0.0)) & (whole < end))


def _is_true(a: Bits) -> Bits:
    return a if a.bits == 1 else ~a.equals(0)


def _bool_to_float(a: Bits, bits: int) -> Float:
    one = Float(a.domain, a.domain.real(1.0, bits), bits)
    return select(_is_true(a), one, one.constant(0.0))


def _bool_to_integer(a: Bits, bits: int, signed: bool) -> Bits:
    return _is_true(a).resize(bits, signed)


for _bits in INTEGER_SIZES:
    for _letter, _kind, _signed in (("i", "int", True), ("u", "uint", False)):
        define(
            f"f2{_letter}{_bits}",
            f"float -> {_kind}{_bits}",
            partial(float_to_integer, bits=_bits, signed=_signed),
            float_to_integer.__doc__ or "",
            undefined=Undefined(
                "the source is NaN, or does not fit",
                partial(_does_not_fit, bits=_bits, signed=_signed),
            ),
        )
        define(
            f"{_letter}2{_letter}{_bits}",
            f"{_kind} -> {_kind}{_bits}",
            partial(Bits.resize, bits=_bits, signed=_signed),
            "Truncate, or extend with " + ("the sign." if _signed else "zeros."),
        )
    _meaning = partial(_bool_to_integer, bits=_bits, signed=False)
    define(f"b2i{_bits}", f"bool -> int{_bits}", _meaning, "1 for true, 0 for false.")

for _bits in ALL_SIZES[:-1]:
    _meaning = partial(_bool_to_integer, bits=_bits, signed=True)
    define(f"b2b{_bits}", f"bool -> bool{_bits}", _meaning, "All ones for true, 0 for false.")

for _bits in FLOAT_SIZES:
    for _letter, _kind, _signed in (("i", "int", True), ("u", "uint", False)):
        define(
            f"{_letter}2f{_bits}",
            f"{_kind} -> float{_bits}",
            partial(Bits.to_float, bits=_bits, signed=_signed),
            f"The float nearest to the {'signed' if _signed else 'unsigned'} integer.",
        )
    define(
        f"b2f{_bits}",
        f"bool -> float{_bits}",
        partial(_bool_to_float, bits=_bits),
        "1.0 for true, 0.0 for false.",
    )
    define(
        f"f2f{_bits}",
        f"float -> float{_bits}",
        partial(Float.resize, bits=_bits),
        "The nearest float." + (" Hardware may round toward zero." if _bits == 16 else ""),
        approximate=_bits == 16,
    )


@opcode("float -> float16")
def f2f16_rtne(a: Float) -> Float:
    """The nearest half, ties to even."""
    return a.resize(16)


@opcode("float -> float16")
def f2f16_rtz(a: Float) -> Float:
    """The next half toward zero."""
    return a.resize(16, toward_zero=True)


@opcode("float32 -> float16", approximate=True)
def f2fmp(a: Float) -> Float:
    """`f2f16` that only lowers precision, and may be undone."""
    return a.resize(16)


@opcode("int32 -> int16")
def i2imp(a: Bits) -> Bits:
    """`i2i16` that only lowers precision, and may be undone."""
    return a.resize(16)


@opcode("float -> float", approximate=True)
def fquantize2f16(a: Float) -> Float:
    """The nearest value that a half holds; below its normal range, a zero of the same sign."""
    return select(abs(a) < 2.0**-14, a * 0.0, a.resize(16).resize(a.bits))
