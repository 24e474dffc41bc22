"""Compile HLSL to SPIR-V with glslangValidator. Making it legal is left to `legalize-hlsl`."""

import tempfile
from collections.abc import Sequence

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.compiler import Compiled, vulkan_flags
from nirkit.ir.glsl.debug_sources import DEBUG_FLAG, restore_sources
from nirkit.ir.glsl.glslang import Glslang
from nirkit.ir.glsl.stages import require_stage, stage_of_file


def compile_hlsl(
    text: str,
    path: str,
    stage: str = "",
    entry: str = "",
    defines: Sequence[str] = (),
    include_folders: Sequence[str] = (),
    target_env: str = "",
    debug_info: bool = False,
) -> Compiled:
    """Takes the parameters of `compile_glsl`, so that a caller can choose either by the suffix.

    Here `entry` is the function to start at; by default, main.
    """
    stage = require_stage(stage or stage_of_file(path), path)
    if target_env == "opengl":
        raise NirError("HLSL is compiled only for Vulkan", path)
    flags = ["-D", "-Od", "-e", entry or "main", "--auto-map-bindings", "--auto-map-locations"]
    flags += [*vulkan_flags(target_env or "vulkan1.0"), *[f"-D{each}" for each in defines]]
    flags += [DEBUG_FLAG] * debug_info
    with tempfile.TemporaryDirectory(prefix="nirkit-") as scratch:
        glslang = Glslang(text, path, stage, include_folders, scratch)
        spirv, includes = glslang.compile([text + "\n"], flags)
        if debug_info:
            spirv = restore_sources(spirv, glslang, path, [text])
        return Compiled(spirv, includes, glslang.snapshot.states)
