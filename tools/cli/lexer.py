"""A Pygments lexer for `.nir`. It is installed under the name `nir`, for editors and doc tools."""

from pygments import highlight
from pygments.formatters.terminal import TerminalFormatter
from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Text

from nirkit.ir.text.names import STRING, VALUE
from nirkit.ir.text.vocabulary import QUALIFIERS

_KEYWORDS = """impl if else switch case default loop break continue return halt unreachable call
    opaque""".split()


class NirLexer(RegexLexer):
    name = "NIR"
    aliases = ["nir"]
    filenames = ["*.nir"]

    tokens = {
        "root": [
            (r"//.*", Comment.Single),
            (r"^[a-z_][\w.]*(?=:)", Name.Attribute),
            (r"\s+", Text.Whitespace),
            (VALUE, Name.Variable),
            (STRING, String),
            (r"\d+(?:x\d+)?(?= +%)", Keyword.Type),
            (r"@\w+", Name.Builtin),
            (r"(?<=!)\w+|!", Name.Decorator),
            (r"block(?= +\w+:)", Keyword),
            (r"\w+(?=:(?:\s|$))", Name.Label),
            (r"decl_\w+", Keyword.Declaration),
            (words(_KEYWORDS, prefix=r"(?<![&>.])", suffix=r"\b"), Keyword),
            (r"0x[0-9a-fA-F]+|-?\d+(?:\.\d*)?(?:e[-+]?\d+)?\b", Number),
            (r"(?<== )[a-z]\w*|(?<=\d\))[a-z]\w*", Name.Function),
            (words(sorted(QUALIFIERS - {""}), prefix=r"(?<![&>.])", suffix=r"\b"), Keyword.Pseudo),
            (r"[\w$#]+", Name),
            (r"->|[=&*|+]", Operator),
            (r".", Punctuation),
        ]
    }


def for_terminal(text: str) -> str:
    return highlight(text, NirLexer(stripnl=False), TerminalFormatter())
