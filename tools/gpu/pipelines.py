"""Build pipelines, with their layouts and descriptor sets."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import vulkan as vk

from nirkit.ir.errors import NirError
from nirkit.tools.gpu.interface import INPUT_ATTACHMENT, DescriptorBinding, HostInterface
from nirkit.tools.gpu.objects import Objects, Picture, change_layout

STAGE_BITS = {
    "vertex": vk.VK_SHADER_STAGE_VERTEX_BIT,
    "tess_ctrl": vk.VK_SHADER_STAGE_TESSELLATION_CONTROL_BIT,
    "tess_eval": vk.VK_SHADER_STAGE_TESSELLATION_EVALUATION_BIT,
    "geometry": vk.VK_SHADER_STAGE_GEOMETRY_BIT,
    "fragment": vk.VK_SHADER_STAGE_FRAGMENT_BIT,
    "compute": vk.VK_SHADER_STAGE_COMPUTE_BIT,
}
TARGET_LAYOUT = vk.VK_IMAGE_LAYOUT_COLOR_ATTACHMENT_OPTIMAL
_ATTRIBUTE_BYTES = 16

_ALL_STAGES = vk.VK_SHADER_STAGE_ALL
_NUMBER_FORMATS = {"float": "SFLOAT", "int": "SINT", "uint": "UINT"}


class StageCode(NamedTuple):
    """One stage of a pipeline."""

    stage: str
    module: bytes
    entry: str = "main"


def rgba_format(base: str, bits: int = 32) -> int:
    channels = "".join(f"{channel}{bits}" for channel in "RGBA")
    return int(getattr(vk, f"VK_FORMAT_{channels}_{_NUMBER_FORMATS[base]}"))


class PipelineLayout:
    def __init__(
        self,
        objects: Objects,
        bindings: Mapping[tuple[int, int], DescriptorBinding],
        push_size: int,
    ) -> None:
        self.objects = objects
        self.bindings = bindings
        self.sets: Any = []
        limits = objects.device.adapter.limits
        count = 1 + max((number for number, _ in bindings), default=-1)
        if count > (most := limits.maxBoundDescriptorSets):
            raise NirError(f"it needs {count} descriptor sets, and the device has {most}")
        if push_size > (most := limits.maxPushConstantsSize):
            raise NirError(f"it needs {push_size} bytes of push constants; the device has {most}")
        self.set_layouts = [self._set_layout(number) for number in range(count)]
        self.handle = objects.create(
            "PipelineLayout",
            pSetLayouts=self.set_layouts or None,
            pPushConstantRanges=[vk.VkPushConstantRange(_ALL_STAGES, 0, push_size)]
            if push_size
            else None,
        )

    def _set_layout(self, number: int) -> Any:
        entries = [
            vk.VkDescriptorSetLayoutBinding(
                index,
                _descriptor_type(each),
                each.count,
                STAGE_BITS["fragment"] if each.kind == INPUT_ATTACHMENT else _ALL_STAGES,
            )
            for (owner, index), each in self.bindings.items()
            if owner == number
        ]
        return self.objects.create("DescriptorSetLayout", pBindings=entries or None)

    def write(self, descriptors: Mapping[tuple[int, int], Mapping[str, Any]]) -> None:
        """Fill the sets. Each binding has a field of VkWriteDescriptorSet, with one element."""
        if not self.bindings:
            return
        device = self.objects.device.handle
        sizes = [
            vk.VkDescriptorPoolSize(_descriptor_type(b), b.count) for b in self.bindings.values()
        ]
        pool = self.objects.create(
            "DescriptorPool", maxSets=len(self.set_layouts), pPoolSizes=sizes
        )
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=self.set_layouts)
        self.sets = vk.vkAllocateDescriptorSets(device, wanted)
        for key, binding in self.bindings.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=self.sets[key[0]],
                dstBinding=key[1],
                descriptorCount=binding.count,
                descriptorType=_descriptor_type(binding),
                **{field: [element] * binding.count for field, element in descriptors[key].items()},
            )
            vk.vkUpdateDescriptorSets(device, 1, [write], 0, None)

    def bind(self, commands: Any, pipeline: Any, is_compute: bool, push: bytes) -> None:
        point = getattr(vk, f"VK_PIPELINE_BIND_POINT_{'COMPUTE' if is_compute else 'GRAPHICS'}")
        vk.vkCmdBindPipeline(commands, point, pipeline)
        if count := len(self.set_layouts):
            vk.vkCmdBindDescriptorSets(commands, point, self.handle, 0, count, self.sets, 0, None)
        if push:
            data = vk.ffi.from_buffer(push)
            vk.vkCmdPushConstants(commands, self.handle, _ALL_STAGES, 0, len(push), data)


def _descriptor_type(binding: DescriptorBinding) -> int:
    return int(getattr(vk, f"VK_DESCRIPTOR_TYPE_{binding.kind}"))


def _stage(objects: Objects, code: StageCode, constants: Any = None) -> Any:
    return vk.VkPipelineShaderStageCreateInfo(
        stage=STAGE_BITS[code.stage],
        module=objects.create("ShaderModule", codeSize=len(code.module), pCode=code.module),
        pName=code.entry,
        pSpecializationInfo=constants,
    )


def compute_pipeline(
    layout: PipelineLayout, code: StageCode, flags: int = 0, constants: Any = None
) -> Any:
    objects = layout.objects
    stage = _stage(objects, code, constants)
    wanted = vk.VkComputePipelineCreateInfo(flags=flags, stage=stage, layout=layout.handle)
    made = vk.vkCreateComputePipelines(objects.device.handle, None, 1, [wanted], None)
    return objects.own("Pipeline", made[0])


class RenderPass:
    """One subpass, which clears its colour targets first.

    One with `depth`, or with input attachments, is only for compiling: `begin` has no such images.
    """

    def __init__(
        self,
        objects: Objects,
        interface: HostInterface,
        size: Sequence[int],
        float_bits: int = 32,
        depth: bool = False,
    ) -> None:
        self.objects = objects
        self.size = size
        self.depth = depth
        self.area = vk.VkRect2D(vk.VkOffset2D(0, 0), vk.VkExtent2D(*size))
        self.formats = [
            rgba_format(base, float_bits if base == "float" else 32)
            for base in interface.target_bases
        ]
        if len(self.formats) > (most := objects.device.adapter.limits.maxColorAttachments):
            raise NirError(f"it needs {len(self.formats)} colour targets; the device has {most}")
        inputs = interface.input_attachments
        self.samples = 4 if any(image.multisampled for image in inputs.values()) else 1
        self.targets: list[Picture] = []
        self._framebuffer: Any = None
        self._attachments: list[Any] = []
        colours = [self._attach(each, TARGET_LAYOUT) for each in self.formats]
        read = [
            self._attach(rgba_format(inputs[index].texel.base), vk.VK_IMAGE_LAYOUT_GENERAL, False)
            if index in inputs
            else vk.VkAttachmentReference(vk.VK_ATTACHMENT_UNUSED)
            for index in range(1 + max(inputs, default=-1))
        ]
        tested = None
        if depth:
            layout = vk.VK_IMAGE_LAYOUT_DEPTH_STENCIL_ATTACHMENT_OPTIMAL
            tested = self._attach(vk.VK_FORMAT_D16_UNORM, layout)
        subpass = vk.VkSubpassDescription(
            pInputAttachments=read or None,
            pColorAttachments=colours,
            pDepthStencilAttachment=tested,
        )
        self.handle = objects.create(
            "RenderPass", pAttachments=self._attachments, pSubpasses=[subpass]
        )

    def _attach(self, format: int, layout: int, cleared: bool = True) -> Any:
        self._attachments.append(
            vk.VkAttachmentDescription(
                format=format,
                samples=self.samples,
                loadOp=vk.VK_ATTACHMENT_LOAD_OP_CLEAR if cleared else vk.VK_ATTACHMENT_LOAD_OP_LOAD,
                storeOp=vk.VK_ATTACHMENT_STORE_OP_STORE,
                initialLayout=layout,
                finalLayout=layout,
            )
        )
        return vk.VkAttachmentReference(len(self._attachments) - 1, layout)

    def pipeline(
        self,
        layout: PipelineLayout,
        codes: Sequence[StageCode],
        attributes: Mapping[int, str],
        flags: int = 0,
    ) -> Any:
        """Draws triangles. A vertex has four numbers for each attribute, in the order given."""
        stages = [_stage(self.objects, code) for code in codes]
        described = [
            vk.VkVertexInputAttributeDescription(
                location, 0, rgba_format(base), _ATTRIBUTE_BYTES * n
            )
            for n, (location, base) in enumerate(attributes.items())
        ]
        buffer = vk.VkVertexInputBindingDescription(0, _ATTRIBUTE_BYTES * len(described))
        has_patches = any(code.stage == "tess_eval" for code in codes)
        topology = f"VK_PRIMITIVE_TOPOLOGY_{'PATCH' if has_patches else 'TRIANGLE'}_LIST"
        overwrite = vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)
        wanted = vk.VkGraphicsPipelineCreateInfo(
            flags=flags,
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[buffer] if described else None,
                pVertexAttributeDescriptions=described or None,
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(
                topology=getattr(vk, topology)
            ),
            pTessellationState=vk.VkPipelineTessellationStateCreateInfo(patchControlPoints=3),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(
                pViewports=[vk.VkViewport(0, 0, *self.size, 0, 1)], pScissors=[self.area]
            ),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
                depthClampEnable=not self.depth and "depthClamp" in self.objects.device.features,
                lineWidth=1.0,
            ),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(
                rasterizationSamples=self.samples
            ),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(
                depthTestEnable=self.depth,
                depthWriteEnable=self.depth,
                depthCompareOp=vk.VK_COMPARE_OP_LESS,
            ),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[overwrite] * len(self.formats)
            ),
            layout=layout.handle,
            renderPass=self.handle,
        )
        made = vk.vkCreateGraphicsPipelines(self.objects.device.handle, None, 1, [wanted], None)
        return self.objects.own("Pipeline", made[0])

    def begin(self, commands: Any, clear_bits: int = 0) -> None:
        if self._framebuffer is None:
            self._make_targets(commands)
        colour = vk.VkClearValue(color=vk.VkClearColorValue(uint32=[clear_bits] * 4))
        start = vk.VkRenderPassBeginInfo(
            renderPass=self.handle,
            framebuffer=self._framebuffer,
            renderArea=self.area,
            pClearValues=[colour] * len(self.formats),
        )
        vk.vkCmdBeginRenderPass(commands, start, vk.VK_SUBPASS_CONTENTS_INLINE)

    def _make_targets(self, commands: Any) -> None:
        usage = vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT | vk.VK_IMAGE_USAGE_TRANSFER_SRC_BIT
        self.targets = [self.objects.picture(each, usage, self.size) for each in self.formats]
        for target in self.targets:
            change_layout(commands, target, vk.VK_IMAGE_LAYOUT_UNDEFINED, TARGET_LAYOUT)
        self._framebuffer = self.objects.create(
            "Framebuffer",
            renderPass=self.handle,
            pAttachments=[target.view for target in self.targets],
            width=self.size[0],
            height=self.size[1],
            layers=1,
        )
