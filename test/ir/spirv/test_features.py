"""Each stage and feature gets through the text and -O, stays valid and keeps what it must."""

import re
from pathlib import Path

import pytest

from support.round_trip import round_trip
from support.toolchain import assemble, compile_glsl, disassemble

SOURCES = (Path(__file__).parent / "Inputs" / "features.glsl").read_text().split("\n//== ")[1:]


@pytest.mark.parametrize("optimized", [False, True], ids=["plain", "O"])
@pytest.mark.parametrize("text", SOURCES, ids=[text.split()[0] for text in SOURCES])
def test_feature(text, optimized):
    heading, _, source = text.partition("\n")
    _, stage, env, *patterns = heading.split()
    module = compile_glsl(source, stage, env)
    listing = disassemble(round_trip(module, env.replace("opengl", "opengl4.5"), optimized))
    for pattern in patterns:
        assert bool(re.search(pattern.lstrip("!"), listing)) != pattern.startswith("!"), pattern


def test_a_pointer_to_void_that_nothing_uses():
    module = assemble("""
        OpCapability Shader  OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"  OpExecutionMode %main LocalSize 1 1 1
        %void = OpTypeVoid  %idle = OpTypePointer Function %void  %type = OpTypeFunction %void
        %main = OpFunction %void None %type  %entry = OpLabel
        %nothing = OpVariable %idle Function  OpReturn  OpFunctionEnd""")
    assert "OpEntryPoint GLCompute" in disassemble(round_trip(module))
