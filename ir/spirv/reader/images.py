"""Textures and storage images. Sparse accesses and rare operands go through as opaque."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.access import SCOPED, Access, access_of
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Deref, Tex
from nirkit.ir.core.types import SAMPLER, Image, Numeric, Type
from nirkit.ir.edit.builder import lane
from nirkit.ir.ops.indices import DEST_TYPE, GATHER_COMPONENT, IMAGE_ARRAY, IMAGE_DIM, SRC_TYPE
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.access_operands import IMAGE_OPERANDS, bits_of
from nirkit.ir.spirv.khronos import op
from nirkit.ir.spirv.reader.frame import Frame
from nirkit.ir.spirv.reader.opaque import read_opaque
from nirkit.ir.spirv.reader.values import Handle, Texel, malformed

_WITH_IDS: Final = 0xDF
_OF_ACCESS: Final = sum(IMAGE_OPERANDS)
_PROJECTED: Final = range(op.OpImageSampleProjImplicitLod, op.OpImageFetch)
_COMPARED: Final = (
    op.OpImageSampleDrefImplicitLod,
    op.OpImageSampleDrefExplicitLod,
    op.OpImageSampleProjDrefImplicitLod,
    op.OpImageSampleProjDrefExplicitLod,
    op.OpImageDrefGather,
)
_QUERIES: Final = {
    op.OpImageQuerySizeLod: "txs",
    op.OpImageQuerySize: "txs",
    op.OpImageQueryLod: "lod",
    op.OpImageQueryLevels: "query_levels",
    op.OpImageQuerySamples: "texture_samples",
}
_MESA_DIMS: Final = {"Buffer": "Buf", "SubpassData": "Subpass"}

QUERIES: Final = tuple(_QUERIES)
SAMPLES: Final = range(op.OpImageSampleImplicitLod, op.OpImageRead)


def read_sampled_image(frame: Frame, inst: list[int]) -> None:
    texture, sampler = _handle(frame, inst[3]), frame.value(inst[4])
    if not isinstance(sampler, Handle) or sampler.type is not SAMPLER:
        raise malformed(f"%{inst[4]} is not a sampler")
    frame.values[inst[2]] = Handle(frame.module.type(inst[1]), texture.deref, sampler.deref)


def read_image_of(frame: Frame, inst: list[int]) -> None:
    frame.values[inst[2]] = Handle(frame.module.type(inst[1]), _handle(frame, inst[3]).deref)


def read_texel_pointer(frame: Frame, inst: list[int]) -> None:
    frame.values[inst[2]] = Texel(frame.module.type(inst[1]), inst)


def read_sample(frame: Frame, inst: list[int]) -> None:
    """Samples, fetches and gathers."""
    opcode, handle = inst[0], _handle(frame, inst[3])
    rest = inst[6:] if opcode in _COMPARED or opcode == op.OpImageGather else inst[5:]
    component = frame.module.number(inst[5]) if opcode == op.OpImageGather else 0
    roles = _roles(rest)
    if roles is None or component < 0 or not _access(frame, rest).is_plain():
        read_opaque(frame, inst)
        return
    if opcode == op.OpImageFetch:
        name = "txf_ms" if "ms_index" in roles else "txf"
    elif opcode in (op.OpImageGather, op.OpImageDrefGather):
        name = "tg4"
    else:
        name = "txl" if "lod" in roles else "txd" if "ddx" in roles else "tex"
        name = "txb" if "bias" in roles else name
    tex = _begin(frame, inst, name, handle, opcode != op.OpImageFetch)
    coordinate, count = frame.lanes(inst[4]), vocabulary.coordinate_lanes(_image(handle.deref))
    tex.add_role("coord", _leading(frame, coordinate, count))
    if opcode in _PROJECTED:
        tex.add_role("projector", frame.mov(lane(coordinate, count)))
    if opcode in _COMPARED:
        tex.add_role("comparator", frame.ssa(inst[5]))
    for role, id in roles.items():
        tex.add_role(role, frame.ssa(id))
    tex.access = _access(frame, rest)
    if name == "tg4":
        tex.indices = GATHER_COMPONENT(component)
    frame.insert(tex)
    frame.define(inst, tex)


def read_query(frame: Frame, inst: list[int]) -> None:
    opcode, handle = inst[0], _handle(frame, inst[3])
    image, type = _image(handle.deref), frame.module.type(inst[1])
    if image.sampled == 2:
        if opcode not in (op.OpImageQuerySize, op.OpImageQuerySamples):
            read_opaque(frame, inst)
            return
        is_size = opcode == op.OpImageQuerySize
        name = "image_deref_size" if is_size else "image_deref_samples"
        sources: list[Instr] = [handle.deref, frame.integer(0)] if is_size else [handle.deref]
        query = frame.intrinsic(name, sources, type.bit_size, type.components, _indices(image))
        frame.define(inst, query)
        return
    tex = _begin(frame, inst, _QUERIES[opcode], handle, opcode == op.OpImageQueryLod)
    if opcode == op.OpImageQueryLod:
        tex.add_role("coord", _leading(frame, frame.lanes(inst[4]), vocabulary.dimensions(image)))
    elif opcode == op.OpImageQuerySizeLod:
        tex.add_role("lod", frame.ssa(inst[4]))
    frame.insert(tex)
    frame.define(inst, tex)


def read_image_access(frame: Frame, inst: list[int]) -> None:
    """OpImageRead and OpImageWrite."""
    is_read = inst[0] == op.OpImageRead
    handle, rest = _handle(frame, inst[3 if is_read else 1]), inst[5 if is_read else 4 :]
    image, roles = _image(handle.deref), _roles(rest)
    if roles is None or image.sampled != 2 or set(roles) - {"ms_index", "lod"}:
        read_opaque(frame, inst)
        return
    count = vocabulary.coordinate_lanes(image)
    coordinate = _leading(frame, frame.lanes(inst[4 if is_read else 2]), count)
    sample = frame.ssa(roles["ms_index"]) if "ms_index" in roles else frame.undef(32, 1)
    level = frame.ssa(roles["lod"]) if "lod" in roles else frame.integer(0)
    indices = _indices(image)
    if is_read:
        type = frame.module.type(inst[1])
        indices |= DEST_TYPE(_base_type(type))
        sources: list[Instr] = [handle.deref, coordinate, sample, level]
        instr = frame.intrinsic(
            "image_deref_load", sources, type.bit_size, type.components, indices
        )
        frame.define(inst, instr)
    else:
        indices |= SRC_TYPE(_base_type(frame.value(inst[3]).type))
        sources = [handle.deref, coordinate, sample, frame.ssa(inst[3]), level]
        instr = frame.intrinsic("image_deref_store", sources, 0, 0, indices)
        frame.epoch += 1
    instr.access = _access(frame, rest).with_bits(handle.deref.qualifiers())


def texel_sources(frame: Frame, texel: Texel, indices: dict[str, str]) -> list[Instr]:
    """The first sources of an image atomic. The image's own indices are added to `indices`."""
    inst = texel.inst
    deref = frame.deref(inst[3])
    indices.update(_indices(_image(deref)))
    return [deref, frame.ssa(inst[4]), frame.ssa(inst[5])]


def _handle(frame: Frame, id: int) -> Handle:
    handle = frame.value(id)
    if not isinstance(handle, Handle) or not isinstance(handle.type, Image):
        raise malformed(f"%{id} is not an image that was loaded from a descriptor")
    return handle


def _image(deref: Deref) -> Image:
    assert isinstance(deref.type, Image)
    return deref.type


def _begin(frame: Frame, inst: list[int], name: str, handle: Handle, sampled: bool) -> Tex:
    type = frame.module.type(inst[1])
    tex = Tex(name, DEST_TYPE.spell(_base_type(type)), type.bit_size, type.components)
    tex.add_role("texture_deref", handle.deref)
    if sampled:
        if handle.sampler is None and not _image(handle.deref).combined:
            raise malformed("an image is sampled without a sampler")
        tex.add_role("sampler_deref", handle.deref if handle.sampler is None else handle.sampler)
    return tex


def _base_type(type: Type) -> tuple[str, int]:
    assert isinstance(type, Numeric)
    return type.base, type.bit_size


def _leading(frame: Frame, lanes: Lanes, count: int) -> Instr:
    if len(lanes.swizzle) < count:
        raise malformed(f"the coordinate needs {count} components")
    return frame.mov(Lanes(lanes.value, lanes.swizzle[:count]))


def _roles(operands: list[int]) -> dict[str, int] | None:
    """The ID for each role; None if some operand has no role."""
    roles: dict[str, int] = {}
    if operands:
        if operands[0] & ~(_WITH_IDS | _OF_ACCESS):
            return None
        for bit, role in vocabulary.IMAGE_ROLES:
            if operands[0] & bit:
                roles[role] = operands[1 + len(roles)]
    return roles


def _access(frame: Frame, operands: list[int]) -> Access:
    """Of the operands that `_roles` accepts, a scope is the last."""
    bits = bits_of(operands[0], IMAGE_OPERANDS) if operands else 0
    return access_of(bits, 0, 0, frame.module.access_scope(operands[-1]) if bits & SCOPED else "")


def _indices(image: Image) -> dict[str, str]:
    dim = _MESA_DIMS.get(image.dim, image.dim) + "-MSAA" * image.multisampled
    return IMAGE_DIM(dim) | IMAGE_ARRAY("true" if image.arrayed else "false")
