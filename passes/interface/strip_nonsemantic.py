"""Remove what has no effect on the results: `NonSemantic` instructions and HLSL reflection.

That takes `debugPrintfEXT` too. Names and lines are the business of `strip`.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.debug import HLSL
from nirkit.ir.core.shader import CONTROL_FLOW, Shader
from nirkit.ir.core.types import Decoration, Word
from nirkit.passes.context import Context
from nirkit.passes.interface._rebuild import Rebuilder
from nirkit.passes.interface.strip import remove_debug_info, remove_extended
from nirkit.passes.registry import shader_pass

_DECORATIONS: Final = (
    "UserSemantic",
    "HlslSemanticGOOGLE",
    "UserTypeGOOGLE",
    "CounterBuffer",
    "HlslCounterBufferGOOGLE",
)
_EXTENSIONS: Final = (
    "SPV_GOOGLE_decorate_string",
    "SPV_GOOGLE_hlsl_functionality1",
    "SPV_GOOGLE_user_type",
    "SPV_KHR_non_semantic_info",
)


class _WithoutReflection(Rebuilder):
    def _decorations(self, decorations: list[Decoration]) -> list[Decoration]:
        return super()._decorations([each for each in decorations if each.name not in _DECORATIONS])


@shader_pass("strip-nonsemantic", "Remove reflection and NonSemantic instructions.", CONTROL_FLOW)
def strip_nonsemantic(shader: Shader, context: Context) -> bool:
    _keep_language(shader)
    remove_debug_info(shader)
    remove_extended(shader, ("NonSemantic.",))
    _WithoutReflection({}).rebuild(shader)
    environment = shader.environment
    if environment is not None:
        environment.extensions = [e for e in environment.extensions if e not in _EXTENSIONS]
    return True


def _keep_language(shader: Shader) -> None:
    """Debug information may be all that says HLSL, and `legalize-hlsl` needs to know."""
    environment = shader.environment
    if shader.debug is not None and shader.debug.is_of_hlsl() and environment is not None:
        if not any([line.name == "OpSource" for line in environment.debug]):
            environment.debug.insert(0, Decoration("OpSource", [Word(HLSL), Word(0)]))
