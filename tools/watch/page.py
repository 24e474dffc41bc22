"""`-html`: one self-contained page, with a column for each pass that changed the shader."""

import itertools
from collections import Counter
from collections.abc import Iterator
from html import escape
from pathlib import Path
from string import Template

from pygments.token import STANDARD_TYPES, Name

from nirkit.ir.core.shader import Shader
from nirkit.ir.core.types import Text
from nirkit.tools.cli.lexer import NirLexer
from nirkit.tools.watch.diff import LineMatcher
from nirkit.tools.watch.history import Revision

_FEWEST_FOLDED = 3


def render_page(title: str, snapshots: list[Revision], source: str = "") -> str:
    """`source` is the GLSL or HLSL that the first snapshot came from."""
    painter = _Painter()
    columns = [_source_column(source)] if source else []
    columns.append(_column(painter, snapshots[0], snapshots[0]))
    pairs = itertools.pairwise(snapshots)
    for unchanged, group in itertools.groupby(pairs, lambda pair: pair[0].text == pair[1].text):
        if unchanged:
            columns.append(_folded([after.step.pass_name for _, after in group if after.step]))
        else:
            columns += [_column(painter, before, after) for before, after in group]
    template = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(title=escape(title), columns="\n".join(columns))


def carried_source(shader: Shader) -> str:
    """The source text that a module compiled with debug information holds."""
    debug = shader.environment.debug if shader.environment else []
    return "".join(
        operand.value
        for each in debug
        if each.name in ("OpSource", "OpSourceContinued")
        for operand in each.operands
        if isinstance(operand, Text)
    )


def _folded(names: list[str]) -> str:
    return f'<aside title="These changed nothing">{escape(" · ".join(names))}</aside>'


def _source_column(source: str) -> str:
    rows = "".join(f"<p>{escape(line)}</p>" for line in source.splitlines())
    return (
        '<section class="source"><button><b>source</b></button><small class="rules"></small>'
        f"<code><div>{rows}</div></code></section>"
    )


def _column(painter: "_Painter", before: Revision, after: Revision) -> str:
    marked = list(_marked_lines(before.text.splitlines(), after.text.splitlines()))
    counts = Counter(tag for tag, _ in marked)
    functions: list[str] = []
    # A value's name holds within its function only.
    for name, lines in itertools.groupby(_with_functions(marked), lambda row: row[0]):
        rows = "".join(_rows(painter, list(lines), folds=after is not before))
        functions.append(f'<div data-function="{escape(name)}">{rows}</div>')
    name, details = "input", ""
    if after.step is not None:
        name = after.step.pass_name
        details = f"step {after.step.number} · +{counts['ins']} −{counts['del']}"
    rules = ", ".join(f"{rule} ×{count}" for rule, count in Counter(after.rules).items())
    return (
        f"<section><button><b>{escape(name)}</b> <small>{details}</small></button>"
        f'<small class="rules" title="{escape(rules)}">{escape(rules)}</small>'
        f"<code>{''.join(functions)}</code></section>"
    )


def _rows(painter: "_Painter", lines: list[tuple[str, str, str]], folds: bool) -> Iterator[str]:
    """With `folds`, runs of declarations that did not change are closed."""
    for is_old_declaration, group in itertools.groupby(lines, lambda row: _can_fold(*row)):
        rows = [f"<{tag}>{painter.paint(line)}</{tag}>" for _, tag, line in group]
        if folds and is_old_declaration and len(rows) >= _FEWEST_FOLDED:
            summary = f"<summary>{len(rows)} lines of declarations</summary>"
            rows = ["<details>", summary, *rows, "</details>"]
        yield from rows


def _can_fold(function: str, tag: str, line: str) -> bool:
    return tag == "p" and (not function or line.lstrip().startswith("decl_"))


def _marked_lines(old: list[str], new: list[str]) -> Iterator[tuple[str, str]]:
    """Each line with its HTML tag. A line that only moved sideways has not changed."""
    matcher = LineMatcher([line.strip() for line in old], [line.strip() for line in new])
    for change, old_start, old_end, start, end in matcher.get_opcodes():
        if change != "equal":
            yield from (("del", line) for line in old[old_start:old_end])
        yield from (("p" if change == "equal" else "ins", line) for line in new[start:end])


def _with_functions(marked: list[tuple[str, str]]) -> Iterator[tuple[str, str, str]]:
    function = ""
    for tag, line in marked:
        if line.startswith("impl "):
            function = line
        yield function, tag, line


class _Painter:
    """Most lines come again in the next column."""

    def __init__(self) -> None:
        self._lexer = NirLexer(ensurenl=False)
        self._painted: dict[str, str] = {}

    def paint(self, line: str) -> str:
        if line not in self._painted:
            self._painted[line] = "".join(self._spans(line))
        return self._painted[line]

    def _spans(self, line: str) -> Iterator[str]:
        for kind, text in self._lexer.get_tokens(line):
            style = STANDARD_TYPES[kind]
            if kind is Name.Variable:
                yield f"<var>{escape(text)}</var>"
            elif style in ("", "w", "n", "o", "p"):
                yield escape(text)
            else:
                yield f'<i class="{style}">{escape(text)}</i>'
