"""The dependencies of an output, as a rule that both Make and Ninja read.

A shader chooses the names of its includes, and Make runs what follows a `;` as a command. So a name
that has no escape in both is refused.
"""

import re

from nirkit.ir.errors import NirError

_NO_ESCAPE = r"[\x00-\x1f;=|]|\\(?:[ #:]|\Z)"


def depfile(output: str, source: str, needed: list[str]) -> str:
    """Each file needed gets an empty rule, so that it may be deleted."""
    output, source, *needed = map(_escaped, (output, source, *needed))
    return f"{output}: {' '.join([source, *needed])}\n" + "".join(f"{path}:\n" for path in needed)


def _escaped(path: str) -> str:
    if re.search(_NO_ESCAPE, path):
        raise NirError("a depfile cannot name this file, because Make would misread it", path)
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")
