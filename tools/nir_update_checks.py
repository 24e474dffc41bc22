"""nir-update-checks: write a lit test's CHECK lines from what its RUN lines print."""

import re
from typing import Annotated

import typer

from nirkit.ir.errors import NirError
from nirkit.tools.checks.commands import outputs_by_prefix
from nirkit.tools.checks.patterns import with_checks
from nirkit.tools.cli.command import tool
from nirkit.tools.driver.files import decode, read_bytes, write_output
from nirkit.tools.driver.usage import UsageError

Tests = Annotated[
    list[str], typer.Argument(metavar="TEST...", show_default=False, help="Edited in place.")
]
Substitutions = Annotated[
    list[str] | None,
    typer.Option("-D", metavar="NAME=TEXT", help="Replace %NAME, as your lit.cfg.py does."),
]


@tool("nir-update-checks", example="nir-update-checks test/passes/values/dce.nir")
def main(tests: Tests, substitutions: Substitutions = None) -> None:
    """Run each test's RUN lines, and record what they print as its CHECK lines.

    Read the result before you commit it: it says what the tools do, right or wrong.
    """
    words: dict[str, str] = {}
    for each in substitutions or ():
        name, equals, text = each.removeprefix("%").partition("=")
        if not (name and equals):
            raise UsageError(f"-D takes NAME=TEXT, not '{each}'")
        words[name] = text
    for path in tests:
        text = decode(read_bytes(path), path)
        comment = re.search(r"(?m)^\s*(\S*?)\s*RUN:", text)
        outputs = outputs_by_prefix(path, text, words)
        if comment is None or not outputs:
            raise NirError("no RUN line here ends in '| FileCheck %s'", path)
        write_output(path, with_checks(text, comment[1], outputs))
