"""Refuse a module that is too new for the target environment in `context.argument`."""

from __future__ import annotations

from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.spirv.environments import ENVIRONMENTS
from nirkit.passes.context import Context
from nirkit.passes.registry import shader_pass


@shader_pass("check-version", "With =ENV: refuse SPIR-V that is too new for that environment.")
def check_version(shader: Shader, context: Context) -> bool:
    name = context.argument
    if name not in ENVIRONMENTS:
        raise NirError("check-version needs an environment, as in check-version=vulkan1.1")
    newest = ENVIRONMENTS[name].newest
    if shader.environment is not None and shader.environment.version > newest:
        found = _spelled(shader.environment.version)
        raise NirError(f"the module is SPIR-V {found}, and {name} takes at most {_spelled(newest)}")
    return False


def _spelled(version: int) -> str:
    return f"{version >> 16}.{version >> 8 & 0xFF}"
