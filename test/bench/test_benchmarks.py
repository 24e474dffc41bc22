"""The benchmarks run, on inputs too small to measure anything. No time is asserted."""

import subprocess
import sys
from pathlib import Path

import pytest

from bench import large_shaders
from support.lavapipe import driver_environment
from support.toolchain import compile_glsl

WASTEFUL = """#version 450
layout(location = 0) in vec4 a;
layout(location = 0) out vec4 result;
vec4 same(vec4 v) { return v * 1.0; }
void main() { result = same(a) + same(a.yzwx); }
"""


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/good.spv").write_bytes(compile_glsl(WASTEFUL, "frag"))
    (tmp_path / "bad.spv").write_bytes(compile_glsl(WASTEFUL, "frag")[:60])
    return tmp_path


def run(script, *arguments):
    """The output, and the rows of its table by their first cell."""
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    text = subprocess.check_output(command, text=True)
    rows = [line.split("|")[1:-1] for line in text.splitlines() if line.startswith("|")]
    return text, {row[0].strip(): [cell.strip() for cell in row[1:]] for row in rows[2:]}


@pytest.mark.parametrize("shape", large_shaders.SHAPES)
def test_a_large_shader_has_the_size_that_was_asked_for(shape, tmp_path):
    path = large_shaders.write_sized(shape, 6000, tmp_path)
    assert large_shaders.count_instructions(path) == pytest.approx(6000, rel=0.02)


def test_speed_against_the_peer(corpus):
    tiny = ["--size", "400", "--loops", "1", "--repeat-for", "0"]
    text, rows = run("speed.py", corpus, "--rows", "corpus,ifs,loops", *tiny)
    assert "SPIRV-Tools v" in text
    assert "nirc compiled 1 of 2 modules" in text
    assert len(rows) == 4
    assert all(row[-1] in ("yes", "NO") for row in rows.values())


def test_speed_alone(corpus):
    tiny = ["--size", "40", "--many", "2", "--turns", "1", "--repeat-for", "0", "--no-peers"]
    _, rows = run("speed.py", corpus / "deep", "--rows", "text,startup,jobs,memory", *tiny)
    assert len(rows) == 4
    assert rows["One pass on 20 lines (xdsl-opt on none)"][0] == "-"


def test_speed_for_vec4():
    _, rows = run("speed.py", "--rows", "live,copy", "--live", "4", "--repeat-for", "0")
    assert {"vec4: 4 variables live in a loop", "vec4: 200,000 elements copied"} < set(rows)


def test_quality_counts_scalars_and_a_callee_at_each_call(corpus):
    text, rows = run("quality.py", corpus, "--no-driver")
    assert "left out: bad.spv: refused by spirv-opt and nirc" in text
    given, _, ours = rows["alu, total"]
    assert (given, ours) == ("12", "4")


def test_quality_estimates_the_cycles_of_ready_made_outputs(tmp_path, monkeypatch):
    for name, value in driver_environment("radeon").items():
        monkeypatch.setenv(name, value)
    slow = WASTEFUL.replace("v * 1.0", "sin(exp(v))")
    for folder, source in {"given": WASTEFUL, "peer": slow, "ours": WASTEFUL}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "x.spv").write_bytes(compile_glsl(source, "frag"))
    outputs = ["--peer", tmp_path / "peer", "--ours", tmp_path / "ours"]
    _, rows = run("quality.py", tmp_path / "given", *outputs, "--no-static")
    peer, ours = rows["fragment: cycles of 1, geometric mean"]
    assert float(peer) > 1.05 and ours == "1.000"
    assert rows["all stages: over 5% slower"] == ["1", "0"]
    assert "alu, total" not in rows


def test_linking_counts_what_a_pipeline_saves(corpus):
    vertex = """#version 450
        layout(location = 0) in vec4 p;
        layout(location = 0) out vec4 a;
        layout(location = 1) out vec2 dead;
        void main() { a = p; dead = sin(p.xy); }"""
    (corpus / "deep/good.spv").rename(corpus / "deep/good.frag.spv")
    (corpus / "deep/good.vert.spv").write_bytes(compile_glsl(vertex, "vert"))
    _, rows = run("linking.py", corpus, "-j", "1")
    assert rows["Varying components"][:2] == ["6", "4"]
    assert rows["Arithmetic in it"][:2] == ["4", "0"]


def test_native_code_beside_lavapipe():
    _, rows = run("native.py", "histogram", "--side", "2", "--runs", "1")
    assert list(rows) == ["histogram", "geometric mean"]


def test_proofs_are_tallied_and_faults_are_planted(corpus):
    _, rows = run("proofs.py", corpus, corpus)
    assert rows["vertex and fragment, loop-free"][:2] == ["1", "1 (100%)"]
    _, rows = run("planted_faults.py", corpus, "--faults", "2")
    assert rows["all"] == ["2", "0", "0"]
