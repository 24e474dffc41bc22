"""The types of indices, which are an instruction's named constants. `ir/ops/indices.py` lists them.

An instruction holds its indices as they print, so that unknown ones survive. Only the classes here
know that text: code reads `instr[BASE]`, and writes `instr.indices = BASE(4) | COMPONENT(1)`.
"""

from __future__ import annotations

import re
from typing import Final, Generic, TypeVar

T = TypeVar("T")

_NUMBER: Final = re.compile(r"-?(?:0|[1-9][0-9]{0,19})|0x[0-9a-fA-F]{1,16}")
_MOST_REMEMBERED: Final = 1024

# What Mesa may say of a slot without changing which value is loaded or stored.
_SLOT_HINTS: Final = ("mediump", "no_varying", "no_sysval_output", "no_validate")


class Index(Generic[T]):
    """`absent` is the text that stands for an index that is left out.

    A `hint` promises or advises something, and so no meaning needs to read it.
    """

    def __init__(self, key: str, doc: str, absent: str = "", hint: bool = False) -> None:
        self.key = key
        self.doc = doc
        self.absent = absent
        self.hint = hint
        self._values: dict[str, T] = {}

    def of(self, indices: dict[str, str]) -> T:
        return self.value(indices.get(self.key, self.absent))

    def value(self, text: str) -> T:
        if text not in self._values:
            if len(self._values) > _MOST_REMEMBERED:
                return self.read(text)
            self._values[text] = self.read(text)
        return self._values[text]

    def __call__(self, value: T) -> dict[str, str]:
        return {self.key: self.spell(value)}

    def read(self, text: str) -> T:
        raise NotImplementedError

    def spell(self, value: T) -> str:
        return str(value)

    def problem(self, text: str) -> str:
        """Why this is no value of the index, or ""."""
        return ""

    def unread(self, text: str) -> str:
        """The part of the text that `read` has no model for, or ""."""
        return ""


class NumberIndex(Index[int]):
    def read(self, text: str) -> int:
        return int(text or "0", 0)

    def problem(self, text: str) -> str:
        return "" if _NUMBER.fullmatch(text) else f"{self.key} takes a number"


class PowerOfTwoIndex(NumberIndex):
    def problem(self, text: str) -> str:
        if _NUMBER.fullmatch(text) and self.read(text) & (self.read(text) - 1) == 0:
            return ""
        return f"{self.key} takes a power of two, or 0"


class MaskIndex(NumberIndex):
    def spell(self, value: int) -> str:
        return hex(value)


class WordIndex(Index[str]):
    """One word, such as `iadd` or `WORKGROUP`."""

    def read(self, text: str) -> str:
        return text


class ChoiceIndex(WordIndex):
    """One of a few words."""

    def __init__(self, key: str, doc: str, choices: tuple[str, ...]) -> None:
        super().__init__(key, doc)
        self.choices = choices

    def problem(self, text: str) -> str:
        return "" if text in self.choices else f"{self.key} takes one of {', '.join(self.choices)}"


class BaseTypeIndex(Index[tuple[str, int]]):
    """`float32` is ("float", 32)."""

    def read(self, text: str) -> tuple[str, int]:
        base = text.rstrip("0123456789")
        return base, int(text[len(base) :][:3] or "0")

    def spell(self, value: tuple[str, int]) -> str:
        return f"{value[0]}{value[1]}"


class BitsIndex(Index[int]):
    """A set, such as `ACQ|REL`. A word that has no bit stands for all of `unknown`."""

    def __init__(self, key: str, doc: str, bits: dict[str, int], empty: str, unknown: int) -> None:
        super().__init__(key, doc, empty)
        self.bits = bits
        self.unknown = unknown

    def read(self, text: str) -> int:
        found = 0
        for word in text.split("|"):
            if word not in ("", self.absent):
                found |= self.bits.get(word.strip(), self.unknown)
        return found

    def spell(self, value: int) -> str:
        return "|".join([word for word, bit in self.bits.items() if value & bit]) or self.absent


class IoSlot:
    """Where a lowered input or output lies, by Mesa's name for its first slot."""

    def __init__(self, location: str, slots: int = 0) -> None:
        self.location = location
        self.slots = slots  # 0 if it is not stated
        self.dual_source = False  # the second colour for blending
        self.high_half = False  # the upper 16 bits of each 32-bit component
        self.invariant = False
        self.unknown: list[str] = []


class IoSlotIndex(Index[IoSlot]):
    def read(self, text: str) -> IoSlot:
        words = text.split()
        slot = IoSlot(words[0] if words else "")
        for word in words[1:]:
            key, _, count = word.partition("=")
            if key == "slots" and count.isdecimal():
                slot.slots = int(count[:10])
            elif word == "dualsrc":
                slot.dual_source = True
            elif word == "high_16bits":
                slot.high_half = True
            elif word == "invariant":
                slot.invariant = True
            elif word not in _SLOT_HINTS:
                slot.unknown.append(word)
        return slot

    def spell(self, value: IoSlot) -> str:
        words = [value.location, f"slots={value.slots}" if value.slots else ""]
        words += ["dualsrc" * value.dual_source, "high_16bits" * value.high_half]
        words += ["invariant" * value.invariant, *value.unknown]
        return " ".join([word for word in words if word])

    def unread(self, text: str) -> str:
        return " ".join(self.value(text).unknown)
