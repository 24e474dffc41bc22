"""The GLSL in a `.shader_test` file, the format of piglit and shader-db."""

import re

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.source import Source, read_source
from nirkit.ir.glsl.stages import stage_named

_HEADING = re.compile(r"^\[([a-z][a-z ]*)\][ \t]*$", re.MULTILINE)
_REQUIRED_VERSION = re.compile(r"^GLSL( ES)? *>= *(\d)\.(\d\d)", re.MULTILINE)
_PASSTHROUGH = "in vec4 piglit_vertex; void main() { gl_Position = piglit_vertex; }"


def is_shader_test(text: str) -> bool:
    return any(name == "require" or name.endswith(" shader") for name in _HEADING.findall(text))


def sections_by_stage(text: str) -> dict[str, list[Source]]:
    required = _REQUIRED_VERSION.search(text)
    version = int(required[2] + required[3]) if required else 110
    profile = "es" if required and required[1] else ""

    sections: dict[str, list[Source]] = {}
    headings = list(_HEADING.finditer(text))
    for index, heading in enumerate(headings, 1):
        name, _, variant = heading[1].partition(" shader")
        if stage_named(name) and variant in ("", " passthrough"):
            end = headings[index].start() if index < len(headings) else len(text)
            body = _PASSTHROUGH if variant else text[heading.end() : end]
            padding = "\n" * text.count("\n", 0, heading.end())  # keeps the file's line numbers
            source = read_source(padding + body, version, profile)
            sections.setdefault(stage_named(name), []).append(source)

    if not sections:
        raise NirError("there is no GLSL section, such as [fragment shader]")
    return sections


def stage_sources(text: str, stage: str) -> tuple[str, list[Source]]:
    """The stage, which may be left out if there is only one, and its sections to link."""
    sections = sections_by_stage(text)
    if not stage and len(sections) == 1:
        [stage] = sections
    if stage not in sections:
        problem = f"there is no {stage} shader" if stage else "there are several stages"
        raise NirError(f"{problem}; choose with -stage: {', '.join(sections)}")
    return stage, sections[stage]
