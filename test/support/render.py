"""Draw seeded triangles with a graphics pipeline on lavapipe.

    scene = Scene([vertex, fragment])
    assert differing_share(scene.draw([vertex, fragment]), scene.draw(changed)) == 0

The modules are SPIR-V, and must be valid. A scene makes up all that its modules ask for: matrices
near the identity, smooth textures, and small positive numbers.
"""

import numpy as np
import vulkan as vk

import nirkit
from nirkit.tools.gpu.interface import HostInterface
from nirkit.tools.gpu.made_up import MadeUp
from nirkit.tools.gpu.objects import change_layout
from nirkit.tools.gpu.pipelines import TARGET_LAYOUT, RenderPass, StageCode
from nirkit.tools.gpu.resources import DeviceResources
from support.lavapipe import new_objects

SIZE = 48
BACKGROUND = 0x4B000000  # the bits of each channel of a pixel that nothing was drawn on
_VERTICES = 24
_TEXELS = 16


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
        self.shaders = [nirkit.load(module) for module in modules]
        self.interface = HostInterface(self.shaders)
        self.made_up = MadeUp((_TEXELS, _TEXELS), seed)

    def vertices(self):
        columns = []
        for location, base in self.interface.attributes.items():
            values = self.made_up.random("attribute", location).uniform(-1, 1, (_VERTICES, 4))
            values[:, 3] = 1
            if location:  # the first is likely to be a position, and the others to lie in 0..1
                values = np.abs(values)
            columns.append((values if base == "float" else values > 0.5).astype(f"{base}32"))
        return np.hstack([each.view(np.uint32) for each in columns]).tobytes() if columns else b"0"

    def draw(self, modules):
        """The bits of each target, row, column and channel. The modules go in the scene's order."""
        codes = [
            StageCode(shader.stage, module, shader.entry_points[0].name)
            for shader, module in zip(self.shaders, modules, strict=True)
        ]
        attributes = self.interface.attributes
        with new_objects() as objects:
            resources = DeviceResources(objects, self.interface, self.made_up)
            render_pass = RenderPass(objects, self.interface, (SIZE, SIZE))
            pipeline = render_pass.pipeline(resources.layout, codes, attributes)
            vertices, _ = objects.host_buffer(self.vertices(), vk.VK_BUFFER_USAGE_VERTEX_BUFFER_BIT)
            with objects.commands() as commands:
                resources.upload(commands)
                render_pass.begin(commands, BACKGROUND)
                resources.layout.bind(commands, pipeline, False, resources.push)
                vk.vkCmdBindVertexBuffers(commands, 0, 1, [vertices], [0])
                vk.vkCmdDraw(commands, _VERTICES if attributes else 3, 1, 0, 0)
                vk.vkCmdEndRenderPass(commands)
                copies = [_read_back(objects, commands, each) for each in render_pass.targets]
            return np.array(
                [np.frombuffer(each, np.uint32).reshape(SIZE, SIZE, 4) for each in copies]
            )


def _read_back(objects, commands, target):
    """Memory that holds the target's pixels once the commands have run."""
    usage, layout = vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT, vk.VK_IMAGE_LAYOUT_TRANSFER_SRC_OPTIMAL
    buffer, mapped = objects.host_buffer(bytes(SIZE * SIZE * 16), usage)
    change_layout(commands, target, TARGET_LAYOUT, layout)
    vk.vkCmdCopyImageToBuffer(commands, target.image, layout, buffer, 1, [target.whole])
    return mapped
