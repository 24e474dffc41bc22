"""`nir-tv LOG -html`: Mesa's passes side by side, each with its verdict."""

from nirkit.passes.context import Step
from nirkit.tools.driver.pass_log import Change
from nirkit.tools.driver.validation import DIFFERENT
from nirkit.tools.watch.history import Revision
from nirkit.tools.watch.page import render_page


def render_log(title: str, changes: list[Change]) -> str:
    """Shows the shader that a pass broke, or else each shader in turn."""
    first_lines = [change.history[0].line for change in changes]
    if changes[-1].verdict.status == DIFFERENT:
        first_lines = first_lines[-1:]
    snapshots = []
    for first_line in dict.fromkeys(first_lines):
        own = [change for change in changes if change.history[0].line == first_line]
        snapshots.append(Revision(None, own[0].history[0].text, []))
        for number, (history, verdict) in enumerate(own, 1):
            step = Step(number, f"{history[-1].pass_name}: {verdict.status}")
            snapshots.append(Revision(step, history[-1].text, []))
    return render_page(title, snapshots)
