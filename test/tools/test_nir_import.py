import array
from pathlib import Path

import pytest

from nirkit.tools.nir_import import main
from support.toolchain import compile_glsl

GLSL = "#version 450\nlayout(location = 0) out vec4 colour;\nvoid main() { colour = vec4(1); }\n"
DUMP = """shader: MESA_SHADER_%s
decl_function main () (entrypoint)

impl main {
    block b0:  // preds:
    32    %%0 = load_const (0x0000000%d)
    32    %%1 = ineg %%0
               // succs: b1
    block b1:
}
"""
LOG = "starting\n" + DUMP % ("VERTEX", 1) + "linking\n" + DUMP % ("FRAGMENT", 2) + "done\n"


@pytest.fixture
def imported(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, content, flags="", status=0):
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        assert main([name, *flags.split()]) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def test_spirv_in_either_byte_order_under_any_name(imported):
    words = array.array("I", compile_glsl(GLSL, "frag"))
    text = imported("a.spv", words.tobytes())
    words.byteswap()
    assert "colour" in text and imported("a.frag", words.tobytes()) == text


def test_glsl_however_it_is_saved_and_named(imported):
    text = imported("a.frag", GLSL)
    assert "MESA_SHADER_FRAGMENT" in text
    assert imported("a.frag", "\ufeff" + GLSL.replace("\n", "\r\n").rstrip()) == text
    assert imported("a.txt", GLSL, "-stage fragment") == text


def test_old_built_ins_have_their_own_names_in_the_ir(imported):
    text = imported("a.vert", "void main() { gl_Position = ftransform(); }")
    assert "mat4 gl_ModelViewProjectionMatrix " in text and "vec4 gl_Vertex " in text


def test_only_a_terminal_gets_colour(imported, monkeypatch):
    assert "\x1b" not in imported("a.log", LOG)
    monkeypatch.setattr("sys.stdout.isatty", lambda: True)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b" in imported("a.log", LOG)


def test_a_compile_error_brings_no_link_error(imported):
    assert (
        imported("a.frag", '#include "lost.h"\n' + "void main() {}", status=1).count("error:") == 1
    )


def test_shaders_are_picked_out_of_a_log(imported):
    fragment = imported("a.log", LOG, "-stage frag")
    assert "0x00000002" in fragment and "VERTEX" not in fragment
    assert imported("a.log", LOG, "-index 2") == fragment
    assert imported("a.log", LOG) == imported("a.log", LOG, "-index 1") + "\n" + fragment
    imported("a.log", LOG, "-o dumps/")
    assert Path("dumps/a.log.2.nir").read_text() == fragment


@pytest.mark.parametrize(
    ("name", "content", "flags", "message"),
    [
        ("a.log", LOG.replace("ineg %0", "ineg %7"), "-index 2", "a.log:19:"),
        ("a.log", LOG, "-index 3", "there is no shader 3"),
        ("a.log", LOG, "-stage comp", "there is no comp shader"),
        ("a.log", "nothing here\n", "", "a.log: error: this is not SPIR-V, GLSL"),
        ("a.png", b"\x89PNG\0\0", "", "a.png: error: this is neither SPIR-V nor UTF-8 text"),
        ("a.txt", GLSL, "", "-stage frag"),
    ],
)
def test_refusals(imported, name, content, flags, message):
    assert message in imported(name, content, flags, status=1)
