"""OpenGL source after glslang's preprocessor, with the place where each line was written."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from nirkit.ir.glsl.extensions import predefined_macros
from nirkit.ir.glsl.glslang import PREFIX, Glslang, Position
from nirkit.ir.glsl.source import INCLUDE_EXTENSION, Source

_LINE_DIRECTIVE = re.compile(r'\s*#line (-?\d+)(?: "(.*)"| -?\d+)?\s*')
_OUR_FILE_NAME = re.compile(rf'"[^"]*/{PREFIX}0"')
_OLDEST_DESKTOP_VERSION = {"geom": 150, "tesc": 150, "tese": 150, "comp": 420}
_OLDEST_ES_VERSION = dict.fromkeys(_OLDEST_DESKTOP_VERSION, 310)


class Preprocessed(NamedTuple):
    """`source` has no comments or macros, and no directives but `#extension` and `#pragma`."""

    source: Source
    origins: list[Position]  # of each line of its body
    includes: list[str]


def preprocess(glslang: Glslang, source: Source, flags: Sequence[str]) -> Preprocessed:
    """Macros see the source's own version and profile, whatever it is later upgraded to."""
    flags = [*flags, "--relaxed-errors", "-S", _stage_for(source, glslang.stage)]
    flags += [f"-D{macro}" for macro in predefined_macros(source.profile)]
    lines, origins, files = [], [], []
    file, number = "", 1
    for line in glslang.preprocess(source.text(may_include=True), flags).split("\n"):
        if directive := _LINE_DIRECTIVE.fullmatch(line):
            number = int(directive[1]) + source.line_bias
            file = directive[2] or file
            if directive[2] and glslang.snapshot.text_of(file) is not None:
                files.append(file)
            continue
        if "<bad token>" in line:
            raise glslang.error_at((file, number), "", "this line has a character that GLSL lacks")
        if line.strip() and not line.startswith(("#version", INCLUDE_EXTENSION)):
            lines.append(_mended(line))
            origins.append((file, number))
        number += 1
    expanded = source._replace(body="\n".join(lines))
    return Preprocessed(expanded, origins, glslang.headers_among(files))


def _stage_for(source: Source, stage: str) -> str:
    """glslang refuses a stage that the version has only through an extension."""
    oldest = _OLDEST_ES_VERSION if source.profile == "es" else _OLDEST_DESKTOP_VERSION
    return stage if source.version >= oldest.get(stage, 0) else "vert"


def _mended(line: str) -> str:
    """glslang prints a pragma without its spaces, and `__FILE__` as a name, not a number."""
    return _OUR_FILE_NAME.sub("0", line.replace("#pragma STDGL", "#pragma STDGL "))
