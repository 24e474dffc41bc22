"""The RUN lines of a lit test: finding them, and running them as far as FileCheck."""

import os
import re
import shlex
import subprocess
import sysconfig
import tempfile
from collections.abc import Mapping
from typing import NamedTuple

from nirkit.ir.errors import NirError
from nirkit.tools.checks.patterns import ANYTHING

_PREFIX_FLAG = re.compile(r"--?check-prefix(?:es)?[= ]([\w,-]+)")
_FILECHECK = re.compile(r"\b(?:FileCheck|filecheck)\b([^|;&]*)")


class RunLine(NamedTuple):
    number: int
    command: str


def run_lines(text: str) -> list[RunLine]:
    """With continuation lines joined."""
    found: list[RunLine] = []
    for number, line in enumerate(text.splitlines(), 1):
        if match := re.search(r"\bRUN:\s*(.*?)\s*$", line):
            if found and found[-1].command.endswith("\\"):
                first = found.pop()
                found.append(RunLine(first.number, f"{first.command[:-1]} {match[1]}"))
            else:
                found.append(RunLine(number, match[1]))
    return found


def prefixes_of(command: str) -> list[str]:
    """The prefixes that the FileCheck calls in one command read from the test's own file."""
    prefixes: list[str] = []
    for arguments in _FILECHECK.findall(command):
        if "%s" in arguments:
            named = ",".join(_PREFIX_FLAG.findall(arguments))
            prefixes += named.split(",") if named else ["CHECK"]
    return prefixes


def outputs_by_prefix(path: str, text: str, substitutions: Mapping[str, str]) -> dict[str, str]:
    """Run every command, in order, since one may make a file for the next."""
    outputs: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as scratch:
        test = os.path.abspath(path)
        folder = os.path.dirname(test)
        paths = {"s": test, "S": folder, "p": folder, "t": os.path.join(scratch, "t")}
        words = {name: shlex.quote(each) for name, each in paths.items()} | {"%": "%"}
        for line in run_lines(text):
            producer = re.split(r"\|\s*(?:FileCheck|filecheck)\b", line.command)[0]
            output = _run(_substituted(producer, words | dict(substitutions)), scratch, line, path)
            # These paths are others when lit runs the test, or on another machine.
            output = output.replace(paths["t"], ANYTHING).replace(folder + os.sep, ANYTHING)
            for prefix in prefixes_of(line.command)[-1:]:
                if outputs.setdefault(prefix, output) != output:
                    message = f"an earlier RUN line has the prefix {prefix} too, and other output"
                    raise NirError(message, path, line.number, 1)
    return outputs


def _substituted(command: str, words: Mapping[str, str]) -> str:
    """In one go, so that a `%` in a path stays as it is."""
    names = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.sub(f"%({names})", lambda match: words[match[1]], command)


def _run(command: str, folder: str, line: RunLine, path: str) -> str:
    tools_first = sysconfig.get_path("scripts") + os.pathsep + os.environ.get("PATH", "")
    lits_not = 'not() { ! "$@"; }\n'
    done = subprocess.run(
        ["bash", "-o", "pipefail", "-c", lits_not + command],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        cwd=folder,
        env={**os.environ, "PATH": tools_first},
    )
    if done.returncode:
        message = f"this command ended with status {done.returncode}\n{done.stderr}".rstrip()
        raise NirError(message, path, line.number, 1)
    return done.stdout
