"""Find the `Buffer` of a resource, from its number."""

from __future__ import annotations

import ctypes
from typing import Any, Final

from nirkit.backend.llvm.code import Term
from nirkit.backend.llvm.interface import MAX_BUFFER_BYTES, Buffer, Launch, Port
from nirkit.backend.llvm.machine.gang import Gang
from nirkit.ir.core import modes
from nirkit.ir.ops.domain import Bits, select

_REMEMBERED: Final = 256  # answers of `Launch.find`
_ANSWER_BYTES: Final = 16  # the number, and the address


class Buffers(Gang):
    _answers: Bits | None = None

    def slot(self, what: int | Port) -> Bits:
        """The address of its `Buffer`, in the launch's table."""
        slots, dispatch = self.program.slots, self.dispatch
        if isinstance(what, int) and self.resources.binding(what).mode == modes.PUSH_CONST:
            self.program.push_constants = what
            return dispatch.launch + Launch.push_constants.offset
        if what not in slots:
            slots.append(what)
        table = dispatch.field(dispatch.launch, Launch.buffers)
        return table + slots.index(what) * ctypes.sizeof(Buffer)

    def record_of(self, number: Bits, pointee: int = 0) -> Bits:
        """The address of each active lane's `Buffer`. One that is missing is empty."""
        code, term = self.code, number.term
        if term.known is not None and not term.lanes:
            return self.slot(term.known[0])
        records = code.holding(self.addresses.zeros().term, varying=term.lanes > 0)
        if term.lanes:
            with code.each_lane(self.mask.term) as lane:
                code.set_lane(records, lane, self._find(code.lane(term, lane), pointee))
        else:
            with code.when(self.anyone_in(self.mask)):
                code.set(records, self._find(term, pointee))
        return self.bits_of(code.get(records))

    def field(self, record: Bits, field: Any) -> Bits:
        return self.dispatch.field(record, field)

    def size_of(self, record: Bits) -> Bits:
        size = self.field(record, Buffer.size)
        return select(size < MAX_BUFFER_BYTES, size, size.constant(MAX_BUFFER_BYTES)).resize(32)

    def _find(self, number: Term, pointee: int) -> Term:
        if self._answers is None:
            area = self.dispatch.of_launch
            self._answers = area.start + area.reserve(_REMEMBERED * _ANSWER_BYTES)
            self.program.finds = True
        arguments = [
            self.dispatch.launch.term,
            self._answers.term,
            number,
            self.number(pointee).term,
        ]
        return self.code.outlined("find", None, arguments, self._write_find)[0]

    def _write_find(self, *parameters: Term) -> list[Term]:
        launch, answers, number, pointee = map(self.bits_of, parameters)
        code, addresses = self.code, self.addresses
        place = (number + (number >> 16) * 37) & (_REMEMBERED - 1)
        answer = answers + place.resize(64) * _ANSWER_BYTES
        key = number.resize(64) + 1  # 0 is no answer yet
        with code.when((~addresses.read(answer, 64).equals(key)).term, rare=True):
            addresses.write(answer, key)
            find, context = (self.field(launch, each) for each in (Launch.find, Launch.context))
            addresses.write(answer + 8, find.constant(0))
            with code.when((~find.equals(0)).term):
                function = addresses.pointer(find, "i64 (i64, i32, i32)")
                arguments = ", ".join(each.term.typed for each in (context, number, pointee))
                call = f"call i64 {function.text}({arguments})"
                addresses.write(answer + 8, self.bits_of(code.effect("i64", 0, call)))
        found = addresses.read(answer + 8, 64)
        return [select(found.equals(0), addresses.zeros(), found).term]
