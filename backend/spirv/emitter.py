"""The two steps from any shader to SPIR-V, as one call that is known to give bytes."""

from __future__ import annotations

from nirkit.backend.spirv.writer import write_spirv
from nirkit.backend.target import find_target
from nirkit.ir.core.shader import Shader
from nirkit.passes.context import Context


def emit_spirv(shader: Shader) -> bytes:
    """Legalise the shader, in place, and write it."""
    find_target("spirv").legalize(shader, Context())
    return write_spirv(shader)
