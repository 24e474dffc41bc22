import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from nirkit.tools import nir_import
from nirkit.tools.nir_run import main
from support.toolchain import compile_glsl

SHADERS = {
    "paint.frag": """layout(location = 0) in vec2 uv; layout(location = 0) out vec4 c;
        layout(binding = 0) uniform sampler2D t; layout(constant_id = 1) const float BLUE = 0.0;
        void main() {
            if (uv.x > 0.75) discard;
            c = vec4(uv.y, texture(t, uv).g, BLUE, 1);
        }""",
    "scale.comp": """layout(local_size_x = 2) in; layout(push_constant) uniform P { int by; };
        layout(binding = 0) buffer B { int values[]; };
        void main() { values[gl_GlobalInvocationID.x] *= by; }""",
}


@pytest.fixture(autouse=True)
def shaders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, source in SHADERS.items():
        stem, stage = name.split(".")
        Path("in.spv").write_bytes(compile_glsl("#version 450\n" + source, stage))
        assert nir_import.main(["in.spv", "-o", f"{stem}.nir"]) == 0


def run(capsys, command):
    status = main(command.split())
    return status, *capsys.readouterr()


def test_text_shows_each_pixel(capsys):
    lines = run(capsys, "paint.nir -size 3x1 -set t=0,0.1 -spec-const BLUE=-0.0")[1].splitlines()
    assert lines[:2] == ["pixel (0, 0):", "  c = (0.5, 0.1, -0.0, 1.0)"]
    assert lines[4:] == ["pixel (2, 0):", "  discarded"]


def test_text_shows_only_what_was_written_to_a_buffer(capsys):
    assert run(capsys, "scale.nir -set values=1,2,3 -set by=-0x2 -hex")[1] == (
        "B.values[0] = 0xfffffffe\nB.values[1] = 0xfffffffc\n"
    )


def test_json_that_comes_out_goes_back_in(capsys):
    np.save("values.npy", np.arange(5))
    output = run(capsys, "scale.nir -set values=values.npy -set by=3 -groups 2 -json")[1]
    assert json.loads(output) == {"outputs": {}, "buffers": {"B": {"values": [0, 3, 6, 9, 4]}}}
    Path("again.json").write_text("\ufeff" + json.dumps(json.loads(output)["buffers"] | {"by": 0}))
    assert run(capsys, "scale.nir -input again.json -set by=2")[1].endswith("values[1] = 6\n")


def test_a_buffer_may_be_raw_bytes(capsys):
    Path("b.bin").write_bytes(np.array([7, 8], np.int32).tobytes())
    assert run(capsys, "scale.nir -set B=b.bin -set by=2")[1].endswith("values[1] = 16\n")


def test_a_picture_from_a_picture(capsys):
    Image.new("RGB", (2, 2), (0, 51, 0)).save("green.png")
    assert run(capsys, "paint.nir -set t=green.png -spec-const 1=1 -size 4x2 -o out.png")[0] == 0
    pixels = np.asarray(Image.open("out.png"))
    assert pixels.shape == (2, 4, 4)
    assert pixels[1].tolist() == [[191, 51, 255, 255]] * 3 + [[0, 0, 0, 0]]


def test_random_inputs_repeat_and_give_way_to_given_ones(capsys):
    command = "scale.nir -spread 2 -set by=1 -groups 4 -random"
    assert run(capsys, f"{command} 1") == run(capsys, f"{command} 1") != run(capsys, f"{command} 2")
    assert run(capsys, "scale.nir -random 1 -spread 2 -set by=0")[1].count("= 0\n") == 2


def test_inputs_that_were_not_given_are_named(capsys):
    status, _, errors = run(capsys, "scale.nir -set by=1")
    assert status == 0
    assert "warning: using 0 for B" in errors


def test_an_access_out_of_range_is_reported_with_its_line(capsys):
    status, output, errors = run(capsys, "scale.nir -set values=1 -set by=1")
    path, line, _, message = errors.split(":", 3)
    assert (status, output, path) == (1, "", "scale.nir")
    assert "@load_deref" in Path(path).read_text().splitlines()[int(line) - 1]
    assert "invocation 1 reads out of range: 4 bytes at offset 4 of B, which has 4" in message
    assert run(capsys, "scale.nir -set values=5 -set by=1 -robust")[:2] == (0, "B.values[0] = 5\n")


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-set uv", 2, "takes NAME=VALUE"),
        ("-set uv=a,b", 2, "takes numbers"),
        ("-size 0x4", 2, "takes positive numbers"),
        ("-size 99999x99999", 1, "a run has 1 to 16,777,216 invocations"),
        ("-set vu=1", 1, "no input 'vu'"),
        ("-set t=[[[[1]]]]", 1, "takes an array by y, x, channel"),
        ("-set t=missing.png", 1, "missing.png: error: cannot read"),
        ("-set t=bad.png", 1, "not a readable .png file"),
        ("-set t=bad.npy", 1, "not a readable .npy file"),
        ("-input bad.npy", 1, "bad.npy:1:2: error"),
        ("-spec-const 9=1", 1, "no specialisation constant '9'"),
        ("-entry other", 1, "no entry point 'other'"),
    ],
)
def test_bad_flags_and_files(capsys, flags, status, message):
    for name in ("bad.png", "bad.npy"):
        Path(name).write_text("{")
    found, output, errors = run(capsys, f"paint.nir {flags}")
    assert (found, output) == (status, "")
    assert message in errors


def test_a_name_cannot_forge_a_line(capsys):
    text = Path("scale.nir").read_text()
    Path("scale.nir").write_text(text.replace(" values", ' "a\\nb"').replace(">values", '>"a\\nb"'))
    status, output, _ = run(capsys, "scale.nir -random 1")
    assert status == 0
    assert [line.startswith("B.a\\nb[") for line in output.splitlines()] == [True, True]


def test_a_huge_copy_is_refused_before_it_starts(capsys):
    Path("copy.nir").write_text("""
        decl_var shader_in flat int[2000000000] a location=0
        decl_var shader_out int[2000000000] o location=0
        impl main {
            %a = deref_var &a
            %o = deref_var &o
            @copy_deref (%o, %a)
        }""")
    status, _, errors = run(capsys, "copy.nir -random 1 -steps 400000000")
    assert status == 1
    assert "copy.nir:7:1: error: this copy is past the limit" in errors


def test_calls_deeper_than_the_stack_are_refused(capsys):
    calls = "".join(f"impl f{n + 1} {{\ncall f{n}\n}}\n" for n in range(10_000))
    Path("deep.nir").write_text(f"impl f0 {{\n}}\n{calls}impl main {{\ncall f10000\n}}\n")
    status, _, errors = run(capsys, "deep.nir")
    assert status == 1
    assert "error: cannot run calls that nest so deeply" in errors
