"""Outcomes kept on disk, under a digest of all that went into them.

A shader's includes are known only once it is compiled, so an entry lists theirs and is checked
when it is read. An entry that is damaged or out of date is a miss.
"""

import functools
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import nirkit
from nirkit.tools.driver.files import is_spirv, make_folder, write_output
from nirkit.tools.driver.job import Job, Outcome, Settings
from nirkit.tools.driver.plugins import loaded_plugin_files

_INCLUDE = rb'#\s*include\s*["<]([^">\0\n]+)'


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _digest_of_files(paths: Iterable[str | Path]) -> str:
    return _digest(Path(path).read_bytes() for path in paths)


def _digest_of_includes(job: Job, includes: Sequence[str]) -> str:
    """Also of every place where glslang may look, since a new file there can hide an old one."""
    if not includes:
        return ""
    texts = [Path(path).read_bytes() for path in includes]
    names = {name for text in (job.source.data, *texts) for name in re.findall(_INCLUDE, text)}
    folders = {*map(os.path.dirname, (job.source.path, *includes))}
    folders.update(job.settings.reading.include_folders)
    places = (os.path.join(os.fsencode(folder), name) for folder in folders for name in names)
    return _digest([*texts, *sorted(filter(os.path.isfile, places))])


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
        make_folder(folder)
        self.folder = folder
        files = [*settings.files(), *loaded_plugin_files()]
        self.common = _own_version() + repr(settings) + _digest_of_files(files)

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
            if included != _digest_of_includes(job, includes):
                return None
        except (OSError, ValueError):
            return None
        return Outcome(output.decode() if is_text else output, messages, includes, verified)

    def keep(self, job: Job, outcome: Outcome) -> None:
        if outcome.output is None:
            return
        is_text = isinstance(outcome.output, str)
        output = outcome.output.encode() if isinstance(outcome.output, str) else outcome.output
        included = _digest_of_includes(job, outcome.includes)
        fields = [is_text, outcome.messages, outcome.includes, included, outcome.verified]
        head = json.dumps(fields).encode()
        entry = b"\n".join([_digest([head, output]).encode(), head, output])
        write_output(str(self._entry(job)), entry)
