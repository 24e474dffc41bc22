"""Texture operations and storage images. A handle is loaded afresh at each use."""

from __future__ import annotations

from typing import Final

from nirkit.backend.spirv import memory
from nirkit.backend.spirv.accesses import (
    image_operands,
    is_non_uniform,
    pointer_for,
    qualify_memory,
)
from nirkit.backend.spirv.pointers import Pointers
from nirkit.backend.spirv.values import Code
from nirkit.ir.core.access import (
    NON_TEMPORAL,
    NON_UNIFORM,
    SIGN_EXTEND,
    ZERO_EXTEND,
    Access,
    access_of,
)
from nirkit.ir.core.graph import Instr, Src
from nirkit.ir.core.instructions import Deref, Intrinsic, LoadSymbol, Opaque, Tex
from nirkit.ir.core.op_info import ATOMIC
from nirkit.ir.core.types import INT, Image, Numeric, numeric, pointer
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import GATHER_COMPONENT
from nirkit.ir.spirv import vocabulary
from nirkit.ir.spirv.access_operands import IMAGE_OPERANDS, mask_of
from nirkit.ir.spirv.khronos import op

_SAMPLES: Final = ("tex", "txb", "txl", "txd")
_FETCHES: Final = ("txf", "txf_ms")
_ROLES: Final = frozenset(
    [role for _, role in vocabulary.IMAGE_ROLES]
    + ["texture_deref", "sampler_deref", "coord", "projector", "comparator"]
)


def load_handle(pointers: Pointers, deref: Deref, user: Instr) -> int:
    id = memory.load(pointers, deref, _handle_access(user))
    if is_non_uniform(deref, _handle_access(user)):
        pointers.code.non_uniform(id)
    return id


def plain_image(pointers: Pointers, deref: Deref, user: Instr) -> int:
    code, type = pointers.code, image_type(deref, user)
    id = load_handle(pointers, deref, user)
    if type.combined:
        id = code.emit(op.OpImage, vocabulary.with_sampler(type, False), [id])
        if is_non_uniform(deref, _handle_access(user)):
            code.non_uniform(id)
    return id


def sampled_image(pointers: Pointers, texture: Deref, sampler: Deref | None, user: Instr) -> int:
    code, type = pointers.code, image_type(texture, user)
    if sampler is None or isinstance(sampler.type, Image):
        if not type.combined:
            raise NirError(f"a {type.name} needs a sampler_deref", line=user.line)
        return load_handle(pointers, texture, user)
    operands = [plain_image(pointers, texture, user), load_handle(pointers, sampler, user)]
    id = code.emit(op.OpSampledImage, vocabulary.with_sampler(type, True), operands)
    if any(is_non_uniform(each, _handle_access(user)) for each in (texture, sampler)):
        code.non_uniform(id)
    return id


def image_type(deref: Deref, user: Instr) -> Image:
    if not isinstance(deref.type, Image):
        raise NirError(f"a {deref.type.name} is not an image", line=user.line)
    return deref.type


def _handle_access(user: Instr) -> Access:
    """The rest of the user's access is about the texels, and not about loading the descriptor."""
    assert isinstance(user, (Intrinsic, Tex, Opaque))
    return access_of(user.access.bits & NON_UNIFORM)


def _deref(tex: Tex, role: str) -> Deref | None:
    src = tex.source(role)
    value = None if src is None else src.value
    return value if isinstance(value, Deref) else None


def _source(tex: Tex, role: str) -> Src:
    src = tex.source(role)
    if src is None:
        raise NirError(f"this {tex.op} needs a {role}", line=tex.line)
    return src


def _leading(code: Code, src: Src, count: int) -> list[int]:
    lanes = code.lanes(src)
    if len(lanes) < count:
        raise NirError(f"this image takes {count} components here", line=src.user.line)
    return lanes[:count]


def _define(code: Code, instr: Instr, id: int, type: Numeric) -> None:
    """SPIR-V's result may have more lanes than ours."""
    if type.components == instr.components and type.bit_size == instr.bit_size:
        code.finish(instr, id, type)
        return
    if type.bit_size != instr.bit_size:
        raise NirError(f"SPIR-V gives a {type.name} here", line=instr.line)
    code.annotate(instr, id)
    wanted = numeric(type.base, type.bit_size, instr.components)
    if type.components == 1:
        id = code.emit(op.OpCompositeConstruct, wanted, [id] * instr.components)
    elif instr.components == 1:
        id = code.emit(op.OpCompositeExtract, wanted, [id, 0])
    else:
        indices = [index % type.components for index in range(instr.components)]
        id = code.emit(op.OpVectorShuffle, wanted, [id, id, *indices])
    code.define(instr, id, wanted)


def emit_tex(pointers: Pointers, tex: Tex) -> None:
    code, texture = pointers.code, _deref(tex, "texture_deref")
    if texture is None or not _ROLES.issuperset(tex.roles):
        problem = "SPIR-V needs a texture_deref, and none of a driver's own sources"
        raise NirError(f"{problem}: emit a shader from before textures were lowered", line=tex.line)
    type = image_type(texture, tex)
    if tex.op not in _SAMPLES and tex.op not in _FETCHES and tex.op != "tg4":
        _query(pointers, tex, texture, type)
        return
    lanes = _leading(code, _source(tex, "coord"), vocabulary.coordinate_lanes(type))
    projector, comparator = tex.source("projector"), tex.source("comparator")
    if projector is not None:
        lanes += code.lanes(projector)
    is_fetch, size = tex.op in _FETCHES, _source(tex, "coord").value.bit_size
    kind = code.integer_kind(lanes, "int") if is_fetch else numeric("float", size)
    operands = [code.gather(lanes, kind)]
    if comparator is not None:
        operands.append(code.floats(comparator))
    elif tex.op == "tg4":
        operands.append(code.module.scalar(INT, tex[GATHER_COMPONENT]))
    operands += _image_operands(code, tex, type)
    components = 4
    if is_fetch:
        opcode, handle = op.OpImageFetch, plain_image(pointers, texture, tex)
    else:
        handle = sampled_image(pointers, texture, _deref(tex, "sampler_deref"), tex)
        if tex.op == "tg4":
            opcode = op.OpImageGather if comparator is None else op.OpImageDrefGather
        else:
            # The eight sampling instructions are numbered by these three choices.
            opcode = op.OpImageSampleImplicitLod + int(tex.op in ("txl", "txd"))
            opcode += 2 * int(comparator is not None) + 4 * int(projector is not None)
            components = 4 if comparator is None else 1
    result = numeric(type.texel.base, tex.bit_size, components)
    _define(code, tex, code.emit(opcode, result, [handle, *operands]), result)


def _image_operands(code: Code, tex: Tex, type: Image) -> list[int]:
    mask = mask_of(tex.access.bits & (SIGN_EXTEND | ZERO_EXTEND | NON_TEMPORAL), IMAGE_OPERANDS)
    ids: list[int] = []
    for bit, role in vocabulary.IMAGE_ROLES:
        src = tex.source(role)
        if src is None or (role == "lod" and tex.op in _FETCHES and not _has_levels(type)):
            continue
        if role == "offset":
            lanes = code.lanes(src)
            is_constant = code.constant_bits(lanes) is not None
            is_constant = is_constant or isinstance(code.whole_value(lanes), LoadSymbol)
            if is_constant != (bit == vocabulary.IMAGE_CONST_OFFSET):
                continue
            if not is_constant:
                code.module.require("ImageGatherExtended")
        elif role == "min_lod":
            code.module.infer("MinLod")
        is_integer = role in ("offset", "ms_index") or tex.op in _FETCHES
        ids.append(code.integers(src, "int") if is_integer else code.floats(src))
        mask |= bit
    return [mask, *ids] if mask else []


def _has_levels(type: Image) -> bool:
    return not type.multisampled and type.dim not in ("Buffer", "Rect")


def _size_type(code: Code, instr: Instr, type: Image) -> Numeric:
    lanes = (2 if type.dim == "Cube" else vocabulary.dimensions(type)) + int(type.arrayed)
    return numeric(_count_base(code, instr), instr.bit_size, lanes)


def _count_base(code: Code, instr: Instr) -> str:
    return "uint" if code.inference.demanded(instr) is numeric("uint", instr.bit_size) else "int"


def _query(pointers: Pointers, tex: Tex, texture: Deref, type: Image) -> None:
    code = pointers.code
    code.module.infer("ImageQuery")
    result = numeric(_count_base(code, tex), tex.bit_size)
    operands: list[int] = []
    if tex.op == "lod":
        lanes = _leading(code, _source(tex, "coord"), vocabulary.dimensions(type))
        operands = [code.gather(lanes, numeric("float", _source(tex, "coord").value.bit_size))]
        handle = sampled_image(pointers, texture, _deref(tex, "sampler_deref"), tex)
        result = numeric("float", tex.bit_size, 2)
        _define(code, tex, code.emit(op.OpImageQueryLod, result, [handle, *operands]), result)
        return
    if tex.op == "txs":
        opcode, result, level = op.OpImageQuerySize, _size_type(code, tex, type), tex.source("lod")
        if _has_levels(type) and (level is not None or type.sampled == 1):
            opcode = op.OpImageQuerySizeLod
            operands = [code.module.number(0) if level is None else code.integers(level, "int")]
    elif tex.op in ("query_levels", "texture_samples"):
        opcode = op.OpImageQueryLevels if tex.op == "query_levels" else op.OpImageQuerySamples
    else:
        raise NirError(f"SPIR-V has no texture operation '{tex.op}'", line=tex.line)
    handle = plain_image(pointers, texture, tex)
    _define(code, tex, code.emit(opcode, result, [handle, *operands]), result)


def emit_image_intrinsic(pointers: Pointers, instr: Intrinsic) -> None:
    code, deref, name = pointers.code, instr.deref(), instr.info.name
    type = image_type(deref, instr)
    if name in ("image_deref_size", "image_deref_samples"):
        code.module.infer("ImageQuery")
        opcode, result = op.OpImageQuerySize, _size_type(code, instr, type)
        if name == "image_deref_samples":
            opcode, result = op.OpImageQuerySamples, numeric(result.base, result.bit_size)
        _define(
            code, instr, code.emit(opcode, result, [plain_image(pointers, deref, instr)]), result
        )
        return
    lanes = _leading(code, instr.srcs[1], vocabulary.coordinate_lanes(type))
    coordinate = code.gather(lanes, code.integer_kind(lanes, "int"))
    sample = code.integers(instr.srcs[2], "int") if type.multisampled else 0
    if instr.info.traits & ATOMIC:
        qualify_memory(pointers, deref, instr.access)
        operands = [
            pointer_for(pointers, deref, instr.access),
            coordinate,
            sample or code.module.number(0),
        ]
        texel = code.emit(op.OpImageTexelPointer, pointer(type.texel, "Image"), operands)
        if is_non_uniform(deref, instr.access):
            code.non_uniform(texel)
        memory.emit_atomic(code, instr, texel, type.texel, instr.srcs[3:])
        return
    if name not in ("image_deref_load", "image_deref_store"):
        raise NirError(f"SPIR-V output does not support @{instr.info.name}", line=instr.line)
    is_load = instr.components > 0
    of_access = image_operands(pointers, deref, instr.access, not is_load)
    rest, level = of_access[:1], instr.srcs[-1]
    if code.constant_bits(code.lanes(level)) != [0]:
        code.module.infer("ImageReadWriteLodAMD", "SPV_AMD_shader_image_load_store_lod")
        rest = [rest[0] | vocabulary.IMAGE_LOD, code.integers(level, "int")]
    if sample:
        rest = [rest[0] | vocabulary.IMAGE_SAMPLE, *rest[1:], sample]
    rest += of_access[1:]
    if type.format == "Unknown" and type.dim != "SubpassData":
        code.module.infer(f"StorageImage{'Read' if is_load else 'Write'}WithoutFormat")
    operands = [plain_image(pointers, deref, instr), coordinate]
    if is_load:
        result = numeric(type.texel.base, instr.bit_size, 4)
        id = code.emit(op.OpImageRead, result, operands + rest if rest[0] else operands)
        _define(code, instr, id, result)
    else:
        data = instr.srcs[3]
        operands.append(code.get(data, numeric(type.texel.base, data.value.bit_size)))
        code.effect(op.OpImageWrite, operands + rest if rest[0] else operands)
