"""Choose a Vulkan device, and open it with all that it offers to shaders."""

import functools
import os
from collections.abc import Iterable
from typing import Any

from nirkit.ir.errors import NirError

try:
    import vulkan as vk
except ImportError:
    raise NirError("this needs Vulkan's bindings: install nirkit's extra 'vulkan'") from None
except OSError:
    raise NirError("this needs the Vulkan loader; Debian's package is libvulkan1") from None

STATISTICS = "VK_KHR_pipeline_executable_properties"
VULKAN_ERRORS = (vk.VkError, vk.VkException)  # the second is for results such as a timeout

_VULKAN_1_2, _VULKAN_1_3 = (vk.VK_MAKE_VERSION(1, minor, 0) for minor in (2, 3))
_DRAWS_AND_DISPATCHES = vk.VK_QUEUE_GRAPHICS_BIT | vk.VK_QUEUE_COMPUTE_BIT
_PREFERRED_TYPES = [
    vk.VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU,
    vk.VK_PHYSICAL_DEVICE_TYPE_OTHER,
    vk.VK_PHYSICAL_DEVICE_TYPE_CPU,
]
# Enabled where the device has them, each with the structure of its features, if there is one.
_EXTENSIONS = {
    STATISTICS: "PipelineExecutablePropertiesFeaturesKHR",
    "VK_KHR_portability_subset": "PortabilitySubsetFeaturesKHR",
    "VK_KHR_acceleration_structure": "AccelerationStructureFeaturesKHR",
    "VK_KHR_cooperative_matrix": "CooperativeMatrixFeaturesKHR",
    "VK_KHR_deferred_host_operations": "",
    "VK_KHR_fragment_shader_barycentric": "FragmentShaderBarycentricFeaturesKHR",
    "VK_KHR_fragment_shading_rate": "FragmentShadingRateFeaturesKHR",
    "VK_KHR_ray_query": "RayQueryFeaturesKHR",
    "VK_KHR_shader_clock": "ShaderClockFeaturesKHR",
    "VK_KHR_shader_non_semantic_info": "",
    "VK_KHR_workgroup_memory_explicit_layout": "WorkgroupMemoryExplicitLayoutFeaturesKHR",
    "VK_EXT_fragment_shader_interlock": "FragmentShaderInterlockFeaturesEXT",
    "VK_EXT_robustness2": "Robustness2FeaturesEXT",
    "VK_EXT_shader_atomic_float": "ShaderAtomicFloatFeaturesEXT",
    "VK_EXT_shader_atomic_float2": "ShaderAtomicFloat2FeaturesEXT",
    "VK_EXT_shader_image_atomic_int64": "ShaderImageAtomicInt64FeaturesEXT",
    "VK_EXT_shader_stencil_export": "",
    "VK_EXT_shader_subgroup_ballot": "",
    "VK_EXT_shader_subgroup_vote": "",
}
# The feature that each of these SPIR-V capabilities needs. A driver need not check.
_FEATURES_OF_CAPABILITIES = {
    "Float16": "shaderFloat16",
    "Float64": "shaderFloat64",
    "Int8": "shaderInt8",
    "Int16": "shaderInt16",
    "Int64": "shaderInt64",
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
    "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
    "StorageInputOutput16": "storageInputOutput16",
    "ImageCubeArray": "imageCubeArray",
    "SampledCubeArray": "imageCubeArray",
    "PhysicalStorageBufferAddresses": "bufferDeviceAddress",
    "VulkanMemoryModel": "vulkanMemoryModel",
    "CooperativeMatrixKHR": "cooperativeMatrix",
    "FragmentBarycentricKHR": "fragmentShaderBarycentric",
    "RayQueryKHR": "rayQuery",
}


class Adapter:
    """A physical device. `family` is its first queue family that both draws and dispatches."""

    def __init__(self, handle: Any) -> None:
        self.handle = handle
        self.properties = vk.vkGetPhysicalDeviceProperties(handle)
        self.name: str = self.properties.deviceName
        self.limits = self.properties.limits
        listed = vk.vkEnumerateDeviceExtensionProperties(handle, None)
        self.extensions = {each.extensionName for each in listed}
        self.family, self.timestamp_bits = -1, 0
        for index, each in enumerate(vk.vkGetPhysicalDeviceQueueFamilyProperties(handle)):
            if each.queueFlags & _DRAWS_AND_DISPATCHES == _DRAWS_AND_DISPATCHES:
                self.family, self.timestamp_bits = index, each.timestampValidBits
                break

    @property
    def description(self) -> str:
        """Its name, and its driver's name and version."""
        driver = vk.VkPhysicalDeviceDriverProperties()
        vk.vkGetPhysicalDeviceProperties2(self.handle, vk.VkPhysicalDeviceProperties2(pNext=driver))
        parts = (vk.ffi.string(each).decode() for each in (driver.driverName, driver.driverInfo))
        return f"{self.name}, {' '.join(parts)}"

    def shortcoming(self, timing: bool) -> str:
        """Why it cannot time shaders, or else report statistics. Empty if it can."""
        if self.properties.apiVersion < _VULKAN_1_2:
            return "is older than Vulkan 1.2"
        if self.family < 0:
            return "has no queue for both graphics and compute"
        if not timing:
            lack = f"reports no statistics: it lacks {STATISTICS}"
            return "" if STATISTICS in self.extensions else lack
        if "RADV" in self.name and os.environ.get("RADV_FORCE_FAMILY"):
            return "only compiles, since RADV_FORCE_FAMILY is set"
        return "" if self.timestamp_bits else "has no timestamp queries"


def list_adapters() -> list[Adapter]:
    portability = "VK_KHR_portability_enumeration"  # without it, the loader hides MoltenVK
    try:
        offered = {each.extensionName for each in vk.vkEnumerateInstanceExtensionProperties(None)}
        application = vk.VkApplicationInfo(apiVersion=_VULKAN_1_3)
        wanted = vk.VkInstanceCreateInfo(
            flags=vk.VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR * (portability in offered),
            pApplicationInfo=application,
            ppEnabledExtensionNames=[portability] if portability in offered else None,
        )
        handles = vk.vkEnumeratePhysicalDevices(vk.vkCreateInstance(wanted, None))
    except VULKAN_ERRORS:
        handles = []
    if not len(handles):
        raise NirError("there is no Vulkan device; is a driver installed?")
    return [Adapter(handle) for handle in handles]


def choose_adapter(wanted: str, timing: bool) -> Adapter:
    """The best that can do the job. `wanted` is a number, or a part of a name, or empty."""
    adapters = list_adapters()
    named = [each for each in adapters if wanted.lower() in each.name.lower()]
    if wanted.isdecimal() and int(wanted) < len(adapters):
        named = [adapters[int(wanted)]]
    if able := [each for each in named if not each.shortcoming(timing)]:
        return min(able, key=lambda each: _PREFERRED_TYPES.index(each.properties.deviceType))
    error = NirError(
        f"{named[0].name} {named[0].shortcoming(timing)}"
        if named
        else f"no Vulkan device matches '{wanted}'"
    )
    error.notes = [f"note: device {number} is {each.name}" for number, each in enumerate(adapters)]
    raise error


class Device:
    """A `robust` one checks bounds. That makes any input safe, and changes the machine code."""

    def __init__(self, adapter: Adapter, robust: bool) -> None:
        self.adapter = adapter
        extensions = [name for name in _EXTENSIONS if name in adapter.extensions]
        names = ["Vulkan11Features", "Vulkan12Features"]
        names += ["Vulkan13Features"] * (adapter.properties.apiVersion >= _VULKAN_1_3)
        names += [_EXTENSIONS[name] for name in extensions if _EXTENSIONS[name]]
        chain: list[Any] = []
        for name in [*names, "Features2"]:
            chain.append(getattr(vk, f"VkPhysicalDevice{name}")(pNext=chain[-1] if chain else None))
        vk.vkGetPhysicalDeviceFeatures2(adapter.handle, chain[-1])
        self.features: set[str] = set()
        for part in [*chain[:-1], chain[-1].features]:
            for name, _ in vk.ffi.typeof(part).fields:
                is_for_tools = "CaptureReplay" in name or name == "protectedMemory"
                if is_for_tools or (name.startswith("robust") and not robust):
                    setattr(part, name, False)
                elif name not in ("sType", "pNext") and getattr(part, name):
                    self.features.add(name)
        queue = vk.VkDeviceQueueCreateInfo(queueFamilyIndex=adapter.family, pQueuePriorities=[1.0])
        wanted = vk.VkDeviceCreateInfo(
            pNext=chain[-1], pQueueCreateInfos=[queue], ppEnabledExtensionNames=extensions or None
        )
        self.handle = vk.vkCreateDevice(adapter.handle, wanted, None)
        self.queue = vk.vkGetDeviceQueue(self.handle, adapter.family, 0)
        self.is_stuck = False  # work that never finished is still on its queue

    def check_support(self, capabilities: Iterable[str], spirv_version: int) -> None:
        if spirv_version >= 0x10600 and self.adapter.properties.apiVersion < _VULKAN_1_3:
            raise NirError("SPIR-V 1.6 needs Vulkan 1.3, which the device lacks")
        for capability in sorted(capabilities):
            feature = _FEATURES_OF_CAPABILITIES.get(capability)
            if feature and feature not in self.features:
                raise NirError(
                    f"the capability {capability} needs {feature}, which the device lacks"
                )

    @functools.cached_property
    def memory_types(self) -> list[int]:
        """The property flags of each."""
        memory = vk.vkGetPhysicalDeviceMemoryProperties(self.adapter.handle)
        return [memory.memoryTypes[index].propertyFlags for index in range(memory.memoryTypeCount)]

    def format_features(self, format: int) -> Any:
        return vk.vkGetPhysicalDeviceFormatProperties(self.adapter.handle, format)
