"""Rewrite old desktop and ES GLSL, word by word, into core GLSL that glslang takes for OpenGL.

No line is added to the body or removed, so errors keep the user's line numbers. A name that core
GLSL forbids (`gl_Vertex`, or a variable called `sample`) is compiled under a prefix, which
`restore_names` takes off again in the SPIR-V.
"""

import re
import struct

from nirkit.ir.glsl import builtins
from nirkit.ir.glsl.source import Source
from nirkit.ir.spirv.khronos import op

PREFIX = "nirkit0_"  # exactly two SPIR-V words

_CORE_VERSION = 450
_OLDEST_FOR_SPIRV = 330
_TOKEN = re.compile(r"\w+|[()]")
_TYPE = r"(?:void|bool|u?int|float|[biu]?vec\d|mat\d(?:x\d)?|[iu]?sampler\w+)"
_OLD_SAMPLING = re.compile(
    r"(texture|shadow)(?:[123]D|Cube)(?:Rect|Array)?(Proj)?(Lod|Grad)?(Offset)?(ARB|EXT)?"
)
_LATER_KEYWORDS = """
    active atomic_uint buffer case centroid coherent common filter flat layout noperspective
    partition patch precise readonly resource restrict sample shared smooth subroutine superp
    writeonly""".split()
_SAMPLING_FUNCTIONS = [f"texture{p}{lod}" for p in ("", "Proj") for lod in ("", "Lod", "Grad")]
_EXTENSIONS_NOW_CORE = """
    GL_ARB_compatibility GL_ARB_draw_buffers GL_ARB_draw_instanced GL_EXT_draw_buffers
    GL_EXT_frag_depth GL_EXT_gpu_shader4 GL_EXT_shader_texture_lod GL_EXT_shadow_samplers
    GL_EXT_texture_array GL_OES_standard_derivatives GL_OES_texture_3D""".split()
_SYNONYMS = {"gl_FragDepthEXT": "gl_FragDepth", "gl_InstanceIDARB": "gl_InstanceID"}


def upgrade(source: Source, stage: str) -> Source:
    body = re.sub(
        r"\bftransform\s*\(\s*\)",
        lambda call: "(gl_ModelViewProjectionMatrix * gl_Vertex)" + "\n" * call[0].count("\n"),
        source.body,
    )
    body = re.sub(rf"#[ \t]*extension[ \t]+({'|'.join(_EXTENSIONS_NOW_CORE)})\b.*", "", body)
    words = set(_TOKEN.findall(body))
    is_old = source.version < _OLDEST_FOR_SPIRV or source.profile == "es"

    macros = [*_EXTENSIONS_NOW_CORE, *(["GL_ES"] if source.profile == "es" else [])]
    macros = [name for name in macros if name in words]
    declarations = _declarations(body, words, stage)
    hidden = [*macros, *declarations, *(_own_names(body, words, source.version) if is_old else [])]
    renames = {
        "attribute": "in",
        "varying": "in" if stage == "frag" else "out",
        "__VERSION__": str(source.version),
        **_SYNONYMS,
        **{name: str(value) for name, value in builtins.CONSTANTS.items()},
        **{name: PREFIX + name for name in hidden},
    }
    preamble = [f"#define {PREFIX}{name} 1" for name in macros]
    preamble += [_renamed(line, renames) for line in declarations.values() if line]
    version = _CORE_VERSION if is_old else source.version
    return Source(_renamed(body, renames), version, "core", tuple(preamble))


def _declarations(body: str, words: set[str], stage: str) -> dict[str, str]:
    """The old built-ins in use, each with its declaration; none if the shader has its own."""
    variables = {
        name: (qualifier, type_)
        for qualifier, table in (
            ("uniform", builtins.UNIFORMS),
            ("in", builtins.INPUTS.get(stage, {})),
            ("out", builtins.OUTPUTS.get(stage, {})),
        )
        for name, type_ in table.items()
        if name in words
    }
    types = words | {type_.partition("[")[0] for _, type_ in variables.values()}
    found = {
        name: f"struct {name} {{ {members} }};"
        for name, members in builtins.STRUCTS.items()
        if name in types
    }
    for name, (qualifier, type_) in variables.items():
        sized = type_.replace("[]", f"[{_length_in_use(name, body)}]")
        is_redeclared = re.search(rf"\b{_TYPE}\s+{name}\b", body)
        found[name] = "" if is_redeclared else f"{qualifier} {sized} {name};"
    return found


def _length_in_use(array: str, body: str) -> int:
    indices = re.findall(rf"\b{array}\b\s*(?:\[\s*(\d)\s*\])?", body)
    return 1 + max(map(int, indices)) if all(indices) else builtins.MAX_SIZED_BY_USE


def _own_names(body: str, words: set[str], version: int) -> list[str]:
    """The shader's names that mean something else in core GLSL."""
    candidates = _LATER_KEYWORDS + (_SAMPLING_FUNCTIONS if version < 130 else [])
    return [
        name
        for name in candidates
        if name in words and re.search(rf"\b{_TYPE}\s+{name}\b|\b{name}\s*[=;.\[]", body)
    ]


def _renamed(text: str, renames: dict[str, str]) -> str:
    closers: list[str] = []  # what each open parenthesis will be closed with
    next_closer = ")"

    def replace(token: re.Match[str]) -> str:
        nonlocal next_closer
        word = token[0]
        if word == "(":
            closers.append(next_closer)
            next_closer = ")"
        elif word == ")" and closers:
            return closers.pop()
        elif old := _OLD_SAMPLING.fullmatch(word):
            function = "texture" + "".join(part or "" for part in old.group(2, 3, 4))
            if old[1] == "shadow" and old[5] != "EXT":  # these gave a luminance, not a float
                next_closer = ")), 1.0)"
                return f"vec4(vec3({function}"
            return function
        return renames.get(word, word)

    return _TOKEN.sub(replace, text)


def restore_names(module: bytes) -> bytes:
    """glslang's output, with `PREFIX` taken off the names of IDs and members."""
    prefix = PREFIX.encode()
    if prefix not in module:
        return module
    name_offsets = {op.OpName: 8, op.OpMemberName: 12}
    position = 20
    parts = [module[:position]]
    while position < len(module):
        [head] = struct.unpack_from("=I", module, position)
        instruction = module[position : position + 4 * (head >> 16)]
        position += len(instruction)
        offset = name_offsets.get(head & 0xFFFF)
        if offset and instruction.startswith(prefix, offset):
            shorter = struct.pack("=I", head - (len(prefix) // 4 << 16))
            instruction = shorter + instruction[4:offset] + instruction[offset + len(prefix) :]
        parts.append(instruction)
    return b"".join(parts)
