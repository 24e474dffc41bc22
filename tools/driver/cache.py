"""Outcomes kept on disk, under a digest of all that went into them.

Includes and the modules that plug-ins import are known only once a shader is compiled. So an entry
records what they held when the compiler read them, and is checked against the files when it is
read. An entry that is damaged or out of date is a miss.
"""

import functools
import hashlib
import json
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import nirkit
from nirkit.tools.driver.files import digest_of_file, is_spirv, make_folder, write_output
from nirkit.tools.driver.job import Job, Outcome, Settings
from nirkit.tools.driver.plugins import plugin_modules


def _digest(parts: Iterable[bytes]) -> str:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()


def _digest_of_files(paths: Iterable[str]) -> str:
    return _digest(digest_of_file(path).encode() for path in paths)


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
        self._flag_files = _digest_of_files(settings.files())
        self._module_digest = functools.cache(digest_of_file)  # a process imports a module once
        plugins = repr(sorted(plugin_modules().values()))
        self.common = _own_version() + repr(settings) + self._flag_files + plugins

    def _entries(self, job: Job) -> list[Path]:
        """One for each stage of a pipeline, under a digest of all its stages."""
        parts = [os.fsencode(self.common)]
        for member in job.members():
            glslang = "" if is_spirv(member.source.data) else _glslang_version()
            words = [glslang, member.source.path, member.settings.reading.stage]
            parts += [*map(os.fsencode, words), member.source.data]
        count = len(job.members())
        return [Path(self.folder, _digest([*parts, bytes([number])])) for number in range(count)]

    def find(self, job: Job) -> Outcome | None:
        entries = self._entries(job)
        found = [outcome for outcome in map(self._read, entries) if outcome]
        return found[0]._replace(partners=found[1:]) if len(found) == len(entries) else None

    def _read(self, entry: Path) -> Outcome | None:
        try:
            checksum, head, output = entry.read_bytes().split(b"\n", 2)
            if checksum.decode() != _digest([head, output]):
                return None
            is_text, *fields = json.loads(head)
            outcome = Outcome(output.decode() if is_text else output, *fields)
        except (OSError, ValueError):
            return None
        return outcome if self._is_current(outcome) else None

    def _is_current(self, outcome: Outcome) -> bool:
        from nirkit.ir.glsl.snapshot import header_state

        headers = ((header_state(path), was) for path, was in outcome.header_states.items())
        modules = ((self._module_digest(path), was) for path, was in outcome.modules.items())
        return all(now == was for now, was in (*headers, *modules))

    def keep(self, job: Job, outcome: Outcome) -> None:
        # Each job reads the rule files and plug-ins anew, so it may have seen a later version.
        if outcome.output is None or _digest_of_files(job.settings.files()) != self._flag_files:
            return
        # A stage's code depends on its partners' headers too, so each entry answers for them all.
        outcomes = [outcome, *outcome.partners]
        states = {path: was for each in outcomes for path, was in each.header_states.items()}
        for entry, each in zip(self._entries(job), outcomes, strict=True):
            _write_entry(entry, each._replace(header_states=states, partners=()))


def _write_entry(entry: Path, outcome: Outcome) -> None:
    assert outcome.output is not None
    output = outcome.output.encode() if isinstance(outcome.output, str) else outcome.output
    head = json.dumps([isinstance(outcome.output, str), *outcome[1:]]).encode()
    write_output(str(entry), b"\n".join([_digest([head, output]).encode(), head, output]))
