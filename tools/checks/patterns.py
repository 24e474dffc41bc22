"""Write a tool's output into a test as CHECK lines that follow values, and not their numbers."""

import re
from collections.abc import Mapping

_STRING = r'"(?:[^"\\]|\\.)*"'
_BEFORE_COMMENT = re.compile(rf"(?:{_STRING}|(?!//).)*")
_FUNCTION = re.compile(rf"\s*impl\s+({_STRING}(?:#\d+)?|[^\s{{]+)")
# A string, which stays as it is; a value or a block; or what FileCheck would take for a pattern.
_TOKEN = re.compile(rf"(?P<string>{_STRING})|(?P<name>%\w+(?:#\d+)?|\bb\d+\b)|\[(?=[%\[])|{{(?={{)")
_SPECIAL = re.compile(r"\[(?=\[)|{(?={)")

ANYTHING = "\0"  # in an output, stands for text that varies from run to run

Sections = dict[str, list[str]]  # lines by function; under "", those of output that has none


def with_checks(text: str, comment: str, outputs: Mapping[str, str]) -> str:
    """`text` with the old checks of each prefix replaced.

    They go at the top of the function that they are about. If the output has other functions than
    the test, or has them in another order, they all go at the end.
    """
    prefixes = "|".join(map(re.escape, outputs))
    old_check = re.compile(rf"\s*{re.escape(comment)}\s*(?:{prefixes})(?:-[A-Z]+(?:-\d+)?)?[:{{]")
    lines = [line for line in text.splitlines() if not old_check.match(line)]
    heads = {match[1]: i for i, line in enumerate(lines) if (match := _FUNCTION.match(line))}
    inside: dict[int, list[str]] = {}
    at_end: list[str] = []
    for prefix, output in outputs.items():
        sections = _sections(output)
        fits = [name for name in heads if name in sections] == list(sections)
        for name, section in sections.items():
            checks = [f"{comment} {each}" for each in _checks(section, prefix, bool(name))]
            if fits:
                inside.setdefault(heads[name], []).extend(f"    {each}" for each in checks)
            else:
                at_end += checks
    merged = [each for i, line in enumerate(lines) for each in (line, *inside.get(i, ()))]
    return "\n".join(["\n".join(merged).rstrip(), *[""] * bool(at_end), *at_end]) + "\n"


def _sections(output: str) -> Sections:
    """Of a shader, only the function bodies count."""
    sections: Sections = {}
    current: list[str] | None = None
    for line in output.splitlines():
        if match := _FUNCTION.match(line):
            current = sections.setdefault(match[1], [])
        if current is not None:
            current.append(line)
        if line == "}":
            current = None
    return sections or {"": output.splitlines()}


def _checks(lines: list[str], prefix: str, is_function: bool) -> list[str]:
    variables: dict[str, str] = {}
    checks: list[str] = []
    suffix = "-LABEL" if is_function else ""
    for line in lines:
        code = " ".join(_BEFORE_COMMENT.findall(line)[0].split())
        if code:
            directive = f"{prefix}{suffix}:".ljust(len(prefix) + len("-LABEL:"))
            pattern = _literal(code) if suffix == "-LABEL" else _pattern(code, variables)
            checks.append(f"{directive} " + pattern.replace(ANYTHING, "{{.*}}"))
        suffix = "-NEXT" if code else ""
    return checks


def _pattern(code: str, variables: dict[str, str]) -> str:
    def replace(token: re.Match[str]) -> str:
        name = token["name"]
        if name is None:
            return _literal(token[0]) if token["string"] else _escaped(token)
        if name in variables:
            return f"[[{variables[name]}]]"
        letter, shape = ("V", r"%[\w#]+") if name.startswith("%") else ("B", r"b\d+")
        count = sum(each.startswith(letter) for each in variables.values())
        variables[name] = f"{letter}{count}"
        return f"[[{variables[name]}:{shape}]]"

    return _TOKEN.sub(replace, code)


def _literal(text: str) -> str:
    return _SPECIAL.sub(_escaped, text)


def _escaped(bracket: re.Match[str]) -> str:
    return "{{\\" + bracket[0] + "}}"
