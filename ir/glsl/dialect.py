"""Whether a source is written for Vulkan or for OpenGL, when no flag says.

A failure to compile is never evidence: a Vulkan shader with one slip is often valid OpenGL, and
would silently become a module that Vulkan rejects.
"""

import re
from collections.abc import Callable

from nirkit.ir.glsl import builtins
from nirkit.ir.glsl.source import Source
from nirkit.ir.glsl.tokens import GlslDeclaration, Tokens

_VULKAN_WORD = re.compile(
    r"gl_(VertexIndex|InstanceIndex|ViewIndex|DeviceIndex)|[iu]?subpassInput(MS)?|#pragma use_.*"
    r"|#extension GL_(KHR_(vulkan_glsl|shader_subgroup|memory_scope)|EXT_(multiview|debug_printf"
    r"|nonuniform_qualifier|buffer_reference|samplerless|scalar_block_layout|ray_)).*"
)
_VULKAN_LAYOUT = {"set", "push_constant", "input_attachment_index"}
_VULKAN_TYPE = re.compile(r"[iu]?texture([123]D|Cube|Buffer)\w*|sampler(Shadow)?")
_OPENGL_WORDS = {
    *"gl_VertexID gl_InstanceID attribute varying subroutine ftransform".split(),
    *builtins.UNIFORMS,
    *(name for table in (builtins.INPUTS, builtins.OUTPUTS) for v in table.values() for name in v),
}


def is_for_opengl(source: Source, preprocessed: Callable[[], str]) -> bool:
    """`preprocessed` is called only for the versions that are in real use with both."""
    if source.profile == "es":
        return source.version < 310
    if source.version < 140 or source.profile == "compatibility":
        return True
    if source.version >= 420:
        return False
    tokens = Tokens(preprocessed())
    declarations = list(tokens.declarations())
    if any(map(_VULKAN_WORD.fullmatch, tokens.words)) or any(map(_needs_vulkan, declarations)):
        return False
    if source.version < 400:
        return True
    # 4.00 and 4.10 have `binding` only through an extension, which Vulkan's shaders must ask for.
    return not any("binding" in each.layout for each in declarations) and (
        not _OPENGL_WORDS.isdisjoint(tokens.words)
        or any(_needs_opengl(each, tokens) for each in declarations)
    )


def _needs_vulkan(declaration: GlslDeclaration) -> bool:
    words = [word for word in declaration.words if word not in ("lowp", "mediump", "highp")]
    if declaration.storage == "uniform" and not declaration.is_block:
        if any(map(_VULKAN_TYPE.fullmatch, words[words.index("uniform") + 1 :][:1])):
            return True
    return not _VULKAN_LAYOUT.isdisjoint(declaration.layout)


def _needs_opengl(declaration: GlslDeclaration, tokens: Tokens) -> bool:
    """Vulkan wants a binding for each uniform, and a location for each input and output."""
    names = declaration.words[1:]
    if not declaration.storage or not names or any(name.startswith("gl_") for name in names):
        return False
    if declaration.storage == "uniform":
        return "binding" not in declaration.layout
    return not any(tokens.words[index] == "location" for index in declaration.span)
