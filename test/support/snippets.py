"""Small shaders for tests of passes on values: only the arithmetic has to be written out."""

from collections import Counter

from nirkit.ir.core.instructions import Alu
from nirkit.ir.spirv.importer import import_spirv
from nirkit.passes.analysis.lanes import is_move
from support.toolchain import compile_glsl


def shader_text(body, declarations=""):
    """`body` may read the vec4s %a and %b and the int %i, and must define the vec4 %result."""
    return f"""
        decl_var shader_in vec4 a location=0
        decl_var shader_in vec4 b location=1
        decl_var shader_in flat int i location=2
        decl_var shader_out vec4 out location=0
        {declarations}
        impl main {{
            %pa = deref_var &a
            %a = @load_deref (%pa)
            %pb = deref_var &b
            %b = @load_deref (%pb)
            %pi = deref_var &i
            %i = @load_deref (%pi)
            {body}
            %out = deref_var &out
            @store_deref (%out, %result)
        }}
    """


def from_glsl(source, stage):
    return import_spirv(compile_glsl(source, stage))


def instructions(shader, kind):
    return [i for f in shader.functions for i in f.instructions() if isinstance(i, kind)]


def arithmetic(shader):
    """For each opcode, how many lanes it computes in all. Moves do not count."""
    lanes = Counter()
    for alu in instructions(shader, Alu):
        if not is_move(alu):
            lanes[alu.op.name] += alu.components
    return lanes
