"""The words of the format, shared by the parser and the printer."""

from __future__ import annotations

import re
from typing import Final

from nirkit.ir.core import flags, modes
from nirkit.ir.core.access import QUALIFIERS as ACCESS_QUALIFIERS
from nirkit.ir.core.shader import Variable
from nirkit.ir.core.types import (
    SAMPLER,
    VOID,
    Image,
    Matrix,
    Numeric,
    Type,
    image,
    matrix,
    numeric,
    without_arrays,
)

VERSIONS: Final = ("1", "2")  # each adds to the one before it, so one reader serves them all
VERSION: Final = VERSIONS[-1]

STAGES: Final = """vertex tess_ctrl tess_eval geometry fragment compute task mesh raygen any_hit
    closest_hit miss intersection callable kernel none""".split()

# Header keys that say `true` for an execution mode of the only entry point.
MODE_KEYS: Final = {
    "origin_upper_left": "OriginUpperLeft",
    "pixel_center_integer": "PixelCenterInteger",
    "early_fragment_tests": "EarlyFragmentTests",
    "post_depth_coverage": "PostDepthCoverage",
}

# Mesa's other keys, then those that our lowering leaves. They are kept, and draw no warning.
KNOWN_KEYS: Final = frozenset(
    """api_subgroup_size api_subgroup_size_draw_uniform bit_sizes_float bit_sizes_int depth_layout
    clip_distance_array_size cull_distance_array_size first_ubo_is_default_ubo flrp_lowered inputs
    float_controls_execution_mode images_used inputs_read internal io_lowered label name next_stage
    known_interpolation_qualifiers linear_varyings max_subgroup_size min_subgroup_size num_abos
    needs_coarse_quad_helper_invocations needs_quad_helper_invocations num_images num_ssbos
    num_textures num_ubos outputs outputs_read outputs_written perspective_varyings prev_stage
    samplers_used scratch separate_shader source_blake3 source_sha1 stage subgroup_size
    system_values_read textures_used textures_used_by_txf uniforms uses_control_barrier
    uses_discard uses_fddx_fddy uses_memory_barrier uses_resource_info_query uses_sample_shading
    uses_texture_gather writes_memory divergence_analysis_run
    late_rules_done numbered_by_name transposed whole_products""".split()
)

DECORATION_WORDS: Final = {
    "centroid": "Centroid",
    "sample": "Sample",
    "patch": "Patch",
    "per_primitive": "PerPrimitiveEXT",
    # SPIR-V has no such decorations. They are kept under Mesa's names, which are in lower case.
    "bindless": "bindless",
    "per_view": "per_view",
    "ray_query": "ray_query",
    "compact": "compact",
    "speculatable": "speculatable",
}
INTERPOLATIONS: Final = {
    "INTERP_MODE_NONE": "",
    "INTERP_MODE_SMOOTH": "smooth",
    "INTERP_MODE_FLAT": "flat",
    "INTERP_MODE_NOPERSPECTIVE": "noperspective",
    "INTERP_MODE_EXPLICIT": "explicit",
}
PRECISIONS: Final = ("highp", "mediump", "lowp")

FLAG_WORDS: Final = {
    "exact": flags.EXACT,
    "allow_recip": flags.ALLOW_RECIP,
    "allow_contract": flags.ALLOW_CONTRACT,
    "allow_reassoc": flags.ALLOW_REASSOC,
    "allow_transform": flags.ALLOW_TRANSFORM,
    "relaxed": flags.RELAXED,
    "kept": flags.KEPT,
    "non_uniform": flags.NON_UNIFORM_MARK,
    "nsw": flags.NO_SIGNED_WRAP,
    "nuw": flags.NO_UNSIGNED_WRAP,
    "inrange": flags.IN_RANGE,
    **flags.AUTHOR_TYPES,
}
PRESERVE_WORDS: Final = {
    "sz": flags.PRESERVE_SIGNED_ZERO,
    "inf": flags.PRESERVE_INF,
    "nan": flags.PRESERVE_NAN,
}
CAST_KEYS: Final = ("ptr_stride", "align_mul", "align_offset")


def _image_formats() -> dict[str, str]:
    formats = {
        "r11g11b10_float": "R11fG11fB10f",
        "r10g10b10a2_unorm": "Rgb10A2",
        "r10g10b10a2_uint": "Rgb10a2ui",
    }
    kinds = {"unorm": "", "snorm": "Snorm", "float": "f", "sint": "i", "uint": "ui"}
    for channels in ("r", "rg", "rgba"):
        for bits in (8, 16, 32, 64):
            for kind, suffix in kinds.items():
                mesa = "".join([f"{channel}{bits}" for channel in channels])
                formats[f"{mesa}_{kind}"] = f"{channels.capitalize()}{bits}{suffix}"
    return formats


IMAGE_FORMATS: Final = _image_formats()  # from Mesa's names to SPIR-V's
QUALIFIERS: Final = frozenset(
    [
        *DECORATION_WORDS,
        *INTERPOLATIONS,
        *INTERPOLATIONS.values(),
        *PRECISIONS,
        *IMAGE_FORMATS,
        *modes.MODES,
        *ACCESS_QUALIFIERS,
        *("none", "invariant", "precise"),
    ]
)

IMAGE_DIMS: Final = ("1D", "2D", "3D", "Cube", "Rect", "Buffer", "SubpassData")
_PREFIX: Final = "(|d|b|f16|[iu](?:8|16|64)?)"
_SCALAR: Final = re.compile(r"(float|u?int|bool)|(float(?=16|64)|u?int)(8|16|64)_t")
_VECTOR: Final = re.compile(_PREFIX + r"(?:vec([2-58]|16)|mat([2-4])(?:x([2-4]))?)")
_IMAGE: Final = re.compile(
    _PREFIX + r"(?:(sampler|image|texture)(1D|2DRect|2D|3D|Cube|Buffer)|subpassInput)"
    r"(MS)?(Array)?(Shadow)?"
)
_BASES: Final = {"": "float", "d": "float", "f": "float", "i": "int", "u": "uint", "b": "bool"}
_TYPES: Final[dict[str, Type]] = {
    "void": VOID,
    "sampler": SAMPLER,
    "samplerShadow": SAMPLER,
    "double": numeric("float", 64),
}


def builtin_type(name: str) -> Type | None:
    """The type with this GLSL name."""
    found = _TYPES.get(name)
    if found is None:
        found = _decode_type(name)
        if found is not None:
            _TYPES[name] = found
    return found


def _decode_type(name: str) -> Type | None:
    match = _SCALAR.fullmatch(name)
    if match:
        return numeric(match[1] or match[2], 1 if name == "bool" else int(match[3] or 32))
    match = _VECTOR.fullmatch(name) or _IMAGE.fullmatch(name)
    if match is None:
        return None
    base = _BASES[match[1][:1]]
    bits = 1 if base == "bool" else 64 if match[1] == "d" else int(match[1][1:] or 32)
    if "vec" in name:
        return numeric(base, bits, int(match[2]))
    if "mat" in name:
        column = numeric(base, bits, int(match[4] or match[3]))
        return matrix(column, int(match[3])) if base == "float" else None
    kind = match[2] or "image"
    dim = (match[3] or "SubpassData").replace("2DRect", "Rect")
    depth, arrayed, multisampled = int(bool(match[6])), bool(match[5]), bool(match[4])
    sampled = 2 if kind == "image" else 1
    texel = numeric(base, bits)
    return image(texel, dim, depth, arrayed, multisampled, sampled, "Unknown", kind == "sampler")


def with_format(type: Image, format: str) -> Image:
    return image(
        type.texel,
        type.dim,
        type.depth,
        type.arrayed,
        type.multisampled,
        type.sampled,
        format,
        type.combined,
    )


def takes_binding(variable: Variable) -> bool:
    """Whether a binding of 0 means something. Mesa prints one for every variable."""
    if variable.mode == modes.UNIFORM:
        return not isinstance(without_arrays(variable.type), (Numeric, Matrix))
    return variable.mode & (modes.IMAGE | modes.UBO | modes.SSBO) != 0
