"""SPIR-V's subgroup instructions, and the intrinsics that they are. Import and emit read this."""

from __future__ import annotations

from typing import Final

from nirkit.ir.spirv.khronos import op

SUBGROUP_SCOPE: Final = 3
# A GroupOperation's number is its position. The partitioned ones that follow have no model.
SCANS: Final = ("reduce", "inclusive_scan", "exclusive_scan")
CLUSTERED_REDUCE: Final = 3
BIT_COUNTS: Final = tuple(f"ballot_bit_count_{s}" for s in ("reduce", "inclusive", "exclusive"))
QUAD_SWAPS: Final = ("quad_swap_horizontal", "quad_swap_vertical", "quad_swap_diagonal")

BALLOT: Final = "GroupNonUniformBallot"
_VOTE: Final = "GroupNonUniformVote"

# For each intrinsic whose sources are just the operands after the scope: an opcode, a capability.
PLAIN: Final = {
    "elect": (op.OpGroupNonUniformElect, "GroupNonUniform"),
    "vote_all": (op.OpGroupNonUniformAll, _VOTE),
    "vote_any": (op.OpGroupNonUniformAny, _VOTE),
    "vote_feq": (op.OpGroupNonUniformAllEqual, _VOTE),
    "vote_ieq": (op.OpGroupNonUniformAllEqual, _VOTE),
    "read_invocation": (op.OpGroupNonUniformBroadcast, BALLOT),
    "read_first_invocation": (op.OpGroupNonUniformBroadcastFirst, BALLOT),
    "ballot": (op.OpGroupNonUniformBallot, BALLOT),
    "inverse_ballot": (op.OpGroupNonUniformInverseBallot, BALLOT),
    "ballot_bitfield_extract": (op.OpGroupNonUniformBallotBitExtract, BALLOT),
    "ballot_find_lsb": (op.OpGroupNonUniformBallotFindLSB, BALLOT),
    "ballot_find_msb": (op.OpGroupNonUniformBallotFindMSB, BALLOT),
    "shuffle": (op.OpGroupNonUniformShuffle, "GroupNonUniformShuffle"),
    "shuffle_xor": (op.OpGroupNonUniformShuffleXor, "GroupNonUniformShuffle"),
    "shuffle_up": (op.OpGroupNonUniformShuffleUp, "GroupNonUniformShuffleRelative"),
    "shuffle_down": (op.OpGroupNonUniformShuffleDown, "GroupNonUniformShuffleRelative"),
    "quad_broadcast": (op.OpGroupNonUniformQuadBroadcast, "GroupNonUniformQuad"),
    "rotate": (op.OpGroupNonUniformRotateKHR, "GroupNonUniformRotateKHR"),
}
# The same for instructions that take no scope. Most are older forms of those above.
UNSCOPED: Final = {
    "vote_all": (op.OpSubgroupAllKHR, "SubgroupVoteKHR"),
    "vote_any": (op.OpSubgroupAnyKHR, "SubgroupVoteKHR"),
    "vote_feq": (op.OpSubgroupAllEqualKHR, "SubgroupVoteKHR"),
    "vote_ieq": (op.OpSubgroupAllEqualKHR, "SubgroupVoteKHR"),
    "read_invocation": (op.OpSubgroupReadInvocationKHR, "SubgroupBallotKHR"),
    "read_first_invocation": (op.OpSubgroupFirstInvocationKHR, "SubgroupBallotKHR"),
    "ballot": (op.OpSubgroupBallotKHR, "SubgroupBallotKHR"),
    "quad_vote_all": (op.OpGroupNonUniformQuadAllKHR, "QuadControlKHR"),
    "quad_vote_any": (op.OpGroupNonUniformQuadAnyKHR, "QuadControlKHR"),
}
EXTENSIONS: Final = {
    "GroupNonUniformRotateKHR": "SPV_KHR_subgroup_rotate",
    "QuadControlKHR": "SPV_KHR_quad_control",
}

REDUCTIONS: Final = {
    "iadd": op.OpGroupNonUniformIAdd,
    "fadd": op.OpGroupNonUniformFAdd,
    "imul": op.OpGroupNonUniformIMul,
    "fmul": op.OpGroupNonUniformFMul,
    "imin": op.OpGroupNonUniformSMin,
    "umin": op.OpGroupNonUniformUMin,
    "fmin": op.OpGroupNonUniformFMin,
    "imax": op.OpGroupNonUniformSMax,
    "umax": op.OpGroupNonUniformUMax,
    "fmax": op.OpGroupNonUniformFMax,
    "iand": op.OpGroupNonUniformBitwiseAnd,
    "ior": op.OpGroupNonUniformBitwiseOr,
    "ixor": op.OpGroupNonUniformBitwiseXor,
}
LOGICAL_REDUCTIONS: Final = {
    "iand": op.OpGroupNonUniformLogicalAnd,
    "ior": op.OpGroupNonUniformLogicalOr,
    "ixor": op.OpGroupNonUniformLogicalXor,
}
