"""The named constants of an intrinsic, and the flags that may end any instruction."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.access import ACCESS_WORDS, PLAIN, Access
from nirkit.ir.core.debug import DebugNode
from nirkit.ir.core.flags import EXACT, Flags, Location
from nirkit.ir.core.instructions import NO_INDICES
from nirkit.ir.core.op_info import HAS_ACCESS, OpInfo
from nirkit.ir.ops.indices import INDICES
from nirkit.ir.ops.intrinsics import COPY_DEREF
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.access import drop_spirv_operands, read_access, with_spirv_operands
from nirkit.ir.text.read.scanner import Scanner, TokenError
from nirkit.ir.text.read.scope import Scope
from nirkit.ir.text.vocabulary import FLAG_WORDS, PRESERVE_WORDS

_ITEM: Final = re.compile(r"(?:[^,(){}]|\([^()]*+\)|\{[^{}]*+\})++")
_KEY: Final = re.compile(r"[\w-]*")
_PRESERVED: Final = re.compile(r"[a-z,]+")
# A whole comment in the form that Mesa gives to float controls. Each piece of exact counts as all.
_MESA_CONTROLS: Final = re.compile(
    r"((?:(?:exact|no-contract|no-reassoc|no-transform)[, ]*)*)"
    r"(?:preserve:((?:sz|inf|nan|,)+))?"
)


class Indices:
    def __init__(self) -> None:
        self.named = NO_INDICES
        self.access: Access = PLAIN
        self.source_access: Access = PLAIN
        self.write_mask = -1  # not given


def lane_numbers(letters: str) -> tuple[int, ...]:
    alphabet = "xyzw" if letters[0] in "xyzw" else "abcdefghijklmnop"
    lanes = tuple([alphabet.find(letter) for letter in letters])
    if -1 in lanes or len(lanes) > 16:
        raise TokenError(f"'{letters}' is not a list of up to 16 lanes: xyzw, or a to p", letters)
    return lanes


def split_items(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    scanner = Scanner(text)
    items: list[str] = []
    while not scanner.at_end():
        items.append(scanner.need(_ITEM, "an item of a list").rstrip())
        if not scanner.at_end():
            scanner.expect(",")
    return items


def read_named(text: str) -> dict[str, str]:
    named: dict[str, str] = {}
    for item in split_items(text):
        key, _, value = item.partition("=")
        if "(" in key or "{" in key:
            key, value = item, ""
        key, value = key.rstrip(), value.lstrip()
        if not key:
            raise TokenError("expected the name of an index", item)
        problem = INDICES[key].problem(value) if key in INDICES else ""
        if problem:
            raise TokenError(problem, item)
        named[key] = value
    return named


def read_indices(scope: Scope, text: str, info: OpInfo) -> Indices:
    indices = Indices()
    named = read_named(text)
    if "wrmask" in named:
        letters = named.pop("wrmask")
        indices.write_mask = 0
        for lane in lane_numbers(letters) if letters else ():
            indices.write_mask |= 1 << lane
    if info.traits & HAS_ACCESS or named.get("access", "none") != "none":
        both = named.pop("access", "none")
        indices.access = _side(scope, named, both, "dst_access")
        if info is COPY_DEREF:
            indices.source_access = _side(scope, named, both, "src_access")
        drop_spirv_operands(named)
    for key, value in named.items() if info.known else NO_INDICES.items():
        unread = info.unread({key: value})
        if unread or (key not in INDICES and info.index(key) is None):
            stem = Scanner(unread or key).peek(_KEY)
            scope.note_unknown("index", stem, [*info.indices, "wrmask"])
    if named:
        indices.named = named
    return indices


def _side(scope: Scope, named: dict[str, str], both: str, key: str) -> Access:
    return with_spirv_operands(read_known_access(scope, f"{both}|{named.pop(key, '')}"), named)


def read_known_access(scope: Scope, text: str) -> Access:
    """Words that we do not know are kept, and noted for the warning."""
    access = read_access(text)
    for word in access.unknown.split("|") if access.unknown else []:
        scope.note_unknown("access", word, ACCESS_WORDS)
    return access


def flag_bit(word: str) -> int:
    if word not in FLAG_WORDS:
        hint = suggestion(word, [*FLAG_WORDS, "preserve", "at", "scope"])
        raise TokenError(f"unknown flag '{word}'{hint}", word)
    return FLAG_WORDS[word]


def read_flags(scope: Scope, text: str) -> Flags:
    """`!relaxed !preserve:inf,nan !at:"blur.frag":3:1`"""
    scanner = Scanner(text)
    bits = 0
    location: Location | None = None
    within: list[DebugNode] = []
    while scanner.accept("!"):
        if scanner.accept("preserve:"):
            bits |= _preserved(scanner.need(_PRESERVED, "sz, inf or nan"))
        elif scanner.accept("at:"):
            file = scanner.string()
            scanner.expect(":")
            line = scanner.number()
            location = Location(file, line, scanner.number() if scanner.accept(":") else 0)
            if scanner.accept(":"):
                location.end_line = scanner.number()
                scanner.expect(":")
                location.end_column = scanner.number()
        elif scanner.accept("scope:"):
            within = [scope.debug_node(scanner)]
            within += [scope.debug_node(scanner)] if scanner.accept(":") else []
        else:
            bits |= flag_bit(scanner.word("a flag"))
    scanner.finish()
    if within:
        inlined_at = within[1] if len(within) > 1 else None
        location = (location or Location("", 0, 0)).within(within[0], inlined_at)
    return Flags(bits, location)


def comment_bits(comment: str) -> int:
    """The flags that Mesa gives in a comment, as in `// exact, preserve:inf,nan`."""
    match = _MESA_CONTROLS.fullmatch(comment.strip())
    if match is None:
        return 0
    return (EXACT if match[1] else 0) | (_preserved(match[2]) if match[2] else 0)


def _preserved(words: str) -> int:
    bits = 0
    for word in words.replace(",", " ").split():
        if word not in PRESERVE_WORDS:
            raise TokenError(f"expected sz, inf or nan, found '{word}'", words)
        bits |= PRESERVE_WORDS[word]
    return bits
