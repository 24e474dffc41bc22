"""Read a shader for the driver."""

from typing import NamedTuple

import nirkit
from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.binary import read_words, to_bytes
from nirkit.tools.driver.files import is_spirv, read_bytes
from nirkit.tools.driver.frontend import Import, Input, load_shader, without_glsl
from nirkit.tools.gpu.pipelines import StageCode


class Skipped(NirError):
    """Nothing is wrong with the shader, but it is of a kind that is not measured."""


class Module(NamedTuple):
    path: str
    shader: Shader
    code: StageCode

    @property
    def version(self) -> int:
        return read_words(self.code.module[:20])[1]


def read_module(path: str, entry: str) -> Module:
    """SPIR-V goes to the driver as it is: the imported shader only tells what it needs."""
    options = Import(entry=entry)
    source = without_glsl(Input(path, read_bytes(path)), options)
    shader = load_shader(source, options)
    if (count := len(shader.entry_points)) != 1:
        raise NirError(f"it has {count} entry points" + "; -entry picks one" * (count > 1))
    point = shader.entry_points[0]
    if point.stage not in ("vertex", "fragment", "compute"):
        raise Skipped(f"it is a {point.stage} shader")
    if any(mode.name == "OriginLowerLeft" for mode in point.modes):
        raise NirError("it is for OpenGL, and not for Vulkan")
    if is_spirv(source.data):
        module = to_bytes(read_words(source.data))
    else:
        nirkit.lower(shader)
        module = nirkit.emit(shader)
        shader = nirkit.load(module)
    return Module(path, shader, StageCode(point.stage, module, point.name))
