"""Outcomes kept on disk, under a digest of all that went into them.

A shader's includes are known only once it is compiled, so an entry lists theirs and is checked
when it is read. An entry that is damaged or out of date is a miss.
"""

import functools
import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import nirkit
from nirkit.tools.cli.files import is_spirv, write_output
from nirkit.tools.driver.job import Job, Outcome, Settings


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _digest_of_files(paths: Iterable[str | Path]) -> str:
    return _digest(Path(path).read_bytes() for path in paths)


def _own_version() -> str:
    """Of the sources, because those of an editable install change under one version number."""
    walk = os.walk(nirkit.__path__[0], followlinks=True)
    paths = (os.path.join(folder, name) for folder, _, names in walk for name in names)
    return _digest_of_files(
        sorted(path for path in paths if path.endswith((".py", ".rules", ".tx")))
    )


@functools.cache
def _glslang_version() -> str:
    program = shutil.which("glslangValidator")
    return _digest_of_files([program] if program else [])


class Cache:
    def __init__(self, folder: str, settings: Settings) -> None:
        os.makedirs(folder, exist_ok=True)
        self.folder = folder
        self.common = _own_version() + repr(settings) + _digest_of_files(settings.files())

    def _entry(self, job: Job) -> Path:
        glslang = "" if is_spirv(job.source.data) else _glslang_version()
        words = [self.common, glslang, job.source.path]
        return Path(self.folder, _digest([*map(os.fsencode, words), job.source.data]))

    def find(self, job: Job) -> Outcome | None:
        try:
            checksum, head, output = self._entry(job).read_bytes().split(b"\n", 2)
            if checksum.decode() != _digest([head, output]):
                return None
            is_text, messages, includes, included, verified = json.loads(head)
            if included != _digest_of_files(includes):
                return None
        except (OSError, ValueError):
            return None
        return Outcome(output.decode() if is_text else output, messages, includes, verified)

    def keep(self, job: Job, outcome: Outcome) -> None:
        if outcome.output is None:
            return
        is_text = isinstance(outcome.output, str)
        output = outcome.output.encode() if isinstance(outcome.output, str) else outcome.output
        included = _digest_of_files(outcome.includes)
        fields = [is_text, outcome.messages, outcome.includes, included, outcome.verified]
        head = json.dumps(fields).encode()
        entry = b"\n".join([_digest([head, output]).encode(), head, output])
        write_output(str(self._entry(job)), entry)
