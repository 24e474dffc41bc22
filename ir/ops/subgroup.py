"""Operations across the active invocations of a subgroup. A *member* is one of its invocations.

A ballot has one bit for each member, in lanes of any size, with the lowest first.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import TYPE_CHECKING, Any, Final

from nirkit.ir.core import modes
from nirkit.ir.core.op_info import (
    ALWAYS_UNIFORM,
    CONVERGENT,
    FIRST_SOURCE,
    REMOVABLE,
    UNIFORM,
    OpInfo,
    ValueType,
)
from nirkit.ir.ops.alu.table import OPCODES
from nirkit.ir.ops.define import ANY, BOOL, FLOATS, INT, define
from nirkit.ir.ops.domain import Bits, select
from nirkit.ir.ops.indices import CLUSTER_SIZE, REDUCTION_OP

if TYPE_CHECKING:
    from nirkit.ir.core.instructions import Intrinsic
    from nirkit.ir.ops.machine import Machine, Vector

SUBGROUP_OPERATIONS: Final[set[OpInfo]] = set()

_BALLOT: Final = ValueType("int", (32, 64), 4)
_SAME: Final = ValueType("any", like=FIRST_SOURCE)
_QUAD: Final = 4
_FLOAT_IDENTITIES: Final = {"fadd": 0.0, "fmul": 1.0, "fmin": math.inf, "fmax": -math.inf}


def reduction_identity(name: str, bits: int) -> int | float:
    """What a reduction of nothing gives: a float for a float opcode, or else the bits."""
    if name in _FLOAT_IDENTITIES:
        return _FLOAT_IDENTITIES[name]
    ones = (1 << bits) - 1
    known = {"imul": 1, "iand": ones, "umin": ones, "imin": ones >> 1, "imax": 1 << (bits - 1)}
    return known.get(name, 0)


def _define(
    name: str, meaning: Callable[..., Any], doc: str = "", traits: int = 0, **entry: Any
) -> None:
    """Who is active is state that the sources do not show, so no twin may stand for these."""
    traits |= REMOVABLE | CONVERGENT
    SUBGROUP_OPERATIONS.add(define(name, meaning, doc, traits=traits, reads=modes.OTHER, **entry))


def _number(m: Machine, value: int, bits: int = 32) -> Bits:
    return Bits(m.domain, m.domain.integer(value, bits), bits)


def _truth(condition: Bits, op: Intrinsic) -> Vector:
    return [condition.resize(op.bit_size, signed=True)]


def _members(m: Machine, cluster: int = 0) -> list[Bits]:
    """Those of this invocation's cluster, in order. A cluster of 0 is the whole subgroup."""
    if not 0 < cluster < m.subgroup_size:
        return [_number(m, member) for member in range(m.subgroup_size)]
    first = m.subgroup_invocation() & -cluster
    return [first + step for step in range(cluster)]


def _read(m: Machine, value: Vector, member: Bits) -> Vector:
    peer = m.peer(member.resize(32))
    present = m.is_active(peer)
    return [select(present, lane, m.undefined(lane.bits)) for lane in m.value_in(peer, value)]


def _holds_in(m: Machine, condition: Bits, member: Bits) -> Bits:
    peer = m.peer(member)
    return select(m.is_active(peer), m.value_in(peer, [condition])[0], condition.constant(0))


def _last_active(m: Machine, members: list[Bits]) -> Bits:
    found = members[0]
    for member in members[1:]:
        found = select(m.is_active(m.peer(member)), member, found)
    return found


def _first(m: Machine) -> Bits:
    return _last_active(m, _members(m)[::-1])


def _any(m: Machine, condition: Bits, cluster: int = 0) -> Bits:
    return reduce(Bits.__or__, [_holds_in(m, condition, each) for each in _members(m, cluster)])


_define(
    "elect",
    lambda m, op: _truth(_first(m).equals(m.subgroup_invocation()), op),
    "Whether this is the first active invocation.",
    result=BOOL,
)
_define(
    "first_invocation",
    lambda m, op: [_first(m).resize(op.bit_size)],
    "The number of the first active invocation.",
    ALWAYS_UNIFORM,
    result=INT,
)
_define(
    "last_invocation",
    lambda m, op: [_last_active(m, _members(m)).resize(op.bit_size)],
    "The number of the last active invocation.",
    ALWAYS_UNIFORM,
    result=INT,
)


def _vote_any(cluster: int, m: Machine, op: Intrinsic, condition: Bits) -> Vector:
    return _truth(_any(m, ~condition.equals(0), cluster), op)


def _vote_all(cluster: int, m: Machine, op: Intrinsic, condition: Bits) -> Vector:
    return _truth(~_any(m, condition.equals(0), cluster), op)


def _vote_equal(comparison: str, m: Machine, op: Intrinsic, value: Vector) -> Vector:
    equal = m.compute(OPCODES[comparison], [value, _read(m, value, _first(m))])
    return _vote_all(0, m, op, reduce(Bits.__and__, equal))


for _word, _vote in (("any", _vote_any), ("all", _vote_all)):
    for _prefix, _cluster, _group in (("", 0, "subgroup"), ("quad_", _QUAD, "quad")):
        _define(
            f"{_prefix}vote_{_word}",
            partial(_vote, _cluster),
            f"Whether it holds in {_word} of the {_group}'s active invocations.",
            UNIFORM if _cluster else ALWAYS_UNIFORM,
            sources={"condition": BOOL},
            result=BOOL,
        )
for _comparison, _type in (("ieq", ANY), ("feq", FLOATS)):
    _define(
        f"vote_{_comparison}",
        partial(_vote_equal, _comparison),
        f"Whether all the active invocations agree on every lane, by `{_comparison}`.",
        ALWAYS_UNIFORM,
        sources={"value": _type},
        result=BOOL,
    )


def _ballot(m: Machine, op: Intrinsic, condition: Bits) -> Vector:
    """A bit for each active invocation in which it holds."""
    holds, bits = ~condition.equals(0), op.bit_size
    lanes = [_number(m, 0, bits)] * op.components
    for position, member in enumerate(_members(m)[: bits * op.components]):
        lanes[position // bits] |= _holds_in(m, holds, member).resize(bits) << position % bits
    return lanes


_define("ballot", _ballot, "", ALWAYS_UNIFORM, sources={"condition": BOOL}, result=_BALLOT)


def _bit(m: Machine, op: Intrinsic, ballot: Vector, member: Bits | None = None) -> Vector:
    member = m.subgroup_invocation() if member is None else member.resize(32)
    bits, lane = ballot[0].bits, ballot[0]
    for position in range(1, len(ballot)):
        lane = select(member < position * bits, lane, ballot[position])
    is_set = ~(lane >> member & 1).equals(0)
    return _truth(select(member < m.subgroup_size, is_set, m.undefined(1)), op)


def _bits_below(ballot: Vector, end: Bits) -> Vector:
    """The ballot without the bits from `end` on."""
    kept: Vector = []
    for position, lane in enumerate(ballot):
        start = position * lane.bits
        part = select(end < start + lane.bits, lane & (lane.constant(1) << end) - 1, lane)
        kept.append(select(end < start, lane.constant(0), part))
    return kept


def _count(end: Callable[[Machine], Bits], m: Machine, op: Intrinsic, ballot: Vector) -> Vector:
    counts = m.compute(OPCODES["bit_count"], [_bits_below(ballot, end(m))])
    return [reduce(Bits.__add__, counts).resize(op.bit_size)]


def _find(opcode: str, m: Machine, op: Intrinsic, ballot: Vector) -> Vector:
    lanes = _bits_below(ballot, _number(m, m.subgroup_size))
    places = m.compute(OPCODES[opcode], [lanes])
    found, order = m.undefined(32), list(range(len(lanes)))
    for position in order[::-1] if opcode == "find_lsb" else order:
        place = places[position] + position * lanes[position].bits
        found = select(lanes[position].equals(0), found, place)
    return [found.resize(op.bit_size)]


def _define_on_ballot(
    name: str, meaning: Callable[..., Any], doc: str, result: ValueType, traits: int, **more: Any
) -> None:
    """These read no other invocation. Only `inverse_ballot` needs them all to agree."""
    sources = {"ballot": _BALLOT} | more
    info = define(name, meaning, doc, sources=sources, result=result, traits=REMOVABLE | traits)
    SUBGROUP_OPERATIONS.add(info)


_define_on_ballot("inverse_ballot", _bit, "This invocation's bit.", BOOL, CONVERGENT)
_define_on_ballot("ballot_bitfield_extract", _bit, "One member's bit.", BOOL, UNIFORM, member=INT)
for _name, _end, _where, _traits in (
    ("reduce", lambda m: _number(m, m.subgroup_size), "of the subgroup's", UNIFORM),
    ("inclusive", lambda m: m.subgroup_invocation() + 1, "of this and earlier invocations'", 0),
    ("exclusive", lambda m: m.subgroup_invocation(), "of the earlier invocations'", 0),
):
    _doc = f"How many {_where} bits are set."
    _define_on_ballot(f"ballot_bit_count_{_name}", partial(_count, _end), _doc, INT, _traits)
for _name, _opcode, _word in (("lsb", "find_lsb", "lowest"), ("msb", "ufind_msb", "highest")):
    _doc = f"The {_word} of the subgroup's bits that is set; an undefined value if none is."
    _define_on_ballot(f"ballot_find_{_name}", partial(_find, _opcode), _doc, INT, UNIFORM)


def _mbcnt(m: Machine, op: Intrinsic, mask: Bits, addend: Bits) -> Vector:
    """How many of the earlier invocations' bits are set, plus `addend`."""
    count = _count(lambda m: m.subgroup_invocation(), m, op, [mask])[0]
    return [count + addend.resize(op.bit_size)]


define("mbcnt_amd", _mbcnt, sources={"mask": INT, "addend": INT}, result=INT, traits=REMOVABLE)


def _define_read(
    name: str,
    words: str,
    source: Callable[..., Bits],
    operand: str = "",
    traits: int = UNIFORM,
    **entry: Any,
) -> None:
    """`source` gives the member to read, from the instruction, this member and the operand."""

    def meaning(m: Machine, op: Intrinsic, value: Vector, *operands: Bits) -> Vector:
        numbers = [each.resize(32) for each in operands]
        return _read(m, value, source(m, op, m.subgroup_invocation(), *numbers))

    doc = f"The value in {words}; an undefined value if that is not active."
    sources = {"value": ANY} | ({operand: INT} if operand else {})
    _define(name, meaning, doc, traits, sources=sources, result=_SAME, **entry)


def _rotated(m: Machine, op: Intrinsic, own: Bits, delta: Bits) -> Bits:
    within = min(op[CLUSTER_SIZE] or m.subgroup_size, m.subgroup_size) - 1
    return own & ~within | own + delta & within


def _flipped(mask: int, m: Machine, op: Intrinsic, own: Bits) -> Bits:
    return own ^ mask


_define(
    "read_first_invocation",
    lambda m, op, value: _read(m, value, _first(m)),
    "The value in the first active invocation.",
    ALWAYS_UNIFORM,
    sources={"value": ANY},
    result=_SAME,
)
_define_read(
    "read_invocation",
    "one member, on which all agree",
    lambda m, op, own, member: member,
    "member",
    ALWAYS_UNIFORM,
)
_define_read("shuffle", "any member", lambda m, op, own, member: member, "member")
_define_read("shuffle_xor", "member `own ^ mask`", lambda m, op, own, mask: own ^ mask, "mask")
_define_read("shuffle_up", "member `own - delta`", lambda m, op, own, by: own - by, "delta")
_define_read("shuffle_down", "member `own + delta`", lambda m, op, own, by: own + by, "delta")
_define_read(
    "rotate", "member `own + delta`, round the cluster", _rotated, "delta", indices=(CLUSTER_SIZE,)
)
_define_read(
    "quad_broadcast",
    "one member of the quad",
    lambda m, op, own, member: select(member < _QUAD, own & -_QUAD | member, own.constant(-1)),
    "member",
)
for _mask, _name in enumerate(("horizontal", "vertical", "diagonal"), 1):
    _define_read(f"quad_swap_{_name}", f"the {_name} neighbour", partial(_flipped, _mask))


def _combine(
    counts: Callable[[Bits, Bits], Bits] | None, m: Machine, op: Intrinsic, value: Vector
) -> Vector:
    """`counts` says whether a member has a part in the result of this one; without it, all do."""
    name, bits = op[REDUCTION_OP], op.bit_size
    if not name or (name in _FLOAT_IDENTITIES and bits < 16):
        raise m.unsupported(f"@{op.info.name} without a reduction_op for {bits}-bit values")
    identity = reduction_identity(name, bits)
    if isinstance(identity, float):
        start = _number(m, 0, bits).as_float().constant(identity).as_bits()
    else:
        start = _number(m, identity, bits)
    total, begun, own = [start] * len(value), _number(m, 0, 1), m.subgroup_invocation()
    for member in _members(m, op[CLUSTER_SIZE]):
        peer = m.peer(member)
        taken = m.is_active(peer) if counts is None else m.is_active(peer) & counts(member, own)
        theirs = m.value_in(peer, value)
        # The identity takes no part in arithmetic: it would turn a sum of -0.0 into 0.0.
        joined = m.compute(OPCODES[name], [total, theirs])
        lanes = zip(total, theirs, joined, strict=True)
        total = [select(taken, select(begun, both, new), old) for old, new, both in lanes]
        begun |= taken
    return total


_REDUCED: Final[dict[str, Any]] = {"sources": {"value": ANY}, "result": _SAME}
_define(
    "reduce",
    partial(_combine, None),
    "The values of the cluster's active invocations, combined in any order.",
    ALWAYS_UNIFORM,
    indices=(REDUCTION_OP, CLUSTER_SIZE),
    **_REDUCED,
)
_define(
    "inclusive_scan",
    partial(_combine, lambda member, own: ~(own < member)),
    "The values of this and the earlier active invocations, combined.",
    indices=(REDUCTION_OP,),
    **_REDUCED,
)
_define(
    "exclusive_scan",
    partial(_combine, lambda member, own: member < own),
    "The values of the earlier active invocations, combined; the identity if there is none.",
    indices=(REDUCTION_OP,),
    **_REDUCED,
)
