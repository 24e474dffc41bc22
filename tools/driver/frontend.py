"""Tell what kind of input a file is, and get a shader from it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.stages import STAGES, stage_named, stage_of_file
from nirkit.ir.spirv.environments import ENVIRONMENTS
from nirkit.ir.suggest import suggestion
from nirkit.tools.driver.files import decode, is_spirv
from nirkit.tools.driver.usage import UsageError

if TYPE_CHECKING:
    from nirkit.ir.core.shader import Shader

_LOOKS_LIKE_NIR = r"(?m)^.{0,80}\bMESA_SHADER_|^[ \t]*(impl|decl_var|nir_version)\b"
_LOOKS_LIKE_VEC4 = r"(?m)^[ \t]*vec4_version:"
_LOOKS_LIKE_GLSL = r"(?m)^[ \t]*#[ \t]*version\b|\bvoid\s+main\b|^\[require\]"


class Import(NamedTuple):
    """The flags that say how to read an input."""

    stage: str = ""
    entry: str = ""
    defines: Sequence[str] = ()
    include_folders: Sequence[str] = ()
    target_env: str = ""
    exact: bool = False
    debug_info: bool = False

    def check(self) -> None:
        if self.stage and not stage_named(self.stage):
            hint = suggestion(self.stage, STAGES) or f"; the stages are {', '.join(STAGES)}"
            raise UsageError(f"there is no stage named '{self.stage}'{hint}")
        if self.target_env and self.target_env not in ENVIRONMENTS:
            raise UsageError(f"-target-env takes one of {', '.join(ENVIRONMENTS)}")
        for define in self.defines:
            if not re.fullmatch(r"[A-Za-z_]\w*([=(].*)?", define):
                raise UsageError(f"-D takes NAME or NAME=VALUE, not '{define}'")


class Input(NamedTuple):
    """A file's content. If it came from GLSL, the other fields are those of `Compiled`."""

    path: str
    data: bytes
    includes: Sequence[str] = ()
    header_states: Mapping[str, str] = {}
    numbered_by_name: Sequence[str] = ()
    was_source: bool = False


def is_glsl(source: Input) -> bool:
    if is_spirv(source.data) or source.path.endswith((".nir", ".spv")):
        return False
    if stage_of_file(source.path) or source.path.endswith((".glsl", ".hlsl", ".shader_test")):
        return True
    text = _text_of(source)
    return not re.search(_LOOKS_LIKE_NIR, text) and bool(re.search(_LOOKS_LIKE_GLSL, text))


def without_glsl(source: Input, options: Import) -> Input:
    """GLSL or HLSL compiled to SPIR-V; any other input as it is."""
    if not is_glsl(source):
        return source
    from nirkit.ir.glsl.compiler import compile_glsl
    from nirkit.ir.glsl.hlsl import compile_hlsl

    client = ENVIRONMENTS[options.target_env].client if options.target_env else ""
    settings = options._replace(stage=stage_named(options.stage), target_env=client)._asdict()
    del settings["exact"]
    compile = compile_hlsl if source.path.endswith(".hlsl") else compile_glsl
    compiled = compile(_text_of(source), source.path, **settings)
    return Input(source.path, *compiled, was_source=True)


def load_shaders(source: Input, options: Import, index: int = 0) -> list[Shader]:
    """The shaders of the input: one, unless it is a log. `index` picks one, counting from 1."""
    source = without_glsl(source, options)
    if is_spirv(source.data) or source.path.endswith(".spv"):
        from nirkit.ir.core.shader import NUMBERED_BY_NAME
        from nirkit.ir.spirv.importer import import_spirv

        shader = import_spirv(source.data, options.entry, options.exact)
        if source.was_source:
            from nirkit.ir.glsl.boolean_uniforms import store_booleans_as_integers

            store_booleans_as_integers(shader)
        if source.numbered_by_name:
            shader.info[NUMBERED_BY_NAME] = ", ".join(source.numbered_by_name)
        return [shader]

    from nirkit.ir.text.logs import find_dumps
    from nirkit.ir.text.parser import parse_shader

    text = _text_of(source)
    if re.search(_LOOKS_LIKE_VEC4, text):  # its declarations would pass for a dump in a log
        raise NirError("this is vec4 assembly, which only nir-run and nir-stats read")
    if not source.path.endswith(".nir") and not re.search(_LOOKS_LIKE_NIR, text):
        raise NirError("this is not SPIR-V, GLSL, a .shader_test or a log with NIR in it")
    dumps = find_dumps(text)
    if not dumps or (len(dumps) == 1 and source.path.endswith(".nir")):
        dumps = [(1, text)]  # in a .nir file, a stray line is an error and not log output
    if stage := stage_named(options.stage):
        dumps = [dump for dump in dumps if _stage_of_dump(dump[1]) in (stage, "")]
        if not dumps:
            raise NirError(f"there is no {stage} shader")
    if index > len(dumps):
        raise NirError(f"there is no shader {index}: the last one is {len(dumps)}")
    chosen = dumps[index - 1 : index] if index else dumps
    return [parse_shader("\n" * (line - 1) + dump, source.path) for line, dump in chosen]


def load_shader(source: Input, options: Import) -> Shader:
    shaders = load_shaders(source, options)
    if len(shaders) > 1:
        raise NirError(f"there are {len(shaders)} shaders here; nir-import -index N picks one")
    return shaders[0]


def _text_of(source: Input) -> str:
    if b"\0" in source.data:
        raise NirError("this is neither SPIR-V nor UTF-8 text")
    return decode(source.data, source.path)


def _stage_of_dump(text: str) -> str:
    header = re.search(r"MESA_SHADER_\w+", text)
    return stage_named(header[0]) if header else ""
