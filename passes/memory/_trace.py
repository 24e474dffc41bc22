"""What `-debug-only copy-prop-vars` prints: each instruction, and the table after it."""

from __future__ import annotations

from collections.abc import Callable

from nirkit.ir.core.graph import Instr
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Struct
from nirkit.ir.text.printer import Formatter
from nirkit.passes.analysis.places import WILDCARD, Place
from nirkit.passes.memory._known_contents import KnownContents


class Trace:
    def __init__(self, function: Function, known: KnownContents, write: Callable[[str], None]):
        self.formatter = Formatter(function)
        self.known = known
        self.write = write
        write(f"copy-prop-vars: impl {function.name}")

    def instruction(self, instr: Instr) -> None:
        self.write("  " + self.formatter.instr(instr))

    def outcome(self, change: str) -> None:
        if change:
            self.write(f"    => {change}")
        for place in self.known.values:
            values = self.known.values_of(place)
            if values is not None:
                lanes = map(self._lane, values.values, values.lanes)
                self.write(f"      {self._place(place)} = {' '.join(lanes)}")
        for place in self.known.copies:
            origin = self.known.copied_from(place)
            if origin is not None:
                self.write(f"      {self._place(place)} = copy of {self._place(origin.place)}")

    def point(self, label: str) -> None:
        self.write("  " + label)
        self.outcome("")

    def _lane(self, value: Instr | None, lane: int) -> str:
        if value is None:
            return "_"
        letters = "xyzw" if value.components <= 4 else "abcdefghijklmnop"
        return self.formatter.names.token(value) + f".{letters[lane]}" * (value.components > 1)

    def _place(self, place: Place) -> str:
        parent = place.parent
        if place.variable is not None:
            return self.formatter.speller.variable(place.variable)
        selector = "" if place.selector is None else self.formatter.names.token(place.selector)
        if parent is None:
            return f"(*{selector})"
        if isinstance(parent.type, Struct):
            return f"{self._place(parent)}.{parent.type.members[place.index].name or place.index}"
        return (
            f"{self._place(parent)}[{'*' if place.index == WILDCARD else selector or place.index}]"
        )
