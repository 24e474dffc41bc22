"""Add the execution mode MaximallyReconvergesKHR to every entry point, or take it away."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Decoration
from nirkit.ir.errors import NirError
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass

_MODE: Final = "MaximallyReconvergesKHR"
_EXTENSION: Final = "SPV_KHR_maximal_reconvergence"


@shader_pass("maximal-reconvergence", "With =add or =remove: set that mode.", CONTROL_FLOW)
def maximal_reconvergence(shader: Shader, context: Context) -> bool:
    environment, adds = shader.environment, context.argument == "add"
    if context.argument not in ("add", "remove"):
        raise NirError("maximal-reconvergence needs =add or =remove")
    if environment is None:
        raise NirError("maximal-reconvergence needs a shader that came from SPIR-V")
    for entry in shader.entry_points:
        entry.modes = [mode for mode in entry.modes if mode.name != _MODE]
        entry.modes += [Decoration(_MODE)] * adds
    others = [name for name in environment.extensions if name != _EXTENSION]
    environment.extensions = others + [_EXTENSION] * adds
    return True
