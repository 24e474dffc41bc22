"""Made-up buffers and images in the device's own memory, for each binding of a pipeline."""

import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import vulkan as vk

from nirkit.ir.core.layout import aligned
from nirkit.ir.core.types import Image
from nirkit.ir.errors import NirError
from nirkit.tools.gpu.interface import (
    COMBINED,
    INPUT_ATTACHMENT,
    LONE_SAMPLER,
    SAMPLED_IMAGE,
    STORAGE_IMAGE,
    DescriptorBinding,
    HostInterface,
)
from nirkit.tools.gpu.made_up import MadeUp
from nirkit.tools.gpu.objects import Objects, barrier, change_layout
from nirkit.tools.gpu.pipelines import PipelineLayout

_LARGEST_VOLUME, _LARGEST_CUBE = 64, 256  # texels along an edge
_COPY_LAYOUT = vk.VK_IMAGE_LAYOUT_TRANSFER_DST_OPTIMAL
# By the end of SPIR-V's name for a format: the end of Vulkan's, and numpy's letter.
_ENCODINGS = {
    "f": ("SFLOAT", "f"),
    "i": ("SINT", "i"),
    "ui": ("UINT", "u"),
    "": ("UNORM", "u"),
    "Snorm": ("SNORM", "i"),
}
_PACKED_FORMATS = {
    "R11fG11fB10f": vk.VK_FORMAT_B10G11R11_UFLOAT_PACK32,
    "Rgb10A2": vk.VK_FORMAT_A2B10G10R10_UNORM_PACK32,
    "Rgb10a2ui": vk.VK_FORMAT_A2B10G10R10_UINT_PACK32,
}


class _Texel(NamedTuple):
    """A number in 0..1 times `scale` is a channel's value, stored as numpy's `dtype`."""

    format: int
    channels: int
    dtype: str
    scale: float


def _texel_of(image: Image) -> _Texel:
    if image.depth == 1 and image.sampled != 2:
        return _Texel(vk.VK_FORMAT_D16_UNORM, 1, "u2", 0xFFFF)
    if image.format in _PACKED_FORMATS:
        return _Texel(_PACKED_FORMATS[image.format], 1, "u4", 1 << 30)
    usual = {"float": "Rgba16f", "int": "Rgba32i", "uint": "Rgba32ui"}[image.texel.base]
    parts = re.fullmatch(r"(\D+)(\d+)(\D*)", usual if image.format == "Unknown" else image.format)
    assert parts, image.format
    channels, bits, (ending, letter) = parts[1].upper(), int(parts[2]), _ENCODINGS[parts[3]]
    format = getattr(vk, f"VK_FORMAT_{''.join(f'{each}{bits}' for each in channels)}_{ending}")
    dtype = f"{letter}{bits // 8}"
    scale = np.iinfo(dtype).max if "NORM" in ending else 1 if letter == "f" else 4
    return _Texel(format, len(channels), dtype, scale)


class DeviceResources:
    """The elements of an array of descriptors all refer to one resource."""

    def __init__(self, objects: Objects, interface: HostInterface, made_up: MadeUp) -> None:
        if "PhysicalStorageBufferAddresses" in interface.capabilities:
            raise NirError("buffer addresses cannot be made up")
        self._objects = objects
        self._made_up = made_up
        self._constant: list[Callable[[Any], None]] = []  # each records an upload
        self._writable: list[Callable[[Any], None]] = []
        self.push = bytes(made_up.buffer(interface.push_blocks, "push", interface.push_size))
        self.layout = PipelineLayout(objects, interface.bindings, interface.push_size)
        # A lone sampler may meet any of the lone textures.
        self._lone_filter = all(
            self._can_filter(each.image)
            for each in interface.bindings.values()
            if each.kind == SAMPLED_IMAGE and each.image
        )
        self.layout.write({key: self._make(key, each) for key, each in interface.bindings.items()})

    def upload(self, commands: Any) -> None:
        """Fill them; or after the first call, restore those that a shader may have written."""
        barrier(commands)
        for record in self._constant + self._writable:
            record(commands)
        self._constant.clear()
        barrier(commands)

    def _make(self, key: tuple[int, int], binding: DescriptorBinding) -> dict[str, Any]:
        image, kind = binding.image, binding.kind
        if binding.blocks:
            data = self._made_up.buffer(binding.blocks, key, 16)
            data += bytes(aligned(len(data), 16) - len(data))
            limits = self._objects.device.adapter.limits
            most = (
                limits.maxStorageBufferRange if "STORAGE" in kind else limits.maxUniformBufferRange
            )
            whole = vk.VkDescriptorBufferInfo(self._buffer(data, kind), 0, min(len(data), most))
            return {"pBufferInfo": whole}
        if kind == LONE_SAMPLER:
            return {"pImageInfo": vk.VkDescriptorImageInfo(self._sampler(self._lone_filter))}
        if image is None or image.multisampled or kind == INPUT_ATTACHMENT:
            raise NirError(f"{image or 'an acceleration structure'} cannot be made up")
        if image.dim == "Buffer":
            return {"pTexelBufferView": self._texel_buffer(key, kind, image)}
        view, layout = self._image(key, kind, image)
        sampler = None
        if kind == COMBINED:
            sampler = self._sampler(self._can_filter(image), compares=image.depth == 1)
        return {"pImageInfo": vk.VkDescriptorImageInfo(sampler, view, layout)}

    def _staged(self, data: bytes | bytearray) -> Any:
        return self._objects.host_buffer(data, vk.VK_BUFFER_USAGE_TRANSFER_SRC_BIT)[0]

    def _uploads(self, kind: str) -> list[Callable[[Any], None]]:
        return self._writable if "STORAGE" in kind else self._constant

    def _buffer(self, data: bytes | bytearray, kind: str) -> Any:
        usage = getattr(vk, f"VK_BUFFER_USAGE_{kind}_BIT") | vk.VK_BUFFER_USAGE_TRANSFER_DST_BIT
        source, buffer = self._staged(data), self._objects.device_buffer(len(data), usage)
        whole = [vk.VkBufferCopy(0, 0, len(data))]
        self._uploads(kind).append(lambda cmd: vk.vkCmdCopyBuffer(cmd, source, buffer, 1, whole))
        return buffer

    def _texels(self, key: object, texel: _Texel, width: int, rows: int) -> bytes:
        values = self._made_up.texels(key, width, rows, texel.channels)
        return (values * texel.scale).astype(texel.dtype).tobytes()

    def _texel_buffer(self, key: object, kind: str, image: Image) -> Any:
        texel = _texel_of(image)
        self._require(
            image, kind, self._objects.device.format_features(texel.format).bufferFeatures
        )
        most = self._objects.device.adapter.limits.maxTexelBufferElements
        data = self._texels(key, texel, min(math.prod(self._made_up.size), most), 1)
        buffer = self._buffer(data, kind)
        return self._objects.create(
            "BufferView", buffer=buffer, format=texel.format, range=len(data)
        )

    def _image(self, key: object, kind: str, image: Image) -> tuple[Any, int]:
        """Its view, and the layout in which shaders find it."""
        width, height = self._made_up.size
        extents = {
            "1D": [width],
            "2D": [width, height],
            "3D": [min(width, _LARGEST_VOLUME)] * 3,
            "Cube": [min(width, _LARGEST_CUBE)] * 2,
        }
        if image.dim not in extents:
            raise NirError(f"Vulkan has no {image}")
        extent, texel, is_storage = extents[image.dim], _texel_of(image), kind == STORAGE_IMAGE
        self._require(image, STORAGE_IMAGE if is_storage else SAMPLED_IMAGE, self._features(image))
        layers = 6 if image.dim == "Cube" else 2 if image.arrayed else 1
        usage = vk.VK_IMAGE_USAGE_STORAGE_BIT if is_storage else vk.VK_IMAGE_USAGE_SAMPLED_BIT
        usage |= vk.VK_IMAGE_USAGE_TRANSFER_DST_BIT
        view = image.dim.upper() + "_ARRAY" * image.arrayed
        picture = self._objects.picture(texel.format, usage, extent, view, layers)
        source = self._staged(self._texels(key, texel, extent[0], math.prod(extent[1:]) * layers))
        layout = vk.VK_IMAGE_LAYOUT_SHADER_READ_ONLY_OPTIMAL
        if is_storage:
            layout = vk.VK_IMAGE_LAYOUT_GENERAL

        def upload(commands: Any) -> None:
            change_layout(commands, picture, vk.VK_IMAGE_LAYOUT_UNDEFINED, _COPY_LAYOUT)
            regions = [picture.whole]
            vk.vkCmdCopyBufferToImage(commands, source, picture.image, _COPY_LAYOUT, 1, regions)
            change_layout(commands, picture, _COPY_LAYOUT, layout)

        self._uploads(kind).append(upload)
        return picture.view, layout

    def _features(self, image: Image) -> int:
        format = _texel_of(image).format
        return int(self._objects.device.format_features(format).optimalTilingFeatures)

    def _require(self, image: Image, use: str, features: int) -> None:
        if not features & getattr(vk, f"VK_FORMAT_FEATURE_{use}_BIT"):
            raise NirError(f"the device has no {image} in the format {image.format}")

    def _can_filter(self, image: Image) -> bool:
        return bool(self._features(image) & vk.VK_FORMAT_FEATURE_SAMPLED_IMAGE_FILTER_LINEAR_BIT)

    def _sampler(self, linear: bool, compares: bool = False) -> Any:
        filter = vk.VK_FILTER_LINEAR if linear else vk.VK_FILTER_NEAREST
        return self._objects.create(
            "Sampler",
            magFilter=filter,
            minFilter=filter,
            compareEnable=compares,
            compareOp=vk.VK_COMPARE_OP_LESS_OR_EQUAL,
        )
