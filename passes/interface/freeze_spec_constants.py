"""Fix every specialisation constant at its default."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.passes.context import Context
from nirkit.passes.interface.specialize import fix_symbols
from nirkit.passes.registry import shader_pass


@shader_pass("freeze-spec-constants", "Fix specialisation constants at defaults.", CONTROL_FLOW)
def freeze_spec_constants(shader: Shader, context: Context) -> bool:
    constants = {symbol for symbol in shader.symbols if not symbol.op}
    if constants:
        fix_symbols(shader, constants, {})
    return bool(constants)
