"""Find the shaders in a folder, and name their outputs."""

import os
from collections.abc import Callable, Collection

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.stages import stage_of_file
from nirkit.tools.driver import report


def find_files(folder: str, wanted: Callable[[str], bool], skip: Collection[str] = ()) -> list[str]:
    """Sorted names relative to `folder`, without hidden files and the subfolders in `skip`."""

    def refuse(error: OSError) -> None:
        raise error

    skipped = {os.path.realpath(path) for path in skip}
    found = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [
            name
            for name in folders
            if name[0] != "." and os.path.realpath(os.path.join(parent, name)) not in skipped
        ]
        prefix = os.path.relpath(parent, folder).removeprefix(".")
        found += [os.path.join(prefix, name) for name in names if name[0] != "." and wanted(name)]
    if not found:
        raise NirError("there is no shader in this folder", folder)
    return sorted(found)


def output_name(name: str, suffix: str) -> str:
    return name.removesuffix(".spv") + suffix


def plan_folder(source: str, output: str, suffix: str, has_stage: bool) -> list[tuple[str, str]]:
    """Each input with its output.

    `x.frag` and `x.frag.spv` would give the same output. The binary is taken, unless it is that
    output itself, left by an earlier run.
    """
    suffixes = (".spv", ".nir", ".shader_test") if has_stage else (".spv", ".nir")
    names = find_files(
        source, lambda name: name.endswith(suffixes) or bool(stage_of_file(name)), [output]
    )
    in_place = os.path.realpath(source) == os.path.realpath(output) and suffix == ".spv"
    by_output = {
        output_name(name, suffix): name
        for name in sorted(names, key=lambda name: name.endswith(".spv") != in_place)
    }
    if len(by_output) < len(names) and not in_place:
        passed_over = len(names) - len(by_output)
        report.show(f"note: taking the .spv beside {passed_over} of the sources in their place")
    return sorted(
        (os.path.join(source, name), os.path.join(output, result))
        for result, name in by_output.items()
    )
