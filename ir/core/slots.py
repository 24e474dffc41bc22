"""Mesa's names for input and output slots and for system values, to and from SPIR-V's terms.

A variable holds a `builtin`, or a `location` and `component`. A slot that SPIR-V has no word for,
such as VARYING_SLOT_COL0, is kept by name in `slot`.
"""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import Numeric, Struct, without_arrays


def _table(prefix: str, pairs: str) -> dict[str, str]:
    return {prefix + pair.split("=")[0]: pair.split("=")[1] for pair in pairs.split()}


SYSTEM_VALUES: Final = _table(
    "SYSTEM_VALUE_",
    """VERTEX_ID=VertexIndex INSTANCE_INDEX=InstanceIndex INSTANCE_ID=InstanceId
    FIRST_VERTEX=BaseVertex BASE_INSTANCE=BaseInstance DRAW_ID=DrawIndex VIEW_INDEX=ViewIndex
    DEVICE_INDEX=DeviceIndex INVOCATION_ID=InvocationId PRIMITIVE_ID=PrimitiveId
    TESS_COORD=TessCoord VERTICES_IN=PatchVertices TESS_LEVEL_OUTER=TessLevelOuter
    TESS_LEVEL_INNER=TessLevelInner FRAG_COORD=FragCoord POINT_COORD=PointCoord
    FRONT_FACE=FrontFacing SAMPLE_ID=SampleId SAMPLE_POS=SamplePosition SAMPLE_MASK_IN=SampleMask
    HELPER_INVOCATION=HelperInvocation LAYER_ID=Layer FRAG_SHADING_RATE=ShadingRateKHR
    LOCAL_INVOCATION_ID=LocalInvocationId LOCAL_INVOCATION_INDEX=LocalInvocationIndex
    GLOBAL_INVOCATION_ID=GlobalInvocationId WORKGROUP_ID=WorkgroupId NUM_WORKGROUPS=NumWorkgroups
    WORKGROUP_SIZE=WorkgroupSize SUBGROUP_SIZE=SubgroupSize NUM_SUBGROUPS=NumSubgroups
    SUBGROUP_ID=SubgroupId SUBGROUP_INVOCATION=SubgroupLocalInvocationId
    SUBGROUP_EQ_MASK=SubgroupEqMask SUBGROUP_GE_MASK=SubgroupGeMask SUBGROUP_GT_MASK=SubgroupGtMask
    SUBGROUP_LE_MASK=SubgroupLeMask SUBGROUP_LT_MASK=SubgroupLtMask RAY_LAUNCH_ID=LaunchIdKHR
    RAY_LAUNCH_SIZE=LaunchSizeKHR RAY_WORLD_ORIGIN=WorldRayOriginKHR RAY_T_MIN=RayTminKHR
    RAY_T_MAX=RayTmaxKHR RAY_WORLD_DIRECTION=WorldRayDirectionKHR""",
)
_VARYINGS: Final = _table(
    "VARYING_SLOT_",
    """POS=Position PSIZ=PointSize CLIP_DIST0=ClipDistance CULL_DIST0=CullDistance
    PRIMITIVE_ID=PrimitiveId LAYER=Layer VIEWPORT=ViewportIndex FACE=FrontFacing PNTC=PointCoord
    TESS_LEVEL_OUTER=TessLevelOuter TESS_LEVEL_INNER=TessLevelInner VIEW_INDEX=ViewIndex""",
)
_FRAGMENT_INPUTS: Final = _VARYINGS | {"VARYING_SLOT_POS": "FragCoord"}
_FRAGMENT_OUTPUTS: Final = _table(
    "FRAG_RESULT_", "DEPTH=FragDepth STENCIL=FragStencilRefEXT SAMPLE_MASK=SampleMask"
)
_NONE: Final[dict[str, str]] = {}
_NUMBERED: Final = re.compile(
    r"(?:VERT_ATTRIB_GENERIC|VARYING_SLOT_VAR|VARYING_SLOT_PATCH|FRAG_RESULT_DATA|)([0-9]{1,10})"
)
_IO: Final = modes.SHADER_IN | modes.SHADER_OUT


def _builtins(mode: int, stage: str) -> dict[str, str]:
    if mode == modes.SYSTEM:
        return SYSTEM_VALUES
    if mode & _IO and stage == "fragment":
        return _FRAGMENT_INPUTS if mode == modes.SHADER_IN else _FRAGMENT_OUTPUTS
    return _VARYINGS if mode & _IO else _NONE


def location_name(location: int, mode: int, stage: str, patch: bool = False) -> str:
    """The slot of a numbered input or output."""
    if stage == "vertex" and mode == modes.SHADER_IN:
        return f"VERT_ATTRIB_GENERIC{location}"
    if stage == "fragment" and mode == modes.SHADER_OUT:
        return f"FRAG_RESULT_DATA{location}"
    return f"VARYING_SLOT_{'PATCH' if patch else 'VAR'}{location}"


def builtin_name(builtin: str, mode: int, stage: str) -> str:
    """The slot or system value of a SPIR-V built-in; empty if Mesa's name is not known."""
    for name, known in _builtins(mode, stage).items():
        if known == builtin:
            return name
    return ""


def slot_location(name: str) -> int:
    """SPIR-V's Location for a slot; -1 if it has none."""
    match = _NUMBERED.fullmatch(name)
    return int(match[1]) if match else -1


def slot_builtin(name: str, mode: int, stage: str) -> str:
    """SPIR-V's built-in for a slot or system value; empty if it has none."""
    return _builtins(mode, stage).get(name, "")


def slot_name(variable: Variable, stage: str) -> str:
    """Where Mesa would say that the variable is, without its lanes; empty if nowhere."""
    if variable.slot:
        return variable.slot
    if variable.builtin:
        return builtin_name(variable.builtin, variable.mode, stage)
    if variable.location < 0:
        return ""
    if variable.mode & _IO:
        patch = variable.has_decoration("Patch")
        return location_name(variable.location, variable.mode, stage, patch)
    return str(variable.location)


def slot_lanes(variable: Variable) -> str:
    """The `yz` of `VARYING_SLOT_VAR0.yz`; empty where Mesa prints none."""
    type = without_arrays(variable.type)
    if not variable.mode & _IO or not isinstance(type, Numeric):
        return ""
    first = max(variable.component, 0)
    return "xyzw"[first : first + type.components * (2 if type.bit_size == 64 else 1)]


def assign_slot(variable: Variable, text: str, stage: str) -> None:
    """Place a variable at a slot, which may end in lanes. Its mode and type must be set."""
    name, _, lanes = text.partition(".")
    if lanes and lanes[0] in "yzw":
        variable.component = "xyzw".index(lanes[0])
    location = slot_location(name)
    builtin = slot_builtin(name, variable.mode, stage)
    # Mesa numbers the members of OpenGL's buffers, and gives a block its first member's built-in.
    if location >= 0 and not variable.mode & (modes.UBO | modes.SSBO):
        variable.location = location
    elif builtin and not isinstance(without_arrays(variable.type), Struct):
        variable.builtin = builtin
    else:
        variable.slot = name
