"""A target is a contract: what it lacks, what it prefers, the passes that bring a shader within
its reach, and a writer that does nothing but write.

SPIR-V's features differ from module to module, so each shader carries its own `Features`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Final

from nirkit.backend.options import resolve_options
from nirkit.ir.core.shader import Shader
from nirkit.ir.errors import NirError
from nirkit.ir.suggest import suggestion
from nirkit.passes.context import Context
from nirkit.passes.manager import run_passes


class Target:
    """`lacks` and `costs` are lowering options, and `legalizers` the names of passes.

    With `optimize`, lowering includes `-O`, as a machine without calls or variables needs.
    """

    def __init__(
        self,
        name: str,
        write: Callable[[Shader], str | bytes],
        lacks: Iterable[str] = (),
        costs: Iterable[str] = (),
        legalizers: Iterable[str] = (),
        optimize: bool = False,
    ) -> None:
        self.name = name
        self.write = write
        self.options = resolve_options([*lacks, *costs])
        self.legalizers = list(legalizers)
        self.optimize = optimize

    def legalize(self, shader: Shader, context: Context) -> None:
        """A second run finds nothing to do, but for what a bisection skipped in the first."""
        run_passes(shader, self.legalizers, context)


TARGETS: Final[dict[str, Target]] = {}


def register_target(
    name: str,
    options: Iterable[str],
    emit: Callable[[Shader], str | bytes],
    optimize: bool = False,
) -> None:
    """Make `-target NAME` work. `emit` gets the lowered shader, and returns text or a binary.

    It gets Mesa's control flow, which has no switch.
    """
    TARGETS[name] = Target(name, emit, lacks=["lower_switch", *options], optimize=optimize)


def find_target(name: str) -> Target:
    if name not in TARGETS:
        hint = suggestion(name, TARGETS) or f"; the targets are {', '.join(TARGETS)}"
        raise NirError(f"unknown target '{name}'{hint}")
    return TARGETS[name]


def _write_spirv(shader: Shader) -> bytes:
    from nirkit.backend.spirv.writer import write_spirv

    return write_spirv(shader)


def _write_vec4(shader: Shader) -> str:
    from nirkit.backend.vec4 import compile_shader

    return compile_shader(shader)


def _write_llvm(shader: Shader) -> str:
    from nirkit.backend.llvm.standalone import write_text

    return write_text(shader)


def _write_object(shader: Shader) -> bytes:
    from nirkit.backend.llvm.standalone import write_object

    return write_object(shader)[0]


_SPIRV_LEGALIZERS: Final = (
    "legalize-hlsl",
    "legalize-halts",
    "legalize-precise",  # before products are formed, which leaves exact code alone
    "legalize-products",
    "legalize-forms",
    "legalize-alu",
    "legalize-shifts",  # after legalize-alu, whose rules count on shifts that wrap
    "legalize-small-types",  # likewise: they bring in constants and selects
    "legalize-continues",
    "legalize-counted-loops",
)
# None of these changes a bit of any result, so that native code can stand in for the interpreter.
_LLVM_LEGALIZERS: Final = (
    "legalize-calls",
    "lower-switch",
    "deref",
    "lower-global-vars-to-local",
    "lower-vars-to-ssa",  # divergence analysis cannot see through memory
)
_VEC4_COSTS: Final = """
    prefer_select prefer_unroll prefer_fdph prefer_bit_ops prefer_vectors flip_matrices fuse_ffma
"""
_VEC4_LACKS: Final = """
    lower_switch inline_all lower_io lower_explicit_io lower_scratch lower_vector_index
    lower_compound lower_fsub lower_fdiv lower_fpow lower_flrp lower_fmod lower_ffract lower_fsign
    lower_fsat_signed lower_ldexp lower_frexp lower_fquantize2f16 lower_fwidth
    lower_isign lower_idiv lower_uadd_carry lower_usub_borrow lower_uadd_sat lower_usub_sat
    lower_iadd_sat lower_hadd lower_rotate lower_bitfield_extract lower_bitfield_insert
    lower_bitfield_reverse lower_find_lsb lower_ifind_msb lower_uclz lower_hardware_ops
    lower_pack_unorm_2x16 lower_pack_snorm_2x16 lower_pack_unorm_4x8 lower_pack_snorm_4x8
    lower_unpack_unorm_2x16 lower_unpack_snorm_2x16 lower_unpack_unorm_4x8 lower_unpack_snorm_4x8
    lower_pack_half_2x16 lower_unpack_half_2x16 lower_pack_uvec_to_uint
    lower_extract_byte lower_extract_word lower_insert_byte lower_insert_word
    lower_unordered_cmp lower_vector_cmp lower_scmp lower_b2f lower_b2i
"""

TARGETS["spirv"] = Target("spirv", _write_spirv, legalizers=_SPIRV_LEGALIZERS)
TARGETS["vec4"] = Target(
    "vec4", _write_vec4, _VEC4_LACKS.split(), _VEC4_COSTS.split(), optimize=True
)
TARGETS["llvm"] = Target("llvm", _write_llvm, legalizers=_LLVM_LEGALIZERS)
TARGETS["object"] = Target("object", _write_object, legalizers=_LLVM_LEGALIZERS)
