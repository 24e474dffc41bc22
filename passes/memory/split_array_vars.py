"""Give each element of a temporary array a variable of its own, if every index is constant.

Only the elements that are used get one, so a huge array costs nothing.
"""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Array
from nirkit.passes.context import Context
from nirkit.passes.memory._splitting import split_variables
from nirkit.passes.registry import shader_pass


@shader_pass("split-array-vars", "Split temporary arrays into their elements", CONTROL_FLOW)
def split_array_vars(shader: Shader, context: Context) -> bool:
    return split_variables(shader, Array)
