"""The targets by name. A target is a set of lowering options and a way to write the result."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

from nirkit.backend.options import resolve_options
from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.suggest import suggestion


class Target:
    """With `optimize`, lowering includes `-O`, as a machine without calls or variables needs."""

    def __init__(
        self, name: str, options: set[str], emit: Callable[[Shader], str | bytes], optimize: bool
    ) -> None:
        self.name = name
        self.options = options
        self.emit = emit
        self.optimize = optimize


TARGETS: Final[dict[str, Target]] = {}


def register_target(
    name: str,
    options: Iterable[str],
    emit: Callable[[Shader], str | bytes],
    optimize: bool = False,
) -> None:
    """Make `-target NAME` work. `emit` gets the lowered shader, and returns text or a binary."""
    TARGETS[name] = Target(name, resolve_options(options), emit, optimize)


def find_target(name: str) -> Target:
    if name not in TARGETS:
        hint = suggestion(name, TARGETS) or f"; the targets are {', '.join(TARGETS)}"
        raise NirError(f"unknown target '{name}'{hint}")
    return TARGETS[name]


def _emit_spirv(shader: Shader) -> bytes:
    from nirkit.backend.spirv.emitter import emit_spirv

    return emit_spirv(shader)


def _emit_vec4(shader: Shader) -> str:
    from nirkit.backend.vec4 import compile_shader

    return compile_shader(shader)


_VEC4_OPTIONS: Final = """
    inline_all prefer_select prefer_unroll prefer_fdph flip_matrices fuse_ffma
    lower_io lower_explicit_io lower_scratch lower_vector_index
    lower_compound lower_fsub lower_fdiv lower_fpow lower_flrp lower_fmod lower_ffract lower_fsign
    lower_fsat_signed lower_ldexp lower_frexp lower_fquantize2f16 lower_fwidth
    lower_isign lower_idiv lower_uadd_carry lower_usub_borrow lower_uadd_sat lower_usub_sat
    lower_iadd_sat lower_hadd lower_rotate lower_bitfield_extract lower_bitfield_insert
    lower_bitfield_reverse lower_find_lsb lower_ifind_msb lower_uclz
    lower_pack_unorm_2x16 lower_pack_snorm_2x16 lower_pack_unorm_4x8 lower_pack_snorm_4x8
    lower_unpack_unorm_2x16 lower_unpack_snorm_2x16 lower_unpack_unorm_4x8 lower_unpack_snorm_4x8
    lower_pack_half_2x16 lower_unpack_half_2x16 lower_pack_uvec_to_uint
    lower_extract_byte lower_extract_word lower_insert_byte lower_insert_word
    lower_unordered_cmp lower_vector_cmp lower_scmp lower_b2f lower_b2i
"""

register_target("spirv", [], _emit_spirv)
register_target("vec4", _VEC4_OPTIONS.split(), _emit_vec4, optimize=True)
