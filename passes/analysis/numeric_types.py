"""Types for untyped bits. A *kind* is the type of one lane.

A bitcast mends a wrong choice, and a good one needs few of them. A phi or a select has its author's
type. Where that is not known, those that feed each other share one kind with the moves between
them, taken from what flows in and out.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core.flags import AUTHOR_TYPE
from nirkit.ir.core.graph import LANE_COUNTS, Instr, Jump, Phi, Src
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
from nirkit.ir.core.types import BOOL, UINT, Image, Numeric, Type, numeric, pointer
from nirkit.ir.ops.alu.table import vec_opcode
from nirkit.ir.ops.indices import DEST_TYPE, PARAM_IDX, PTR_STRIDE, REDUCTION_OP
from nirkit.ir.ops.intrinsics import LOAD_PARAM, STORE_DEREF
from nirkit.ir.ops.subgroup import SUBGROUP_OPERATIONS
from nirkit.ir.ops.texture import texture_op
from nirkit.ir.spirv.features import Features
from nirkit.ir.spirv.opcodes import BCSEL, BITCASTS
from nirkit.ir.spirv.vocabulary import DERIVATIVES, PHYSICAL

_MOVES: Final = frozenset([vec_opcode(lanes) for lanes in LANE_COUNTS])
_ANY_INTEGER: Final = Type("integer")
_DERIVATIVES: Final = frozenset(DERIVATIVES.values())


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


def _is_untyped(instr: Instr) -> bool:
    return is_flexible(instr) and not instr.flags.bits & AUTHOR_TYPE


def _authors_kind(instr: Instr) -> Type | None:
    base = instr.flags.author_type
    if not base or (base == "float" and instr.bit_size == 8):
        return None
    return numeric(base, instr.bit_size)


def subgroup_kind(instr: Intrinsic) -> Type | None:
    """What a subgroup operation takes its first source as, if that is settled."""
    info = instr.info
    if not instr.srcs or info.source_types[0].base not in ("any", "float"):
        return None
    if info.name == "vote_feq" or instr[REDUCTION_OP] in ("fadd", "fmul", "fmin", "fmax"):
        return numeric("float", instr.srcs[0].value.bit_size)
    kind = _authors_kind(instr)
    return kind if is_integer(kind) or not instr[REDUCTION_OP] else None


class Inference:
    def __init__(self, function: Function, features: Features) -> None:
        self.function = function
        self._features = features
        self._kinds: dict[Instr, Type] = {}

    def flexible_kind(self, instr: Instr) -> Type:
        """For a phi or a select."""
        if instr.bit_size == 1:
            return BOOL
        kind = _authors_kind(instr)
        if kind is not None:
            return kind
        if instr not in self._kinds:
            self._infer(instr)
        return self._kinds[instr]

    def default_kind(self, size: int, base: str = "int") -> Type:
        """For bits of which nothing is known: an integer, if the module has one of this size."""
        if not self._features.computes("int", size):
            if size > 8 and self._features.computes("float", size):
                return numeric("float", size)
            if size == 64:
                return pointer(UINT, PHYSICAL)
        return numeric(base, size)

    def demanded(self, instr: Instr) -> Type | None:
        """The kind that one of its first few users needs."""
        use = instr.first_use
        for _ in range(8):
            if use is None:
                break
            user = use.user
            is_choice = is_flexible(user) and not is_move(user)
            kind = self.flexible_kind(user) if is_choice else _demand(use, self.function)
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
                if value.bit_size == size and not _is_untyped(value):
                    self._vote(value, given)
                elif value.bit_size == size and value not in seen:
                    seen.add(value)
                    members.append(value)
            use = member.first_use
            while use is not None:
                if not _is_untyped(use.user):
                    kind = None if isinstance(use.user, Intrinsic) else _authors_kind(use.user)
                    kind = kind or _demand(use, self.function)
                    if kind is not None and kind.bit_size == size:
                        wanted.append(kind)
                elif use.user not in seen:
                    seen.add(use.user)
                    members.append(use.user)
                use = use.next_use
        chosen = _choose(given, wanted)
        if chosen is None:
            chosen = numeric("int", size) if given else self.default_kind(size)
        for member in members:
            self._kinds[member] = chosen

    def _vote(self, value: Instr, given: list[Type]) -> None:
        if isinstance(value, Alu) and value.op in BITCASTS:
            return
        kind = _authors_kind(value)
        if kind is None and isinstance(value, Alu) and value.op.result_type != "float":
            given.append(_ANY_INTEGER)
            return
        kind = kind or self._produced(value)
        if kind is not None and kind.bit_size == value.bit_size:
            given.append(kind)

    def _produced(self, value: Instr) -> Type | None:
        type: Type | None = None
        if isinstance(value, Alu):
            type = numeric("float", value.bit_size)
        elif isinstance(value, Tex):
            type = numeric(DEST_TYPE.value(value.dest_type)[0], value.bit_size)
        elif isinstance(value, Opaque):
            type = value.result_type
        elif isinstance(value, Call):
            type = value.callee.result
        elif isinstance(value, LoadSymbol):
            type = value.symbol.type
        elif isinstance(value, Deref):
            type = pointer(value.type, PHYSICAL)
        elif isinstance(value, Intrinsic):
            if value.info is LOAD_PARAM:
                type = self.function.parameters[value[PARAM_IDX]].type
            elif value.info.name in _DERIVATIVES:
                type = numeric("float", value.bit_size)
            elif value.info in SUBGROUP_OPERATIONS:
                type = subgroup_kind(value)
            elif value.info.derefs:
                type = value.deref().type
        if isinstance(type, Image):
            return type.texel
        return kind_of(type) if type is not None and type.components else None


def _choose(given: list[Type], wanted: list[Type]) -> Type | None:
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
    return wanted[0] if wanted and not given else None


def _demand(use: Src, function: Function) -> Type | None:
    """None where the user takes any integer, or anything at all."""
    user, size = use.user, use.value.bit_size
    type: Type | None = None
    if isinstance(user, Alu):
        if user.op.source_types[user.srcs.index(use)] == "float":
            type = numeric("float", size)
    elif isinstance(user, Intrinsic):
        if user.info is STORE_DEREF or user.info.name == "deref_atomic":
            type = user.deref().type
        elif user.info in SUBGROUP_OPERATIONS and use is user.srcs[0]:
            type = subgroup_kind(user)
        elif user.info.name in _DERIVATIVES:
            type = numeric("float", size)
    elif isinstance(user, Deref):
        if user.kind == DEREF_CAST and user.mode == GLOBAL:
            type = pointer(user.type, PHYSICAL, user[PTR_STRIDE])
    elif isinstance(user, Tex):
        wanted = texture_op(user.op).sources.get(user.roles[user.srcs.index(use)])
        if wanted is not None and wanted.base == "float":
            type = numeric("float", size)
    elif isinstance(user, Call):
        type = user.callee.parameters[user.srcs.index(use)].type
    elif isinstance(user, Jump):
        type = function.result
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
