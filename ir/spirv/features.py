"""What a shader's SPIR-V may use: the capabilities that it states, or any if it states none."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.shader import Shader

# Capabilities and extensions that bring a capability with them.
_GRANTS: Final = {
    "Int64Atomics": "Int64",
    "SPV_AMD_gpu_shader_half_float": "Float16",
    "SPV_AMD_gpu_shader_int16": "Int16",
    "DemoteToHelperInvocationEXT": "DemoteToHelperInvocation",
    "PhysicalStorageBufferAddressesEXT": "PhysicalStorageBufferAddresses",
}
# Each allows a type of this size to be declared, loaded, converted and stored, and no more.
_STORAGE: Final = {
    "StorageBuffer8BitAccess": 8,
    "UniformAndStorageBuffer8BitAccess": 8,
    "StoragePushConstant8": 8,
    "WorkgroupMemoryExplicitLayout8BitAccessKHR": 8,
    "StorageBuffer16BitAccess": 16,
    "StorageUniformBufferBlock16": 16,
    "UniformAndStorageBuffer16BitAccess": 16,
    "StorageUniform16": 16,
    "StoragePushConstant16": 16,
    "StorageInputOutput16": 16,
    "WorkgroupMemoryExplicitLayout16BitAccessKHR": 16,
}


def arithmetic_capability(base: str, bit_size: int) -> str:
    """What it takes to compute with a type that does not have 32 bits."""
    return f"{'Float' if base == 'float' else 'Int'}{bit_size}"


class Features:
    """Stated features are frozen: a device that runs the input may lack any other."""

    def __init__(self, shader: Shader) -> None:
        stated = shader.environment
        self.is_open = stated is None
        names = [] if stated is None else stated.capabilities + stated.extensions
        self._names = {*names, *[_GRANTS[name] for name in names if name in _GRANTS]}
        self._stored = {_STORAGE[name] for name in names if name in _STORAGE}
        # Whether a cross-compiler may be asked for GLSL ES 1.00, which lacks much that SPIR-V has.
        self.may_reach_webgl = (
            stated is not None
            and set(stated.capabilities) <= {"Shader", "Matrix"}
            and all([entry.stage in ("vertex", "fragment") for entry in shader.entry_points])
        )

    def allows(self, capability: str) -> bool:
        return self.is_open or capability in self._names

    def computes(self, base: str, bit_size: int) -> bool:
        """Whether there is arithmetic on "float", or else on integers, of this size."""
        return bit_size in (1, 32) or self.allows(arithmetic_capability(base, bit_size))

    def stores(self, bit_size: int) -> bool:
        """Whether it states a capability for keeping 8 or 16-bit types in buffers."""
        return bit_size in self._stored
