"""Draw seeded triangles with a graphics pipeline on lavapipe.

    scene = Scene([vertex, fragment])
    assert differing_share(scene.draw([vertex, fragment]), scene.draw(changed)) == 0

The modules are SPIR-V, and must be valid. A scene makes up all that its modules ask for: matrices
near the identity, smooth textures, and small positive numbers.
"""

import contextlib
import zlib

import numpy as np
import vulkan as vk

import nirkit
from nirkit.ir.core import modes
from nirkit.ir.core.layout import BYTES, Layout
from nirkit.ir.core.types import SAMPLER, Image, Matrix, without_arrays
from nirkit.ir.core.varyings import slots_of, user_varyings
from support.lavapipe import STORAGE, UNIFORM, Objects

SIZE = 48
BACKGROUND = 0x4B000000  # the bits of each channel of a pixel that nothing was drawn on
_VERTICES = 24
_TEXELS = 16
_RUNTIME_LENGTH = 64
_ALL = vk.VK_SHADER_STAGE_ALL_GRAPHICS
_GENERAL = vk.VK_IMAGE_LAYOUT_GENERAL
_COLOUR = vk.VK_IMAGE_ASPECT_COLOR_BIT
_STAGES = {"vertex": 1, "tess_ctrl": 2, "tess_eval": 4, "geometry": 8, "fragment": 16}
_FORMATS = {
    "float": vk.VK_FORMAT_R32G32B32A32_SFLOAT,
    "int": vk.VK_FORMAT_R32G32B32A32_SINT,
    "uint": vk.VK_FORMAT_R32G32B32A32_UINT,
}
# The types of the image and of its view, and its layers; by dimension, and whether it is arrayed.
_TEXTURES = {
    ("2D", False): (vk.VK_IMAGE_TYPE_2D, vk.VK_IMAGE_VIEW_TYPE_2D, 1),
    ("2D", True): (vk.VK_IMAGE_TYPE_2D, vk.VK_IMAGE_VIEW_TYPE_2D_ARRAY, 2),
    ("3D", False): (vk.VK_IMAGE_TYPE_3D, vk.VK_IMAGE_VIEW_TYPE_3D, 1),
    ("Cube", False): (vk.VK_IMAGE_TYPE_2D, vk.VK_IMAGE_VIEW_TYPE_CUBE, 6),
    ("Cube", True): (vk.VK_IMAGE_TYPE_2D, vk.VK_IMAGE_VIEW_TYPE_CUBE_ARRAY, 6),
}
_BEYOND_A_SCENE = ("Ray", "Physical", "Sparse", "Barycentric", "ShadingRate", "Heap", "Untyped")


class CannotDraw(Exception):
    """The modules ask for something that a scene does not have."""


def differing_share(before, after, tolerance=1e-3):
    """Of the pixels that either picture covers."""
    covered = ((before != BACKGROUND) | (after != BACKGROUND)).any(axis=(0, 3))
    assert covered.any(), "nothing was drawn"
    old, new = before.view(np.float32), after.view(np.float32)
    with np.errstate(all="ignore"):
        close = np.isclose(old, new, rtol=tolerance, atol=tolerance, equal_nan=True)
    are_integers = (before < 1 << 23) & (after < 1 << 23) & (before != 0) & (after != 0)
    same = np.where(are_integers, before == after, close)
    return (~same).any(axis=(0, 3)).sum() / covered.sum()


class Scene:
    def __init__(self, modules, seed=0):
        self.seed = seed
        self.shaders = [nirkit.load(module) for module in modules]
        self.attributes = self._bases("vertex", modes.SHADER_IN)
        self.targets = self._bases("fragment", modes.SHADER_OUT) or {0: "float"}
        self.resources = {}  # by set and binding: the descriptor's type, count and contents
        self.push = bytearray(128)
        for shader in self.shaders:
            for name in shader.environment.capabilities:
                if any(word in name for word in _BEYOND_A_SCENE):
                    raise CannotDraw(name)
            for variable in shader.variables:
                if variable.mode == modes.PUSH_CONST:
                    self._fill(self.push, variable, variable.type, "push")
                elif variable.binding >= 0:
                    self._add_resource(variable)

    def random(self, *label):
        return np.random.default_rng([self.seed, zlib.crc32(repr(label).encode())])

    def _bases(self, stage, mode):
        return {
            slot.location: slot.numeric.base
            for shader in self.shaders
            if shader.stage == stage
            for variable in user_varyings(shader, mode)
            for slot in slots_of(variable, stage)
        }

    def _add_resource(self, variable):
        key, element = (variable.descriptor_set, variable.binding), without_arrays(variable.type)
        count = 1 if element is variable.type else variable.type.length or 8
        contents = self.resources.get(key, (None, 0, None))[2]
        if variable.mode in (modes.UBO, modes.SSBO):
            kind = UNIFORM if variable.mode == modes.UBO else STORAGE
            contents = self._fill(contents or bytearray(), variable, element, key)
        elif element is SAMPLER:
            kind = vk.VK_DESCRIPTOR_TYPE_SAMPLER
        elif not isinstance(element, Image) or (element.dim, element.arrayed) not in _TEXTURES:
            raise CannotDraw(element.name)
        elif element.multisampled or element.sampled == 2:
            raise CannotDraw(element.name)
        else:
            kind, contents = vk.VK_DESCRIPTOR_TYPE_SAMPLED_IMAGE, element
        # HLSL puts a texture and its sampler at one binding.
        if getattr(element, "combined", False) or self.resources.get(key, [kind])[0] != kind:
            kind = vk.VK_DESCRIPTOR_TYPE_COMBINED_IMAGE_SAMPLER
        self.resources[key] = kind, count, contents

    def _fill(self, data, variable, block, label):
        shape = Layout(BYTES, lambda symbol: symbol.default, _RUNTIME_LENGTH).shape(block)
        data += bytes(max(shape.size + 16 - len(data), 0) * (variable.mode != modes.PUSH_CONST))
        data += bytes(max(shape.size - len(data), 0))
        random, pending = self.random(label), [("", 0, shape)]
        while pending:
            name, start, part = pending.pop()
            if isinstance(part.type, Matrix):
                for index, (_, offset, column) in enumerate(part.parts()):
                    values = random.uniform(-0.08, 0.08, column.type.components)
                    values[index : index + 1] += 1
                    _put(data, column, start + offset, values)
            elif part.type.components == 4 and name.endswith("Size"):
                _put(data, part, start, [_TEXELS, _TEXELS, 1 / _TEXELS, 1 / _TEXELS])
            elif part.type.components:
                values = random.uniform(0.25, 1, part.type.components)
                _put(data, part, start, values if part.base == "float" else np.ceil(values))
            else:
                pending += [(step, start + offset, each) for step, offset, each in part.parts()]
        return data

    def vertices(self):
        columns = []
        for location, base in self.attributes.items():
            values = self.random("attribute", location).uniform(-1, 1, (_VERTICES, 4))
            values[:, 3] = 1
            if location:  # the first is likely to be a position, and the others to lie in 0..1
                values = np.abs(values)
            columns.append((values if base == "float" else values > 0.5).astype(f"{base}32"))
        return np.hstack([each.view(np.uint32) for each in columns]).tobytes() if columns else b"0"

    def draw(self, modules):
        """The bits of each target, row, column and channel. The modules go in the scene's order."""
        with contextlib.ExitStack() as cleanup:
            return _Drawing(cleanup, self).draw(modules)


def _put(data, shape, start, values):
    kind = f"{shape.base if shape.base == 'float' else 'uint'}{max(shape.type.bit_size, 8)}"
    for offset, value in zip(shape.lane_offsets(start), np.asarray(values, kind), strict=True):
        data[offset : offset + value.nbytes] = value.tobytes()


class _Drawing(Objects):
    def __init__(self, cleanup, scene):
        super().__init__(cleanup)
        self.scene = scene

    def image(self, base, usage, size, shape=_TEXTURES["2D", False]):
        """Its view and its memory. lavapipe keeps texels in rows, whatever the image's layout."""
        kind, view_kind, layers = shape
        image = self.create(
            "Image",
            flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT * (layers == 6),
            imageType=kind,
            format=_FORMATS[base],
            extent=vk.VkExtent3D(size, size, size if kind == vk.VK_IMAGE_TYPE_3D else 1),
            mipLevels=1,
            arrayLayers=layers,
            samples=1,
            usage=usage,
        )
        memory = np.frombuffer(self.back("Image", image), np.uint32)
        whole = vk.VkImageSubresourceRange(_COLOUR, 0, 1, 0, layers)
        view = self.create(
            "ImageView",
            image=image,
            viewType=view_kind,
            format=_FORMATS[base],
            subresourceRange=whole,
        )
        return view, memory

    def descriptor(self, key, kind, count, contents):
        if kind in (UNIFORM, STORAGE):
            buffer, _ = self.buffer(bytes(contents))
            return {"pBufferInfo": [vk.VkDescriptorBufferInfo(buffer, 0, len(contents))] * count}
        view, smooth = None, vk.VK_FILTER_LINEAR
        if contents is not None:
            base, shape = contents.texel.base, _TEXTURES[contents.dim, contents.arrayed]
            view, memory = self.image(base, vk.VK_IMAGE_USAGE_SAMPLED_BIT, _TEXELS, shape)
            row, column = np.divmod(np.arange(len(memory) // 4)[:, None], _TEXELS)
            phases = self.scene.random(key).uniform(0, 6, (2, 4))
            turn = 2 * np.pi / _TEXELS
            texels = np.sin(column * turn + phases[0]) * np.sin(row * turn + phases[1]) * 0.4 + 0.5
            texels = texels if base == "float" else texels * 4
            memory[:] = texels.astype(f"{base}32").view(np.uint32).ravel()
            smooth *= base == "float"
        sampler = self.create("Sampler", magFilter=smooth, minFilter=smooth)
        return {"pImageInfo": [vk.VkDescriptorImageInfo(sampler, view, _GENERAL)] * count}

    def descriptor_sets(self):
        resources = self.scene.resources
        layouts = []
        for number in range(1 + max((key[0] for key in resources), default=0)):
            bindings = [
                vk.VkDescriptorSetLayoutBinding(binding, kind, count, _ALL)
                for (owner, binding), (kind, count, _) in resources.items()
                if owner == number
            ]
            layouts.append(self.create("DescriptorSetLayout", pBindings=bindings or None))
        sizes = [vk.VkDescriptorPoolSize(kind, count) for kind, count, _ in resources.values()]
        pool = self.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes or None)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        sets = vk.vkAllocateDescriptorSets(self.device, wanted)
        for key, (kind, count, contents) in resources.items():
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[key[0]],
                dstBinding=key[1],
                descriptorCount=count,
                descriptorType=kind,
                **self.descriptor(key, kind, count, contents),
            )
            vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        return layouts, sets

    def pipeline(self, modules, layout, bases, area):
        scene = self.scene
        stages = [
            vk.VkPipelineShaderStageCreateInfo(
                stage=_STAGES[shader.stage],
                module=self.create("ShaderModule", codeSize=len(module), pCode=module),
                pName=shader.entry_points[0].name,
            )
            for shader, module in zip(scene.shaders, modules, strict=True)
        ]
        attributes = [
            vk.VkVertexInputAttributeDescription(location, 0, _FORMATS[base], 16 * index)
            for index, (location, base) in enumerate(scene.attributes.items())
        ]
        topology = vk.VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST
        if any(shader.stage == "tess_eval" for shader in scene.shaders):
            topology = vk.VK_PRIMITIVE_TOPOLOGY_PATCH_LIST
        formats = [_FORMATS[base] for base in bases]
        rendering = vk.VkPipelineRenderingCreateInfo(pColorAttachmentFormats=formats)
        wanted = vk.VkGraphicsPipelineCreateInfo(
            pNext=rendering,
            pStages=stages,
            pVertexInputState=vk.VkPipelineVertexInputStateCreateInfo(
                pVertexBindingDescriptions=[
                    vk.VkVertexInputBindingDescription(0, 16 * len(attributes))
                ],
                pVertexAttributeDescriptions=attributes or None,
            ),
            pInputAssemblyState=vk.VkPipelineInputAssemblyStateCreateInfo(topology=topology),
            pTessellationState=vk.VkPipelineTessellationStateCreateInfo(patchControlPoints=3),
            pViewportState=vk.VkPipelineViewportStateCreateInfo(
                pViewports=[vk.VkViewport(0, 0, SIZE, SIZE, 0, 1)], pScissors=[area]
            ),
            pRasterizationState=vk.VkPipelineRasterizationStateCreateInfo(
                depthClampEnable=True, lineWidth=1.0
            ),
            pMultisampleState=vk.VkPipelineMultisampleStateCreateInfo(rasterizationSamples=1),
            pDepthStencilState=vk.VkPipelineDepthStencilStateCreateInfo(),
            pColorBlendState=vk.VkPipelineColorBlendStateCreateInfo(
                pAttachments=[vk.VkPipelineColorBlendAttachmentState(colorWriteMask=15)]
                * len(bases)
            ),
            layout=layout,
        )
        pipeline = vk.vkCreateGraphicsPipelines(self.device, None, 1, [wanted], None)[0]
        self.cleanup.callback(vk.vkDestroyPipeline, self.device, pipeline, None)
        return pipeline

    def draw(self, modules):
        scene, push = self.scene, bytes(self.scene.push)
        set_layouts, sets = self.descriptor_sets()
        ranges = [vk.VkPushConstantRange(_ALL, 0, len(push))]
        layout = self.create("PipelineLayout", pSetLayouts=set_layouts, pPushConstantRanges=ranges)
        bases = [scene.targets.get(index, "float") for index in range(max(scene.targets) + 1)]
        area = vk.VkRect2D(vk.VkOffset2D(0, 0), vk.VkExtent2D(SIZE, SIZE))
        pipeline = self.pipeline(modules, layout, bases, area)
        targets = [self.image(base, vk.VK_IMAGE_USAGE_COLOR_ATTACHMENT_BIT, SIZE) for base in bases]
        for _, memory in targets:
            memory[:] = BACKGROUND
        attachments = [
            vk.VkRenderingAttachmentInfo(imageView=view, imageLayout=_GENERAL)
            for view, _ in targets
        ]
        rendering = vk.VkRenderingInfo(renderArea=area, layerCount=1, pColorAttachments=attachments)
        vertices, _ = self.buffer(scene.vertices(), vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
        point = vk.VK_PIPELINE_BIND_POINT_GRAPHICS
        with self.commands() as commands:
            vk.vkCmdBeginRendering(commands, rendering)
            vk.vkCmdBindPipeline(commands, point, pipeline)
            vk.vkCmdBindDescriptorSets(commands, point, layout, 0, len(set_layouts), sets, 0, None)
            vk.vkCmdPushConstants(commands, layout, _ALL, 0, len(push), vk.ffi.from_buffer(push))
            vk.vkCmdBindVertexBuffers(commands, 0, 1, [vertices], [0])
            vk.vkCmdDraw(commands, _VERTICES if scene.attributes else 3, 1, 0, 0)
            vk.vkCmdEndRendering(commands)
        return np.array([memory[: SIZE * SIZE * 4].reshape(SIZE, SIZE, 4) for _, memory in targets])
