"""The machine's operations. Each means what the NIR operation beside it means, at 32 bits."""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.op_info import CONDITION, ENDS, HAS_RESULT
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.intrinsics import INTRINSICS

ALU: Final = 0
INTRINSIC: Final = 1
TEXTURE: Final = 2
CONTROL: Final = 3
SPECIAL: Final = 4

# The letters of a signature.
VALUE: Final = "v"
FLOAT: Final = "f"  # a value that may be negated, or made absolute
ADDRESS: Final = "a"
BUFFER: Final = "b"  # an element of the binding that the attributes name
RESOURCE: Final = "r"
SLOT: Final = "s"


class Operation:
    """`per_lane`: each lane written takes the matching lane of each source."""

    def __init__(self, name: str, kind: int, nir_name: str, signature: str, writes: bool) -> None:
        self.name = name
        self.kind = kind
        self.nir_name = nir_name
        self.signature = signature
        self.writes = writes
        self.per_lane = False
        self.saturates = False
        self.ends = False  # it may end or demote the invocation
        self.conditional = False  # its one operand is a condition


OPERATIONS: Final[dict[str, Operation]] = {}
BY_NIR_NAME: Final[list[dict[str, Operation]]] = [{}, {}, {}, {}, {}]  # for each kind


def _define(name: str, kind: int, nir_name: str, signature: str, writes: bool) -> Operation:
    operation = OPERATIONS[name] = Operation(name, kind, nir_name, signature, writes)
    BY_NIR_NAME[kind].setdefault(nir_name, operation)
    return operation


def _alu(name: str, nir_name: str) -> Operation:
    op = OPCODES[nir_name]
    signature = "".join([FLOAT if kind == "float" else VALUE for kind in op.source_types])
    operation = _define(name, ALU, nir_name, signature, True)
    operation.per_lane = op.result_size == 0
    operation.saturates = op.result_type == "float"
    return operation


def _intrinsic(name: str, nir_name: str, signature: str) -> None:
    traits = INTRINSICS[nir_name].traits
    operation = _define(name, INTRINSIC, nir_name, signature, traits & HAS_RESULT != 0)
    operation.ends = traits & ENDS != 0
    operation.conditional = INTRINSICS[nir_name].position(CONDITION) == 0


MOV: Final = _alu("mov", "mov")
FMOV: Final = _alu("fmov", "mov")
FMOV.signature, FMOV.saturates = FLOAT, True

for _name in """
    fadd fmul ffma fmin fmax ffloor fceil ftrunc fround_even fdot2 fdot3 fdot4 fdph
    frcp frsq fsqrt fexp2 flog2 fsin fcos
    iadd isub imul ineg iabs imin imax umin umax imul_high umul_high
    iand ior ixor inot ishl ishr ushr bit_count ufind_msb""".split():
    _alu(_name, _name)
for _name in "flt fge feq fneu ilt ige ieq ine ult uge f2i f2u i2f u2f".split():
    _alu(_name, _name + "32")
_alu("csel", "b32csel")
BY_NIR_NAME[ALU]["ffma_weak"] = OPERATIONS["ffma"]

for _line in """
    ld_input load_input a, ld_varying load_interpolated_input va, ld_output load_output a,
    st_output store_output va, ld_uniform load_uniform a, ld_push load_push_constant a,
    ld_ubo load_ubo ba, ld_ssbo load_ssbo ba, st_ssbo store_ssbo vba, ssbo_size get_ssbo_size b,
    atom_ssbo ssbo_atomic bav, cas_ssbo ssbo_atomic_swap bavv,
    ld_shared load_shared a, st_shared store_shared va,
    atom_shared shared_atomic av, cas_shared shared_atomic_swap avv,
    ld_scratch load_scratch a, st_scratch store_scratch va, ld_system load_deref r,
    interp_centroid interp_deref_at_centroid r, interp_sample interp_deref_at_sample rv,
    interp_offset interp_deref_at_offset rv,
    ld_image image_deref_load rvvv, st_image image_deref_store rvvvv,
    atom_image image_deref_atomic rvvv, cas_image image_deref_atomic_swap rvvvv,
    image_size image_deref_size rv, image_samples image_deref_samples r""".split(","):
    _words = _line.split()
    _intrinsic(_words[0], _words[1], _words[2])
for _name in """
    ddx ddy ddx_fine ddy_fine ddx_coarse ddy_coarse terminate_if demote_if discard_if""".split():
    _intrinsic(_name, _name, VALUE)
for _name in "terminate demote discard barrier is_helper_invocation".split():
    _intrinsic(_name, _name, "")
for _name in """
    barycentric_pixel barycentric_centroid barycentric_sample frag_coord front_face point_coord
    sample_id sample_pos sample_mask_in vertex_id vertex_id_zero_base instance_id first_vertex
    base_vertex base_instance draw_id view_index primitive_id workgroup_id workgroup_size
    num_workgroups local_invocation_id local_invocation_index global_invocation_id""".split():
    _intrinsic(f"ld_{_name}", f"load_{_name}", "")

# What assembly calls the sources of a texture operation that are derefs.
HANDLE_ROLES: Final = {"texture_deref": "texture", "sampler_deref": "sampler"}
# Their operands each name a role, so they have no signature.
for _name in "tex txb txl txd txf txf_ms txs tg4 lod query_levels texture_samples".split():
    _define(_name, TEXTURE, _name, "", True)

IF: Final = _define("if", CONTROL, "", VALUE, False)
IF.conditional = True
ELSE: Final = _define("else", CONTROL, "", "", False)
ENDIF: Final = _define("endif", CONTROL, "", "", False)
LOOP: Final = _define("loop", CONTROL, "", "", False)
CONTINUING: Final = _define("continuing", CONTROL, "", "", False)
ENDLOOP: Final = _define("endloop", CONTROL, "", "", False)
BREAK: Final = _define("break", CONTROL, "break", "", False)
CONTINUE: Final = _define("continue", CONTROL, "continue", "", False)
_define("ret", CONTROL, "return", "", False)
HALT: Final = _define("halt", CONTROL, "halt", "", False)
BY_NIR_NAME[CONTROL]["unreachable"] = HALT

LOAD_SPEC: Final = _define("ld_spec", SPECIAL, "", RESOURCE, True)
SPILL: Final = _define("spill", SPECIAL, "", SLOT + VALUE, False)
FILL: Final = _define("fill", SPECIAL, "", SLOT, True)
FILL.per_lane = True
