"""The primitives of `Domain` as LLVM instructions.

An operation on scalars gives a scalar, so what all invocations share is computed once. No
instruction has a fast-math flag, and the meanings rule out whatever LLVM would call poison.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Final

from nirkit.backend.llvm.code import LlvmCode, Term, constant
from nirkit.backend.llvm.transcendental import APPROXIMATIONS
from nirkit.ir.ops.domain import Bits, Float, select
from nirkit.ir.ops.scalar import SCALARS

_FLOATS: Final = {16: "half", 32: "float", 64: "double"}
_ROUNDINGS: Final = {"floor": "floor", "ceil": "ceil", "trunc": "trunc", "even": "rint"}
_FROM_BITS: Final = {name: bits for bits, name in _FLOATS.items()}

Binary = Callable[["LlvmDomain", Term, Term, int], Term]


def _integer_operation(instruction: str, fold: Callable[[int, int, int], int]) -> Binary:
    def write(self: LlvmDomain, a: Term, b: Term, bits: int) -> Term:
        compares = instruction.startswith("icmp")
        if a.known is not None and b.known is not None:
            pairs = zip(self.in_lanes(a.known), self.in_lanes(b.known), strict=True)
            folded = {pair: fold(*pair, bits) for pair in dict.fromkeys(pairs)}
            pairs = zip(self.in_lanes(a.known), self.in_lanes(b.known), strict=True)
            return constant([folded[pair] for pair in pairs], 1 if compares else bits)
        return _simplified(instruction, a, b, bits) or self.binary(instruction, a, b, compares)

    return write


def _simplified(instruction: str, a: Term, b: Term, bits: int) -> Term | None:
    """Masks and offsets are often trivial, and knowing that saves whole checks and branches."""
    if a.known is not None and instruction in ("add", "mul", "and", "or", "xor"):
        a, b = b, a
    ones = (1 << bits) - 1
    neutral = {"mul": 1, "udiv": 1, "and": ones, "urem": None}.get(instruction, 0)
    if b.known is None or instruction.startswith("icmp"):
        return None
    if b.known == (neutral,):
        return a
    return b if b.known == ({"and": 0, "mul": 0, "or": ones}.get(instruction),) else None


def _float_operation(instruction: str) -> Binary:
    return lambda self, a, b, bits: self.binary(instruction, a, b, instruction.startswith("fcmp"))


class LlvmDomain:
    """With `libm`, every transcendental is C's in double precision, as in the interpreter."""

    def __init__(self, code: LlvmCode, libm: bool = False) -> None:
        self.code = code
        self._libm = libm

    def in_lanes(self, known: tuple[int, ...]) -> tuple[int, ...]:
        return known * (self.code.lanes // len(known))

    def binary(self, instruction: str, a: Term, b: Term, compares: bool = False) -> Term:
        a, b = self.code.alike(a, b)
        text = f"{instruction} {a.typed}, {b.text}"
        return self.code.pure("i1" if compares else a.scalar, a.lanes, text, a, b)

    def _intrinsic(self, name: str, *operands: Term) -> Term:
        first, *_ = alike = self.code.alike(*operands)
        suffix = f"v{first.lanes}" * bool(first.lanes) + f"f{_FROM_BITS[first.scalar]}"
        text = self.code.call(f"llvm.{name}.{suffix}", first.scalar, first.lanes, *alike)
        return self.code.pure(first.scalar, first.lanes, text, *alike)

    def integer(self, value: int, bits: int) -> Term:
        return constant([value], bits)

    _add = _integer_operation("add", SCALARS.add)
    _sub = _integer_operation("sub", SCALARS.sub)
    _mul = _integer_operation("mul", SCALARS.mul)
    _shl = _integer_operation("shl", SCALARS.shl)
    _udiv = _integer_operation("udiv", SCALARS.udiv)
    _urem = _integer_operation("urem", SCALARS.urem)
    and_ = _integer_operation("and", SCALARS.and_)
    or_ = _integer_operation("or", SCALARS.or_)
    xor = _integer_operation("xor", SCALARS.xor)
    ushr = _integer_operation("lshr", SCALARS.ushr)
    ishr = _integer_operation("ashr", SCALARS.ishr)
    eq = _integer_operation("icmp eq", SCALARS.eq)
    ult = _integer_operation("icmp ult", SCALARS.ult)
    ilt = _integer_operation("icmp slt", SCALARS.ilt)

    def _with_ramp(
        self, write: Binary, step: Callable[[int, int], int], a: Term, b: Term, bits: int
    ) -> Term:
        """An operation that is linear, so that it can be done on the two parts of ramps."""
        result = write(self, a, b, bits)
        if not result.lanes or result.ramp or any(t.lanes and not t.ramp for t in (a, b)):
            return result
        is_sum = step in (operator.add, operator.sub)
        (a_start, a_steps), (b_start, b_steps) = (t.ramp or (t, (0,)) for t in (a, b))
        if not is_sum:
            if b.known is None or b.lanes:
                return result
            b_steps = b.known
        steps = map(step, self.in_lanes(a_steps), self.in_lanes(b_steps))
        result.ramp = write(self, a_start, b_start, bits), tuple(s % (1 << bits) for s in steps)
        return result

    def add(self, a: Term, b: Term, bits: int) -> Term:
        return self._with_ramp(LlvmDomain._add, operator.add, a, b, bits)

    def sub(self, a: Term, b: Term, bits: int) -> Term:
        return self._with_ramp(LlvmDomain._sub, operator.sub, a, b, bits)

    def mul(self, a: Term, b: Term, bits: int) -> Term:
        a, b = (b, a) if b.lanes else (a, b)
        return self._with_ramp(LlvmDomain._mul, operator.mul, a, b, bits)

    def shl(self, a: Term, count: Term, bits: int) -> Term:
        return self._with_ramp(LlvmDomain._shl, operator.lshift, a, count, bits)

    def _divides_slowly(self, a: Term, b: Term, bits: int) -> bool:
        """No processor divides vectors of integers. A quotient of doubles is near enough."""
        return bool(a.lanes or b.lanes) and b.known is None and bits <= 32

    def udiv(self, a: Term, b: Term, bits: int) -> Term:
        if not self._divides_slowly(a, b, bits):
            return self._udiv(a, b, bits)
        top, bottom = (self.from_integer(each, bits, 64, False) for each in (a, b))
        return self.to_integer(self.fdiv(top, bottom, 64), 64, bits, False)

    def urem(self, a: Term, b: Term, bits: int) -> Term:
        if not self._divides_slowly(a, b, bits):
            return self._urem(a, b, bits)
        return self.sub(a, self.mul(self.udiv(a, b, bits), b, bits), bits)

    def not_(self, a: Term, bits: int) -> Term:
        return self.xor(a, constant([-1], bits), bits)

    def resize(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        if a.known is not None:
            return constant([SCALARS.resize(v, bits, to_bits, signed) for v in a.known], to_bits)
        how = "trunc" if to_bits < bits else "sext" if signed else "zext"
        return self.code.cast(how, a, f"i{to_bits}")

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if a is b or (condition.known is not None and not condition.lanes):
            return b if condition.known == (0,) else a
        a, b = self.code.alike(condition, a, b)[1:] if condition.lanes else self.code.alike(a, b)
        text = f"select {condition.typed}, {a.typed}, {b.typed}"
        return self.code.pure(a.scalar, a.lanes, text, condition, a, b)

    def real(self, value: float, bits: int) -> Term:
        raw = SCALARS.float_to_bits(SCALARS.real(value, bits), bits)
        return self.float_from_bits(constant([raw], bits), bits)

    fadd = _float_operation("fadd")
    fmul = _float_operation("fmul")
    fdiv = _float_operation("fdiv")
    feq = _float_operation("fcmp oeq")
    flt = _float_operation("fcmp olt")
    fle = _float_operation("fcmp ole")

    def ffma(self, a: Term, b: Term, c: Term, bits: int) -> Term:
        if bits > 16:
            return self._intrinsic("fma", a, b, c)
        # LLVM may go through floats, and round twice. Doubles hold all that can matter.
        wide = [self.fresize(each, 16, 64, False) for each in (a, b, c)]
        return self.fresize(self._intrinsic("fma", *wide), 64, 16, False)

    def fsqrt(self, a: Term, bits: int) -> Term:
        return self._intrinsic("sqrt", a)

    def fneg(self, a: Term, bits: int) -> Term:
        return self.code.pure(a.scalar, a.lanes, f"fneg {a.typed}", a)

    def fabs(self, a: Term, bits: int) -> Term:
        return self._intrinsic("fabs", a)

    def fround(self, a: Term, mode: str, bits: int) -> Term:
        return self._intrinsic(_ROUNDINGS[mode], a)

    def is_negative(self, a: Term, bits: int) -> Term:
        return self.ilt(self.float_to_bits(a, bits), constant([0], bits), bits)

    def fresize(self, a: Term, bits: int, to_bits: int, toward_zero: bool) -> Term:
        if to_bits > bits:
            return self.code.cast("fpext", a, _FLOATS[to_bits])
        source = Float(self, a, bits)
        if (bits, to_bits) == (64, 16):
            # Few processors can do this at once. Rounding to odd makes the second rounding safe.
            single = source.resize(32, toward_zero=True)
            odd = single.as_bits() | (~single.resize(64).equals(source)).resize(32)
            return self.fresize(odd.as_float().term, 32, 16, toward_zero)
        result = Float(self, self.code.cast("fptrunc", a, _FLOATS[to_bits]), to_bits)
        if to_bits == 16:  # a pack would turn the payload of a NaN into an integer
            result = select(source.is_nan(), result.constant(float("nan")), result)
        if toward_zero:
            grew = abs(result.resize(bits)) > abs(source)
            result = (result.as_bits() - grew.resize(to_bits)).as_float()
        term: Term = result.term
        return term

    def from_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        return self.code.cast("sitofp" if signed else "uitofp", a, _FLOATS[to_bits])

    def to_integer(self, a: Term, bits: int, to_bits: int, signed: bool) -> Term:
        return self.code.cast("fptosi" if signed else "fptoui", a, f"i{to_bits}")

    def float_from_bits(self, a: Term, bits: int) -> Term:
        if a.known is not None and not a.lanes:
            return Term(f"bitcast ({a.typed} to {_FLOATS[bits]})", _FLOATS[bits], 0, True, twin=a)
        return self._reinterpreted(a, _FLOATS[bits])

    def float_to_bits(self, a: Term, bits: int) -> Term:
        return self._reinterpreted(a, f"i{bits}")

    def _reinterpreted(self, a: Term, scalar: str) -> Term:
        if a.twin is not None:
            return a.twin
        result = self.code.cast("bitcast", a, scalar)
        result.twin = a
        return result

    def transcendental(self, name: str, arguments: Sequence[Term], bits: int) -> Term:
        approximate = None if self._libm or bits == 64 else APPROXIMATIONS.get(name)

        def write(*parameters: Term) -> list[Term]:
            floats = [Float(self, parameter, bits) for parameter in parameters]
            if approximate is None:
                return [self._c_function(name, floats).term]
            result, unsure = approximate(*[each.resize(32) for each in floats])
            result = result.resize(bits)
            if unsure is None:
                return [result.term]
            variable = self.code.holding(result.term)
            with self.code.when(self.code.any(unsure.term), rare=True):
                self.code.set(variable, select(unsure, self._c_function(name, floats), result).term)
            return [self.code.get(variable)]

        return self.code.outlined(name, None, self.code.alike(*arguments), write)[0]

    def _c_function(self, name: str, arguments: list[Float]) -> Float:
        code, doubles = self.code, [argument.resize(64).term for argument in arguments]
        results = code.holding(doubles[0])
        with code.counting(constant([0], 32), constant([doubles[0].lanes or 1], 32)) as lane:
            call = code.call(name, "double", 0, *[code.lane(each, lane) for each in doubles])
            if results.lanes:
                code.set_lane(results, lane, code.effect("double", 0, call))
            else:
                code.set(results, code.effect("double", 0, call))
        return Float(self, code.get(results), 64).resize(arguments[0].bits)

    def number(self, value: int, bits: int = 32) -> Bits:
        return Bits(self, constant([value], bits), bits)

    def bits_of(self, term: Term) -> Bits:
        return Bits(self, term, int(term.scalar[1:]))
