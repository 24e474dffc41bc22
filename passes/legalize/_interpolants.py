"""`EvaluateAttribute*` of a copy of an input becomes an interpolation of the input itself.

In between, an opaque instruction takes the copy's value, so that the copy can be promoted to SSA.
"""

from __future__ import annotations

from typing import Final

from nirkit.ir.core import modes
from nirkit.ir.core.graph import Instr, Lanes
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, Opaque, SourceOperand, Undef
from nirkit.ir.core.shader import Function
from nirkit.ir.core.types import Operand, Text, bits_type
from nirkit.ir.edit.builder import before, lane
from nirkit.ir.ops.intrinsics import LOAD_DEREF, STORE_DEREF
from nirkit.ir.spirv.vocabulary import GLSL_INTERPOLATIONS
from nirkit.passes.analysis.lanes import is_move

_PENDING: Final = "interpolate_value"
_NAMES: Final = frozenset(GLSL_INTERPOLATIONS.values())


def is_of_copy(instr: Intrinsic) -> bool:
    return instr.info.name in _NAMES and instr.deref().mode & modes.TEMPORARY != 0


def take_values(function: Function) -> None:
    for instr in function.instructions():
        if isinstance(instr, Intrinsic) and is_of_copy(instr):
            builder, deref = before(instr), instr.deref()
            sources = [builder.load(deref), *[src.value for src in instr.srcs[1:]]]
            operands: list[Operand] = [Text(instr.info.name)]
            operands += [SourceOperand(bits_type(s.bit_size, s.components)) for s in sources]
            pending = Opaque(_PENDING, operands, deref.type)
            pending.pure = True
            pending.name = _name(instr)
            for source in sources:
                pending.add_src(source)
            builder.insert(pending)
            instr.replace_with(pending)


def _name(interpolation: Intrinsic) -> str:
    """Of what the author interpolates. A value in place of a pointer is in a nameless local."""
    deref, store = interpolation.deref(), interpolation.prev
    while store is not None and not (isinstance(store, Intrinsic) and store.info is STORE_DEREF):
        store = store.prev
    if isinstance(store, Intrinsic) and store.deref() is deref:
        value = _traced(lane(store.srcs[1], 0)).value
        if isinstance(value, Intrinsic) and value.info is LOAD_DEREF:
            deref = value.deref()
    variable = deref.root().variable
    return "a value" if variable is None or not variable.name else f"'{variable.name}'"


def resolve(function: Function) -> dict[Instr, str]:
    """The interpolations that are left, each with the reason."""
    left: dict[Instr, str] = {}
    for instr in function.instructions():
        if isinstance(instr, Opaque) and instr.op == _PENDING and not _resolve(instr):
            left[instr] = f"{instr.name} is interpolated, but is not a plain copy of an input"
    return left


def _resolve(pending: Opaque) -> bool:
    lanes = [_traced(lane(pending.srcs[0], index)) for index in range(pending.components)]
    if not all([_is_input(e.value) or isinstance(e.value, (Const, Undef)) for e in lanes]):
        return False
    builder, name = before(pending), pending.operands[0]
    assert isinstance(name, Text)
    interpolated: dict[Instr, Instr] = {}
    for each in lanes:
        load = each.value
        if isinstance(load, Intrinsic) and load not in interpolated:
            sources = [src.value for src in load.srcs + pending.srcs[1:]]
            interpolated[load] = builder.intrinsic(
                name.value, sources, load.bit_size, load.components
            )
    pending.replace_with(
        builder.vec([Lanes(interpolated.get(e.value, e.value), e.swizzle) for e in lanes])
    )
    return True


def _traced(scalar: Lanes) -> Lanes:
    value = scalar.value
    while isinstance(value, Alu) and is_move(value):
        index = scalar.swizzle[0]
        scalar = lane(value.srcs[0], index) if len(value.srcs) == 1 else lane(value.srcs[index], 0)
        value = scalar.value
    return scalar


def _is_input(value: Instr) -> bool:
    if not isinstance(value, Intrinsic) or value.info is not LOAD_DEREF:
        return False
    return value.deref().mode & (modes.SHADER_IN | modes.SYSTEM) != 0
