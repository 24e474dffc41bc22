"""Build subgroup operations from the few that hardware has: a ballot, and a read or a shuffle.

`lower-subgroups=size=64+ballot_bit_size=64+ballot_components=1` states the subgroup's size and the
shape of the hardware's ballot. Without a size, the code serves every size that the ballot can hold.
Nothing assumes that all the invocations are active.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import AUTHOR_TYPE, RELAXED
from nirkit.ir.core.graph import Instr, Phi
from nirkit.ir.core.instructions import NO_INDICES, Intrinsic
from nirkit.ir.core.shader import Function
from nirkit.ir.edit.builder import before, whole
from nirkit.ir.errors import NirError
from nirkit.ir.ops.indices import CLUSTER_SIZE, REDUCTION_OP
from nirkit.ir.ops.intrinsics import unread_part
from nirkit.ir.ops.subgroup import SUBGROUP_OPERATIONS, reduction_identity
from nirkit.passes.arguments import argument_number, argument_words, chosen_options
from nirkit.passes.context import Context
from nirkit.passes.lowering._ballots import Ballots
from nirkit.passes.lowering._words import halves, join, scalars
from nirkit.passes.option_families import SHUFFLE, SUBGROUPS
from nirkit.passes.registry import function_pass

_QUAD_SWAPS: Final = {"quad_swap_horizontal": 1, "quad_swap_vertical": 2, "quad_swap_diagonal": 3}
_RELATIVE: Final = {"shuffle_xor": "ixor", "shuffle_up": "isub", "shuffle_down": "iadd"}
_COMBINING: Final = ("reduce", "inclusive_scan", "exclusive_scan")
_BITWISE: Final = ("iand", "ior", "ixor")
_ON_BALLOTS: Final = """inverse_ballot ballot_bitfield_extract ballot_find_lsb ballot_find_msb
    ballot_bit_count_reduce ballot_bit_count_inclusive ballot_bit_count_exclusive""".split()
_CAPABILITIES: Final = {
    "GroupNonUniformBallot": (
        "ballot",
        "read_invocation",
        "read_first_invocation",
        "first_invocation",
    ),
    "GroupNonUniformShuffle": ("shuffle",),
}
# Each mask runs from one member to before another: the first, its own, the next, or the size.
_MASKS: Final = {
    "load_subgroup_eq_mask": ("own", "next"),
    "load_subgroup_ge_mask": ("own", "size"),
    "load_subgroup_gt_mask": ("next", "size"),
    "load_subgroup_le_mask": ("first", "next"),
    "load_subgroup_lt_mask": ("first", "own"),
}


class _Hardware:
    def __init__(self, context: Context) -> None:
        words = argument_words(context, ["size", "ballot_bit_size", "ballot_components"])
        self.options = chosen_options(context, SUBGROUPS | SHUFFLE, SUBGROUPS)
        if "lower_shuffle" in self.options:  # its loop needs the real thing
            self.options.discard("lower_read_first_invocation")
        self.size = argument_number(context, words, "size", 0)
        self.ballot_bits = argument_number(context, words, "ballot_bit_size", 32)
        if self.size & (self.size - 1) or self.size > 128 or self.ballot_bits not in (32, 64):
            raise NirError(
                "a subgroup's size is a power of two to 128, and a ballot has 32 or 64 bits"
            )
        enough = max((self.size or 128) // self.ballot_bits, 1)
        self.ballot_lanes = argument_number(context, words, "ballot_components", enough)
        room = self.ballot_bits * self.ballot_lanes
        if self.ballot_lanes not in (1, 2, 4) or room < self.size:
            raise NirError("a ballot has 1, 2 or 4 components, and a bit for each of the subgroup")
        self.members = self.size or min(room, 128)
        self.reshapes_ballots = bool(words)


@function_pass("lower-subgroups", "Build subgroup operations from ballots and shuffles.")
def lower_subgroups(function: Function, context: Context) -> bool:
    hardware, progress = _Hardware(context), False
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and _is_candidate(instr) and not unread_part(instr):
            value = _Lowering(instr, hardware).lowered()
            if value is not None:
                instr.replace_with(value)
                progress = True
    names = {i.info.name for i in function.instructions() if isinstance(i, Intrinsic)}
    for capability, users in _CAPABILITIES.items() if progress else []:
        if names.intersection(users):
            function.shader.add_capability(capability)
    return progress


def _is_candidate(instr: Intrinsic) -> bool:
    name = instr.info.name
    return instr.info in SUBGROUP_OPERATIONS or name in _MASKS or name == "load_subgroup_size"


class _Lowering:
    """What it builds is lowered at once, as far as the options ask."""

    def __init__(self, instr: Intrinsic, hardware: _Hardware) -> None:
        self.instr = instr
        self.name = instr.info.name
        self.hardware = hardware
        self.options = hardware.options
        self.builder = before(instr)
        self.builder.flags = self.builder.flags.without_bits(RELAXED | AUTHOR_TYPE)
        self.ballots = Ballots(self.builder, hardware.members)
        self.sources = [src.value for src in instr.srcs]

    def lowered(self) -> Instr | None:
        """None if the hardware has the operation as it is."""
        result = self.instr.info.result
        assert result is not None
        if "value" in self.instr.info.sources and result.like:
            return self._of_value()
        value = self._of_ballot() or self._vote() or self._of_members()
        bits = self.instr.bit_size
        if value is None or value.bit_size == bits:
            return value
        return self.builder.alu(f"{'b2b' if result.base == 'bool' else 'u2u'}{bits}", value)

    def _op(
        self,
        name: str,
        sources: list[Instr],
        bits: int = 0,
        lanes: int = 1,
        indices: dict[str, str] = NO_INDICES,
    ) -> Instr:
        """Without `bits`, it has the shape of its first source."""
        shape = (bits, lanes) if bits else (sources[0].bit_size, sources[0].components)
        made = self.builder.intrinsic(name, sources, shape[0], shape[1], indices)
        value = _Lowering(made, self.hardware).lowered() if _is_candidate(made) else None
        if value is None:
            return made
        made.remove()
        self.builder.block = self.instr.block  # a loop may have split the block
        return value

    def _own(self) -> Instr:
        return self._op("load_subgroup_invocation", [], 32)

    def _bound(self, which: str) -> Instr:
        if which in ("first", "size"):
            return self._op("load_subgroup_size", [], 32) if which == "size" else self._number(0)
        own = self._own()
        return own if which == "own" else self.builder.alu("iadd", own, self._number(1))

    def _number(self, value: int) -> Instr:
        return self.builder.integer(value)

    def _word(self, value: Instr) -> Instr:
        return value if value.bit_size == 32 else self.builder.alu("u2u32", value)

    def _truth(self, value: Instr) -> Instr:
        return value if value.bit_size == 1 else self.builder.alu("b2b1", value)

    def _ballot(self, condition: Instr) -> Instr:
        shape = self.hardware.ballot_bits, self.hardware.ballot_lanes
        return self.ballots.of(self._op("ballot", [condition], shape[0], shape[1]))

    def _active(self) -> Instr:
        return self._ballot(self.builder.boolean(True))

    def _of_members(self) -> Instr | None:
        name, instr, hardware = self.name, self.instr, self.hardware
        if name == "load_subgroup_size" and hardware.size:
            return self._number(hardware.size)
        if name in _MASKS and "lower_subgroup_masks" in self.options:
            mask = self.ballots.between(self._bound(_MASKS[name][0]), self._bound(_MASKS[name][1]))
            return self.ballots.reshaped(mask, instr.bit_size, instr.components)
        if name == "elect" and "lower_elect" in self.options:
            return self.builder.alu("ieq", self._own(), self._op("first_invocation", [], 32))
        if name in ("first_invocation", "last_invocation"):
            if "lower_first_invocation_to_ballot" in self.options:
                search = self.ballots.lowest if name == "first_invocation" else self.ballots.highest
                return search(self._active())
        native = (hardware.ballot_bits, hardware.ballot_lanes)
        if (name == "ballot" or name in _MASKS) and hardware.reshapes_ballots:
            if (instr.bit_size, instr.components) != native:
                ballot = self._op(name, self.sources, native[0], native[1])
                return self.ballots.reshaped(ballot, instr.bit_size, instr.components)
        return None

    def _of_ballot(self) -> Instr | None:
        name, ballots = self.name, self.ballots
        if name not in _ON_BALLOTS or "lower_ballot_bits" not in self.options:
            return None
        ballot = ballots.of(self.sources[0])
        if name == "inverse_ballot":
            return ballots.has(ballot, self._own())
        if name == "ballot_bitfield_extract":
            return ballots.has(ballot, self._word(self.sources[1]))
        ends = {"ballot_bit_count_inclusive": "next", "ballot_bit_count_exclusive": "own"}
        ballot = self.builder.alu(
            "iand", ballot, ballots.below(self._bound(ends.get(name, "size")))
        )
        if name == "ballot_find_lsb":
            return ballots.lowest(ballot)
        return ballots.highest(ballot) if name == "ballot_find_msb" else ballots.count(ballot)

    def _vote(self) -> Instr | None:
        name, alu, options = self.name, self.builder.alu, self.options
        if name == "vote_any" and "lower_vote" in options:
            return self.ballots.has_any(self._ballot(self.sources[0]))
        if name == "vote_all" and "lower_vote" in options:
            return alu("inot", self._op("vote_any", [alu("inot", self._truth(self.sources[0]))], 1))
        if name in ("quad_vote_any", "quad_vote_all") and "lower_quad_vote" in options:
            indices = REDUCTION_OP("ior" if name == "quad_vote_any" else "iand") | CLUSTER_SIZE(4)
            return self._op("reduce", [self._truth(self.sources[0])], indices=indices)
        if name not in ("vote_ieq", "vote_feq"):
            return None
        value = self.sources[0]
        if "lower_vote_eq" in options:
            first = self._op("read_first_invocation", [value])
            equal = alu("ieq" if name == "vote_ieq" else "feq", value, first)
            return self._op("vote_all", [self._all(self._lanes(equal))], 1)
        if value.components > 1 and "lower_subgroups_to_scalar" in options:
            return self._all([self._op(name, [part], 1) for part in self._lanes(value)])
        if value.bit_size == 64 and name == "vote_ieq" and "lower_shuffle_to_32bit" in options:
            words = halves(self.builder, whole(value))
            return self._all([self._op(name, [word.value], 1) for word in words])
        return None

    def _lanes(self, value: Instr) -> list[Instr]:
        return [self.builder.mov(part) for part in scalars(whole(value))]

    def _all(self, conditions: list[Instr]) -> Instr:
        total = conditions[0]
        for condition in conditions[1:]:
            total = self.builder.alu("iand", total, condition)
        return total

    def _with_value(self, value: Instr) -> Instr:
        return self._op(self.name, [value, *self.sources[1:]], indices=self.instr.indices)

    def _of_value(self) -> Instr | None:
        name, options, builder, value = self.name, self.options, self.builder, self.sources[0]
        combiner = self.instr[REDUCTION_OP]
        is_logic = (
            value.bit_size == 1 and combiner in _BITWISE and "lower_boolean_reduce" in options
        )
        if value.components > 1 and ("lower_subgroups_to_scalar" in options or is_logic):
            return builder.vec([whole(self._with_value(part)) for part in self._lanes(value)])
        if is_logic:
            return self._combine_booleans(combiner)
        if combiner and "lower_reduce" in options:
            return self._combine(combiner)
        member = self._shuffled_member()
        if member is not None:
            return self._op("shuffle", [value, member])
        if name == "read_first_invocation" and "lower_read_first_invocation" in options:
            return self._op("read_invocation", [value, self._op("first_invocation", [], 32)])
        if name in _COMBINING and combiner not in _BITWISE:
            return None
        if value.bit_size == 64 and "lower_shuffle_to_32bit" in options:
            low, high = [self._with_value(half.value) for half in halves(builder, whole(value))]
            return join(builder, whole(low), whole(high)).value
        if value.bit_size == 1 and "lower_boolean_shuffle" in options:
            return builder.alu(
                "ine", self._with_value(builder.alu("b2b32", value)), self._number(0)
            )
        return (
            self._shuffle_by_reads() if name == "shuffle" and "lower_shuffle" in options else None
        )

    def _shuffled_member(self) -> Instr | None:
        """The member that it reads, if it is to become a plain shuffle."""
        name, alu, options = self.name, self.builder.alu, self.options
        if name in _QUAD_SWAPS and "lower_quad" in options:
            return alu("ixor", self._own(), self._number(_QUAD_SWAPS[name]))
        if name == "quad_broadcast" and "lower_quad" in options:
            return alu("ior", self._cluster_start(4), self._word(self.sources[1]))
        if name in _RELATIVE and "lower_relative_shuffle" in options:
            return alu(_RELATIVE[name], self._own(), self._word(self.sources[1]))
        if name != "rotate" or "lower_rotate_to_shuffle" not in options:
            return None
        size, own = self._bound("size"), self._own()
        if self.instr[CLUSTER_SIZE]:
            size = alu("umin", size, self._number(self.instr[CLUSTER_SIZE]))
        moved = alu("iadd", own, self._word(self.sources[1]))
        within = alu("iand", moved, alu("iadd", size, self._number(-1)))
        return alu("ior", alu("iand", own, alu("ineg", size)), within)

    def _cluster_start(self, cluster: int) -> Instr:
        return self.builder.alu("iand", self._own(), self._number(-cluster))

    def _cluster(self) -> int:
        return min(self.instr[CLUSTER_SIZE] or self.hardware.members, self.hardware.members)

    def _within(self, ballot: Instr, operation: str) -> Instr:
        """The members of the ballot that have a part in this invocation's result."""
        cluster, alu = self._cluster(), self.builder.alu
        if operation == "reduce" and cluster == self.hardware.members:
            return ballot
        start = self._cluster_start(cluster)
        if operation == "reduce":
            end: Instr = alu("iadd", start, self._number(cluster))
        else:
            end = self._bound("next" if operation == "inclusive_scan" else "own")
        return alu("iand", ballot, self.ballots.between(start, end))

    def _combine_booleans(self, combiner: str) -> Instr:
        alu, value = self.builder.alu, self.sources[0]
        deciding = alu("inot", value) if combiner == "iand" else value
        ballot = self._within(self._ballot(deciding), self.name)
        if combiner == "ixor":
            return alu(
                "ine", alu("iand", self.ballots.count(ballot), self._number(1)), self._number(0)
            )
        found = self.ballots.has_any(ballot)
        return alu("inot", found) if combiner == "iand" else found

    def _combine(self, combiner: str) -> Instr:
        """Each invocation points at the active one before it, and then twice as far at each step.

        This is Wyllie's pointer jumping, which leaves an inclusive scan in every invocation.
        """
        alu, total, own, active = self.builder.alu, self.sources[0], self._own(), self._active()
        previous = self.ballots.highest(self._within(active, "exclusive_scan"))
        link, steps = previous, (self._cluster() - 1).bit_length()
        for step in range(steps):
            is_linked = alu("ige", link, self._number(0))
            member = alu("bcsel", is_linked, link, own)
            joined = alu(combiner, self._op("shuffle", [total, member]), total)
            total = alu("bcsel", is_linked, joined, total)
            if step + 1 < steps:
                link = self._op("shuffle", [link, member])
        if self.name == "inclusive_scan":
            return total
        if self.name == "reduce":
            return self._op(
                "shuffle", [total, self.ballots.highest(self._within(active, "reduce"))]
            )
        identity, bits = reduction_identity(combiner, total.bit_size), total.bit_size
        if isinstance(identity, float):
            nothing = self.builder.real(identity, bits)
        else:
            nothing = self.builder.integer(identity, bits)
        has_previous = alu("ige", previous, self._number(0))
        earlier = self._op("shuffle", [total, alu("bcsel", has_previous, previous, own)])
        return alu("bcsel", has_previous, earlier, nothing)

    def _shuffle_by_reads(self) -> Instr:
        """In each round the first invocation hands its value to all that want it, and leaves.

        One that wants a later invocation's value must fetch it before it leaves.
        """
        builder, alu, value, own = self.builder, self.builder.alu, self.sources[0], self._own()
        member, nothing = (
            self._word(self.sources[1]),
            builder.undef(value.bit_size, value.components),
        )
        loop = builder.begin_loop()
        held = Phi(value.bit_size, value.components)
        builder.insert(held)
        first, offered, wanted = [
            builder.intrinsic("read_first_invocation", [each], each.bit_size, each.components)
            for each in (own, value, member)
        ]
        fetched = builder.intrinsic(
            "read_invocation", [value, wanted], held.bit_size, held.components
        )
        leaves = alu("ieq", own, first)
        result = alu("bcsel", alu("ieq", member, first), offered, held)
        result = alu("bcsel", alu("iand", leaves, alu("ult", own, member)), fetched, result)
        builder.begin_if(leaves)
        builder.jump("break")
        held.add_incoming(loop.before, nothing)
        held.add_incoming(loop.body.last, result)
        return result
