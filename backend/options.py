"""The lowering options: what a target can say about its hardware, mostly in Mesa's words."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from nirkit.ir.errors import NirError
from nirkit.ir.suggest import suggestion
from nirkit.passes import option_families


class LoweringOption:
    def __init__(self, name: str, summary: str, implies: tuple[str, ...]) -> None:
        self.name = name
        self.summary = summary
        self.implies = implies


OPTIONS: Final[dict[str, LoweringOption]] = {}

_FLOAT_SIZES: Final = (16, 32, 64)
_OPPOSITES: Final = (
    ("lower_b2f", "lower_b2f_via_i2f"),
    ("prefer_fdph", "lower_fdph"),
    ("prefer_vectors", "lower_to_scalar"),
    ("lower_local_invocation_index", "lower_cs_local_id_to_index"),
    *[("fuse_ffma", f"lower_ffma{size}") for size in _FLOAT_SIZES],
)


def define_option(name: str, summary: str, implies: Iterable[str] = ()) -> None:
    """Add an option, which rules can test with `if NAME` and passes in `context.options`."""
    OPTIONS[name] = LoweringOption(name, summary, tuple(implies))


def resolve_options(names: Iterable[str]) -> set[str]:
    """The options with all that they imply. Refuses unknown and contradictory ones."""
    found: set[str] = set()
    pending = list(names)
    while pending:
        name = pending.pop()
        if name not in OPTIONS:
            raise NirError(f"unknown option '{name}'{suggestion(name, OPTIONS)}")
        if name not in found:
            found.add(name)
            pending += OPTIONS[name].implies
    for first, second in _OPPOSITES:
        if first in found and second in found:
            raise NirError(f"the options {first} and {second} contradict each other")
    return found


def overridden(base: set[str], asked: set[str]) -> set[str]:
    """Both sets of options, less those of `base` that `asked` contradicts."""
    losers = {b for pair in _OPPOSITES for a, b in (pair, pair[::-1]) if a in asked}
    return base - losers | asked


def _define_by_size(name: str, summary: str) -> None:
    define_option(name, summary, [f"{name}{size}" for size in _FLOAT_SIZES])
    for size in _FLOAT_SIZES:
        define_option(f"{name}{size}", f"{name} for {size}-bit floats only.")


def _define_family(name: str, summary: str, members: dict[str, str], *implies: str) -> None:
    define_option(name, summary, members)
    for member, its_summary in members.items():
        define_option(member, its_summary, implies)


define_option("lower_fsub", "a - b becomes a + -b.")
define_option("lower_fdiv", "a / b becomes a * frcp(b).")
define_option("lower_fpow", "fpow becomes fexp2 and flog2.")
define_option("lower_fsqrt", "fsqrt becomes frcp of frsq.")
_define_by_size("lower_flrp", "flrp becomes a * (1 - t) + b * t.")
define_option("lower_fmod", "fmod and frem become a division, a rounding and a product.")
define_option("lower_ffract", "ffract becomes a - ffloor(a).")
define_option("lower_fceil", "fceil becomes -ffloor(-a).")
define_option("lower_fsat", "fsat becomes fmax and fmin.")
define_option("lower_fsat_signed", "fsat_signed becomes fmax and fmin.")
define_option("lower_fsign", "fsign becomes comparisons and selects.")
_define_by_size("lower_ffma", "ffma becomes fmul and fadd.")
define_option("fuse_ffma", "An inexact fmul and fadd become ffma, just before the late rules.")
define_option("lower_fdot", "A dot product becomes fmul and fadd, from x to w.", ["lower_fdph"])
define_option("lower_fdph", "fdph becomes fdot3 and fadd.")
define_option("lower_ldexp", "32-bit ldexp becomes products with powers of two.")
define_option("lower_frexp", "32-bit frexp_sig and frexp_exp become bit operations.")
define_option("lower_fquantize2f16", "32-bit fquantize2f16 becomes bit operations.")
define_option("lower_fwidth", "fwidth becomes |ddx| + |ddy|.")
define_option("lower_geometry", "fnormalize3, fcross3, matrix products and their kin are expanded.")
define_option(
    "lower_compound",
    "fclamp, fatan2 and every other compound opcode are expanded.",
    ["lower_geometry"],
)

define_option("lower_iabs", "iabs becomes imax(a, -a).")
define_option("lower_isign", "isign becomes imax and imin.")
define_option(
    "lower_idiv",
    "Integer division and remainder up to 32 bits become products.",
    ["prefer_bit_ops"],
)
define_option("lower_idiv_const", "Division by a constant becomes a product.", ["prefer_bit_ops"])
define_option("lower_mul_high", "32-bit umul_high and imul_high become 16-bit products.")
define_option("lower_uadd_carry", "uadd_carry becomes a sum and a comparison.")
define_option("lower_usub_borrow", "usub_borrow becomes a comparison.")
define_option("lower_uadd_sat", "uadd_sat becomes umin and iadd.")
define_option("lower_usub_sat", "usub_sat becomes umax and isub.")
define_option("lower_iadd_sat", "iadd_sat and isub_sat become a test for overflow and a select.")
define_option("lower_hadd", "The halving adds become logic and a shift.")
define_option("lower_rotate", "urol and uror become shifts.")
define_option("lower_bitfield_extract", "Bit-field extracts, ubfe and ibfe become shifts.")
define_option("lower_bitfield_insert", "bitfield_insert, bitfield_select, bfi, bfm become masks.")
define_option("lower_bitfield_reverse", "32-bit bitfield_reverse becomes shifts and masks.")
define_option("lower_bit_count", "32-bit bit_count becomes sums of fields.")
define_option("lower_find_lsb", "find_lsb becomes ufind_msb of the lowest set bit.")
define_option("lower_ifind_msb", "ifind_msb becomes ufind_msb.")
define_option("lower_ufind_msb", "32-bit ufind_msb becomes the exponent of a float.")
define_option("lower_hardware_ops", "fmulz, iadd3, umul24 and their kind become plain opcodes.")
define_option("lower_uclz", "uclz becomes 31 - ufind_msb.")

for _kind in ("unorm", "snorm"):
    for _shape in ("2x16", "4x8"):
        _name = f"pack_{_kind}_{_shape}"
        _join = f"pack_uvec{_shape[0]}_to_uint"
        define_option(f"lower_{_name}", f"{_name} becomes clamp, scale, round, convert, {_join}.")
        define_option(f"lower_un{_name}", f"un{_name} becomes extract, convert and divide.")
define_option("lower_pack_half_2x16", "Packing halves becomes 32-bit arithmetic.")
define_option("lower_unpack_half_2x16", "Unpacking halves becomes 32-bit arithmetic.")
define_option("lower_pack_uvec_to_uint", "pack_uvec2_to_uint and pack_uvec4_to_uint become shifts.")
define_option("lower_extract_byte", "extract_u8 and extract_i8 become shifts and masks.")
define_option("lower_extract_word", "extract_u16 and extract_i16 become shifts and masks.")
define_option("lower_insert_byte", "insert_u8 becomes a mask and a shift.")
define_option("lower_insert_word", "insert_u16 becomes a mask and a shift.")

_WIDEN: Final = ("lower_bool_to_int32",)
define_option("lower_unordered_cmp", "Float comparisons become flt, fge, feq and fneu only.")
define_option("lower_vector_cmp", "ball_* and bany_* become comparisons by lane, and logic.")
define_option("lower_scmp", "slt, sge, seq, sne and fcsel become boolean operations.")
define_option("lower_bool_to_int32", "Booleans become 32-bit 0 and ~0.")
define_option("lower_b2f", "b2f becomes iand with the bits of 1.0, in the late rules.", _WIDEN)
define_option("lower_b2f_via_i2f", "b2f becomes i2f(ineg(b)), in the late rules.", _WIDEN)
define_option("lower_b2i", "b2i becomes iand with 1, in the late rules.", _WIDEN)

define_option(
    "lower_to_scalar",
    "Arithmetic becomes scalar, dot products included.",
    ["lower_pack_uvec_to_uint", "lower_fdot", "lower_vector_cmp", "lower_geometry"],
)
define_option("lower_phis_to_scalar", "Vector phis become scalar, where their sources are.")
define_option("fold_word_pairs", "A word of a 64-bit value that was just packed is read directly.")
_define_family(
    "lower_int64",
    "All 64-bit integer arithmetic uses 32-bit words.",
    option_families.INT64,
    "fold_word_pairs",
)
_define_family(
    "lower_bit_size", "8-bit and 16-bit operations use 32 bits.", option_families.BIT_SIZE
)
_define_family("lower_tex", "Every texture lowering but lower_rect.", option_families.TEX)
_define_family(
    "lower_subgroups", "Subgroup operations become ballot and shuffle.", option_families.SUBGROUPS
)
for _name, _summary in (option_families.RECT | option_families.SHUFFLE).items():
    define_option(_name, _summary)
define_option("lower_system_values", "Built-in variables become intrinsics.")
for _name, _summary in (
    ("vertex_id_zero_based", "The vertex's number is vertex_id_zero_base plus first_vertex."),
    ("has_cs_global_id", "The global id is loaded, not computed from the workgroup's."),
    ("lower_local_invocation_index", "The local index is computed from the local id."),
    ("lower_cs_local_id_to_index", "The local id is computed from the local index."),
):
    define_option(_name, _summary, ["lower_system_values"])
define_option("lower_vector_index", "v[i] with a dynamic i becomes whole accesses and selects.")
define_option("lower_io", "Derefs of inputs, outputs and loose uniforms become slot offsets.")
define_option("lower_explicit_io", "Derefs of buffers and shared memory become byte offsets.")
define_option("lower_scratch", "Derefs of temporaries that stay in memory become byte offsets.")
define_option("flip_matrices", "M * v becomes dot products, for built-in and row-major matrices.")
define_option(
    "flip_user_matrices",
    "Other uniform matrices flip too. The host must supply their transposes.",
    ["flip_matrices"],
)
define_option("lower_switch", "A switch becomes ifs, as in Mesa.")
define_option("inline_all", "Every call is inlined, whatever its hints.")
define_option("prefer_bit_ops", "Products and remainders of `int` may become shifts and masks.")
define_option("prefer_fdph", "A dot product with vec4(p, 1.0) becomes fdph.")
define_option("prefer_vectors", "Exact code is vectorised too, and read-only vectors load whole.")
define_option("prefer_select", "More small ifs become selects.")
define_option("prefer_unroll", "No driver follows, so all short or marked loops are unrolled.")
