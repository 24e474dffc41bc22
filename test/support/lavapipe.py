"""Run a SPIR-V compute shader on lavapipe, Mesa's Vulkan driver for the CPU.

    after = run_compute(module, {0: np.arange(4, dtype=np.float32)}, groups=(4, 1, 1))
    assert after[0].tolist() == [0, 2, 4, 6]

An invalid module may crash the driver, and the tests with it: validate first. This driver is no
judge of NaN or of the sign of zero.
"""

import functools
import glob
import os

import numpy as np
import vulkan as vk

from nirkit.tools.gpu.device import Device, list_adapters
from nirkit.tools.gpu.interface import COMBINED, STORAGE_BUFFER, UNIFORM_BUFFER, DescriptorBinding
from nirkit.tools.gpu.objects import Objects, change_layout
from nirkit.tools.gpu.pipelines import PipelineLayout, StageCode, compute_pipeline, rgba_format

TIMEOUT_NS = 20 * 10**9


def driver_environment(name):
    """The variables that make the loader offer only Mesa's driver "lvp", or "radeon"."""
    drivers = glob.glob(f"/usr/share/vulkan/icd.d/{name}_icd*.json")
    assert drivers, f"the {name} driver is missing; Debian's package is mesa-vulkan-drivers"
    return {
        "VK_ICD_FILENAMES": os.pathsep.join(drivers),
        "NODEVICE_SELECT": "1",  # that layer looks for a display
        "MESA_SHADER_CACHE_DISABLE": "true",
    }


@functools.cache
def _device():
    os.environ.update(driver_environment("lvp"))
    return Device(list_adapters()[0], robust=True)


def new_objects():
    """On a device that all the tests of a process share, until a shader hangs it."""
    if _device().is_stuck:
        _device.cache_clear()
    return Objects(_device(), TIMEOUT_NS)


def run_compute(
    module, buffers, groups=(1, 1, 1), uniforms=None, push=None, spec=None, entry="main"
):
    """The storage buffers after one dispatch, each with the shape and dtype that it came with.

    `buffers` (storage) and `uniforms` map a binding of set 0, or a (set, binding) pair, to a numpy
    array or to bytes. `push` is the push constants. `spec` maps a specialisation constant's ID to a
    numpy scalar, or to an int, float or bool of 32 bits.
    """
    with new_objects() as objects:
        run = Dispatch(objects)
        mapped = {key: run.bind(key, STORAGE_BUFFER, _bytes(data)) for key, data in buffers.items()}
        for key, data in (uniforms or {}).items():
            run.bind(key, UNIFORM_BUFFER, _bytes(data))
        run.prepare(module, entry, spec or {}, b"" if push is None else _bytes(push), groups)()
        return {key: _like(buffers[key], bytes(memory)) for key, memory in mapped.items()}


def _bytes(value):
    if isinstance(value, bytes):
        return value
    if type(value) is float:
        return np.float32(value).tobytes()
    if type(value) in (int, bool):
        return np.uint32(value & 0xFFFFFFFF).tobytes()
    return value.tobytes()


def _like(original, data):
    if isinstance(original, bytes):
        return data
    return np.frombuffer(data, original.dtype).reshape(original.shape).copy()


class Dispatch:
    """A compute shader's inputs, as the test gives them."""

    def __init__(self, objects):
        self.objects = objects
        self.bindings, self.descriptors = {}, {}

    def _describe(self, key, kind, **descriptor):
        key = key if isinstance(key, tuple) else (0, key)
        self.bindings[key], self.descriptors[key] = DescriptorBinding(kind, 1), descriptor

    def bind(self, key, kind, data):
        """A buffer that holds `data`; returns its mapped memory."""
        buffer, mapped = self.objects.host_buffer(data, getattr(vk, f"VK_BUFFER_USAGE_{kind}_BIT"))
        self._describe(key, kind, pBufferInfo=vk.VkDescriptorBufferInfo(buffer, 0, len(data)))
        return mapped

    def bind_texture(self, key, texels):
        """`texels` has 32-bit floats by row, column and four channels. They are filtered."""
        objects, general = self.objects, vk.VK_IMAGE_LAYOUT_GENERAL
        usage = vk.VK_IMAGE_USAGE_SAMPLED_BIT | vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        picture = objects.picture(rgba_format("float"), usage, texels.shape[1::-1])
        source, _ = objects.host_buffer(texels.tobytes(), vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)
        with objects.commands() as commands:
            change_layout(commands, picture, vk.VK_IMAGE_LAYOUT_UNDEFINED, general)
            vk.vkCmdCopyBufferToImage(commands, source, picture.image, general, 1, [picture.whole])
        linear = vk.VK_FILTER_LINEAR
        sampler = objects.create("Sampler", magFilter=linear, minFilter=linear)
        image = vk.VkDescriptorImageInfo(sampler, picture.view, general)
        self._describe(key, COMBINED, pImageInfo=image)

    def prepare(self, module, entry, spec, push, groups):
        """A function that dispatches the shader, and waits for it."""
        values, entries = b"", []
        for spec_id, value in spec.items():
            data = _bytes(value)
            entries.append(vk.VkSpecializationMapEntry(spec_id, len(values), len(data)))
            values += data
        constants = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=len(values), pData=vk.ffi.from_buffer(values)
        )
        layout = PipelineLayout(self.objects, self.bindings, len(push))
        layout.write(self.descriptors)
        pipeline = compute_pipeline(
            layout, StageCode("compute", module, entry), constants=constants
        )

        def dispatch():
            with self.objects.commands() as commands:
                layout.bind(commands, pipeline, True, push)
                vk.vkCmdDispatch(commands, *groups)

        return dispatch
