"""Preprocessed GLSL as tokens, and the outline of its global declarations."""

import re
from collections.abc import Iterator
from typing import NamedTuple

# A directive and a string are one token each. Numbers and operators may come in pieces.
_TOKEN = re.compile(r'(\s*)(#.*|"(?:\\.|[^"\n])*"|\w+|\S)')
_OPENERS = ("(", "[", "{")
_CLOSERS = (")", "]", "}")
_STORAGE = ("in", "out", "uniform", "buffer", "attribute", "varying")
_BASIC_TYPE = re.compile(
    r"void|bool|u?int|float|double|[biud]?vec\d|d?mat\d(x\d)?|[iu]?(sampler|image)([123]D|Cube|Buffer)\w*"
)


class GlslDeclaration(NamedTuple):
    """A global declaration that has a storage qualifier, or `invariant NAME;`, which has none."""

    span: range  # of tokens
    storage: str
    words: list[str]  # outside all brackets and initialisers: qualifiers, types and names
    layout: list[str]  # the words in its `layout(...)`, and not in those of its members
    is_block: bool


class Tokens:
    """Edit `words` in place, keeping its length; `text` then has the same lines as before."""

    def __init__(self, text: str) -> None:
        found = _TOKEN.findall(text)
        self._gaps: list[str] = [gap for gap, _ in found]
        self.words: list[str] = [word for _, word in found]

    def text(self) -> str:
        return "".join(gap + word for gap, word in zip(self._gaps, self.words, strict=True))

    def at(self, index: int) -> str:
        return self.words[index] if 0 <= index < len(self.words) else ""

    def closer(self, opener: int) -> int:
        """Where the bracket at `opener` is closed; the last token, if it never is."""
        depth = 0
        for index in range(opener, len(self.words)):
            depth += (self.words[index] in _OPENERS) - (self.words[index] in _CLOSERS)
            if depth == 0:
                return index
        return len(self.words) - 1

    def in_layouts(self) -> set[int]:
        """The tokens of each `layout(...)`, whose words are neither names nor keywords."""
        return {
            inner
            for index, word in enumerate(self.words)
            if word == "layout" and self.at(index + 1) == "("
            for inner in range(index, self.closer(index + 1))
        }

    def declared(self) -> Iterator[int]:
        """Where a name follows a type or `struct`, in any scope."""
        structs = {self.at(index + 1) for index, word in enumerate(self.words) if word == "struct"}
        for index, word in enumerate(self.words):
            if word == "struct" or word in structs or is_basic_type(word):
                name = self.closer(index + 1) + 1 if self.at(index + 1) == "[" else index + 1
                if self.at(name).isidentifier():
                    yield name

    def declarations(self) -> Iterator[GlslDeclaration]:
        start = index = 0
        outline: list[int] = []  # the tokens outside brackets, and the opening brackets
        while index < len(self.words):
            word = self.words[index]
            outline.append(index)
            is_function_body = word == "{" and self.at(index - 1) == ")"
            index = (self.closer(index) if word in _OPENERS else index) + 1
            if word == ";":
                declaration = self._declaration(range(start, index), outline)
                if declaration.storage or "invariant" in declaration.words:
                    yield declaration
            if word == ";" or is_function_body or (word.startswith("#") and len(outline) == 1):
                start, outline = index, []

    def _declaration(self, span: range, outline: list[int]) -> GlslDeclaration:
        words, layout = [], []
        is_block = in_initialiser = False
        for index in outline:
            word = self.words[index]
            in_initialiser = word == "=" or (in_initialiser and word != ",")
            if word == "layout" and self.at(index + 1) == "(":
                layout += self.words[index + 2 : self.closer(index + 1)]
            elif not in_initialiser and word.isidentifier():
                words.append(word)
            elif not in_initialiser and word == "{":
                is_block = "struct" not in words
        storage = next((word for word in words if word in _STORAGE), "")
        return GlslDeclaration(span, storage, words, [word.lower() for word in layout], is_block)


def is_basic_type(word: str) -> bool:
    return bool(_BASIC_TYPE.fullmatch(word))
