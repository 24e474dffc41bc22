"""A shader as one stage of a pipeline, and the order of the stages."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.passes.context import Context

_ORDER: Final = ("task", "mesh", "vertex", "tess_ctrl", "tess_eval", "geometry", "fragment")
_MAY_FOLLOW: Final = {
    "task": ("mesh",),
    "mesh": ("fragment",),
    "vertex": ("tess_ctrl", "tess_eval", "geometry", "fragment"),
    "tess_ctrl": ("tess_eval",),
    "tess_eval": ("geometry", "fragment"),
    "geometry": ("fragment",),
}


class LinkedStage:
    """`path` names it in messages."""

    def __init__(self, shader: Shader, path: str, context: Context) -> None:
        self.shader = shader
        self.path = path
        self.context = context

    @property
    def kind(self) -> str:
        return self.shader.stage

    @property
    def shares_outputs(self) -> bool:
        """Whether one invocation can read what another wrote."""
        return self.kind in ("tess_ctrl", "mesh")


def in_pipeline_order(stages: list[LinkedStage]) -> list[LinkedStage]:
    """Raises NirError unless they can be the stages of one pipeline."""
    if len(stages) == 1:
        return stages
    for stage in stages:
        if len(stage.shader.entry_points) > 1:
            message = "a module with several entry points cannot be linked; -entry takes one"
            raise NirError(message, stage.path)
        if stage.kind not in _ORDER:
            what = "shader that states no stage" if stage.kind == "none" else f"{stage.kind} shader"
            raise NirError(f"a {what} is no stage of a graphics pipeline", stage.path)
    ordered = sorted(stages, key=lambda stage: _ORDER.index(stage.kind))
    for first, second in neighbours(ordered):
        if second.kind not in _MAY_FOLLOW.get(first.kind, ()):
            message = f"this {second.kind} shader cannot follow the {first.kind} shader"
            raise NirError(f"{message} {first.path} in one pipeline", second.path)
    return ordered


def neighbours(ordered: list[LinkedStage]) -> list[tuple[LinkedStage, LinkedStage]]:
    return [(ordered[index - 1], ordered[index]) for index in range(1, len(ordered))]
