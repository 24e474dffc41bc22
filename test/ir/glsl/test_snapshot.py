"""Includes are found from the source's own place, and read as people save them."""

import tempfile
from pathlib import Path

import pytest

from nirkit.ir.glsl.compiler import compile_glsl
from support.glsl import outputs, refusal

BOTH_APIS = pytest.mark.parametrize("version", ["450", "330"])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text, encoding="utf-8", newline="")


def shader(name, version="450"):
    lines = [f"#version {version}", f'#include "{name}"', "layout(location = 0) out highp float c;"]
    return "\n".join([*lines, "void main() { c = K; }"])


@BOTH_APIS
def test_a_stray_file_in_the_temporary_folder_is_not_taken(version, tmp_path, monkeypatch):
    write("tmp/common.h", "#define K 666.0")
    write("p/common.h", "#define K 1.0")
    Path("p/sh").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    assert outputs(shader("../common.h", version), "p/sh/a.frag") == {"c": 1}


@BOTH_APIS
def test_a_header_as_windows_saves_it(version):
    write("lib/k.h", "\ufeff#ifndef K\r\n#define K \\\r\n 2.0\r\n#endif")
    assert outputs(shader("lib\\k.h", version)) == {"c": 2}


def test_a_header_is_upgraded_and_sees_the_sources_version():
    write("k.h", "#ifdef GL_ES\n#define K (float(__VERSION__) + v)\n#endif\nvarying highp float v;")
    assert outputs(shader("k.h", "300 es"), inputs={"v": 1}) == {"c": 301}


@BOTH_APIS
def test_dot_dot_after_a_link_leads_where_it_does_on_disk(version):
    write("real/inc/k.h", "#define K 1.0")
    write("q/inc/k.h", "#define K 9.0")
    Path("real/sh").mkdir()
    Path("q/sh").symlink_to("../real/sh")
    source = shader("../inc/k.h", version)
    assert outputs(source, "q/sh/a.frag") == {"c": 1}
    assert compile_glsl(source, "q/sh/a.frag").includes == ["real/inc/k.h"]


def test_a_header_looks_beside_each_file_that_led_to_it():
    write("common/x.h", '#include "config.h"\n#if 0\n#include "unused.h"\n#endif')
    write("common/unused.h", "")
    for name, value in (("a", 1), ("b", 2)):
        write(f"{name}/main.h", '#include "../common/x.h"')
        write(f"{name}/config.h", f"#define K {value}.0")
    write("k.h", '#if 0\n#include "a/main.h"\n#else\n#include "b/main.h"\n#endif')
    assert outputs(shader("k.h")) == {"c": 2}
    assert compile_glsl(shader("k.h"), "a.frag").includes == [
        *("b/config.h", "b/main.h", "common/x.h", "k.h")
    ]


@pytest.mark.parametrize("version", ["450", "150"])
def test_errors_in_and_after_a_header_keep_their_places(version):
    write("lib/k.h", "// K\n\n#define K 1.0\nfloat f = oops;\n")
    assert refusal(shader("lib/k.h", version), "a.frag").startswith("lib/k.h:4:11: error: 'oops'")
    write("lib/k.h", "\n\n\nfloat f;\n")
    assert refusal(shader("lib/k.h", version), "a.frag").startswith("a.frag:4:19: error: 'K'")


def test_headers_that_include_each_other_need_a_guard():
    write("a.h", '#pragma once\n#include "b.h"\n#define K 1.0')
    write("b.h", '#include "a.h"')
    assert "includes itself" in refusal(shader("a.h"), "a.frag")
    write("b.h", '// #include "b.h"\n#ifndef B\n#define B\n#include "a.h"\n#endif')
    assert outputs(shader("a.h")) == {"c": 1}


def test_a_header_in_utf_16_is_named():
    Path("k.h").write_text("#define K 1.0", encoding="utf-16")
    assert refusal(shader("k.h"), "a.frag").startswith("k.h:1:1: error: '#error': this file is not")
