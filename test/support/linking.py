"""Link GLSL stages in this process, and check the result in every way that we have.

stages = linked(vert="layout(location=0) out float a; void main() { ... }", frag="...")
assert declared(stages["frag"], "in") == ["float a 0"]
"""

import nirkit
from nirkit.ir.core import modes
from nirkit.ir.core.instructions import Alu
from nirkit.ir.core.varyings import user_varyings
from nirkit.passes.analysis.lanes import is_move
from nirkit.passes.link.stage import LinkedStage
from nirkit.tools.driver.linking import Linking
from nirkit.tools.driver.optimization import Optimization
from support.render import Scene, differing_share
from support.toolchain import compile_glsl, validate

_ENVIRONMENT = "vulkan1.2"
_PROLOGUES = {
    "vert": "layout(location=0) in vec4 p; layout(location=1) in vec4 q;",
    "frag": "layout(location=0) out vec4 o;",
}


def module_of(stage, body, extensions=(), flags=()):
    """A vertex shader has the attributes `p` and `q`, and a fragment shader the output `o`."""
    lines = ["#version 450", *(f"#extension GL_EXT_{name} : require" for name in extensions)]
    source = "\n".join([*lines, _PROLOGUES.get(stage, ""), body])
    return compile_glsl(source, stage, _ENVIRONMENT, flags)


def linked(draw=True, extensions=(), optimize=True, exact=False, without=(), flags=(), **sources):
    """The shaders by stage. They are valid, verify, and with `draw`, give the same picture.

    `without` are capabilities that glslang declares and the modules are to lack. `flags` are its.
    """
    modules = [module_of(stage, body, extensions, flags) for stage, body in sources.items()]
    settings = Optimization(optimize=optimize, exact=exact)
    stages = [
        LinkedStage(nirkit.load(module), f"a.{name}", settings.context())
        for name, module in zip(sources, modules, strict=True)
    ]
    for environment in [stage.shader.environment for stage in stages]:
        environment.capabilities = [c for c in environment.capabilities if c not in without]
    linking = Linking(stages, settings, verify=True)
    for stage in stages:
        settings.run_before_linking(stage.shader, stage.context)
    assert linking.run()
    outputs = [_emitted(stage.shader) for stage in stages]
    if draw:
        scene = Scene(modules)
        assert differing_share(scene.draw(modules), scene.draw(outputs)) == 0
    return {name: stage.shader for name, stage in zip(sources, stages, strict=True)}


def _emitted(shader):
    nirkit.validate(shader)
    shader = nirkit.clone(shader)
    nirkit.lower(shader, "spirv")
    module = nirkit.emit(shader)
    validate(module, _ENVIRONMENT)
    return module


def declared(shader, direction):
    """The type, name and location of each varying that goes "in" or "out"."""
    mode = modes.SHADER_IN if direction == "in" else modes.SHADER_OUT
    variables = sorted(user_varyings(shader, mode), key=lambda v: (v.location, v.component))
    return [f"{each.type.name} {each.name} {each.location}" for each in variables]


def arithmetic(shader):
    """The names of its operations, but for moves."""
    instructions = [instr for function in shader.functions for instr in function.instructions()]
    return [each.op.name for each in instructions if isinstance(each, Alu) and not is_move(each)]
