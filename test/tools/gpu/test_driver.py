"""nir-stats -driver on RADV, which compiles without a GPU, and -time on lavapipe."""

import json
import multiprocessing
import os
import signal
import threading
import time
import types
from multiprocessing.connection import wait
from pathlib import Path

import pytest

from nirkit.tools.gpu import survey
from nirkit.tools.nir_stats import main
from support.lavapipe import driver_environment
from support.toolchain import compile_glsl

COMPUTE = """#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer Data { vec4 data[]; };
layout(set = 1, binding = 2, rg16f) uniform writeonly image2D picture;
layout(push_constant) uniform Push { int steps; };
void main() {
    uint i = gl_GlobalInvocationID.x;
    vec4 v[%d];
    [[unroll]] for (int k = 0; k < v.length(); k++) v[k] = data[i + k];
    for (int n = 0; n < steps; n++)
        [[unroll]] for (int k = 0; k < v.length(); k++) v[k] = sin(v[k] + v[(k + 1) %% v.length()]);
    imageStore(picture, ivec2(i, 0), v[0]);
}""".replace("\n", "\n#extension GL_EXT_control_flow_attributes : require\n", 1)
VERTEX = """#version 450
layout(location = 0) in vec4 p;
layout(location = 0) out vec2 uv;
void main() { gl_Position = p; uv = %s; }"""
FRAGMENT = """#version 450
layout(binding = 0) uniform sampler2D image;
layout(location = 0) in vec2 uv;
layout(location = 0) out vec4 colour;
void main() { colour = texture(image, %s); }"""
GEOMETRY = "#version 450\nlayout(points) in; layout(points, max_vertices = 1) out; void main() {}"


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RADV_FORCE_FAMILY", "navi21")
    Path("a").mkdir()
    Path("b").mkdir()


@pytest.fixture
def use(monkeypatch):
    def use_driver(name):
        for variable, value in driver_environment(name).items():
            monkeypatch.setenv(variable, value)

    return use_driver


def write(name, before, after=None):
    for folder, source in (("a", before), ("b", after or before)):
        Path(folder, f"{name}.spv").write_bytes(compile_glsl(source, name.rpartition(".")[2]))


def names(changes):
    return [each["name"] for each in changes]


def test_who_is_helped_and_hurt(use, capsys):
    use("radeon")
    plain, costly = "p.xy", "sin(exp(p.xy))"
    write("crowded.comp", COMPUTE % 2, COMPUTE % 24)
    write("pair.vert", VERTEX % plain, VERTEX % costly)
    write("pair.frag", FRAGMENT % "uv")
    write("lone.vert", VERTEX % plain, VERTEX % costly)
    write("alone.frag", FRAGMENT % "sin(exp(uv))", FRAGMENT % "uv")
    write("half.frag", FRAGMENT % "uv")
    write("half.vert", VERTEX % plain)
    Path("b/half.vert.spv").write_bytes(Path("a/half.vert.spv").read_bytes()[:60])
    write("other.geom", GEOMETRY)
    assert main(["-driver", "a", "b", "-json"]) == 1
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert "NAVI21" in result["device"]
    cycles, waves = (result["measures"][n] for n in ("Inverse Throughput", "Subgroups per SIMD"))
    assert names(cycles["helped"]) == ["alone.frag.spv"]
    assert sorted(names(cycles["hurt"])) == ["crowded.comp.spv", "lone.vert.spv", "pair.vert.spv"]
    assert names(waves["hurt"]) == ["crowded.comp.spv"] and waves["geometric_mean"] < 1
    assert list(result["failed"]) == ["half.vert.spv"] and err.startswith("b/half.vert.spv: error:")
    assert "half.frag.spv" in result["shaders"]
    assert result["skipped"] == {"other.geom.spv": "it is a geometry shader"}


def test_a_crash_or_a_hang_costs_one_shader(use, capsys, monkeypatch):
    """A worker that reads a pipe stands still, as in a driver that hangs, until a thread acts."""
    use("radeon")
    clock = types.SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(survey, "time", clock)
    monkeypatch.setattr(survey, "wait", lambda pipes, _: wait(pipes, 0.05))
    os.mkfifo("a/1-crash.spv")
    os.mkfifo("a/2-hang.spv")
    write("3-sound.frag", FRAGMENT % "uv")

    def interfere():
        with open("a/1-crash.spv", "wb"):
            (worker,) = set(multiprocessing.active_children()) - others
            os.kill(worker.pid, signal.SIGKILL)
        with open("a/2-hang.spv", "wb"):
            (worker,) = set(multiprocessing.active_children()) - others
            while worker in multiprocessing.active_children():
                clock.now += 100
                time.sleep(0.02)

    others = set(multiprocessing.active_children())
    threading.Thread(target=interfere, daemon=True).start()
    assert main(["-driver", "a"]) == 1
    out, err = capsys.readouterr()
    assert "a/1-crash.spv: error: the driver crashed" in err
    assert "a/2-hang.spv: error: the driver did not finish in 60 s" in err
    assert "FAILED: 2\n" in out and out.splitlines()[1].split() == ["shaders", "1"]


def test_times_of_each_turn(use, capsys):
    use("lvp")
    write("x.comp", COMPUTE % 2)
    write("x.frag", FRAGMENT % "uv")
    write("x.vert", VERTEX % "p.xy")
    flags = ["-size", "16x8", "-turns", "5", "-set", "steps=3", "-set", "stesp=1", "-json"]
    assert main(["-time", "a", "b", *flags]) == 0
    out, err = capsys.readouterr()
    result = json.loads(out)
    assert list(result["time"]["shaders"]) == ["x.comp.spv", "x.frag.spv"]
    for each in result["time"]["shaders"].values():
        assert len(each["before"]["turns"]) == len(each["after"]["turns"]) == 5
    assert result["untimed"] == {"x.vert.spv": "it is a vertex shader"}
    assert "has a member 'stesp'" in err and "'steps'" not in err


@pytest.mark.parametrize(
    ("module", "message"),
    [
        ("raise ImportError", "install nirkit's extra 'vulkan'"),
        ("raise OSError", "needs the Vulkan loader"),
        (None, "there is no Vulkan device"),
    ],
)
def test_without_vulkan(module, message, tmp_path, monkeypatch, capsys):
    if module:
        (tmp_path / "vulkan.py").write_text(module)
        monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("VK_ICD_FILENAMES", str(tmp_path / "none.json"))
    assert main(["-driver", "x.spv"]) == 1
    out, err = capsys.readouterr()
    assert not out and err.startswith("nir-stats: error: ") and message in err


@pytest.mark.parametrize(
    "flags",
    [
        ["-driver", "-"],
        ["-device", "0", "a"],
        ["-driver", "-size", "8x8", "a"],
        ["-time", "-size", "8", "a"],
        ["-time", "-groups", "0", "a"],
        ["-time", "-set", "n=many", "a"],
    ],
)
def test_wrong_flags(flags):
    assert main(flags) == 2
