"""The dependencies of an output, as a rule that both Make and Ninja read.

A shader chooses the names of its includes. Make runs what follows a `;` as a command, and expands
`[1]` and `%`; Ninja ends a name at `&` or `'`. So a name that has no escape in both is refused.
"""

import re

from nirkit.ir.errors import NirError

# To Make, `~` at the start is a home folder, and `a(b)` is a member of an archive.
_NO_ESCAPE = r"[^\w +,./@:~!(){}\]#$\x80-\U0010ffff-]|\A(?:\./)*~|[): ]\Z"


def depfile(output: str, source: str, needed: list[str]) -> str:
    """Each file needed gets an empty rule, so that it may be deleted."""
    output, source, *needed = map(_escaped, (output, source, *needed))
    return f"{output}: {' '.join([source, *needed])}\n" + "".join(f"{path}:\n" for path in needed)


def _escaped(path: str) -> str:
    if found := re.search(_NO_ESCAPE, path):
        reason = f"Make or Ninja would misread its {found[0][-1]!r}"
        raise NirError(f"a depfile cannot name this file, because {reason}", path)
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")
