"""Keep 8- and 16-bit values out of instructions that a module may not use on them.

A module can have the capability to store such a type but not to compute with it. It may then only
load, store and convert; constants, swizzles, selects and phis, which passes bring in, happen in 32
bits. Asking for the capability instead would shut out devices that ran the input.
"""

from __future__ import annotations

from nirkit.ir.core.flags import AUTHOR_TYPE, RELAXED
from nirkit.ir.core.graph import Instr, Lanes, Phi, Src
from nirkit.ir.core.instructions import Alu, Const, Intrinsic, Undef
from nirkit.ir.core.numbers import bits_to_float, float_to_bits
from nirkit.ir.core.shader import CONTROL_FLOW, Function
from nirkit.ir.core.types import Numeric
from nirkit.ir.edit.accesses import element_access
from nirkit.ir.edit.builder import after, at_end, before, lane, whole
from nirkit.ir.ops.intrinsics import STORE_DEREF
from nirkit.ir.spirv.features import Features
from nirkit.passes.analysis.lanes import MOV
from nirkit.passes.analysis.numeric_types import Inference, is_flexible
from nirkit.passes.context import Context
from nirkit.passes.registry import function_pass


@function_pass(
    "legalize-small-types",
    "Move and select in 32 bits the types that a module may only store.",
    CONTROL_FLOW,
)
def legalize_small_types(function: Function, context: Context) -> bool:
    features = Features(function.shader)
    sizes = [
        size
        for size, base in ((8, "int"), (16, "int"), (16, "float"))
        if features.stores(size) and not features.computes(base, size)
    ]
    if not sizes:
        return False
    partial = [each for each in function.instructions() if _stores_some_lanes(each, features)]
    for store in partial:
        assert isinstance(store, Intrinsic)
        _store_by_lanes(store)
    isolated = _isolate_moves(function, sizes)
    inference = Inference(function, features)
    kinds: dict[Instr, Numeric] = {}
    for instr in function.instructions():
        if instr.bit_size in sizes and is_flexible(instr):
            kind = inference.flexible_kind(instr)
            if isinstance(kind, Numeric) and not features.computes(kind.base, kind.bit_size):
                kinds[instr] = kind
    for move in isolated:
        if move not in kinds:
            move.uses()[0].set(move.srcs[0].value, move.srcs[0].swizzle)
            move.remove()
    for instr, kind in kinds.items():
        _widen(instr, kind, kinds)
    return bool(kinds or partial)


def _stores_some_lanes(instr: Instr, features: Features) -> bool:
    """The writer would take the stored vector apart, which it may not do with this type."""
    if not isinstance(instr, Intrinsic) or instr.info is not STORE_DEREF:
        return False
    type = instr.deref().type
    is_partial = instr.write_mask != (1 << type.components) - 1
    return (
        is_partial and isinstance(type, Numeric) and not features.computes(type.base, type.bit_size)
    )


def _store_by_lanes(store: Intrinsic) -> None:
    builder, value = before(store), store.srcs[1].value
    for index in range(value.components):
        if store.write_mask >> index & 1:
            target = builder.deref_array(store.deref(), index)
            access = element_access(store.access, store.deref(), index)
            builder.store(target, builder.mov(lane(value, index)), access=access)
    store.remove()


def _isolate_moves(function: Function, sizes: list[int]) -> list[Instr]:
    """Give each small constant and swizzle that an instruction reads a move of its own."""
    moves: list[Instr] = []
    for instr in function.instructions():
        for src in [] if is_flexible(instr) else instr.srcs:
            is_literal = isinstance(src.value, (Const, Undef))
            if src.value.bit_size in sizes and (is_literal or not src.is_whole()):
                moved = whole(before(instr).alu("mov", Lanes(src.value, src.swizzle)))
                src.set(moved.value, moved.swizzle)
                moves.append(moved.value)
    return moves


def _widen(instr: Instr, kind: Numeric, widened: dict[Instr, Numeric]) -> None:
    instr.bit_size = 32
    instr.flags = instr.flags.without_bits(RELAXED)  # it must still hold all 16 bits
    for src in instr.srcs:
        if src.value not in widened and src.value.bit_size == kind.bit_size:
            src.set(_in_32_bits(src.value, kind))
    for use in instr.uses():
        if use.user not in widened:
            _narrow(use, kind)


def _in_32_bits(value: Instr, kind: Numeric) -> Instr:
    builder, is_float = after(value), kind.base == "float"
    if isinstance(value, Undef):
        return builder.undef(32, value.components)
    if isinstance(value, Const):
        bits = [
            float_to_bits(bits_to_float(each, 16), 32) if is_float else each
            for each in value.values
        ]
        return builder.const(32, tuple(bits))
    return builder.alu("f2f32" if is_float else "u2u32", value)


def _narrow(use: Src, kind: Numeric) -> None:
    user, is_float = use.user, kind.base == "float"
    if isinstance(user, Alu) and user.op.name == ("f2f32" if is_float else "u2u32"):
        user.op = MOV  # the value is already what this would make of it
        user.flags = user.flags.without_bits(AUTHOR_TYPE)
        return
    stem = "f2f" if is_float else "i2i" if kind.base == "int" else "u2u"
    builder = at_end(use.block) if isinstance(user, Phi) else before(user)
    narrow = whole(builder.alu(f"{stem}{kind.bit_size}", Lanes(use.value, use.swizzle)))
    use.set(narrow.value, narrow.swizzle)
