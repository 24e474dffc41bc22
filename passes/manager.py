"""Run passes. Timing, bisecting and watching live here, so that no pass has to opt in."""

from __future__ import annotations

import time

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.passes.context import Context, Step
from nirkit.passes.registry import find_pass


def run_pass(shader: Shader, name: str, context: Context, required: bool = False) -> bool:
    """Say whether the pass changed anything. Bisecting never skips a `required` one."""
    name, _, context.argument = name.partition("=")
    found = find_pass(name)
    if found is None:
        raise NirError(f"there is no pass named '{name}'")
    if not context.take_step() and not required:
        return False
    context.pass_name = name
    step = Step(context.steps, name)
    for announcer in context.announcers:
        announcer(shader, step)
    started = time.process_time() if context.observers else 0.0
    step.progress = found.run(shader, context)
    if context.observers:
        step.seconds = time.process_time() - started
        for observer in context.observers:
            observer(shader, step)
    return step.progress


def run_passes(shader: Shader, names: list[str], context: Context) -> bool:
    progress = False
    for name in names:
        if run_pass(shader, name, context):
            progress = True
    return progress
