"""Each kind of bad input, given to each tool: one message, status 1, and the output untouched."""

import re
from pathlib import Path

import pytest

from nirkit.ir.limits import MAX_INPUT_BYTES
from nirkit.tools import (
    nir_codegen,
    nir_import,
    nir_lower,
    nir_opt,
    nir_prove,
    nir_reduce,
    nir_run,
    nir_stats,
    nirc,
)
from support.toolchain import compile_glsl

READ_TEXT = [
    (nir_opt, "-o out"),
    (nir_lower, "-o out"),
    (nir_codegen, "-o out"),
    (nir_run, "-o out"),
    (nir_reduce, "-o out -test true"),
]
READ_ANY = [(nir_import, "-o out"), (nirc, "-o out"), (nir_stats, "-o out")]
READ_SHADERS = READ_TEXT + READ_ANY
PROVE = [(nir_prove, "")]


@pytest.fixture
def refused(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("out").write_text("old")

    def check(commands, name, content, message):
        if content is not None:
            Path(name).write_bytes(content)
        for tool, flags in commands:
            assert tool.main([*flags.split(), name]) == 1
            out, errors = capsys.readouterr()
            assert re.match(re.escape(name) + message, errors), tool
            assert errors.count("error:") == 1 and out == ""
            assert Path("out").read_text() == "old"

    return check


def test_files_that_cannot_be_read(refused):
    refused(READ_SHADERS + PROVE, "empty", b"", ": error: the input is empty")
    refused(READ_SHADERS + PROVE, "missing", None, ": error: cannot read: No such file")
    Path("folder").mkdir()
    refused(READ_TEXT + READ_ANY[:1] + PROVE, "folder", None, ": error: this is a folder")
    with open("huge", "wb") as sparse:
        sparse.truncate(MAX_INPUT_BYTES + 1)
    refused(READ_SHADERS + PROVE, "huge", None, ": error: .* limit of 256 MiB")


def test_binaries(refused):
    module = compile_glsl("#version 450\nvoid main() {}", "frag")
    refused(READ_TEXT, "whole.spv", module, ": error: .*SPIR-V binary.*nir-import")
    refused(READ_ANY, "cut.spv", module[:-8], ": error: .*truncated")
    refused(READ_ANY, "garbled.spv", module[:20] + bytes(range(64)) + module[84:], ": error: ")
    refused(READ_SHADERS + PROVE, "picture", b"\x89PNG\0\0", ": error: .*UTF-8 text")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("impl main {\n%a = load_const (1)\n", ":\\d+:\\d+: error: expected '}'"),
        ("impl main {\n%a = load_const (1)\n64 %b = undefined\n%c = iadd %a, %b\n}", ":4:.* bits"),
        ("impl main {\n%a = ineg %b\n}", ":2:11: error: %b"),
        ("impl main {\ncall main\n}", ":2:1: error: .*recurse"),
        ("impl main {\nvec1 32 ssa_0 = undefined\n}", ":2:1: error: .*older 'ssa_2' syntax"),
    ],
)
def test_bad_shader_text(refused, text, message):
    refused(READ_SHADERS, "in.nir", text.encode(), message)


def test_bad_rules(refused):
    Path("in.nir").write_text("impl main {\n}\n")
    users = [(tool, "in.nir -O -o out -rules") for tool in (nir_opt, nirc)]
    refused(users + PROVE, "bad.rules", b"a: fadd(a, => b\n", ":1:12: error: expected")


def test_bad_assembly(refused):
    Path("in.nir").write_text("impl main {\n}\n")
    assert nirc.main(["in.nir", "-target", "vec4", "-o", "good.vec4"]) == 0
    garbled = Path("good.vec4").read_bytes() + b"fmul r0, ??\n"
    refused(
        [(nir_run, "-o out"), (nir_stats, "-o out")], "bad.vec4", garbled, ":\\d+:\\d+: error: "
    )


@pytest.mark.parametrize("tool", [nirc, nir_opt, nir_lower])
def test_a_page_does_not_replace_the_output(tool, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("in.nir").write_text("impl main {\n}\n")
    assert tool.main("in.nir -o out -html ./out".split()) == 1
    assert "-html and -o name the same file" in capsys.readouterr().err
    assert not Path("out").exists()
