"""Atomics. The lanes of a gang take effect in order."""

from __future__ import annotations

from collections.abc import Callable

from nirkit.backend.llvm.code import Term
from nirkit.backend.llvm.machine.derefs import Derefs
from nirkit.backend.llvm.machine.gang import unsupported
from nirkit.backend.llvm.machine.pointer import Pointer
from nirkit.backend.llvm.machine.spaces import Memory
from nirkit.ir.core.instructions import Intrinsic
from nirkit.ir.ops.domain import Bits
from nirkit.ir.ops.machine import Update, Vector


class Atomics(Derefs):
    def atomic(self, pointer: Pointer, update: Update, operands: Vector, op: Intrinsic) -> Bits:
        code, space, bits = self.code, pointer.space, op.bit_size
        if not isinstance(space, Memory) or not space.is_shared:
            raise unsupported("an atomic operation on memory that invocations do not share")
        [(place, skipped)] = space.places(pointer, [0], bits, writing=False)
        mask, address = self.writers() & ~skipped, place.address()
        results = code.holding(self.undefined(bits).term, varying=True)
        # A workgroup runs on one thread, so nothing else can reach its memory.
        change = self._exchange if space is self.heap else self._replace

        def in_lane(lane: Term, old: Bits) -> Bits:
            code.set_lane(results, lane, old.term)
            return update(old, *[self.bits_of(code.lane(each.term, lane)) for each in operands])

        def in_all_lanes(old: Bits) -> Bits:
            total = code.holding(old.term)
            with code.each_lane(mask.term) as lane:
                code.set(total, in_lane(lane, self.bits_of(code.get(total))).term)
            return self.bits_of(code.get(total))

        if place.varies:
            with code.each_lane(mask.term) as lane:
                own = self.bits_of(code.lane(address.term, lane))
                change(own, bits, lambda old: in_lane(lane, old))
        else:
            with code.when(self.anyone_in(mask)):
                change(address, bits, in_all_lanes)
        space.mark(pointer, place, bits, mask)
        return self.bits_of(code.get(results))

    def _replace(self, address: Bits, bits: int, new: Callable[[Bits], Bits]) -> None:
        self.addresses.write(address, new(self.addresses.read(address, bits)))

    def _exchange(self, address: Bits, bits: int, new: Callable[[Bits], Bits]) -> None:
        """Try until no other thread has changed it in between."""
        code, type = self.code, f"i{bits}"
        pointer = self.addresses.pointer(address, type)
        with code.looping() as go_on_if:
            text = f"load atomic {type}, {pointer.typed} acquire, align {bits // 8}"
            old = code.effect(type, 0, text)
            values = f"{old.typed}, {new(self.bits_of(old)).term.typed}"
            text = f"cmpxchg {pointer.typed}, {values} acq_rel acquire"
            pair = code.effect(f"{{{type}, i1}}", 0, text)
            go_on_if((~self.bits_of(code.effect("i1", 0, f"extractvalue {pair.typed}, 1"))).term)
