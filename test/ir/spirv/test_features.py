"""Each stage and feature gets through the text and -O, stays valid and keeps what it must."""

import re
from pathlib import Path

import pytest

from support.round_trip import round_trip
from support.toolchain import compile_glsl, disassemble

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
