"""Where a variable lives: a bit set, with Mesa's names."""

from __future__ import annotations

from typing import Final

SYSTEM: Final = 1 << 0
SHADER_IN: Final = 1 << 1
SHADER_OUT: Final = 1 << 2
UNIFORM: Final = 1 << 3  # textures, samplers, acceleration structures and OpenGL's loose uniforms
IMAGE: Final = 1 << 4
UBO: Final = 1 << 5
SSBO: Final = 1 << 6
PUSH_CONST: Final = 1 << 7
CONSTANT: Final = 1 << 8  # a shader record
SHARED: Final = 1 << 9
GLOBAL: Final = 1 << 10  # behind a buffer device address
TASK_PAYLOAD: Final = 1 << 11
SHADER_CALL_DATA: Final = 1 << 12
RAY_HIT_ATTRIB: Final = 1 << 13
SHADER_TEMP: Final = 1 << 14
FUNCTION_TEMP: Final = 1 << 15
OTHER: Final = 1 << 16  # a storage class that we have no model for: every access is volatile

ALL_MODES: Final = (1 << 17) - 1
TEMPORARY: Final = SHADER_TEMP | FUNCTION_TEMP
READ_ONLY: Final = SYSTEM | SHADER_IN | UNIFORM | UBO | PUSH_CONST | CONSTANT
WRITABLE: Final = ALL_MODES & ~READ_ONLY
BUFFER_MEMORY: Final = SSBO | GLOBAL | IMAGE  # each may be a view of the others' bytes

MODE_NAMES: Final = {
    SYSTEM: "system",
    SHADER_IN: "shader_in",
    SHADER_OUT: "shader_out",
    UNIFORM: "uniform",
    IMAGE: "image",
    UBO: "ubo",
    SSBO: "ssbo",
    PUSH_CONST: "push_const",
    CONSTANT: "constant",
    SHARED: "shared",
    GLOBAL: "global",
    TASK_PAYLOAD: "task_payload",
    SHADER_CALL_DATA: "shader_call_data",
    RAY_HIT_ATTRIB: "ray_hit_attrib",
    SHADER_TEMP: "shader_temp",
    FUNCTION_TEMP: "function_temp",
    OTHER: "other",
}
MODES: Final = {name: mode for mode, name in MODE_NAMES.items()}
