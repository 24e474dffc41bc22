"""A private copy of the headers that a shader may include, in folders laid out like the real ones.

glslang searches the copy as it would search the source's own place. It cannot be given the real
files: it rejects a header that starts with a byte order mark, and a cache must know just what was
compiled, even if a header is saved meanwhile.
"""

import graphlib
import hashlib
import itertools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.source import COMMENT
from nirkit.ir.limits import MAX_INPUT_BYTES

# This also finds includes in comments and in dead branches, which only costs a spare copy.
_GAP = r"(?:[ \t]|\\\n|/\*(?s:.){0,200}?\*/)*+"
_INCLUDE = re.compile(rf'#{_GAP}include{_GAP}["<]([^">\0\n]+)')
_COMMENT_OR_DIRECTIVE = re.compile(rf'{COMMENT}|#[ \t]*(if|endif|include)(?:[ \t]*"[^"\n]*")?')


def included_names(text: str) -> list[str]:
    return [name.replace("\\", "/") for name in _INCLUDE.findall(text)]


def _always_included(text: str) -> Iterator[str]:
    """The names that are included outside all comments and conditionals."""
    depth = 0
    for found in _COMMENT_OR_DIRECTIVE.finditer(text):
        depth += (found[1] == "if") - (found[1] == "endif")
        if found[1] == "include" and depth == 0:
            yield from included_names(found[0])


def header_state(path: str) -> str:
    """A text that changes whenever including `path` would give something else."""
    return _state(path, _read_header(path))


def _state(path: str, text: str | None) -> str:
    if text is None:
        return ""
    folder = os.path.relpath(os.path.realpath(os.path.dirname(path)))  # where it includes from
    return f"{hashlib.sha256(text.encode()).hexdigest()} {folder}"


def _read_header(path: str) -> str | None:
    """None if there is no such file. A bad one is an error only if glslang does include it."""
    if not os.path.isfile(path):
        return None
    try:
        if os.path.getsize(path) > MAX_INPUT_BYTES:
            return f"#error this file is larger than the limit of {MAX_INPUT_BYTES >> 20} MiB"
        text = Path(path).read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        return f"#error this file cannot be read: {error.strerror}"
    return "#error this file is not UTF8 text" if "\0" in text else text


def shortest_name(path: str) -> str:
    """`path` without `..`, which Ninja would cancel as text even after a symbolic link."""
    folder, name = os.path.split(path)
    real = os.path.realpath(folder)
    if real == os.path.realpath(os.path.normpath(folder)):
        return os.path.normpath(path)
    return os.path.join(real if os.path.isabs(path) else os.path.relpath(real), name)


class Snapshot:
    """`root` is an empty folder that stands for `/`. `folders` are where a search starts.

    `states` has the `header_state` of every place where glslang may look, since a new file in an
    empty place can hide another.
    """

    def __init__(self, root: str, text: str, folders: Sequence[str]) -> None:
        self.root = root
        self.states: dict[str, str] = {}
        self._texts: dict[str, str] = {}  # by the real path of the copy
        self.working_folder = self._copy_folder(os.getcwd())
        for folder in folders:
            self._copy_folder(folder)
        self._copy_headers(text, folders)
        self._break_cycles()

    def path_of_copy(self, path: str) -> str:
        """For a program that runs in `working_folder`."""
        return self.root + path if os.path.isabs(path) else os.path.join(".", path)

    def original(self, copy: str) -> str:
        return shortest_name(copy.removeprefix(self.root))

    def text_of(self, copy: str) -> str | None:
        return self._texts.get(os.path.realpath(os.path.join(self.working_folder, copy)))

    def originals(self, copies: Sequence[str]) -> list[str]:
        """Of the headers that glslang says it has read."""
        for copy in copies:
            if self.text_of(copy) is None:
                raise NirError(f"an #include leads above the root folder: {copy}")
        return sorted({self.original(copy) for copy in copies})

    def _copy_headers(self, text: str, first_folders: Sequence[str]) -> None:
        """glslang looks beside each file in a chain of includes, so try all names everywhere."""
        names = dict.fromkeys(included_names(text))
        folders = list(first_folders)
        known = {os.path.realpath(folder) for folder in folders}
        while places := [
            place
            for folder, name in itertools.product(folders, names)
            if (place := f"{folder}/{name}") not in self.states
        ]:
            for place in places:
                header = _read_header(place)
                self.states[place] = _state(place, header)
                if header is None:
                    continue
                folder, name = os.path.split(place)
                copy = os.path.join(self._copy_folder(folder), name)
                if self._texts.setdefault(copy, header) != header:
                    self.states[place] = "saved between two readings"
                Path(copy).write_text(self._texts[copy] + "\n", encoding="utf-8")
                names.update(dict.fromkeys(included_names(header)))
                if (real := os.path.realpath(folder)) not in known:
                    known.add(real)
                    folders.append(folder)

    def _break_cycles(self) -> None:
        """glslang would follow headers that include each other without a guard for ever."""
        graph = {
            copy: [os.path.realpath(Path(copy).parent / name) for name in _always_included(text)]
            for copy, text in self._texts.items()
        }
        while True:
            try:
                return graphlib.TopologicalSorter(graph).prepare()
            except graphlib.CycleError as cycle:
                copy = cycle.args[1][0]
                del graph[copy]
                Path(copy).write_text("#error this file includes itself and has no ifndef guard\n")

    def _copy_folder(self, folder: str) -> str:
        """Make each step of the way, with its links, so that `..` leads where it really does."""
        real = os.sep
        for part in PurePath(os.getcwd(), folder).parts:
            step = os.path.join(real, part)
            real = os.path.realpath(step)
            os.makedirs(self.root + real, exist_ok=True)
            if not os.path.lexists(self.root + step):
                os.symlink(self.root + real, self.root + step)
        return self.root + real.rstrip(os.sep)
