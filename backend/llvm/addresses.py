"""Loads and stores at addresses that are known to be good, by the cheapest instruction."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Final

from nirkit.backend.llvm.code import TRUE, LlvmCode, Term, constant, vector_type
from nirkit.backend.llvm.domain import LlvmDomain
from nirkit.backend.llvm.interface import Buffer
from nirkit.ir.ops.domain import Bits, select

_ZERO_WORDS: Final = 32
assert _ZERO_WORDS * 8 >= Buffer.marks.offset + Buffer.marks.size


@dataclass
class SplitAddress:
    """A 64-bit address and a 32-bit offset from it. Either may differ between invocations."""

    base: Bits
    offset: Bits

    @property
    def varies(self) -> bool:
        return bool(self.base.term.lanes or self.offset.term.lanes)

    def address(self) -> Bits:
        return self.base + self.offset.resize(64, signed=True)


class DirectAccess:
    def __init__(self, domain: LlvmDomain) -> None:
        self.domain = domain
        self.code: LlvmCode = domain.code

    def constants(self, name: str, values: list[int], bits: int) -> Bits:
        """The address of a new table."""
        type = f"[{len(values)} x i{bits}]"
        listed = f"[{', '.join(f'i{bits} {value}' for value in values)}]"
        self.code.declare(f"@{name} = private constant {type} {listed}, align 8")
        table = Term(f"@{name}", f"{type}*", 0, True)
        return self.domain.bits_of(self.code.cast("ptrtoint", table, "i64"))

    def zeros(self) -> Bits:
        """What is read in place of an address that is not good: a scalar, or a `Buffer`."""
        return self.constants("nirkit.zeros", [0] * _ZERO_WORDS, 64)

    def pointer(self, address: Bits, type: str) -> Term:
        return self.code.cast("inttoptr", address.term, f"{type}*")

    def read(self, address: Bits, bits: int, lanes: int = 0, unchanging: bool = False) -> Bits:
        """Read one scalar, or `lanes` in a row. What is `unchanging` may be read early."""
        code, scalar = self.code, f"i{bits}"
        if address.term.lanes:
            return self.load(SplitAddress(address, self.domain.number(0)), bits, TRUE)
        pointer = self.pointer(address, type := vector_type(scalar, lanes))
        text = f"load {type}, {pointer.typed}, align {bits // 8}"
        if unchanging:
            return self.domain.bits_of(code.pure(scalar, lanes, text, pointer))
        return self.domain.bits_of(code.effect(scalar, lanes, text))

    def write(self, address: Bits, value: Bits) -> None:
        pointer = self.pointer(address, value.term.type)
        self.code.line(f"store {value.term.typed}, {pointer.typed}, align {value.bits // 8}")

    def fill_with_zeros(self, address: Bits, size: int) -> None:
        start, zero, length = self.pointer(address, "i8"), constant([0], 8), constant([size], 64)
        arguments = start, zero, length, constant([0], 1)
        self.code.line(self.code.call("llvm.memset.p0i8.i64", "void", 0, *arguments))

    def load(self, place: SplitAddress, bits: int, mask: Term, unchanging: bool = False) -> Bits:
        """Zeros where `mask` is not set. For a place that does not vary, it must be a scalar."""
        code, lanes = self.code, self.code.lanes
        if not place.varies:
            address = select(self.domain.bits_of(mask), place.address(), self.zeros())
            return self.read(address, bits, unchanging=unchanging)
        start = self._start_of_row(place, bits)
        if start is not None and mask.known == (1,):
            return self.read(start, bits, lanes)
        name, pointer = self._masked(("load", "gather"), place, start, bits)
        zeros = Term("zeroinitializer", f"i{bits}", lanes)
        arguments = pointer, constant([bits // 8], 32), code.spread(mask), zeros
        text = code.call(name, f"i{bits}", lanes, *arguments)
        return self.domain.bits_of(code.effect(f"i{bits}", lanes, text))

    def load_texels(self, base: Bits, offset: Bits) -> list[Bits]:
        """Four words in a row for every lane. One load a lane and a transpose beat four gathers."""
        code = self.code
        if not offset.term.lanes or base.term.lanes:
            return [self.load(SplitAddress(base, offset + 4 * word), 32, TRUE) for word in range(4)]

        def texel(lane: int) -> Term:
            own = self.domain.bits_of(code.lane(offset.term, constant([lane], 32)))
            words: Term = self.read(base + own.resize(64), 32, 4).term
            return words

        def joined(parts: list[Term]) -> Term:
            if len(parts) == 1:
                return parts[0]
            low, high = joined(parts[: len(parts) // 2]), joined(parts[len(parts) // 2 :])
            return code.shuffle(low, high, range(2 * low.lanes))

        def mixed(a: Term, b: Term, picks: tuple[int, ...]) -> Term:
            """In each four lanes: 0 to 3 pick from `a`, and 4 to 7 from `b`."""
            fours = range(0, code.lanes, 4)
            return code.shuffle(
                a, b, [n + p % 4 + p // 4 * code.lanes for n in fours for p in picks]
            )

        a, b, c, d = (joined([texel(n) for n in range(row, code.lanes, 4)]) for row in range(4))
        return [
            self.domain.bits_of(mixed(mixed(a, b, pair), mixed(c, d, pair), half))
            for pair in ((0, 4, 1, 5), (2, 6, 3, 7))
            for half in ((0, 1, 4, 5), (2, 3, 6, 7))
        ]

    def store(self, place: SplitAddress, value: Bits, mask: Term) -> None:
        """Where several write to one address, the last one wins."""
        code = self.code
        if not place.varies:
            with code.when(code.any(mask)):
                last = code.lane(value.term, code.end_lane(code.lane_bits(mask), last=True))
                self.write(place.address(), self.domain.bits_of(last))
            return
        start, values = self._start_of_row(place, value.bits), code.spread(value.term)
        if start is not None and mask.known == (1,):
            self.write(start, self.domain.bits_of(values))
            return
        name, pointer = self._masked(("store", "scatter"), place, start, value.bits)
        arguments = values, pointer, constant([value.bits // 8], 32), code.spread(mask)
        code.line(code.call(name, "void", 0, *arguments))

    def _start_of_row(self, place: SplitAddress, bits: int) -> Bits | None:
        """The address of the first lane, if the lanes lie side by side."""
        if place.base.term.lanes or place.offset.term.ramp is None:
            return None
        start, steps = place.offset.term.ramp
        if any((step - steps[0]) % 2**32 != lane * bits // 8 for lane, step in enumerate(steps)):
            return None
        # The first lane may be inactive, and lie before the base.
        return SplitAddress(place.base, self.domain.bits_of(start) + steps[0]).address()

    def _masked(
        self, names: tuple[str, str], place: SplitAddress, start: Bits | None, bits: int
    ) -> tuple[str, Term]:
        """The intrinsic for a row from `start`, or else for scattered lanes, and its pointers."""
        code, lanes, scalar = self.code, self.code.lanes, f"i{bits}"
        vector = f"v{lanes}{scalar}"
        if start is not None:
            pointer = self.pointer(start, vector_type(scalar, lanes))
            return f"llvm.masked.{names[0]}.{vector}.p0{vector}", pointer
        base, offset = self.pointer(place.base, "i8"), place.offset.term
        text = f"getelementptr i8, {base.typed}, {offset.typed}"
        pointers = code.cast("bitcast", code.pure("i8*", lanes, text, base, offset), f"{scalar}*")
        return f"llvm.masked.{names[1]}.{vector}.v{lanes}p0{scalar}", pointers
