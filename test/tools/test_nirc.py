"""nirc as a user calls it, but in this process."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from nirkit.tools.nirc import main
from support.lavapipe import run_compute
from support.toolchain import compile_glsl, disassemble, validate

SHADER = """#version 450
layout(constant_id = 1) const float SCALE = 2.0;
layout(binding = 0) buffer Data { float data[]; };
layout(binding = 1) buffer Unused { float unused[]; };
void main() { data[0] = (data[0] - data[1]) * SCALE + OFFSET; }
"""
MODULE = SHADER.replace("OFFSET", "1.0")
WRONG_RULE = "drop-a-factor: fmul(a, b) => a\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/deep").mkdir(parents=True)
    Path("in/deep/a.spv").write_bytes(compile_glsl(MODULE))


def nirc(line):
    return main(line.split())


def result_of(path):
    module = Path(path).read_bytes()
    validate(module)
    return run_compute(module, {0: np.float32([7, 2]), 1: np.float32([0])})[0][0]


def listing(folder):
    return sorted(str(path.relative_to(folder)) for path in Path(folder).rglob("*.*"))


def test_glsl_to_a_module_that_runs():
    Path("a.comp").write_text(SHADER)
    assert nirc("-O -DOFFSET=0.5 a.comp -o a.spv") == 0
    assert result_of("a.spv") == 10.5


def test_the_interface_stays_unless_asked():
    assert nirc("-O in/deep/a.spv -o kept.spv") == 0
    assert nirc("-O -spec-const 1=3.0 -strip -prune-interface in/deep/a.spv -o cut.spv") == 0
    kept, cut = (disassemble(Path(name).read_bytes()) for name in ("kept.spv", "cut.spv"))
    for mark in ("SpecId 1", "OpName", "Binding 1"):
        assert mark in kept and mark not in cut
    assert (result_of("kept.spv"), result_of("cut.spv")) == (11, 16)


@pytest.mark.parametrize("jobs", [1, 2])
def test_in_a_folder_one_bad_shader_stops_no_other(jobs, capsys):
    Path("in/b.comp").write_text(MODULE)
    Path("in/cut.spv").write_bytes(compile_glsl(MODULE)[:203])
    Path("in/empty.nir").touch()
    Path("in/notes.txt").write_text("not a shader")
    assert nirc(f"in -o in/out -j {jobs}") == nirc(f"in -o in/out -j {jobs}") == 1
    assert listing("in/out") == ["b.comp.spv", "deep/a.spv"]
    assert result_of("in/out/deep/a.spv") == 11
    said = capsys.readouterr().err
    assert "in/cut.spv: error:" in said
    assert said.endswith("2 of 4 shaders compiled, 2 failed:\n  in/cut.spv\n  in/empty.nir\n")


def test_a_binary_beside_its_source_wins_unless_it_is_the_output():
    Path("in/b.comp").write_text(MODULE.replace("+ 1.0", "+ 5.0"))
    Path("in/b.comp.spv").write_bytes(compile_glsl(MODULE))
    assert nirc("in -o out") == nirc("in -o in") == 0
    assert (result_of("out/b.comp.spv"), result_of("in/b.comp.spv")) == (11, 15)


def test_a_failure_leaves_the_old_output():
    Path("a.comp").write_text(SHADER)
    Path("a.spv").write_text("old")
    assert nirc("a.comp -o a.spv") == 1
    assert Path("a.spv").read_text() == "old"


def test_the_depfile_escapes_names():
    Path("my $lib.h").write_text("#define OFFSET 1.0\n")
    Path("a.comp").write_text(SHADER.replace("void", '#include "my $lib.h"\nvoid'))
    assert nirc("-MD a.comp -o a.spv") == 0
    assert Path("a.spv.d").read_text() == "a.spv: a.comp my\\ $$lib.h\nmy\\ $$lib.h:\n"


@pytest.mark.parametrize("name", ["k;echo .h", "k=1.h", "k|.h"])
def test_a_name_that_make_would_misread_fails_its_shader_alone(name, capsys):
    Path("in", name).write_text("#define OFFSET 1.0\n")
    Path("in/b.comp").write_text(SHADER.replace("void", f'#include "{name}"\nvoid'))
    assert nirc("-MD in -o out") == 1
    assert f"in/{name}: error: a depfile cannot name" in capsys.readouterr().err
    assert listing("out") == ["deep/a.spv", "deep/a.spv.d"]


def test_an_output_with_a_slash_is_a_folder():
    assert nirc("in/deep/a.spv -o new/") == 0
    assert listing("new") == ["a.spv"]


def test_vec4_assembly_is_not_taken_for_a_log(capsys):
    assert nirc("in/deep/a.spv -target vec4 -o a.vec4") == 0
    assert nirc("a.vec4 -o b.spv") == 1
    assert "a.vec4: error: this is vec4 assembly" in capsys.readouterr().err


def test_the_cache_notices_an_include_that_hides_another():
    Path("a.comp").write_text(SHADER.replace("void", '#include "k.h"\nvoid'))
    for offset, place in enumerate(["late", "early", "."]):
        Path(place).mkdir(exist_ok=True)
        Path(place, "k.h").write_text(f"#define OFFSET {offset}.0\n")
        assert nirc("a.comp -I early -I late -cache cache -o a.spv") == 0
        assert nirc("a.comp -I early -I late -o fresh.spv") == 0
        assert result_of("a.spv") == result_of("fresh.spv")
    assert result_of("a.spv") == 12


def test_the_cache_notices_every_change(capsys):
    def hits(flags=""):
        assert nirc(f"in -o out -cache cache {flags}") == 0
        return int(capsys.readouterr().err.split(", ")[1].split()[0])

    Path("in/k.h").write_text("#define OFFSET 1.0\n")
    Path("in/b.comp").write_text(SHADER.replace("void", '#include "k.h"\nvoid'))
    assert (hits(), hits()) == (0, 2)
    Path("in/k.h").write_text("#define OFFSET 2.0\n")
    assert (hits(), result_of("out/b.comp.spv")) == (1, 12)
    Path("in/deep/a.spv").write_bytes(compile_glsl(MODULE.replace("+ 1.0", "+ 5.0")))
    assert (hits(), result_of("out/deep/a.spv")) == (1, 15)
    for entry in Path("cache").iterdir():
        entry.write_bytes(entry.read_bytes()[:-4])
    assert (hits(), hits("-strip")) == (0, 0)
    Path("my.rules").write_text("one: ineg(ineg(a)) => a\n")
    assert (hits("-rules my.rules"), hits("-rules my.rules")) == (0, 2)
    Path("my.rules").write_text("two: inot(inot(a)) => a\n")
    assert hits("-rules my.rules") == 0


def test_only_in_a_folder_may_a_shader_lack_a_specialisation_constant(capsys):
    Path("in/b.spv").write_bytes(compile_glsl(MODULE.replace("constant_id = 1", "constant_id = 7")))
    for _ in ("compiled", "from the cache"):
        assert nirc("-verify -spec-const 1=3.0 -spec-const 7=1 -cache cache in -o out") == 0
        assert nirc("-spec-const 1=3.0 -spec-const 8=1 -cache cache in -o other") == 1
        assert "specialisation constant with the ID 8" in capsys.readouterr().err
    assert (result_of("out/deep/a.spv"), result_of("out/b.spv")) == (16, 6)
    assert nirc("-spec-const 7=1 in/deep/a.spv -o a.spv") == 1
    assert "no specialisation constant 7" in capsys.readouterr().err


def test_verify_passes_sound_work_and_catches_a_wrong_rule(capsys):
    assert nirc("-O -verify -spec-const 1=3.0 -strip -prune-interface in -o out") == 0
    assert "1 verified" in capsys.readouterr().err
    Path("wrong.rules").write_text(WRONG_RULE)
    assert nirc("-O -verify -rules wrong.rules in/deep/a.spv -o a.spv") == 1
    assert "computes something else" in capsys.readouterr().err
    assert not Path("a.spv").exists()


def test_verify_is_not_misled_by_stripped_names():
    Path("old.vert").write_text("void main() { gl_Position = ftransform(); }")
    assert nirc("-O -strip -verify old.vert -o old.spv") == 0


def test_verify_covers_lowering(capsys):
    assert nirc("-verify -option lower_fsub in/deep/a.spv -o a.spv") == 0
    Path("wrong.rules").write_text("lower swap: fsub(a, b) => fadd(b, fneg(a)) if lower_fsub\n")
    assert nirc("-verify -option lower_fsub -rules wrong.rules in/deep/a.spv -o a.spv") == 1
    assert "computes something else after lowering" in capsys.readouterr().err


@pytest.mark.parametrize("target", ["spirv", "vec4"])
def test_verify_covers_code_generation(target, capsys, monkeypatch):
    assert nirc(f"-verify -target {target} in -o out") == 0
    assert "1 verified" in capsys.readouterr().err
    Path("other.spv").write_bytes(compile_glsl(SHADER.replace("OFFSET", "2.0")))
    assert nirc(f"-target {target} other.spv -o other") == 0
    wrong = Path("other").read_bytes() if target == "spirv" else Path("other").read_text()
    monkeypatch.setattr("nirkit.tools.driver.job.generate", lambda *_: wrong)
    assert nirc(f"-verify -target {target} in -o out") == 1
    assert "computes something else after code generation" in capsys.readouterr().err


def test_verify_says_what_it_could_not_run(capsys):
    Path("in/odd.comp").write_text(
        "#version 450\n#extension GL_ARB_shader_clock : require\n"
        "layout(binding = 0) buffer B { uvec2 now; };\nvoid main() { now = clock2x32ARB(); }"
    )
    assert nirc("-O -verify in -o out") == 0
    said = capsys.readouterr().err
    assert "in/odd.comp: warning: not verified:" in said
    assert "2 of 2 shaders compiled, 1 verified" in said


def test_a_plugin_adds_a_target():
    Path("stages.py").write_text(
        "from nirkit import register_target\n"
        "register_target('stage', [], lambda shader: shader.stage)\n"
    )
    assert nirc("-load stages.py -target stage in -o out") == 0
    assert Path("out/deep/a.stage").read_text() == "compute"


def test_a_plugin_adds_a_pass(capsys):
    Path("rename.py").write_text(
        "from nirkit import shader_pass\n"
        "@shader_pass('rename-entry', 'Give the entry point another name.')\n"
        "def rename(shader, context):\n"
        "    shader.entry_points[0].name = 'start'\n"
        "    return True\n"
    )
    assert nirc("-load rename.py -pass rename-entry in/deep/a.spv -o a.spv") == 0
    assert '"start"' in disassemble(Path("a.spv").read_bytes())
    Path("broken.py").write_text("\n1 / 0\n")
    assert nirc("-load broken.py in -o out") == 1
    assert capsys.readouterr().err.startswith("broken.py:2:1: error: ZeroDivisionError")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("in", "-o must name a folder"),
        ("in -o out -pass dcee", "did you mean 'dce'?"),
        ("in -o out -target spriv", "did you mean 'spirv'?"),
        ("in -o out -option lower_fdvi", "did you mean 'lower_fdiv'?"),
        ("in -o out -stage fragg", "did you mean 'frag'?"),
        ("in -o out -spec-const 16", "ID=VALUE"),
        ("in -o out -D =1", "NAME=VALUE"),
        ("in/deep/a.spv -MD", "-MD needs"),
    ],
)
def test_a_wrong_flag_is_reported_before_any_work(line, message, capsys):
    assert nirc(line) == 2
    assert message in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("-pass dce,copy-prop-v", "dce,copy-prop-vars"),
        ("-target v", "vec4"),
        ("-option lower_fdi", "lower_fdiv"),
        ("-stage fr", "frag"),
    ],
)
def test_the_shell_completes_values(words, offered, capsys, monkeypatch):
    monkeypatch.setenv("_NIRC_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", f"nirc {words}")
    monkeypatch.setenv("COMP_CWORD", "2")
    with pytest.raises(SystemExit):
        nirc("")
    assert capsys.readouterr().out.split() == [offered]


def test_ctrl_c_stops_the_workers_too():
    Path("in/b.spv").write_bytes(compile_glsl(MODULE))
    Path("stall.py").write_text(
        "import os, time\nfrom nirkit import shader_pass\n"
        "shader_pass('stall', '')(lambda *_: os.write(1, b'.') and time.sleep(60))\n"
    )
    tool = subprocess.Popen(
        [
            Path(sys.executable).with_name("nirc"),
            *"-load stall.py -pass stall -j2 in -o out".split(),
        ],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert tool.stdout.read(2) == b".."
    os.killpg(tool.pid, signal.SIGINT)
    assert tool.communicate(timeout=30)[1] == b"nirc: interrupted\n"
    assert tool.returncode == 130


def test_an_error_elsewhere_names_the_shader_in_a_folder_run(capfd):
    Path("in/bad.h").write_text("#error no\n")
    Path("in/b.comp").write_text('#version 450\n#include "bad.h"\nvoid main() {}\n')
    Path("in/c.spv").write_text("junk")
    assert nirc("in -o out") == 1
    said = capfd.readouterr().err
    assert "bad.h:1:" in said and "note: while compiling in/b.comp\n" in said
    assert said.count("while compiling") == 1


def test_a_file_is_no_folder(capfd):
    assert nirc("in -o out -cache in/deep/a.spv") == 1
    assert "a.spv: error: this is a file, and a folder was expected" in capfd.readouterr().err


def test_a_target_that_emits_nothing_is_reported():
    Path("mute.py").write_text("import nirkit\nnirkit.register_target('mute', [], lambda _: None)")
    command = "nirc in/deep/a.spv -load mute.py -target mute".split()
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 1 and "the target mute emitted NoneType" in done.stderr
