"""A build never gets an old result, and never loses a source."""

import os
import subprocess
from pathlib import Path

import pytest

import nirkit
from nirkit.ir.errors import NirError
from nirkit.tools import nir_codegen, nir_import, nir_opt, nir_run, nir_stats, nirc
from nirkit.tools.driver import job
from nirkit.tools.driver.depfile import depfile
from nirkit.tools.driver.folders import find_files

SHADER = "#version 450\n{}\nlayout(location = 0) out float c;\nvoid main() {{ c = K; }}\n"
NIR = (Path(__file__).parents[2] / "examples" / "tint.nir").read_text()


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MAKEFLAGS", raising=False)


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


def built(line, output="a.spv"):
    assert nirc.main(line.split()) == 0
    return nirkit.interpret(nirkit.load(output))["outputs"]["c"][0]


@pytest.mark.parametrize("name", ["k.h", "a.rules"])
def test_a_file_that_is_saved_during_the_compile_is_not_cached_as_new(name, monkeypatch):
    write("a.frag", SHADER.format('#include "k.h"'))
    write("k.h", "#define K 1.0")
    write("a.rules", "one: ineg(ineg(a)) => a\n")
    generate = job.generate

    def save_and_generate(*arguments):
        write(name, "#define K 2.0" if name == "k.h" else "two: inot(inot(a)) => a\n")
        return generate(*arguments)

    monkeypatch.setattr(job, "generate", save_and_generate)
    line = "-cache cache -rules a.rules a.frag -o a.spv"
    assert built(line) == 1
    assert len(os.listdir("cache")) == (name == "k.h")
    assert built(line) == (2 if name == "k.h" else 1)


def test_the_cache_follows_a_linked_folder():
    for place, value in (("one", 1), ("two", 3), ("q", 9)):
        write(f"{place}/inc/k.h", f"#define K {value}.0")
    for place in ("one", "two"):
        write(f"{place}/sh/a.frag", SHADER.format('#include "../inc/k.h"'))
    Path("q/sh").symlink_to("../one/sh")
    line = "-cache cache -MD q/sh/a.frag -o a.spv"
    assert built(line) == 1
    assert Path("a.spv.d").read_text().startswith("a.spv: q/sh/a.frag one/inc/k.h\n")
    write("one/inc/k.h", "#define K 2.0")
    assert built(line) == 2
    Path("q/sh").unlink()
    Path("q/sh").symlink_to("../two/sh")
    assert built(line) == 3


def test_what_a_plugin_imports_is_in_the_cache_key_and_the_depfile():
    write("a.nir", NIR)
    write("early.py", "V = 'a'")
    write("late.py", "V = 'b'")
    write(
        "plug.py",
        "import csv, sys, nirkit\nsys.path.insert(0, '.')\nimport early\n"
        "@nirkit.shader_pass('p', 'Prints.')\ndef p(shader, context):\n"
        "    import late\n    print(early.V + late.V, end='')\n    return False\n",
    )

    def printed():
        line = "nirc -load plug.py -pass p -cache cache -MD a.nir -o a.spv"
        return subprocess.run(line.split(), check=True, capture_output=True, text=True).stdout

    assert (printed(), printed()) == ("ab", "")
    needed = Path("a.spv.d").read_text().splitlines()[0].split()[1:]
    assert list(map(os.path.basename, needed)) == ["a.nir", "plug.py", "early.py", "late.py"]
    write("late.py", "V = 'cc'")
    assert printed() == "acc"
    write("early.py", "V = 'dd'")
    assert printed() == "ddcc"


def test_a_binary_that_is_older_than_its_source_fails_alone(capsys):
    write("d/x.frag", SHADER.format("#define K 1.0"))
    write("d/y.nir", NIR)
    assert built("d -o d", "d/x.frag.spv") == 1
    os.utime("d/x.frag.spv", (1, 1))
    assert nirc.main("d -o out".split()) == 1
    assert "d/x.frag.spv: error: this is older than d/x.frag," in capsys.readouterr().err
    assert os.listdir("out") == ["y.nir.spv"]


def test_linked_subfolders_are_followed_but_not_in_circles():
    write("e/x.nir", "")
    write("common/y.nir", "")
    Path("e/lib").symlink_to("../common")
    Path("common/back").symlink_to("../e")
    Path("common/here").symlink_to(".")
    assert find_files("e", lambda name: True) == ["lib/y.nir", "x.nir"]


@pytest.mark.parametrize(
    ("tool", "line"),
    [
        (nirc, "a.frag -o a.frag"),
        (nirc, "a.frag -o link"),
        (nirc, "a.frag -o k.h"),
        (nirc, "a.nir -o ./a.nir"),
        (nirc, "a.nir -rules a.rules -o a.rules"),
        (nir_import, "a.frag -o a.frag"),
        (nir_codegen, "a.nir -o a.nir"),
        (nir_opt, "-dot a.nir -o a.nir"),
        (nir_run, "a.nir -o a.nir"),
        (nir_stats, "a.nir -o a.nir"),
    ],
)
def test_an_output_never_replaces_an_input_of_another_kind(tool, line, capsys):
    files = {"a.frag": SHADER.format('#include "k.h"'), "k.h": "#define K 1.0", "a.nir": NIR}
    files["a.rules"] = "one: ineg(ineg(a)) => a\n"
    for name, text in files.items():
        write(name, text)
    Path("link").symlink_to("a.frag")
    assert tool.main(line.split()) == 1
    assert "the output would replace the input" in capsys.readouterr().err
    assert {name: Path(name).read_text() for name in files} == files


def test_a_module_may_be_optimised_in_place():
    write("a.frag", SHADER.format("#define K 1.0"))
    assert built("a.frag -o a.spv") == built("-O a.spv -o a.spv") == 1


def is_accepted(name):
    try:
        return bool(depfile("out", "in", [name]))
    except NirError:
        return False


def test_make_and_ninja_read_every_name_that_a_depfile_takes():
    marks = [chr(code) for code in range(32, 127) if not chr(code).isalnum() and chr(code) != "/"]
    names = [form.format(mark) for mark in [*marks, "é"] for form in ("a{}1.h", "{}a.h", "a.h{}")]
    names = [name for name in [*names, "a[1].h", "a(b)", "P (x86) b.h"] if is_accepted(name)]
    assert {"a 1.h", "a#1.h", "a$1.h", "a:1.h", "aé1.h", "P (x86) b.h"} <= set(names)
    assert not {"a[1].h", "a%1.h", "a&1.h", "a'1.h"} & set(names)
    outputs = [f"out{number}" for number in range(len(names))]
    for name in ["in", "a1.h", *names]:
        write(name, "")
        os.utime(name, (1, 1))
    for output, name in zip(outputs, names, strict=True):
        write(f"{output}.d", depfile(output, "in", [name]))
    write("Makefile", f"all: {' '.join(outputs)}\nout%: in\n\ttouch $@\ninclude $(wildcard *.d)\n")
    edges = "".join(f"build {output}: c in\n" for output in outputs)
    write("build.ninja", f"rule c\n  command = touch $out\n  depfile = $out.d\n{edges}")

    def work(*command):
        result = subprocess.run(command, check=True, capture_output=True, text=True)
        return result.stdout.count("touch out")

    work("ninja")
    assert (work("make", "-n"), work("ninja", "-n")) == (0, 0)
    for name in names:
        os.utime(name, (2**31, 2**31))
    assert work("make", "-n") == work("ninja", "-n") == len(names)
    for name in names:
        os.unlink(name)
    assert work("make", "-n") == work("ninja", "-n") == len(names)
