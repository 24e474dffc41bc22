"""Take one line apart, token by token, and say where it is wrong."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.errors import NirError
from nirkit.ir.text.names import NAME, STRING, name_of

_SPACE: Final = re.compile(r"\s*+(?://.*)?")
_WORD: Final = re.compile(r"[\w.-]+")
_NUMBER: Final = re.compile(r"0x[0-9a-fA-F]{1,16}\b|-?[0-9]{1,20}\b")
_NAME: Final = re.compile(NAME)
_STRING: Final = re.compile(STRING)


class TokenError(Exception):
    """Bad input, at the first place where `token` stands on the line."""

    def __init__(self, message: str, token: str = "", line: int = 0) -> None:
        super().__init__(message)
        self.message = message
        self.token = token
        self.line = line
        self.related = (0, "")  # the line and name of a definition to point at too


def read_name(token: str) -> str:
    try:
        return name_of(token)
    except ValueError:
        raise TokenError("this string has a bad escape or a control character", token) from None


class Scanner:
    """Always stands at a token or at the end; a comment is the end."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.position = 0
        self.move_to(0)

    def move_to(self, position: int) -> None:
        space = _SPACE.match(self.text, position)
        assert space is not None
        self.position = space.end()

    def rest(self) -> str:
        return self.text[self.position :]

    def at_end(self) -> bool:
        return self.position == len(self.text)

    def sees(self, literal: str) -> bool:
        return self.text.startswith(literal, self.position)

    def accept(self, literal: str) -> bool:
        if not self.sees(literal):
            return False
        self.move_to(self.position + len(literal))
        return True

    def expect(self, literal: str) -> None:
        if not self.accept(literal):
            raise self.expected(f"'{literal}'")

    def finish(self) -> None:
        if not self.at_end():
            raise self.expected("the end of the line")

    def more(self, closer: str) -> bool:
        """Step to the next item of a list, or past its end."""
        if self.accept(closer):
            return False
        if self.at_end():
            raise self.expected(f"'{closer}'")
        self.accept(",")
        return True

    def peek(self, pattern: re.Pattern[str] = _WORD) -> str:
        match = pattern.match(self.text, self.position)
        return match[0] if match else ""

    def take(self, pattern: re.Pattern[str]) -> str:
        token = self.peek(pattern)
        self.move_to(self.position + len(token))
        return token

    def need(self, pattern: re.Pattern[str], what: str) -> str:
        token = self.take(pattern)
        if not token:
            raise self.expected(what)
        return token

    def word(self, what: str) -> str:
        return self.need(_WORD, what)

    def name_token(self, what: str) -> str:
        return self.need(_NAME, what)

    def string(self) -> str:
        return read_name(self.need(_STRING, "a string"))

    def sees_number(self) -> bool:
        return self.peek(_NUMBER) != ""

    def number(self, lowest: int = 0) -> int:
        """A number that fits in one SPIR-V word."""
        token = self.need(_NUMBER, "a number")
        value = int(token, 16 if token.startswith("0x") else 10)
        if not lowest <= value < 1 << 32:
            raise TokenError(f"{token} is out of range", token)
        return value

    def expected(self, what: str) -> TokenError:
        if self.at_end():
            return TokenError(f"expected {what} at the end of the line", "\n")
        found = self.peek() or self.text[self.position]
        return TokenError(f"expected {what}, found '{found[:40]}'", self.rest())


def locate(error: NirError, token: str, text: str, path: str) -> NirError:
    """Give an error that has a line its path, excerpt and column."""
    error.path = path
    lines = text.split("\n", error.line)
    if 0 < error.line <= len(lines):
        error.excerpt = line = lines[error.line - 1]
        if token == "\n":
            error.column = len(line.partition("//")[0].rstrip()) + 1
        elif not error.column:
            found = -1
            if token:
                whole = re.search(r"(?<![\w%])" + re.escape(token[:200]) + r"(?!\w)", line)
                found = whole.start() if whole else line.find(token)
            error.column = 1 + (found if found >= 0 else len(line) - len(line.lstrip()))
    return error
