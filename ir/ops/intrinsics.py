"""The intrinsic table: what each one reads and writes, and whether it may be removed or moved.

Names and the order of sources are Mesa's. An intrinsic that is not listed may do anything.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes

REMOVABLE: Final = 1 << 0  # it may go when its result is unused
CONVERGENT: Final = 1 << 1  # it depends on which other invocations run it
SPECULABLE: Final = 1 << 2  # it cannot fault
LOADS: Final = 1 << 3  # it reads through its last deref source
STORES: Final = 1 << 4  # it writes through its first source, a deref
ENDS: Final = 1 << 5  # it may end or demote the invocation
HAS_RESULT: Final = 1 << 6
HAS_ACCESS: Final = 1 << 7
HAS_WRITE_MASK: Final = 1 << 8

_VALUE: Final = HAS_RESULT | REMOVABLE
_LOAD: Final = _VALUE | HAS_ACCESS
_STORE: Final = HAS_ACCESS | HAS_WRITE_MASK
_ATOMIC: Final = HAS_RESULT | HAS_ACCESS


class IntrinsicInfo:
    """`reads` and `writes` are the modes that it reaches other than by `LOADS` and `STORES`.

    The first `derefs` sources are derefs. `sources` is -1 for an unknown intrinsic.
    """

    def __init__(
        self, name: str, sources: int, traits: int, derefs: int, reads: int, writes: int
    ) -> None:
        self.name = name
        self.sources = sources
        self.traits = traits
        self.derefs = derefs
        self.reads = reads
        self.writes = writes

    @property
    def known(self) -> bool:
        return self.sources >= 0


INTRINSICS: Final[dict[str, IntrinsicInfo]] = {}


def _define(
    names: str, sources: int, traits: int, derefs: int = 0, reads: int = 0, writes: int = 0
) -> None:
    for name in names.split():
        INTRINSICS[name] = IntrinsicInfo(name, sources, traits, derefs, reads, writes)


def unknown_intrinsic(name: str) -> IntrinsicInfo:
    return IntrinsicInfo(name, -1, CONVERGENT | ENDS, 0, modes.ALL_MODES, modes.WRITABLE)


_define("load_deref", 1, _LOAD | LOADS, derefs=1)
_define("store_deref", 2, _STORE | STORES, derefs=1)
_define("copy_deref", 2, HAS_ACCESS | LOADS | STORES, derefs=2)
_define("deref_atomic", 2, _ATOMIC | LOADS | STORES, derefs=1)
_define("deref_atomic_swap", 3, _ATOMIC | LOADS | STORES, derefs=1)  # compare, then new value
_define("deref_buffer_array_length", 1, _LOAD, derefs=1)
_define("interp_deref_at_centroid", 1, _VALUE | CONVERGENT, derefs=1)
_define("interp_deref_at_sample interp_deref_at_offset", 2, _VALUE | CONVERGENT, derefs=1)
_define("load_param", 0, _VALUE | SPECULABLE)

# Image, coordinate, sample; then the level, the texel and the level, or an atomic's operands.
_define("image_deref_load image_deref_sparse_load", 4, _LOAD, 1, modes.IMAGE)
_define("image_deref_store", 5, HAS_ACCESS, 1, 0, modes.IMAGE)
_define("image_deref_atomic", 4, _ATOMIC, 1, modes.IMAGE, modes.IMAGE)
_define("image_deref_atomic_swap", 5, _ATOMIC, 1, modes.IMAGE, modes.IMAGE)
_define("image_deref_size", 2, _LOAD, derefs=1)
_define("image_deref_samples", 1, _LOAD, derefs=1)

_define("ddx ddy ddx_fine ddy_fine ddx_coarse ddy_coarse", 1, _VALUE | CONVERGENT)
_define("fwidth fwidth_fine fwidth_coarse", 1, _VALUE | CONVERGENT)
_define("terminate demote discard", 0, ENDS)
_define("terminate_if demote_if discard_if", 1, ENDS)
_define("is_helper_invocation", 0, _VALUE | CONVERGENT, reads=modes.OTHER)

# `effects` reads what a barrier orders from its indices.
_define("barrier", 0, CONVERGENT)
_define("emit_vertex", 0, 0, 0, modes.SHADER_OUT, modes.SHADER_OUT)
_define("end_primitive", 0, 0)

_define("vulkan_resource_index load_vulkan_descriptor", 1, _VALUE)
_define("vulkan_resource_reindex", 2, _VALUE)

# What derefs are lowered to. A store's value comes first, then any buffer, then the offset.
_define("load_input", 1, _VALUE, reads=modes.SHADER_IN)
_define("load_interpolated_input load_per_vertex_input", 2, _VALUE, reads=modes.SHADER_IN)
_define("load_output", 1, _VALUE, reads=modes.SHADER_OUT)
_define("load_per_vertex_output", 2, _VALUE, reads=modes.SHADER_OUT)
_define("store_output", 2, HAS_WRITE_MASK, writes=modes.SHADER_OUT)
_define("store_per_vertex_output", 3, HAS_WRITE_MASK, writes=modes.SHADER_OUT)
_define("load_uniform", 1, _VALUE, reads=modes.UNIFORM)
_define("load_push_constant", 1, _VALUE, reads=modes.PUSH_CONST)
_define("load_ubo", 2, _LOAD, reads=modes.UBO)
_define("load_ssbo", 2, _LOAD, reads=modes.SSBO)
_define("store_ssbo", 3, _STORE, writes=modes.SSBO)
_define("ssbo_atomic", 3, _ATOMIC, 0, modes.SSBO, modes.SSBO)
_define("ssbo_atomic_swap", 4, _ATOMIC, 0, modes.SSBO, modes.SSBO)
_define("get_ssbo_size", 1, _LOAD)
_define("load_shared", 1, _LOAD, reads=modes.SHARED)
_define("store_shared", 2, _STORE, writes=modes.SHARED)
_define("shared_atomic", 2, _ATOMIC, 0, modes.SHARED, modes.SHARED)
_define("shared_atomic_swap", 3, _ATOMIC, 0, modes.SHARED, modes.SHARED)
_define("load_scratch", 1, _VALUE, reads=modes.FUNCTION_TEMP)
_define("store_scratch", 2, HAS_WRITE_MASK, writes=modes.FUNCTION_TEMP)

_define(
    "load_barycentric_pixel load_barycentric_centroid load_barycentric_sample load_frag_coord "
    "load_front_face load_point_coord load_sample_id load_sample_pos load_sample_mask_in "
    "load_vertex_id load_vertex_id_zero_base load_instance_id load_first_vertex load_base_vertex "
    "load_base_instance load_draw_id load_view_index load_primitive_id load_invocation_id "
    "load_tess_coord load_workgroup_id load_workgroup_size load_num_workgroups "
    "load_local_invocation_id load_local_invocation_index load_global_invocation_id",
    0,
    _VALUE | SPECULABLE,
)
_define("load_barycentric_at_sample load_barycentric_at_offset", 1, _VALUE | CONVERGENT)

LOAD_DEREF: Final = INTRINSICS["load_deref"]
STORE_DEREF: Final = INTRINSICS["store_deref"]
COPY_DEREF: Final = INTRINSICS["copy_deref"]
LOAD_PARAM: Final = INTRINSICS["load_param"]
BARRIER: Final = INTRINSICS["barrier"]
