"""A GLSL text with its `#version` line taken out, so that a preamble can go in front."""

import re
from typing import NamedTuple

_COMMENT = re.compile(r"//(?:\\\n|[^\n])*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_VERSION = re.compile(r"^[ \t]*#[ \t]*version[ \t]+(\d{1,4})\b[ \t]*(\w*)", re.MULTILINE)


class Source(NamedTuple):
    """`body` keeps the user's line numbers. `profile` is `es`, `core`, `compatibility` or empty."""

    body: str
    version: int
    profile: str
    preamble: tuple[str, ...] = ()

    def text(self) -> str:
        lines = [f"#version {self.version} {self.profile}", *self.preamble]
        if re.search(r"#[ \t]*include\b", self.body):
            lines.append("#extension GL_GOOGLE_include_directive : enable")
        # Before 3.30, `#line` numbers the line that it stands on rather than the next one.
        lines.append(f"#line {int(self.version >= 330 or self.profile == 'es')}")
        return "\n".join([*lines, self.body, ""])


def read_source(text: str, version: int = 110, profile: str = "") -> Source:
    """`version` and `profile` apply if the text has no `#version`."""
    body = _COMMENT.sub(_blanked, text)
    if found := _VERSION.search(body):
        version, profile = int(found[1]), found[2]
        body = body[: found.start()] + body[found.end() :]
    return Source(body, version, "es" if version == 100 else profile)


def _blanked(comment: re.Match[str]) -> str:
    """Only a comment's line breaks are left, so that a directive goes on past them."""
    breaks = comment[0].count("\n")
    if comment[0].startswith("/*") and not comment[0].endswith("*/"):
        return comment[0]  # for glslang to report
    return "/*" + "\n" * breaks + "*/" if breaks else " "
