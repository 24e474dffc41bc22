"""Read `.nir` text: our own print, Mesa's, or what someone wrote by hand."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core.access import NON_UNIFORM
from nirkit.ir.core.flags import NON_UNIFORM_MARK
from nirkit.ir.core.graph import Instr
from nirkit.ir.core.shader import Shader
from nirkit.ir.edit.spread import spread_access
from nirkit.ir.errors import NirError, warn
from nirkit.ir.limits import MAX_INSTRUCTIONS, MAX_NESTING
from nirkit.ir.suggest import suggestion
from nirkit.ir.text.names import VALUE
from nirkit.ir.text.read.body import TOO_DEEP
from nirkit.ir.text.read.module import ModuleReader
from nirkit.ir.text.read.scanner import TokenError, locate
from nirkit.ir.text.read.scope import Scope
from nirkit.ir.text.textx_grammar import parse_items
from nirkit.ir.validate import validate_shader

_OLD_SYNTAX: Final = re.compile(
    r"^[ \t]*(?:vec[0-9]+ +[0-9]+ (?:con |div )?ssa_|block block_)", re.M
)
_USE: Final = re.compile(VALUE)
_DEFINITION: Final = re.compile(rf"[^%]*+{VALUE}\s*=")
_INSTRUCTION: Final = re.compile(r"\n[ \t]*+[0-9%@]")
# It may miss an opening, but never a closing: so it finds no more depth than there is.
_NESTING: Final = re.compile(
    r"\n[ \t]*+(if|loop|switch)\b[^\n{}]*+\{|\}(?!\s*+(?:else|continue)\s*+\{)"
)
_KEYWORDS: Final = (
    "impl decl_var decl_function decl_struct decl_symbol decl_type decl_entry".split()
)
_SPREADING: Final = re.compile("non.uniform|volatile|coherent")
_LONGEST_MESSAGE: Final = 400  # it quotes tokens, which may be of any length
_MOST_NAMED: Final = 40
_VERY_CLOSE: Final = 0.85  # most of these names are Mesa's, and not misspelt at all


def parse_shader(text: str, path: str = "") -> Shader:
    """The shader, validated. Raises NirError; what is unknown but kept draws one NirWarning."""
    text = text.removeprefix("\ufeff").replace("\r\n", "\n")
    reader = ModuleReader(text)
    try:
        _refuse_early(text)
        shader = reader.read(parse_items(text))
        validate_shader(shader)
        if _SPREADING.search(text):
            spread_access(shader, _take_marks(shader))
    except TokenError as found:
        error = locate(
            NirError(found.message[:_LONGEST_MESSAGE], line=found.line), found.token, text, path
        )
        line, token = found.related
        if line:
            column = locate(NirError("", line=line), token, text, path).column
            error.notes.append(f"{path}:{line}:{column}: note: {token} is defined here".lstrip(":"))
        raise error from None
    except NirError as error:
        locate(error, "", text, path)
        if error.source >= 0:
            _point_at_source(error)
        error.message = error.message or _syntax_message(error.excerpt[error.column - 1 :])
        raise
    if reader.scope.unknown:
        warn(_unknown_message(reader.scope))
    return shader


def _point_at_source(error: NirError) -> None:
    """Sources are written in order, after the name of any result."""
    definition = _DEFINITION.match(error.excerpt)
    uses = list(_USE.finditer(error.excerpt, definition.end() if definition else 0))
    if error.source < len(uses):
        error.column = uses[error.source].start() + 1


def _take_marks(shader: Shader) -> dict[Instr, int]:
    marks: dict[Instr, int] = {}
    for function in shader.functions:
        for instr in function.instructions():
            if instr.flags.bits & NON_UNIFORM_MARK:
                instr.flags = instr.flags.without_bits(NON_UNIFORM_MARK)
                marks[instr] = NON_UNIFORM
    return marks


def _unknown_message(scope: Scope) -> str:
    items: list[str] = []
    for what, (name, known) in list(scope.unknown.items())[:_MOST_NAMED]:
        hint = suggestion(name, known, _VERY_CLOSE).removeprefix("; ")
        items.append(f"{what} ({hint})" if hint else what)
    left = len(scope.unknown) - len(items)
    return f"unknown, and kept as written: {', '.join(items)}" + f" and {left} more" * (left > 0)


def _refuse_early(text: str) -> None:
    old = _OLD_SYNTAX.search(text) if "ssa_" in text or "block_" in text else None
    if old is not None:
        message = "this is Mesa's older 'ssa_2' syntax; dump it with a Mesa that prints '%2'"
        raise TokenError(message, "", text.count("\n", 0, old.start()) + 1)
    if text.count("\n") > MAX_INSTRUCTIONS and len(_INSTRUCTION.findall(text)) > MAX_INSTRUCTIONS:
        raise TokenError(f"there are more instructions than the limit of {MAX_INSTRUCTIONS:,}")
    if text.count("{") > MAX_NESTING:
        depth = 0
        for found in _NESTING.finditer(text):
            depth = depth + 1 if found[1] else max(0, depth - 1)
            if depth > MAX_NESTING:
                raise TokenError(TOO_DEEP, "", text.count("\n", 0, found.end()) + 1)


def _syntax_message(rest: str) -> str:
    """What is wrong where the grammar gave up, judging by what stands there."""
    words = rest.split()
    if not words:
        return "expected '}' before the end of the file"
    word = words[0][:40]
    if word == "}":
        return "this '}' closes nothing"
    if word in ("if", "loop", "switch", "impl", "decl_struct") and "{" not in rest:
        return f"expected '{{' on the line of this '{word}'"
    if word in ("impl", "decl_function"):
        return f"expected '}}' before '{word}'"
    if word[0] in "0123456789%@" or word in ("if", "loop", "switch", "block"):
        return "this must be inside a function: 'impl main { ... }'"
    if word == "#version":
        return "this is GLSL, and .nir text was expected; nir-import converts it"
    return f"expected a declaration or 'key: value', found '{word}'{suggestion(word, _KEYWORDS)}"
