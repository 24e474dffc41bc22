"""The parts of nir-stats -driver, with the cases that only a real GPU would bring."""

import copy

import numpy as np
import pytest

import nirkit
from nirkit.ir.errors import NirError
from nirkit.tools.gpu import device, summary
from nirkit.tools.gpu.executables import flatten
from nirkit.tools.gpu.interface import HostInterface
from nirkit.tools.gpu.jobs import plan_pipelines
from nirkit.tools.gpu.made_up import MadeUp
from nirkit.tools.gpu.objects import choose_memory_type
from nirkit.tools.gpu.stand_ins import fragment_shader_for, vertex_shader_for
from nirkit.tools.gpu.survey import Survey
from nirkit.tools.gpu.timing import microseconds
from support.lavapipe import new_objects
from support.render import BACKGROUND, Scene
from support.toolchain import compile_glsl, validate

LOCAL, VISIBLE, COHERENT, PROTECTED = 1, 2, 4, 32
VARYINGS = """#version 450
layout(location = 0, component = 1) {way} vec2 uv;
layout(location = 1) flat {way} ivec2 number;
layout(location = 2) {way} Block {{ mat2 m; float list[2]; }} block;
layout(location = 6) flat {way} double wide;
"""


def test_memory_types_of_a_discrete_gpu():
    types = [0, LOCAL | PROTECTED, LOCAL, VISIBLE, VISIBLE | COHERENT, LOCAL | VISIBLE | COHERENT]
    assert choose_memory_type(types, 0b111111, on_host=False) == 2
    assert choose_memory_type(types, 0b111111, on_host=True) == 4
    assert choose_memory_type(types, 0b100011, on_host=True) == 5
    assert choose_memory_type(types, 0b000011, on_host=False) == 0
    with pytest.raises(NirError, match="no suitable"):
        choose_memory_type(types, 0b001111, on_host=True)


def test_a_timestamp_has_a_period_and_wraps():
    assert microseconds(2**36 - 10, 14, valid_bits=36, period_ns=250) == 6


def test_the_choice_of_a_device(monkeypatch):
    cpu = new_objects().device.adapter
    gpu = copy.copy(cpu)
    gpu.name, gpu.extensions = "RADV NAVI21", {device.STATISTICS}
    monkeypatch.setattr(device, "list_adapters", lambda: [cpu, gpu])
    monkeypatch.setenv("RADV_FORCE_FAMILY", "navi21")
    assert device.choose_adapter("", timing=False) is gpu
    assert device.choose_adapter("", timing=True) is cpu
    assert device.choose_adapter("1", timing=False) is device.choose_adapter("navi", False) is gpu
    for wanted, timing, message in [
        ("0", False, "lacks VK_KHR_pipeline_executable_properties"),
        ("radv", True, "only compiles"),
        ("other", True, "no Vulkan device matches 'other'"),
    ]:
        with pytest.raises(NirError, match=message) as caught:
            device.choose_adapter(wanted, timing)
        assert "note: device 1 is RADV NAVI21" in str(caught.value)


def test_bounds_are_checked_only_on_a_robust_device():
    robust = new_objects().device
    assert "robustBufferAccess" in robust.features
    assert not [name for name in device.Device(robust.adapter, False).features if "robust" in name]


def test_only_like_executables_compare():
    assert flatten([{"SIMD8": {"n": 1}}, {"SIMD16": {"n": 2}}]) == [{"n": 1}, {"n": 2}]
    both = {"SIMD8": {"n": 1}, "SIMD16": {"n": 2}}
    assert flatten([both, {"SIMD16": {"n": 3}}])[1] == {"SIMD16: n": 3}


def test_which_shaders_share_a_pipeline(tmp_path):
    names = ["p.frag.spv", "p.vert.spv", "q.frag.spv", "r.frag.spv", "r.vert.spv", "r.geom.spv"]
    for name in names:
        (tmp_path / name).touch()

    def plan(names):
        jobs = plan_pipelines({name: [str(tmp_path / name)] for name in names})
        return [[member.name for member in job.members] for job in jobs]

    assert plan(names) == [names[:2], *([name] for name in names[2:])]
    assert plan(names[:1]) == [["p.frag.spv", ""]]


def test_the_generated_vertex_shader_covers_the_screen_with_distinct_values():
    body = """layout(location = 0) out vec4 colour;
        void main() { colour = vec4(uv, block.list[1], block.m[1].y + number.y + float(wide)); }"""
    fragment = compile_glsl(VARYINGS.format(way="in") + body, "frag")
    modules = [vertex_shader_for(nirkit.load(fragment)), fragment]
    validate(modules[0])
    (picture,) = Scene(modules).draw(modules)
    assert (picture != BACKGROUND).all()
    first, last = picture.view(np.float32)[[0, -1], [0, -1]]
    assert (first < 0.02).all() and (last > 0.97).all() and len(set(last)) == 4


def test_the_generated_fragment_shader_reads_every_output():
    vertex = compile_glsl(VARYINGS.format(way="out") + "void main() {}", "vert")
    module = fragment_shader_for(nirkit.load(vertex))
    validate(module)
    assert nirkit.to_text(nirkit.load(module)).count("= fadd") == 2 + 2 + 4 + 2 + 1


def test_made_up_buffers():
    source = """#version 450
        layout(binding = 0) buffer B { int n; ivec2 extent; vec3 data[]; };
        void main() { data[n].xy = extent; }"""
    blocks = HostInterface([nirkit.load(compile_glsl(source))]).bindings[0, 0].blocks
    made_up = MadeUp((8, 8), elements=1000, values={"extent": [-3, 5]})
    data = made_up.buffer(blocks, "label")
    assert np.frombuffer(data, np.int32, 4).tolist() == [1, 0, -3, 5]
    assert np.frombuffer(data, np.float32)[4:].reshape(-1, 4)[999, :3].min() >= 0.25
    with pytest.raises(nirkit.NirError, match="gives a fraction to n"):
        MadeUp((8, 8), values={"n": [1.5]}).buffer(blocks, "label")


def test_the_text_of_a_comparison():
    found = Survey("a GPU")
    found.statistics = {
        "p": [{"Max waves": 8, "Cycles": 10, "LDS": 0}, {"Max waves": 16, "Cycles": 40, "LDS": 0}],
        "q": [{"Max waves": 8, "Cycles": 10, "LDS": 0}] * 2,
    }
    found.times = {"p": [[9, 10, 11], [4, 5, 6]], "q": [[9, 10, 11], [10, 20, 30]]}
    text = summary.format_summary(summary.summarize(found, True, [], []), worst=5)
    assert "1.414\nMax waves in affected shaders: 8 -> 16 (+100.00%)\nhelped: 1\nHURT: 0\n" in text
    assert "2.000\nCycles in affected shaders: 10 -> 40 (+300.00%)\nhelped: 0\nHURT: 1\n" in text
    assert "unchanged: LDS\n" in text
    assert "p: 10.0 (9.0 to 11.0) -> 5.0 (4.0 to 6.0), -50.00%, helped\n" in text
    assert "+100.00%, within the spread\ngeometric mean: 1.000\nhelped: 1\nHURT: 0\n" in text
