"""Find the stages that `-link` takes as one pipeline, and name their outputs."""

import os
import re

from nirkit.ir.errors import NirError
from nirkit.ir.glsl.stages import stage_of_file
from nirkit.tools.driver import report
from nirkit.tools.driver.files import make_folder, read_text
from nirkit.tools.driver.folders import Task, output_name, plan_folder
from nirkit.tools.driver.usage import UsageError

_GRAPHICS = ("vert", "tesc", "tese", "geom", "frag", "task", "mesh")


def plan_pipelines(sources: list[str], output: str, suffix: str, stage: str) -> list[list[Task]]:
    """The sources are one pipeline, or one folder of them."""
    if stage:
        raise UsageError("-stage would make every input the same stage, so -link does not take it")
    if "-" in sources:
        raise UsageError("-link needs named inputs, to name its outputs after")
    if output == "-" or os.path.isfile(output):
        raise UsageError("-link writes a file for each stage, so -o must name a folder")
    if len(sources) == 1 and os.path.isdir(sources[0]):
        return _group(plan_folder(sources[0], output, suffix, has_stage=True), suffix)
    outputs = [os.path.join(output, output_name(os.path.basename(s), suffix)) for s in sources]
    tasks = [each for task in map(Task, sources, outputs) for each in _stages_in(task, suffix)]
    refuse_shared_outputs([task.output for task in tasks])
    make_folder(output)
    return [tasks]


def refuse_shared_outputs(outputs: list[str]) -> None:
    for index, output in enumerate(outputs):
        if output in outputs[:index]:
            raise UsageError(f"two inputs would both be written to {output}; rename one")


def _group(tasks: list[Task], suffix: str) -> list[list[Task]]:
    """Files whose names differ only in their stage. Any other shader is on its own."""
    groups: dict[tuple[str, str], list[Task]] = {}
    for task in tasks:
        name = re.sub(r"(\.spv)?(\.nir)?$", "", task.source, count=1)
        if task.source.endswith(".shader_test"):
            for each in _stages_in(task, suffix):
                groups.setdefault((task.source, "comp" * (each.stage == "comp")), []).append(each)
        elif stage_of_file(name) in _GRAPHICS:
            stem = os.path.splitext(re.sub(r"\.[gh]lsl$", "", name))[0]
            groups.setdefault((stem, "stem"), []).append(task)
        else:
            groups[task.source, ""] = [task]
    _note_strays(groups)
    return list(groups.values())


def _note_strays(groups: dict[tuple[str, str], list[Task]]) -> None:
    """A stage with no partner of its name must be used with another's, which linking changes."""
    by_name = [tasks for (_, how), tasks in groups.items() if how == "stem"]
    linked = {os.path.dirname(tasks[0].source) for tasks in by_name if len(tasks) > 1}
    lone = [tasks[0].source for tasks in by_name if len(tasks) == 1]
    for path in lone:
        if os.path.dirname(path) in linked:
            message = "this has no partner of its name, and may not fit the linked stages beside it"
            report.warning(path, message)


def _stages_in(task: Task, suffix: str) -> list[Task]:
    """A `.shader_test` gives `x.shader_test.vert.spv` and so on."""
    if not task.source.endswith(".shader_test"):
        return [task]
    from nirkit.ir.glsl.shader_test import sections_by_stage

    try:
        stages = sections_by_stage(read_text(task.source))
    except NirError:
        return [task]  # compiling it gives the same error, and does not stop the others
    stem = task.output.removesuffix(suffix)
    return [task._replace(output=f"{stem}.{stage}{suffix}", stage=stage) for stage in stages]
