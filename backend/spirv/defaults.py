"""What a shader that did not come from SPIR-V lacks, filled in as Vulkan wants it.

Locations and bindings that are not given follow those that are. A layout is never guessed:
it has to agree with the host program.
"""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv.module import ModuleWriter
from nirkit.ir.core import modes
from nirkit.ir.core.shader import EntryPoint, Environment, Shader, Variable
from nirkit.ir.core.stages import Stages
from nirkit.ir.core.types import (
    Array,
    Declaration,
    Decoration,
    Image,
    Matrix,
    Numeric,
    Struct,
    Type,
    Word,
    without_arrays,
)
from nirkit.ir.edit.control import loops_within
from nirkit.ir.errors import NirError

_RAY_TRACING: Final = ("RayTracingKHR", "SPV_KHR_ray_tracing")
_MESH_SHADING: Final = ("MeshShadingEXT", "SPV_EXT_mesh_shader")
_STAGE_NEEDS: Final = {
    "vertex": ("Shader", ""),
    "fragment": ("Shader", ""),
    "compute": ("Shader", ""),
    "geometry": ("Geometry", ""),
    "tess_ctrl": ("Tessellation", ""),
    "tess_eval": ("Tessellation", ""),
    "task": _MESH_SHADING,
    "mesh": _MESH_SHADING,
}
_BUILTIN_NEEDS: Final = {
    "ClipDistance": "ClipDistance",
    "CullDistance": "CullDistance",
    "SampleId": "SampleRateShading",
    "SamplePosition": "SampleRateShading",
    "BaseVertex": "DrawParameters",
    "BaseInstance": "DrawParameters",
    "DrawIndex": "DrawParameters",
    "ViewIndex": "MultiView",
    "ViewportIndex": "MultiViewport",
    "Layer": "Geometry",
    "PrimitiveId": "Geometry",
    "SubgroupSize": "GroupNonUniform",
    "SubgroupId": "GroupNonUniform",
    "NumSubgroups": "GroupNonUniform",
    "SubgroupLocalInvocationId": "GroupNonUniform",
}
_HINTS_OF_1_4: Final = (
    "MinIterations MaxIterations IterationMultiple PeelCount PartialCount".split()
)
_OPENGL_BUILTINS: Final = {"VertexId": "VertexIndex", "InstanceId": "InstanceIndex"}
_BLOCKS: Final = modes.UBO | modes.SSBO | modes.PUSH_CONST | modes.CONSTANT
_DESCRIPTORS: Final = modes.UBO | modes.SSBO | modes.UNIFORM | modes.IMAGE


def default_environment(shader: Shader) -> Environment:
    """Vulkan 1.1, or SPIR-V 1.4 for the stages and the hints that need it."""
    environment = Environment()
    environment.capabilities.append("Shader")
    environment.version = 0x10300
    for entry in shader.entry_points:
        if _STAGE_NEEDS.get(entry.stage, _RAY_TRACING)[1]:
            environment.version = 0x10400
    for function in shader.functions:
        for loop in loops_within(function.body):
            if any([hint.partition("=")[0] in _HINTS_OF_1_4 for hint in loop.hints]):
                environment.version = 0x10400
    return environment


def complete(shader: Shader, module: ModuleWriter) -> None:
    for entry in shader.entry_points:
        capability, extension = _STAGE_NEEDS.get(entry.stage, _RAY_TRACING)
        module.require(capability, extension)
        _complete_modes(entry, shader)
    stages = Stages(shader)
    for variable in shader.variables:
        _complete_variable(variable, stages.of(variable), module)
    _assign_bindings([each for each in shader.variables if each.mode & _DESCRIPTORS])
    for mode in (modes.SHADER_IN, modes.SHADER_OUT):
        _assign_locations([each for each in shader.variables if each.mode == mode])
    if len(shader.entry_points) == 1:
        varyings = modes.SHADER_IN | modes.SHADER_OUT | modes.SYSTEM
        shader.entry_points[0].interface = [
            each for each in shader.variables if each.mode & varyings
        ]


def _complete_modes(entry: EntryPoint, shader: Shader) -> None:
    names = [mode.name for mode in entry.modes]
    if entry.stage == "fragment":
        if "OriginUpperLeft" not in names and "OriginLowerLeft" not in names:
            entry.modes.append(Decoration("OriginUpperLeft"))
        writes_depth = any(each.builtin == "FragDepth" for each in shader.variables)
        if writes_depth and "DepthReplacing" not in names:
            entry.modes.append(Decoration("DepthReplacing"))
    elif entry.stage in ("compute", "task", "mesh"):
        if "LocalSize" not in names and "LocalSizeId" not in names:
            entry.modes.append(Decoration("LocalSize", [Word(1), Word(1), Word(1)]))
    elif entry.stage == "geometry" and "OutputVertices" not in names:
        raise NirError(
            "a geometry shader needs execution modes for its primitives and vertex count"
        )


def _complete_variable(variable: Variable, stage: str, module: ModuleWriter) -> None:
    inner = without_arrays(variable.type)
    if stage == "vertex":
        variable.builtin = _OPENGL_BUILTINS.get(variable.builtin, variable.builtin)
    declarations: list[Declaration] = [variable]
    if isinstance(inner, Struct):
        declarations += inner.members
    for declaration in declarations:
        if declaration.builtin in _BUILTIN_NEEDS:
            module.require(_BUILTIN_NEEDS[declaration.builtin])
    if variable.has_decoration("Sample"):
        module.require("SampleRateShading")
    if variable.mode & _BLOCKS:
        if not isinstance(inner, Struct):
            raise NirError(f"SPIR-V needs '{variable.name}' to be a struct with member offsets")
        _check_layout(inner)
        _make_block(inner)
    elif isinstance(inner, Struct) and any(member.builtin for member in inner.members):
        _make_block(inner)
    elif isinstance(inner, Image):
        _require_for_image(inner, module)
    elif variable.mode == modes.UNIFORM and isinstance(inner, (Numeric, Matrix, Struct)):
        raise NirError(
            f"Vulkan has no loose uniforms: put '{variable.name}' in a ubo with a layout"
        )
    elif variable.mode == modes.SYSTEM and not variable.builtin:
        raise NirError(f"SPIR-V has no built-in for the system value '{variable.name}'")
    if not variable.mode & (modes.SSBO | modes.IMAGE):
        variable.access = 0
    is_read = stage == "fragment" and variable.mode & (modes.SHADER_IN | modes.SYSTEM) != 0
    if is_read and isinstance(inner, Numeric) and inner.base != "bool":
        if inner.base != "float" or inner.bit_size == 64:
            variable.interpolation = "flat"
    elif variable.mode == (modes.SHADER_IN if stage == "vertex" else modes.SHADER_OUT):
        if stage in ("vertex", "fragment"):
            variable.interpolation = ""


def _make_block(struct: Struct) -> None:
    if not any(each.name in ("Block", "BufferBlock") for each in struct.decorations):
        struct.decorations.append(Decoration("Block"))


def _check_layout(block: Struct) -> None:
    pending, seen = [block], {block}
    while pending:
        struct = pending.pop()
        if struct.inferred:
            raise NirError(
                f"the layout of {struct.name} is not known: add a decl_struct with every member "
                "and its offset"
            )
        for member in struct.members:
            type, lack = member.type, "an offset" if member.offset < 0 else ""
            while isinstance(type, Array):
                lack = lack or ("" if type.stride else "an array stride")
                type = type.element
            if isinstance(type, Matrix) and not member.matrix_stride:
                lack = lack or "a matrix stride"
            if lack:
                raise NirError(f"SPIR-V needs a layout: add {lack} to {struct.name}.{member.name}")
            if isinstance(type, Struct) and type not in seen:
                seen.add(type)
                pending.append(type)


def _require_for_image(image: Image, module: ModuleWriter) -> None:
    prefix = "Image" if image.sampled == 2 else "Sampled"
    if image.dim in ("1D", "Buffer", "Rect"):
        module.require(prefix + image.dim)
    elif image.dim == "Cube" and image.arrayed:
        module.require(prefix + "CubeArray")
    elif image.dim == "SubpassData":
        module.require("InputAttachment")
    elif image.multisampled and image.sampled == 2:
        module.require("StorageImageMultisample")
        if image.arrayed:
            module.require("ImageMSArray")
    is_common = image.format.startswith(("Unknown", "R32", "Rgba32", "Rgba8"))
    if not is_common and image.format not in ("Rgba16f", "Rgba16i", "Rgba16ui"):
        module.require("StorageImageExtendedFormats")


def _assign_bindings(variables: list[Variable]) -> None:
    following = max([variable.binding for variable in variables], default=-1) + 1
    for variable in variables:
        variable.descriptor_set = max(variable.descriptor_set, 0)
        if variable.binding < 0:
            variable.binding = following
            following += 1


def _assign_locations(variables: list[Variable]) -> None:
    ends = [each.location + _slots(each.type) for each in variables if each.location >= 0]
    following = max(ends, default=0)
    for variable in variables:
        inner = without_arrays(variable.type)
        members = inner.members if isinstance(inner, Struct) else []
        placed = any(member.builtin or member.location >= 0 for member in members)
        if variable.location < 0 and not variable.builtin and not placed:
            variable.location = following
            following += _slots(variable.type)


def _slots(type: Type) -> int:
    if isinstance(type, Struct):
        return sum([_slots(member.type) for member in type.members])
    if isinstance(type, (Array, Matrix)):
        return type.length * _slots(type.child(0))
    return 2 if type.bit_size * type.components > 128 else 1
