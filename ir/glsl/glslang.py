"""Run glslangValidator on texts that stand where their source file does, and read its errors."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.snapshot import Snapshot

PREFIX = "nirkit0_"  # of our own files and identifiers; exactly two SPIR-V words

Position = tuple[str, int]  # a file as glslang names it, and a line

_ERROR = re.compile(r"^ERROR: (?:(.+?):(\d+): )?(?:'(.*?)' : )?(.*?)\s*$", re.MULTILINE)
_NOT_AN_ERROR = re.compile(r"compilation terminated|\d+ compilation errors")
_COMMAND_LINE = "-1"  # glslang's name for where its -D flags stand
_MAX_ERRORS = 5


class Glslang:
    """For one stage of the file `path`, which holds `text`. `scratch` is an empty folder."""

    def __init__(
        self, text: str, path: str, stage: str, include_folders: Sequence[str], scratch: str
    ) -> None:
        self.stage = stage
        self._text = text
        self._path = path
        self._scratch = scratch = os.path.realpath(scratch)
        folders = [folder or "." for folder in (os.path.dirname(path), *include_folders)]
        self.snapshot = Snapshot(os.path.join(scratch, "root"), text, folders)
        self._folder, *searched = map(self.snapshot.path_of_copy, folders)
        self._search_flags = [f"-I{folder}" for folder in searched]

    def preprocess(self, text: str, flags: Sequence[str]) -> str:
        return self._run([text], ["-E", *flags], lambda position: position)

    def compile(
        self,
        texts: Sequence[str],
        flags: Sequence[str],
        origin: Callable[[Position], Position] = lambda position: position,
    ) -> tuple[bytes, list[str]]:
        """The linked module and its includes. `origin` gives the user's line for one of ours."""
        module, depfile = Path(self._scratch, "module"), Path(self._scratch, "depfile")
        outputs = ["-o", str(module), "--depfile", str(depfile)]
        self._run(texts, ["-S", self.stage, *flags, *outputs], origin)
        words = re.findall(r"(?:\\.|[^ \n])+", os.fsdecode(depfile.read_bytes()))[1:]
        read = [re.sub(r"\\(.)|\$(\$)", r"\1\2", word) for word in words]
        return module.read_bytes(), self.headers_among(read)

    def headers_among(self, files: Sequence[str]) -> list[str]:
        return self.snapshot.originals([file for file in files if text_number(file) is None])

    def _run(
        self, texts: Sequence[str], flags: Sequence[str], origin: Callable[[Position], Position]
    ) -> str:
        folder = self.snapshot.working_folder
        inputs = [os.path.join(self._folder, f"{PREFIX}{index}") for index in range(len(texts))]
        for name, text in zip(inputs, texts, strict=True):
            Path(folder, name).write_text(text, encoding="utf-8")
        command = [find_glslang(), *flags, *self._search_flags, *inputs]
        result = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        if b"stage: Entry point not found" in result.stdout and b"ERROR: " not in result.stdout:
            name = flags[flags.index("-e") + 1]  # for HLSL it only warns, and may write a module
            raise NirError(f"there is no function '{name}'; -entry names another", self._path)
        if result.returncode == 0:
            return os.fsdecode(result.stdout)
        log = os.fsdecode(result.stdout + result.stderr)
        if result.returncode < 0:
            log = f"it stopped with signal {-result.returncode}\n{log}"
        raise self._diagnostic(log, origin)

    def _diagnostic(self, log: str, origin: Callable[[Position], Position]) -> NirError:
        """glslang's first error in our form, with the next few as notes."""
        errors = [
            self.error_at(origin((file, int(line or 0))), token.replace(PREFIX, ""), reason)
            for file, line, token, reason in _ERROR.findall(log)
            if not _NOT_AN_ERROR.search(reason)
        ]
        if not errors:
            return NirError(f"glslangValidator failed: {log.strip()}", self._path)
        if errors[0].line:  # linking then fails too, only because nothing was compiled
            errors = [error for error in errors if error.line]
        errors[0].notes += [str(error) for error in errors[1:_MAX_ERRORS]]
        return errors[0]

    def error_at(self, position: Position, token: str, reason: str) -> NirError:
        file, line = position
        if file == _COMMAND_LINE:
            return NirError(f"in a -D flag: {reason.strip()}", self._path)
        if not file or file.isdigit() or text_number(file) is not None:
            path, text = self._path, self._text
        else:
            path, text = self.snapshot.original(file), self.snapshot.text_of(file) or ""
        excerpt = "".join(text.split("\n")[line - 1 : line])
        reason = reason.replace(PREFIX, "").strip()
        message = f"'{token}': {reason}" if token.strip() else reason
        return NirError(message, path, line, max(excerpt.find(token), 0) + 1, excerpt)


def text_number(file: str) -> int | None:
    """Which of the texts that glslang was given it means by `file`; None for a header."""
    found = re.search(rf"/{PREFIX}(\d+)\Z", file)
    return int(found[1]) if found else None


def find_glslang() -> str:
    if program := shutil.which("glslangValidator"):
        return os.path.abspath(program)
    raise NirError(
        "reading GLSL needs the program glslangValidator, which is not on PATH; install "
        "glslang-tools (Debian, Ubuntu), glslang (Homebrew, conda-forge) or the Vulkan SDK"
    )
