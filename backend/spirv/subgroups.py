"""Subgroup operations, each in a form that the module's capabilities allow."""

from __future__ import annotations

from nirkit.backend.spirv.float_modes import forbid_contraction
from nirkit.backend.spirv.values import Code
from nirkit.ir.core.instructions import Intrinsic, LoadSymbol
from nirkit.ir.core.types import BOOL, Type, numeric
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import CLUSTER_SIZE, REDUCTION_OP
from nirkit.ir.spirv import subgroups
from nirkit.ir.spirv.khronos import op
from nirkit.passes.analysis.numeric_types import is_integer, subgroup_kind, vector_of


def emit_subgroup(code: Code, instr: Intrinsic) -> None:
    info = instr.info
    assert info.result is not None
    kind = _value_kind(code, instr)
    operands: list[int] = []
    for src, wanted in zip(instr.srcs, info.source_types, strict=True):
        if wanted.base == "bool":
            operands.append(code.condition(src))
        elif wanted.base == "int":
            _check_ballot(instr, wanted.lanes, src.value.bit_size, src.value.components)
            operands.append(code.get(src, numeric("uint", src.value.bit_size)))
        else:
            operands.append(code.get(src, kind))
    if info.result.base == "bool":
        if instr.bit_size != 1:
            raise NirError("SPIR-V needs a 1-bit result here", line=instr.line)
        kind = BOOL
    elif info.result.base == "int":
        _check_ballot(instr, info.result.lanes, instr.bit_size, instr.components)
        kind = numeric("uint", instr.bit_size)
    type = vector_of(kind, instr.components)
    opcode, words = _encode(code, instr, operands)
    id = code.compute(opcode, type, words)
    if instr[REDUCTION_OP] in ("fadd", "fmul"):
        forbid_contraction(code.module, instr, id)
    code.finish(instr, id, type)


def _check_ballot(instr: Intrinsic, most_lanes: int, bit_size: int, lanes: int) -> None:
    if most_lanes > 1 and (bit_size != 32 or lanes != 4):
        raise NirError("in SPIR-V a ballot is 32x4", line=instr.line)


def _value_kind(code: Code, instr: Intrinsic) -> Type:
    """What the first source travels as, where the table leaves that open."""
    if not instr.srcs or instr.srcs[0].value.bit_size == 1:
        return BOOL
    src = instr.srcs[0]
    kind = subgroup_kind(instr)
    if kind is not None:
        return kind
    found = code.kind(code.lanes(src))
    needs_integers = instr.info.name == "vote_ieq" or bool(instr[REDUCTION_OP])
    if found is not None and (is_integer(found) or not needs_integers):
        return found
    return code.inference.default_kind(src.value.bit_size, "uint")


def _encode(code: Code, instr: Intrinsic, operands: list[int]) -> tuple[int, list[int]]:
    module, name, cluster = code.module, instr.info.name, instr[CLUSTER_SIZE]
    if _takes_no_scope(code, instr):
        opcode, capability = subgroups.UNSCOPED[name]
        _require(code, capability)
        return opcode, operands
    operands = operands + [module.number(cluster)] if cluster else operands
    if name in subgroups.SCANS:
        table = subgroups.LOGICAL_REDUCTIONS if instr.bit_size == 1 else subgroups.REDUCTIONS
        if instr[REDUCTION_OP] not in table:
            raise NirError(f"SPIR-V has no {instr[REDUCTION_OP]} of booleans", line=instr.line)
        opcode = table[instr[REDUCTION_OP]]
        capability = "GroupNonUniformClustered" if cluster else "GroupNonUniformArithmetic"
        operands.insert(0, subgroups.CLUSTERED_REDUCE if cluster else subgroups.SCANS.index(name))
    elif name in subgroups.BIT_COUNTS:
        opcode, capability = op.OpGroupNonUniformBallotBitCount, subgroups.BALLOT
        operands.insert(0, subgroups.BIT_COUNTS.index(name))
    elif name in subgroups.QUAD_SWAPS:
        opcode, capability = op.OpGroupNonUniformQuadSwap, "GroupNonUniformQuad"
        operands.append(module.number(subgroups.QUAD_SWAPS.index(name)))
    elif name == "read_invocation" and _has_forbidden_index(code, instr):
        opcode, capability = subgroups.PLAIN["shuffle"]
    elif name == "quad_broadcast" and _has_forbidden_index(code, instr):
        raise NirError("before SPIR-V 1.5, @quad_broadcast takes a constant", line=instr.line)
    elif name in subgroups.PLAIN:
        opcode, capability = subgroups.PLAIN[name]
    else:
        raise NirError(f"SPIR-V has nothing for @{name}", line=instr.line)
    _require(code, capability)
    return opcode, [module.number(subgroups.SUBGROUP_SCOPE), *operands]


def _takes_no_scope(code: Code, instr: Intrinsic) -> bool:
    name, module = instr.info.name, code.module
    if name not in subgroups.UNSCOPED or name not in subgroups.PLAIN:
        return name in subgroups.UNSCOPED
    if not module.has(subgroups.UNSCOPED[name][1]):
        return False
    is_read = name == "read_invocation"
    return not module.has(subgroups.PLAIN[name][1]) or (
        is_read and _has_forbidden_index(code, instr)
    )


def _has_forbidden_index(code: Code, broadcast: Intrinsic) -> bool:
    """Before SPIR-V 1.5, the invocation to broadcast from is a constant."""
    lanes = code.lanes(broadcast.srcs[1])
    if code.module.environment.version >= 0x10500 or code.constant_bits(lanes) is not None:
        return False
    return not isinstance(code.whole_value(lanes), LoadSymbol)


def _require(code: Code, capability: str) -> None:
    module = code.module
    # Every other subgroup capability implies the basic one, and any of three allows a reduction.
    if capability == "GroupNonUniform" or (
        capability == "GroupNonUniformArithmetic"
        and (module.has("GroupNonUniformClustered") or module.has("GroupNonUniformPartitionedNV"))
    ):
        module.infer(capability)
    else:
        module.require(capability, subgroups.EXTENSIONS.get(capability, ""))
