"""Each texture lowering removes its source, and samples the same."""

import numpy as np
import pytest

from nirkit.backend.spirv.emitter import emit_spirv
from nirkit.ir.core.instructions import Tex
from nirkit.ir.exec.interface.grid import Launch
from nirkit.ir.exec.interface.inputs import Inputs
from nirkit.ir.exec.interface.seeds import Seed
from nirkit.ir.exec.report import as_data
from nirkit.ir.exec.run import run
from nirkit.ir.glsl.compiler import compile_glsl
from nirkit.ir.spirv.importer import import_spirv
from support.execute import assert_same_results
from support.lowered import lowered
from support.snippets import instructions
from support.toolchain import validate

CHANCE = np.random.default_rng(0)
INPUTS = {"p": CHANCE.uniform(0.2, 0.9, (4, 4)).tolist(), "i": [0, 1, 2, 3]}


def shader(type, call, stage="frag", env="vulkan1.1"):
    source = f"""#version 450
        #extension GL_ARB_sparse_texture_clamp : enable
        layout(binding = 0) uniform {type} s;
        layout(location = 0) in vec4 p; layout(location = 1) {"flat" * (stage == "frag")} in int i;
        layout(location = 0) out vec4 o;
        void main() {{ o = vec4({call}); }}"""
    return import_spirv(compile_glsl(source, f"a.{stage}", target_env=env).spirv)


def roles(shader):
    return {role for tex in instructions(shader, Tex) for role in tex.roles}


def assert_samples_alike(before, after, **given):
    old, new = [
        as_data(run(each, Inputs(INPUTS | given, Seed(0)), Launch()))["outputs"]["o"]
        for each in (before, after)
    ]
    np.testing.assert_allclose(new, old, rtol=1e-4, atol=1e-5)
    assert np.any(old)


@pytest.mark.parametrize(
    ("option", "role", "type", "call"),
    [
        ("txp", "projector", "sampler2D", "textureProj(s, p.xyz)"),
        ("txp", "projector", "sampler2DShadow", "textureProj(s, vec4(p.xy, p.z / 4, p.w))"),
        ("txf_offset", "offset", "sampler2DArray", "texelFetchOffset(s, ivec3(i), 1, ivec2(1, 2))"),
        ("tg4_offset", "offset", "sampler2D", "textureGatherOffset(s, p.xy, ivec2(i & 7, -2))"),
        ("txd", "ddx", "sampler2DArray", "textureGrad(s, p.xyz, p.xy / 4, p.zw / 3)"),
        ("txd", "ddx", "sampler1D", "textureProjGrad(s, p.xy, p.z / 4, p.w / 3)"),
        ("txd_3d", "ddx", "sampler3D", "textureGrad(s, p.xyz, p.xyw / 4, p.zwx / 3)"),
        (
            "txd_clamp",
            "min_lod",
            "sampler2D",
            "textureGradClampARB(s, p.xy, p.zw / 9, p.wz / 9, p.x)",
        ),
        ("min_lod", "min_lod", "sampler2DArray", "textureClampARB(s, p.xyz, p.w, p.x)"),
    ],
)
def test_a_source_goes(option, role, type, call):
    before = shader(type, call)
    after = lowered(before, options=[f"lower_{option}"])
    assert role in roles(before) - roles(after)
    assert role in roles(lowered(before, options=["lower_txs_lod", "lower_txd_cube_map"]))
    assert_samples_alike(before, after)
    assert_same_results(before, after)
    validate(emit_spirv(after))


def test_a_cube_gradient_is_taken_on_the_face():
    """On +z a step along x is halved, and one along the direction is no step at all."""
    before = shader(
        "samplerCube", "textureGrad(s, vec3(p.xy / 2, 1), vec3(p.z, 0, 0), 9 * vec3(p.xy / 2, 1))"
    )
    by_hand = shader(
        "samplerCube", "textureLod(s, vec3(p.xy / 2, 1), log2(p.z / 2 * textureSize(s, 0).x))"
    )
    assert_samples_alike(by_hand, before)
    assert_samples_alike(by_hand, lowered(before, options=["lower_txd_cube_map"]))


@pytest.mark.parametrize("call", ["textureSize(s, i), 1", "texture(s, p.xyz * 3)"])
def test_layers(call):
    before = shader("sampler2DArray", call, "vert")
    after = lowered(before, options=["lower_tex"])
    assert len(after.functions[0].instructions()) > len(before.functions[0].instructions())
    assert_samples_alike(before, after)


@pytest.mark.parametrize("option", ["lower_rect_offset", "lower_rect"])
def test_rectangles(option):
    call = (
        "textureOffset(s, p.xy * 3 + 1, ivec2(1, 0)) + texelFetch(s, ivec2(i)) + textureSize(s).x"
    )
    before = shader("sampler2DRect", call, env="opengl")
    after = lowered(before, options=[option])
    assert ("offset" in roles(after)) == (option == "lower_rect")
    assert ("sampler2D" in [v.type.name for v in after.variables]) == (option == "lower_rect")
    assert_samples_alike(before, after, s=CHANCE.uniform(0, 1, (6, 8, 4)))
