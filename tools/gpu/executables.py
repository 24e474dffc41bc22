"""The driver's statistics of a pipeline, from VK_KHR_pipeline_executable_properties."""

from collections.abc import Callable, Sequence
from typing import Any

import vulkan as vk

from nirkit.tools.gpu.device import Device
from nirkit.tools.gpu.interface import HostInterface
from nirkit.tools.gpu.jobs import Statistics
from nirkit.tools.gpu.modules import Module
from nirkit.tools.gpu.objects import Objects
from nirkit.tools.gpu.pipelines import (
    STAGE_BITS,
    PipelineLayout,
    RenderPass,
    StageCode,
    compute_pipeline,
)
from nirkit.tools.gpu.stand_ins import fragment_shader_for, vertex_shader_for

Executables = dict[str, Statistics]  # of one stage, by name

_CAPTURE = vk.VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR
_FIELDS = ("b32", "i64", "u64", "f64")  # of a statistic's value, by its format


def compile_versions(
    device: Device, versions: Sequence[Sequence[Module]], announce: Callable[[str], None]
) -> list[list[Statistics]]:
    """For each shader of a pipeline, the statistics of each version."""
    interface = HostInterface(module.shader for modules in versions for module in modules)
    found = []
    with Objects(device) as objects:
        layout = PipelineLayout(objects, interface.bindings, interface.push_size)
        for modules in versions:
            announce(" and ".join(module.path for module in modules))
            pipeline = _build(layout, interface, modules)
            found.append([_executables(device, pipeline, each.code.stage) for each in modules])
    return [flatten(each) for each in zip(*found, strict=True)]


def flatten(versions: Sequence[Executables]) -> list[Statistics]:
    """A stage may be compiled several ways, as for 8 and 16 lanes. Only like ways compare."""
    if all(len(executables) == 1 for executables in versions):
        return [statistics for executables in versions for statistics in executables.values()]
    return [
        {f"{name}: {what}": n for name, each in executables.items() for what, n in each.items()}
        for executables in versions
    ]


def _build(layout: PipelineLayout, interface: HostInterface, modules: Sequence[Module]) -> Any:
    codes, first = [module.code for module in modules], modules[0].shader
    if first.stage == "compute":
        return compute_pipeline(layout, codes[0], _CAPTURE)
    if len(codes) == 1 and first.stage == "vertex":
        codes.append(StageCode("fragment", fragment_shader_for(first)))
    elif len(codes) == 1:
        codes.append(StageCode("vertex", vertex_shader_for(first)))
    # With a depth test, so that a write of the depth is not dropped.
    render_pass = RenderPass(layout.objects, interface, (64, 64), depth=True)
    return render_pass.pipeline(layout, codes, interface.attributes, _CAPTURE)


def _executables(device: Device, pipeline: Any, stage: str) -> Executables:
    found: Executables = {}
    about = vk.VkPipelineInfoKHR(pipeline=pipeline)
    for index, executable in enumerate(_ask(device, "Properties", about, "Properties")):
        if not executable.stages & STAGE_BITS[stage]:
            continue
        statistics = found[_name(executable)] = {}
        about = vk.VkPipelineExecutableInfoKHR(pipeline=pipeline, executableIndex=index)
        for row in _ask(device, "Statistics", about, "Statistic"):
            if "hash" not in _name(row).lower():  # it identifies the code, and measures nothing
                statistics[_name(row)] = getattr(row.value, _FIELDS[row.format])
        statistics.setdefault("Subgroup size", executable.subgroupSize)
    return found


def _name(row: Any) -> str:
    return str(vk.ffi.string(row.name).decode(errors="replace"))


def _ask(device: Device, question: str, about: Any, answer: str) -> Any:
    """The bindings' own wrappers leave the type of each answer unset, which Vulkan forbids."""
    name, structure = f"vkGetPipelineExecutable{question}KHR", f"VkPipelineExecutable{answer}KHR"
    function = vk.ffi.cast(f"PFN_{name}", vk.lib.vkGetDeviceProcAddr(device.handle, name.encode()))
    count = vk.ffi.new("uint32_t*")

    def fetch(rows: Any) -> Any:
        if result := function(device.handle, vk.ffi.addressof(about), count, rows):
            raise vk.exception_codes[result]
        return rows

    fetch(vk.ffi.NULL)
    return fetch(vk.ffi.new(f"{structure}[]", [getattr(vk, structure)()] * count[0]))
