"""Find the mistakes in CHECK lines that `filecheck` would let pass in silence."""

import re

from nirkit.tools.checks.commands import prefixes_of, run_lines

_SUFFIX = re.compile(r"(-(NEXT|SAME|NOT|DAG|LABEL|EMPTY|COUNT-\d+))?(\{LITERAL\})?:")
_DIRECTIVE = re.compile(r"\s*(?://|;|#)?\s*([A-Z][A-Za-z0-9_-]*(?:\{LITERAL\})?)(\s*:)?")
_NEEDS_A_MATCH_BEFORE = ("-NEXT", "-SAME", "-EMPTY")


def problems(text):
    """One message for each unused prefix, misspelt directive and leading CHECK-NEXT."""
    groups = [prefixes_of(line.command) for line in run_lines(text)]
    prefixes = {prefix for group in groups for prefix in group}
    found, directives = [], []
    for number, line in enumerate(text.splitlines(), 1):
        if "RUN:" in line or "COM:" in line:
            continue
        for word, colon in _candidates(line):
            prefix = next((p for p in sorted(prefixes) if _spells(word + colon, p)), None)
            if prefix:
                directives.append((number, prefix, word[len(prefix) :]))
            elif _resembles_directive(word, colon, prefixes):
                found.append(f"line {number}: no RUN line reads the directive '{word}{colon}'")
    used = {prefix for _, prefix, _ in directives}
    found += [f"the prefix {prefix} has no directive" for prefix in sorted(prefixes - used)]
    for group in groups:
        positive = (d for d in directives if d[1] in group and not d[2].startswith("-NOT"))
        number, prefix, suffix = next(positive, (0, "", ""))
        if suffix.startswith(_NEEDS_A_MATCH_BEFORE):
            found.append(f"line {number}: {prefix}{suffix} has no match before it")
    return found


def _candidates(line):
    """The upper-case word that opens the line, or its first comment."""
    starts = [0] + [match.start() for match in re.finditer(r"//|;|#", line)][:1]
    matches = (_DIRECTIVE.match(line, start) for start in starts)
    return {(match[1], match[2] or "") for match in matches if match}


def _spells(directive, prefix):
    return directive.startswith(prefix) and _SUFFIX.fullmatch(directive[len(prefix) :])


def _resembles_directive(word, colon, prefixes):
    if re.search(r"[-_](NEXT|SAME|NOT|DAG|LABEL|EMPTY)$", word):
        return True
    stem = re.split(r"[-_]", word)[0]
    scrambled = sorted(stem) == sorted("CHECK") or stem in ("CHEK", "CHCK", "CECK", "CHEC")
    return bool(colon) and (scrambled or stem in prefixes) or word == "CHECK"
