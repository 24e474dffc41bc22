"""Vulkan objects that live as long as one job: buffers, images, and commands that use them.

A structure of the bindings keeps alive only what it points to directly. So one that holds pointers
itself must stay in a variable until the call that reads it.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import vulkan as vk

from nirkit.ir.errors import NirError
from nirkit.tools.gpu.device import Device

_HOST = vk.VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.VK_MEMORY_PROPERTY_HOST_COHERENT_BIT
_LOCAL = vk.VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT
_ORDINARY = _HOST | _LOCAL | vk.VK_MEMORY_PROPERTY_HOST_CACHED_BIT
_ALL_COMMANDS = vk.VK_PIPELINE_STAGE_ALL_COMMANDS_BIT
_ANY_ACCESS = vk.VK_ACCESS_MEMORY_READ_BIT | vk.VK_ACCESS_MEMORY_WRITE_BIT
_FOREVER = (1 << 64) - 1


class Picture(NamedTuple):
    """An image with its view. `whole` is the region that copies all of it to or from a buffer."""

    image: Any
    view: Any
    subresources: Any
    whole: Any


def choose_memory_type(types: Sequence[int], allowed: int, on_host: bool) -> int:
    """`allowed` has a bit for each index. Vulkan lists the plainest and fastest types first."""
    usable = [n for n, flags in enumerate(types) if allowed >> n & 1 and not flags & ~_ORDINARY]
    wanted = _HOST if on_host else _LOCAL
    if found := [n for n in usable if types[n] & wanted == wanted] or ([] if on_host else usable):
        return found[0]
    raise NirError("the device has no suitable type of memory")


class Objects(contextlib.ExitStack):
    """Destroys what it made when its block ends. It waits `timeout_ns` for commands to run."""

    def __init__(self, device: Device, timeout_ns: int = _FOREVER) -> None:
        super().__init__()
        self.device = device
        self.timeout_ns = timeout_ns

    def __exit__(self, *_: Any) -> None:
        if not self.device.is_stuck:  # or the driver is still using all of it
            super().__exit__(None, None, None)

    def create(self, kind: str, **fields: Any) -> Any:
        description = getattr(vk, f"Vk{kind}CreateInfo")(**fields)
        return self.own(kind, getattr(vk, f"vkCreate{kind}")(self.device.handle, description, None))

    def own(self, kind: str, handle: Any) -> Any:
        self.callback(getattr(vk, f"vkDestroy{kind}"), self.device.handle, handle, None)
        return handle

    def host_buffer(self, data: bytes | bytearray, usage: int) -> tuple[Any, memoryview]:
        """A buffer that holds `data`, and its mapped memory."""
        buffer = self.create("Buffer", size=len(data), usage=usage)
        memory = self._back("Buffer", buffer, on_host=True)
        mapped = memoryview(vk.vkMapMemory(self.device.handle, memory, 0, len(data), 0))
        mapped[:] = data
        return buffer, mapped

    def device_buffer(self, size: int, usage: int) -> Any:
        buffer = self.create("Buffer", size=size, usage=usage)
        self._back("Buffer", buffer, on_host=False)
        return buffer

    def picture(
        self, format: int, usage: int, extent: Sequence[int], view: str = "2D", layers: int = 1
    ) -> Picture:
        """`view` is the end of the name of a view type, such as "CUBE_ARRAY"."""
        is_cube = view.startswith("CUBE")
        size = vk.VkExtent3D(*(*extent, 1, 1)[:3])
        image = self.create(
            "Image",
            flags=vk.VK_IMAGE_CREATE_CUBE_COMPATIBLE_BIT * is_cube,
            imageType=getattr(vk, f"VK_IMAGE_TYPE_{'2D' if is_cube else view[:2]}"),
            format=format,
            extent=size,
            mipLevels=1,
            arrayLayers=layers,
            samples=1,
            tiling=vk.VK_IMAGE_TILING_OPTIMAL,
            usage=usage,
        )
        self._back("Image", image, on_host=False)
        is_depth = format == vk.VK_FORMAT_D16_UNORM
        aspect = vk.VK_IMAGE_ASPECT_DEPTH_BIT if is_depth else vk.VK_IMAGE_ASPECT_COLOR_BIT
        subresources = vk.VkImageSubresourceRange(aspect, 0, 1, 0, layers)
        handle = self.create(
            "ImageView",
            image=image,
            viewType=getattr(vk, f"VK_IMAGE_VIEW_TYPE_{view}"),
            format=format,
            subresourceRange=subresources,
        )
        all_layers = vk.VkImageSubresourceLayers(aspect, 0, 0, layers)
        whole = vk.VkBufferImageCopy(imageSubresource=all_layers, imageExtent=size)
        return Picture(image, handle, subresources, whole)

    def _back(self, kind: str, handle: Any, on_host: bool) -> Any:
        device = self.device.handle
        needs = getattr(vk, f"vkGet{kind}MemoryRequirements")(device, handle)
        index = choose_memory_type(self.device.memory_types, needs.memoryTypeBits, on_host)
        wanted = vk.VkMemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=index)
        memory = vk.vkAllocateMemory(device, wanted, None)
        self.callback(vk.vkFreeMemory, device, memory, None)
        getattr(vk, f"vkBind{kind}Memory")(device, handle, memory, 0)
        return memory

    @contextlib.contextmanager
    def commands(self) -> Iterator[Any]:
        """A command buffer to fill. After the block it has run, and the host sees its writes."""
        device = self.device.handle
        pool = self.create("CommandPool", queueFamilyIndex=self.device.adapter.family)
        wanted = vk.VkCommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
        commands = vk.vkAllocateCommandBuffers(device, wanted)[0]
        vk.vkBeginCommandBuffer(commands, vk.VkCommandBufferBeginInfo())
        yield commands
        barrier(commands, vk.VK_PIPELINE_STAGE_HOST_BIT, vk.VK_ACCESS_HOST_READ_BIT)
        vk.vkEndCommandBuffer(commands)
        done = self.create("Fence")
        work = vk.VkSubmitInfo(pCommandBuffers=[commands])
        vk.vkQueueSubmit(self.device.queue, 1, [work], done)
        try:
            vk.vkWaitForFences(device, 1, [done], True, self.timeout_ns)
        except vk.VkTimeout:
            self.device.is_stuck = True
            raise NirError("the shader did not finish") from None


def barrier(commands: Any, stage: int = _ALL_COMMANDS, access: int = _ANY_ACCESS) -> None:
    """What follows waits for all earlier commands, and sees their writes."""
    memory = vk.VkMemoryBarrier(srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT, dstAccessMask=access)
    vk.vkCmdPipelineBarrier(commands, _ALL_COMMANDS, stage, 0, 1, [memory], 0, None, 0, None)


def change_layout(commands: Any, picture: Picture, old: int, new: int) -> None:
    change = vk.VkImageMemoryBarrier(
        srcAccessMask=vk.VK_ACCESS_MEMORY_WRITE_BIT,
        dstAccessMask=_ANY_ACCESS,
        oldLayout=old,
        newLayout=new,
        image=picture.image,
        subresourceRange=picture.subresources,
    )
    stage = _ALL_COMMANDS
    vk.vkCmdPipelineBarrier(commands, stage, stage, 0, 0, None, 0, None, 1, [change])
