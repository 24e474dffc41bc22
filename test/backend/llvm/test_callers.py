"""Native code from C, from llc, from numpy and from the command line."""

import subprocess
from pathlib import Path

import numpy as np
import pytest

import nirkit
from nirkit.tools import nir_codegen, nir_run
from support.native import load

EXAMPLES = Path(__file__).parents[3] / "examples"


def stored(shader, path):
    path.write_text(nirkit.to_text(shader))
    return str(path)


def built_and_run(folder, program, *objects):
    flags = ["-std=c11", "-Wall", "-Werror", "-I", folder, "-o", folder / "program"]
    subprocess.run(["cc", *flags, program, *objects, "-lm"], check=True)
    return subprocess.check_output([folder / "program"], text=True)


@pytest.fixture
def saxpy(tmp_path):
    return stored(nirkit.load(EXAMPLES / "saxpy.comp"), tmp_path / "saxpy.nir")


def test_the_c_example(saxpy, tmp_path):
    assert nir_codegen.main(["-target", "object", saxpy, "-o", str(tmp_path / "saxpy.o")]) == 0
    assert built_and_run(tmp_path, EXAMPLES / "saxpy.c", tmp_path / "saxpy.o").splitlines() == [
        "y[999] = 2498.5",
        "with a short buffer: status 1 in invocation 500",
    ]


def test_a_header_of_somebody_else_stays(saxpy, tmp_path, capsys):
    (tmp_path / "saxpy.h").write_text("int mine;\n")
    assert nir_codegen.main(["-target", "object", saxpy, "-o", str(tmp_path / "saxpy.o")]) == 1
    assert "nirkit did not write it" in capsys.readouterr().err
    assert (tmp_path / "saxpy.h").read_text() == "int mine;\n"


def test_llc_takes_the_text_and_c_passes_ports(tmp_path):
    body = """layout(location = 0) in float given; layout(location = 0) out float shade;
    void main() { if (gl_FragCoord.x > 2.0) discard; shade = exp2(given) + gl_FragCoord.y; }"""
    source, text = stored(load(body, "frag"), tmp_path / "a.nir"), tmp_path / "shade.ll"
    assert nir_codegen.main(["-target", "llvm", source, "-o", str(text)]) == 0
    subprocess.run(["llc", "-filetype=obj", "-relocation-model=pic", text], check=True)
    header = [line[2:] for line in text.read_text().splitlines() if line.startswith(";")]
    (tmp_path / "main.c").write_text(
        "\n".join(line for line in header if "pragma" not in line)
        + """
        #include <stdio.h>
        int main(void) {
            float given[8] = {[5] = 3}, shade[8];
            uint8_t gone[8];
            nirkit_buffer buffers[NIRKIT_SHADE_BUFFER_COUNT] = {
                [NIRKIT_SHADE_IN_LOCATION0_0] = {given, sizeof given},
                [NIRKIT_SHADE_OUT_LOCATION0_0] = {shade, sizeof shade},
                [NIRKIT_SHADE_OUT_DISCARDED_0] = {gone, sizeof gone},
            };
            nirkit_launch launch = {.buffers = buffers, .size = {3, 2}};
            nirkit_failure failure;
            int status = nirkit_shade(&launch, 0, 1, &failure);
            printf("%d %g %d %d", status, shade[5], gone[5], gone[6]);
            printf(" %d", nirkit_shade(&launch, 0, 2, &failure) == NIRKIT_BAD_LAUNCH);
            launch.size[0] = 5;
            printf(" %d", nirkit_shade(&launch, 0, 1, &failure) == NIRKIT_BAD_LAUNCH);
        }"""
    )
    assert built_and_run(tmp_path, tmp_path / "main.c", tmp_path / "shade.o") == "0 9.5 0 1 1 1"


def test_nir_run_prints_the_same(saxpy, capsys):
    arguments = [saxpy, "-random", "1", "-set", "count=70", "-groups", "2"]
    assert nir_run.main(arguments) == 0
    expected = capsys.readouterr().out
    assert nir_run.main([*arguments, "-native"]) == 0
    assert capsys.readouterr().out == expected != ""


def run_in_place(**arrays):
    shader, values = nirkit.load(EXAMPLES / "saxpy.comp"), {"a": 2, "count": 5000}
    return nirkit.interpret(shader, values, groups=(79, 1, 1), native=True, in_place=arrays)


def test_arrays_in_place():
    x, y = np.arange(5000, dtype=np.float32), np.ones(5000, np.float32)
    assert run_in_place(x=x, y=y) == {"outputs": {}, "buffers": {}}
    assert (y == 2 * x + 1).all()


def test_an_image_in_place():
    shader = load("""layout(binding = 0, rgba32f) writeonly uniform image2D picture;
    void main() { imageStore(picture, ivec2(gl_WorkGroupID), vec4(gl_WorkGroupID, 1)); }""")
    picture = np.zeros((2, 3, 4), np.float32)
    nirkit.interpret(shader, groups=(4, 4, 1), native=True, in_place={"picture": picture})
    assert picture[1, 2].tolist() == [2, 1, 0, 1]


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"y": np.ones(10000, np.float32)[::2]}, "C-contiguous"),
        ({"y": np.frombuffer(bytes(20000), np.float32)}, "read-only"),
        ({"y": np.ones(5000)}, "holds float32, and the array has float64"),
        ({"y": np.ones(900, np.float32)}, "invocation 900 reads out of range"),
        ({"count": np.ones(1, np.uint32)}, "only a whole buffer"),
    ],
)
def test_an_array_that_will_not_do(arrays, message):
    with pytest.raises(nirkit.NirError, match=message):
        run_in_place(x=np.ones(5000, np.float32), **arrays)
