"""Run a SPIR-V compute shader on lavapipe, Mesa's Vulkan driver for the CPU.

    after = run_compute(module, {0: np.arange(4, dtype=np.float32)}, groups=(4, 1, 1))
    assert after[0].tolist() == [0, 2, 4, 6]

An invalid module may crash the driver, and the tests with it: validate first. This driver is no
judge of NaN or of the sign of zero.
"""

import contextlib
import functools
import glob
import os

import numpy as np
import vulkan as vk

COMPUTE = vk.VK_SHADER_STAGE_COMPUTE_BIT
STORAGE, UNIFORM = vk.VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, vk.VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER
TIMEOUT_NS = 20 * 10**9


@functools.cache
def _device():
    """The device, with every feature that it has, shared by all the tests of a process."""
    drivers = glob.glob("/usr/share/vulkan/icd.d/lvp_icd*.json")
    assert drivers, "lavapipe is missing; Debian's package is mesa-vulkan-drivers"
    os.environ["VK_ICD_FILENAMES"] = os.pathsep.join(drivers)
    os.environ["NODEVICE_SELECT"] = "1"  # that layer looks for a display
    os.environ["MESA_SHADER_CACHE_DISABLE"] = "true"
    application = vk.VkApplicationInfo(apiVersion=vk.VK_MAKE_VERSION(1, 3, 0))
    instance = vk.vkCreateInstance(vk.VkInstanceCreateInfo(pApplicationInfo=application), None)
    physical = vk.vkEnumeratePhysicalDevices(instance)[0]

    features13 = vk.VkPhysicalDeviceVulkan13Features()
    features12 = vk.VkPhysicalDeviceVulkan12Features(pNext=features13)
    features11 = vk.VkPhysicalDeviceVulkan11Features(pNext=features12)
    features = vk.VkPhysicalDeviceFeatures2(pNext=features11)
    vk.lib.vkGetPhysicalDeviceFeatures2(physical, vk.ffi.addressof(features))
    queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=0, pQueuePriorities=[1.0])
    wanted = vk.VkDeviceCreateInfo(pNext=features, pQueueCreateInfos=[queue])
    return vk.vkCreateDevice(physical, wanted, None)


def run_compute(
    module, buffers, groups=(1, 1, 1), uniforms=None, push=None, spec=None, entry="main"
):
    """The storage buffers after one dispatch, each with the shape and dtype that it came with.

    `buffers` (storage) and `uniforms` map a binding of set 0, or a (set, binding) pair, to a numpy
    array or to bytes. `push` is the push constants. `spec` maps a specialisation constant's ID to a
    numpy scalar, or to an int, float or bool of 32 bits.
    """
    with contextlib.ExitStack() as cleanup:
        run = Dispatch(cleanup)
        mapped = {key: run.bind(key, STORAGE, _bytes(data)) for key, data in buffers.items()}
        for key, data in (uniforms or {}).items():
            run.bind(key, UNIFORM, _bytes(data))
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


class Objects:
    """The Vulkan objects of one run, which `cleanup` destroys."""

    def __init__(self, cleanup):
        self.device = _device()
        self.cleanup = cleanup

    def create(self, kind, **fields):
        description = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        handle = getattr(vk, f"vkCreate{kind}")(self.device, description, None)
        self.cleanup.callback(getattr(vk, f"vkDestroy{kind}"), self.device, handle, None)
        return handle

    def back(self, kind, handle):
        """Give a "Buffer" or an "Image" its memory, and return that mapped."""
        size = getattr(vk, f"vkGet{kind}MemoryRequirements")(self.device, handle).size
        # lavapipe has one memory type, which the host can see.
        wanted = vk.VkMemoryAllocateInfo(allocationSize=size, memoryTypeIndex=0)
        memory = vk.vkAllocateMemory(self.device, wanted, None)
        self.cleanup.callback(vk.vkFreeMemory, self.device, memory, None)
        getattr(vk, f"vkBind{kind}Memory")(self.device, handle, memory, 0)
        return memoryview(vk.vkMapMemory(self.device, memory, 0, size, 0))

    def buffer(self, data, usage=0):
        """A buffer that holds `data`, and its mapped memory."""
        usage |= vk.VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | vk.VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT
        buffer = self.create("Buffer", size=len(data), usage=usage)
        mapped = self.back("Buffer", buffer)[: len(data)]
        mapped[:] = data
        return buffer, mapped

    @contextlib.contextmanager
    def commands(self):
        """A command buffer to fill, which has run when the block ends."""
        pool = self.create("CommandPool", queueFamilyIndex=0)
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(self.device, wanted)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        yield commands
        vk.vkEndCommandBuffer(commands)
        done = self.create("Fence")
        work = vk.VkSubmitInfo(pCommandBuffers=[commands])
        vk.vkQueueSubmit(vk.vkGetDeviceQueue(self.device, 0, 0), 1, [work], done)
        try:
            vk.vkWaitForFences(self.device, 1, [done], True, TIMEOUT_NS)
        except vk.VkTimeout:
            self.cleanup.pop_all()  # the driver is still using all of it
            _device.cache_clear()
            raise AssertionError("the shader did not finish") from None


class Dispatch(Objects):
    def __init__(self, cleanup):
        super().__init__(cleanup)
        self.bindings = []

    def bind(self, key, kind, data):
        """A buffer that holds `data`; returns its mapped memory."""
        buffer, mapped = self.buffer(data)
        set_number, binding = key if isinstance(key, tuple) else (0, key)
        whole = vk.VkDescriptorBufferInfo(buffer=buffer, offset=0, range=len(data))
        self.bindings.append((set_number, binding, kind, whole))
        return mapped

    def set_layouts(self):
        sets = [[] for _ in range(1 + max(binding[0] for binding in self.bindings))]
        for set_number, binding, kind, _ in self.bindings:
            sets[set_number].append(
                vk.VkDescriptorSetLayoutBinding(
                    binding=binding, descriptorType=kind, descriptorCount=1, stageFlags=COMPUTE
                )
            )
        return [self.create("DescriptorSetLayout", pBindings=each or None) for each in sets]

    def descriptor_sets(self, layouts):
        sizes = [
            vk.VkDescriptorPoolSize(type=kind, descriptorCount=len(self.bindings))
            for kind in (STORAGE, UNIFORM)
        ]
        pool = self.create("DescriptorPool", maxSets=len(layouts), pPoolSizes=sizes)
        wanted = vk.VkDescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=layouts)
        sets = vk.vkAllocateDescriptorSets(self.device, wanted)
        for set_number, binding, kind, whole in self.bindings:
            write = vk.VkWriteDescriptorSet(
                dstSet=sets[set_number],
                dstBinding=binding,
                descriptorCount=1,
                descriptorType=kind,
                **{"pBufferInfo" if kind in (STORAGE, UNIFORM) else "pImageInfo": [whole]},
            )
            vk.vkUpdateDescriptorSets(self.device, 1, [write], 0, None)
        return sets

    def pipeline(self, module, entry, spec, layout):
        values, entries = b"", []
        for spec_id, value in spec.items():
            data = _bytes(value)
            entries.append(vk.VkSpecializationMapEntry(spec_id, len(values), len(data)))
            values += data
        constants = vk.VkSpecializationInfo(
            pMapEntries=entries or None, dataSize=len(values), pData=vk.ffi.from_buffer(values)
        )
        stage = vk.VkPipelineShaderStageCreateInfo(
            stage=COMPUTE,
            module=self.create("ShaderModule", codeSize=len(module), pCode=module),
            pName=entry,
            pSpecializationInfo=constants,
        )
        wanted = vk.VkComputePipelineCreateInfo(stage=stage, layout=layout)
        pipeline = vk.vkCreateComputePipelines(self.device, vk.VK_NULL_HANDLE, 1, [wanted], None)[0]
        self.cleanup.callback(vk.vkDestroyPipeline, self.device, pipeline, None)
        return pipeline

    def prepare(self, module, entry, spec, push, groups):
        """A function that dispatches the shader, and waits for it."""
        set_layouts = self.set_layouts()
        sets = self.descriptor_sets(set_layouts)
        ranges = [vk.VkPushConstantRange(COMPUTE, 0, len(push))] if push else None
        layout = self.create("PipelineLayout", pSetLayouts=set_layouts, pPushConstantRanges=ranges)
        pipeline = self.pipeline(module, entry, spec, layout)
        point = vk.VK_PIPELINE_BIND_POINT_COMPUTE

        def dispatch():
            with self.commands() as commands:
                vk.vkCmdBindPipeline(commands, point, pipeline)
                vk.vkCmdBindDescriptorSets(
                    commands, point, layout, 0, len(set_layouts), sets, 0, None
                )
                if push:
                    data = vk.ffi.from_buffer(push)
                    vk.vkCmdPushConstants(commands, layout, COMPUTE, 0, len(push), data)
                vk.vkCmdDispatch(commands, *groups)

        return dispatch
