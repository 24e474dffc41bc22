"""How a name is written.

A plain name stands bare and any other is a JSON string, so that none can pass for syntax. A `#N`
after it tells equal names apart, and is no part of the name.
"""

from __future__ import annotations

import re
from typing import Final

STRING: Final = r'"(?:[^"\\]|\\.)*+"'
NAME: Final = rf"(?:{STRING}|[\w.]*+)(?:#[0-9]+)?"
VALUE: Final = rf"%(?:\w++|{STRING})(?:#[0-9]+)?"
# Mesa's own names hold brackets, colons and more: `lights[0].pos`, `grow(vf2;`.
VARIABLE_NAME: Final = rf'{STRING}(?:#[0-9]+)?|[^\s(="\[;][^\s(=";]*+(?!=)'
FUNCTION_NAME: Final = rf'{STRING}(?:#[0-9]+)?|[^\s("{{]++(?:\((?![0-9)])[^\s{{]*+)?'
# In a list of operands, a function's name also ends at a comma or a closing bracket.
CALLBACK_NAME: Final = rf'{STRING}(?:#[0-9]+)?|[^\s(),"]++(?:\([^\s(),]*+)?'

PLAIN: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*")
PLAIN_VALUE: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
PLAIN_FUNCTION: Final = re.compile(r"[A-Za-z_][A-Za-z0-9_.]*(?:\((?![0-9])[A-Za-z0-9_;-]*)?")


def quote(text: str) -> str:
    import json

    return json.dumps(text)


def spell(name: str, plain: re.Pattern[str] = PLAIN) -> str:
    return name if plain.fullmatch(name) else quote(name)


def name_of(token: str) -> str:
    """The name that a token stands for. Raises ValueError for a string with a bad escape."""
    if not token.startswith('"'):
        return token.partition("#")[0]
    import json

    name: str = json.loads(token[: token.rindex('"') + 1])
    return name


class Namespace:
    """Hands out a different token each time."""

    def __init__(self, outer: Namespace | None = None) -> None:
        self.counts: dict[str, int] = {}
        self.outer = outer

    def claim(self, spelt: str) -> str:
        count = self.counts.get(spelt, 0)
        if count == 0 and self.outer is not None:
            count = self.outer.counts.get(spelt, 0)
        self.counts[spelt] = count + 1
        if spelt == '""':
            return f"#{count}"
        return f"{spelt}#{count}" if count else spelt
