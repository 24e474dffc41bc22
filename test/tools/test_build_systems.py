"""The build files in the manual, run as they stand there."""

import re
import subprocess
from pathlib import Path

import pytest

from support.toolchain import disassemble

PAGE = Path(__file__).parents[2] / "docs" / "build-systems.md"
SHADER = """#version 450
#include "gain.h"
layout(location = 0) out float level;
void main() { level = GAIN; }
"""


@pytest.mark.parametrize(
    ("language", "file", "command"),
    [
        ("make", "Makefile", "make"),
        ("cmake", "CMakeLists.txt", "cmake -B build && cmake --build build"),
    ],
)
def test_a_changed_header_rebuilds_the_shader(tmp_path, monkeypatch, language, file, command):
    monkeypatch.delenv("MAKEFLAGS", raising=False)
    (tmp_path / file).write_text(re.search(rf"(?s)```{language}\n(.*?)```", PAGE.read_text())[1])
    (tmp_path / "blur.frag").write_text(SHADER)
    binary = tmp_path / "build" / "blur.frag.spv"

    def build():
        subprocess.run(command, shell=True, cwd=tmp_path, check=True)
        return binary.stat().st_mtime_ns

    (tmp_path / "gain.h").write_text("#define GAIN 2.0\n")
    assert build() == build()
    (tmp_path / "gain.h").write_text("#define GAIN 3.0\n")
    build()
    assert "OpConstant %float 3" in disassemble(binary.read_bytes())
