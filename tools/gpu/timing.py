"""Time the versions of a compute shader, or of a fragment shader over the screen, in turns."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import vulkan as vk

from nirkit.ir.errors import NirError
from nirkit.ir.exec.interface.grid import local_size
from nirkit.ir.exec.interface.symbols import Symbols
from nirkit.ir.spirv.binary import read_words, split_instructions
from nirkit.ir.spirv.khronos import op
from nirkit.tools.gpu.device import Device
from nirkit.tools.gpu.interface import SAMPLED_IMAGE, HostInterface
from nirkit.tools.gpu.jobs import Timing
from nirkit.tools.gpu.made_up import MadeUp
from nirkit.tools.gpu.modules import Module, Skipped
from nirkit.tools.gpu.objects import Objects, barrier
from nirkit.tools.gpu.pipelines import RenderPass, StageCode, compute_pipeline
from nirkit.tools.gpu.resources import DeviceResources
from nirkit.tools.gpu.stand_ins import vertex_shader_for

_SAMPLE_MICROSECONDS = 2000  # quick work is repeated for about so long, to dwarf a clock's tick
_MOST_REPEATS = 32
_WARM_UP_TURNS = 3  # in which a GPU raises its clock
_ELEMENTS_PER_INVOCATION = 4
_DEPTH_COMPARISONS = {number for name, number in vars(op).items() if "Dref" in name}


def microseconds(start: int, end: int, valid_bits: int, period_ns: float) -> float:
    """Between two timestamps. The counter has only `valid_bits`, and may wrap."""
    return (end - start) % (1 << valid_bits) * period_ns / 1000


def time_versions(
    device: Device, modules: Sequence[Module], timing: Timing, announce: Callable[[str], None]
) -> tuple[list[list[float]], list[str]]:
    """Each version's microseconds in each turn; and which of `timing.values` it has members for."""
    with Objects(device) as objects:
        try:
            rig = _Rig(objects, modules, timing)
        except NirError as error:
            raise Skipped(error.message) from None
        pipelines = []
        for module in modules:
            announce(module.path)
            pipelines.append(rig.pipeline(module))
            rig.sample(pipelines[-1], 1)  # some drivers compile only now
        slowest = max(rig.sample(pipeline, 1) for pipeline in pipelines)
        repeats = min(math.ceil(_SAMPLE_MICROSECONDS / max(slowest, 1)), _MOST_REPEATS)
        times: list[list[float]] = [[] for _ in modules]
        order = list(range(len(modules)))
        for _ in range(_WARM_UP_TURNS + timing.turns):
            for version in order:
                announce(modules[version].path)
                times[version].append(rig.sample(pipelines[version], repeats))
            order.reverse()  # so that neither a drifting clock nor a warm cache favours one
        return [each[_WARM_UP_TURNS:] for each in times], sorted(rig.made_up.used)


class _Rig:
    """The inputs and targets that all the versions share."""

    def __init__(self, objects: Objects, modules: Sequence[Module], timing: Timing) -> None:
        self.objects = objects
        interface, first = HostInterface(module.shader for module in modules), modules[0].shader
        limits = objects.device.adapter.limits
        if first.stage == "vertex":
            raise NirError("it is a vertex shader")
        if max(timing.size) > (most := min(limits.maxImageDimension1D, limits.maxImageDimension2D)):
            raise NirError(f"-size is past the device's limit of {most}")
        has_lone_textures = any(each.kind == SAMPLED_IMAGE for each in interface.bindings.values())
        if has_lone_textures and _compares_depth(modules[0]):
            raise NirError("it is not known which of its separate samplers compare depths")
        invocations = math.prod(timing.size)
        self.groups: Sequence[int] = ()
        self.render_pass = None
        if first.stage == "compute":
            local = local_size(first, first.entry_points[0], Symbols(first, {}))
            most = list(limits.maxComputeWorkGroupCount)
            self.groups = (*timing.groups, 1, 1)[:3]
            if not timing.groups:
                has_images = any(each.image for each in interface.bindings.values())
                is_flat = local[1] == 1 and not has_images
                grid = (invocations, 1, 1) if is_flat else (*timing.size, 1)
                self.groups = [min(-(-grid[n] // local[n]), most[n]) for n in range(3)]
            if any(count > limit for count, limit in zip(self.groups, most, strict=True)):
                raise NirError(f"-groups is past the device's limit of {most}")
            invocations = math.prod(self.groups) * math.prod(local)
        else:
            self.render_pass = RenderPass(objects, interface, timing.size, float_bits=16)
        elements = invocations * _ELEMENTS_PER_INVOCATION
        self.made_up = MadeUp(timing.size, elements=elements, values=timing.values)
        self.resources = DeviceResources(objects, interface, self.made_up)
        self.queries = objects.create(
            "QueryPool", queryType=vk.VK_QUERY_TYPE_TIMESTAMP, queryCount=2
        )

    def pipeline(self, module: Module) -> Any:
        if self.render_pass is None:
            return compute_pipeline(self.resources.layout, module.code)
        codes = [StageCode("vertex", vertex_shader_for(module.shader)), module.code]
        return self.render_pass.pipeline(self.resources.layout, codes, {})

    def sample(self, pipeline: Any, repeats: int) -> float:
        """The mean microseconds of so many runs, which start from the made-up inputs."""
        device, when_done = self.objects.device, vk.VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT
        with self.objects.commands() as commands:
            vk.vkCmdResetQueryPool(commands, self.queries, 0, 2)
            self.resources.upload(commands)
            self.resources.layout.bind(
                commands, pipeline, not self.render_pass, self.resources.push
            )
            vk.vkCmdWriteTimestamp(commands, when_done, self.queries, 0)
            for _ in range(repeats):
                barrier(commands)
                self._run(commands)
            vk.vkCmdWriteTimestamp(commands, when_done, self.queries, 1)
        stamps = vk.ffi.new("uint64_t[2]")
        flags = vk.VK_QUERY_RESULT_64_BIT | vk.VK_QUERY_RESULT_WAIT_BIT
        vk.vkGetQueryPoolResults(device.handle, self.queries, 0, 2, 16, stamps, 8, flags)
        bits, period = device.adapter.timestamp_bits, device.adapter.limits.timestampPeriod
        return microseconds(stamps[0], stamps[1], bits, period) / repeats

    def _run(self, commands: Any) -> None:
        if self.render_pass is None:
            vk.vkCmdDispatch(commands, *self.groups)
            return
        # A pass for each draw: a tiling GPU would shade only the last of several.
        self.render_pass.begin(commands)
        vk.vkCmdDraw(commands, 3, 1, 0, 0)
        vk.vkCmdEndRenderPass(commands)


def _compares_depth(module: Module) -> bool:
    instructions = split_instructions(read_words(module.code.module))
    return any(instruction[0] in _DEPTH_COMPARISONS for instruction in instructions)
