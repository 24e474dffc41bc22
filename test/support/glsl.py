"""What nirkit's own GLSL front end makes of a source."""

import pytest

import nirkit
from nirkit.ir.errors import NirError
from nirkit.ir.glsl.compiler import compile_glsl
from support.toolchain import disassemble, validate


def listing(text, path, env="opengl4.5", **options):
    module = compile_glsl(text, path, **options).spirv
    validate(module, env)
    return disassemble(module)


def refusal(text, path, **options):
    with pytest.raises(NirError) as caught:
        compile_glsl(text, path, **options)
    return str(caught.value)


def outputs(text, path="a.frag", inputs=None, **options):
    """Of the first invocation, by name."""
    shader = nirkit.load(compile_glsl(text, path, **options).spirv)
    return {name: each[0] for name, each in nirkit.interpret(shader, inputs)["outputs"].items()}
