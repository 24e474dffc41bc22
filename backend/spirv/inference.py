"""Types for untyped bits. A *kind* is the type of one lane.

Any choice is correct, since a bitcast mends a wrong one; a good choice needs few of them. Phis,
selects and moves that feed each other share one kind, taken from what flows in and out.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.graph import LANE_COUNTS, Instr, Phi, Src
from nirkit.ir.core.instructions import (
    DEREF_CAST,
    Alu,
    Call,
    Deref,
    Intrinsic,
    LoadSymbol,
    Opaque,
    SourceOperand,
    Tex,
)
from nirkit.ir.core.modes import GLOBAL
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import BOOL, Image, Numeric, Type, numeric, pointer
from nirkit.ir.ops.alu.table import OPCODES, vec_opcode
from nirkit.ir.ops.intrinsics import LOAD_PARAM, STORE_DEREF
from nirkit.ir.spirv.vocabulary import DERIVATIVES, PHYSICAL

BCSEL: Final = OPCODES["bcsel"]
_MOVES: Final = frozenset([vec_opcode(lanes) for lanes in LANE_COUNTS])
_ANY_INTEGER: Final = Type("integer")
_DERIVATIVES: Final = frozenset(DERIVATIVES.values())
_INTEGER_ROLES: Final = ("offset", "ms_index")


def kind_of(type: Type) -> Type:
    return type.child(0) if type.components > 1 else type


def vector_of(kind: Type, lanes: int) -> Type:
    if lanes == 1:
        return kind
    return numeric(kind.base if isinstance(kind, Numeric) else "uint", kind.bit_size, lanes)


def is_integer(kind: Type | None) -> bool:
    return isinstance(kind, Numeric) and kind.base in ("int", "uint")


def is_move(instr: Instr) -> bool:
    return isinstance(instr, Alu) and instr.op in _MOVES


def is_flexible(instr: Instr) -> bool:
    return (
        isinstance(instr, Phi) or is_move(instr) or (isinstance(instr, Alu) and instr.op is BCSEL)
    )


class Inference:
    def __init__(self, function: Function) -> None:
        self.function = function
        self._kinds: dict[Instr, Type] = {}

    def flexible_kind(self, instr: Instr) -> Type:
        """For a phi or a select."""
        if instr.bit_size == 1:
            return BOOL
        if instr not in self._kinds:
            self._infer(instr)
        return self._kinds[instr]

    def demanded(self, instr: Instr) -> Type | None:
        """The kind that one of its first few users needs."""
        use = instr.first_use
        for _ in range(8):
            if use is None:
                break
            kind = self._kinds.get(use.user) if isinstance(use.user, Phi) else _demand(use)
            if kind is not None and kind.bit_size == instr.bit_size:
                return kind
            use = use.next_use
        return None

    def _infer(self, start: Instr) -> None:
        size = start.bit_size
        members, seen = [start], {start}
        given: list[Type] = []
        wanted: list[Type] = []
        for member in members:  # grows as it is walked
            for src in member.srcs:
                value = src.value
                if value.bit_size == size and not is_flexible(value):
                    self._vote(value, given)
                elif value.bit_size == size and value not in seen:
                    seen.add(value)
                    members.append(value)
            use = member.first_use
            while use is not None:
                if not is_flexible(use.user):
                    kind = _demand(use)
                    if kind is not None and kind.bit_size == size:
                        wanted.append(kind)
                elif use.user not in seen:
                    seen.add(use.user)
                    members.append(use.user)
                use = use.next_use
        chosen = _choose(given, wanted, size)
        for member in members:
            self._kinds[member] = chosen

    def _vote(self, value: Instr, given: list[Type]) -> None:
        if isinstance(value, Alu) and value.op.result_type != "float":
            if "pack_" not in value.op.name:
                given.append(_ANY_INTEGER)
            return
        kind = self._produced(value)
        if kind is not None and kind.bit_size == value.bit_size:
            given.append(kind)

    def _produced(self, value: Instr) -> Type | None:
        type: Type | None = None
        if isinstance(value, Alu):
            type = numeric("float", value.bit_size)
        elif isinstance(value, Tex):
            type = numeric(value.dest_type.rstrip("0123456789"), value.bit_size)
        elif isinstance(value, Opaque):
            type = value.result_type
        elif isinstance(value, LoadSymbol):
            type = value.symbol.type
        elif isinstance(value, Deref):
            type = pointer(value.type, PHYSICAL)
        elif isinstance(value, Intrinsic):
            if value.info is LOAD_PARAM:
                type = self.function.parameters[value.number("param_idx")].type
            elif value.info.name in _DERIVATIVES:
                type = numeric("float", value.bit_size)
            elif value.info.derefs:
                type = value.deref().type
        if isinstance(type, Image):
            return type.texel
        return kind_of(type) if type is not None and type.components else None


def _choose(given: list[Type], wanted: list[Type], size: int) -> Type:
    """Integers never pass through a float, where hardware might flush or canonicalise them."""
    only_floats = True
    for kind in given:
        if kind is not _ANY_INTEGER and not isinstance(kind, Numeric):
            return kind
        only_floats = only_floats and isinstance(kind, Numeric) and kind.base == "float"
    if given and only_floats:
        return given[0]
    for kind in given + wanted:
        if is_integer(kind) or (kind is not _ANY_INTEGER and not isinstance(kind, Numeric)):
            return kind
    return wanted[0] if wanted and not given else numeric("uint", size)


def _demand(use: Src) -> Type | None:
    """None where the user takes any integer, or anything at all."""
    user, size = use.user, use.value.bit_size
    type: Type | None = None
    if isinstance(user, Alu):
        if user.op.source_types[user.srcs.index(use)] == "float":
            type = numeric("float", size)
    elif isinstance(user, Intrinsic):
        if user.info is STORE_DEREF or user.info.name == "deref_atomic":
            type = user.deref().type
        elif user.info.name in _DERIVATIVES:
            type = numeric("float", size)
    elif isinstance(user, Deref):
        if user.kind == DEREF_CAST and user.mode == GLOBAL:
            type = pointer(user.type, PHYSICAL, int(user.indices.get("ptr_stride", "0"), 0))
    elif isinstance(user, Tex):
        is_sampled = "sampler_deref" in user.roles
        if is_sampled and user.roles[user.srcs.index(use)] not in _INTEGER_ROLES:
            type = numeric("float", size)
    elif isinstance(user, Call):
        type = user.callee.parameters[user.srcs.index(use)].type
    elif isinstance(user, Opaque):
        types = source_types(user)
        type = types[min(user.srcs.index(use), len(types) - 1)]
    return kind_of(type) if type is not None and type.components else None


def source_types(opaque: Opaque) -> list[Type]:
    types: list[Type] = []
    for operand in opaque.operands:
        if isinstance(operand, SourceOperand):
            types += [operand.type] * (1 + int(operand.paired))
    return types
