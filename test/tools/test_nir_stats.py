import json
from pathlib import Path

import pytest

from nirkit.tools.nir_stats import main
from nirkit.tools.stats import comparison
from support.toolchain import compile_glsl

SHADER = """#version 450
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() {
    vec4 texel = texture(image, uv);
    if (gl_FrontFacing) colour = texel %s;
}
"""


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, tail in {"a/x": "+ 1.0", "b/x": "* 2.0 + 1.0", "a/only": ""}.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name + ".spv").write_bytes(compile_glsl(SHADER % tail, "frag"))


def test_the_counts_of_one_shader(capsys):
    assert main(["b/x.spv", "-json"]) == 0
    counts = json.loads(capsys.readouterr().out)["shaders"]["x.spv"]
    expected = {"alu": 2, "alu_lanes": 8, "memory": 3, "local": 2, "texture": 1, "ifs": 1}
    assert counts.items() >= {**expected, "bytes": Path("b/x.spv").stat().st_size}.items()


def test_two_folders(capsys):
    assert main(["a", "b"]) == 0
    text = capsys.readouterr().out
    assert "alu in affected shaders: 1 -> 2 (+100.00%)\nhelped: 0\nHURT: 1\n  x.spv: 1 -> 2" in text
    assert text.endswith("LOST: 1\n  only.spv\n")


def test_a_bad_file_is_reported_and_the_others_count(capsys):
    Path("a/bad.spv").write_bytes(b"\x03\x02\x23\x07")
    assert main(["a"]) == 1
    out, err = capsys.readouterr()
    assert out.split()[:2] == ["shaders", "2"] and err.startswith("a/bad.spv: error:")


def test_pairs_across_formats_and_the_worst_first():
    before = {"p.spv": {"alu": 100, "bytes": 9}, "q.spv": {"alu": 2}, "r.spv": {"alu": 0}}
    after = {"p.nir": {"alu": 110}, "q.spv": {"alu": 3}, "q.nir": {"alu": 1}, "r.nir": {"alu": 1}}
    pairs = comparison.pair_by_name(list(before), list(after))
    compared = comparison.compare(before, after, pairs)
    assert list(compared["measures"]) == ["alu"] and compared["gained"] == ["q.nir"]
    assert [each["name"] for each in compared["measures"]["alu"]["hurt"]] == [
        "r.spv",
        "q.spv",
        "p.spv",
    ]
