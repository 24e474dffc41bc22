"""The names of target environments, as Khronos's tools spell them."""

from __future__ import annotations

from typing import Final, NamedTuple


class TargetEnvironment(NamedTuple):
    """`newest` is a version word. `client` is the nearest that GLSL can be compiled for."""

    newest: int
    client: str


ENVIRONMENTS: Final = {
    "vulkan1.0": TargetEnvironment(0x10000, "vulkan1.0"),
    "vulkan1.1": TargetEnvironment(0x10300, "vulkan1.1"),
    "vulkan1.1spv1.4": TargetEnvironment(0x10400, "vulkan1.1spv1.4"),
    "vulkan1.2": TargetEnvironment(0x10500, "vulkan1.2"),
    "vulkan1.3": TargetEnvironment(0x10600, "vulkan1.3"),
    "vulkan1.4": TargetEnvironment(0x10600, "vulkan1.3"),  # glslang 12 does not know the name
    "spv1.0": TargetEnvironment(0x10000, "vulkan1.0"),
    "spv1.1": TargetEnvironment(0x10100, "vulkan1.0"),
    "spv1.2": TargetEnvironment(0x10200, "vulkan1.0"),
    "spv1.3": TargetEnvironment(0x10300, "vulkan1.1"),
    "spv1.4": TargetEnvironment(0x10400, "vulkan1.1spv1.4"),
    "spv1.5": TargetEnvironment(0x10500, "vulkan1.2"),
    "spv1.6": TargetEnvironment(0x10600, "vulkan1.3"),
    **{
        f"opengl{version}": TargetEnvironment(0x10000, "opengl")
        for version in ("", "4.0", "4.1", "4.2", "4.3", "4.5")
    },
}
