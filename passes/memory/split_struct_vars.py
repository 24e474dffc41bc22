"""Give each member of a temporary struct a variable of its own. An array of structs stays whole."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Struct
from nirkit.passes.context import Context
from nirkit.passes.memory._splitting import split_variables
from nirkit.passes.registry import shader_pass


@shader_pass("split-struct-vars", "Split temporary structs into their members", CONTROL_FLOW)
def split_struct_vars(shader: Shader, context: Context) -> bool:
    return split_variables(shader, Struct)
