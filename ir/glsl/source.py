"""A GLSL text with its `#version` line taken out, so that a preamble can go in front."""

import re
from typing import NamedTuple

COMMENT = r"//.*|/\*(?s:.)*?(?:\*/|\Z)"  # matched only to step over it
_COMMENT_OR_VERSION = re.compile(rf"{COMMENT}|#[ \t]*version[ \t]+(\d{{1,4}})\b[ \t]*(\w*)")
INCLUDE_EXTENSION = "#extension GL_GOOGLE_include_directive : enable"


class Source(NamedTuple):
    """`body` keeps the user's line numbers. `profile` is `es`, `core`, `compatibility` or empty."""

    body: str
    version: int
    profile: str

    @property
    def line_bias(self) -> int:
        """Before 3.30, `#line` numbers the line that it stands on rather than the next one."""
        return int(self.version < 330 and self.profile != "es")

    def text(self, may_include: bool) -> str:
        lines = [f"#version {self.version} {self.profile if self.version >= 150 else ''}"]
        lines += [INCLUDE_EXTENSION] * may_include
        return "\n".join([*lines, f"#line {1 - self.line_bias}", self.body, ""])


def read_source(text: str, version: int = 110, profile: str = "") -> Source:
    """`version` and `profile` apply if the text has no `#version`."""
    for found in _COMMENT_OR_VERSION.finditer(text):
        if found[1]:
            version, profile = int(found[1]), found[2]
            text = text[: found.start()] + text[found.end() :]
            break
    return Source(text, version, "es" if version == 100 else profile)
