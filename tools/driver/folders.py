"""Find the shaders in a folder, and name their outputs."""

import os
from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.stages import stage_of_file
from nirkit.tools.driver import report


class Task(NamedTuple):
    """`refusal` says why the input is not to be compiled, if it is not.

    `stage` picks one of a `.shader_test`.
    """

    source: str
    output: str
    refusal: str = ""
    stage: str = ""


def find_files(folder: str, wanted: Callable[[str], bool], skip: Collection[str] = ()) -> list[str]:
    """Sorted names relative to `folder`, without hidden files and the subfolders in `skip`."""
    skipped = {os.path.realpath(path) for path in (folder, *skip)}
    found = sorted(name for name in _walk(folder, "", skipped) if wanted(name))
    if not found:
        raise NirError("there is no shader in this folder", folder)
    return found


def _walk(root: str, prefix: str, skipped: set[str]) -> Iterator[str]:
    """Links are followed, except to a folder that the walk is inside."""
    for entry in list(os.scandir(os.path.join(root, prefix))):
        name = os.path.join(prefix, entry.name)
        if entry.name.startswith("."):
            continue
        if not os.path.isdir(entry):
            yield name
        elif (real := os.path.realpath(entry)) not in skipped:
            yield from _walk(root, name, skipped | {real})


def output_name(name: str, suffix: str) -> str:
    return name.removesuffix(".spv") + suffix


def plan_folder(source: str, output: str, suffix: str, has_stage: bool) -> list[Task]:
    """`x.frag` and `x.frag.spv` would give the same output, so one of them is chosen.

    That is the binary, unless it is the output itself, left by an earlier run. A binary that is
    older than its source may lack an edit, or may have been built with flags that we do not know.
    """
    suffixes = (".spv", ".nir", ".shader_test") if has_stage else (".spv", ".nir")
    names = set(
        find_files(
            source, lambda name: name.endswith(suffixes) or bool(stage_of_file(name)), [output]
        )
    )
    paired = {name for name in names if f"{name}.spv" in names}
    in_place = os.path.realpath(source) == os.path.realpath(output) and suffix == ".spv"
    names -= {f"{name}.spv" for name in paired} if in_place else paired
    if paired and not in_place:
        report.show(f"note: taking the .spv beside {len(paired)} of the sources in their place")
    tasks = []
    for name in sorted(names):
        path = os.path.join(source, name)
        refusal = _staleness(path) if not in_place and output_name(name, "") in paired else ""
        tasks.append(Task(path, os.path.join(output, output_name(name, suffix)), refusal))
    return tasks


def _staleness(binary: str) -> str:
    source = binary.removesuffix(".spv")
    try:
        if os.stat(source).st_mtime_ns <= os.stat(binary).st_mtime_ns:
            return ""
    except OSError:  # a broken link; if it is the binary, reading it will say so
        return ""
    return f"this is older than {source}, which gives the same output; rebuild it or delete it"
