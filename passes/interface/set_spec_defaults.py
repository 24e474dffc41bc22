"""Give specialisation constants new defaults. They stay open, and an unknown ID is no error."""

from __future__ import annotations

from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.errors import NirError
from nirkit.passes.context import Context
from nirkit.passes.interface._rebuild import Rebuilder
from nirkit.passes.interface.specialize import bits_for
from nirkit.passes.registry import shader_pass


@shader_pass("set-spec-defaults", "With =ID:VALUE: set a constant's default.", CONTROL_FLOW)
def set_spec_defaults(shader: Shader, context: Context) -> bool:
    texts: dict[int, str] = {}
    for pair in context.argument.split():
        id, _, text = pair.partition(":")
        if not id.isdecimal() or int(id) in texts:
            raise NirError(f"'{pair}' must be ID:VALUE, with an ID that is given once")
        texts[int(id)] = text
    if not any([symbol.spec_id in texts for symbol in shader.symbols]):
        return False
    Rebuilder({}).rebuild(shader)  # the old symbols may be shared with a clone
    for symbol in shader.symbols:
        if symbol.spec_id in texts:
            symbol.default = bits_for(shader, symbol.spec_id, texts[symbol.spec_id])
    return True
