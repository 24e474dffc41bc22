"""SPIR-V through nirkit and back, validated."""

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.spirv.importer import import_spirv
from nirkit.ir.text.parser import parse_shader
from nirkit.ir.text.printer import print_shader
from nirkit.passes.context import Context
from nirkit.passes.pipeline import optimize
from support.toolchain import validate


def round_trip(module, env="vulkan1.1", optimized=False):
    module = unvalidated_round_trip(module, optimized)
    validate(module, env)
    return module


def unvalidated_round_trip(module, optimized):
    """It goes by way of the text, which must be enough."""
    shader = parse_shader(print_shader(import_spirv(module)), "<test>")
    if optimized:
        optimize(shader, Context())
    return emit_spirv(shader)


def emitted(shader, env="vulkan1.1"):
    """`shader` may also be its text."""
    module = emit_spirv(parse_shader(shader, "<test>") if isinstance(shader, str) else shader)
    validate(module, env)
    return module
