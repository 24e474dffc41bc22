"""Rewrite preprocessed desktop and ES GLSL, token by token, into the core GLSL that glslang takes.

No line is added to the body or removed, so errors can be traced to the user's lines. A name that
core GLSL forbids (`gl_Vertex`, or a variable called `sample`) is compiled under a prefix, which is
taken off again in the SPIR-V.
"""

import re

from nirkit.ir.glsl import builtins
from nirkit.ir.glsl.extensions import NOW_CORE
from nirkit.ir.glsl.glslang import PREFIX
from nirkit.ir.glsl.source import Source
from nirkit.ir.glsl.tokens import Tokens, is_basic_type

_CORE_VERSION = 450
_SHAPE = r"(?:[123]D|Cube|Buffer)(?:Rect|Array)?"
_OLD_SAMPLING = re.compile(
    rf"(texture|shadow|texelFetch|textureSize){_SHAPE}(Proj)?(Lod|Grad)?(Offset)?(ARB|EXT|OES)?"
)
_NEW_SAMPLING = re.compile(r"(texture(Proj)?(Lod|Grad)?|texelFetch)(Offset)?|textureSize")
_LATER_FUNCTION = re.compile(
    rf"{_NEW_SAMPLING.pattern}|texture(Gather|Query)\w*|round(Even)?|trunc|modf|is(nan|inf)|fma"
    r"|a?(sin|cos|tan)h|(fr|ld)exp|inverse|determinant|transpose|outerProduct|(un)?pack\w+\dx\d+"
    r"|\w+BitsTo\w+|bit(Count|field\w+)|find[LM]SB|barrier"
)
_LATER_QUALIFIERS = frozenset(
    """active buffer centroid coherent common filter flat invariant noperspective partition patch
    precise readonly resource restrict sample shared smooth superp writeonly""".split()
)
_LATER_KEYWORDS = _LATER_QUALIFIERS | {"atomic_uint", "case", "layout", "subroutine"}
_SYNONYMS = {
    "attribute": "in",
    "gl_FragDepthEXT": "gl_FragDepth",
    "gl_InstanceIDARB": "gl_InstanceID",
    **{name: str(value) for name, value in builtins.CONSTANTS.items()},
}


def upgrade(source: Source, stage: str) -> Source:
    tokens = Tokens(source.body)
    _expand_ftransform(tokens)
    tokens = Tokens(tokens.text())
    declarations = _builtin_declarations(tokens, stage)
    _hide_own_names(tokens, source.version)
    _rename(tokens, stage)
    if stage == "frag":
        _drop_invariance_of_inputs(tokens)
    _modernise_sampling(tokens)
    # After the directives, since `#pragma STDGL invariant(all)` reaches only what follows it.
    code = (index for index, word in enumerate(tokens.words) if word and word[0] != "#")
    if (first := next(code, None)) is not None:
        tokens.words[first] = " ".join([*declarations.values(), tokens.words[first]])
    body = re.sub(
        r"\bgl_\w+", lambda name: PREFIX * (name[0] in declarations) + name[0], tokens.text()
    )
    return Source(body, max(source.version, _CORE_VERSION), "core")


def _expand_ftransform(tokens: Tokens) -> None:
    for index, word in enumerate(tokens.words):
        if word == "ftransform" and tokens.words[index + 1 : index + 3] == ["(", ")"]:
            tokens.words[index : index + 2] = ["", "(gl_ModelViewProjectionMatrix * gl_Vertex"]


def _builtin_declarations(tokens: Tokens, stage: str) -> dict[str, str]:
    """The old built-ins in use, each with its declaration; empty if the shader has its own."""
    words = set(tokens.words)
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
    redeclared = {tokens.words[index] for index in tokens.declared()}
    for name, (qualifier, type_) in variables.items():
        if type_.endswith("[]"):
            type_ = type_.replace("[]", f"[{_length_in_use(name, tokens)}]")
        found[name] = "" if name in redeclared else f"{qualifier} {type_} {name};"
    return found


def _length_in_use(array: str, tokens: Tokens) -> int:
    uses = [at for at, word in enumerate(tokens.words) if word == array]
    indices = [re.fullmatch(r"\[(\d)\]", "".join(tokens.words[at + 1 : at + 4])) for at in uses]
    return max(int(index[1]) + 1 if index else builtins.MAX_SIZED_BY_USE for index in indices)


def _hide_own_names(tokens: Tokens, version: int) -> None:
    """Prefix the shader's names that mean something else in core GLSL."""
    declared = list(tokens.declared())
    functions = {tokens.words[index] for index in declared if tokens.at(index + 1) == "("}
    in_layout = set() if "layout" in functions else tokens.in_layouts()
    own: set[str] = set()
    if version < _CORE_VERSION:
        names = {tokens.words[index] for index in declared}
        own = {name for name in names if name in _LATER_KEYWORDS or is_basic_type(name)}
        for index, word in enumerate(tokens.words):
            # As in `vec4 a, sample;`: a qualifier precedes a word, but for `layout(...) buffer;`.
            if word in _LATER_QUALIFIERS and index not in in_layout:
                if not tokens.at(index + 1).isidentifier() and tokens.at(index - 1) != ")":
                    own.add(word)
    # Before 1.30 the shader's own function hides a built-in one; later it is one more overload.
    own.update(
        name
        for name in functions
        if _OLD_SAMPLING.fullmatch(name) or (version < 130 and _LATER_FUNCTION.fullmatch(name))
    )
    for index, word in enumerate(tokens.words):
        is_variable = tokens.at(index + 1) != "(" and _NEW_SAMPLING.fullmatch(word)
        if is_variable or (word in own and index not in in_layout):
            tokens.words[index] = PREFIX + word


def _rename(tokens: Tokens, stage: str) -> None:
    words = tokens.words
    for index, word in enumerate(words):
        following = tokens.at(index + 1)
        if word == "varying":
            words[index] = "" if following in ("in", "out") else "in" if stage == "frag" else "out"
        elif word == "unsigned" and following == "int":
            words[index : index + 2] = ["", "uint"]
        elif word.startswith("#extension ") and word.split()[1] in NOW_CORE:
            words[index] = ""
        else:
            words[index] = _SYNONYMS.get(word, word)
    for index in tokens.in_layouts():
        if words[index] in ("shared", "packed"):  # these leave the layout to us
            words[index] = "std140"


def _modernise_sampling(tokens: Tokens) -> None:
    luminances = []  # the old shadow lookups gave a vector, and the new ones give a float
    for index, word in enumerate(tokens.words):
        old = _OLD_SAMPLING.fullmatch(word)
        if old and tokens.at(index + 1) == "(":
            variant = "".join(filter(None, old.group(2, 3, 4)))
            tokens.words[index] = old[1].replace("shadow", "texture") + variant
            if old[1] == "shadow" and old[5] != "EXT":
                luminances.append((index, tokens.closer(index + 1)))
    for start, end in luminances:
        tokens.words[start] = f"vec4(vec3({tokens.words[start]}"
        tokens.words[end] += "), 1.0)"


def _drop_invariance_of_inputs(tokens: Tokens) -> None:
    """Old GLSL repeats an output's `invariant` on the input that matches it. Core forbids that."""
    inputs = {*builtins.INPUTS["frag"], "gl_FragCoord", "gl_PointCoord", "gl_FrontFacing"}
    for each in list(tokens.declarations()):
        if each.storage == "in":
            inputs.update(each.words)
            for index in each.span:
                if tokens.words[index] == "invariant":
                    tokens.words[index] = ""
        elif not each.storage and inputs.issuperset(each.words[1:]):
            tokens.words[each.span.start : each.span.stop] = [""] * len(each.span)
