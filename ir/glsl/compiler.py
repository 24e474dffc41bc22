"""Compile GLSL to SPIR-V with glslangValidator.

Vulkan source goes to glslang as it is. OpenGL source is preprocessed by glslang, upgraded to core
GLSL, compiled, and given the locations and bindings that it lacks.
"""

import re
import tempfile
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from nirkit.ir.errors import NirError
from nirkit.ir.glsl import shader_test
from nirkit.ir.glsl.debug_sources import DEBUG_FLAG, restore_sources
from nirkit.ir.glsl.dialect import is_for_opengl
from nirkit.ir.glsl.glslang import Glslang, Position, text_number
from nirkit.ir.glsl.module import Module, string_of
from nirkit.ir.glsl.numbering import renumber
from nirkit.ir.glsl.preprocess import Preprocessed, preprocess
from nirkit.ir.glsl.snapshot import included_names
from nirkit.ir.glsl.source import Source, read_source
from nirkit.ir.glsl.stages import require_stage, stage_of_file
from nirkit.ir.glsl.tokens import Tokens
from nirkit.ir.glsl.upgrade import upgrade
from nirkit.ir.spirv.environments import ENVIRONMENTS
from nirkit.ir.spirv.khronos import op

_VULKAN = ["vulkan1.0", "vulkan1.1", "vulkan1.2", "vulkan1.3"]
_ASKS_FOR_NEWER_SPIRV = re.compile(r"(?i)SPIR-?V[ _]?(version )?1[._]\d|targeted SPIR-V version")
# glslang declares these even in a version of SPIR-V that is too old for them.
_OLDEST_VERSION_FOR = {
    "SPV_KHR_vulkan_memory_model": ("vulkan1.1", 0x10300),
    "SPV_KHR_workgroup_memory_explicit_layout": ("vulkan1.2", 0x10400),
    "SPV_KHR_ray_tracing": ("vulkan1.2", 0x10400),
    "SPV_EXT_mesh_shader": ("vulkan1.2", 0x10400),
    "GroupNonUniform": ("vulkan1.1", 0x10300),
}
_GROUP_NON_UNIFORM = 61  # the capability that every subgroup feature implies


class Compiled(NamedTuple):
    """`includes` were read. `header_states` is that of a `Snapshot`.

    `numbered_by_name` is what an OpenGL source left for us to give a location or a binding.
    """

    spirv: bytes
    includes: list[str]
    header_states: Mapping[str, str]
    numbered_by_name: Sequence[str] = ()


def compile_glsl(
    text: str,
    path: str,
    stage: str = "",
    entry: str = "",
    defines: Sequence[str] = (),
    include_folders: Sequence[str] = (),
    target_env: str = "",
    debug_info: bool = False,
) -> Compiled:
    """Compile a GLSL source, or one stage of a `.shader_test`. `entry` is the name to give main."""
    if not stage_of_file(path) and shader_test.is_shader_test(text):
        stage, sources = shader_test.stage_sources(text, stage)
        target_env = target_env or "opengl"
    else:
        stage, sources = stage or stage_of_file(path), [read_source(text)]
    require_stage(stage, path)

    with tempfile.TemporaryDirectory(prefix="nirkit-") as scratch:
        glslang = Glslang(text, path, stage, include_folders, scratch)
        compiler = _Compiler(glslang, sources, entry, defines, debug_info)
        if not target_env:
            spirv, includes = compiler.for_its_own_api()
        elif target_env == "opengl":
            spirv, includes = compiler.for_opengl()
        else:
            spirv, includes = compiler.for_vulkan([target_env])
        if debug_info:
            spirv = restore_sources(spirv, glslang, path, compiler.numbered_texts(text))
        return Compiled(spirv, includes, glslang.snapshot.states, compiler.numbered_by_name)


def vulkan_flags(environment: str) -> list[str]:
    vulkan, _, spirv = ENVIRONMENTS[environment].client.partition("spv")
    return ["--target-env", vulkan, *["--target-env", f"spirv{spirv}"] * bool(spirv)]


class _Compiler:
    """Each `for_` method gives a module and the headers that went into it."""

    def __init__(
        self,
        glslang: Glslang,
        sources: list[Source],
        entry: str,
        defines: Sequence[str],
        debug_info: bool,
    ) -> None:
        self._glslang = glslang
        self._sources = sources
        self._defines = [f"-D{define}" for define in defines if define]
        self._flags = ["-e", entry, "--source-entrypoint", "main"] if entry else []
        self._flags += [DEBUG_FLAG] * debug_info
        self._is_expanded = False  # whether glslang compiled the preprocessed text
        self._preprocessed: list[Preprocessed] = []
        self.numbered_by_name: list[str] = []

    def for_its_own_api(self) -> tuple[bytes, list[str]]:
        is_opengl = True  # as which the source is preprocessed, to be judged
        try:
            is_opengl = is_for_opengl(self._sources[0], lambda: self._preprocess()[0].source.body)
            return self.for_opengl() if is_opengl else self.for_vulkan(_VULKAN)
        except NirError as error:
            error.notes += self._advice(error, is_opengl)
            raise

    def for_vulkan(self, environments: Sequence[str]) -> tuple[bytes, list[str]]:
        """For the first of `environments` whose SPIR-V has the source's features."""
        texts = [source.text(bool(included_names(source.body))) for source in self._sources]
        environment, *newer = environments
        try:
            flags = [*vulkan_flags(environment), *self._defines, *self._flags]
            spirv, includes = self._glslang.compile(texts, flags)
            _check_features(spirv, environment)
        except NirError as error:
            if newer and _ASKS_FOR_NEWER_SPIRV.search("\n".join([error.message, *error.notes])):
                return self.for_vulkan(newer)
            raise
        return spirv, includes

    def for_opengl(self) -> tuple[bytes, list[str]]:
        parts = self._preprocess()
        sources = [upgrade(part.source, self._glslang.stage) for part in parts]

        def origin(position: Position) -> Position:
            number, line = text_number(position[0]), position[1]
            origins = [] if number is None else parts[number].origins
            return origins[min(line, len(origins)) - 1] if origins and line else position

        flags = ["--target-env", "opengl", "--auto-map-locations", "--auto-map-bindings"]
        texts = [source.text(may_include=False) for source in sources]
        module = Module(self._glslang.compile(texts, [*flags, *self._flags], origin)[0])
        declarations = [each for source in sources for each in Tokens(source.body).declarations()]
        self.numbered_by_name = renumber(module, self._glslang.stage, declarations)
        module.restore_names()
        self._is_expanded = True
        return module.binary(), sorted({name for part in parts for name in part.includes})

    def numbered_texts(self, text: str) -> list[str]:
        """What the line numbers of each source refer to. `text` is the user's file."""
        if self._is_expanded:
            return [part.source.body for part in self._preprocessed]
        return [text] * len(self._sources)

    def _preprocess(self) -> list[Preprocessed]:
        if not self._preprocessed:
            self._preprocessed = [
                preprocess(self._glslang, source, self._defines) for source in self._sources
            ]
        return self._preprocessed

    def _advice(self, error: NirError, was_opengl: bool) -> list[str]:
        """Name the flag for the other API, if that one accepts the source or reads further."""
        try:
            if was_opengl:
                self.for_vulkan(_VULKAN)
            else:
                self.for_opengl()
            outcome = "accepts it"
        except NirError as other:
            if other.path != error.path or not 0 < error.line < other.line:
                return []
            outcome = "gets past this error"
        api, flag = ("OpenGL", _VULKAN[0]) if was_opengl else ("Vulkan", "opengl")
        return [f"note: the source was compiled for {api}; -target-env {flag} {outcome}"]


def _check_features(spirv: bytes, environment: str) -> None:
    module = Module(spirv)
    features = [string_of(each[1:]) for each in module.having(op.OpExtension)]
    features += ["GroupNonUniform"] * ([op.OpCapability, _GROUP_NON_UNIFORM] in module.instructions)
    for feature in features:
        needed, oldest = _OLDEST_VERSION_FOR.get(feature, ("", 0))
        if ENVIRONMENTS[environment].newest < oldest:
            raise NirError(f"the targeted SPIR-V version lacks {feature}; it needs {needed}")
